"""A CDM job file: the JSON of the API's body, or an export of several jobs. `schedulerConfig.*` is a job's schedule."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from stampmill.compiler import budget
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.json_tree import JsonValue, parse_json
from stampmill.dialects.common.macros import parse_value
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import check_name, read_source
from stampmill.errors import Error, Source, TemplateError, shown, suggest
from stampmill.jobs.model import JobFile, JobPart, check_parts
from stampmill.schedules.every import parse_every
from stampmill.schedules.rrule import parse_rrule
from stampmill.schedules.schedule import Recurrence, Schedule
from stampmill.time import civil
from stampmill.time.zones import NAIVE, Zone

NO_SCHEDULE = Rule("no-schedule")
_SECTIONS = ("from-config-values", "to-config-values", "driver-config-values")
_GROUP = "schedulerConfig."
_CYCLE_TYPES = ("minute", "hour", "day", "week", "month")
# For each cycle that takes a runAt: the same as an RRULE, each value's spelling there, and the values in words.
_RUN_AT = {
    "hour": ("HOURLY;BYSECOND=0;BYMINUTE", {str(n): str(n) for n in range(60)}, "minutes, 0 to 59"),
    "week": ("WEEKLY;BYDAY", {day[:3].lower(): day[:2] for day in civil.WEEKDAYS}, "weekdays, mon to sun"),
    "month": ("MONTHLY;BYMONTHDAY", {str(n): str(n) for n in range(1, 32)}, "days of the month, 1 to 31"),
}


def load(path: Path, settings: Settings) -> JobFile:
    root = parse_json(read_source(path))
    jobs = [root] if any(map(root.get, _SECTIONS)) else root.member("jobs").items()
    if not jobs:
        raise TemplateError("the list of jobs is empty", root.member("jobs").span)
    check_parts(len(jobs), str(path))
    parts: dict[str, JobPart] = {}
    for job in jobs:
        name = job.member("name")
        if check_name(name.text().text, name.span) in parts:
            raise TemplateError(f"two jobs are named {shown(name.text().text)}", name.span)
        with budget.for_a_part():
            parts[name.text().text] = _part(job, settings)
    is_any_scheduled = any(part.schedule is not None for part in parts.values())
    diagnostics = tuple(
        Finding(NO_SCHEDULE, f"the job {shown(part.name)} has no schedule, so the plan has no run of it", job.span)
        for job, part in zip(jobs, parts.values(), strict=True)
        if is_any_scheduled and part.schedule is None
    )
    part_column = "job" if len(parts) > 1 else None
    return JobFile(tuple(parts.values()), part_column, diagnostics=diagnostics, files=(str(path),))


def _part(job: JsonValue, settings: Settings) -> JobPart:
    sources: dict[str, Source] = {}
    templates: dict[str, Parsed] = {}
    for given in _inputs(job):
        value, is_marked = given.get("value"), given.flag("sensitive")
        for name, source in value.texts(given.member("name").text().text, first_index=1) if value else ():
            if name in sources:
                raise TemplateError(f"the job has the input {shown(name)} twice", given.span)
            sources[name] = source
            templates[name] = parse_value(name, replace(source, secret=is_marked), "cdm", settings)
    if not templates:
        raise TemplateError(f"the job has no inputs under {', '.join(_SECTIONS)}", job.span)
    return JobPart(job.member("name").text().text, templates, _schedule_of(job, sources, settings.zone))


def _inputs(job: JsonValue) -> Iterator[JsonValue]:
    for name, value in job.members().items():
        if name not in _SECTIONS and isinstance(value.content, dict) and "configs" in value.content:
            raise TemplateError(f"unknown section {shown(name)}", value.span, hint=suggest(name, _SECTIONS))
    for section in _SECTIONS:
        for config in job.child(section).children("configs"):
            yield from config.children("inputs")


def _schedule_of(job: JsonValue, inputs: Mapping[str, Source], zone: Zone | None) -> Schedule | None:
    own = {name.removeprefix(_GROUP): value for name, value in inputs.items() if name.startswith(_GROUP)}
    given = JsonValue(job.span, {name: JsonValue(value.span(), value) for name, value in own.items()})
    if (switch := given.word("isSchedulerJob").lower()) in ("", "false"):
        return None
    if switch != "true":
        raise _wrong(given, "isSchedulerJob", "true or false")
    start, end = given.time("startDate"), given.end_after("stopDate")
    runs = Schedule(_rule(given), start, end, zone or (None if start.zone is NAIVE else start.zone))
    try:
        runs.check_order(start, given.time("stopDate") if end else start)
        runs.check_rule()
    except Error as error:
        raise TemplateError(error.cause, given.child("startDate").span) from None
    return runs


def _rule(given: JsonValue) -> Recurrence:
    unit, count = given.required_word("cycleType").lower(), given.word("cycle") or "1"
    if unit not in _CYCLE_TYPES:
        raise _wrong(given, "cycleType", "a unit of time", suggest(unit, _CYCLE_TYPES))
    if not re.fullmatch("[0-9]{1,9}", count) or not int(count):
        raise _wrong(given, "cycle", "a whole number above 0")
    if unit not in _RUN_AT or not given.word("runAt"):
        return parse_every(count + unit)
    form, spellings, allowed = _RUN_AT[unit]
    values = {value.strip().lstrip("0") or "0" for value in given.word("runAt").lower().split(",") if value.strip()}
    if not values or not values <= spellings.keys():
        raise _wrong(given, "runAt", f"a list of {allowed}")
    return parse_rrule(f"INTERVAL={count};FREQ={form}={','.join(sorted(spellings[value] for value in values))}")


def _wrong(given: JsonValue, name: str, allowed: str, hint: str | None = None) -> TemplateError:
    return given.error(name, f"takes {allowed}, not {shown(given.word(name))}", hint)
