"""A template as a function of Arrow columns, which a query engine calls for each of its batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import pyarrow as pa

from stampmill.errors import Error
from stampmill.records.inputs import Inputs
from stampmill.records.pairing import base_schema
from stampmill.runtime.template_runner import TemplateRunner

Column: TypeAlias = pa.Array | pa.ChunkedArray


class ColumnFunction:
    """Each call gives the columns `names`, in order. `inputs` say how to find the instants among them."""

    def __init__(self, runner: TemplateRunner, names: Sequence[str], inputs: Inputs) -> None:
        base_schema(inputs)  # refuses a bad at_format now, and not inside the query
        self._runner = runner
        self._names = list(names)
        self._inputs = replace(inputs, is_part=True)

    def __call__(self, columns: Sequence[Column], threads: int = 1, more_names: Sequence[str] = ()) -> Column:
        """`more_names` are those of any further columns."""
        records, given = pa.Table.from_arrays(list(columns), [*self._names, *more_names]), self._inputs
        rows = records, given.at, given.at_format, given.at_unit, given.tz_column, threads
        try:
            if self._runner.engine == "native" and (texts := self._runner.small_batches.expand(*rows)) is not None:
                return texts
            return self._runner.texts(replace(given, records=records, threads=threads))
        except Error as error:
            # A row's number in the engine's batch would mislead. Its column and value remain.
            raise error.but(row=None) from None
