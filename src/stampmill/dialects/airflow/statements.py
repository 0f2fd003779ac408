"""Lowers text, `set`, `if`, `for`, `macro` and `include` to the tree of a text."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, takewhile

from jinja2 import nodes

from stampmill import limits
from stampmill.compiler import budget, build, texts
from stampmill.compiler.build import const
from stampmill.compiler.parsed import Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.context import Context, OwnFunction, UnreadName
from stampmill.dialects.airflow.expressions import Expressions, may_be
from stampmill.dialects.airflow.filters import LIST_HINT, to_json
from stampmill.dialects.airflow.language import Loop
from stampmill.dialects.airflow.moments import READING, choose_value
from stampmill.dialects.airflow.operations import collection, unsupported
from stampmill.dialects.airflow.syntax import JinjaTree
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.calls import Call
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.common.python_values.mappings import JsonList, Mapping, iterated
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.sequences import MOST_UNROLLED, Sequence, join_at_run_time
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.writing import text_of
from stampmill.dialects.common.scope import Expansion
from stampmill.errors import LimitError, Source, Span
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_STEPS_OF_A_STATEMENT, _STEPS_OF_A_TURN = 10, 80
_OF_RECORDS = READING._replace(is_record=True)
_LOCAL = "(local)"  # it marks the names of a loop's turn or a macro, which no other macro sees
Names = dict[str, Value | UnreadName]


class Statements:
    def __init__(self, syntax: JinjaTree, context: Context) -> None:
        self._syntax, self._scope = syntax, context.variables.scope
        self._includes, self._depth = context.includes, 0  # the depth counts macros and includes
        self._behind: dict[str, list[Expansion]] = {}  # for each name that the template sets, the variables in it
        self._expressions = Expressions(syntax, context)
        self.placeholders: dict[Span, Placeholder] = {}
        self._is_turning = False  # inside a loop that runs for each row, and is not compiled turn by turn
        self._outer_turns = 1  # the product of the lengths of the loops around this place that are so compiled
        self._turns = 0  # how many turns have been compiled

    def lower(self, body: Iterable[nodes.Node]) -> Node:
        return build.concat([self._statement(each) for each in body])

    def _statement(self, node: nodes.Node) -> Node:
        span = self._syntax.span(node)
        budget.spend(_STEPS_OF_A_STATEMENT, span)
        if isinstance(node, nodes.Output):
            return build.concat(map(self._output, node.nodes), span)
        if isinstance(node, nodes.Assign):
            with self._setting(node.target, node.node):
                return self._compute(lambda: self._assign(node.target, self._expressions.unread(node.node)), node, span)
        if isinstance(node, nodes.Macro):
            if _LOCAL in self._expressions.scope:
                raise unsupported("a macro inside a loop or a macro", span)
            self._expressions.scope[node.name] = OwnFunction(partial(self._call_macro, node, self._syntax))
            return build.EMPTY
        if isinstance(node, nodes.Include):
            return self._listed(node, self._included(node, span))
        if not isinstance(node, nodes.If | nodes.For):
            raise unsupported("a set with a body", span, "write {% set name = value %}")
        before = len(self.placeholders)
        text = self._if(node) if isinstance(node, nodes.If) else self._for(node)
        return self._listed(node, text) if len(self.placeholders) == before else text

    def _output(self, node: nodes.Expr) -> Node | str:
        if isinstance(node, nodes.TemplateData):
            budget.spend(1, characters=len(node.data))
            return node.data
        span, tag = self._syntax.span(node), self._syntax.tag_span(node)
        return self._listed(node, self._compute(lambda: text_of(self._expressions.value(node), span), node, tag))

    def _compute(self, make: Callable[[], Node], node: nodes.Node, span: Span) -> Node:
        return self._scope.compute(make, span, self._variables_behind(node))

    def _variables_behind(self, node: nodes.Node) -> list[Expansion]:
        names = (each.name for each in _names_in(node)) if self._behind else ()
        return [variable for name in names for variable in self._behind.get(name, ())]

    @contextmanager
    def _setting(self, target: nodes.Node, value: nodes.Node) -> Iterator[None]:
        """Notes which variables go into the names of `target`, so that a placeholder that shows one is traced."""
        reads, first = self._scope.current.reads, len(self._scope.current.reads)
        yield
        if found := [*self._variables_behind(value), *reads[first:]]:
            for each in _names_in(target):
                self._behind[each.name] = list(dict.fromkeys([*self._behind.get(each.name, ()), *found]))

    def _listed(self, node: nodes.Node, text: Node) -> Node:
        """A placeholder in a loop is listed with its first turn's text. One with no text of its own is not listed."""
        if not (self._is_turning or self._depth):
            span = self._syntax.tag_span(node)
            self.placeholders.setdefault(span, Placeholder(span, text))
        return text

    def _assign(self, target: nodes.Node, found: Value | UnreadName) -> Node:
        """Gives empty text, or the failure that the value is known to be."""
        span = self._syntax.span(target)
        if isinstance(target, nodes.Name):
            self._expressions.scope[target.name] = found
            return (
                model.settled(found, Type.TEXT) if isinstance(found, Node) and model.is_failure(found) else build.EMPTY
            )
        if not isinstance(target, nodes.Tuple):
            raise unsupported("setting a member", span)
        value = self._expressions.read(found)
        fits = model.settled(model.apply(_has_length, value, len(target.items), span), Type.TEXT, span)
        items = (model.apply(_item_at, value, index, span) for index in range(len(target.items)))
        return build.concat([fits, *map(self._assign, target.items, items)])

    @contextmanager
    def _block(self, names: Names) -> Iterator[Names]:
        """What a block sets is added to `names`, and is not seen after it."""
        outer = self._expressions.scope
        self._expressions.scope = outer.new_child(names)
        try:
            yield names
        finally:
            self._expressions.scope = outer

    @contextmanager
    def _inside(self, syntax: JinjaTree, scope: ChainMap[str, Value | UnreadName], span: Span) -> Iterator[None]:
        if self._depth >= limits.INCLUDE_DEPTH:
            raise LimitError(f"macros and includes nest deeper than the limit of {limits.INCLUDE_DEPTH}", span)
        expressions = self._expressions
        before = self._syntax, expressions.syntax, expressions.scope, self._depth
        self._syntax, expressions.syntax, expressions.scope, self._depth = syntax, syntax, scope, self._depth + 1
        try:
            yield
        finally:
            self._syntax, expressions.syntax, expressions.scope, self._depth = before

    def _call_macro(self, node: nodes.Macro, syntax: JinjaTree, call: Call, arguments: tuple[Value, ...]) -> Node:
        names = [each.name for each in node.args]
        required = len(names) - len(node.defaults)
        signature = ", ".join(names[:required]) + f"[, {', '.join(names[required:])}]"
        given: Names = dict(zip(call.bind(signature), arguments, strict=True))
        shared = list(takewhile(lambda each: _LOCAL not in each, reversed(self._expressions.scope.maps)))
        with self._inside(syntax, ChainMap(given | {_LOCAL: model.NOTHING}, *reversed(shared)), call.span):
            for name, default in zip(names[required:], node.defaults, strict=True):
                self._expressions.scope[name] = given.get(name) or self._expressions.value(default)
            return self.lower(node.body)

    def _included(self, node: nodes.Include, span: Span) -> Node:
        if node.ignore_missing or not node.with_context:
            raise unsupported("an include with ignore missing or without context", span)
        path = constant_text(model.text(self._expressions.value(node.template), span), "the file to include", span)
        with self._includes.open_file(path, span) as script:
            syntax = JinjaTree(Source(script.text, script.source.name))
            with self._inside(syntax, self._expressions.scope.new_child(), span):
                return self.lower(syntax.body)

    def _if(self, node: nodes.If) -> Node:
        branches: list[tuple[Node, Node, Names]] = []
        otherwise = node.else_
        for branch in (node, *node.elif_):
            condition = self._expressions.truth(branch.test)
            with self._block({}) as own:
                branches.append((condition, self.lower(branch.body if may_be(condition, True) else []), own))
            if not may_be(condition, False):
                otherwise = []
                break
        with self._block({}) as names:
            text = self.lower(otherwise)
        span = self._syntax.span(node)
        for condition, chosen, own in reversed(branches):
            text = build.select(condition, chosen, text)
            if condition.is_const:
                names = own if condition.value else names
                continue
            names = {
                name: choose_value(condition, self._set_in(own, name, span), self._set_in(names, name, span))
                for name in budget.metered(own | names, _STEPS_OF_A_STATEMENT, span)
            }
        self._expressions.scope.update(names)
        return text

    def _set_in(self, names: Names, name: str, span: Span) -> Value:
        """A name's value after a branch, which need not have set it."""
        if name in names:
            return self._expressions.read(names[name])
        return self._expressions.read(self._expressions.name(name, span), may_be_absent=True)

    def _for(self, node: nodes.For) -> Node:
        if node.else_ or node.recursive:
            raise unsupported("a for with else or recursive", self._syntax.tag_span(node))
        with self._setting(node.target, node.iter):
            items = collection(self._expressions.value(node.iter))
        return self._over(items, node)

    def _over(self, value: Value, node: nodes.For) -> Node:
        span = self._syntax.span(node.iter)
        if isinstance(value, model.Choice):
            return build.select(value.condition, self._over(value.chosen, node), self._over(value.other, node))
        if not isinstance(value, Mapping | Sequence):  # the body is compiled once, for items of any type
            if model.is_failure(text := _json_of_list(value, span)):
                return text
            value = JsonList(text, _OF_RECORDS)
        value = iterated(value, span)
        count = value.length.known
        if count is not None and (count <= MOST_UNROLLED or self._is_turning):
            return self._unrolled(value, count, node)
        return self._turning(value, node)

    def _passes(self, sequence: Sequence, index: Int, node: nodes.For) -> Node:
        """Whether an item passes the loop's `if`."""
        if (test := node.test) is None:
            return build.TRUE
        with self._block({_LOCAL: model.NOTHING}):
            self._assign(node.target, sequence.at(index, self._syntax.span(node.iter)))
            return self._expressions.truth(test)

    def _turn(self, sequence: Sequence, index: Int, loop: Loop, node: nodes.For) -> Node:
        self._turns += 1
        with self._block({"loop": loop, _LOCAL: model.NOTHING}):
            unpacked = self._assign(node.target, sequence.at(index, self._syntax.span(node.iter)))
            return build.concat([unpacked, self.lower(node.body)])

    def _unrolled(self, sequence: Sequence, count: int, node: nodes.For) -> Node:
        outer, self._outer_turns = self._outer_turns, self._outer_turns * count
        indexes = [Int.of(index) for index in budget.metered(range(count), _STEPS_OF_A_TURN)]
        tests = [self._passes(sequence, index, node) for index in indexes]
        places = list(accumulate((choose(test, 1, 0) for test in tests), initial=Int.of(0)))
        turns = []
        for index, test, place in zip(indexes, tests, places, strict=False):
            loop = Loop(place.compare("eq", 0), (place + 1).compare("eq", places[-1]), place.node, places[-1].node)
            text = self._turn(sequence, index, loop, node) if may_be(test, True) else build.EMPTY
            turns.append(build.select(test, text, build.EMPTY))
        self._outer_turns = outer
        return build.concat(turns, self._syntax.span(node))

    def _turning(self, sequence: Sequence, node: nodes.For) -> Node:
        """A loop that the engine runs. With an `if`, a first pass marks which items take a turn."""
        span, count = self._syntax.span(node.iter), sequence.length
        was_turning, self._is_turning, turns_before = self._is_turning, True, self._turns

        def mark(index: Int) -> Node:
            return build.select(self._passes(sequence, index, node), const("1"), const("0"))

        marks = join_at_run_time(count, mark, span) if node.test else None

        def turn(index: Int) -> Node:
            text = self._turn(sequence, index, _loop_at(index, count, marks, span), node)
            return build.select(self._passes(sequence, index, node), text, build.EMPTY)

        joined = join_at_run_time(count, turn, span)
        self._is_turning = was_turning
        if joined.op is not Op.JOIN_RANGE:
            return joined
        most = limits.RANGE_LENGTH // (self._outer_turns * (self._turns - turns_before))
        cause = f"the loops take more than the limit of {limits.RANGE_LENGTH:,} turns"
        last = (count - 1).unless(count.compare("gt", most), cause, span).node
        if model.is_failure(last):
            return model.settled(last, Type.TEXT)
        return build.remake(joined, (joined.args[0], last, *joined.args[2:]))


