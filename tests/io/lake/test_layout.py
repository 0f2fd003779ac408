"""A write never leaves old rows beside new ones, and what it writes is read back whole."""

import json
import os
from datetime import datetime
from pathlib import Path

import duckdb
import polars as pl
import pytest
from pyarrow import parquet

import stampmill
from lakes import Lake
from stampmill import DataError, TemplateError, UsageError
from versions import is_before

RECORDS = {"k": ["a"], "d": ["x"], "id": [1]}
MODES = ["error", "append", "replace"]


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize("text", ["t/{k}", "t/data/k={k}", "t/x/y/{k}", "../{}/t/{k}"])
@pytest.mark.parametrize(
    ("paths", "format"),
    [
        (["_delta_log/0.json"], "Delta"),
        ([".hoodie/hoodie.properties"], "Hudi"),
        (["_spark_metadata/0"], "Spark streaming"),
        (["metadata/v1.metadata.json", "data/_x"], "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_left_alone(text, paths, format):
    touch(*(f"t/{path}" for path in paths))
    with pytest.raises(UsageError, match=f"this {format} table"):
        stampmill.compile(text.replace("{}", Path.cwd().name)).write(RECORDS, if_exists="replace")
    assert Lake("t").files() == sorted(paths)


@pytest.mark.parametrize("text", ["lake/{k}", "lake/{k}/{d}"])
def test_a_table_below_the_root_is_left_alone(text):
    touch("lake/a/_delta_log/0.json")
    with pytest.raises(UsageError, match="this Delta table"):
        stampmill.compile(text).write(RECORDS, if_exists="replace")


@pytest.mark.parametrize("text", ["lake/{k}.parquet", "lake/{k}/data.CSV.gz", "lake/x.jsonl"])
def test_a_template_may_not_end_like_a_file(text):
    with pytest.raises(TemplateError, match="as the name of a file does"):
        stampmill.compile(text).write(RECORDS)


@pytest.mark.parametrize("if_exists", MODES)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("lake/{k}", "lake/{k}/{d}"),
        ("lake/{k}/{d}", "lake/{k}"),
        ("lake", "lake/{k}"),
        ("lake/{k}", "lake"),
        ("lake/k={k}/d={d}", "lake/d={d}/k={k}"),
    ],
)
def test_another_layout_is_refused(first, second, if_exists):
    stampmill.compile(first).write(RECORDS)
    files = Lake("lake").files()
    with pytest.raises(DataError, match="the template that the lake was written with"):
        stampmill.compile(second).write(RECORDS, if_exists=if_exists)
    assert Lake("lake").files() == files


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("lake/k={k}", "lake/k={k}/d={d}"),
        ("lake/k={k}/d={d}", "lake/k={k}"),
        ("lake/k={k}/d={d}", "lake/k={k}/e={d}"),
        ("lake/k={k}", "lake/k=z/d=x"),
        ("lake/k={k}", "lake/k=a/d=x"),
        ("lake/k={k}", "lake/d=x"),
    ],
)
def test_a_new_partition_has_the_keys_of_the_others(first, second):
    stampmill.compile(first).write(RECORDS)
    with pytest.raises(DataError, match="the template that the lake was written with"):
        stampmill.compile(second).write({"k": ["z"], "d": ["x"], "id": [2]} if "{" in second else {"id": [2]})
    assert pl.read_parquet("lake/")["id"].to_list() == [1]


@pytest.mark.parametrize("schema_mode", [None, "overwrite"])
def test_the_keys_are_compared_below_a_plain_folder_too(schema_mode):
    stampmill.compile("lake/{k}/d={d}").write(RECORDS)
    with pytest.raises(DataError, match="two layouts"):
        stampmill.compile("lake/{k}/d={d}/id={id}").write(RECORDS | {"d": ["y"]}, schema_mode=schema_mode)


@pytest.mark.parametrize("text", ["lake/day={day}", "lake/day={day}/k={k}", "lake/year=1/day={day}/{k}"])
def test_a_root_that_is_a_partition_takes_the_schema_of_its_lake(text):
    def write(day, amount):
        return stampmill.compile(text, vars={"day": day}).write([{"k": "a", "amount": amount}])

    write("1", 10)
    with pytest.raises(DataError, match="the type int in the lake"):
        write("2", 10.75)
    write("3", 11.0)
    assert duckdb.sql("select amount::text from 'lake/**/*.parquet' order by 1").fetchall() == [("10",), ("11",)]
    assert {str(parquet.read_schema(path).field("amount").type) for path in Path().rglob("*.parquet")} == {"int64"}


def test_roots_with_plain_names_are_lakes_of_their_own():
    for table in ("orders", "users"):
        files = stampmill.compile("lake/{table}", vars={"table": table}).write([{table: 1}])
        assert parquet.read_schema(files["path"][0].as_py()).names == [table]


def test_one_partition_may_not_hold_another():
    with pytest.raises(DataError, match="lake/a: this partition would hold another"):
        stampmill.compile("lake/{k}", escape="none").write({"k": ["a", "a/b"]})


@pytest.mark.parametrize("name", ["000000_0", "old.csv", "x.orc", "_old.parquet", ".old.parquet", "_tmp/0/x.parquet"])
def test_replace_refuses_a_file_that_it_would_not_delete(name):
    touch(f"lake/a/{name}")
    with pytest.raises(DataError, match=f"lake/a/{name}: "):
        stampmill.compile("lake/{k}").write(RECORDS, if_exists="replace")
    assert Lake("lake").files() == [f"a/{name}"]


