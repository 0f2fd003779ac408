"""Text files as people save them: the header, the delimiter, the names and a row of totals."""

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


@pytest.mark.parametrize("totals", ["Total,1007.5,x", "TOTAL:,,x", 'Grand total,"1,007.50",x', "Total,3,x"])
def test_a_last_row_of_totals_is_not_read_as_a_record(expand, totals):
    content = f"city,n,note\na,1000,p\nb,7.5,q\n{totals.replace(',x', ',')}\n,,\n"
    assert "r.csv, line 4" in (error := expand("@{city}@", content=content).error)
    assert "--totals-row skip" in error
    assert expand("@{city}@", "--totals-row", "skip", content=content).lines == ["a", "b"]
    assert len(expand("@{city}@", "--totals-row", "keep", content=content).lines) == 3


def test_a_sum_alone_marks_a_row_of_totals(expand, small_blocks):
    assert "totals" in expand("@{city}@", content="city;n\na;1,5\nb;1.000\nTotal;1.001,5\n").error
    small_blocks(16)
    assert "line 22" in expand("@{city}@", content="city,n\n" + "a,1\n" * 20 + "Total,20\n").error


@pytest.mark.parametrize("rows", ["Shell,5\nTotal,7", "Shell,NL\nTotal,FR", "Total,5\nShell,5"])
def test_a_record_may_be_named_total(expand, rows):
    assert sorted(expand("@{firm}@", content=f"firm,x\n{rows}\n").lines) == ["Shell", "Total"]


def test_templates_and_json_lines_may_be_utf_16(command, expand, tmp_path):
    (tmp_path / "q.sql").write_text("select '@{x}@é';\r\n", encoding="utf-16")
    assert command("render", "-f", "q.sql", "-D", "x=1").out == "select '1é';\n"
    assert expand("@{a}@", content='{"a":"é"}\n'.encode("utf-16"), name="r.jsonl").lines == ["é"]
    assert "not utf-16le text" in expand(BOTH, content=TABLE.encode("utf-16")[:-1]).error


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,0\nb,2,0\nTotal,7,0",
        "a,1,2024\nTotal,2,2024",
        "a,1,50\nb,2,70\nSum,3,20",
        "a,100000,4\nb,1,4\nTotal,100050,4",
    ],
)
def test_a_chance_sum_does_not_make_a_record_a_row_of_totals(expand, rows):
    assert len(expand("@{firm}@", content=f"firm,x,y\n{rows}\n").lines) == rows.count("\n") + 1


@pytest.mark.parametrize("rows", ["a,5,2\nTotal,5,2", "a,5,2\nb,6,4\nTotal,11,3", "a,33.3,1\nb,66.6,1\nTotal,100.0,2"])
def test_totals_of_one_record_or_beside_an_average_are_refused(expand, rows):
    assert "totals" in expand("@{firm}@", content=f"firm,x,y\n{rows}\n").error


def test_a_large_file_may_end_in_a_record_named_total(expand, small_blocks):
    small_blocks(128)
    content = "firm,x,y\n" + "a,5,-3\nb,7,4\n" * 100
    assert expand("@{firm}@", content=content + "Total,9,2\n").lines[-1] == "Total"
    assert "totals" in expand("@{firm}@", content=content + "Total,1200,100\n").error


@pytest.mark.parametrize("block", [16, 1 << 20])
@pytest.mark.parametrize("part", [TABLE, "\ufeff" + TABLE.replace("\n", "\r\n"), '\ufeff"city","shop_id"' + TABLE[12:]])
def test_files_that_were_joined_give_only_their_records(expand, small_blocks, part, block):
    small_blocks(block)
    outcome = expand(BOTH, content=(part * 3).encode())
    assert outcome.lines == CLEAN * 3
    assert "skipped a repeat of the header on line 4 and 1 later line" in outcome.err
    assert "line 7, row 5" in expand(BOTH, content=(part * 2 + "..,1\n").encode()).error


def test_a_joined_file_may_have_no_records(expand):
    assert expand(BOTH, content="city,shop_id\n" + TABLE + "city,shop_id").lines == CLEAN


def test_the_headers_names_in_a_record_are_no_header(expand):
    content = 'a,b\n1,"x\na,b\na,b\ny"\na,a\nab,\na,b\n2,z\n'
    assert expand("@{a}@", content=content).lines == ["1", "a", "ab", "2"]


