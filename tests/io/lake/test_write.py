import json
import os
import pickle
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import dataset, fs, parquet

import stampmill
from lakes import APPENDED, BEFORE, NEW, OLD, REPLACED, Lake
from stampmill import DataError, LimitError, TemplateError, UsageError, limits
from stampmill.runtime import sorting

EVENTS = {
    "region": ["east", "a/b=1", "east"],
    "ts": ["2024-03-10T04:59Z", "2024-03-10T05:00Z", "2024-03-10T05:00Z"],
    "id": [1, 2, 3],
}


def contents(files):
    return {row["partition"]: parquet.ParquetFile(row["path"]).read().to_pydict() for row in files.to_pylist()}


def test_three_readers_find_every_row(compile):
    files = compile("lake/region={region}/dt={at:%Y-%m-%d}", tz="America/New_York").write(EVENTS, at="ts")
    assert {folder: (list(rows), rows["id"]) for folder, rows in contents(files).items()} == {
        "lake/region=a%2Fb%3D1/dt=2024-03-10": (["ts", "id"], [2]),
        "lake/region=east/dt=2024-03-09": (["ts", "id"], [1]),
        "lake/region=east/dt=2024-03-10": (["ts", "id"], [3]),
    }
    assert files["bytes"].to_pylist() == [os.path.getsize(path) for path in files["path"].to_pylist()]
    expected = list(zip(EVENTS["id"], EVENTS["region"], strict=True))
    assert duckdb.sql("SELECT id, region FROM 'lake/**/*.parquet' ORDER BY id").fetchall() == expected
    assert pl.read_parquet("lake/").sort("id").select("id", "region").rows() == expected
    assert pl.from_arrow(parquet.read_table("lake")).sort("id").select("id", "region").rows() == expected
    assert [marker.stat().st_size for marker in Path().rglob("_SUCCESS")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("format", "text"),
    [("csv", 'k,v,n\na,"x,y",007\na,,-1\n'), ("jsonl", '{"k":"a","v":"x,y","n":"007"}\n{"k":"a","v":null,"n":"-1"}\n')],
)
def test_text_formats(compile, format, text):
    files = compile("lake/{k}").write({"k": ["a", "a"], "v": ["x,y", None], "n": ["007", "-1"]}, format=format)
    [path] = files["path"].to_pylist()
    assert (Path(path).suffix, Path(path).read_text()) == (f".{format}", text)


def test_a_formula_stays_out_of_csv_unless_it_is_trusted():
    records = {"k": ["a"], "v": ["=1+1"]}
    with pytest.raises(DataError, match=r"row 1, column 'v'.*formula"):
        stampmill.compile("lake/{k}").write(records, format="csv")
    assert len(stampmill.compile("lake/{k}", trusted=["v"]).write(records, format="csv")) == 1


def test_a_partition_that_has_data():
    lake = Lake("lake")
    lake.write(OLD)
    with pytest.raises(DataError, match="lake/a: the partition already has data"):
        lake.write(NEW)
    assert lake.rows() == BEFORE
    lake.write(NEW, if_exists="append")
    assert lake.rows() == APPENDED
    lake.write(NEW, if_exists="replace")
    assert lake.rows() == REPLACED
    lake.assert_tidy()


