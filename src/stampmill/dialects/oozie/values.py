"""What an expression or a property is worth, and what is noted while a job's files are read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Expansion
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Span


class PeriodUnit(NamedTuple):
    """The unit that a frequency's function sets."""

    unit: str
    moves_to_end: bool = False


class Pick(NamedTuple):
    """A call of an instance function. `first` and `last` number the instances; `time` is the instant it names."""

    function: str
    first: Node
    last: Node
    time: Node


@dataclass(frozen=True, eq=False)
class ElValue:
    node: Node
    reads: tuple[Expansion, ...] = ()
    is_live: bool = False  # it holds a `${...}` as written, so nothing can be computed from it
    period: PeriodUnit | None = None
    pick: Pick | None = None


def join_values(parts: Iterable[ElValue], span: Span | None = None) -> ElValue:
    """Joins texts, with the properties that they read."""
    parts = list(parts)
    return ElValue(
        build.concat((part.node for part in parts), span),
        tuple(dict.fromkeys(read for part in parts for read in part.reads)),
        any(part.is_live for part in parts),
    )


@dataclass
class Notes:
    """What all the files of one job share while they are read."""

    settings: Settings
    is_job: bool
    left_as_written: dict[str, None] = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)  # the names that a file gives a value, or refers to in one
    used: set[str] = field(default_factory=set)  # the names that an expression or a property reads
    evaluated_again: set[str] = field(default_factory=set)  # properties that hold an instance's expression
