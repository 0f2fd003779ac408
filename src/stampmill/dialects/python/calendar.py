"""The ways to make and change a time that Python has and Jinja has not, and business days."""

from __future__ import annotations

from dataclasses import replace
from datetime import date, datetime
from functools import partial

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, steps, time_reading, writing
from stampmill.dialects.common.python_values.calls import Member, Table
from stampmill.dialects.common.python_values.data import Listed
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.common.python_values.model import Object, Value
from stampmill.dialects.common.python_values.sequences import Items
from stampmill.dialects.common.python_values.steps import FIELDS, parameters
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.times import NO_ZONE, Time, TimeZone, iana_zone
from stampmill.errors import Span, TemplateError, shown
from stampmill.frozen import frozen
from stampmill.ops.table import Op
from stampmill.ops.values import Constants, Type
from stampmill.time import civil

_ROUNDS_TO_WHOLE = const(1.5 * 2**52)  # a sum with this keeps no fraction, and a half goes to the even side
_EPOCH_WEEKDAY = 3  # 1970 began on a Thursday
_ZONES = "write ZoneInfo('Europe/Berlin') or timezone.utc"
_NO_HOLIDAYS = Items(())
_ORIGIN = Time(const(0, Type.INSTANT), NO_ZONE, fold=build.FALSE)


def _zone_info(span: Span, key: Node) -> Value:
    zone = build.call(iana_zone, key, span=span)
    if model.is_null(zone):
        raise TemplateError("ZoneInfo needs a zone's name, not None", span)
    return zone if model.is_failure(zone) else TimeZone(zone)


def _zone(value: Value | None, span: Span) -> Node:
    if value is None:
        raise TemplateError("the call needs a zone, since machines differ in their own", span, hint=_ZONES)
    if not isinstance(value, TimeZone):
        raise model.wrong_type("a zone must stand here", value, span, _ZONES)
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


