"""Structs and lists: reads them from JSON, and compares and joins their types."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any

import pyarrow as pa
from pyarrow import compute, types

from stampmill import limits
from stampmill.arrow_compat import JSON as JSON
from stampmill.arrow_compat import arange
from stampmill.errors import DataError
from stampmill.io.lake.inference import survive
from stampmill.io.read.json_objects import DECODER, Number, as_json
from stampmill.io.write.text_rows import text_bytes

NULL = pa.null()
_ROWS_PROBED = 2 * limits.STRUCT_FIELDS
_LONG_NUMBER = r"[\d.]{16}|\d[eE][-+]?\d{3}"
_NOT_A_NUMBER = r'"(?:[^"\\]|\\.)*"|true|false|null|[^-+.\deE"]'


def is_list(type: pa.DataType) -> bool:
    """A map counts, as a list of keys and values."""
    return bool(types.is_nested(type) and not types.is_struct(type) and not types.is_union(type))


def are_alike(one: pa.DataType, other: pa.DataType) -> bool:
    return bool((types.is_struct(one) and types.is_struct(other)) or (is_list(one) and is_list(other)))


def list_parts(column: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The offsets, counted from 0, and all the items."""
    if types.is_map(column.type):
        column = column.view(pa.list_(pa.struct(children(column.type.field(0).type))))
    lengths = compute.list_value_length(column).cast(pa.int64()).fill_null(0)
    return pa.concat_arrays([arange(0, 1), compute.cumulative_sum(lengths)]), column.flatten()


def children(type: pa.DataType) -> dict[str, pa.DataType]:
    if types.is_struct(type):
        return {field.name: field.type for field in type}
    return {"[]": type.field(0).type} if is_list(type) else {}


def _rebuilt(type: pa.DataType, inner: dict[str, pa.DataType]) -> pa.DataType:
    if types.is_struct(type):
        return pa.struct(inner)
    if types.is_map(type):
        return pa.map_(*children(inner["[]"]).values())
    return (pa.large_list if types.is_large_list(type) else pa.list_)(inner["[]"])


def with_leaves(type: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with each innermost type changed, no dictionary, and every field nullable."""
    if types.is_dictionary(type):
        return with_leaves(type.value_type, change)
    inner = {name: with_leaves(each, change) for name, each in children(type).items()}
    return _rebuilt(type, inner) if inner else change(type)


def leaves(type: pa.DataType, path: str) -> dict[str, pa.DataType]:
    """Each innermost type by its path, such as `user.tags[]`."""
    inner = [leaves(each, path + "." * (name != "[]") + name) for name, each in children(type).items()]
    return {name: leaf for found in inner for name, leaf in found.items()} or {path: type}


def joined(
    one: pa.DataType, other: pa.DataType, settle: Callable[..., pa.DataType] = lambda one, _: one
) -> pa.DataType:
    """A type with the fields of both. Where the two differ otherwise, `settle` picks the type."""
    if one == other or NULL in (one, other):
        return other if one == NULL else one
    if not are_alike(one, other):
        return settle(one, other)
    own, more = children(one), children(other)
    return _rebuilt(one, {name: joined(own.get(name, NULL), more.get(name, NULL), settle) for name in own | more})


def unpacked(column: pa.Array) -> pa.Array:
    """A column of JSON with JSON's own types, unless some text in it cannot be read."""
    values = from_json(column.storage)
    return values if values.null_count == column.null_count else column


def from_json(texts: pa.Array, like: pa.DataType = NULL) -> pa.Array:
    """Values keep JSON's own types. They stay JSON where types conflict, where a float would lose a digit, and where
    the type `like` has JSON. A text that is not JSON becomes null."""
    if not (JSON in leaves(like, "").values() or "map<" in str(like)):
        with suppress(pa.ArrowException, RecursionError):
            if len(texts) > _ROWS_PROBED:  # keys that are data, such as ids, would take memory without bound
                _parsed(texts[:_ROWS_PROBED])
            return _parsed(texts)
    return _built([_loaded(text) for text in texts.to_pylist()], like, 0)


def _parsed(texts: pa.Array) -> pa.Array:
    """Arrow's parser is fast. This raises where `_built` might give something else."""
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    lines = text_bytes(compute.binary_join_element_wise('{"v":', texts.cast(pa.string()).fill_null("null"), "}\n", ""))
    whole = ReadOptions(use_threads=False, block_size=lines.size + 1)
    table = read_json(pa.BufferReader(lines), whole)
    paths = leaves(type := table.schema.types[0], "")
    found, depth = paths.values(), max(path.count(".") + path.count("[]") for path in paths)
    if table.shape != (len(texts), 1) or len(found) > limits.STRUCT_FIELDS or depth > limits.STRUCT_DEPTH:
        raise pa.ArrowInvalid
    if pa.float64() in found and len(long := texts.filter(compute.match_substring_regex(texts, _LONG_NUMBER))):
        numbers = compute.ascii_split_whitespace(compute.replace_substring_regex(long, _NOT_A_NUMBER, " ")).flatten()
        if survive(numbers.filter(compute.not_equal(numbers, ""))).false_count:
            raise pa.ArrowInvalid
    if any(map(types.is_timestamp, found)):  # it takes some texts for times
        type = with_leaves(type, lambda leaf: pa.string() if types.is_timestamp(leaf) else leaf)
        table = read_json(pa.BufferReader(lines), whole, ParseOptions(explicit_schema=pa.schema({"v": type})))
    table.validate(full=True)
    return table.column(0).combine_chunks()


def _loaded(text: str | None) -> Any:
    with suppress(DataError, ValueError, RecursionError):
        return DECODER.decode(text or "")
    return None


def _built(values: list[Any], like: pa.DataType, depth: int) -> pa.Array:
    classes = {Number if isinstance(value, Number) else type(value) for value in values if value is not None}
    only = None if like == JSON or len(classes) != 1 or depth > limits.STRUCT_DEPTH else next(iter(classes))
    inner, nulls = children(like), pa.array([value is None for value in values], pa.bool_())
    if only is dict and types.is_map(like):
        key, item = children(inner["[]"])
        values, only = [[{key: name, item: row[name]} for name in row or ()] for row in values], list
    if only is list:
        items = _built([item for row in values for item in row or ()], inner.get("[]", NULL), depth + 1)
        offsets = pa.array([0, *accumulate(len(row or ()) for row in values)], pa.int32())
        return pa.ListArray.from_arrays(offsets, items, mask=nulls)
    with suppress(pa.ArrowInvalid, UnicodeError):
        if only is dict:
            names = list(dict.fromkeys(name for row in values for name in row or ()))
            if 0 < len(names) <= limits.STRUCT_FIELDS:
                columns = (([(row or {}).get(name) for row in values], inner.get(name, NULL)) for name in names)
                return pa.StructArray.from_arrays([_built(*each, depth + 1) for each in columns], names, mask=nulls)
            if not names:
                return pa.array(values, pa.struct([]))
        elif only is Number:
            texts = pa.array(values, pa.string())
            if not compute.match_substring_regex(texts, "[.eE]").true_count:
                return texts.cast(pa.int64())
            if not survive(texts).false_count:
                return texts.cast(pa.float64())
        elif only in (str, bool) or not classes:
            return pa.array(values)
    dumped = (None if value is None else as_json(value, sys.getrecursionlimit()) for value in values)
    # Half of a surrogate pair stays an escape.
    return pa.array([text and text.encode(errors="backslashreplace") for text in dumped], JSON)
