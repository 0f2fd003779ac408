"""Converts a column to a type that the user names or that the lake has, and finds the values that do not fit."""

from __future__ import annotations

import binascii
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import pyarrow as pa
from pyarrow import compute, types

from stampmill.compiler import build, dates
from stampmill.engine import EngineName
from stampmill.errors import UsageError, shown
from stampmill.io.lake import nested
from stampmill.io.lake.inference import NAIVE, survive
from stampmill.io.write import text_rows
from stampmill.records.columns import readable
from stampmill.records.inputs import Inputs
from stampmill.runtime.template_runner import TemplateRunner

Converted = tuple[pa.Array, list[int]]  # the values, and the indices of those that do not fit
TEXTS = (pa.string(), pa.large_string())
_NULL_WORDS = ("", "NA", "N/A", "NULL", "null", "\\N")
_NAMED = {
    **dict.fromkeys(["text", "string", "str", "varchar"], pa.string()),
    **dict.fromkeys(["int", "integer", "bigint"], pa.int64()),
    **dict.fromkeys(["bool", "boolean"], pa.bool_()),
    "float": pa.float64(),
    "date": pa.date32(),
    **dict.fromkeys(["timestamp", "datetime"], None),
}
LOSES_NANOSECONDS = r"[.,]\d{6}0*[1-9]"
_LOSES_ITS_START = r"^(?:\+|-?0[\dxX])"


def named_type(name: object) -> pa.DataType | None:
    """None stands for a timestamp that has a zone if its values do."""
    if isinstance(name, pa.DataType):
        return name
    word = (name.__name__ if isinstance(name, type) else str(name)).lower().replace(" ", "")
    try:
        if digits := re.fullmatch(r"(?:decimal|numeric)\((\d+),(\d+)\)", word):
            return pa.decimal128(*map(int, digits.groups()))
        return _NAMED[word] if word in _NAMED else pa.type_for_alias(word)
    except (ValueError, OverflowError):
        hint = "use text, int, float, bool, date, timestamp, decimal(12,2), or one of Arrow's names such as int32"
        raise UsageError(f"unknown type {shown(name)}", hint=hint) from None


def name_of(type: pa.DataType) -> str:
    """The type as a user would name it."""
    if types.is_timestamp(type):
        return f"timestamp{f'[{type.unit}]' * (type.unit != 'us')} with {'an' if type.tz else 'no'} offset"
    if types.is_decimal(type):
        return f"decimal({type.precision},{type.scale})"
    names = (name for name, each in _NAMED.items() if each == type)
    return "JSON" if type == nested.JSON else "text" if type in TEXTS else next(names, str(type))


def with_nulls(texts: pa.Array) -> pa.Array:
    return compute.if_else(compute.is_in(texts, pa.array(_NULL_WORDS, texts.type)), None, texts)


def parsed(values: pa.Array, type: pa.DataType) -> Converted:
    """Reads text or JSON that is meant for a nested type. Other values stay as they are."""
    if not (types.is_nested(type) and values.type in (*TEXTS, nested.JSON)):
        return values, []
    texts = values.storage if values.type == nested.JSON else values
    start = r"^\s*\{" if types.is_struct(type) or types.is_map(type) else r"^\s*\["
    found = nested.from_json(compute.if_else(compute.match_substring_regex(texts, start), texts, None), type)
    return found, _indices(compute.and_(texts.is_valid(), found.is_null()))


def _indices(mask: pa.BooleanArray) -> list[int]:
    return list(compute.indices_nonzero(mask).to_pylist())


