"""The stage for bad rows. They stop the run, or go whole to the file of rejects, with their numbers and reasons."""

from __future__ import annotations

import gzip
import hashlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Self, cast

import pyarrow as pa

from stampmill.compiler.diagnostics import counted
from stampmill.engine import EngineName
from stampmill.errors import DataError, Error, UsageError
from stampmill.io import formats
from stampmill.io.stores.filesystems import is_uri
from stampmill.io.write import formulas, writers
from stampmill.io.write.destinations import InputFiles, check_destination, destination, sync_path, write_faults_named
from stampmill.records.arrow import no_rows
from stampmill.records.columns import readable
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import ColumnUse
from stampmill.runtime.tables import reorderable

Faults = Iterator[tuple[int, Error]]  # each with its row's index in the chunk
_ROW, _REASON = "reject_row", "reject_reason"
_HINT = "give rejects (--rejects FILE) to set such rows aside"


def failed_rows(chunk: Chunk) -> Faults:
    from pyarrow import compute

    if chunk.failures:
        for index in compute.indices_nonzero(chunk.failures.mask).to_pylist():
            yield index, chunk.failures.error_at(index)


def null_rows(chunk: Chunk, use: ColumnUse, lacked: str = "text") -> Faults:
    from pyarrow import compute

    for texts in (texts for texts in chunk.arrays if texts.null_count):
        for index in compute.indices_nonzero(texts.is_null()).to_pylist():
            yield index, _null_result(chunk, index, use, lacked)


def _null_result(chunk: Chunk, index: int, use: ColumnUse, lacked: str) -> DataError:
    """Says why a row of a chunk has a null result. `lacked` is the word for what its template should have given."""
    schema, records = chunk.batch.schema, chunk.batch.records
    read = {name.casefold() for name in (*use.names, schema.at_column, schema.tz_column) if name}
    for position, (name, _) in enumerate(schema.columns or ()):
        if records is not None and name.casefold() in read and not records[position][chunk.start + index].is_valid:
            return DataError(f"the cell is empty, so the row has no {lacked}", column=name)
    return DataError(f"the row has no {lacked}: its template gives null")


def told_of_rejects(count: int, path: str) -> str:
    return f"rejected {counted(count, 'row')}" + (f": see {path}" if count else "")


