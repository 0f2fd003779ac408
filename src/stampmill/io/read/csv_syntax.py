"""Where the rows of delimited text begin and end. pyarrow takes broken quoting in silence, so it is judged here."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from stampmill import limits
from stampmill.errors import DataError
from stampmill.io.read.text_blocks import last_line_start, line_count

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_WHOLE_QUOTED = re.compile(_QUOTED)
_ANY_ROW = rb'([^"\r\n]*+(?:(?:%b|")[^"\r\n]*+)*+)(?:\r\n?|\n|\Z)'
_LOOK_BACK = 4096
_STEPS_BACK = 8  # over the cells of many lines in one row, before reading from the start is the quicker way
_BYTES_WORTH_RE2 = 1 << 19  # it is twice as fast as `re` and holds no GIL, but takes time to load
_QUOTING_HINT = 'a cell that holds a quote is written in quotes, with its own doubled: "5"" disk"'


class CsvRow(NamedTuple):
    lines_before: int
    text: bytes
    end: int  # after its line end


class CsvSplitter:
    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        ends = rb"\x%02x\r\n" % ord(delimiter)
        # A quote either opens a cell, which must then end with its closing quote, or is a plain character within one.
        quote = rb'(?:(?<![^%b])%b(?![^%b])|(?<=[^%b])")' % (ends, _QUOTED, ends, ends)
        self._sound = re.compile(rb'[^"]*+(?:%b[^"]*+)*+' % quote)
        self._sound_in_re2 = rb'\A(?:(?:"(?:[^"]|"")*"|[^"%b][^%b]*)?(?:[%b]|\z))*\z' % (ends, ends, ends)
        self._row = re.compile(_ANY_ROW % quote)
        # Whether this quote closes a cell or is a plain character, what follows it is outside quotes.
        self._surely_outside = re.compile(rb'"(?<=[^"%b]")[%b]' % (ends, ends))
        self._padding = re.compile(rb"(?:(?<! ) ++)?(\A|[%b]|\Z) *+(%b)?" % (ends, _QUOTED))
        self._blank = b' \t"' + delimiter.encode()

    def cut(self, data: bytes) -> int:
        """The start of a row near the end of `data`, or 0. A cell that goes on past a line takes its row along."""
        end, steps = last_line_start(data), 0
        if data.find(b'"', 0, end) < 0:
            return end
        while end:
            anchor = self._surely_outside.search(data, max(0, end - _LOOK_BACK), end)
            stop = self._sound_until(data, anchor.end() if anchor else 0, end)
            if stop == end or _WHOLE_QUOTED.match(data, stop, end):  # broken quoting is for `check_quotes` to report
                break
            steps += 1
            if steps > _STEPS_BACK:
                return max((row.end for row in self.rows(data[: stop + 1]) if row.end <= stop), default=0)
            end = last_line_start(data[: stop + 1])
        return end

    def check_quotes(self, block: bytes) -> None:
        """The error's `row` is the number of lines before the fault."""
        if len(block) >= _BYTES_WORTH_RE2:
            from pyarrow import compute

            if compute.match_substring_regex(pa.scalar(block, pa.binary()), self._sound_in_re2).as_py():
                return
        if (stop := self._sound_until(block, 0, len(block))) < len(block):
            cause = "has text after its closing quote" if _WHOLE_QUOTED.match(block, stop) else "is never closed"
            raise DataError(f"a cell opens with a quote, and {cause}", row=line_count(block[:stop]), hint=_QUOTING_HINT)

    def _sound_until(self, data: bytes, start: int, end: int) -> int:
        """The place of the first quoted cell that does not end as it should before `end`; else `end`."""
        match = self._sound.match(data, start, end)
        assert match
        return match.end()

    def rows(self, block: bytes) -> Iterator[CsvRow]:
        """One by one, which is slow: this is for headers and for messages."""
        lines = 0
        for match in self._row.finditer(block):
            if match[0]:
                yield CsvRow(lines, match[1], match.end())
                lines += line_count(match[0])

    def filled_rows(self, block: bytes) -> Iterator[CsvRow]:
        return (row for row in self.rows(block) if row.text.strip(self._blank))

    def cells_of(self, row: bytes) -> list[str]:
        return self.cells(row.decode(errors="replace"))

    def is_padded(self, row: bytes) -> bool | None:
        """Whether a space follows every delimiter, as in a file typed by hand. Empty and quoted cells do not tell."""
        later = [cell for cell in _WHOLE_QUOTED.sub(b"", row).split(self.delimiter.encode())[1:] if cell]
        return all(cell.startswith(b" ") for cell in later) if later else None

    def unpadded(self, block: bytes) -> bytes:
        return self._padding.sub(rb"\1\2", block)

    def cells(self, row: str, *, skips_spaces: bool = False) -> list[str]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.EXPANSION_BYTES))
        try:
            return next(csv.reader([row], delimiter=self.delimiter, skipinitialspace=skips_spaces))
        except csv.Error:
            return row.split(self.delimiter)

    def names(self, row: str) -> list[str]:
        return [cell.strip() for cell in self.cells(row, skips_spaces=self.delimiter != " ")]
