"""The rows whose path, by one template, is not there, and the stretches of neighbouring ones."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler.dates import NEIGHBOURS
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.segments import split
from stampmill.errors import UsageError, warn
from stampmill.io.lake.layout import outline_of
from stampmill.missing.presence import Expected, Where, find_present
from stampmill.records.arrow import as_taken, column
from stampmill.records.encodings import decoded
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import TEXT_COLUMN
from stampmill.runtime.tables import as_table, given_columns
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule, runs_beside
from stampmill.time.moments import Moment


class Coverage(NamedTuple):
    """Every row that was looked for, and which of them are missing."""

    rows: pa.Table
    is_missing: pa.Array

    @property
    def missing(self) -> pa.Table:
        return self.rows.filter(self.is_missing)


def survey(
    runner: TemplateRunner,
    inputs: Inputs,
    where: Where,
    done_flag: str | None,
    *,
    merge: bool = False,
    needed: Collection[str] = (),
) -> Coverage:
    """`merge` gives only a row for each stretch of missing runs. `needed` may ask for `next_at` and `prev_at`."""
    runs = None
    if isinstance(inputs.at, Schedule):
        runs = in_templates_zone(inputs.at, runner.zones, inputs.tz_column).ended_by_now()
        inputs = replace(inputs, at=runs)
    elif merge:
        raise UsageError("merge (--merge) joins neighbouring runs, so it needs a schedule")
    if done_flag is not None and not isinstance(done_flag, str):
        raise UsageError(f"done_flag must be a file's name, not {done_flag!r}")
    rows = _rows(runner, inputs)
    paths = rows[runner.names[0]].cast(pa.string())
    if paths.null_count:
        warn(f"{counted(paths.null_count, 'row')} with a null path counted as missing")
    [(parsed, escape, *_)] = runner.outputs
    outline = outline_of(split(parsed.tree)) if escape == "path" and runner.columns.required else None
    [is_there] = find_present([Expected(paths, done_flag, outline)], where, runner.engine)
    is_missing = compute.invert(is_there)
    if runs and merge:
        rows = merged(rows, is_missing, runs)
        is_missing = pa.repeat(True, len(rows))
    return Coverage(with_neighbours(rows, runs, needed) if runs else rows, is_missing)


def _rows(runner: TemplateRunner, inputs: Inputs) -> pa.Table:
    """`at`, unless it is one instant or a column already, then the records' columns, then the text."""
    instants = None
    if not isinstance(inputs.at, str | Schedule | Moment) and hasattr(inputs.at, "__iter__"):
        instants = column(inputs.at, "at")
        inputs = replace(inputs, at=instants)
    if isinstance(inputs.records, Iterator) and not hasattr(inputs.records, "__arrow_c_stream__"):
        inputs = replace(inputs, records=list(map(as_taken, inputs.records)))  # so that each column has one type
    batches = [_batch(chunk, inputs) for chunk in runner.chunks(inputs, is_held=True)]
    rows = as_table(iter(batches)) if batches else runner.table(replace(inputs, records=[]), "all")
    if instants is not None and "at" not in rows.column_names:
        rows = rows.add_column(0, "at", instants)
    columns = [pa.chunked_array(map(decoded, each.chunks)) if each.num_chunks else each for each in rows.columns]
    return pa.table(columns, names=rows.column_names)


def _batch(chunk: Chunk, inputs: Inputs) -> pa.RecordBatch:
    """A column of the records gets an underscore after its name if the result has that name for its own."""
    columns: dict[str, pa.Array] = {}
    for name, values in given_columns(chunk, inputs):
        columns[free_name(name, [*columns, TEXT_COLUMN])] = values
    return pa.record_batch(columns | {TEXT_COLUMN: chunk.arrays[0]})


def merged(rows: pa.Table, is_missing: pa.Array, schedule: Schedule, alike: Iterable[str] = ()) -> pa.Table:
    """The first row of each stretch of a record's missing runs, with the run after its last as `next_at`.

    The rows are every record at every run. A stretch also ends where one of the columns `alike` changes.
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
