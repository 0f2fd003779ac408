"""All that `write` writes is read back whole."""

from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import stampmill

ODD_ROWS = [("---", "---"), (" a", " b"), ("Total", "5"), ("x", "y"), ("y", "x"), ("", None), (None, None), ("z", None)]


def read_back(command):
    outcome = command("expand", "t", "-d", "loader", "--records", "lake", "--keep", "all", "-o", "back.arrow")
    assert (outcome.status, outcome.err) == (0, "")
    return pa.ipc.open_file("back.arrow").read_all().drop_columns("text")


@pytest.mark.parametrize("format", ["csv", "jsonl", "csv.gz", "jsonl.gz"])
@pytest.mark.parametrize(
    "records",
    [
        pa.table(list(zip(*ODD_ROWS, strict=True)), names=["x", "y"]),
        pa.table({"x;y": ["\ufeffa", None, "x;y", " ", None]}),
    ],
    ids=["two columns", "one column"],
)
def test_no_row_is_taken_for_a_title_totals_or_a_blank(command, records, format):
    stampmill.compile("lake/all", dialect="python", escape="none").write(records, format=format)
    assert read_back(command) == records


def test_a_column_that_a_later_write_added_is_null_in_earlier_files(command):
    Path("lake").mkdir()
    parquet.write_table(pa.table({"a": [1]}), "lake/part-20240301T000000-0a-000000.parquet")
    parquet.write_table(pa.table({"a": [2], "b": [0.5]}), "lake/part-20240302T000000-0b-000000.parquet")
    assert read_back(command) == pa.table({"a": [1, 2], "b": [None, 0.5]})
    assert command("expand", "{a}/{b or 0}", "--records", "lake").lines == ["1/0", "2/0.5"]


@pytest.mark.parametrize("format", ["csv", "jsonl.gz", "parquet"])
def test_a_lake_whose_columns_were_merged(command, format):
    template = stampmill.compile("lake/{k}")
    template.write([{"k": "a"}], format=format)
    template.write([{"k": "b", "late": "x"}], format=format, if_exists="append", schema_mode="merge")
    assert read_back(command).to_pylist() == [{"k": "a", "late": None}, {"k": "b", "late": "x"}]
