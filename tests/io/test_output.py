import csv
import gzip
import io
import json
import os
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

AWKWARD = ['say "hi"', "a,b\tc", "two\r\nlines", "back\\slash \x01 é 😀", "", None]
DAYS = ["--from", "2024-03-09", "--to", "2024-03-12", "--every", "1d", "--tz", "America/New_York"]


def as_parquet(**columns):
    parquet.write_table(pa.table(columns), "r.parquet")
    return "--records", "r.parquet"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.jsonl", lambda path: [json.loads(line)["a"] for line in path.read_bytes().splitlines()]),
        ("o.parquet", lambda path: parquet.read_table(path)["a"].to_pylist()),
        ("o.arrow", lambda path: pa.ipc.open_file(path).read_all()["a"].to_pylist()),
        ("o.arrows", lambda path: pa.ipc.open_stream(path).read_all()["a"].to_pylist()),
    ],
)
def test_any_text_comes_back_from_a_typed_file(expand, name, read):
    assert expand("x", *as_parquet(a=pa.array(AWKWARD).dictionary_encode()), "--keep", "a", "-o", name).out == ""
    assert read(Path(name)) == AWKWARD


@pytest.mark.parametrize(("name", "delimiter"), [("o.csv.gz", ","), ("o.tsv.gz", "\t")])
def test_any_text_comes_back_from_a_delimited_file(expand, name, delimiter):
    assert expand("-t", 'b,"=x', *as_parquet(a=AWKWARD), "--keep", "a", "-o", name).out == ""
    rows = csv.reader(io.StringIO(gzip.decompress(Path(name).read_bytes()).decode()), delimiter=delimiter)
    assert list(rows) == [["a", 'b,"'], *([text or "", "x"] for text in AWKWARD)]


def test_a_lone_null_is_not_a_blank_line(expand):
    assert expand("@{a}@", *as_parquet(a=["x", None]), "--format", "csv").out == 'text\nx\n""\n'


def test_kept_values_lose_nothing_as_text(expand):
    records = as_parquet(
        i=[-1, None],
        f=[0.1, float("inf")],
        d=[Decimal("-1.50"), None],
        b=[True, None],
        day=[date(2024, 3, 1), None],
        us=[datetime(2024, 3, 1, 9, 30, 0, 120001, UTC), datetime(2000, 1, 1, tzinfo=UTC)],
        ms=pa.array([1500, 0], pa.timestamp("ms")),
        list=[[1, 2], None],
    )
    assert expand("x", *records, "--keep", "all").lines == [
        '{"i":-1,"f":0.1,"d":-1.50,"b":true,"day":"2024-03-01","us":"2024-03-01T09:30:00.120001Z",'
        '"ms":"1970-01-01T00:00:01.500","list":[1,2],"text":"x"}',
        '{"i":null,"f":"inf","d":null,"b":null,"day":null,"us":"2000-01-01T00:00:00Z",'
        '"ms":"1970-01-01T00:00:00","list":null,"text":"x"}',
    ]
    assert expand("x", *records, "--keep", "i,d", "--keep", "list", "--format", "csv").lines[1] == '-1,-1.50,"[1,2]",x'


def test_a_schedule_gives_lines_or_a_column_of_instants(expand):
    day = '@{dateformat("dd HH")}@'
    assert expand(day, *DAYS).lines == ["09 00", "10 00", "11 00"]
    assert expand("-t", f"day={day}", *DAYS, "--format", "csv").lines[::3] == ["at,day", "2024-03-11T04:00:00Z,11 00"]


def test_a_table_stacks_rows_of_many_lines(expand):
    assert expand("-t", "n=1", "-t", "sql=select\n2", "--format", "table").lines[1:] == [
        "n    1",
        "sql  select",
        "     2",
    ]
    assert expand("x", "--format", "table", content="a\n").err == "There are no rows.\n"


def test_the_first_null_row_is_named_whichever_template_has_it(expand):
    error = expand("-t", "x=<{a}>", "-t", "y=<{b}>", "--on-null", "error", content="a,b\n1,\n,2\n").error
    assert "r.csv, line 2, row 1, column 'b'" in error


def test_null_rows(expand):
    content = "a,b\nx,1\n,2\nz,3\n"
    assert "r.csv, line 3, row 2, column 'a': the cell is empty" in expand("<@{a}@>", content=content).error
    assert expand("<@{a}@>", "--on-null", "skip", content=content).lines == ["<x>", "<z>"]
    assert expand("<@{a}@>", "--on-null", "empty", content=content).lines == ["<x>", "", "<z>"]
    table = ["<@{a}@>", "--keep", "b", "--format", "csv"]
    assert expand(*table, content=content).lines[2] == "2,"
    assert expand(*table, "--on-null", "skip", content=content).lines[2] == "3,<z>"
    assert "row 2" in expand(*table, "--on-null", "error", content=content).error


