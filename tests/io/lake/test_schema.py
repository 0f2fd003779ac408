"""All the files of a lake have one schema, and no value is changed to fit it."""

import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import dataset, parquet

import stampmill
from lakes import Lake
from stampmill import DataError, limits
from stampmill.arrow_compat import JSON
from stampmill.runtime import sorting


def write(records, if_exists="append", **options):
    files = stampmill.compile("lake/k={k}").write(records, if_exists=if_exists, **options)
    return parquet.ParquetFile(files["path"][0].as_py()).read()


def rows(*values):
    return [{"k": "a", "v": value} for value in values]


def physical_types():
    schemas = (parquet.read_metadata(path).schema for path in Path("lake").rglob("*.parquet"))
    return {tuple((each.name, each.physical_type, str(each.logical_type)) for each in schema) for schema in schemas}


@pytest.mark.parametrize("if_exists", ["error", "append", "replace"])
def test_a_new_partition_takes_the_lakes_types_or_is_refused(if_exists):
    write(rows(10))
    with pytest.raises(DataError, match=r"(?s)value 10.75: .* the type int in the lake.*--types"):
        write([{"k": "b", "v": 10.75}], if_exists)
    assert write([{"k": "b", "v": 11.0}], if_exists).schema.types == [pa.int64()]


def test_overwrite_compares_nothing():
    write(rows(10))
    assert write(rows("ten"), "replace", schema_mode="overwrite")["v"].to_pylist() == ["ten"]
    assert write(rows("one"))["v"].to_pylist() == ["one"]


@pytest.mark.parametrize(
    ("old", "given", "expected"),
    [
        (pa.array([1], pa.int16()), 7, 7),
        (pa.array([1], pa.float32()), 0.5, 0.5),
        (pa.array([Decimal("1.50")], pa.decimal128(6, 2)), 2.25, Decimal("2.25")),
        (pa.array([Decimal("1.50")], pa.decimal128(6, 2)), Decimal(3), Decimal(3)),
        (pa.array([0], pa.timestamp("ms", "UTC")), "2024-03-01T01:00+01:00", datetime(2024, 3, 1, tzinfo=UTC)),
        (pa.array([date(2024, 1, 1)]), "2024-03-01", date(2024, 3, 1)),
        (pa.array([b"x"]), "y", b"y"),
        (pa.array(["x"]).dictionary_encode(), "y", "y"),
        (pa.array([[1.5]]), [1, None], [1.0, None]),
        (pa.array([{"a": 1.5, "b": "x"}]), {"a": 2}, {"a": 2.0, "b": None}),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64())), {"b": 2}, [("b", 2)]),
        (pa.array(['{"a":1}'], JSON), {"b": [2]}, '{"b":[2]}'),
        (pa.array([True]), None, None),
    ],
)
def test_a_value_takes_the_type_of_another_writers_column(old, given, expected):
    Path("lake/k=z").mkdir(parents=True)
    parquet.write_table(pa.table({"v": old}), "lake/k=z/0.parquet")
    assert write(rows(given))["v"].to_pylist() == [expected]
    assert len(physical_types()) == 1


@pytest.mark.parametrize(
    ("old", "given"),
    [
        (pa.array([1], pa.int16()), 1 << 20),
        (pa.array([1], pa.float32()), 0.1234567890123),
        (pa.array([1.5]), 2**53 + 1),
        (pa.array([1]), "007"),
        (pa.array([1]), True),
        (pa.array(["x"]), 7),
        (pa.array([Decimal("1.50")], pa.decimal128(6, 2)), 1.239),
        (pa.array([0], pa.timestamp("ms", "UTC")), datetime(2024, 3, 1)),
        (pa.array([0], pa.timestamp("ms")), datetime(2024, 3, 1, microsecond=7)),
        (pa.array([0], pa.timestamp("us")), "2024-03-01T00:00:00.000000007"),
        (pa.array([{"a": 1}]), {"a": 1.5}),
        (pa.array([{"a": 1}]), [1]),
        (pa.array([[1]]), ["x"]),
    ],
)
def test_a_value_that_the_lakes_type_would_change_is_refused(old, given):
    write(pa.table({"k": ["a"], "v": old}))
    with pytest.raises(DataError, match="column 'v'"):
        write(rows(given))


