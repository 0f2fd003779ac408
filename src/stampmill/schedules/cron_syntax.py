"""Reads the fields of a cron expression: Unix's or Airflow's five, Quartz's six or seven, or Oozie's five.

Oozie's have Quartz's meanings. Airflow's are those of croniter, the library that it reads them with.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from stampmill import limits
from stampmill.errors import UsageError, shown
from stampmill.frozen import frozen
from stampmill.time import civil

Flavour = Literal["unix", "quartz", "oozie", "airflow"]

_SATURDAY, _SUNDAY = 5, 6
_UNIX_NICKNAMES = {
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
    "@MONTHLY": "0 0 1 * *",
    "@WEEKLY": "0 0 * * 0",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@HOURLY": "0 * * * *",
}
_NICKNAMES = {"unix": _UNIX_NICKNAMES, "airflow": _UNIX_NICKNAMES | {"@QUARTERLY": "0 0 1 */3 *"}}
_VALUE = r"[0-9]{1,9}|[A-Z]{3}"
_RANGE = re.compile(rf"(?:\*|(?P<first>{_VALUE})(?:-(?P<last>{_VALUE}))?|(?=/))(?:/(?P<step>[0-9]{{1,9}}))?")
_SPECIAL_DAY = re.compile(r"L(?:-(?P<before>[0-9]{1,9}))?W?|(?P<day>[0-9]{1,9})W")
_SPECIAL_WEEKDAY = re.compile(rf"(?P<weekday>{_VALUE})(?:L|#(?P<nth>[0-9]{{1,9}}))")
_AIRFLOW_NEAREST = re.compile(r"([0-9]{1,9})W|W([0-9]{1,9})")


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()  # for the values from `low`
    hint: str | None = None


_WEEKDAY_WORDS = tuple(name[:3].upper() for name in (civil.WEEKDAYS[-1], *civil.WEEKDAYS[:-1]))
_SECOND, _MINUTE, _HOUR = _Field("second", 0, 59), _Field("minute", 0, 59), _Field("hour", 0, 23)
_DAY, _YEAR = _Field("day of the month", 1, 31), _Field("year", 1970, 9999)
_MONTH = _Field("month", 1, 12, tuple(name[:3].upper() for name in civil.MONTHS))
_UNIX_WEEKDAY = _Field("day of the week", 0, 7, _WEEKDAY_WORDS, "Sunday is 0 or 7")
_QUARTZ_WEEKDAY = _Field("day of the week", 1, 7, _WEEKDAY_WORDS, "Sunday is 1, and Saturday 7")


class Day(NamedTuple):
    number: int  # 0 is the month's last day, and -1 the one before it
    moves_off_weekend: bool = False
    is_clamped: bool = False  # in a month that is too short, it is the last day

    def in_month(self, first_weekday: int, length: int) -> int | None:
        day = self.number if self.number > 0 else length + self.number
        day = min(day, length) if self.is_clamped else day
        if not 1 <= day <= length:
            return None
        weekday = (first_weekday + day - 1) % 7
        if self.moves_off_weekend and weekday == _SATURDAY:
            return day - 1 if day > 1 else day + 2
        if self.moves_off_weekend and weekday == _SUNDAY:
            return day + 1 if day < length else day - 2
        return day


class Weekday(NamedTuple):
    number: int  # Monday is 0
    nth: int | None = None  # from 0; -1 is the last

    def in_month(self, first_weekday: int, length: int) -> range:
        days = range((self.number - first_weekday) % 7 + 1, length + 1, 7)
        return days if self.nth is None else days[self.nth :][:1]


@frozen()
class Fields:
    seconds: frozenset[int]
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[Day]
    months: frozenset[int]
    weekdays: frozenset[Weekday]
    years: frozenset[int] | None
    either_day: bool  # one of the two day fields must match, and not both
    has_fixed_time: bool

    def days_of(self, first_weekday: int, length: int) -> list[int]:
        """The days that fire in a month that starts on that weekday."""
        by_day = {found for day in self.days if (found := day.in_month(first_weekday, length))}
        by_weekday = {found for weekday in self.weekdays for found in weekday.in_month(first_weekday, length)}
        return sorted(by_day | by_weekday if self.either_day else by_day & by_weekday)


def read_fields(expression: str, flavour: Flavour) -> Fields:
    if len(expression) > limits.RULE_LENGTH:
        raise UsageError(f"it is longer than the limit of {limits.RULE_LENGTH:,} characters")
    text = expression.strip().upper()
    parts = _NICKNAMES.get(flavour, {}).get(text, text).split()
    if flavour == "quartz" and len(parts) not in (6, 7):
        hint = "Quartz's are second, minute, hour, day of the month, month, day of the week and perhaps year"
        raise UsageError(f"it needs 6 or 7 fields, and has {len(parts)}", hint=hint)
    if flavour != "quartz" and len(parts) != 5:
        hint = "they are minute, hour, day of the month, month and day of the week"
        if text.startswith("@") and flavour in _NICKNAMES:
            hint = f"the presets are {', '.join(_NICKNAMES[flavour]).lower()}"
        raise UsageError(f"it needs 5 fields, and has {len(parts)}", hint=hint)
    second, minute, hour, day, month, weekday, year = [*["0"] * (flavour != "quartz"), *parts, "*"][:7]
    day_terms, weekday_terms = ("*" if text == "?" else text for text in (day, weekday))
    if flavour == "airflow":
        days, weekdays = _airflow_days(day_terms.split(",")), _airflow_weekdays(weekday_terms.split(","))
        is_special = any(each.moves_off_weekend for each in days) or any(each.nth is not None for each in weekdays)
        either_day = "*" not in f"{day_terms},{weekday_terms}".split(",") and not is_special
    else:
        either_day = _either_day(day, weekday, flavour)
        days, weekdays = _days(day_terms, flavour), _weekdays(weekday_terms, flavour)
    return Fields(
        seconds=_values(second, _SECOND, flavour),
        minutes=_values(minute, _MINUTE, flavour),
        hours=_values(hour, _HOUR, flavour),
        days=days,
        months=_values(month, _MONTH, flavour),
        weekdays=weekdays,
        years=None if year == "*" else _values(year, _YEAR, flavour),
        either_day=either_day,
        has_fixed_time=not minute.startswith("*") and not hour.startswith("*"),
    )


def _either_day(day: str, weekday: str, flavour: Flavour) -> bool:
    marks = (day, weekday).count("?")
    if flavour == "unix":
        if marks:
            hint = "write *; or put the seconds first for Quartz's cron, in which Sunday is 1 and not 0"
            raise UsageError("five fields are Unix's cron, which has no ?", hint=hint)
        return not day.startswith("*") and not weekday.startswith("*")
    if marks == 2:
        raise UsageError("only one of the two day fields may be ?", hint="write * in the other")
    if flavour == "quartz" and not marks:
        hint = "as in 0 0 12 * * ? or 0 0 12 ? * MON"
        raise UsageError("Quartz needs ? as either the day of the month or the day of the week", hint=hint)
    return not {day, weekday} & {"?", "*"}


def _number(text: str, field: _Field) -> int:
    if text in field.words:
        return field.low + field.words.index(text)
    if not (text.isascii() and text.isdigit()) or not field.low <= int(text) <= field.high:
        words = f" or {field.words[0]} to {field.words[-1]}" if field.words else ""
        raise UsageError(f"the {field.name} must be {field.low} to {field.high}{words}, not {text}", hint=field.hint)
    return int(text)


def _values(text: str, field: _Field, flavour: Flavour) -> frozenset[int]:
    return frozenset(value for term in set(text.split(",")) for value in _range(term, field, flavour))


def _range(term: str, field: _Field, flavour: Flavour) -> list[int]:
    match = _RANGE.fullmatch(term)
    if match is None or (flavour in ("unix", "airflow") and term.startswith("/")):
        hint = "Quartz's C needs a calendar, which is not supported" if term.endswith("C") else None
        raise UsageError(f"{shown(term)} is not a value, a range or a step of the {field.name}", hint=hint)
    high = 6 if flavour == "airflow" and field is _UNIX_WEEKDAY else field.high  # there 7 is only another name for 0
    size = high - field.low + 1
    first = _number(match["first"], field) if match["first"] else field.low
    is_open = match["step"] or not match["first"]
    last = _number(match["last"], field) if match["last"] else high if is_open else first
    if flavour == "airflow":
        first, last = (field.low + (end - field.low) % size for end in (first, last))
        if match["last"] and first == last:  # such a range is the whole field
            first, last = field.low, high
    step = int(match["step"] or 1)
    if step == 0:
        raise UsageError(f"the step of the {field.name} is 0")
    if flavour in ("quartz", "oozie") and match["step"]:
        if match["first"] in field.words:
            raise UsageError(f"Quartz ignores a step after a name, as in {term}", hint="use numbers, or a list")
        if step > field.high and not match["last"]:
            raise UsageError(f"the step of the {field.name} must be at most {field.high}, not {step}")
    if last < first and (flavour == "unix" or field is _YEAR):
        raise UsageError(f"the range {term} of the {field.name} runs backwards", hint=field.hint or "write two ranges")
    return [field.low + (value - field.low) % size for value in range(first, last + size * (last < first) + 1, step)]


def _days(text: str, flavour: Flavour) -> frozenset[Day]:
    days: set[Day] = set()
    for term in text.split(","):
        special = _SPECIAL_DAY.fullmatch(term)
        if special is None:
            days.update(map(Day, _range(term, _DAY, flavour)))
        elif flavour == "oozie" and term != text:
            raise UsageError(f"{term} cannot stand in a list")
        elif special["day"]:
            days.add(Day(_number(special["day"], _DAY), moves_off_weekend=True))
        else:
            before = _number(special["before"] or "0", _Field("number of days before the last", 0, 30))
            days.add(Day(-before, moves_off_weekend=term.endswith("W")))
    return frozenset(days)


def _weekdays(text: str, flavour: Flavour) -> frozenset[Weekday]:
    field = _UNIX_WEEKDAY if flavour == "unix" else _QUARTZ_WEEKDAY
    monday = field.low + 1
    weekdays: set[Weekday] = set()
    for term in text.split(","):
        special = _SPECIAL_WEEKDAY.fullmatch(term)
        if flavour != "unix" and (special or term == "L") and term != text:
            raise UsageError(f"{term} cannot stand in a list")
        if special:
            nth = _number(special["nth"], _Field("number after #", 1, 5)) - 1 if special["nth"] else -1
            weekdays.add(Weekday((_number(special["weekday"], field) - monday) % 7, nth))
        elif term == "L" and flavour != "unix":
            weekdays.add(Weekday(_SATURDAY))
        else:
            weekdays.update(Weekday((value - monday) % 7) for value in _range(term, field, flavour))
    return frozenset(weekdays)


def _airflow_days(terms: list[str]) -> frozenset[Day]:
    if len(terms) == 1 and (nearest := _AIRFLOW_NEAREST.fullmatch(terms[0])):
        return frozenset([Day(_number(nearest[1] or nearest[2], _DAY), moves_off_weekend=True, is_clamped=True)])
    plain = ["31" if term == "31-L" else term.replace("-L", "-31") for term in terms if term != "L"]
    numbers = [number for term in set(plain) for number in _range(term, _DAY, "airflow")]
    return frozenset(map(Day, [*numbers, *[0] * ("L" in terms)]))


def _airflow_weekdays(terms: list[str]) -> frozenset[Weekday]:
    weekdays: set[Weekday] = set()
    for term in terms:
        days, mark, number = term.partition("#")
        nth = _number(number, _Field("number after #", 1, 5)) - 1 if mark else None
        if not mark and term.startswith("L") and term[1:].isdigit():
            days, nth = term[1:], -1
        weekdays.update(Weekday((value - 1) % 7, nth) for value in _range(days, _UNIX_WEEKDAY, "airflow"))
    if len({weekday.nth is None for weekday in weekdays}) > 1:
        raise UsageError("Airflow cannot list plain days of the week together with those that have # or L")
    return frozenset(weekdays)
