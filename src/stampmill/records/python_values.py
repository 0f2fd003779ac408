"""Python's dicts as lists of values, and such a list as an Arrow column.

pyarrow's own inference would move mixed offsets to the first one, and write 1 beside 2.5 as 1.0.

An Arrow timestamp has one zone for all its rows. Datetimes in several zones, or among other values, become ISO 8601
text that keeps each zone's name, with a mark that tells binding to treat such texts as timestamps.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa

from stampmill.arrow_compat import JSON
from stampmill.compiler.schema import DECIMAL, UNIT_SCALES, UUID_TEXT, WIDE_INTEGER, Kind, Refusal
from stampmill.errors import DataError, LimitError
from stampmill.ops.values import Type, checked_text
from stampmill.records import extension
from stampmill.records.cells import (
    cell_text,
    epoch_count,
    json_text,
    json_value,
    kind_of_cell,
    past_millisecond,
    plain,
    timestamp_text,
)
from stampmill.records.marks import DATETIMES, MIXED, NUMBERS, SOME_DATETIMES, marked, unusable
from stampmill.time import civil
from stampmill.time.moments import Moment
from stampmill.time.zones import NAIVE, UTC, Zone, fixed_zone, zone_of

_SIMPLE_TYPES = {Type.INT: pa.int64(), Type.DOUBLE: pa.float64(), Type.BOOL: pa.bool_()}
_TYPE_OF_CLASS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), date: pa.date32()}
_NOT_IN_PLAIN_DECIMALS = "EeNI"  # of an exponent, NaN or Infinity
_KEY_THAT_MAY_BE_NO_STRING = re.compile(r'"(?:-?\d[\d.e+-]*|true|false|null)":')
_LIKE_A_DATETIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", re.ASCII)


def gather(
    items: Iterable[Any], is_wanted: Callable[[Any], bool], snapshot: Callable[[Any], Any] | None
) -> tuple[int, dict[Any, list[Any] | None], list[Any]]:
    """Gives the number of rows, and every key with its values, or with None if it is not wanted.

    It stops at an item that is not a dict, and gives that last, in a list. `snapshot` copies a value that may change.
    """
    if extension.has_extension():
        from stampmill_native import python_rows

        return python_rows.gather(items, is_wanted, snapshot)
    columns: dict[Any, list[Any] | None] = {}
    rows = 0
    for item in items:
        if not isinstance(item, Mapping):
            return rows, columns, [item]
        for name, value in item.items():
            if name not in columns:
                columns[name] = [] if is_wanted(name) else None
            if (column := columns[name]) is not None:
                column += [None] * (rows - len(column))
                column.append(snapshot(value) if snapshot else value)
        rows += 1
    for column in filter(None, columns.values()):
        column += [None] * (rows - len(column))
    return rows, columns, []


def from_python(values: list[Any], rows_before: int) -> pa.Array | pa.ChunkedArray:
    classes = _classes_in(values) - {type(None)}
    if len(classes) == 1:
        with suppress(UnicodeEncodeError, OverflowError):  # the general way names the row, or makes a long integer text
            if (column := _of_one_class(values, *classes)) is not None and column.null_count < len(values):
                return column
    return _one_by_one(list(map(plain, values)), rows_before)


def _classes_in(values: list[Any]) -> set[type]:
    if not extension.has_extension():
        return set(map(type, values))
    from stampmill_native import python_rows

    return python_rows.classes_in(values)


def _of_one_class(values: list[Any], cls: type) -> pa.Array | pa.ChunkedArray | None:
    if cls in _TYPE_OF_CLASS:
        return pa.array(values, _TYPE_OF_CLASS[cls], from_pandas=cls is float)
    if cls is datetime and extension.has_extension():
        return _datetimes_by_kernel(values)
    if cls is UUID:
        return marked(pa.array([value and str(value) for value in values], pa.string()), UUID_TEXT)
    if cls in (dict, list):
        return _nested_by_encoder(values)
    if cls is Decimal:
        texts = [None if value is None else str(value) for value in values]
        if not any(map("".join(filter(None, texts)).__contains__, _NOT_IN_PLAIN_DECIMALS)):
            return marked(pa.array(texts, pa.string()), DECIMAL)
    return None


def _nested_by_encoder(values: list[Any]) -> pa.Array | None:
    """Python's own encoder is fast. This gives None where `json_text` might write something else."""
    if extension.has_extension():
        from stampmill_native.python_nested import json_texts

        if (plain_texts := json_texts(values)) is not None:
            return pa.array(plain_texts, JSON)
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=json_value).encode
    with suppress(ValueError, TypeError, RecursionError, DataError):
        texts = [None if value is None else encode(value) for value in values]
        if not _KEY_THAT_MAY_BE_NO_STRING.search("".join(filter(None, texts))):
            return pa.array(texts, JSON)
    return None


