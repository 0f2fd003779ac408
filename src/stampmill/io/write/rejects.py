"""The file of rejects: each row that could not be expanded or written, whole, with its number and the reason."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from stampmill.engine import EngineName
from stampmill.errors import DataError, Error, UsageError
from stampmill.io import formats
from stampmill.io.stores.filesystems import is_uri
from stampmill.io.write import formulas, writers
from stampmill.io.write.destinations import InputFiles, destination
from stampmill.records.arrow import no_rows
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import ColumnUse
from stampmill.runtime.tables import reorderable

_ROW, _REASON = "reject_row", "reject_reason"


class Rejects:
    """Keeps the rows in a temporary file, since there may be any number of them."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.count = 0
        self._spool = spool
        self._batch_count = 0
        self._header = pa.schema([])

    def describe(self, schema: pa.Schema) -> None:
        """Names the records' columns, which a file with no rejects has too."""
        self._header = schema

    def add(self, rows: pa.RecordBatch, errors: Mapping[int, Error]) -> None:
        """Takes the rows that have an error, by their indices. Each error has its row's number."""
        indices = sorted(errors)
        taken = pa.record_batch([reorderable(column).take(indices) for column in rows.columns], rows.schema.names)
        pickle.dump(_with_reasons(taken, [errors[index] for index in indices]), self._spool)
        self.count += len(errors)
        self._batch_count += 1

    def batches(self) -> Iterator[pa.RecordBatch]:
        self._spool.seek(0)
        for _ in range(self._batch_count):
            yield pickle.load(self._spool)
        if not self._batch_count:
            yield _with_reasons(no_rows(self._header), [])


def _with_reasons(rows: pa.RecordBatch, errors: Sequence[Error]) -> pa.RecordBatch:
    numbers = pa.array([error.row for error in errors], pa.int64())
    reasons = pa.array([f"column {e.column!r}: {e.cause}" if e.column else e.cause for e in errors], pa.string())
    names = rows.schema.names
    for name in (_ROW, _REASON):
        while name in names:  # the records may be an earlier file of rejects
            name += "_"
        names.append(name)
    return pa.record_batch([*rows.columns, numbers, reasons], names=names)


@contextmanager
def rejects_file(path: str, inputs: InputFiles, engine: EngineName) -> Iterator[Rejects]:
    """The file appears when the block ends well, even if it has no rows, so that no earlier run's rejects remain."""
    if is_uri(path) or path == formats.STANDARD_STREAM or formats.suffix_of(path) in formats.FOREIGN_SUFFIXES:
        raise UsageError("rejects go to a local file that ends in .csv, .tsv, .jsonl, .parquet or .arrow", file=path)
    format = formats.format_of(path, formats.named_by_suffix(path) or ("jsonl" if path.endswith(".json") else "csv"))
    with destination(path, inputs, is_gzipped=format.is_gzipped) as file, tempfile.TemporaryFile() as spool:
        rejects = Rejects(spool)
        yield rejects
        batches = rejects.batches()
        if format.name in formats.DELIMITERS:
            batches = map(formulas.with_formulas_as_text, batches)
        writers.write(file, format.name, batches, engine, 1)


def null_result(chunk: Chunk, index: int, use: ColumnUse, lacked: str) -> DataError:
    """Says why a row of a chunk has a null result. `lacked` is the word for what its template should have given."""
    schema, records = chunk.batch.schema, chunk.batch.records
    read = {name.casefold() for name in (*use.names, schema.at_column, schema.tz_column) if name}
    for position, (name, _) in enumerate(schema.columns or ()):
        if records is not None and name.casefold() in read and not records[position][chunk.start + index].is_valid:
            return DataError(f"the cell is empty, so the row has no {lacked}", column=name)
    return DataError(f"the row has no {lacked}: its template gives null")


def is_same_file(one: str, other: str) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    return os.path.realpath(one) == os.path.realpath(other)
