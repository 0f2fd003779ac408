"""Converts a column to a type that the user names, and finds the values that do not fit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import pyarrow as pa
from pyarrow import compute, types

from stampmill.compiler import build, dates
from stampmill.engine import EngineName
from stampmill.errors import UsageError, shown
from stampmill.io.write.text_rows import runner_of
from stampmill.records.columns import readable
from stampmill.records.inputs import Inputs
from stampmill.runtime.template_runner import TemplateRunner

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
_LOSES_NANOSECONDS = r"[.,]\d{6}0*[1-9]"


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
        return f"timestamp with {'an' if type.tz else 'no'} offset"
    if types.is_decimal(type):
        return f"decimal({type.precision},{type.scale})"
    return next((name for name, each in _NAMED.items() if each == type), str(type))


def with_nulls(texts: pa.Array) -> pa.Array:
    return compute.if_else(compute.is_in(texts, pa.array(_NULL_WORDS, texts.type)), None, texts)


def has_zone(column: pa.Array, name: str, engine: EngineName) -> bool | None:
    """Whether the first time in the column has a zone or an offset. None if there is no time in it."""
    if types.is_timestamp(column.type) or types.is_date(column.type):
        return bool(getattr(column.type, "tz", None))
    texts = _prepared(column, name, pa.timestamp("us"))
    first = _in_iso_8601(texts, engine).drop_null()[:1].to_pylist() if texts.type in TEXTS else []
    return first[0].endswith("Z") if first else None


def converted(column: pa.Array, name: str, type: pa.DataType, engine: EngineName) -> tuple[pa.Array, list[int]]:
    """The column in that type, and the indices of the values that do not fit it. Those become null."""
    values = _prepared(column, name, type)
    try:
        with suppress(pa.ArrowInvalid):
            return values.cast(type), []
    except pa.ArrowNotImplementedError:
        raise UsageError(f"the type {column.type} cannot be made {name_of(type)}", column=name) from None
    if values.type in TEXTS:
        values = _respelt(values.cast(pa.string()), type, engine)
    result = pa.concat_arrays(list(_parts(values, type)))
    return result, compute.indices_nonzero(compute.and_(values.is_valid(), result.is_null())).to_pylist()


def _prepared(column: pa.Array, name: str, type: pa.DataType) -> pa.Array:
    if isinstance(column.type, pa.BaseExtensionType):
        column = readable(column, name)
    # Arrow would make 7 true, round 1.239 to 1.24, and count 20240301 from 1970. As text, they are judged.
    is_number = types.is_integer(column.type) or types.is_floating(column.type)
    if is_number and any(is_kind(type) for is_kind in (types.is_boolean, types.is_decimal, _is_time)):
        column = column.cast(pa.string())
    return with_nulls(compute.ascii_trim_whitespace(column)) if column.type in TEXTS and type not in TEXTS else column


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
    texts = compute.if_else(compute.match_substring_regex(texts, _LOSES_NANOSECONDS), None, texts)
    times = _time_reader(engine).texts(Inputs(pa.table({"text": texts}), threads=1, on_error="null"))
    return compute.replace_substring(times.combine_chunks(), ".000000", "")


@cache
def _time_reader(engine: EngineName) -> TemplateRunner:
    text = build.column("text")
    to_milliseconds = dates.format(
        dates.read_time(text, dates.IN_UTC), build.const("yyyy-MM-dd'T'HH:mm:ss.SSS"), dates.IN_UTC
    )
    end = build.select(dates.is_naive(dates.zone_of_text(text)), build.EMPTY, build.const("Z"))
    return runner_of([build.concat([to_milliseconds, build.number(dates.read_remainder(text), 3), end])], engine)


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
