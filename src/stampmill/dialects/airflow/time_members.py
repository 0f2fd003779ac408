"""The attributes and methods that pendulum's times have beside Python's, or in place of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from stampmill.compiler import build, dates, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.moments import DateTime
from stampmill.dialects.common.python_values import members, model
from stampmill.dialects.common.python_values.calls import Member, Table
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.members import field
from stampmill.dialects.common.python_values.model import NOTHING, Value
from stampmill.dialects.common.python_values.steps import FIELDS, Duration, months_of, number, parameters
from stampmill.dialects.common.python_values.times import DIRECTIVES, NO_ZONE, TimeZone, iana_zone, merge
from stampmill.errors import DataError, Source, Span, TemplateError, either_of
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type
from stampmill.time.civil import SECOND
from stampmill.time.patterns import Pattern, PatternSyntax
from stampmill.time.patterns.fields import ZONE_KINDS
from stampmill.time.patterns.pendulum import PENDULUM
from stampmill.time.patterns.strftime import Strftime
from stampmill.time.zones import Zone

# The others depend on the machine's locale, its zone or its version of Python.
STRFTIME = Strftime({name: each for name, each in DIRECTIVES.items() if name not in ("c", "x", "X", "s", ":z")})
DATE = "%Y-%m-%d"
_MOST_BRANCHES = 4  # levels of a choice among constant texts that are compiled one by one
_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
STEPS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds", "microseconds")
_DATE_STEPS, _TIME_STEPS = (f"[{parameters(units, 'number')}]" for units in (STEPS[:4], STEPS))
_DATE_FIELDS, _TIME_FIELDS = parameters(FIELDS[:3], "int?"), parameters(FIELDS, "int?")


def written(time: DateTime, pattern: Node | str, span: Span, syntax: PatternSyntax = STRFTIME) -> Node:
    """A pattern that varies by row takes a call."""
    writer = Function("format", partial(_write, syntax), Type.TEXT)

    def by(text: Node) -> Node:
        if text.is_const:
            return _by_pattern(time, syntax.parse(text.value, span), span)
        return build.call(writer, time.clock, time.zone, time.remainder, text, span=span)

    return _for_each_text(const(pattern) if isinstance(pattern, str) else pattern, by)


def _for_each_text(node: Node, case: Callable[[Node], Node], depth: int = _MOST_BRANCHES) -> Node:
    """`case` of a text. A choice among texts is taken apart, so that each constant one is seen as such."""
    if node.op is not Op.SELECT or not depth:
        return case(node)
    condition, *branches = node.args
    return build.select(condition, *(_for_each_text(branch, case, depth - 1) for branch in branches))


def _write(syntax: PatternSyntax, instant: int, zone: Zone, remainder: int, pattern: str) -> str:
    time = DateTime(const(instant, Type.INSTANT), const(zone), const(remainder))
    text = _by_pattern(time, syntax.parse(pattern), Source(pattern).span())
    if error := build.known_failure(text):
        raise DataError(error.cause, hint=error.hint)
    return str(text.value)


def _by_pattern(time: DateTime, pattern: Pattern, span: Span) -> Node:
    """A time with no zone writes nothing for its offset and its zone's name."""
    text = replace(time, is_date=False).strftime(pattern, span)
    items = tuple(item for item in pattern.items if isinstance(item, str) or item.kind not in ZONE_KINDS)
    if items == pattern.items:
        return text
    return build.select(dates.is_naive(time.zone), _by_pattern(time, replace(pattern, items=items), span), text)


def _zone(value: Value, span: Span) -> Node:
    """Pendulum takes UTC in any letter case."""
    if isinstance(value, TimeZone):
        return value.zone
    if not (isinstance(value, Node) and value.type is Type.TEXT):
        raise model.wrong_type("a zone must be a name or dag.timezone", value, span)
    is_utc = build.compare("eq", texts.lower(value), const("utc"))
    return build.select(is_utc, dates.IN_UTC, build.call(iana_zone, value, span=span))


def _offset(time: DateTime, span: Span) -> Value:
    seconds = Int(dates.offset(time.clock, time.zone, span)) // SECOND
    return model.choose(dates.is_naive(time.zone), NOTHING, seconds.node)


