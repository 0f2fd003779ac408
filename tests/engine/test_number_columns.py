"""The kernels that convert whole columns, against the code that stands in for them when they are not installed."""

import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from stampmill.records.columns import readable
from twins import with_and_without_kernels

DECIMALS = [
    getattr(pa, name)(precision, scale)
    for name, precision in {"decimal32": 9, "decimal64": 18, "decimal128": 38, "decimal256": 76}.items()
    if hasattr(pa, name)  # pyarrow 18 lacks the two narrow ones
    for scale in (-76, -2, 0, 2, 10, precision, 76)
]


def converted(type, counts):
    """Makes the column from its bits, with nulls, and converts several slices of it."""
    data = b"".join(count.to_bytes(type.byte_width, "little", signed=count < 0) for count in counts)
    validity = pa.array([row % 11 != 5 for row in range(len(counts))]).buffers()[1]
    column = pa.Array.from_buffers(type, len(counts), [validity, pa.py_buffer(data)])

    def convert():
        parts = [readable(part, "a") for part in (column[3:40], column[21:22], column[9:9], column)]
        for part in parts:
            part.validate(full=True)
        return [[value if value is None else str(value) for value in part.to_pylist()] for part in parts]

    return with_and_without_kernels(convert)[-1]


@pytest.mark.parametrize("type", DECIMALS, ids=str)
def test_decimals(type):
    sizes = [size for digits in range(type.precision) for size in (10**digits - 1, 10**digits, 7**digits)]
    sizes += [size for bits in (32, 63, 64, 96, 128) for size in (2**bits - 1, 2**bits) if size < 10**type.precision]
    counts = [*sizes, *(-size for size in sizes), 10**type.precision - 1]
    for count, text in zip(counts, converted(type, counts), strict=True):
        assert text in (None, f"{Decimal(f'{count}E{-type.scale}'):f}")


def test_any_bits_fit_a_decimals_buffer():
    for type in DECIMALS:
        least = pa.py_buffer((bytes(type.byte_width - 1) + b"\x80") * 50)
        texts = readable(pa.Array.from_buffers(type, 50, [None, least]), "a").to_pylist()
        assert {Decimal(text) for text in texts} == {Decimal(f"{-(2 ** (type.bit_width - 1))}E{-type.scale}")}


def test_unsigned_integers():
    counts = [2**64 - 1, 2**63, 0, *(3**power for power in range(41))]
    assert converted(pa.uint64(), counts)[:3] == ["18446744073709551615", "9223372036854775808", "0"]


def test_uuids():
    counts = [0xFFEEDDCCBBAA99887766554433221100, *map(random.Random(0).getrandbits, [128] * 200)]
    assert converted(pa.uuid(), counts)[0] == "00112233-4455-6677-8899-aabbccddeeff"


@pytest.mark.parametrize(
    ("type", "decimals"), [(pa.time32("s"), 0), (pa.time32("ms"), 3), (pa.time64("us"), 6), (pa.time64("ns"), 9)]
)
def test_times_of_day(type, decimals):
    day, pick = 86_400 * 10**decimals, random.Random(0).randrange
    texts = converted(type, [0, day, day - 1, 1, day // 2, -1, *map(pick, [day] * 200)])
    assert texts[:3] == ["00:00:00", "24:00:00", f"23:59:59.{'9' * decimals}".rstrip(".")]


def test_float32_of_every_exponent():
    pick = random.Random(0).getrandbits
    mantissas = [0, 1, 2, 2**22, 2**23 - 1, *map(pick, [23] * 60), *(pick(6) << 17 for _ in range(20))]
    counts = [exponent << 23 | mantissa for exponent in range(512) for mantissa in mantissas]
    prices = [struct.unpack("I", struct.pack("f", cents / 100))[0] for cents in range(10, 5000)]
    assert converted(pa.float32(), prices + counts)[:2] == ["0.1", "0.11"]
