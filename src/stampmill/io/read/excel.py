"""Reads one sheet of an Excel workbook. Every cell becomes the text that a clean CSV file would have for it."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, compress, islice
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from stampmill import limits
from stampmill.errors import DataError, LimitError, UsageError, either_of, warn
from stampmill.io.read.header import (
    ROWS_SEARCHED,
    HeaderChoice,
    chosen_reading,
    readings_of,
    report_skipped,
)
from stampmill.io.read.names import name_key
from stampmill.io.read.reader import Block, Fault, FileReader, text_schema
from stampmill.io.read.sheet_xml import column_number, padded, padded_cells, unsaved_formulas
from stampmill.io.read.stray_rows import StrayRows
from stampmill.records.arrow import no_rows
from stampmill.records.cells import cell_text

try:
    import python_calamine as calamine
except ImportError:
    raise UsageError("reading .xlsx needs the extra excel", hint="pip install 'stampmill[excel]'") from None

_BATCH_ROWS = 1 << 14
_EXACT_INTEGERS = 2**53
_BETWEEN_CELLS = "\0"  # XML cannot hold it
_WIDE_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d[^>/]*>')
_ROW_NUMBER = re.compile(rb'row r="(\d{1,9})"')
Row = tuple[int, list[Any]]  # the number that Excel shows, and the cells


class _Table(NamedTuple):
    sheet: calamine.CalamineSheet
    head: list[Row]
    readings: list[HeaderChoice]


class Reader(FileReader):
    def _open(self) -> None:
        file = self._seekable()
        try:
            _check_size(file)
            file.seek(0)
            with calamine.CalamineWorkbook.from_filelike(file) as book:
                table = self._chosen_table(book)
            paddings = list(padded_cells(file, table.sheet.name))
            formulas = unsaved_formulas(file, table.sheet.name)
        except (calamine.CalamineError, zipfile.BadZipFile, ParseError, KeyError, RuntimeError) as error:
            hint = "save it as an Excel workbook (.xlsx) with no password"
            raise DataError(f"the file cannot be read as xlsx: {error}", hint=hint) from None
        reading = chosen_reading(table.readings)
        line = reading.line if reading else table.head[0][0]
        report_skipped(self.source.name, list(reading.skipped) if reading else [], line)
        self._rows = list(_filled_rows(table.sheet, after=line - 1))
        self._header_line, header = self._rows.pop(0)
        self._names = [text.strip() for text in _texts(header)]
        while not self._names[-1]:
            self._names.pop()
        strays = StrayRows(self.source, _texts(header))
        self._drop_notes(strays)
        self._drop_strays(strays)
        strays.report()
        self._refuse_unsaved(formulas, _first_column(table.sheet))
        self._pad_numbers(paddings, _first_column(table.sheet))
        self._fill_merged_cells(table.sheet)
        # An empty column beside the table is a margin, and not a part of it.
        self._named = [
            index
            for index, name in enumerate(self._names)
            if name or any(cells[index] is not None for _, cells in self._rows)
        ]
        self.header = no_rows(text_schema([self._names[index] for index in self._named]))

    def _chosen_table(self, book: calamine.CalamineWorkbook) -> _Table:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if (asked := self.source.sheet) is not None:
            names = [sheet.name for sheet in sheets if sheet.name.strip().casefold() == asked.strip().casefold()]
            if not names:
                hint = f"give --sheet {either_of([repr(sheet.name) for sheet in sheets])}"
                raise DataError(f"the workbook has no sheet {asked!r}", hint=hint)
        tables = [table for name in names if (table := self._table(book, name)).head]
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

    def _table(self, book: calamine.CalamineWorkbook, name: str) -> _Table:
        sheet, skip_rows = book.get_sheet_by_name(name, load_merged_cells=True), self.source.skip_rows
        head = list(islice(_filled_rows(sheet, after=skip_rows or 0), ROWS_SEARCHED + 1))
        rows = ((line, _BETWEEN_CELLS.join(text.strip() for text in _texts(cells))) for line, cells in head)
        split = partial(str.split, sep=_BETWEEN_CELLS)
        return _Table(sheet, head, [*readings_of(rows, split, self._wanted.required, is_first=skip_rows is not None)])

    def _drop_notes(self, strays: StrayRows) -> None:
        rows, first = self._rows, None
        for index in reversed(range(len(rows) if strays.seeks_totals else 0)):
            if sum(map(_is_filled, rows[index][1])) > 1:
                break
            if rows[index][0] > (rows[index - 1][0] if index else self._header_line) + 1:
                first = index
        if first is not None:
            strays.settle_notes("".join(_texts(rows[first][1])), rows[first][0], len(rows) - first)
            del rows[first:]

    def _drop_strays(self, strays: StrayRows) -> None:
        labels = pa.array(_texts([next(filter(_is_filled, cells)) for _, cells in self._rows]), pa.string())
        if not (suspects := list(compress(self._rows, strays.suspects(labels).to_pylist()))):
            return
        lines, texts = [line for line, _ in suspects], [_texts(cells) for _, cells in suspects]
        try:
            sifted = strays.sift([pa.array(column, pa.string()) for column in zip(*texts, strict=True)])
        except Fault as fault:
            error, index = fault.args
            raise error.but(file=self.source.at_line(lines[index])) from None
        strays.count(sifted.left_out, lines.__getitem__)
        dropped = set(lines).difference(compress(lines, sifted.is_record.to_pylist()))
        self._rows = [row for row in self._rows if row[0] not in dropped]

    def _pad_numbers(self, paddings: list[tuple[int, int, str]], first_column: int) -> None:
        by_line = dict(self._rows) if paddings else {}
        for line, column, format in paddings:
            if (cells := by_line.get(line)) and 0 <= (index := column - first_column) < len(cells):
                value = cells[index]
                if type(value) in (int, float) and float(value).is_integer():
                    cells[index] = padded(int(_text(value)), format)

    def _refuse_unsaved(self, formulas: list[tuple[int, int]], first_column: int) -> None:
        lines = {line for line, _ in self._rows} if formulas else ()
        names = enumerate(self._names, first_column)
        read = {column: name for column, name in names if self._wanted.keeps_all or self._is_used(name)}
        for line, column in formulas:
            if line in lines and column in read:
                hint = "open the workbook in a spreadsheet program and save it, which works the formulas out"
                cause = "the cell's formula was saved with no result"
                raise DataError(cause, file=self.source.at_line(line), column=read[column], hint=hint)

    def _is_used(self, name: str) -> bool:
        return name_key(name) in map(name_key, self._wanted.required + self._wanted.optional)

    def _fill_merged_cells(self, sheet: calamine.CalamineSheet) -> None:
        """A cell that is merged down over several records shows its value for each, but is stored only in the first."""
        merged = [area for area in sheet.merged_cell_ranges if area[0][0] >= self._header_line]
        by_line = dict(self._rows) if merged else {}
        first_column = _first_column(sheet)
        for (top, left), (bottom, _) in merged:
            if (first := by_line.get(top + 1)) and 0 <= (column := left - first_column) < len(first):
                for cells in filter(None, map(by_line.get, range(top + 2, min(bottom + 1, self._rows[-1][0]) + 1))):
                    cells[column] = first[column]

    def blocks(self) -> Iterator[Block]:
        for line, cells in self._rows:
            if any(_texts(cells[len(self._names) :])):
                hint = f"name every column, or if line {self._header_line} is a title, give --skip-rows"
                cause = "the row has a cell in a column that the header does not name"
                raise DataError(cause, file=self.source.at_line(line), hint=f"{hint} {self._header_line}")
        chosen = [self._named[index] for index in self._wanted.positions_in(self.header.schema.names)]
        columns, names = [self._column(index) for index in chosen], [self._names[index] for index in chosen]
        batch = pa.record_batch(columns or [pa.nulls(len(self._rows))], names=names or [""]).select(range(len(chosen)))
        for start in range(0, len(self._rows), _BATCH_ROWS):
            lines = [line for line, _ in self._rows[start : start + _BATCH_ROWS]]
            yield Block(batch.slice(start, _BATCH_ROWS), partial(list, lines))

    def _column(self, index: int) -> pa.Array:
        values, name = [cells[index] for _, cells in self._rows], self._names[index]
        classes = set(map(type, values))
        if calamine.CellError in classes and self._is_used(name):
            line, cells = next(row for row in self._rows if isinstance(row[1][index], calamine.CellError))
            place = self.source.at_line(line)
            raise DataError("the cell's formula failed", file=place, column=name, value=cells[index].value)
        if datetime in classes:  # calamine gives a midnight as a date
            values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        return pa.array([text or None for text in _texts(values)], pa.string())


def _filled_rows(sheet: calamine.CalamineSheet, *, after: int) -> Iterator[Row]:
    if sheet.start is None:
        return
    for line, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if line > after and any(map(_is_filled, cells)):
            yield line, cells


def _is_filled(cell: Any) -> bool:
    return cell is not None and (type(cell) is not str or bool(cell.strip()))


def _first_column(sheet: calamine.CalamineSheet) -> int:
    """`iter_rows` leaves out the empty columns on the left, though not the empty rows at the top."""
    return sheet.start[1] if sheet.start else 0


def _texts(cells: list[Any]) -> list[str]:
    return [cell if type(cell) is str else "" if cell is None else _text(cell) for cell in cells]


def _text(value: Any) -> str:
    if type(value) is float:
        if value.is_integer() and abs(value) <= _EXACT_INTEGERS:
            return str(int(value))
        return f"{Decimal(f'{value:.15g}'):f}"  # Excel shows 15 digits, so that 0.1 + 0.2 is 0.3
    if isinstance(value, date | time):
        return value.isoformat("T", "milliseconds").removesuffix(".000") if type(value) is datetime else str(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value.value if isinstance(value, calamine.CellError) else cell_text(value) or ""


def _check_size(file: IO[bytes]) -> None:
    """calamine holds the rectangle around a sheet's cells in memory, however few of them are filled."""
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        if sum(part.file_size for part in parts) > limits.WORKBOOK_BYTES:
            cause = f"the workbook unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 20} MiB"
            raise LimitError(cause, hint="save the sheet as CSV")
        cells = sum(_area(archive.read(part)) for part in parts if "worksheets/" in part.filename)
    if cells > limits.WORKBOOK_CELLS:
        hint = "delete any cell that lies far from the table, or save the sheet as CSV"
        raise LimitError(f"the sheets span more than the limit of {limits.WORKBOOK_CELLS:,} cells", hint=hint)


def _area(xml: bytes) -> int:
    """Counts the cells up to the last row and column that hold a value. A cell with only a style has none."""
    if (last_value := max(xml.rfind(b"v>"), xml.rfind(b"is>"))) < 0:
        return 0
    last_row = _ROW_NUMBER.match(xml, max(0, xml.rfind(b'row r="', 0, last_value)))
    letters = max(chain([b"A"], set(_WIDE_COLUMN.findall(xml))), key=lambda column: (len(column), column))
    return column_number(letters) * int(last_row[1]) if last_row else 0
