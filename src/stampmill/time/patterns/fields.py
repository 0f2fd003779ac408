"""A date field: which part of a time it shows, and how it writes that part."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from datetime import datetime
from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple

from stampmill.frozen import frozen
from stampmill.time import civil
from stampmill.time.zones import Zone


class FieldKind(StrEnum):
    ERA = auto()
    YEAR = auto()
    QUARTER = auto()
    MONTH = auto()
    MONTH_LENGTH = auto()
    DAY = auto()
    DAY_OF_YEAR = auto()

    WEEKDAY = auto()  # Monday is 1, and Sunday 7
    WEEKDAY_FROM_SUNDAY = auto()  # Sunday is 0
    WEEKDAY_ORDINAL = auto()  # 2 on the month's second Friday
    WEEK_OF_MONTH = auto()
    WEEK = auto()  # as in the US: weeks start on Sunday, and week 1 holds January 1
    WEEK_YEAR = auto()
    ISO_WEEK = auto()  # weeks start on Monday, and week 1 holds January 4
    ISO_WEEK_YEAR = auto()
    SUNDAY_WEEK = auto()  # week 1 starts on the year's first Sunday, and the days before it are week 0
    MONDAY_WEEK = auto()  # the same, with Monday

    HALF_DAY = auto()  # 1 before noon, and 2 from noon
    HOUR = auto()
    HOUR_1_24 = auto()
    HOUR_0_11 = auto()
    HOUR_1_12 = auto()
    MINUTE = auto()
    SECOND = auto()
    MILLISECOND = auto()

    # A wall clock does not tell these, so a naive time has none of them.
    OFFSET = auto()
    ZONE_NAME = auto()
    EPOCH_SECOND = auto()
    EPOCH_MILLISECOND = auto()


class Unit(IntEnum):
    """A period of the wall clock. Its value is the least time that it lasts, so a finer unit is a smaller one."""

    MILLISECOND = 1
    SECOND = civil.SECOND
    MINUTE = civil.MINUTE
    HOUR = civil.HOUR
    HALF_DAY = 12 * civil.HOUR
    DAY = civil.DAY
    WEEK = civil.WEEK
    MONTH = 28 * civil.DAY
    QUARTER = 90 * civil.DAY
    YEAR = 365 * civil.DAY
    FOR_EVER = civil.LAST_WALL - civil.FIRST_WALL

    @property
    def longest(self) -> int:
        days = {Unit.MONTH: 31, Unit.QUARTER: 92, Unit.YEAR: 366}.get(self)
        return days * civil.DAY if days else self.value


_K = FieldKind
YEAR_KINDS = frozenset([_K.YEAR, _K.WEEK_YEAR, _K.ISO_WEEK_YEAR])
HOUR_KINDS = frozenset([_K.HOUR, _K.HOUR_1_24, _K.HOUR_0_11, _K.HOUR_1_12])
ZONE_KINDS = frozenset([_K.OFFSET, _K.ZONE_NAME])
EPOCH_UNITS = {_K.EPOCH_SECOND: civil.SECOND, _K.EPOCH_MILLISECOND: 1}
# How finely each kind tells times apart.
FIELD_UNITS = {
    **dict.fromkeys([_K.MILLISECOND, _K.EPOCH_MILLISECOND], Unit.MILLISECOND),
    **dict.fromkeys([_K.SECOND, _K.EPOCH_SECOND], Unit.SECOND),
    _K.MINUTE: Unit.MINUTE,
    **dict.fromkeys(HOUR_KINDS, Unit.HOUR),
    _K.HALF_DAY: Unit.HALF_DAY,
    **dict.fromkeys([_K.DAY, _K.DAY_OF_YEAR, _K.WEEKDAY, _K.WEEKDAY_FROM_SUNDAY], Unit.DAY),
    **dict.fromkeys([_K.WEEK, _K.ISO_WEEK, _K.SUNDAY_WEEK, _K.MONDAY_WEEK], Unit.WEEK),
    **dict.fromkeys([_K.WEEK_OF_MONTH, _K.WEEKDAY_ORDINAL], Unit.WEEK),
    **dict.fromkeys([_K.MONTH, _K.MONTH_LENGTH], Unit.MONTH),
    _K.QUARTER: Unit.QUARTER,
    **dict.fromkeys(YEAR_KINDS, Unit.YEAR),
    **dict.fromkeys([_K.ERA, *ZONE_KINDS], Unit.FOR_EVER),
}

# The number that each kind reads from a wall clock. The zones and the epochs have none.
WALL_VALUES: dict[FieldKind, Callable[[datetime], int]] = {
    _K.ERA: lambda _: 1,
    _K.YEAR: lambda moment: moment.year,
    _K.QUARTER: lambda moment: (moment.month + 2) // 3,
    _K.MONTH: lambda moment: moment.month,
    _K.MONTH_LENGTH: lambda moment: civil.month_length(moment.year, moment.month),
    _K.DAY: lambda moment: moment.day,
    _K.DAY_OF_YEAR: civil.day_of_year,
    _K.WEEKDAY: datetime.isoweekday,
    _K.WEEKDAY_FROM_SUNDAY: lambda moment: moment.isoweekday() % 7,
    _K.WEEKDAY_ORDINAL: lambda moment: (moment.day - 1) // 7 + 1,
    _K.WEEK_OF_MONTH: lambda moment: (moment.day - moment.isoweekday() % 7 + 12) // 7,
    _K.WEEK: lambda moment: civil.us_week(moment)[1],
    _K.WEEK_YEAR: lambda moment: civil.us_week(moment)[0],
    _K.ISO_WEEK: lambda moment: moment.isocalendar().week,
    _K.ISO_WEEK_YEAR: lambda moment: moment.isocalendar().year,
    _K.SUNDAY_WEEK: lambda moment: (civil.day_of_year(moment) + 6 - moment.isoweekday() % 7) // 7,
    _K.MONDAY_WEEK: lambda moment: (civil.day_of_year(moment) + 6 - moment.weekday()) // 7,
    _K.HALF_DAY: lambda moment: moment.hour // 12 + 1,
    _K.HOUR: lambda moment: moment.hour,
    _K.HOUR_1_24: lambda moment: moment.hour or 24,
    _K.HOUR_0_11: lambda moment: moment.hour % 12,
    _K.HOUR_1_12: lambda moment: moment.hour % 12 or 12,
    _K.MINUTE: lambda moment: moment.minute,
    _K.SECOND: lambda moment: moment.second,
    _K.MILLISECOND: lambda moment: moment.microsecond // 1000,
}


class Pad(Enum):
    """What fills a number on the left, up to its field's width."""

    ZERO = "0"
    SPACE = " "


