"""`stampmill plan`."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import click

from stampmill.cli import options, slips
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.cli.terminal import tell
from stampmill.errors import UsageError, shown, suggest
from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write.destinations import destination
from stampmill.job import LoadedJob
from stampmill.time.zones import NAIVE, Zone, zone_setting

_EXAMPLE = r"""
stampmill plan examples/oozie --from 2024-03-30 --to 2024-04-02
"""


@click.command(cls=Command, short_help="List every run of a job, with its values.", epilog=_EXAMPLE)
@options.job_argument
@options.job
@options.dialect
@options.schedule
@options.zone
@options.variables
@options.safety
@options.OUTPUT.many(
    "--columns", "NAMES", "Give only these columns, beside at. A * stands for any text.", callback=options.split_names
)
@options.output
@options.engine_name
@options.threads
def plan(columns: tuple[str, ...], **given: Any) -> None:
    """Lists the runs of an Oozie, DataArts, Loader or CDM job: the instant of each, and what its values come to.

    --from and --to cut a window out of the job's own schedule. With --every, --cron or --rrule they supply one.
    """
    from itertools import chain

    from stampmill.cli.inputs import OpenInputs
    from stampmill.cli.nulls import NullRows
    from stampmill.cli.plan_table import show_plan
    from stampmill.cli.results import Results, deliver, output_format
    from stampmill.records.arrow import no_rows
    from stampmill.records.inputs import Inputs

    if not (given["job_argument"] or given["config"]):
        raise click.UsageError("give a job's file or folder")
    request = Request(**given)
    format = output_format(request, is_one_column=False)
    file = request.job_file()
    request.refuse_misspelt_variables([file])
    for part in file.parts:
        prefix = f"{part.name}." if len(file.parts) > 1 else ""
        slips.warn_of_pattern_mistakes({prefix + name: parsed for name, parsed in part.templates.items()})
    job, schedule = request.loaded_job(file), request.schedule()
    if schedule is None:
        runs = job.stream_plan(request.start, request.end, request.thread_count)
    else:
        job = job.with_schedule(schedule)
        runs = job.stream_plan(threads=request.thread_count)
    names = runs.schema.names
    if columns:
        keys = [name for name in ("at", file.part_column) if name in names]
        names = list(dict.fromkeys([*keys, *pick_columns(columns, names)]))
    if job.left_as_written:
        tell(f"left as written, since only a live run knows them: {', '.join(job.left_as_written)}")
    batches = (batch.select(names) for batch in chain([no_rows(runs.schema)], runs))
    opened, input_files = OpenInputs(Inputs(at=schedule)), request.input_files(job.files)
    if format.name != "table":
        deliver(request, format, Results(batches, opened, job.engine, names, names), input_files)
        return
    nulls = NullRows(request.on_null)
    with destination(request.output or STANDARD_STREAM, input_files) as output:
        show_plan(output, nulls.applied(batches, names, opened, empty=""), file, zones_to_show(job, request.tz))
    if request.on_null:
        nulls.report()


def pick_columns(patterns: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """The names that each pattern matches, in the order of the patterns."""
    from stampmill.explain.words import join_with_and

    for pattern in patterns:
        wildcard = "*".join(map(glob.escape, pattern.casefold().split("*")))
        found = [pattern] if pattern in names else [name for name in names if fnmatchcase(name.casefold(), wildcard)]
        if not found:
            hint = suggest(pattern, names, f"the columns are {join_with_and(names)}")
            raise UsageError(f"there is no column {shown(pattern)}", hint=hint)
        yield from found


def zones_to_show(job: LoadedJob, tz: str | None) -> dict[str, Zone]:
    """The zone of each part that has a schedule: that of --tz, or else the one whose clock its runs follow."""
    own = {name: part.runs()[0].zone or NAIVE for name, part in job.parts.items() if part.schedule}
    return {name: zone if zone is NAIVE else zone_setting(tz) or zone for name, zone in own.items()}
