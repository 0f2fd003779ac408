"""Values that depend on the types of columns, for the dialects in which a cell keeps its type.

Such a value is the op `by_types`. Its first argument is a draft: the tree that it has if all of its columns hold text.
Passes that run without records look at the draft, and binding replaces it only if a column has another type.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stampmill.compiler import budget
from stampmill.compiler.build import Late
from stampmill.compiler.schema import TEXT, Key, Kind
from stampmill.compiler.tree import Node
from stampmill.errors import Span
from stampmill.ops.table import Op


class Cell(NamedTuple):
    """A column as binding found it. `stored` is what the engine reads: for a time, its count of `kind.scale`."""

    kind: Kind
    stored: Node
    depth: int = 0  # how many steps of the column's path led to it
    fits: tuple[tuple[Key, Node], ...] = ()  # for each step that some rows lack, how it fits each row


def draft_cell(column: Node) -> Cell:
    return Cell(TEXT, column, column.column.depth if column.op is Op.COLUMN else 0)


def by_types(
    maker: Callable[[Sequence[Cell | None]], Node],
    draft: Node,
    columns: Sequence[Node],
    others: Sequence[Node] = (),
    span: Span | None = None,
) -> Node:
    """`maker` is given a Cell for each column, or None if the column's default stands in.

    It must pickle, and give a tree of the draft's type. `others` are the other trees that it builds on.
    """
    args = (draft, *columns, *others)
    budget.spend(len(args), span)
    nullable = any(arg.nullable for arg in args)
    return Node(Op.BY_TYPES, draft.type, args, Late(maker, len(columns)), span or draft.span, nullable)
