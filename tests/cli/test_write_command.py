import json
import os
import sys
from pathlib import Path

import pytest
from pyarrow import parquet

from stampmill.cli import terminal

CSV = "id,region,ts\n007,east,2024-03-10T04:59Z\n8,a/b,2024-03-10T05:00Z\n"
BAD = "id,k,ts\n1,a,2024-01-01\n2,..,2024-01-01\n3,,2024-01-01\n4,b,=soon\n5,c,2024-01-02\n"


@pytest.fixture
def write(command, engine):
    def write(*arguments, content=CSV, name="r.csv"):
        Path(name).write_text(content)
        return command("write", *arguments, "--records", name, "--engine", engine)

    return write


def rejected(name="bad.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_the_types_and_the_counts_are_told(write):
    outcome = write("lake/{region}/{at:%m/%d}", "--at-column", "ts", "--tz", "America/New_York")
    chosen = "chose the types: id text, region text, ts timestamp with an offset"
    assert (outcome.out, outcome.err) == ("", f"{chosen}\nwrote 2 rows to 2 files in 2 partitions\n")
    assert parquet.read_table("lake/east/03/09")["id"].to_pylist() == ["007"]
    assert parquet.read_table("lake/a%2Fb/03/10")["id"].to_pylist() == ["8"]


def test_progress_is_shown_on_a_terminal_and_cleared(write, monkeypatch):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(terminal, "_REDRAW_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    shown = write("lake/{region}", "--types", "text").err
    assert "50%" in shown
    assert "2 rows, " in shown
    assert shown.endswith("\x1b[2Kwrote 2 rows to 2 files in 2 partitions\n")


def test_types_and_formats(write):
    assert write("a/{region}", "--types", "id:decimal(4,1),ts:timestamp").status == 0
    assert list(map(str, parquet.read_table("a").schema.types)) == [
        "decimal128(4, 1)",
        "string",
        "timestamp[us, tz=UTC]",
    ]
    assert write("b/k={k}", "--types", "infer", "--format", "jsonl", content="k,n,code\nx,1,01\n").status == 0
    assert [path.read_text() for path in Path("b/k=x").glob("*.jsonl")] == ['{"n":1,"code":"01"}\n']
    assert write("c/{k}", "--types", "id").status == 2


def test_json_lines_keep_their_types(write):
    row = {"k": "a", "n": 1, "x": 0.30000000000000004, "b": True}
    assert write("lake/{k}", content=json.dumps(row), name="r.jsonl").status == 0
    assert parquet.read_table("lake").to_pylist() == [row]
    line = '{"k":"a","x":1.0}\n'
    assert write("text/{k}", "--format", "jsonl", content=line, name="r.jsonl").status == 0
    assert [path.read_text() for path in Path("text/a").glob("*.jsonl")] == [line]


def test_another_escape_can_be_chosen(write):
    assert write("lake/{region}", "--escape", "guard").status == 0
    assert Path("lake/a/b/_SUCCESS").exists()


def test_an_input_in_a_partition_is_refused(write, command):
    Path("lake/east").mkdir(parents=True)
    outcome = write("lake/{region}", "--format", "csv", "--if-exists", "append", name="lake/east/in.csv")
    assert "the input 'lake/east/in.csv' lies in this partition" in outcome.error
    assert (
        "lies in this partition"
        in command("write", "lake/{region}", "--records", "lake/*/*.csv", "--format", "csv").error
    )
    assert Path("lake/east/in.csv").read_text() == CSV


def test_write_stops_at_a_bad_row_or_rejects_it(write):
    arguments = ["lake/{k}/{at:%d}", "--at-column", "ts", "--types", "text"]
    assert "r.csv, line 3, row 2" in write(*arguments, content=BAD).error
    assert os.listdir() == ["r.csv"]
    outcome = write(*arguments, "--rejects", "bad.jsonl", content=BAD)
    assert outcome.err == "wrote 2 rows to 2 files in 2 partitions\nrejected 3 rows: see bad.jsonl\n"
    assert [(row["id"], row["reject_row"]) for row in rejected()] == [("2", 2), ("3", 3), ("4", 4)]
    assert rejected()[1]["reject_reason"] == "column 'k': the cell is empty, so the row has no folder"


def test_expand_rejects_whole_rows(expand):
    outcome = expand("d/{k}/{at:%d}", "--at-column", "ts", "--rejects", "bad.csv", content=BAD)
    assert (outcome.lines, outcome.err) == (["d/a/01", "d/c/02"], "rejected 3 rows: see bad.csv\n")
    lines = Path("bad.csv").read_text().splitlines()
    assert lines[0] == "id,k,ts,reject_row,reject_reason"
    assert lines[3].startswith("4,b,'=soon,4,")
    assert expand("d/{id}", "--rejects", "bad.csv", content=BAD).err == "rejected 0 rows\n"
    assert Path("bad.csv").read_text() == lines[0] + "\n"


def test_a_null_that_the_output_can_show_is_not_rejected(expand):
    outcome = expand("d/{k}/x", "--keep", "id,ts", "--output-format", "csv", "--rejects", "bad.jsonl", content=BAD)
    assert outcome.lines[1:] == ["1,2024-01-01,d/a/x", "3,2024-01-01,", "5,2024-01-02,d/c/x"]
    assert "1 row with a null result (row 3)" in outcome.err
    assert [row["id"] for row in rejected()] == ["2", "4"]
    assert "formula" in rejected()[1]["reject_reason"]


def test_on_error_null(expand):
    outcome = expand("d/{k}/{at:%d}", "--at-column", "ts", "--on-error", "null", "--on-null", "empty", content=BAD)
    assert outcome.lines == ["d/a/01", "", "", "", "d/c/02"]


def test_a_template_column_rejects(expand):
    content = "t,k\nd/{k}/x,a\n{,b\nd/{k}/x,..\n"
    assert expand("--template-column", "t", "-d", "python", "--rejects", "bad.jsonl", content=content).lines == [
        "d/a/x"
    ]
    assert [(row["reject_row"], row["reject_reason"][:10]) for row in rejected()] == [
        (2, "column 't'"),
        (3, "column 'k'"),
    ]


def test_rejects_replace_neither_an_input_nor_the_output(expand):
    assert "would replace an input" in expand("{k}", "--rejects", "r.csv", content=BAD).error
    assert expand("{k}", "--rejects", "o.csv", "-o", "./o.csv", content=BAD).status == 2


TABLES = "group,t\nr1,a\nr2,b\nr1,c\n"
GROUPED = ["MAP ?t;", "-d", "goldengate", "--each-to", "out/{group}.prm", "--group"]


@pytest.mark.parametrize("header", ["REPLICAT ?group", "REPLICAT {group}", "REPLICAT @{group}@\n"])
def test_group_joins_the_rows_of_a_path_under_one_header(expand, header):
    assert expand(*GROUPED, "--header", header, content=TABLES).err == "wrote 2 files\n"
    assert Path("out/r1.prm").read_text() == "REPLICAT r1\nMAP a;\nMAP c;\n"
    assert Path("out/r2.prm").read_text() == "REPLICAT r2\nMAP b;\n"


def test_a_header_must_be_the_same_for_all_rows_of_a_file(expand):
    assert "row 1 has the same path but another header" in expand(*GROUPED, "--header", "R ?t", content=TABLES).error
    assert not Path("out").exists()
    assert expand(*GROUPED[:-1], "--header", "x", content=TABLES).status == 2


def test_each_to_rejects(expand):
    outcome = expand(*GROUPED, "--rejects", "bad.jsonl", content=TABLES + "r1,x;y\n,d\n")
    assert outcome.err == "wrote 2 files\nrejected 2 rows: see bad.jsonl\n"
    assert Path("out/r1.prm").read_text() == "MAP a;\nMAP c;\n"
    assert [row["t"] for row in rejected()] == ["x;y", "d"]
