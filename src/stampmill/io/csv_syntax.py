"""Where the rows of delimited text begin and end. pyarrow takes broken quoting in silence, so it is judged here."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from stampmill import limits
from stampmill.io.text_blocks import last_line_start, line_count

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_WHOLE_QUOTED = re.compile(_QUOTED)


class Row(NamedTuple):
    lines_before: int
    text: bytes
    end: int  # after its line end


class Syntax:
    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        ends = re.escape(delimiter.encode()) + rb"\r\n"
        # A quote either opens a cell, which must then end with its closing quote, or is a plain character within one.
        quote = rb'(?:(?<![^%b])%b(?![^%b])|(?<=[^%b])")' % (ends, _QUOTED, ends, ends)
        self._sound = re.compile(rb'[^"]*+(?:%b[^"]*+)*+' % quote)
        self._row = re.compile(rb'([^"\r\n]*+(?:(?:%b|")[^"\r\n]*+)*+)(?:\r\n?|\n|\Z)' % quote)
        self._blank = b' \t"' + delimiter.encode()

    def cut(self, data: bytes) -> int:
        """The start of a row near the end of `data`, or 0."""
        end = last_line_start(data)
        while b'"' in data and (stop := self.sound_length(data, end)) < end:
            if _WHOLE_QUOTED.match(data, stop, end):
                return end  # the quoting is broken, which the block's parser will say
            end = last_line_start(data[: stop + 1])  # a cell goes on past the end, so its row has to wait
        return end

    def sound_length(self, data: bytes, end: int) -> int:
        """The place of the first quoted cell that does not end as it should before `end`; else `end`."""
        match = self._sound.match(data, 0, end)
        assert match
        return match.end()

    def rows(self, block: bytes) -> Iterator[Row]:
        """One by one, which is slow: this is for headers and for messages."""
        lines = 0
        for match in self._row.finditer(block):
            if match[0]:
                yield Row(lines, match[1], match.end())
                lines += line_count(match[0])

    def is_blank(self, row: bytes) -> bool:
        return not row.strip(self._blank) and not any(cell.strip() for cell in self.cells(row.decode()))

    def cells(self, row: str, *, skips_spaces: bool = False) -> list[str]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.EXPANSION_BYTES))
        try:
            return next(csv.reader([row], delimiter=self.delimiter, skipinitialspace=skips_spaces))
        except csv.Error:
            return row.split(self.delimiter)

    def names(self, row: str) -> list[str]:
        return [cell.strip() for cell in self.cells(row, skips_spaces=self.delimiter != " ")]


def is_closed(block: bytes, quote: int) -> bool:
    return _WHOLE_QUOTED.match(block, quote) is not None
