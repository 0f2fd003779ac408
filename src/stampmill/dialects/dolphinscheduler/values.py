"""A text with its parameters put in, and the stretches of it that `$[...]` is read from."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.dialects.common.expression import SLOT
from stampmill.dialects.common.pasting import PastedText
from stampmill.dialects.common.scope import Expansion, read_at
from stampmill.errors import Span
from stampmill.time.reading import BLANKS


@dataclass(eq=False)
class Value:
    """What varies by row is a SLOT in `text` and a node in `slots`, so a cell is never read as syntax."""

    text: str
    slots: Sequence[Node] = ()
    pasted: PastedText[Value] | None = None  # None for a value that is one slot
    variable: Expansion | None = None  # the variable whose value this is

    @classmethod
    def of_node(cls, node: Node, variable: Expansion | None = None) -> Value:
        return cls(SLOT, (node,), None, variable)

    def tree(self, start: int, end: int) -> Node:
        """A stretch with its slots filled, in which each piece remembers its variable."""
        variable = self.variable
        if variable and (start, end) == (0, len(self.text)):
            return variable.text
        if self.pasted is None:
            return self.slots[0]
        parts: list[Node | str] = []
        for span, value, first, last in self.pasted.pastes_across(start, end):
            inside = value.tree(max(start, first) - first, min(end, last) - first)
            parts += [self.text[start:first], read_at(inside, span)]
            start = last
        text = build.concat([*parts, self.text[start:end]])
        return variable.part(text) if variable else text

    @cached_property
    def slot_positions(self) -> list[int]:
        return [match.start() for match in re.finditer(SLOT, self.text)] if self.slots else []

    def locate(self, start: int, end: int) -> Span:
        """Where a stretch was written: in this value's source, or in that of the one parameter that holds it all."""
        assert self.pasted is not None
        paste = self.pasted.last_paste_from(start)
        if paste and start < end <= paste.end and paste.value.pasted:
            return paste.value.locate(start - paste.start, end - paste.start)
        return self.pasted.locate(start, end)


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A part of a value. Positions that its methods take count from its own start."""

    value: Value
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.value.text[self.start : self.end]

    @property
    def span(self) -> Span:
        return self.value.locate(self.start, self.end)

    @property
    def slots(self) -> Sequence[Node]:
        positions = self.value.slot_positions
        return self.value.slots[bisect_left(positions, self.start) : bisect_left(positions, self.end)]

    @property
    def variables(self) -> list[Expansion]:
        """Those that gave some of its text."""
        assert self.value.pasted is not None
        pastes = self.value.pasted.pastes_across(self.start, self.end)
        return [paste.value.variable for paste in pastes if paste.value.variable]

    def cut(self, start: int, end: int | None = None) -> Excerpt:
        return Excerpt(self.value, self.start + start, self.end if end is None else self.start + end)

    def stripped(self) -> Excerpt:
        text = self.text
        lead = len(text) - len(text.lstrip(BLANKS))
        return self.cut(lead, lead + len(text.strip(BLANKS)))
