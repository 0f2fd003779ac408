"""Reads CSV and TSV. Every cell is text as typed, and an empty one is null.

pyarrow parses a block of whole rows at a time. Its own streaming reader loses the LF of a quoted CRLF between two
blocks, always runs threads, and aborts Python if standard input is still open at exit.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, compress, islice
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from stampmill.errors import DataError, Error, warn
from stampmill.io.formats import DELIMITERS, FOREIGN_SUFFIXES, is_own_file, suffix_of
from stampmill.io.read.csv_syntax import BrokenQuote, Row, Syntax
from stampmill.io.read.header import (
    ROWS_SEARCHED,
    HeaderChoice,
    chosen_reading,
    delimiter_option,
    readings_of,
    report_skipped,
)
from stampmill.io.read.names import name_key
from stampmill.io.read.reader import Block, Fault, FileReader, text_schema
from stampmill.io.read.stray_rows import Sifted, StrayRows, first_of
from stampmill.io.read.text_blocks import (
    chunks_of,
    is_last_block,
    last_line_start,
    line_count,
    not_text,
    whole_rows,
    without_lines,
)
from stampmill.records import extension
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
    sifted: Sifted | None = None  # it is None if every row is a record


class Reader(FileReader):
    def _open(self) -> None:
        source = self.source
        self._syntax = Syntax(source.delimiter or DELIMITERS[source.format.name])
        self._line = 1 + (source.skip_rows or 0)  # that the next block starts on
        self._is_own = is_own_file(source.path)  # then every row is a record, exactly as it stands
        chunks = chunks_of(self._stream, source.encoding, source.skip_rows)
        chunks = chunks if self._is_own else self._from_the_header(chunks)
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
        if broken := self._syntax.broken_quote(self._syntax.unpadded(header.text)):
            raise _quoting_error(broken).but(file=source.at_line(self._header_line))
        self._chosen = self._wanted.positions_in(cells)
        self.header = no_rows(text_schema(cells))
        self._line += line_count(text[: header.end])
        text = text[header.end :] or next(self._texts, b"")  # the header may be last in its block
        if not self._is_own:
            self._refuse_one_long_name()
            text = self._without_rule(text)
            self._fit_width(text)
        self._strays = StrayRows(source, [*self._stray_names(header), *[""] * self._width][: self._width])
        self._texts = chain([text], self._texts)
        if not self._is_own and self._syntax.is_padded(header.text):
            ahead = list(islice(self._texts, 2))
            verdicts = (self._syntax.is_padded(row.text) for row in self._syntax.filled_rows(b"".join(ahead)))
            self._texts = chain(ahead, self._texts)
            if next((verdict for verdict in verdicts if verdict is not None), False):
                self._texts = map(self._syntax.unpadded, self._texts)

    def _stray_names(self, header: Row) -> list[str]:
        """The header's cells as a copy of it would have them."""
        return self._syntax.cells(header.text.decode(), skips_spaces=self._syntax.delimiter != " ")

    def _without_rule(self, text: bytes) -> bytes:
        """sqlcmd and Markdown put a line of dashes below the header."""
        between = re.escape(self._syntax.delimiter.encode())
        rule = re.match(rb"(?=[^\r\n]*---)%b?(?: *+:?-++:? *+%b?){2,}+(?:\r\n?|\n|\Z)" % (between, between), text)
        if len(self._names) == 1 or not rule:
            return text
        warn(f"{self.source.name}: skipped the dashes below the header on line {self._line}")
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
                place = self.source.at_line(self._header_line)
                raise DataError("the header is one long name", file=place, value=self._names[0], hint=hint)

    def _is_needed(self, name: str) -> bool:
        return name_key(name) in map(name_key, self._wanted.required)

    def blocks(self) -> Iterator[Block]:
        notes: list[bytes] = []
        has_rules = self._strays.seeks_totals and not self._is_own
        texts = filter(None, self._without_notes(self._texts, notes) if has_rules else self._texts)
        threads = min(self.source.threads, _MOST_THREADS)
        try:
            for parsed in map(self._parsed, texts) if threads == 1 else _ahead(self._parsed, texts, threads):
                yield Block(parsed.batch, partial(self._lines_of_records, parsed, self._line))
                if parsed.sifted:
                    self._strays.count(parsed.sifted.left_out, partial(self._line_of, parsed.text, self._line))
                self._line += parsed.line_count
        except Fault as fault:
            error, lines_before = fault.args
            raise error.but(file=self.source.at_line(self._line + lines_before)) from None
        except Error as error:
            is_past_a_limit = not isinstance(error, DataError)
            raise error.but(file=self.source.at_line(self._line) if is_past_a_limit else None) from None
        if first := next(self._syntax.filled_rows(text := b"".join(notes)), None):
            note, count = "".join(self._syntax.cells_of(first.text)), line_count(text[first.start :]) + 1
            self._strays.settle_notes(note, self._line + first.lines_before, count)
        self._strays.report()

    def _without_notes(self, texts: Iterator[bytes], held: list[bytes]) -> Iterator[bytes]:
        """Holds back a blank row and the rows of one cell below it. What is still held at the end is notes."""
        for text in texts:
            end = self._syntax.end_of_records(text) if held or not self._is_sparse(text) else len(text)
            if held and not end:
                held.append(text)
                continue
            yield from held
            yield text[: (end := self._syntax.first_blank_row(text, end))]
            held[:] = filter(None, [text[end:]])

    def _is_sparse(self, text: bytes) -> bool:
        """Whether the block ends in a row of one cell and has no blank row. Then a long search would find no notes."""
        last = self._syntax.cells_of(text[last_line_start(text) :].rstrip(b"\r\n"))
        return sum(bool(cell.strip()) for cell in last) == 1 and not self._syntax.may_have_blank_row(text)

    def _line_of(self, text: bytes, first_line: int, index: int) -> int:
        return first_line + next(islice(self._syntax.rows(text), index, None)).lines_before

    def _lines_of_records(self, parsed: _Parsed, first_line: int) -> list[int]:
        lines = [first_line + row.lines_before for row in self._syntax.rows(parsed.text)]
        return list(compress(lines, parsed.sifted.is_record.to_pylist())) if parsed.sifted else lines

    def _parsed(self, text: bytes) -> _Parsed:
        has_quotes = b'"' in text
        if has_quotes and (broken := self._syntax.broken_quote(text)):
            raise Fault(_quoting_error(broken), broken.lines_before)
        unnamed = range(len(self._names), self._width)
        columns = [*(self._chosen or [0]), *unnamed]
        ragged: dict[int, Fault] = {}
        try:
            batch = self._cells(text, columns)
        except pa.ArrowInvalid:
            text = self._evened(text, ragged)
            batch = self._cells(text, columns)
        lines = line_count(text) if has_quotes else batch.num_rows
        sifted = self._sifted(text) if not self._is_own and self._may_have_strays(text) else None
        for index, fault in ragged.items():
            if not sifted or sifted.is_record[index].as_py():
                raise fault
        parsed = _Parsed(text, batch, lines, sifted)
        batch = batch.filter(sifted.is_record) if sifted and sifted.is_record.false_count else batch
        for column in (batch.column(str(index)) for index in unnamed):
            if column.null_count < len(column):
                raise Fault(self._ragged(self._width), self._lines_of_records(parsed, 0)[first_of(column.is_valid())])
        batch = batch.select(range(len(self._chosen)))
        batch = batch.rename_columns([self._names[i] for i in self._chosen]) if self._chosen else batch
        return parsed._replace(batch=batch)

    def _may_have_strays(self, text: bytes) -> bool:
        if not extension.has_extension():
            return True
        from stampmill_native.csv_rows import may_have_strays

        return may_have_strays(text, ord(self._syntax.delimiter), [name.encode() for name in self._strays.names])

    def _sifted(self, text: bytes) -> Sifted:
        try:  # a column that nothing reads need not be UTF-8
            return self._strays.sift(self._cells(text, range(self._width), checks_utf8=False).columns)
        except Fault as fault:
            error, index = fault.args
            raise Fault(error, self._line_of(text, 0, index)) from None

    def _cells(self, text: bytes, columns: Iterable[int], *, checks_utf8: bool = True) -> pa.RecordBatch:
        """Gives a row for each of the text's, even for a blank line."""
        whole = pa.py_buffer(text if text.endswith(b"\n") else text + b"\n")
        source = csv.ReadOptions(
            use_threads=False, block_size=whole.size, column_names=list(map(str, range(self._width)))
        )
        parsing = csv.ParseOptions(delimiter=self._syntax.delimiter, newlines_in_values=True, ignore_empty_lines=False)
        parsing.quote_char = '"' if b'"' in text else False  # a tenth faster
        converting = csv.ConvertOptions(
            default_column_type=pa.string(),
            include_columns=list(map(str, columns)),
            null_values=[""],
            strings_can_be_null=True,
            # `write` quotes empty text, and a null only if it is alone in its row.
            quoted_strings_can_be_null=not self._is_own or self._width == 1,
            check_utf8=checks_utf8 and not text.isascii(),
        )
        table = csv.read_csv(whole, source, parsing, converting)
        return table.combine_chunks().to_batches()[0] if table.num_rows else no_rows(table.schema)

    def _evened(self, text: bytes, ragged: dict[int, Fault]) -> bytes:
        """Gives each row the header's width. `ragged` gets, by its index, the fault of each if it is a record."""
        rows, delimiter = [], self._syntax.delimiter.encode()
        for index, row in enumerate(self._syntax.rows(text)):
            try:
                count = len(self._syntax.cells(row.text.decode()))
            except UnicodeError:
                raise Fault(not_text(self.source.encoding), row.lines_before) from None
            even = row.text
            if count != self._width and not self._syntax.is_blank(even):
                ragged[index] = Fault(self._ragged(count), row.lines_before)
                even = even.rstrip(delimiter + b" \t")
                if (absent := self._width - len(self._syntax.cells_of(even))) < 0:
                    raise ragged[index]
                even += delimiter * absent
            rows.append(even if index in ragged or count == self._width else b"")
        return b"\n".join(rows) + b"\n"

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
