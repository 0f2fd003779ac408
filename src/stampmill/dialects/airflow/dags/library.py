"""The operators, methods and functions that are worked out while a file is read. Each is pure and bounded."""

from __future__ import annotations

import ast
import json
import operator
import posixpath
import re
import textwrap
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from string import Formatter
from typing import Any

from dateutil.relativedelta import relativedelta

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags.values import (
    MORE,
    Call,
    Place,
    Unknown,
    as_hole,
    is_known,
    is_whole,
    traced,
    unknown,
)
from stampmill.errors import LimitError
from stampmill.time.zones import zone_named


def _zone(name: str | tzinfo) -> tzinfo:
    return name if isinstance(name, tzinfo) else zone_named(name).rules or timezone(zone_named(name).fixed_offset * _MS)


def in_zone(time: datetime, tz: str | tzinfo = UTC) -> datetime:
    """Pendulum takes the later instant for a time that is skipped or repeated."""
    if time.tzinfo:
        return time
    return max((time.replace(tzinfo=_zone(tz), fold=fold) for fold in (0, 1)), key=datetime.timestamp)


def _range(*bounds: int) -> list[int]:
    budget.spend(len(numbers := range(*bounds)))
    return list(numbers)


_MS = timedelta(milliseconds=1)
_WIDE_FIELD = re.compile(r"%[^a-z%]*?(\d{5}|\*)")
CONSTANTS = dict.fromkeys(["datetime.UTC", "datetime.timezone.utc", "pendulum.UTC", "pytz.UTC", "pytz.utc"], UTC)
CONSTANTS |= {"airflow.utils.timezone.utc": UTC, "dateutil.tz.UTC": UTC}
_CLOCK = re.compile(r"(datetime\.date(time)?|pendulum|airflow\..*)\.(now|utcnow|today|yesterday|days_ago)|time\.time")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (str, int, float, bool, min, max, sum, abs, any, all, sorted, repr)},
    **{f"datetime.{each.__name__}": each for each in (datetime, date, timedelta, timezone)},
    **{f"datetime.datetime.{name}": getattr(datetime, name) for name in ("strptime", "fromisoformat")},
    **{f"os.path.{name}": getattr(posixpath, name) for name in ("join", "dirname", "basename", "splitext", "split")},
    **dict.fromkeys(["os.path.abspath", "os.path.realpath", "os.path.normpath"], posixpath.normpath),
    **dict.fromkeys(["pendulum.timezone", "pendulum.tz.timezone", "zoneinfo.ZoneInfo", "dateutil.tz.gettz"], _zone),
    **dict.fromkeys(
        ["pendulum.datetime", "airflow.utils.timezone.datetime", "airflow.sdk.timezone.datetime"],
        lambda *fields, tz=UTC, tzinfo=None, **named: in_zone(datetime(*fields, **named), tzinfo or tz),
    ),
    "pendulum.parse": lambda text, tz=UTC: in_zone(datetime.fromisoformat(text), tz),
    "pendulum.duration": timedelta,
    "dateutil.relativedelta.relativedelta": relativedelta,
    "pathlib.Path": PurePath,
    "json.loads": json.loads,
    "ast.literal_eval": ast.literal_eval,
    "range": _range,
}
# These leave the unknown values in a text, or in a list, where they are.
_OF_TEXTS: dict[str, Callable[..., Any]] = {"textwrap.dedent": textwrap.dedent, "os.path.join": posixpath.join}
_OF_LISTS: dict[str, Callable[..., Any]] = {"list": list, "tuple": tuple, "dict": dict, "copy.copy": lambda x: x.copy()}
_OF_WHOLE_LISTS: dict[str, Callable[..., Any]] = {
    "len": len,
    "enumerate": lambda items, start=0: list(enumerate(items, start)),
    "zip": lambda *lists, strict=False: list(zip(*lists, strict=strict)),
    "reversed": lambda items: list(reversed(items)),
}
_TEXT_KEEPERS = {"join", "replace", "strip", "lstrip", "rstrip"}
_MEMBERS = {
    *_TEXT_KEEPERS,
    *("lower", "upper", "title", "capitalize", "split", "rsplit", "splitlines", "partition", "rpartition", "zfill"),
    *("startswith", "endswith", "removeprefix", "removesuffix", "isdigit", "strftime", "isoformat", "date", "weekday"),
    *("year", "month", "day", "hour", "minute", "days", "total_seconds", "tzinfo"),
    *("parent", "parents", "name", "stem", "suffix", "joinpath", "as_posix"),
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Eq: operator.eq, ast.NotEq: operator.ne},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.In: lambda item, items: item in items, ast.NotIn: lambda item, items: item not in items},
}


