"""The objects that an expression can name. What only a live run knows is read from variables."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache, partial

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.dataarts import json_values, kinds
from stampmill.dialects.dataarts.methods import CallSite, Method, Methods, plain
from stampmill.dialects.dataarts.string_util import STRING_UTIL
from stampmill.errors import DataError, shown
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.time import civil


def _by_pattern(convert: Callable[..., Node], site: CallSite, value: Node, pattern: Node) -> Node:
    return convert(value, pattern, span=site.last_argument)


def _plan_time_moved(count: Node, unit: str, site: CallSite, pattern: Node) -> Node:
    return _by_pattern(dates.format, site, dates.step(_plan_time(site), count, unit, span=site.span), pattern)


def _plan_time(site: CallSite) -> Node:
    return dates.at(site.span)


def _start_time(site: CallSite) -> Node:
    written = site.variables.read("Job.startTime", site.span, default=build.null(Type.TEXT))
    given = dates.read_time(written, span=site.span)
    cause, hint = "Job.startTime is {}, which is not a date or time", "write it as 2024-03-01T09:30:00+05:30"
    refusal = build.fail(cause, written, type=Type.INSTANT, span=site.span, hint=hint)
    given = build.select(build.succeeds(given), given, refusal)
    # Beside a naive plan time, which no zone places, the start is what its own clock showed.
    own_zone = build.or_else(build.make(Op.READ_ZONE, Type.ZONE, [written]), dates.IN_UTC, cells_too=False)
    own_clock = dates.from_epoch(dates.wall(given, own_zone))
    start = build.select(dates.is_naive(dates.ZONE), own_clock, given)
    return build.select(build.is_null(written, cells_too=False), _plan_time(site), start)


def _live_hint(name: str) -> str:
    return f"only a live run knows it: supply it with vars (-D '{name}=...') or as a column of the records"


def _live(name: str, site: CallSite, key: Node | None = None) -> Node:
    """The variable `name`, or `name.KEY`."""
    if key is None:
        return site.variables.read(name, site.span, hint=_live_hint(name))
    hint = _live_hint(f"{name}.{key.value if key.is_const else 'NAME'}")
    return site.variables.read_chosen(f"{name}.", key, site.span, hint=hint)


def _live_array(name: str, site: CallSite) -> Node:
    return build.call(json_values.parse_array, _live(name, site), const(name), span=site.span)


def _parameter(site: CallSite, name: Node) -> Node:
    return site.variables.read_chosen("", name, site.span)


def _day_number(written: object) -> int:
    with suppress(ValueError):
        if isinstance(written, str):
            return date.fromisoformat(written).toordinal() - civil.EPOCH.toordinal()
    raise DataError(f"the calendar holds {shown(written)}, which is no date in the form yyyy-MM-dd")


@lru_cache(maxsize=16)
def _workdays(calendar: str, direction: int) -> list[int]:
    """The days' numbers in a JSON array of dates, sorted. For a search backward they are negated."""
    listed = json_values.parse_array(calendar, "a calendar of workdays")
    return sorted({direction * _day_number(written) for written in listed})


def _days_to_nth(calendar: str, today: int, count: int, direction: int, is_workday: bool) -> int | None:
    """The days from `today`, counted since 1970, to the nth such day. None if the calendar has too few workdays."""
    if count < 1:
        raise DataError(f"the number of days must be 1 or more, not {count}")
    days, today = _workdays(calendar, direction), direction * today
    first = bisect_right(days, today)
    if is_workday:
        return direction * (days[first + count - 1] - today) if first + count <= len(days) else None
    # Between today and days[index] lie days[index] - today - 1 days, of which index - first are workdays.
    skipped = bisect_left(range(first, len(days)), count, key=lambda index: days[index] - today - 1 - (index - first))
    return direction * (count + skipped)


def _nth_day(direction: int, is_workday: bool, site: CallSite, *arguments: Node) -> Node:
    *calendar_name, count, pattern = arguments
    calendar = _live("Job.workdays", site, *calendar_name)
    today = build.arith("floor_div", dates.wall(_plan_time(site), span=site.span), const(civil.DAY))
    days = build.call(_days_to_nth, calendar, today, count, const(direction), const(is_workday), span=site.span)
    return _plan_time_moved(days, "day", site, pattern)


