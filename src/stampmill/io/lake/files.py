"""The files of a lake: turns rows into their bytes, and reads the columns and the size of an old one."""

from __future__ import annotations

import gzip
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import IO, Any, Literal, get_args

import pyarrow as pa
from pyarrow import compute, csv, types

from stampmill import limits
from stampmill.engine import EngineName
from stampmill.errors import DataError, UsageError, shown
from stampmill.io.formats import is_own_file
from stampmill.io.lake import nested
from stampmill.io.lake.stores import Store
from stampmill.io.write import text_rows
from stampmill.io.write.destinations import GZIP_LEVEL

LakeFormat = Literal["parquet", "csv", "jsonl", "csv.gz", "jsonl.gz"]
Compression = Literal["snappy", "zstd", "gzip", "brotli", "lz4", "none"]
Encoder = Callable[[pa.RecordBatch], pa.Buffer]
OVERWRITE_HINT = "to change the lake, replace all its partitions with schema_mode='overwrite' (--schema-mode overwrite)"
_ROWS_SAMPLED = 4096
_ROWS_IN_A_GROUP = 1 << 20
_READ_BYTES = 1 << 16


def compressed_format(format: LakeFormat, compression: Compression | None) -> str:
    """The files' suffix, without its dot."""
    if format == "parquet" or compression is None or (compression == "none" and not format.endswith(".gz")):
        return format
    if compression != "gzip":
        raise UsageError(f"the compression of {format} must be gzip, not {shown(compression)}")
    return format.removesuffix(".gz") + ".gz"


def format_of_file(name: str) -> str | None:
    return next((format for format in get_args(LakeFormat) if name.endswith(f".{format}")), None)


@dataclass(frozen=True)
class FileSchema:
    """The columns of a file, and how Parquet stores them. Those of a text file have the type null."""

    file: str
    schema: pa.Schema
    has_int96: bool = False
    has_integer_decimals: bool = False
    has_arrow_schema: bool = True

    @cached_property
    def leaves(self) -> dict[str, pa.DataType]:
        """The type of each column or nested field, without what only Arrow tells apart."""
        plain = (nested.leaves(nested.with_leaves(field.type, _physical), field.name) for field in self.schema)
        return {path: leaf for found in plain for path, leaf in found.items()}

    def conflict_with(self, other: FileSchema) -> str | None:
        differing = (path for path, leaf in self.leaves.items() if other.leaves.get(path, leaf) != leaf)
        return next((path for path in differing if nested.NULL not in (self.leaves[path], other.leaves[path])), None)

    def joined(self, older: FileSchema) -> FileSchema:
        if path := self.conflict_with(older):
            cause = f"the column has the type {older.leaves[path]} here, but {self.leaves[path]} in a newer file"
            raise DataError(cause, file=older.file, column=path, hint=OVERWRITE_HINT)
        if older.leaves.items() <= self.leaves.items():
            return self
        fields = {field.name: field for field in self.schema}
        for field in older.schema:
            own = fields.get(field.name, field)
            fields[field.name] = own.with_type(nested.joined(own.type, field.type))
        return replace(self, schema=pa.schema(fields.values()))


def _physical(type: pa.DataType) -> pa.DataType:
    if types.is_timestamp(type):
        return pa.timestamp(type.unit, type.tz and "UTC")
    name = str(type).removeprefix("large_").removesuffix("_view")
    return pa.type_for_alias(name) if name in ("string", "binary") else type


def common_schema(schemas: Sequence[FileSchema]) -> FileSchema | None:
    """All the columns of the files, of which the newest comes first. Raises if two give a column different types."""
    return reduce(FileSchema.joined, schemas) if schemas else None


def schema_of(store: Store, path: str, format: str) -> FileSchema | None:
    """Gives None if the file does not tell its columns. Other writers of JSON Lines may leave null fields out."""
    if format.startswith("jsonl") and not is_own_file(path):
        return None
    with _opened(store, path, format) as file:
        if file is None or format == "parquet":
            return file and _parquet_schema(file, store.shown(path))
        first = file.readline()
        while format.startswith("csv") and first.count(b'"') % 2 and (more := file.readline()):
            first += more
        if format.startswith("jsonl"):
            return FileSchema(store.shown(path), pa.schema(dict.fromkeys(json.loads(first), pa.null())))
        header = csv.read_csv(pa.py_buffer(first + b"\n"), csv.ReadOptions(use_threads=False))
        return FileSchema(store.shown(path), header.schema)


