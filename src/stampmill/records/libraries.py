"""What NumPy, pandas, Polars and DuckDB need on their way to Arrow: values that would change, and lazy frames.

None of these libraries is imported here unless the caller has given one of its objects.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from stampmill.compiler.schema import Refusal
from stampmill.ops.values import INT_MAX
from stampmill.records.cells import NUMPY_DATE_UNITS
from stampmill.records.marks import unprintable, unusable
from stampmill.time import civil

# DuckDB drops the offset of the first, wraps the second round to negative numbers, and gives the rest as raw bytes.
DUCKDB_LOSSY_TYPES = r"(^|[ (])(TIME WITH TIME ZONE|UHUGEINT|BIT|GEOMETRY|VARIANT)($|[,()\[])"
DUCKDB_LOSSY = "DuckDB cannot pass on a value of the type {} unchanged: cast it to VARCHAR"
_NUMPY_UNITS_IN_ARROW = ("[s]", "[ms]", "[us]", "[ns]")
_INTEGERS_WITH_A_GAP = Refusal(
    "the floats are all whole numbers or NaN, which is how pandas and NumPy hold integers with a missing value",
    "convert the column with astype('Int64') to write 7, or with astype('Float64') to write 7.0",
)
_PART_ROWS = 1 << 16
_READ_AHEAD = 2  # pyarrow's defaults, of 4 files and 16 batches in each, hold far more than is useful


def is_instance(value: Any, library: str, class_name: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], class_name, ()))


def from_numpy_times(values: Any) -> pa.Array:
    """Converts `datetime64` of any unit. Arrow has only four of them, and days."""
    import numpy as np

    name = values.dtype.name
    if name.endswith(_NUMPY_UNITS_IN_ARROW):
        return pa.array(values)
    unit = np.datetime_data(values.dtype)[0]
    is_date = name.endswith(NUMPY_DATE_UNITS)
    is_too_fine = unit in ("ps", "fs", "as")
    nearest = "D" if is_date else "ns" if is_too_fine else "s" if unit in ("h", "m", "generic") else unit
    converted = values.astype(f"datetime64[{nearest}]")
    if not is_too_fine and not np.array_equal(converted.astype(values.dtype), values, equal_nan=True):
        raise civil.out_of_range()  # NumPy wraps round in silence
    if not is_date:
        return pa.array(converted)
    return pa.array(converted.view("int64"), mask=np.isnat(converted)).cast(pa.int32()).view(pa.date32())


def marked_if_integers_with_a_gap(values: Any, column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Keeps the integer 7 from being written as 7.0. `column` is the Arrow form of `values`."""
    dtype = getattr(values, "dtype", None)
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        dtype = values.dtype.categories.dtype
    if not is_instance(dtype, "numpy", "dtype") or getattr(dtype, "kind", None) != "f":
        return column
    import numpy as np

    numbers = np.asarray(values)
    gaps = np.isnan(numbers)
    if not gaps.any() or gaps.all() or not (gaps | np.isfinite(numbers) & (np.trunc(numbers) == numbers)).all():
        return column
    return unprintable(column, _INTEGERS_WITH_A_GAP)


def is_foreign_to_arrow(dtype: Any) -> bool:
    """Finds Polars' 128-bit integers, which pyarrow refuses, and its objects, which pyarrow takes for bytes."""
    import polars as pl

    if isinstance(dtype, pl.Struct):
        return any(is_foreign_to_arrow(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return is_foreign_to_arrow(dtype.inner)
    return isinstance(dtype, pl.Int128 | pl.UInt128 | pl.Object)


def from_duckdb(column: pa.Array | pa.ChunkedArray, sql_type: str = "") -> pa.Array | pa.ChunkedArray:
    """Marks a column as unusable if DuckDB changed its values."""
    if sql_type and not sql_type.startswith("ENUM") and re.search(DUCKDB_LOSSY_TYPES, sql_type):
        return unusable(len(column), Refusal(DUCKDB_LOSSY.format(sql_type)))
    # In any other unit, infinity is far outside the years that the engines accept.
    if isinstance(column.type, pa.TimestampType) and column.type.unit == "ns":
        from pyarrow import compute

        if {INT_MAX, -INT_MAX} & {*compute.min_max(column.cast(pa.int64())).as_py().values()}:
            return unusable(len(column), Refusal(f"a timestamp is infinite: {civil.out_of_range().cause}"))
    return column


def is_lazy(records: Any) -> bool:
    return is_instance(records, "pyarrow.dataset", "Dataset") or is_instance(records, "polars", "LazyFrame")


def column_names(records: Any) -> list[str]:
    is_frame = is_instance(records, "polars", "LazyFrame")
    return list(records.collect_schema().names() if is_frame else records.schema.names)


def scanned_files(records: Any) -> list[str]:
    """The files that a Polars LazyFrame reads. Polars tells them only through the interface for other engines."""
    if not is_instance(records, "polars", "LazyFrame"):
        return []
    plan = records._ldf.visit()
    files: list[str] = []
    nodes, seen = [plan.get_node()], set()
    while nodes:
        if (node := nodes.pop()) not in seen:
            seen.add(node)
            plan.set_node(node)
            nodes += plan.get_inputs()
            with suppress(NotImplementedError):  # it cannot show every kind of step
                files += map(str, getattr(plan.view_current_node(), "paths", ()))
    return files


def scanned_parts(records: Any, names: list[str]) -> Iterator[Any]:
    """Yields the rows in order. There is at least one part, so that the columns' types are known."""
    if is_instance(records, "polars", "LazyFrame"):
        import polars

        # Polars would take a name such as * for a pattern, so the columns are chosen by position.
        positions = {name: position for position, name in enumerate(column_names(records))}
        frame = records.select([polars.nth(positions[name]) for name in names])
        found = frame.collect_batches(chunk_size=_PART_ROWS, maintain_order=True)
        empty = polars.DataFrame(schema=frame.collect_schema())
    else:
        from pyarrow import compute

        # pyarrow would take a dot in a name for a path into a struct.
        columns = {name: compute.field((name,)) for name in names}
        ahead = {"batch_readahead": _READ_AHEAD, "fragment_readahead": _READ_AHEAD}
        scanner = records.scanner(columns=columns, batch_size=_PART_ROWS, **ahead)
        found, empty = scanner.to_batches(), scanner.projected_schema.empty_table()
    parts = iter(found)
    yield next(parts, empty)
    yield from parts
    if query := getattr(found, "_fut", None):  # Polars 1.36 ends the batches of a query that failed as if it were done
        found._fut = None
        query.result()