def _names_in(node: nodes.Node) -> Iterable[nodes.Name]:
    return [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)


def _loop_at(index: Int, count: Int, marks: Node | None, span: Span) -> Loop:
    if marks is None:
        return Loop(index.compare("eq", 0), index.compare("eq", count - 1), index.node, count.node)
    first, last = (index.compare("eq", Int(build.find(marks, const("1"), last=each))) for each in (False, True))
    earlier, length = (
        Int(build.length(texts.replace(each, "0", "")))
        for each in (build.substring(marks, const(0), index.node), marks)
    )
    # Each turn counts the marks before it anew, so very many would take quadratic time.
    cause = f"a loop with an if can number at most {limits.LIST_LENGTH:,} items"
    earlier = earlier.unless(count.compare("gt", limits.LIST_LENGTH), cause, span)
    return Loop(first, last, earlier.node, length.node)


@model.giving(Type.TEXT)
def _json_of_list(value: Value, span: Span) -> Node:
    if isinstance(value, JsonList) and value.part == "item":
        return value.json
    return to_json(iterated(value, span, LIST_HINT), span)


def _has_length(value: Value, count: int, span: Span) -> Node:
    if not isinstance(value, Sequence):
        raise model.wrong_type("only a list can be given to several names", value, span)
    failure = build.fail(f"the list does not have one item for each of the {count} names", span=span)
    return build.select(value.length.compare("eq", count), build.EMPTY, failure)


def _item_at(value: Value, index: int, span: Span) -> Value:
    return value.at(Int.of(index), span) if isinstance(value, Sequence) else model.NOTHING