class Digits(Enum):
    """The styles of a field that writes a number."""

    ALL = auto()
    LAST = auto()  # only as many as the width: the year 2024 is 24
    FRACTION = auto()  # milliseconds as decimals of the second: 45 is 04 at width 2, and 045000 at width 6


class Names(NamedTuple):
    """The style of a field that writes a word for each of the values 1, 2, ..., up to 12."""

    words: tuple[str, ...]


LONG_NAMES = {
    _K.ERA: Names(("AD",)),
    _K.MONTH: Names(civil.MONTHS),
    _K.WEEKDAY: Names(civil.WEEKDAYS),
    _K.HALF_DAY: Names(("AM", "PM")),
}
SHORT_NAMES = {kind: Names(tuple(word[:3] for word in names.words)) for kind, names in LONG_NAMES.items()}


class Offset(NamedTuple):
    """The style of an offset from UTC. A zone's name has it too, for zones that are only a fixed offset."""

    has_colons: bool = False
    parts: int = 2  # 1 is the hours alone, 2 adds the minutes, and 3 adds the seconds unless they are 0
    zero: str = ""  # written in place of an offset of 0, unless it is empty
    prefix: str = ""

    def write(self, offset: int) -> str:
        if self.zero and not offset:
            return self.zero
        minutes, seconds = divmod(abs(offset) // civil.SECOND, 60)
        seconds = seconds if self.parts == 3 else 0
        numbers = [*divmod(minutes, 60), seconds][: 3 if seconds else min(self.parts, 2)]
        sign = "-" if offset < 0 and (minutes or seconds) else "+"
        return self.prefix + sign + (":" * self.has_colons).join([f"{number:02}" for number in numbers])


@frozen(slots=True)
class Field:
    """One part of a time as a pattern writes it. A number is padded to `width`, so at width 1 it is not padded.

    `start` and `end` are its place in the pattern's text. Fields that write the same are equal, wherever they stand.
    """

    kind: FieldKind
    width: int = 1
    pad: Pad = Pad.ZERO
    style: Digits | Names | Offset = Digits.ALL
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)

    @property
    def is_number(self) -> bool:
        return isinstance(self.style, Digits)

    @property
    def is_short_year(self) -> bool:
        return self.kind in YEAR_KINDS and self.style is Digits.LAST

    def write(self, moment: datetime, instant: int, zone: Zone) -> str:
        """`moment` is the wall clock of `zone` at `instant`."""
        kind, style = self.kind, self.style
        if isinstance(style, Offset):
            if kind is _K.ZONE_NAME and zone.rules is not None:
                return zone.abbreviation(instant)
            return style.write(zone.placed().offset(instant))
        if kind in EPOCH_UNITS:
            zone.placed()
            value = instant // EPOCH_UNITS[kind]
        else:
            value = WALL_VALUES[kind](moment)
        if isinstance(style, Names):
            return style.words[value - 1]
        if style is Digits.FRACTION:
            return f"{value:03}"[: self.width].ljust(self.width, "0")
        digits = str(value % 10**self.width if style is Digits.LAST else value)
        return digits.zfill(self.width) if self.pad is Pad.ZERO else digits.rjust(self.width)
