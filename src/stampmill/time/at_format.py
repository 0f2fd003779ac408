"""Reads text strictly by a date pattern, as `at_format` asks: all of the text must fit, and nothing rolls over."""

import re
from functools import lru_cache

from stampmill.errors import DataError, TemplateError, UsageError
from stampmill.frozen import frozen
from stampmill.time import civil
from stampmill.time.civil import DAY
from stampmill.time.patterns import JAVA, Field, FieldKind, Names, Pattern
from stampmill.time.patterns.fields import LONG_NAMES, SHORT_NAMES
from stampmill.time.reading import (
    BLANKS,
    OFFSET_REGEX,
    WrittenTime,
    hour_of_day,
    matched_offset,
    microseconds_of,
    wall_time,
)
from stampmill.time.zones import zone_named

_K = FieldKind
_TIME_KINDS = (_K.HOUR, _K.HOUR_1_12, _K.MINUTE, _K.SECOND, _K.MILLISECOND)
_NUMBER_KINDS = frozenset([_K.YEAR, _K.MONTH, _K.DAY, _K.DAY_OF_YEAR, *_TIME_KINDS])
_OTHER_KINDS = frozenset([_K.MONTH, _K.WEEKDAY, _K.HALF_DAY, _K.OFFSET])
_HOURS, _MINUTES = "(?:0[0-9]|1[0-4])", "(?:00|30|45)"
_NAMED_ZONE = re.compile(rf"(?<![A-Z])(?:UTC|GMT)(?:[+-](?:{_HOURS}|[0-9])(?::?{_MINUTES})?)?(?![A-Z0-9])|(?<![A-Z])Z$")
# A minus with no colon and no space before it may as well start a serial number.
_ZONE_AFTER_TIME = re.compile(
    rf"^Z(?![A-Z])|(?:\+{_HOURS}:?{_MINUTES}|-{_HOURS}:{_MINUTES}|(?<= )-{_HOURS}{_MINUTES})$"
)


@frozen(slots=True)
class AtFormat:
    """A pattern to read by. Its milliseconds are read as a decimal fraction of the second."""

    pattern: Pattern
    first_year: int  # two-digit years fall in the hundred years from this one
    offset: int | None  # set if the pattern's literal text names a zone, as 'Z' does

    def __str__(self) -> str:
        return self.pattern.text

    def digits(self, index: int) -> tuple[int, int]:
        """The fewest and the most digits that the number at `index` takes."""
        items = self.pattern.items
        field = items[index]
        assert isinstance(field, Field)
        if field.kind is _K.YEAR:
            return (2, 2) if field.is_short_year else (4, 4)
        usual = {_K.MILLISECOND: 9, _K.DAY_OF_YEAR: 3}.get(field.kind, 2)
        neighbours = items[max(index - 1, 0) : index] + items[index + 1 : index + 2]
        if any(isinstance(item, Field) and item.is_number for item in neighbours):
            return (min(field.width, usual),) * 2
        return 1, usual

    def read(self, text: str) -> WrittenTime:
        match = _regex(self).fullmatch(text.strip(BLANKS))
        if match is None:
            raise DataError(f"the time does not fit the pattern {self.pattern.text!r}")
        found = {_K.MONTH: 1, _K.DAY: 1, _K.HOUR: 0, _K.MINUTE: 0, _K.SECOND: 0, _K.MILLISECOND: 0}
        for field in self.pattern.fields:
            if field.kind is not _K.OFFSET:
                found[field.kind] = self._value(field, match[field.kind])
        hour = hour_of_day(found[_K.HOUR_1_12], found[_K.HALF_DAY] == 2) if _K.HALF_DAY in found else found[_K.HOUR]
        year, month, day = found[_K.YEAR], found[_K.MONTH], found[_K.DAY]
        millisecond, remainder = divmod(found[_K.MILLISECOND], 1000)
        wall = wall_time(year, month, day, hour, found[_K.MINUTE], found[_K.SECOND], millisecond)
        if _K.DAY_OF_YEAR in found:
            if not 1 <= found[_K.DAY_OF_YEAR] <= 365 + civil.is_leap(year):
                raise DataError("no such date or time exists")
            wall = civil.checked_wall(wall + (found[_K.DAY_OF_YEAR] - 1) * DAY)
        return WrittenTime(wall, matched_offset(match) if "offset" in match.re.groupindex else self.offset, remainder)

    def _value(self, field: Field, written: str) -> int:
        """A fraction of a second is given in microseconds."""
        if isinstance(field.style, Names):
            return [name.lower() for name in SHORT_NAMES[field.kind].words].index(written[:3].lower()) + 1
        if field.is_short_year:
            return self.first_year + (int(written) - self.first_year) % 100
        return microseconds_of(written) if field.kind is _K.MILLISECOND else int(written)


