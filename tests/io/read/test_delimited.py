import csv
import gzip
import io
import json

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import compute

from stampmill import limits
from stampmill.io.read import csv_syntax

BOTH = "@{city}@/@{id}@"
CLEAN = ["Zürich/007", "NA/1.50"]


def rows(outcome):
    return [list(json.loads(line).values())[:-1] for line in outcome.lines]


@pytest.mark.parametrize(
    "content",
    [
        "city,id\nZürich,007\nNA,1.50\n",
        "\ufeffcity,id\r\nZürich,007\r\nNA,1.50",
        "city,id\rZürich,007\rNA,1.50\r",
        '\n,\ncity,id\n\nZürich,007\n,\n  \n,,,\n , \n"",""\nNA,1.50\n\n\n',
        " city , id \nZürich,007\nNA,1.50\n",
        'city, "id"\nZürich, "007"\nNA , 1.50\n',
        '"city","id"\n"Zürich","007"\n"NA","1.50"\n',
        'city, id, note\nZürich, 007,"a, b"\nNA, 1.50,\n',
        "city,id,,\nZürich,007,,\nNA,1.50,,\n",
        ',note,id,note,city\n0,"a\nb",007,5" disk,Zürich\n1,,1.50,,NA\n',
    ],
)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_a_file_as_people_save_it_reads_as_a_clean_one(expand, small_blocks, content, block):
    small_blocks(block)
    assert expand(BOTH, content=content).lines == CLEAN


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        ("city,id\nZürich,007\nNA,1.50\n".encode("cp1252"), "line 2: the file is not UTF-8", ["--encoding", "cp1252"]),
        ("city,id\nZürich,007\nNA,1.50\n".encode("utf-16-le"), "--encoding", ["--encoding", "utf-16-le"]),
    ],
)
def test_another_encoding_is_named_with_the_option_that_fixes_it(expand, content, message, options):
    assert message in expand(BOTH, content=content).error
    assert expand(BOTH, *options, content=content).lines == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1;2\n", "--delimiter ';'"),
        ("Title\na,b\n1,2\n", "--skip-rows 1"),
        ("Title,\na,b\n1,2\n", "--skip-rows 1"),
        ("a,a\n1,2\n", "two columns answer to 'a'"),
    ],
)
def test_a_wrong_layout_is_noticed_though_no_column_is_asked_for(expand, content, message):
    assert message in expand("x", "--keep", "all", content=content).error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "r.csv: the file is empty"),
        ("city,id\na,1\n\nb\nc,2\n", "r.csv, line 4: the row has 1 cell, but the header has 2"),
        ('city,id,n\na,1,"\n"\nb,2,3,4\n', "r.csv, line 4: the row has 4 cells, but the header names 3"),
        ("city,id,\na,1,\nb,c,2\n", "r.csv, line 3: the row has 3 cells, but the header names 2"),
        ('city,id\na,1\nb,"2\nc,3\n', "r.csv, line 3: a cell opens with a quote, and is never closed"),
        ('city,id\nb,"2\nc,"3"\nd,4\n', "r.csv, line 2: a cell opens with a quote, and has text after its closing"),
        ('city,id\n"Big" Apple,1\n', "line 2: a cell opens with a quote, and has text after"),
        ('city,"id\na,1\n', "line 1: a cell opens with a quote, and is never closed"),
        ("citty,id\na,1\n", "did you mean 'citty'?"),
        ("city,id,city\na,1,b\n", "two columns answer to 'city'"),
        ('{"city": "a"}\n', "--records-format jsonl"),
        ('city,id,note\na,1,"x\ny"\n\n,,\n..,2,\n', "r.csv, line 6, row 2, column 'city', value '..'"),
        ("city,id,note\na,1,\n,,only a note\n", "r.csv, line 3, row 2, column 'city': the cell is empty"),
    ],
)
@pytest.mark.parametrize(("block", "threads"), [(5, 1), (5, 2), (1 << 20, 1)])
def test_a_fault_names_its_line(expand, small_blocks, content, message, block, threads):
    small_blocks(block)
    assert message in expand(BOTH, "--threads", threads, content=content).error


