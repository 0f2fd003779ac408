"""What a dialect makes of a text: the tree, and what `explain` and `check` need to know besides."""

from __future__ import annotations

from dataclasses import field, fields
from enum import IntEnum, auto
from functools import partial
from typing import Any, NamedTuple

from stampmill.compiler import budget
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.tree import Node, postorder, rewrite, with_sources
from stampmill.errors import Source, Span
from stampmill.frozen import frozen
from stampmill.ops.table import Op
from stampmill.ops.values import Function
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import Zone

_STEPS_OF_A_TEMPLATE = 45


class Placeholder(NamedTuple):
    """A macro as the author wrote it, and the text that it gives."""

    span: Span
    text: Node


@frozen()
class Origin:
    """Where a variable in use got its value."""

    name: str
    value: str
    source: str
    overrode: tuple[str, ...] = ()
    text: Node | None = field(default=None, repr=False, compare=False)  # the value, with other variables put in


@frozen(eq=False)
class Parsed:
    tree: Node
    dialect: str
    zone: Zone | None  # what `dates.ZONE` is, and where naive instants lie; None for each instant's own
    defined: frozenset[str] = frozenset()  # names in use that have a value, which a column of that name contradicts
    ignore_case: bool = False  # of those names
    placeholders: tuple[Placeholder, ...] = ()
    origins: tuple[Origin, ...] = ()
    trace: tuple[str, ...] = ()  # includes and macro calls, a line each
    diagnostics: tuple[Finding, ...] = ()
    secrets: frozenset[str] = frozenset()  # variables and columns that hold passwords, whatever their names
    trusted: frozenset[str] = frozenset()  # columns that the guard passes as they are
    is_masked: bool = False  # whether a secret was masked in, or left out of, the text itself
    shows_secrets: bool = False
    files: tuple[str, ...] = ()  # every file that was read, which no output may replace
    names_read: frozenset[str] = frozenset()  # every name that it reads or declares, even in a branch not taken
    has_own_defaults: bool = False  # whether a placeholder can make blank text of a name that has no value
    is_secret: bool | None = None  # whether all of a job's value is a secret; with None, its column's name decides
    schedule: Schedule | None = None  # its job's, which gives `next_at` for an instant that comes without one
    source: Source | None = field(default=None, repr=False)  # the text as it was written
    tree_with_secrets: Node | None = field(default=None, repr=False)  # of a masked text, for `diff`; never pickled
    settings: Any = field(default=None, repr=False)  # its dialect's `Settings`, for `where`; never pickled either

    def __post_init__(self) -> None:
        # A job makes a template of each of its values, even of one that has no placeholder.
        budget.spend(_STEPS_OF_A_TEMPLATE)

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns that records must have, in the order of first use."""
        names: dict[str, str] = {}
        for node in postorder([self.tree], lambda node: () if node.op is Op.COLUMN else node.args):
            if node.op is Op.COLUMN and not node.column.optional:
                name = node.column.root
                names.setdefault(name.casefold() if node.column.ignore_case else name, name)
        return tuple(names.values())

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves go first, so that pickle finds each node's arguments in its memo and never recurses deeply.
        texts = [each.text for each in self.placeholders] + [each.text for each in self.origins if each.text]
        nodes = postorder([self.tree, *texts], with_sources)
        values = (
            None if each.name in ("tree_with_secrets", "settings") else getattr(self, each.name)
            for each in fields(self)
        )
        return _restored, (nodes, *values)


def _restored(_: object, *values: Any) -> Parsed:
    return Parsed(*values)


class _Effect(IntEnum):
    """What one column's null does to a node."""

    NONE = auto()
    TESTED = auto()  # the node's value comes from a test for that null
    NULL = auto()


def allows_null(tree: Node, name: str) -> bool:
    """Whether each use of the column is behind a test for its null, as in `{ref or 'none'}` and not in `{ref}`."""
    return rewrite([tree], partial(_effect_on, name))[0] is not _Effect.NULL


def _effect_on(name: str, node: Node, args: tuple[_Effect, ...]) -> _Effect:
    if node.op is Op.COLUMN and name in (node.column.name, node.column.root):
        return _Effect.NULL
    if node.op is Op.BY_TYPES:  # its other arguments only tell the columns' types
        return args[0]
    if node.op is Op.SELECT and node.args[1] is not node.args[2] and args[0] is _Effect.TESTED:
        return _Effect.TESTED
    strongest = max(args, default=_Effect.NONE)
    takes_null_cell = node.op is Op.CALL and node.attribute_as(Function).takes_missing
    is_test = takes_null_cell or (node.op is Op.IS_NULL and node.attribute)
    return min(strongest, _Effect.TESTED) if is_test else strongest