class Rejects:
    """Each batch of rows goes through `first_of` and then `take`. With no `path`, the first bad row stops the run."""

    def __init__(self, path: str | None, inputs: InputFiles, engine: EngineName) -> None:
        self.count = 0
        self._path, self._inputs, self._engine = path or "", inputs, engine
        self._rows_before = self._batch_count = 0
        self._header = pa.schema([])
        if path is None:
            return
        if is_uri(path) or path == formats.STANDARD_STREAM or formats.suffix_of(path) in formats.FOREIGN_SUFFIXES:
            raise UsageError(
                "rejects go to a local file that ends in .csv, .tsv, .jsonl, .parquet or .arrow", file=path
            )
        self._format = formats.format_of(
            path, formats.named_by_suffix(path) or ("jsonl" if path.endswith(".json") else "csv")
        )
        check_destination(path, inputs)
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._path:
            self._spool.close()

    def first_of(self, faults: Iterable[tuple[int, Error]]) -> dict[int, Error]:
        """The first error of each row, with the row's number."""
        errors: dict[int, Error] = {}
        for index, error in faults:
            errors.setdefault(index, error.but(row=self._rows_before + index + 1))
            if not self._path:
                raise errors[index].but(hint=error.hint or _HINT)
        return errors

    def take(self, rows: pa.RecordBatch, errors: Mapping[int, Error]) -> None:
        """Keeps the rows that have an error in a temporary file, since there may be any number of them."""
        self._header = self._header or rows.schema
        self._rows_before += len(rows)
        if indices := sorted(errors):
            taken = pa.record_batch([reorderable(column).take(indices) for column in rows.columns], rows.schema.names)
            pickle.dump(_with_reasons(taken, [errors[index] for index in indices]), self._spool)
            self.count += len(errors)
            self._batch_count += 1

    def save(self, path: str | None = None) -> None:
        """Replaces the file even if no row was rejected, so that no earlier run's rejects remain."""
        if not self._path:
            return
        self._spool.seek(0)
        batches: Iterator[pa.RecordBatch] = (pickle.load(self._spool) for _ in range(self._batch_count))
        batches = batches if self._batch_count else iter([_with_reasons(no_rows(self._header), [])])
        if self._format.name in formats.DELIMITERS:
            batches = map(formulas.with_formulas_as_text, batches)
        with self._replacing(path or self._path) as file:
            writers.write(file, self._format.name, batches, self._engine, 1)

    def set_aside(self, batch: str) -> None:
        """Saves the rejects of an append in a hidden file, where a run that repeats it will find them."""
        if not os.path.isfile(self._path):
            self.save(None if os.path.exists(self._path) or not self.count else self._aside(batch))  # such as a pipe
        elif self.count:
            self.save(self._aside(batch))

    def add_to_file(self, batch: str) -> None:
        """Adds what was set aside for this batch, if anything still is."""
        if not self._path or not os.path.exists(aside := self._aside(batch)):
            return
        with write_faults_named(self._path), _alone_in(os.path.dirname(aside)):
            if not os.path.exists(self._path) or not os.path.getsize(self._path):
                return os.replace(aside, os.path.realpath(self._path))
            with self._opened(self._path) as old, self._opened(aside) as new, self._replacing(self._path) as file:
                self._join(old, new, file)
            os.unlink(aside)

    def _aside(self, batch: str) -> str:
        path = os.path.realpath(self._path)
        name = hashlib.sha256(os.fsencode(path + batch)).hexdigest()[:16]
        return os.path.join(os.path.dirname(path), f".stampmill-{name}.rejects")

    def _opened(self, path: str) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(path) if self._format.is_gzipped else open(path, "rb"))

    @contextmanager
    def _replacing(self, path: str) -> Iterator[IO[bytes]]:
        with destination(path, self._inputs, is_gzipped=self._format.is_gzipped) as file:
            yield file
        if os.path.isfile(path := os.path.realpath(path)):  # no later run may see these rows again
            sync_path(path)
            sync_path(os.path.dirname(path))

    def _join(self, old: IO[bytes], new: IO[bytes], file: IO[bytes]) -> None:
        format = self._format.name
        if format == "jsonl" or (format in formats.DELIMITERS and old.readline() == new.readline()):
            old.seek(0)
            last = b"\n"
            while block := old.read(1 << 20):
                file.write(last := block)
            file.write(b"\n" * (not last.endswith(b"\n")))
            return shutil.copyfileobj(new, file)
        try:
            rows = _concatenated([_read(each, format) for each in (old, new)])
        except pa.ArrowException as error:
            hint = "the other rows are written; move this file away and run the append again, for its rejects"
            raise DataError(f"the file of rejects cannot be added to: {error}", file=self._path, hint=hint) from None
        writers.write(file, format, iter(rows.to_batches()), self._engine, 1)


def _with_reasons(rows: pa.RecordBatch, errors: Sequence[Error]) -> pa.RecordBatch:
    numbers = pa.array([error.row for error in errors], pa.int64())
    reasons = pa.array([f"column {e.column!r}: {e.cause}" if e.column else e.cause for e in errors], pa.string())
    names = rows.schema.names
    for name in (_ROW, _REASON):
        while name in names:  # the records may be an earlier file of rejects
            name += "_"
        names.append(name)
    return pa.record_batch([*rows.columns, numbers, reasons], names=names)


def _read(file: IO[bytes], format: str) -> pa.Table:
    from pyarrow import csv, parquet

    file.seek(0)
    data = pa.BufferReader(file.read())
    if format in formats.DELIMITERS:
        nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
        parsing = csv.ParseOptions(delimiter=formats.DELIMITERS[format], newlines_in_values=True)
        return csv.read_csv(data, None, parsing, csv.ConvertOptions(default_column_type=pa.string(), **nulls))
    if format == "parquet":
        return parquet.ParquetFile(data).read()
    return (pa.ipc.open_file if format == "arrow" else pa.ipc.open_stream)(data).read_all()


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    """Rows are often rejected for their types, so a column that has two becomes text."""
    types = [dict(zip(table.schema.names, table.schema.types, strict=True)) for table in tables]
    for name in (name for name, type in types[0].items() if types[1].get(name, type) != type):
        texts = (readable(table[name].combine_chunks(), name).cast(pa.string()) for table in tables)
        tables = [
            table.set_column(table.schema.get_field_index(name), name, each)
            for table, each in zip(tables, texts, strict=True)
        ]
    return pa.concat_tables(tables, promote_options="default")


@contextmanager
def _alone_in(folder: str) -> Iterator[None]:
    """Writers to different lakes may share a file of rejects."""
    with ExitStack() as held:
        if os.name == "posix":
            import fcntl

            held.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # some network disks have no such lock
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield
