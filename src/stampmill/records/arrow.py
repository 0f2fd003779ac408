"""Anything that a caller gives as records or as a column, as Arrow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from stampmill.arrow_compat import JSON
from stampmill.compiler.schema import Refusal
from stampmill.errors import DataError, Error, UsageError, shown
from stampmill.ops.values import checked_text
from stampmill.records import libraries
from stampmill.records.cells import snapshot
from stampmill.records.fields import columns_inside
from stampmill.records.inputs import Inputs
from stampmill.records.libraries import is_instance
from stampmill.records.marks import unusable
from stampmill.records.python_values import from_python, gather

_DICTS_AT_ONCE = 16_384
_ALL = Inputs()
_OBJECTS = b"stampmill objects"
_IMMUTABLE = frozenset([str, int, float, bool, bytes, date, datetime, type(None)])


def record_batches(records: Any, wanted: Inputs = _ALL) -> Iterable[pa.RecordBatch]:
    """Gives at least one batch if the columns are known, though it may have no rows. Later batches may add columns.

    Python's values are slow to convert, so a column of them that is not wanted is given as nulls.
    """
    if isinstance(records, pa.RecordBatch):
        return (records,)
    if libraries.is_lazy(records):
        return _scanned(records, wanted)
    if isinstance(records, Mapping):
        records = _table(records, wanted)
    elif is_instance(records, "pandas", "DataFrame"):
        records = _frame_table(records, wanted)
    elif is_instance(records, "polars", "DataFrame") and any(map(libraries.is_foreign_to_arrow, records.dtypes)):
        records = _table(records.to_dict(), wanted)
    elif is_instance(records, "duckdb", "DuckDBPyRelation"):
        return _from_relation(records)
    if isinstance(records, pa.Table):
        return records.to_batches() or [no_rows(records.schema)]
    if hasattr(records, "__arrow_c_stream__"):
        return _streamed(records)
    if isinstance(records, Iterable) and not isinstance(records, str | bytes):
        return _from_items(records, wanted)
    raise UsageError(
        f"records must be an Arrow table or stream, a dict of columns or a list of dicts, not {type(records).__name__}",
        hint="read a file with pyarrow.dataset, with Polars, or on the command line",
    )


def _frame_table(frame: Any, wanted: Inputs = _ALL) -> pa.Table:
    """Converts a pandas frame without pyarrow's inference of types. A named level of the index becomes a column."""
    levels = [(name, frame.index.get_level_values(name)) for name in frame.index.names if name is not None]
    named = [*frame.items(), *((name, level.to_series()) for name, level in levels if name not in frame.columns)]
    given = [(str(name), values if wanted.is_wanted(str(name)) else pa.nulls(len(frame))) for name, values in named]
    return _joined(given or [("", pa.nulls(len(frame)))], wanted, 0)


def _scanned(records: Any, wanted: Inputs) -> Iterator[pa.RecordBatch]:
    """The columns that are not read are given as nulls, so that an error can still name the nearest."""
    with _faults_as_errors():
        names = libraries.column_names(records)
        chosen = [name for name in names if wanted.is_wanted(name)] or names[:1]
        for part in libraries.scanned_parts(records, chosen):
            for batch in record_batches(part):
                read, nulls = dict(zip(chosen, batch.columns, strict=True)), pa.nulls(batch.num_rows)
                yield pa.record_batch([read.get(name, nulls) for name in names], names=names) if names else batch


def _from_relation(relation: Any) -> Iterator[pa.RecordBatch]:
    sql_types = list(map(str, relation.types))
    for batch in _streamed(relation):
        yield pa.record_batch(list(map(libraries.from_duckdb, batch.columns, sql_types)), names=batch.schema.names)


def as_taken(item: Any) -> Any:
    """Copies a record that an iterator gave, since it may go on to reuse the dict or a list in it."""
    if not isinstance(item, Mapping):
        return item
    if _IMMUTABLE.issuperset(map(type, item.values())):
        return dict(item)
    return {name: snapshot(value) for name, value in item.items()}


