"""Rising milliseconds that are counted and cut without being listed, and become Arrow arrays only at the end.

A piece is a `range`, a `DayGrid` or a list.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import TYPE_CHECKING, overload

from stampmill.frozen import frozen

if TYPE_CHECKING:
    import pyarrow as pa

Piece = Sequence[int]
_WORTH_A_KERNEL = 128  # a shorter piece is listed faster than pyarrow is called


@frozen(slots=True)
class DayGrid(Sequence[int]):
    """Each of `times` after each of `midnights`, plus `shift`. `cells` numbers those that belong, day by day."""

    midnights: array[int]
    times: array[int]
    cells: range
    shift: int = 0

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[int]:
        midnights, times, width = self.midnights, self.times, len(self.times)
        return (midnights[cell // width] + times[cell % width] + self.shift for cell in self.cells)

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> DayGrid: ...
    def __getitem__(self, index: int | slice) -> int | DayGrid:
        if isinstance(index, slice):
            return replace(self, cells=self.cells[index])
        day, time = divmod(self.cells[index], len(self.times))
        return self.midnights[day] + self.times[time] + self.shift


def day_grid(midnights: Iterable[int], times: array[int]) -> DayGrid:
    days = array("q", midnights)
    return DayGrid(days, times, range(len(days) * len(times)))


def steps_between(origin: int, step: int, start: int, end: int) -> range:
    """`origin` and each `step` before and after it, from `start` and before `end`."""
    return range(start + (origin - start) % step, end, step)


def clipped(piece: Piece, start: int, end: int) -> Piece:
    if not piece or (start <= piece[0] and piece[-1] < end):
        return piece
    return piece[bisect_left(piece, start) : bisect_left(piece, end)]


def shifted(piece: Piece, shift: int) -> Piece:
    if isinstance(piece, range):
        return range(piece.start + shift, piece.stop + shift, piece.step)
    if isinstance(piece, DayGrid):
        return replace(piece, shift=piece.shift + shift)
    return [value + shift for value in piece]


def arrays(pieces: Iterable[Piece], size: int) -> Iterator[pa.Int64Array]:
    """Arrays of `size` values, and a last one with the rest."""
    held: list[Piece] = []
    room = size
    for piece in pieces:
        while len(piece) >= room:
            yield _joined([*held, piece[:room]])
            held, piece, room = [], piece[room:], size
        if piece:
            held.append(piece)
            room -= len(piece)
    if held:
        yield _joined(held)


def _joined(pieces: list[Piece]) -> pa.Int64Array:
    import pyarrow as pa

    parts: list[pa.Int64Array] = []
    for is_short, run in groupby(pieces, lambda piece: len(piece) < _WORTH_A_KERNEL):
        alike = list(run)
        parts += [_computed(list(chain(*alike)))] if is_short else map(_computed, alike)
    return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)


def _computed(piece: Piece) -> pa.Int64Array:
    from stampmill.arrow_compat import arange, int64_array

    if isinstance(piece, range):
        return arange(piece.start, piece.stop, piece.step)
    if not isinstance(piece, DayGrid):
        return int64_array(piece)
    from pyarrow import compute

    width, shift = int64_array([len(piece.times), piece.shift])
    cells = arange(piece.cells.start, piece.cells.stop)
    days = compute.divide(cells, width)
    times = int64_array(piece.times).take(compute.subtract(cells, compute.multiply(days, width)))
    return compute.add(compute.add(int64_array(piece.midnights), shift).take(days), times)
