"""From bound trees to a Program: equal subtrees become one op, and costly ops learn which rows need them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

from stampmill.compiler import build
from stampmill.compiler.program import Input, Instruction, Program, Range
from stampmill.compiler.tree import Node, node_key, postorder, rewrite
from stampmill.frozen import frozen
from stampmill.ops.table import Op, Trait


@frozen(eq=False)
class _Branch:
    """The chain of choices that leads to a node."""

    outer: _Branch | None
    condition: Node
    taken: bool
    depth: int


def lower(roots: Sequence[Node], inputs: Sequence[Input] = ()) -> Program:
    roots = shared(_with_range_bodies(roots))
    masks = _masks(roots)

    def children(node: Node) -> Sequence[Node]:
        return (masks[node], *node.args) if node in masks else node.args

    nodes = postorder(roots, children)
    register = {node: number for number, node in enumerate(nodes)}
    slot = {source: number for number, source in enumerate(inputs)}
    ops = []
    for node in nodes:
        attribute = slot.setdefault(node.attribute_as(Input), len(slot)) if node.op is Op.INPUT else node.attribute
        when = register[masks[node]] if node in masks else None
        ops.append(Instruction(node.op, node.type, tuple([register[arg] for arg in node.args]), attribute, when))
    return Program(tuple(ops), tuple(node.span for node in nodes), tuple(slot), tuple(register[root] for root in roots))


def _with_range_bodies(roots: Sequence[Node]) -> list[Node]:
    """Lowers each range's body to a Program of its own. What does not depend on the index is passed in."""

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is not Op.JOIN_RANGE or node.attribute_as(Range).body:
            return node if args == node.args else replace(node, args=args)
        first, last, index, body = args
        passed: dict[Node, Node] = {}

        def parameter(outer: Node) -> Node:
            if outer.is_const:
                return outer
            return passed.setdefault(outer, Node(Op.INPUT, outer.type, (), Input("parent", str(len(passed)))))

        inner = {index: parameter(index)}
        for part in postorder([body]):
            if any(arg in inner for arg in part.args):
                inner[part] = replace(part, args=tuple(inner.get(arg) or parameter(arg) for arg in part.args))
        root = inner.get(body) or parameter(body)
        program = lower([root], [source.attribute_as(Input) for source in passed.values()])
        over = node.attribute_as(Range)._replace(body=program)
        return replace(node, args=(first, last, *list(passed)[1:]), attribute=over)

    return rewrite(shared(roots), change)


def shared(roots: Sequence[Node]) -> list[Node]:
    """Makes equal subtrees one node. All range indexes become one too, which is sound as ranges do not nest."""
    known: dict[Hashable, Node] = {}

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        # Two failures that are alike stay apart, so that each points to its own place.
        key = (node_key(node, args), node.span if node.op is Op.FAIL and not args else None)
        found = known.get(key)
        if found is None:
            found = known[key] = node if args == node.args else replace(node, args=args)
        return found

    return rewrite(roots, change)


def _masks(roots: Sequence[Node]) -> dict[Node, Node]:
    """For each costly op that only some rows reach, a condition that holds for all of those rows."""
    nodes = postorder(roots)
    if not any(node.op.has(Trait.COSTLY) for node in nodes):
        return {}
    branches: dict[tuple[_Branch | None, Node, bool], _Branch] = {}
    reach: dict[Node, _Branch | None] = dict.fromkeys(roots)
    for node in reversed(nodes):
        for position, arg in enumerate(node.args):
            branch = reach[node]
            if node.op is Op.SELECT and position > 0:
                key = (branch, node.args[0], position == 1)
                branch = branches.setdefault(key, _Branch(*key, branch.depth + 1 if branch else 1))
            reach[arg] = _common(reach[arg], branch) if arg in reach else branch
    conditions: dict[_Branch | None, Node] = {}
    for branch in branches.values():  # outer branches were made first
        own = branch.condition if branch.taken else build.negation(branch.condition)
        conditions[branch] = build.both(conditions[branch.outer], own) if branch.outer else own
    return {node: conditions[reach[node]] for node in nodes if node.op.has(Trait.COSTLY) and reach[node]}


def _common(left: _Branch | None, right: _Branch | None) -> _Branch | None:
    while left and right and left is not right:
        left, right = (left.outer, right) if left.depth >= right.depth else (left, right.outer)
    return left and right
