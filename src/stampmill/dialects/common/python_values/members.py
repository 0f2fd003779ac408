"""The methods and attributes that both dialects offer. A new method is one row of MEMBERS."""

from __future__ import annotations

from functools import partial
from operator import itemgetter

from stampmill.compiler import build, texts
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, subscripts, text_methods
from stampmill.dialects.common.python_values.calls import Member, Table
from stampmill.dialects.common.python_values.mappings import Mapping
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.sequences import Items, Zipped
from stampmill.dialects.common.python_values.steps import FIELDS, Duration
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.times import TIMESPECS, Time
from stampmill.errors import Span, TemplateError, shown, suggest
from stampmill.ops.strings import Sides
from stampmill.ops.table import Op
from stampmill.ops.values import Type


def field(name: str) -> Member:
    """An attribute that is a FieldKind of a time's wall clock, or its microsecond."""
    return Member(lambda time, span: time.field(name, span).node, None)


def _strip(sides: Sides) -> Member:
    return Member(lambda text, span, chars=None: texts.strip(text, chars, sides), "[chars: text?], /")


def _isoformat(time: Time, span: Span, sep: Node | None = None, timespec: Node | None = None) -> Node:
    separator = constant_text(sep, "the separator", span) if sep else "T"
    precision = constant_text(timespec, "the timespec", span) if timespec else "auto"
    if len(separator) != 1:
        raise TemplateError("the separator must be one character", span)
    if precision not in TIMESPECS:
        raise TemplateError(f"unknown timespec {shown(precision)}", span, hint=suggest(precision, TIMESPECS))
    return time.isoformat(separator, precision, span)


def get(entries: Mapping, span: Span, key: Value, default: Value) -> Value:
    """Each dialect gives its own None as the `default`."""
    return model.or_default(subscripts.item(entries, key, span), default)


def _method(name: str) -> Member:
    type = Type.BOOL if name.startswith("is") else Type.TEXT
    return Member(lambda text, span: build.make(Op.METHOD, type, [text], name, span))


MEMBERS: dict[str, Table] = {
    "text": {
        "upper": Member(texts.upper),
        "lower": Member(texts.lower),
        "strip": _strip("both"),
        "lstrip": _strip("left"),
        "rstrip": _strip("right"),
        "replace": Member(lambda text, span, old, new: texts.replace(text, old, new, span), "old: text, new: text, /"),
        "zfill": Member(lambda text, span, width: texts.zfill(text, width, span), "width: int, /"),
        "split": Member(partial(text_methods.split, False), "[sep: text?, maxsplit: int]"),
        "rsplit": Member(partial(text_methods.split, True), "[sep: text?, maxsplit: int]"),
        "partition": Member(partial(text_methods.partition, False), "sep: text, /"),
        "rpartition": Member(partial(text_methods.partition, True), "sep: text, /"),
        "join": Member(text_methods.join, "iterable: map, /"),
        "startswith": Member(partial(text_methods.has_edge, texts.starts_with), "edge, /"),
        "endswith": Member(partial(text_methods.has_edge, texts.ends_with), "edge, /"),
        "removeprefix": Member(partial(text_methods.without_edge, False), "edge: text, /"),
        "removesuffix": Member(partial(text_methods.without_edge, True), "edge: text, /"),
        "find": Member(lambda text, span, sub: build.find(text, sub), "sub: text, /"),
        "rfind": Member(lambda text, span, sub: build.find(text, sub, last=True), "sub: text, /"),
        "count": Member(text_methods.count, "sub: text, /"),
        "ljust": Member(partial(text_methods.justify, "<"), "width: int[, fillchar: text], /"),
        "rjust": Member(partial(text_methods.justify, ">"), "width: int[, fillchar: text], /"),
        **{name: _method(name) for name in ("title", "capitalize", "casefold", "isdigit", "isalpha", "isalnum")},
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
    "map": {
        "keys": Member(lambda entries, span: Zipped(entries.listed()[:1], itemgetter(0))),
        "values": Member(lambda entries, span: Zipped(entries.listed()[1:], itemgetter(0))),
        "items": Member(lambda entries, span: Zipped(entries.listed(), partial(Items, is_tuple=True))),
    },
}
