"""Finds the type that all the texts of a column have, if they lose nothing by it."""

from __future__ import annotations

import pyarrow as pa
from pyarrow import compute

NAIVE, ZONED = pa.timestamp("us"), pa.timestamp("us", "UTC")
_FLOAT = pa.float64()
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = _DATE + r"[T ]\d\d:\d\d.*"
_INTEGER = r"0|-?[1-9]\d*"
_DECIMAL = r"-?[1-9]\d*\.\d+|0\.\d+|-0\.0*[1-9]\d*"
_SPELLINGS = {
    pa.int64(): _INTEGER,
    _FLOAT: rf"{_INTEGER}|-?(0|[1-9]\d*)\.\d*[1-9]",
    pa.bool_(): "(?i:true|false)",
    pa.date32(): _DATE,
    ZONED: _TIME,
    NAIVE: _TIME,
}
_PRECISIONS = (18, 38)  # these leave room for larger values in later writes
_DIGITS_OF_ANY_FLOAT = 15


def narrowed(possible: list[pa.DataType] | None, texts: pa.Array) -> list[pa.DataType]:
    """Those of the `possible` types that fit these texts too, the best first. None stands for all. No text is null."""
    if possible is None:
        places = len(texts[0].as_py().partition(".")[2])
        possible = [*_SPELLINGS, *(pa.decimal128(digits, places) for digits in _PRECISIONS if 0 < places < digits)]
    return [type for type in possible if _spell(texts[:1], type) and _spell(texts, type)]


def _spell(texts: pa.Array, type: pa.DataType) -> bool:
    patterns = [f"^(?:{_SPELLINGS[type]})$"] if type in _SPELLINGS else [f"^(?:{_DECIMAL})$", rf"\.\d{{{type.scale}}}$"]
    if any(compute.match_substring_regex(texts, pattern).false_count for pattern in patterns):
        return False
    try:
        texts.cast(type)
    except pa.ArrowInvalid:
        return False
    is_long = compute.greater(compute.binary_length(texts), _DIGITS_OF_ANY_FLOAT)
    return type != _FLOAT or not survive(texts.filter(is_long)).false_count


def survive(numbers: pa.Array, floats: pa.Array | None = None) -> pa.BooleanArray:
    """Whether each text has the same digits when it is printed from its float."""
    printed = (numbers.cast(_FLOAT) if floats is None else floats).cast(numbers.type)
    if not (same := compute.equal(numbers, printed)).false_count:
        return same
    digits = (compute.replace_substring_regex(each, r"^[-+0.]+|[0.]*([eE].*)?$|\.", "") for each in (numbers, printed))
    return compute.equal(*map(compute.ascii_lower, digits))
