"""Strict readers of instants that arrive as text. Each gives the wall time and the offset, if the text has one."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from stampmill.errors import DataError, UsageError
from stampmill.time import civil
from stampmill.time.civil import DAY, SECOND
from stampmill.time.patterns import Field, Pattern, parse_pattern

Reading = tuple[int, int | None]
BLANKS = "".join(map(chr, range(0x21)))

_OFFSET = r"(?P<offset>(?:UTC|GMT)?(?P<sign>[+-])(?P<oh>\d\d)(?::?(?P<om>\d\d)(?::(?P<os>\d\d))?)?|Z|UTC|GMT)"
_ISO = re.compile(
    r"(?P<year>\d{4})(?:(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)|(?P<month2>\d\d)(?P<day2>\d\d))"
    r"(?:(?:T| +|(?<=\d{8})(?=\d{4}))"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?|(?P<hour2>\d\d)(?:(?P<minute2>\d\d)(?P<second2>\d\d)?)?)"
    r"(?:[.,](?P<fraction>\d+))?(?: ?(?P<half>[AP])M)?"
    rf"(?: ?{_OFFSET}(?:\[[^\]]+\]| UTC)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_DAY_AND_MONTH_FIRST = re.compile(r"\d\d?([-/.])\d\d?\1\d\d")
_NUMBER = re.compile(r"-?\d+(\.\d*)?")


def read_iso(text: str) -> Reading:
    """ISO 8601 and its everyday spellings, all of which start with the year."""
    text = text.strip(BLANKS)
    match = _ISO.fullmatch(text)
    # A run of ten or more digits could be an epoch number as well as a date and a time.
    if match is None or (len(text) not in (8, 14) and text.isdigit()):
        raise _not_iso(text)
    month, day, hour, minute, second = (
        int(match[name] or match[name + "2"] or 0) for name in ("month", "day", "hour", "minute", "second")
    )
    if match["fraction"] and not (match["second"] or match["second2"]):
        raise _not_iso(text)
    if match["half"]:
        hour = _afternoon(hour, match["half"] in "Pp")
    millisecond = int((match["fraction"] or "")[:3].ljust(3, "0"))
    return _wall(int(match["year"]), month, day, hour, minute, second, millisecond), _offset(match)


def _not_iso(text: str) -> DataError:
    if match := _DAY_AND_MONTH_FIRST.match(text):
        day_first, month_first = (match[1].join(order) for order in (("dd", "MM", "yyyy"), ("MM", "dd", "yyyy")))
        return DataError(
            "the date is ambiguous: it could start with the day or with the month",
            hint=f"give its pattern with at_format (--at-format), such as {day_first} or {month_first}",
        )
    if _NUMBER.fullmatch(text):
        return unit_needed()
    return DataError(
        "not a date or time that stampmill can read",
        hint="write it as 2024-03-01 or 2024-03-01T09:30:00+05:30, or give its pattern with at_format (--at-format)",
    )


def unit_needed() -> DataError:
    return DataError(
        "a number is not an instant until its unit is named",
        hint="give at_unit (--at-unit) s, ms, us or ns for time since 1970, or at_format (--at-format) for a pattern",
    )


def _afternoon(hour: int, is_pm: bool) -> int:
    if not 1 <= hour <= 12:
        raise DataError("an hour with AM or PM must be from 1 to 12")
    return hour % 12 + 12 * is_pm


def _wall(year: int, month: int, day: int, hour: int, minute: int, second: int, millisecond: int) -> int:
    if (hour, minute, second, millisecond) == (24, 0, 0, 0):
        return civil.checked_wall(_wall(year, month, day, 0, 0, 0, 0) + DAY)
    try:
        return civil.from_datetime(datetime(year, month, day, hour, minute, second, millisecond * 1000))
    except ValueError:
        raise DataError("no such date or time exists") from None


def _offset(match: re.Match[str]) -> int | None:
    if not match["offset"]:
        return None
    hours, minutes, seconds = (int(match[name] or 0) for name in ("oh", "om", "os"))
    if hours > 23 or minutes > 59 or seconds > 59:
        raise DataError("no such offset from UTC exists")
    return ((hours * 60 + minutes) * 60 + seconds) * (-SECOND if match["sign"] == "-" else SECOND)


@dataclass(frozen=True, slots=True)
class Layout:
    """An `at_format`: a pattern that must match the whole text, in which nothing rolls over.

    Two-digit years fall in the hundred years from `first_year`. `S` is a decimal fraction of the second.
    """

    pattern: Pattern
    first_year: int

    def __str__(self) -> str:
        return self.pattern.text

    def digits(self, index: int) -> tuple[int, int]:
        """The fewest and the most digits that the number at `index` takes."""
        items = self.pattern.items
        field = items[index]
        assert isinstance(field, Field)
        if field.letter == "y":
            return (2, 2) if field.is_short_year else (4, 4)
        usual = {"S": 9, "D": 3}.get(field.letter, 2)
        neighbours = items[max(index - 1, 0) : index] + items[index + 1 : index + 2]
        if any(isinstance(item, Field) and item.is_number for item in neighbours):
            return (min(field.count, usual),) * 2
        return 1, usual

    def read(self, text: str) -> Reading:
        match = _layout_regex(self).fullmatch(text.strip(BLANKS))
        if match is None:
            raise DataError(f"the time does not fit the pattern {self.pattern.text!r}")
        found = {"M": 1, "d": 1}
        for field in self.pattern.fields:
            if field.letter in "ZX":
                continue
            part = match[field.letter]
            if field.names:
                value = [name[:3].lower() for name in field.names].index(part[:3].lower()) + 1
            elif field.is_short_year:
                value = self.first_year + (int(part) - self.first_year) % 100
            else:
                value = int(part[:3].ljust(3, "0") if field.letter == "S" else part)
            found["M" if field.letter == "L" else field.letter] = value
        hour = _afternoon(found["h"], found["a"] == 2) if "h" in found else found.get("H", 0)
        wall = _wall(found["y"], found["M"], found["d"], hour, *(found.get(letter, 0) for letter in "msS"))
        if "D" in found:
            if not 1 <= found["D"] <= 365 + civil.is_leap(found["y"]):
                raise DataError("no such date or time exists")
            wall = civil.checked_wall(wall + (found["D"] - 1) * DAY)
        return wall, _offset(match) if "offset" in match.re.groupindex else None


def parse_layout(text: str, this_year: int) -> Layout:
    pattern = parse_pattern(text)
    letters = [{"L": "M", "Z": "X"}.get(field.letter, field.letter) for field in pattern.fields]
    problem = None
    if unknown := [letter for letter in letters if letter not in "yMdDEHhamsSX"]:
        problem = f"has {unknown[0]!r}, but only y M L d D E H h a m s S X Z can be read"
    elif len(set(letters)) < len(letters):
        problem = "has a field twice (MM is the month, mm the minute)"
    elif "y" not in letters:
        problem = "has no year"
    elif ("h" in letters) != ("a" in letters) or {"h", "H"} <= set(letters):
        problem = "needs either HH, or hh with a"
    elif "D" in letters and {"M", "d"} & set(letters):
        problem = "has both D, the day of the year, and a month or a day (dd is the day of the month)"
    elif ("d" in letters and "M" not in letters) or ("m" in letters and not {"H", "h"} & set(letters)):
        problem = "has a day with no month, or a minute with no hour (MM is the month, mm the minute)"
    elif "S" in letters and "s" not in letters:
        problem = "has a fraction with no second (ss is the second, SS a fraction of it)"
    if problem:
        raise UsageError(f"at_format {text!r} {problem}")
    return Layout(pattern, this_year - 80)


@lru_cache(maxsize=64)
def _layout_regex(layout: Layout) -> re.Pattern[str]:
    parts = []
    for index, item in enumerate(layout.pattern.items):
        if isinstance(item, str):
            parts.append(re.escape(item))
        elif item.letter in "ZX":
            parts.append(f"(?>(?i:{_OFFSET}))")
        elif item.names:
            long_names = Field(item.letter, 4).names or ()
            parts.append(f"(?P<{item.letter}>(?>(?i:{'|'.join([*long_names, *(name[:3] for name in long_names)])})))")
        else:
            fewest, most = layout.digits(index)
            parts.append(rf"(?P<{item.letter}>\d{{{fewest},{most}}}+)")
    return re.compile("".join(parts), re.ASCII)
