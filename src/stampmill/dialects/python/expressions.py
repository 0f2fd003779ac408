"""Turns the syntax tree of one expression into a value, and refuses all that is outside the subset."""

from __future__ import annotations

import ast
from functools import reduce

from stampmill import limits
from stampmill.compiler import build, dates, texts
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import members, model, operators
from stampmill.dialects.common.python_values.calls import Call
from stampmill.dialects.common.python_values.model import Numeral, Value
from stampmill.dialects.common.python_values.names import Variables
from stampmill.dialects.common.python_values.steps import Duration, RelativeDelta
from stampmill.dialects.common.python_values.times import Time, TimeZone, read_time
from stampmill.dialects.python.language import PYTHON
from stampmill.dialects.python.scanning import Expression, too_deep
from stampmill.errors import DataError, Span, TemplateError
from stampmill.ops.values import Type, checked_int

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OPERATORS = "the operators are + - * / // %, the comparisons == != < <= > >=, is None, and, or, not and if ... else"
_OFFER = "a placeholder takes names, numbers, text in quotes, operators, indexes, slices, and some calls"
_NAMES_OF_SYNTAX: dict[type[ast.expr], str] = {
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp], "a comprehension"),
    ast.List: "a list",
    ast.Tuple: "a tuple",
    ast.Set: "a set",
    ast.Dict: "a dict",
    ast.Lambda: "a lambda",
    ast.JoinedStr: "an f-string inside a placeholder",
    ast.NamedExpr: "an assignment",
    ast.Starred: "unpacking",
}


def translate(span: Span, variables: Variables) -> Value:
    expression = Expression(span)
    return _Translator(expression, variables).value(expression.root, 0)


class _Translator:
    def __init__(self, expression: Expression, variables: Variables) -> None:
        self._expression, self._variables = expression, variables

    def value(self, node: ast.expr, depth: int) -> Value:
        span = self._expression.span_of(node)
        if depth > limits.NESTING:
            raise too_deep(span)
        depth += 1
        match node:
            case ast.Constant():
                return _literal(node.value, span)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as number)):  # the least integer has no positive twin
                return _literal(-number, span)
            case ast.Name():
                return self._name(span)
            case ast.UnaryOp(ast.USub()):
                return operators.negative(model.read(self.value(node.operand, depth), build.parse_int), span)
            case ast.UnaryOp(ast.Not()):
                return build.negation(model.truth(self.value(node.operand, depth)))
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                left, right = self.value(node.left, depth), self.value(node.right, depth)
                return _operation(_ARITHMETIC[type(node.op)], left, right, span)
            case ast.BinOp() | ast.UnaryOp():
                raise TemplateError("the operator is not supported", span, hint=_OPERATORS)
            case ast.BoolOp():
                values = [self.value(each, depth + index) for index, each in enumerate(node.values)]
                join = operators.either if isinstance(node.op, ast.Or) else operators.both
                return reduce(lambda rest, first: join(first, rest), reversed(values))
            case ast.Compare():
                return self._comparison(node, depth, span)
            case ast.IfExp():
                chosen, test, other = (self.value(each, depth) for each in (node.body, node.test, node.orelse))
                return model.choose(model.truth(test), chosen, other)
            case ast.Subscript():
                return self._subscript(node, depth, span)
            case ast.Attribute(ast.Name("timezone"), "utc"):
                return TimeZone(dates.IN_UTC)
            case ast.Attribute():
                name = self._expression.span_of_member(node)
                return PYTHON.attribute(self.value(node.value, depth), name.text, name)
            case ast.Call():
                return self._call(node, depth, span)
        raise TemplateError(f"{_NAMES_OF_SYNTAX.get(type(node), 'this syntax')} is not supported", span, hint=_OFFER)

    def _name(self, span: Span) -> Value:
        """The name is taken as it is written, since `ast` changes some letters, such as the micro sign."""
        if span.text in dates.NEIGHBOURS and not self._variables.has(span.text):
            return self._variables.read(span.text, span, Time(dates.neighbour(span.text, span), dates.ZONE))
        if span.text != "at":
            return self._variables.read(span.text, span)
        if self._variables.has("at"):
            hint = "give the time with at (--at), or rename the variable"
            raise TemplateError("at is the row's time, so it cannot be a variable too", span, hint=hint)
        return Time.of(dates.row_time(span))

    def _comparison(self, node: ast.Compare, depth: int, span: Span) -> Value:
        values = [self.value(each, depth + index) for index, each in enumerate([node.left, *node.comparators])]
        results: list[Value] = []
        for operator, written, left, right in zip(node.ops, node.comparators, values, values[1:], strict=False):
            is_with_none = isinstance(written, ast.Constant) and written.value is None
            if isinstance(operator, ast.Is | ast.IsNot) and is_with_none:
                is_none = model.is_none(left)
                results.append(is_none if isinstance(operator, ast.Is) else build.negation(is_none))
            elif is_with_none:
                raise TemplateError("None cannot be compared", span, hint="write is None, or is not None")
            elif type(operator) in _COMPARISONS:
                results.append(_operation(_COMPARISONS[type(operator)], left, right, span))
            elif isinstance(operator, ast.In | ast.NotIn):
                raise TemplateError("in is not supported", span, hint="write the tests out, as in x == 'a' or x == 'b'")
            else:
                raise TemplateError("is can only test for None", span, hint="to compare values, write == or !=")
        return reduce(lambda rest, first: operators.both(first, rest), reversed(results))

    def _subscript(self, node: ast.Subscript, depth: int, span: Span) -> Value:
        whole, index = self.value(node.value, depth), node.slice
        if not isinstance(index, ast.Slice):
            return _defined(members.item(whole, model.integer(self.value(index, depth), span), span))
        if index.step:
            raise TemplateError("a slice cannot have a step", self._expression.span_of(index), hint="write s[a:b]")
        start, end = (self.value(bound, depth) if bound else build.null() for bound in (index.lower, index.upper))
        return members.sliced(whole, start, end, span)

    def _call(self, node: ast.Call, depth: int, span: Span) -> Value:
        if isinstance(node.func, ast.Name):
            PYTHON.require("function", (name := self._expression.span_of(node.func)).text, name)
            call, arguments = self._arguments(node, name, depth)
            for unit in call.keywords:
                if call.name == "timedelta" and unit.text in ("months", "years"):
                    hint = f"write relativedelta({unit.text}=...)"
                    raise TemplateError(f"timedelta has no argument {unit.text!r}", unit, hint=hint)
            return PYTHON.call("function", call, arguments)
        if not isinstance(node.func, ast.Attribute):
            raise TemplateError("only a function or a method can be called", span, hint=_OFFER)
        value = self.value(node.func.value, depth)
        return PYTHON.method(value, *self._arguments(node, self._expression.span_of_member(node.func), depth))

    def _arguments(self, node: ast.Call, name: Span, depth: int) -> tuple[Call, tuple[Value, ...]]:
        span_of, given = self._expression.span_of, [*node.args, *(each.value for each in node.keywords)]
        keywords = tuple(self._expression.span_of_keyword(each) for each in node.keywords if each.arg)
        if len(keywords) < len(node.keywords):
            raise TemplateError("unpacking is not supported", span_of(node), hint="write each argument out")
        call = Call(name.text, keywords, span_of(node), name, tuple(map(span_of, given)))
        return call, tuple(self.value(each, depth) for each in given)


