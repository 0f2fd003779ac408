"""Python's arithmetic, comparisons, `or`, `and`, `int` and `float`. Integers have 64 bits."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from decimal import Context, Decimal, DecimalException, localcontext

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import Choice, Named, Numeral, Object, Value, describe, has_type
from stampmill.errors import DataError, Span, TemplateError
from stampmill.ops.format_spec import FormatSpec
from stampmill.ops.numbers import COMPARISONS
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type
from stampmill.records.cells import cell_text

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floor_div", "%": "floor_mod"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ON_DECIMALS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_EXACT_DIVISION = Function("exact_division", operator.truediv, Type.DOUBLE)
_STEPS_ONLY = "to move a time, add or subtract a step such as timedelta(days=1)"
_CONVERT_ONE = "convert one with int(), float() or str(), or in Jinja with the filter int or string"
_LARGEST_FRACTION = float(1 << 52)  # from here on, every float is whole
_NUMBERS = (Type.INT, Type.DOUBLE)
_EXACT_IN_A_FLOAT = 1 << 53
_MOST_DECIMALS = 400  # no float changes when it is rounded to more
_PAST_INTEGERS = float(1 << 63)


def _decimal_arithmetic(symbol: str, left: str | int, right: str | int) -> str:
    try:
        with localcontext(Context(prec=28)):
            return str(cell_text(_ON_DECIMALS[symbol](Decimal(left), Decimal(right))))
    except DecimalException:
        raise DataError("division by zero" if not Decimal(right) else "the decimal is out of range") from None


def _exact_comparison(name: str, left: str | float, right: str | float) -> bool:
    if left != left or right != right:
        return name == "ne"
    return COMPARISONS[name](Decimal(left), Decimal(right))


@model.once_typed
def either(left: Value, right: Value) -> Value:
    """`left or right`."""
    return model.choose(model.truth(left, keeps_zero=True), left, right, is_or=True)


def both(left: Value, right: Value) -> Value:
    """`left and right`. The type that a use wants does not pass through it."""
    return model.unreadable(model.choose(model.truth(left), right, left))


@model.once_typed
def unless_both_are_numbers(symbol: str, left: Value, right: Value, span: Span) -> Value:
    """`left`, but it fails the rows where two untyped numbers would be joined, or ordered wrongly, as texts."""
    if not (isinstance(left, Named) and isinstance(right, Named) and left.is_untyped and right.is_untyped):
        return left
    one, other = texts.parse_float(left.cell), texts.parse_float(right.cell)
    differs = build.both(build.succeeds(one), build.succeeds(other))
    if name := _COMPARISONS.get(symbol):
        as_texts = texts.compare(name, left.cell, right.cell)
        disagree = build.compare("ne", as_texts, build.compare(name, one, other))
        differs = build.both(differs, build.both(build.compare("ne", one, other), disagree))
    cause = f"{symbol} differs for numbers and for text, and -D and CSV do not say which these values are"
    return model.choose(differs, build.fail(cause, left.cell, right.cell, span=span, hint=_CONVERT_ONE), left)


def read_number(value: Value) -> Value:
    """Reads the text that a name holds as the integer or the float that it spells."""
    return model.read(value, spelt_number)


def spelt_number(text: Node, span: Span, otherwise: Value | None = None) -> Value:
    hint = "if text is meant, write str(x), or in Jinja x | string"
    result = otherwise or build.fail("the value is used as a number, but is not one", text, span=span, hint=hint)
    whole = build.parse_int(text, span)
    # Every branch is computed for every row, and the float's costs least on a number that has no digits to speak of.
    fraction = texts.parse_float(build.select(build.succeeds(whole), const("0"), text), span)
    return model.choose(build.succeeds(whole), whole, model.choose(build.succeeds(fraction), fraction, result))


def branches(value: Value) -> Iterator[Value]:
    if isinstance(value, Choice):
        yield from branches(value.chosen)
        yield from branches(value.other)
    elif isinstance(value, Named):
        yield from branches(value.value)
    elif not model.is_failure(value):
        yield value


def _of_objects_and_none(symbol: str, left: Value, right: Value, span: Span) -> Value | None:
    """An undefined operand is asked first, since it fails whatever the other is. A None gives None."""
    sides = [(left, right, True), (right, left, False)]
    for own, other, is_left in sides[::-1] if isinstance(right, model.Undefined) else sides:
        if isinstance(own, Object) and (result := own.operate(symbol, other, is_left, span)) is not None:
            return result
    return build.null() if model.is_null(left) or model.is_null(right) else None


@model.operation
def arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    """One of `+ - * / // %`."""
    if (result := _of_objects_and_none(symbol, left, right, span)) is not None:
        return result
    one, other = model.as_number(left, span), model.as_number(right, span)
    if isinstance(one, Node) and isinstance(other, Node):
        types = {one.type, other.type}
        if symbol == "%" and one.op is Op.PARSE_RADIX and len(one.args) == 1 and other.type is Type.INT:
            return build.make(one.op, one.type, [*one.args, other], one.attribute, span)  # the whole may not fit
        if types == {Type.TEXT} and symbol == "+":
            return build.concat([one, other], span)
        if symbol == "/" and types.issubset(_NUMBERS):
            return divide(one, other, span)
        if types == {Type.INT}:
            return build.arith(_ARITHMETIC[symbol], one, other, span)
        if types.issubset(_NUMBERS) and symbol in ("//", "%"):
            return _float_divmod(build.to_double(one), build.to_double(other), span)[symbol == "%"]
        if types.issubset(_NUMBERS):
            return build.arith(_ARITHMETIC[symbol], build.to_double(one), build.to_double(other), span)
    elif symbol in _ON_DECIMALS and (exact := _exact_operands(one, other, Type.INT)):
        return Numeral(build.call(_decimal_arithmetic, const(symbol), *exact, span=span), is_integer=False)
    is_convertible = all(isinstance(each, Node | Numeral) for each in (left, right))
    cause = f"{symbol} cannot be used on {describe(left)} and {describe(right)}"
    raise TemplateError(cause, span, hint=_CONVERT_ONE if is_convertible else _STEPS_ONLY)


def _exact_operands(left: Value, right: Value, *types: Type) -> list[Node] | None:
    """The arguments for a function of decimals, if each operand is a decimal or has one of `types`."""
    nodes = [each.digits if isinstance(each, Numeral) else each for each in (left, right)]
    is_exact = all(isinstance(each, Numeral) or has_type(each, *types) for each in (left, right))
    return [node for node in nodes if isinstance(node, Node)] if is_exact else None


def divide(left: Node, right: Node, span: Span) -> Node:
    """`/` of two numbers."""
    divisor = build.to_double(right)
    quotient = build.arith("div", build.to_double(left), divisor, span)
    if left.type is right.type is Type.INT:
        # Past 53 bits, a conversion to float would round once more than Python does.
        fits = build.both(*(Int(each).is_between(-_EXACT_IN_A_FLOAT, _EXACT_IN_A_FLOAT) for each in (left, right)))
        if not right.is_const or right.value:
            safe = build.select(build.compare("eq", right, const(0)), const(1), right)
            quotient = build.select(fits, quotient, build.call(_EXACT_DIVISION, left, safe, span=span))
    failure = build.fail("division by zero", type=Type.DOUBLE, span=span)
    return build.select(build.compare("eq", divisor, const(0.0)), failure, quotient)


def _float_divmod(left: Node, right: Node, span: Span) -> tuple[Node, Node]:
    """The steps of Python's `divmod` for floats."""
    zero, half = const(0.0), const(0.5)
    rest = build.arith("rem", left, right, span)
    is_whole = build.compare("eq", rest, zero)
    signs_differ = build.compare("ne", build.compare("lt", rest, zero), build.compare("lt", right, zero))
    is_past = build.both(build.negation(is_whole), signs_differ)
    near = divide(build.arith("sub", left, rest), right, span)
    near = build.select(is_past, build.arith("sub", near, const(1.0)), near)
    is_negative = build.compare("lt", near, zero)
    nudged = build.select(is_negative, build.arith("sub", near, half), build.arith("add", near, half))
    is_small = build.compare(
        "lt", build.select(is_negative, build.arith("sub", zero, near), near), const(_LARGEST_FRACTION)
    )
    quotient = build.select(is_small, build.to_double(build.truncate(nudged)), near)
    signed_zero = build.arith("mul", zero, build.arith("div", left, right))
    quotient = build.select(build.compare("eq", near, zero), signed_zero, quotient)
    rest = build.select(is_past, build.arith("add", rest, right), rest)
    rest = build.select(is_whole, build.arith("mul", zero, right), rest)
    return quotient, build.select(build.compare("eq", right, zero), quotient, rest)


