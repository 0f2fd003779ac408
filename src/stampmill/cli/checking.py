"""The work of `stampmill check`: each of many templates and jobs in turn, whether or not it compiles."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import click
import pyarrow as pa
from pyarrow import compute

from stampmill.cli.inputs import open_inputs
from stampmill.cli.mistakes import kind_of
from stampmill.cli.request import Request
from stampmill.cli.survey import Survey
from stampmill.compiler.diagnostics import Finding, Findings
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.detection import OtherSyntaxWarning
from stampmill.errors import DataError, Error, MaskingWarning, UsageError
from stampmill.job import Job, LoadedJob
from stampmill.jobs.model import JobFile, UnopenedWarning
from stampmill.jobs.reading import recorded
from stampmill.records.arrow import record_batches
from stampmill.records.inputs import Inputs
from stampmill.template import Template

_JOBS = ("job", "named_job")


def requests(
    arguments: tuple[str, ...], files: tuple[str, ...], given: dict[str, Any], survey: Survey, *, are_changed: bool
) -> list[Request]:
    """A request for each thing to check. If there are several, each gets only the options that apply to its kind."""
    own = {name: value for name in ("templates", "template_column", "named_job") if (value := given.pop(name))}
    targets: list[tuple[str, Any]] = []
    found = survey.add_changed(arguments) if are_changed else []
    for argument in () if are_changed else arguments:
        if os.path.isdir(argument):
            found += survey.add_folder(argument)
        else:
            targets.append((kind_of(argument, given["dialect"]), argument))
    targets += [*(("file", file) for file in files), *own.items()]
    targets += [("file" if each.role == "script" else "job", each.path) for each in found]
    each_to = given.pop("each_to")
    if not targets and not are_changed:
        raise click.UsageError("give something to check: a template's text, a file, a job, or -t")
    has_job = any(field in _JOBS for field, _ in targets)
    has_rule = any(given[name] for name in ("every", "cron", "rrule"))
    made = []
    for field, target in targets:
        met = survey.found.get(target) if isinstance(target, str) else None
        changes = {field: target, "shares_options": len(targets) > 1 or met is not None}
        if (has_job or met) and field not in _JOBS and not has_rule:
            changes |= {"start": None, "end": None}
        made.append(Request(given | changes))
    if each_to is not None and made:
        made.append(Request(made[0].subject.for_each_to(each_to)))
    return made


def checked(asked: list[Request], windows: tuple[str, ...], ignore: frozenset[str], survey: Survey) -> Findings:
    """Gives the findings of what was named. Those of what a search found go to `survey`."""
    # Every column is read, and only once, since the records may come from a pipe and serve many templates.
    first = asked[0]
    # What --cron means depends on each template's dialect, so that schedule is made later.
    opener = first.but(cron=None, start=None, end=None) if first.times.cron else first
    report, compiler = Findings(), _Compiler()
    needs = compiler.columns_needed(asked) if first.input.records and not first.subject.template_column else []
    with open_inputs(opener, [], reads_all=True, needs=needs) as opened:
        inputs = opened.inputs
        if opened.records is not None:
            inputs = replace(inputs, records=list(inputs.records) or [*record_batches(opened.records.header)])
    if windows and not any(request.subject.job or request.subject.templates for request in asked):
        raise click.UsageError("--window needs named templates: give -t, or a job")
    for request in asked:
        file = request.subject.job or request.subject.file
        if survey.is_read_by_another(file):
            continue
        for name, subject, own_inputs in compiler.subjects(request, inputs):
            if not survey.is_wanted(file, compiler.files_read):
                continue
            if isinstance(subject, Error):
                rule = "invalid-job" if request.subject.job else "invalid-template"
                found = Findings([] if rule in ignore else [Finding.of_error(rule, subject)])
            else:
                if (
                    (len(asked) > 1 or file in survey.found)
                    and not request.times.has_rule
                    and not _has_schedule(subject)
                ):
                    request = request.but(start=None, end=None)
                if request.times.cron:
                    own_inputs = replace(own_inputs, at=request.schedule(compiler.latest))
                found = _check(subject, request, own_inputs, windows, ignore)
            found[:] = [replace(each, name=each.name or name, file=each.file or file) for each in found]
            if file in survey.found:
                survey.keep(request, file, found)
            else:
                report += found
                report.notes += [f"{file}: {note}" if file and len(asked) > 1 else note for note in found.notes]
    if compiler.has_read_all:
        first.subject.refuse_misspelt_variables(compiler.readers)
    report.notes = list(dict.fromkeys(report.notes))
    return report


def _has_schedule(subject: Template | Job) -> bool:
    return isinstance(subject, LoadedJob) and any(part.schedule for part in subject.parts.values())


class _Compiler:
    """Compiles what each request names. A template or a job that does not compile gives its error, for a finding."""

    def __init__(self) -> None:
        self.files_read: dict[str, set[str]] = {}  # by each job or file, even if it then failed
        self.readers: list[Parsed | JobFile] = []
        self.latest: list[Parsed] = []  # the templates of the request in hand
        self.has_read_all = True
        self._early: dict[int, tuple[list[tuple[str | None, Template | Job | Error, Inputs]], list[Parsed]]] = {}

    def columns_needed(self, asked: list[Request]) -> list[str]:
        """Compiles ahead of `subjects`, since a file's header is found by the columns that the templates need."""
        self._early = {id(request): (list(self.subjects(request, Inputs())), self.latest) for request in asked}
        subjects = (subject for found, _ in self._early.values() for _, subject, _ in found)
        names = (name for subject in subjects if not isinstance(subject, Error) for name in subject.variables)
        return list({name.casefold(): name for name in names}.values())

    def subjects(self, request: Request, inputs: Inputs) -> Iterator[tuple[str | None, Template | Job | Error, Inputs]]:
        self.latest = []
        if early := self._early.pop(id(request), None):
            found, self.latest = early
            yield from ((name, subject, inputs) for name, subject, _ in found)
        elif request.subject.templates:
            named = {name: self._compiled(request, text) for name, text in request.subject.templates}
            yield from ((name, each, inputs) for name, each in named.items() if isinstance(each, Error))
            if sound := {name: each for name, each in named.items() if isinstance(each, Template)}:
                yield None, Job(sound), inputs
        elif request.subject.template_column:
            if not (by_template := _by_template(inputs.records, request.subject.template_column)):
                raise DataError(
                    "no record has a template, so nothing was checked", column=request.subject.template_column
                )
            for text, (numbers, records) in by_template.items():
                own = replace(inputs, records=records, record_numbers=pa.chunked_array(numbers))
                yield f"the template of row {numbers[0][0]}", self._compiled(request, text), own
        else:
            yield None, self._compiled(request), inputs

    def _compiled(self, request: Request, text: str | None = None) -> Template | Job | Error:
        """Compiles `text`, or without one the request's job or lone template."""
        try:
            if request.subject.job:
                # The report shows none of the job's values, and has notes on its sub-workflows.
                with warnings.catch_warnings(action="ignore", category=MaskingWarning), recorded() as read:
                    warnings.simplefilter("ignore", UnopenedWarning)
                    self.files_read[request.subject.job] = read
                    self.readers.append(file := request.subject.job_file())
                read.update(file.files)
                return LoadedJob(file, request.subject.escape, request.subject.engine)
            with warnings.catch_warnings(action="ignore", category=OtherSyntaxWarning):  # it is a finding too
                parsed = (
                    request.subject.lone_template(needs_placeholder=True)
                    if text is None
                    else request.subject.options.parse(text)
                )
            self.readers.append(parsed)
            if request.subject.file:
                self.files_read[request.subject.file] = set(parsed.files)
            self.latest += [parsed] * (not request.subject.template_column)
            return Template(parsed, request.subject.escape, request.subject.engine)
        except UsageError:  # of an option, which is as wrong for the next file
            raise
        except Error as error:
            self.has_read_all = False
            return error


