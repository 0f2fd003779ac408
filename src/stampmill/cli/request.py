"""The options of the commands that work on rows: where the rows come from, and where the results go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import click

import stampmill
from stampmill import dialects
from stampmill.cli.options import OUTPUT, PATHS, RECORDS, SPEED, TIME, Given, OptionGroup, file_name, pair, split_names
from stampmill.cli.subject import AT, Subject
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import UNIT_SCALES
from stampmill.errors import UsageError, either_of
from stampmill.io import formats
from stampmill.io.formats import INPUT_FORMATS, OUTPUT_FORMATS, Format
from stampmill.io.read.discovery import RecordFile, find_files
from stampmill.io.write.destinations import InputFiles
from stampmill.job import LoadedJob
from stampmill.jobs.model import JobFile
from stampmill.records.inputs import EpochUnit, Inputs
from stampmill.runtime.batches import usable_processors
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import Moment, bound, moment
from stampmill.time.zones import zone_setting

_USEFUL_THREADS = 4  # one thread reads and writes, so more would only hold more memory
_TYPED_FORMATS = ("jsonl", *formats.BINARY_FORMATS)
_OF_RECORDS, _OF_COLUMNS = (replace(section, needs="records") for section in (RECORDS, TIME))

THREADS = SPEED.one("--threads", "COUNT", "By default, one for each processor, up to 4.", click.IntRange(1, 1024))
REJECTS = OUTPUT.one("--rejects", "FILE", "Put the rows that fail into this file, with reasons, and go on.", file_name)
KEEP = OUTPUT.many(
    "--keep", "COLUMNS|all", "Columns of the records to copy to the output.", callback=split_names, needs="records"
)
WHERE = RECORDS.one("--where", "EXPRESSION", "Keep the records for which this Python holds, as in \"enabled == 'Y'\".")
LISTING = PATHS.one(
    "--listing", "FILE|-", "The saved output of aws s3 ls, hdfs dfs -ls, gsutil ls or find.", file_name, excludes="root"
)
ROOT = PATHS.one("--root", "FOLDER", "The folder or the URI under which the paths lie.", file_name)


def _layout(name: str) -> Callable[[str], str]:
    def checked(value: str) -> str:
        try:
            return str(formats.checked_layout(name, value))
        except UsageError as error:
            raise click.BadParameter(error.cause) from None

    return checked


def _formats(names: tuple[str, ...]) -> click.Choice[str]:
    return click.Choice([*names, *(f"{name}.gz" for name in names if name != "table")], case_sensitive=False)


class ScheduleOptions(OptionGroup):
    start: str | None = TIME.one(
        "--from", "TIME", "The start of the schedule: a time, today, yesterday or a step as -7d."
    )
    end: str | None = TIME.one("--to", "TIME", "The end of the schedule. A run at this time is left out.")
    every: str | None = TIME.one("--every", "STEP", "Run at equal steps, such as 5m, 1h, 1d or 1mo.", excludes="cron")
    cron: str | None = TIME.one(
        "--cron", "EXPRESSION", "Run by Unix's cron (5 fields), Quartz's (6 or 7), or the dialect's own."
    )
    rrule: str | None = TIME.one("--rrule", "RULE", "Run by an iCalendar recurrence rule.", excludes="every cron")

    @property
    def has_rule(self) -> bool:
        return (self.every, self.cron, self.rrule) != (None, None, None)

    @property
    def window(self) -> tuple[str | None, str | None]:
        """What to cut out of a job's own schedule. With a rule, --from and --to are the ends of that instead."""
        return (None, None) if self.has_rule else (self.start, self.end)


