"""Arrow columns as the engines read them."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import types

from stampmill.arrow_compat import is_json
from stampmill.compiler.schema import DECIMAL, TEXT, UNIT_SCALES, UUID_TEXT, WIDE_INTEGER, Kind, Refusal
from stampmill.errors import DataError, Error, UsageError
from stampmill.ops.values import MISSING, Type
from stampmill.records import extension, number_columns
from stampmill.records.cells import cell_text, timestamp_text
from stampmill.records.encodings import decoded, inner_types, is_encoded
from stampmill.records.marks import field_texts, held_type, is_field, marked_kind, refusal_of, unmarked
from stampmill.time import civil
from stampmill.time.moments import Moment
from stampmill.time.zones import NAIVE, UTC, zone_named

STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_IN_PLACE = frozenset(
    type.id
    for type in (
        *(*STRINGS, pa.float64(), pa.bool_(), pa.timestamp("s"), pa.date32(), pa.date64()),
        *(pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32()),
    )
)
_DIGITS_OF_128_BITS = (38, 39)  # DuckDB's and Polars' widest integers arrive as decimals of these precisions
_CAST_TO_TEXT = (types.is_null, types.is_time, types.is_binary, types.is_large_binary, types.is_binary_view)
_SIMPLE_KINDS = ((types.is_integer, Type.INT), (types.is_floating, Type.DOUBLE), (types.is_boolean, Type.BOOL))


def kind_of(type: pa.DataType) -> Kind:
    try:
        return _remembered_kind(type)
    except TypeError:  # an extension type that is defined in Python may have no hash
        return _kind(type)


def _kind(type: pa.DataType) -> Kind:
    if is_encoded(type):
        return kind_of(type.value_type)
    if is_field(type):
        return Kind(Type.TEXT, spells=held_type(type))
    if refusal := refusal_of(type):
        return Kind(Type.DOUBLE if kind_of(type.storage_type).type is Type.DOUBLE else Type.ANY, refusal=refusal)
    if marked := marked_kind(type):
        return marked
    if types.is_decimal(type):
        return WIDE_INTEGER if type.scale == 0 and type.precision in _DIGITS_OF_128_BITS else DECIMAL
    if types.is_uint64(type):
        return WIDE_INTEGER
    if type in STRINGS or isinstance(type, pa.UuidType) or any(test(type) for test in _CAST_TO_TEXT):
        return UUID_TEXT if isinstance(type, pa.UuidType) else TEXT
    if types.is_timestamp(type):
        try:
            return Kind(Type.INSTANT, UNIT_SCALES[type.unit], zone_named(type.tz) if type.tz else NAIVE)
        except UsageError:  # DuckDB and Spark label instants with the session's zone, which may be one such as PST
            refusal = Refusal(f"the timestamps' zone {type.tz!r} is unknown", "give tz (--tz)")
            return Kind(Type.INSTANT, UNIT_SCALES[type.unit], UTC, refusal=refusal)
    if types.is_date(type):
        return Kind(Type.INSTANT, (civil.DAY if types.is_date32(type) else 1, 1), NAIVE, is_date=True)
    if is_json(type):
        return Kind(Type.OBJECT)
    if isinstance(type, pa.Bool8Type):
        return Kind(Type.BOOL)
    if types.is_nested(type) and not types.is_union(type) and not _is_variant(type):
        return next((kind for kind in map(kind_of, inner_types(type)) if kind.type is Type.ANY), Kind(Type.OBJECT))
    for test, kind in _SIMPLE_KINDS:
        if test(type):
            return Kind(kind)
    name = "VARIANT" if _is_variant(type) else type.type_name if isinstance(type, pa.OpaqueType) else type
    refusal = Refusal(f"a value of the type {name} has no form as text", "convert the column to text or numbers first")
    return Kind(Type.ANY, refusal=refusal)


_remembered_kind = lru_cache(maxsize=1024)(_kind)


def _is_variant(type: pa.DataType) -> bool:
    """Parquet's and DuckDB's VARIANT arrives as a struct of encoded bytes."""
    is_like = types.is_struct(type) and sorted(set(type.names) - {"typed_value"}) == ["metadata", "value"]
    return bool(is_like and "binary" in str(type[type.names.index("metadata")].type))


def is_read_in_place(type: pa.DataType) -> bool:
    return type.id in _IN_PLACE or (types.is_dictionary(type) and type.value_type in STRINGS)


def readable(array: pa.Array, name: str) -> pa.Array:
    """Gives the column in a form that the native engine reads in place. Most columns are in one already."""
    if is_read_in_place(array.type):
        return array
    try:
        return _converted(array, name)
    except Error as error:
        raise error.but(column=name) from None
    except pa.ArrowException as error:
        raise DataError(f"the values cannot be read: {error}", column=name) from None


def _converted(array: pa.Array, name: str) -> pa.Array:
    type = array.type
    if is_encoded(type):
        return readable(decoded(array), name)
    if is_field(type):
        return field_texts(array)
    if marked_kind(type):
        return readable(unmarked(array, name), name)
    if is_json(type) or refusal_of(type):
        return readable(array.storage, name)
    if isinstance(type, pa.Bool8Type):
        return array.storage.cast(pa.bool_())
    if types.is_floating(type):
        return number_columns.widened(array)
    if isinstance(type, pa.UuidType):
        return number_columns.uuid_texts(array)
    if types.is_nested(type) and extension.has_extension():
        from stampmill_native.json_texts import json_buffers

        if buffers := json_buffers(array):
            return pa.Array.from_buffers(pa.large_string(), len(array), list(map(pa.py_buffer, buffers)))
    if types.is_nested(type):
        return pa.array(map(cell_text, _nested_values(decoded(array), name)), pa.large_string())
    if types.is_decimal(type) or types.is_uint64(type):
        return number_columns.decimal_texts(array)
    if types.is_time(type):
        return number_columns.time_texts(array)
    try:
        return array.cast(pa.large_string())
    except pa.ArrowInvalid:
        raise DataError("the bytes are not UTF-8 text") from None


def _nested_values(array: pa.Array, name: str) -> list[Any]:
    """Gives the lists, dicts and simple values that JSON can hold. Arrow's own conversion changes times and floats."""
    type = array.type
    if types.is_struct(type):
        fields = [_nested_values(field, name) for field in array.flatten()]
        rows = zip(array.is_valid().to_pylist(), *fields, strict=True)
        return [_as_dict(list(zip(type.names, row, strict=True))) if is_valid else None for is_valid, *row in rows]
    if types.is_map(type):
        entries = pa.list_(pa.struct([type.key_field.with_name("key"), type.item_field.with_name("value")]))
        maps = _nested_values(array.view(entries), name)
        return [
            None if row is None else _as_dict([(cell_text(each["key"]), each["value"]) for each in row]) for row in maps
        ]
    if types.is_nested(type):
        from pyarrow import compute

        items = iter(_nested_values(array.flatten(), name))
        lengths = compute.list_value_length(array).to_pylist()
        return [None if length is None else list(islice(items, length)) for length in lengths]
    if (kind := kind_of(type)).type is Type.INSTANT:
        return [None if count is MISSING else _instant_text(count, kind) for count in python_values(array)]
    values: list[Any] = (array if types.is_integer(type) else readable(array, name)).to_pylist()
    return values


def _as_dict(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise DataError("a map or a struct has the same key twice, which JSON cannot hold")
    return fields


def _instant_text(count: int, kind: Kind) -> str:
    """A zoned time is written in UTC, since its column's zone may be only that of a database session."""
    instant, nanoseconds = divmod(count * kind.scale[0] * 1_000_000 // kind.scale[1], 1_000_000)
    if not civil.FIRST_WALL <= instant <= civil.LAST_WALL:
        raise civil.out_of_range()
    if kind.is_date:
        return civil.to_datetime(instant).date().isoformat()
    return timestamp_text(Moment(instant, NAIVE if kind.zone is NAIVE else UTC), nanoseconds)


def python_values(array: pa.Array) -> list[Any]:
    """Gives a readable column's values as registers hold them. NaN is how pandas writes a missing number."""
    if types.is_temporal(array.type):
        array = array.view(pa.int32() if types.is_date32(array.type) else pa.int64())
    return [MISSING if value is None or value != value else value for value in array.to_pylist()]
