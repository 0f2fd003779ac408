"""Reads CSV and TSV. Every cell is text as typed, and an empty one is null.

pyarrow parses a block of whole rows at a time. Its own streaming reader loses the LF of a quoted CRLF between two
blocks, always runs threads, and aborts Python if standard input is still open at exit.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from stampmill.errors import DataError, Error
from stampmill.io.formats import DELIMITERS, FOREIGN_SUFFIXES, suffix_of
from stampmill.io.read.csv_syntax import BrokenQuote, Fault, Row, Syntax
from stampmill.io.read.header import (
    ROWS_SEARCHED,
    HeaderChoice,
    chosen_reading,
    delimiter_option,
    readings_of,
    report_left_out,
    report_skipped,
)
from stampmill.io.read.names import name_key
from stampmill.io.read.reader import Block, FileReader, at_line, text_schema
from stampmill.io.read.stray_rows import StrayRows
from stampmill.io.read.text_blocks import (
    chunks_of,
    is_last_block,
    last_line_start,
    line_count,
    not_text,
    whole_rows,
    without_lines,
)
from stampmill.io.write.text_rows import text_bytes
from stampmill.records.arrow import no_rows

_COMMON_DELIMITERS = ",;\t|"
_BYTES_SEARCHED = 1 << 20  # for the header; it is less than a block, so that a pipe need not give more
_EXCELS_SEPARATOR_LINE = re.compile(rb'("?)sep=([\t -!#-~])\1[,;\t]*[\r\n]', re.IGNORECASE)
_MOST_THREADS = 4  # more would only wait for the one that reads
_QUOTING_HINT = 'a cell that holds a quote is written in quotes, with its own doubled: "5"" disk"'


class _Parsed(NamedTuple):
    text: bytes
    batch: pa.RecordBatch
    line_count: int
    repeats: list[int]  # for each repeated header that was skipped, the number of lines before it
    subtotals: list[int]  # the same, for each row of subtotals


class Reader(FileReader):
    def _open(self) -> None:
        source = self.source
        self._syntax = Syntax(source.delimiter or DELIMITERS[source.format.name])
        self._line = 1 + (source.skip_rows or 0)  # that the next block starts on
        chunks = self._from_the_header(chunks_of(self._stream, source.encoding, source.skip_rows))
        self._texts = whole_rows(chunks, self._syntax.cut)
        for text in self._texts:
            if header := next(self._syntax.filled_rows(text), None):
                break
            self._line += line_count(text)
        else:
            raise DataError("the file is empty: it needs a first row that names the columns")
        cells = self._header_cells(header)
        self._width = len(cells)
        while cells and not cells[-1]:  # a spreadsheet saves every column that was ever touched
            cells.pop()
        self._names = cells
        self._header_line = self._line + header.lines_before
        self._refuse_one_long_name()
        if broken := self._syntax.broken_quote(self._syntax.unpadded(header.text)):
            raise _quoting_error(broken).but(file=at_line(source, self._header_line))
        self._chosen = self._wanted.positions_in(cells)
        self.header = no_rows(text_schema(cells))
        self._line += line_count(text[: header.end])
        text = self._without_rule(text[header.end :] or next(self._texts, b""))  # the header may be last in its block
        self._fit_width(text)
        self._strays = StrayRows(source, self._syntax, cells, self._width)
        self._texts = chain([text], self._texts)
        if self._syntax.is_padded(header.text):
            ahead = list(islice(self._texts, 2))
            verdicts = (self._syntax.is_padded(row.text) for row in self._syntax.filled_rows(b"".join(ahead)))
            self._texts = chain(ahead, self._texts)
            if next((verdict for verdict in verdicts if verdict is not None), False):
                self._texts = map(self._syntax.unpadded, self._texts)

    def _without_rule(self, text: bytes) -> bytes:
        """sqlcmd and Markdown put a line of dashes below the header."""
        between = re.escape(self._syntax.delimiter.encode())
        rule = re.match(rb"(?=[^\r\n]*---)%b?(?: *+:?-++:? *+%b?){2,}+(?:\r\n?|\n|\Z)" % (between, between), text)
        if len(self._names) == 1 or not rule:
            return text
        report_left_out(self.source.name, "the dashes below the header", [self._line])
        self._line += 1
        return text[rule.end() :]

    def _fit_width(self, text: bytes) -> None:
        """Some programs end the header, or else every record, with a delimiter that the other lacks."""
        rows = (self._syntax.cells_of(row.text) for row in islice(self._syntax.filled_rows(text), ROWS_SEARCHED))
        first, named = next(rows, []), len(self._names)
        if len(first) != self._width and len(first) >= named > 1:
            alike = [len(cells) == len(first) and not any(cells[named:]) for cells in chain([first], rows)]
            if all(alike) and (len(alike) > 1 or len(first) < self._width):  # one long row may hide a stray delimiter
                self._width = len(first)

    def _from_the_header(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Finds the header and the delimiter by the columns that are needed, and drops the lines above the header."""
        ahead, size = [], 0
        while size < _BYTES_SEARCHED and (chunk := next(chunks, None)) is not None:
            ahead.append(chunk)
            size += len(chunk)
        head = b"".join(ahead)
        delimiters = self.source.delimiter or self._syntax.delimiter + _COMMON_DELIMITERS
        skipped, start, line = [], 0, self._line
        if declared := _EXCELS_SEPARATOR_LINE.match(head):
            delimiters = self.source.delimiter or declared[2].decode()
            skipped, line = [line], line + 1
            start = declared.end() + head.startswith(b"\r\n", declared.end() - 1)
        self._syntax = Syntax(delimiters[0])
        head = head[start:_BYTES_SEARCHED]
        head = head[: last_line_start(head)] if size >= _BYTES_SEARCHED else head
        if reading := chosen_reading(self._readings(head, line, delimiters)):
            self._syntax = Syntax(reading.delimiter or delimiters[0])
            skipped, line = [*skipped, *reading.skipped], reading.line
        if not (reading and reading.absent):
            report_skipped(self.source.name, skipped, line)
        count, self._line = line - self._line, line
        return without_lines(chain(ahead, chunks), count)

    def _readings(self, head: bytes, line: int, delimiters: str) -> Iterator[HeaderChoice]:
        """`head` starts on `line`. A table of one column has no delimiter to find, so it is read with the first."""
        needed, is_first = self._wanted.required, self.source.skip_rows is not None
        for delimiter in dict.fromkeys(delimiters) if needed else ():
            is_default, syntax = delimiter == delimiters[0], Syntax(delimiter)
            if is_default or delimiter.encode() in head:
                filled = syntax.filled_rows(head)
                rows = ((line + row.lines_before, row.text.decode(errors="replace")) for row in filled)
                readings = readings_of(rows, syntax.names, needed, delimiter, is_first=is_first)
                yield from (reading for reading in readings if is_default or len(reading.names) > 1)

    def _header_cells(self, header: Row) -> list[str]:
        try:
            text = header.text.decode()
        except UnicodeError:
            text = "\0"
        if "\0" in text and (suffix := suffix_of(self.source.path)) in FOREIGN_SUFFIXES:
            raise DataError(f"the file is {suffix}, not CSV", hint="unpack it, or save it as .csv, .xlsx or .parquet")
        if "\0" in text:
            raise not_text(self.source.encoding)
        if text.startswith('{"'):
            raise DataError("the file looks like JSON Lines, not CSV", hint="give --records-format jsonl")
        return self._syntax.names(text)

    def _refuse_one_long_name(self) -> None:
        if len(self._names) == 1 and self.source.delimiter is None and not self._is_needed(self._names[0]):
            others = [other for other in _COMMON_DELIMITERS if other != self._syntax.delimiter]
            if found := next((other for other in others if other in self._names[0]), None):
                hint = f"the cells seem to be separated by {found!r}: give {delimiter_option(found)}"
                place = at_line(self.source, self._header_line)
                raise DataError("the header is one long name", file=place, value=self._names[0], hint=hint)

    def _is_needed(self, name: str) -> bool:
        return name_key(name) in map(name_key, self._wanted.required)

    def blocks(self) -> Iterator[Block]:
        texts = self._strays.noted(filter(None, self._texts))
        threads = min(self.source.threads, _MOST_THREADS)
        repeats: list[int] = []
        subtotals: list[int] = []
        try:
            for parsed in map(self._parsed, texts) if threads == 1 else _ahead(self._parsed, texts, threads):
                yield Block(parsed.batch, partial(self._lines, parsed.text, self._line))
                repeats += (self._line + lines_before for lines_before in parsed.repeats)
                subtotals += (self._line + lines_before for lines_before in parsed.subtotals)
                self._line += parsed.line_count
        except Fault as fault:
            error, lines_before = fault.args
            raise error.but(file=at_line(self.source, self._line + lines_before)) from None
        except Error as error:
            is_past_a_limit = not isinstance(error, DataError)
            raise error.but(file=at_line(self.source, self._line) if is_past_a_limit else None) from None
        report_left_out(self.source.name, "a repeat of the header", repeats)
        report_left_out(self.source.name, "totals", subtotals)

    def _lines(self, text: bytes, first: int) -> list[int]:
        rows = self._syntax.rows(text) if self._width == 1 else self._syntax.filled_rows(text)
        return [first + row.lines_before for row in rows]

    def _parsed(self, text: bytes) -> _Parsed:
        if b'"' in text and (broken := self._syntax.broken_quote(text)):
            raise Fault(_quoting_error(broken), broken.lines_before)
        text, subtotals = self._strays.without_totals(text)
        try:
            batch, lines = self._batch(text)
            text, repeats = self._strays.without_headers(text) if self._may_repeat_header(batch) else (text, [])
        except Fault:  # a repeated header may have other empty cells on its right than the first
            text, repeats = self._strays.without_headers(text)
            if not repeats:
                raise
        if repeats:
            batch, lines = self._batch(text)
        batch = batch.select(range(len(self._chosen)))
        batch = batch.rename_columns([self._names[i] for i in self._chosen]) if self._chosen else batch
        return _Parsed(text, batch, lines, repeats, subtotals)

    def _batch(self, text: bytes) -> tuple[pa.RecordBatch, int]:
        """The wanted columns, or else the first, and the number of lines."""
        has_quotes = b'"' in text
        unnamed = range(len(self._names), self._width)
        columns = [*(self._chosen or [0]), *unnamed]
        skipped: list[str] = []
        batch = self._cells(text, columns, has_quotes, skipped)
        lines = line_count(text) if has_quotes else batch.num_rows + len(skipped)
        # In a file of one column, a blank line is how an empty cell is written.
        if self._width > 1 and _may_have_blank_rows(batch):
            batch = _without_blank_rows(self._cells(text, list(range(self._width)), has_quotes, [])).select(columns)
        has_strays = any(batch.column(str(index)).null_count < batch.num_rows for index in unnamed)
        if has_strays and (fault := self._fault(text)):
            raise fault
        return batch, lines

    def _may_repeat_header(self, batch: pa.RecordBatch) -> bool:
        named = [batch.column(place) for place, index in enumerate(self._chosen or [0]) if self._names[index]]
        shortest = min(named, key=lambda column: column.nbytes, default=None)
        return shortest is None or self._strays.header_search.may_be_in(text_bytes(shortest).to_pybytes())

    def _cells(self, text: bytes, columns: list[int], has_quotes: bool, skipped: list[str]) -> pa.RecordBatch:
        def on_ragged(row: csv.InvalidRow) -> str:
            skipped.append(row.text)
            return "skip" if self._syntax.is_blank(row.text.encode()) else "error"

        whole = pa.py_buffer(text if text.endswith(b"\n") else text + b"\n")
        source = csv.ReadOptions(
            use_threads=False, block_size=whole.size, column_names=list(map(str, range(self._width)))
        )
        parsing = csv.ParseOptions(delimiter=self._syntax.delimiter, newlines_in_values=True, ignore_empty_lines=False)
        parsing.quote_char = '"' if has_quotes else False  # a tenth faster
        converting = csv.ConvertOptions(
            default_column_type=pa.string(),
            include_columns=list(map(str, columns)),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=not text.isascii(),
        )
        try:
            table = csv.read_csv(whole, source, parsing, converting)
        except pa.ArrowInvalid:
            if fault := self._fault(text):
                raise fault from None
            parsing.invalid_row_handler = on_ragged
            table = csv.read_csv(whole, source, parsing, converting)
        return table.combine_chunks().to_batches()[0] if table.num_rows else no_rows(table.schema)

    def _fault(self, text: bytes) -> Fault | None:
        """Finds the first row that is not text, or does not fit the header."""
        for row in self._syntax.filled_rows(text):
            try:
                cells = self._syntax.cells(row.text.decode())
            except UnicodeError:
                return Fault(not_text(self.source.encoding), row.lines_before)
            if len(cells) != self._width or any(cells[len(self._names) :]):
                return Fault(self._ragged(len(cells)), row.lines_before)
        return None

    def _ragged(self, count: int) -> DataError:
        named = len(self._names)
        if count < self._width:
            hint = "give every row all its cells, even empty ones, and remove any note below the table"
        elif named == 1:
            hint = f"if line {self._header_line} is a title, pass over it with --skip-rows {self._header_line}"
        else:
            hint = f"name every column, and put a cell that holds {self._syntax.delimiter!r} in double quotes"
        header = f"names {named}" if count >= self._width else f"has {self._width}"
        cause = f"the row has {count} {'cell' if count == 1 else 'cells'}, but the header {header}"
        return DataError(cause, hint=hint)


