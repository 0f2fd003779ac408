"""One instant as a caller gives it: a datetime, a date or ISO 8601 text."""

import re
import time
from datetime import date, datetime
from typing import NamedTuple

from stampmill.errors import DataError, UsageError, shown
from stampmill.time import civil
from stampmill.time.patterns import JAVA
from stampmill.time.reading import BLANKS, read_iso
from stampmill.time.zones import NAIVE, Zone, fixed_zone, machine_zone, zone_named, zone_of

When = datetime | date | str
_YEAR_OR_MONTH = re.compile(r"[0-9]{4}(?:[-/.]?(?:0?[1-9]|1[0-2]))?")
_STEP = re.compile(r"([-+][0-9]{1,9})(m|h|d|w|mo|y)")
_LIKE_A_STEP = re.compile(r"[-+].*|[0-9]+ ?[a-z]+|[a-z].*", re.IGNORECASE)
_DAYS_BY_NAME = {"yesterday": "-1d", "today": "+0d", "tomorrow": "+1d"}
_HOW_TO_WRITE = "write it as 2024-03-01 or 2024-03-01T09:30:00+05:30"


class Moment(NamedTuple):
    """An instant and its own zone. With the zone NAIVE, the instant is a wall time that `tz` may place."""

    instant: int
    zone: Zone
    remainder: int = 0  # the microseconds past the instant's millisecond

    @property
    def microseconds(self) -> int:
        """Counted from 1970."""
        return self.instant * 1000 + self.remainder

    def in_zone(self, zone: Zone) -> int:
        """The instant, with a naive time read as wall-clock time in `zone`."""
        return zone.resolve(self.instant) if self.zone is NAIVE else self.instant

    def __str__(self) -> str:
        fraction = ".SSS" if self.instant % civil.SECOND else ""
        offset = "" if self.zone is NAIVE else "XXX"
        return JAVA.parse(f"yyyy-MM-dd'T'HH:mm:ss{fraction}{offset}").format(self.instant, self.zone)


def clock() -> int:
    return time.time_ns() // 1_000_000


def now() -> Moment:
    return Moment(clock(), machine_zone())


def moment(when: When | Moment) -> Moment:
    if isinstance(when, Moment):
        return when
    if isinstance(when, datetime):
        if when != when:
            raise DataError("the instant is NaT, which is no time")
        offset = when.utcoffset()
        instant = civil.from_datetime(when) - (offset // civil.MILLISECOND if offset else 0)
        return Moment(instant, zone_of(when), when.microsecond % 1000)
    if isinstance(when, date):
        return Moment(civil.from_datetime(datetime(when.year, when.month, when.day)), NAIVE)
    if isinstance(when, str):
        return now() if when == "now" else _from_text(when)
    if isinstance(when, int | float):
        raise DataError("a number is not a date or time", hint=_HOW_TO_WRITE, value=when)
    raise UsageError(f"an instant must be a datetime, a date or ISO 8601 text, not {shown(when)}")


def bound(when: When | Moment, zone: Zone | None) -> Moment:
    """A start or an end of a schedule, which may be counted from the present: `today`, `yesterday` or a step.

    Today is that of `zone`, or else of the machine. Hours and minutes count from the start of the present one.
    """
    text = when.strip() if isinstance(when, str) else ""
    if not (step := _STEP.fullmatch(_DAYS_BY_NAME.get(text.lower(), text))):
        if text.lower() != "now" and _LIKE_A_STEP.fullmatch(text):
            hint = f"{_HOW_TO_WRITE}, or as now, today, yesterday, or a step such as -7d, -12h, -1mo or +1w"
            raise DataError("not a date or time that stampmill can read", hint=hint, value=text)
        return now() if text.lower() == "now" else moment(when)
    zone = machine_zone() if zone is None or zone is NAIVE else zone
    count, unit, instant = int(step[1]), step[2], clock()
    wall = zone.wall(instant)
    today = wall - wall % civil.DAY
    if size := {"m": civil.MINUTE, "h": civil.HOUR}.get(unit):
        found = Moment(instant - wall % size + count * size, zone)
    elif size := {"d": civil.DAY, "w": civil.WEEK}.get(unit):
        found = Moment(today + count * size, NAIVE)
    else:
        found = Moment(civil.add_months(today, count * (12 if unit == "y" else 1)), NAIVE)
    if not civil.FIRST_WALL <= found.instant <= civil.LAST_WALL:
        raise civil.out_of_range().but(value=text)
    return found


def bracketed_zone(text: str) -> Zone:
    """The zone in `2024-03-01T09:30+01:00[Europe/Berlin]`, as Java and RFC 9557 write it."""
    return zone_named(text.strip(BLANKS).partition("[")[2][:-1])


def _from_text(text: str) -> Moment:
    try:
        wall, offset, remainder = read_iso(text)
    except DataError as error:
        # The reader's hints name at_format and at_unit, which apply only to a column of instants.
        is_cut_short = _YEAR_OR_MONTH.fullmatch(text.strip(BLANKS))
        cause = "the date has no day" if is_cut_short else error.cause
        raise DataError(cause, hint=error.hint and _HOW_TO_WRITE, value=text) from None
    if offset is None:
        return Moment(wall, NAIVE, remainder)
    return Moment(wall - offset, bracketed_zone(text) if "[" in text else fixed_zone(offset), remainder)