def test_replace_deletes_only_the_partitions_own_files():
    others = ["a/_metadata", "a/.old.parquet.crc", "a/_temporary/log", "z/x.parquet", "README.md"]
    for path in map(Path("lake").joinpath, [*others, "a/old.snappy.parquet"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    files = Lake("lake").write({"part": ["a"]}, if_exists="replace")
    assert set(Lake("lake").files()) == {*others, "a/_SUCCESS", files["path"][0].as_py().removeprefix("lake/")}


@pytest.mark.parametrize("text", ["{k}/x", "/{k}", "./{k}", "../{k}", "lake{k}", "s3://{k}/x", "file:///{k}"])
def test_a_template_needs_a_fixed_first_folder(text):
    with pytest.raises(TemplateError, match="no fixed first folder"):
        stampmill.compile(text).write({"k": ["a"]})


@pytest.mark.parametrize(
    ("value", "escape", "words"),
    [
        (None, None, "row 2, column 'k': the cell is empty"),
        ("..", None, "row 2, column 'k'"),
        ("../x", "none", "row 2, .*leaves the folder 'lake'"),
        ("a\0b", "none", "row 2, .*not a folder's name"),
        ("../x", "guard", "row 2, column 'k'"),
        ("_x", "guard", "row 2, .*readers would pass over"),
        ("é" * 128, None, "row 2, .*limit of 255 bytes"),
        ("a/" * 500, "none", "row 2, .*limit of 960 bytes"),
    ],
)
def test_a_bad_path_leaves_nothing_behind(compile, value, escape, words):
    template = compile("lake/{k}", escape=escape)
    with pytest.raises(stampmill.Error, match=words):
        template.write({"k": ["fine", value]})
    assert os.listdir() == []
    with pytest.warns(UserWarning, match="rejected 1 row"):
        files = template.write({"k": ["fine", value], "id": [1, 2]}, rejects="bad.jsonl")
    assert contents(files) == {"lake/fine": {"k": ["fine"], "id": [1]}}
    assert json.loads(Path("bad.jsonl").read_text())["reject_row"] == 2


def test_no_value_hides_its_folder_from_readers():
    template = pickle.loads(pickle.dumps(stampmill.compile("lake/{k}")))
    files = template.write({"k": ["_x", ".y", "../z", "_SUCCESS"]})
    assert list(contents(files)) == ["lake/%2E.%2Fz", "lake/%2Ey", "lake/%5FSUCCESS", "lake/%5Fx"]
    assert len(parquet.read_table("lake")) == 4
    assert list(contents(stampmill.compile("own/{k}/_raw").write({"k": ["a"]}))) == ["own/a/_raw"]


def test_two_spellings_of_one_folder_lose_no_rows():
    template = stampmill.compile("lake/{part}", escape="none")
    for _ in range(2):
        template.write({"part": ["a/b", "a//b/", "a/./b"], "id": [1, 2, 3]}, if_exists="replace")
    assert Lake("lake").rows() == [("a/b", 1), ("a/b", 2), ("a/b", 3)]


@pytest.mark.parametrize(
    ("kind", "words"), [("link", "by a symbolic link"), ("dangling", "by a symbolic link"), ("file", "the file 'a'")]
)
def test_what_stands_in_the_way_is_found_before_the_commit(kind, words):
    Path("lake").mkdir()
    Path("away").mkdir()
    Path("lake/a").touch() if kind == "file" else Path("lake/a").symlink_to(
        "../away" if kind == "link" else "../absent"
    )
    with pytest.raises(DataError, match=words):
        stampmill.compile("lake/{k}/x").write({"k": ["b", "a"]}, if_exists="replace")
    assert (os.listdir("lake"), os.listdir("away")) == (["a"], [])


def test_neither_an_input_nor_the_rejects_may_lie_in_a_partition():
    Lake("lake").write(OLD)
    with pytest.raises(UsageError, match=r"the input .* lies in this partition"):
        Lake("lake").write(dataset.dataset("lake"), if_exists="append")
    with pytest.raises(UsageError, match=r"the file of rejects .* lies in this partition"):
        Lake("lake").write(NEW, if_exists="replace", rejects="lake/a/bad.parquet")
    assert Lake("lake").rows() == BEFORE


def test_a_folder_that_has_a_columns_name_must_agree_with_it():
    template = stampmill.compile("lake/month={at:%m}")
    files = template.write({"ts": ["2024-03-01"], "month": [3]}, at="ts")
    assert contents(files) == {"lake/month=03": {"ts": ["2024-03-01"]}}
    with pytest.raises(DataError, match="column 'month', value '5': the folder month=04 would hide"):
        template.write({"ts": ["2024-04-01"], "month": [5]}, at="ts")
    with pytest.raises(DataError, match="the files would have none"):
        stampmill.compile("other/k={k}").write({"k": ["a"]})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "-20"], [1, None, -20]),
        (["1", "007"], ["1", "007"]),
        (["1", "2.5"], [1.0, 2.5]),
        (["1", "2.50"], ["1", "2.50"]),
        (["1.25", "-2.50"], [Decimal("1.25"), Decimal("-2.5")]),
        (["1.10", "1.1"], ["1.10", "1.1"]),
        (["+1", "2"], ["+1", "2"]),
        (["-0", "2"], ["-0", "2"]),
        (["9007199254740993", "0.5"], ["9007199254740993", "0.5"]),
        (["90071992547409.93", "1.5"], ["90071992547409.93", "1.5"]),
        (["2024-03-01T10:00:00.123456789"], ["2024-03-01T10:00:00.123456789"]),
        (["1.5", "12345678901234567890"], ["1.5", "12345678901234567890"]),
        (["0.1234567890123456789", "1"], ["0.1234567890123456789", "1"]),
        (["1E5", "2"], ["1E5", "2"]),
        (["TRUE", "false"], [True, False]),
        (["2024-03-01", None], [date(2024, 3, 1), None]),
        (["2024-03-01T10:00:00+01:00"], [datetime(2024, 3, 1, 9, tzinfo=UTC)]),
        (["2024-03-01 10:00"], [datetime(2024, 3, 1, 10)]),
        (["2024-03-01 10:00", "2024-03-01T10:00Z"], ["2024-03-01 10:00", "2024-03-01T10:00Z"]),
    ],
)
def test_inferred_types_fit_every_batch_and_lose_nothing(cells, expected):
    batches = [pa.table({"k": ["a"], "v": pa.array([cell], pa.string())}) for cell in cells]
    found = contents(stampmill.compile("lake/{k}").write(batches, types="infer"))["lake/a"]["v"]
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


