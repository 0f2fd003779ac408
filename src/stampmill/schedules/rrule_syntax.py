"""Reads a recurrence rule of RFC 5545, section 3.3.10. python-dateutil's reader checks few of its constraints."""

from __future__ import annotations

import re
from dataclasses import dataclass

from stampmill import limits
from stampmill.errors import Error, UsageError, shown, suggest
from stampmill.time import civil
from stampmill.time.moments import Moment, moment

FREQUENCIES = ("YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY", "SECONDLY")
_WEEKDAYS = tuple(name[:2].upper() for name in civil.WEEKDAYS)
_RANGES = {
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYSETPOS": (-366, 366),
}
_NAMES = ("FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY", *_RANGES)
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_UNTIL = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})(?:T([0-9]{2})([0-9]{2})([0-9]{2})(Z?))?")


@dataclass(frozen=True)
class RuleParts:
    """A list that the rule lacks is empty. Monday is 0."""

    frequency: str
    interval: int
    count: int | None
    until: Moment | None
    week_start: int
    weekdays: tuple[tuple[int, int], ...]  # each with its place in the month or year, or 0 for all
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    months: tuple[int, ...]
    month_days: tuple[int, ...]
    year_days: tuple[int, ...]
    weeks: tuple[int, ...]
    positions: tuple[int, ...]


def read_parts(text: str) -> RuleParts:
    given = _named(text)
    frequency = given.get("FREQ")
    if frequency not in FREQUENCIES:
        raise UsageError(f"FREQ must be one of {', '.join(FREQUENCIES)}")
    if "COUNT" in given and "UNTIL" in given:
        raise UsageError("it may have COUNT or UNTIL, but not both")
    if "BYWEEKNO" in given and frequency != "YEARLY":
        raise UsageError("BYWEEKNO needs FREQ=YEARLY")
    lists = {
        name: tuple(sorted({_number(name, item, *limits) for item in given[name].split(",")})) if name in given else ()
        for name, limits in _RANGES.items()
    }
    places = 5 if frequency == "MONTHLY" or lists["BYMONTH"] else 53
    weekdays = {_placed_weekday(item, places) for item in given["BYDAY"].split(",")} if "BYDAY" in given else set()
    if any(place for _, place in weekdays) and (frequency not in ("MONTHLY", "YEARLY") or lists["BYWEEKNO"]):
        raise UsageError("a number in BYDAY needs FREQ=MONTHLY or YEARLY, and no BYWEEKNO")
    return RuleParts(
        frequency,
        _number("INTERVAL", given.get("INTERVAL", "1"), 1, 10**12),
        _number("COUNT", given["COUNT"], 1, 10**12) if "COUNT" in given else None,
        _until(given["UNTIL"]) if "UNTIL" in given else None,
        _weekday("WKST", given.get("WKST", "MO")),
        tuple(sorted(weekdays)),
        *lists.values(),
    )


def _named(text: str) -> dict[str, str]:
    if len(text) > limits.RULE_LENGTH:
        raise UsageError(f"it is longer than the limit of {limits.RULE_LENGTH:,} characters")
    text = text.strip().upper()
    if "DTSTART" in text:
        raise UsageError("it has a DTSTART", hint="leave it out: the schedule's start (--from) is the rule's DTSTART")
    given: dict[str, str] = {}
    for part in filter(str.strip, text.removeprefix("RRULE:").split(";")):
        name, _, value = (side.strip() for side in part.partition("="))
        if name not in _NAMES:
            hint = suggest(name, _NAMES, "a rule looks like FREQ=WEEKLY;BYDAY=MO,FR")
            raise UsageError(f"it has the unknown part {shown(name)}", hint=hint)
        if name in given:
            raise UsageError(f"it has {name} twice")
        given[name] = value
    return given


def _number(name: str, text: str, low: int, high: int) -> int:
    if not _INTEGER.fullmatch(text.strip()) or not low <= int(text) <= high or (low < 0 and int(text) == 0):
        allowed = f"1 to {high} or -1 to {low}" if low < 0 else f"{low} to {high:,}"
        raise UsageError(f"{name} takes {allowed}, not {shown(text)}")
    return int(text)


def _weekday(name: str, text: str) -> int:
    if text not in _WEEKDAYS:
        raise UsageError(f"{name} takes {', '.join(_WEEKDAYS)}, not {shown(text)}")
    return _WEEKDAYS.index(text)


def _placed_weekday(text: str, places: int) -> tuple[int, int]:
    word = text.strip().lstrip("+-0123456789")
    place = text.strip().removesuffix(word)
    return _weekday("BYDAY", word), _number("a number in BYDAY", place, -places, places) if place else 0


def _until(text: str) -> Moment:
    """A date alone lasts to its end."""
    wrong = UsageError(f"UNTIL must look like 20241231, 20241231T235959 or 20241231T235959Z, not {shown(text)}")
    if not (match := _UNTIL.fullmatch(text)):
        raise wrong
    time = "{}:{}:{}.999{}".format(*match.groups()[3:]) if match[4] else "23:59:59.999"
    try:
        return moment(f"{match[1]}-{match[2]}-{match[3]}T{time}")
    except Error:
        raise wrong from None
