"""Turns a partition's rows into the bytes of one file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import pyarrow as pa
from pyarrow import compute

from stampmill.engine import EngineName
from stampmill.errors import DataError
from stampmill.io.write import text_rows

LakeFormat = Literal["parquet", "csv", "jsonl"]
Encoder = Callable[[pa.RecordBatch], pa.Buffer]
_ROWS_SAMPLED = 4096
_ROWS_IN_A_GROUP = 1 << 20


def encoder(format: LakeFormat, sample: pa.RecordBatch, engine: EngineName) -> Encoder:
    """The function serves several threads, and every batch that has the schema of `sample`."""
    return _parquet_encoder(sample) if format == "parquet" else _text_encoder(format, sample.schema, engine)


def _parquet_encoder(sample: pa.RecordBatch) -> Encoder:
    from pyarrow import parquet

    # A dictionary adds half to the cost of a column whose values are nearly all distinct, and saves nothing.
    repeating = [name for name in sample.schema.names if _repeats(sample.column(name)[:_ROWS_SAMPLED])]

    def encode(rows: pa.RecordBatch) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        try:
            with parquet.ParquetWriter(sink, rows.schema, use_dictionary=repeating) as writer:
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


def _text_encoder(format: LakeFormat, schema: pa.Schema, engine: EngineName) -> Encoder:
    is_csv = format == "csv"
    header = text_rows.delimited_header(schema.names, ",") if is_csv else b""
    line = text_rows.delimited_line(schema.names, ",") if is_csv else text_rows.json_line(schema)
    runner = text_rows.runner_of([line], engine)

    def encode(rows: pa.RecordBatch) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        sink.write(header)
        for [texts] in text_rows.expanded_by(runner, [rows], 1):
            sink.write(text_rows.text_bytes(texts))
        return sink.getvalue()

    return encode
