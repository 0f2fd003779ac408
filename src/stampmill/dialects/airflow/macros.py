"""`range`, and the functions under `macros`."""

from __future__ import annotations

from dataclasses import replace

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import time_texts
from stampmill.dialects.airflow.moments import Moment
from stampmill.dialects.airflow.time_members import STEPS
from stampmill.dialects.airflow.time_texts import DATE, written
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.calls import Member
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.sequences import make_range
from stampmill.dialects.common.python_values.steps import FIELDS, Duration, parameters, relativedelta
from stampmill.dialects.common.python_values.times import NO_ZONE
from stampmill.errors import Span
from stampmill.ops.values import Type


def _ds_add(span: Span, ds: Node, days: Value) -> Node:
    has_days = model.truth(days)
    source = time_texts.source_of(ds, DATE)
    if source and model.has_type(days, Type.INT):
        return written(replace(source, zone=IN_UTC).elapsed(Duration.of(span, days=days), span), DATE, span)
    if has_days.is_const and not has_days.value:  # Airflow then gives the text back unread
        return ds
    moved = time_texts.strptime(ds, const(DATE), span).elapsed(Duration.of(span, days=days), span)
    return build.select(has_days, written(moved, DATE, span), ds)


def _ds_format(span: Span, ds: Node, input_format: Node, output_format: Node) -> Node:
    return written(time_texts.strptime(ds, input_format, span), output_format, span)


def _datetime(span: Span, **fields: Node) -> Moment:
    origin = Moment(const(0, Type.INSTANT), NO_ZONE, is_pendulum=False)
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
    "macros.datetime.strptime": Member(
        lambda span, date_string, format: time_texts.strptime(date_string, format, span),
        "date_string: text, format: text",
    ),
    "macros.datetime.fromisoformat": Member(
        lambda span, date_string: time_texts.fromisoformat(date_string, span), "date_string: text"
    ),
    "macros.dateutil.relativedelta.relativedelta": Member(
        relativedelta, f"[*, {parameters(STEPS, 'number')}, {parameters(FIELDS, 'int?')}]"
    ),
}
