"""Pairs records with their instants, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from stampmill import limits
from stampmill.arrow_compat import arange, concat_batches
from stampmill.compiler.binding import no_such_column
from stampmill.compiler.schema import UNIT_SCALES, Kind, Schema
from stampmill.errors import DataError, LimitError
from stampmill.ops.values import Type, checked_text
from stampmill.records.arrow import column, record_batches, with_absent_keys
from stampmill.records.cells import one_instant
from stampmill.records.columns import kind_of
from stampmill.records.fields import checked, is_field_column, with_fields
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.schedules.schedule import Schedule
from stampmill.time.at_format import parse_at_format
from stampmill.time.moments import Moment, moment
from stampmill.time.reading import unit_needed
from stampmill.time.zones import Zone

_SCHEDULE_BATCH = 1 << 17


class Batch(NamedTuple):
    schema: Schema
    length: int
    records: pa.RecordBatch | None
    instants: pa.Array | int | None  # those that are not a column of the records


def paired(
    inputs: Inputs,
    zones: frozenset[Zone | None],
    most_rows: int | None = None,
    absent: Callable[[list[str], list[str]], Sequence[str]] = lambda keys, read: (),
) -> Iterator[Batch]:
    """`zones` are the templates'. Past `most_rows`, a schedule is refused before any work is done.

    For the keys of a batch of dicts and the columns of its time, `absent` gives the other names that are null in it.
    """

    def completed(batch: pa.RecordBatch) -> pa.RecordBatch:
        return with_absent_keys(batch, lambda keys: absent(keys, inputs.time_columns))

    base = base_schema(inputs)
    batches: Iterator[pa.RecordBatch] | None
    batches = None if inputs.records is None else map(completed, record_batches(inputs.records, inputs))
    if batches is not None and (fields := inputs.reading(()).fields):
        batches = map(partial(with_fields, fields=fields), batches)
        batches = batches if inputs.is_part else checked(batches, fields)
    at = one_instant(inputs.at)
    if isinstance(at, Schedule):
        return _scheduled(base, batches, in_templates_zone(at, zones, inputs.tz_column), most_rows)
    if at is None or isinstance(at, str | date | Moment):
        return _at_one_time_or_column(base, batches, at)
    if isinstance(at, int | float):
        raise unit_needed().but(value=at, hint="put it in a list, and give at_unit")
    return _beside(base, batches, column(at, "at"))


def is_list_of_times(at: object) -> bool:
    return not isinstance(one_instant(at), Schedule | str | date | Moment | int | float | None)


def base_schema(inputs: Inputs) -> Schema:
    """Gives what is known of the schema before any record is seen."""
    layout = None if inputs.at_format is None else parse_at_format(checked_text(inputs.at_format), date.today().year)
    return Schema(at_layout=layout, at_unit=inputs.at_unit, tz_column=inputs.tz_column)


def too_many_rows() -> LimitError:
    return LimitError(
        f"the result has more than the limit of {limits.ROWS_IN_MEMORY:,} rows that are held in memory",
        hint="use stream or the command line, which have no limit, or a shorter window",
    )


def _described(base: Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Schema, pa.RecordBatch]]:
    arrow_schema, schema = None, base
    for batch in batches:
        if arrow_schema is None or not batch.schema.equals(arrow_schema):
            arrow_schema = batch.schema
            columns = tuple(zip(arrow_schema.names, map(kind_of, arrow_schema.types), strict=True))
            fields = frozenset(field.name for field in arrow_schema if is_field_column(field))
            schema = base._replace(columns=columns, fields=fields)
        yield schema, batch


def _at_one_time_or_column(
    base: Schema, batches: Iterable[pa.RecordBatch] | None, at: str | date | Moment | None
) -> Iterator[Batch]:
    one_time = None
    for schema, batch in [(base, None)] if batches is None else _described(base, batches):
        length = 1 if batch is None else batch.num_rows
        if at is None:
            yield Batch(schema, length, batch, None)
        elif isinstance(at, str) and (found := schema.find(at)):
            yield Batch(schema._replace(at=found[1], at_column=at), length, batch, None)
        else:
            if isinstance(at, str) and at != "now" and not at[:1].isdigit():
                raise no_such_column(at, "the instants", schema)
            one_time = one_time or moment(at)
            kind = Kind(Type.INSTANT, UNIT_SCALES["us"], one_time.zone)
            yield Batch(schema._replace(at=kind), length, batch, one_time.microseconds)


def _beside(base: Schema, batches: Iterable[pa.RecordBatch] | None, at: pa.Array | pa.ChunkedArray) -> Iterator[Batch]:
    base = base._replace(at=kind_of(at.type))
    if batches is None:
        for chunk in (at.chunks or [pa.nulls(0, at.type)]) if isinstance(at, pa.ChunkedArray) else [at]:
            yield Batch(base, len(chunk), None, chunk)
        return
    row = 0
    for schema, batch in _described(base, batches):
        if row + batch.num_rows > len(at):
            raise DataError(f"there are {len(at):,} instants, but more records")
        instants = at.slice(row, batch.num_rows)
        if isinstance(instants, pa.ChunkedArray):
            instants = instants.chunk(0) if instants.num_chunks == 1 else instants.combine_chunks()
        yield Batch(schema, batch.num_rows, batch, instants)
        row += batch.num_rows
    if row < len(at):
        raise DataError(f"there are {len(at):,} instants, but {row:,} records")


def _scheduled(
    base: Schema, batches: Iterable[pa.RecordBatch] | None, schedule: Schedule, most_rows: int | None
) -> Iterator[Batch]:
    """Pairs every record with each instant in turn. The records are held in memory."""
    base = base._replace(at=Kind(Type.INSTANT, zone=schedule.zone), schedule=schedule)
    held = [] if batches is None else list(_described(base, batches))
    count = 1 if batches is None else sum(batch.num_rows for _, batch in held)
    if most_rows is not None and count and schedule.count(most_rows // count) * count > most_rows:
        raise too_many_rows()
    none = pa.nulls(0, pa.int64())
    if batches is None:
        yield Batch(base, 0, None, none)
        yield from (Batch(base, len(instants), None, instants) for instants in schedule.batches(_SCHEDULE_BATCH))
    elif held:
        yield Batch(held[0][0], 0, held[0][1][:0], none)
    if held and count:
        is_few = count * 2 <= _SCHEDULE_BATCH and all(schema == held[0][0] for schema, _ in held)
        if is_few and (tiled := _tiled([batch for _, batch in held], count, schedule)):
            yield from _repeated(held[0][0], tiled, count, schedule)
            return
        for instants in schedule.batches(1024):
            for instant in instants.to_pylist():
                yield from (Batch(schema, batch.num_rows, batch, instant) for schema, batch in held)


def _tiled(batches: list[pa.RecordBatch], count: int, schedule: Schedule) -> pa.RecordBatch | None:
    """Repeats a few records, so that many instants share the cost of one call. Gives None if Arrow cannot."""
    try:
        tiled = concat_batches(batches)
        size = sum(array.nbytes for array in tiled.columns)
        copies = max(1, min(_SCHEDULE_BATCH // count, limits.EXPANSION_BYTES // (size + 1)))
        length = count * min(copies, schedule.count(copies))
        while tiled.num_rows < length:
            tiled = concat_batches([tiled, tiled])
    except pa.ArrowException:  # the batches differ in a type, or an encoded column has too narrow an index
        return None
    return tiled.slice(0, length)


def _repeated(schema: Schema, tiled: pa.RecordBatch, count: int, schedule: Schedule) -> Iterator[Batch]:
    from pyarrow import compute

    positions = compute.divide(arange(0, len(tiled)), arange(count, count + 1)[0])
    for instants in schedule.batches(len(tiled) // count):
        length = len(instants) * count
        yield Batch(schema, length, tiled.slice(0, length), instants.take(positions.slice(0, length)))