def test_a_row_under_a_schedule_is_traced_to_its_record(expand):
    schedule = ["--from", "2024-01-01", "--to", "2024-01-04", "--every", "1d"]
    text = '#{DateUtil.format(Job.planTime, "d") == "2" ? Job.getParam("a") : "x"}'
    error = expand(text, "-d", "dataarts", *schedule, content="a\nx\n..\n").error
    assert "r.csv, line 3, row 4, column 'a'" in error


def test_in_one_column_a_blank_line_is_an_empty_cell_except_at_the_end(expand, small_blocks):
    small_blocks(3)
    assert expand("@{a}@", "--on-null", "empty", content='a\nx\n\ny\n""\n\n\n\n\n').lines == ["x", "", "y", ""]


def test_spaces_in_cells_stay_unless_the_whole_file_is_padded(expand):
    assert rows(expand("x", "--keep", "all", content="a,b\n x , y \n")) == [[" x ", " y "]]
    assert rows(expand("x", "--keep", "all", content="a, b\nx,y\nx, y\n")) == [["x", "y"], ["x", " y"]]
    assert rows(expand("x", "--keep", "all", content='a, b\n"p, q", " r, s"\n')) == [["p, q", " r, s"]]


def test_a_template_with_no_column_still_gets_a_row_for_each_record(expand):
    assert expand("x", content="a,b\n,1\n,\n2,3\n").lines == ["x", "x"]


def test_a_header_alone_gives_no_rows_but_is_still_checked(expand):
    assert expand(BOTH, "--format", "csv", "--keep", "id", content="city,id").out == "id,text\n"
    assert "'id' is not defined" in expand(BOTH, content="city\n").error


def test_a_column_that_is_not_read_still_clashes_with_a_variable(expand):
    assert "has a value already" in expand(BOTH, "-D", "id=1", content="city,id\na,2\n").error
    assert expand(BOTH, "-D", "id=1", "--per-record", "id", content="city,id\na,2\n").lines == ["a/2"]


def test_tpt_sees_columns_in_any_case(expand):
    assert "'orders'" in expand("DEFINE JOB j (VARCHAR x = @Tab);", "-d", "tpt", content="TAB\norders\n").out


def test_tsv_gzip_and_standard_input(expand):
    text = "city\tid\nZürich\t007\nNA\t1.50\n".encode()
    packed = gzip.compress(text[:12]) + gzip.compress(text[12:])
    assert expand(BOTH, content=packed, name="R.TSV.GZ").lines == CLEAN
    assert expand(BOTH, "--records", "-", stdin=text.replace(b"\t", b",")).lines == CLEAN
    assert expand(BOTH, "--records", "-", "--format", "tsv.gz", stdin=packed).lines == CLEAN
    assert "r.tsv.gz: the file cannot be unpacked" in expand(BOTH, content=packed[:-9], name="r.tsv.gz").error
    assert "no.csv: cannot read the file: No such file" in expand(BOTH, "--records", "no.csv").error


def test_a_quote_that_is_never_closed_does_not_fill_the_memory(expand, small_blocks, monkeypatch):
    small_blocks(100)
    monkeypatch.setattr(limits, "EXPANSION_BYTES", 1000)
    error = expand(BOTH, content='city,id\na,1\nb,"2\n' + "c,3\n" * 1000).error
    assert "r.csv, line 3: a row is longer than the limit" in error


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    table=st.lists(st.lists(st.text('a"é,\r\n ', max_size=5), min_size=2, max_size=2), max_size=12),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(3, 40),
)
def test_no_cell_changes_wherever_a_block_ends(expand, small_blocks, monkeypatch, table, quoting, block):
    small_blocks(block)
    monkeypatch.setattr(csv_syntax, "_BYTES_WORTH_RE2", 0)
    table = [["a", "b", "n"], *([*row, str(number)] for number, row in enumerate(table))]
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows(table)
    assert rows(expand("x", "--keep", "all", content=file.getvalue())) == [[c or None for c in r] for r in table[1:]]


@given(st.text('a",\r\n', max_size=12))
def test_both_judges_of_quoting_agree(text):
    syntax = csv_syntax.CsvSplitter(",")
    is_sound = compute.match_substring_regex(pa.scalar(text.encode()), syntax._sound_in_re2).as_py()
    assert is_sound == (syntax._sound_until(text.encode(), 0, len(text)) == len(text))