def test_named_types(compile):
    records = {"k": ["01", "02", "01"], "v": ["1.50", "oops", " 2"], "t": ["2024-03-01T00:00Z"] * 3}
    types = {"k": "int", "v": "decimal(5,2)", "t": "timestamp"}
    with pytest.raises(DataError, match="row 2, column 'v', value 'oops': the value is not of the type decimal"):
        compile("lake/{k}").write(records, types=types)
    with pytest.warns(UserWarning, match="rejected 1 row"):
        files = compile("lake/{k}").write(records, types=types, rejects="bad.csv")
    instant = datetime(2024, 3, 1, tzinfo=UTC)
    assert contents(files) == {"lake/01": {"k": [1, 1], "v": [Decimal("1.5"), Decimal(2)], "t": [instant] * 2}}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "orc"}, "format must be parquet, csv, jsonl, csv.gz or jsonl.gz"),
        ({"if_exists": "overwrite"}, "if_exists must be error, append or replace"),
        ({"schema_mode": "union"}, "schema_mode must be merge or overwrite"),
        ({"format": "csv", "compression": "zstd"}, "must be gzip"),
        ({"wait": -1}, "wait must be"),
        ({"batch_id": "7"}, "is for appends"),
        ({"batch_id": "", "if_exists": "append"}, "batch_id must be"),
        ({"types": {"k": "numbr"}}, "unknown type"),
        ({"types": {"absent": "int"}}, "no column 'absent'"),
        ({"rejects": "nowhere/bad.csv"}, "its folder does not exist"),
    ],
)
def test_wrong_options(options, words):
    with pytest.raises(stampmill.Error, match=words):
        stampmill.compile("lake/{k}").write({"k": ["a"]}, **options)
    assert os.listdir() == []


