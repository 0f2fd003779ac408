"""`stampmill check`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import click

from stampmill.checks.rules import checked_rules
from stampmill.cli.mistakes import kind_of
from stampmill.cli.options import OUTPUT, REPORT, TEMPLATES, command, dialect_options, hidden, split_names
from stampmill.cli.request import KEEP, ROWS, Request, ScheduleOptions
from stampmill.cli.subject import NAMED_TEMPLATES, TEMPLATE_COLUMN, Subject
from stampmill.cli.terminal import show
from stampmill.compiler.diagnostics import Finding, Findings
from stampmill.compiler.parsed import Parsed
from stampmill.errors import DataError, UsageError
from stampmill.folder_check import Loaded, Search, load
from stampmill.job import Job
from stampmill.records.inputs import Inputs
from stampmill.template import Template

_EXAMPLE = r"""
stampmill check '/data/{at:%Y-%m-%d/%H}' \
    --from 2024-01-01 --to 2025-01-01 --every 1h --tz America/New_York
"""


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
    example=_EXAMPLE,
)
def check(format: str, **given: Any) -> None:
    """Checks templates, scripts and jobs: their patterns and names, and their runs over a schedule or records.

    A job is checked over its own schedule, which --from and --to cut. A folder is searched for jobs and scripts.
    The status is 1 if there is a finding.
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
    ignored, windows, arguments = checked_rules(given["ignore"]), given["windows"], given["arguments"]
    folders = [] if given["changed"] else list(filter(os.path.isdir, arguments))
    is_search = bool(folders or given["changed"])
    others = [] if given["changed"] else [each for each in arguments if each not in folders]
    targets: list[tuple[str, Any]] = [(kind_of(each, given["dialect"]), each) for each in others]
    targets += [("file", file) for file in given["files"]]
    targets += [(name, value) for name in ("templates", "template_column", "named_job") if (value := given.pop(name))]
    if not (targets or is_search):
        raise click.UsageError("give something to check: a template's text, a file, a job, or -t")
    # Without a rule, --from and --to cut the jobs' own schedules, and are nothing to the other things to check.
    start, end = ScheduleOptions(given).window
    if (start or end) and (is_search or any(field in ("job", "named_job") for field, _ in targets)):
        given |= {"start": None, "end": None}
    is_shared = is_search or len(targets) > 1
    request = Request(given | {"shares_options": True, "template_column": dict(targets).get("template_column")})
    subjects = [Request(given | {field: target, "shares_options": is_shared}).subject for field, target in targets]
    if given["each_to"] is not None:
        subjects.append(Request(request.subject.for_each_to(given["each_to"])).subject)
    search = Search(request.subject.options)
    for folder in folders:
        search.add_folder(folder)
    if given["changed"]:
        search.add_changed(arguments)
    named = [each for subject in subjects for each in _loaded(subject)]
    search.named_files.update(*(each.files_read for each in named))
    everything = [*named, *search.loaded.values()]
    if windows and all(isinstance(each.subject, Template) for each in everything):
        raise click.UsageError("--window needs named templates: give -t, or a job")
    inputs = _read_inputs(request, everything)
    broken = {each.name for each in named}  # of -t, only a template that does not compile is loaded under its name

    def check_one(inputs: Inputs, loaded: Loaded, subject: Template | Job) -> Findings:
        if request.times.cron:  # its meaning depends on the templates' dialect
            inputs = replace(inputs, at=request.schedule(each for each in loaded.sources if isinstance(each, Parsed)))
        if isinstance(subject, Template):
            return subject.check_inputs(inputs, ignored)
        first, last = (start, end) if loaded.has_schedule or not is_shared else (None, None)
        own = [each for each in windows if broken.isdisjoint(map(str.strip, each.split(",")))]
        rows = inputs.records, inputs.at, inputs.at_format, inputs.at_unit, inputs.tz_column, inputs.threads
        return subject.check(*rows, start=first, end=last, windows=own, ignore=ignored)

    checks = [*((each, inputs) for each in named), *_of_template_column(request.subject, inputs)]
    findings, notes = list[Finding](), list[str]()
    for loaded, own_inputs in checks:
        findings += (found := loaded.findings(partial(check_one, own_inputs), ignored))
        notes += [f"{loaded.file}: {note}" if loaded.file and is_shared else note for note in found.notes]
    everything += (each for each, _ in checks[len(named) :])
    if not given["changed"] and all(each.sources for each in everything):
        request.subject.refuse_misspelt_variables(source for each in everything for source in each.sources)
    check_found = partial(Loaded.findings, check=partial(check_one, inputs), ignored=ignored)
    return search.report(check_found, Findings(findings, notes), has_records=inputs.records is not None)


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
    from stampmill.cli.inputs import open_inputs
    from stampmill.records.arrow import record_batches

    names = (name for each in loaded if isinstance(each.subject, Template | Job) for name in each.subject.variables)
    needs = list({name.casefold(): name for name in names}.values())  # a file's header is found by these
    opener = request.but(cron=None, start=None, end=None) if request.times.cron else request
    with open_inputs(opener, [], reads_all=True, needs=needs) as opened:
        if opened.records is None:
            return opened.inputs
        return replace(opened.inputs, records=list(opened.inputs.records) or [*record_batches(opened.records.header)])


def _of_template_column(subject: Subject, inputs: Inputs) -> Iterator[tuple[Loaded, Inputs]]:
    """Each distinct template of --template-column, with the records that have it."""
    import pyarrow as pa
    from pyarrow import compute

    if not (column := subject.template_column):
        return
    groups: dict[str, tuple[list[pa.RecordBatch], list[pa.Array]]] = {}
    first = 1
    for batch in inputs.records:
        rows = pa.table({"text": batch.column(column).cast(pa.large_string()), "row": pa.arange(0, len(batch))})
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