class RecordOptions(OptionGroup):
    records: tuple[str, ...] = RECORDS.many(
        "--records",
        "FILE",
        "A file, folder, glob pattern, URI, or - for standard input. Repeat it for more.",
        file_name,
    )
    records_format: str | None = _OF_RECORDS.one(
        "--records-format", "FORMAT", f"{either_of(INPUT_FORMATS)}. Add .gz for gzip.", _formats(INPUT_FORMATS)
    )
    headers: tuple[tuple[str, str], ...] = _OF_RECORDS.many(
        "--column", "NAME=HEADER", "Read the column HEADER as NAME. Repeat it for more.", pair
    )
    sheet: str | None = _OF_RECORDS.one("--sheet", "NAME", "The sheet of an Excel workbook.")
    totals_row: str | None = _OF_RECORDS.one(
        "--totals-row", None, "What to do with a row such as Total.", click.Choice(["skip", "keep"])
    )
    keep_repeated_header: bool = _OF_RECORDS.flag(
        "--keep-repeated-header", "Read a row that repeats the header as a record."
    )
    delimiter: str | None = _OF_RECORDS.one(
        "--delimiter", "CHARACTER", "What separates the cells, such as ';' or tab.", _layout("delimiter")
    )
    skip_rows: int | None = _OF_RECORDS.one(
        "--skip-rows", "COUNT", "The number of lines to skip above the header.", click.IntRange(min=0)
    )
    encoding: str | None = _OF_RECORDS.one(
        "--encoding", "NAME", "The encoding, if it is not UTF-8.", _layout("encoding")
    )
    at_column: str | None = _OF_COLUMNS.one(
        "--at-column", "NAME", "The column that holds each record's instant.", excludes="start end"
    )
    at_format: str | None = TIME.one(
        "--at-format",
        "PATTERN",
        "That column's Java date pattern, as dd/MM/yyyy.",
        needs="at_column",
        excludes="at_unit",
    )
    at_unit: EpochUnit | None = TIME.one(
        "--at-unit", None, "That column's unit, for epoch numbers.", click.Choice(list(UNIT_SCALES)), needs="at_column"
    )
    tz_column: str | None = _OF_COLUMNS.one("--tz-column", "NAME", "The column that holds each record's time zone.")

    @cached_property
    def files(self) -> list[RecordFile]:
        return find_files(self.records)


class OutputOptions(OptionGroup):
    path: str | None = OUTPUT.one("-o --output", "FILE", "Write to this file, whole or not at all.", file_name)
    output_format: str | None = OUTPUT.one(
        "--output-format", "FORMAT", f"{either_of(OUTPUT_FORMATS)}.", _formats(OUTPUT_FORMATS)
    )
    format: str | None = OUTPUT.one(
        "--format",
        "FORMAT",
        "The format of any records whose name does not tell it, or else of the output.",
        _formats(OUTPUT_FORMATS),
    )
    on_null: str | None = OUTPUT.one(
        "--on-null", None, "What to do with a row whose result is null.", click.Choice(["error", "skip", "empty"])
    )


ROWS = (*RecordOptions.declared(), WHERE, AT, *ScheduleOptions.declared(), THREADS)  # records, instants, or both