def test_the_line_end_is_no_part_of_what_the_guard_judges(expand):
    assert expand("/d/@{a}@", content="a\ntwo words\n").lines == ["/d/two words"]
    assert "is empty" in expand("/d/@{a}@", *as_parquet(a=[""])).error


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_files_last_line_end_is_no_part_of_the_template(expand, ending):
    Path("t.txt").write_bytes(f"/d/@{{a}}@{ending}".encode())
    assert expand("-f", "t.txt", content="a\nx y\nz\n").out == "/d/x y\n/d/z\n"
    assert expand("-f", "t.txt", "--format", "csv", content="a\nz\n").out == "text\n/d/z\n"


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1"])
def test_a_record_cannot_become_a_formula(expand, cell):
    records = as_parquet(a=["ok", cell])
    for what in (["x", "--keep", "a"], ["@{a}@/x"]):
        error = expand(*what, *records, "-o", "o.csv").error
        assert "row 2" in error
        assert "would run this cell as a formula" in error or (cell[0] == "\t" and "holds '\\t'" in error)
        assert not Path("o.csv").exists()
        assert cell in expand(*what, *records, "--escape", "none", "--format", "csv").out


def test_numbers_and_the_authors_own_text_are_not_formulas(expand):
    records = as_parquet(a=["-5", "+1.5e3", "-"], b=["=1", "=2", "=3"])
    lines = expand("-t", "sum==1+@{a}@", "-t", "p=d/@{b}@", *records, "--keep", "a", "--format", "csv").lines
    assert lines[1:] == ["-5,=1+-5,d/=1", "+1.5e3,=1++1.5e3,d/=2", "-,=1+-,d/=3"]
    assert "column's name" in expand("x", "--keep", "all", "--format", "tsv", content="=a\n1\n").error


@pytest.mark.parametrize("name", ["o.txt", "o.csv.gz", "o.parquet", "o.arrow"])
def test_a_bad_last_row_leaves_the_earlier_file(expand, small_blocks, name):
    small_blocks(8)
    Path(name).write_text("earlier")
    assert "row 21" in expand("d/@{a}@", "-o", name, content="a\n" + "x\n" * 20 + "..\n").error
    assert Path(name).read_text() == "earlier"
    assert sorted(os.listdir()) == [name, "r.csv"]


def test_a_replaced_file_keeps_its_links_and_permissions(expand):
    Path("real.txt").touch(0o600)
    Path("link.txt").symlink_to("real.txt")
    assert expand("x", "-o", "link.txt").out == ""
    assert Path("link.txt").is_symlink()
    assert (Path("real.txt").read_text(), Path("real.txt").stat().st_mode & 0o777) == ("x\n", 0o600)


def test_no_input_is_replaced(expand):
    files = {"r.csv": "a\n1\n", "main.prm": "INCLUDE lib.mac\nMAP ?a;\n", "lib.mac": "-- none\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    Path("soft").symlink_to("r.csv")
    Path("hard").hardlink_to("r.csv")
    for name in [*files, "soft", "hard"]:
        assert "would replace an input" in expand("-f", "main.prm", "--records", "r.csv", "-o", name).error
    assert {name: Path(name).read_text() for name in files} == files


@pytest.mark.parametrize(
    ("path", "reason"), [("no/o.txt", "its folder does not exist"), ("no/", "its folder does not exist"), (".", "Is a")]
)
def test_a_place_that_cannot_be_written_is_named(expand, path, reason):
    assert f"{path}: cannot write: {reason}" in expand("x", "-o", path).error
    assert os.listdir() == []


def test_format_is_for_the_side_whose_name_does_not_tell(expand):
    assert expand("@{a}@", "--format", "jsonl", content="a\n1\n").lines == ['{"text":"1"}']
    assert expand("@{a}@", "--format", "jsonl", content='{"a":1}', name="r.log").lines == ["1"]
    both = ["--records", "-", "--records-format", "jsonl", "--format", "csv"]
    assert expand("@{a}@", *both, stdin=b'{"a":1}').lines == ["text", "1"]
    assert expand("@{a}@", "--records", "-", "--output-format", "jsonl", stdin=b"a\n1").lines == ['{"text":"1"}']


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv.zst"])
def test_text_is_not_written_under_the_suffix_of_another_format(expand, name):
    done = expand("@{a}@", "-o", name, content="a\nx\n")
    assert done.status == 2
    assert "does not write" in done.err
