"""Records that carry their own templates, such as a table of jobs with macros in their paths."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from stampmill import engine
from stampmill.compiler.schema import Schema
from stampmill.errors import UsageError, shown
from stampmill.records.inputs import Inputs
from stampmill.runtime.options import Options
from stampmill.runtime.runner import TEXT_COLUMN, ColumnUse, Runner
from stampmill.runtime.template_column.shapes import Shapes
from stampmill.runtime.template_runner import Output, TemplateRunner

if TYPE_CHECKING:
    from stampmill.runtime.batches import Chunk


class ColumnRunner(Runner):
    """Expands the template in each record's `column`, and keeps those that it has compiled."""

    def __init__(self, column: str, options: Options, ending: str = "", beside: Sequence[Output] = ()) -> None:
        """`ending` is put after each text. The templates `beside` are the same for every record, and come after."""
        if not isinstance(column, str):
            raise UsageError(f"column must be the name of the column that holds the templates, not {shown(column)}")
        self.engine = engine.chosen(options.engine)
        self._column = column
        self._options = options
        self._ending = ending
        self._beside = TemplateRunner(beside, options.engine)
        self._shapes: Shapes | None = None
        self.names = [TEXT_COLUMN, *self._beside.names]

    @property
    def columns(self) -> ColumnUse:
        settings = self._options.settings
        own = ColumnUse((self._column,), (), tuple(sorted(settings.vars.keys() - settings.per_record)), is_open=True)
        return ColumnUse.union([own, self._beside.columns])

    def chunks(self, inputs: Inputs, *, is_held: bool = False) -> Iterator[Chunk]:
        from stampmill.runtime.selection import selected_chunks
        from stampmill.runtime.template_column.grouping import chunks_by_template, with_outputs_of

        if inputs.where is not None:
            return selected_chunks(self.chunks, inputs, is_held)
        if inputs.records is None:
            raise UsageError(f"the templates are in the column {self._column!r}, so records are needed")
        zone = self._options.settings.zone
        chunks = chunks_by_template(self._shapes_for, self._column, inputs, zone, is_held=is_held)
        return with_outputs_of(self._beside, chunks, inputs) if self._beside.outputs else chunks

    def _shapes_for(self, schema: Schema) -> Shapes:
        shapes = self._shapes
        if shapes is None or shapes.schema != schema:
            shapes = self._shapes = Shapes(self._options.parse, schema, self._options.escape, self.engine, self._ending)
        return shapes
