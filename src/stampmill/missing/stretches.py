"""Joins neighbouring missing runs, so that one command can fill them. The rows are every record at every run."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler.dates import NEIGHBOURS
from stampmill.schedules.neighbours import runs_beside
from stampmill.schedules.schedule import Schedule


def merged(rows: pa.Table, is_missing: pa.Array, schedule: Schedule, alike: Iterable[str] = ()) -> pa.Table:
    """The first row of each stretch of a record's missing runs, with the run after its last as `next_at`.

    A stretch also ends where one of the columns `alike` changes.
    """
    count = len(rows) // len(schedule) if len(rows) else 0  # of the records
    joins = compute.and_(is_missing[count:], is_missing[: len(rows) - count])  # a row and the record's next one
    for name in alike:
        texts = rows[name].combine_chunks().fill_null("")
        joins = compute.and_(joins, compute.equal(texts[count:], texts[: len(rows) - count]))
    edge = pa.repeat(False, count)
    firsts, lasts = (
        _by_record(compute.indices_nonzero(compute.and_not(is_missing, pa.concat_arrays(is_joined))), count)
        for is_joined in ([edge, joins], [joins, edge])
    )
    order = compute.sort_indices(firsts)
    ends = _beside(rows["at"].take(lasts.take(order)), schedule, "next_at")
    names = [free_name(name, rows.column_names) if name == "next_at" else name for name in rows.column_names]
    return rows.take(firsts.take(order)).rename_columns(names).add_column(1, "next_at", ends)


def with_neighbours(rows: pa.Table, schedule: Schedule, names: Collection[str]) -> pa.Table:
    """Adds `next_at` and `prev_at`, if they are among `names` and not yet columns."""
    for name in NEIGHBOURS:
        if name in names and name not in rows.column_names:
            rows = rows.append_column(name, _beside(rows["at"], schedule, name))
    return rows


def free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _by_record(rows: pa.Array, count: int) -> pa.Array:
    """The sort is stable, so each record's rows stay in the order of time."""
    records = compute.subtract(rows, compute.multiply(compute.divide(rows, count), count))
    return rows.take(compute.sort_indices(records))


def _beside(times: pa.ChunkedArray, schedule: Schedule, name: str) -> pa.Array:
    return runs_beside(schedule, times.combine_chunks().view(pa.int64()), NEIGHBOURS[name]).view(times.type)
