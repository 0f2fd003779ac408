"""Records that carry their own templates, such as a table of jobs with macros in their paths."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stampmill import engine
from stampmill.compiler.schema import Schema
from stampmill.errors import UsageError, shown
from stampmill.records.inputs import Inputs
from stampmill.runtime.options import Options
from stampmill.runtime.runner import TEXT_COLUMN, ColumnUse, Runner
from stampmill.runtime.template_column.shapes import Shapes

if TYPE_CHECKING:
    from stampmill.runtime.batches import Chunk


class ColumnRunner(Runner):
    """Expands the template in each record's `column`, and keeps those that it has compiled."""

    def __init__(self, column: str, options: Options) -> None:
        if not isinstance(column, str):
            raise UsageError(f"column must be the name of the column that holds the templates, not {shown(column)}")
        self.engine = engine.chosen(options.engine)
        self._column = column
        self._options = options
        self._shapes: Shapes | None = None

    @property
    def names(self) -> list[str]:
        return [TEXT_COLUMN]

    @property
    def columns(self) -> ColumnUse:
        settings = self._options.settings
        return ColumnUse(
            (self._column,), defined=tuple(sorted(settings.vars.keys() - settings.per_record)), is_open=True
        )

    def chunks(self, inputs: Inputs, *, is_held: bool = False) -> Iterator[Chunk]:
        from stampmill.runtime.template_column.grouping import chunks_by_template

        if inputs.records is None:
            raise UsageError(f"the templates are in the column {self._column!r}, so records are needed")
        return chunks_by_template(self._shapes_for, self._column, inputs, self._options.settings.zone, is_held=is_held)

    def check_header(self, header: Inputs) -> None:
        next(self.chunks(header), None)

    def _shapes_for(self, schema: Schema) -> Shapes:
        shapes = self._shapes
        if shapes is None or shapes.schema != schema:
            shapes = self._shapes = Shapes(self._options.parse, schema, self._options.escape, self.engine)
        return shapes
