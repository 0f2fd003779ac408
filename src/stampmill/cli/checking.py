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

from stampmill import dialects
from stampmill.cli.inputs import open_inputs
from stampmill.cli.request import Request
from stampmill.cli.survey import Survey
from stampmill.cli.targets import field_for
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

_OWN_OPTIONS = {option.name for _, option in dialects.options()} - {"app", "workflow"}


def requests(
    arguments: tuple[str, ...], files: tuple[str, ...], given: dict[str, Any], survey: Survey, *, are_changed: bool
) -> list[Request]:
    """A request for each thing to check. If there are several, each gets only the options that apply to its kind."""
    own = {name: value for name in ("templates", "template_column", "config") if (value := given.pop(name))}
    targets: list[tuple[str, Any]] = []
    found = survey.add_changed(arguments) if are_changed else []
    for argument in () if are_changed else arguments:
        if os.path.isdir(argument):
            found += survey.add_folder(argument)
        else:
            targets.append((field_for(argument, given["dialect"]), argument))
    targets += [*(("file", file) for file in files), *own.items()]
    targets += [("file" if each.role == "script" else "job_argument", each.path) for each in found]
    each_to = given.pop("each_to")
    given["force"] = False
    if not targets and not are_changed:
        raise click.UsageError("give something to check: a template's text, a file, a job, or -t")
    has_job = any(field in ("job_argument", "config") for field, _ in targets)
    has_rule = any(given[name] for name in ("every", "cron", "rrule"))
    made = []
    for field, target in targets:
        unused: dict[str, Any] = {}
        met = survey.found.get(target) if isinstance(target, str) else None
        is_among_others = len(targets) > 1 or met is not None
        if is_among_others and field in ("job_argument", "config"):
            unused = dict.fromkeys(_OWN_OPTIONS)
        elif is_among_others and (dialect := dialects.of_suffix(str(target))):
            unused = dict.fromkeys(_OWN_OPTIONS - {option.name for option in dialect.options})
        if (has_job or met) and field not in ("job_argument", "config"):
            unused |= {"app": None, "workflow": False} | ({} if has_rule else {"start": None, "end": None})
        elif met and not dialects.named(met.dialect).options:
            unused |= {"app": None, "workflow": False}
        made.append(Request(**given | unused | {field: target}))
    if each_to is not None and made:
        made.append(made[0].for_each_to(each_to))
    return made


def checked(asked: list[Request], windows: tuple[str, ...], ignore: frozenset[str], survey: Survey) -> Findings:
    """Gives the findings of what was named. Those of what a search found go to `survey`."""
    # Every column is read, and only once, since the records may come from a pipe and serve many templates.
    first = asked[0]
    # What --cron means depends on each template's dialect, so that schedule is made later.
    opener = replace(first, cron=None, start=None, end=None) if first.cron else first
    report, compiler = Findings(), _Compiler()
    needs = compiler.columns_needed(asked) if first.records and not first.template_column else []
    with open_inputs(opener, [], reads_all=True, needs=needs) as opened:
        inputs = opened.inputs
        if opened.records is not None:
            inputs = replace(inputs, records=list(inputs.records) or [*record_batches(opened.records.header)])
    if windows and not any(request.job_path or request.templates for request in asked):
        raise click.UsageError("--window needs named templates: give -t, or a job")
    for request in asked:
        file = request.job_path or request.file
        if survey.is_read_by_another(file):
            continue
        for name, subject, own_inputs in compiler.subjects(request, inputs):
            if not survey.is_wanted(file, compiler.files_read):
                continue
            if isinstance(subject, Error):
                rule = "invalid-job" if request.job_path else "invalid-template"
                found = Findings([] if rule in ignore else [Finding.of_error(rule, subject)])
            else:
                if (len(asked) > 1 or file in survey.found) and not request.has_rule and not _has_schedule(subject):
                    request = replace(request, start=None, end=None)
                if request.cron:
                    own_inputs = replace(own_inputs, at=request.schedule(compiler.latest))
                found = _check(subject, request, own_inputs, windows, ignore)
            found[:] = [replace(each, name=each.name or name, file=each.file or file) for each in found]
            if file in survey.found:
                survey.keep(request, file, found)
            else:
                report += found
                report.notes += [f"{file}: {note}" if file and len(asked) > 1 else note for note in found.notes]
    if compiler.has_read_all:
        first.refuse_misspelt_variables(compiler.readers)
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
        elif request.templates:
            named = {name: self._compiled(request, text) for name, text in request.templates}
            yield from ((name, each, inputs) for name, each in named.items() if isinstance(each, Error))
            if sound := {name: each for name, each in named.items() if isinstance(each, Template)}:
                yield None, Job(sound), inputs
        elif request.template_column:
            if not (by_template := _by_template(inputs.records, request.template_column)):
                raise DataError("no record has a template, so nothing was checked", column=request.template_column)
            for text, (numbers, records) in by_template.items():
                own = replace(inputs, records=records, record_numbers=pa.chunked_array(numbers))
                yield f"the template of row {numbers[0][0]}", self._compiled(request, text), own
        else:
            yield None, self._compiled(request), inputs

    def _compiled(self, request: Request, text: str | None = None) -> Template | Job | Error:
        """Compiles `text`, or without one the request's job or lone template."""
        try:
            if request.job_path:
                # The report shows none of the job's values, and has notes on its sub-workflows.
                with warnings.catch_warnings(action="ignore", category=MaskingWarning), recorded() as read:
                    warnings.simplefilter("ignore", UnopenedWarning)
                    self.files_read[request.job_path] = read
                    self.readers.append(file := request.job_file())
                read.update(file.files)
                return request.loaded_job(file)
            with warnings.catch_warnings(action="ignore", category=OtherSyntaxWarning):  # it is a finding too
                parsed = request.lone_template(needs_placeholder=True) if text is None else request.options.parse(text)
            self.readers.append(parsed)
            if request.file:
                self.files_read[request.file] = set(parsed.files)
            self.latest += [parsed] * (not request.template_column)
            return request.template(parsed)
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
    given = (inputs.records, inputs.at, inputs.at_format, inputs.at_unit, inputs.tz_column, request.thread_count)
    if isinstance(subject, Template):
        settings = Inputs(*given, record_numbers=inputs.record_numbers)
        return subject.check_inputs(settings, ignore)
    start, end = (None, None) if request.has_rule else (request.start, request.end)
    if len(subject.templates) < len(request.templates):  # an end of a window may be the one that did not compile
        windows = tuple(each for each in windows if set(map(str.strip, each.split(","))) <= set(subject.templates))
    return subject.check(*given, start=start, end=end, windows=windows, ignore=ignore)