def no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def of_objects(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Marks rows that were dicts or JSON objects, where a key that is null is often just left out."""
    return batch.replace_schema_metadata({_OBJECTS: b""})


def with_absent_keys(batch: pa.RecordBatch, absent: Callable[[list[str]], Sequence[str]]) -> pa.RecordBatch:
    """Takes off the mark of `of_objects`, and adds a null column for each name that `absent` gives for the keys."""
    if _OBJECTS not in (batch.schema.metadata or ()):
        return batch
    for name in absent(batch.schema.names):
        batch = batch.append_column(name, pa.nulls(batch.num_rows, pa.string()))
    return batch.replace_schema_metadata()


def _streamed(records: Any) -> Iterator[pa.RecordBatch]:
    with _faults_as_errors():
        reader = records if isinstance(records, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(records)
        batches = iter(reader)
        first = next(batches, None)
        yield no_rows(reader.schema) if first is None else first
        yield from batches


@contextmanager
def _faults_as_errors() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # each source has exceptions of its own
        raise DataError(f"the records cannot be read: {error}") from error


def _from_items(records: Iterable[Any], wanted: Inputs) -> Iterator[pa.RecordBatch]:
    items = iter(records)
    for first in items:
        if isinstance(first, pa.RecordBatch | pa.Table):
            for item in chain([first], items):
                yield from record_batches(item)
        else:
            yield from _from_dicts(records, chain([first], items), wanted)
        return


def _from_dicts(records: object, items: Iterator[Any], wanted: Inputs) -> Iterator[pa.RecordBatch]:
    # A list is taken whole, so that a key which only its last dict has is a column from the start.
    most = None if isinstance(records, Sequence) else _DICTS_AT_ONCE
    copy = None if isinstance(records, list | tuple) else snapshot  # an iterator may go on to change what it gave
    names: dict[Any, None] = {}
    done = 0
    while True:
        rows, lists, strays = gather(islice(items, most), lambda name: wanted.is_wanted(str(name)), copy)
        if strays:
            raise DataError("a record must be a dict", row=done + rows + 1, value=strays[0])
        if not rows:
            return
        names.update(dict.fromkeys(lists))
        unread = pa.nulls(rows, pa.string())
        table = _table({name: lists.get(name) or unread for name in names}, wanted, done)
        yield from map(of_objects, table.to_batches() if names else [pa.record_batch({"": unread}).select([])])
        done += rows


def _table(columns: Mapping[Any, Any], wanted: Inputs, rows_before: int = 0) -> pa.Table:
    def read(name: str, values: Any) -> Any:
        return pa.nulls(len(values)) if isinstance(values, list | tuple) and not wanted.is_wanted(name) else values

    return _joined([(str(name), read(str(name), values)) for name, values in columns.items()], wanted, rows_before)


def _joined(columns: list[tuple[str, Any]], wanted: Inputs, rows_before: int) -> pa.Table:
    """Fields are taken from Python's values here, while these still have their own types."""
    own, inside = [], []
    for name, values in columns:
        is_python = isinstance(values, list | tuple) or getattr(values, "dtype", None) == "object"
        if is_python and wanted.fields and wanted.fields.is_stepped_into(name):
            found, is_needed = columns_inside(name, list(values), wanted.fields)
            inside += found
            values = values if is_needed or wanted.columns_in_use is None else pa.nulls(len(values), JSON)
        array = column(values, name, rows_before)
        own.append((pa.field(checked_text(name), array.type), array))
    if len({len(array) for _, array in own}) > 1:
        lengths = ", ".join(f"{field.name!r} has {len(array)}" for field, array in own)
        raise DataError(f"the columns differ in length: {lengths}")
    return pa.table([array for _, array in own + inside], pa.schema([field for field, _ in own + inside]))


def column(values: Any, name: str, rows_before: int = 0) -> pa.Array | pa.ChunkedArray:
    """Converts one column. Values that cannot be converted give a column that is an error only if it is used."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        if (converted := _from_library(values)) is not None:
            return converted
    except (pa.ArrowException, TypeError, ValueError, OverflowError, DataError) as error:
        cause = f"the values of the type {getattr(values, 'dtype', type(values).__name__)} cannot be read: {error}"
        if not hasattr(values, "__len__"):
            raise DataError(cause, column=name) from error
        return unusable(len(values), Refusal(cause))
    if not isinstance(values, Iterable) or isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) == 0:
        hint = "for one record, use render, or put the dict in a list"
        raise UsageError(f"{name!r} must be a list or an array of values, not {shown(values)}", hint=hint)
    return from_python(values if isinstance(values, list) else list(map(snapshot, values)), rows_before)


def _from_library(values: Any) -> pa.Array | pa.ChunkedArray | None:
    """Gives None if the values must be read one by one."""
    dtype: Any = getattr(values, "dtype", None)
    kind = getattr(dtype, "kind", None)
    if (kind == "O" and not hasattr(dtype, "na_value")) or getattr(values, "ndim", 1) != 1:
        return None
    if kind == "M" and is_instance(values, "numpy", "ndarray"):
        return libraries.from_numpy_times(values)
    if is_instance(values, "polars", "Series") and libraries.is_foreign_to_arrow(dtype):
        if dtype.is_integer():  # 128 bits take 39 digits
            return pa.chunked_array(values.cast(str)).cast(pa.large_string()).cast(pa.decimal256(39, 0))
        return from_python(values.to_list(), 0)
    if hasattr(values, "__arrow_c_stream__"):
        return libraries.marked_if_integers_with_a_gap(values, pa.chunked_array(values))
    if hasattr(values, "__arrow_c_array__") or dtype is not None:
        return libraries.marked_if_integers_with_a_gap(values, pa.array(values))
    return None
