"""Reads times that need no pattern: ISO 8601 text, other dates that have only one reading, and epoch numbers."""

import math
import re
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from stampmill.errors import DataError
from stampmill.time import civil
from stampmill.time.civil import DAY, SECOND

BLANKS = "".join(map(chr, range(0x21)))

OFFSET_REGEX = r"(?P<offset>(?:UTC|GMT)?(?P<sign>[+-])(?P<oh>\d\d)(?::?(?P<om>\d\d)(?::(?P<os>\d\d))?)?|Z|UTC|GMT)"
_ISO = re.compile(
    r"(?P<year>\d{4})(?:(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)|(?P<month2>\d\d)(?P<day2>\d\d))"
    r"(?:(?:T| +|(?<=\d{8})(?=\d{4}))"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?|(?P<hour2>\d\d)(?:(?P<minute2>\d\d)(?P<second2>\d\d)?)?)"
    r"(?:[.,](?P<fraction>\d+))?(?: ?(?P<half>[AP])M)?"
    rf"(?: ?{OFFSET_REGEX}(?:\[[^\]]+\]| UTC)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?([-/.])\d\d?\1\d\d")
_MONTHS = tuple(name[:3].lower() for name in civil.MONTHS)
_WEEKDAYS = tuple(name[:3].lower() for name in civil.WEEKDAYS)
_WEEKDAY = rf"(?:(?P<weekday>{'|'.join(civil.WEEKDAYS + _WEEKDAYS)}),? ++)?+"
_MONTH = rf"(?P<month>(?>{'|'.join([*civil.MONTHS, 'sept', *_MONTHS])}))\.?+"
_DAY = r"(?P<day>\d\d?+)(?:st|nd|rd|th)?+"
_GAP = r"(?:[-/]|[,.]?+ *+)"
_BEFORE_TIME = r"(?:\Z|(?:[T:]|,?+ ++(?:at )?+)(?=\d))"
# These are compiled when they are first needed, so that ISO 8601 text does not wait for them.
_OTHER_DATES = (
    rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<year>\d{{4}}){_BEFORE_TIME}",
    rf"{_WEEKDAY}{_DAY}{_GAP}{_MONTH}{_GAP}(?P<year>\d{{4}}){_BEFORE_TIME}",
    rf"{_WEEKDAY}{_MONTH}{_GAP}{_DAY}(?!\d){_GAP}(?P<year>\d{{4}}){_BEFORE_TIME}",
    rf"{_WEEKDAY}(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}{_BEFORE_TIME}",
)
_SHORT_YEAR = rf"{_WEEKDAY}(?:\d\d?{_GAP}[a-z]{{3,9}}|[a-z]{{3,9}}{_GAP}\d\d?(?!\d)){_GAP}\d\d(?![\d:])"
_SPREADSHEET_DAY = re.compile(r"[2-5]\d{4}(\.\d*)?")  # from 1954 to 2064
_GIVE_A_PATTERN = "give the column of instants a pattern with at_format (--at-format)"
_NUMBER = re.compile(r"-?\d+(\.\d*)?")


class WrittenTime(NamedTuple):
    wall: int
    offset: int | None
    remainder: int  # the microseconds past the wall time's millisecond


def read_iso(text: str) -> WrittenTime:
    """Reads ISO 8601 and its everyday spellings. The date may be any that has one reading, such as `1 Mar 2024`."""
    text = text.strip(BLANKS)
    match = _match(text)
    # A run of ten or more digits could be an epoch number as well as a date and a time.
    if match is None or (len(text) not in (8, 14) and text.isdigit()):
        raise _not_iso(text)
    month, day, hour, minute, second = (
        int(match[name] or match[name + "2"] or 0) for name in ("month", "day", "hour", "minute", "second")
    )
    if match["fraction"] and not (match["second"] or match["second2"]):
        raise _not_iso(text)
    if match["half"]:
        hour = hour_of_day(hour, match["half"] in "Pp")
    millisecond, remainder = divmod(microseconds_of(match["fraction"]), 1000)
    wall = wall_time(int(match["year"]), month, day, hour, minute, second, millisecond)
    return WrittenTime(wall, matched_offset(match), remainder)


