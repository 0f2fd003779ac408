"""The functions' signatures, and those functions that need no dataset, event or workflow."""

from __future__ import annotations

import string
from collections.abc import Callable
from functools import partial

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.syntax import FunctionCall
from stampmill.compiler.tree import Node
from stampmill.dialects.common.arguments import wrong_count
from stampmill.dialects.common.java_regex import replacing
from stampmill.dialects.common.java_regex.replacing import matcher
from stampmill.dialects.oozie.operators import ZERO
from stampmill.dialects.oozie.times import Server
from stampmill.dialects.oozie.values import ElValue, PeriodUnit
from stampmill.errors import Span, TemplateError, suggest
from stampmill.ops.text import Escapes
from stampmill.ops.values import Function, Type, check_length

Builtin = Callable[..., Node | ElValue]  # takes the coerced arguments, and then the call's span

# A letter for each parameter: a string, an int, or any object.
_IN_INSTANCES = {
    "coord:current": "i",
    "coord:currentRange": "ii",
    "coord:offset": "is",
    "coord:absolute": "s",
    "coord:absoluteRange": "si",
    "coord:hoursInDay": "i",
    "coord:daysInMonth": "i",
    "coord:tzOffset": "",
}
_OF_EVENTS = {
    **{f"coord:{name}{side}": "s" for name in ("data", "database", "table") for side in ("In", "Out")},
    **{f"coord:dataInPartition{ending}": "ss" for ending in ("Filter", "Min", "Max", "s")},
    "coord:dataOutPartitions": "s",
    "coord:dataOutPartitionValue": "ss",
}
LIVE = {
    "coord:latest": "i",
    "coord:latestRange": "ii",
    "coord:future": "ii",
    "coord:futureRange": "iii",
    **dict.fromkeys(["coord:actionId", "coord:actualTime", "wf:id", "wf:group", "wf:run", "wf:lastErrorNode"], ""),
    **dict.fromkeys(["wf:callback", "wf:transition", "wf:errorCode", "wf:errorMessage", "wf:actionData"], "s"),
    **dict.fromkeys(["wf:actionExternalId", "wf:actionTrackerUri", "wf:actionExternalStatus"], "s"),
    **dict.fromkeys(["fs:exists", "fs:isDir", "fs:dirSize", "fs:fileSize", "fs:blockSize", "hcat:exists"], "s"),
    **dict.fromkeys(["toJsonStr", "toPropertiesStr", "toConfigurationStr"], "o"),
    "hadoop:counters": "s",
    "hadoop:conf": "ss",
}
_PERIODS = {
    "coord:minutes": PeriodUnit("minute"),
    "coord:hours": PeriodUnit("minute"),
    "coord:days": PeriodUnit("day"),
    "coord:months": PeriodUnit("month"),
    "coord:endOfDays": PeriodUnit("day", moves_to_end=True),
    "coord:endOfWeeks": PeriodUnit("week", moves_to_end=True),
    "coord:endOfMonths": PeriodUnit("month", moves_to_end=True),
}
CONF_READERS = ("coord:conf", "wf:conf", "bundle:conf")
SIGNATURES = {
    "firstNotNull": "oo",
    "concat": "ss",
    "trim": "s",
    "replaceAll": "sss",
    "appendAll": "sss",
    "urlEncode": "s",
    "coord:dateOffset": "sis",
    "coord:dateTzOffset": "ss",
    "coord:formatTime": "ss",
    "coord:epochTime": "ss",
    **dict.fromkeys(["timestamp", "coord:nominalTime", "coord:user", "coord:name"], ""),
    **dict.fromkeys(["wf:user", "wf:name", "wf:appPath"], ""),
    **dict.fromkeys(CONF_READERS, "s"),
    **dict.fromkeys(_PERIODS, "i"),
    **_IN_INSTANCES,
    **_OF_EVENTS,
    **LIVE,
}
_KEPT_IN_URLS = string.ascii_letters + string.digits + ".-*_"
_URL = Escapes.of(
    "url", {chr(byte): f"%{byte:02X}" for byte in range(256) if chr(byte) not in _KEPT_IN_URLS} | {" ": "+"}
)


def signature(call: FunctionCall) -> str:
    if call.name not in SIGNATURES:
        name = f"coord:{call.name}" if f"coord:{call.name}" in SIGNATURES else call.name
        hint = suggest(name, SIGNATURES, "use one of the functions that docs/dialects/oozie.md lists")
        raise TemplateError(f"unknown function {call.name!r}", call.name_span, hint=hint)
    wanted, given = len(SIGNATURES[call.name]), len(call.arguments)
    if wanted != given:
        raise wrong_count(call.name, wanted, wanted, given, call.span)
    return SIGNATURES[call.name]


def out_of_place(name: str) -> TemplateError:
    if name in _IN_INSTANCES:
        return TemplateError(f"{name} needs a dataset, so it works only in the instances of a coordinator's event")
    if name in _OF_EVENTS:
        return TemplateError(f"{name} needs an event, so it works only in a coordinator's <configuration>")
    return TemplateError(f"{name} works only in a {'workflow' if name.startswith('wf:') else 'coordinator'}")


def _frequency(name: str, count: Node, span: Span) -> ElValue:
    refusal = build.fail(f"{name} needs a number above 0, not {{}}", count, type=Type.INT, span=span)
    count = build.select(build.compare("gt", count, ZERO), count, refusal)
    return ElValue(build.arith("mul", count, const(60)) if name == "coord:hours" else count, period=_PERIODS[name])


def _append_all(text: str, tail: str, separator: str) -> str:
    parts = []
    copied = 0
    for match in matcher(separator).matches(text):
        if match.end() > 0:
            parts.append(text[copied : match.start()])
            copied = match.end()
    parts.append(text[copied:])
    while copied and parts and not parts[-1]:
        parts.pop()
    check_length(len(parts) * len(tail + separator))
    # Oozie's own oddity, seen when the separator as text is not what it matches as a regex.
    lead = tail if text.startswith(separator) and parts and parts[0] else ""
    return lead + separator.join(part + tail for part in parts)


_APPEND_ALL = Function("appendAll", _append_all, Type.TEXT)


def general_functions(server: Server) -> dict[str, Builtin]:
    return {
        "replaceAll": replacing.replace_all,
        "appendAll": lambda text, tail, separator, span: build.call(_APPEND_ALL, text, tail, separator, span=span),
        "urlEncode": lambda text, span: build.escape(text, _URL, span),
        "timestamp": partial(server.write_time, dates.NOW),
        "coord:nominalTime": lambda span: server.write_time(dates.at(span), span),
        "coord:dateOffset": server.date_offset,
        "coord:dateTzOffset": server.date_tz_offset,
        "coord:formatTime": server.format_time,
        "coord:epochTime": server.epoch_time,
        **{name: partial(_frequency, name) for name in _PERIODS},
    }