def _from_timestamp(span: Span, timestamp: Value, tz: Value | None = None) -> Time:
    zone = _zone(tz, span)
    seconds = steps.number(timestamp, "the timestamp", span)
    micros = Int(seconds if seconds.type is Type.INT else build.truncate(seconds), span) * 1_000_000
    if seconds.type is Type.DOUBLE:
        fraction = build.arith("mul", build.arith("rem", seconds, const(1.0)), const(1e6))
        micros += Int(
            build.truncate(build.arith("sub", build.arith("add", fraction, _ROUNDS_TO_WHOLE), _ROUNDS_TO_WHOLE))
        )
    return Time(dates.from_epoch((micros // 1000).node, span=span), zone, (micros % 1000).node)


def _date_from_iso(span: Span, text: Node) -> Time:
    failure = build.fail("{} is not a date alone", text, span=span, hint="write datetime.fromisoformat(x).date()")
    day = build.select(Int(build.length(text)).compare("le", len("2024-03-01")), text, failure)
    return time_reading.fromisoformat(day, span).date(span)


@frozen(eq=False)
class _WeekDate(Items):
    kinds = ("week date",)

    def text(self, span: Span) -> Node:
        return Object.text(self, span)


@frozen(eq=False)
class _TimeTuple(Object):
    description = "a time tuple"
    kinds = ("time tuple",)
    day_of_year: Node


def _isocalendar(time: Time, span: Span) -> _WeekDate:
    return _WeekDate(tuple(time.field(name, span).node for name in ("iso_week_year", "iso_week", "weekday")), True)


def _weekdays_until(day: Int) -> Int:
    """Counts Mondays to Fridays from a fixed Monday, up to and with a day that is counted from 1970."""
    return (day + _EPOCH_WEEKDAY) // 7 * 5 + ((day + _EPOCH_WEEKDAY) % 7 + 1).at_most(5)


def _holiday(given: object, span: Span) -> int:
    """Its day, counted from the Monday before 1970."""
    if isinstance(given, Value):
        given = constant_text(writing.text_of(given, span), "a holiday", span)
    try:
        day = date.fromisoformat(str(given.date() if isinstance(given, datetime) else given))
    except ValueError:
        raise TemplateError(f"the holiday {shown(given)} is not a date such as 2024-12-25", span) from None
    return (day - civil.EPOCH.date()).days + _EPOCH_WEEKDAY


def _business_day(span: Span, t: Value, n: Node, holidays: Value = _NO_HOLIDAYS) -> Time:
    if not isinstance(t, Time):
        raise model.wrong_type("business_day needs a time or a date", t, span)
    if not isinstance(holidays, Items):
        raise model.wrong_type("the holidays must be a list of dates that is the same in every row", holidays, span)
    days = {_holiday(each, span) for each in (holidays.items.given if isinstance(holidays, Listed) else holidays.items)}
    closed = [day // 7 * 5 + day % 7 + 1 for day in sorted(days) if day % 7 < 5]  # as `_weekdays_until` counts

    def passed(bounds: list[int], count: Int) -> Int:
        return Int(build.make(Op.BISECT, Type.INT, [count.node], Constants(tuple(bounds)))) if bounds else Int.of(0)

    goes_back = choose(Int(n).compare("lt", 0), 1, 0)
    weekdays = _weekdays_until(t.wall(span) // civil.DAY - goes_back)
    wanted = weekdays - passed(closed, weekdays) + goes_back + Int(n, span)  # counted in business days
    weekday = wanted + passed([count - earlier for earlier, count in enumerate(closed)], wanted) - 1
    day = weekday // 5 * 7 + weekday % 5 - _EPOCH_WEEKDAY
    return Time(dates.from_epoch(day.node, (civil.DAY, 1), span), NO_ZONE, fold=build.FALSE, is_date=True)


_UNITS = ("weeks", "hours", "minutes", "seconds")
_DATE_FIELDS, _CLOCK_FIELDS = parameters(FIELDS[:3], "int"), parameters(FIELDS[3:], "int")
FUNCTIONS = {
    "timedelta": Member(steps.Duration.of, f"[days: int, *, {parameters([*_UNITS, 'milliseconds'], 'int')}]"),
    "relativedelta": Member(
        steps.relativedelta, f"[*, {parameters(['years', 'months', 'days', *_UNITS, *FIELDS], 'int')}]"
    ),
    "ZoneInfo": Member(_zone_info, "key: text"),
    "date": Member(lambda span, **fields: _replace(_ORIGIN, span, **fields).date(span), _DATE_FIELDS),
    "datetime": Member(partial(_replace, _ORIGIN), f"{_DATE_FIELDS}[, {_CLOCK_FIELDS}, tzinfo]"),
    "date.fromisoformat": Member(_date_from_iso, "text: text, /"),
    "datetime.fromisoformat": Member(lambda span, text: time_reading.fromisoformat(text, span), "text: text, /"),
    "datetime.strptime": Member(
        lambda span, text, format: time_reading.strptime(text, format, span), "text: text, format: text, /"
    ),
    "datetime.fromtimestamp": Member(_from_timestamp, "timestamp: number[, tz: zone?]"),
    "business_day": Member(_business_day, "t: time, n: int[, holidays: map]"),
}
MEMBERS: dict[str, Table] = {
    "time": {
        "astimezone": Member(_astimezone, "[tz]"),
        "replace": Member(_replace, f"[*, {_DATE_FIELDS}, {_CLOCK_FIELDS}, tzinfo]"),
    },
    "date": {
        "strftime": Member(_strftime, "format: text"),
        "replace": Member(_replace, f"[*, {_DATE_FIELDS}]"),
        "isocalendar": Member(_isocalendar),
        "timetuple": Member(lambda time, span: _TimeTuple(time.field("day_of_year", span).node)),
    },
    "week date": {
        name: Member(lambda week, span, index=index: week.items[index], None)
        for index, name in enumerate(("year", "week", "weekday"))
    },
    "time tuple": {"tm_yday": Member(lambda fields, span: fields.day_of_year, None)},
}
