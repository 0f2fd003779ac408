"""The guard's checks as trees, and their merging: a value that a text uses ten times is checked once."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.errors import Span
from stampmill.frozen import frozen
from stampmill.ops.semantics import Complaint
from stampmill.ops.table import Op
from stampmill.ops.text import Constraint, Escapes

_HINT = (
    "set escape (--escape) to sql, hive, shell, json or path to escape what can be escaped, "
    "or name the column in trusted (--trusted) to insert it unchecked"
)


class Demand(NamedTuple):
    rule: Constraint
    around: str  # what a value that breaks it could change
    subject: str = "the value"


@frozen()
class _Objection:
    demands: tuple[Demand, ...]

    def __call__(self, value: str) -> str:
        for rule, around, subject in self.demands:
            if objection := rule.objection(value):
                return f"{subject} {objection}, which could change the {around} around it"
        return ""  # the Python engine computes both branches, so it asks about sound values too


def checked(value: Node, *demands: Demand, span: Span | None, judged: Node | None = None) -> Node:
    """Gives `value`, but fails each row where `judged` (by default the value itself) breaks a demand."""
    judged = judged or value
    refusal = build.fail(_Objection(demands), judged, span=span, hint=_HINT)
    return build.select(build.passes(judged, reduce(or_, (demand.rule for demand in demands))), value, refusal)


def merged(text: Node) -> Node:
    """Joins the checks on each value into one. That is sound because a row fails if any part of its text does."""
    parts = list(_parts(text))
    uses = {part: _Use.of(part) for part in dict.fromkeys(parts)}
    wanted: dict[Node, dict[Hashable, tuple[Node, dict[Demand, None]]]] = {}
    for use in uses.values():
        for refusal in use.refusals:
            checks = wanted.setdefault(use.value, {})
            _, demands = checks.setdefault(_identity(refusal.args[0]), (refusal, {}))
            demands.update(dict.fromkeys(_demands_of(refusal)))
    safe: dict[Node, Node] = {}
    refused: dict[Node, frozenset[str]] = {}
    for value, checks in wanted.items():
        safe[value] = value
        for refusal, demands in checks.values():
            safe[value] = checked(safe[value], *demands, span=refusal.span, judged=refusal.args[0])
            if refusal.args[0] is value:
                refused[value] = frozenset().union(*(demand.rule.characters for demand in demands))
    finished: dict[tuple[Node, Escapes | None], Node] = {}
    for value, _, escapes in uses.values():
        needs_escapes = escapes and any(chr(byte) not in refused.get(value, ()) for byte, _ in escapes.replacements)
        node = safe.get(value, value)
        finished[value, escapes] = build.escape(node, escapes, value.span) if escapes and needs_escapes else node
    return build.concat((finished[uses[part].value, uses[part].escapes] for part in parts), text.span)


class _Use(NamedTuple):
    """One use of a value in a text, with the checks and escapes that wrap it."""

    value: Node
    refusals: list[Node]  # innermost first
    escapes: Escapes | None

    @classmethod
    def of(cls, part: Node) -> _Use:
        value, escapes = (part.args[0], part.attribute_as(Escapes)) if part.op is Op.ESCAPE else (part, None)
        refusals = []
        while value.op is Op.SELECT and _demands_of(value.args[2]):
            _, value, refusal = value.args
            refusals.append(refusal)
        return cls(value, refusals[::-1], escapes)


def _demands_of(node: Node) -> tuple[Demand, ...]:
    """What a refusal by the guard demands. Any other node demands nothing."""
    cause = node.attribute_as(Complaint).cause if node.op is Op.FAIL else None
    return cause.demands if isinstance(cause, _Objection) else ()


def _parts(text: Node) -> Iterator[Node]:
    pending = [text]
    while pending:
        node = pending.pop()
        if node.op in (Op.CONCAT, Op.TRUSTED):
            pending += reversed(node.args)
        else:
            yield node


def _identity(judged: Node) -> Hashable:
    """A key that is equal for two joins of the same values and literals."""
    return tuple(part.value if part.is_const else part for part in judged.args) if judged.op is Op.CONCAT else judged
