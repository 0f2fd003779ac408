"""Java's calendar steps and date fields, as calls on pendulum's times. A time's source always gives it in UTC."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stampmill.migrate.jinja import RUN, Code, Level, Piece, Prelude, Stamp, Sum
from stampmill.schedules.every import calendar_add_schedule
from stampmill.time import civil
from stampmill.time.patterns import STRFTIME, Digits, Field, FieldKind
from stampmill.time.transitions import transitions
from stampmill.time.zones import Zone

ELAPSED = {"day": civil.DAY, "hour": civil.HOUR, "minute": civil.MINUTE, "second": civil.SECOND}
_RULES_SETTLE = 100 * 365 * civil.DAY  # a zone's last rule repeats, so later changes show nothing new
_SECONDS = ".int_timestamp"
_SHORTEST_MONTH = 28
_K = FieldKind
_CONSTANT_KINDS = (_K.ERA, _K.SECOND, _K.MILLISECOND, _K.OFFSET, _K.ZONE_NAME)
_DIRECTIVES = {field: f"%{letter}" for letter in "YymdHIMbBaAp" for field in STRFTIME.parse(f"%{letter}").fields}
_SATURDAY = "{0}.add(days=6 - {0}.isoweekday() % 7)"  # a US week belongs to the year of its last day
NUMBERS = {
    _K.YEAR: "{0}.year",
    _K.MONTH: "{0}.month",
    _K.DAY: "{0}.day",
    _K.MONTH_LENGTH: "{0}.days_in_month",
    _K.DAY_OF_YEAR: "{0}.day_of_year",
    _K.WEEKDAY: "{0}.isoweekday()",
    _K.WEEKDAY_ORDINAL: "({0}.day + 6) // 7",
    _K.WEEK_OF_MONTH: "({0}.day - {0}.isoweekday() % 7 + 12) // 7",
    _K.WEEK: f"({_SATURDAY}.day_of_year + 6) // 7",
    _K.WEEK_YEAR: f"{_SATURDAY}.year",
    _K.HOUR: "{0}.hour",
    _K.HOUR_1_24: "({0}.hour or 24)",
    _K.HOUR_0_11: "{0}.hour % 12",
    _K.HOUR_1_12: "({0}.hour % 12 or 12)",
    _K.MINUTE: "{0}.minute",
}


def add(time: str, count: Sum, unit: str) -> str:
    if count == Sum():
        return time
    if count.constant <= 0 and all(factor < 0 for _, factor in count.terms):
        return f"{time}.subtract({unit}s={count * -1})"
    return f"{time}.add({unit}s={count})"


def largest_unit(milliseconds: int) -> tuple[int, str]:
    return next((milliseconds // size, unit) for unit, size in ELAPSED.items() if milliseconds % size == 0)


def elapse(time: str, milliseconds: Sum) -> str:
    for amount, factor in ((Sum(constant=1), milliseconds.constant), *((Sum.of(a), n) for a, n in milliseconds.terms)):
        count, unit = largest_unit(factor)
        time = add(time, amount * count, unit)
    return time


def instant_of(time: str) -> Sum:
    """The milliseconds since 1970."""
    return Sum.of(Code(time + _SECONDS)) * civil.SECOND


def write_instant(instant: Sum) -> str:
    for code, factor in instant.terms:
        if code.source.endswith(_SECONDS) and code.level is Level.ATOM and factor == civil.SECOND:
            time = code.source.removesuffix(_SECONDS)
            return elapse(time, instant - instant_of(time))
    # A template cannot make one of pendulum's times, but it can set every field of the run's.
    moment = civil.to_datetime(instant.constant)
    fields = ", ".join(f"{name}={getattr(moment, name)}" for name in ("year", "month", "day", "hour", "minute"))
    return elapse(f"{RUN}.replace({fields})", Sum(instant.terms))


def write_wall_clock(instant: Sum) -> str | None:
    """The short form of the run's time with a zone's offset added, as `dateTzOffset` gives it."""
    match (instant - instant_of(RUN)).terms:
        case [(Code(offset), civil.SECOND)] if re.fullmatch(rf"{RUN}\.in_timezone\('[^']+'\)\.offset", offset):
            local = offset.removesuffix(".offset")
            return elapse(f"{local}.naive()", Sum(constant=instant.constant)) if instant.constant else local
    return None


def write_field(field: Field, time: str, server: Zone) -> Piece:
    """Writes one field of a Java pattern. Oozie's times have no seconds, and are all in the server's zone."""
    kind, style, width = field.kind, field.style, field.width
    if kind in _CONSTANT_KINDS:
        return field.write(civil.to_datetime(0), 0, server)
    if directive := _DIRECTIVES.get(field if field.is_number else replace(field, width=1)):
        return Stamp(time, directive)
    number = NUMBERS[kind].format(time) + " % 100" * (style is Digits.LAST)
    if width == 1:
        return Code(number, int, Level.PRODUCT if " " in number else Level.ATOM)
    return Code(f"'%0{width}d' | format({number})", str, Level.FILTER)


@dataclass(frozen=True)
class Clock:
    """A zone, from the instant `since` on."""

    zone: Zone
    since: int

    @cached_property
    def _changes(self) -> list[tuple[int, int, int]]:
        end = min(max(self.since, 0) + _RULES_SETTLE, civil.LAST_INSTANT)
        return list(transitions(self.zone).between(self.since, end)) if self.zone.rules else []

    @property
    def is_steady(self) -> bool:
        return not self._changes

    def skips_or_repeats(self, time_of_day: int) -> bool:
        return any(
            (time_of_day - change - min(before, after)) % civil.DAY < abs(after - before)
            for change, before, after in self._changes
        )

    @property
    def _is_utc(self) -> bool:
        return self.is_steady and not self.zone.offset(self.since)

    def local(self, time: str) -> str:
        """A time whose fields show this clock."""
        if self._is_utc or not self.zone.rules:
            return elapse(time, Sum(constant=self.zone.offset(self.since)))
        return f"{time}.in_timezone({self.zone.name!r})"

    def to_utc(self, local: str) -> str:
        if self._is_utc or not self.zone.rules:
            return elapse(local, Sum(constant=-self.zone.offset(self.since)))
        return f"{local}.in_timezone('UTC')"

    def offset(self, time: str) -> Sum:
        """Seconds east of UTC."""
        if self.is_steady:
            return Sum(constant=self.zone.offset(self.since) // civil.SECOND)
        return Sum.of(Code(f"{self.local(time)}.offset"))

    def step(self, before: Prelude, time: str, count: Sum, unit: str, time_of_day: int | None = None) -> str:
        """Steps as `Calendar.add` does. Pendulum's days agree with it unless a clock change hits the time of day."""
        if count == Sum():
            return time
        if unit == "month" or (time_of_day is not None and not self.skips_or_repeats(time_of_day)):
            return self.to_utc(add(self.local(time), count, unit))
        offset, day = self.offset(time), before.name("day", Code(add(time, count, unit)))
        moved = before.name("moved", Code(add(day, Sum.of((self.offset(day) - offset).code) * -1, "second")))
        is_on_target = f"{self.local(moved)}.day == {add(day, offset, 'second')}.day"
        return before.name("stepped", Code(f"{moved} if {is_on_target} else {day}", level=Level.CHOICE))


