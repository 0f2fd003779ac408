"""Reads files of records one after another, and finds the file and the line that a row came from."""

from __future__ import annotations

import gzip
import zlib
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from operator import itemgetter
from typing import cast

import pyarrow as pa

from stampmill.errors import DataError, Error
from stampmill.io.formats import write_of
from stampmill.io.read.names import Projection, column_for, name_key
from stampmill.io.read.reader import Block, FileReader, RecordSource
from stampmill.records.arrow import of_objects

_READERS = {"csv": "delimited", "tsv": "delimited", "jsonl": "json_lines", "xlsx": "excel"}
_BATCHES_AHEAD = 4  # besides one for each thread, how far reading can be ahead of the row that fails
HeaderCheck = Callable[[pa.RecordBatch, RecordSource], None]


class Records:
    """The rows of several files, of which one is open at a time. `header` has the first file's columns and no rows."""

    def __init__(
        self, sources: Sequence[RecordSource], wanted: Projection, check: HeaderCheck, held: ExitStack
    ) -> None:
        self.count = 0  # of the rows read so far
        self._sources, self._wanted, self._check, self._held = sources, wanted, check, held
        self._opened: list[tuple[int, RecordSource]] = []  # each file so far, after the number of rows before it
        self._recent: deque[tuple[int, Block]] = deque(maxlen=sources[0].threads + _BATCHES_AHEAD)
        self._lake_columns: dict[str, pa.DataType] = {}
        # A later write may have added columns to a lake, and they are null in the files of the earlier ones.
        writes = {write: source for source in sources if (write := write_of(source.path))}
        for source in writes.values() if len(writes) > 1 else ():
            schema = self._reader_of(source, wanted.in_file([])).header.schema
            self._lake_columns |= dict(zip(schema.names, schema.types, strict=True))
        self.header = self._open(sources[0])
        check(self.header, sources[0])

    def _reader_of(self, source: RecordSource, wanted: Projection) -> FileReader:
        self._held.close()
        with _faults_named(source):
            module = import_module(f"stampmill.io.read.{_READERS.get(source.format.name, 'columnar')}")
            return cast(FileReader, module.Reader(source, wanted, self._held))

    def _open(self, source: RecordSource) -> pa.RecordBatch:
        """Makes the file the current one, and gives its header."""
        self._reader = self._reader_of(source, self._wanted.in_file(list(source.folder_values)))
        self._opened.append((self.count, self._reader.source))
        own = self._reader.header.schema.names
        keys = set(map(name_key, own)) if source.folder_values else ()
        self._supplied = {name: text for name, text in source.folder_values.items() if name_key(name) not in keys}
        given = {*own, *self._supplied}
        self._absent = [name for name in self._lake_columns if name not in given and write_of(source.path)]
        with _faults_named(source):
            self._renamings = self._wanted.renamings([*own, *self._absent, *self._supplied])
        return self._completed(self._reader.header)

    def _completed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Adds the columns that the current file's lake and folders give it, and names each as the job does."""
        for name in self._absent:
            batch = batch.append_column(name, pa.nulls(batch.num_rows, self._lake_columns[name]))
        for name, text in self._supplied.items():
            batch = batch.append_column(name, pa.repeat(pa.scalar(text, pa.string()), batch.num_rows))
        if self._renamings:
            olds = enumerate(batch.schema.names)
            named = [(index, new) for index, old in olds for new in self._renamings.get(old, [old])]
            batch = batch.select([index for index, _ in named]).rename_columns([name for _, name in named])
        return of_objects(batch) if self._reader.source.format.name == "jsonl" else batch

    def _readers(self) -> Iterator[FileReader]:
        yield self._reader
        for source in self._sources[1:]:
            header = self._open(source)
            try:
                self._check(header, source)
            except Error as error:
                raise error.but(file=source.name) from None
            yield self._reader

    def batches(self, *, is_held: bool = False) -> Generator[pa.RecordBatch]:
        """Yields at least one batch of the wanted columns. `is_held` says that the caller keeps them all."""
        if is_held:
            self._recent = deque()
        first: pa.Schema | None = None
        for reader in self._readers():
            with _faults_named(reader.source):
                for block in reader.blocks():
                    if block.batch.num_rows:
                        block = block._replace(batch=(batch := self._completed(block.batch)))
                        first = batch.schema if first is None else first
                        self._recent.append((self.count, block))
                        self.count += batch.num_rows
                        yield self._with_columns_of(first, batch) if self._wanted.keeps_all else batch
        if not self.count:
            yield self.header.select(self._wanted.positions_in(self.header.schema.names))

    def _with_columns_of(self, first: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The output has the columns of its first row, so a later file must fit them."""
        own = dict(zip(batch.schema.names, batch.columns, strict=True))
        if batch.schema.names == first.names or len(own) < batch.num_columns:  # a repeated name is refused later
            return batch
        for name in (name for name in first.names if name not in own):
            if spelling := column_for(name, [other for other in own if other not in first.names]):
                own[name] = own.pop(spelling)
        if extra := [name for name in own if name not in first.names]:
            hint = "give first a file that has all the columns; expand also takes their names in --keep"
            raise DataError("the first file lacks this column, so the output would lose it", column=extra[0], hint=hint)
        # To a template, a null cell is not the same as an optional column that is absent.
        if needed := [name for name in self._wanted.optional if name in first.names and name not in own]:
            raise DataError("the first file has this column, but this file does not", column=needed[0])
        columns = [own[field.name] if field.name in own else pa.nulls(len(batch), field.type) for field in first]
        return pa.record_batch(columns, names=first.names, metadata=batch.schema.metadata)

    def share_read(self) -> float | None:
        """Gives a number from 0 to 1, in which the files count alike, or None if the open file's size is not known."""
        share = self._reader.share_read()
        return None if share is None else (len(self._opened) - 1 + share) / len(self._sources)

    def located(self, error: Error) -> Error:
        """Adds to an error about a row the file and the line that the row is on."""
        if error.row is None or not self.count:
            return error
        row = (error.row - 1) % self.count + 1  # under a schedule, the records come round again at each instant
        rows_before, source = self._opened[max(0, bisect_left(self._opened, row, key=itemgetter(0)) - 1)]
        for before, block in self._recent:
            is_here = before < row <= before + len(block.batch)
            if lines := block.lines()[row - before - 1 :] if is_here and block.lines else ():
                return error.but(file=source.at_line(lines[0]))
        return error.but(file=f"{source.name}, record {row - rows_before}" if rows_before else source.name)


@contextmanager
def open_records(
    sources: Sequence[RecordSource], wanted: Projection, check: HeaderCheck = lambda header, source: None
) -> Iterator[Records]:
    """Opens the first file. `check` is given each file's header before any of its rows is read."""
    with ExitStack() as held:
        records = Records(sources, wanted, check, held)
        try:
            yield records
        except Error as error:
            raise records.located(error) from None


@contextmanager
def _faults_named(source: RecordSource) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise error.but(file=error.file or source.name) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DataError(f"the file cannot be unpacked as gzip: {error}", file=source.name) from None
    except (OSError, pa.ArrowException, UnicodeError) as error:
        if reason := getattr(error, "strerror", None):
            raise DataError(f"cannot read the file: {reason}", file=source.name) from None
        raise DataError(f"the file cannot be read as {source.format.name}: {error}", file=source.name) from None
