"""A job's expansions as Arrow batches: the instants, the columns kept, and a column for each template."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

import pyarrow as pa

from stampmill import limits
from stampmill.arrow_compat import arange, int64_array
from stampmill.compiler.binding import no_such_column
from stampmill.errors import DataError, UsageError
from stampmill.records.inputs import Inputs
from stampmill.records.marks import unmarked
from stampmill.records.pairing import Batch, too_many_rows
from stampmill.runtime.batches import Chunk
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import NAIVE

MOST_STRING_BYTES = (1 << 31) - 1


def assembled(
    done: Iterable[Chunk], names: list[str], inputs: Inputs, keep: str | Iterable[str]
) -> Iterator[pa.RecordBatch]:
    """Yields at least one batch, though it may have no rows."""
    kept = None if keep == "all" else [keep] if isinstance(keep, str) else list(keep)
    is_scheduled = isinstance(inputs.at, Schedule)
    is_empty = True
    for chunk in done:
        columns = [*given_columns(chunk, inputs, kept), *zip(names, chunk.arrays, strict=True)]
        all_names = [name for name, _ in columns]
        if len(set(all_names)) < len(all_names):
            hint = "rename the template, or keep fewer columns"
            raise UsageError(f"two columns would be named {Counter(all_names).most_common(1)[0][0]!r}", hint=hint)
        yield pa.record_batch([array for _, array in columns], names=all_names)
        is_empty = False
    if is_empty:  # an empty list of records, whose columns nobody knows
        fields = [("at", pa.timestamp("ms", "UTC"))] * is_scheduled + [(name, pa.string()) for name in kept or []]
        fields += [(name, text_type(inputs)) for name in names]
        yield pa.RecordBatch.from_pylist([], pa.schema(fields))


def given_columns(chunk: Chunk, inputs: Inputs, kept: list[str] | None = None) -> list[tuple[str, pa.Array]]:
    """`at` under a schedule, then the columns `kept` of the chunk's records. None keeps them all."""
    return [*([("at", _instants(chunk))] if isinstance(inputs.at, Schedule) else []), *_kept(chunk, kept)]


def text_type(inputs: Inputs) -> pa.DataType:
    return pa.dictionary(pa.int32(), pa.string()) if inputs.dictionary else pa.string()


def with_one_dictionary(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Gives all chunks the same dictionary, unless it might not fit in one Arrow array."""
    is_small = sum(chunk.dictionary.nbytes for chunk in texts.chunks) <= MOST_STRING_BYTES
    return texts.unify_dictionaries() if is_small else texts


def sliced(batch: Batch, start: int, stop: int) -> Batch:
    instants = batch.instants.slice(start, stop - start) if isinstance(batch.instants, pa.Array) else batch.instants
    records = None if batch.records is None else batch.records.slice(start, stop - start)
    return Batch(batch.schema, stop - start, records, instants)


def without_rows(values: pa.Array | pa.RecordBatch, indices: Iterable[int]) -> pa.Array | pa.RecordBatch:
    from pyarrow import compute

    is_left_out = compute.is_in(arange(0, len(values)), pa.array(list(indices), pa.int64()))
    return values.filter(compute.invert(is_left_out))


def _instants(chunk: Chunk) -> pa.Array:
    instants, kind = chunk.batch.instants, chunk.batch.schema.at
    type = pa.timestamp("ms", None if kind and kind.zone is NAIVE else "UTC")
    if isinstance(instants, pa.Array):
        return instants[chunk.start : chunk.stop].view(type)
    assert instants is not None
    return pa.repeat(int64_array([instants]).view(type)[0], chunk.stop - chunk.start)


def _kept(chunk: Chunk, names: list[str] | None) -> Iterator[tuple[str, pa.Array]]:
    records, schema = chunk.batch.records, chunk.batch.schema
    for name in schema.names if names is None else names:
        if records is None or (records.schema.get_field_index(name) < 0 and schema.find(name) is None):
            raise no_such_column(name, "keep", schema)
        yield name, unmarked(records.column(name), name)[chunk.start : chunk.stop]


def _uniform(record_batches: Iterator[pa.RecordBatch]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    first = next(record_batches)

    def checked() -> Iterator[pa.RecordBatch]:
        for batch in chain([first], record_batches):
            if batch.schema != first.schema:
                name = next(one or other for one, other in zip_longest(batch.schema, first.schema) if one != other).name
                cause = "the kept column appears, or changes its type or place, after the first batch of records"
                raise DataError(cause, column=name, hint="use expand, or give records that have a schema")
            if batch.num_rows:
                yield batch

    return first.schema, checked()


def as_table(record_batches: Iterator[pa.RecordBatch]) -> pa.Table:
    schema, rest = _uniform(record_batches)
    return pa.Table.from_batches(list(rest), schema)


def held(reader: pa.RecordBatchReader) -> pa.Table:
    """All the rows, up to the limit on those in memory."""
    batches, total = [], 0
    for batch in reader:
        if (total := total + len(batch)) > limits.ROWS_IN_MEMORY:
            raise too_many_rows()
        batches.append(batch)
    return pa.Table.from_batches(batches, reader.schema)


def as_reader(record_batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_batches(*_uniform(record_batches))
