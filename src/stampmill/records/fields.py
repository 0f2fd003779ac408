"""The fields inside lists, maps and structs, each as a column of its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import types

from stampmill import limits
from stampmill.arrow_compat import JSON, is_json
from stampmill.compiler.schema import FITS, MISFIT, NO_LIST, Key, Path, fit_name, path_name
from stampmill.errors import DataError, suggest
from stampmill.ops.strings import loaded
from stampmill.ops.values import Type
from stampmill.records import extension
from stampmill.records.cells import plain
from stampmill.records.columns import kind_of, readable
from stampmill.records.encodings import decoded, is_encoded
from stampmill.records.marks import MIXED, field_type, marked_kind
from stampmill.records.python_values import from_python

_INSIDE = b"stampmill field"
_ROWS_FOR_A_HINT = 100


class Children(NamedTuple):
    """What one key gives in each row of a column."""

    values: Any
    is_found: bool  # whether any row has the key
    fits: Any = None  # FITS, MISFIT or NO_LIST for each row, unless all fit


class Fields:
    """Follows the paths that templates read, and remembers which keys no record has had so far."""

    def __init__(self, time_columns: Iterable[str] = ()) -> None:
        self._paths: dict[str, dict[Path, bool]] = {}
        self._found: set[Path] = set()
        self._lacking: dict[Path, Any] = {}  # for each key not found yet, some values in which it was sought
        self.of_options = {name: tuple(name.split(".")) for name in time_columns}
        self.add((path, True) for path in self.of_options.values())

    def add(self, paths: Iterable[tuple[Path, bool]]) -> None:
        """Each path comes with whether some record must have it."""
        for path, is_needed in paths:
            inside = self._paths.setdefault(str(path[0]), {})
            inside[path] = is_needed or inside.get(path, False)

    def is_stepped_into(self, name: str) -> bool:
        return any(len(path) > 1 for path in self._paths.get(name, ()))

    def columns(self, name: str, values: Any) -> dict[str, Any]:
        """The values at which each path into a column ends, by name. A path ends early at what is no list or map."""
        columns: dict[str, Any] = {}
        taken: dict[Path, Children | None] = {}
        for path, is_needed in self._paths[name].items():
            reached, inner = path[:1], values
            for key in path[1:]:
                if (further := (*reached, key)) not in taken:
                    taken[further] = _step(inner, key)
                if (found := taken[further]) is None:
                    break
                if found.is_found:
                    self._found.add(further)
                elif is_needed and isinstance(key, str):
                    self._lacking.setdefault(further, inner)
                columns |= {} if found.fits is None else {fit_name(further): found.fits}
                reached, inner = further, found.values
            columns[path_name(reached)] = inner
        return columns

    @property
    def is_complete(self) -> bool:
        return self._found.issuperset(self._lacking)

    def check(self, *, is_part: bool = False) -> None:
        """Refuses a key that no record has had, unless a null is allowed there. A part tells that only of a struct."""
        for path, sought_in in self._lacking.items():
            if path not in self._found and (not is_part or isinstance(sought_in, pa.StructArray)):
                way_out = f"give it a default with .get({path[-1]!r}, default)"
                hint = suggest(
                    str(path[-1]), _keys_of(sought_in), None if path in self.of_options.values() else way_out
                )
                raise DataError(f"no record has the field {path_name(path)!r}", hint=hint)


def _take(value: Any, key: Key) -> tuple[Any, int, bool]:
    """One value's child, how the key fits it, and whether it has that key."""
    if key is None and isinstance(value, Mapping | list | tuple):
        return len(value), FITS, True
    if isinstance(value, Mapping):
        own = key if key in value else str(key)
        return value.get(own), FITS, own in value
    if isinstance(value, list | tuple) and isinstance(key, int) and -len(value) <= key < len(value):
        return value[key], FITS, True
    return None, MISFIT if value is not None else NO_LIST if isinstance(key, int) else FITS, False


def _step_in_python(values: list[Any], key: Key) -> Children | None:
    classes = set(map(type, values))
    if any(hasattr(cls, "tolist") or hasattr(cls, "as_py") for cls in classes) or len(classes - {type(None)}) > 1:
        classes = set(map(type, values := list(map(plain, values))))
    if not any(issubclass(cls, Mapping | list | tuple) for cls in classes):
        return None
    if extension.has_extension():
        from stampmill_native import python_nested

        return _as_step(key, *python_nested.step(values, key, _take))
    children, fits, finds = zip(*(_take(value, key) for value in values), strict=True)
    return _as_step(key, list(children), any(finds), bytearray(fits))


def _as_step(key: Key, children: Any, is_found: bool, fits: bytearray) -> Children | None:
    """Only lists and maps are measured ahead. If there is text among them, the template must see the values."""
    all_fit = fits.count(FITS) == len(fits)
    return None if key is None and not all_fit else Children(children, is_found, None if all_fit else fits)


def is_field_column(field: pa.Field) -> bool:
    return _INSIDE in (field.metadata or ())


def with_fields(batch: pa.RecordBatch, fields: Fields) -> pa.RecordBatch:
    """A column that has a field's name already stays: the records' own, or one taken from Python's values."""
    present = {field.name for field in batch.schema if is_field_column(field) or field.name in fields.of_options}
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        if fields.is_stepped_into(name):
            for field, column in columns_inside(name, values, fields)[0]:
                batch = batch if field.name in present else batch.append_column(field, column)
    for name in fields.of_options.keys() - set(batch.schema.names):  # a field of nothing but nulls is null too
        holders = (batch[each] for each in set(batch.schema.names) if name.startswith(f"{each}."))
        if any(each.null_count == len(each) for each in holders):
            batch = batch.append_column(_field(name, pa.string()), pa.nulls(len(batch), pa.string()))
    return batch


