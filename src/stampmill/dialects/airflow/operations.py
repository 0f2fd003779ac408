"""Jinja's operators, where they go beyond those that the `python` dialect has too."""

from __future__ import annotations

from functools import reduce

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import formatting, untyped
from stampmill.dialects.common.python_values import model, operators
from stampmill.dialects.common.python_values.model import Undefined, Value, apply, has_type
from stampmill.dialects.common.python_values.sequences import Items, Mapping, Sequence
from stampmill.dialects.common.python_values.steps import Duration, RelativeDelta
from stampmill.errors import Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type

DATE_TEXT_HINT = "ds and ts are text: start from logical_date, or use macros.ds_add or macros.ds_format"


def arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    return model.when_typed(_with_text_read, symbol, left, right, span)


def _with_text_read(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if symbol == "%" and has_type(left, Type.TEXT) and isinstance(right, model.Named):
        right = Items((right,), is_tuple=True)  # the field says how it is read
    left, right = untyped.operand(symbol, left, right), untyped.operand(symbol, right, left)
    if symbol == "+":
        left = operators.unless_both_are_numbers(symbol, left, right, span)
    return apply(_arithmetic, symbol, left, right, span)


def _arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if isinstance(left, Node) and left.type is Type.TEXT:
        is_a_step = isinstance(right, Duration | RelativeDelta) or (_is_iso_date(left) and has_type(right, Type.INT))
        if symbol in ("+", "-") and is_a_step:
            cause = f"{symbol} cannot be used on text and {model.describe(right)}"
            raise TemplateError(cause, span, hint=DATE_TEXT_HINT)
        if symbol == "%":
            return formatting.percent(left, right, span)
        if symbol == "*" and has_type(right, Type.INT, Type.BOOL):
            return texts.replace(texts.pad(build.EMPTY, model.integer(right, span), span=span), " ", left, span)
    if symbol == "*" and has_type(left, Type.INT, Type.BOOL) and has_type(right, Type.TEXT):
        return _arithmetic(symbol, right, left, span)
    if symbol == "+" and isinstance(left, Items) and isinstance(right, Items) and left.is_tuple is right.is_tuple:
        return Items.of(left.items + right.items, span, is_tuple=left.is_tuple)
    return operators.arithmetic(symbol, left, right, span)


def _is_iso_date(text: Node) -> bool:
    """The filter int, which the usual hint offers, would make 0 of such text."""
    return text.op is Op.FORMAT and "-" in text.pattern.items


def compare(symbol: str, left: Value, right: Value, span: Span) -> Node:
    """A comparison, or `in`."""
    if isinstance(right, model.Nothing) and not isinstance(left, Undefined) and symbol in ("==", "!="):
        return model.equality(symbol, model.is_none(left)) or build.FALSE  # it holds for a null cell too
    if symbol == "in":
        right = untyped.collection(right)
        left = untyped.operand(symbol, left, right) if isinstance(right, Sequence) else left
    else:
        left, right = untyped.operand(symbol, left, right), untyped.operand(symbol, right, left)
    if symbol[0] in "<>":
        left = model.when_typed(operators.unless_both_are_numbers, symbol, left, right, span)
    result = apply(_contains, right, left, span) if symbol == "in" else apply(_compare, symbol, left, right, span)
    return model.settled(result, Type.BOOL, span)


def _compare(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if undefined := next((each for each in (left, right) if isinstance(each, Undefined)), None):
        raise undefined.error()
    if symbol in ("==", "!=") and isinstance(left, Items) and isinstance(right, Items):
        is_alike = const(left.is_tuple is right.is_tuple and len(left.items) == len(right.items))
        pairs = (compare("==", one, other, span) for one, other in zip(left.items, right.items, strict=False))
        return model.equality(symbol, reduce(build.both, pairs, is_alike)) or build.FALSE
    holders = [isinstance(each, Sequence | Mapping) for each in (left, right)]
    if any(holders) and not all(holders) and (unequal := model.equality(symbol, build.FALSE)):
        return unequal
    return operators.compare(symbol, left, right, span)


def _contains(whole: Value, part: Value, span: Span) -> Value:
    if isinstance(whole, Sequence):
        return whole.any(lambda item: compare("==", part, item, span), span)
    if isinstance(whole, Mapping) and isinstance(part, Node):
        return is_defined(whole.item(part, span))
    if isinstance(whole, Node) and whole.type is Type.TEXT:
        return build.compare("ge", build.find(whole, model.text(part, span)), const(0))
    if isinstance(whole, Mapping):
        raise model.wrong_type("a key must be text or a number", part, span)
    raise model.wrong_type("in looks inside text, a list or a map", whole, span)


def is_defined(value: Value) -> Node:
    return model.settled(apply(_is_defined, value), Type.BOOL)


def _is_defined(value: Value) -> Node:
    return const(not isinstance(value, Undefined))


def unsupported(what: str, span: Span, hint: str | None = None) -> TemplateError:
    return TemplateError(f"{what} is not supported", span, hint=hint)
