"""Jinja's operators, where they go beyond those that the `python` dialect has too.

A `-D` value or a CSV cell is read as the number or boolean that its use wants. In the DAG such a parameter has a type,
which the command line cannot give. Text from anywhere else stays text.
"""

from __future__ import annotations

from functools import partial, reduce

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import formatting
from stampmill.dialects.airflow.moments import READING
from stampmill.dialects.common.python_values import model, operators, subscripts
from stampmill.dialects.common.python_values.model import Named, Numeral, Undefined, Value, has_type
from stampmill.dialects.common.python_values.sequences import Items
from stampmill.dialects.common.python_values.steps import Duration, RelativeDelta
from stampmill.errors import Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_ALWAYS_ON_NUMBERS = ("-", "*", "/", "//")
_EQUALITIES = ("==", "!=")
DATE_TEXT_HINT = "ds and ts are text: start from logical_date, or use macros.ds_add or macros.ds_format"


def arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    return model.by_own_types(_read_arithmetic, symbol, left, right, span)


def _read_arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if symbol == "%" and has_type(left, Type.TEXT) and isinstance(right, Named):
        right = Items((right,), is_tuple=True)  # the field says how it is read
    left, right = _operand(symbol, left, right), _operand(symbol, right, left)
    if symbol == "+":
        left = operators.unless_both_are_numbers(symbol, left, right, span)
    return _arithmetic(symbol, left, right, span)


@model.operation
def _arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if isinstance(left, Node) and left.type is Type.TEXT:
        is_a_step = isinstance(right, Duration | RelativeDelta) or (_is_iso_date(left) and has_type(right, Type.INT))
        if symbol in ("+", "-") and is_a_step:
            cause = f"{symbol} cannot be used on text and {model.describe(right)}"
            raise TemplateError(cause, span, hint=DATE_TEXT_HINT)
        if symbol == "%":
            return formatting.percent(left, right, span)
        if symbol == "*" and has_type(right, Type.INT, Type.BOOL):
            return texts.repeat(left, model.integer(right, span), span)
    if symbol == "*" and has_type(left, Type.INT, Type.BOOL) and has_type(right, Type.TEXT):
        return _arithmetic(symbol, right, left, span)
    return operators.arithmetic(symbol, left, right, span)


def _is_iso_date(text: Node) -> bool:
    """The filter int, which the usual hint offers, would make 0 of such text."""
    return text.op is Op.FORMAT and "-" in text.pattern.items


def compare(symbol: str, left: Value, right: Value, span: Span) -> Node:
    """A comparison, or `in`."""
    if isinstance(right, model.Nothing) and not isinstance(left, Undefined) and symbol in ("==", "!="):
        return model.equality(symbol, model.is_none(left)) or build.FALSE  # it holds for a null cell too
    if symbol == "in":
        return subscripts.contains(collection(right), left, partial(compare, "=="), span)
    return model.settled(model.by_own_types(_read_comparison, symbol, left, right, span), Type.BOOL, span)


def _read_comparison(symbol: str, left: Value, right: Value, span: Span) -> Value:
    left, right = _operand(symbol, left, right), _operand(symbol, right, left)
    if symbol[0] in "<>":
        left = operators.unless_both_are_numbers(symbol, left, right, span)
    return _compare(symbol, left, right, span)


@model.operation
def _compare(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if symbol in ("==", "!=") and isinstance(left, Items) and isinstance(right, Items):
        is_alike = const(left.is_tuple is right.is_tuple and len(left.items) == len(right.items))
        pairs = (compare("==", one, other, span) for one, other in zip(left.items, right.items, strict=False))
        return model.equality(symbol, reduce(build.both, pairs, is_alike)) or build.FALSE
    return operators.compare(symbol, left, right, span)


def unsupported(what: str, span: Span, hint: str | None = None) -> TemplateError:
    return TemplateError(f"{what} is not supported", span, hint=hint)


@model.once_typed
def _operand(symbol: str, value: Value, other: Value) -> Value:
    """One side of an operator or a comparison, read as the other side calls for."""
    branches = list(operators.branches(other))
    if symbol in _EQUALITIES and any(model.has_type(each, Type.BOOL) for each in branches):
        return model.read(value, _boolean_or_other)
    is_by_a_number = any(model.has_type(each, Type.INT, Type.DOUBLE) or isinstance(each, Numeral) for each in branches)
    is_by_a_name = symbol == "%" and isinstance(other, Named) and other.is_untyped
    if is_by_a_number or is_by_a_name or symbol in _ALWAYS_ON_NUMBERS:
        return model.read(value, _number_or_text if symbol in _EQUALITIES else operators.spelt_number)
    return value


def _number_or_text(text: Node, span: Span) -> Value:
    return operators.spelt_number(text, span, text)


def _boolean_or_other(text: Node, span: Span) -> Value:
    result = _number_or_text(text, span)
    for spelt in True, False:
        result = model.choose(model.spells_boolean(text, spelt), const(spelt), result)
    return result


def collection(value: Value) -> Value:
    return subscripts.collection(value, READING)
