"""`stampmill plan`."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain
from typing import IO, Any

import click
import pyarrow as pa
from rich.table import Table
from rich.text import Text

from stampmill.cli import display
from stampmill.cli.options import OUTPUT, command, dialect_options, split_names
from stampmill.cli.request import THREADS, WHERE, OutputOptions, Request, ScheduleOptions
from stampmill.cli.results import Results, Rows, deliver, output_format
from stampmill.cli.subject import JOB, Subject
from stampmill.cli.terminal import tell
from stampmill.errors import UsageError, shown, suggest
from stampmill.explain.text import join_with_and, shorten_lists
from stampmill.io.write.formulas import may_start_with_a_record
from stampmill.job import LoadedJob
from stampmill.records.arrow import no_rows
from stampmill.records.cells import cell_text, plain
from stampmill.records.inputs import in_templates_zone
from stampmill.time.moments import Moment
from stampmill.time.zones import NAIVE, zone_setting

Cells = tuple[str | None, ...]
_TITLE = "bold underline"
_LONGEST_REPEAT = 24  # a shorter value is quicker to read again than to look up


@command(
    JOB,
    *dialect_options("job"),
    WHERE,
    *ScheduleOptions.declared(),
    *Subject.without_records(),
    *OutputOptions.declared(),
    THREADS,
    OUTPUT.many(
        "--columns", "NAMES", "Give only these columns, beside at. A * stands for any text.", callback=split_names
    ),
)
def plan(columns: tuple[str, ...], **given: Any) -> None:
    """Lists the runs of a job, such as a DAG file or an Oozie job: the instant of each, and what its values come to.

    --from and --to cut a window out of the job's own schedule. With --every, --cron or --rrule they supply one.

    stampmill plan examples/oozie --from 2024-03-30 --to 2024-04-02
    """
    if not (given["job"] or given["named_job"]):
        raise click.UsageError("give a job's file or folder")
    request = Request(given)
    format, file = output_format(request, is_one_column=False), request.subject.job_file()
    for part in file.parts:
        prefix = f"{part.name}." if len(file.parts) > 1 else ""
        request.subject.catch_mistakes({prefix + name: parsed for name, parsed in part.templates.items()}, file)
    for finding in (each for each in file.diagnostics if each.rule.is_warned_of):
        tell(f"warning: {finding}")
    job = request.scheduled_job(file)
    runs = job.stream_plan(*request.times.window, request.threads, where=given["where"])
    names = runs.schema.names
    if columns:
        keys = [name for name in ("at", file.part_column) if name in names]
        names = list(dict.fromkeys([*keys, *_pick_columns(columns, names)]))
    if job.left_as_written:
        tell(f"left as written, since only a live run knows them: {', '.join(job.left_as_written)}")
    batches = (batch.select(names) for batch in chain([no_rows(runs.schema)], runs))
    show = partial(_show_plan, job, file.part_column, request.subject.tz)
    made = [name for name in names if name in job.templates] if request.has_job_records else names
    own = [name for name, parsed in file.parts[0].templates.items() if not may_start_with_a_record(parsed.tree)]
    deliver(request, format, Results(map(Rows, batches), made, own), job.files, show)


def _pick_columns(patterns: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """The names that each pattern matches, in the order of the patterns."""
    for pattern in patterns:
        wildcard = "*".join(map(glob.escape, pattern.casefold().split("*")))
        found = [pattern] if pattern in names else [name for name in names if fnmatchcase(name.casefold(), wildcard)]
        if not found:
            hint = suggest(pattern, names, f"the columns are {join_with_and(names)}")
            raise UsageError(f"there is no column {shown(pattern)}", hint=hint)
        yield from found


def _show_plan(
    job: LoadedJob, part_column: str | None, tz: str | None, file: IO[bytes], batches: list[pa.RecordBatch]
) -> None:
    """Each part of the job has a table of its own. Its times are in `tz`, or else in its schedule's zone."""
    rows, is_shortened = pa.Table.from_batches(batches), False
    part_names = rows[part_column].to_pylist() if part_column else list(job.parts) * len(rows)
    for number, part_name in enumerate(dict.fromkeys(part_names)):
        part, runs = job.parts[part_name], rows.slice(part_names.index(part_name), part_names.count(part_name))
        names = [name for name in runs.column_names if name in part.templates or (name != "at" and not part_column)]
        whole = {name: tuple(cell_text(plain(cell)) for cell in runs[name]) for name in names}
        columns = {name: tuple(cell and shorten_lists(cell) for cell in cells) for name, cells in whole.items()}
        is_shortened |= columns != whole
        if part.schedule:
            zone = in_templates_zone(part.schedule, part._runner.zones).zone or NAIVE
            zone = zone if zone is NAIVE else zone_setting(tz) or zone
            times = runs["at"].cast(pa.int64()).to_pylist()
            columns = {"at": tuple(str(Moment(time, zone)) for time in times), **columns}
        title = [*[Text()] * bool(number), display.heading(f"{part_column} {part_name}", _TITLE)] if part_column else []
        display.print_to(file, [*title, *_lay_out(file, columns, whole, len(runs))])
    if is_shortened:
        tell("Long lists are shortened. For whole values, use -o FILE, a pipe or --output-format.")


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
            yield from (display.heading(title, _TITLE), display.pairs(pairs), Text())
    rest = {name: cells for name, cells in columns.items() if name not in constants and name not in repeats}
    yield from display.table(file, list(rest), list(zip(*rest.values(), strict=True)), row_word="run")
