"""Recognises an append that has landed before. Its markers and digests are stored: see docs/lake-format.md."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterable

import pyarrow as pa
from pyarrow import compute, types

from stampmill.arrow_compat import arange, is_json
from stampmill.errors import DataError, shown
from stampmill.io.lake.nested import is_list, list_parts, unpacked
from stampmill.io.lake.stores import Store
from stampmill.ops.values import Type
from stampmill.records.columns import readable
from stampmill.records.extension import has_extension
from stampmill.records.marks import as_kept, held_type, is_field

_BATCHES = "_stampmill.batches-"
_FOLDER = _BATCHES + "1"
_WORD = (1 << 64) - 1


class Append:
    """The digest of an append's rows and their partitions, and the markers that say whether it has landed."""

    def __init__(self, store: Store, root_entries: Iterable[str], id: str | None) -> None:
        folders = {name for name in root_entries if name.startswith(_BATCHES)}
        if later := folders - {_FOLDER}:
            cause = "the markers of earlier appends are in a format that this release does not read"
            raise DataError(cause, file=store.shown(min(later)), hint="append with a later release of stampmill")
        self._store, self._id, self._sum, self.rows = store, id, 0, 0
        self._id_marker = id and f"{_FOLDER}/id-{hashlib.sha256(id.encode(errors='surrogatepass')).hexdigest()[:32]}"
        self.is_id_taken = bool(folders and self._id_marker and store.exists(self._id_marker))

    def add(self, rows: pa.RecordBatch, texts: pa.DictionaryArray) -> None:
        paths = compute.utf8_slice_codeunits(texts.dictionary, len(self._store.name))  # from the root on
        rows = pa.record_batch(list(map(_parsed, rows.columns)), rows.schema.names)
        hashes = compute.add(row_hashes(rows), _hashes(paths, "/").take(texts.indices).fill_null(0))
        self._sum += compute.sum(_of_words(hashes, ""), min_count=0).as_py()
        self.rows += len(rows)

    @property
    def markers(self) -> list[str]:
        digest = f"{self.rows}-{self._sum & _WORD:016x}"
        of_id = [self._id_marker, f"{self._id_marker}-{digest}"] if self._id_marker else []
        return [f"{_FOLDER}/rows-{digest}", *of_id] if self.rows else []

    @property
    def name(self) -> str:
        """The marker that tells this batch from all others."""
        return self.markers[-1] if self.rows else ""

    def has_landed(self) -> bool:
        """Raises if another batch has its id."""
        if self._id_marker and not self.is_id_taken:
            return False
        has_landed = bool(self.rows) and self._store.exists(self.name)
        if self.is_id_taken and not has_landed:
            cause = f"the batch {shown(self._id)} was appended before, but with other rows or partitions"
            raise DataError(cause, file=self._store.name, hint="give each batch a batch_id (--batch-id) of its own")
        return has_landed


def _parsed(column: pa.Array) -> pa.Array:
    """JSON as structs and lists, so that the order of its keys does not matter."""
    column = as_kept(column) if is_field(column.type) and held_type(column.type) is Type.OBJECT else column
    return values if is_json(column.type) and types.is_nested((values := unpacked(column)).type) else column


def row_hashes(rows: pa.RecordBatch) -> pa.Array:
    """The order of the columns does not matter, and a null counts as an absent column."""
    total = pa.repeat(pa.scalar(0, pa.uint64()), len(rows))
    for name, column in zip(rows.schema.names, rows.columns, strict=True):
        total = compute.add(total, _hashes(column, name).fill_null(0))
    return _of_words(total, "")


def _hashes(column: pa.Array, name: str) -> pa.Array:
    type = column.type
    if isinstance(type, pa.BaseExtensionType):
        return _hashes(column.storage, name)
    if types.is_struct(type) and type.num_fields:
        hashes = _of_words(row_hashes(pa.record_batch(column.flatten(), names=type.names)), name)
    elif is_list(type):
        offsets, items = list_parts(column)
        hashes = _of_slices(_hashes(items, "").fill_null(0).buffers()[1], compute.multiply(offsets, 8), name)
    elif types.is_temporal(type) and type.bit_width <= 64:
        hashes = _of_words(column.view(pa.type_for_alias(f"int{type.bit_width}")).cast(pa.int64()), name)
    elif types.is_integer(type) or types.is_floating(type):
        hashes = _of_words(column.cast(pa.float64() if types.is_floating(type) else pa.int64(), safe=False), name)
    else:
        is_bytes = "binary" in str(type) and not types.is_nested(type)
        texts = (column if is_bytes else readable(column, name).cast(pa.large_string())).cast(pa.large_binary())
        offsets = pa.Array.from_buffers(pa.int64(), len(texts) + 1, [None, texts.buffers()[1]], offset=texts.offset)
        hashes = _of_slices(texts.buffers()[2], offsets, name) if len(texts) else pa.nulls(0, pa.uint64())
    return compute.if_else(column.is_valid(), hashes, None) if column.null_count else hashes


def _of_words(words: pa.Array, name: str) -> pa.Array:
    return _of_slices(words.buffers()[1], arange(8 * words.offset, 8 * (words.offset + len(words)) + 1, 8), name)


def _of_slices(data: pa.Buffer | None, offsets: pa.Array, name: str) -> pa.Array:
    count, seed = len(offsets) - 1, 0xCBF29CE484222325 ^ zlib.crc32(name.encode())
    hashes, view = pa.allocate_buffer(8 * count), memoryview(data or b"").cast("B")
    ends = memoryview(offsets.buffers()[1].slice(8 * offsets.offset, 8 * len(offsets))).cast("B").cast("q")
    if count and has_extension():
        from stampmill_native.digests import hash_slices

        hash_slices(view, ends, seed, memoryview(hashes).cast("B").cast("Q"))
        return pa.Array.from_buffers(pa.uint64(), count, [None, hashes])
    return pa.array([_hash(view[ends[row] : ends[row + 1]], seed) for row in range(count)], pa.uint64())


def _hash(data: memoryview, value: int) -> int:
    """The kernel's twin, for an install with no compiler."""
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 & _WORD
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    value = (value ^ value >> 27) * 0x94D049BB133111EB & _WORD
    return value ^ value >> 31
