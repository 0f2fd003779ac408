"""The filters and the tests."""

from __future__ import annotations

import math
from functools import partial

from stampmill.compiler import build, dates, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import operations
from stampmill.dialects.airflow.moments import Moment
from stampmill.dialects.airflow.time_texts import DATE, written
from stampmill.dialects.common.python_values import members, model, operators
from stampmill.dialects.common.python_values.calls import Member
from stampmill.dialects.common.python_values.model import Nothing, Value, has_type
from stampmill.dialects.common.python_values.sequences import Container, Items, Mapping, Sequence
from stampmill.dialects.common.python_values.writing import text_of
from stampmill.errors import Span
from stampmill.ops.values import Type

_PATTERNS = {"ds": DATE, "ds_nodash": "%Y%m%d", "ts_nodash": "%Y%m%dT%H%M%S"}
TIME_FILTERS = ("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz")
TAKE_UNDEFINED = ("default", "defined")
LIST_HINT = """split the text, as in params.tables.split(','), or give a list, as in -D 'tables=["a", "b"]'"""
_TEXT = members.MEMBERS["text"]
_ZERO = const(0)
_EXACT = 2.0**53  # a float holds every integer below this


def time_text(name: str, value: Value, span: Span) -> Value:
    """One of TIME_FILTERS."""
    if isinstance(value, Nothing):
        return value
    if not isinstance(value, Moment):
        hint = "a filter binds before + and -, so put parentheses around a sum; for text, use macros.ds_format"
        raise model.wrong_type(f"the filter {name} needs a time or a date", value, span, hint)
    if name in _PATTERNS:
        return written(value, _PATTERNS[name], span)
    text = value.isoformat("T", "auto", span)
    return text if name == "ts" else texts.replace(texts.replace(text, "-", "", span), ":", "", span)


def _lenient_int(text: str, default: int) -> int:
    for read in (int, float):
        try:
            number = read(text)
        except ValueError:
            continue
        return int(number) if read is int or math.isfinite(number) else default
    return default


def _int(value: Value, span: Span, default: Value = _ZERO) -> Value:
    if isinstance(value, Nothing):
        return default
    if not (isinstance(value, Node) and value.type is Type.TEXT):
        if not isinstance(value, Node | model.Numeral):
            raise model.wrong_type("the filter int needs text or a number", value, span)
        return operators.to_integer(value, span)
    strict = build.parse_int(value, span)
    if dates.spells_integer(value):
        return strict
    lenient = build.call(_lenient_int, value, model.integer(default, span), span=span)
    number = texts.parse_float(value, span)
    is_exact = build.both(build.compare("gt", number, const(-_EXACT)), build.compare("lt", number, const(_EXACT)))
    cut = build.select(build.both(build.succeeds(number), is_exact), build.truncate(number), lenient)
    return build.select(build.succeeds(strict), strict, cut)


def _length(value: Value, span: Span) -> Node:
    if isinstance(value, Container):
        return value.length.node
    if not has_type(value, Type.TEXT):
        raise model.wrong_type("the filter length needs text, a list or a map", value, span)
    return build.length(model.text(value, span))


def _abs(value: Value, span: Span) -> Value:
    is_positive = operations.compare(">", value, _ZERO, span)
    same, negated = (operators.arithmetic(sign, _ZERO, value, span) for sign in "+-")
    return model.choose(is_positive, same, negated)


def _end(index: int, value: Value, span: Span) -> Value:
    if isinstance(value, Mapping):
        raise model.wrong_type("first and last need text or a list", value, span)
    return members.item(value, const(index), span)


def _join(value: Value, span: Span, d: Node = build.EMPTY) -> Node:
    if not isinstance(value, Sequence):
        raise model.wrong_type("the filter join needs a list", value, span, LIST_HINT)
    return value.joined(d, span)


def _default(value: Value, span: Span, default_value: Value = build.EMPTY, boolean: Value = build.FALSE) -> Value:
    found = model.or_default(value, default_value)
    return model.choose(model.truth(boolean), operators.either(found, default_value), found)


def _leaves(remainder: int, value: Value, span: Span, num: Value | None = None) -> Node:
    if has_type(value, Type.TEXT):  # to text, % would mean formatting
        raise model.wrong_type("the test needs a number", value, span, model.TO_INTEGER)
    return operations.compare("==", operations.arithmetic("%", value, num or const(2), span), const(remainder), span)


def _format(value: Value, span: Span, values: Items) -> Value:
    return operations.arithmetic("%", text_of(value, span), values, span)


FILTERS = {
    **{name: Member(partial(time_text, name)) for name in TIME_FILTERS},
    "int": Member(_int, "[default]"),
    "string": Member(text_of),
    "default": Member(_default, "[default_value, boolean]", is_raw=True),
    "replace": _TEXT["replace"]._replace(signature="old: str, new: str", subject="str"),
    "upper": _TEXT["upper"]._replace(subject="str"),
    "lower": _TEXT["lower"]._replace(subject="str"),
    "trim": _TEXT["strip"]._replace(signature="[chars: text?]", subject="str"),
    "length": Member(_length, subject="map"),
    "abs": Member(_abs, subject="number"),
    "format": Member(_format, "values...", is_raw=True),
    "first": Member(partial(_end, 0), subject="map"),
    "last": Member(partial(_end, -1), subject="map"),
    "join": Member(_join, "[d: str]", subject="map"),
}
TESTS = {
    "defined": Member(lambda value, span: model.is_defined(value), is_raw=True),
    "none": Member(lambda value, span: model.is_none(value), is_raw=True),
    "odd": Member(partial(_leaves, 1), subject="number"),
    "even": Member(partial(_leaves, 0), subject="number"),
    "divisibleby": Member(partial(_leaves, 0), "num: number", subject="number"),
}
