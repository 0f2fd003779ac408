"""Kernels that answer the usual rows of a call, so that its Python function runs only for the rest.

A shortcut reads the call's first argument. Wherever it gives an answer, that must be the function's own.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from stampmill.frozen import frozen

Ranges = tuple[tuple[int, int], ...]  # of code points, inclusive, sorted and apart
UNBOUNDED = (1 << 31) - 1


@frozen(slots=True)
class PlainNumber:
    """Reads the texts that the op `parse_float` takes."""


@frozen(slots=True)
class ScalarText:
    """Writes text, a boolean or a number as Java prints it."""


@frozen(slots=True)
class JsonPath:
    """Gives the scalar that members' names and indexes from 0 lead to in valid JSON, or null if there is nothing."""

    steps: tuple[str | int, ...]


class RegexAction(IntEnum):
    """What a step of a backtracking matcher does. The kernel's own list has the same order."""

    RUN = 0  # takes from `one` to `other` of the characters, as many as it can
    POSSESSIVE_RUN = 1  # the same, and gives none back
    FORK = 2  # goes `one` steps on, and if that fails, `other` steps
    JUMP = 3  # goes `one` steps on
    MARK = 4  # notes the position: group n starts at the mark 2n, and ends at the next
    PEEK_AHEAD = 5  # demands that the next character is among the characters, or if `one` is set, that it is not
    PEEK_BEHIND = 6
    START = 7
    END = 8
    LAST_LINE_END = 9  # Java's $, or if `one` is set, Python's
    BOUNDARY = 10  # \b, or if `one` is set, \B


class RegexStep(NamedTuple):
    action: RegexAction
    one: int = 0
    other: int = 0
    characters: Ranges = ()


@frozen(slots=True)
class Substitution:
    """Replaces each match of a regex as Java's `replaceAll` does. A part is literal text or a group's number."""

    steps: tuple[RegexStep, ...]
    parts: tuple[str | int, ...]
    only_first: bool = False  # as `replaceFirst`


@frozen(slots=True)
class Extraction:
    """Gives a group of a regex's first match, or null."""

    steps: tuple[RegexStep, ...]
    group: int


Shortcut = PlainNumber | ScalarText | JsonPath | Substitution | Extraction
