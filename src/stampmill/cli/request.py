"""What a command was asked, and the templates, jobs and instants that this makes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import click

import stampmill
from stampmill import dialects
from stampmill.cli import slips
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.dialects import DialectName
from stampmill.engine import EngineName
from stampmill.errors import Error, TemplateError
from stampmill.io import formats
from stampmill.io.formats import Format
from stampmill.io.read.discovery import RecordFile, find_files
from stampmill.io.write.destinations import InputFiles
from stampmill.job import LoadedJob
from stampmill.jobs.model import JobFile
from stampmill.records.inputs import EpochUnit
from stampmill.runtime.options import Options
from stampmill.schedules.schedule import Schedule
from stampmill.template import Template
from stampmill.time.moments import Moment, moment

_USEFUL_THREADS = 4  # one thread reads and writes, so more would only hold more memory
_TYPED_FORMATS = ("jsonl", *formats.BINARY_FORMATS)
_FLAGS = {"text": "TEXT", "file": "-f", "templates": "-t", "config": "-config", "job_argument": "JOB", "output": "-o"}
_FLAGS |= {"start": "--from", "end": "--to", "columns": "--column"}
_NEEDS = {
    **dict.fromkeys(["at_format", "at_unit"], "at_column"),
    **dict.fromkeys(["at_column", "tz_column", "template_column", "keep"], "records"),
    **dict.fromkeys(
        ["records_format", "delimiter", "skip_rows", "encoding", "columns", "sheet", "totals_row"], "records"
    ),
    "keep_repeated_header": "records",
    "force": "each_to",
}
_EXCLUSIVE = [
    ("text", "file", "templates", "template_column", "config", "job_argument"),
    ("every", "cron", "rrule"),
    ("at", "at_column", "start"),
    ("at", "at_column", "end"),
    ("at_format", "at_unit"),
    *(("each_to", other) for other in ("output", "output_format", "keep")),
    *product(("template_column", "config", "job_argument"), ("global_vars", "local_vars", "command_line")),
    *product(("config", "job_argument"), ("interval",)),
]


@dataclass(frozen=True)
class Request:
    """The value of each option. Making a request refuses options that do not go together."""

    text: str | None = None
    file: str | None = None
    templates: tuple[tuple[str, str], ...] = ()
    template_column: str | None = None
    job_argument: str | None = None
    config: str | None = None
    app: str | None = None
    workflow: bool = False

    dialect: DialectName | None = None
    tz: str | None = None
    vars: tuple[tuple[str, str], ...] = ()
    per_record: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()
    escape: EscapeMode = "guard"
    engine: EngineName = "auto"
    show_secrets: bool = False
    global_vars: str | None = None
    local_vars: str | None = None
    command_line: str | None = None

    at: str | None = None
    start: str | None = None
    end: str | None = None
    every: str | None = None
    cron: str | None = None
    rrule: str | None = None
    interval: str | None = None
    assumed_interval: str | None = None  # not an option: --interval, as it reaches the path of --each-to

    records: tuple[str, ...] = ()
    records_format: str | None = None
    columns: tuple[tuple[str, str], ...] = ()
    sheet: str | None = None
    totals_row: str | None = None
    keep_repeated_header: bool = False
    delimiter: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    at_column: str | None = None
    at_format: str | None = None
    at_unit: EpochUnit | None = None
    tz_column: str | None = None
    threads: int | None = None

    keep: tuple[str, ...] = ()
    output: str | None = None
    output_format: str | None = None
    format: str | None = None
    on_null: str | None = None
    each_to: str | None = None
    force: bool = False

    def __post_init__(self) -> None:
        for names in _EXCLUSIVE:
            if len(given := [_flag(name) for name in names if self._has(name)]) > 1:
                raise click.UsageError(f"give {given[0]} or {given[1]}, not both")
        for name, needed in _NEEDS.items():
            if self._has(name) and not self._has(needed):
                raise click.UsageError(f"{_flag(name)} needs {_flag(needed)}")
        if self.has_rule and (self.start is None or self.end is None):
            raise click.UsageError("a schedule needs both --from and --to")
        if self.job_path is None:
            if (self._has("start") or self._has("end")) and not self.has_rule:
                raise click.UsageError("--from and --to need --every, --cron or --rrule")
            if self.app or self.workflow:
                raise click.UsageError("--app and --workflow need a job file")
        if self.format and not self._is_format_for_records and (self.output_format or self.each_to):
            raise click.UsageError("--format has nothing to apply to: give --records-format or --output-format")
        if self.records.count(formats.STANDARD_STREAM) > 1:
            raise click.UsageError("--records - is given twice, and standard input can be read only once")
        kinds = [self.format_of_records(path).name for path in self.records]
        if self.delimiter and not any(kind in formats.DELIMITERS for kind in kinds):
            raise click.UsageError(f"--delimiter is for CSV and TSV, not {kinds[0]}")
        for name, count in Counter(name for name, _ in set(self.columns)).items():
            if count > 1:
                raise click.UsageError(f"--column gives two columns the name {name!r}")
        for name, count in Counter(name for name, _ in self.templates).items():
            if count > 1:
                raise click.UsageError(f"two templates are named {name!r}")

    def _has(self, name: str) -> bool:
        value = getattr(self, name)
        return value is not None and value is not False and value != ()

    def for_each_to(self, text: str) -> Request:
        """This request, with the path of --each-to as its template. The path is never escaped as SQL or a command."""
        if "@{" not in text and (opener := next((each for each in ("${", "#{", "$[") if each in text), None)):
            cause = f"the path has {opener}, but -d does not apply to --each-to, whose syntax must tell its dialect"
            raise TemplateError(cause, hint="write a column as in out/{table}.sql, or out/@{table}@.sql")
        others: dict[str, Any] = dict.fromkeys(("file", "template_column", "config", "job_argument", "app"))
        others |= dict.fromkeys(("global_vars", "local_vars", "command_line", "dialect", "interval"))
        others["assumed_interval"] = self.interval
        escape: EscapeMode = self.escape if self.escape in ("path", "none") else "guard"
        return replace(self, text=text, escape=escape, templates=(), workflow=False, **others)

    @property
    def job_path(self) -> str | None:
        return self.config or self.job_argument

    @property
    def has_rule(self) -> bool:
        return any(map(self._has, ("every", "cron", "rrule")))

    @property
    def thread_count(self) -> int:
        from stampmill.runtime.batches import usable_processors

        return self.threads or min(usable_processors(), _USEFUL_THREADS)

    @property
    def options(self) -> Options:
        options = Options(
            self.dialect,
            self.tz,
            dict(self.vars),
            self.per_record,
            self.escape,
            self.engine,
            trusted=self.trusted,
            show_secrets=self.show_secrets,
            global_vars=self.global_vars,
            local_vars=self.local_vars,
            command_line=self.command_line,
            interval=self.interval,
            app=self.app,
            workflow=self.workflow,
        )
        options.settings = replace(options.settings, schedule_rule=self.assumed_interval or self.cron or self.every)
        is_untyped = any(self.format_of_records(file.path).name not in _TYPED_FORMATS for file in self.record_files)
        options.settings = replace(options.settings, has_untyped_vars=True, has_untyped_columns=is_untyped)
        return options

    def lone_template(self, *, needs_placeholder: bool = False) -> Parsed:
        """The template of TEXT or -f. `needs_placeholder` does not apply if the dialect is named."""
        if self.file is not None:
            # The line end that an editor puts last in a file is no part of a cell, and each line gets its own.
            parsed = self.options.parse_file(self.file, keeps_last_line_end=False)
        elif self.text is not None:
            parsed = self.options.parse(self.text)
            slips.refuse_a_file_name(self.text, parsed, has_dialect=self.dialect is not None)
            if self.dialect is None and not dialects.named(parsed.dialect).is_script:
                slips.refuse_unread_names(self.text, parsed, dict(self.vars))
        else:
            raise click.UsageError("give a template: its text, or -f FILE")
        if needs_placeholder and self.dialect is None:
            slips.refuse_plain_text(parsed)
        return parsed

    def named_templates(self) -> dict[str, Parsed]:
        """The templates of -t."""
        options, parsed = self.options, {}
        for name, text in self.templates:
            try:
                parsed[name] = options.parse(text)
                slips.refuse_a_file_as_named(text, parsed[name], has_dialect=self.dialect is not None)
            except Error as error:
                raise error.but(trail=(*error.trail, f"in {name!r}")) from None
        return parsed

    def job_file(self) -> JobFile:
        assert self.job_path is not None
        return self.options.load(self.job_path)

    def template(self, parsed: Parsed) -> Template:
        return Template(parsed, self.escape, self.engine)

    def loaded_job(self, file: JobFile) -> LoadedJob:
        return LoadedJob(file, self.escape, self.engine)

    def refuse_misspelt_variables(self, readers: Iterable[Parsed | JobFile]) -> None:
        """`readers` are all the templates and jobs that -D applies to."""
        slips.refuse_misspelt_variables(dict(self.vars), readers)

    def schedule(self, templates: Iterable[Parsed] = ()) -> Schedule | None:
        """The schedule of --every, --cron or --rrule, for use with `templates`, whose zone it takes.

        If the dialect that is named, or that of one of the templates, has its own cron, --cron follows that.
        """
        if not self.has_rule:
            return None
        assert self.start is not None
        assert self.end is not None
        names = filter(None, [self.dialect, *(parsed.dialect for parsed in templates)] if self.cron else [])
        rules = next(filter(None, (dialects.named(name).cron_rules for name in names)), None)
        # A dialect's own cron runs on the clock that its intervals do, whatever offset --from is written with.
        tz = None if self.tz_column else self.tz or (rules and "UTC")
        return stampmill.schedule(self.start, self.end, self.every, self.cron, self.rrule, tz, cron_rules=rules)

    def instants(self, templates: Iterable[Parsed] = ()) -> Schedule | Moment | str | None:
        """The argument `at` of `expand`."""
        return self.schedule(templates) if self.has_rule else self.at_column if self.at is None else self.moment()

    def moment(self) -> Moment | None:
        """The instant of --at."""
        try:
            return None if self.at is None else moment(self.at)
        except Error as error:
            hint = "write --at as 2024-03-01, 2024-03-01T09:30:00+05:30 or now; a column is named with --at-column"
            raise error.but(hint=hint) from None

    def input_files(self, read: Iterable[str]) -> InputFiles:
        """Every file that the command reads. `read` are those that its templates or its job came from."""
        named = [
            *(file.path for file in self.record_files),
            self.file,
            self.job_path,
            self.global_vars,
            self.local_vars,
        ]
        return InputFiles([*filter(None, named), *read])

    @cached_property
    def record_files(self) -> list[RecordFile]:
        """The files that --records stands for."""
        return find_files(self.records)

    @cached_property
    def _is_format_for_records(self) -> bool:
        if self.records_format or (self.format or "").removesuffix(".gz") not in formats.RECORD_FORMATS:
            return False
        return not all(formats.input_named_by_suffix(file.path) for file in self.record_files)

    def format_of_records(self, path: str) -> Format:
        assumed = "jsonl" if formats.suffix_of(path) == ".json" else "csv"
        assumed = self.format if self.format and self._is_format_for_records else assumed
        found = formats.format_of(path, self.records_format or formats.input_named_by_suffix(path) or assumed)
        if found.name in formats.BINARY_FORMATS and (self.encoding or self.skip_rows):
            raise click.UsageError(f"--encoding and --skip-rows are for text files, not {found.name}")
        return found

    def format_asked_for_output(self) -> str | None:
        """The output format that an option or the suffix of -o names, if any does."""
        general = None if self._is_format_for_records else self.format
        return self.output_format or general or formats.named_by_suffix(self.output or "")


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
