"""The kernel that splits plain blocks of CSV gives what Python's own reader does, or else leaves the block."""

import csv
import io
import random

import pyarrow as pa
import pytest

from stampmill_native.csv_rows import plain_columns, plain_lines

NAMES = [b"a", b"b", b"c"]


@pytest.fixture(params=["0", "1"], autouse=True)
def portable(request, monkeypatch):
    monkeypatch.setenv("STAMPMILL_PORTABLE", request.param)


def split(text, width=3):
    """The rows, or None."""
    found = plain_columns(text.encode(), ord(","), NAMES[:width], width, range(width), pa.allocate_buffer)
    if found is None:
        return None
    rows, is_ascii, columns = found
    assert is_ascii == text.isascii()
    arrays = [pa.Array.from_buffers(pa.string(), rows, buffers, nulls) for nulls, buffers in columns]
    for array in arrays:
        array.validate(full=True)
    return [list(row) for row in zip(*(array.to_pylist() for array in arrays), strict=True)]


def read(text):
    return [[cell or None for cell in row] for row in csv.reader(io.StringIO(text, newline=""), strict=True)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("cells", [["1", ""], ["x" * 31, "é" * 20, " y ", "z" * 33], ['"q"', '" "', "7", ""]])
@pytest.mark.parametrize("rows", [1, 2, 9, 300, 5000])
def test_plain_blocks_are_split(rows, cells, line_end):
    generator = random.Random(rows)
    text = line_end.join(",".join([*generator.choices(cells, k=2), "9"][::side]) for side in ([1, -1] * rows)[:rows])
    assert split(text) == split(text + line_end) == read(text)


@pytest.mark.parametrize(
    "line",
    [
        "",
        ",,",
        "1,2",
        "1,2,3,4",
        "a,b,c",
        "Total,1,2",
        '"Totals",1,2',
        '"b",1,2',
        '" c ",1,2',
        "SUM\xa0:,1,2",
        "\ufeff1,2,3",
        ",sum:,2",
        '"1,2",3',
        '"1""",2,3',
        '1",2,3',
        "1\r,2,3",
        '1,"",3',
    ],
)
def test_a_block_with_any_other_line_is_left(line):
    assert split("1,2,3\n" * 50 + line + "\n" + "4,5,6\n" * 50) is None


def test_a_short_row_and_a_long_one_do_not_make_up_for_each_other():
    assert split("1,2\n3,4,5,6\n") is None


@pytest.mark.parametrize("width", [1, 2])
def test_whatever_is_split_is_right(width):
    generator, count = random.Random(width), 0
    for _ in range(5000):
        text = "".join(generator.choices(["1", "1", "a", " ", ",", '"', '"1"', "\n", "\r\n", "\r"], k=5))
        if (rows := split(text, width)) is not None:
            assert rows == read(text)
            assert len(rows) == plain_lines(text.encode(), ord(","), NAMES[:width])
            count += 1
    assert count > 100
