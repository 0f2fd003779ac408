"""What f-strings have beside the shared members: the functions, and Python's own ways to change a time."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from stampmill.compiler import build, dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, operators, steps, writing
from stampmill.dialects.common.python_values.calls import Language, Member, Table, merged
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.members import MEMBERS, constant_text
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.steps import FIELDS, parameters
from stampmill.dialects.common.python_values.times import NO_ZONE, Time, TimeZone, iana_zone, read_time
from stampmill.errors import Span, TemplateError


def _zone_info(span: Span, key: Node) -> Value:
    zone = build.call(iana_zone, key, span=span)
    if model.is_null(zone):
        raise TemplateError("ZoneInfo needs a zone's name, not None", span)
    return zone if model.is_failure(zone) else TimeZone(zone)


def _zone(value: Value, span: Span) -> Node:
    if not isinstance(value, TimeZone):
        raise model.wrong_type("a zone must stand here", value, span, "write ZoneInfo('Europe/Berlin') or timezone.utc")
    return value.zone


def _replace(time: Time, span: Span, tzinfo: Value | None = None, **fields: Node) -> Time:
    """It keeps the fold, and with `tzinfo` the wall clock."""
    time = time.on_wall_clock(span).with_clock({name: Int(each, span) for name, each in fields.items()}, span)
    if tzinfo is None:
        return time
    zone = NO_ZONE if model.is_null(tzinfo) else _zone(tzinfo, span)
    # A zone that fails or is null must do so for the row, even if only the wall clock is shown.
    return replace(time, zone=zone, clock=build.select(build.compare("eq", zone, zone), time.clock, time.clock))


def _astimezone(time: Time, span: Span, tz: Value | None = None) -> Time:
    if tz is None:
        hint = "write astimezone(ZoneInfo('Europe/Berlin')) or astimezone(timezone.utc)"
        raise TemplateError("astimezone needs a zone, since machines differ in their own", span, hint=hint)
    target = _zone(tz, span)
    moved = Time(dates.from_epoch(dates.epoch(time.timestamp.instant, time.zone, span)), target, time.remainder)
    if time.fold is None or (target.is_const and target.value.rules is None):
        return moved
    # Python leaves a time alone if it is in the zone already, and so a skipped time stays.
    is_same, moved = build.compare("eq", time.zone, target), moved.on_wall_clock(span)
    assert moved.fold is not None
    clock, fold = build.select(is_same, time.clock, moved.clock), build.select(is_same, time.fold, moved.fold)
    return Time(clock, target, time.remainder, fold)


def _strftime(time: Time, span: Span, format: Node) -> Node:
    return writing.strftime(time, constant_text(format, "the pattern", span), span)


_UNITS = ("weeks", "hours", "minutes", "seconds")
_FUNCTIONS = {
    "str": Member(lambda span, value: value, "value: str, /"),
    "int": Member(lambda span, value: operators.to_integer(value, span), "value, /"),
    "float": Member(lambda span, value: operators.to_float(value, span), "value, /"),
    "timedelta": Member(steps.Duration.of, f"[days: int, *, {parameters([*_UNITS, 'milliseconds'], 'int')}]"),
    "relativedelta": Member(
        steps.relativedelta, f"[*, {parameters(['years', 'months', 'days', *_UNITS, *FIELDS], 'int')}]"
    ),
    "ZoneInfo": Member(_zone_info, "key: text"),
}
_OWN_MEMBERS: dict[str, Table] = {
    "time": {
        "astimezone": Member(_astimezone, "[tz]"),
        "replace": Member(_replace, f"[*, {parameters(FIELDS, 'int')}, tzinfo]"),
    },
    "date": {
        "strftime": Member(_strftime, "format: text"),
        "replace": Member(_replace, f"[*, {parameters(FIELDS[:3], 'int')}]"),
    },
}


class Python(Language):
    functions: ClassVar = {"function": _FUNCTIONS}
    members = merged(MEMBERS, _OWN_MEMBERS)
    readers: ClassVar = dict.fromkeys(("time", "date"), lambda value: model.read(value, read_time))
    advice: ClassVar = {
        **dict.fromkeys(("now", "utcnow", "today"), "the time is the name at, as in {at:%Y-%m-%d}"),
        **{name: f"write {name}(...) without its module" for name in _FUNCTIONS},
        "round": "round with a spec, as in {price:.2f}",
        "format": "write the spec after a colon, as in {id:05d}",
        **dict.fromkeys(("ljust", "rjust", "center"), "pad with a spec, as in {name:<10}"),
        **dict.fromkeys(("strptime", "fromisoformat"), "text is read as a time where one is wanted, as in {day:%d/%m}"),
        "isocalendar": "write {at:%G} for the ISO year and {at:%V} for the ISO week",
        "time": "write {at:%H:%M:%S}",
        "quarter": "write {(at.month - 1) // 3 + 1}",
    }


PYTHON = Python()
