"""Airflow's timetables: which instant follows a run, and which came before it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from stampmill.errors import Error, UsageError, shown
from stampmill.frozen import frozen
from stampmill.schedules.clocks import LONGEST_CHANGE, Times
from stampmill.schedules.cron import Cron, parse_cron
from stampmill.schedules.every import Days, Elapsed, Months, parse_every
from stampmill.schedules.pieces import Piece, clipped, shifted
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment, When
from stampmill.time.transitions import transitions
from stampmill.time.zones import Zone


@frozen()
class AirflowCron:
    """Airflow finds each run from the one before it, so near a clock change the runs are not simply the matches."""

    cron: Cron

    def __str__(self) -> str:
        return f"{self.cron}, cron_rules='airflow'"

    @property
    def is_hourly(self) -> bool:
        """If all 24 hours match, the distance on the wall clock to the next match is taken as elapsed time."""
        return len(self.cron.fields.hours) == 24

    def neighbour(self, instant: int, zone: Zone, direction: int) -> int | None:
        """The run after `instant`, or with a `direction` of -1 the one before it. None past the calendar's ends."""
        wall = instant + zone.offset(instant)
        match = self.cron.match_beside(wall, direction)
        if match is None:
            return None
        return instant + match - wall if self.is_hourly else zone.resolve(match, later=True)

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        return partial(self._runs, origin, zone)

    def _runs(self, origin: int, zone: Zone, start: int, end: int) -> Iterator[Piece]:
        run = self._run_to_start_from(origin, zone, start)
        changes = transitions(zone).between((run or start) - LONGEST_CHANGE, end + LONGEST_CHANGE)
        for change, before, after in (*changes, (end, 0, 0)):
            reach = abs(after - before)
            # Up to the change, the runs are the matches. Across it, each is found from the last.
            if run is not None and run < (stop := min(end, change - reach)):
                offset = zone.offset(run)
                yield clipped([run], start, end)
                for walls in filter(len, self.cron.matches(run + offset + 1, stop + offset)):
                    yield clipped(shifted(walls, -offset), start, end)
                    run = walls[-1] - offset
                run = self.neighbour(run, zone, 1)
            while run is not None and run < min(end, change + reach):
                yield clipped([run], start, end)
                run = self.neighbour(run, zone, 1)

    def _run_to_start_from(self, origin: int, zone: Zone, start: int) -> int | None:
        """The first run from `origin`; or, so that a late window is as quick as an early one, a match before it."""
        earlier = self.cron.match_beside(start - LONGEST_CHANGE, -1)
        earlier = None if earlier is None else self.cron.match_beside(earlier, -1)
        if earlier is not None and earlier > origin + LONGEST_CHANGE:
            return zone.resolve(earlier, later=True)
        following = self.neighbour(origin, zone, 1)
        is_a_run = self.neighbour(origin - 1, zone, 1) == origin or (
            following is not None and self.neighbour(following, zone, -1) == origin
        )
        return origin if is_a_run else following


@frozen()
class Trigger:
    """A run starts when `rule` fires, and its data interval is the `interval` before that. By default it is empty."""

    rule: AirflowCron | Elapsed | Months | None = None
    interval: int = 0

    def __str__(self) -> str:
        return f"{self.rule or 'manual'}, as a trigger"

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        if self.rule is None:
            return lambda start, end: iter(())
        firings, shift = self.rule.instants(origin + self.interval, wall + self.interval, zone), self.interval
        return lambda start, end: (shifted(piece, -shift) for piece in firings(start + shift, end + shift))


Timetable = Trigger | AirflowCron | Elapsed | Months


@dataclass(frozen=True, repr=False)
class DagSchedule(Schedule):
    """The logical dates of a DAG. One that runs only when it is triggered has none."""

    rule: Timetable
    refusal: Error | None = None  # why its runs cannot be listed

    def __repr__(self) -> str:
        if self.sample:
            return super().__repr__()
        return f"<stampmill.Schedule {'that is not known' if self.refusal else 'with no runs of its own'}>"

    @property
    def sample(self) -> DagSchedule | None:
        """The runs that `check` looks at."""
        return None if self.refusal or self.start == self.end else replace(self, is_floating=False)

    @property
    def firing(self) -> AirflowCron | Elapsed | Months | None:
        return self.rule.rule if isinstance(self.rule, Trigger) else self.rule

    def has_dates_of(self, other: DagSchedule) -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in ("firing", "start", "end", "zone"))

    def window(self, start: When | Moment | None = None, end: When | Moment | None = None) -> Schedule:
        if self.refusal:
            raise self.refusal
        return super().window(start, end)


def spelt_timedelta(step: timedelta) -> str:
    """The step as a DAG file would give it."""
    minutes, seconds = divmod(int(abs(step).total_seconds()), 60)
    counts = {"days": minutes // 1440, "hours": minutes // 60 % 24, "minutes": minutes % 60, "seconds": seconds}
    given = (f"{unit}={'-' * (step < timedelta())}{count}" for unit, count in counts.items() if count)
    return f"timedelta({', '.join(given) or 0})"


def parse_timetable(interval: str | timedelta) -> Timetable:
    """Reads the setting `interval`. A step is taken in UTC, where a day is always 24 hours."""
    text = interval.strip() if isinstance(interval, str) else ""
    if text.lower() == "trigger":
        return Trigger()
    if text.startswith("@") or "*" in text or (len(text.split()) > 2 and not text.split()[1][:1].isalpha()):
        return AirflowCron(parse_cron(text, "airflow"))
    try:
        step = parse_every(interval)
    except UsageError as error:
        hint = "write trigger, a cron expression, a preset such as @daily, or a step above 0 such as 90m, 1d or 1mo"
        raise UsageError(f"interval (--interval) cannot be {shown(interval)}", hint=hint) from error
    return Elapsed(step.step * civil.DAY) if isinstance(step, Days) else step
