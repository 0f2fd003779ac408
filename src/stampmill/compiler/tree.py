"""The typed tree. Subtrees are shared and may be deep, so every pass walks it once, without recursion."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Hashable, Iterable, Reversible, Sequence
from dataclasses import field, replace
from operator import attrgetter
from typing import Any, TypeVar

from stampmill.compiler import budget
from stampmill.compiler.schema import Key, Path, path_name
from stampmill.errors import Span
from stampmill.frozen import frozen
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import Type
from stampmill.time.patterns import Pattern

_T = TypeVar("_T")
_Result = TypeVar("_Result")
_STEPS_OF_A_VISIT = 2


@frozen(slots=True)
class ColumnName:
    name: str
    ignore_case: bool
    optional: bool
    hint: str | None
    path: Path  # the column, and any steps into it
    depth: int = 0  # `name` has so many of the steps; the others may also be an index of text or a field of a time

    @property
    def root(self) -> str:
        return str(self.path[0])

    def inside(self, key: Key, is_sure: bool) -> ColumnName:
        path = (*self.path, key)
        return (
            replace(self, name=path_name(path), path=path, depth=len(self.path))
            if is_sure
            else replace(self, path=path)
        )


@frozen(slots=True)
class Variable:
    """The variable that a text came from. It never holds the value."""

    name: str
    is_secret: bool = False
    is_blank: bool = False  # the caller gave it blank text
    span: Span | None = None  # where a blank one was read


@frozen(slots=True, eq=False)
class Provenance:
    """What folding would forget of a node. It changes no result: only masking and the guard read it."""

    variables: tuple[Variable, ...] = ()  # all of the node lies in the value of each, and the innermost is first
    pieces: tuple[str | Node, ...] = ()  # the constant was joined from these
    inputs: tuple[Node, ...] = ()  # the node was computed from these
    has_blank: bool = False  # it or one of its pieces is a blank variable


@frozen(slots=True, eq=False)
class Node:
    """An op over arguments. Make one with `build` or `dates`, which check types and fold."""

    op: Op
    type: Type
    args: tuple[Node, ...] = field(default=(), repr=False)
    attribute: object = None  # what it is for each op stands in the table of ops
    span: Span | None = field(default=None, repr=False)
    nullable: bool = False  # whether the language can make it null; a null cell can reach any node
    held: frozenset[Type] = frozenset()  # the types that an `any` can hold
    provenance: Provenance | None = field(default=None, repr=False)  # None unless a variable went into it

    @property
    def is_const(self) -> bool:
        return self.op is Op.CONST

    @property
    def is_null(self) -> bool:
        """Whether it is the language's null in every row."""
        return self.op is Op.CONST and self.attribute is None

    @property
    def parts(self) -> tuple[Node, ...]:
        """The texts that a join is made of. Any other node is its own one part."""
        return self.args if self.op is Op.CONCAT else (self,)

    @property
    def value(self) -> Any:
        """A constant's value."""
        assert self.is_const
        return self.attribute

    @property
    def column(self) -> ColumnName:
        return self.attribute_as(ColumnName)

    @property
    def pattern(self) -> Pattern:
        return self.attribute_as(Pattern)

    def attribute_as(self, expected: builtins.type[_T]) -> _T:
        assert isinstance(self.attribute, expected), f"the attribute of {self.op} is no {expected.__name__}"
        return self.attribute


_arguments: Callable[[Any], Sequence[Any]] = attrgetter("args")


def with_sources(node: Node) -> Sequence[Node]:
    """A node's arguments, and the nodes that were folded into it."""
    if (provenance := node.provenance) is None:
        return node.args
    return (*node.args, *provenance.inputs, *(piece for piece in provenance.pieces if isinstance(piece, Node)))


def variables_in(*roots: Node) -> list[Variable]:
    """Every variable that went into the trees."""
    return [each for node in postorder(roots, with_sources) if node.provenance for each in node.provenance.variables]


def needed_columns(*roots: Node) -> dict[str, Node]:
    """The columns without which the trees cannot be bound."""
    nodes = postorder(roots, lambda node: () if node.op.has(Trait.READS_RECORD) else node.args)
    return {node.column.root: node for node in nodes if node.op is Op.COLUMN and not node.args}


def postorder(roots: Iterable[_T], children: Callable[[_T], Sequence[_T]] = _arguments) -> list[_T]:
    """Every item of any graph once, after its children, from left to right."""
    ordered: list[_T] = []
    seen: set[_T] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(children(node)))
    budget.spend(_STEPS_OF_A_VISIT * len(ordered))
    return ordered


def preorder(roots: Iterable[_T], children: Callable[[_T], Reversible[_T]]) -> list[_T]:
    """Every item of any graph once, before its children, from left to right."""
    seen: dict[_T, None] = {}
    stack = list(roots)[::-1]
    while stack:
        if (item := stack.pop()) not in seen:
            seen[item] = None
            inside = list(reversed(children(item)))
            budget.spend(_STEPS_OF_A_VISIT + len(inside))
            stack += inside
    return list(seen)


def rewrite(
    roots: Sequence[_T],
    change: Callable[[_T, tuple[_Result, ...]], _Result],
    children: Callable[[_T], Sequence[_T]] = _arguments,
    known: dict[_T, _Result] | None = None,
) -> list[_Result]:
    """Works any graph out from the leaves up. `change` is given each item and the results for its children.

    `known` gathers the results, and what it holds already is not entered again.
    """
    done = {} if known is None else known
    for node in postorder(roots, children if known is None else lambda node: () if node in done else children(node)):
        if node not in done:
            done[node] = change(node, tuple([done[child] for child in children(node)]))
    return [done[root] for root in roots]


def node_key(node: Node, arguments: tuple[Hashable, ...]) -> Hashable:
    """A key that nodes share if they compute the same. `arguments` are such keys for the node's arguments."""
    attribute = node.attribute
    if node.is_const:  # 1, 1.0 and True are equal in Python, and so are 0.0 and -0.0
        attribute = (type(attribute), repr(attribute) if isinstance(attribute, float | list | dict) else attribute)
    return node.op, node.type, attribute, arguments


class SubtreeNumbers:
    """Gives equal subtrees the same number."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self._numbers: dict[Node, int] = {}
        self._keys: dict[Hashable, int] = {}
        for node in postorder(roots):
            key = node_key(node, tuple([self._numbers[arg] for arg in node.args]))
            self._numbers[node] = self._keys.setdefault(key, len(self._keys))
        self._roots = tuple([self._numbers[root] for root in roots])

    def __getitem__(self, node: Node) -> int:
        return self._numbers[node]

    @property
    def key(self) -> Hashable:
        """A key that equal lists of roots share."""
        return tuple(self._keys), self._roots
