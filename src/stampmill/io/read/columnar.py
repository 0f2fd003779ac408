"""Reads Parquet, and Arrow in both its forms: the file and the stream."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import cast

import pyarrow as pa

from stampmill.compiler.schema import Refusal
from stampmill.errors import DataError
from stampmill.io.read.reader import Block, FileReader
from stampmill.records.arrow import no_rows
from stampmill.records.libraries import from_duckdb
from stampmill.records.marks import unusable

_BATCH_ROWS = 1 << 16
_BATCH_BYTES = 8 << 20
_READ_BYTES = 1 << 20
_ARROW_FILE_START = b"A"  # of ARROW1. A stream starts with 0xFF, or with a multiple of 8.


class Reader(FileReader):
    def _open(self) -> None:
        options = pa.ipc.IpcReadOptions(use_threads=self.source.threads > 1)
        if self.source.format.name == "parquet":
            schema, self._batches = self._parquet()
        elif cast(io.BufferedReader, self._stream).peek(1).startswith(_ARROW_FILE_START):
            file = pa.ipc.open_file(self._seekable(), options=options)
            schema, self._batches = file.schema, map(file.get_batch, range(file.num_record_batches))
        else:
            stream = pa.ipc.open_stream(self._stream, options=options)
            schema, self._batches = stream.schema, self._to_the_end(stream)
        self.header = no_rows(pa.schema([field.with_name(field.name.strip()) for field in schema]))

    def _to_the_end(self, stream: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        yield from stream
        if self._stream.read(1):  # this also makes gzip check its last bytes
            raise DataError("more data follows the end of the Arrow stream", hint="give each stream its own --records")

    def _parquet(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        from pyarrow import parquet

        # In nanoseconds, the default, INT96 wraps the year 9999 round to 1816.
        file = parquet.ParquetFile(
            self._seekable(), coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=_READ_BYTES
        )
        names = file.schema_arrow.names
        chosen = [names[index] for index in self._wanted.positions_in([name.strip() for name in names])]
        leaves = list(dict.fromkeys(leaf for name in chosen for leaf in self._fields_in_use(name, file.schema_arrow)))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=0)
        rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // (row_bytes + 1)))
        batches = file.iter_batches(rows, columns=leaves, use_threads=self.source.threads > 1)
        is_duckdbs = (file.metadata.created_by or "").startswith("DuckDB")
        return file.schema_arrow, map(_without_infinities, batches) if is_duckdbs else batches

    def _fields_in_use(self, name: str, schema: pa.Schema) -> Iterator[str]:
        """Parquet names a struct's field with a dot, and reads only those that it is asked for."""
        paths = [path for path in self._wanted.paths if path[0] == name and not self._wanted.is_all]
        for path in paths if paths and schema.names.count(name) == 1 else [(name,)]:
            leaf, type = name, schema.field(schema.names.index(name)).type
            for key in path[1:]:
                if not (pa.types.is_struct(type) and key in type.names):
                    break
                leaf, type = f"{leaf}.{key}", type[type.names.index(key)].type
            yield leaf

    def blocks(self) -> Iterator[Block]:
        for batch in self._batches:
            names = [name.strip() for name in batch.schema.names]
            chosen = self._wanted.positions_in(names)
            columns = [self._validated(batch.column(index), names[index]) for index in chosen]
            yield Block(
                pa.record_batch(columns, names=[names[index] for index in chosen]) if chosen else batch.select([])
            )

    def _validated(self, column: pa.Array, name: str) -> pa.Array:
        """Checks the column's offsets and UTF-8, which the native engine trusts."""
        try:
            column.validate(full=True)
        except (pa.ArrowInvalid, pa.ArrowIndexError) as error:
            refusal = Refusal(f"the column cannot be read as {self.source.format.name}: {error}")
            if name in self._wanted.required:
                raise refusal.error(name) from None
            return unusable(len(column), refusal)
        return column


def _without_infinities(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch(list(map(from_duckdb, batch.columns)), names=batch.schema.names) if batch.columns else batch
