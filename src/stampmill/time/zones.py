"""Time zones, from the tzdata package and never from the machine, so that all workers agree."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from functools import cache, lru_cache
from io import BytesIO
from pkgutil import get_data
from zoneinfo import ZoneInfo

from stampmill.errors import DataError, UsageError, shown, suggest
from stampmill.time import civil
from stampmill.time.civil import DAY, MILLISECOND, SECOND

_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?)(?::?([0-5]\d)(?::([0-5]\d))?)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Zone:
    """A tzdata zone (it has `rules`), a fixed offset, or NAIVE: a wall clock that nobody has placed."""

    name: str
    fixed_offset: int = 0
    rules: ZoneInfo | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> str | tuple[object, ...]:
        return "NAIVE" if self is NAIVE else (zone_named, (self.name,))

    def __str__(self) -> str:
        return self.name

    def offset(self, instant: int) -> int:
        """Milliseconds east of UTC. A naive clock steps as UTC does."""
        if self.rules is None:
            return self.fixed_offset
        return _milliseconds(self._local(instant, self.rules).utcoffset())

    def wall(self, instant: int) -> int:
        return civil.checked_wall(instant + self.offset(instant))

    def abbreviation(self, instant: int) -> str:
        """What tzdata calls the zone at that instant, such as EST. A fixed offset has no such name."""
        assert self.rules is not None
        return self._local(instant, self.rules).tzname() or ""

    def resolve(self, wall: int, *, later: bool = False) -> int:
        """The instant at a wall time. A skipped time moves forward; a repeated one is the first, or the `later`."""
        civil.checked_wall(wall)
        if self.rules is None:
            return wall - self.fixed_offset
        moment = civil.to_datetime(wall)
        first = wall - _milliseconds(self.rules.utcoffset(moment))
        return max(first, wall - _milliseconds(self.rules.utcoffset(moment.replace(fold=1)))) if later else first

    def add_days(self, instant: int, days: int) -> int:
        """Steps as `java.util.Calendar.add` does: it keeps the wall clock, unless that would miss the date aimed at."""
        offset = self.offset(instant)
        elapsed = civil.checked_instant(instant + days * DAY)
        adjusted = elapsed + offset - self.offset(elapsed)
        on_target = (adjusted + self.offset(adjusted)) // DAY == (elapsed + offset) // DAY
        return civil.checked_instant(adjusted if on_target else elapsed)

    def add_months(self, instant: int, months: int) -> int:
        """Clamps the day to the month's length. As in `Calendar.add`, a repeated wall time is the second."""
        return self.resolve(civil.add_months(self.wall(instant), months), later=True) if months else instant

    def placed(self) -> Zone:
        """This zone, for a question that a naive clock cannot answer."""
        if self is NAIVE:
            raise DataError(
                "the time has no zone, so it has no epoch value, offset or zone name",
                hint="give tz (--tz), or write the time with an offset such as +08:00",
            )
        return self

    @staticmethod
    def _local(instant: int, rules: ZoneInfo) -> datetime:
        # No zone changes its clocks in the first or last days of the calendar, where datetime would overflow.
        inside = min(max(instant, civil.FIRST_WALL + 2 * DAY), civil.LAST_WALL - 2 * DAY)
        return rules.fromutc(civil.to_datetime(inside).replace(tzinfo=rules))


NAIVE = Zone("no zone")
UTC = Zone("UTC")


def _milliseconds(offset: timedelta | None) -> int:
    return offset // MILLISECOND if offset else 0


@lru_cache(maxsize=4096)
def fixed_zone(offset: int) -> Zone:
    """The zone that is always `offset` milliseconds east of UTC, to the second."""
    minutes, seconds = divmod(abs(offset) // SECOND, 60)
    if not minutes and not seconds:
        return UTC
    name = f"{'-' if offset < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return Zone(name, int(offset / SECOND) * SECOND)


@cache
def zone_names() -> frozenset[str]:
    return frozenset((get_data("tzdata", "zones") or b"").decode().split())


def zone_file(name: str) -> bytes:
    return get_data("tzdata", f"zoneinfo/{name}") or b""


@cache
def _tzdata_zone(name: str) -> Zone:
    return Zone(name, rules=ZoneInfo.from_file(BytesIO(zone_file(name)), key=name))


def zone_named(name: str) -> Zone:
    """An IANA name, `UTC`, or an offset east of it: `+05:30`, `GMT+8`, `UTC-03:00`."""
    if name in ("UTC", "Z"):
        return UTC
    if name in zone_names():
        return _tzdata_zone(name)
    if (match := _OFFSET.fullmatch(name)) and int(match[2]) < 24:
        seconds = int(match[2]) * 3600 + int(match[3] or 0) * 60 + int(match[4] or 0)
        return fixed_zone(seconds * (-SECOND if match[1] == "-" else SECOND))
    is_abbreviation = len(name) <= 4 and name.upper() not in zone_names()  # PST is not a misspelt MST
    fix = "use an IANA name such as Europe/Berlin, or an offset: +08:00"
    raise UsageError(
        f"unknown time zone {shown(name)}", hint=suggest(name, () if is_abbreviation else zone_names(), fix)
    )


def _tzdata_name(zone: tzinfo) -> str | None:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's attribute, and pytz's
    return name if name in zone_names() else None


def zone_setting(tz: str | tzinfo | Zone | None) -> Zone | None:
    """The zone that a `tz` argument names."""
    if tz is None or isinstance(tz, Zone):
        return tz
    if isinstance(tz, str):
        return zone_named(tz)
    if isinstance(tz, tzinfo):
        if name := _tzdata_name(tz):
            return zone_named(name)
        if (offset := tz.utcoffset(None)) is not None:
            return fixed_zone(_milliseconds(offset))
    raise UsageError(f"tz must be a zone's name, such as 'Europe/Berlin', not {shown(tz)}")


def zone_of(moment: datetime) -> Zone:
    """A datetime's own zone: by name if it has one, else its offset."""
    if moment.tzinfo is None or (offset := moment.utcoffset()) is None:
        return NAIVE
    name = _tzdata_name(moment.tzinfo)
    return zone_named(name) if name else fixed_zone(_milliseconds(offset))


def machine_zone() -> Zone:
    """The zone of this machine's clock: by name where the system gives one, else its present offset."""
    now = datetime.now().astimezone()
    offset = _milliseconds(now.utcoffset())
    name = os.environ.get("TZ", os.path.realpath("/etc/localtime")).lstrip(":").rpartition("zoneinfo/")[2]
    if name in zone_names() and zone_named(name).offset(civil.from_datetime(now) - offset) == offset:
        return zone_named(name)
    return fixed_zone(offset)