class Request:
    """A command line's options, in their groups. Making one refuses options that do not go together."""

    def __init__(self, given: Given) -> None:
        self._given = given
        self.times, self.input, self.output = ScheduleOptions(given), RecordOptions(given), OutputOptions(given)
        self.keep: str | tuple[str, ...] = "all" if given.get("keep") == ("all",) else given.get("keep", ())
        self.threads: int = given.get("threads") or min(usable_processors(), _USEFUL_THREADS)
        self.has_job_records = False  # it is known once the job is loaded
        self._check_records()
        is_untyped = any(self.format_of_records(file.path).name not in _TYPED_FORMATS for file in self.input.files)
        self.subject = Subject({**given, "has_untyped_columns": is_untyped})
        if self.times.has_rule and (self.times.start is None or self.times.end is None):
            raise click.UsageError("a schedule needs both --from and --to")
        if self.subject.job is None and self.times.window != (None, None):
            raise click.UsageError("--from and --to need --every, --cron or --rrule")

    def _check_records(self) -> None:
        if self.input.records.count(formats.STANDARD_STREAM) > 1:
            raise click.UsageError("--records - is given twice, and standard input can be read only once")
        is_output_settled = self.output.output_format or self._given.get("each_to")
        if self.output.format and is_output_settled and not self._is_format_for_records:
            raise click.UsageError("--format has nothing to apply to: give --records-format or --output-format")
        kinds = [self.format_of_records(path).name for path in self.input.records]
        if self.input.delimiter and not any(kind in formats.DELIMITERS for kind in kinds):
            raise click.UsageError(f"--delimiter is for CSV and TSV, not {kinds[0]}")
        kinds = [self.format_of_records(file.path).name for file in self.input.files]
        if self.input.sheet is not None and "xlsx" not in kinds:
            raise click.UsageError(f"--sheet is for xlsx, not {kinds[0]}")
        for name, count in Counter(name for name, _ in set(self.input.headers)).items():
            if count > 1:
                raise click.UsageError(f"--column gives two columns the name {name!r}")

    @cached_property
    def where(self) -> TemplateRunner | None:
        text = self._given.get("where")
        return None if text is None else self.subject.options.condition(text)

    def but(self, **changes: Any) -> Request:
        return Request({**self._given, **changes})

    def schedule(self, templates: Iterable[Parsed] = ()) -> Schedule | None:
        """The schedule of --every, --cron or --rrule, for use with `templates`, whose zone it takes.

        If the dialect that is named, or that of one of the templates, has its own cron, --cron follows that.
        """
        times, subject, templates = self.times, self.subject, list(templates)
        if not times.has_rule or times.start is None or times.end is None:
            return None
        names = filter(None, [subject.dialect, *(parsed.dialect for parsed in templates)] if times.cron else [])
        rules = next(filter(None, (dialects.named(name).cron_rules for name in names)), None)
        # A dialect's own cron runs on the clock that its intervals do, whatever offset --from is written with.
        tz = None if self.input.tz_column else subject.tz or (rules and "UTC")
        zone = zone_setting(tz) or next((parsed.zone for parsed in templates if parsed.zone), None)
        start, end = (bound(each, zone) if zone else each for each in (times.start, times.end))  # today is the zone's
        return stampmill.schedule(start, end, times.every, times.cron, times.rrule, tz, cron_rules=rules)

    def instants(self, templates: Iterable[Parsed] = ()) -> Schedule | Moment | str | None:
        """The argument `at` of `expand`."""
        if self.times.has_rule:
            return self.schedule(templates)
        return self.input.at_column if self._given.get("at") is None else moment(self._given["at"])

    def inputs(self, records: Any, at: Any) -> Inputs:
        return Inputs(records, at, self.input.at_format, self.input.at_unit, self.input.tz_column, self.threads)

    def scheduled_job(self, file: JobFile) -> LoadedJob:
        """The job on the schedule of --every, --cron or --rrule, or else on its own."""
        self.has_job_records = any(part.records for part in file.parts)
        job = LoadedJob(file, self.subject.escape, self.subject.engine)
        schedule = self.schedule(output.parsed for output in job._runner.outputs)
        return job if schedule is None else job.with_schedule(schedule)

    def input_files(self, read: Iterable[str]) -> InputFiles:
        """Every file that the command reads. `read` are those that its templates or its job came from."""
        named = [*(file.path for file in self.input.files), self.subject.job, self._given.get("listing")]
        return InputFiles([*filter(None, named), *(path for path, _ in self.subject.var_files), *read])

    @cached_property
    def _is_format_for_records(self) -> bool:
        if self.input.records_format or (self.output.format or "").removesuffix(".gz") not in formats.RECORD_FORMATS:
            return False
        return not all(formats.input_named_by_suffix(file.path) for file in self.input.files)

    def format_of_records(self, path: str) -> Format:
        assumed = self.output.format if self._is_format_for_records else None
        found = formats.of_records(path, self.input.records_format, assumed)
        if found.name in formats.BINARY_FORMATS and (self.input.encoding or self.input.skip_rows):
            raise click.UsageError(f"--encoding and --skip-rows are for text files, not {found.name}")
        return found

    def format_asked_for_output(self) -> str | None:
        """The output format that an option or the suffix of -o names, if any does."""
        general = None if self._is_format_for_records else self.output.format
        return self.output.output_format or general or formats.named_by_suffix(self.output.path or "")
