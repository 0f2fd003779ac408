"""A schedule: a rule, its start and end, a zone, and the windows cut from it.

The runs beside a run, which templates read as `prev_at` and `next_at`, follow the rule past its start and its end,
so that the first and the last run have them too.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime, timezone
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

from stampmill.errors import UsageError
from stampmill.schedules.clocks import Times
from stampmill.schedules.pieces import Piece, arrays
from stampmill.time import civil
from stampmill.time.moments import Moment, When, bound, now
from stampmill.time.zones import NAIVE, Zone

if TYPE_CHECKING:
    import pyarrow as pa
if TYPE_CHECKING:
    import pyarrow as pa


class Recurrence(Protocol):
    """Says when a schedule fires. Its `str` is the argument of `stampmill.schedule` that makes it."""

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        """The runs of a schedule that starts at `origin`. `wall` is that start as written, even if it is skipped."""


@dataclass(frozen=True, repr=False)
class Schedule:
    """Instants in rising order, computed as they are needed. Make one with `stampmill.schedule`.

    Until it has a zone, its runs are naive wall-clock times.
    """

    rule: Recurrence
    start: Moment
    end: Moment | None  # a job may run for ever, and then only a window of it can be counted or expanded
    zone: Zone | None = None  # whose clock it follows; None if it takes the template's
    windows: tuple[tuple[Moment | None, Moment | None], ...] = ()
    window_zone: Zone | None = None  # where a window's naive ends lie, if not on the schedule's own clock
    is_floating: bool = False  # it has no fixed start, so a window gives it one; until then, today stands in

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        start, end = (self._shown(instant) for instant in self.bounds)
        zone = "" if self.zone in (None, NAIVE) else f" in {self.zone}"
        return f"<stampmill.Schedule {self.rule} from {start}{f' before {end}' * self._has_end}{zone}>"

    def __bool__(self) -> bool:
        """True even with no runs, so that `if job.schedule` asks only whether there is one."""
        return True

    def __len__(self) -> int:
        return sum(map(len, self._pieces()))

    def __iter__(self) -> Iterator[datetime]:
        return (self._datetime(instant) for piece in self.times(*self.bounds) for instant in piece)

    @property
    def first(self) -> datetime | None:
        """The first run, or None if there is none."""
        return next(iter(self), None)

    @property
    def last(self) -> datetime | None:
        """The last run, or None if there is none."""
        (start, end), reach = self._closed_bounds(), civil.DAY
        while start < end:
            if found := [piece[-1] for piece in self.times(max(start, end - reach), end) if piece]:
                return self._datetime(found[-1])
            end, reach = end - reach, reach * 2
        return None

    def in_zone(self, zone: Zone) -> Schedule:
        """This schedule on the clock of `zone`, unless it has a zone already."""
        return self if self.zone is not None else replace(self, zone=zone)

    def window(self, start: When | Moment | None = None, end: When | Moment | None = None) -> Schedule:
        """The runs from `start` and before `end`. The earlier runs are not computed."""
        if self.is_floating and start is None:
            raise UsageError("the job's schedule has no fixed start", hint="give start (--from)")
        if start is None and end is None:
            return self
        since, until = (None if when is None else bound(when, self.window_zone or self.zone) for when in (start, end))
        if zone := self.window_zone:
            since, until = (bound and Moment(bound.in_zone(zone), zone) for bound in (since, until))
        if since and until:
            self.check_order(since, until)
        anchored = replace(self, start=since, is_floating=False) if self.is_floating and since else self
        return replace(anchored, windows=(*self.windows, (since, until)))

    def ended_by_now(self) -> Schedule:
        """This schedule, or if it has no end, its runs so far."""
        return self if self._has_end else self.window(None, now())

    def check_order(self, start: Moment, end: Moment) -> None:
        if self._instant(start) > self._instant(end):
            raise UsageError(f"the start, {start}, is after the end, {end}")

    def check_rule(self) -> None:
        """Refuses now, and not at its first use, a rule that never fires from this start."""
        self.times(*self.bounds)

    def count(self, limit: int) -> int:
        """The number of runs, or any number above `limit` if there are more than that."""
        total = 0
        for piece in self._pieces():
            total += len(piece)
            if total > limit:
                break
        return total

    def instants(self) -> array[int]:
        """All the runs, as epoch milliseconds."""
        return array("q", chain.from_iterable(self._pieces()))

    def batches(self, size: int) -> Iterator[pa.Int64Array]:
        """The runs as epoch milliseconds, at most `size` at a time."""
        if size < 1:
            raise UsageError(f"a batch must have room for an instant, so its size cannot be {size}")
        return arrays(self._pieces(), size)

    def cuts(self, parts: int) -> list[Moment]:
        """The runs at which to cut this schedule into at most `parts` windows, whose lengths differ by one at most."""
        total = len(self)
        parts = min(parts, total)
        cuts: list[Moment] = []
        before = 0
        for piece in self._pieces():
            while len(cuts) + 1 < parts and (index := (len(cuts) + 1) * total // parts - before) < len(piece):
                cuts.append(Moment(piece[index], self.zone or NAIVE))
            before += len(piece)
        return cuts

    def _instant(self, when: Moment) -> int:
        """A naive clock cannot be compared with an instant, so it takes the time that the instant's own clock shows."""
        zone = self.zone or NAIVE
        return when.instant + when.zone.offset(when.instant) if zone is NAIVE else when.in_zone(zone)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The instants from which and before which it runs, after all its windows."""
        windows = [(self.start, self.end), *self.windows]
        start = max(self._instant(since) for since, _ in windows if since)
        ends = [self._instant(until) for _, until in windows if until]
        return start, max(start, min(ends, default=civil.LAST_INSTANT))

    @cached_property
    def times(self) -> Times:
        """The rule's instants between any two, even outside the schedule's own ends."""
        zone, origin = self.zone or NAIVE, self._instant(self.start)
        return self.rule.instants(origin, self.start.instant if self.start.zone is NAIVE else zone.wall(origin), zone)

    def _pieces(self) -> Iterator[Piece]:
        return self.times(*self._closed_bounds())

    @property
    def _has_end(self) -> bool:
        return self.end is not None or any(until for _, until in self.windows)

    def _closed_bounds(self) -> tuple[int, int]:
        if not self._has_end:
            raise UsageError("the schedule has no end", hint="give end (--to)")
        return self.bounds

    def _shown(self, instant: int) -> Moment:
        zone = self.zone or NAIVE
        earliest, latest = (wall - zone.offset(wall) for wall in (civil.FIRST_WALL, civil.LAST_WALL))
        return Moment(min(max(instant, earliest), latest), zone)

    def _datetime(self, instant: int) -> datetime:
        zone = self.zone or NAIVE
        wall = zone.wall(instant)
        if zone is NAIVE:
            return civil.to_datetime(wall)
        rules = zone.rules or timezone(zone.fixed_offset * civil.MILLISECOND)
        return civil.to_datetime(wall).replace(tzinfo=rules, fold=int(zone.resolve(wall) != instant))


def run_beside(schedule: Schedule, instant: int, direction: int) -> int | None:
    """The run after `instant`, or with a `direction` of -1 the one before it. None if the rule has no more."""
    from stampmill.schedules.airflow import AirflowCron

    near, reach = instant + (direction > 0), civil.HOUR
    while civil.FIRST_WALL + civil.DAY < near < civil.LAST_WALL - civil.DAY:
        far = min(max(near + direction * reach, civil.FIRST_WALL + civil.DAY), civil.LAST_WALL - civil.DAY)
        if pieces := [piece for piece in schedule.times(min(near, far), max(near, far)) if piece]:
            return pieces[0][0] if direction > 0 else pieces[-1][-1]
        near, reach = far, reach * 8
    rule = schedule.rule  # Airflow's has no runs before its start, but can tell which there would have been
    return rule.neighbour(instant, schedule.zone or NAIVE, direction) if isinstance(rule, AirflowCron) else None


def time_beside(schedule: Schedule, direction: int, instant: int, zone: Zone) -> int | None:
    """The same for any time, in a zone of its own. A naive one is read on the schedule's clock."""
    schedule, when = schedule.in_zone(zone), Moment(instant, zone)
    clock = schedule.zone or NAIVE
    if schedule.is_floating:
        schedule = replace(schedule, start=when)
    found = run_beside(schedule, when.in_zone(clock), direction)
    return clock.wall(found) if found is not None and zone is NAIVE else found


def runs_beside(schedule: Schedule, instants: pa.Int64Array, direction: int) -> pa.Int64Array:
    """`run_beside` for each of `instants`, which are runs of the schedule in any order."""
    import pyarrow as pa
    from pyarrow import compute

    if not len(instants):
        return instants
    first, last = (end.as_py() for end in compute.min_max(instants).values())
    runs = next(arrays(schedule.times(first, last + 1), 1 << 62))
    outer = run_beside(schedule, last if direction > 0 else first, direction)
    edge = pa.nulls(1, pa.int64()) if outer is None else next(arrays([[outer]], 1))
    moved = pa.concat_arrays([runs[1:], edge] if direction > 0 else [edge, runs[:-1]])
    return moved if runs.equals(instants) else moved.take(compute.index_in(instants, runs))
