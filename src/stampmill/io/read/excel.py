"""Reads one sheet of an Excel workbook. Every cell becomes the text that a clean CSV file would have for it."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from stampmill.errors import DataError, UsageError, either_of, warn
from stampmill.io.read import sheet_xml
from stampmill.io.read.header import ROWS_SEARCHED, HeaderChoice, chosen_reading, readings_of, report_skipped
from stampmill.io.read.reader import Block, FileReader, text_header
from stampmill.io.read.stray_rows import BodyRows, StrayRows
from stampmill.records.cells import cell_text

try:
    import python_calamine as calamine
except ImportError:
    raise UsageError("reading .xlsx needs the extra excel", hint="pip install 'stampmill[excel]'") from None

_EXACT_INTEGERS = 2**53
_BETWEEN_CELLS = "\0"  # XML cannot hold it


class _Table(NamedTuple):
    sheet: calamine.CalamineSheet
    first_line: int  # that is not blank
    readings: list[HeaderChoice]


class Reader(FileReader):
    def _open(self) -> None:
        file = self._seekable()
        try:
            with zipfile.ZipFile(file) as archive:
                sheet_xml.check_size(archive)
                file.seek(0)
                with calamine.CalamineWorkbook.from_filelike(file) as book:
                    self._sheet, first_line, readings = self._chosen_table(book)
                self._paddings = dict(sheet_xml.padded_cells(archive, self._sheet.name))
                self._unsaved = sheet_xml.unsaved_formulas(archive, self._sheet.name)
        except (calamine.CalamineError, zipfile.BadZipFile, ParseError, KeyError, RuntimeError) as error:
            hint = "save it as an Excel workbook (.xlsx) with no password"
            raise DataError(f"the file cannot be read as xlsx: {error}", hint=hint) from None
        reading = chosen_reading(readings)
        self._header_line = reading.line if reading else first_line
        report_skipped(self.source.name, list(reading.skipped) if reading else [], self._header_line)
        top, *body = islice(_rows(self._sheet), self._header_line - 1, None)
        self._lines = range(self._header_line + 1, self._header_line + 1 + len(body))
        # calamine leaves out the empty columns on the left, though not the empty rows at the top.
        left = self._sheet.start[1] if self._sheet.start else 0
        self._values = {left + index: [row[index] for row in body] for index in range(len(top))}
        self._cells = {column: self._column(column) for column in self._values}
        self._strays = StrayRows(self.source, list(map(_text, top)))
        self._names = {column: _text(cell).strip() for column, cell in enumerate(top, left)}
        self._last_named = max(column for column, name in self._names.items() if name)
        # An empty column beside the table is a margin, and not a part of it.
        self._columns = [n for n in range(left, self._last_named + 1) if self._names[n] or any(self._cells[n])]
        self.header = text_header([self._names[column] for column in self._columns])

    def _chosen_table(self, book: calamine.CalamineWorkbook) -> _Table:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if (asked := self.source.sheet) is not None:
            names = [sheet.name for sheet in sheets if sheet.name.strip().casefold() == asked.strip().casefold()]
            if not names:
                hint = f"give --sheet {either_of([repr(sheet.name) for sheet in sheets])}"
                raise DataError(f"the workbook has no sheet {asked!r}", hint=hint)
        tables = [table for name in names if (table := self._table(book, name))]
        if not tables:
            raise DataError("the sheet is empty: it needs a first row that names the columns")
        holding = [table for table in tables if any(not reading.absent for reading in table.readings)]
        if len(choices := holding or tables) > 1:
            cause = "several sheets have" if holding or not self._wanted.required else "no sheet has all"
            hint = f"give --sheet {either_of([repr(table.sheet.name) for table in choices])}"
            raise DataError(f"{cause} the columns that are needed", hint=hint)
        if len(tables) > 1:
            message = f"read the sheet {choices[0].sheet.name!r}, as no other has the columns that are needed"
            warn(f"{self.source.name}: {message}")
        return choices[0]

    def _table(self, book: calamine.CalamineWorkbook, name: str) -> _Table | None:
        sheet, skip_rows = book.get_sheet_by_name(name, load_merged_cells=True), self.source.skip_rows
        texts = (_BETWEEN_CELLS.join(_text(cell).strip() for cell in row) for row in _rows(sheet))
        filled = (row for row in islice(enumerate(texts, 1), skip_rows, None) if row[1].strip(_BETWEEN_CELLS))
        head, split = list(islice(filled, ROWS_SEARCHED + 1)), partial(str.split, sep=_BETWEEN_CELLS)
        readings = readings_of(head, split, self._wanted.required, is_first=skip_rows is not None)
        return _Table(sheet, head[0][0], list(readings)) if head else None

    def _column(self, column: int) -> list[str | None]:
        values = self._values[column]
        if datetime in map(type, values):  # calamine gives a midnight as a date
            values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        formats = (self._paddings.get((line, column)) for line in self._lines)
        return [_text(value, format) or None for value, format in zip(values, formats, strict=True)]

    def blocks(self) -> Iterator[Block]:
        chosen = [self._columns[index] for index in self._wanted.positions_in(self.header.schema.names)]
        cells = [pa.array(texts, pa.string()) for texts in self._cells.values()]
        batch = pa.record_batch([*map(self._unmerged, chosen), cells[0]], [*map(self._names.get, chosen), ""])
        rows = BodyRows(batch.select(range(len(chosen))), lambda: self._lines, lambda: cells, dict(self._faults()))
        return self._strays.records_in([rows])

    def _unmerged(self, column: int) -> pa.Array:
        """A cell that is merged down over several records shows its value for each, but is stored only in the first."""
        texts = list(self._cells[column])
        for (top, left), (bottom, _) in self._sheet.merged_cell_ranges or ():
            if left == column and top >= self._header_line:
                merged = slice(top - self._header_line, bottom + 1 - self._header_line)
                texts[merged] = texts[merged][:1] * len(texts[merged])
        return pa.array(texts, pa.string())

    def _faults(self) -> Iterator[tuple[int, DataError]]:
        for line, column in self._unsaved:
            if column in self._columns and (self._wanted.keeps_all or self._wanted.reads(self._names[column])):
                hint = "open the workbook in a spreadsheet program and save it, which works the formulas out"
                cause = "the cell's formula was saved with no result"
                yield line - self._lines.start, DataError(cause, column=self._names[column], hint=hint)
        for column, name in self._names.items():
            if column > self._last_named:
                hint = f"name every column, or if the header is a title, give --skip-rows {self._header_line}"
                error = DataError("the row has a cell in a column that the header does not name", hint=hint)
                yield from ((index, error) for index, text in enumerate(self._cells[column]) if text)
            for index, value in enumerate(self._values[column]) if self._wanted.reads(name) else ():
                if isinstance(value, calamine.CellError):
                    yield index, DataError("the cell's formula failed", column=name, value=value.value)


def _rows(sheet: calamine.CalamineSheet) -> Iterator[Sequence[Any]]:
    return iter(()) if sheet.start is None else sheet.iter_rows(preserve_errors=True, empty_as_none=True)


def _text(value: Any, padding: str | None = None) -> str:
    if value is None or type(value) is str:
        return value or ""
    if type(value) in (int, float):
        if value % 1 == 0 and abs(value) <= _EXACT_INTEGERS:
            return sheet_xml.padded(int(value), padding) if padding else str(int(value))
        return f"{Decimal(f'{value:.15g}'):f}"  # Excel shows 15 digits, so that 0.1 + 0.2 is 0.3
    if isinstance(value, date | time):
        return value.isoformat("T", "milliseconds").removesuffix(".000") if type(value) is datetime else str(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value.value if isinstance(value, calamine.CellError) else cell_text(value) or ""
