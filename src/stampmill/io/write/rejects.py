"""The stage for bad rows. They stop the run, or go whole to the file of rejects, with their numbers and reasons."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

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
from stampmill.records.encodings import decoded
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import ColumnUse

Faults = Iterator[tuple[int, Error]]  # each with its row's index in the chunk
_ASIDE, _JOINED = ".rejects", ".joined"
_ROW, _REASON = "reject_row", "reject_reason"


def failed_rows(chunk: Chunk) -> Faults:
    from pyarrow import compute

    if chunk.failures:
        for index in compute.indices_nonzero(chunk.failures.mask).to_pylist():
            yield index, chunk.failures.error_at(index)


def null_rows(chunk: Chunk, use: ColumnUse, lacked: str = "text") -> Faults:
    """Says why each null result is null. `lacked` is the word for what the template should have given."""
    from pyarrow import compute

    schema, records = chunk.batch.schema, chunk.batch.records
    read = {name.casefold() for name in (*use.names, schema.at_column, schema.tz_column, *schema.fields) if name}
    names = [name for name, _ in schema.columns or ()]
    for texts in (texts for texts in chunk.arrays if texts.null_count):
        named = zip(names, records.columns if records else (), strict=False)
        cells = [(name, column) for name, column in named if use.is_open or name.casefold() in read]
        for index in compute.indices_nonzero(texts.is_null()).to_pylist():
            if empty := next((name for name, column in cells if not column[chunk.start + index].is_valid), None):
                yield index, DataError(f"the cell is empty, so the row has no {lacked}", column=empty)
            else:
                yield index, DataError(f"the row has no {lacked}: its template gives null")


class Rejects:
    """Every batch of rows goes through `sift`. With no `path`, the first bad row stops the run."""

    def __init__(
        self, path: str | None, inputs: InputFiles, engine: EngineName, number: Callable[[int], int] = int
    ) -> None:
        self._number = number  # of a row in the input
        self._path, self._inputs, self._engine = path or "", inputs, engine
        self.count = self.rows_seen = 0
        self.is_kept = path is not None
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

    def __str__(self) -> str:
        return f"rejected {counted(self.count, 'row')}" + (f": see {self._path}" if self.count else "")

    def sift(self, rows: pa.RecordBatch, faults: Iterable[tuple[int, Error]]) -> list[int]:
        """Gives the indices of the bad rows. They are kept in a temporary file, since there may be any number."""
        errors: dict[int, Error] = {}
        for index, error in faults:
            errors.setdefault(index, error.but(row=self.rows_seen + index + 1))
            if not self._path:
                raise errors[index].but(hint=error.hint or "give rejects (--rejects FILE) to set such rows aside")
        self._header = max(self._header, rows.schema, key=len)
        self.rows_seen += len(rows)
        if indices := sorted(errors):
            taken = pa.record_batch([decoded(column).take(indices) for column in rows.columns], rows.schema.names)
            reasons = [errors[index].but(row=self._number(errors[index].row or 0)) for index in indices]
            with pa.ipc.new_stream(self._spool, (taken := _with_reasons(taken, reasons)).schema) as stream:
                stream.write_batch(taken)
            self.count += len(errors)
        return indices

    def save(self, path: Path | None = None) -> None:
        """Replaces the file even if no row was rejected, so that no earlier run's rejects remain."""
        if not self._path:
            return
        if path is None:  # else a later append would put an older file in this one's place
            self._publish_joined()
        batches = self._spooled() if self.count else iter([_with_reasons(no_rows(self._header), [])])
        if self._format.name in formats.DELIMITERS:
            batches = map(formulas.with_formulas_as_text, batches)
        with self._replacing(path or self._path) as file:
            writers.write(file, self._format.name, batches, self._engine, 1)

    def _spooled(self) -> Iterator[pa.RecordBatch]:
        """Each batch is a stream of its own, since later dicts may bring more columns. Earlier ones get nulls."""
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            [batch] = pa.ipc.open_stream(self._spool)
            for place in range(batch.num_columns - len((_ROW, _REASON)), len(self._header)):
                batch = batch.add_column(place, field := self._header.field(place), pa.nulls(len(batch), field.type))
            yield batch

    def set_aside(self, batch: str) -> None:
        """Saves the rejects of an append in a hidden file, where a run that repeats it will find them."""
        if self.count and (os.path.isfile(self._path) or not os.path.exists(self._path)):
            self.save(self._aside(batch))
        elif not os.path.isfile(self._path):  # a new file with no rows, or a pipe
            self.save()
        else:
            self._aside(batch).unlink(missing_ok=True)  # those of a run that was never committed

    def add_to_file(self, batch: str) -> None:
        """Adds what was set aside for this batch, if anything still is.

        The whole new file is made under a name that says whose rejects it has, so no stop can add them twice.
        """
        aside = self._aside(batch)
        if not self._path or not (aside.exists() or aside.with_suffix(_JOINED).exists()):
            return
        with write_faults_named(self._path), _alone_in(aside.parent):
            self._publish_joined()
            if aside.exists() and os.path.exists(self._path) and os.path.getsize(self._path):
                self._join(aside)
                self._publish_joined()
            elif aside.exists():
                aside.replace(os.path.realpath(self._path))

    def _join(self, aside: Path) -> None:
        packing = "gzip" if self._format.is_gzipped else None
        old, new = (pa.input_stream(each, packing).read() for each in (self._path, aside))
        with self._replacing(aside.with_suffix(_JOINED)) as file:
            if self._format.name == "jsonl":
                file.write(old + b"\n" * (old[-1:] not in b"\n") + new)
            else:
                writers.write(file, self._format.name, self._joined(old, new), self._engine, 1)

    def _publish_joined(self) -> None:
        """The joined file may be that of another append, which was stopped."""
        path = Path(os.path.realpath(self._path))
        for joined in path.parent.glob(f".stampmill-{_digest(str(path))}-*{_JOINED}"):
            joined.with_suffix(_ASIDE).unlink(missing_ok=True)
            with suppress(OSError):
                shutil.copymode(path, joined)
            joined.replace(path)

    def _aside(self, batch: str) -> Path:
        path = os.path.realpath(self._path)
        return Path(os.path.dirname(path), f".stampmill-{_digest(path)}-{_digest(batch)}{_ASIDE}")

    @contextmanager
    def _replacing(self, path: str | Path) -> Iterator[IO[bytes]]:
        with destination(str(path), self._inputs, is_gzipped=self._format.is_gzipped) as file:
            yield file
        if os.path.isfile(path := os.path.realpath(path)):  # no later run may see these rows again
            sync_path(path)
            sync_path(os.path.dirname(path))

    def _joined(self, *files: bytes) -> Iterator[pa.RecordBatch]:
        """Rows are often rejected for their types, so a column that has two becomes text."""
        try:
            old, new = tables = [_read(pa.py_buffer(each), self._format.name) for each in files]
            odd = {field.name for field in old.schema if field.name in new.schema.names and field not in new.schema}
            tables = [
                pa.table({name: _texts(table, name) if name in odd else table[name] for name in table.schema.names})
                for table in tables
            ]
            yield from pa.concat_tables(tables, promote_options="default").to_batches()
        except pa.ArrowException as error:
            hint = "the other rows are written; move this file away and run the append again, for its rejects"
            raise DataError(f"the file of rejects cannot be added to: {error}", file=self._path, hint=hint) from None


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _with_reasons(rows: pa.RecordBatch, errors: Sequence[Error]) -> pa.RecordBatch:
    numbers = pa.array([error.row for error in errors], pa.int64())
    reasons = pa.array([f"column {e.column!r}: {e.cause}" if e.column else e.cause for e in errors], pa.string())
    names = rows.schema.names
    for name in (_ROW, _REASON):
        while name in names:  # the records may be an earlier file of rejects
            name += "_"
        names.append(name)
    return pa.record_batch([*rows.columns, numbers, reasons], names=names)


def _read(data: pa.Buffer, format: str) -> pa.Table:
    from pyarrow import csv, parquet

    if format in formats.DELIMITERS:
        parsing = csv.ParseOptions(delimiter=formats.DELIMITERS[format], newlines_in_values=True)
        texts = dict.fromkeys(csv.open_csv(data, None, parsing).schema.names, pa.string())
        nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
        return csv.read_csv(data, None, parsing, csv.ConvertOptions(column_types=texts, **nulls))
    if format == "parquet":
        return parquet.read_table(pa.BufferReader(data))
    return (pa.ipc.open_file if format == "arrow" else pa.ipc.open_stream)(data).read_all()


def _texts(table: pa.Table, name: str) -> pa.Array:
    return readable(table[name].combine_chunks(), name).cast(pa.string())


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Writers to different lakes may share a file of rejects."""
    with ExitStack() as held:
        if os.name == "posix":
            import fcntl

            held.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # some network disks have no such lock
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield
