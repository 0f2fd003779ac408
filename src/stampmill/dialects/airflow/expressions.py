"""Lowers Jinja's expressions to values."""

from __future__ import annotations

from collections import ChainMap
from functools import reduce

from jinja2 import nodes

from stampmill.compiler import budget, build
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import filters, operations
from stampmill.dialects.airflow.context import HOLDERS, Context, Namespace, OwnFunction, UnreadName
from stampmill.dialects.airflow.language import JINJA
from stampmill.dialects.airflow.moments import choose_value
from stampmill.dialects.airflow.operations import unsupported
from stampmill.dialects.airflow.syntax import JinjaTree, subject_of
from stampmill.dialects.common.python_values import data, model, operators, subscripts
from stampmill.dialects.common.python_values.calls import Call, not_offered
from stampmill.dialects.common.python_values.model import NOTHING, Undefined, Value
from stampmill.dialects.common.python_values.writing import text_of
from stampmill.errors import Span, TemplateError
from stampmill.frozen import frozen

_STEPS_OF_AN_EXPRESSION = 10
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">=", "in": "in", "notin": "in"}


@frozen(eq=False)
class Omitted(Undefined):
    """What an inline `if` with no `else` gives. It is written as nothing, and is false."""

    def text(self, span: Span) -> Node:
        return build.EMPTY

    def truth(self) -> Node:
        return build.FALSE


