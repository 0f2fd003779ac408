"""What changes a time: `timedelta`, `relativedelta` and `replace`, which move its wall clock, and `astimezone`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.model import Object, Value
from stampmill.dialects.common.python_values.times import Time, read_time
from stampmill.errors import DataError, Span, TemplateError, shown, suggest
from stampmill.ops.values import Function, Type
from stampmill.time import civil
from stampmill.time.zones import NAIVE, Zone, zone_named, zone_names

Numbers = tuple[tuple[str, Node], ...]  # integers by their keywords
# The least and the greatest value of each field.
FIELDS = {
    "year": (1, 9999),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 23),
    "minute": (0, 59),
    "second": (0, 59),
    "microsecond": (0, 999_999),
}
DATE_FIELDS = ("year", "month", "day")
_LENGTHS = {"weeks": civil.WEEK, "days": civil.DAY, **{f"{unit}s": size for unit, size in dates.ELAPSED_UNITS.items()}}
_MONTHS = {"years": 12, "months": 1}
KEYWORDS = {
    "timedelta": ("days", "weeks", "hours", "minutes", "seconds", "milliseconds"),
    "relativedelta": ("years", "months", "weeks", "days", "hours", "minutes", "seconds", *FIELDS),
}
_OF_A_DATE = frozenset([*DATE_FIELDS, *_MONTHS, "weeks", "days"])
_ZERO = const(0)


@dataclass(frozen=True, eq=False)
class TimeZone(Object):
    description = "a zone"
    zone: Node


def _zone_info(name: str) -> Zone:
    if name not in zone_names():
        hint = suggest(name, zone_names(), "ZoneInfo takes an IANA name such as Europe/Berlin")
        raise DataError(f"unknown time zone {shown(name)}", hint=hint)
    return zone_named(name)


_ZONE_INFO = Function("zone_named", _zone_info, Type.ZONE)


def zone_info(name: Node, span: Span) -> Value:
    zone = build.call(_ZONE_INFO, name, span=span)
    if model.is_null(zone):
        raise TemplateError("ZoneInfo needs a zone's name, not None", span)
    return zone if model.is_failure(zone) else TimeZone(zone)


@dataclass(frozen=True, eq=False)
class Step(Object):
    """A `timedelta` or a `relativedelta`. A plural keyword adds, and a singular one sets a field."""

    function: str
    numbers: Numbers

    def describe(self) -> str:
        return f"a {self.function}"

    def read_operand(self, other: Value) -> Value:
        return model.read(other, read_time)

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        if not isinstance(other, Time) or not (symbol == "+" or (symbol == "-" and not is_left)):
            return None
        numbers, sign = dict(self.numbers), -1 if symbol == "-" else 1
        _refuse_time_of_day(other, numbers, span)
        time = other.on_wall_clock(span)
        # To relativedelta, a year, a month or a day of 0 is one that was not given.
        fields = {
            name: build.select(build.compare("eq", number, _ZERO), time.field(name, span), number)
            if name in DATE_FIELDS
            else number
            for name, number in numbers.items()
            if name in FIELDS
        }
        time = _with_month(time, fields, _total(numbers, _MONTHS, sign, span), span)
        if "day" in fields:
            day = build.arith("min", fields["day"], time.field("month_length", span))
            time = _with_field(time, "day", _checked("day", day, span), span)
        time = _with_time_of_day(time, fields, span)
        clock = dates.step(time.clock, _total(numbers, _LENGTHS, sign, span), "millisecond", span=span)
        return replace(time, clock=clock, fold=build.FALSE)


def _total(numbers: Mapping[str, Node], sizes: Mapping[str, int], sign: int, span: Span) -> Node:
    terms = [build.arith("mul", numbers[name], const(sign * sizes[name]), span) for name in numbers if name in sizes]
    return reduce(lambda total, term: build.arith("add", total, term, span), terms) if terms else _ZERO


def _refuse_time_of_day(time: Time, numbers: Mapping[str, Node], span: Span) -> None:
    if time.is_date and (finer := [name for name in numbers if name not in _OF_A_DATE]):
        hint = "step the time, and take its date() afterwards"
        raise TemplateError(f"a date has no time of day, so it takes no {finer[0]}", span, hint=hint)


def _checked(name: str, number: Node, span: Span) -> Node:
    least, most = FIELDS[name]
    fits = build.both(build.compare("ge", number, const(least)), build.compare("le", number, const(most)))
    failure = build.fail(f"the {name} must be from {least} to {most}", type=Type.INT, span=span)
    return build.select(fits, number, failure)


def _with_month(time: Time, fields: Mapping[str, Node], months: Node, span: Span) -> Time:
    """Sets the year and the month and adds `months`, all in one step, so that the day is cut only once."""
    for name, size in ("year", 12), ("month", 1):
        if name in fields:
            change = build.arith("sub", _checked(name, fields[name], span), time.field(name, span))
            months = build.arith("add", months, build.arith("mul", change, const(size)), span)
    return replace(time, clock=dates.step(time.clock, months, "month", IN_UTC, span))


def _with_field(time: Time, name: str, number: Node, span: Span) -> Time:
    change = build.arith("sub", number, time.field(name, span))
    return replace(time, clock=dates.step(time.clock, change, name, IN_UTC, span))


def _with_time_of_day(time: Time, fields: Mapping[str, Node], span: Span) -> Time:
    for name in "hour", "minute", "second":
        if name in fields:
            time = _with_field(time, name, _checked(name, fields[name], span), span)
    if "microsecond" not in fields:
        return time
    microsecond = _checked("microsecond", fields["microsecond"], span)
    time = _with_field(time, "millisecond", build.arith("floor_div", microsecond, const(1000)), span)
    return replace(time, remainder=build.arith("floor_mod", microsecond, const(1000)))


def with_fields(original: Time, span: Span, numbers: Numbers) -> Time:
    """`replace`, which keeps the fold, and fails where a step would cut the day."""
    fields = dict(numbers)
    _refuse_time_of_day(original, fields, span)
    time = _with_month(original.on_wall_clock(span), fields, _ZERO, span)
    if not fields.keys().isdisjoint(DATE_FIELDS):
        day = _checked("day", fields["day"], span) if "day" in fields else original.field("day", span)
        if not (day.is_const and day.value is not None and day.value <= 28):
            fits = build.compare("le", day, time.field("month_length", span))
            hint = "to take the month's last day instead, add a relativedelta, as in at + relativedelta(day=31)"
            day = build.select(fits, day, build.fail("the month has no such day", type=Type.INT, span=span, hint=hint))
        time = _with_field(time, "day", day, span)
    return _with_time_of_day(time, fields, span)


def with_zone(time: Time, span: Span, zone: Value) -> Time:
    """`replace(tzinfo=zone)`, which keeps the wall clock."""
    placed = const(NAIVE) if model.is_null(zone) else _zone(zone, span)
    _refuse_time_of_day(time, {"tzinfo": placed}, span)
    wall = time.on_wall_clock(span)
    return replace(wall, zone=placed, clock=_unless_missing(placed, wall.clock))


def _unless_missing(zone: Node, clock: Node) -> Node:
    """A zone that fails or is null must do so for the row, even if only the wall clock is shown."""
    return build.select(build.compare("eq", zone, zone), clock, clock)


def in_zone(time: Time, span: Span, zone: Value) -> Time:
    """`astimezone`."""
    target = _zone(zone, span)
    moved = Time(dates.from_epoch(dates.epoch(time.timestamp.instant, time.zone, span)), target, time.remainder)
    if time.fold is None or (target.is_const and target.value.rules is None):
        return moved
    # Python leaves a time alone if it is in the zone already, and so a skipped time stays.
    is_same, moved = build.compare("eq", time.zone, target), moved.on_wall_clock(span)
    assert moved.fold is not None
    clock, fold = build.select(is_same, time.clock, moved.clock), build.select(is_same, time.fold, moved.fold)
    return Time(clock, target, time.remainder, fold)


def _zone(value: Value, span: Span) -> Node:
    if not isinstance(value, TimeZone):
        hint = "write ZoneInfo('Europe/Berlin') or timezone.utc"
        raise TemplateError(f"a zone must stand here, not {model.describe(value)}", span, hint=hint)
    return value.zone
