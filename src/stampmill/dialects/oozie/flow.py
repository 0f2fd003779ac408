"""Which nodes of a workflow a run can reach, as far as that is known before it starts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.build import FALSE, TRUE
from stampmill.compiler.syntax import Chain
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.evaluator import ElScope
from stampmill.dialects.oozie.files import descendants
from stampmill.dialects.oozie.operators import as_boolean
from stampmill.errors import Error, LimitError, Source, TemplateError, shown, suggest
from stampmill.ops.table import Op

_NODES = ("start", "action", "decision", "fork", "join", "kill", "end")
_START = ""  # the start node has no name


class Reach(NamedTuple):
    condition: Node  # true for each run that may get there
    is_certain: bool  # every run gets there unless an action fails

    @property
    def is_ruled_out(self) -> bool:
        return _is_false(self.condition)


ALWAYS, NEVER = Reach(TRUE, is_certain=True), Reach(FALSE, is_certain=False)


class _Outcomes(NamedTuple):
    """Whether a case may be true for a run, and whether it may be false. Both hold if only a live run can tell."""

    may_be_true: Node
    may_be_false: Node


_UNKNOWN = _Outcomes(TRUE, TRUE)


def _is_false(condition: Node) -> bool:
    return condition.is_const and not condition.value


def find_reach(root: Element, scope: ElScope) -> dict[Element, Reach]:
    """Gives the reach of each node. A workflow with no <start> says nothing of it, so all its nodes are reached."""
    elements = [node for node in root.children if node.name in _NODES]
    nodes = {_name_of(node): node for node in elements}
    if _START not in nodes:
        return dict.fromkeys(elements, ALWAYS)
    reach = {_START: ALWAYS}
    for name in _in_order(nodes):
        if (own := reach.get(name, NEVER)).is_ruled_out:
            continue
        for target, step in _transitions(nodes[name], scope):
            other = reach.get(target, NEVER)
            condition = build.either(other.condition, build.both(own.condition, step.condition))
            is_certain = other.is_certain or (own.is_certain and step.is_certain)
            reach[target] = ALWAYS if is_certain else Reach(condition, is_certain=False)
    return {node: reach.get(_name_of(node), NEVER) for node in elements}


def find_dead_ends(root: Element) -> Iterator[TemplateError]:
    """Yields an error for each transition to a node that the workflow lacks. Oozie looks only from the start on."""
    nodes = {_name_of(node): node for node in root.children if node.name in _NODES}
    for element, target in (
        one for name in (_in_order(nodes) if _START in nodes else ()) for one in _exits(nodes[name])
    ):
        if target not in nodes:
            cause = f"the workflow has no node named {shown(target)}, so Oozie refuses it"
            yield TemplateError(cause, element.span, hint=suggest(target, nodes, "add that node"))


def _name_of(node: Element) -> str:
    return _START if node.name == "start" else node.attribute("name").text


def _exits(node: Element) -> list[tuple[Element, str]]:
    """Gives each element of a node that names a next node, with that name."""
    inside = descendants(node) if node.name == "decision" else [node, *node.children]
    named = ((each, each.attributes.get("start" if each.name == "path" else "to")) for each in inside)
    return [(each, target.text.strip()) for each, target in named if target]


def _in_order(nodes: dict[str, Element]) -> list[str]:
    """Gives the names of the nodes that follow from the start, each after all that lead to it."""
    order: TopologicalSorter[str] = TopologicalSorter({_START: ()})
    pending, seen = [_START], {_START}
    while pending:
        for _, target in _exits(nodes[name := pending.pop()]):
            if target in nodes:
                order.add(target, name)
                pending += [target] * (target not in seen)
                seen.add(target)
    try:
        return list(order.static_order())
    except CycleError as error:
        cycle = error.args[1]
        cause = f"the workflow's transitions form a cycle, which Oozie refuses: {' -> '.join(cycle[:20])}"
        raise TemplateError(cause, nodes[cycle[0]].span) from None


def _transitions(node: Element, scope: ElScope) -> Iterator[tuple[str, Reach]]:
    """Yields each next node, and whether a run at this node goes there."""
    remaining = ALWAYS  # no earlier case of the decision was true
    for element, target in _exits(node):
        if element.name != "case":
            yield target, Reach(TRUE, is_certain=False) if element.name == "error" else remaining
            continue
        true, false = _outcomes(trimmed(element.text), scope)
        yield target, Reach(build.both(remaining.condition, true), remaining.is_certain and _is_false(false))
        remaining = Reach(build.both(remaining.condition, false), remaining.is_certain and _is_false(true))


def _outcomes(source: Source, scope: ElScope) -> _Outcomes:
    try:
        value, placeholders, _ = scope.text(source)
    except LimitError:
        raise
    except Error:  # the decision's own column reports it
        return _UNKNOWN
    if value.is_live:
        syntax, span = placeholders[0][0]
        if span.text == source.text and isinstance(syntax, Chain) and syntax.operators[0].name in ("and", "or"):
            return _outcomes_of_chain(syntax, source, scope)
        return _UNKNOWN
    per_record = scope.properties.notes.settings.per_record
    columns = (node.column for node in postorder([value.node]) if node.op is Op.COLUMN)
    if any(not column.optional or column.name in per_record for column in columns):
        return _UNKNOWN
    holds = as_boolean(texts.trim(texts.without_records(value.node)), source.span())
    if holds.op is Op.FAIL or any(node.op is Op.LATE for node in postorder([holds])):
        return _UNKNOWN
    if holds.is_const:
        return _Outcomes(holds, build.negation(holds))
    return _Outcomes(*(build.select(build.succeeds(holds), each, FALSE) for each in (holds, build.negation(holds))))


def _outcomes_of_chain(chain: Chain, source: Source, scope: ElScope) -> _Outcomes:
    """One operand may settle a case although another is live, as in `${export and fs:exists(out)}`."""
    operands = [_outcomes(replace(source, text=f"${{{operand.span.text}}}"), scope) for operand in chain.operands]
    true, false = (build.both, build.either) if chain.operators[0].name == "and" else (build.either, build.both)
    return _Outcomes(
        reduce(true, (operand.may_be_true for operand in operands)),
        reduce(false, (operand.may_be_false for operand in operands)),
    )
