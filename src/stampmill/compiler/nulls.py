"""Tells whether a template has an answer for a null cell, as `{ref or 'none'}` has and `{ref}` has not."""

from __future__ import annotations

from enum import IntEnum, auto

from stampmill.compiler.tree import Node, postorder
from stampmill.ops.table import Op
from stampmill.ops.values import Function


class _Effect(IntEnum):
    """What one column's null does to a node."""

    NONE = auto()
    TESTED = auto()  # the node's value comes from a test for that null
    NULL = auto()


def allows_null(tree: Node, name: str) -> bool:
    """Whether each use of the column that can reach the text is behind a test for its null."""
    effects: dict[Node, _Effect] = {}
    for node in postorder([tree]):
        is_own = node.op is Op.COLUMN and node.column.name == name
        effects[node] = _Effect.NULL if is_own else _effect_on(node, [effects[arg] for arg in node.args])
    return effects[tree] is not _Effect.NULL


def _effect_on(node: Node, args: list[_Effect]) -> _Effect:
    if node.op is Op.BY_TYPES:  # its other arguments only tell the columns' types
        return args[0]
    if node.op is Op.SELECT and node.args[1] is not node.args[2] and args[0] is _Effect.TESTED:
        return _Effect.TESTED
    strongest = max(args, default=_Effect.NONE)
    takes_null_cell = node.op is Op.CALL and node.attribute_as(Function).takes_missing
    is_test = takes_null_cell or (node.op is Op.IS_NULL and node.attribute)
    return min(strongest, _Effect.TESTED) if is_test else strongest
