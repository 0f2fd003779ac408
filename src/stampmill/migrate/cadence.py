"""Writes the times of a dataset's instances as Jinja. They are counted from the run's own, `current(0)`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from stampmill.jobs.coordinator import Dataset
from stampmill.migrate import jinja, times
from stampmill.migrate.jinja import RUN, Code, Level, Number, Prelude, floor_divide, minus, operand, plus
from stampmill.migrate.times import ELAPSED, Clock, add
from stampmill.time import civil
from stampmill.time.zones import Zone

_SHORTEST_MONTH = 28
_SECONDS_A_DAY = civil.DAY // civil.SECOND


class InstanceTimes:
    """Writes the times of a dataset's instances, in the shortest form that is exact for these runs."""

    def __init__(self, dataset: Dataset, runs: Sequence[int]) -> None:
        self.origin = dataset.initial_instance.instant
        self.clock = Clock(dataset.zone, min(self.origin, runs[0]))
        self._runs, self._wall = runs, dataset.zone.wall(self.origin)
        self.size, self.unit = dataset.frequency, dataset.unit
        if self.unit == "week":
            self.size, self.unit = self.size * 7, "day"
        self.period: int | None = None  # in milliseconds, if the instances are evenly spaced
        if self.unit == "minute" or (self.unit == "day" and self.clock.is_steady):
            self.period = self.size * ELAPSED[self.unit]
            self.size, self.unit = times.largest_unit(self.period)
        self.time_of_day = self._wall % civil.DAY
        is_clamped = self.unit == "month" and civil.to_datetime(self._wall).day > _SHORTEST_MONTH
        # If so, a step from any instance gives the same time as counting from the first.
        self.is_regular = bool(self.period) or not (is_clamped or self.clock.skips_or_repeats(self.time_of_day))

    @cached_property
    def _lag(self) -> int | None:
        """How long after its current instance each run is, if that is the same for all."""
        return _only(run - self._instance_before(run)[1] for run in self._runs)

    @cached_property
    def _days_behind(self) -> int | None:
        """For days at a time that the clocks skip or repeat: how many dates in UTC each run is after its instance.

        The instance is taken as if the clocks never changed. It is None unless the count is the same for all runs.
        """
        if self.is_regular or self.unit != "day":
            return None
        first = self.origin // civil.DAY
        return _only(run // civil.DAY - first - self._instance_before(run)[0] * self.size for run in self._runs)

    def _instance_before(self, run: int) -> tuple[int, int]:
        """Its number and its time."""
        if self.period:
            return (run - self.origin) // self.period, run - (run - self.origin) % self.period
        step, days = (Zone.add_months, 30.436875) if self.unit == "month" else (Zone.add_days, 1)
        number = int((run - self.origin) / (days * civil.DAY * self.size)) + 1
        while (instance := step(self.clock.zone, self.origin, number * self.size)) > run:
            number -= 1
        return number, instance

    def step(self, before: Prelude, time: str, count: Number) -> str:
        if self.period and isinstance(count, int):
            return times.elapse(time, count * self.period)
        if self.period:
            return add(time, jinja.times(count, self.size), self.unit)
        return self.clock.step(before, time, jinja.times(count, self.size), self.unit, self.time_of_day)

    def _from_origin(self, before: Prelude, number: Number) -> str:
        origin = before.name("origin", times.fixed_time(self.origin))
        if self.is_regular or self.unit != "day":
            return self.step(before, origin, number)
        return self._undo_changes(before, add(origin, jinja.times(number, self.size), "day"))

    def _undo_changes(self, before: Prelude, time: str) -> str:
        return self.clock.undo_changes(before, time, (self._wall - self.origin) // civil.SECOND, self.time_of_day)

    def number(self, before: Prelude, time: str) -> Number:
        """The number of the last instance at or before a time. The first instance is 0."""
        if self.period:
            seconds = Code(f"{time}.int_timestamp")
            return floor_divide(minus(seconds, self.origin // civil.SECOND), self.period // civil.SECOND)
        time, first = before.name("time", time), civil.to_datetime(self._wall)
        local = before.name("local", self.clock.local(time))
        if self.unit == "month":
            units = Code(f"({local}.year - {first.year}) * 12 + {local}.month - {first.month}", int, Level.SUM)
            guess = floor_divide(units, self.size)
        else:
            day = floor_divide(Code(f"{local}.int_timestamp + {local}.offset", int, Level.SUM), _SECONDS_A_DAY)
            guess = floor_divide(minus(day, self._wall // civil.DAY), self.size)
        guess = before.number("count", guess)
        is_later = f"{self._from_origin(before, guess)} > {time}"
        return before.number("number", Code(f"{guess} - 1 if {is_later} else {guess}"))

    def count_to(self, before: Prelude, time: str) -> Number:
        """Counts from the current instance to the last one at or before a time."""
        if self.period:
            seconds = minus(Code(f"{time}.int_timestamp"), Code(f"{self.time(before, 0)}.int_timestamp"))
            return floor_divide(seconds, self.period // civil.SECOND)
        return minus(self.number(before, time), self.number(before, RUN))

    def prepare(self, before: Prelude) -> None:
        """Sets what every instance needs, so that a loop does not set it on each turn."""
        if self._has_short_form:
            self.time(before, 0)
        elif self._days_behind is None:
            self.number(before, RUN)

    @property
    def _has_short_form(self) -> bool:
        starts_unit = not self.time_of_day and (self.unit == "day" or civil.to_datetime(self._wall).day == 1)
        return self.is_regular and (bool(self.period) or (self.size == 1 and starts_unit) or self._lag is not None)

    def time(self, before: Prelude, count: Number) -> str:
        """The time of `current(count)`."""
        if self._days_behind is not None:
            first, days = civil.to_datetime(self.origin), minus(jinja.times(count, self.size), self._days_behind)
            return self._undo_changes(before, add(f"{RUN}.at({first.hour}, {first.minute})", days, "day"))
        if not self._has_short_form:
            return self._from_origin(before, plus(self.number(before, RUN), count))
        if self._lag is not None:
            if self.period and isinstance(count, int):
                return times.elapse(RUN, count * self.period - self._lag)
            return self.step(before, times.elapse(RUN, -self._lag), count)
        if not self.period:
            current = self.clock.to_utc(f"{self.clock.local(RUN)}.start_of({self.unit!r})")
        elif self.size == 1 and self.origin % self.period == 0:
            current = f"{RUN}.start_of({self.unit!r})"
        else:
            since = minus(Code(f"{RUN}.int_timestamp"), self.origin // civil.SECOND)
            current = f"{RUN}.subtract(seconds={operand(since, Level.PRODUCT)} % {self.period // civil.SECOND})"
        return self.step(before, before.name("current", current), count)


def _only(values: Iterable[int]) -> int | None:
    """The value that all are equal to, if there is one."""
    rest = iter(values)
    first = next(rest)
    return first if all(value == first for value in rest) else None