@dataclass(frozen=True)
class Converter:
    """Only a type that `is_named` may change a value's kind, round a float, or drop the zeros of `007`."""

    column: str
    engine: EngineName
    is_named: bool = False
    takes_any_zone: bool = False  # Parquet's INT96 does not say whether its times are in UTC

    def has_zone(self, values: pa.Array) -> bool | None:
        """Whether the first time has a zone or an offset. None if there is no time."""
        if _is_time(values.type):
            return bool(getattr(values.type, "tz", None))
        texts = self._prepared(_unquoted(values) if values.type == nested.JSON else values, NAIVE)
        first = _in_iso_8601(texts, self.engine).drop_null()[:1].to_pylist() if texts.type in TEXTS else []
        return first[0].endswith("Z") if first else None

    def converted(self, values: pa.Array, type: pa.DataType) -> Converted:
        if values.type == type:
            return values, []
        if values.null_count == len(values):
            return pa.nulls(len(values), type), []
        if type == nested.JSON:
            return pa.ExtensionArray.from_storage(type, text_rows.json_texts(values, self.column, self.engine)), []
        if types.is_nested(type):
            values, unread = parsed(values, type)
            convert = self._struct if types.is_struct(values.type) else self._list
            if nested.are_alike(type, values.type):
                values, unfit = convert(values, type)
                return values, sorted({*unread, *unfit})
            return pa.nulls(len(values), type), sorted({*unread, *_indices(values.is_valid())})
        if self.takes_any_zone and types.is_timestamp(type):
            times, unfit = self._simple(values, pa.timestamp(type.unit, "UTC" if self.has_zone(values) else None))
            return times.view(type), unfit
        return self._simple(values, type)

    def _struct(self, values: pa.Array, type: pa.DataType) -> Converted:
        own, absent = dict(zip(values.type.names, values.flatten(), strict=True)), pa.nulls(len(values))
        fields = [self.converted(own.pop(field.name, absent), field.type) for field in type]
        extra = (_indices(each.is_valid()) for each in own.values())
        unfit = sorted(set().union(*extra, *(indices for _, indices in fields)))
        return pa.StructArray.from_arrays([each for each, _ in fields], type.names, mask=values.is_null()), unfit

    def _list(self, values: pa.Array, type: pa.DataType) -> Converted:
        offsets, items = nested.list_parts(values)
        items, places = self.converted(items, nested.children(type)["[]"])
        ends = offsets.to_pylist() if places else []
        unfit = sorted({bisect_right(ends, place) - 1 for place in places})
        if types.is_map(type):
            return pa.MapArray.from_arrays(offsets, *items.flatten(), mask=values.is_null()), unfit
        return pa.LargeListArray.from_arrays(offsets, items, mask=values.is_null()).cast(type), unfit

    def _simple(self, given: pa.Array, type: pa.DataType) -> Converted:
        values = self._prepared(_unquoted(given) if given.type == nested.JSON else given, type)
        may_fit = self.is_named or values.type in TEXTS or _kind(values.type) == _kind(type)
        result = self._cast(values, type) if may_fit else pa.nulls(len(values), type)
        fits = result.is_valid()
        if given.type == nested.JSON and type in TEXTS and not self.is_named:
            fits = compute.match_substring_regex(given.storage, r'^["{\[]')
        elif types.is_timestamp(values.type) and types.is_date(type):
            fits = compute.equal(result.cast(values.type), values)
        elif values.type in TEXTS and _kind(type) == "number" and not self.is_named:
            fits = compute.and_not(fits, compute.match_substring_regex(values, _LOSES_ITS_START))
            fits = compute.and_kleene(fits, survive(values, result)) if types.is_floating(type) else fits
        return result, _indices(compute.and_not(values.is_valid(), fits.fill_null(False)))

    def _cast(self, values: pa.Array, type: pa.DataType) -> pa.Array:
        """Gives null for each value that does not fit."""
        if type == pa.uuid() and values.type in TEXTS:
            return _uuids(values)
        try:
            return values.cast(type)
        except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
            return pa.nulls(len(values), type)
        except pa.ArrowInvalid:
            spelt = _respelt(values.cast(pa.string()), type, self.engine) if values.type in TEXTS else values
            return pa.concat_arrays(list(_parts(spelt, type)))

    def _prepared(self, values: pa.Array, type: pa.DataType) -> pa.Array:
        if isinstance(values.type, pa.BaseExtensionType) or (types.is_nested(values.type) and self.is_named):
            values = readable(values, self.column)
        if _kind(values.type) == "number":
            # Arrow would make 7 true, round 1.239 to 1.24, and count 20240301 from 1970. As text, they are judged.
            may_round = types.is_decimal(type) or (types.is_floating(type) and not types.is_integer(values.type))
            if may_round or (self.is_named and (types.is_boolean(type) or _is_time(type))):
                values = values.cast(pa.string())
        is_parsed = values.type in TEXTS and _kind(type) not in ("text", "bytes")
        return with_nulls(compute.ascii_trim_whitespace(values)) if is_parsed else values


