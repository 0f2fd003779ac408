"""Finds the values beneath a bound template's text, such as a cell and the local day.

Rows that agree on all these keys have the same text, or fail alike. So rows can be grouped by them, and the text be
written once for each group. Rows that differ in a key may still have the same text.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from stampmill.compiler import dates
from stampmill.compiler.tree import Node, postorder, preorder
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import Type
from stampmill.time import civil
from stampmill.time.patterns import FieldKind
from stampmill.time.patterns.fields import FIELD_UNITS, WALL_VALUES

_KEY_TYPES = frozenset([Type.TEXT, Type.INT, Type.BOOL])


def steady_for(kind: FieldKind) -> int:
    unit = FIELD_UNITS[kind].value if kind in WALL_VALUES else 1
    return civil.DAY if unit >= civil.DAY else min(unit, civil.HOUR)


class Key(NamedTuple):
    node: Node
    unit: int = 1  # for a wall time, the period that counts, such as the milliseconds of a day


def keys_of(roots: Sequence[Node]) -> list[Key]:
    """Each key is a text, an integer or a boolean. Where nothing is known of a node, it is its own key."""
    is_costly: dict[Node, bool] = {}
    for node in postorder(roots):
        is_own = node.op.has(Trait.COSTLY) and node.op is not Op.FAIL
        is_costly[node] = is_own or any(is_costly[arg] for arg in node.args)

    def is_opened(node: Node) -> bool:
        if not all(arg.is_const or arg.type in _KEY_TYPES for arg in node.args):
            return False
        if node.op is Op.SELECT:  # a key is computed for every row, but a branch's costly ops only for some
            return not any(is_costly[branch] for branch in node.args[1:])
        # These add nothing to their arguments. Any other op may give few values for many, as `id % 16` does.
        return node.op in (Op.CONCAT, Op.NUMBER, Op.ESCAPE, Op.PASSES, Op.NOT, Op.FAIL)

    keys: list[Key] = []
    units: dict[tuple[Node, ...], int] = {}  # by instant and zone
    for node in preorder(roots, lambda node: node.args if is_opened(node) else ()):
        if node.op is Op.FORMAT and all(field.kind in WALL_VALUES for field in node.pattern.fields):
            steady = [steady_for(field.kind) for field in node.pattern.fields]
            units[node.args] = min([units.get(node.args, civil.DAY), *steady])
        elif not (node.is_const or is_opened(node)):
            keys.append(Key(node))
    periods = [Key(dates.wall(at, zone), unit) for (at, zone), unit in units.items()]
    return [key for key in (*keys, *periods) if not key.node.is_const]
