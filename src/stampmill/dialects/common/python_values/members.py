"""The methods, attributes, indexes and slices that both dialects offer. A new method is one row of MEMBERS."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, sequences
from stampmill.dialects.common.python_values.calls import Member, Table
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import NOTHING, Undefined, Value, apply, wrong_type
from stampmill.dialects.common.python_values.sequences import Items, Mapping, Sequence
from stampmill.dialects.common.python_values.steps import FIELDS, Duration
from stampmill.dialects.common.python_values.times import TIMESPECS, Time
from stampmill.errors import Span, TemplateError, shown, suggest
from stampmill.ops.strings import Sides
from stampmill.ops.values import Type


def constant_text(text: Node, what: str, span: Span, hint: str = "write it in quotes") -> str:
    if not text.is_const or text.value is None:
        raise TemplateError(f"{what} must be the same in every row", span, hint=hint)
    return str(text.value)


def field(name: str) -> Member:
    """An attribute that is a FieldKind of a time's wall clock, or its microsecond."""
    return Member(lambda time, span: time.field(name, span).node, None)


def _strip(sides: Sides) -> Member:
    return Member(lambda text, span, chars=None: texts.strip(text, chars, sides), "[chars: text?], /")


def _has_edge(test: Callable[[Node, Node], Node], text: Node, span: Span, edge: Value) -> Node:
    choices = edge if isinstance(edge, Items) and edge.is_tuple else Items((edge,))
    return choices.any(lambda each: test(text, model.text(each, span)), span)


def _isoformat(time: Time, span: Span, sep: Node | None = None, timespec: Node | None = None) -> Node:
    separator = constant_text(sep, "the separator", span) if sep else "T"
    precision = constant_text(timespec, "the timespec", span) if timespec else "auto"
    if len(separator) != 1:
        raise TemplateError("the separator must be one character", span)
    if precision not in TIMESPECS:
        raise TemplateError(f"unknown timespec {shown(precision)}", span, hint=suggest(precision, TIMESPECS))
    return time.isoformat(separator, precision, span)


def _get(entries: Mapping, span: Span, key: Value, default: Value = NOTHING) -> Value:
    return model.or_default(item(entries, key, span), default)


MEMBERS: dict[str, Table] = {
    "text": {
        "upper": Member(texts.upper),
        "lower": Member(texts.lower),
        "strip": _strip("both"),
        "lstrip": _strip("left"),
        "rstrip": _strip("right"),
        "replace": Member(lambda text, span, old, new: texts.replace(text, old, new, span), "old: text, new: text, /"),
        "zfill": Member(lambda text, span, width: texts.zfill(text, width, span), "width: int, /"),
        "split": Member(lambda text, span, sep=None: sequences.split(text, sep, span), "[sep: text?]"),
        "startswith": Member(partial(_has_edge, texts.starts_with), "edge, /"),
        "endswith": Member(partial(_has_edge, texts.ends_with), "edge, /"),
    },
    # A time has the members of a date too.
    "time": {
        **{name: field(name) for name in FIELDS[3:]},
        "date": Member(lambda time, span: time.date(span)),
        "timestamp": Member(Time.epoch_seconds),
        "isoformat": Member(_isoformat, "[sep: text, timespec: text]"),
    },
    "date": {
        **{name: field(name) for name in FIELDS[:3]},
        "weekday": Member(lambda time, span: (time.field("weekday", span) - 1).node),
        "isoweekday": Member(field("weekday").run),
        "isoformat": Member(_isoformat),
    },
    "timedelta": {
        "days": Member(lambda duration, span: duration.days(span).node, None),
        "total_seconds": Member(Duration.total_seconds),
    },
    "map": {"get": Member(_get, "key[, default]")},
}


@model.operation
def item(value: Value, key: Value, span: Span) -> Value:
    """`value[key]`, which is Undefined if there is no such item."""
    if isinstance(value, Mapping):
        if not isinstance(key, Node):
            raise wrong_type("a key must be text or a number", key, span)
        return value.item(key, span)
    index = model.integer(key, span)
    if isinstance(value, Sequence):
        return value.item(Int(index, span), span)
    text = _text(value, "only text, a list or a map has items", span)
    start = texts.from_start(text, index)
    character = build.substring(text, start, build.arith("wrapping_add", start, const(1)))
    outside = Undefined("the index is outside the text", span)
    return model.choose(build.compare("eq", character, build.EMPTY), outside, character)


def sliced(value: Value, start: Value, end: Value, span: Span) -> Value:
    """`value[start:end]`. An end that is left out is None."""
    bounds = (None if each is NOTHING or model.is_null(each) else model.integer(each, span) for each in (start, end))
    return apply(_sliced, value, *bounds, span)


def _sliced(value: Value, start: Node | None, end: Node | None, span: Span) -> Value:
    if isinstance(value, Sequence):
        return value.sliced(*(None if each is None else Int(each, span) for each in (start, end)))
    text = _text(value, "only text or a list can be sliced", span)
    return texts.sliced(text, start, end)


def _text(value: Value, rule: str, span: Span) -> Node:
    if not (model.has_type(value, Type.TEXT) or model.is_null(value)):
        raise wrong_type(rule, value, span, model.TO_TEXT)
    return model.settled(value, Type.TEXT)
