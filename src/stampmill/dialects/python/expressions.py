"""Turns the syntax tree of one expression into a value, and refuses all that is outside the subset."""

from __future__ import annotations

import ast
import re
from functools import reduce

from stampmill import limits
from stampmill.compiler import budget, build, dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import data, model, operators, subscripts
from stampmill.dialects.common.python_values.calls import Call
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.names import Variables
from stampmill.dialects.common.python_values.times import Time, TimeZone
from stampmill.dialects.python.language import PYTHON, equals, operation
from stampmill.dialects.python.scanning import Expression
from stampmill.errors import Span, TemplateError, blamed_on
from stampmill.ops.values import checked_int

_ARITHMETIC = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>"},
}
_FLAGS = ("A", "ASCII", "I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL")
_MODULES = ("re", "math", "hashlib", "zlib", "json", "datetime", "date", "uuid", "random", "time", "urllib.parse")
_TAKING_ZONES = ("astimezone", "replace", "datetime", "fromtimestamp")
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OPERATORS = "the operators are + - * / // % ** & | ^ << >>, the comparisons, in, is None, and, or, not and if"
_OFFER = "a placeholder takes names, numbers, text in quotes, operators, indexes, slices, and some calls"
_NAMES_OF_SYNTAX: dict[type[ast.expr], str] = {
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp], "a comprehension"),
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
        found = self._reference(node, depth)
        return _defined(found) if isinstance(node, ast.Subscript | ast.Attribute) else found

    def _truth(self, node: ast.expr, depth: int) -> Node:
        return model.truth(self._sized(node, depth))

    def _sized(self, node: ast.expr, depth: int) -> Value:
        return _defined(subscripts.sized(self._reference(node, depth)))

    def _reference(self, node: ast.expr, depth: int) -> Value:
        """The value, which may be Undefined, and in which a further step can still name a field of a column."""
        span = self._expression.span_of(node)
        if depth > limits.NESTING:
            raise budget.too_deep("the expression", span)
        depth += 1
        match node:
            case ast.Constant():
                return _literal(node.value, span)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as number)):  # the least integer has no positive twin
                return _literal(-number, span)
            case ast.Name():
                return self._name(span)
            case ast.UnaryOp(ast.USub()):
                return operators.negative(operators.read_number(self.value(node.operand, depth)), span)
            case ast.UnaryOp(ast.Not()):
                return build.negation(self._truth(node.operand, depth))
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                left, right = self.value(node.left, depth), self.value(node.right, depth)
                return operation(_ARITHMETIC[type(node.op)], left, right, span)
            case ast.BinOp() | ast.UnaryOp():
                raise TemplateError("the operator is not supported", span, hint=_OPERATORS)
            case ast.BoolOp():
                values = [self.value(each, depth + index) for index, each in enumerate(node.values)]
                join = operators.either if isinstance(node.op, ast.Or) else operators.both
                return reduce(lambda rest, first: join(first, rest), reversed(values))
            case ast.Compare():
                return self._comparison(node, depth, span)
            case ast.IfExp():
                chosen, test = self.value(node.body, depth), self._truth(node.test, depth)
                return model.choose(test, chosen, self.value(node.orelse, depth))
            case ast.List() | ast.Tuple() | ast.Set():
                items = tuple(self.value(each, depth) for each in node.elts)
                return data.written_out(items, span, is_tuple=isinstance(node, ast.Tuple))
            case ast.Dict() if all(node.keys):
                keys, items = (
                    tuple(self.value(each, depth) for each in part if each) for part in (node.keys, node.values)
                )
                return data.written_map(keys, items, span)
            case ast.Subscript():
                return self._subscript(node, depth, span)
            case ast.Attribute(ast.Name("timezone"), "utc") | ast.Attribute(ast.Name("datetime"), "UTC"):
                return TimeZone(dates.IN_UTC)
            case ast.Attribute(ast.Name("re"), flag) if flag in _FLAGS:
                return build.const(int(getattr(re, flag)))
            case ast.Attribute():
                name = self._expression.span_of_member(node)
                return PYTHON.attribute(self._reference(node.value, depth), name.text, name)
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
        first = (self._sized if isinstance(node.ops[0], ast.Is | ast.IsNot) else self.value)(node.left, depth)
        values = [first, *(self.value(each, depth + index) for index, each in enumerate(node.comparators, 1))]
        results: list[Value] = []
        for operator, written, left, right in zip(node.ops, node.comparators, values, values[1:], strict=False):
            is_with_none = isinstance(written, ast.Constant) and written.value is None
            if isinstance(operator, ast.Is | ast.IsNot) and is_with_none:
                is_none = model.is_none(left)
                results.append(is_none if isinstance(operator, ast.Is) else build.negation(is_none))
            elif is_with_none:
                raise TemplateError("None cannot be compared", span, hint="write is None, or is not None")
            elif type(operator) in _COMPARISONS:
                results.append(operation(_COMPARISONS[type(operator)], left, right, span))
            elif isinstance(operator, ast.In | ast.NotIn):
                is_in = subscripts.contains(PYTHON.read("map", right), left, equals, span)
                results.append(is_in if isinstance(operator, ast.In) else build.negation(is_in))
            else:
                raise TemplateError("is can only test for None", span, hint="to compare values, write == or !=")
        return reduce(lambda rest, first: operators.both(first, rest), reversed(results))

    def _subscript(self, node: ast.Subscript, depth: int, span: Span) -> Value:
        whole, index = PYTHON.read("map", self._reference(node.value, depth)), node.slice
        if not isinstance(index, ast.Slice):
            return subscripts.item(whole, self.value(index, depth), span)
        start, end, step = (
            self.value(each, depth) if each else build.null() for each in (index.lower, index.upper, index.step)
        )
        return subscripts.sliced(whole, start, end, step, span)

    def _call(self, node: ast.Call, depth: int, span: Span) -> Value:
        if function := _function_name(name := self._expression.span_of(node.func)):
            PYTHON.require("function", function, name)
            call, arguments = self._arguments(node, name, depth)
            call = call._replace(name=function)
            for unit in call.keywords:
                if call.name == "timedelta" and unit.text in ("months", "years"):
                    hint = f"write relativedelta({unit.text}=...)"
                    raise TemplateError(f"timedelta has no argument {unit.text!r}", unit, hint=hint)
            return PYTHON.call("function", call, arguments)
        if not isinstance(node.func, ast.Attribute):
            raise TemplateError("only a function or a method can be called", span, hint=_OFFER)
        value = self._reference(node.func.value, depth)
        return PYTHON.method(value, *self._arguments(node, self._expression.span_of_member(node.func), depth))

    def _arguments(self, node: ast.Call, name: Span, depth: int) -> tuple[Call, tuple[Value, ...]]:
        span_of, given = self._expression.span_of, [*node.args, *(each.value for each in node.keywords)]
        keywords = tuple(self._expression.span_of_keyword(each) for each in node.keywords if each.arg)
        if len(keywords) < len(node.keywords):
            raise TemplateError("unpacking is not supported", span_of(node), hint="write each argument out")
        call = Call(name.text, keywords, span_of(node), name, tuple(map(span_of, given)))
        read = self._reference if call.name == "len" else self.value
        takes_zone = call.name.endswith(_TAKING_ZONES) and not self._variables.has("UTC")  # elsewhere it is a column
        return call, tuple(
            TimeZone(dates.IN_UTC) if takes_zone and span_of(each).text == "UTC" else read(each, depth)
            for each in given
        )


def _function_name(callee: Span) -> str | None:
    """The function that a name, or a module and a name, stand for. A column may have a module's name, as `date` has."""
    module, _, name = callee.text.rpartition(".")
    module = module.removeprefix("datetime.")
    known, members = PYTHON.functions["function"], PYTHON.members.values()
    if not name.isidentifier() or (module and module not in _MODULES):
        return None
    if (whole := f"{module}.{name}") in known:
        return whole
    is_method = module not in ("", "re") and any(name in each for each in members)
    return None if is_method else name


@model.once_typed
def _defined(value: Value) -> Value:
    """Python fails at once on an item that is not there."""
    return model.each_branch(value, lambda each: each.text(each.span) if isinstance(each, model.Undefined) else each)


def _literal(value: object, span: Span) -> Value:
    if not isinstance(value, str | int | float | None):
        raise TemplateError("a literal must be text, an integer, a float, True, False or None", span)
    with blamed_on(span):
        return build.const(checked_int(value) if isinstance(value, int) else value)
