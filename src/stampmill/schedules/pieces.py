"""Rising milliseconds that are counted and cut without being listed, and become Arrow arrays only at the end.

A piece is a `range`, a `DayGrid` or a list.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    import pyarrow as pa

Piece = Sequence[int]
_WORTH_A_KERNEL = 128  # a shorter piece is listed faster than pyarrow is called


@dataclass(frozen=True, slots=True)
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


def int64_array(values: array[int]) -> pa.Int64Array:
    """`pa.array` and `pa.scalar` would import pandas."""
    import pyarrow as pa

    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


def _joined(pieces: list[Piece]) -> pa.Int64Array:
    import pyarrow as pa

    from stampmill.arrow_compat import arange

    parts: list[pa.Int64Array] = []
    listed = array("q")
    for piece in pieces:
        if len(piece) < _WORTH_A_KERNEL or not isinstance(piece, range | DayGrid):
            listed.extend(piece)
            continue
        if listed:
            parts.append(int64_array(listed))
            listed = array("q")
        parts.append(arange(piece.start, piece.stop, piece.step) if isinstance(piece, range) else _computed(piece))
    if listed:
        parts.append(int64_array(listed))
    return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)


def _computed(grid: DayGrid) -> pa.Int64Array:
    from pyarrow import compute

    from stampmill.arrow_compat import arange

    width, shift = int64_array(array("q", [len(grid.times), grid.shift]))
    cells = arange(grid.cells.start, grid.cells.stop)
    days = compute.divide(cells, width)
    times = int64_array(grid.times).take(compute.subtract(cells, compute.multiply(days, width)))
    return compute.add(compute.add(int64_array(grid.midnights), shift).take(days), times)
