"""`where`: keeps the records for which a condition holds.

All later work sees only those, and counts them from 1. An error gets its record's own number back on its way out.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from stampmill.arrow_compat import int64_array
from stampmill.compiler.diagnostics import counted
from stampmill.errors import DataError, Error, UsageError, warn
from stampmill.records.arrow import column, record_batches
from stampmill.records.encodings import decoded
from stampmill.records.inputs import Inputs
from stampmill.records.pairing import is_list_of_times
from stampmill.runtime.batches import Chunk, usable_processors
from stampmill.schedules.schedule import Schedule

_ROWS_UNDER_WAY = 1 << 19  # on one thread, between the reader and a row that fails


class Selection:
    def __init__(self, inputs: Inputs, is_held: bool) -> None:
        self._inputs, self._is_scheduled = inputs, isinstance(inputs.at, Schedule)
        self._read = self._forgotten = 0
        self._numbers = array("q")  # of the records that were kept; a stream has only the latest
        self._most = None if is_held else _ROWS_UNDER_WAY * (inputs.threads or usable_processors())

    def batches(self) -> Iterator[pa.RecordBatch]:
        from pyarrow import compute  # it is slow to load, and most commands have no `where`

        inputs, nulls = self._inputs, 0
        for batch in record_batches(inputs.records, inputs):
            texts = self._verdicts(batch)
            kept = compute.indices_nonzero(compute.binary_length(texts).combine_chunks()).view(pa.int64())
            if self._most and len(self._numbers) > 2 * self._most:
                self._forgotten += len(self._numbers) - self._most
                del self._numbers[: -self._most]
            numbers = compute.add(kept, int64_array([self._read + 1])[0])
            self._numbers.frombytes(memoryview(numbers.buffers()[1] or b"")[: 8 * len(kept)])
            self._read, nulls = self._read + len(batch), nulls + texts.null_count
            columns = [decoded(values).take(kept) for values in batch.columns]
            fields = [field.with_type(values.type) for field, values in zip(batch.schema, columns, strict=True)]
            yield pa.record_batch(columns, pa.schema(fields, batch.schema.metadata))
        if nulls:
            warn(f"where (--where) left out {counted(nulls, 'record')} in which a cell that it needs is null")
        elif self._read and not self._numbers:
            warn(f"where (--where) holds for none of {counted(self._read, 'record')}")

    def _verdicts(self, batch: pa.RecordBatch) -> pa.ChunkedArray:
        inputs = self._inputs
        at: Any = None if self._is_scheduled else inputs.at
        at = at.slice(self._read, len(batch)) if is_list_of_times(at) else at
        try:
            return inputs.where.texts(
                replace(inputs, records=batch, at=at, where=None, dictionary=False, on_error="raise", is_part=True)
            )
        except Error as error:
            if error.row is None:
                raise error.but(trail=(*error.trail, "in where")) from None
            self._numbers.append(self._read + error.row)  # as if it were kept, so that it is numbered like the others
            raise error.but(row=self._forgotten + len(self._numbers), trail=(*error.trail, "in where")) from None

    def number(self, row: int) -> int | None:
        """The number that a row would have if no record were left out. Under a schedule the records come round."""
        run, index = divmod(row - 1, len(self._numbers) or 1) if self._is_scheduled else (0, row - 1 - self._forgotten)
        return run * self._read + self._numbers[index] if 0 <= index < len(self._numbers) else None

    def numbers(self, records: pa.Int64Array) -> pa.Int64Array:
        """The same for the numbers of some of the latest records."""
        from pyarrow import compute

        if not len(records):
            return records
        least, most = compute.min_max(records).values()
        known = self._numbers[least.as_py() - 1 - self._forgotten : most.as_py() - self._forgotten]
        return int64_array(known).take(compute.subtract(records, least))


@contextmanager
def selected(inputs: Inputs, *, is_held: bool = False) -> Iterator[Inputs]:
    """The inputs with only the records that `where` keeps. `is_held` says that any row may be asked about later."""
    if inputs.where is None:
        yield inputs
        return
    if inputs.records is None:
        raise UsageError("where (--where) chooses among records, and there are none")
    if isinstance(inputs.at, Schedule) and inputs.where.uses_time:
        hint = "choose the runs with the schedule itself, as the cron expression 0 0 * * MON-FRI does"
        raise UsageError("where (--where) chooses records for the whole schedule, so it cannot read at", hint=hint)
    inputs = inputs.reading(inputs.where.columns.paths)
    if inputs.columns_in_use is not None:
        inputs = replace(
            inputs, columns_in_use=inputs.columns_in_use.union(map(str.casefold, inputs.where.columns.names))
        )
    if has_times := is_list_of_times(inputs.at):
        inputs = replace(inputs, at=column(inputs.at, "at"))
    selection = Selection(inputs, is_held or has_times or isinstance(inputs.at, Schedule))
    try:
        kept = replace(inputs, records=selection.batches(), where=None, selection=selection)
        if has_times:
            from pyarrow import compute

            held = list(kept.records)
            if len(inputs.at) > selection._read:
                raise DataError(f"there are {len(inputs.at):,} instants, but {selection._read:,} records")
            kept = replace(kept, records=held, at=inputs.at.take(compute.subtract(int64_array(selection._numbers), 1)))
        yield kept
    except Error as error:
        raise (error if error.row is None else error.but(row=selection.number(error.row))) from None


def selected_chunks(expand: Callable[..., Iterator[Chunk]], inputs: Inputs, is_held: bool) -> Iterator[Chunk]:
    with selected(inputs) as kept:
        yield from expand(kept, is_held=is_held)
