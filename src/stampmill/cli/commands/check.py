"""`stampmill check`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import click
import pyarrow as pa
from pyarrow import compute

from stampmill.arrow_compat import arange
from stampmill.checks.rules import checked_rules
from stampmill.cli.inputs import open_inputs
from stampmill.cli.mistakes import kind_of
from stampmill.cli.options import OUTPUT, REPORT, TEMPLATES, command, dialect_options, hidden, split_names
from stampmill.cli.request import KEEP, ROWS, Request, ScheduleOptions
from stampmill.cli.subject import NAMED_TEMPLATES, TEMPLATE_COLUMN, Subject
from stampmill.cli.terminal import show
from stampmill.compiler.diagnostics import Findings
from stampmill.compiler.parsed import Parsed
from stampmill.errors import DataError, UsageError
from stampmill.folder_check import Loaded, Search, load
from stampmill.job import Job
from stampmill.records.arrow import record_batches
from stampmill.records.inputs import Inputs
from stampmill.runtime.runner import ColumnUse
from stampmill.template import Template


@command(
    click.Argument(["arguments"], metavar="[TEXT | FILE | JOB | FOLDER]...", nargs=-1),
    TEMPLATES.many("-f --file files", "FILE", "A template's file. Repeat it for more."),
    TEMPLATES.flag("--changed", "Check the jobs and scripts that read the given files."),
    NAMED_TEMPLATES,
    TEMPLATE_COLUMN,
    *ROWS,
    *Subject.declared(),
    *dialect_options("template", "script", "job"),
    TEMPLATES.one("--each-to", "TEMPLATE", "Also check this path of expand --each-to."),
    hidden(KEEP),
    OUTPUT.flag("--force", "It is accepted so that a line of expand can be checked as it is.", hidden=True),
    REPORT.many("--window windows", "FROM,TO", "Two templates that give the start and the end of each run's data."),
    REPORT.many("--ignore", "RULES", "The names of rules to leave out.", callback=split_names),
    REPORT.one("--format", None, "The report's format.", click.Choice(["text", "json"], False), default="text"),
)
def check(format: str, **given: Any) -> None:
    r"""Checks templates, scripts and jobs: their patterns and names, and their runs over a schedule or records.

    A job is checked over its own schedule, which --from and --to cut. A folder is searched for jobs and scripts.
    The status is 1 if there is a finding.

    stampmill check '/data/{at:%Y-%m-%d/%H}' \
        --from 2024-01-01 --to 2025-01-01 --every 1h --tz America/New_York
    """
    try:
        findings = _checked(given)
    except UsageError as error:  # the status 1 would say that there are findings
        raise click.UsageError(str(error)) from None
    report = {"findings": [finding.as_dict() for finding in findings], "notes": findings.notes}
    summary = {"summary": findings.summary} if findings.summary else {}
    show(json.dumps(report | summary, indent=2) if format == "json" else str(findings))
    raise click.exceptions.Exit(1 if findings else 0)


def _checked(given: dict[str, Any]) -> Findings:
    ignored, cut = checked_rules(given["ignore"]), ScheduleOptions(given).window
    request, named, search = _targets(given)
    loaded = [*named, *search.loaded.values()]
    if given["windows"] and all(isinstance(each.subject, Template) for each in loaded):
        raise click.UsageError("--window needs named templates: give -t, or a job")
    broken = {each.name for each in named}  # of -t, only a template that does not compile is loaded under its name
    windows = [each for each in given["windows"] if broken.isdisjoint(map(str.strip, each.split(",")))]
    inputs, is_alone = _read_inputs(request, loaded), len(named) == 1 and not search.loaded

    def findings_of(one: Loaded, inputs: Inputs = inputs) -> Findings:
        if request.times.cron:  # its meaning depends on the templates' dialect
            inputs = replace(inputs, at=request.schedule(each for each in one.sources if isinstance(each, Parsed)))
        return one.findings(inputs, ignored, cut if is_alone else one.cut(*cut), windows)

    report = Findings()
    of_column = list(_of_template_column(request.subject, inputs))
    for one, own_inputs in [*((each, inputs) for each in named), *of_column]:
        report += (found := findings_of(one, own_inputs))
        report.notes += [f"{one.file}: {note}" if one.file and not is_alone else note for note in found.notes]
    loaded += (one for one, _ in of_column)
    if not given["changed"] and all(each.sources for each in loaded):
        request.subject.refuse_misspelt_variables(source for each in loaded for source in each.sources)
    return search.report(findings_of, Findings(report, report.notes), has_records=inputs.records is not None)


def _targets(given: dict[str, Any]) -> tuple[Request, list[Loaded], Search]:
    """The options that all share, what was named, and what was found in folders."""
    arguments = () if given["changed"] else given["arguments"]
    folders = list(filter(os.path.isdir, arguments))
    is_search = bool(folders or given["changed"])
    ways: list[tuple[str, Any]] = [(kind_of(each, given["dialect"]), each) for each in arguments if each not in folders]
    ways += [("file", file) for file in given["files"]]
    ways += [(name, value) for name in ("templates", "template_column", "named_job") if (value := given.pop(name))]
    if not (ways or is_search):
        raise click.UsageError("give something to check: a template's text, a file, a job, or -t")
    if not ScheduleOptions(given).has_rule and (is_search or any(way in ("job", "named_job") for way, _ in ways)):
        given = given | {"start": None, "end": None}  # they cut the jobs' own schedules, and make none
    request = Request(given | {"shares_options": True, "template_column": dict(ways).get("template_column")})
    own = [given | {way: target, "shares_options": is_search or len(ways) > 1} for way, target in ways]
    own += [] if given["each_to"] is None else [request.subject.for_each_to(given["each_to"])]
    named = [each for options in own for each in _loaded(Request(options).subject)]
    search = Search(request.subject.options, named)
    for folder in folders:
        search.add_folder(folder)
    if given["changed"]:
        search.add_changed(given["arguments"])
    return request, named, search


def _loaded(subject: Subject) -> Iterator[Loaded]:
    options = subject.options
    if subject.job:
        yield load(subject.job_file, options, subject.job, is_job=True)
    elif subject.templates:
        named = {name: load(partial(options.parse, text), options, None) for name, text in subject.templates}
        yield from (each._replace(name=name) for name, each in named.items() if not each.sources)
        if sound := {name: each.subject for name, each in named.items() if isinstance(each.subject, Template)}:
            yield Loaded(Job(sound), tuple(source for each in named.values() for source in each.sources))
    elif not subject.template_column:
        yield load(partial(subject.lone_template, needs_placeholder=True), options, subject.file)


def _read_inputs(request: Request, loaded: list[Loaded]) -> Inputs:
    """Reads every column, and only once, since the records may come from a pipe and serve many templates."""
    use = ColumnUse.union(each.subject.columns for each in loaded if isinstance(each.subject, Template | Job))
    use = replace(use, required=tuple({name.casefold(): name for name in use.required}.values()))
    opener = request.but(cron=None, start=None, end=None) if request.times.cron else request
    with open_inputs(opener, [], reads_all=True, others=[use]) as opened:
        if opened.records is None:
            return opened.inputs
        return replace(opened.inputs, records=list(opened.inputs.records) or [*record_batches(opened.records.header)])


def _of_template_column(subject: Subject, inputs: Inputs) -> Iterator[tuple[Loaded, Inputs]]:
    """Each distinct template of --template-column, with the records that have it."""
    if not (column := subject.template_column):
        return
    groups: dict[str, tuple[list[pa.RecordBatch], list[pa.Array]]] = {}
    first = 1
    for batch in inputs.records:
        rows = pa.table({"text": batch.column(column).cast(pa.large_string()), "row": arange(0, len(batch))})
        found = rows.drop_null().group_by("text", use_threads=False).aggregate([("row", "list")])
        for text, own in zip(found["text"].to_pylist(), found["row_list"], strict=True):
            batches, numbers = groups.setdefault(text, ([], []))
            batches.append(batch.take(own.values))
            numbers.append(compute.add(own.values, first))
        first += len(batch)
    if not groups:
        raise DataError("no record has a template, so nothing was checked", column=column)
    for text, (batches, numbers) in groups.items():
        loaded = load(partial(subject.options.parse, text), subject.options, None)
        own_inputs = replace(inputs, records=batches, record_numbers=pa.chunked_array(numbers))
        yield loaded._replace(name=f"the template of row {numbers[0][0]}"), own_inputs
