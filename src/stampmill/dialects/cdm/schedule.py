"""A CDM job's schedule, from its inputs `schedulerConfig.*`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from stampmill.dialects.common.json_tree import JsonValue
from stampmill.errors import Error, Source, TemplateError, shown, suggest
from stampmill.schedules.every import parse_every
from stampmill.schedules.rrule import parse_rrule
from stampmill.schedules.schedule import Recurrence, Schedule
from stampmill.time import civil
from stampmill.time.zones import NAIVE, Zone

_GROUP = "schedulerConfig."
_CYCLE_TYPES = ("minute", "hour", "day", "week", "month")
# For each cycle that takes a runAt: the same as an RRULE, each value's spelling there, and the values in words.
_RUN_AT = {
    "hour": ("HOURLY;BYSECOND=0;BYMINUTE", {str(n): str(n) for n in range(60)}, "minutes, 0 to 59"),
    "week": ("WEEKLY;BYDAY", {day[:3].lower(): day[:2] for day in civil.WEEKDAYS}, "weekdays, mon to sun"),
    "month": ("MONTHLY;BYMONTHDAY", {str(n): str(n) for n in range(1, 32)}, "days of the month, 1 to 31"),
}


def schedule_of(job: JsonValue, inputs: Mapping[str, Source], zone: Zone | None) -> Schedule | None:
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
