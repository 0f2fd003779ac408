"""`stampmill missing`."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import click
from pyarrow import types

from stampmill.cli import display, gaps, mistakes
from stampmill.cli.inputs import open_inputs
from stampmill.cli.options import OUTPUT, PATHS, command, dialect_options
from stampmill.cli.request import LISTING, ROOT, ROWS, OutputOptions, Request, ScheduleOptions
from stampmill.cli.results import Results, deliver, deliver_table, expanded, output_format, with_line_end
from stampmill.cli.subject import FILE, Subject
from stampmill.cli.terminal import is_terminal
from stampmill.compiler.dates import NEIGHBOURS
from stampmill.compiler.parsed import Parsed
from stampmill.missing.presence import Coverage, Where, survey
from stampmill.missing.runs import STATE_COLUMNS, survey_runs
from stampmill.records.arrow import no_rows
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import NAIVE, Zone


class _Outcome(NamedTuple):
    coverage: Coverage
    zone: Zone | None  # that in which the column `at` is shown, or None if there is no schedule
    series: list[str]  # the columns that tell apart the rows of one instant
    files: tuple[str, ...]


@command(
    click.Argument(["target"], metavar="[TEXT|JOB]", required=False),
    FILE,
    LISTING,
    ROOT,
    PATHS.one("--done-flag", "NAME", "A folder is there only if it holds this file, such as _SUCCESS."),
    *ROWS,
    *Subject.declared(),
    *dialect_options("template", "job"),
    OUTPUT.one("--emit", "TEMPLATE", "Print this for each missing run, such as the command that backfills it."),
    OUTPUT.flag("--merge", "Give one row for each stretch of missing runs, from at to next_at."),
    *OutputOptions.declared(),
)
def missing(target: str | None, done_flag: str | None, emit: str | None, merge: bool, **given: Any) -> None:
    r"""Compares the paths that a template or a job should have made with those that exist. It only reads.

    A terminal gets ranges and a calendar, and a pipe gets rows. The status is 1 if any run is missing. As for write,
    the default of --escape is path.

    stampmill missing 's3://lake/orders/dt={at:%Y-%m-%d}' --from 2024-02-01 --to 2024-04-01 --every 1d \
        --listing examples/listings/orders.txt
    """
    if given["listing"] == "-" and "-" in given["records"]:
        raise click.UsageError("--listing and --records cannot both read standard input")
    if target is not None:
        given["text" if given["file"] else mistakes.kind_of(target, given["dialect"])] = target
    if ScheduleOptions(given).has_rule:
        given["end"] = given["end"] or "now"
    request = Request(given | {"keep": ("all",) if given["records"] else ()})
    where, is_job = Where(given["listing"], given["root"]), request.subject.job is not None
    if is_job and (done_flag is not None or given["records"] or given["at"]):
        raise click.UsageError("a job has its own done-flags and runs: drop --done-flag, --records and --at")
    if emit is None and request.format_asked_for_output() == "lines":
        raise click.UsageError("lines can hold only one column: choose it with --emit, as in --emit '{text}'")
    lines = [] if emit is None else [request.subject.second_template("--emit", emit)]
    outcome = _of_job(request, where, lines, merge) if is_job else _of_template(request, where, done_flag, lines, merge)
    found, zone, series, files = outcome
    is_for_a_person = is_terminal(sys.stdout) and not (request.output.path or request.format_asked_for_output())
    with suppress(BrokenPipeError):  # `| head` must not turn the status into 0
        if lines:
            _emit(request, lines[0], outcome)
        elif zone and is_for_a_person and not merge:
            display.show(gaps.report(found, zone, series, request.subject.engine, is_job=is_job))
        else:
            rows = found.rows if is_job else found.missing
            deliver_table(request, [no_rows(rows.schema), *rows.to_batches()], files)
    if found.is_missing.true_count:
        raise click.exceptions.Exit(1)


def _of_template(request: Request, where: Where, done_flag: str | None, lines: list[Parsed], merge: bool) -> _Outcome:
    runner = request.subject.path_template(*lines).runner_of_paths
    with open_inputs(request, [runner]) as opened:
        needed = [name for line in lines for name in line.names_read]
        found, at = survey(runner, opened.inputs, where, done_flag, merge=merge, needed=needed), opened.inputs.at
    zone = in_templates_zone(at, runner.zones, request.input.tz_column).zone if isinstance(at, Schedule) else None
    series = found.rows.column_names[1:-1]
    read = {name.casefold() for name in runner.columns.names}
    series = [name for name in series if name.casefold() in read] or series
    return _Outcome(found, zone, series, runner.files)


def _of_job(request: Request, where: Where, lines: list[Parsed], merge: bool) -> _Outcome:
    file = request.subject.job_file()
    request.subject.refuse_misspelt_variables([file, *lines])
    runs = request.scheduled_job(file).runs_by_part(*request.times.window)
    needed = [name for line in lines for name in line.names_read] if lines else None
    found = survey_runs(runs, file, Inputs(where=request.where), where, merge=merge, needed=needed)
    # Oozie writes its times, and takes those of a rerun, in the server's zone and not the coordinator's.
    group, schedule = runs[0]
    zone = next(filter(None, group.runner.zones), schedule.zone)
    series = [name for name in found.rows.column_names if name not in ("at", *STATE_COLUMNS)]
    return _Outcome(found, zone, series, file.files)


def _emit(request: Request, line: Parsed, outcome: _Outcome) -> None:
    rows = outcome.coverage.missing
    at = request.instants() if outcome.zone is None else rows["at"]
    if outcome.zone is not None:
        rows = rows.drop_columns("at")
        line = line if line.zone or outcome.zone is NAIVE else replace(line, zone=outcome.zone)
        runs = (field.name for field in rows.schema if field.name in NEIGHBOURS and types.is_timestamp(field.type))
        line = replace(line, trusted=line.trusted.union(runs))  # like `at`, they hold no record's text
    format = output_format(request, is_one_column=True)
    line = with_line_end(line) if format.name == "lines" else line
    runner = TemplateRunner([Output(line, request.subject.options.escape)], request.subject.engine)
    lines = list(expanded(runner, request.inputs(rows, at)))  # a shell gets all the commands or none
    deliver(request, format, Results(lines, runner.names, use=runner.columns), outcome.files)
