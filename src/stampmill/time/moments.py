"""One instant as a caller gives it: a datetime, a date or ISO 8601 text."""

import re
import time
from datetime import date, datetime
from typing import NamedTuple

from stampmill.errors import DataError, UsageError, shown
from stampmill.time import civil
from stampmill.time.patterns import JAVA
from stampmill.time.reading import BLANKS, DAY_OR_MONTH_FIRST, has_short_year, iso_remainder, read_iso
from stampmill.time.zones import NAIVE, Zone, fixed_zone, machine_zone, zone_named, zone_of

When = datetime | date | str
_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:[-/.]?(0?[1-9]|1[0-2]))?")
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


def bracketed_zone(text: str) -> Zone:
    """The zone in `2024-03-01T09:30+01:00[Europe/Berlin]`, as Java and RFC 9557 write it."""
    return zone_named(text.strip(BLANKS).partition("[")[2][:-1])


def _reworded(error: DataError, text: str) -> DataError:
    """The reader's hints name at_format and at_unit, which apply only to a column of instants."""
    if match := _YEAR_OR_MONTH.fullmatch(text):
        return DataError("the date has no day", hint=f"write it in full, as {match[1]}-{int(match[2] or 1):02}-01")
    if DAY_OR_MONTH_FIRST.match(text) or has_short_year(text):
        return error.but(hint=f"start with the year: {_HOW_TO_WRITE}")
    return DataError("not a date or time that stampmill can read", hint=_HOW_TO_WRITE) if error.hint else error


def _from_text(text: str) -> Moment:
    try:
        wall, offset = read_iso(text)
    except DataError as error:
        raise _reworded(error, text.strip(BLANKS)).but(value=text) from None
    if offset is None:
        return Moment(wall, NAIVE, iso_remainder(text))
    return Moment(wall - offset, bracketed_zone(text) if "[" in text else fixed_zone(offset), iso_remainder(text))