def _quoting_error(broken: BrokenQuote) -> DataError:
    cause = "has text after its closing quote" if broken.is_closed else "is never closed"
    return DataError(f"a cell opens with a quote, and {cause}", hint=_QUOTING_HINT)


def _may_have_blank_rows(batch: pa.RecordBatch) -> bool:
    """Tells quickly, from the columns that were read, whether a row could be blank."""
    full = sorted((column for column in batch.columns if not column.null_count), key=lambda column: column.nbytes)
    contents = (text_bytes(column).to_pybytes() for column in full)
    if not all(b" " in content or b"\t" in content for content in contents):
        return False
    from pyarrow import compute

    return all(compute.min(column).as_py() < "!" for column in full)  # white space sorts first


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    from pyarrow import compute

    filled = (compute.not_equal(compute.ascii_trim(column, " \t"), "") for column in batch.columns)
    return batch.filter(reduce(compute.or_kleene, filled))


def _ahead(parse: Callable[[bytes], _Parsed], texts: Iterator[bytes], threads: int) -> Iterator[_Parsed]:
    """`map`, on threads. Only the caller's thread reads the file, so Ctrl-C finds none that waits for input."""
    first = next(texts, None)
    if first is None or is_last_block(first):  # a small file is parsed sooner than a thread starts
        yield from () if first is None else [parse(first)]
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[_Parsed]] = deque()
    with ThreadPoolExecutor(threads, thread_name_prefix="stampmill-csv") as pool:
        try:
            for text in chain([first], texts):
                pending.append(pool.submit(parse, text))
                if len(pending) > threads:
                    yield pending.popleft().result()
        except Error:  # the rows before it come first, and one of them may fail
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