@model.once_typed
def _operation(symbol: str, left: Value, right: Value, span: Span) -> Value:
    """An operator or a comparison. The text that a name holds is read as they and the other operand call for."""
    if symbol[0] in "<>":
        left = operators.unless_both_are_numbers(symbol, left, right, span)
    operands = []
    for own, other in (left, right), (right, left):
        numbers = [model.as_number(branch, span) for branch in operators.branches(other)]
        if any(isinstance(each, Numeral) for each in numbers):
            own = model.read(own, _read_decimal)
        elif symbol in "+-" and any(isinstance(each, Duration | RelativeDelta) for each in numbers):
            own = model.read(own, read_time)
        elif symbol == "/" or any(model.has_type(each, Type.DOUBLE) for each in numbers):
            own = model.read(own, texts.parse_float)
        elif symbol in ("-", "*", "//", "%") or any(model.has_type(each, Type.INT) for each in numbers):
            own = model.read(own, build.parse_int)
        operands.append(own)
    one, other = operands
    return (operators.arithmetic if symbol in _ARITHMETIC.values() else operators.compare)(symbol, one, other, span)


def _read_decimal(text: Node, span: Span) -> Numeral:
    number = texts.parse_float(text, span)  # it fails the rows whose text is no number
    return Numeral(build.select(build.compare("eq", number, number), text, text), is_integer=False)


@model.operation
def _defined(value: Value) -> Value:
    """Python fails at once on an item that is not there."""
    if isinstance(value, model.Undefined):
        raise value.error()
    return value


def _literal(value: object, span: Span) -> Value:
    if not isinstance(value, str | int | float | None):
        raise TemplateError("a literal must be text, an integer, a float, True, False or None", span)
    try:
        return build.const(checked_int(value) if isinstance(value, int) else value)
    except DataError as error:
        raise TemplateError(error.cause, span) from None
