"""The rules for the rows of a CSV file or a sheet that are no records: totals, notes and repeated headers.

A row is judged by its own cells, so the file's size does not matter. Its label is its first filled cell.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import pyarrow as pa

from stampmill.arrow_compat import arange
from stampmill.compiler.diagnostics import counted
from stampmill.errors import DataError, warn
from stampmill.io.read.reader import Block, RecordSource

_SPACES = " \t\r\n"
_TOTALS = re.compile("(?i)(?:^|[\\s\xa0])(?:(?:sub-?|grand-?)?total|sum)s?[\\s\xa0]*:?$")
_NUMBER = re.compile(r"[-+\u2212(]?[$€£¥]?\s?-?[.,]?\d[\d.,'\u2019\s]*+(?:[eE][-+]?\d+)?[$€£¥%]?\)?")
_BYTE_ORDER_MARK = "\ufeff"
_TOTALS_HINT = "give --totals-row skip to leave such rows out, or --totals-row keep to read them as records"
_HEADER_HINT = "give the files one by one, or --keep-repeated-header to read the row as a record"


class BodyRows(NamedTuple):
    """Some of a table's rows below its header, blank ones too."""

    batch: pa.RecordBatch  # the wanted columns
    lines: Callable[[], Sequence[int]]
    cells: Callable[[], Sequence[pa.Array]]  # all the columns, as text
    faults: Mapping[int, DataError]  # by a row's index, what is wrong with it if it is a record
    are_records: bool = False  # it is known that none is blank, totals or a header


class StrayRows:
    def __init__(self, source: RecordSource, header: Sequence[str], *, keeps_blanks: bool = False) -> None:
        self._source, self._keeps_blanks = source, keeps_blanks
        self.names = [name.strip(_SPACES) for name in header]
        self._has_one_column = sum(map(bool, self.names)) == 1
        # In a list of one column, nothing tells totals or a note from a record.
        self._seeks_totals = source.totals_row != "keep" and not self._has_one_column
        self._skipped: dict[str, tuple[int, int]] = {}  # for each kind, its first line and its count

    def records_in(self, table: Iterable[BodyRows]) -> Iterator[Block]:
        """Holds back the rows of one cell below a blank row. Those that no fuller row follows are notes."""
        held: list[tuple[BodyRows, pa.Array]] = []
        for rows in table:
            if rows.are_records and not held:
                yield self._block(rows, None)
                continue
            from pyarrow import compute

            records, widths = self._sifted(rows)
            full_rows = compute.indices_nonzero(compute.greater(widths, 1))
            if end := full_rows[-1].as_py() + 1 if len(full_rows) else 0:
                yield from (self._block(*each) for each in held)
                held = []
            blank = 0 if held else widths.index(0, end).as_py() if self._seeks_totals else -1
            sure = len(records) if blank < 0 else compute.less(records, blank).true_count
            yield self._block(rows, records[:sure])
            held += [(rows, records[sure:])] * (blank >= 0)
        for rows, notes in held:
            for index in notes.to_pylist():
                self._skip_if_asked("notes", "be a note below the table", rows, index)
        for kind, (line, count) in self._skipped.items():
            more = f" and {counted(count - 1, 'later line')}" if count > 1 else ""
            warn(f"{self._source.name}: skipped {kind} on line {line}{more}")

    def _sifted(self, rows: BodyRows) -> tuple[pa.Array, pa.Array]:
        """The indices of the rows that may be records, and the number of filled cells in every row."""
        from pyarrow import compute

        columns = list(map(_filled, rows.cells()))
        labels = compute.coalesce(*columns)
        signs = compute.is_in(labels, pa.array(self.names)), compute.starts_with(labels, _BYTE_ORDER_MARK)
        suspects = compute.indices_nonzero(
            reduce(compute.or_, signs, compute.match_substring_regex(labels, _TOTALS.pattern))
        )
        their_cells = zip(suspects.to_pylist(), *(_texts(column.take(suspects)) for column in columns), strict=True)
        strays = pa.array([index for index, *cells in their_cells if self._is_stray(cells, rows, index)], pa.int64())
        widths = reduce(compute.add, (column.is_valid().cast(pa.int32()) for column in columns))
        is_stray = compute.is_in(arange(0, len(widths)), strays)
        is_filled = compute.greater(widths, -1 if self._keeps_blanks else 0)
        return compute.indices_nonzero(compute.and_not(is_filled, is_stray)), widths

    def _is_stray(self, cells: list[str], rows: BodyRows, index: int) -> bool:
        if cells[0].startswith(_BYTE_ORDER_MARK):  # it stands before the quote of a joined file's first name
            cells[0] = cells[0][1:].strip('"')
        if sorted(cells) == sorted(self.names) and not self._source.keeps_repeated_header:
            if self._has_one_column:
                cause = "the row has the column's name, so it may be a record or a repeated header"
            elif cells != self.names:
                cause = "the row repeats the header in another order, so the columns below it differ"
            else:
                self._count("a repeat of the header", rows, index)
                return True
            raise DataError(cause, hint=_HEADER_HINT, file=self._source.at_line(rows.lines()[index]))
        label, *others = [cell for cell in cells if cell] or [""]
        if is_totals := self._seeks_totals and bool(_TOTALS.search(label)) and all(map(_NUMBER.fullmatch, others)):
            self._skip_if_asked("totals", "hold totals", rows, index)
        return is_totals

    def _skip_if_asked(self, kind: str, seems_to: str, rows: BodyRows, index: int) -> None:
        if self._source.totals_row is None:
            [label, *_] = (text for column in rows.cells() for text in _texts(column.slice(index, 1)) if text.strip())
            place = self._source.at_line(rows.lines()[index])
            raise DataError(f"the row seems to {seems_to}, not a record", file=place, value=label, hint=_TOTALS_HINT)
        self._count(kind, rows, index)

    def _count(self, kind: str, rows: BodyRows, index: int) -> None:
        line, count = self._skipped.get(kind) or (rows.lines()[index], 0)
        self._skipped[kind] = line, count + 1

    def _block(self, rows: BodyRows, records: pa.Array | None) -> Block:
        """`records` are the indices of the rows to take. None stands for all."""
        for index in (sorted(rows.faults) if records is None else records.to_pylist()) if rows.faults else ():
            if index in rows.faults:
                raise rows.faults[index].but(file=self._source.at_line(rows.lines()[index]))
        if records is None:
            return Block(rows.batch, rows.lines)
        batch = rows.batch.take(records) if rows.batch.columns else rows.batch[: len(records)]
        return Block(batch, lambda: pa.array(rows.lines()).take(records).to_pylist())


def _filled(cells: pa.Array) -> pa.Array:
    """The cells without the spaces around them, and null where nothing else is left."""
    from pyarrow import compute

    trimmed = compute.ascii_trim(cells, _SPACES)
    return compute.if_else(compute.equal(trimmed, ""), None, trimmed)


def _texts(cells: pa.Array) -> list[str]:
    """A column that nothing reads need not be UTF-8."""
    return [(cell or b"").decode(errors="replace") for cell in cells.view(pa.binary()).to_pylist()]
