"""Which columns or expressions a query engine must pass to a template, and the function that takes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, TypeAlias

import pyarrow as pa

from stampmill.errors import Error, UsageError
from stampmill.records.inputs import EpochUnit, Inputs, OnError
from stampmill.records.pairing import base_schema
from stampmill.template import Template, checked_template

Column: TypeAlias = pa.Array | pa.ChunkedArray


class ColumnFunction:
    """Each call gives the columns `names`, in order. `inputs` say how to find the instants among them."""

    def __init__(self, template: Template, names: Sequence[str], inputs: Inputs) -> None:
        base_schema(inputs)  # refuses a bad at_format now, and not inside the query
        self._runner = template._runner
        self._names = list(names)
        self._inputs = replace(inputs, is_part=True)

    def __call__(self, columns: Sequence[Column], threads: int = 1, more_names: Sequence[str] = ()) -> Column:
        """`more_names` are those of any further columns."""
        records, given = pa.Table.from_arrays(list(columns), [*self._names, *more_names]), self._inputs
        rows = records, given.at, given.at_format, given.at_unit, given.tz_column, threads
        try:
            if self._runner.engine == "native" and (texts := self._runner.direct_calls.expand(*rows)) is not None:
                return texts
            inputs = replace(given, records=records, threads=threads).reading(self._runner.columns.paths)
            all_texts = self._runner.texts(inputs)
            if inputs.fields:
                inputs.fields.check(is_part=True)
            return all_texts
        except Error as error:
            # A row's number in the engine's batch would mislead. Its column and value remain.
            raise error.but(row=None) from None


class Sources:
    """`expressions` are what the engine must pass to `function`, in order: columns' names, or the engine's own.

    `at` is such a source too, or one instant for all rows. `columns` gives sources for variables, by their names.
    """

    def __init__(
        self,
        template: Template,
        at: Any,
        columns: Mapping[str, Any] | None,
        at_format: str | None,
        at_unit: EpochUnit | None,
        tz_column: Any,
        on_error: OnError,
    ) -> None:
        self._template = checked_template(template)
        if at is None and template.uses_time:
            hint = "give at: a column, an expression, or one datetime"
            raise UsageError("the template uses the time, so it needs an instant for each row", hint=hint)
        # A query has no schedule, so these can only be columns.
        beside = [name for name in template.columns.optional if name in ("next_at", "prev_at")]
        needed = (*template.variables, *(beside if template.dialect == "python" else ()))
        named = {name: name for name in needed} | dict(columns or {})
        # A name such as `meta.ts` is a column's or a field's, so the engine passes whichever of the two it has.
        self.dotted = [name for name in (at, tz_column) if isinstance(name, str) and "." in name and name not in named]
        if at is not None and not isinstance(at, date) and not (isinstance(at, str) and at in self.dotted):
            at = _added(named, at, "at")
        if tz_column is not None and not (isinstance(tz_column, str) and tz_column in self.dotted):
            tz_column = _added(named, tz_column, "tz_column")
        self._at, self._on_error = at, on_error
        self.expressions = list(named.values())
        self.names, inputs = list(named), Inputs(None, at, at_format, at_unit, tz_column, on_error=on_error)
        self.function = ColumnFunction(template, self.names, inputs)

    def constant(self) -> str | None:
        """Gives the one text that all rows have when there are no sources."""
        if self._on_error == "raise":
            return self._template.render(at=self._at)
        text: str | None = self._template.expand(at=self._at, on_error="null")[0].as_py()
        return text


def _added(named: dict[str, Any], source: Any, role: str) -> str:
    """Adds a source under a name that no variable has, unless that variable is the same column."""
    name = source if isinstance(source, str) else f"({role})"
    if isinstance(source, str) and not (isinstance(same := named.get(name, name), str) and same == name):
        name = f"({role})"
    named[name] = source
    return name
