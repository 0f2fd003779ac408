"""The work of `stampmill missing`, apart from the command so that only a run of it loads pyarrow."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import click
import pyarrow as pa

from stampmill.cli import gaps, slips
from stampmill.cli.expansion import with_line_end
from stampmill.cli.inputs import OpenInputs, open_inputs
from stampmill.cli.request import Request
from stampmill.cli.results import Results, deliver, output_format
from stampmill.cli.terminal import is_terminal
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.engine import EngineName
from stampmill.errors import Error
from stampmill.io.write.destinations import InputFiles
from stampmill.missing.paths import Survey, survey
from stampmill.missing.presence import Where
from stampmill.missing.runs import survey_runs
from stampmill.records.arrow import no_rows
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.runtime.plans import scheduled_runs
from stampmill.runtime.runner import TEXT_COLUMN
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import NAIVE, Zone


class _Outcome(NamedTuple):
    survey: Survey
    zone: Zone | None  # that in which the column `at` is shown, or None if there is no schedule
    series: list[str]  # the columns that tell apart the rows of one instant
    engine: EngineName
    files: tuple[str, ...]


def report_missing(request: Request, where: Where, done_flag: str | None, emit: str | None, escape: EscapeMode) -> bool:
    """Says whether any run is missing."""
    if emit is None and request.format_asked_for_output() == "lines":
        raise click.UsageError("lines can hold only one column: choose it with --emit, as in --emit '{text}'")
    line = None if emit is None else _parse_emit(request, emit)
    outcome = (
        _of_job(request, where, line) if request.job_path else _of_template(request, where, done_flag, escape, line)
    )
    found = outcome.survey
    files = request.input_files([*outcome.files, *filter(None, [where.listing])])
    with suppress(BrokenPipeError):  # `| head` must not turn the status into 0
        if line is not None:
            _emit(request, line, outcome, files)
        elif outcome.zone and is_terminal(sys.stdout) and not (request.output or request.format_asked_for_output()):
            gaps.show(found, outcome.zone, outcome.series, outcome.engine, is_job=bool(request.job_path))
        else:
            rows = found.rows if request.job_path else found.missing
            deliver_table(request, rows, outcome.engine, files)
    return bool(found.is_missing.true_count)


def deliver_table(request: Request, rows: pa.Table, engine: EngineName, files: InputFiles) -> None:
    format = output_format(request, is_one_column=False)
    batches = iter([no_rows(rows.schema), *rows.to_batches()])
    deliver(request, format, Results(batches, OpenInputs(Inputs()), engine, (), ()), files)


def _parse_emit(request: Request, text: str) -> Parsed:
    """Its own syntax tells its dialect, or else -d does."""
    options = replace(request, interval=None, assumed_interval=request.interval)
    with suppress(Error):
        if (parsed := replace(options, dialect=None).options.parse(text)).placeholders:
            return parsed
    return options.options.parse(text)


def _of_template(
    request: Request, where: Where, done_flag: str | None, escape: EscapeMode, line: Parsed | None
) -> _Outcome:
    parsed = request.lone_template(needs_placeholder=True)
    request.refuse_misspelt_variables(filter(None, [parsed, line]))
    slips.warn_of_pattern_mistakes({None: parsed})
    runner = TemplateRunner([Output(parsed, escape)], request.engine)
    with open_inputs(request, [runner]) as opened:
        found, at = survey(runner, opened.inputs, where, done_flag), opened.inputs.at
    zone = in_templates_zone(at, runner.zones, request.tz_column).zone if isinstance(at, Schedule) else None
    series = found.rows.column_names[1:-1]
    read = {name.casefold() for name in runner.columns.names}
    series = [name for name in series if name.casefold() in read] or series
    return _Outcome(found, zone, series, runner.engine, runner.files)


def _of_job(request: Request, where: Where, line: Parsed | None) -> _Outcome:
    file = request.job_file()
    request.refuse_misspelt_variables([file, *filter(None, [line])])
    job, window = request.loaded_job(file), (request.start, request.end)
    if schedule := request.schedule():
        job, window = job.with_schedule(schedule), (None, None)
    runs = scheduled_runs(job._groups, *window)
    found = survey_runs(runs, file, where, with_values=line is not None)
    # Oozie writes its times, and takes those of a rerun, in the server's zone and not the coordinator's.
    group, schedule = runs[0]
    zone = next(filter(None, group.runner.zones), schedule.zone)
    return _Outcome(found, zone, list(filter(None, [file.part_column])), job.engine, job.files)


def _emit(request: Request, line: Parsed, outcome: _Outcome, files: InputFiles) -> None:
    rows = outcome.survey.missing
    at = request.instants() if outcome.zone is None else rows["at"]
    if outcome.zone is not None:
        rows = rows.drop_columns("at")
        line = line if line.zone or outcome.zone is NAIVE else replace(line, zone=outcome.zone)
    format = output_format(request, is_one_column=True)
    output = Output(line, request.escape)
    runner = TemplateRunner([with_line_end(output) if format.name == "lines" else output], outcome.engine)
    inputs = Inputs(rows, at, request.at_format, request.at_unit, request.tz_column, request.thread_count)
    batches = [pa.record_batch([texts], names=runner.names) for texts in runner.stream_texts(inputs)]
    empty = no_rows(pa.schema([(TEXT_COLUMN, pa.string())]))
    results = Results(iter([empty, *batches]), OpenInputs(inputs), outcome.engine, runner.names, ())
    deliver(request, format, results, files)
