"""One Python value as a record's cell or as a variable. This module does not load pyarrow."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any

from stampmill.compiler.schema import DECIMAL, TEXT, UNIT_SCALES, UUID_TEXT, WIDE_INTEGER, Kind, Refusal
from stampmill.errors import DataError, Error
from stampmill.frozen import frozen
from stampmill.ops.values import INT_MAX, INT_MIN, MISSING, Type, checked_text
from stampmill.records import extension
from stampmill.time import civil
from stampmill.time.moments import Moment, moment
from stampmill.time.zones import NAIVE, Zone

_INT, _DOUBLE, _BOOL, _JSON = Kind(Type.INT), Kind(Type.DOUBLE), Kind(Type.BOOL), Kind(Type.OBJECT)
_DATE = Kind(Type.INSTANT, zone=NAIVE, is_date=True)
_ALWAYS_PLAIN = frozenset([str, int, bool, bytes, date, datetime, type(None)])
_MOST_DECIMAL_PLACES = 1000  # past this, an exponent stays one
_SECONDS_END = len("2024-03-01T09:30:00")
NUMPY_DATE_UNITS = ("Y]", "M]", "W]", "D]")  # how the name of such a dtype ends


@frozen(slots=True)
class Unusable:
    """Stands for a value that cannot be read, which is an error only if something uses it."""

    cause: str


class _NanosecondTime(datetime):
    """Holds NumPy's nanoseconds under the name that pandas gives its own."""

    nanosecond = 0


def plain(value: Any) -> Any:
    """Gives NumPy's and Arrow's values as Python's, an enum's member as its value, and a missing value as None."""
    if type(value) in _ALWAYS_PLAIN:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    try:
        if hasattr(value, "as_py"):
            return plain(value.as_py())
        if hasattr(value, "dtype") and hasattr(value, "tolist"):
            return _from_numpy(value)
    except (ValueError, OverflowError, TypeError) as error:
        return Unusable(f"the value cannot be read: {error}")
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Decimal):
        return None if value.is_nan() else value
    if type(value).__name__ == "NAType" or (isinstance(value, float | datetime) and value != value):
        return None
    return value


def _from_numpy(value: Any) -> Any:
    kind = getattr(value.dtype, "kind", None)
    if kind == "f":  # by way of text, so that the float32 0.1 is not 0.10000000149011612
        return plain(value.astype(str).astype(float).tolist())
    if kind not in ("m", "M"):
        return plain(value.tolist())
    if value.ndim:
        return list(map(plain, value))
    if value != value:
        return None
    if kind == "m":
        return Unusable(f"a value of the type {value.dtype} has no form as text")
    text = str(value)
    if len(year := text.partition("-")[0]) != len("2024") or year == "0000":
        return Unusable(civil.out_of_range().cause)
    if value.dtype.name.endswith(NUMPY_DATE_UNITS) or len(text) == len("2024-03-01"):
        return value.astype("datetime64[D]").tolist()
    time = _NanosecondTime.fromisoformat(text)
    time.nanosecond = int(text.partition(".")[2][6:9] or 0)
    return time


def one_instant(at: Any) -> Any:
    """Gives a NumPy or Arrow scalar time as a date or a datetime, and anything else as it is."""
    is_scalar = hasattr(at, "as_py") or getattr(at, "ndim", None) == 0
    return time if is_scalar and isinstance(time := plain(at), date) else at


def kind_of_cell(value: Any) -> Kind:
    """`value` is `plain`."""
    if value is None or isinstance(value, str | bytes):
        return TEXT
    if isinstance(value, bool):
        return _BOOL
    if isinstance(value, int):
        return _INT if INT_MIN <= value <= INT_MAX else WIDE_INTEGER
    if isinstance(value, Decimal) and value.is_finite():
        return DECIMAL
    if isinstance(value, float):
        return _DOUBLE
    if isinstance(value, datetime):
        try:
            return Kind(
                Type.INSTANT, UNIT_SCALES["ns" if getattr(value, "nanosecond", 0) else "us"], moment(value).zone
            )
        except Error as error:
            return Kind(Type.ANY, refusal=Refusal(error.cause, error.hint))
    if isinstance(value, date):
        return _DATE
    if isinstance(value, list | tuple | Mapping):
        return _JSON
    if isinstance(value, Unusable):
        return Kind(Type.ANY, refusal=Refusal(value.cause))
    if any("__str__" in vars(base) for base in type(value).__mro__[:-1]):  # such as a UUID or a Path
        return UUID_TEXT if type(value).__name__ == "UUID" else TEXT
    return Kind(Type.ANY, refusal=Refusal(f"a value of the type {type(value).__name__} has no form as text"))