@pytest.mark.parametrize(
    ("old", "bad"),
    [
        (1, "x"),
        (1, {"a": 1}),
        ({"a": 1}, "x"),
        ({"a": 1}, 7),
        ({"a": "x"}, {"a": 7}),
        ({"a": 1}, {"a": True}),
        ({"a": 1}, {"a": "x"}),
        ([1], [[1]]),
    ],
)
def test_one_bad_event_is_rejected_and_the_others_land(old, bad):
    write(rows(old))
    with pytest.warns(UserWarning, match="rejected 1 row"):
        assert write(rows(old, bad, None), rejects="bad.jsonl")["v"].to_pylist() == [old, None]
    with pytest.warns(UserWarning, match="rejected 1 row"):
        assert write(rows(bad, None), rejects="bad.jsonl")["v"].to_pylist() == [None]


def test_times_and_decimals_are_stored_as_spark_stores_them():
    Path("lake/k=z").mkdir(parents=True)
    old = pa.table({"t": pa.array([0], pa.timestamp("us")), "d": pa.array([Decimal("1.5")], pa.decimal128(6, 2))})
    as_spark = {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True, "store_schema": False}
    parquet.write_table(old, "lake/k=z/0.parquet", **as_spark)
    assert write([{"k": "a", "t": "2024-03-01T01:00+01:00", "d": 2}])["t"].to_pylist() == [datetime(2024, 3, 1)]
    assert physical_types() == {(("t", "INT96", "None"), ("d", "INT32", "Decimal(precision=6, scale=2)"))}


def test_a_merged_column_is_known_in_every_partition():
    write([{"k": k, "user": {"id": 1}} for k in "az"])
    wider = [{"k": "m", "user": {"id": 2, "name": "x"}, "n": 1}]
    for records in (wider, [{"k": "m", "user": {"name": "x"}}]):
        with pytest.raises(DataError, match=r"(?s)is in the records, but not in the lake.*schema_mode='merge'"):
            write(records)
    schema = write(wider, schema_mode="merge").schema
    assert write([{"k": "a", "user": {"name": "y"}}]).schema == schema
    with pytest.raises(DataError, match="the type int in the lake"):
        write([{"k": "z", "n": 1.5}], schema_mode="merge")
    assert write({"k": ["z"], "n": [2]}, schema_mode="merge").schema == schema


SCHEMA = pa.schema(
    [
        ("k", pa.string()),
        pa.field("id", pa.int32(), nullable=False),
        ("user", pa.struct({"seen": pa.timestamp("us", "UTC"), "spent": pa.decimal128(8, 2)})),
        ("labels", pa.map_(pa.string(), pa.string())),
    ]
)


def test_a_declared_schema_holds_for_every_batch():
    user = {"seen": datetime(2024, 3, 1, tzinfo=UTC), "spent": Decimal("1.50")}
    assert write([{"k": "a", "id": 1}], types=SCHEMA).schema == SCHEMA.remove(0)
    found = write([{"id": 2, "labels": {"x": "y"}, "user": user, "k": "b"}], types=SCHEMA)
    assert (found.schema, found.to_pylist()) == (SCHEMA.remove(0), [{"id": 2, "user": user, "labels": [("x", "y")]}])
    with pytest.raises(DataError, match=r"row 2, column 'id'.*allows no null"):
        write([{"k": "a", "id": 3}, {"k": "a"}], types=SCHEMA)