class Expressions:
    """A branch that no row can take is not lowered, just as Jinja would not evaluate it."""

    def __init__(self, syntax: JinjaTree, context: Context) -> None:
        self.syntax, self._context = syntax, context
        self.scope: ChainMap[str, Value | UnreadName] = ChainMap()

    def value(self, node: nodes.Node) -> Value:
        return self.read(self.unread(node))

    def truth(self, node: nodes.Node) -> Node:
        return model.truth(subscripts.sized(self.value(node)))

    def read(self, found: Value | UnreadName, *, may_be_absent: bool = False) -> Value:
        return self._context.read(found, may_be_absent=may_be_absent) if isinstance(found, UnreadName) else found

    def name(self, name: str, span: Span) -> Value | UnreadName:
        return self.scope[name] if name in self.scope else self._context.lookup(name, span)

    def unread(self, node: nodes.Node) -> Value | UnreadName:
        """Follows a chain such as `a.b(c) | d + e` in a loop, so that its length is no limit."""
        chain = []
        while (subject := subject_of(node)) is not None:
            chain.append(node)
            is_method = isinstance(node, nodes.Call) and isinstance(subject, nodes.Getattr)
            node = subject.node if is_method and isinstance(subject, nodes.Getattr) else subject
        budget.spend(_STEPS_OF_AN_EXPRESSION * (len(chain) + 1), self.syntax.span(node))
        is_called = chain and isinstance(chain[-1], nodes.Call) and chain[-1].node is node
        if is_called and isinstance(node, nodes.Name) and node.name not in ("range", *self.scope, *self._context.given):
            raise not_offered("a function", node.name, JINJA.functions["function"], self.syntax.span(node))
        return reduce(self._link, reversed(chain), self._atom(node))

    def _atom(self, node: nodes.Node) -> Value | UnreadName:
        span = self.syntax.span(node)
        match node:
            case nodes.Name():
                return self.name(node.name, span)
            case nodes.Const():
                return data.constant(node.value, span)
            case nodes.List() | nodes.Tuple():
                values = tuple(map(self.value, node.items))
                return data.written_out(values, span, is_tuple=isinstance(node, nodes.Tuple))
            case nodes.Dict():
                keys = tuple(self.value(pair.key) for pair in node.items)
                return data.written_map(keys, tuple(self.value(pair.value) for pair in node.items), span)
            case nodes.Concat():
                return build.concat([text_of(self.value(part), span) for part in node.nodes], span)
            case nodes.Not():
                return build.negation(self.truth(node.node))
            case nodes.Neg():
                return operators.negative(operators.read_number(self.value(node.node)), span)
            case nodes.Pos():
                return operators.negative(operators.negative(operators.read_number(self.value(node.node)), span), span)
            case nodes.Compare():
                return self._comparisons(node, span)
            case nodes.CondExpr():
                condition = self.truth(node.test)
                omitted = Omitted("the inline if is false, and has no else", span)
                chosen = self.value(node.expr1) if may_be(condition, True) else omitted
                other = self.value(node.expr2) if node.expr2 and may_be(condition, False) else omitted
                return choose_value(condition, chosen, other)
        raise unsupported("this expression", span)

    def _comparisons(self, node: nodes.Compare, span: Span) -> Node:
        left, result = self.value(node.expr), build.TRUE
        for operand in node.ops:
            right = self.value(operand.expr)
            if operand.op.endswith("in") and isinstance(right, Namespace) and right.path in HOLDERS:
                holds = model.is_defined(self.read(self._variable(right, left, span), may_be_absent=True))
            else:
                holds = operations.compare(_COMPARISONS[operand.op], left, right, span)
            left, result = right, build.both(result, build.negation(holds) if operand.op == "notin" else holds)
        return result

    def _link(self, found: Value | UnreadName, node: nodes.Node) -> Value | UnreadName:
        span = self.syntax.span(node)
        if isinstance(node, nodes.Filter | nodes.Test):
            sort, name = "test" if isinstance(node, nodes.Test) else "filter", self.syntax.name_span(node)
            JINJA.require(sort, node.name, name)
            subject = self.read(found, may_be_absent=node.name in filters.TAKE_UNDEFINED)
            return JINJA.call(sort, *self._call(node.name, node, name), subject)
        subject = self.read(found)
        if isinstance(node, nodes.Getattr):
            if isinstance(subject, Namespace):
                return self._member(subject, node.attr, span)
            return JINJA.attribute(subject, node.attr, span)
        if isinstance(node, nodes.Getitem):
            return self._item(subject, node.arg, span)
        if isinstance(node, nodes.Call):
            return self._called(subject, node, span)
        assert isinstance(node, nodes.BinExpr)
        if isinstance(node, nodes.And | nodes.Or):
            is_or = isinstance(node, nodes.Or)
            truth = model.truth(subject, keeps_zero=is_or)
            if not may_be(truth, not is_or):
                return subject if truth.is_const else truth
            return (operators.either if is_or else operators.both)(subject, self.value(node.right))
        if isinstance(node, nodes.Pow):
            raise unsupported("the operator **", span, "the operators are + - * / // % and ~")
        return operations.operation(node.operator, subject, self.value(node.right), span)

    def _member(self, namespace: Namespace, name: str, span: Span) -> Value | UnreadName:
        if namespace.path in HOLDERS:
            return UnreadName(namespace.path, name, span)
        return self._context.lookup(f"{namespace.path}.{name}", span)

    def _variable(self, namespace: Namespace, key: Value, span: Span) -> Value | UnreadName:
        name = model.text(key, span)
        if not name.is_const:
            cause = f"a key of {namespace.path} must be text that is the same in every row"
            raise build.known_failure(name) or TemplateError(cause, span)
        return self._member(namespace, name.value, span)

    def _item(self, subject: Value, key: nodes.Expr, span: Span) -> Value | UnreadName:
        whole = operations.collection(subject)
        if not isinstance(key, nodes.Slice):
            if isinstance(subject, Namespace):
                return self._variable(subject, self.value(key), span)
            return subscripts.item(whole, self.value(key), span)
        start, end, step = (NOTHING if each is None else self.value(each) for each in (key.start, key.stop, key.step))
        return subscripts.sliced(whole, start, end, step, span)

    def _call(
        self, name: str, node: nodes.Call | nodes.Filter | nodes.Test, name_span: Span
    ) -> tuple[Call, tuple[Value, ...]]:
        span = self.syntax.span(node)
        if node.dyn_args or node.dyn_kwargs:
            raise unsupported("an argument with * or **", span, "write each argument out")
        named = [each for each in node.kwargs if isinstance(each, nodes.Keyword)]
        given = [*node.args, *(each.value for each in named)]
        keywords, places = tuple(map(self.syntax.keyword_span, named)), tuple(map(self.syntax.span, given))
        call = Call(name, keywords, span, name_span, places)
        return call, tuple(map(self.value, given))

    def _called(self, subject: Value, node: nodes.Call, span: Span) -> Value:
        if isinstance(method := node.node, nodes.Getattr):
            if not isinstance(subject, Namespace):
                return JINJA.method(subject, *self._call(method.attr, node, self.syntax.name_span(method)))
            if subject.path in HOLDERS:
                return self._got(subject, method, node, span)
            subject = self.read(self._member(subject, method.attr, self.syntax.span(method)))
        if isinstance(subject, OwnFunction):
            return subject.run(*self._call(self.syntax.span(node.node).text, node, span))
        if not (isinstance(subject, Namespace) and subject.path in JINJA.functions["function"]):
            raise TemplateError("this is not a function that can be called", self.syntax.span(node.node))
        return JINJA.call("function", *self._call(subject.path, node, span))

    def _got(self, holder: Namespace, method: nodes.Getattr, node: nodes.Call, span: Span) -> Value:
        """`params.get(...)` and its like. Those of `var` fail for an absent variable that has no default."""
        if method.attr != "get":
            raise not_offered(f"a method of {holder.path}", method.attr, ["get"], self.syntax.name_span(method))
        call, arguments = self._call("get", node, span)
        given = dict(zip(call.bind("key[, default]"), arguments, strict=True))
        default = given.get("default", NOTHING if holder.path == "params" else None)
        value = self.read(self._variable(holder, given["key"], span), may_be_absent=default is not None)
        return value if default is None else model.or_default(value, default)


def may_be(condition: Node, outcome: bool) -> bool:
    """Whether some row may find the condition to have this outcome."""
    return bool(condition.value) is outcome if condition.is_const else not model.is_failure(condition)