def _match(text: str) -> re.Match[str] | None:
    if match := _ISO.fullmatch(text):
        return match
    for pattern in _OTHER_DATES:
        if found := re.match(pattern, text, re.ASCII | re.IGNORECASE):
            return _ISO.fullmatch(f"{_iso_date(found)} {text[found.end() :]}".removesuffix(" "))
    return None


def _iso_date(found: re.Match[str]) -> str:
    year, day = int(found["year"]), int(found["day"])
    if not found["month"].isdigit():
        month = _MONTHS.index(found["month"][:3].lower()) + 1
    elif (month := int(found["month"])) > 12:
        day, month = month, day
    elif day <= 12 and day != month:
        raise _day_or_month_first(found["mark"])
    wall_time(year, month, day, 0, 0, 0, 0)
    weekday = found.groupdict().get("weekday")
    if weekday and weekday[:3].lower() != _WEEKDAYS[date(year, month, day).weekday()]:
        raise DataError("the date does not fall on the day of the week that it names")
    return f"{year:04}-{month}-{day}"


def microseconds_of(decimals: str | None) -> int:
    return int((decimals or "")[:6].ljust(6, "0"))


def _day_or_month_first(mark: str) -> DataError:
    day_first, month_first = (mark.join(order) for order in (("dd", "MM", "yyyy"), ("MM", "dd", "yyyy")))
    return DataError(
        "the date is ambiguous: it could start with the day or with the month",
        hint=f"{_GIVE_A_PATTERN}, such as {day_first} or {month_first}",
    )


def _not_iso(text: str) -> DataError:
    if (match := _DAY_OR_MONTH_FIRST.match(text)) and not text[match.end() :][:1].isdigit():
        return _day_or_month_first(match[1])
    if re.match(_SHORT_YEAR, text, re.ASCII | re.IGNORECASE):
        return DataError(
            "the date is ambiguous: its year has only two digits",
            hint=f"{_GIVE_A_PATTERN}, such as dd-MMM-yy",
        )
    if _SPREADSHEET_DAY.fullmatch(text):
        error = unit_needed()
        return error.but(hint=f"if this is a spreadsheet's day number, format its column as dates; else {error.hint}")
    if _NUMBER.fullmatch(text):
        return unit_needed()
    return DataError(
        "not a date or time that stampmill can read",
        hint=f"write it as 2024-03-01 or 2024-03-01T09:30:00+05:30, or {_GIVE_A_PATTERN}",
    )


def unit_needed() -> DataError:
    return DataError(
        "a number is not an instant until its unit is named",
        hint="give at_unit (--at-unit) s, ms, us or ns for time since 1970, or at_format (--at-format) for a pattern",
    )


def hour_of_day(hour: int, is_pm: bool) -> int:
    if not 1 <= hour <= 12:
        raise DataError("an hour with AM or PM must be from 1 to 12")
    return hour % 12 + 12 * is_pm


def wall_time(year: int, month: int, day: int, hour: int, minute: int, second: int, millisecond: int) -> int:
    if (hour, minute, second, millisecond) == (24, 0, 0, 0):
        return civil.checked_wall(wall_time(year, month, day, 0, 0, 0, 0) + DAY)
    try:
        return civil.from_datetime(datetime(year, month, day, hour, minute, second, millisecond * 1000))
    except ValueError:
        raise DataError("no such date or time exists") from None


def matched_offset(match: re.Match[str]) -> int | None:
    """The milliseconds east of UTC that OFFSET_REGEX matched, if it did."""
    if not match["offset"]:
        return None
    hours, minutes, seconds = (int(match[name] or 0) for name in ("oh", "om", "os"))
    if hours > 23 or minutes > 59 or seconds > 59:
        raise DataError("no such offset from UTC exists")
    return ((hours * 60 + minutes) * 60 + seconds) * (-SECOND if match["sign"] == "-" else SECOND)


def read_epoch(scale: tuple[int, int], count: str | float) -> int:
    """Floors the number as it is written, so that the float 1.001 is 1,001 milliseconds and not 1,000.

    `scale` is its unit, as a fraction of milliseconds.
    """
    try:
        exact = Decimal(str(count))
    except InvalidOperation:
        exact = Decimal("NaN")
    if not exact.is_finite():
        raise DataError("at_unit (--at-unit) is given, but this is not a number")
    if exact.adjusted() > 30:
        raise civil.out_of_range()
    return math.floor(exact * scale[0] / scale[1])
