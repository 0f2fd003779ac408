"""Pendulum's times and dates, and how they step. Python's own `datetime` is the same here, as its zone is fixed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.mappings import Reading
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.steps import Duration, RelativeDelta
from stampmill.dialects.common.python_values.times import NO_ZONE, TIME_OF_DAY, Time, elapse, merge
from stampmill.errors import Span
from stampmill.frozen import frozen
from stampmill.time.civil import DAY

_ZERO = const(0)


@frozen(eq=False)
class DateTime(Time):
    """An instant in a zone, so `fold` is None. A naive time or a date is the instant that shows its wall clock in UTC.

    `is_late` is pendulum's `fold`. Setting the wall clock of a late value moves a skipped time forward and takes the
    second of a repeated one. For any other value, it moves a skipped time back and takes the first.
    """

    is_late: Node = build.FALSE
    is_pendulum: bool = True

    def describe(self) -> str:
        kind = "date" if self.is_date else "time"
        return f"a {kind}" if self.is_pendulum else f"a {kind} without pendulum's methods"

    @property
    def kinds(self) -> tuple[str, ...]:
        return (*(f"pendulum {kind}" for kind in super().kinds if self.is_pendulum), *super().kinds)

    @property
    def _shows_utc(self) -> bool:
        return self.never_changes and not self.zone.value.fixed_offset

    def naive(self, span: Span) -> DateTime:
        instant = self.clock if self._shows_utc else dates.from_epoch(self.wall(span).node)
        return replace(self, clock=instant, zone=NO_ZONE, is_late=build.FALSE)

    def date(self, span: Span) -> DateTime:
        return DateTime(super().date(span).clock, NO_ZONE, is_date=True, is_pendulum=self.is_pendulum)

    def placed(self, zone: Node, is_late: Node, span: Span) -> DateTime:
        """This naive time's wall clock in `zone`."""
        result = replace(self, zone=zone, is_late=is_late)
        if result._shows_utc:
            return result
        wall = self.wall(span)
        first, last = (dates.resolve(wall.node, zone, later=later, span=span) for later in (False, True))
        gap = Int(dates.wall(first, zone, span)) - wall
        instant = build.select(is_late, last, elapse(first, -gap, span))
        return replace(result, clock=instant, is_late=build.both(is_late, gap.compare("eq", 0)))

    def _marked(self, span: Span) -> DateTime:
        """After a change of zone or an elapsed step, only the second pass of a repeated time is late."""
        if self.never_changes:
            return replace(self, is_late=build.FALSE)
        first = dates.resolve(self.wall(span).node, self.zone, later=False, span=span)
        return replace(self, is_late=build.compare("ne", first, self.clock))

    def in_zone(self, zone: Node, span: Span) -> DateTime:
        moved = replace(self, zone=zone)
        moved = merge(build.compare("eq", zone, self.zone), moved, moved._marked(span))
        from_naive = replace(self.placed(zone, build.TRUE, span), is_late=build.TRUE)
        return merge(dates.is_naive(self.zone), from_naive, moved)

    def elapsed(self, duration: Duration, span: Span) -> DateTime:
        moved = self.moved(duration, span)
        return replace(moved, is_late=build.TRUE) if self.zone is NO_ZONE else moved._marked(span)

    def added(self, months: Int, duration: Duration, is_on_wall: Node, span: Span) -> DateTime:
        """Pendulum's `add`: on the wall clock where `is_on_wall`, else as elapsed time."""
        clock = self.naive(span)
        clock = replace(clock, clock=dates.step(clock.clock, months.node, "month", IN_UTC, span))
        on_wall = clock.elapsed(duration, span).placed(self.zone, build.TRUE, span)
        if self._shows_utc:
            return replace(on_wall, is_late=build.TRUE if self.zone is NO_ZONE else is_on_wall)
        return merge(is_on_wall, on_wall, self.elapsed(duration, span))

    def with_fields(self, fields: Mapping[str, Int], span: Span, zone: Node | None = None) -> DateTime:
        """Pendulum's `set`. A field that is out of range fails the row."""
        return self.naive(span).with_clock(fields, span).placed(zone or self.zone, self.is_late, span)

    def edge_of(self, unit: str, is_end: bool, span: Span) -> DateTime:
        """Pendulum's `start_of` and `end_of`."""
        if unit == "week":
            return self._edge_day_of_week(is_end, span).edge_of("day", is_end, span)
        wall = self.wall(span)
        size = TIME_OF_DAY[unit][0] if unit in TIME_OF_DAY else DAY
        count = wall // size
        if unit in ("month", "year"):
            count = count - self.field("day" if unit == "month" else "day_of_year", span) + 1
        instant = dates.from_epoch(count.node, (size, 1), span)
        if is_end:
            following = dates.step(instant, const(1), unit, IN_UTC, span)
            instant = elapse(following, Int.of(-DAY if self.is_date else -1), span)
        clock = replace(self, clock=instant, zone=NO_ZONE, remainder=const(999 * (is_end and not self.is_date)))
        return clock.placed(self.zone, self.is_late, span)

    def _edge_day_of_week(self, is_end: bool, span: Span) -> DateTime:
        """Pendulum walks there from the start of the day, which an early value may find on the day before."""
        target = 7 if is_end else 1
        start = self if self.never_changes else self.edge_of("day", False, span)
        distance = Int.of(target) - start.field("weekday", span)
        days = distance if self.never_changes else (distance - 1) % 7 + 1 if is_end else distance % 7 - 7
        walked = start.added(Int.of(0), Duration((days * DAY).node, _ZERO), build.TRUE, span)
        is_there = self.field("weekday", span).compare("eq", target)
        return walked if self.never_changes else merge(is_there, self, walked)

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        if isinstance(other, DateTime) and other.is_date is not self.is_date and self.is_pendulum != other.is_pendulum:
            return None  # whether Python finds these equal depends on their order and on its version
        if not isinstance(other, DateTime) or other.is_date is not self.is_date:
            return super().operate(symbol, other, is_left, span) or model.equality(symbol, build.FALSE)
        if symbol != "-":
            return super().operate(symbol, other, is_left, span)
        millis = self.if_comparable(other, self.epoch(span) - other.epoch(span), span)
        is_interval = self.is_pendulum or (other.is_pendulum and not self.is_date)
        return Duration(millis.node, (Int(self.remainder) - Int(other.remainder)).node, is_interval)

    def stepped(self, step: Duration | RelativeDelta, sign: int, span: Span) -> DateTime:
        if isinstance(step, Duration):
            whole = Duration((step.plain(span).days(span) * DAY).node, _ZERO) if self.is_date else step.plain(span)
            return self.elapsed(whole.times(sign, span), span)
        self.refuse_time_of_day(step, span)
        step = step.times(sign, span)
        on_calendar = self.naive(span).with_calendar(step, span).placed(self.zone, self.is_late, span)
        return on_calendar.stepped(step.rest, 1, span)


def choose_value(condition: Node, chosen: Value, other: Value) -> Value:
    """`chosen if condition else other`. Two times become one, so that a chain of choices does not double the work."""
    if isinstance(chosen, DateTime) and isinstance(other, DateTime) and chosen.describe() == other.describe():
        return merge(condition, chosen, other)
    return model.choose(condition, chosen, other)


def _as_pendulum(value: Time, span: Span) -> DateTime:
    """Gives a timestamp or a date from a variable or a column pendulum's methods."""
    instant, zone, remainder = value.timestamp
    time = DateTime(instant, zone, remainder)
    return DateTime(instant, NO_ZONE, is_date=True) if value.is_date else time._marked(span)


READING = Reading(as_time=_as_pendulum)
