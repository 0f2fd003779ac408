"""The attributes and methods of times, dates, zones and durations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import ClassVar

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import values
from stampmill.dialects.airflow.durations import FIELDS, Duration, months_of, number
from stampmill.dialects.airflow.integers import Int
from stampmill.dialects.airflow.moments import NO_ZONE, Moment, merge
from stampmill.dialects.airflow.time_texts import DATE, written
from stampmill.dialects.airflow.values import Callee, Nothing
from stampmill.dialects.common.python_values import model, times
from stampmill.dialects.common.python_values.model import Object, Value
from stampmill.errors import DataError, Span, TemplateError, either_of, shown, suggest
from stampmill.ops.values import Function, Type
from stampmill.time.civil import SECOND
from stampmill.time.patterns.pendulum import PENDULUM
from stampmill.time.zones import UTC, Zone, zone_named, zone_names

_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
_DATE_STEPS, _DATE_FIELDS = "years months weeks days", "year month day"
_STEPS, _FIELDS = f"{_DATE_STEPS} hours minutes seconds microseconds", " ".join(FIELDS)
_ZONE_NAME = Function("zone_name", str, Type.TEXT)


@dataclass(frozen=True, eq=False)
class TimeZone(Object):
    description: ClassVar[str] = "a time zone"
    zone: Node

    def text(self, span: Span) -> Node:
        return build.call(_ZONE_NAME, self.zone, span=span)


def _named_zone(name: str) -> Zone:
    if name.lower() == "utc":
        return UTC
    if name not in zone_names():
        hint = suggest(name, zone_names(), "pendulum takes an IANA name, such as Europe/Berlin")
        raise DataError(f"unknown time zone {shown(name)}", hint=hint)
    return zone_named(name)


def _zone(value: Value, span: Span) -> Node:
    if isinstance(value, TimeZone):
        return value.zone
    if not model.has_type(value, Type.TEXT):
        raise values.wrong_type("a zone must be a name or dag.timezone", value, span)
    return build.call(Function("zone_named", _named_zone, Type.ZONE), values.text(value, span), span=span)


def _field(kind: str, time: Moment, span: Span) -> Node:
    return time.field(kind, span).node


def _weekday(time: Moment, span: Span) -> Node:
    return (time.field("weekday", span) - 1).node


def _offset(time: Moment, span: Span) -> Value:
    seconds = Int(dates.offset(time.instant, time.zone, span)) // SECOND
    return model.choose(dates.is_naive(time.zone), values.NOTHING, seconds.node)


def _int_timestamp(time: Moment, span: Span) -> Node:
    return (Int(dates.epoch(time.instant, time.zone, span)) // SECOND).node


def _add(sign: int, time: Moment, span: Span, **counts: Value) -> Moment:
    calendar = [number(counts[unit], unit, span) for unit in _DATE_STEPS.split() if unit in counts]
    is_on_wall = reduce(build.either, map(model.truth, calendar), build.FALSE)
    months = months_of(counts, span)
    duration = Duration.of(span, **counts).times(sign, span)
    if time.is_date:
        duration = Duration.of(span, days=duration.days(span).node)
    return time.added(months * sign, duration, is_on_wall, span)


def _set(time: Moment, span: Span, tz: Value | None = None, tzinfo: Value | None = None, **fields: Value) -> Moment:
    numbers = {name: values.integer(value, span) for name, value in fields.items() if not isinstance(value, Nothing)}
    named = tzinfo or (None if isinstance(tz, Nothing) else tz)
    if named and not (time.is_pendulum or isinstance(named, Nothing)):
        raise TemplateError("only pendulum's times can be given a zone", span, hint="start from logical_date")
    zone = time.zone if named is None else NO_ZONE if isinstance(named, Nothing) else _zone(named, span)
    return time.with_fields(numbers, span, zone)


def _at(time: Moment, span: Span, **fields: Value) -> Moment:
    return _set(time, span, None, None, **dict.fromkeys(FIELDS[3:], const(0)) | fields)


def _edge(is_end: bool, time: Moment, span: Span, unit: Value) -> Value:
    name, units = values.text(unit, span), _UNITS[3:] if time.is_date else _UNITS
    if name.is_const and name.value in units:
        return time.edge_of(name.value, is_end, span)
    failure = build.fail(f"the unit must be {either_of(units)}", type=Type.INSTANT, span=span)
    result = Moment(failure, time.zone, is_date=time.is_date)
    for each in units:
        result = merge(build.compare("eq", name, const(each)), time.edge_of(each, is_end, span), result)
    return result


def isoformat(time: Moment, span: Span, sep: Value | None = None, timespec: Value | None = None) -> Node:
    separator, precision = (values.text(each or const(usual), span) for each, usual in ((sep, "T"), (timespec, "auto")))
    if not (
        separator.is_const and len(separator.value) == 1 and precision.is_const and precision.value in times.TIMESPECS
    ):
        cause = f"isoformat takes one constant character, and a constant timespec: {either_of(list(times.TIMESPECS))}"
        raise TemplateError(cause, span)
    return time.time.isoformat(separator.value, precision.value, span)


def _iso8601(time: Moment, span: Span) -> Node:
    with_z = build.concat([isoformat(time.naive(span), span), "Z"], span)
    return build.select(build.compare("eq", time.zone, dates.IN_UTC), with_z, isoformat(time, span))


def _pattern(pattern: str) -> Callee:
    return Callee(lambda time, span: written(time, pattern, span))


Attribute = Callable[..., Value]
Members = dict[str, Attribute | Callee]

_DATE: Members = {
    **{name: partial(_field, name) for name in FIELDS[:3]},
    "weekday": Callee(_weekday),
    "isoweekday": Callee(partial(_field, "weekday")),
    "strftime": Callee(lambda time, span, format: written(time, values.text(format, span), span), "format", 1),
    "isoformat": Callee(isoformat),
    "replace": Callee(_set, _DATE_FIELDS),
}
_DATETIME: Members = _DATE | {
    **{name: partial(_field, name) for name in FIELDS[3:]},
    "date": Callee(Moment.date),
    "timestamp": Callee(lambda time, span: time.time.epoch_seconds(span)),
    "isoformat": Callee(isoformat, "sep timespec"),
    "replace": Callee(_set, f"{_FIELDS} tzinfo"),
}
_OF_PENDULUM: Members = {
    "day_of_week": _weekday,
    "day_of_year": partial(_field, "day_of_year"),
    "week_of_year": partial(_field, "iso_week"),
    "quarter": partial(_field, "quarter"),
    "days_in_month": partial(_field, "month_length"),
    "format": Callee(lambda time, span, fmt: written(time, values.text(fmt, span), span, PENDULUM), "fmt", 1),
    "to_date_string": _pattern(DATE),
    "start_of": Callee(partial(_edge, False), "unit", 1),
    "end_of": Callee(partial(_edge, True), "unit", 1),
    "add": Callee(partial(_add, 1), _DATE_STEPS),
    "subtract": Callee(partial(_add, -1), _DATE_STEPS),
    "set": Callee(_set, _DATE_FIELDS),
}
_IN_ZONE = Callee(lambda time, span, tz: time.in_zone(_zone(tz, span), span), "tz", 1)
_PENDULUM_DATETIME: Members = {
    **_DATETIME,
    **_OF_PENDULUM,
    "offset": _offset,
    "int_timestamp": _int_timestamp,
    "in_timezone": _IN_ZONE,
    "in_tz": _IN_ZONE,
    "naive": Callee(Moment.naive),
    "to_time_string": _pattern("%H:%M:%S"),
    "to_datetime_string": _pattern("%Y-%m-%d %H:%M:%S"),
    "to_iso8601_string": Callee(_iso8601),
    "add": Callee(partial(_add, 1), _STEPS),
    "subtract": Callee(partial(_add, -1), _STEPS),
    "set": Callee(_set, f"{_FIELDS} tz"),
    "at": Callee(_at, " ".join(FIELDS[3:]), 1),
}
_DURATION: Members = {
    "days": lambda duration, span: duration.days(span).node,
    "total_seconds": Callee(Duration.total_seconds),
}
_ZONE: Members = {"name": TimeZone.text}
NAMES = frozenset([*_PENDULUM_DATETIME, *_DURATION, *_ZONE])


def members_of(value: Value) -> Members:
    if not isinstance(value, Moment):
        return _DURATION if isinstance(value, Duration) else _ZONE if isinstance(value, TimeZone) else {}
    if value.is_date:
        return _DATE | _OF_PENDULUM if value.is_pendulum else _DATE
    return _PENDULUM_DATETIME if value.is_pendulum else _DATETIME
