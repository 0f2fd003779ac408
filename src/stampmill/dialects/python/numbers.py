"""Python's functions of numbers, its bitwise operators, and `**`."""

from __future__ import annotations

from functools import partial

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, operators
from stampmill.dialects.common.python_values.calls import Member
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import Value, describe, has_type
from stampmill.errors import DataError, Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type

BITWISE = {"&": "and", "|": "or", "^": "xor", "<<": "shift_left", ">>": "shift_right", "**": "power"}


def _float_power(base: float, exponent: float) -> float:
    try:
        return float(base**exponent)
    except (ArithmeticError, TypeError):
        raise DataError("the power is out of range, or is no real number") from None


@model.operation
def bitwise(symbol: str, left: Value, right: Value, span: Span) -> Value:
    one, other = model.as_number(left, span), model.as_number(right, span)
    if model.is_null(one) or model.is_null(other):
        return build.null()
    allowed = (Type.INT, Type.DOUBLE) if symbol == "**" else (Type.INT,)
    if not (isinstance(one, Node) and isinstance(other, Node) and one.type in allowed and other.type in allowed):
        raise TemplateError(f"{symbol} cannot be used on {describe(left)} and {describe(right)}", span)
    as_floats = partial(build.call, _float_power, build.to_double(one), build.to_double(other), span=span)
    if Type.DOUBLE in (one.type, other.type):
        return as_floats()
    result = build.make(Op.BITWISE, Type.INT, [one, other], BITWISE[symbol], span)
    if symbol == "**":
        return model.choose(Int(other).compare("lt", 0), as_floats(), result)
    is_boolean = symbol in "&|^" and has_type(left, Type.BOOL) and has_type(right, Type.BOOL)
    return build.compare("ne", result, const(0)) if is_boolean else result


def _int(span: Span, value: Value, base: Node | None = None) -> Value:
    if base is None:
        return operators.to_integer(value, span)
    if not (base.is_const and base.value in range(2, 37)):
        raise TemplateError("the base must be from 2 to 36, and the same in every row", span)
    number = build.make(Op.PARSE_RADIX, Type.INT, [text := model.text(value, span)], base.value, span)
    # A constant that is too wide is not folded yet, since a % may follow.
    return (
        Node(Op.PARSE_RADIX, Type.INT, (text,), base.value, span)
        if text.is_const and model.is_failure(number)
        else number
    )


FUNCTIONS = {
    "int": Member(_int, "value[, base: int]"),
    "float": Member(lambda span, value: operators.to_float(value, span), "value, /"),
    "abs": Member(lambda span, x: operators.absolute(x, span), "x: number, /"),
    "round": Member(lambda span, x, ndigits=None: operators.rounded(x, span, ndigits), "x: number[, ndigits: int?]"),
    "math.floor": Member(partial(operators.to_whole, -1), "x: number, /"),
    "math.ceil": Member(partial(operators.to_whole, 1), "x: number, /"),
}
