"""Marks on columns: an opaque Arrow type that remembers what the values were, or why they cannot be used."""

from __future__ import annotations

import json

import pyarrow as pa

from stampmill.arrow_compat import JSON
from stampmill.compiler.schema import DECIMAL, UUID_TEXT, WIDE_INTEGER, Kind, Refusal
from stampmill.errors import DataError
from stampmill.ops.values import Type, checked_text

DATETIMES = Kind(Type.TEXT, datetimes="all")
SOME_DATETIMES = Kind(Type.TEXT, datetimes="some")
NUMBERS = Kind(Type.TEXT, spells=Type.DOUBLE)  # integers among floats
MIXED = Kind(Type.TEXT, spells=Type.TEXT)  # several of JSON's types, held as JSON
_OF_PYTHON = {
    kind: pa.opaque(pa.string(), str(index), "stampmill text")
    for index, kind in enumerate([DECIMAL, WIDE_INTEGER, NUMBERS, DATETIMES, SOME_DATETIMES, MIXED, UUID_TEXT])
}
_JSON, _REFUSAL = "stampmill JSON", "stampmill refusal"
_MIXED = "mixed "
_TYPES = {type.value: type for type in Type}


def marked(texts: pa.Array, kind: Kind | None) -> pa.Array:
    """Marks Python's values that travel as text, if their kind has a mark."""
    return _OF_PYTHON[kind].wrap_array(texts) if kind in _OF_PYTHON else texts


def marked_kind(type: pa.DataType) -> Kind | None:
    return next((kind for kind, mark in _OF_PYTHON.items() if mark == type), None)


def unusable(length: int, refusal: Refusal) -> pa.Array:
    """A column that is an error only if something uses it."""
    return unprintable(pa.nulls(length), refusal)


def unprintable(values: pa.Array | pa.ChunkedArray, refusal: Refusal) -> pa.Array | pa.ChunkedArray:
    """Marks floats that no placeholder may show. They can still be instants, or be kept."""
    return pa.opaque(values.type, json.dumps(refusal), _REFUSAL).wrap_array(values)


def refusal_of(type: pa.DataType) -> Refusal | None:
    try:
        return Refusal(*json.loads(type.type_name)) if getattr(type, "vendor_name", None) == _REFUSAL else None
    except (ValueError, TypeError):  # an Arrow file can claim any type
        return None


def unmarked(column: pa.Array, name: str) -> pa.Array:
    """Gives a column as it is kept. A field of JSON keeps its mark for the writers."""
    refusal = refusal_of(column.type)
    if refusal and pa.types.is_null(column.type.storage_type):
        raise refusal.error(name)
    if marked_kind(column.type) == MIXED:
        return pa.array(map(_unquoted, column.storage.to_pylist()), pa.string())
    return column.storage if refusal or marked_kind(column.type) else column


def field_type(holds: Type, *, is_mixed: bool = False) -> pa.DataType:
    """A JSON field's type. One that `is_mixed` has several types in its file, so its strings are quoted."""
    if holds is Type.TEXT and not is_mixed:
        return pa.string()
    return pa.opaque(pa.string(), _MIXED * is_mixed + holds.value, _JSON)


def is_field(type: pa.DataType) -> bool:
    return getattr(type, "vendor_name", None) == _JSON and type.storage_type == pa.string()


def held_type(type: pa.DataType) -> Type:
    return _TYPES.get(type.type_name.removeprefix(_MIXED), Type.TEXT)


def field_texts(column: pa.Array) -> pa.Array:
    """Gives the text that templates see."""
    if held_type(column.type) is Type.INT:  # TPT does not guard an integer, and an Arrow file could claim this type
        return column.storage.cast(pa.int64()).cast(pa.string())
    if not column.type.type_name.startswith(_MIXED):
        return column.storage
    return pa.array(map(_unquoted, column.storage.to_pylist()), pa.string())


def _unquoted(value: str | None) -> str | None:
    try:
        return checked_text(json.loads(value)) if value and value.startswith('"') else value
    except ValueError:
        raise DataError("the value is not JSON", value=value) from None


def as_kept(column: pa.Array) -> pa.Array:
    """Gives the column with the nearest of Arrow's standard types."""
    simple = None if column.type.type_name.startswith(_MIXED) else held_type(column.type)
    if simple in (Type.INT, Type.BOOL):
        return column.storage.cast(pa.int64() if simple is Type.INT else pa.bool_())
    return pa.ExtensionArray.from_storage(JSON, column.storage)