@pytest.mark.parametrize(
    ("values", "type", "expected"),
    [
        ([{"a": 1}, {"b": [True]}], "struct<a: int64, b: list<element: bool>>", None),
        ([[1], [2.5, None], []], "list<element: double>", [[1.0], [2.5, None], []]),
        ([{"t": "2024-03-01"}], "struct<t: string>", [{"t": "2024-03-01"}]),
        ([{"a": 1, "b": 1}, {"a": "x", "b": 2}], "struct<a: extension<arrow.json>, b: int64>", None),
        ([{"a": 2**64 + 1}], "struct<a: extension<arrow.json>>", [{"a": str(2**64 + 1)}]),
        ([[2**53 + 1, 0.5]], "list<element: extension<arrow.json>>", [[str(2**53 + 1), "0.5"]]),
        ([{str(key): 1 for key in range(limits.STRUCT_FIELDS + 1)}], "extension<arrow.json>", None),
    ],
)
def test_nested_values_are_json_only_where_they_must_be(values, type, expected):
    found = write(rows(*values))["v"]
    assert str(found.type) == type
    assert expected is None or found.to_pylist() == expected


def test_later_records_widen_those_that_were_sorted_to_disk(monkeypatch):
    monkeypatch.setattr(sorting, "HELD_BYTES", 100_000)
    early = ({"k": "ab"[n % 2], "n": n, "user": {"id": n}} for n in range(140_000))
    files = stampmill.compile("lake/k={k}").write(iter([*early, {"k": "a", "n": 0.5, "user": {"x": "y"}, "z": True}]))
    assert len(files) > 2
    assert len(physical_types()) == 1
    query = "SELECT count(*), sum(n), count(user.id), count(user.x), count(z) FROM 'lake/*/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(140_001, sum(range(140_000)) + 0.5, 140_000, 1, 1)]


def test_the_types_of_a_csv_file_are_told(command):
    Path("r.csv").write_text("k,n,code,price,note,none\na,1,7,1.50,NA,\na,NA,8,2.25,x,\na,null,9,,y,\n")
    assert command("write", "lake/k={k}", "--records", "r.csv", "--types", "code:text").err.splitlines() == [
        "warning: 'none' has no value to judge its type by, so it is text; types (--types) can name one",
        "chose the types: n int, price decimal(18,2), note text, none text",
        "read 2 cells such as NA as null, in n",
        "wrote 3 rows to 1 file in 1 partition",
    ]
    assert pl.read_parquet("lake/").row(0)[:4] == (1, "7", Decimal("1.5"), "NA")
    assert command("write", "text/k={k}", "--records", "r.csv", "--types", "text").status == 0
    assert parquet.read_table("text")["n"].to_pylist() == ["1", "NA", "null"]


def test_nanoseconds_are_kept_with_a_warning():
    moment = pd.Timestamp("2024-03-01T00:00:00.000000007")
    with pytest.warns(UserWarning, match=r"Spark cannot read the type timestamp\[ns\] of 'v'"):
        assert write(pd.DataFrame(rows(moment)))["v"].to_pylist() == [moment]
    assert write(rows(moment, moment))["v"].to_pylist() == [moment] * 2


@pytest.mark.parametrize("values", [pa.array([time(1)]), pa.array([uuid.uuid4().bytes], pa.uuid())])
def test_other_types_that_spark_cannot_read(values):
    with pytest.warns(UserWarning, match="Spark cannot read"):
        assert write(pa.table({"k": ["a"], "v": values}))["v"].chunk(0) == values


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index([5, 9]), {}),
        (pd.Index([5, 9], name="id"), {"id": [5, 9]}),
        (pd.Index(["x", "y"]), {"index": ["x", "y"]}),
        (pd.Index([5, 9], name="v"), {"v_index": [5, 9]}),
        (pd.Index([1, 2], name="v"), {}),
        (pd.MultiIndex.from_tuples([(1, "x"), (2, "y")]), {"level_0": [1, 2], "level_1": ["x", "y"]}),
    ],
)
def test_a_pandas_index_is_kept(index, expected):
    assert write(pd.DataFrame({"k": "a", "v": [1, 2]}, index=index)).to_pydict() == {"v": [1, 2]} | expected


