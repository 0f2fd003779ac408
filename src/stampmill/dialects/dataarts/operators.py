"""What the operators mean for each pair of types."""

from collections.abc import Sequence
from functools import partial, reduce

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.syntax import Chain, Operator
from stampmill.compiler.tree import Node
from stampmill.dialects.dataarts import json_values, kinds
from stampmill.dialects.dataarts.kinds import NAMES, as_condition, as_text, for_types, not_null
from stampmill.errors import Span, TemplateError
from stampmill.ops.numbers import COMPARISONS
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_NUMBERS = {Type.INT, Type.DOUBLE}


def unary(name: str, operand: Node, span: Span) -> Node:
    if name == "empty":
        return kinds.is_empty(operand, span)
    if name == "not":
        return build.negation(as_condition(operand, span))

    def negated(value: Node) -> Node:
        if value.type not in _NUMBERS:
            raise kinds.wrong_type("'-' needs a number", value, Type.INT)
        return build.arith("mul", value, const(-1 if value.type is Type.INT else -1.0), span)

    return for_types(negated, [not_null(operand, "the operand of '-'", span)], Type.INT, span)


def chain(syntax: Chain, operands: Sequence[Node]) -> Node:
    first = syntax.operators[0].name
    if first in ("and", "or"):
        join = build.both if first == "and" else build.either
        return reduce(join, map(as_condition, operands, (part.span for part in syntax.operands)))
    if first in COMPARISONS:
        return _comparison(syntax.operators[0], *operands)
    result = operands[0]
    only_sums_from = max((index for index, each in enumerate(syntax.operators, 1) if each.name != "add"), default=0)
    for index, operator in enumerate(syntax.operators):
        right = operands[index + 1]
        # From the first String on, all of a sum is text, and is joined at once.
        if Type.TEXT in (result.type, right.type) and index >= only_sums_from:
            return build.concat([as_text(each, syntax.span) for each in (result, *operands[index + 1 :])], syntax.span)
        result = for_types(partial(_arithmetic, operator), _present(operator, result, right), Type.INT, operator.span)
    return result


def _present(operator: Operator, left: Node, right: Node) -> list[Node]:
    return [not_null(operand, f"an operand of {operator.span.text!r}", operator.span) for operand in (left, right)]


def _mismatch(operator: Operator, left: Node, right: Node) -> TemplateError:
    hint = kinds.HINTS.get((right.type, left.type) if right.type is Type.TEXT else (left.type, right.type))
    return TemplateError(f"{operator.span.text!r} cannot take {NAMES[left.type]} and {NAMES[right.type]}", hint=hint)


def _arithmetic(operator: Operator, left: Node, right: Node) -> Node:
    name, span, types = operator.name, operator.span, {left.type, right.type}
    if name == "add" and Type.TEXT in types:
        return build.concat([as_text(left, span), as_text(right, span)], span)
    if not types <= _NUMBERS:
        raise _mismatch(operator, left, right)
    if types == {Type.INT}:
        return build.arith(name, left, right, span)
    left, right = build.to_double(left), build.to_double(right)
    if name in ("div", "rem"):
        by_zero = build.fail("division by zero", type=Type.DOUBLE, span=span)
        right = build.select(build.compare("eq", right, const(0.0)), by_zero, right)
    return build.arith(name, left, right, span)


def _comparison(operator: Operator, left: Node, right: Node) -> Node:
    if operator.name not in ("eq", "ne"):
        compared = partial(_compare, operator, operator.name)
        return for_types(compared, _present(operator, left, right), Type.BOOL, operator.span)
    if _is_written_null(left) or _is_written_null(right):
        equal = build.is_null(right if _is_written_null(left) else left, cells_too=True)
    else:
        values_equal = for_types(partial(_compare, operator, "eq"), [left, right], Type.BOOL, operator.span)
        equal = or_both_null(values_equal, left, right)
    return equal if operator.name == "eq" else build.negation(equal)


def written_null(span: Span) -> Node:
    """Builds the keyword `null`. Only a comparison with it is a null test, which is true of null cells too."""
    return Node(Op.CONST, Type.ANY, span=span, nullable=True)


def _is_written_null(node: Node) -> bool:
    return node.is_null and node.span is not None


def or_both_null(result: Node, left: Node, right: Node) -> Node:
    """Gives `result` where neither operand is the language's null, and elsewhere whether both are."""
    left_is_null, right_is_null = (build.is_null(side, cells_too=False) for side in (left, right))
    if not left.nullable and not right.nullable:
        return result
    # Comparing the two tests lets a failure or a null cell on either side through.
    tests = [build.make(Op.IS_NULL, Type.BOOL, [side], False) for side in (left, right)]
    return build.select(build.either(left_is_null, right_is_null), build.compare("eq", *tests), result)


def _compare(operator: Operator, name: str, left: Node, right: Node) -> Node:
    if {left.type, right.type} == _NUMBERS:
        left, right = build.to_double(left), build.to_double(right)
    if left.type is not right.type or (left.type is Type.OBJECT and name != "eq"):
        raise _mismatch(operator, left, right)
    if left.type is Type.OBJECT:
        return build.call(json_values.are_equal, left, right)
    return build.compare(name, left, right)