def _field(name: str, type: pa.DataType) -> pa.Field:
    return pa.field(name, type, metadata={_INSIDE: b""})


def columns_inside(name: str, values: Any, fields: Fields) -> tuple[list[tuple[pa.Field, pa.Array]], bool]:
    """Gives the columns of a column's fields, and whether the column itself is needed too."""
    found = fields.columns(name, values)
    is_needed = found.pop(name, None) is not None
    arrays = {each: _as_arrow(inner, each in fields.of_options) for each, inner in found.items()}
    return [(_field(each, array.type), array) for each, array in arrays.items()], is_needed


def checked(batches: Iterator[pa.RecordBatch], fields: Fields) -> Iterator[pa.RecordBatch]:
    """While a key has not been seen, a batch is held back, so that a typo is reported before the last one's nulls."""
    held = None
    for batch in batches:
        yield from [] if held is None else [held]
        held = None if fields.is_complete else batch
        yield from [batch] if held is None else []
    fields.check()


def _keys_of(values: Any) -> list[str]:
    if isinstance(values, pa.StructArray):
        return list(values.type.names)
    texts = readable(_as_arrow(values, False), "").drop_null()[:_ROWS_FOR_A_HINT]
    return list({key: None for each in map(loaded, texts.to_pylist()) if isinstance(each, dict) for key in each})


def _step(values: Any, key: Key) -> Children | None:
    if isinstance(values, list):
        return _step_in_python(values, key)
    if not isinstance(values, pa.Array):  # the kernel's column of JSON
        return _as_step(key, *values.step(key)) if "object" in values.holds() else None
    if is_json(values.type) or kind_of(values.type).spells is Type.OBJECT:
        return _step(_parsed(values.storage), key)
    values = decoded(values) if is_encoded(values.type) and types.is_nested(values.type.value_type) else values
    return _step_in_arrow(values, key) if types.is_nested(values.type) and not types.is_union(values.type) else None


def _parsed(texts: pa.Array) -> Any:
    if extension.has_extension():
        from stampmill_native.json_items import JsonColumn

        if (column := JsonColumn.of(texts.cast(pa.large_string()), limits.NESTING)) is not None:
            return column
    return [text and loaded(text) for text in texts.to_pylist()]


def _step_in_arrow(values: pa.Array, key: Key) -> Children | None:
    type = values.type
    if types.is_struct(type) and key is not None:
        index = type.get_field_index(str(key))
        return Children(values.flatten()[index], True) if index >= 0 else Children([None] * len(values), False)
    from pyarrow import compute

    if types.is_struct(type):
        return Children(compute.if_else(values.is_valid(), type.num_fields, None), True)
    if types.is_map(type) and key is not None:
        values = decoded(values)
        key = key if types.is_integer(type.key_type) else str(key)
        try:
            wanted = pa.scalar(key, values.type.key_type)
        except (pa.ArrowException, TypeError, OverflowError):
            return None
        members = compute.map_lookup(values, wanted, "last")
        is_found = members.null_count < len(values) or values.null_count == len(values) or wanted in values.keys
        return Children(members, is_found)
    if isinstance(key, str):
        return None
    if types.is_map(type):
        values = values.view(pa.list_(type.field(0).type))
    lengths = compute.list_value_length(values).cast(pa.int64())
    if key is None:
        return Children(lengths, True)
    is_inside = compute.greater(lengths, key if key >= 0 else ~key)
    ends = compute.cumulative_sum(lengths, skip_nulls=True)
    places = compute.add(compute.subtract(ends, lengths) if key >= 0 else ends, key)
    items = decoded(values.flatten()).take(compute.if_else(is_inside, places, None))
    fits = compute.if_else(is_inside, FITS, MISFIT).fill_null(NO_LIST) if is_inside.true_count < len(values) else None
    return Children(items, True, fits)


def _as_arrow(values: Any, is_text_if_null: bool) -> pa.Array:
    """Values of several types, or of none, are JSON, which a template reads row by row."""
    if isinstance(values, bytearray):
        return pa.Array.from_buffers(pa.int8(), len(values), [None, pa.py_buffer(values)])
    if isinstance(values, pa.Array):
        column = values
    elif isinstance(values, list):
        column = from_python(values, 0)
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    else:
        holds = values.holds()
        if (buffers := values.buffers(holds == {"text"})) is None:
            raise DataError("the text is not valid Unicode")
        column = pa.Array.from_buffers(pa.large_string(), len(values), list(map(pa.py_buffer, buffers)))
        type = Type.DOUBLE if holds == {"int", "double"} else Type(min(holds)) if len(holds) == 1 else Type.OBJECT
        column = column.cast(pa.string()).view(field_type(type))
    is_untyped = not isinstance(values, pa.Array) or types.is_null(column.type)
    if is_untyped and column.null_count == len(column) and kind_of(column.type).refusal is None:
        return pa.nulls(len(column), pa.string() if is_text_if_null else JSON)
    return JSON.wrap_array(column.storage) if marked_kind(column.type) == MIXED else column