@model.operation
def compare(symbol: str, left: Value, right: Value, span: Span) -> Value:
    """One of `== != < <= > >=`."""
    if (result := _of_objects_and_none(symbol, left, right, span)) is not None:
        return result
    name = _COMPARISONS[symbol]
    one, other = model.as_number(left, span), model.as_number(right, span)
    if isinstance(one, Node) and isinstance(other, Node):
        if one.type is other.type:
            return texts.compare(name, one, other) if one.type is Type.TEXT else build.compare(name, one, other)
        if one.type in _NUMBERS and other.type in _NUMBERS:
            return _compare_mixed(name, one, other)
        if name in ("eq", "ne"):  # text equals no number, but a null or a failure in either still counts
            are_there = [build.compare("eq", each, each) for each in (one, other)]
            answer = const(name == "ne")
            return build.select(build.compare("eq", *are_there), answer, answer)
    elif exact := _exact_operands(one, other, *_NUMBERS):
        return build.call(_exact_comparison, const(name), *exact, span=span)
    is_convertible = all(isinstance(each, Node | Numeral) for each in (left, right))
    hint = _CONVERT_ONE if is_convertible else "compare two numbers, texts, times or dates"
    raise TemplateError(f"{symbol} cannot compare {describe(left)} with {describe(right)}", span, hint=hint)


