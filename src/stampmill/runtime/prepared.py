"""The programs of some templates for one input schema."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING

from stampmill import engine
from stampmill.compiler import build
from stampmill.compiler.keys import keys_of
from stampmill.compiler.lower import lower
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import Node
from stampmill.engine import EngineName
from stampmill.ops.values import Type
from stampmill.records.inputs import OnError

if TYPE_CHECKING:
    from stampmill.runtime.executors import RunRows


class Prepared:
    """The templates, bound to one schema. The programs that few calls need are made when they are first used."""

    def __init__(self, roots: Sequence[Node], schema: Schema, engine_name: EngineName) -> None:
        self.program = lower(roots)
        self.executor = engine.executor(engine_name, self.program)
        index = {name: position for position, (name, _) in enumerate(schema.columns or ())}
        # For each input, its column's index, or -1.
        self.positions = tuple(index[each.name] if each.origin == "column" else -1 for each in self.program.inputs)
        self._roots, self._engine = roots, engine_name

    def run_as(self, *, dictionary: bool, on_error: OnError) -> RunRows:
        """The function that expands rows. Where some fail under `null`, it adds an array that is null at the others."""
        from stampmill.runtime import executors

        run: RunRows = self.bulk_executor.run
        if on_error == "null":
            run = executors.falling_back(run, lambda *rows: self._tolerant.run(*rows))
        if dictionary:
            run = executors.encoding(run, len(self._roots))
        return executors.falling_back(self._grouping, run) if dictionary and self._grouping else run

    @cached_property
    def bulk_executor(self) -> engine.Executor:
        """The executor for many rows, which may keep texts in tables. One row would not repay the making of those."""
        if self._engine == "native":
            from stampmill.engine.periods import tabulated

            if roots := tabulated(self._roots):
                return engine.executor(self._engine, lower(roots, self.program.inputs))
        return self.executor

    @cached_property
    def _tolerant(self) -> engine.Executor:
        null = build.null(Type.TEXT)
        texts = [build.select(build.succeeds(root), root, null) for root in self._roots]
        # Whether a null succeeds is itself null, and a null is no failure.
        are_fine = [build.or_else(build.succeeds(root), build.const(True), cells_too=True) for root in self._roots]
        mark = build.select(reduce(build.both, are_fine), null, build.const(""))
        return engine.executor(self._engine, lower([*texts, mark], self.program.inputs))

    @cached_property
    def _grouping(self) -> RunRows | None:
        """The Python engine is the reference, so it groups on the text."""
        from stampmill.runtime.executors import Grouping

        if self._engine != "native":
            return None
        return Grouping(keys_of(self._roots), self.program, self.executor.run)