@pytest.mark.parametrize(("content", "words"), [("a,b\n1,2\nb,a\n", "another order"), ("a\n1\na\n", "may be a record")])
def test_a_repeated_header_that_cannot_be_skipped_is_refused(expand, content, words):
    error = expand("@{a}@", content=content).error
    assert "line 3" in error
    assert words in error
    assert len(expand("@{a}@", "--keep-repeated-header", content=content).lines) == 2


@pytest.mark.parametrize("block", [16, 1 << 20])
@pytest.mark.parametrize("again", ["CITY,SHOP_ID", "City, Shop Id", '\ufeff"City","ShopID"', "city,shop\xa0id,,"])
def test_a_repeated_header_may_be_spelt_otherwise(expand, small_blocks, again, block):
    small_blocks(block)
    outcome = expand(BOTH, content=(TABLE + TABLE.replace("city,shop_id", again)).encode())
    assert outcome.lines == CLEAN * 2
    assert "skipped a repeat of the header on line 4" in outcome.err


def test_a_respelt_header_is_told_from_a_record(expand):
    assert expand("@{n}@", content="größe,n\na,1\nGRÖSSE,N\nb,2\n".encode()).lines == ["1", "2"]
    assert "another order" in expand("@{city}@", content=TABLE + "Shop ID,City\n").error
    assert expand("@{x}@", content="x,y\nX,Y\n").lines == ["X"]
    assert expand("@{type}@", content="type\nTYPE\n").lines == ["TYPE"]


@pytest.mark.parametrize("label", ["Subtotal", "{} Total", "Total for {}", "{} Ergebnis"])
@pytest.mark.parametrize("end", ["", "Grand Total,,26.5\n"])
def test_subtotals_are_not_read_as_records(expand, label, end):
    groups = {"east": "east,a,5\neast,b,7.5\n{},,12.5\n\n", "west": "west,c,14\n{},,14\n"}
    content = "region,item,n\n" + "".join(rows.format(label.format(name)) for name, rows in groups.items()) + end
    assert "line 4" in (error := expand("@{item}@", content=content).error)
    assert "seems to hold subtotals" in error
    outcome = expand("@{item}@", "--totals-row", "skip", content=content)
    assert outcome.lines == ["a", "b", "c"]
    assert "skipped totals on line 4 and" in outcome.err
    assert len(expand("@{n}@", "--totals-row", "keep", content=content).lines) == 5 + bool(end)


@pytest.mark.parametrize(
    "rows",
    [
        "Male,2024,5\nFemale,2024,6\nTotal,2024,11\nMale,2025,5",
        "Alien,1979,1\nTotal Recall,1990,\nUp,2009,3",
        "Alien,1979,1\nTotal Recall,1990,",
        "a,1,1\nb,2,2\nTotal,3,3\nz,4,4",
        "Shell,5,5\nTotal,5,5\nZ,1,1",
    ],
)
@pytest.mark.parametrize("options", [(), ("--totals-row", "skip")])
def test_a_record_with_such_a_name_is_no_subtotal(expand, rows, options):
    assert len(expand("@{x}@", *options, content=f"name,x,y\n{rows}\n").lines) == rows.count("\n") + 1


def test_a_last_row_of_totals_may_say_more(expand):
    content = "firm,n\na,5\nb,7\nTotal (2 firms),12\n"
    assert "the last row seems" in expand("@{n}@", content=content).error
    assert expand("@{n}@", "--totals-row", "skip", content=content).lines == ["5", "7"]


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


@pytest.mark.parametrize("notes", [",\nSource: the census,\n", "\nNotes:\n\nrevised\n", "Total,\n\nMade on Monday"])
def test_notes_below_the_table_are_not_read_as_records(expand, notes):
    assert "seems to be a note" in expand(BOTH, content=TABLE + notes).error
    assert expand(BOTH, "--totals-row", "skip", content=TABLE + notes).lines == CLEAN


@pytest.mark.parametrize("last", ["New York,", "\nBern,"])
def test_a_last_record_may_have_one_cell(expand, last):
    assert expand("@{city}@", "--escape", "none", content=TABLE + last).lines[-1] == last.strip("\n,")
