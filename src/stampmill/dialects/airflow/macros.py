"""`range`, and the functions under `macros`."""

from __future__ import annotations

from dataclasses import replace

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.moments import DateTime
from stampmill.dialects.airflow.time_members import DATE, STEPS, STRFTIME, written
from stampmill.dialects.common.python_values import model, time_reading
from stampmill.dialects.common.python_values.calls import Member
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.sequences import make_range
from stampmill.dialects.common.python_values.steps import FIELDS, Duration, parameters, relativedelta
from stampmill.dialects.common.python_values.times import DIRECTIVES, NO_ZONE
from stampmill.errors import Span
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_FROM_YEAR_TO_SECOND = [DIRECTIVES[letter] for letter in "YmdHMS"]


def _source_of(text: Node, pattern: str) -> DateTime | None:
    """The naive time that a text was written from, if it was written by just this pattern."""
    if text.op is not Op.FORMAT or text.span is None or text.pattern.items != STRFTIME.parse(pattern).items:
        return None
    return DateTime(text.args[0], text.args[1]).naive(text.span)


def _strptime(span: Span, date_string: Node, format: Node) -> DateTime:
    read = time_reading.strptime(date_string, format, span)
    if format.is_const and (source := _source_of(date_string, format.value)):
        fields = time_reading.STRPTIME.parse(format.value, span).fields
        if 0 < len(fields) == len(set(fields).intersection(_FROM_YEAR_TO_SECOND[: len(fields)])):
            return replace(source.edge_of(FIELDS[len(fields) - 1], False, span), is_pendulum=False)
    return DateTime(read.clock, read.zone, read.remainder, is_pendulum=False)


def _fromisoformat(span: Span, date_string: Node) -> DateTime:
    read = time_reading.fromisoformat(date_string, span)
    return DateTime(read.clock, read.zone, read.remainder, is_pendulum=False)


def _ds_add(span: Span, ds: Node, days: Value) -> Node:
    has_days = model.truth(days)
    source = _source_of(ds, DATE)
    if source and model.has_type(days, Type.INT):
        return written(replace(source, zone=IN_UTC).elapsed(Duration.of(span, days=days), span), DATE, span)
    if has_days.is_const and not has_days.value:  # Airflow then gives the text back unread
        return ds
    moved = _strptime(span, ds, const(DATE)).elapsed(Duration.of(span, days=days), span)
    return build.select(has_days, written(moved, DATE, span), ds)


def _ds_format(span: Span, ds: Node, input_format: Node, output_format: Node) -> Node:
    return written(_strptime(span, ds, input_format), output_format, span)


def _datetime(span: Span, **fields: Node) -> DateTime:
    origin = DateTime(const(0, Type.INSTANT), NO_ZONE, is_pendulum=False)
    return origin.with_fields({name: Int(value, span) for name, value in fields.items()}, span)


def _range(span: Span, start: Node, stop: Node | None = None, step: Node | None = None) -> Value:
    first, end = (start, stop) if stop else (const(0), start)
    return make_range(Int(first, span), Int(end, span), Int(step or const(1), span), span)


_TIMEDELTA = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
FUNCTIONS = {
    "range": Member(_range, "start: int[, stop: int, step: int], /"),
    "macros.ds_add": Member(_ds_add, "ds: str, days: number"),
    "macros.ds_format": Member(_ds_format, "ds: str, input_format: text, output_format: text"),
    "macros.timedelta": Member(Duration.of, f"[{parameters(_TIMEDELTA, 'number')}]"),
    "macros.datetime": Member(_datetime, f"{parameters(FIELDS[:3], 'int')}[, {parameters(FIELDS[3:], 'int')}]"),
    "macros.datetime.strptime": Member(_strptime, "date_string: text, format: text"),
    "macros.datetime.fromisoformat": Member(_fromisoformat, "date_string: text"),
    "macros.dateutil.relativedelta.relativedelta": Member(
        relativedelta, f"[*, {parameters(STEPS, 'number')}, {parameters(FIELDS, 'int?')}]"
    ),
}
