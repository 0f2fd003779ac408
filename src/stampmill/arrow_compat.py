"""Calls that work on every pyarrow from 18.1, and that do not import pandas as `pa.array` and `pa.scalar` do."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate

import pyarrow as pa

# Arrow 18 knows the type, and gives it when it reads a schema, but has no Python name for it.
_JSON_FIELD = pa.field("", pa.string(), metadata={"ARROW:extension:name": "arrow.json"})
JSON = pa.ipc.read_schema(pa.schema([_JSON_FIELD]).serialize()).types[0]


def is_json(type: pa.DataType) -> bool:
    return getattr(type, "extension_name", None) == "arrow.json"


def int64_array(values: Iterable[int]) -> pa.Int64Array:
    packed = array("q", values)
    return pa.Array.from_buffers(pa.int64(), len(packed), [None, pa.py_buffer(packed)])


def large_strings(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = array("q", accumulate(map(len, encoded), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def arange(start: int, stop: int, step: int = 1) -> pa.Int64Array:
    if hasattr(pa, "arange"):
        return pa.arange(start, stop, step)
    from pyarrow import compute

    before, stride = int64_array([start - step, step])
    return compute.cumulative_sum(pa.repeat(stride, len(range(start, stop, step))), start=before)


def concat_batches(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    if hasattr(pa, "concat_batches"):
        return pa.concat_batches(batches)
    rows = pa.concat_arrays([batch.to_struct_array() for batch in batches])
    return pa.RecordBatch.from_struct_array(rows).replace_schema_metadata(batches[0].schema.metadata)
