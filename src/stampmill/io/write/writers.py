"""Writes batches in each file format."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import IO

import pyarrow as pa

from stampmill.compiler import build
from stampmill.engine import EngineName
from stampmill.errors import DataError, Error
from stampmill.io.formats import BINARY_FORMATS
from stampmill.io.write.text_rows import expanded, lines_of, text_bytes
from stampmill.records.arrow import no_rows
from stampmill.records.columns import is_read_in_place, kind_of
from stampmill.records.encodings import decoded, holds_encoded, without_views
from stampmill.records.marks import as_kept, is_field
from stampmill.time.zones import NAIVE

_ROW_GROUP_BYTES = 16 << 20
_UNSTORABLE = "write an Arrow stream (.arrows), or leave the column out of --keep"


def write(
    file: IO[bytes], format: str, batches: Iterator[pa.RecordBatch], engine: EngineName, threads: int | None
) -> None:
    """There is at least one batch. For `lines` it has one column, whose texts have their line ends."""
    if format in ("jsonl", *BINARY_FORMATS):
        batches = map(_with_json_types, batches)
    first = next(batches)
    batches, schema = chain([first], batches), first.schema
    if format in BINARY_FORMATS:
        return _write_binary(file, format, (_storable(batch, schema, format, engine) for batch in batches))
    if format == "lines":
        for batch in batches:
            file.write(memoryview(text_bytes(batch.column(0))))
        return
    file.write(lines_of(format, schema)[0])
    rows = 0
    # A column may have another type in each file of records, and then a line of JSON needs another template.
    for own, run in groupby(batches, lambda batch: batch.schema if format == "jsonl" else schema):
        rows_before, upstream = rows, list[Error]()
        try:
            for [texts] in expanded([lines_of(format, own)[1]], _noting_errors(run, upstream), engine, threads):
                rows += len(texts)
                file.write(memoryview(text_bytes(texts)))
        except Error as error:
            is_own = error.row is not None and error not in upstream
            raise error.but(row=rows_before + (error.row or 0)) if is_own else error from None


def _noting_errors(batches: Iterator[pa.RecordBatch], noted: list[Error]) -> Iterator[pa.RecordBatch]:
    try:
        yield from batches
    except Error as error:
        noted.append(error)
        raise


def _with_json_types(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not any(map(is_field, batch.schema.types)):
        return batch
    columns = [as_kept(column) if is_field(column.type) else column for column in batch.columns]
    return pa.record_batch(columns, names=batch.schema.names)


def _converted(column: pa.Array, field: pa.Field, engine: EngineName) -> pa.Array:
    """A binary format has one type for each column, which the first file of records decides. Nothing may be lost."""
    if column.type == field.type:
        return column
    own, wanted = kind_of(column.type), kind_of(field.type)
    with suppress(pa.ArrowException):
        if column.null_count == len(column):
            return pa.nulls(len(column), field.type)
        if field.type in (pa.string(), pa.large_string(), pa.string_view()):
            parts = expanded([build.column(field.name)], [pa.record_batch({field.name: column})], engine, 1)
            return pa.concat_arrays([texts.cast(field.type) for [texts] in parts])
        if pa.types.is_integer(column.type) and field.type == pa.float64():  # the cast fails if it would round
            return column.cast(field.type)
        is_alike = own.type is wanted.type and (own.zone is NAIVE) == (wanted.zone is NAIVE)
        if is_alike and (converted := column.cast(field.type)).cast(column.type).equals(column):
            return converted
    cause = f"the column has the type {field.type} in the first file of records, but {column.type} in a later one"
    raise DataError(cause, column=field.name, hint="write CSV or JSON Lines, or leave the column out of --keep")


def _storable(batch: pa.RecordBatch, first: pa.Schema, format: str, engine: EngineName) -> pa.RecordBatch:
    """An Arrow file cannot change a dictionary between batches, and Parquet has dictionaries only of plain text."""
    columns = [_converted(column, field, engine) for column, field in zip(batch.columns, first, strict=True)]
    if format == "arrows":
        return pa.record_batch(columns, schema=first)
    columns = [
        pa.DictionaryArray.from_arrays(column.indices, without_views(column.dictionary), ordered=column.type.ordered)
        if format == "parquet" and _is_categorical(column)
        else (decoded(column) if holds_encoded(column.type) else column)
        for column in columns
    ]
    return pa.record_batch(columns, names=first.names)


def _is_categorical(column: pa.Array) -> bool:
    return bool(
        pa.types.is_dictionary(column.type) and is_read_in_place(column.type) and not column.dictionary.null_count
    )


def _write_binary(file: IO[bytes], format: str, batches: Iterator[pa.RecordBatch]) -> None:
    try:
        first = next(batches)
        if format == "parquet":
            return _parquet(file, first.schema, chain([first], batches))
        writer = (pa.ipc.new_stream if format == "arrows" else pa.ipc.new_file)(file, first.schema)
        for batch in chain([first], batches):
            writer.write_batch(batch)
        writer.close()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise DataError(f"a kept column cannot be written as {format}: {error}", hint=_UNSTORABLE) from None


def _parquet(file: IO[bytes], schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> None:
    from pyarrow import parquet

    for field in schema:
        try:
            parquet.write_table(pa.Table.from_batches([no_rows(pa.schema([field]))]), pa.MockOutputStream())
        except pa.ArrowNotImplementedError:
            raise DataError(f"Parquet cannot hold the type {field.type}", column=field.name, hint=_UNSTORABLE) from None
    with parquet.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if size:
            writer.write_table(pa.Table.from_batches(group))
