"""Takes out of delimited text the rows that are no records: repeated headers, totals and notes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from stampmill.errors import DataError
from stampmill.io.read import totals
from stampmill.io.read.csv_syntax import Fault, Syntax
from stampmill.io.read.reader import RecordSource
from stampmill.io.read.repeated_headers import HeaderSearch, repeats_header
from stampmill.io.read.text_blocks import is_last_block, last_line_start, line_count

_BYTES_SUMMED = 1 << 18  # at the start of a file, in search of subtotals
_BLOCKS_SUMMED = 2  # before its last row
_ROWS_SUMMED = 2000  # of each


class StrayRows:
    """Its methods give a block without some rows, and the number of lines before each of them."""

    def __init__(self, source: RecordSource, syntax: Syntax, names: Sequence[str], width: int) -> None:
        self._source, self._syntax, self._names, self._width = source, syntax, names, width
        self.header_search = HeaderSearch(names, syntax)
        self._skips_subtotals = False
        self._block_count = 0
        self._recent: deque[bytes] = deque(maxlen=_BLOCKS_SUMMED)  # the blocks before the file's last

    def noted(self, texts: Iterator[bytes]) -> Iterator[bytes]:
        """The blocks pass through here in order, before any thread works on them."""
        for text in texts:
            if not self._block_count:
                self._skips_subtotals = self._has_subtotals(text)
            self._block_count += 1
            if not is_last_block(text):
                self._recent.append(text)
            yield text

    def without_totals(self, text: bytes) -> tuple[bytes, list[int]]:
        text, subtotals = self._emptied(text, self._subtotals(text)) if self._skips_subtotals else (text, [])
        return self._without_last_totals(self._without_notes(text)) if is_last_block(text) else text, subtotals

    def without_headers(self, text: bytes) -> tuple[bytes, list[int]]:
        return self._emptied(text, self._repeated_headers(text))

    def _emptied(self, text: bytes, rows: Iterable[tuple[int, int]]) -> tuple[bytes, list[int]]:
        """Empties the cells of the rows at these places, and gives the number of lines before each.

        They are then skipped as blank rows, and the lines keep their numbers.
        """
        pieces, places, done, lines = [], [], 0, 0
        for start, end in rows:
            places.append(lines + line_count(before := text[done:start]))
            line_ends = line_count(text[start:end])  # a cell may have several lines
            pieces += [before, b"\n" * line_ends + self._syntax.delimiter.encode() * (self._width - 1)]
            done, lines = end, places[-1] + line_ends
        return b"".join([*pieces, text[done:]]), places

    def _repeated_headers(self, text: bytes) -> Iterator[tuple[int, int]]:
        for start, end, cells in () if self._source.keeps_repeated_header else self.header_search.candidates(text):
            try:
                if repeats_header(cells, self._names):
                    yield start, end
            except DataError as error:
                raise Fault(error, line_count(text[:start])) from None

    def _has_subtotals(self, text: bytes) -> bool:
        """Judges a file by its start, so that a large one pays nothing. Raises unless they are to be skipped."""
        text, choice = text[:_BYTES_SUMMED], self._source.totals_row
        if choice == "keep" or len(self._names) == 1 or not totals.may_have_label(text, self._syntax.delimiter):
            return False
        rows = list(self._syntax.filled_rows(text))
        if (
            index := totals.first_subtotal(self._syntax.cells_of(row.text) for row in rows)
        ) is not None and choice is None:
            error = totals.totals_error(self._syntax.cells_of(rows[index].text), is_last=False)
            raise Fault(error, rows[index].lines_before)
        return index is not None

    def _subtotals(self, text: bytes) -> Iterator[tuple[int, int]]:
        for row in self._syntax.rows(text):
            if totals.is_shaped_as_totals(self._syntax.cells_of(row.text)):
                yield row.start, row.start + len(row.text)

    def _last_line(self, text: bytes) -> bytes:
        return text[last_line_start(text.rstrip(b' \t"\r\n' + self._syntax.delimiter.encode())) :].splitlines()[0]

    def _without_notes(self, text: bytes) -> bytes:
        choice = self._source.totals_row
        if (
            choice == "keep"
            or len(self._names) == 1
            or sum(map(bool, self._syntax.cells_of(self._last_line(text)))) != 1
        ):
            return text
        last = list(deque(self._syntax.filled_rows(text), totals.MOST_NOTES + 1))
        rows = [self._syntax.cells_of(row.text) for row in last]
        if not (count := totals.count_notes(rows, [False, *(b.start > a.end for a, b in pairwise(last))])):
            return text
        if choice is None:
            raise Fault(totals.notes_error(rows[-count]), last[-count].lines_before)
        return text[: last[-count - 1].end]

    def _without_last_totals(self, text: bytes) -> bytes:
        choice, last_line = self._source.totals_row, self._last_line(text)
        cells = self._syntax.cells_of(last_line)
        is_labelled = totals.is_labelled_total(cells)
        if choice == "keep" or len(self._names) == 1 or not (is_labelled or totals.is_shaped_as_totals(cells)):
            return text
        *above, last = self._syntax.filled_rows(text)
        if last.text != last_line:  # the line is the end of a cell of several lines
            return text
        if not (is_labelled and choice == "skip"):
            earlier = [row for block in self._recent for row in islice(self._syntax.filled_rows(block), _ROWS_SUMMED)]
            records = [self._syntax.cells_of(row.text) for row in earlier + above]
            if not totals.is_totals(cells, records, is_whole=self._block_count == 1):
                return text
            if choice is None:
                raise Fault(totals.totals_error(cells, is_last=True), last.lines_before)
        return text[: above[-1].end] if above else b""