def test_a_schedule_may_not_repeat_a_record_in_a_partition():
    hours = stampmill.schedule("2024-01-01", "2024-01-01T02:00", every="1h")
    with pytest.raises(DataError, match="the schedule puts a record into this partition more than once"):
        stampmill.compile("lake/{at:%F}").write(RECORDS, at=hours)
    twice = {name: values * 2 for name, values in RECORDS.items()}
    assert stampmill.compile("lake/{at:%H}").write(twice, at=hours)["rows"].to_pylist() == [2, 2]


@pytest.mark.parametrize("values", [["x", None], [7, None]])
def test_a_null_goes_to_hives_null_partition(compile, values):
    files = compile("lake/k={k}/{id}").write({"k": values, "id": [1, 2]})
    assert "lake/k=__HIVE_DEFAULT_PARTITION__/2" in files["partition"].to_pylist()
    if not is_before("duckdb", "1.5"):  # DuckDB 1.4 does not know that name
        assert duckdb.sql("SELECT k FROM 'lake/**/*.parquet' ORDER BY id").fetchall() == [(values[0],), (None,)]
    assert pl.read_parquet("lake/**/*.parquet", hive_partitioning=True).sort("id")["k"].to_list() == values


def test_a_key_that_no_record_has_is_an_error():
    with pytest.raises(stampmill.Error, match="'city'"):
        stampmill.compile("lake/city={city}").write([{"town": "Oslo", "id": 1}])
    assert len(stampmill.compile("lake/city={city}").write([{"id": 1}, {"city": "Oslo", "id": 2}])) == 2


def test_text_that_spells_the_null_partition_is_refused():
    with pytest.raises(DataError, match="readers would take this text for a null"):
        stampmill.compile("lake/k={k}").write({"k": ["__HIVE_DEFAULT_PARTITION__"], "id": [1]})


def test_folders_whose_zeros_readers_drop_give_a_warning(recwarn):
    stampmill.compile("a/k={k}/m={at:%m}").write({"k": ["70", "0", "0x"], "id": [1, 2, 3]}, at="2024-03-01")
    assert not recwarn
    with pytest.warns(UserWarning, match="take the folder k=007 for a number"):
        stampmill.compile("b/k={k}").write({"k": ["007"], "id": [1]})


def test_a_colon_in_a_folder_gives_a_warning():
    with pytest.warns(UserWarning, match="the folder t=09:30, which has a ':'"):
        stampmill.compile("lake/t={at:%H:%M}").write(RECORDS, at=datetime(2024, 3, 1, 9, 30))


def test_new_files_are_no_more_readable_than_the_old():
    write = stampmill.compile("lake/{k}").write
    os.chmod(write(RECORDS)["path"][0].as_py(), 0o600)
    assert os.stat(write(RECORDS, if_exists="replace")["path"][0].as_py()).st_mode & 0o777 == 0o600


def test_new_files_take_the_group_of_their_folder():
    groups = [12345] if os.geteuid() == 0 else sorted(set(os.getgroups()) - {os.getegid()})
    if not groups:
        pytest.skip("the user has only one group")
    Path("lake/a").mkdir(parents=True)
    os.chown("lake/a", -1, groups[0])
    assert os.stat(stampmill.compile("lake/{k}").write(RECORDS)["path"][0].as_py()).st_gid == groups[0]


AWKWARD = [
    {"k": "a.tmp", "x": "Total", "y": "3"},
    {"k": "b", "x": "x", "y": "y"},
    {"k": "b", "x": None, "y": None},
    {"k": "b", "x": "---", "y": "---"},
    {"k": "b", "x": " a;b\r\n", "y": '"'},
    {"k": "b", "x": "Total", "y": "NA"},
    {"k": "~$c", "x": None, "y": None},
    {"k": None, "x": "1", "y": "2"},
]


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl", "csv.gz", "jsonl.gz"])
def test_all_that_is_written_is_read_back(command, format):
    stampmill.compile("lake/k={k}", trusted=["x", "y"]).write(AWKWARD, format=format)
    outcome = command("expand", "-t", "t=-", "--records", "lake", "--keep", "all", "--output-format", "jsonl")
    found = [{name: row[name] for name in "kxy"} for row in map(json.loads, outcome.lines)]
    assert (sorted(found, key=str), outcome.err) == (sorted(AWKWARD, key=str), "")


@pytest.mark.parametrize("records", ["lake", "lake/*", "lake/*/part-*"])
def test_a_partition_that_is_named_like_unfinished_work_is_read_back(command, records):
    names = ["Thumbs.db", "a.tmp", "b.staged", "~$c"]
    stampmill.compile("lake/{k}").write({"k": names})
    touch("lake/d.tmp/part-0.parquet")
    assert command("expand", "{k}", "--records", records, "--escape", "none").lines == names


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_the_names_of_columns_are_read_back_as_they_were(command, format):
    record = {" x ": "1", "x": "2", "": "3"}
    stampmill.compile("lake/{x}").write([record], format=format)
    outcome = command("expand", "{x}", "--records", "lake", "--keep", "all", "--output-format", "jsonl")
    assert [*map(json.loads, outcome.lines)] == [record | {"text": "2"}]


@pytest.mark.parametrize("compression", ["zstd", "gzip", "none"])
def test_the_compression_of_parquet(compression):
    path = stampmill.compile("lake/{k}").write(RECORDS, compression=compression)["path"][0].as_py()
    stored = parquet.read_metadata(path).row_group(0).column(0).compression
    assert stored == compression.upper().replace("NONE", "UNCOMPRESSED")
