"""A template's text as a reader sees it: literal text, date fields, and stretches that are neither."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stampmill.compiler.tree import Node, postorder
from stampmill.errors import Span
from stampmill.time.patterns import FIELD_OF_LETTER, Field, narrowed

_LETTER_OF_FIELD = {name: letter for letter, name in reversed(FIELD_OF_LETTER.items())} | {"month_length": "M"}
_USUAL_ITEMS = 20  # of a pattern
_EPOCH = "epoch"  # stands for a letter


class Literal(NamedTuple):
    text: str
    format: Node | None = None  # whose pattern holds it
    is_shown: bool = True


@dataclass(frozen=True, eq=False)
class Part:
    """One field of an instant: a run of letters in a pattern, a number such as Oozie's YEAR, or an epoch count."""

    letter: str
    node: Node
    field: Field | None  # if it is in a pattern
    instant: Node
    zone: Node
    clock: int  # the same for parts of the same instant in the same zone
    is_shown: bool  # as it is, and not by way of a function

    @property
    def is_epoch(self) -> bool:
        return self.letter == _EPOCH

    @property
    def span(self) -> Span | None:
        if self.field is None:
            return self.node.span
        start = self.field.position
        return narrowed(self.node.span, self.node.attribute.text, start, start + self.field.count)


Token = Literal | Part | None  # None is text that is not known


class Layout:
    def __init__(self, tree: Node) -> None:
        self.nodes = postorder([tree])
        self._numbers = _numbered(self.nodes)
        self._clocks: dict[tuple[int, int], int] = {}
        self.tokens = list(self._tokens(tree))
        self.parts = [token for token in self.tokens if isinstance(token, Part)]
        self.letters = {part.letter for part in self.parts}
        self.uses_time = any(node.op == "at" for node in self.nodes)

    def by_clock(self) -> list[list[Part]]:
        groups: dict[int, list[Part]] = {}
        for part in self.parts:
            groups.setdefault(part.clock, []).append(part)
        return list(groups.values())

    def _tokens(self, tree: Node) -> Iterator[Token]:
        stack: list[tuple[Node | None, bool]] = [(tree, True)]
        opened: set[Node] = set()  # subtrees are shared, and opening one at each use could take for ever
        while stack:
            node, is_shown = stack.pop()
            if node is None or node in opened or node.op in ("column", "late"):
                yield None
            elif node.is_const:
                yield Literal(node.value, None, is_shown) if isinstance(node.value, str) else None
            elif node.op == "format":
                if len(node.attribute.items) > _USUAL_ITEMS:
                    opened.add(node)
                for item in node.attribute.items:
                    if isinstance(item, str):
                        yield Literal(item, node, is_shown)
                    else:
                        yield self._part(item.letter, node, item, node, is_shown)
            elif node.op == "field" and node.args[0].op == "wall":
                yield self._part(_LETTER_OF_FIELD[node.attribute], node, None, node.args[0], is_shown)
            elif node.op == "epoch":
                yield self._part(_EPOCH, node, None, node, is_shown)
            else:
                opened.add(node)
                stack += reversed(_inside(node, is_shown))

    def _part(self, letter: str, node: Node, field: Field | None, of: Node, is_shown: bool) -> Part:
        instant, zone = of.args
        clock = self._clocks.setdefault((self._numbers[instant], self._numbers[zone]), len(self._clocks))
        return Part(letter, node, field, instant, zone, clock, is_shown)


def _inside(node: Node, is_shown: bool) -> list[tuple[Node | None, bool]]:
    if node.op in ("concat", "guarded", "trusted", "trim", "number"):
        return [(arg, is_shown) for arg in node.args]
    shown = {"select": node.args[1:], "join_range": node.args[3:], "fail": ()}.get(node.op)
    inside: list[tuple[Node | None, bool]] = [(None, False)]
    for arg in node.args if shown is None else shown:
        inside += [(arg, is_shown and shown is not None), (None, False)]
    return inside


def _numbered(nodes: list[Node]) -> dict[Node, int]:
    """Equal subtrees get one number, wherever in the source they stand."""
    numbers: dict[Node, int] = {}
    known: dict[Hashable, int] = {}
    for node in nodes:
        attribute = node.attribute if isinstance(node.attribute, Hashable) else node
        key = (node.op, attribute, tuple(numbers[arg] for arg in node.args))
        numbers[node] = known.setdefault(key, len(known))
    return numbers