def test_too_many_partitions_name_the_placeholder(compile, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS", 100)

    def batches():
        yield from (pa.table({"k": ["a", "b"] * 20, "id": range(start, start + 40)}) for start in (0, 40, 80))
        pytest.fail("the refusal must not wait for the last record")

    with pytest.raises(LimitError, match=r"limit of 100 partitions: {id} has the most values, 120 in 120 rows"):
        compile("lake/{k}/{id}").write(batches(), threads=1)
    assert os.listdir() == []


@pytest.mark.parametrize("threads", [1, 3])
def test_records_in_any_order_give_one_file_for_each_partition(monkeypatch, threads):
    monkeypatch.setattr(sorting, "HELD_BYTES", 400_000)
    table = pa.table({"part": [n * 7919 % 150 for n in range(60_000)], "id": range(60_000)})
    files = stampmill.compile("lake/{part}").write(table.to_batches(5000), threads=threads)
    assert len(files) == 150
    assert Lake("lake").rows() == sorted((str(n * 7919 % 150), n) for n in range(60_000))


def test_a_polars_frame_and_a_schedule():
    frame = pl.DataFrame({"k": ["a"], "tags": [["x", "y"]], "s": [{"t": "u"}]}, schema_overrides={"k": pl.Categorical})
    days = stampmill.schedule("2024-01-01", "2024-01-03", every="1d")
    found = contents(stampmill.compile("lake/{k}/{at:%d}").write(frame, at=days))
    assert found["lake/a/02"] == {"at": [datetime(2024, 1, 2)], "k": ["a"], "tags": [["x", "y"]], "s": [{"t": "u"}]}


def test_no_records_write_nothing():
    assert Lake("lake").write([]).column_names == ["path", "partition", "rows", "bytes"]
    assert os.listdir() == []


def test_a_filesystem_that_has_real_folders():
    lake = Lake("lake", filesystem=fs._MockFileSystem())
    for records in (OLD, NEW):
        lake.write(records, filesystem=lake.filesystem, if_exists="replace")
    assert lake.rows() == REPLACED
    lake.assert_tidy()


@pytest.mark.parametrize(
    "given", [lambda frame: frame, lambda frame: pl.concat([frame.filter(pl.col("id") > 0), frame])]
)
def test_a_lazy_frame_that_reads_a_partition_being_written_is_refused(given):
    Lake("lake").write(OLD)
    with pytest.raises(UsageError, match="lies in this partition"):
        Lake("lake").write(given(pl.scan_parquet("lake/")), if_exists="append")
    assert Lake("lake").rows() == BEFORE
    Lake("copy").write(pl.scan_parquet("lake/"))
    assert Lake("copy").rows() == BEFORE


def test_a_table_that_was_read_from_a_partition_may_replace_it():
    Lake("lake").write(OLD)
    Lake("lake").write(parquet.read_table("lake", memory_map=True), if_exists="replace")
    assert Lake("lake").rows() == BEFORE


def typed(compile, values, type):
    files = compile("lake/k={k}").write({"k": ["a"] * len(values), "v": values}, types={"v": type})
    return parquet.ParquetFile(files["path"][0].as_py()).read()["v"].to_pylist()


@pytest.mark.parametrize(
    ("type", "values", "expected"),
    [
        ("date", ["2024-03-01", "2 Mar 2024", "2024-03-03T00:00:00"], [date(2024, 3, day) for day in (1, 2, 3)]),
        ("date", [20240301], [date(2024, 3, 1)]),
        ("timestamp", ["NA", "1 Mar 2024 09:30"], [None, datetime(2024, 3, 1, 9, 30)]),
        ("timestamp", ["Fri, 01 Mar 2024 09:30:00 GMT"], [datetime(2024, 3, 1, 9, 30, tzinfo=UTC)]),
        ("timestamp", ["2024/03/01 09:30:00.000007+01:00"], [datetime(2024, 3, 1, 8, 30, 0, 7, tzinfo=UTC)]),
        (int, ["12.0", "+3", "-4."], [12, 3, -4]),
        ("bool", ["Yes", "n", "TRUE"], [True, False, True]),
    ],
)
def test_a_value_that_has_one_reading_fits_its_type(compile, type, values, expected):
    assert typed(compile, values, type) == expected


@pytest.mark.parametrize(
    ("type", "values"),
    [
        ("date", ["2024-03-01", "01/02/2024"]),
        ("date", ["2024-03-01", "2024-03-01T09:30"]),
        ("timestamp", ["2024-03-01T09:30Z", "2024-03-01T09:30"]),
        ("int", ["1", "1.5"]),
        ("bool", [1, 7]),
        ("decimal(5,2)", [1.25, 1.239]),
    ],
)
def test_a_value_is_not_changed_to_fit_its_type(compile, type, values):
    with pytest.raises(stampmill.DataError, match=rf"row 2, column 'v'.* not of the type {re.escape(type)}"):
        typed(compile, values, type)


def test_nanoseconds_that_a_named_type_would_lose_are_named(compile):
    values = ["2024-03-01", "2024-03-01T09:30:00.123456789"]
    with pytest.raises(stampmill.DataError, match=r"(?s)row 2.*would lose the nanoseconds.*timestamp\[ns\]"):
        typed(compile, values, "timestamp")
    with pytest.warns(UserWarning, match="Spark cannot read"):
        assert typed(compile, values, "timestamp[ns]")[1].nanosecond == 789


def test_a_named_type_joins_batches_that_differ():
    batches = [
        {"k": ["a"], "n": [1], "t": pa.nulls(1, pa.string())},
        {"k": ["a"], "n": [1.5], "t": ["2024-03-01T09:30Z"]},
    ]
    files = stampmill.compile("lake/{k}").write(map(pa.table, batches), types={"n": "float", "t": "timestamp"})
    found = contents(files)["lake/a"]
    assert (found["n"], found["t"]) == ([1.0, 1.5], [None, datetime(2024, 3, 1, 9, 30, tzinfo=UTC)])


def test_integers_among_floats_stay_numbers():
    files = stampmill.compile("lake/{k}").write([{"k": "a", "n": 5}, {"k": "a", "n": 7.5}])
    assert contents(files)["lake/a"]["n"] == [5.0, 7.5]
