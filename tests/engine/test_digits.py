"""Integers as text, in blocks of each kind that the kernel tells apart."""

import random

import pytest

import stampmill
from twins import agreed, listed

EDGES = sorted({base**power + side for base in (2, 10) for power in range(63) for side in (-1, 0, 1)})


@pytest.mark.parametrize("width", [0, 1, 3, 8, 9, 17])
@pytest.mark.parametrize("limit", [10**8, 10**8 + 1, 2**63])
def test_digits_where_their_count_changes(width, limit):
    numbers = [number for number in EDGES if number < limit] + random.Random(limit).sample(range(10**8), 1001)
    spec = f"0{width}d" if width else "d"
    got = agreed(lambda engine: listed(stampmill.compile(f"{{n:{spec}}}", engine=engine).expand({"n": numbers})))
    assert got == [format(number, spec) for number in numbers]


@pytest.mark.parametrize("width", [0, 5, 12, 16])
@pytest.mark.parametrize("odd", [2**26, 10**8 - 1, 10**8, 2**32 + 7, 10**16 - 1, 10**16, 2**63 - 1, -1])
def test_one_long_number_among_short_ones(width, odd):
    for row in (0, 5, 255, 258):
        numbers = [odd if each == row else each * 37 for each in range(259)]
        template = stampmill.compile(f"<{{n:0{width or ''}d}}>", engine="native")
        assert listed(template.expand({"n": numbers})) == [f"<{number:0{width or ''}d}>" for number in numbers]
