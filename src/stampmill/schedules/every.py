"""Schedules of equal steps. Each run is counted from the start, so January 31 gives February 28 and then March 31."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from stampmill.errors import UsageError, shown
from stampmill.frozen import frozen
from stampmill.schedules.clocks import LONGEST_CHANGE, OnClock, Times, month_of, month_start
from stampmill.schedules.pieces import Piece, clipped, steps_between
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.moments import Moment
from stampmill.time.transitions import transitions
from stampmill.time.zones import Zone

_TERM = re.compile(r"([0-9]{1,15})\s*+([a-z]++)\s*+", re.ASCII | re.IGNORECASE)
_FORMS = "write 30s, 5m or 1h for elapsed time, and 1d, 1w, 1mo or 1y to keep the wall clock"
_ELAPSED = {"h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}


def even_steps(origin: int, step: int, start: int, end: int) -> Iterator[Piece]:
    yield steps_between(origin, step, start, end)


def _month_steps(origin: int, step: int, start: int, end: int) -> Iterator[Piece]:
    first = month_of(origin)
    day, time = divmod(origin - month_start(first), DAY)
    walls = [
        month_start(month) + min(day, civil.month_length(month // 12, month % 12 + 1) - 1) * DAY + time
        for month in steps_between(first, step, month_of(start), month_of(end - 1) + 1)
    ]
    yield clipped(walls, start, end)


def _added_days(origin: int, days: int, zone: Zone, start: int, end: int) -> Iterator[Piece]:
    """Between changes of the clocks `Zone.add_days` gives even steps, so it is called only near a change."""
    step, own_offset = days * DAY, zone.offset(origin)
    # These are times before the correction for the offset, which moves each by less than LONGEST_CHANGE.
    position, stop = start - LONGEST_CHANGE, end + LONGEST_CHANGE
    changes = transitions(zone).between(position - LONGEST_CHANGE, stop + LONGEST_CHANGE)
    for change in (*(change for change, _, _ in changes), stop + LONGEST_CHANGE):
        near, shift = min(stop, change - LONGEST_CHANGE), own_offset - zone.offset(position)
        yield steps_between(origin + shift, step, max(start, position + shift), min(end, near + shift))
        position = max(position, near)
        beyond = min(stop, change + LONGEST_CHANGE)
        elapsed = steps_between(origin, step, position, beyond)
        yield clipped(sorted({zone.add_days(origin, (time - origin) // DAY) for time in elapsed}), start, end)
        position = max(position, beyond)


@frozen()
class Elapsed:
    step: int

    def __str__(self) -> str:
        return next(f"every={self.step // size}{unit}" for unit, size in _ELAPSED.items() if self.step % size == 0)

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        return partial(even_steps, origin, self.step)


@frozen()
class Days:
    step: int
    as_calendar_add: bool = False

    def __str__(self) -> str:
        return f"every={self.step}d"

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        if self.as_calendar_add:
            return partial(_added_days, origin, self.step, zone)
        return OnClock(partial(even_steps, wall, self.step * DAY), zone, origin=origin)


@frozen()
class Months:
    step: int
    as_calendar_add: bool = False

    def __str__(self) -> str:
        return f"every={self.step}mo"

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        walls = partial(_month_steps, wall, self.step)
        return OnClock(walls, zone, repeated="second" if self.as_calendar_add else "first", origin=origin)


_UNITS: dict[str, tuple[type[Elapsed | Days | Months], int]] = {
    name: (rule, size)
    for names, rule, size in (
        ("ms millisecond milliseconds", Elapsed, 1),
        ("s sec secs second seconds", Elapsed, SECOND),
        ("m min mins minute minutes", Elapsed, MINUTE),
        ("h hr hrs hour hours", Elapsed, HOUR),
        ("d day days", Days, 1),
        ("w week weeks", Days, 7),
        ("mo month months", Months, 1),
        ("y year years", Months, 12),
    )
    for name in names.split()
}


def parse_every(every: timedelta | str) -> Elapsed | Days | Months:
    if isinstance(every, timedelta):
        if every <= timedelta(0) or every % civil.MILLISECOND:
            raise UsageError(f"every must be a whole number of milliseconds above 0, not {every}")
        return Elapsed(every // civil.MILLISECOND)
    if not isinstance(every, str) or not re.fullmatch(f"(?:{_TERM.pattern})++", every.strip(), _TERM.flags):
        raise UsageError(f"every must be a timedelta, or a whole number and a unit, not {shown(every)}", hint=_FORMS)
    rules, total = set(), 0
    for count, unit in _TERM.findall(every):
        if unit in ("M", "MS"):
            raise UsageError(f"every={shown(every)} is ambiguous", hint="write mo for months, and m for minutes")
        if unit.lower() not in _UNITS:
            raise UsageError(f"every has the unknown unit {shown(unit)}", hint=_FORMS)
        rule, size = _UNITS[unit.lower()]
        rules.add(rule)
        total += int(count) * size
    if len(rules) > 1:
        raise UsageError(f"every={shown(every)} mixes units that have no common measure", hint=_FORMS)
    if not total:
        raise UsageError(f"every must be above 0, not {shown(every)}")
    return rules.pop()(total)


def calendar_add_schedule(origin: int, end: int, count: int, unit: str, zone: Zone) -> Schedule:
    """Run k is `origin` plus k times `count` units, as `java.util.Calendar.add` takes them. `end` is exclusive."""
    kind, size = _UNITS[unit]
    rule = Elapsed(count * size) if issubclass(kind, Elapsed) else kind(count * size, as_calendar_add=True)
    return Schedule(rule, Moment(origin, zone), Moment(end, zone), zone)