def test_a_lake_whose_partitions_disagree_is_refused():
    write(rows(1))
    write([{"k": "b", "v": 1.5}], schema_mode="overwrite")
    files = Lake("lake").files()
    with pytest.raises(DataError, match="the type int64 here, but double in a newer file"):
        write([{"k": k, "v": 2} for k in "ab"])
    assert Lake("lake").files() == files


def test_a_bad_value_deep_in_one_event_does_not_reject_its_neighbours():
    good = {"geo": {"cc": "DE"}, "tags": ["x"]}
    write(rows(good))
    bad = [good | {"geo": "DE"}, good | {"tags": 7}, good | {"geo": {"cc": "DE", "more": 1}}]
    with pytest.warns(UserWarning, match="rejected 3 rows"):
        assert write(rows(*bad, good), rejects="bad.jsonl")["v"].to_pylist() == [good]


@pytest.mark.parametrize(
    ("values", "types", "expected"),
    [
        ([{"x": 1}, [1], "[1]", 5, "5", None], None, ['{"x":1}', "[1]", '"[1]"', "5", '"5"', None]),
        ([5, "5", True], {"v": JSON}, ["5", '"5"', "true"]),
        ([5, "é", True], None, ["5", "é", "true"]),
        ([{"x": 1}, "é", 5], {"v": "text"}, ['{"x":1}', "é", "5"]),
    ],
)
def test_pythons_values_of_several_types(values, types, expected):
    assert write(iter(rows(*values)), types=types)["v"].to_pylist() == expected


def test_a_lake_of_text_takes_nested_values_as_json():
    write(rows("x"))
    assert write(rows({"a": [1]}, "y"))["v"].to_pylist() == ['{"a":[1]}', "y"]


def test_a_column_with_no_name_is_kept():
    assert write({"k": ["a"], "": [1], "v": [2]}).to_pydict() == {"": [1], "v": [2]}


def test_a_deep_value_leaves_the_lake_readable():
    write(rows(json.loads("[" * 90 + "1" + "]" * 90)))
    assert len(parquet.read_table("lake")) == len(duckdb.sql("FROM 'lake/*/*.parquet'").to_arrow_table()) == 1


def test_times_in_any_zone_can_be_read_by_polars():
    times = [datetime.fromisoformat("2024-03-01T05:30+05:30"), datetime(2024, 3, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo"))]
    write(rows(times[0]))
    write(rows(*times))
    assert pl.read_parquet("lake/")["v"].to_list() == [datetime(2024, 3, 1, tzinfo=UTC)] * 3


def test_the_column_of_at_may_count_from_1970():
    expected = [datetime(2024, 3, 1, 0, 0, 0, 123_000, tzinfo=UTC)]
    assert write(rows(1709251200123), at="v", at_unit="ms", types={"v": "timestamp"})["v"].to_pylist() == expected
    assert write(rows("1709251200123"), at="v", at_unit="ms")["v"].to_pylist() == expected


@pytest.mark.filterwarnings("ignore:Spark")
def test_a_uuid_is_read_from_its_text():
    value = uuid.uuid4()
    assert write(rows(value, None), types={"v": pa.uuid()})["v"].to_pylist() == [value, None]
    with pytest.raises(DataError, match="row 2"):
        write(rows(str(value).upper(), "sixteen letters."))


def test_a_type_that_pyarrow_would_change_is_refused():
    duckdb.sql("COPY (SELECT 'a' k, INTERVAL 1 DAY v) TO 'lake' (FORMAT parquet, PARTITION_BY k)")
    with pytest.raises(DataError, match="the type INTERVAL, which pyarrow cannot write"):
        write(dataset.dataset("lake", partitioning="hive"), "replace")
