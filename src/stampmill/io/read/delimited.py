"""Reads CSV and TSV. Every cell is text as typed, and an empty one is null.

pyarrow parses a block of whole rows at a time. Its own streaming reader loses the LF of a quoted CRLF between two
blocks, always runs threads, and aborts Python if standard input is still open at exit.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, compress, count, islice

import pyarrow as pa
from pyarrow import csv

from stampmill.compiler.diagnostics import counted
from stampmill.errors import DataError, Error, LimitError, warn
from stampmill.io.formats import DELIMITERS, FOREIGN_SUFFIXES, is_own_file, suffix_of
from stampmill.io.read import header, text_blocks
from stampmill.io.read.csv_syntax import CsvSplitter
from stampmill.io.read.reader import Block, FileReader, text_header
from stampmill.io.read.stray_rows import BodyRows, StrayRows
from stampmill.io.read.text_blocks import is_last_block, line_count, not_text
from stampmill.records import extension
from stampmill.records.arrow import no_rows

_COMMON_DELIMITERS = ",;\t|"
_BYTES_SEARCHED = 1_000_000  # for the header; it is less than a block, so that a pipe need not give more
_EXCELS_SEPARATOR_LINE = re.compile(rb'("?)sep=([\t -!#-~])\1[,;\t]*[\r\n]', re.IGNORECASE)
_MOST_THREADS = 4  # more would only wait for the one that reads
_Parsed = tuple[bytes, BodyRows, int]  # a block, its rows, and its number of lines


class Reader(FileReader):
    def _open(self) -> None:
        source = self.source
        self._csv = CsvSplitter(source.delimiter or DELIMITERS[source.format.name])
        self._line = 1 + (source.skip_rows or 0)  # that the next block starts on
        self._is_own = is_own_file(source.path)  # then every row is a record, exactly as it stands
        chunks = text_blocks.chunks_of(self._stream, source.encoding, source.skip_rows)
        chunks = chunks if self._is_own else self._from_the_header(chunks)
        texts = text_blocks.whole_rows(chunks, self._csv.cut)
        for text in texts:
            if top := next(self._csv.filled_rows(text), None):
                break
            self._line += line_count(text)
        else:
            raise DataError("the file is empty: it needs a first row that names the columns")
        self._line = self._header_line = self._line + top.lines_before
        self._read_header(top.text)
        self._line += line_count(top.text) + 1
        text = text[top.end :] or next(texts, b"")  # the header may be last in its block
        if not self._is_own:
            text = self._without_rule(text)
            self._fit_width(text)
        self._texts: Iterator[bytes] = chain([text], texts)
        copy = top.text  # as a repeat of it would be read
        if not self._is_own and self._csv.is_padded(copy):
            ahead = list(islice(self._texts, 2))
            verdicts = (self._csv.is_padded(row.text) for row in self._csv.filled_rows(b"".join(ahead)))
            self._texts = chain(ahead, self._texts)
            if next((verdict for verdict in verdicts if verdict is not None), False):
                self._texts, copy = map(self._csv.unpadded, self._texts), self._csv.unpadded(copy)
        # In a file of one column, a blank line is how an empty cell is written.
        self._strays = StrayRows(source, self._fitted(self._csv.cells_of(copy)), keeps_blanks=self._width == 1)

    def _read_header(self, row: bytes) -> None:
        try:
            text = row.decode()
        except UnicodeError:
            text = "\0"
        if "\0" in text and (suffix := suffix_of(self.source.path)) in FOREIGN_SUFFIXES:
            raise DataError(f"the file is {suffix}, not CSV", hint="unpack it, or save it as .csv, .xlsx or .parquet")
        if "\0" in text:
            raise not_text(self.source.encoding)
        if text.startswith(('{"', "[{")) or text == "[":
            raise DataError("the file looks like JSON, not CSV", hint="give --records-format jsonl")
        self._names = names = self._csv.cells(text) if self._is_own else self._csv.names(text)
        self._width = len(names)
        while names and not (names[-1] or self._is_own):  # a spreadsheet saves every column that was ever touched
            names.pop()
        with self._lines_named():
            self._csv.check_quotes(self._csv.unpadded(row))
        if len(names) == 1 and not (self.source.delimiter or self._is_own or self._wanted.reads(names[0])):
            others = _COMMON_DELIMITERS.replace(self._csv.delimiter, "")
            if found := next((other for other in others if other in names[0]), None):
                hint = f"the cells seem to be separated by {found!r}: give {header.delimiter_option(found)}"
                place = self.source.at_line(self._line)
                raise DataError("the header is one long name", file=place, value=names[0], hint=hint)
        self._chosen = self._wanted.positions_in(names)
        self.header = text_header(names)

    def _without_rule(self, text: bytes) -> bytes:
        """sqlcmd and Markdown put a line of dashes below the header."""
        between = re.escape(self._csv.delimiter.encode())
        rule = re.match(rb"(?=[^\r\n]*---)%b?(?: *+:?-++:? *+%b?){2,}+(?:\r\n?|\n|\Z)" % (between, between), text)
        if len(self._names) == 1 or not rule:
            return text
        warn(f"{self.source.name}: skipped the dashes below the header on line {self._line}")
        self._line += 1
        return text[rule.end() :]

    def _fit_width(self, text: bytes) -> None:
        """Some programs end the header, or else every record, with a delimiter that the other lacks."""
        rows = (self._csv.cells_of(row.text) for row in islice(self._csv.filled_rows(text), header.ROWS_SEARCHED))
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
        delimiters = self.source.delimiter or self._csv.delimiter + _COMMON_DELIMITERS
        skipped, start, line = [], 0, self._line
        if declared := _EXCELS_SEPARATOR_LINE.match(head):
            delimiters = self.source.delimiter or declared[2].decode()
            skipped, line = [line], line + 1
            start = declared.end() + head.startswith(b"\r\n", declared.end() - 1)
        self._csv = CsvSplitter(delimiters[0])
        head = head[start:_BYTES_SEARCHED]
        head = head[: text_blocks.last_line_start(head)] if size >= _BYTES_SEARCHED else head
        if reading := header.chosen_reading(self._readings(head, line, delimiters)):
            self._csv = CsvSplitter(reading.delimiter or delimiters[0])
            skipped, line = [*skipped, *reading.skipped], reading.line
        if not (reading and reading.absent):
            header.report_skipped(self.source.name, skipped, line)
        above, self._line = line - self._line, line
        return text_blocks.without_lines(chain(ahead, chunks), above)

    def _readings(self, head: bytes, line: int, delimiters: str) -> Iterator[header.HeaderChoice]:
        """`head` starts on `line`. A table of one column has no delimiter to find, so it is read with the first."""
        needed, is_first = self._wanted.required, self.source.skip_rows is not None
        for delimiter in dict.fromkeys(delimiters) if needed else ():
            is_default, splitter = delimiter == delimiters[0], CsvSplitter(delimiter)
            if is_default or delimiter.encode() in head:
                filled = splitter.filled_rows(head)
                rows = ((line + row.lines_before, row.text.decode(errors="replace")) for row in filled)
                readings = header.readings_of(rows, splitter.names, needed, delimiter, is_first=is_first)
                yield from (reading for reading in readings if is_default or len(reading.names) > 1)

    def blocks(self) -> Iterator[Block]:
        return self._strays.records_in(self._rows())

    def _rows(self) -> Iterator[BodyRows]:
        texts, threads = filter(None, self._texts), min(self.source.threads, _MOST_THREADS)
        with self._lines_named():
            for text, rows, lines in _ahead(self._parsed, texts, threads):
                yield rows._replace(lines=partial(self._lines, text, self._line))
                self._line += lines

    @contextmanager
    def _lines_named(self) -> Iterator[None]:
        """A block is parsed before its first line is known, so its error has the number of lines before it as `row`."""
        try:
            yield
        except Error as error:
            if error.row is None and not isinstance(error, LimitError):
                raise
            raise error.but(row=None, file=self.source.at_line(self._line + (error.row or 0))) from None

    def _lines(self, text: bytes, first: int) -> list[int]:
        return [first + row.lines_before for row in self._csv.rows(text)]

    def _parsed(self, text: bytes) -> _Parsed:
        if plain := self._plain_records(text):
            return text, BodyRows(plain, list, lambda: self._all_cells(text), {}, are_records=True), plain.num_rows
        if has_quotes := b'"' in text:
            self._csv.check_quotes(text)
        unnamed = range(len(self._names), self._width)
        columns = [*(self._chosen or [0]), *unnamed]
        even, faults = text, dict[int, DataError]()
        try:
            batch = self._cells(text, columns, has_quotes=has_quotes)
        except pa.ArrowInvalid:
            even, faults = self._evened(text)
            batch = self._cells(even, columns)
        for column in (batch.column(str(index)) for index in unnamed):
            if column.null_count < len(column):
                faults |= dict.fromkeys(compress(count(), column.to_pylist()), self._ragged(self._width))
        batch = batch.select(range(len(self._chosen)))
        batch = batch.rename_columns([self._names[index] for index in self._chosen]) if self._chosen else batch
        plain_lines, lines = self._plain_lines(text), batch.num_rows
        if has_quotes and (plain_lines != lines or b"\r" in text):  # a cell may have several lines
            lines = line_count(text) + is_last_block(text)
        are_records = self._is_own or plain_lines == lines
        return text, BodyRows(batch, list, lambda: self._all_cells(even), faults, are_records), lines

    def _all_cells(self, text: bytes) -> Sequence[pa.Array]:
        return list(self._cells(text, range(self._width), checks_utf8=False).columns)

    def _plain_records(self, text: bytes) -> pa.RecordBatch | None:
        """A kernel splits the usual block, whose lines are all plain records, four times as fast as pyarrow."""
        if not (extension.has_extension() and self._chosen and self._width == len(self._names)):
            return None
        from stampmill_native.csv_rows import plain_columns

        delimiter, names = ord(self._csv.delimiter), [name.encode() for name in self._strays.names]
        if not (split := plain_columns(text, delimiter, names, self._width, self._chosen, pa.allocate_buffer)):
            return None
        rows, is_ascii, columns = split
        arrays = [pa.Array.from_buffers(pa.string(), rows, buffers, nulls) for nulls, buffers in columns]
        batch = pa.RecordBatch.from_arrays(arrays, [self._names[index] for index in self._chosen])
        try:
            batch.validate(full=not is_ascii)
        except pa.ArrowInvalid:  # it is not UTF-8, and the other way finds the line
            return None
        return batch

    def _plain_lines(self, text: bytes) -> int:
        """The kernel takes no lone CR for a line's end, so it then counts too few, and the rows are examined."""
        if not extension.has_extension():
            return 0
        from stampmill_native.csv_rows import plain_lines

        return plain_lines(text, ord(self._csv.delimiter), [name.encode() for name in self._strays.names])

    def _cells(
        self, text: bytes, columns: Iterable[int], *, has_quotes: bool = True, checks_utf8: bool = True
    ) -> pa.RecordBatch:
        """Gives a row for each of the text's, even for a blank line."""
        text = BOM_UTF8 + text if text.startswith(BOM_UTF8) else text  # pyarrow drops one, though it is a cell's
        whole = pa.py_buffer(text if text.endswith(b"\n") else text + b"\n")
        source = csv.ReadOptions(
            use_threads=False, block_size=whole.size, column_names=list(map(str, range(self._width)))
        )
        parsing = csv.ParseOptions(delimiter=self._csv.delimiter, newlines_in_values=True, ignore_empty_lines=False)
        parsing.quote_char = '"' if has_quotes else False  # a tenth faster
        converting = csv.ConvertOptions(
            column_types=dict.fromkeys(source.column_names, pa.string()),
            include_columns=list(map(str, columns)),
            null_values=[""],
            strings_can_be_null=True,
            # `write` quotes empty text, and a null only if it is alone in its row.
            quoted_strings_can_be_null=not self._is_own or self._width == 1,
            check_utf8=checks_utf8 and not text.isascii(),
        )
        table = csv.read_csv(whole, source, parsing, converting)
        return table.combine_chunks().to_batches()[0] if table.num_rows else no_rows(table.schema)

    def _evened(self, text: bytes) -> tuple[bytes, dict[int, DataError]]:
        """Gives each row the header's width, and by its index the fault of each that had another."""
        rows, faults = [], {}
        for index, row in enumerate(self._csv.rows(text)):
            try:
                cells = self._csv.cells(row.text.decode())
            except UnicodeError:
                raise not_text(self.source.encoding).but(row=row.lines_before) from None
            if len(cells) != self._width and "".join(cells).strip():
                faults[index] = self._ragged(len(cells))
                if "".join(cells[self._width :]).strip():
                    raise faults[index].but(row=row.lines_before)
            quoted = ('"' + cell.replace('"', '""') + '"' for cell in self._fitted(cells))
            rows.append(row.text if len(cells) == self._width else self._csv.delimiter.join(quoted).encode())
        return b"\n".join(rows) + b"\n", faults

    def _fitted(self, cells: list[str]) -> list[str]:
        return cells[: self._width] + [""] * (self._width - len(cells))

    def _ragged(self, width: int) -> DataError:
        named = len(self._names)
        if width < self._width:
            hint = "give every row all its cells, even empty ones, and remove any note below the table"
        elif named == 1:
            hint = f"if line {self._header_line} is a title, pass over it with --skip-rows {self._header_line}"
        else:
            hint = f"name every column, and put a cell that holds {self._csv.delimiter!r} in double quotes"
        expected = f"names {named}" if width >= self._width else f"has {self._width}"
        return DataError(f"the row has {counted(width, 'cell')}, but the header {expected}", hint=hint)


def _ahead(parse: Callable[[bytes], _Parsed], texts: Iterator[bytes], threads: int) -> Iterator[_Parsed]:
    """`map`, on threads. Only the caller's thread reads the file, so Ctrl-C finds none that waits for input."""
    first = list(islice(texts, 1))
    texts = chain(first, texts)
    if threads == 1 or all(map(is_last_block, first)):  # a small file is parsed sooner than a thread starts
        yield from map(parse, texts)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[_Parsed]] = deque()
    with ThreadPoolExecutor(threads, thread_name_prefix="stampmill-csv") as pool:
        try:
            for text in texts:
                pending.append(pool.submit(parse, text))
                if len(pending) > threads:
                    yield pending.popleft().result()
        except Error:  # the rows before it come first, and one of them may fail
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
