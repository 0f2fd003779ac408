"""Wall times that a rule names, placed on a zone's clock, which skips some of them and repeats others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date
from itertools import chain
from typing import Literal

from stampmill.frozen import frozen
from stampmill.schedules.pieces import Piece, shifted
from stampmill.time import civil
from stampmill.time.civil import DAY
from stampmill.time.transitions import transitions
from stampmill.time.zones import Zone

Times = Callable[[int, int], Iterator[Piece]]  # the milliseconds from the first argument and before the second
Skipped = Literal["forward", "at the change", "never"]
Repeated = Literal["first", "second", "both"]

LONGEST_CHANGE = 2 * DAY  # more than any two offsets differ by


def month_of(wall: int) -> int:
    """Months since January of the year 0."""
    moment = civil.to_datetime(wall)
    return moment.year * 12 + moment.month - 1


def month_start(month: int) -> int:
    return (date(month // 12, month % 12 + 1, 1).toordinal() - civil.EPOCH.toordinal()) * DAY


def weekday_of(wall: int) -> int:
    """Monday is 0."""
    return (wall // DAY + 3) % 7


@frozen()
class OnClock:
    """Gives `walls` as instants. If `origin` is a repeated time, its occurrence overrules `repeated` for that hour."""

    walls: Times
    zone: Zone
    skipped: Skipped = "forward"
    repeated: Repeated = "first"
    origin: int | None = None

    def __call__(self, start: int, end: int) -> Iterator[Piece]:
        position, offset = start, self.zone.offset(start - LONGEST_CHANGE)
        for change, before, after in transitions(self.zone).between(start - LONGEST_CHANGE, end + LONGEST_CHANGE):
            length = abs(after - before)
            repeated = self._repeated(change, length) if after < before else "both"
            yield from self._stretch(position, min(end, change - length * (repeated == "second")), before)
            position, offset = max(position, change + length * (repeated == "first")), after
            if after > before and (moved := self._moved(change, before, after)):
                stop = min(end, moved[-1] + 1)
                merged = {*moved, *chain.from_iterable(self._stretch(position, stop, after))}
                yield sorted(instant for instant in merged if position <= instant < stop)
                position = max(position, stop)
        yield from self._stretch(position, end, offset)

    def _stretch(self, start: int, end: int, offset: int) -> Iterator[Piece]:
        first, stop = max(start + offset, civil.FIRST_WALL), min(end + offset, civil.LAST_WALL + 1)
        if first < stop:
            for piece in self.walls(first, stop):
                yield shifted(piece, -offset) if offset else piece

    def _repeated(self, change: int, length: int) -> Repeated:
        if self.origin is not None and change - length <= self.origin < change + length:
            return "first" if self.origin < change else "second"
        return self.repeated

    def _moved(self, change: int, before: int, after: int) -> list[int]:
        """Where the times go that a change skips."""
        if self.skipped == "never":
            return []
        forward = list(chain.from_iterable(self._stretch(change, change + after - before, before)))
        return [change] if forward and self.skipped == "at the change" else forward
