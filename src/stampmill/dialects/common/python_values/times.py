"""Python's `datetime` and `date`: what they hold, and how they are written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from functools import reduce
from itertools import groupby
from typing import Any, ClassVar, Self, TypeVar

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC, Timestamp
from stampmill.compiler.guard import spaced
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.common.python_values.model import Object, Value, equality, holds_none
from stampmill.dialects.common.python_values.operators import compare, divide
from stampmill.dialects.common.python_values.steps import FIELDS, Duration, RelativeDelta
from stampmill.errors import DataError, Span, TemplateError, shown, suggest
from stampmill.frozen import frozen
from stampmill.ops.values import Function, Type
from stampmill.time import civil
from stampmill.time.patterns import Digits, Field, FieldKind, Pad, Pattern, narrowed, strftime
from stampmill.time.patterns.fields import EPOCH_UNITS, ZONE_KINDS
from stampmill.time.patterns.pattern import Item
from stampmill.time.zones import NAIVE, Zone, zone_named, zone_names

DIRECTIVES = {**strftime.DIRECTIVES, "f": Field(FieldKind.MILLISECOND, 6, style=Digits.FRACTION)}
STRFTIME = strftime.Strftime(DIRECTIVES)
# The time of day as `isoformat` writes it for each `timespec`.
TIMESPECS = {
    "auto": "%H:%M:%S",
    "hours": "%H",
    "minutes": "%H:%M",
    "seconds": "%H:%M:%S",
    "milliseconds": "%H:%M:%S",
    "microseconds": "%H:%M:%S.%f",
}
_NEEDS_A_ZONE = ZONE_KINDS | EPOCH_UNITS.keys()
_ZERO = const(0)
_SHORTEST_MONTH, _LONGEST_MONTH = 28, 31
NO_ZONE = const(NAIVE)
# The length of each unit, and how many of it the next larger one holds.
TIME_OF_DAY = {"hour": (civil.HOUR, 24), "minute": (civil.MINUTE, 60), "second": (civil.SECOND, 60)}


@frozen(eq=False)
class Time(Object):
    """A wall clock, a zone and a fold.

    If `fold` is None, `clock` is a real instant, whose wall clock is the one in `zone`. A step may lead to a time that
    the zone skips, which no instant has. So after a step, `clock` is the instant that shows the wall clock in UTC, and
    `fold` says whether the second of a repeated time is meant.
    """

    clock: Node
    zone: Node
    remainder: Node = _ZERO  # the microseconds past the millisecond
    fold: Node | None = None
    is_date: bool = False

    @classmethod
    def of(cls, timestamp: Timestamp, *, is_date: bool = False) -> Time:
        return cls(*timestamp, is_date=is_date)

    def describe(self) -> str:
        return "a date" if self.is_date else "a time"

    @property
    def kinds(self) -> tuple[str, ...]:
        return ("date",) if self.is_date else ("time", "date")

    def is_none(self) -> Node:
        return holds_none(self.clock)

    @property
    def clock_zone(self) -> Node:
        """The zone in which `clock` shows the wall clock."""
        return self.zone if self.fold is None else IN_UTC

    @property
    def timestamp(self) -> Timestamp:
        return Timestamp(self._placed()[0], self.zone, self.remainder)

    def on_wall_clock(self, span: Span) -> Time:
        """The same time in the form that can be stepped."""
        if self.fold is not None:
            return self
        wall = dates.wall(self.clock, self.zone, span)
        fold = build.compare("ne", dates.resolve(wall, self.zone, later=False), self.clock)
        return replace(self, clock=dates.from_epoch(wall), fold=fold)

    def _placed(self, span: Span | None = None) -> tuple[Node, Node]:
        """The time's instant, and an instant that has its offset. The two differ for a time that the zone skips."""
        if self.fold is None:
            return self.clock, self.clock
        wall = dates.wall(self.clock, IN_UTC, span)
        first, last = (dates.resolve(wall, self.zone, later=later, span=span) for later in (False, True))
        moved_forward = build.select(self.fold, last, first)
        minus_gap = build.arith("sub", wall, dates.wall(moved_forward, self.zone, span))
        moved_back = dates.step(moved_forward, minus_gap, "millisecond", span=span)
        return build.select(self.fold, moved_back, moved_forward), build.select(self.fold, moved_forward, moved_back)

    def field(self, name: str, span: Span) -> Int:
        """`microsecond`, or a FieldKind of the wall clock."""
        if name == "microsecond":
            return self.field("millisecond", span) * 1000 + Int(self.remainder)
        return Int(dates.field(name, self.clock, self.clock_zone, span), span)

    def wall(self, span: Span) -> Int:
        return Int(dates.wall(self.clock, self.clock_zone, span), span)

    def date(self, span: Span) -> Time:
        midnight = dates.from_epoch((self.wall(span) // civil.DAY).node, (civil.DAY, 1), span)
        return Time(midnight, NO_ZONE, _ZERO, build.FALSE, is_date=True)

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        if isinstance(other, Duration | RelativeDelta) and (symbol == "+" or (symbol == "-" and is_left)):
            return self.stepped(other, -1 if symbol == "-" else 1, span)
        if not isinstance(other, Time) or other.is_date is not self.is_date or symbol in "+ * / // %":
            return None
        # Python takes two times of one zone by their wall clocks. Across zones, a repeated time equals no other.
        share_zone = build.TRUE if self.zone is other.zone else build.compare("eq", self.zone, other.zone)
        millis = choose(share_zone, self.wall(span) - other.wall(span), self.epoch(span) - other.epoch(span))
        micros = Int(self.remainder) - Int(other.remainder)
        if symbol == "-":
            return Duration(self.if_comparable(other, millis, span).node, micros.node, has_time=not self.is_date)
        if symbol not in ("==", "!="):
            return compare(symbol, self.if_comparable(other, millis * 1000 + micros, span).node, _ZERO, span)
        doubts = [self._is_ambiguous(span), other._is_ambiguous(span), self._is_mixed_with(other)]
        is_unequal = build.both(build.negation(share_zone), reduce(build.either, doubts))
        return equality(symbol, build.both(build.negation(is_unequal), (millis * 1000 + micros).compare("eq", 0)))

    @property
    def never_changes(self) -> bool:
        return self.zone.is_const and getattr(self.zone.value, "rules", None) is None

    def epoch(self, span: Span) -> Int:
        return Int(dates.epoch(self._placed(span)[0], IN_UTC), span)

    def _is_mixed_with(self, other: Time) -> Node:
        return build.compare("ne", dates.is_naive(self.zone), dates.is_naive(other.zone))

    def if_comparable(self, other: Time, distance: Int, span: Span) -> Int:
        hint = "give both a zone, as with tzinfo=UTC; or in Jinja drop it with .naive(); or compare dates with .date()"
        return distance.unless(self._is_mixed_with(other), "one time has a zone and the other has none", span, hint)

    def _is_ambiguous(self, span: Span) -> Node:
        """Whether the zone repeats or skips the wall clock."""
        if self.never_changes:
            return build.FALSE
        wall = self.on_wall_clock(span)
        first, last = (replace(wall, fold=fold)._placed(span)[0] for fold in (build.FALSE, build.TRUE))
        return build.compare("ne", first, last)

    def stepped(self, step: Duration | RelativeDelta, sign: int, span: Span) -> Time:
        """Python moves the wall clock by every unit, and gives the first of a repeated time."""
        self.refuse_time_of_day(step, span)
        time, step = self.on_wall_clock(span), step.times(sign, span)
        if isinstance(step, RelativeDelta):
            time, step = time.with_calendar(step, span), step.rest
        return replace(time.moved(step, span), fold=build.FALSE)

    def refuse_time_of_day(self, step: Duration | RelativeDelta, span: Span) -> None:
        if self.is_date and step.has_time:
            hint = "step the time, and take its date() afterwards"
            raise TemplateError("a date has no time of day, so it takes no unit finer than a day", span, hint=hint)

    def moved(self, duration: Duration, span: Span) -> Self:
        """The time whose `clock` is later by `duration`."""
        millis, remainder = Int(duration.millis, span), Int(self.remainder, span)
        if Int(duration.micros).known != 0:
            remainder += Int(duration.micros)
            millis, remainder = millis + remainder // 1000, remainder % 1000
        return replace(self, clock=elapse(self.clock, millis, span), remainder=remainder.node)

    def with_calendar(self, step: RelativeDelta, span: Span) -> Self:
        """Sets the fields of a relativedelta and adds its months, as `with_clock` does."""
        fields = {name: Int(value, span) for name, value in step.fields}
        for name in fields.keys() & FIELDS[:3]:  # dateutil takes 0 for no value
            if fields[name].known in (None, 0):
                fields[name] = choose(fields[name].compare("eq", 0), self.field(name, span), fields[name])
        return self.with_clock(fields, span, Int(step.months, span))

    def with_clock(self, fields: Mapping[str, Int], span: Span, added_months: Int | None = None) -> Self:
        """Sets fields of a time whose `clock` shows its wall clock in UTC. One that is out of range fails the row.

        With `added_months`, the day is cut to the length of the month, once, after the year and the month are known.
        """
        months, cuts_day = added_months or Int.of(0), added_months is not None
        for name, most, size in ("year", 9999, 12), ("month", 12, 1):
            if name in fields:
                months += (_within(fields[name], 1, most, name, span) - self.field(name, span)) * size
        time = replace(self, clock=dates.step(self.clock, months.node, "month", IN_UTC, span))
        if "day" in fields or (months.known != 0 and not cuts_day):
            day, length = fields.get("day") or self.field("day", span), time.field("month_length", span)
            is_in_no_month = day.known is not None and day.known > _LONGEST_MONTH and not cuts_day
            if is_in_no_month or (day.known is not None and day.known <= _SHORTEST_MONTH):
                length = Int.of(_SHORTEST_MONTH)  # every month gives the same answer
            day = _within(day.at_most(length) if cuts_day else day, 1, length, "day", span)
            time = time._with_field("day", day, span)
        for name, (_, count) in TIME_OF_DAY.items():
            if name in fields:
                time = time._with_field(name, _within(fields[name], 0, count - 1, name, span), span)
        if "microsecond" not in fields:
            return time
        microsecond = _within(fields["microsecond"], 0, 999_999, "microsecond", span)
        return replace(time._with_field("millisecond", microsecond // 1000, span), remainder=(microsecond % 1000).node)

    def _with_field(self, name: str, number: Int, span: Span) -> Self:
        return replace(self, clock=dates.step(self.clock, (number - self.field(name, span)).node, name, IN_UTC, span))

    def epoch_seconds(self, span: Span) -> Node:
        """What `timestamp()` gives."""
        milliseconds = dates.epoch(self._placed(span)[0], self.zone, span)
        microseconds = build.arith("add", build.arith("mul", milliseconds, const(1000)), self.remainder)
        return divide(microseconds, const(1_000_000), span)

    def text(self, span: Span) -> Node:
        return self.isoformat(" ", "auto", span)

    def isoformat(self, separator: str, timespec: str, span: Span) -> Node:
        if self.is_date:
            return self.strftime("%Y-%m-%d", span)
        parts = [self.strftime(f"%Y-%m-%d{STRFTIME.quote(separator)}{TIMESPECS[timespec]}", span)]
        if timespec == "milliseconds":
            parts += [const("."), build.number(self.field("millisecond", span).node, 3)]
        elif timespec == "auto":
            microsecond = self.field("microsecond", span).node
            decimals = build.concat([".", build.number(microsecond, 6)])
            parts.append(build.select(build.compare("eq", microsecond, _ZERO), build.EMPTY, decimals))
        offset = build.concat(self._pieces(STRFTIME.parse("%:z"), span))
        whole = build.concat([*parts, build.select(dates.is_naive(self.zone), build.EMPTY, offset)], span)
        return spaced(whole, span, is_time=True) if separator.isspace() else whole

    def strftime(self, pattern: str | Pattern, span: Span) -> Node:
        if isinstance(pattern, str):
            pattern = STRFTIME.parse(pattern, span)
        if self.is_date and (zoned := next((each for each in pattern.fields if each.kind in _NEEDS_A_ZONE), None)):
            cause = f"a date has no zone, so it has no {pattern.spelling(zoned)}"
            raise TemplateError(cause, narrowed(span, pattern.text, zoned.start, zoned.end))
        text = build.concat(self._pieces(pattern, span), span)
        first = next(iter(pattern.items), None)
        may_start_with_sign = isinstance(first, Field) and first.kind in _NEEDS_A_ZONE
        may_have_space = any(field.pad is Pad.SPACE for field in pattern.fields)
        has_quotes = "'" in pattern.text or '"' in pattern.text  # the guard must see these, and a mark would hide them
        return spaced(text, span, is_time=True) if (may_start_with_sign or may_have_space) and not has_quotes else text

    def _pieces(self, pattern: Pattern, span: Span) -> Iterator[Node]:
        """Cuts the pattern wherever one `format` op cannot go on. Each piece keeps the whole text, for messages."""
        items: list[Item] = []
        has_remainder = Int(self.remainder).known != 0
        for item in pattern.items:
            if has_remainder and isinstance(item, Field) and item.style is Digits.FRACTION and 3 < item.width <= 6:
                yield from self._formats(replace(pattern, items=(*items, replace(item, width=3))), span)
                yield build.number((Int(self.remainder) // 10 ** (6 - item.width)).node, item.width - 3)
                items = []
            else:
                items.append(item)
        if items or not pattern.items:
            yield from self._formats(replace(pattern, items=tuple(items)), span)

    def _formats(self, pattern: Pattern, span: Span) -> Iterator[Node]:
        if self.fold is None or _NEEDS_A_ZONE.isdisjoint(field.kind for field in pattern.fields):
            yield dates.format(self.clock, pattern, self.clock_zone, span)
            return
        instant, at_offset = self._placed(span)

        def source(item: Item) -> tuple[Node, Node]:
            if isinstance(item, str) or item.kind not in _NEEDS_A_ZONE:
                return self.clock, IN_UTC
            return at_offset if item.kind in ZONE_KINDS else instant, self.zone

        for (clock, zone), items in groupby(pattern.items, key=source):
            yield dates.format(clock, replace(pattern, items=tuple(items)), zone, span)


_Time = TypeVar("_Time", bound=Time)


def merge(condition: Node, chosen: _Time, other: _Time) -> _Time:
    """One time out of two of the same kind."""
    pairs = {each.name: (getattr(chosen, each.name), getattr(other, each.name)) for each in fields(chosen)}
    differing = (
        name for name, (one, two) in pairs.items() if name == "clock" or (one is not two and isinstance(one, Node))
    )
    parts: dict[str, Any] = {name: build.select(condition, *pairs[name]) for name in differing}
    return replace(chosen, **parts)


def elapse(instant: Node, milliseconds: Int, span: Span | None) -> Node:
    """A constant step is made in its largest unit, which is how `explain` and `check` then speak of it."""
    for unit, size in reversed(dates.ELAPSED_UNITS.items()):
        if milliseconds.known is not None and milliseconds.known % size == 0:
            return dates.step(instant, (milliseconds // size).node, unit, span=span)
    return dates.step(instant, milliseconds.node, "millisecond", span=span)


def _within(value: Int, low: int, high: Int | int, name: str, span: Span) -> Int:
    cause, hint = f"the {name} must be from {low} to {high}, not {{}}", None
    if name == "day":
        cause, hint = "the month has no day {}", "for the month's last day, add relativedelta(day=31)"
    return value.unless(build.negation(value.is_between(low, high)), cause, span, hint)


@frozen(eq=False)
class TimeZone(Object):
    description: ClassVar[str] = "a time zone"
    kinds = ("zone",)
    zone: Node

    def text(self, span: Span) -> Node:
        return build.call(Function("zone_name", str, Type.TEXT), self.zone, span=span)


def iana_zone(name: str) -> Zone:
    if name not in zone_names():
        hint = suggest(name, zone_names(), "write an IANA name, such as Europe/Berlin")
        raise DataError(f"unknown time zone {shown(name)}", hint=hint)
    return zone_named(name)


def read_time(text: Node, span: Span) -> Time:
    return Time.of(dates.read_timestamp(build.typed(text, Type.TEXT), span))
