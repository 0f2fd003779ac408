"""Records that come from more than one file."""

import os
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet


def given(**files):
    """Saves each file, whose name has `_` for its dot, and gives the options that read them in order."""
    arguments = []
    for key, content in files.items():
        name = key.replace("_", ".")
        if isinstance(content, dict):
            parquet.write_table(pa.table(content), name)
        else:
            Path(name).write_text(content)
        arguments += ["--records", name]
    return arguments


def test_formats_and_the_order_of_columns_may_differ(expand):
    files = given(
        e_jsonl="", a_csv="k,n\na,1\n", b_jsonl='{"n":2,"k":"b"}', c_csv="k,n\n", d_parquet={"n": [3], "k": ["d"]}
    )
    assert expand("@{k}@@{n}@", *files).lines == ["a1", "b2", "d3"]
    assert expand("@{k}@", *files, "--keep", "all", "--format", "csv").lines == ["k,n,text", "a,1,a", "b,2,b", "d,3,d"]
    assert expand("t", *files[2:], "--keep", "n").lines == [f'{{"n":{n},"text":"t"}}' for n in ('"1"', 2, 3)]


def test_a_schedule_goes_over_all_the_files(expand):
    schedule = ["--from", "2024-01-01", "--to", "2024-01-03", "--every", "1d"]
    files = given(a_csv="k\na\n", b_parquet={"k": [7]})
    assert expand('@{k}@/@{dateformat("d")}@', *files, *schedule).lines == ["a/1", "7/1", "a/2", "7/2"]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"b_csv": "k\nok\n..\n"}, "b.csv, line 3, row 4, column 'k'"),
        ({"b_parquet": {"k": ["ok", ".."]}}, "b.parquet, record 2, row 4, column 'k'"),
        ({"b_csv": "k,n\n1\n"}, "b.csv, line 2: the row has 1 cell"),
        ({"b_csv": "kk\nx\n"}, "b.csv: 'k' is not defined"),
        ({"b_csv": "other\n"}, "b.csv: 'k' is not defined"),
        ({"b_jsonl": '{"other":1}'}, "b.jsonl: 'k' is not defined"),
    ],
)
def test_an_error_names_the_file_that_it_is_in(expand, later, message):
    assert message in expand("/@{k}@/", *given(a_csv="k\na\nb\n", **later, c_csv="k\nc\n")).error


def test_an_absent_file_is_found_before_any_row_is_written(expand):
    outcome = expand("@{k}@", *given(a_csv="k\na\n"), "--records", "b.csv")
    assert "b.csv: cannot read the file" in outcome.error
    assert outcome.data == b""


def test_keeping_all_loses_no_column(expand):
    wide, narrow = {"a_csv": "k,n\na,1\n"}, {"b_csv": "k\nb\n"}
    options = ["@{k}@", "--keep", "all", "--format", "csv"]
    assert expand(*options, *given(**wide, **narrow)).lines == ["k,n,text", "a,1,a", "b,,b"]
    assert "a.csv, column 'n': the first file lacks this column" in expand(*options, *given(**narrow, **wide)).error
    assert "b.csv: there is no column 'n' for --keep" in expand("t", "--keep", "n", *given(**wide, **narrow)).error


@pytest.mark.parametrize(
    ("first", "later", "kept"),
    [
        (["007"], [7], ["007", "7"]),
        ([1], pa.array([2], pa.int8()), [1, 2]),
        ([1], [None], [1, None]),
        ([7], ["007"], None),
        (pa.array([1], pa.float32()), [0.1], None),
        (pa.array([0], pa.timestamp("ms")), pa.array([0], pa.timestamp("ms", "UTC")), None),
    ],
)
def test_a_typed_output_converts_a_later_column_only_without_loss(expand, first, later, kept):
    outcome = expand("t", "--keep", "v", "-o", "o.parquet", *given(a_parquet={"v": first}, b_parquet={"v": later}))
    if kept is None:
        assert "column 'v': the column has the type" in outcome.error
    else:
        assert parquet.read_table("o.parquet")["v"].to_pylist() == kept


def test_one_file_is_open_at_a_time(expand):
    resource = pytest.importorskip("resource")
    files = given(**{f"f{number}_csv": f"k\n{number}\n" for number in range(100)})
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(map(int, os.listdir("/dev/fd"))) + 40, before[1]))
    try:
        assert expand("@{k}@", *files).lines == list(map(str, range(100)))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_a_kept_column_may_be_spelt_differently_in_a_later_file(expand):
    files = given(a_csv="k,shop_id\na,1\n", b_csv="Shop ID,K\n2,b\n")
    assert expand("@{k}@", *files, "--keep", "all", "--format", "csv").lines == ["k,shop_id,text", "a,1,a", "b,2,b"]
