"""Undoes the steps between a row's instant and the one that a date shows. Times here are integers of milliseconds."""

from __future__ import annotations

from typing import NamedTuple

from stampmill.compiler import dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.match.periods import add_months
from stampmill.ops.table import Op
from stampmill.time import civil

_SEARCH_BITS = 28  # the search covers this many bits of seconds, which is four years on each side


class Bound(NamedTuple):
    """A time: an instant, or with a zone, a wall time in it."""

    time: Int
    zone: Node | None = None

    def instant(self) -> Int:
        if self.zone is None:
            return self.time
        return Int(dates.epoch(dates.resolve(self.time.node, self.zone, later=False), dates.IN_UTC))

    def wall(self, zone: Node) -> Int:
        """A wall time that the clocks skip is kept, since a step of days may move it to where they do not."""
        is_same = self.zone is zone or (self.zone and self.zone.is_const and self.zone.value == zone.attribute)
        return self.time if is_same else Int(dates.wall(dates.from_epoch(self.instant().node), zone))


def undo(shown: Node, bound: Bound) -> Int | None:
    """The first instant of a row for which `shown` reaches the bound, or None if a step has no inverse here."""
    while shown.op is not Op.AT:
        if shown.op in (Op.SHIFT, Op.ADD_DAYS, Op.ADD_MONTHS, Op.ARITH) and not shown.args[1].is_const:
            return None
        match shown.op:
            case Op.SHIFT:
                bound = Bound(bound.instant() - shown.args[1].value * shown.attribute_as(int))
            case Op.ADD_DAYS:
                zone = shown.args[2]
                bound = Bound(bound.wall(zone) - shown.args[1].value * civil.DAY, zone)
            case Op.ADD_MONTHS:
                bound = Bound(_undo_months(bound.wall(shown.args[2]), shown.args[1].value), shown.args[2])
            case Op.ARITH if shown.attribute in ("add", "sub"):
                step = Int(shown.args[1])
                bound = Bound(bound.instant() - step if shown.attribute == "add" else bound.instant() + step)
            case Op.WALL:
                bound = Bound(bound.instant(), shown.args[1])
            case Op.RESOLVE:
                bound = Bound(bound.wall(shown.args[1]))
            case Op.EPOCH | Op.INSTANT if shown.attribute in (None, (1, 1)):
                pass
            case _:
                return None
        shown = shown.args[0]
    return bound.instant()


def _undo_months(wall: Int, count: int) -> Int:
    """If the month that it lands in is too short for the day, the next month's start is the first to reach it."""
    back = add_months(wall, -count)
    return choose(add_months(back, count).compare("lt", wall), (back // civil.DAY + 1) * civil.DAY, back)


def search(shown: Node, bound: Bound) -> Int:
    """As `undo`, by bisection to the second, for steps that round, such as to the start of a month."""
    target = bound.instant()
    before = target // civil.SECOND * civil.SECOND - (civil.SECOND << (_SEARCH_BITS - 1))
    for bit in reversed(range(_SEARCH_BITS)):
        probe = before + (civil.SECOND << bit)
        is_short = Int(dates.epoch(dates.at_instant(shown, dates.from_epoch(probe.node)), dates.IN_UTC)).compare(
            "lt", target
        )
        before = choose(is_short, probe, before)
    return before + civil.SECOND