def snapshot(value: Any) -> Any:
    """Gives a `plain` cell that stays the same if the caller goes on to change `value`."""
    try:
        if extension.has_extension():
            from stampmill_native.python_nested import copied

            return plain(copied(value, _copied))
        return _copied(value)
    except (DataError, RecursionError) as error:
        return Unusable(getattr(error, "cause", "the value cannot be written as text: it nests without end"))


def _copied(value: Any) -> Any:
    if isinstance(value := plain(value), Mapping):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_copied, value))
    return value if type(value) in _ALWAYS_PLAIN or kind_of_cell(value) != TEXT else cell_text(value)


def register_value(value: Any, kind: Kind) -> Any:
    """Gives a `plain` cell as an `input` op does."""
    if value is None:
        return MISSING
    if kind.type is Type.INSTANT:
        return epoch_count(value, kind)
    if kind.type in (Type.TEXT, Type.OBJECT):
        return checked_text(cell_text(value) or "")
    return value if kind is _BOOL else int(value) if kind is _INT else float(value)


def epoch_count(value: date, kind: Kind) -> int:
    """Counts from 1970 in the unit of `kind`."""
    return (moment(value).instant * 1_000_000 + past_millisecond(value)) * kind.scale[1] // 1_000_000


def past_millisecond(value: date) -> int:
    """Counts the nanoseconds that a Moment leaves out."""
    return getattr(value, "microsecond", 0) % 1000 * 1000 + getattr(value, "nanosecond", 0)


def cell_text(value: Any, zone: Zone | None = None) -> str | None:
    """Writes a `plain` value as the engines write a cell of its type, in a template whose `tz` is `zone`."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, str):  # a subclass may have a __str__ of its own
        return str.__str__(value)
    kind = kind_of_cell(value)
    if kind.refusal:
        raise kind.refusal.error()
    if isinstance(value, datetime):
        own = moment(value)
        shown = own if zone is None or own.zone is NAIVE else Moment(own.instant, zone)
        return timestamp_text(shown, past_millisecond(value))
    if isinstance(value, Decimal) and abs(value.adjusted()) < _MOST_DECIMAL_PLACES:
        return f"{value:f}"
    try:
        if kind is _JSON or kind is _BOOL:
            return json_text(value)
        if kind is _INT or kind is _DOUBLE:
            return repr(register_value(value, kind))
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeError:
        raise DataError("the bytes are not UTF-8 text") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise DataError(f"the value cannot be written as text: {error}") from None


def timestamp_text(when: Moment, nanoseconds: int) -> str:
    """Writes a time that is `nanoseconds` past its millisecond, with 0, 3, 6 or 9 digits of a second."""
    milliseconds = when.instant % civil.SECOND
    whole = str(Moment(when.instant - milliseconds, when.zone))
    fraction = f".{milliseconds:03}{nanoseconds:06}".removesuffix("000").removesuffix("000").removesuffix(".000")
    return whole[:_SECONDS_END] + fraction + whole[_SECONDS_END:]


def json_text(value: Any) -> str:
    return json.dumps(json_value(value), ensure_ascii=False, separators=(",", ":"))


def json_value(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null and a string, as they do in a column of their own."""
    value = plain(value)
    if isinstance(value, list | tuple):
        return list(map(json_value, value))
    if isinstance(value, Mapping):
        fields = {cell_text(plain(key)): json_value(item) for key, item in value.items()}
        if len(fields) < len(value):
            raise ValueError("two of its keys have the same text")
        return fields
    return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else cell_text(value)
