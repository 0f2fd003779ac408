"""Text files as people save them: the header, the delimiter and the names."""

import codecs

import pyarrow as pa
import pytest
from pyarrow import parquet

BOTH = "@{city}@/@{shop_id}@"
CLEAN = ["Zürich/007", "NA/1.50"]
TABLE = "city,shop_id\nZürich,007\nNA,1.50\n"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        *((TABLE.replace(",", delimiter), "") for delimiter in (";", "\t", "|", "; ")),
        ('"city";"shop_id";"a, b"\nZürich;007;"x\ny,"\n;;\nNA;1.50;"""\n"\n', ""),
        (TABLE.replace("city,shop_id", "CITY,Shop ID"), ""),
        (TABLE.replace("shop_id", "Shop\xa0Id"), ""),
        (TABLE.replace(",", "\t").encode("utf-16"), ""),
        (codecs.BOM_UTF16_BE + TABLE.encode("utf-16-be"), ""),
        (f"Cities\n\n{TABLE}", "skipped line 1, above the header on line 3"),
        (f'"Cities\n\n{TABLE}', "skipped line 1, above the header on line 3"),
        (f"City,\n{TABLE}".replace("\n", "\r"), "skipped line 1, above the header on line 2"),
        ("Cities, 2024\n;\nby Ann;\n" + TABLE.replace(",", ";"), "skipped lines 1 to 3, above the header on line 4"),
        (f"sep=:\n{TABLE.replace(',', ':')}".replace("\n", "\r\n"), "skipped line 1, above the header on line 2"),
        ("note\n" * 49 + TABLE, "skipped lines 1 to 49, above the header on line 50"),
    ],
)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_the_header_is_found_by_the_columns_needed(expand, small_blocks, content, note, block):
    small_blocks(block)
    outcome = expand(BOTH, content=content)
    assert outcome.lines == CLEAN
    assert outcome.err == (note and f"warning: r.csv: {note}\n")


@pytest.mark.parametrize(
    ("content", "message", "options", "lines"),
    [
        ("kind,count\ncity,4\nrack,5\n", "line 1 above it has as many filled cells", ["--skip-rows", 1], ["rack"]),
        ("Title\ncity\noslo\n", "give --skip-rows 1", ["--skip-rows", 1], ["oslo"]),
        ("city,a;city\nx,y;z\n", "give --delimiter , or --delimiter ';'", ["--delimiter", ";"], ["z"]),
        ("city,oslo\nby,ann\ncity,a,b\nx,1,2\n", "line 1 and line 3 could each be", ["--skip-rows", 2], ["x"]),
        ("CITY,City\nx,y\n", "'CITY' and 'City'", ["--column", "city=City"], ["y"]),
        ("note\n" * 50 + "city,a\nx,1\n", "'city' is not defined", ["--skip-rows", 50], ["x"]),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(expand, content, message, options, lines):
    assert message in expand("@{city}@", content=content).error
    assert expand("@{city}@", *options, content=content).lines == lines


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("city\na;b\nc|d\n", ["a;b", "c|d"]),
        ("city,kind\nx,city\ny,z\n", ["x", "y"]),
        ("CITY,city\nx,y\n", ["y"]),
        ("City\n\ncity,id\nx,1\n", ["x"]),
    ],
)
def test_a_name_that_appears_again_does_not_mislead(expand, content, lines):
    assert expand("@{city}@", "--escape", "none", content=content).lines == lines


def test_options_are_not_overruled(expand):
    assert "'city' is not defined" in expand(BOTH, "--skip-rows", 0, content=f"Title\n{TABLE}").error
    assert "'city' is not defined" in expand(BOTH, "--delimiter", ";", content=TABLE).error
    assert expand(BOTH, "--skip-rows", 1, content=f"a;b\n{TABLE.replace(',', ';')}").lines == CLEAN


def test_errors_below_a_title_name_the_right_line_and_column(expand):
    assert "r.csv, line 5, row 2, column 'city'" in expand(BOTH, content="T\n\nCity;shop_id\na;1\n..;2\n").error
    assert "did you mean 'shop_idd'?" in expand(BOTH, content="T\n\ncity;shop_idd\na;1\n").error


def test_check_finds_the_header_too(command, tmp_path):
    (tmp_path / "r.csv").write_text("Title\nCity;Shop ID\n..;1\n")
    outcome = command("check", f"/{BOTH}", "--records", "r.csv")
    assert b"'..'" in outcome.data
    assert b"not defined" not in outcome.data


