"""The functions, methods and attributes on offer, and the arguments that each takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, operators, strings, writing
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.times import TIMESPECS, Time, read_time
from stampmill.dialects.python import steps
from stampmill.errors import Span, TemplateError, either_of, shown, suggest

FUNCTIONS = ("str", "int", "float", "timedelta", "relativedelta", "ZoneInfo")
TIME_METHODS = ("strftime", "isoformat", "weekday", "isoweekday", "date", "timestamp", "astimezone", "replace")
_METHODS = tuple(dict.fromkeys([*strings.METHODS, *TIME_METHODS]))
_OF_A_DATE = (*steps.DATE_FIELDS, "strftime", "isoformat", "weekday", "isoweekday", "replace")
_THE_TIME = "the time is the name at, as in {at:%Y-%m-%d}"
# What to write in place of some names that are not offered.
_INSTEAD = {
    **dict.fromkeys(("now", "utcnow", "today"), _THE_TIME),
    "round": "round with a spec, as in {price:.2f}",
    "format": "write the spec after a colon, as in {id:05d}",
    **dict.fromkeys(("ljust", "rjust", "center"), "pad with a spec, as in {name:<10}"),
    **dict.fromkeys(("strptime", "fromisoformat"), "text is read as a time where one is wanted, as in {day:%d/%m}"),
    "isocalendar": "write {at:%G} for the ISO year and {at:%V} for the ISO week",
    "time": "write {at:%H:%M:%S}",
    "quarter": "write {(at.month - 1) // 3 + 1}",
}


class Argument(NamedTuple):
    value: Value
    span: Span
    keyword: Span | None = None


def refuse_unknown_function(name: Span) -> None:
    if name.text not in FUNCTIONS:
        hint = _advice(name.text, FUNCTIONS, f"the functions are {', '.join(FUNCTIONS)}")
        raise TemplateError(f"unknown function {shown(name.text)}", name, hint=hint)


def refuse_unknown_method(name: Span) -> None:
    if name.text in steps.FIELDS:
        raise TemplateError(f"{name.text} is not a method", name, hint=f"write .{name.text} without brackets")
    if name.text in FUNCTIONS:
        raise TemplateError(f"{name.text} is not a method", name, hint=f"write {name.text}(...) without its module")
    if name.text not in _METHODS:
        offer = f"text has {', '.join(strings.METHODS)}; a time has {', '.join(TIME_METHODS)}"
        raise TemplateError(f"unknown method {shown(name.text)}", name, hint=_advice(name.text, _METHODS, offer))


def _advice(name: str, known: Iterable[str], offer: str) -> str:
    return f"{_INSTEAD[name]} ({offer})" if name in _INSTEAD else suggest(name, list(known), offer)


def _by_name(
    name: Span, arguments: Sequence[Argument], *parameters: str, required: int = 0, positional: int = 2
) -> dict[str, Argument]:
    """Matches arguments to parameters. The first `positional` of those may be given without their keywords."""
    found: dict[str, Argument] = {}
    unnamed = parameters[:positional]
    for index, argument in enumerate(arguments):
        if argument.keyword is None and index >= len(unnamed):
            hint = f"name it with a keyword: {either_of(parameters)}" if len(parameters) > positional else None
            most = f"only {either_of(unnamed).replace(' or ', ' and ')}" if unnamed else "no argument"
            raise TemplateError(
                f"{name.text} takes {most}{' without a keyword' * bool(hint)}", argument.span, hint=hint
            )
        keyword = unnamed[index] if argument.keyword is None else argument.keyword.text
        if keyword not in parameters:
            raise _unknown_keyword(name.text, argument.keyword or name, parameters)
        if keyword in found:
            raise TemplateError(f"{keyword} is given twice", argument.span)
        found[keyword] = argument
    if missing := [parameter for parameter in parameters[:required] if parameter not in found]:
        raise TemplateError(f"{name.text} needs the argument {missing[0]}", name)
    return found


def _unknown_keyword(function: str, keyword: Span, known: Sequence[str]) -> TemplateError:
    hint = _advice(keyword.text, known, f"it takes {', '.join(known) or 'none'}")
    if function == "timedelta" and keyword.text in ("months", "years"):
        hint = f"write relativedelta({keyword.text}=...)"
    return TemplateError(f"{function} has no argument {shown(keyword.text)}", keyword, hint=hint)


def _integers(arguments: dict[str, Argument]) -> steps.Numbers:
    return tuple((name, model.integer(each.value, each.span)) for name, each in arguments.items())


def _constant_text(argument: Argument) -> str:
    text = model.text(argument.value, argument.span)
    if failure := build.known_failure(text):
        raise failure
    if not text.is_const or text.value is None:
        raise TemplateError("this argument must be the same in every row", argument.span, hint="write it in quotes")
    return str(text.value)


def call_function(name: Span, arguments: Sequence[Argument], span: Span) -> Value:
    if name.text in steps.KEYWORDS:
        given = _by_name(name, arguments, *steps.KEYWORDS[name.text], positional=name.text == "timedelta")
        return steps.Step(name.text, _integers(given))
    [only] = _by_name(name, arguments, "key" if name.text == "ZoneInfo" else "value", required=1).values()
    if name.text == "ZoneInfo":
        return steps.zone_info(model.text(only.value, only.span), only.span)
    convert = {"str": writing.text_of, "int": operators.to_integer, "float": operators.to_float}[name.text]
    return convert(only.value, span)


def attribute(value: Value, name: Span) -> Value:
    if name.text in _METHODS:
        raise TemplateError(f"{name.text} is a method", name, hint=f"call it: .{name.text}()")
    if name.text not in steps.FIELDS:
        hint = _advice(name.text, steps.FIELDS, f"a time has {', '.join(steps.FIELDS)}, and no other value has any")
        raise TemplateError(f"unknown attribute {shown(name.text)}", name, hint=hint)
    return _of_time(_field, value, name)


def call_method(value: Value, name: Span, arguments: Sequence[Argument], span: Span) -> Value:
    has_keywords = any(argument.keyword for argument in arguments)
    if name.text == "replace" and has_keywords:
        given = _by_name(name, arguments, *steps.FIELDS, "tzinfo", positional=0)
        zone = given.pop("tzinfo", None)
        changed = _of_time(steps.with_fields, value, name, _integers(given))
        return _of_time(steps.with_zone, changed, name, zone.value) if zone else changed
    if name.text == "replace" and len(arguments) != 2:
        hint = "write replace(old, new) for text, and keywords for a time, as in at.replace(day=1)"
        raise TemplateError("replace takes two texts, or the fields of a time", name, hint=hint)
    if name.text in strings.METHODS:
        fewest, most = strings.METHODS[name.text]
        parameters = {"replace": ("old", "new"), "zfill": ("width",)}.get(name.text, ("characters",) * most)
        given = _by_name(name, arguments, *parameters, required=fewest)
        return strings.method(name.text, value, [argument.value for argument in given.values()], span)
    if name.text == "strftime":
        [pattern] = _by_name(name, arguments, "format", required=1).values()
        return writing.strftime(value, _constant_text(pattern), pattern.span)
    if name.text == "isoformat":
        return _of_time(_isoformat, value, name, _isoformat_options(_by_name(name, arguments, "sep", "timespec")))
    if name.text == "astimezone":
        if not arguments:
            hint = "write astimezone(ZoneInfo('Europe/Berlin')) or astimezone(timezone.utc)"
            raise TemplateError("astimezone needs a zone, since machines differ in their own", name, hint=hint)
        [zone] = _by_name(name, arguments, "tz").values()
        return _of_time(steps.in_zone, value, name, zone.value)
    _by_name(name, arguments)
    return _of_time(_WITHOUT_ARGUMENTS[name.text], value, name)


def _of_time(member: Callable[..., Value], value: Value, name: Span, *arguments: Any) -> Value:
    return model.apply(_checked_member, member, model.read(value, read_time), name, *arguments)


def _checked_member(member: Callable[..., Value], value: Value, name: Span, *arguments: Any) -> Value:
    if model.is_null(value):
        return value
    if not isinstance(value, Time):
        raise TemplateError(f"{name.text} needs a time, but this is {model.describe(value)}", name)
    if value.is_date and name.text not in _OF_A_DATE:
        raise TemplateError(f"a date has no {name.text}", name, hint=f"it has {', '.join(_OF_A_DATE)}")
    return member(value, name, *arguments)


def _field(time: Time, name: Span) -> Node:
    return time.field(name.text, name)


def _isoweekday(time: Time, span: Span) -> Node:
    return time.field("weekday", span)


def _weekday(time: Time, span: Span) -> Node:
    return build.arith("sub", _isoweekday(time, span), const(1))


_WITHOUT_ARGUMENTS: dict[str, Callable[[Time, Span], Value]] = {
    "weekday": _weekday,
    "isoweekday": _isoweekday,
    "date": Time.date,
    "timestamp": Time.epoch_seconds,
}


def _isoformat_options(arguments: dict[str, Argument]) -> dict[str, str]:
    options = {name: _constant_text(argument) for name, argument in arguments.items()}
    if len(options.get("sep", "T")) != 1:
        raise TemplateError("the separator must be one character", arguments["sep"].span)
    if (timespec := options.get("timespec", "auto")) not in TIMESPECS:
        hint = _advice(timespec, TIMESPECS, f"the choices are {', '.join(TIMESPECS)}")
        raise TemplateError(f"unknown timespec {shown(timespec)}", arguments["timespec"].span, hint=hint)
    return options


def _isoformat(time: Time, span: Span, options: dict[str, str]) -> Node:
    if time.is_date and options:
        raise TemplateError("the isoformat of a date takes no arguments", span)
    return time.isoformat(options.get("sep", "T"), options.get("timespec", "auto"), span)
