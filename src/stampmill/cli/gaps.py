"""Missing runs for a person: ranges, and a calendar whose marks differ in shape as well as in colour."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import pyarrow as pa
from pyarrow import compute
from rich.text import Text

from stampmill.arrow_compat import arange
from stampmill.cli.terminal import harmless
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import counted
from stampmill.engine import EngineName
from stampmill.io.stores.filesystems import shown_path
from stampmill.io.write.text_rows import cell_texts, expanded, json_line, runner_of
from stampmill.missing.presence import Coverage
from stampmill.missing.runs import READY, STATE_COLUMNS, WAITING
from stampmill.records.inputs import Inputs
from stampmill.time import civil
from stampmill.time.zones import NAIVE, Zone

_MOST_RANGES = 40
_MOST_MONTHS = 14  # a longer calendar leaves out the months that have no gap
_MOST_MONTHS_SHOWN = 60
_ALL, _SOME, _NONE = ("█", "bold red"), ("▄", "bold yellow"), ("·", "green")


def report(found: Coverage, zone: Zone, series: Sequence[str], engine: EngineName, *, is_job: bool) -> Iterator[Text]:
    """`series` names the columns that tell apart the rows of one instant. Each series has its own ranges."""
    total, count = len(found.rows), found.is_missing.true_count
    if not count:
        yield Text(f"Nothing is missing: {counted(total, 'run')} checked.", "green")
        return
    where = "" if zone is NAIVE else f" Times are in {zone}."
    verb = ("is" if count == 1 else "are") + (" not done" if is_job else " missing")
    yield Text.assemble((f"{count:,} of {counted(total, 'run')} {verb}.", "bold"), where, "\n")
    walls = _wall_times(found.rows["at"], zone, engine)
    yield from _ranges(found, walls, series, engine, is_job)
    yield Text()
    yield from _calendar(walls.cast(pa.date32(), safe=False), found.is_missing)


def _wall_times(instants: pa.ChunkedArray, zone: Zone, engine: EngineName) -> pa.Array:
    wall = build.number(dates.wall(dates.at(), build.const(zone)))
    texts = runner_of([wall], engine).texts(Inputs(at=instants))
    return texts.cast(pa.int64()).combine_chunks().view(pa.timestamp("ms"))


def _ranges(
    found: Coverage, walls: pa.Array, series: Sequence[str], engine: EngineName, is_job: bool
) -> Iterator[Text]:
    rows, order = found.rows, arange(0, len(found.rows))
    if series:  # the sort is stable, so each series stays in the order of time
        order = compute.sort_indices(_numbered([rows[name] for name in series], engine))
    alike = [found.is_missing, *(rows[name] for name in [*series, *["state", "waiting_for"] * is_job])]
    ends = compute.run_end_encode(_numbered(alike, engine).take(order), pa.int64()).run_ends
    starts = pa.concat_arrays([arange(0, 1), ends[:-1]])
    gaps = pa.table({"start": starts, "end": ends}).filter(found.is_missing.take(order.take(starts)))
    shown = walls.cast(pa.date32()) if compute.floor_temporal(walls, unit="day").equals(walls) else walls
    for gap in gaps[:_MOST_RANGES].to_pylist():
        first, last = gap["start"], gap["end"] - 1
        row, last_row = order[first].as_py(), order[last].as_py()
        start, end = shown[row].as_py(), shown[last_row].as_py()
        text = f"{start if first == last else f'{start} to {end}'}, {counted(last - first + 1, 'run')}"
        if series:
            [cells] = cell_texts(rows.select(series).slice(row, 1).combine_chunks().to_batches()[0], engine)
            text = f"{', '.join(f'{name}={cell}' for name, cell in zip(series, cells, strict=True))}: {text}"
        yield Text(harmless(f"  {text}{_state(rows, row) if is_job else ''}"))
    if len(gaps) > _MOST_RANGES:
        yield Text(f"  and {counted(len(gaps) - _MOST_RANGES, 'more range')}: a pipe or -o gets every row", "dim")


def _numbered(columns: list[pa.ChunkedArray], engine: EngineName) -> pa.Array:
    """Gives rows the same number if they agree in these columns. The numbers count up from the first row."""
    table = pa.table({str(place): column for place, column in enumerate(columns)})
    lines = [texts for [texts] in expanded([json_line(table.schema)], table.to_batches(), engine, 1)]
    return pa.chunked_array(lines).dictionary_encode().combine_chunks().indices


def _state(rows: pa.Table, row: int) -> str:
    run = {name: rows[name][row].as_py() for name in STATE_COLUMNS}
    if run["state"] == READY:
        return ": ready to run"
    if run["state"] == WAITING:
        return f": waiting for {run['waiting_for']}\n    not there: {shown_path(run['path'])}"
    return f": unknown, since only the server can look for {run['waiting_for'] or 'its output'}"


def _calendar(days: pa.Array, is_missing: pa.Array) -> Iterator[Text]:
    runs, gaps = _count_by_day(days), _count_by_day(days.filter(is_missing))
    marks = {day: _NONE if day not in gaps else _ALL if gaps[day] == runs[day] else _SOME for day in runs}
    months = sorted({day.replace(day=1) for day in runs})
    shown = months if len(months) <= _MOST_MONTHS else sorted({day.replace(day=1) for day in gaps})[:_MOST_MONTHS_SHOWN]
    yield Text(" " * 11 + "1       " + "".join(f"{day:<10}" for day in range(5, 31, 5)).rstrip(), "dim")
    for month in shown:
        line = Text(f"  {month.year:04} {civil.MONTHS[month.month - 1][:3]}")
        for day in (month + timedelta(index) for index in range(civil.month_length(month.year, month.month))):
            line.append(" ").append(*marks.get(day, (" ", "")))
        line.rstrip()
        yield line
    partly = Text.assemble(_SOME, " partly missing   ") if _SOME in marks.values() else ""
    yield Text.assemble("\n  ", _ALL, " missing   ", partly, _NONE, " there")
    if len(shown) < len(months):
        yield Text(f"  Not shown: {counted(len(months) - len(shown), 'month')}, later or with nothing missing.", "dim")


def _count_by_day(days: pa.Array) -> dict[date, int]:
    counts = days.value_counts()
    return dict(zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True))
