"""When a recurrence rule fires.

python-dateutil says which days of a year pass the BY parts, once for each kind of year. The rest is arithmetic, since
dateutil can only walk a rule from its start, and walks to the year 9999 if it never fires.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import chain, groupby

from dateutil import rrule as dateutil_rrule

from stampmill.errors import UsageError, shown
from stampmill.schedules.clocks import OnClock, Times, month_of, month_start, weekday_of
from stampmill.schedules.pieces import Piece, clipped, day_grid, steps_between
from stampmill.schedules.rrule_syntax import RuleParts, read_parts
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND, WEEK
from stampmill.time.transitions import CYCLE
from stampmill.time.zones import Zone

_PERIODS = {"WEEKLY": WEEK, "DAILY": DAY, "HOURLY": HOUR, "MINUTELY": MINUTE, "SECONDLY": SECOND}
_END = civil.LAST_WALL + 1


@dataclass(frozen=True)
class RRule:
    text: str
    parts: RuleParts

    def __str__(self) -> str:
        return f"rrule={self.text!r}"

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        walls = _Walls(self.parts, wall)
        first = next((piece[0] for piece in walls(wall, min(wall + CYCLE, _END)) if piece), None)
        stop = self.parts.until.in_zone(zone) + 1 if self.parts.until else civil.LAST_INSTANT
        if first is None or stop <= origin:
            cause = "no time in 400 years fits all its parts" if first is None else "UNTIL is before the start"
            raise UsageError(f"the rule {shown(self.text)} never fires: {cause}")
        counted = walls if self.parts.count is None else _Counted(walls, wall, self.parts.count)
        times = OnClock(counted, zone, origin=origin)
        return lambda start, end: times(start, max(start, min(end, stop)))


def parse_rrule(text: str) -> RRule:
    try:
        return RRule(text.strip(), read_parts(text))
    except UsageError as error:
        raise error.but(cause=f"the rule {shown(text)} is wrong: {error.cause}") from None


class _Counted:
    """The first `count` of some wall times. They are counted once, and only as far as anyone has asked."""

    def __init__(self, walls: Times, origin: int, count: int) -> None:
        self._walls = walls
        self._progress = (origin, count)  # one value, so that threads may race to replace it

    def __call__(self, start: int, end: int) -> Iterator[Piece]:
        reached, left = self._progress
        if left and reached < end:
            pieces, reached = self._walls(reached, end), end
            for piece in pieces:
                if len(piece) >= left:
                    reached, left = piece[left - 1] + 1, 0
                    break
                left -= len(piece)
            self._progress = (reached, left)
        return self._walls(start, min(end, reached))


class _Walls:
    """A rule's wall times, without COUNT and UNTIL."""

    def __init__(self, parts: RuleParts, origin: int) -> None:
        self._origin = origin
        self._parts = parts = _completed(parts, civil.to_datetime(origin))
        self._period = _PERIODS.get(parts.frequency)
        self._slot = min(self._period or DAY, DAY)
        # A part for a unit shorter than the period multiplies the runs. One for a longer unit selects among them.
        units = ((HOUR, 24, parts.hours), (MINUTE, 60, parts.minutes), (SECOND, 60, parts.seconds))
        self._filters = [(unit, size, set(values)) for unit, size, values in units if values and unit >= self._slot]
        offsets = [origin % SECOND]
        for unit, size, values in units:
            if unit < self._slot:
                offsets = [offset + value * unit for offset in offsets for value in values or [origin // unit % size]]
        self._picks_across_days = bool(parts.positions) and self._period != self._slot
        if parts.positions and not self._picks_across_days:
            offsets = _picked(offsets, parts.positions)
        self._offsets = array("q", offsets)
        self._times_by_phase: dict[int, array[int]] = {}
        self._days_by_kind: dict[tuple[int, ...], list[int]] = {}
        self._filters_days = any((parts.months, parts.month_days, parts.year_days, parts.weeks, parts.weekdays))

    def __call__(self, start: int, end: int) -> Iterator[Piece]:
        interval = self._parts.interval
        if start >= end or not self._offsets:
            return
        step, first_slot = self._slot * interval, self._origin - self._origin % self._slot
        if not self._filters_days and not self._filters and len(self._offsets) == 1:
            yield steps_between(first_slot + self._offsets[0], step, start, end)
        elif self._picks_across_days:
            # A whole period is needed, to count from its ends.
            reach = self._period or (31 if self._parts.frequency == "MONTHLY" else 366) * DAY
            days = chain.from_iterable(self._midnights(max(start - reach, civil.FIRST_WALL), min(end + reach, _END)))
            for _, period in groupby(days, self._period_number):
                yield clipped(_picked(day_grid(period, self._offsets), self._parts.positions), start, end)
        elif self._slot == DAY or DAY % step == 0:
            times = self._offsets if self._slot == DAY else self._times(first_slot % step, step)
            for midnights in self._midnights(start, end) if times else ():
                yield clipped(day_grid(midnights, times), start, end)
        else:
            for midnight in chain.from_iterable(self._midnights(start, end)):
                if (phase := (first_slot - midnight) % step) < DAY and (times := self._times(phase, step)):
                    yield clipped(day_grid([midnight], times), start, end)

    def _times(self, phase: int, step: int) -> array[int]:
        """For a rule of hours or less, the times in a day whose first period starts at `phase`."""
        if (times := self._times_by_phase.get(phase)) is None:
            slots: Sequence[int] = range(phase, DAY, step)
            for unit, size, values in self._filters:
                slots = [slot for slot in slots if slot // unit % size in values]
            times = array("q", [slot + offset for slot in slots for offset in self._offsets])
            self._times_by_phase[phase] = times
        return times

    def _period_number(self, wall: int) -> int:
        if self._period is None:
            return month_of(wall) // (12 if self._parts.frequency == "YEARLY" else 1)
        return (wall // DAY + weekday_of(0) - self._parts.week_start) // (self._period // DAY)

    def _midnights(self, start: int, end: int) -> Iterator[Sequence[int]]:
        """The days that fire, a year at a time."""
        interval = self._parts.interval if self._slot == DAY else 1
        for year in range(month_of(start) // 12, month_of(end - 1) // 12 + 1):
            new_year = month_start(year * 12)
            days = clipped(self._days_of(year), start - DAY + 1 - new_year, end - new_year)
            midnights = [new_year + day for day in days]
            if interval > 1:
                first = self._period_number(self._origin)
                midnights = [day for day in midnights if (self._period_number(day) - first) % interval == 0]
            yield midnights

    def _days_of(self, year: int) -> list[int]:
        # Week numbers reach into the years on both sides.
        kind = (weekday_of(month_start(year * 12)), *map(civil.is_leap, (year - 1, year, year + 1)))
        if (days := self._days_by_kind.get(kind)) is None:
            days = self._days_by_kind[kind] = _passing_days(self._parts, 2000 + year % 400)
        return days


def _completed(parts: RuleParts, origin: datetime) -> RuleParts:
    """A rule that names no day takes it from its start."""
    if parts.weeks or parts.year_days or parts.month_days or parts.weekdays:
        return parts
    if parts.frequency == "YEARLY":
        return replace(parts, months=parts.months or (origin.month,), month_days=(origin.day,))
    if parts.frequency == "MONTHLY":
        return replace(parts, month_days=(origin.day,))
    return replace(parts, weekdays=((origin.weekday(), 0),)) if parts.frequency == "WEEKLY" else parts


def _picked(candidates: Sequence[int], positions: tuple[int, ...]) -> list[int]:
    return sorted({candidates[place - (place > 0)] for place in positions if abs(place) <= len(candidates)})


@lru_cache(maxsize=256)
def _passing_days(parts: RuleParts, year: int) -> list[int]:
    """The time from New Year to each day that the BY parts let through."""
    new_year = datetime(year, 1, 1)
    weekdays = parts.weekdays or [(weekday, 0) for weekday in range(7)]
    days: set[int] = set()
    # Given MO and 1TU together, dateutil wants a day to be both.
    for is_placed in {bool(place) for _, place in weekdays}:
        rule = dateutil_rrule.rrule(
            dateutil_rrule.YEARLY,
            new_year,
            interval=10_000,  # so that it stops after one year
            wkst=parts.week_start,
            bymonth=parts.months or (range(1, 13) if parts.frequency == "MONTHLY" else None),
            bymonthday=parts.month_days or None,
            byyearday=parts.year_days or None,
            byweekno=parts.weeks or None,
            byweekday=[
                dateutil_rrule.weekday(day, place or None) for day, place in weekdays if bool(place) == is_placed
            ],
        )
        days.update((day - new_year).days * DAY for day in rule)
    return sorted(days)
