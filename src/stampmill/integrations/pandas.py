"""A template over a pandas DataFrame."""

from __future__ import annotations

from typing import Any

import pandas as pd

from stampmill.errors import DataError, UsageError
from stampmill.records.inputs import EpochUnit, OnError
from stampmill.schedules.schedule import Schedule
from stampmill.template import Template, checked_template


def expand(
    template: Template,
    frame: pd.DataFrame,
    at: Any = None,
    *,
    at_format: str | None = None,
    at_unit: EpochUnit | None = None,
    tz_column: str | None = None,
    threads: int | None = None,
    on_error: OnError = "raise",
) -> pd.Series:
    """Each row's text, in an Arrow-backed Series with the frame's index. A named level of the index is a column too.

    `at` is a column's name, one instant, or an instant for each row: an array, an Index, or a Series with that index.
    """
    if not isinstance(frame, pd.DataFrame):
        raise UsageError(f"expected a pandas DataFrame, not {type(frame).__name__}")
    if isinstance(at, pd.Series) and not at.index.equals(frame.index):
        raise DataError("the instants and the frame differ in their index", hint="align them first, with reindex")
    if isinstance(at, Schedule):
        raise UsageError("a schedule gives more rows than the frame's index has", hint="use Job.expand")
    instants = pd.Series(at, copy=False) if isinstance(at, pd.Index) else at
    texts = checked_template(template).expand(
        frame, instants, at_format, at_unit, tz_column, threads, on_error=on_error
    )
    return pd.Series(pd.arrays.ArrowExtensionArray(texts), index=frame.index, name="text", copy=False)
