"""The operators, methods and functions that are worked out while a file is read. Each is pure and bounded."""

import ast
import json
import operator
import posixpath
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from string import Formatter
from typing import Any

from dateutil.relativedelta import relativedelta

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags import values
from stampmill.dialects.airflow.dags.values import MORE, Invocation, Site, Unknown, is_known, items_of, traced, unknown
from stampmill.errors import LimitError
from stampmill.time.zones import zone_named


def _zone(name: str | tzinfo) -> tzinfo:
    if isinstance(name, tzinfo):
        return name
    return zone_named(name).rules or timezone(timedelta(milliseconds=zone_named(name).fixed_offset))


def in_zone(time: datetime, tz: str | tzinfo = UTC) -> datetime:
    """Pendulum takes the later instant for a time that is skipped or repeated."""
    folds = [time] if time.tzinfo else [time.replace(tzinfo=_zone(tz), fold=fold) for fold in (0, 1)]
    return max(folds, key=datetime.timestamp)


UTC_NAMES = re.compile(r"(?i)(datetime|pendulum|pytz|dateutil|airflow)\.(.*\.)?utc")
_CLOCK = re.compile(r"(datetime\.date(time)?|pendulum|airflow\..*)\.(now|utcnow|today|yesterday|days_ago)|time\.time")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (int, float, bool, min, max, any, all, sorted)},
    **{f"datetime.{each.__name__}": each for each in (datetime, date, timedelta, timezone)},
    **{f"datetime.datetime.{name}": getattr(datetime, name) for name in ("strptime", "fromisoformat", "combine")},
    **{f"os.path.{name}": getattr(posixpath, name) for name in ("join", "dirname", "basename", "splitext")},
    **dict.fromkeys(["os.path.abspath", "os.path.realpath"], posixpath.normpath),
    **dict.fromkeys(["pendulum.timezone", "pendulum.tz.timezone", "zoneinfo.ZoneInfo", "dateutil.tz.gettz"], _zone),
    **dict.fromkeys(
        ["pendulum.datetime", "airflow.utils.timezone.datetime", "airflow.sdk.timezone.datetime"],
        lambda *fields, tz=UTC, tzinfo=None, **named: in_zone(datetime(*fields, **named), tzinfo or tz),
    ),
    "pendulum.parse": lambda text, tz=UTC: in_zone(datetime.fromisoformat(text), tz),
    "pendulum.duration": timedelta,
    "dateutil.relativedelta.relativedelta": relativedelta,
    "pathlib.Path": PurePath,
    "textwrap.dedent": textwrap.dedent,
    "json.loads": json.loads,
    "json.dumps": lambda value: json.dumps(value),
    "range": lambda *bounds: list(budget.metered(range(*bounds), 1)),
}
_COPIES: dict[str, Callable[..., Any]] = {"list": list, "tuple": tuple, "dict": dict, "copy.copy": lambda x: x.copy()}
_COUNTS: dict[str, Callable[..., Any]] = {"len": len, "enumerate": enumerate, "zip": zip, "reversed": reversed}
_KEEP_HOLES = ("join", "replace", "strip", "lstrip", "rstrip", "textwrap.dedent", "os.path.join")
_MEMBERS = {
    *_KEEP_HOLES,
    *("lower", "upper", "title", "capitalize", "split", "rsplit", "splitlines", "partition", "rpartition", "zfill"),
    *("startswith", "endswith", "removeprefix", "removesuffix", "strftime", "isoformat", "date", "total_seconds"),
    *("year", "month", "day", "hour", "minute", "days", "parent", "parents", "name", "stem", "joinpath", "as_posix"),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Eq: operator.eq, ast.NotEq: operator.ne},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.In: lambda item, items: item in items, ast.NotIn: lambda item, items: item not in items},
}


def attempt(function: Callable[..., Any], place: Site, /, *args: Any, **kwargs: Any) -> Any:
    """What Python gives. Where it fails, the file may have meant something that is not known here."""
    try:
        result = function(*args, **kwargs)
    except LimitError:
        raise
    except Exception:
        return unknown(place, args, kwargs)
    budget.spend(len(result) if isinstance(result, list | tuple | dict) else 0)
    is_huge = isinstance(result, int) and result.bit_length() > 64
    return Unknown(place) if is_huge else traced(result, args, kwargs) if type(result) is str else result


def computed(function: Callable[..., Any], place: Site, /, *args: Any, **kwargs: Any) -> Any:
    return attempt(function, place, *args, **kwargs) if is_known([args, kwargs]) else unknown(place, args, kwargs)


def _copied(value: Any, change: Callable[[Any], Any] = lambda leaf: leaf) -> Any:
    """A copy of all the lists and dicts in a value."""
    if isinstance(value, dict):
        return dict(zip(value, _copied(list(value.values()), change), strict=True))
    if isinstance(value, list | tuple):
        return type(value)(_copied(each, change) for each in budget.metered(value, 1))
    return change(value)


def _on_texts(function: Callable[..., Any], place: Site, *args: Any) -> Any:
    """Applies a function that leaves the unknown values in a text where they are."""
    return attempt(function, place, *_copied(args, lambda leaf: leaf if is_known(leaf) else to_text(leaf, place)))


def _charge_product(one: Any, other: Any) -> None:
    """Before an operation whose result may be as long as the product of its operands."""
    one, other = (each if isinstance(each, int) else operator.length_hint(each) for each in (one, other))
    budget.spend(1, characters=max(0, one * other))


