"""Finds the texts that depend only on a local day, or on the minute of the day, such as an ISO week or last month.

Each becomes the op `tabulated`, whose kernel works it out once for each day or minute, and then looks it up.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.keys import steady_for
from stampmill.compiler.lower import lower, shared
from stampmill.compiler.program import Input
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.engine.assembly import stamp_positions
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import Function, Type
from stampmill.time import civil
from stampmill.time.patterns import FieldKind
from stampmill.time.zones import NAIVE, UTC

# A `clock` is a midnight that depends only on the day, plus the wall time's own time of day.
Period = Literal["day", "minute", "clock"]
_WALL = Node(Op.INPUT, Type.INT, (), Input("parent"))
_WALL_AS_INSTANT = Node(Op.INSTANT, Type.INSTANT, (_WALL,), (1, 1))
_MOST_TABLES = 16  # each takes up to a few megabytes, in each thread
_LONGEST_LITERAL = 16  # that a table takes in


class _Periodic(NamedTuple):
    source: tuple[Node, ...]  # the instant and the zone whose wall time it follows
    period: Period
    body: Node  # the same value, computed from that wall time alone


def tabulated(roots: Sequence[Node]) -> list[Node] | None:
    """Trees that give the same texts with tables, or None if no table would gain."""
    if not any(node.op is Op.WALL or _has_slow_field(node) for node in postorder(roots)):
        return None
    roots, known, tables = shared(rewrite(roots, _field_by_field)), dict[Node, _Periodic](), list[Node]()
    for node in postorder(roots):
        if found := _periodic(node, known):
            known[node] = found
    texts = {node for node in known if node.type is Type.TEXT and node.op is not Op.FAIL}

    def looked_up(run: list[Node]) -> list[Node]:
        found = [known[piece] for piece in run if piece in known]
        is_stamp = (_WALL_AS_INSTANT in each.body.args and not _has_slow_field(each.body) for each in found)
        if len(tables) == _MOST_TABLES or all(is_stamp):  # a stamp's digits come from tables already
            return run
        body = lower([Node(Op.CONCAT, Type.TEXT, tuple(known[each].body if each in known else each for each in run))])
        source, period, _ = found[0]
        tables.append(Node(Op.TABULATED, Type.TEXT, (Node(Op.WALL, Type.INT, source),), (body, period == "day")))
        return tables[-1:]

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is Op.CONCAT:
            changed = dict(zip(children(node), args, strict=True))
            pieces = [changed.get(piece, piece) for run in _runs(node.args, known) for piece in looked_up(run)]
            return replace(node, args=tuple(pieces))
        return looked_up([node])[0] if node in texts else replace(node, args=args)

    def children(node: Node) -> Sequence[Node]:
        if node.op is Op.CONCAT:
            return [arg for arg in node.args if arg not in known]
        return () if node in texts else node.args

    roots = rewrite(roots, change, children)
    return roots if tables else None


def _has_slow_field(node: Node) -> bool:
    return node.op is Op.FORMAT and not all(map(stamp_positions, node.pattern.fields))


def _field_by_field(node: Node, args: tuple[Node, ...]) -> Node:
    """Splits a pattern, so that its fields of a day can have a table even beside its seconds."""
    if _has_slow_field(node):
        pieces = [
            Node(Op.CONST, Type.TEXT, (), item)
            if isinstance(item, str)
            else Node(Op.FORMAT, Type.TEXT, args, replace(node.pattern, items=(item,)))
            for item in node.pattern.items
        ]
        return Node(Op.CONCAT, Type.TEXT, tuple(pieces))
    if node.op is Op.CONCAT:
        pairs = zip(node.args, args, strict=True)
        args = tuple(piece for old, new in pairs for piece in (new.args if _has_slow_field(old) else [new]))
    return replace(node, args=args)


def _runs(pieces: Sequence[Node], known: dict[Node, _Periodic]) -> list[list[Node]]:
    """Joins the neighbours that have the same period, and the short literals that follow them."""
    runs: list[list[Node]] = []
    for piece in pieces:
        is_short = piece.is_const and piece.value is not None and len(piece.value) <= _LONGEST_LITERAL
        if runs and (last := known.get(runs[-1][0])) and (is_short or known.get(piece, ())[:2] == last[:2]):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return runs


def _periodic(node: Node, known: dict[Node, _Periodic]) -> _Periodic | None:
    sources = {known[arg].source if arg in known else () for arg in node.args if not arg.is_const}
    if len(sources) == 1 and (source := sources.pop()) and (period := _period_over(node, known)):
        body = replace(node, args=tuple(known[arg].body if arg in known else arg for arg in node.args))
        return _Periodic(source, period, body)
    if node.op is Op.WALL:
        return _Periodic(node.args, "clock", _WALL)
    if node.op is Op.FORMAT and (period := _period_shown(node)):
        return _Periodic(node.args, period, replace(node, args=(_WALL_AS_INSTANT, IN_UTC)))
    return None


def _period_shown(node: Node) -> Period | None:
    kinds = [node.attribute_as(FieldKind)] if node.op is Op.FIELD else [field.kind for field in node.pattern.fields]
    steady = set(map(steady_for, kinds))
    return "day" if steady <= {civil.DAY} else "minute" if steady <= {civil.HOUR, civil.MINUTE} else None


def _period_over(node: Node, known: dict[Node, _Periodic]) -> Period | None:
    """The period of a node whose arguments are constant, or follow the same wall time."""
    periods = [known[arg].period for arg in node.args if arg in known]
    if "clock" not in periods:
        # A table is null or fails wherever its wall time does, so it holds no op that would catch that.
        catches = isinstance(called := node.attribute, Function) and (called.takes_null or called.takes_missing)
        passes_on = node.op.has(Trait.STRICT) or (node.op in (Op.SELECT, Op.FAIL, Op.CALL) and not catches)
        return periods[0] if passes_on and len(set(periods)) == 1 else None
    clock, *others = node.args
    is_in_utc = all(arg.attribute in (UTC, NAIVE) for arg in others if arg.type is Type.ZONE)
    if not is_in_utc or clock not in known or periods[0] != "clock" or set(periods[1:]) - {"day"}:
        return None
    if node.op in (Op.FIELD, Op.FORMAT):
        # A step may fail on some days, so only the wall time's own minutes are the same on all of them.
        period = _period_shown(node)
        return period if period == "day" or known[clock].body is _WALL else None
    if node.op is Op.ARITH:
        return "day" if node.attribute == "floor_div" and others[0].attribute == civil.DAY else None
    if node.op is Op.SHIFT:
        return "clock" if _known_factor(others[0]) * node.attribute_as(int) % civil.DAY == 0 else None
    is_retyped = node.op is Op.WALL or (node.op is Op.INSTANT and node.attribute == (1, 1))
    return "clock" if is_retyped or node.op is Op.ADD_MONTHS else None


def _known_factor(count: Node) -> int:
    """A number by which the count is sure to be divisible."""
    factor = 1
    while count.op is Op.ARITH and count.attribute == "mul" and count.args[1].is_const:
        factor, count = factor * (count.args[1].value or 1) % civil.DAY, count.args[0]
    return factor * (count.value or 1) if count.is_const else factor