def attempt(function: Callable[..., Any], call: Call) -> Any:
    """What Python gives. Where it fails, the file may have meant something that is not known here."""
    try:
        result = function(*call.args, **call.kwargs)
    except LimitError:
        raise
    except Exception:
        return unknown(call.place, call.args, call.kwargs)
    if isinstance(result, int) and result.bit_length() > 64:
        return Unknown(call.place)
    budget.spend(len(result) // 8 if isinstance(result, list | tuple | dict) else 0)
    return traced(result, call.args, call.kwargs) if isinstance(result, str) else result


def computed(function: Callable[..., Any], call: Call) -> Any:
    operands = call.args, call.kwargs
    return attempt(function, call) if is_known(operands) else unknown(call.place, operands)


def to_text(value: Any, place: Place, spec: str = "", conversion: str | None = None) -> Any:
    """What a field of an f-string gives."""
    if not (spec or conversion) and isinstance(value, str | Unknown):
        return as_hole(value) if isinstance(value, Unknown) else value
    if not is_known([value, spec]) or re.search(r"\d{5}", spec):
        return as_hole(unknown(place, value, spec))
    return to_text(attempt(format, Call(place, [Formatter().convert_field(value, conversion), spec], {})), place)


def _format(template: str, call: Call) -> Any:
    pieces, given, position = [], dict(enumerate(call.args)) | call.kwargs, 0
    for literal, name, spec, conversion in Formatter().parse(template):
        pieces.append(literal)
        if name is not None:
            key, position = (int(name) if name.isdigit() else name or position), position + (not name)
            pieces.append(to_text(given.get(key, Unknown(name=name)), call.place, spec or "", conversion))
            budget.spend(1, characters=len(pieces[-1]))
    return traced("".join(pieces), template, pieces)


def _with_holes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(as_hole(each) if isinstance(each, Unknown) else each for each in value)
    return as_hole(value) if isinstance(value, Unknown) else value


def operate(symbol: type, left: Any, right: Any, place: Place) -> Any:
    operands = [left, right]
    if symbol is ast.Add and any(isinstance(each, list | tuple) for each in operands):
        kind = type(left if isinstance(left, list | tuple) else right)
        budget.spend(sum(len(each) for each in operands if isinstance(each, list | tuple)))
        return kind(item for each in operands for item in (each if isinstance(each, list | tuple) else [MORE]))
    if symbol is ast.Add and any(isinstance(each, str) for each in operands):
        return attempt(operator.add, Call(place, _with_holes(operands), {}))
    if symbol is ast.Mod and isinstance(left, str):
        operands = [left, _with_holes(right)]
        is_flat = all(
            isinstance(each, str) or is_known(each) for each in (operands[1] if type(right) is tuple else operands)
        )
        budget.spend(1, characters=left.count("%") * len(str(right)) if is_flat and isinstance(right, dict) else 0)
        is_safe = is_flat and not _WIDE_FIELD.search(left)
        return attempt(operator.mod, Call(place, operands, {})) if is_safe else unknown(place, operands)
    if symbol in (ast.Is, ast.IsNot) and not any(isinstance(each, Unknown) for each in operands):
        return (left is right) == (symbol is ast.Is)
    if symbol in (ast.In, ast.NotIn) and isinstance(right, dict):
        operands[1] = list(right)
    if symbol is ast.Mult and any(isinstance(each, str | list | tuple) for each in operands):
        sizes = [len(each) if isinstance(each, str | list | tuple) else each for each in operands]
        budget.spend(max(0, sizes[0] * sizes[1]) // 8 if all(isinstance(each, int) for each in sizes) else 0)
    if isinstance(left, Unknown) and left.zone and isinstance(right, timedelta | relativedelta):
        return replace(unknown(place, left), zone=left.zone)
    return computed(_OPERATORS[symbol], Call(place, operands, {})) if symbol in _OPERATORS else unknown(place, operands)


def attribute(value: Any, name: str, place: Place) -> Any:
    found: Any = getattr(value, name, MORE) if name in _MEMBERS and is_known(value) else MORE
    if found is MORE or callable(found):
        return unknown(place, value)
    return list(found) if name == "parents" else found


def method(value: Any, name: str, call: Call) -> Any:
    """A method that leaves its object as it is."""
    whole = call._replace(args=[value, *call.args])
    if isinstance(value, str) and name == "format":
        return attempt(lambda: _format(value, call), Call(call.place, [], {})) if "{" in value else value
    if isinstance(value, PurePath) and name in ("resolve", "absolute"):
        return value
    if isinstance(value, Unknown):
        stays = name in ("add", "subtract", "start_of", "replace") and not {"tz", "tzinfo"} & call.kwargs.keys()
        return replace(unknown(call.place, whole.args, call.kwargs), zone=value.zone if stays else None)
    if isinstance(value, str) and call.args and name in ("join", "replace", "zfill"):
        last = call.args[-1]
        size = last if isinstance(last, int) else len(value) * len(last) if isinstance(last, str | list | tuple) else 0
        budget.spend(1, characters=max(0, size))
    run = getattr(type(value), name, None) if name in _MEMBERS else None
    if run and isinstance(value, str) and name in _TEXT_KEEPERS and (name == "join" or is_known(call.args[:1])):
        arguments = (
            [*call.args[:1], *_with_holes(call.args[1:])] if name != "join" else list(map(_with_holes, call.args))
        )
        is_known(arguments)  # this charges for their size
        return attempt(run, call._replace(args=[value, *arguments]))
    return computed(run, whole) if run else unknown(call.place, whole.args, call.kwargs)


def function(name: str, call: Call) -> Any:
    """A function from outside the repository, by its dotted name."""
    first = call.args[0] if call.args else ()
    if _CLOCK.fullmatch(name):
        zone = UTC if name.endswith("days_ago") else call.named("tz").get("tz") or UTC
        found = computed(_zone, Call(call.place, [zone], {}))
        return Unknown(call.place, name, call, clock=call.place, zone=found if isinstance(found, tzinfo) else None)
    if name == "str" and call.args:
        return to_text(first, call.place)
    if name == "copy.deepcopy":
        return deepcopy(first) if is_known(first) else function("copy.copy", call)
    if name in _OF_LISTS and isinstance(first, list | tuple | dict):
        return attempt(_OF_LISTS[name], call) if MORE not in call.kwargs else {MORE: MORE} | call.kwargs
    if name in _OF_WHOLE_LISTS and is_whole(first) and all(is_whole(each) or is_known(each) for each in call.args):
        return attempt(_OF_WHOLE_LISTS[name], call)
    if name in _OF_TEXTS and any(isinstance(each, str) for each in call.args):
        return attempt(_OF_TEXTS[name], call._replace(args=_with_holes(call.args)))
    if name in _FUNCTIONS:
        return computed(_FUNCTIONS[name], call)
    if name == "json.dumps" and is_known([call.args, call.kwargs]) and call.kwargs.get("indent") in (None, 2, 4):
        return attempt(json.dumps, call)
    return replace(unknown(call.place, call.args, call.kwargs), name=name, call=call)
