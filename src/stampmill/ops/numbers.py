"""Java's arithmetic and comparisons, and numbers as text."""

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from stampmill.errors import DataError, shown
from stampmill.ops.values import INT_MAX, INT_MIN, checked_int

_INTEGER = re.compile(r"([+-]?)0*([0-9]{1,19})")


def _truncated(left: int, right: int) -> int:
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _wrapped(value: int) -> int:
    return (value - INT_MIN) % (1 << 64) + INT_MIN


INT_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "wrapping_add": lambda left, right: _wrapped(left + right),
    "wrapping_sub": lambda left, right: _wrapped(left - right),
    "wrapping_mul": lambda left, right: _wrapped(left * right),
    "div": _truncated,
    "rem": lambda left, right: left - right * _truncated(left, right),
    "floor_div": operator.floordiv,
    "floor_mod": operator.mod,
    "min": min,
    "max": max,
}


def _divide(left: float, right: float) -> float:
    if right:
        return left / right
    return math.copysign(math.inf, left) * math.copysign(1, right) if left and not math.isnan(left) else math.nan


DOUBLE_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _divide,
    "rem": lambda left, right: math.fmod(left, right) if right and not math.isinf(left) else math.nan,
}

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def arith(name: str, left: Any, right: Any) -> int | float:
    if isinstance(left, float):
        return DOUBLE_OPERATORS[name](left, right)
    try:
        return checked_int(INT_OPERATORS[name](left, right))
    except ZeroDivisionError:
        raise DataError("division by zero") from None


def bitwise(name: str, left: int, right: int) -> int:
    if name in ("and", "or", "xor"):
        return left & right if name == "and" else left | right if name == "or" else left ^ right
    if right < 0:
        raise DataError("the count of a shift cannot be negative")
    count = min(right, 64 + right % 2)  # a larger one gives the same, or overflows too
    return checked_int(
        left << count if name == "shift_left" else left >> count if name == "shift_right" else left**count
    )


def compare(name: str, left: Any, right: Any) -> bool:
    if isinstance(left, str):  # Java orders text by UTF-16 unit
        left, right = left.encode("utf-16-be"), right.encode("utf-16-be")
    return COMPARISONS[name](left, right)


def truncate(value: float) -> int:
    """Java's cast to long: toward zero, saturating, and 0 for NaN."""
    if math.isnan(value):
        return 0
    return INT_MAX if value >= 1 << 63 else INT_MIN if value < INT_MIN else int(value)


def parse_int(text: str) -> int:
    match = _INTEGER.fullmatch(text)
    if match is None or not INT_MIN <= (value := int(match[1] + match[2])) <= INT_MAX:
        raise DataError(f"{shown(text)} is not a whole number of at most 64 bits")
    return value


def double_text(value: float) -> str:
    """`Double.toString`: `3.0`, `0.001`, and outside [0.001, 10^7) `1.0E7`."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    exact = Decimal(repr(value))
    if 1 << 53 <= abs(value) < 1 << 63:  # Java 8 to 18 print these from the integer, less its insignificant digits
        whole = int(abs(value))
        unit = 10 ** (len(str(1 << max(whole.bit_length() - 55, 0))) - 1)
        exact = Decimal((whole + unit // 2) // unit * unit)
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return f"{'-' if value < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{exact.adjusted()}"
