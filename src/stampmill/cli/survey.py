"""The part of `stampmill check` that deals with folders and changed files: what to check, and how to sum it up."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from glob import escape, glob
from itertools import islice

import click

from stampmill.checks.horizon import RUNS_LEFT_OUT
from stampmill.cli.folders import Found, classify, search
from stampmill.cli.inputs import open_inputs
from stampmill.cli.request import Request
from stampmill.compiler.diagnostics import Finding, Findings, counted
from stampmill.errors import Error

_UNDEFINED = " is not defined"
_MOST_TABLES = 10  # beside one script
_JOBS_NAMED = 3

FilesRead = Mapping[str, Iterable[str]]  # for each job or script, the files that compiling it read


class Survey:
    """The jobs and scripts that were found, and not named, with the findings of each."""

    def __init__(self, dialect: str | None) -> None:
        self._dialect = dialect
        self._changed: set[str] | None = None
        self._reports: dict[str, Findings] = {}
        self._readers: dict[str, set[str]] = {}  # for each real path, the other jobs and scripts that read it
        self._notes: list[str] = []
        self._own_jobs: set[str] = set()  # of the folders that were named
        self.found: dict[str, Found] = {}

    def _take(self, candidates: Iterable[Found]) -> list[Found]:
        """Gives those that are new and can be checked. An application comes after the jobs that may run it."""
        taken = [each for each in candidates if each.role != "piece" and self._dialect in (None, each.dialect)]
        new = {each.path: each for each in taken if each.path not in self.found}
        self.found |= new
        return sorted(new.values(), key=lambda each: each.role == "application")

    def add_folder(self, folder: str) -> list[Found]:
        found = search(folder, self._notes)
        own = os.path.join(folder, "job.properties").removeprefix(f".{os.sep}")
        if os.path.isfile(own):  # it is a job even if -D gives its application's path
            self._own_jobs.add(own)
            found = [Found(own, "oozie", "job"), *(each for each in found if each.path != own)]
        if not any(each.role != "piece" and self._dialect in (None, each.dialect) for each in found):
            raise click.UsageError(f"there is no job or script beneath {folder}")
        return self._take(found)

    def add_changed(self, paths: Iterable[str]) -> list[Found]:
        """Gives the jobs and scripts beneath the working folder that may read one of these files."""
        self._changed = set(map(os.path.realpath, paths))
        own = {os.path.realpath(each.path): each for each in filter(None, map(classify, paths))}
        readers = {each.dialect for each in own.values() if each.role != "job"}
        others = (each for each in (search(os.curdir, self._notes) if readers else ()) if each.dialect in readers)
        return self._take([*own.values(), *(each for each in others if os.path.realpath(each.path) not in own)])

    def is_read_by_another(self, path: str | None) -> bool:
        """Whether it is a part of a job or a script, so that it is checked with the values that this gives it."""
        found = self.found.get(path or "")
        return found is not None and found.role != "job" and os.path.realpath(found.path) in self._readers

    def is_wanted(self, path: str | None, files_read: FilesRead) -> bool:
        """Notes the files that a job or a script read, and tells whether to check it."""
        if path is None:
            return True
        own, read = os.path.realpath(path), set(map(os.path.realpath, files_read.get(path, ())))
        for other in read - {own}:
            self._readers.setdefault(other, set()).add(path)
        return self._changed is None or path not in self.found or not self._changed.isdisjoint({own, *read})

    def keep(self, request: Request, path: str, findings: Findings) -> None:
        role = self.found[path].role
        if role == "application" and any(_UNDEFINED in str(each) for each in findings):
            kept = [each for each in findings if _UNDEFINED not in str(each)]
            findings = Findings(kept, ["no job here gives its names their values, so it was checked only in part"])
        elif role == "script" and not request.input.records:
            findings = _without_columns_nearby(path, findings)
        self._reports[path] = findings

    def finish(self, named: Findings) -> tuple[Findings, str | None]:
        """Adds the findings of what was found to those of what was named, and gives them with their summary."""
        reports = {path: report for path, report in self._reports.items() if not self.is_read_by_another(path)}
        if self._changed is None and not self.found:
            return named, None
        if len(reports) == 1 and reports.keys() == self._own_jobs and not (named or named.notes or self._notes):
            return next(iter(reports.values())), None  # the folder is just one job
        report = Findings([*named, *_merge(reports)], [*named.notes, *self._notes, *_merge_notes(reports)])
        kinds = Counter("script" if self.found[path].role == "script" else "job" for path in reports)
        checked = " and ".join(counted(kinds[kind], kind) for kind in ("job", "script") if kinds[kind])
        if not report:
            return report, f"no findings in {checked}" if checked else "no job or script reads these files"
        rules = ", ".join(f"{count:,} {rule}" for rule, count in Counter(each.rule for each in report).most_common())
        faulty = sum(map(bool, reports.values()))
        where = "" if named else f" in {faulty:,} of {checked}" if len(reports) > 1 else f" in {checked}"
        return report, f"{counted(len(report), 'finding')}{where}: {rules}"


def _merge(reports: Mapping[str, Findings]) -> Iterator[Finding]:
    """Yields each finding once, though several jobs may share the file at fault, and names those jobs."""
    shared: dict[object, tuple[Finding, dict[str, None]]] = {}
    for path, report in reports.items():
        for finding in report:
            key = finding.rule, finding.message, finding.span or (path, finding.name)
            shared.setdefault(key, (finding, {}))[1][path] = None
    for finding, paths in shared.values():
        if finding.span and finding.span.source.name not in paths:
            more = f" and {len(paths) - _JOBS_NAMED:,} more" if len(paths) > _JOBS_NAMED else ""
            yield replace(finding, examples=(*finding.examples, f"for {', '.join(islice(paths, _JOBS_NAMED))}{more}"))
        else:
            yield finding


def _merge_notes(reports: Mapping[str, Findings]) -> Iterator[str]:
    """Most real jobs run for ever, so one note serves for all whose later runs were left out."""
    cut = [path for path, report in reports.items() if any(note.endswith(RUNS_LEFT_OUT) for note in report.notes)]
    for path, report in reports.items():
        yield from (f"{path}: {note}" for note in report.notes if len(cut) < 2 or not note.endswith(RUNS_LEFT_OUT))
    if len(cut) > 1:
        yield f"the later runs of {counted(len(cut), 'job')} {RUNS_LEFT_OUT}"


def _without_columns_nearby(path: str, findings: Findings) -> Findings:
    """A script that is expanded over a table leaves names undefined on purpose, and that table is kept beside it."""
    undefined = {each.message.casefold() for each in findings if each.rule == "undefined-name"}
    folders = [os.path.dirname(path), os.path.normpath(os.path.join(path, os.pardir, os.pardir))] if undefined else []
    tables = (table for folder in folders for table in sorted(glob(os.path.join(escape(folder), "*.[ct]sv"))))
    for table in islice(filter(os.path.isfile, tables), _MOST_TABLES):
        if columns := undefined & {f"{name!r}{_UNDEFINED}".casefold() for name in _header_of(table)}:
            kept = (each for each in findings if each.message.casefold() not in columns)
            return Findings(kept, [f"its undefined names were compared with the columns of {table}"])
    return findings


def _header_of(table: str) -> list[str]:
    try:
        with open_inputs(Request({"records": (table,)}), [], reads_all=True) as opened:
            assert opened.records
            return list(opened.records.header.schema.names)
    except Error:
        return []
