"""Recognises a header that comes again among the records, as it does in files that were joined with `cat`."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator, Sequence
from functools import cache

from stampmill.errors import DataError
from stampmill.io.read.csv_syntax import Syntax
from stampmill.io.read.names import name_key

_BYTE_ORDER_MARK = "\ufeff"
_HINT = "give the files one by one, or --keep-repeated-header to read the row as a record"
_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_IGNORED = b' \t\r\n_"'
_NOT_ASCII = bytes(range(128, 256))


def repeats_header(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Whether the row is the header again. Raises if it has the header's names but cannot safely be skipped."""
    key = name_key if _may_be_respelt(names) else str.strip
    found, names = list(map(key, map(str.strip, cells))), list(map(key, names))
    filled = list(filter(None, names))
    if sorted(filter(None, found)) != sorted(filled):
        return False
    if len(filled) == 1:
        raise DataError("the row has the column's name, so it may be a record or a repeated header", hint=_HINT)
    if found[: len(names)] != names:
        raise DataError("the row repeats the header in another order, so the columns below it differ", hint=_HINT)
    return True


def _may_be_respelt(names: Sequence[str]) -> bool:
    """Under `type` or `x,y`, the rows `TYPE` and `X,Y` are likelier to be records."""
    keys = [name_key(name) for name in names if name]
    return len(set(keys)) == len(keys) > 1 and max(map(len, keys)) > 1


class HeaderSearch:
    """Finds the rows of delimited text that hold nothing but the header's names, with no Python loop over the rest."""

    def __init__(self, names: Sequence[str], syntax: Syntax) -> None:
        self._syntax = syntax
        self._names = sorted(set(filter(None, names)), key=lambda name: -len(name_key(name)))
        self._is_ascii = all(map(str.isascii, self._names))
        self._keys = [self._folded(name.encode()) for name in self._names]

    def _folded(self, text: bytes) -> bytes:
        if self._is_ascii:
            return text.translate(_LOWER_CASE, _IGNORED + _NOT_ASCII)
        return text.decode(errors="replace").casefold().replace("\xa0", "").encode().translate(None, _IGNORED)

    def may_be_in(self, column: bytes) -> bool:
        """Whether a column's cells, end to end, have one of the names. That is far quicker than `candidates`."""
        keys = self._keys
        if self._is_ascii:  # looking for a single byte is quicker still, and most columns lack some letter of each name
            has = cache(lambda code: code in column or bytes([code]).upper() in column)
            keys = [key for key in keys if all(map(has, key))]
        return bool(keys) and any(map(self._folded(column).__contains__, keys))

    def candidates(self, block: bytes) -> Iterator[tuple[int, int, list[str]]]:
        """Yields the start, the end and the cells of each such row."""
        if not all(map(self._folded(block).__contains__, self._keys)):
            return
        between = rb'[ \t"%b]*+' % re.escape(self._syntax.delimiter.encode())
        names = b"|".join(map(_in_any_spelling, self._names))
        row = rb"[\r\n](?:%b)?%b(?:(?:%b)%b)++(?![^\r\n])" % (_BYTE_ORDER_MARK.encode(), between, names, between)
        outside_quotes = 0
        for match in re.finditer(row, b"\n" + block, re.IGNORECASE):
            start, end = match.start(), match.end() - 1
            if start < outside_quotes:
                continue
            outside_quotes = self._syntax.sound_until(block, outside_quotes, start)
            if outside_quotes < start:
                outside_quotes = self._syntax.end_of_quoted(block, outside_quotes)
            else:
                yield start, end, self._syntax.names(block[start:end].decode().removeprefix(_BYTE_ORDER_MARK))


def _in_any_spelling(name: str) -> bytes:
    def either_case(letter: str) -> str:
        return re.escape(letter) if letter.isascii() else f"(?:{letter}|{letter.lower()}|{letter.upper()})"

    letters = [either_case(letter) for letter in name if letter not in ' _"\xa0']
    return '(?:[ _"]|\xa0)*+'.join(["", *letters, ""]).encode()
