"""The binding to the Cython kernels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from stampmill import limits
from stampmill.compiler.program import Program
from stampmill.engine import CHUNK_BYTES, Shortcut
from stampmill.engine.assembly import assemble
from stampmill.ops.values import MISSING
from stampmill_native.machine import Machine

if TYPE_CHECKING:
    import pyarrow as pa


class NativeExecutor:
    def __init__(self, program: Program) -> None:
        self.machine = Machine(assemble(program), MISSING, limits.EXPANSION_BYTES)
        self._output_count = len(program.outputs)

    def run(self, inputs: Sequence[Any], start: int, stop: int) -> tuple[int, list[pa.Array] | None]:
        import pyarrow as pa

        string = pa.string()
        if start == stop:
            return stop, [pa.nulls(0, string)] * self._output_count
        # Arrow's pool hands back pages that are mapped already. Fresh ones cost as much as all the formatting.
        reached, outputs = self.machine.run(inputs, start, stop, pa.allocate_buffer, CHUNK_BYTES)
        if outputs is None:
            return reached, None
        return reached, [
            pa.Array.from_buffers(string, reached - start, [validity, offsets, text.slice(0, size)], nulls)
            for nulls, size, validity, offsets, text in outputs
        ]

    def render(self, values: Sequence[Any]) -> list[str | None] | None:
        return self.machine.render(values)

    def shortcut(self, names: tuple[str | None, ...]) -> Shortcut:
        return partial(self.machine.render_record, names)


executor = NativeExecutor