class _Records(NamedTuple):
    numbers: list[pa.Array]  # their rows in the file, from 1
    batches: list[pa.RecordBatch]


def _by_template(batches: list[pa.RecordBatch], column: str) -> dict[str, _Records]:
    """For each distinct template of a column, the records that have it."""
    found: dict[str, _Records] = {}
    rows_before = 0
    for batch in batches:
        rows = pa.table({"text": batch.column(column).cast(pa.large_string()), "row": pa.arange(0, len(batch))})
        groups = rows.drop_null().group_by("text", use_threads=False).aggregate([("row", "list")])
        for text, own in zip(groups["text"].to_pylist(), groups["row_list"], strict=True):
            numbers, records = found.setdefault(text, _Records([], []))
            numbers.append(compute.add(own.values, rows_before + 1))
            records.append(batch.take(own.values))
        rows_before += len(batch)
    return found


def _check(
    subject: Template | Job, request: Request, inputs: Inputs, windows: tuple[str, ...], ignore: frozenset[str]
) -> Findings:
    given = (inputs.records, inputs.at, inputs.at_format, inputs.at_unit, inputs.tz_column, request.threads)
    if isinstance(subject, Template):
        settings = Inputs(*given, record_numbers=inputs.record_numbers)
        return subject.check_inputs(settings, ignore)
    start, end = request.times.window
    if len(subject.templates) < len(
        request.subject.templates
    ):  # an end of a window may be the one that did not compile
        windows = tuple(each for each in windows if set(map(str.strip, each.split(","))) <= set(subject.templates))
    return subject.check(*given, start=start, end=end, windows=windows, ignore=ignore)
