"""Appended rows must agree with the files that their partition has."""

from datetime import datetime
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import stampmill
from lakes import Lake
from stampmill import DataError

FIRST = {"k": ["a"], "id": [1], "note": ["x"]}
FORMATS = ["parquet", "csv", "jsonl"]


def append(records, format="parquet"):
    return stampmill.compile("lake/k={k}").write(records, format=format, if_exists="append")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("later", "column"), [({"k": ["a"], "id": [2]}, "note"), (FIRST | {"more": [1]}, "more")])
def test_other_columns_are_refused(format, later, column):
    append(FIRST, format)
    before = Lake("lake").files()
    with pytest.raises(DataError, match=f"column '{column}': the column is in"):
        append(later, format)
    assert Lake("lake").files() == before


@pytest.mark.parametrize("format", FORMATS)
def test_columns_take_the_order_of_the_old_files(format):
    append(FIRST, format)
    append({"note": ["y"], "id": [2], "k": ["a"]}, format)
    assert duckdb.sql(f"SELECT id, note FROM 'lake/*/*.{format}' ORDER BY id").fetchall() == [(1, "x"), (2, "y")]


@pytest.mark.parametrize("change", [{"id": ["02"]}, {"id": [2.5]}, {"note": [7]}])
def test_other_types_are_refused(change):
    append(FIRST)
    with pytest.raises(DataError, match="the column has the type"):
        append(FIRST | change)


def test_types_are_converted_if_nothing_is_lost():
    same = {"ts": pa.array([datetime(2024, 3, 1)], pa.timestamp("s")), "tags": [["p"]]}
    append(FIRST | same)
    append(FIRST | same | {"id": pa.array([2], pa.int8()), "note": [None]})
    append(FIRST | same | {"id": [3], "note": pa.array(["z"], pa.large_string())})
    assert pl.read_parquet("lake/").sort("id").select("id", "note").rows() == [(1, "x"), (2, None), (3, "z")]


def test_a_partition_of_another_writer_can_be_appended_to():
    frame = pl.DataFrame(FIRST, schema_overrides={"note": pl.Categorical})
    frame.write_parquet("lake", partition_by="k")
    append(frame)
    assert [parquet.ParquetFile(path).read()["note"].to_pylist() for path in Path().rglob("*.parquet")] == [["x"]] * 2


def test_another_format_is_refused():
    append(FIRST)
    with pytest.raises(DataError, match=r"give format \(--format\) as parquet"):
        append(FIRST, "csv")


def test_whole_numbers_join_a_column_of_floats():
    append(FIRST | {"id": [1.5]})
    append(FIRST)
    assert sorted(pl.read_parquet("lake/")["id"]) == [1.0, 1.5]
    with pytest.raises(DataError, match="the column has the type"):
        append(FIRST | {"id": [2**53 + 1]})


@pytest.mark.parametrize("format", FORMATS)
def test_a_new_partition_must_agree_with_the_others(format):
    append(FIRST, format)
    with pytest.raises(DataError, match=r"k=a/part.*column 'note': the column is in"):
        append({"k": ["b"], "id": [2]}, format)
    append({"note": ["y"], "id": pa.array([2], pa.int8()), "k": ["b"]}, format)
    assert getattr(pl, f"scan_{format}".replace("jsonl", "ndjson"))("lake/").collect()["id"].to_list() == [1, 2]


def test_a_new_partition_follows_its_nearest_and_last_neighbour():
    template = stampmill.compile("lake/{table}/day={day}")
    template.write({"table": ["orders"], "day": [1], "id": [1]})
    template.write({"table": ["orders"], "day": [2], "id": [1], "added": [1]}, schema_mode="merge")
    template.write({"table": ["staff"], "day": [1], "name": ["x"]}, schema_mode="overwrite")
    template.write({"table": ["orders"], "day": [3], "added": [2], "id": [2]}, if_exists="append")
    [path] = Path("lake/orders/day=3").glob("*.parquet")
    assert parquet.read_schema(path).names == ["table", "id", "added"]


def test_a_type_may_name_its_column_in_another_spelling():
    template, records = stampmill.compile("lake/k={k}"), {"k": ["a"], "Unit Price": ["7"]}
    with pytest.raises(stampmill.UsageError, match="two types"):
        template.write(records, types={"unit_price": "int", "Unit Price": "float"})
    template.write(records, types={"unit_price": "int"})
    assert pl.read_parquet("lake/")["Unit Price"].to_list() == [7]
