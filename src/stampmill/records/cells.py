"""One Python value as a record's cell. This module does not load pyarrow."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from stampmill.compiler.schema import TEXT, Kind
from stampmill.errors import DataError
from stampmill.ops.values import INT_MAX, INT_MIN, MISSING, Type, checked_text
from stampmill.time.moments import moment

_INT, _DOUBLE, _BOOL, _JSON = Kind(Type.INT), Kind(Type.DOUBLE), Kind(Type.BOOL), Kind(Type.OBJECT)
_MOST_DECIMAL_PLACES = 1000  # past this, an exponent stays one


def plain(value: Any) -> Any:
    """NumPy's and Arrow's values as Python's, and each library's missing value as None."""
    if hasattr(value, "as_py"):
        return plain(value.as_py())
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        if value.dtype.kind == "f":  # by way of text, so that the float32 0.1 is not 0.10000000149011612
            value = value.astype(str).astype(float)
        return plain((value.astype("datetime64[ms]") if value.dtype.kind == "M" else value).tolist())
    if type(value).__name__ == "NAType" or (isinstance(value, float | datetime) and value != value):
        return None
    return value


def kind_of_cell(value: Any) -> Kind:
    """`value` is `plain`."""
    if value is None or isinstance(value, str | bytes):
        return TEXT
    if isinstance(value, bool):
        return _BOOL
    if isinstance(value, int):
        return _INT if INT_MIN <= value <= INT_MAX else TEXT
    if isinstance(value, float):
        return _DOUBLE
    if isinstance(value, date):
        return Kind(Type.INSTANT, zone=moment(value).zone, is_date=not isinstance(value, datetime))
    if isinstance(value, list | tuple | Mapping):
        return _JSON
    has_text_form = any("__str__" in vars(base) for base in type(value).__mro__[:-1])  # a Decimal, a UUID, a Path
    return TEXT if has_text_form else Kind(Type.ANY, description=type(value).__name__)


def register_value(value: Any, kind: Kind) -> Any:
    """A `plain` cell as an `input` op gives it."""
    if value is None:
        return MISSING
    if kind.type is Type.INSTANT:
        return moment(value).instant
    if kind.type in (Type.TEXT, Type.OBJECT):
        return checked_text(cell_text(value) or "")
    return value if kind is _BOOL else int(value) if kind is _INT else float(value)


def cell_text(value: Any) -> str | None:
    """A `plain` cell as text. A datetime keeps its offset and its zone's name, and so can still be an instant."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, str):  # str() of an enum's member is its name
        return "".join(value)
    if isinstance(value, datetime):
        own = moment(value)
        return value.isoformat() + (f"[{own.zone}]" if own.zone.rules else "")
    if isinstance(value, Decimal) and abs(value.adjusted()) < _MOST_DECIMAL_PLACES:
        return f"{value:f}"
    try:
        if isinstance(value, bool | list | tuple | Mapping):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_json_part)
        if kind_of_cell(value).type is Type.ANY:
            raise DataError(f"a value of the type {type(value).__name__} has no form as text")
        return value.decode() if isinstance(value, bytes) else str(value)
    except (ValueError, TypeError, RecursionError) as error:
        raise DataError(f"the value cannot be written as text: {error}") from None


def _json_part(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return cell_text(value) if (simpler := plain(value)) is value else simpler
