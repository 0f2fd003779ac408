"""A template as a list of segments: literal text, date fields, variables, and opaque stretches that are none of these.

`/@{region}@/@{dateformat("yyyy-MM")}@` is the text `/`, the variable `region`, the text `/`, a year, the text `-` and a
month. `split` gives just that list, which is what reading a text back needs. `Segments` also looks inside the opaque
stretches, since a wrong pattern is as wrong inside a function.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from stampmill.compiler.tree import Node, SubtreeNumbers, postorder
from stampmill.errors import Span
from stampmill.frozen import frozen
from stampmill.ops.table import Op, Trait
from stampmill.time.patterns import Field, FieldKind, Pattern, narrowed
from stampmill.time.patterns.fields import EPOCH_UNITS

_USUAL_ITEMS = 20  # in a pattern


@frozen(eq=False)
class TextSegment:
    """Literal text. `format` is the op whose pattern holds it, if one does."""

    text: str
    format: Node | None
    is_shown: bool  # False for a segment that only a function sees, so that it may not appear in the text


@frozen(eq=False)
class DateSegment:
    """One field of an instant: a field of a pattern, a number such as Oozie's YEAR, or an epoch count."""

    field: Field
    node: Node
    instant: Node
    zone: Node
    clock: int  # a number that the fields of the same instant in the same zone share
    is_shown: bool

    @property
    def kind(self) -> FieldKind:
        return self.field.kind

    @property
    def is_epoch(self) -> bool:
        return self.kind in EPOCH_UNITS

    @property
    def pattern(self) -> Pattern | None:
        """The pattern that holds the field, if one does."""
        return self.node.pattern if self.node.op is Op.FORMAT else None

    @property
    def span(self) -> Span | None:
        if self.pattern is None:
            return self.node.span
        return narrowed(self.node.span, self.pattern.text, self.field.start, self.field.end)


@frozen(eq=False)
class VariableSegment:
    """A record's cell. A variable that has a value at compile time is literal text."""

    node: Node
    is_shown: bool

    @property
    def name(self) -> str:
        return self.node.column.name


@frozen(eq=False)
class OpaqueSegment:
    """Text that `node` computes, of which nothing is known."""

    node: Node


Segment = TextSegment | DateSegment | VariableSegment | OpaqueSegment


def split(tree: Node) -> list[Segment]:
    """The segments whose texts, joined, are the template's text before any escaping."""
    return list(_Splitter(tree, looks_inside=False).segments())


class Segments:
    """The segments of a template, with those inside its functions and branches.

    Each argument or branch of an opaque stretch is listed between two OpaqueSegments of that stretch.
    """

    def __init__(self, tree: Node) -> None:
        self.nodes = postorder([tree])
        self.items = list(_Splitter(tree, looks_inside=True).segments())
        self.dates = [item for item in self.items if isinstance(item, DateSegment)]
        self.kinds = frozenset(date.kind for date in self.dates)
        self.uses_time = any(node.op in (Op.AT, Op.NEIGHBOUR) for node in self.nodes)

    def by_clock(self) -> list[list[DateSegment]]:
        """The date fields, in one list for each instant and zone."""
        groups: dict[int, list[DateSegment]] = {}
        for date in self.dates:
            groups.setdefault(date.clock, []).append(date)
        return list(groups.values())


def _continues_pattern(date: DateSegment, last: DateSegment) -> bool:
    """A pattern shows one time, even if it was cut into several ops that read that time in different forms."""
    if not (date.pattern and last.pattern and date.node.span):
        return False
    is_same_pattern = (date.node.span, date.pattern.text) == (last.node.span, last.pattern.text)
    return is_same_pattern and last.field.start < date.field.start


_Pending = OpaqueSegment | tuple[Node, bool]  # a node comes with whether it is shown


class _Splitter:
    def __init__(self, tree: Node, *, looks_inside: bool) -> None:
        self._tree, self._looks_inside = tree, looks_inside
        self._numbers = SubtreeNumbers([tree])
        self._clocks: dict[tuple[int, int], int] = {}
        # Subtrees are shared, and opening a large one at each use could take for ever. Its later uses are opaque.
        self._opened: set[Node] = set()
        self._last_date: DateSegment | None = None

    def segments(self) -> Iterator[Segment]:
        stack: list[_Pending] = [(self._tree, True)]
        while stack:
            pending = stack.pop()
            if isinstance(pending, OpaqueSegment):
                yield pending
            elif leaves := self._leaves(*pending):
                yield from leaves
            else:
                stack += reversed(self._open(*pending))

    def _leaves(self, node: Node, is_shown: bool) -> list[Segment]:
        """The segments of a node whose arguments need no look, or nothing."""
        if node.is_const and isinstance(node.value, str):
            return [TextSegment(node.value, None, is_shown)]
        if node.op is Op.COLUMN:
            return [VariableSegment(node, is_shown)]
        if node.is_const or node in self._opened or node.op.has(Trait.READS_RECORD):
            return [OpaqueSegment(node)]
        if node.op is Op.FORMAT:
            if len(node.pattern.items) > _USUAL_ITEMS:
                self._opened.add(node)
            return [
                TextSegment(item, node, is_shown) if isinstance(item, str) else self._date(item, node, node, is_shown)
                for item in node.pattern.items or [""]
            ]
        number, width = (node.args[0], max(1, node.attribute_as(int))) if node.op is Op.NUMBER else (node, 1)
        if number.op is Op.FIELD and number.args[0].op is Op.WALL:
            return [self._date(Field(number.attribute_as(FieldKind), width), number, number.args[0], is_shown)]
        if number.op is Op.EPOCH:
            return [self._date(Field(FieldKind.EPOCH_MILLISECOND, width), number, number, is_shown)]
        return []

    def _date(self, field: Field, node: Node, reader: Node, is_shown: bool) -> DateSegment:
        """`reader` is the op whose arguments are the instant and the zone."""
        instant, zone = reader.args
        clock = self._clocks.setdefault((self._numbers[instant], self._numbers[zone]), len(self._clocks))
        date, last = DateSegment(field, node, instant, zone, clock, is_shown), self._last_date
        self._last_date = replace(date, clock=last.clock) if last and _continues_pattern(date, last) else date
        return self._last_date

    def _open(self, node: Node, is_shown: bool) -> list[_Pending]:
        opaque = OpaqueSegment(node)
        if node.op is Op.BY_TYPES:
            return [(node.args[0], is_shown)]
        if not (self._looks_inside or node.op in (Op.CONCAT, Op.GUARDED, Op.TRUSTED, Op.SPACED)):
            return [opaque]
        if len(node.args) != 1 or node.args[0].op is not Op.COLUMN:
            self._opened.add(node)
        if node.op.has(Trait.SHOWS_ARGUMENTS):
            return [(arg, is_shown) for arg in node.args]
        shown = {Op.SELECT: node.args[1:], Op.JOIN_RANGE: node.args[3:], Op.FAIL: ()}.get(node.op)
        inside: list[_Pending] = [opaque]
        for arg in node.args if shown is None else shown:
            inside += [(arg, is_shown and shown is not None), opaque]
        return inside
