"""Reads a `-D` value or a CSV cell as the number, boolean or list that its use wants.

In the DAG, such a parameter has a type, which the command line cannot give. Text from anywhere else stays text.
"""

from __future__ import annotations

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import mappings, model, operators
from stampmill.dialects.common.python_values.model import Named, Numeral, Value
from stampmill.dialects.common.python_values.sequences import Items, Mapping
from stampmill.errors import Span
from stampmill.ops.values import Type

_ALWAYS_ON_NUMBERS = ("-", "*", "/", "//")
_EQUALITIES = ("==", "!=", "in")


def number(value: Value) -> Value:
    return model.read(value, _number)


def _number(text: Node, span: Span, otherwise: Value | None = None) -> Value:
    hint = "if text is meant, apply the filter string to the name"
    result = otherwise or build.fail("the value is used as a number, but is not one", text, span=span, hint=hint)
    for read in texts.parse_float(text, span), build.parse_int(text, span):
        result = model.choose(build.succeeds(read), read, result)
    return result


def _number_or_text(text: Node, span: Span) -> Value:
    return _number(text, span, text)


def _boolean_or_other(text: Node, span: Span) -> Value:
    result = _number_or_text(text, span)
    for spelt in True, False:
        result = model.choose(model.spells_boolean(text, spelt), const(spelt), result)
    return result


def operand(symbol: str, value: Value, other: Value) -> Value:
    """One side of an operator or a comparison, read as the other side calls for."""
    return model.when_typed(_operand, symbol, value, other)


def _operand(symbol: str, value: Value, other: Value) -> Value:
    others = other.items if symbol == "in" and isinstance(other, Items) else (other,)
    branches = [branch for each in others for branch in operators.branches(each)]
    if symbol in _EQUALITIES and any(model.has_type(each, Type.BOOL) for each in branches):
        return model.read(value, _boolean_or_other)
    is_by_a_number = any(model.has_type(each, Type.INT, Type.DOUBLE) or isinstance(each, Numeral) for each in branches)
    is_by_a_name = symbol == "%" and isinstance(other, Named) and other.is_untyped
    if is_by_a_number or is_by_a_name or symbol in _ALWAYS_ON_NUMBERS:
        return model.read(value, _number_or_text if symbol in _EQUALITIES else _number)
    return value


def key(whole: Value, key: Value) -> Value:
    """An index is a number, but a map's key stays text."""
    return key if any(isinstance(each, Mapping) for each in operators.branches(whole)) else number(key)


def collection(value: Value) -> Value:
    """A variable that spells a list or a map in JSON."""
    if not (isinstance(value, Named) and value.is_untyped and value.cell.is_const):
        return value
    found = mappings.from_json(value.cell, value.span) if value.cell.value.lstrip().startswith(("[", "{")) else value
    return value if model.is_failure(found) else found
