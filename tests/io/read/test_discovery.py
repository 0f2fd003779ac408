"""Folders and patterns as --records."""

import os
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet


def save(*paths):
    """Each file's one record is its own name."""
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"k\n{path.stem}\n")


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("in", "a b c d"),
        ("./in/", "a b c d"),
        ("in/*.csv", "a"),
        ("in/?.[ct]sv", "a b"),
        ("in/**/*.csv", "a c d"),
        ("**/d.csv", "d"),
        ("in/s*", "c d"),
        ("i*/sub/../a.csv", "a"),
        ("in/sub/[x]", "d"),
        ("in/_tmp", "e"),
        ("i*/_tmp/*", "e"),
    ],
)
def test_files_are_read_in_the_order_of_their_paths(expand, name, found):
    save("in/b.tsv", "in/a.csv", "in/sub/x/d.csv", "in/sub/c.csv", "in/_tmp/e.csv")
    save("in/_SUCCESS", "in/.a.csv.crc", "in/.git/f.csv", "in/~$g.xlsx", "in/h.staged", "in/i.csv._COPYING_")
    assert expand("@{k}@", "--records", name).lines == found.split()


def test_brackets_in_a_real_name_are_no_pattern(expand, tmp_path):
    save("d[1].csv", "d1.csv", "copy [2]/a.csv")
    assert expand("@{k}@", "--escape", "none", "--records", "d[1].csv").lines == ["d[1]"]
    assert expand("@{k}@", "--records", tmp_path / "copy [2]/*.csv").lines == ["a"]
    assert expand("@{k}@", "--records", f"file://{tmp_path}/d?.csv").lines == ["d1"]


def test_finding_no_file_is_an_error(expand):
    save("in/_SUCCESS")
    assert "in: the folder has no file of records" in expand("@{k}@", "--records", "in").error
    assert "in/*.csv: the pattern matches no file" in expand("@{k}@", "--records", "in/*.csv").error
    assert "no/*: the pattern matches no file" in expand("@{k}@", "--records", "no/*").error


def test_no_file_is_found_twice(expand):
    save("in/day1/a.csv")
    os.symlink("day1", "in/latest")
    os.symlink("..", "in/day1/up")
    assert expand("@{k}@", "--records", "in", "--records", "in/*/*.csv").lines == ["a"]
    assert expand("@{k}@", "--records", "in", "--records", "in/day1/a.csv").lines == ["a"]
    assert "its rows are repeated" in expand("@{k}@", "--records", "in/day1/a.csv", "--records", "in/latest/a.csv").err


def test_a_file_that_cannot_be_read_is_named(expand):
    save("in/a.csv")
    os.symlink("gone", "in/b.csv")
    assert "in/b.csv: cannot read the file" in expand("@{k}@", "--records", "in").error


def test_an_output_cannot_be_a_file_that_was_found(expand):
    save("in/a.csv")
    assert "would replace an input (in/a.csv)" in expand("@{k}@", "--records", "in", "-o", "in/a.csv").error
    assert Path("in/a.csv").read_text() == "k\na\n"


def test_format_applies_to_the_output_if_the_files_name_their_own(expand):
    save("in/a.csv")
    assert expand("@{k}@", "--records", "in", "--format", "jsonl").lines == ['{"text":"a"}']


def test_a_folder_with_an_unfinished_write_is_refused(expand):
    save("lake/x=1/a.csv", "lake/_stampmill.journal-1")
    assert "a write to this folder has not finished" in expand("@{k}@", "--records", "lake").error


@pytest.mark.parametrize(
    ("log", "format"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark streaming"),
    ],
)
@pytest.mark.parametrize("name", ["db/t", "db", "db/t/data/day=1/", "db/*/data/*/*.csv", "**/a.csv", "link"])
def test_a_table_with_a_log_is_not_read_as_a_folder(expand, log, format, name):
    save(f"db/t/{log}", "db/t/data/day=1/a.csv", "db/u/data/b.csv", "db/u/metadata/c.csv")
    os.symlink("db/t/data", "link")
    assert f"a table in the {format} format" in expand("{k}", "--records", name).error
    assert expand("{k}", "--records", "db/**/[bc].csv", "--records", "db/t/data/day=1/a.csv").lines == list("bca")


def test_only_a_folder_that_is_no_partition_can_be_unfinished(expand):
    save("in/k=a.tmp/a.csv", "in/old.tmp/b.csv", "in/k=c.csv.tmp", "in/k=d_$folder$")
    assert expand("{k}", "--records", "in").lines == ["a"]


def test_name_value_folders_give_columns(expand):
    save("lake/site=a%2Fb/day=01/a.csv", "lake/site=__HIVE_DEFAULT_PARTITION__/day=02/b.csv")
    Path("lake/site=c/day=03").mkdir(parents=True)
    parquet.write_table(pa.table({"k": ["c"], "day": [3]}), "lake/site=c/day=03/c.parquet")
    outcome = expand("@{k}@", "--records", "lake", "--keep", "all", "--format", "csv")
    assert outcome.lines == ["k,site,day,text", "b,,02,b", "a,a/b,01,a", "c,c,3,c"]
    assert expand("@{Site}@", "--records", "lake/site=c").lines == ["c"]


def test_a_file_named_by_itself_gets_only_the_folders_columns_that_it_needs(expand):
    save(path := "site=a/day=1/x.csv")
    assert expand("@{site}@@{day}@", "-D", "day=2", "--records", path).lines == ["a2"]
    assert expand("@{k}@", "--keep", "all", "--records", path).lines == ['{"k":"x","text":"x"}']


def test_a_quoted_path_may_start_at_home(command, expand, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    save("in/a.csv")
    save("in/Thumbs.db")
    assert expand("@{k}@", "--records", "~/in/*").lines == ["a"]
    assert command("write", "~/lake/{k}", "--records", "in").status == 0
    assert command("missing", "~/lake/{k}", "--records", "in").status == 0