def _int_timestamp(time: DateTime, span: Span) -> Node:
    return (Int(dates.epoch(time.clock, time.zone, span)) // SECOND).node


def _add(sign: int, time: DateTime, span: Span, **counts: Value) -> DateTime:
    calendar = [number(counts[unit], unit, span) for unit in STEPS[:4] if unit in counts]
    is_on_wall = reduce(build.either, map(model.truth, calendar), build.FALSE)
    months = months_of(counts, span)
    duration = Duration.of(span, **counts).times(sign, span)
    if time.is_date:
        duration = Duration.of(span, days=duration.days(span).node)
    return time.added(months * sign, duration, is_on_wall, span)


def _set(time: DateTime, span: Span, tz: Value | None = None, tzinfo: Value | None = None, **fields: Node) -> DateTime:
    named = tzinfo or tz
    if named and not (time.is_pendulum or named is NOTHING):
        raise TemplateError("only pendulum's times can be given a zone", span, hint="start from logical_date")
    zone = time.zone if named is None else NO_ZONE if named is NOTHING else _zone(named, span)
    return time.with_fields({name: Int(value, span) for name, value in fields.items()}, span, zone)


def _at(time: DateTime, span: Span, **fields: Node) -> DateTime:
    return _set(time, span, None, None, **dict.fromkeys(FIELDS[3:], const(0)) | fields)


def _edge(is_end: bool, time: DateTime, span: Span, unit: Node) -> Value:
    units = _UNITS[3:] if time.is_date else _UNITS
    if unit.is_const and unit.value in units:
        return time.edge_of(unit.value, is_end, span)
    failure = build.fail(f"the unit must be {either_of(units)}", type=Type.INSTANT, span=span)
    result = DateTime(failure, time.zone, is_date=time.is_date)
    for each in units:
        result = merge(build.compare("eq", unit, const(each)), time.edge_of(each, is_end, span), result)
    return result


def _iso8601(time: DateTime, span: Span) -> Node:
    with_z = build.concat([time.naive(span).isoformat("T", "auto", span), "Z"], span)
    return build.select(build.compare("eq", time.zone, dates.IN_UTC), with_z, time.isoformat("T", "auto", span))


def _pattern(pattern: str) -> Member:
    return Member(lambda time, span: written(time, pattern, span))


_IN_ZONE = Member(lambda time, span, tz: time.in_zone(_zone(tz, span), span), "tz")
MEMBERS: dict[str, Table] = {
    "time": {"replace": Member(_set, f"[{_TIME_FIELDS}, tzinfo]")},
    "date": {
        "strftime": Member(lambda time, span, format: written(time, format, span), "format: text"),
        "replace": Member(_set, f"[{_DATE_FIELDS}]"),
    },
    "pendulum time": {
        "offset": Member(_offset, None),
        "int_timestamp": Member(_int_timestamp, None),
        "in_timezone": _IN_ZONE,
        "in_tz": _IN_ZONE,
        "naive": Member(DateTime.naive),
        "to_time_string": _pattern("%H:%M:%S"),
        "to_datetime_string": _pattern("%Y-%m-%d %H:%M:%S"),
        "to_iso8601_string": Member(_iso8601),
        "add": Member(partial(_add, 1), _TIME_STEPS),
        "subtract": Member(partial(_add, -1), _TIME_STEPS),
        "set": Member(_set, f"[{_TIME_FIELDS}, tz: zone?]"),
        "at": Member(_at, f"hour: int[, {parameters(FIELDS[4:], 'int')}]"),
    },
    "pendulum date": {
        "day_of_week": Member(members.MEMBERS["date"]["weekday"].run, None),
        "day_of_year": field("day_of_year"),
        "week_of_year": field("iso_week"),
        "quarter": field("quarter"),
        "days_in_month": field("month_length"),
        "format": Member(lambda time, span, fmt: written(time, fmt, span, PENDULUM), "fmt: text"),
        "to_date_string": _pattern(DATE),
        "start_of": Member(partial(_edge, False), "unit: text"),
        "end_of": Member(partial(_edge, True), "unit: text"),
        "add": Member(partial(_add, 1), _DATE_STEPS),
        "subtract": Member(partial(_add, -1), _DATE_STEPS),
        "set": Member(_set, f"[{_DATE_FIELDS}]"),
    },
    "zone": {"name": Member(TimeZone.text, None)},
}
NAMES = frozenset(name for layer in (members.MEMBERS, MEMBERS) for kind in MEMBERS for name in layer.get(kind, ()))