def _one_by_one(values: list[Any], rows_before: int) -> pa.Array | pa.ChunkedArray:
    kinds = {kind_of_cell(value) for value in values if value is not None}
    if any(kind.scale == UNIT_SCALES["ns"] for kind in kinds):
        kinds = {kind._replace(scale=UNIT_SCALES["ns"]) for kind in kinds}
    kind = next(iter(kinds)) if len(kinds) == 1 else None
    if kind and kind.type in _SIMPLE_TYPES:
        return pa.array(values, _SIMPLE_TYPES[kind.type])
    if kind and kind.is_date:
        return pa.array(values, pa.date32())
    unit = "ns" if kind and kind.scale == UNIT_SCALES["ns"] else "us"
    if kind and kind.zone and (stamp := _timestamp_type(unit, kind.zone)) is not None:
        with suppress(OverflowError):  # nanoseconds reach only from 1677 to 2262
            return pa.array([None if value is None else epoch_count(value, kind) for value in values], stamp)
    texts = []
    for row, value in enumerate(values, rows_before + 1):
        try:
            texts.append(text := _text_with_zone(value) if isinstance(value, datetime) else cell_text(value))
            with suppress(LimitError):  # the engines refuse a text that is too long, if they read it
                checked_text(text or "")
        except DataError as error:
            return unusable(len(values), Refusal(error.cause, error.hint, row))
    if kind and kind.type is Type.OBJECT:
        return pa.array(texts, JSON)
    mark = _numeral_kind(kinds, texts) or _datetimes_kind(values)
    if len(kinds) > 1 and not mark:
        cells = (text if isinstance(value, datetime) else value for value, text in zip(values, texts, strict=True))
        texts, mark = [None if cell is None else json_text(cell) for cell in cells], MIXED
    return marked(pa.array(texts, pa.string()), mark)


def _numeral_kind(kinds: set[Kind], texts: list[str | None]) -> Kind | None:
    if kinds and all(kind.numeral or kind.type is Type.INT for kind in kinds):
        return DECIMAL if DECIMAL in kinds else WIDE_INTEGER
    is_numeric = kinds and all(kind == WIDE_INTEGER or kind.type in (Type.INT, Type.DOUBLE) for kind in kinds)
    return NUMBERS if is_numeric and not {"inf", "-inf"}.intersection(texts) else None


def _timestamp_type(unit: str, zone: Zone) -> pa.DataType | None:
    """Arrow's offsets have no seconds, so a zone may have no type."""
    return None if zone.fixed_offset % civil.MINUTE else pa.timestamp(unit, None if zone is NAIVE else zone.name)


def _datetimes_by_kernel(values: list[datetime | None]) -> pa.Array:
    """Converts a list that holds no subclass of datetime."""
    from stampmill_native.python_rows import Datetimes

    read = Datetimes(values, pa.allocate_buffer)
    zone, *others = set(map(zone_of, read.samples))
    if not others and (type := _timestamp_type("us", zone)) is not None:
        return pa.Array.from_buffers(type, len(values), [read.validity, read.counts])
    buffers = read.texts([_ending(sample).encode() for sample in read.samples])
    texts = pa.Array.from_buffers(pa.large_string(), len(values), [read.validity, *buffers])
    return marked(texts.cast(pa.string()), DATETIMES)


def _text_with_zone(value: datetime) -> str:
    return timestamp_text(Moment(civil.from_datetime(value), NAIVE), past_millisecond(value)) + _ending(value)


def _ending(value: datetime) -> str:
    if (offset := value.utcoffset()) is None:
        return ""
    fixed, zone = fixed_zone(offset // civil.MILLISECOND), zone_of(value)
    return ("Z" if fixed is UTC else fixed.name) + (f"[{zone}]" if zone.rules else "")


def _datetimes_kind(values: list[Any]) -> Kind | None:
    """Gives None if no value is a datetime, or if a string could be taken for one."""
    if not any(isinstance(value, datetime) for value in values):
        return None
    others = [value for value in values if value is not None and not isinstance(value, datetime)]
    if any(isinstance(value, str) and _LIKE_A_DATETIME.match(value) for value in others):
        return None
    return SOME_DATETIMES if others else DATETIMES