def _kind(type: pa.DataType) -> object:
    """Types of one kind differ only in their range or their precision."""
    if types.is_integer(type) or types.is_floating(type) or types.is_decimal(type):
        return "number"
    if types.is_timestamp(type):
        return "instant" if type.tz else "wall time"
    if type in (*TEXTS, pa.binary(), pa.large_binary()):
        return "text" if type in TEXTS else "bytes"
    return "date" if types.is_date(type) else "time" if types.is_time(type) else type.id


def _unquoted(values: pa.Array) -> pa.Array:
    """JSON's strings without their quotes, and its other values as they are."""
    if not compute.starts_with(values.storage, '"').true_count:
        return values.storage
    return pa.array([json.loads(text) if text and text[0] == '"' else text for text in values.storage.to_pylist()])


def _uuids(texts: pa.Array) -> pa.Array:
    is_uuid = compute.match_substring_regex(texts, r"(?i)^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$").fill_null(False)
    digits = compute.if_else(is_uuid, compute.replace_substring(texts.cast(pa.string()), "-", ""), "0" * 32)
    data = pa.py_buffer(binascii.unhexlify(text_rows.text_bytes(digits)))
    return pa.Array.from_buffers(pa.uuid(), len(texts), [is_uuid.buffers()[1], data])


def _is_time(type: pa.DataType) -> bool:
    return bool(types.is_date(type) or types.is_timestamp(type))


def _respelt(texts: pa.Array, type: pa.DataType, engine: EngineName) -> pa.Array:
    """Writes in Arrow's one spelling the values that have only one reading, such as `12.0` or `1 Mar 2024`."""
    if types.is_integer(type):
        return compute.replace_substring_regex(texts, r"^(?:\+|(-))?(\d+)(?:\.0*)?$", r"\1\2")
    if types.is_boolean(type):
        texts = compute.replace_substring_regex(texts, "(?i)^(?:yes|y|t)$", "true")
        return compute.replace_substring_regex(texts, "(?i)^(?:no|n|f)$", "false")
    if not _is_time(type):
        return texts
    times = _in_iso_8601(texts, engine)
    return compute.coalesce(compute.replace_substring(times, "T00:00:00", "") if types.is_date(type) else times, texts)


def _in_iso_8601(texts: pa.Array, engine: EngineName) -> pa.Array:
    """Reads times as `at` is read. One that has an offset is given in UTC, and one that cannot be read is null."""
    texts = compute.if_else(compute.match_substring_regex(texts, LOSES_NANOSECONDS), None, texts)
    times = _time_reader(engine).texts(Inputs(pa.table({"text": texts}), threads=1, on_error="null"))
    return compute.replace_substring(times.combine_chunks(), ".000000", "")


@cache
def _time_reader(engine: EngineName) -> TemplateRunner:
    text = build.column("text")
    to_milliseconds = dates.format(
        dates.read_time(text, dates.IN_UTC), build.const("yyyy-MM-dd'T'HH:mm:ss.SSS"), dates.IN_UTC
    )
    end = build.select(dates.is_naive(dates.zone_of_text(text)), build.EMPTY, build.const("Z"))
    return text_rows.runner_of(
        [build.concat([to_milliseconds, build.number(dates.read_remainder(text), 3), end])], engine
    )


def _parts(values: pa.Array, type: pa.DataType) -> Iterator[pa.Array]:
    """Arrow says only that some value does not fit, so this halves the column until it has found each."""
    try:
        yield values.cast(type)
    except pa.ArrowInvalid:
        if half := len(values) // 2:
            yield from _parts(values[:half], type)
            yield from _parts(values[half:], type)
        else:
            yield pa.nulls(1, type)
