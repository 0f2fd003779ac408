"""`stampmill plan`."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain, groupby
from typing import IO, Any

import click
import pyarrow as pa
from rich.table import Table
from rich.text import Text

from stampmill.cli import display, mistakes
from stampmill.cli.inputs import OpenInputs
from stampmill.cli.options import (
    OUTPUT,
    command,
    dialect_options,
    split_names,
)
from stampmill.cli.request import THREADS, OutputOptions, Request, ScheduleOptions
from stampmill.cli.results import (
    NullRows,
    Results,
    deliver,
    output_format,
)
from stampmill.cli.subject import JOB, Subject
from stampmill.cli.terminal import tell
from stampmill.errors import UsageError, shown, suggest
from stampmill.explain.lists import shorten_lists
from stampmill.explain.words import join_with_and
from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write.destinations import destination
from stampmill.job import LoadedJob
from stampmill.jobs.model import JobFile, JobPart
from stampmill.records.arrow import no_rows
from stampmill.records.inputs import Inputs
from stampmill.time.moments import Moment
from stampmill.time.zones import NAIVE, Zone, zone_setting

_EXAMPLE = r"""
stampmill plan examples/oozie --from 2024-03-30 --to 2024-04-02
"""
Cells = tuple[str | None, ...]
_TITLE = "bold underline"
_LONGEST_REPEAT = 24  # a shorter value is quicker to read again than to look up


@command(
    JOB,
    *dialect_options("job"),
    *ScheduleOptions.declared(),
    *Subject.without_records(),
    *OutputOptions.declared(),
    THREADS,
    OUTPUT.many(
        "--columns", "NAMES", "Give only these columns, beside at. A * stands for any text.", callback=split_names
    ),
    example=_EXAMPLE,
)
def plan(columns: tuple[str, ...], **given: Any) -> None:
    """Lists the runs of an Oozie, DataArts, Loader or CDM job: the instant of each, and what its values come to.

    --from and --to cut a window out of the job's own schedule. With --every, --cron or --rrule they supply one.
    """
    if not (given["job"] or given["named_job"]):
        raise click.UsageError("give a job's file or folder")
    request = Request(given)
    format, file = output_format(request, is_one_column=False), request.subject.job_file()
    request.subject.refuse_misspelt_variables([file])
    for part in file.parts:
        prefix = f"{part.name}." if len(file.parts) > 1 else ""
        mistakes.warn_of_pattern_mistakes({prefix + name: parsed for name, parsed in part.templates.items()})
    job, schedule = LoadedJob(file, request.subject.escape, request.subject.engine), request.schedule()
    job = job if schedule is None else job.with_schedule(schedule)
    runs = job.stream_plan(*request.times.window, request.threads)
    names = runs.schema.names
    if columns:
        keys = [name for name in ("at", file.part_column) if name in names]
        names = list(dict.fromkeys([*keys, *_pick_columns(columns, names)]))
    if job.left_as_written:
        tell(f"left as written, since only a live run knows them: {', '.join(job.left_as_written)}")
    batches = (batch.select(names) for batch in chain([no_rows(runs.schema)], runs))
    opened, input_files = OpenInputs(Inputs(at=schedule)), request.input_files(job.files)
    if format.name != "table":
        deliver(request, format, Results(batches, opened, job.engine, names, names), input_files)
        return
    nulls = NullRows(request.output.on_null)
    with destination(request.output.path or STANDARD_STREAM, input_files) as output:
        _show_plan(
            output, nulls.applied(batches, names, opened, empty=""), file, _zones_to_show(job, request.subject.tz)
        )
    if request.output.on_null:
        nulls.report()


def _pick_columns(patterns: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """The names that each pattern matches, in the order of the patterns."""
    for pattern in patterns:
        wildcard = "*".join(map(glob.escape, pattern.casefold().split("*")))
        found = [pattern] if pattern in names else [name for name in names if fnmatchcase(name.casefold(), wildcard)]
        if not found:
            hint = suggest(pattern, names, f"the columns are {join_with_and(names)}")
            raise UsageError(f"there is no column {shown(pattern)}", hint=hint)
        yield from found


def _zones_to_show(job: LoadedJob, tz: str | None) -> dict[str, Zone]:
    """The zone of each part that has a schedule: that of --tz, or else the one whose clock its runs follow."""
    own = {name: part.runs()[0].zone or NAIVE for name, part in job.parts.items() if part.schedule}
    return {name: zone if zone is NAIVE else zone_setting(tz) or zone for name, zone in own.items()}


def _show_plan(file: IO[bytes], batches: Iterator[pa.RecordBatch], job: JobFile, zones: Mapping[str, Zone]) -> None:
    """Shows the first runs. `zones` has the zone to show times in, for each part of the job that has a schedule."""
    kept, is_whole = display.first_rows(batches)
    runs, is_shortened = pa.Table.from_batches(kept), False
    for number, (part, own) in enumerate(_split_by_part(runs, job)):
        whole = {name: tuple(own[name].to_pylist()) for name in own.column_names if name in part.templates}
        columns = {name: tuple(cell and shorten_lists(cell) for cell in cells) for name, cells in whole.items()}
        is_shortened |= columns != whole
        if part.name in zones:
            times = own["at"].cast(pa.int64()).to_pylist()
            columns = {"at": tuple(str(Moment(time, zones[part.name])) for time in times), **columns}
        if job.part_column:
            display.print_to(
                file, [*[Text()] * bool(number), display.heading(f"{job.part_column} {part.name}", _TITLE)]
            )
        display.print_to(file, _lay_out(file, columns, whole, own.num_rows))
    if is_shortened:
        tell("Long lists are shortened. For whole values, use -o FILE, a pipe or --output-format.")
    if not is_whole:
        display.tell_of_more_rows()


def _split_by_part(runs: pa.Table, job: JobFile) -> Iterator[tuple[JobPart, pa.Table]]:
    parts = {part.name: part for part in job.parts}
    names = runs[job.part_column].to_pylist() if job.part_column else [job.parts[0].name] * runs.num_rows
    start = 0
    for name, rows in groupby(names):
        count = len(list(rows))
        yield parts[name], runs.slice(start, count)
        start += count


def _lay_out(file: IO[bytes], columns: dict[str, Cells], whole: dict[str, Cells], count: int) -> Iterator[Text | Table]:
    """What never changes comes once, above a table of the rest. `whole` has the values with no list shortened."""
    constants: dict[str, str | None] = {}
    repeats: dict[str, str | None] = {}
    first_names: dict[Cells, str] = {}
    for name, cells in whole.items():
        if count > 1 and len(set(cells)) == 1:
            constants[name] = columns[name][0]
        elif first_names.setdefault(cells, name) != name and len(cells[0] or "") > _LONGEST_REPEAT:
            repeats[name] = first_names[cells]
    for title, pairs in (f"The same in these {count:,} runs", constants), ("The same as another column", repeats):
        if pairs:
            yield from (display.heading(title, _TITLE), *display.pairs(pairs), Text())
    rest = {name: cells for name, cells in columns.items() if name not in constants and name not in repeats}
    yield from display.table(file, list(rest), list(zip(*rest.values(), strict=True)), row_word="run")
