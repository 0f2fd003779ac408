"""JSP EL's coercions and operators. Every variable is text, so a column's row picks integers or doubles for itself."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from stampmill.compiler import build, dates
from stampmill.compiler.build import FALSE, TRUE, const
from stampmill.compiler.tree import Node
from stampmill.errors import DataError, Span, shown
from stampmill.ops.shortcuts import PlainNumber
from stampmill.ops.table import Op
from stampmill.ops.text import Constraint, Escapes
from stampmill.ops.values import Function, Type
from stampmill.time.reading import BLANKS

ZERO, ONE = const(0), const(1)
_NO_MARK_OF_DOUBLE = Constraint(frozenset(".eE"))
_LOWER_CASE = Escapes.of("lower case", {letter: letter.lower() for letter in "TRUEPIG"})
_DECIMAL = re.compile(r"([+-]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)[fFdD]?|([+-]?(?:NaN|Infinity))")
_ON_INTEGERS = {"add": "wrapping_add", "sub": "wrapping_sub", "mul": "wrapping_mul", "rem": "rem"}
_HALF_INT32 = 1 << 31
# EL evaluates an operand even if it does not use it.
_evaluate_before = partial(build.evaluate_before, cells_too=False)


def _parse_double(text: str) -> float:
    if match := _DECIMAL.fullmatch(text.strip(BLANKS) if text else "0"):
        return float(match[1] or match[2])
    raise DataError(f"{shown(text)} is not a number", hint="+ adds numbers; concat(a, b) joins texts")


_PARSE_DOUBLE = Function("parse_double", _parse_double, Type.DOUBLE, shortcut=PlainNumber())


def _coerce(node: Node, if_null: Node, case: Callable[[Node], Node]) -> Node:
    if node.op is Op.FAIL or node.is_null:
        return _evaluate_before(node, if_null)
    result = build.select(_is_null(node), if_null, build.by_type(node, case))
    return replace(result, nullable=False) if result.nullable else result


def _refuse(node: Node, cause: str, type: Type, span: Span) -> Node:
    return _evaluate_before(node, build.fail(cause, type=type, span=span))


def as_text(node: Node) -> Node:
    return _coerce(node, build.EMPTY, build.printed)


def is_word(text: Node, word: str) -> Node:
    """Whether the text is `true` or `pig`, in any case."""
    return build.compare("eq", build.escape(text, _LOWER_CASE), const(word))


def as_boolean(node: Node, span: Span) -> Node:
    def case(value: Node) -> Node:
        if value.type in (Type.INT, Type.DOUBLE):
            return _refuse(value, "a number is neither true nor false", Type.BOOL, span)
        return is_word(value, "true") if value.type is Type.TEXT else value

    return _coerce(node, FALSE, case)


def _long(value: Node, span: Span) -> Node:
    if value.type is Type.BOOL:
        return _refuse(value, "true and false are not numbers", Type.INT, span)
    if value.type is not Type.TEXT:
        return build.truncate(value) if value.type is Type.DOUBLE else value
    if dates.spells_integer(value):
        return build.parse_int(value, span)
    return build.select(build.compare("eq", value, build.EMPTY), ZERO, build.parse_int(value, span))


def _double(value: Node, span: Span) -> Node:
    if value.type is Type.DOUBLE:
        return value
    if value.type is not Type.TEXT or dates.spells_integer(value):
        return build.to_double(_long(value, span))
    return build.call(_PARSE_DOUBLE, value, span=span)


def _as_long(node: Node, span: Span) -> Node:
    return _coerce(node, ZERO, lambda value: _long(value, span))


def _as_double(node: Node, span: Span) -> Node:
    return _coerce(node, const(0.0), lambda value: _double(value, span))


def as_int(node: Node, span: Span) -> Node:
    """Coerces to Java's 32-bit `int`: a long wraps, a double saturates, and text must fit."""

    def case(value: Node) -> Node:
        whole = _long(value, span)
        if value.type is Type.INT:
            shifted = build.arith("wrapping_add", whole, const(_HALF_INT32))
            return build.arith("sub", build.arith("floor_mod", shifted, const(2 * _HALF_INT32)), const(_HALF_INT32))
        clamped = build.arith("max", build.arith("min", whole, const(_HALF_INT32 - 1)), const(-_HALF_INT32))
        if value.type is Type.DOUBLE:
            return clamped
        too_large = build.fail("the number does not fit in 32 bits", type=Type.INT, span=span)
        return build.select(build.compare("eq", whole, clamped), whole, too_large)

    return _coerce(node, ZERO, case)


