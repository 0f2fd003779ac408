"""Columns of fixed-width values that no register holds: decimals, UUIDs and times become text, and floats float64.

The kernels convert them if they are installed. The slower code here defines the results.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyarrow import types

from stampmill.errors import DataError
from stampmill.records import extension
from stampmill.records.cells import cell_text

_DECIMALS_OF_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_SECONDS_IN_A_DAY = 86_400


def _by_kernel(kernel: Callable[..., Any], array: pa.Array, *options: int) -> tuple[pa.Buffer | None, Any]:
    """Gives the validity and the kernel's result. Both start on a whole byte of validity, so up to 7 rows early."""
    validity, data = array.buffers()
    lead = array.offset % 8
    first = array.offset - lead
    data = data.slice(first * array.type.byte_width) if data else pa.py_buffer(bytes(8 * array.type.byte_width))
    return validity and validity.slice(first // 8), kernel(data, lead + len(array), pa.allocate_buffer, *options)


def _texts(kernel: Callable[..., Any], array: pa.Array, *options: int) -> pa.Array:
    validity, buffers = _by_kernel(kernel, array, *options)
    return pa.Array.from_buffers(pa.large_string(), len(array), [validity, *buffers], offset=array.offset % 8)


def uuid_texts(uuids: pa.Array) -> pa.Array:
    if not extension.has_extension():
        return pa.array(map(cell_text, uuids.to_pylist()), pa.large_string())
    from stampmill_native import column_texts

    return _texts(column_texts.uuids, uuids.storage)


def decimal_texts(numbers: pa.Array) -> pa.Array:
    """Writes decimals, or integers too large for a register, with no exponent."""
    is_decimal = types.is_decimal(numbers.type)
    scale = numbers.type.scale if is_decimal else 0
    if extension.has_extension():
        from stampmill_native import column_texts

        if abs(scale) <= column_texts.LARGEST_SCALE:
            return _texts(column_texts.decimals, numbers, numbers.type.byte_width, is_decimal, scale)
    # With its scale, Arrow would write a small decimal, and even its zero, as 0E-8.
    if is_decimal:
        numbers = numbers.view(getattr(pa, f"decimal{numbers.type.bit_width}")(numbers.type.precision))
    counts = numbers.cast(pa.string()).to_pylist()
    return pa.array([count and cell_text(Decimal(f"{count}E{-scale}")) for count in counts], pa.large_string())


def time_texts(times: pa.Array) -> pa.Array:
    from pyarrow import compute

    counts = times.view(pa.int32() if types.is_time32(times.type) else pa.int64())
    decimals = _DECIMALS_OF_UNIT[times.type.unit]
    day = _SECONDS_IN_A_DAY * 10**decimals
    least, most = compute.min_max(counts).as_py().values()
    if least is not None and (least < 0 or most > day):
        raise DataError("the time of day is outside 00:00:00 to 24:00:00", value=least if least < 0 else most)
    if extension.has_extension():
        from stampmill_native import column_texts

        return _texts(column_texts.times, times, times.type.byte_width, decimals)
    texts = compute.replace_substring_regex(times.cast(pa.string()), r"\.0+$", "")
    # SQL has the time 24:00:00 for the end of a day, but Arrow prints a complaint in its place.
    return compute.if_else(compute.equal(counts, day), "24:00:00", texts) if most == day else texts


def widened(floats: pa.Array) -> pa.Array:
    """Gives the doubles with the same shortest digits, so that the float32 0.1 is not 0.10000000149011612."""
    if types.is_float16(floats.type):
        encoded = floats.view(pa.uint16()).dictionary_encode()
        distinct = encoded.dictionary.view(floats.type).cast(pa.float64()).to_pylist()
        return pa.array(map(_shortest_half, distinct), pa.float64()).take(encoded.indices)
    if not extension.has_extension():
        return _by_way_of_text(floats)
    from stampmill_native import column_texts

    validity, (data, has_rest) = _by_kernel(column_texts.widened, floats)
    doubles = pa.Array.from_buffers(pa.float64(), len(floats), [validity, data], offset=floats.offset % 8)
    if not has_rest:
        return doubles
    from pyarrow import compute

    is_left = compute.and_kleene(compute.is_nan(doubles), doubles.is_valid())
    return compute.replace_with_mask(doubles, is_left, _by_way_of_text(floats.filter(is_left)))


def _by_way_of_text(floats: pa.Array) -> pa.Array:
    return floats.cast(pa.string()).cast(pa.float64())


def _shortest_half(value: float) -> float:
    """Finds the fewest digits that give this 16-bit float, which Arrow's cast does not do."""
    for digits in range(1, 6):
        with suppress(OverflowError):
            if struct.pack("e", short := float(f"{value:.{digits}g}")) == struct.pack("e", value):
                return short
    return value