def to_text(value: Any, place: Site, spec: str = "", conversion: str | None = None) -> Any:
    """What a field of an f-string gives."""
    if spec or conversion or not isinstance(value, str | Unknown):
        field = f"{{0{f'!{conversion}' * bool(conversion)}:{{1}}}}"
        value = Unknown(place) if re.search(r"\d{5}", spec) else computed(field.format, place, value, spec)
    return value.text if isinstance(value, Unknown) else value


def _format(template: str, call: Invocation) -> str:
    pieces, given, position = [], dict(enumerate(call.args)) | call.kwargs, 0
    for literal, name, spec, conversion in Formatter().parse(template):
        pieces.append(literal)
        if name is not None:
            key, position = (int(name) if name.isdigit() else name or position), position + (not name)
            pieces.append(to_text(given.get(key, Unknown(name=name)), call.place, spec or "", conversion))
            budget.spend(1, characters=len(pieces[-1]))
    text = traced("".join(pieces), template, pieces)
    text.formatted |= set(getattr(template, "literals", ()))
    return text


def _percent(template: str, given: Any, place: Site) -> Any:
    """Only `%s` writes an unknown value as it is."""
    _charge_product(template.count("%"), len(str(given)) if is_known(given) else 1)
    fields = given if type(given) is tuple else given.values() if type(given) is dict else [given]
    is_plain = "%" not in re.sub(r"%%|%\(\w*\)s" if type(given) is dict else "%[%s]", "", template)
    is_sure = all(is_known(each) or (is_plain and isinstance(each, str | Unknown)) for each in fields)
    is_wide = re.search(r"%(\([^()]*+\))?[^a-z%]{0,9}(\d{5}|\*)", template)
    return _on_texts(operator.mod, place, template, given) if is_sure and not is_wide else unknown(place, given)


def operate(symbol: type, left: Any, right: Any, place: Site) -> Any:
    kind = next((type(each) for each in (left, right) if isinstance(each, str | list | tuple)), None)
    if symbol is ast.Add and kind in (list, tuple):
        return kind(items_of(left) + items_of(right))
    if symbol is ast.Add and kind:
        return _on_texts(operator.add, place, left, right)
    if symbol is ast.Mod and isinstance(left, str):
        return _percent(left, right, place)
    if symbol in (ast.Is, ast.IsNot) and not (isinstance(left, Unknown) or isinstance(right, Unknown)):
        return (left is right) == (symbol is ast.Is)
    if symbol is ast.Mult and kind:
        _charge_product(left, right)
    if isinstance(left, Unknown) and isinstance(right, timedelta | relativedelta):
        return replace(unknown(place, left), zone=left.zone)
    if isinstance(left, datetime) and isinstance(right, timedelta):
        # Across a clock change, pendulum counts elapsed time and Python the wall clock.
        moved = symbol in _OPERATORS and computed(_OPERATORS[symbol], place, left, right)
        return moved if isinstance(moved, datetime) and moved.utcoffset() == left.utcoffset() else Unknown(place)
    right = list(right) if isinstance(right, dict) and symbol in (ast.In, ast.NotIn) else right
    return computed(_OPERATORS[symbol], place, left, right) if symbol in _OPERATORS else unknown(place, left, right)


def attribute(value: Any, name: str, place: Site) -> Any:
    found = getattr(value, name, MORE) if name in _MEMBERS and is_known(value) else MORE
    return unknown(place, value) if found is MORE or callable(found) else list(found) if name == "parents" else found


def method(value: Any, name: str, call: Invocation) -> Any:
    """A method that leaves its object as it is."""
    place, args, kwargs = call
    run = getattr(type(value), name, None) if name in _MEMBERS and MORE not in kwargs else None
    if isinstance(value, str) and name == "format":
        return attempt(_format, place, value, call)
    if isinstance(value, PurePath) and name in ("resolve", "absolute"):
        return value
    if isinstance(value, Unknown) and name in ("add", "subtract", "start_of", "replace") and "tzinfo" not in kwargs:
        return replace(unknown(place, value, args), zone=value.zone)
    if isinstance(value, str) and args and name in ("join", "replace", "zfill"):
        _charge_product(len(value) + 1, args[-1])
    if run and isinstance(value, str) and name in _KEEP_HOLES and not kwargs:
        is_sure = isinstance(args[0], list | tuple | dict) if name == "join" and args else is_known(args[:1])
        return _on_texts(run, place, value, *args) if is_sure else unknown(place, value, args)
    return computed(run, place, value, *args, **kwargs) if run else unknown(place, value, args, kwargs)


def function(name: str, call: Invocation) -> Any:
    """A function from outside the repository, by its dotted name."""
    place, args, kwargs = call
    if _CLOCK.fullmatch(name):
        zone = UTC if name.endswith("days_ago") else computed(_zone, place, call.named("tz").get("tz") or UTC)
        return Unknown(place, name, call, clock=place, zone=zone if isinstance(zone, tzinfo) else None)
    if name in ("str", "copy.deepcopy") and args:
        return to_text(args[0], place) if name == "str" else _copied(args[0])
    if name in _KEEP_HOLES and name in _FUNCTIONS and any(isinstance(each, str) for each in args):
        return _on_texts(_FUNCTIONS[name], place, *args)
    if MORE not in kwargs:
        if name in _COPIES and all(isinstance(each, list | tuple | dict) for each in args):
            return attempt(_COPIES[name], place, *args, **kwargs)
        if name in _COUNTS and all(isinstance(each, int) or MORE not in items_of(each) for each in args):
            counted = attempt(_COUNTS[name], place, *args, **kwargs)
            return counted if isinstance(counted, int | Unknown) else attempt(values.Once, place, counted)
        if name in _FUNCTIONS:
            return computed(_FUNCTIONS[name], place, *args, **kwargs)
    return replace(unknown(place, args, kwargs), name=name, call=call)