def _asks_for_doubles(node: Node) -> Node:
    def case(value: Node) -> Node:
        if value.type is not Type.TEXT or dates.spells_integer(value):
            return const(value.type is Type.DOUBLE)
        return build.negation(build.passes(value, _NO_MARK_OF_DOUBLE))

    return _coerce(node, FALSE, case)


def choice(condition: Node, chosen: Node, other: Node) -> Node:
    """`build.select`, but a branch that is known to be taken keeps its own type."""
    if condition.is_const and condition.value is not None:
        return chosen if condition.value else other
    return build.select(condition, chosen, other)


def _either(left: Node, right: Node) -> Node:
    return TRUE if right.is_const and right.value else build.either(left, right)


def arithmetic(name: str, left: Node, right: Node, span: Span) -> Node:
    """`add`, `sub`, `mul`, `rem` or `div`."""
    on_doubles = build.arith(name, _as_double(left, span), _as_double(right, span), span)
    if name == "div":
        if not (left.nullable and right.nullable):
            return on_doubles
        return choice(build.both(_is_null(left), _is_null(right)), ZERO, on_doubles)
    on_integers = build.arith(_ON_INTEGERS[name], _as_long(left, span), _as_long(right, span), span)
    return choice(_either(_asks_for_doubles(left), _asks_for_doubles(right)), on_doubles, on_integers)


def minus(operand: Node, span: Span) -> Node:
    on_doubles = build.arith("mul", _as_double(operand, span), const(-1.0))
    return choice(_asks_for_doubles(operand), on_doubles, build.arith("wrapping_sub", ZERO, _as_long(operand, span)))


def _is_null(node: Node) -> Node:
    return build.is_null(node, cells_too=False)


def comparison(name: str, left: Node, right: Node, span: Span) -> Node:
    """`eq ne lt le gt ge`."""
    if name == "ne":
        return build.negation(comparison("eq", left, right, span))
    if name == "eq" and (left.is_null or right.is_null):
        return build.is_null(right if left.is_null else left, cells_too=True)

    def compared(first: Node, second: Node) -> Node:
        types = (first.type, second.type)
        if Type.DOUBLE in types:
            return build.compare(name, _double(first, span), _double(second, span))
        if Type.INT in types:
            return build.compare(name, _long(first, span), _long(second, span))
        if Type.BOOL in types and name == "eq":
            return build.compare(name, as_boolean(first, span), as_boolean(second, span))
        return build.compare(name, build.printed(first), build.printed(second))

    result = build.by_type(left, lambda first: build.by_type(right, lambda second: compared(first, second)))
    if not left.nullable and not right.nullable:
        return result
    if_left_is_null = _evaluate_before(right, FALSE if name in ("lt", "gt") else _is_null(right))
    return build.select(
        _is_null(left), if_left_is_null, build.select(_is_null(right), _evaluate_before(left, FALSE), result)
    )


def is_empty(node: Node) -> Node:
    def case(value: Node) -> Node:
        return build.compare("eq", value, build.EMPTY) if value.type is Type.TEXT else FALSE

    return build.either(build.is_null(node, cells_too=True), build.by_type(node, case))


def first_not_null(first: Node, second: Node) -> Node:
    result = first if first.is_const and first.value is not None else build.or_else(first, second, cells_too=True)
    return build.evaluate_before(second, result)
