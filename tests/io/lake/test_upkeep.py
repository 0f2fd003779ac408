"""Dry runs, the counts of what is deleted, and a lake that is its own input."""

import os
from pathlib import Path

import duckdb
import polars as pl
import pytest
from pyarrow import dataset, parquet

import stampmill
from lakes import APPENDED, NEW, OLD, Lake
from stampmill import DataError, UsageError
from stampmill.cli.commands import write as write_command

FORMATS = ["parquet", "csv", "jsonl", "csv.gz", "jsonl.gz"]
COMPACT = ["write", "lake/k={k}", "--records", "lake", "--if-exists", "replace"]


@pytest.fixture
def lake():
    lake = Lake("lake")
    for records in (OLD, NEW):
        lake.write(records, if_exists="append")
    return lake


def everything():
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in Path().rglob("*")}


@pytest.mark.parametrize("format", FORMATS)
def test_replace_tells_what_it_deletes_and_a_dry_run_changes_nothing(command, format):
    stampmill.compile("lake/{k}").write({"k": ["a", "a", "b"], "v": ["x\ny", None, "z"]}, format=format)
    Path("r.csv").write_text("k,v\na,p\nc,q\n,r\n")
    arguments = ["write", "lake/{k}", "--records", "r.csv", "--if-exists", "replace", "--format", format]
    before = everything()
    assert command(*arguments, "--rejects", "bad.csv", "--dry-run").err.splitlines() == [
        "would write 2 rows to 2 files in 2 partitions",
        "would delete 1 file with 2 rows",
        "would reject 1 row",
    ]
    assert everything() == before
    assert "\ndeleted 1 file with 2 rows\n" in command(*arguments, "--rejects", "bad.csv").err


def test_a_dry_run_makes_no_folder_and_takes_no_id():
    files = Lake("lake").write(OLD, if_exists="append", batch_id="1", dry_run=True)
    assert (files["rows"].to_pylist(), os.listdir()) == ([2, 1, 1], [])


def test_python_gets_the_counts(lake):
    facts = lake.write({"part": ["a"], "id": [9]}, if_exists="replace").schema.metadata
    assert (facts[b"deleted_files"], facts[b"deleted_rows"], facts[b"rejected_rows"]) == (b"2", b"3", b"0")


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_compacts_a_lake_that_has_gained_columns(command, format):
    template = stampmill.compile("lake/k={k}")
    batches = [{"n": 1, "note": "NA"}, {"n": 2, "note": ""}, {"n": 3, "note": None, "user": {"id": 1}}, {"n": 4}]
    for batch in batches:
        records = [batch | {"k": k} for k in ("a", "x/y", None)]
        template.write(records, format=format, if_exists="append", schema_mode="merge")
    options = ", allow_quoted_nulls = false" * ("csv" in format)
    function = "read_" + format.removesuffix(".gz").replace("jsonl", "json")
    reader = f"{function}('lake/*/*.{format}', union_by_name = true{options})"
    before = duckdb.sql(f"FROM {reader} ORDER BY k, n").fetchall()
    outcome = command(*COMPACT, "--format", format)
    assert outcome.err == "wrote 12 rows to 3 files in 3 partitions\ndeleted 12 files with 12 rows\n"
    assert duckdb.sql(f"FROM {reader} ORDER BY k, n").fetchall() == before


def test_a_compaction_keeps_a_nested_field_that_only_later_files_have(command):
    template = stampmill.compile("lake/k={k}")
    for user in ({"id": 1}, {"id": 2, "name": "x"}):
        template.write([{"k": "a", "user": user}], if_exists="append", schema_mode="merge")
    with pytest.raises(DataError, match=r"user\.name.*the records lack this column"):
        template.write(dataset.dataset("lake", partitioning="hive"), if_exists="replace")
    assert command(*COMPACT).status == 0
    assert parquet.read_table("lake")["user"].to_pylist() == [{"id": 1, "name": None}, {"id": 2, "name": "x"}]


@pytest.mark.parametrize("read", [dataset.dataset, lambda root: pl.scan_parquet(f"{root}/**/*.parquet")])
def test_python_compacts_a_lake(lake, read):
    assert len(lake.write(read("lake"), if_exists="replace")) == 4
    assert lake.rows() == APPENDED


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.filter(pl.col("id") != 12), "would be moved, left out"),
        (lambda frame: frame.filter(pl.col("part") != "kept"), "would be moved, left out"),
        (lambda frame: pl.concat([frame, frame]), "would be moved, left out"),
        (lambda frame: frame.with_columns(pl.col("part").replace({"a": "b", "b": "a"})), "would be moved"),
        (lambda frame: frame.with_columns(pl.col("part").replace({"kept": None})), "would be moved"),
        (lambda frame: frame.drop("id"), "the records lack this column"),
    ],
)
def test_a_compaction_that_would_lose_or_move_a_row_is_refused(lake, change, words):
    files = lake.files()
    with pytest.raises(DataError, match=words):
        lake.write(change(pl.scan_parquet("lake/")), if_exists="replace", rejects="bad.csv")
    assert lake.files() == files


def test_a_filtered_dataset_is_refused(lake):
    with pytest.raises(DataError, match="left out"):
        lake.write(dataset.dataset("lake").filter(dataset.field("id") > 1), if_exists="replace")


def test_a_file_that_lands_after_the_listing_is_not_lost(lake):
    listed = dataset.dataset("lake")
    lake.write({"part": ["a"], "id": [99]}, if_exists="append")
    with pytest.raises(DataError, match="this file of a replaced partition is not read"):
        lake.write(listed, if_exists="replace")
    assert ("a", 99) in lake.rows()


def test_the_command_lists_the_lake_under_the_lock(lake, command, monkeypatch):
    locked_lake, open_inputs = write_command.locked_lake, write_command.open_inputs

    def append_and_lock(*arguments):
        lake.write({"part": ["a"], "id": [98]}, if_exists="append")
        return locked_lake(*arguments)

    def try_to_append(*arguments):
        with pytest.raises(UsageError, match="another writer"):
            lake.write({"part": ["a"], "id": [99]}, if_exists="append", wait=0)
        return open_inputs(*arguments)

    monkeypatch.setattr(write_command, "locked_lake", append_and_lock)
    monkeypatch.setattr(write_command, "open_inputs", try_to_append)
    assert command("write", "lake/{part}", "--records", "lake", "--if-exists", "replace").status == 0
    assert lake.rows() == sorted([*APPENDED, ("a", 98)])
