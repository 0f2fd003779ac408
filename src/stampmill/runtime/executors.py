"""Executors that wrap an engine's: one makes a failing row null, and one writes each distinct text once."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from stampmill import limits
from stampmill.compiler.keys import Key
from stampmill.compiler.lower import lower
from stampmill.compiler.program import Program
from stampmill.records.encodings import without_views

Run = tuple[int, list[pa.Array] | None]
RunRows = Callable[[Sequence[Any], int, int], Run]  # as `Executor.run`
_FEW_GROUPS = 16


def falling_back(first: RunRows, second: RunRows) -> RunRows:
    """Runs `second` on the rows for which `first` gives no arrays."""

    def run(inputs: Sequence[Any], start: int, stop: int) -> Run:
        done = first(inputs, start, stop)
        return second(inputs, start, stop) if done[1] is None else done

    return run


def encoding(plain: RunRows, count: int) -> RunRows:
    """Groups on the text itself: writes every row's, and dictionary-encodes the first `count` outputs."""

    def run(inputs: Sequence[Any], start: int, stop: int) -> Run:
        reached, arrays = plain(inputs, start, stop)
        return reached, arrays and [*(texts.dictionary_encode() for texts in arrays[:count]), *arrays[count:]]

    return run


class Grouping:
    """Groups rows natively by `keys`, and runs `plain` on the first row of each group.

    It gives no arrays if a row fails, or if the groups are so many that they would save no work.
    """

    def __init__(self, keys: Sequence[Key], program: Program, plain: RunRows) -> None:
        from stampmill.engine.assembly import assemble

        lowered = lower([key.node for key in keys])
        self._plan, self._units = assemble(lowered), [key.unit for key in keys]
        self._positions = [program.inputs.index(source) for source in lowered.inputs]
        self._plain = plain

    def __call__(self, inputs: Sequence[Any], start: int, stop: int) -> Run:
        from stampmill_native.groups import number_rows

        rows, read = stop - start, [inputs[position] for position in self._positions]
        # A fresh seed, so that no file of records can be made to crowd one part of the table.
        seed, most = int.from_bytes(os.urandom(8)), rows // 2 + _FEW_GROUPS
        found = number_rows(
            self._plan, self._units, read, start, stop, most, limits.EXPANSION_BYTES, seed, pa.allocate_buffer
        )
        if found is None:
            return start, None
        count, numbers, first_rows = found[0], int32_array(found[1], rows), int32_array(found[2], found[0])
        firsts = [one if isinstance(one, int) else without_views(one[start:stop]).take(first_rows) for one in inputs]
        reached, arrays = self._plain(firsts, 0, count)
        if arrays is None or reached < count:
            return start, None
        return stop, [_spread(texts, numbers) for texts in arrays]


def int32_array(buffer: pa.Buffer, length: int) -> pa.Array:
    return pa.Array.from_buffers(pa.int32(), length, [None, buffer])


def _spread(texts: pa.Array, groups: pa.Array) -> pa.Array:
    """Gives each row its group's text. Groups that have the same text become one."""
    distinct = texts.dictionary_encode()
    indices = groups if len(distinct.dictionary) == len(texts) else distinct.indices.take(groups)
    return pa.DictionaryArray.from_arrays(indices, distinct.dictionary, safe=False)
