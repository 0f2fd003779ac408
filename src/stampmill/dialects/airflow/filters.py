"""The filters and the tests."""

from __future__ import annotations

import json
import math
from functools import partial
from operator import itemgetter

from stampmill.compiler import build, dates, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import operations
from stampmill.dialects.airflow.moments import DateTime
from stampmill.dialects.airflow.time_members import DATE, written
from stampmill.dialects.common.python_values import members, model, operators, subscripts
from stampmill.dialects.common.python_values.calls import Member
from stampmill.dialects.common.python_values.mappings import Entries, JsonList, JsonMap, Mapping, iterated, json_part
from stampmill.dialects.common.python_values.model import Nothing, Value, has_type
from stampmill.dialects.common.python_values.sequences import Items, Sequence, Zipped
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.writing import text_of
from stampmill.errors import Span, TemplateError
from stampmill.ops.strings import HTML_ESCAPES, loaded
from stampmill.ops.values import Type

_PATTERNS = {"ds": DATE, "ds_nodash": "%Y%m%d", "ts_nodash": "%Y%m%dT%H%M%S"}
TIME_FILTERS = ("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz")
TAKE_UNDEFINED = ("default", "defined")
LIST_HINT = """split the text, as in params.tables.split(','), or give a list, as in -D 'tables=["a", "b"]'"""
_TEXT = members.MEMBERS["text"]
_ZERO, _ZERO_FLOAT = const(0), const(0.0)
_EXACT = 2.0**53  # a float holds every integer below this


def time_text(name: str, value: Value, span: Span) -> Value:
    """One of TIME_FILTERS."""
    if isinstance(value, Nothing):
        return value
    if not isinstance(value, DateTime):
        hint = "a filter binds before + and -, so put parentheses around a sum; for text, use macros.ds_format"
        raise model.wrong_type(f"the filter {name} needs a time or a date", value, span, hint)
    if name in _PATTERNS:
        return written(value, _PATTERNS[name], span)
    text = value.isoformat("T", "auto", span)
    return text if name == "ts" else texts.replace(texts.replace(text, "-", "", span), ":", "", span)


def _lenient_float(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _lenient_int(text: str, default: int) -> int:
    try:
        return int(text)
    except ValueError:
        return int(number) if (number := _lenient_float(text)) is not None and math.isfinite(number) else default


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


def _float(value: Value, span: Span, default: Value = _ZERO_FLOAT) -> Value:
    if not (isinstance(value, Node) and value.type is Type.TEXT):
        return default if isinstance(value, Nothing) else operators.to_float(value, span)
    strict, lenient = texts.parse_float(value, span), build.call(_lenient_float, value)
    return model.choose(build.succeeds(strict), strict, model.choose(model.holds_none(lenient), default, lenient))


def _round(value: Value, span: Span, precision: Node = _ZERO, method: Node | None = None) -> Value:
    if (way := constant_text(method, "the method", span) if method else "common") == "common":
        return operators.rounded(value, span, precision)
    if way not in ("ceil", "floor") or not (precision.is_const and precision.value in range(19)):
        raise TemplateError("the method must be common, or with a precision from 0 to 18, ceil or floor", span)
    scale = const(10**precision.value)
    whole = operators.to_whole(1 if way == "ceil" else -1, span, operators.arithmetic("*", value, scale, span))
    return operators.arithmetic("/", whole, scale, span)


def _sorted_json(text: str) -> str:
    return json.dumps(loaded(text), sort_keys=True).translate(HTML_ESCAPES)


@model.giving(Type.TEXT)
def to_json(value: Value, span: Span) -> Node:
    if isinstance(value, JsonMap) or (isinstance(value, JsonList) and value.part == "item"):
        return build.call(_sorted_json, value.json, span=span)
    if isinstance(value, Sequence):
        return build.concat(["[", value.joined(const(", "), span, to_json), "]"], span)
    if (
        isinstance(value, Entries)
        and len(set(map(type, value.searched.values))) < 2
        and None not in value.searched.values
    ):
        ordered = sorted(zip(value.searched.values, value.values.items, strict=True), key=itemgetter(0))
        members = (build.concat([to_json(const(str(key)), span), ": ", to_json(each, span)]) for key, each in ordered)
        return build.concat(["{", Items(tuple(members)).joined(const(", "), span), "}"], span)
    if isinstance(value, Node) and value.type is Type.TEXT:
        return build.concat(['"', json_part("quote", value, span=span), '"'], span)
    if isinstance(value, Nothing) or has_type(value, Type.BOOL):
        return build.printed(value) if isinstance(value, Node) else const("null")
    if has_type(value, Type.INT, Type.DOUBLE) or (isinstance(value, model.Numeral) and value.is_integer):
        return text_of(value, span)
    raise model.wrong_type("tojson takes text, numbers, lists, and maps whose keys are alike", value, span)


def _end(index: int, value: Value, span: Span) -> Value:
    if isinstance(value, Mapping):
        raise model.wrong_type("first and last need text or a list", value, span)
    return subscripts.item(value, const(index), span)


def listed(value: Value, span: Span) -> Sequence:
    items = iterated(value, span, LIST_HINT)
    return items if isinstance(items, Items) and not items.is_tuple else Zipped((items,), itemgetter(0), is_list=True)


def _join(value: Value, span: Span, d: Node = build.EMPTY) -> Node:
    return iterated(value, span, LIST_HINT).joined(d, span)


def _default(value: Value, span: Span, default_value: Value = build.EMPTY, boolean: Value = build.FALSE) -> Value:
    found = model.or_default(value, default_value)
    return model.choose(model.truth(boolean), operators.either(found, default_value), found)


def _leaves(remainder: int, value: Value, span: Span, num: Value | None = None) -> Node:
    if has_type(value, Type.TEXT):  # to text, % would mean formatting
        raise model.wrong_type("the test needs a number", value, span, model.TO_INTEGER)
    return operations.compare("==", operations.operation("%", value, num or const(2), span), const(remainder), span)


def _format(value: Value, span: Span, values: Items) -> Value:
    return operations.operation("%", text_of(value, span), values, span)


FILTERS = {
    **{name: Member(partial(time_text, name)) for name in TIME_FILTERS},
    "int": Member(_int, "[default]"),
    "float": Member(_float, "[default]"),
    "round": Member(_round, "[precision: int, method: text]", subject="number"),
    "tojson": Member(to_json, subject="map"),
    "list": Member(listed, subject="map"),
    "string": Member(text_of),
    "default": Member(_default, "[default_value, boolean]", is_raw=True),
    "replace": _TEXT["replace"]._replace(signature="old: str, new: str", subject="str"),
    "upper": _TEXT["upper"]._replace(subject="str"),
    "lower": _TEXT["lower"]._replace(subject="str"),
    "trim": _TEXT["strip"]._replace(signature="[chars: text?]", subject="str"),
    "length": Member(subscripts.length, subject="map"),
    "abs": Member(operators.absolute, subject="number"),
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