def _parquet_schema(file: IO[bytes], name: str) -> FileSchema:
    from pyarrow import parquet

    found = parquet.ParquetFile(file)
    stored = {(column.physical_type, column.logical_type.type) for column in found.schema}
    has_int96, has_arrow_schema = ("INT96", "NONE") in stored, b"ARROW:schema" in (found.metadata.metadata or {})
    if has_int96 and ("INT64", "TIMESTAMP") in stored:
        cause = "the file has times both as INT96 and as INT64, which pyarrow cannot write into one file"
        raise DataError(cause, file=name, hint=OVERWRITE_HINT)
    if lost := {column.converted_type for column in found.schema} & {"INTERVAL", "BSON"}:
        raise DataError(f"the file has a column of the type {min(lost)}, which pyarrow cannot write", file=name)
    if has_int96 and not has_arrow_schema:  # nanoseconds would not reach the year 9999
        found = parquet.ParquetFile(file, metadata=found.metadata, coerce_int96_timestamp_unit="us")
    has_integer_decimals = bool(stored & {("INT32", "DECIMAL"), ("INT64", "DECIMAL")})
    return FileSchema(name, found.schema_arrow, has_int96, has_integer_decimals, has_arrow_schema)


def row_count(store: Store, path: str, format: str) -> int:
    from pyarrow import parquet

    with _opened(store, path, format) as file:
        if file is None or format == "parquet":
            return int(parquet.read_metadata(file).num_rows) if file else 0
        if format.startswith("jsonl"):
            return sum(map(bool, map(bytes.strip, file)))
        unnamed = csv.ReadOptions(use_threads=False, autogenerate_column_names=True, block_size=limits.EXPANSION_BYTES)
        first = csv.ConvertOptions(include_columns=["f0"], column_types={"f0": pa.binary()})
        return sum(map(len, csv.open_csv(file, unnamed, csv.ParseOptions(newlines_in_values=True), first))) - 1


@contextmanager
def _opened(store: Store, path: str, format: str) -> Iterator[Any]:
    """Gives None for an empty file."""
    try:
        with store.open(path) as file:
            if not file.size() or format == "parquet":
                yield file if file.size() else None
            else:
                yield io.BufferedReader(pa.input_stream(file, "gzip" if format.endswith(".gz") else None), _READ_BYTES)
    except (ValueError, TypeError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        cause = f"this older file cannot be read as {format}: {error}"
        raise DataError(cause, file=store.shown(path), hint=OVERWRITE_HINT) from None


def has_same_rows(store: Store, published: str, staged: str) -> bool:
    from pyarrow import parquet

    def uniform(path: str) -> bytes:
        """Parquet can encode the same rows in many ways."""
        if not ((data := store.read(path)).endswith(b"PAR1") and published.endswith(".parquet")):
            return data
        table, sink = parquet.ParquetFile(pa.py_buffer(data)).read().combine_chunks(), io.BytesIO()
        parquet.write_table(table, sink, use_dictionary=False, store_schema=False)
        return sink.getvalue()

    return uniform(published) == uniform(staged)


def encoder(
    format: str, compression: Compression | None, sample: pa.RecordBatch, like: FileSchema | None, engine: EngineName
) -> Encoder:
    """The function serves several threads, and every batch that has the columns of `sample`."""
    if format == "parquet":
        return _parquet_encoder(sample, compression or "snappy", like or FileSchema("", sample.schema))
    is_gzipped = format.endswith(".gz")
    header, line = text_rows.lines_of(format.removesuffix(".gz"), sample.schema)
    runner = text_rows.runner_of([line], engine)

    def encode(rows: pa.RecordBatch) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        sink.write(header)
        for [texts] in text_rows.expanded_by(runner, [rows], 1):
            sink.write(text_rows.text_bytes(texts))
        return pa.py_buffer(gzip.compress(sink.getvalue(), GZIP_LEVEL, mtime=0)) if is_gzipped else sink.getvalue()

    return encode


def _parquet_encoder(sample: pa.RecordBatch, compression: Compression, like: FileSchema) -> Encoder:
    from pyarrow import parquet

    options = {
        "compression": compression,
        # A dictionary adds half to the cost of a column whose values are nearly all distinct, and saves nothing.
        "use_dictionary": [name for name in sample.schema.names if _repeats(sample.column(name)[:_ROWS_SAMPLED])],
        "use_deprecated_int96_timestamps": like.has_int96,
        "store_decimal_as_integer": like.has_integer_decimals,
        "store_schema": like.has_arrow_schema,
    }

    def encode(rows: pa.RecordBatch) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        try:
            with parquet.ParquetWriter(sink, rows.schema, **options) as writer:
                writer.write_batch(rows, _ROWS_IN_A_GROUP)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise DataError(f"a column cannot be written as Parquet: {error}") from None
        return sink.getvalue()

    return encode


def _repeats(values: pa.Array) -> bool:
    try:
        return bool(2 * compute.count_distinct(values).as_py() <= len(values))
    except pa.ArrowNotImplementedError:  # a list or a struct
        return False
