"""Tells whether a template has an answer for a null cell, as `{ref or 'none'}` has and `{ref}` has not."""

from __future__ import annotations

from enum import Enum, auto

from stampmill.compiler.tree import Node, postorder
from stampmill.ops.table import Op
from stampmill.ops.values import Function


class _Known(Enum):
    """What is known of a node's value while one column is null."""

    NULL = auto()
    MAYBE_NULL = auto()
    TRUE = auto()
    FALSE = auto()
    VALUE = auto()


_NULLS = (_Known.NULL, _Known.MAYBE_NULL)


def allows_null(tree: Node, name: str) -> bool:
    """Whether the column's null never reaches the text, whatever the other columns hold."""
    known: dict[Node, _Known] = {}
    for node in postorder([tree]):
        known[node] = _known(node, [known[arg] for arg in node.args], name)
    return known[tree] not in _NULLS


def _known(node: Node, args: list[_Known], name: str) -> _Known:
    match node.op:
        case Op.COLUMN if node.column.name == name:
            return _Known.NULL
        case Op.COLUMN | Op.LATE:  # their arguments are used only sometimes
            return _Known.MAYBE_NULL if any(arg in _NULLS for arg in args) else _Known.VALUE
        case Op.CONST if isinstance(node.value, bool):
            return _Known.TRUE if node.value else _Known.FALSE
        case Op.IS_NULL if node.attribute:
            return _Known.TRUE if args[0] is _Known.NULL else _Known.VALUE
        case Op.CALL if node.attribute_as(Function).takes_missing:
            return _Known.VALUE
        case Op.NOT if args[0] in (_Known.TRUE, _Known.FALSE):
            return _Known.FALSE if args[0] is _Known.TRUE else _Known.TRUE
        case Op.BY_TYPES:
            return args[0]
        case Op.SELECT if args[0] in (_Known.TRUE, _Known.FALSE):
            return args[1] if args[0] is _Known.TRUE else args[2]
        case Op.SELECT if args[0] is _Known.VALUE and args[1] is args[2]:
            return args[1]
        case Op.SELECT if args[0] is not _Known.NULL:
            return _Known.MAYBE_NULL if any(arg in _NULLS for arg in args) else _Known.VALUE
    return next((each for each in _NULLS if each in args), _Known.VALUE)
