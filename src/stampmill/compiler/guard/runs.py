"""Checks values together with their neighbours, since `.` and `.` make `..`, and two empty values an empty segment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from stampmill.compiler import build
from stampmill.compiler.guard.demands import Demand
from stampmill.compiler.guard.paths import PARENT, PathWord
from stampmill.compiler.guard.places import PATH, PLACEHOLDER, UNKNOWN, Place, sample_of
from stampmill.compiler.guard.rules import segment_around
from stampmill.compiler.tree import Node
from stampmill.ops.table import Op
from stampmill.ops.text import Constraint

_IN_NAME = re.compile(rf"[\w{PLACEHOLDER}-]")
_NEVER_EMPTY = (Op.FORMAT, Op.NUMBER, Op.FLOAT_TEXT)
_SLASHES = frozenset("/\\")
_TOGETHER = "the value, with the text beside it,"


def runs(parts: Sequence[Node], paths: dict[int, PathWord | None]) -> Iterator[tuple[int, int]]:
    """The first and last index of each stretch of values that have no name or slash between them.

    `paths` has the index of each part that shows a record's text, and the path around it.
    """
    indexes = list(paths)
    first = None
    for index, following in zip(indexes, [*indexes[1:], None], strict=False):
        first = index if first is None else first
        filler = _filler(paths[index])
        if following is None or not all(_may_vanish(part, filler) for part in parts[index + 1 : following]):
            yield first, index
            first = None


def demand_on_name(run: Sequence[Node], place: Place) -> tuple[Node, Demand] | None:
    """A text to judge and its demand, where the word is not known to be a path. Only `..` and emptiness matter."""
    left, right = place.left.rstrip("."), place.right.lstrip(".")
    before = "" if _IN_NAME.match(left[-1:]) else place.left.removeprefix(left)
    after = "" if _IN_NAME.match(right[:1]) else place.right.removesuffix(right)
    if len(run) == 1 and not before + after:
        return None
    rule = Constraint(segments=PARENT, empty=PATH in place.contexts and segment_around(place) == ("", ""))
    return build.concat([before, *run, after]), Demand(rule, "path", _TOGETHER)


def demand_on_path(
    run: Sequence[Node], path: PathWord, previous: Node | None, following: Node | None
) -> tuple[Node, Demand] | None:
    """A text to judge and its demand. `previous` and `following` are the parts next to the run, if no record's."""
    left, right = path.left, path.right
    before: Node | str = ""
    after: Node | str = ""
    if previous and is_opaque(previous):
        left, before = left.removesuffix(UNKNOWN), _outline(previous, Constraint(last=_SLASHES), UNKNOWN + "/")
    elif not path.before.strip(_filler(path)):
        left, before = left.removesuffix(path.before), path.before
    if following and is_opaque(following):
        right, after = right.removeprefix(UNKNOWN), _outline(following, Constraint(first=_SLASHES), "/" + UNKNOWN)
    elif not path.after.strip(_filler(path)):
        right, after = right.removeprefix(path.after), path.after
    if len(run) == 1 and not before and not after:
        return None
    return build.concat([before, *run, after]), Demand(PathWord(left, right).segment_rule(), "path", _TOGETHER)


def is_opaque(part: Node) -> bool:
    """Whether a part that is not checked, such as a trusted column, could be empty or have a slash at an end."""
    return not part.is_const and part.op not in _NEVER_EMPTY and sample_of(part) == UNKNOWN


def outline_within(part: Node) -> Node:
    """Stands for an unchecked part between two values."""
    return _outline(part, Constraint(last=_SLASHES), UNKNOWN + "/")


def _outline(text: Node, has_no_slash: Constraint, with_slash: str) -> Node:
    """Stands for unchecked text. It keeps only what bears on a neighbour, so the text itself is never refused."""
    named = build.select(build.passes(text, has_no_slash), build.const(UNKNOWN), build.const(with_slash))
    return build.select(build.passes(text, Constraint(empty=True)), named, build.EMPTY)


def _filler(path: PathWord | None) -> str:
    return ". " if path and path.allows_spaces else "."


def _may_vanish(part: Node, filler: str) -> bool:
    return not str(part.value).strip(filler) if part.is_const else is_opaque(part)
