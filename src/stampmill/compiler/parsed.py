"""What a dialect makes of a text: the tree, and what `explain` and `check` need to know besides."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from stampmill.compiler.tree import Node, postorder
from stampmill.errors import Span
from stampmill.time.zones import Zone


class Hole(NamedTuple):
    """A macro as the author wrote it, and the text that it gives."""

    span: Span
    text: Node


class Origin(NamedTuple):
    """Where a variable in use got its value. Secrets are masked already."""

    name: str
    value: str
    source: str
    overrode: tuple[str, ...] = ()


class Remark(NamedTuple):
    """Something doubtful that a dialect noticed, for `check` to report under a rule's name."""

    rule: str
    message: str
    span: Span | None = None
    mend: str | None = None


@dataclass(frozen=True, eq=False)
class Parsed:
    tree: Node
    dialect: str
    zone: Zone | None  # what `dates.ZONE` is, and where bare instants lie; None for each instant's own
    defined: frozenset[str] = frozenset()  # names in use that have a value, which a column of that name contradicts
    ignore_case: bool = False  # of those names
    holes: tuple[Hole, ...] = ()
    origins: tuple[Origin, ...] = ()
    trace: tuple[str, ...] = ()  # includes and macro calls, a line each
    remarks: tuple[Remark, ...] = ()
    secrets: frozenset[str] = frozenset()  # columns that hold passwords, whatever their names
    shows_secrets: bool = False
    files: tuple[str, ...] = ()  # every file that was read, which no output may replace

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns that records must have, in the order of first use."""
        names: dict[str, str] = {}
        for node in postorder([self.tree], lambda node: () if node.op == "column" else node.args):
            if node.op == "column" and not node.attribute.optional:
                name = node.attribute.name
                names.setdefault(name.casefold() if node.attribute.ignore_case else name, name)
        return tuple(names.values())

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves go first, so that pickle finds each node's arguments in its memo and never recurses deeply.
        nodes = postorder([self.tree, *(hole.text for hole in self.holes)])
        return _restored, (nodes, *(getattr(self, field.name) for field in fields(self)))


def _restored(_: list[Node], *values: Any) -> Parsed:
    return Parsed(*values)
