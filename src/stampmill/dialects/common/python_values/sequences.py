"""Lists, tuples, ranges and the parts of a split text."""

from __future__ import annotations

from collections import abc
from collections.abc import Callable
from functools import reduce
from typing import ClassVar

from stampmill import limits
from stampmill.compiler import budget, build, texts
from stampmill.compiler.build import const
from stampmill.compiler.guard import ONE_WORD
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.common.python_values.model import Numeral, Object, Undefined, Value
from stampmill.dialects.common.python_values.writing import text_of
from stampmill.errors import LimitError, Span, TemplateError
from stampmill.frozen import frozen
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type

LONGEST_RANGE = 100_000  # Jinja's sandbox refuses a longer one
MOST_UNROLLED = 1000  # turns of a loop that are compiled one by one
_REPR = Function("repr", repr, Type.TEXT)


@frozen(eq=False)
class Container(Object):
    @property
    def length(self) -> Int:
        raise NotImplementedError

    def truth(self) -> Node:
        return self.length.compare("gt", 0)

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        return None if isinstance(other, Container) else model.equality(symbol, build.FALSE)


@frozen(eq=False)
class Sequence(Container):
    description: ClassVar[str] = "a list"

    def at(self, index: Int, span: Span) -> Value:
        """The item at an index from 0 that is known to be inside."""
        raise NotImplementedError

    def text(self, span: Span) -> Node:
        return build.concat(["[", self.joined(const(", "), span, representation), "]"], span)

    def item(self, index: Int, span: Span) -> Value:
        place = choose(index.compare("lt", 0), index + self.length, index)
        is_inside = build.both(place.compare("ge", 0), place.compare("lt", self.length))
        outside = Undefined("the list has no item at this index", span)
        if is_inside.is_const and not is_inside.value:
            return outside
        return model.choose(is_inside, self.at(place, span), outside)

    def sliced(self, start: Int | None, end: Int | None, step: int) -> Sequence:
        least, most = (Int.of(0), self.length) if step > 0 else (Int.of(-1), self.length - 1)
        first, stop = (
            default if bound is None else choose(bound.compare("lt", 0), bound + self.length, bound).at_least(least)
            for bound, default in zip((start, end), (least, most) if step > 0 else (most, least), strict=True)
        )
        first, stop = first.at_most(most), stop.at_most(most)
        count = (-((first - stop) // step)).at_least(0).node
        if isinstance(self, Slice):
            return Slice(count, self.base, (Int(self.start) + first * self.step).node, self.step * step)
        return Slice(count, self, first.node, step)

    def joined(self, separator: Node, span: Span, write: Callable[[Value, Span], Node] = text_of) -> Node:
        def piece(index: Int) -> Node:
            before = build.select(index.compare("eq", 0), build.EMPTY, separator)
            return build.concat([before, write(self.at(index, span), span)], span)

        return join_turns(self.length, piece, span)

    def any(self, test: Callable[[Value], Node], span: Span) -> Node:
        if (count := self.length.known) is not None and count <= MOST_UNROLLED:
            tests = (test(self.at(Int.of(index), span)) for index in range(count))
            return reduce(build.either, tests, build.FALSE)
        marks = join_turns(self.length, lambda k: build.select(test(self.at(k, span)), const("1"), build.EMPTY), span)
        return build.compare("ne", marks, build.EMPTY)


@frozen(eq=False)
class Items(Sequence):
    """A list or a tuple whose items are written out."""

    items: abc.Sequence[Value]
    is_tuple: bool = False
    depth: int = 1

    @staticmethod
    def of(items: tuple[Value, ...], span: Span, *, is_tuple: bool = False) -> Items:
        budget.spend(len(items), span)
        depth = 1 + max(map(_depth, items), default=0)
        if depth > limits.NESTING:
            raise LimitError(f"lists nest deeper than the limit of {limits.NESTING}", span)
        return Items(items, is_tuple, depth)

    @property
    def length(self) -> Int:
        return Int.of(len(self.items))

    def at(self, index: Int, span: Span) -> Value:
        if index.known is None:
            return self._among(index, 0, len(self.items))
        return self.items[index.known] if index.known < len(self.items) else Undefined("the list is too short", span)

    def _among(self, index: Int, start: int, stop: int) -> Value:
        if stop - start == 1:
            return self.items[start]
        middle = (start + stop) // 2
        return model.choose(
            index.compare("lt", middle), self._among(index, start, middle), self._among(index, middle, stop)
        )

    def sliced(self, start: Int | None, end: Int | None, step: int) -> Sequence:
        if not self.items:
            return self
        if any(bound and bound.known is None for bound in (start, end)):
            return super().sliced(start, end, step)
        first, stop = (None if bound is None else bound.known for bound in (start, end))
        return Items(self.items[first:stop:step], self.is_tuple, self.depth)

    def item(self, index: Int, span: Span) -> Value:
        return super().item(index, span) if self.items else Undefined("the list is empty", span)

    def joined(self, separator: Node, span: Span, write: Callable[[Value, Span], Node] = text_of) -> Node:
        pieces = [piece for item in self.items for piece in (separator, write(item, span))]
        return build.concat(pieces[1:], span)

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        if symbol == "+" and isinstance(other, Items) and self.is_tuple is other.is_tuple:
            return Items.of((*self.items, *other.items), span, is_tuple=self.is_tuple)
        return super().operate(symbol, other, is_left, span)

    def text(self, span: Span) -> Node:
        opener, closer = ("(", ",)" if len(self.items) == 1 else ")") if self.is_tuple else ("[", "]")
        return build.concat([opener, self.joined(const(", "), span, representation), closer], span)


def _depth(value: Value) -> int:
    budget.spend(1)
    if isinstance(value, model.Choice):
        return max(_depth(value.chosen), _depth(value.other))
    return _depth(value.base) if isinstance(value, Slice) else value.depth if isinstance(value, Items) else 0


@frozen(eq=False)
class Sized(Sequence):
    """A sequence that knows its length. By itself, it is a nested cell of which nothing else was read."""

    count: Node

    @property
    def length(self) -> Int:
        return Int(self.count)


@frozen(eq=False)
class Slice(Sized):
    base: Sequence
    start: Node
    step: int

    def at(self, index: Int, span: Span) -> Value:
        return self.base.at(Int(self.start) + index * self.step, span)

    def text(self, span: Span) -> Node:
        if isinstance(self.base, Range) or (isinstance(self.base, Items) and self.base.is_tuple):
            return Object.text(self, span)
        return super().text(span)


@frozen(eq=False)
class Range(Sized):
    description: ClassVar[str] = "a range"
    start: Node
    step: Node

    def at(self, index: Int, span: Span) -> Value:
        return (Int(self.start, span) + index * Int(self.step, span)).node

    def text(self, span: Span) -> Node:
        return Object.text(self, span)


def make_range(start: Int, stop: Int, step: Int, span: Span) -> Range:
    count = (-((start - stop) // step)).at_least(0)
    count = count.unless(count.compare("gt", LONGEST_RANGE), f"a range holds at most {LONGEST_RANGE:,} numbers", span)
    return Range(
        count.unless(step.compare("eq", 0), "the step of a range cannot be 0", span).node, start.node, step.node
    )


@frozen(eq=False)
class Parts(Sized):
    """`whole.split(separator)`."""

    whole: Node
    separator: Node | None

    def at(self, index: Int, span: Span) -> Value:
        return texts.split_part(self.whole, self.separator, index.node, span)

    def item(self, index: Int, span: Span) -> Value:
        """The search itself tells whether there is such a part, so the parts are not counted."""
        part, sought = texts.split_part(self.whole, self.separator, index.node, span), [self.whole, index.node]
        if self.separator and not (self.separator.is_const and self.separator.value):
            return super().item(index, span)
        is_outside = reduce(build.both, map(build.succeeds, sought), build.negation(build.succeeds(part)))
        return model.choose(is_outside, Undefined("the list has no item at this index", span), part)

    def joined(self, separator: Node, span: Span, write: Callable[[Value, Span], Node] = text_of) -> Node:
        if not (write is not representation and self.separator and self.separator.is_const and self.separator.value):
            return super().joined(separator, span, write)
        if not (separator.is_const and separator.value and ONE_WORD.objection(separator.value)):
            return texts.replace(self.whole, self.separator, separator, span)

        # The guard would take this separator for the record's text. Apart, each item is judged in its own place.
        def later(index: Int) -> Node:
            return build.concat([separator, text_of(self.at(index + 1, span), span)], span)

        return build.concat([text_of(self.at(Int.of(0), span), span), join_turns(self.length - 1, later, span)], span)


def split(whole: Node, separator: Node | None, span: Span) -> Sequence:
    if whole.is_const and (separator is None or (separator.is_const and separator.value)):
        return Items.of(tuple(map(const, whole.value.split(separator and separator.value))), span)
    count = Int(texts.part_count(whole, separator, span))
    # Each part is found by a search from the start, so a loop over very many would take quadratic time.
    cause = f"the text has more than the limit of {limits.LIST_LENGTH:,} parts"
    return Parts(count.unless(count.compare("gt", limits.LIST_LENGTH), cause, span).node, whole, separator)


@model.giving(Type.TEXT)
def representation(value: Node | Object, span: Span) -> Node:
    """What `repr` gives, which is how an item of a list is written."""
    if isinstance(value, Node):
        return build.call(_REPR, value, span=span) if value.type is Type.TEXT else text_of(value, span)
    if isinstance(value, Container | model.Nothing) or (isinstance(value, Numeral) and value.is_integer):
        return value.text(span)
    raise model.wrong_type("a list that is written out must hold text or numbers", value, span, "use the filter join")


@frozen(eq=False)
class Zipped(Sequence):
    """A view of some lists: each item is what `combine` makes of their items at that index."""

    lists: tuple[Sequence, ...]
    combine: Callable[[tuple[Value, ...]], Value]
    is_list: bool = False

    @property
    def length(self) -> Int:
        return self.lists[0].length

    def at(self, index: Int, span: Span) -> Value:
        return self.combine(tuple(each.at(index, span) for each in self.lists))

    def text(self, span: Span) -> Node:
        return super().text(span) if self.is_list else Object.text(self, span)


def join_turns(count: Int, body: Callable[[Int], Node], span: Span) -> Node:
    """The texts `body(0)` to `body(count - 1)`, joined."""
    if count.known is not None and count.known <= MOST_UNROLLED:
        return build.concat((body(Int.of(index)) for index in range(count.known)), span)
    return join_at_run_time(count, body, span)


def join_at_run_time(count: Int, body: Callable[[Int], Node], span: Span) -> Node:
    if model.is_failure(count.node):
        return model.settled(count.node, Type.TEXT)
    joined = build.join_range(const(0), (count - 1).node, lambda index: body(Int(index, span)), "", span=span)
    turning = {joined.args[2]}
    for node in postorder([joined.args[3]]):
        if not turning.isdisjoint(node.args):
            turning.add(node)
            if node.op is Op.JOIN_RANGE:
                hint = f"give one of them a constant length of at most {MOST_UNROLLED:,}"
                raise TemplateError("two loops whose lengths vary by row cannot nest", node.span, hint=hint)
    return joined
