"""A CDM job's schedule, from its inputs `schedulerConfig.*`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from stampmill.errors import Error, Source, TemplateError, shown, suggest
from stampmill.schedules.every import parse_every
from stampmill.schedules.rrule import parse_rrule
from stampmill.schedules.schedule import Recurrence, Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment, moment
from stampmill.time.zones import NAIVE, Zone

_GROUP = "schedulerConfig."
_CYCLE_TYPES = ("minute", "hour", "day", "week", "month")
# For each cycle that takes a runAt: the same as an RRULE, each value's spelling there, and the values in words.
_RUN_AT = {
    "hour": ("HOURLY;BYSECOND=0;BYMINUTE", {str(n): str(n) for n in range(60)}, "minutes, 0 to 59"),
    "week": ("WEEKLY;BYDAY", {day[:3].lower(): day[:2] for day in civil.WEEKDAYS}, "weekdays, mon to sun"),
    "month": ("MONTHLY;BYMONTHDAY", {str(n): str(n) for n in range(1, 32)}, "days of the month, 1 to 31"),
}


def schedule_of(inputs: Mapping[str, Source], zone: Zone | None) -> Schedule | None:
    given = {name.removeprefix(_GROUP): value for name, value in inputs.items() if name.startswith(_GROUP)}
    given = {name: value for name, value in given.items() if value.text.strip()}
    switch = given.get("isSchedulerJob")
    if switch is None or _word(switch) == "false":
        return None
    if _word(switch) != "true":
        raise _wrong("isSchedulerJob", switch, "true or false")
    for name in ("cycleType", "startDate"):
        if name not in given:
            raise TemplateError(f"the job is scheduled, but has no {_GROUP}{name}", switch.span())
    start = _time("startDate", given["startDate"])
    stop = _time("stopDate", given["stopDate"]) if "stopDate" in given else None
    # A run at the stopDate itself takes place.
    end = None if stop is None else Moment(min(stop.instant + 1, civil.LAST_WALL), stop.zone)
    runs = Schedule(_rule(given), start, end, zone or (None if start.zone is NAIVE else start.zone))
    try:
        runs.check_order(start, stop or start)
        runs.check_rule()
    except Error as error:
        raise TemplateError(error.cause, given["startDate"].span()) from None
    return runs


def _rule(given: Mapping[str, Source]) -> Recurrence:
    unit = _word(given["cycleType"])
    if unit not in _CYCLE_TYPES:
        raise _wrong("cycleType", given["cycleType"], ", ".join(_CYCLE_TYPES), suggest(unit, _CYCLE_TYPES))
    count = _word(given["cycle"]) if "cycle" in given else "1"
    if not re.fullmatch("[0-9]{1,9}", count) or not int(count):
        raise _wrong("cycle", given["cycle"], "a whole number above 0")
    if unit not in _RUN_AT or "runAt" not in given:
        return parse_every(count + unit)
    form, spellings, allowed = _RUN_AT[unit]
    values = {value.strip().lstrip("0") or "0" for value in _word(given["runAt"]).split(",") if value.strip()}
    if not values or not values <= spellings.keys():
        raise _wrong("runAt", given["runAt"], f"a list of {allowed}")
    return parse_rrule(f"INTERVAL={count};FREQ={form}={','.join(sorted(spellings[value] for value in values))}")


def _word(source: Source) -> str:
    return source.text.strip().lower()


def _time(name: str, source: Source) -> Moment:
    try:
        return moment(source.text)
    except Error:
        raise _wrong(name, source, "a time such as 2024-01-24 19:56:00") from None


def _wrong(name: str, source: Source, allowed: str, hint: str | None = None) -> TemplateError:
    return TemplateError(f"{_GROUP}{name} takes {allowed}, not {shown(source.text)}", source.span(), hint=hint)