def _loop_offset(site: CallSite) -> Node:
    return build.parse_int(_live("Loop.offset", site), site.span)


def _loop_current(site: CallSite) -> Node:
    variables, span = site.variables, site.span
    by_offset = None
    if not variables.owner("Loop.current"):
        rows, offset = _live_array("Loop.dataArray", site), _loop_offset(site)
        by_offset = build.call(json_values.TO_JSON, json_values.value_of(json_values.element, rows, offset, span=span))
    return json_values.value_of(json_values.parse, variables.read("Loop.current", span, default=by_offset), span=span)


def _holds(paths: list[object], path: str) -> bool:
    return path in paths


def _obs_path_exists(site: CallSite, path: Node) -> Node:
    return build.call(_holds, _live_array("OBSUtil.paths", site), path)


def _json_text(site: CallSite, value: Node) -> Node:
    return build.or_else(kinds.as_text(value, site.span), const("null"), cells_too=False)


_STEP_UNITS = ("month", "day", "hour", "minute")
_DATE_UTIL = {
    "format": Method("date, pattern", partial(_by_pattern, dates.format)),
    "parseDate": Method("text, pattern", partial(_by_pattern, dates.parse)),
    **{f"add{unit.title()}s": plain("date, n", partial(dates.step, unit=unit)) for unit in _STEP_UNITS},
    **{f"get{name.title()}": plain("date", partial(dates.field, name)) for name in ("year", "quarter", "month", "day")},
    "getTime": plain("date", dates.epoch),
    "now": Method("", _start_time),
}
_JOB = {
    "planTime": Method(None, _plan_time),
    "startTime": Method(None, _start_time),
    **{name: Method(None, partial(_live, f"Job.{name}")) for name in ("name", "projectId", "eventData")},
    "trigger.obsNewFiles": Method(None, partial(_live, "Job.trigger.obsNewFiles")),
    "getPlanTime": Method("pattern", partial(_plan_time_moved, const(0), "day")),
    "getYesterday": Method("pattern", partial(_plan_time_moved, const(-1), "day")),
    "getLastHour": Method("pattern", partial(_plan_time_moved, const(-1), "hour")),
    "getParam": Method("name", _parameter),
    "getNodeStatus": Method("node", partial(_live, "Job.status")),
    "getNodeOutput": Method("node", partial(_live, "Job.output")),
    "getRunningData": Method("node", partial(_live, "Job.runningData")),
    "getInsertJobId": Method("[node]", partial(_live, "Job.insertJobId")),
    "getPreviousWorkday": Method("n, pattern", partial(_nth_day, -1, True)),
    "getPreviousNonWorkday": Method("n, pattern", partial(_nth_day, -1, False)),
    "getCalendarPreviousWorkday": Method("calendar, n, pattern", partial(_nth_day, -1, True)),
    "getCalendarPreviousNonWorkday": Method("calendar, n, pattern", partial(_nth_day, -1, False)),
    "getCalendarNextWorkday": Method("calendar, n, pattern", partial(_nth_day, 1, True)),
    "getCalendarNextNonWorkday": Method("calendar, n, pattern", partial(_nth_day, 1, False)),
}
OBJECTS: dict[str, Methods] = {
    "DateUtil": _DATE_UTIL,
    "Job": _JOB,
    "StringUtil": STRING_UTIL,
    "JSONUtil": {
        "parse": Method("text", lambda site, text: json_values.value_of(json_values.parse, text, span=site.span)),
        "path": Method(
            "text, path", lambda site, text, path: json_values.at_path(text, path, site.span, site.last_argument)
        ),
        "toString": Method("value", _json_text),
    },
    "Loop": {
        "dataArray": Method(None, partial(_live_array, "Loop.dataArray")),
        "offset": Method(None, _loop_offset),
        "current": Method(None, _loop_current),
    },
    "Env": {"get": Method("name", _parameter)},
    "OBSUtil": {"isExistOBSPath": Method("path", _obs_path_exists)},
}
