"""Fits appended rows to the files that the lake already has, so that readers can take them all as one table."""

from __future__ import annotations

import io
import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import get_args

import pyarrow as pa
from pyarrow import csv

from stampmill.errors import DataError
from stampmill.io.lake.encoding import LakeFormat
from stampmill.io.lake.stores import Store
from stampmill.io.write.writers import without_loss

_HINT = "give the records the same columns and types (--types); only append compares them with older files"
_OWN_NAME = re.compile(r"part-\d{8}T\d{6}-\w+-\d+\.\w+")


def model_file(files: Sequence[str], suffix: str, partition: str) -> str | None:
    """Picks the old file that new ones must agree with. Raises if the partition is in another format."""
    if same := [name for name in files if name.endswith(suffix)]:
        return same[0]
    for format in get_args(LakeFormat):
        if any(name.endswith(f".{format}") for name in files):
            cause = f"the partition has .{format} files, so readers would miss or refuse {suffix} files beside them"
            raise DataError(cause, file=partition, hint=f"give format (--format) as {format}")
    return None


def fitted(rows: pa.RecordBatch, old: pa.Schema, file: str, format: LakeFormat) -> pa.RecordBatch:
    """Gives the rows with the columns of an old file, in its order and of its types."""
    # Some writers keep in their files a column that the folder's name holds too.
    names = [name for name in old.names if name in rows.schema.names or f"/{name}=" not in file]
    if odd := set(names).symmetric_difference(rows.schema.names):
        has, lacks = "this older file", "the appended records"
        cause = f"the column is in {has}, but not in {lacks}"
        if min(odd) not in names:
            cause = f"the column is in {lacks}, but not in {has}"
        raise DataError(cause, file=file, column=min(odd), hint=_HINT)
    rows = rows.select(names)
    if format != "parquet":
        return rows
    for index, (name, stored) in enumerate(zip(names, _as_stored(rows.schema).types, strict=True)):
        if stored != (wanted := old.field(name).type):
            if (column := _converted(rows.column(index), wanted)) is None:
                cause = f"the column has the type {wanted} in this file, but {stored} in the appended records"
                raise DataError(cause, file=file, column=name, hint=_HINT)
            rows = rows.set_column(index, name, column)
    return rows


def schema_of(store: Store, path: str, format: LakeFormat) -> pa.Schema | None:
    """Gives None if the file does not tell its columns. Other writers of JSON Lines may leave null fields out."""
    from pyarrow import parquet

    if format == "jsonl" and not _OWN_NAME.fullmatch(posixpath.basename(path)):
        return None
    try:
        with store.open(path) as file:
            if not file.size():
                return None
            if format == "parquet":
                return parquet.read_schema(file)
            lines = io.BufferedReader(file)
            first = lines.readline()
            while format == "csv" and first.count(b'"') % 2 and (more := lines.readline()):
                first += more
        if format == "csv":
            return csv.read_csv(pa.py_buffer(first + b"\n"), csv.ReadOptions(use_threads=False)).schema
        return pa.schema(dict.fromkeys(json.loads(first), pa.null()))
    except (ValueError, TypeError) as error:
        raise DataError(f"this older file cannot be read as {format}: {error}", file=store.shown(path)) from None


@lru_cache(maxsize=16)
def _as_stored(schema: pa.Schema) -> pa.Schema:
    """Parquet changes a few types, such as timestamps in seconds."""
    from pyarrow import parquet

    sink = pa.BufferOutputStream()
    try:
        parquet.write_metadata(schema, sink)
    except pa.ArrowException:  # the encoder reports it
        return schema
    return parquet.read_schema(pa.BufferReader(sink.getvalue()))


def _converted(column: pa.Array, type: pa.DataType) -> pa.Array | None:
    """An old file may have a categorical column as a dictionary."""
    with suppress(pa.ArrowException):
        if pa.types.is_dictionary(type):
            values = _converted(column, type.value_type)
            return None if values is None else values.dictionary_encode().cast(type)
    return without_loss(column, type)
