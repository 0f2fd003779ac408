"""Checks all the jobs and scripts beneath a folder, whether or not they compile, and sums up the findings."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from glob import escape, glob
from itertools import chain
from typing import NamedTuple, Unpack

import webencodings

from stampmill import dialects
from stampmill.compiler.diagnostics import INVALID_JOB, INVALID_TEMPLATE, Finding, Findings, RunsLeftOut, counted
from stampmill.compiler.parsed import Parsed
from stampmill.dialects import DialectName
from stampmill.dialects.common.detection import OtherSyntaxWarning
from stampmill.dialects.common.dialect import Dialect, Role
from stampmill.dialects.common.discovery import files_beneath, recognise
from stampmill.dialects.common.sources import files_read
from stampmill.errors import DataError, Error, MaskingWarning, TemplateError, UsageError, list_some, shown
from stampmill.job import Job, LoadedJob, compiled
from stampmill.jobs.model import JobFile, JobPart, NoJobError, UnopenedWarning
from stampmill.records.inputs import Inputs
from stampmill.runtime.options import CompileOptions, FilePath, Options
from stampmill.template import Template
from stampmill.time.moments import When

_BYTES_SEARCHED = 1 << 16  # of a file that is no job, for a placeholder
# The braces of documents, styles and programs in these languages are their own.
_NO_TEMPLATE = (".md", ".rst", ".html", ".css", ".js", ".jsx", ".ts", ".tsx", ".java", ".scala", ".go", ".rs", ".c")
_Cut = tuple[When | None, When | None]


def check(
    folder: FilePath,
    *,
    start: When | None = None,
    end: When | None = None,
    ignore: str | Iterable[str] = (),
    dialect: DialectName | None = None,
    env: str | None = None,
    **options: Unpack[CompileOptions],
) -> Findings:
    """What `stampmill check` finds in the jobs and scripts beneath a folder, or in those of one `dialect`.

    Each job is checked over its own schedule, from `start` and before `end`. `ignore` names rules to leave out.
    """
    from stampmill.checks.rules import checked_rules

    if not isinstance(folder, str | os.PathLike) or not os.path.isdir(folder):
        raise UsageError(f"{shown(folder)} is not a folder", hint="for one file, use load_job or compile_file")
    ignored, shared = checked_rules(ignore), Options(dialect, env=env, **options)
    shared.settings = replace(shared.settings, shares_options=True)
    search = Search(shared)
    search.add_folder(os.fspath(folder))
    return search.report(lambda loaded: loaded.findings(Inputs(), ignored, loaded.cut(start, end)), Findings())


class Loaded(NamedTuple):
    """A template or a job to check, or the finding that it does not compile."""

    subject: Template | Job | Finding
    sources: tuple[Parsed | JobFile, ...] = ()
    file: str | None = None
    name: str | None = None
    files_read: frozenset[str] = frozenset()  # their real paths, even if it then failed
    why_no_job: str = ""  # of a file that only looks like a job's

    @property
    def parts(self) -> list[JobPart]:
        return [part for each in self.sources if isinstance(each, JobFile) for part in each.parts]

    def cut(self, start: When | None, end: When | None) -> _Cut:
        """Among several things to check, a start and an end apply only to the jobs that have a schedule."""
        has_schedule = isinstance(self.subject, LoadedJob) and any(job.schedule for job in self.subject.parts.values())
        return (start, end) if has_schedule else (None, None)

    def findings(self, inputs: Inputs, ignored: frozenset[str], cut: _Cut, windows: Iterable[str] = ()) -> Findings:
        if isinstance(self.subject, Finding):
            found = Findings([self.subject])
        elif isinstance(self.subject, Template):
            found = self.subject.check_inputs(inputs, ignored)
        else:
            try:
                found = self.subject.check_inputs(inputs, ignored, start=cut[0], end=cut[1], windows=windows)
            except (TemplateError, DataError) as error:
                # A job's own records and rules are read only now. A fault that names no file is the caller's.
                if not error.file:
                    raise
                found = Findings([Finding.of_error(INVALID_JOB, error)])
        placed = (replace(each, name=each.name or self.name, file=each.file or self.file) for each in found)
        return Findings((each for each in placed if each.rule not in ignored), found.notes)


def load(read: Callable[[], Parsed | JobFile], options: Options, file: str | None, *, is_job: bool = False) -> Loaded:
    options.settings = replace(options.settings, is_for_check=True)
    with warnings.catch_warnings(), files_read() as paths:
        for category in MaskingWarning, UnopenedWarning, OtherSyntaxWarning:  # the report says what matters of these
            warnings.simplefilter("ignore", category)
        try:
            source = read()
            loaded = Loaded(compiled(source, options.escape, options.engine), (source,), file)
        except UsageError:  # of an option, which is as wrong for the next file
            raise
        except Error as error:
            finding = Finding.of_error(INVALID_JOB if is_job else INVALID_TEMPLATE, error)
            loaded = Loaded(finding, file=file, why_no_job=error.cause * isinstance(error, NoJobError))
    return loaded._replace(files_read=frozenset(map(os.path.realpath, paths)))


class Search:
    """The jobs and scripts that were found in folders, and not named."""

    def __init__(self, options: Options, named: Iterable[Loaded] = ()) -> None:
        self.loaded: dict[str, Loaded] = {}
        self._options, self._named = options, named
        self._roles: dict[str, Role] = {}
        self._notes: list[str] = []
        self._paths: list[str] = []  # of all the files in the folders
        self._own_jobs: set[str] = set()  # of the folders that were named
        self._without_jobs: dict[str, Findings] = {}
        self._is_used = False
        self._parts = [part for each in named for part in each.parts]  # of all jobs, since one may wait for another

    def add_folder(self, folder: str) -> None:
        paths = files_beneath(folder, self._notes)
        # The file that makes a folder a job is one whatever it holds, since -D may give it what it lacks.
        entries = (name for each in self._dialects if each.jobs for name in each.jobs.in_folder)
        own = (os.path.join(folder, name).removeprefix(f".{os.sep}") for name in entries)
        self._roles |= dict.fromkeys(own_job := [path for path in own if path in paths][:1], "job")
        self._own_jobs.update(own_job)
        self._add(paths)
        self._paths += paths
        if self._roles.keys().isdisjoint(paths):
            raise UsageError(f"there is no job or script beneath {folder}", hint="; ".join(self._passed_over()) or None)

    def add_changed(self, paths: Iterable[str]) -> None:
        """Keeps the jobs and scripts that are one of these files or read one."""
        changed = {os.path.realpath(path): path for path in paths}
        others = (path for path in files_beneath(os.curdir, self._notes) if os.path.realpath(path) not in changed)
        self._add([*changed.values(), *others])
        self._without_jobs = {}
        self.loaded = {path: each for path, each in self.loaded.items() if not each.files_read.isdisjoint(changed)}

    @property
    def _dialects(self) -> list[Dialect]:
        return [each for each in dialects.every() if self._options.dialect in (None, each.name)]

    def _add(self, paths: list[str]) -> None:
        """A script or an application that another file reads is checked there, with the values that it gets."""
        self._is_used, known, options = True, self._dialects, self._options
        for path in paths:
            if path not in self._roles and (found := recognise(path, known)) and found.role != "piece":
                self._roles[path] = found.role
            if path in self._roles:
                is_job = self._roles[path] != "script"
                read = options.load if is_job else partial(options.parse_file, keeps_last_line_end=False)
                self.loaded[path] = load(partial(read, path), options, path, is_job=is_job)
        self._parts = list(dict.fromkeys(chain(self._parts, *(each.parts for each in self.loaded.values()))))
        parts = {other for path, each in self.loaded.items() for other in each.files_read - {os.path.realpath(path)}}
        for path in [path for path, each in self.loaded.items() if each.why_no_job]:
            why, _ = self.loaded.pop(path).why_no_job, self._roles.pop(path)
            self._without_jobs |= {} if os.path.realpath(path) in parts else {path: Findings((), [why])}
        for path in [path for path in self.loaded if self._roles[path] != "job" and os.path.realpath(path) in parts]:
            del self.loaded[path]

    def _passed_over(self) -> list[str]:
        """A note for each suffix on the files that have placeholders, though no job or script reads them."""
        read = {path for each in (*self._named, *self.loaded.values()) for path in each.files_read}
        by_suffix: dict[str, list[str]] = {}
        for path in dict.fromkeys(self._paths):
            if os.path.realpath(path) not in read and _has_placeholders(path):
                by_suffix.setdefault(os.path.splitext(path)[1].lower(), []).append(path)
        return [
            f"passed over {counted(len(files), 'file')} with placeholders that no job or script reads: "
            + list_some(files)
            for files in by_suffix.values()
        ]

    def report(self, check: Callable[[Loaded], Findings], named: Findings, *, has_records: bool = False) -> Findings:
        """The findings of what was `named` and of what was found, with a summary."""
        for each in self._named:
            named = self._with_sensors(named, each, check)
        if not self._is_used:
            return named
        self._notes += (*self._passed_over(), *_merged_notes(self._without_jobs))
        reports = {path: self._excused(path, check(each), has_records) for path, each in self.loaded.items()}
        reports = {path: self._with_sensors(reports[path], each, check) for path, each in self.loaded.items()}
        if len(reports) == 1 and reports.keys() == self._own_jobs and not (named or named.notes):
            [only] = reports.values()
            return Findings(only, [*only.notes, *self._notes])
        findings = [*named, *_merged(reports)]
        kinds = Counter("script" if self._roles[path] == "script" else "job" for path in reports)
        checked = " and ".join(counted(kinds[kind], kind) for kind in ("job", "script") if kinds[kind])
        summary = f"no findings in {checked}" if checked else "no job or script reads these files"
        if rules := Counter(each.rule for each in findings).most_common():
            faulty = f"{sum(map(bool, reports.values())):,} of " * (len(reports) > 1)
            where = "" if named else f" in {faulty}{checked}"
            summary = f"{counted(len(findings), 'finding')}{where}: {', '.join(f'{n:,} {rule}' for rule, n in rules)}"
        return Findings(findings, [*named.notes, *self._notes, *_merged_notes(reports)], summary)

    def _with_sensors(self, found: Findings, job: Loaded, check: Callable[[Loaded], Findings]) -> Findings:
        from stampmill.checks.rules import distinct_findings
        from stampmill.checks.schedule_faults import find_missed_runs

        missed = find_missed_runs(job.parts, self._parts)
        kept = [each for finding in missed for each in check(Loaded(finding, file=job.file))]
        return Findings(distinct_findings([*found, *kept]) if kept else found, [*found.notes, *missed.notes])

    def _excused(self, path: str, findings: Findings, has_records: bool) -> Findings:
        """Leaves out the undefined names that are so on purpose."""
        kept, subject = [each for each in findings if not each.lacks_a_value], self.loaded[path].subject
        if len(kept) == len(findings):
            return findings
        if self._roles[path] == "application":
            return Findings(kept, ["no job here gives its names their values, so it was checked only in part"])
        if isinstance(subject, Template) and not has_records and (table := _table_with(subject.variables, path)):
            return Findings(kept, [f"its undefined names are columns of {table}"])
        return findings


def _has_placeholders(path: str) -> bool:
    if os.path.isfile(path) and not os.path.basename(path).startswith(".") and not path.endswith(_NO_TEMPLATE):
        with suppress(OSError), open(path, "rb") as file:
            text, _ = webencodings.decode(file.read(_BYTES_SEARCHED), "utf-8")
            is_python = path.endswith(".py") and "{{" not in text  # its single braces are the program's own
            return "\0" not in text and not is_python and dialects.has_marks(text)
    return False


def _merged(reports: Mapping[str, Findings]) -> Iterator[Finding]:
    """Yields each finding once, though several jobs may share the file at fault, and names those jobs."""
    shared: dict[object, tuple[Finding, dict[str, None]]] = {}
    for path, report in reports.items():
        for finding in report:
            key = finding.rule, finding.message, finding.span or (path, finding.name)
            shared.setdefault(key, (finding, {}))[1][path] = None
    for finding, paths in shared.values():
        is_elsewhere = finding.span and finding.span.source.name not in paths
        yield replace(finding, examples=(*finding.examples, f"for {list_some(paths)}")) if is_elsewhere else finding


def _merged_notes(reports: Mapping[str, Findings]) -> Iterator[str]:
    """A note that several jobs share is given once. Most real jobs run for ever, and leave out their later runs."""
    shared: dict[str, dict[str, str]] = {}
    for path, note in ((path, note) for path, report in reports.items() for note in report.notes):
        shared.setdefault("" if isinstance(note, RunsLeftOut) else note, {})[path] = note
    for key, notes in shared.items():
        if key or len(notes) == 1:
            yield f"{list_some(list(notes))}: {next(iter(notes.values()))}"
        else:
            yield f"the later runs of {counted(len(notes), 'job')} {RunsLeftOut.ADVICE}"


def _table_with(names: tuple[str, ...], script: str) -> str | None:
    """A file in the script's folder or the one above that has a column for each name, as `expand` would read it."""
    from stampmill.io.formats import format_of
    from stampmill.io.read.names import Projection, name_key
    from stampmill.io.read.reader import RecordSource
    from stampmill.io.read.records import open_records

    for folder in os.path.dirname(script), os.path.normpath(os.path.join(script, os.pardir, os.pardir)):
        for table in filter(os.path.isfile, sorted(glob(os.path.join(escape(folder), "*.[cCtT][sS][vV]")))):
            source = RecordSource(table, format_of(table, table[-3:].lower()))
            opened = open_records([source], Projection(names), lambda *_: None)
            with suppress(Error), warnings.catch_warnings(action="ignore"), opened as records:
                if names and set(map(name_key, names)) <= set(map(name_key, records.header.schema.names)):
                    return os.path.normpath(table)
    return None
