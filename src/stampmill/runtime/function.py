"""A template as a function of Arrow columns, which a query engine calls for each of its batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from stampmill.errors import Error
from stampmill.records.inputs import Inputs
from stampmill.records.pairing import base_schema
from stampmill.runtime.template_runner import TemplateRunner

if TYPE_CHECKING:
    from stampmill_native.small_batches import Route

Column: TypeAlias = pa.Array | pa.ChunkedArray


class ColumnFunction:
    """Each call gives the columns `names`, in order. `inputs` say how to find the instants among them."""

    def __init__(self, runner: TemplateRunner, names: Sequence[str], inputs: Inputs) -> None:
        base_schema(inputs)  # refuses a bad at_format now, and not inside the query
        self._runner = runner
        self._names = list(names)
        self._inputs = replace(inputs, is_part=True)
        self._latest: tuple[list[pa.DataType], Route | None] = [], None  # the columns' types, and their route

    def __getstate__(self) -> dict[str, Any]:
        """A route does not pickle."""
        return self.__dict__ | {"_latest": ([], None)}

    def __call__(self, columns: Sequence[Column], threads: int = 1, more_names: Sequence[str] = ()) -> Column:
        """`more_names` are those of any further columns."""
        try:
            if not more_names and (texts := self._in_one_run(columns)) is not None:
                return texts
            records = pa.table(list(columns), names=[*self._names, *more_names])
            return self._runner.texts(replace(self._inputs, records=records, threads=threads))
        except Error as error:
            # A row's number in the engine's batch would mislead. Its column and value remain.
            raise error.but(row=None) from None

    def _in_one_run(self, columns: Sequence[Column]) -> pa.Array | None:
        """DuckDB calls with 2,048 rows, which cost less than the general way's preparation."""
        arrays = []
        for column in columns:
            if type(column) is pa.ChunkedArray:
                if column.num_chunks != 1:
                    return None
                column = column.chunk(0)
            arrays.append(column)
        types, (known_types, route) = [array.type for array in arrays], self._latest
        if types != known_types and self._runner.engine == "native":
            route = self._runner.route(replace(self._inputs, records=pa.record_batch(arrays, names=self._names)))
            self._latest = types, route
        return route and route.texts(arrays.__getitem__, len(arrays[0]))