def _compare_mixed(name: str, left: Node, right: Node) -> Node:
    """Compares an integer with a float. Rounding can only make them equal, and then they are compared as integers."""
    one, other = build.to_double(left), build.to_double(right)
    rounded = build.compare(name, one, other)
    if any(each.is_const and abs(each.value) < _EXACT_IN_A_FLOAT for each in (left, right)):
        return rounded
    whole = [each if each.type is Type.INT else build.truncate(each) for each in (left, right)]
    if_past_integers = const(COMPARISONS[name](left.type is Type.DOUBLE, right.type is Type.DOUBLE))
    exact = build.select(build.compare("eq", one, const(_PAST_INTEGERS)), if_past_integers, build.compare(name, *whole))
    return build.select(build.compare("eq", one, other), exact, rounded)


@model.operation
def negative(value: Value, span: Span) -> Value:
    if isinstance(value, Object) and (negated := value.operate("*", const(-1), True, span)):
        return negated
    if has_type(value, Type.DOUBLE):
        return arithmetic("*", value, const(-1.0), span)  # 0 - 0.0 has no sign
    return arithmetic("-", const(0), checked_number(value, span), span)


def to_integer(value: Value, span: Span) -> Value:
    """`int(value)`, which reads text strictly."""
    value = model.as_number(value, span)
    if isinstance(value, Numeral):
        return build.parse_int(texts.split_part(value.digits, ".", 0, span), span)
    if not isinstance(value, Node):
        raise TemplateError(f"int cannot convert {describe(value)}", span)
    if model.is_null(value) or value.type is Type.INT:
        return value
    if value.type is Type.TEXT:
        return build.parse_int(value, span)
    is_above = build.compare("ge", value, const(-_PAST_INTEGERS))
    is_below = build.compare("lt", value, const(_PAST_INTEGERS))
    failure = build.fail("the number does not fit in 64 bits", type=Type.INT, span=span)
    return build.select(build.both(is_above, is_below), build.truncate(value), failure)


def to_float(value: Value, span: Span) -> Value:
    """`float(value)`, which reads text strictly."""
    value = value.digits if isinstance(value, Numeral) else model.as_number(value, span)
    if not isinstance(value, Node):
        raise TemplateError(f"float cannot convert {describe(value)}", span)
    if model.is_null(value):
        return value
    return texts.parse_float(value, span) if value.type is Type.TEXT else build.to_double(value)


def checked_number(value: Value, span: Span) -> Value:
    if not (has_type(value, Type.BOOL, *_NUMBERS) or isinstance(value, Numeral) or model.is_null(value)):
        raise model.wrong_type("a number must stand here", value, span, _CONVERT_ONE)
    return model.as_number(value, span)


def absolute(value: Value, span: Span) -> Value:
    same, negated = (arithmetic(sign, const(0), checked_number(value, span), span) for sign in "+-")
    return model.choose(model.truth(compare(">", value, const(0), span)), same, negated)


def _rounded(number: str | float, digits: int) -> str:
    try:
        return str(
            cell_text(round(Decimal(number) if isinstance(number, str) else number, max(digits, -_MOST_DECIMALS)))
        )
    except ArithmeticError:
        raise DataError("the number cannot be rounded to so many digits") from None


def rounded(value: Value, span: Span, digits: Node | None = None) -> Value:
    """Python's `round`, which gives the number that a format with so many decimals shows."""
    number, places = checked_number(value, span), digits or const(0)
    is_usual = places.is_const and places.value in range(_MOST_DECIMALS)
    if isinstance(number, Node) and (model.is_null(number) or (is_usual and number.type is Type.INT)):
        return number
    source = number.digits if isinstance(number, Numeral) else model.settled(number, getattr(number, "type", Type.INT))
    if is_usual and source.type is Type.DOUBLE:
        text = texts.formatted(source, FormatSpec.parse(f".{places.value}f"), span)
    else:
        text = build.call(_rounded, source, places, span=span)
    if digits is None or source.type is Type.INT:
        return build.parse_int(text, span)
    return texts.parse_float(text, span) if source.type is Type.DOUBLE else Numeral(text, is_integer=False)


def to_whole(direction: int, span: Span, x: Value) -> Value:
    """`int` goes toward 0, which is one short if the number lies beyond it in `direction`."""
    whole = to_integer(checked_number(x, span), span)
    is_short = model.truth(compare(">" if direction > 0 else "<", x, whole, span))
    return model.choose(is_short, arithmetic("+", whole, const(direction), span), whole)