@dataclass(frozen=True)
class Instances:
    """The times of a dataset, which are `origin` and every `size` of `unit` after it, as some runs see them."""

    origin: int
    size: int
    unit: str  # millisecond, day or month
    zone: Zone
    runs: Sequence[int]

    @cached_property
    def _clock(self) -> Clock:
        return Clock(self.zone, min(self.origin, self.runs[0]))

    @property
    def period(self) -> int | None:
        """In milliseconds, if they are evenly spaced."""
        return {"millisecond": self.size, "day": self.size * civil.DAY * self._clock.is_steady}.get(self.unit) or None

    @property
    def is_regular(self) -> bool:
        """Whether a step from any instance gives the same time as counting from the first."""
        wall = self.zone.wall(self.origin)
        is_clamped = self.unit == "month" and civil.to_datetime(wall).day > _SHORTEST_MONTH
        return not (is_clamped or self._clock.skips_or_repeats(wall % civil.DAY))

    @cached_property
    def current(self) -> Sum | None:
        """The instant of each run's own instance, if it has a short form from which the others can be counted."""
        if not self.is_regular:
            return None
        if len(lags := self._lags()) == 1:
            return instant_of(RUN) - lags.pop()
        if self.period:
            size, unit = largest_unit(self.period)
            if size == 1 and self.origin % self.period == 0:
                return instant_of(f"{RUN}.start_of({unit!r})")
            since = f"({RUN}{_SECONDS} - {self.origin // civil.SECOND}) % {self.period // civil.SECOND}"
            return instant_of(f"{RUN}.subtract(seconds={since})")
        first = civil.to_datetime(wall := self.zone.wall(self.origin))
        if self.size == 1 and wall % civil.DAY == 0 and (self.unit == "day" or first.day == 1):
            return instant_of(self._clock.to_utc(f"{self._clock.local(RUN)}.start_of({self.unit!r})"))
        return None

    def _lags(self) -> set[int]:
        """How long after its own instance each run is. Those before the first have none."""
        if self.period:
            return {(run - self.origin) % self.period for run in self.runs}
        end = max(self.origin, self.runs[-1]) + 1
        times = calendar_add_schedule(self.origin, end, self.size, self.unit, self.zone).instants()
        return {run - times[bisect_right(times, run) - 1] for run in self.runs if run >= self.origin}