def parse_at_format(text: str, this_year: int) -> AtFormat:
    try:
        pattern = JAVA.parse(text)
    except TemplateError as error:
        raise error.but(cause=f"at_format {text!r}: {error.cause}") from None
    if problem := _find_problem(pattern):
        raise UsageError(f"at_format {text!r} {problem}")
    return AtFormat(pattern, this_year - 80, _literal_offset(pattern))


def _find_problem(pattern: Pattern) -> str | None:
    """Why the pattern does not name one time, if it does not."""
    kinds = {field.kind for field in pattern.fields}
    for field in pattern.fields:
        if field.kind not in (_NUMBER_KINDS if field.is_number else _OTHER_KINDS):
            return (
                f"has {pattern.spelling(field)!r}, but only the year (yyyy), the month, the day, "
                "the weekday's name, the time of day and the offset can be read"
            )
    if len(kinds) < len(pattern.fields):
        return "has a field twice (MM is the month, mm the minute)"
    if _K.YEAR not in kinds:
        return "has no year"
    if (_K.HOUR_1_12 in kinds) != (_K.HALF_DAY in kinds) or {_K.HOUR_1_12, _K.HOUR} <= kinds:
        return "needs either HH, or hh with a"
    if _K.DAY_OF_YEAR in kinds and {_K.MONTH, _K.DAY} & kinds:
        return "has both D, the day of the year, and a month or a day (dd is the day of the month)"
    if (_K.DAY in kinds and _K.MONTH not in kinds) or (_K.MINUTE in kinds and not {_K.HOUR, _K.HOUR_1_12} & kinds):
        return "has a day with no month, or a minute with no hour (MM is the month, mm the minute)"
    if _K.MILLISECOND in kinds and _K.SECOND not in kinds:
        return "has a fraction with no second (ss is the second)"
    return None


def _literal_offset(pattern: Pattern) -> int | None:
    """The offset that literal text names: UTC or GMT anywhere, Z at the end, and Z or +08:00 after the time."""
    if any(field.kind is _K.OFFSET for field in pattern.fields):
        return None
    for before, item, after in zip((None, *pattern.items), pattern.items, (*pattern.items[1:], None), strict=False):
        if isinstance(item, str):
            literal = item.upper() + ("%" if after else "")  # so that $ matches only at the pattern's end
            follows_time = isinstance(before, Field) and before.kind in _TIME_KINDS
            if found := _NAMED_ZONE.search(literal) or (follows_time and _ZONE_AFTER_TIME.search(literal)):
                return 0 if found[0].isalpha() else zone_named(found[0]).fixed_offset
    return None


@lru_cache(maxsize=64)
def _regex(at_format: AtFormat) -> re.Pattern[str]:
    parts = []
    for index, item in enumerate(at_format.pattern.items):
        if isinstance(item, str):
            parts.append(re.escape(item))
        elif item.kind is _K.OFFSET:
            parts.append(f"(?>(?i:{OFFSET_REGEX}))")
        elif isinstance(item.style, Names):
            names = "|".join(LONG_NAMES[item.kind].words + SHORT_NAMES[item.kind].words)
            parts.append(f"(?P<{item.kind}>(?>(?i:{names})))")
        else:
            fewest, most = at_format.digits(index)
            parts.append(rf"(?P<{item.kind}>\d{{{fewest},{most}}}+)")
    return re.compile("".join(parts), re.ASCII)
