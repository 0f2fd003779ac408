"""Brings the rows of each group together in bounded memory, whatever their order.

Rows are held until they pass HELD_BYTES. From then on they are dealt into buckets in a temporary file, by the number of
their group, and each bucket is later sorted in the same way. A group's rows keep their order.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import IO

import pyarrow as pa
from pyarrow import compute

from stampmill.arrow_compat import concat_batches
from stampmill.engine import EngineName
from stampmill.errors import Error
from stampmill.runtime.executors import int32_array

HELD_BYTES = 128 << 20
_BUCKETS = 64
_WINDOW = 1 << 16  # rows
_ARRAY_BYTES = 1024  # what an array costs besides its values, so that many tiny batches count too


class Sorter:
    """No batch may have an encoded column or views. `step` is for the sorter of a bucket.

    If the batches differ in their schemas, `widened` gives earlier rows that of the latest.
    """

    def __init__(
        self, engine: EngineName, widened: Callable[[pa.RecordBatch], pa.RecordBatch] = lambda rows: rows, step: int = 1
    ) -> None:
        self._engine, self._widened, self._step = engine, widened, step
        self._schema = pa.schema([])
        self._held: list[pa.RecordBatch] = []  # the last column is each row's group
        self._held_bytes = 0
        self._spill: _Spill | None = None

    def close(self) -> None:
        if self._spill:
            self._spill.close()

    def add(self, rows: pa.RecordBatch, groups: pa.Int32Array) -> None:
        if len(groups):
            self._hold(pa.record_batch([*rows.columns, groups], names=[*rows.schema.names, ""]))

    def groups(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each group's number and rows. A group of more than HELD_BYTES comes in several parts, one after another."""
        for batch in self._sorted():
            last = batch.num_columns - 1
            yield batch.column(last)[0].as_py(), batch.remove_column(last)

    def _hold(self, batch: pa.RecordBatch) -> None:
        size, self._schema = _size(batch), batch.schema
        if self._held and self._held_bytes + size > HELD_BYTES:
            self._deal()
        self._held.append(batch)
        self._held_bytes += size

    def _current(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if batch.schema == self._schema:
            return batch
        last = batch.num_columns - 1
        return self._widened(batch.remove_column(last)).append_column("", batch.column(last))

    def _deal(self) -> None:
        self._spill = self._spill or _Spill()
        for bucket, batch in self._runs(compute.bit_wise_and(self._keys(), pa.scalar(_BUCKETS - 1, pa.int32()))):
            self._spill.write(bucket, batch)

    def _sorted(self) -> Iterator[pa.RecordBatch]:
        if self._spill is None:
            yield from (batch for _, batch in self._runs(self._keys())) if self._held else ()
            return
        self._deal()
        for is_one_group, batches in self._spill.buckets():
            if is_one_group:
                yield from _joined(map(self._current, batches))
                continue
            with closing(Sorter(self._engine, step=self._step * _BUCKETS)) as inner:
                for batch in batches:
                    inner._hold(self._current(batch))
                yield from inner._sorted()

    def _keys(self) -> pa.Array:
        """The numbers in one bucket have the same remainder by `step`, so their quotients tell them apart."""
        groups = pa.concat_arrays([batch.column(batch.num_columns - 1) for batch in self._held])
        return groups if self._step == 1 else compute.divide(groups, pa.scalar(self._step, pa.int32()))

    def _runs(self, keys: pa.Array) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Sorts the held rows by `keys` and lets them go, a column at a time. Gives each key with its rows."""
        # Two moves of the rows, each within the CPU's cache or in long runs, are faster than one at random.
        nearby = _order_in_windows(keys, self._engine)
        order, ends = _order(_taken(keys, nearby), self._engine)
        schema, columns = self._schema, list(zip(*(self._current(batch).columns for batch in self._held), strict=True))
        self._held, self._held_bytes = [], 0
        taken = [_taken(_taken(pa.concat_arrays(columns.pop(0)), nearby), order) for _ in schema]
        whole, start = pa.record_batch(taken, schema=schema), 0
        for key, end in ends:
            if end > start:
                yield key, whole.slice(start, end - start)
            start = end


def _size(batch: pa.RecordBatch) -> int:
    return int(batch.nbytes + _ARRAY_BYTES * batch.num_columns)


def _taken(column: pa.Array, rows: pa.Array) -> pa.Array:
    return compute.take(column, rows, boundscheck=False)


def _order_in_windows(keys: pa.Array, engine: EngineName) -> pa.Array:
    """The rows in a stable order by key within each window of neighbouring rows."""
    orders = {start: _order(keys[start : start + _WINDOW], engine)[0] for start in range(0, len(keys), _WINDOW)}
    return pa.concat_arrays([compute.add(order, pa.scalar(start, order.type)) for start, order in orders.items()])


def _order(keys: pa.Array, engine: EngineName) -> tuple[pa.Array, Iterable[tuple[int, int]]]:
    """The rows in a stable order by key, and each key with the place where its rows end."""
    if engine != "native":
        order = compute.sort_indices(keys)
        runs = compute.run_end_encode(keys.take(order))
        return order, zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True)
    from stampmill_native.groups import sort_rows

    rows, ends = pa.allocate_buffer(4 * len(keys)), pa.allocate_buffer(4 * (compute.max(keys).as_py() + 1))
    sort_rows(_as_int32(keys.buffers()[1])[keys.offset : keys.offset + len(keys)], _as_int32(rows), _as_int32(ends))
    return int32_array(rows, len(keys)), enumerate(_as_int32(ends))


def _as_int32(buffer: pa.Buffer) -> memoryview:
    return memoryview(buffer).cast("B")[: buffer.size // 4 * 4].cast("i")


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if held and size + _size(batch) > HELD_BYTES:
            whole, held, size = concat_batches(held), [], 0
            yield whole
        held.append(batch)
        size += _size(batch)
    yield concat_batches(held)


class _Spill:
    """Buckets of batches in one file that has no name, and so cannot be left behind."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._places: dict[int, list[tuple[pa.Schema, int, int]]] = {}
        self._extremes: dict[int, set[int]] = {}  # the least and the greatest group of each batch

    def close(self) -> None:
        if self._file:
            self._file.close()

    def write(self, bucket: int, batch: pa.RecordBatch) -> None:
        data, groups = batch.serialize(), batch.column(batch.num_columns - 1)
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._places.setdefault(bucket, []).append((batch.schema, self._file.tell(), self._file.write(data)))
            self._file.flush()
        except OSError as error:
            cause = f"cannot hold the records while they are sorted: {error.strerror}"
            raise Error(cause, file=tempfile.gettempdir(), hint="set TMPDIR to a folder with more room") from None
        self._extremes.setdefault(bucket, set()).update(compute.min_max(groups).as_py().values())

    def buckets(self) -> Iterator[tuple[bool, Iterator[pa.RecordBatch]]]:
        """For each bucket, whether it holds only one group, and its batches."""
        for bucket, places in sorted(self._places.items()):
            yield len(self._extremes[bucket]) == 1, (self._read(*place) for place in places)

    def _read(self, schema: pa.Schema, start: int, size: int) -> pa.RecordBatch:
        assert self._file is not None
        self._file.seek(start)
        return pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), schema)