def test_names_may_differ_in_every_format(expand):
    parquet.write_table(pa.table({"CITY": ["a"], "ShopId": [1]}), "r.parquet")
    assert expand(BOTH, "--records", "r.parquet").lines == ["a/1"]
    outcome = expand("@{city}@", "--keep", "shop_id", content='{"City":"a","Shop ID":1}', name="r.jsonl")
    assert outcome.lines == ['{"shop_id":1,"text":"a"}']


@pytest.mark.parametrize("name", ["expand", "missing", "write"])
@pytest.mark.parametrize(
    ("file", "content"), [("r.csv", "city,Shop ID\na,2\n"), ("r.jsonl", '{"city":"a","ShopId":2}')]
)
def test_a_header_that_would_answer_to_a_variable_clashes_with_it(command, tmp_path, name, file, content):
    (tmp_path / file).write_text(content)
    outcome = command(name, "lake/{city}/{shop_id}", "-D", "shop_id=1", "--records", file)
    assert outcome.status == 1
    assert "'shop_id' has a value already" in outcome.err + outcome.data.decode()


def test_options_settle_a_clash(expand):
    arguments, content = (BOTH, "-D", "shop_id=1"), "city,Shop ID\na,2\n"
    assert expand(*arguments, "--per-record", "shop_id", content=content).lines == ["a/2"]
    assert expand(*arguments, "--column", "other=Shop ID", content=content).lines == ["a/1"]
    assert "has a value already" in expand(*arguments, "--keep", "Shop ID", content=content).error


def test_a_header_clashes_with_a_variable_of_a_template_column(expand):
    arguments = "--template-column", "t", "-d", "python", "-D", "shop_id=1"
    assert "has a value already" in expand(*arguments, content="t,Shop ID\n/{shop_id},2\n").error


def test_one_column_can_answer_to_two_spellings(expand):
    assert expand("@{city}@", "--keep", "City", content="City\na\n").lines == ['{"City":"a","text":"a"}']


def test_column_gives_a_column_another_name(expand):
    swap = ["--column", "city=shop_id", "--column", "shop_id=city"]
    assert expand(BOTH, *swap, content="city,shop_id\na,1\n").lines == ["1/a"]
    town, content = ["@{city}@", "--column", "city=Home town"], "Title\ncity;HOME_TOWN\na;b\n"
    assert expand(*town, content=content).lines == ["b"]
    assert "would hide the file's own column 'city'" in expand(*town, "--keep", "all", content=content).error
    assert "r.csv: there is no column 'Home town' for --column" in expand(*town, content="city\na\n").error
    assert expand(*town, "--column", "city=x", content=content).status == 2


def test_templates_and_json_lines_may_be_utf_16(command, expand, tmp_path):
    (tmp_path / "q.sql").write_text("select '@{x}@é';\r\n", encoding="utf-16")
    assert command("render", "-f", "q.sql", "-D", "x=1").out == "select '1é';\n"
    assert expand("@{a}@", content='{"a":"é"}\n'.encode("utf-16"), name="r.jsonl").lines == ["é"]
    assert "not utf-16le text" in expand(BOTH, content=TABLE.encode("utf-16")[:-1]).error


@pytest.mark.parametrize("block", [7, 1 << 20])
@pytest.mark.parametrize(
    "content",
    [
        "city,shop_id\r\n----,-------\r\nZürich,007\r\nNA,1.50\r\n",
        "| city | shop_id |\n|:-----|---:|\n| Zürich | 007 |\n| NA | 1.50 |\n",
    ],
)
def test_dashes_below_the_header_are_no_record(expand, small_blocks, content, block):
    small_blocks(block)
    outcome = expand(BOTH, content=content.encode())
    assert (outcome.lines, outcome.err) == (CLEAN, "warning: r.csv: skipped the dashes below the header on line 2\n")
    assert "line 4" in expand(BOTH, content=content.replace("NA", "..").encode()).error


def test_a_delimiter_may_end_only_the_header_or_only_the_records(expand):
    assert expand(BOTH, content="city,shop_id,\nZürich,007\nNA,1.50\n").lines == CLEAN
    assert expand(BOTH, content="city,shop_id\nZürich,007,\nNA,1.50,\n").lines == CLEAN
    assert "line 2: the row has 3 cells" in expand(BOTH, content="city,shop_id\nBern,CH,\nNA,1.50\n").error
