"""Excel workbooks as records."""

import sys
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from stampmill import limits

BOTH = "@{site}@/@{id}@"
TABLE = [["site", "id"], ["oslo", 1], ["lima", "007"]]
CLEAN = ["oslo/1", "lima/007"]


def saved(*tables, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(tables, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    change(book)
    book.save("r.xlsx")
    return "--records", "r.xlsx"


def test_cells_are_the_text_of_a_clean_csv_file(expand):
    rows = [
        ["n", "x", "day", "ts", "other"],
        [1200.0, 0.1 + 0.2, date(2024, 3, 1), datetime(2024, 3, 1, 9, 30, 7), True],
        [123456789012345, 1e-7, None, datetime(2024, 3, 2), time(9, 30)],
        [-1, 35.5, date(1999, 12, 31), datetime(2024, 3, 2, 23, 59, 59, 250_000), timedelta(hours=26)],
    ]
    assert expand("t", "--keep", "all", "--format", "csv", *saved(rows)).lines[1:] == [
        "1200,0.3,2024-03-01,2024-03-01T09:30:07,true,t",
        "123456789012345,0.0000001,,2024-03-02T00:00:00,09:30:00,t",
        "-1,35.5,1999-12-31,2024-03-02T23:59:59.250,26:00:00,t",
    ]
    hours = expand('@{dateformat("dd HH")}@', "--at-column", "ts", *saved(rows))
    assert hours.lines == ["01 09", "02 00", "02 23"]


def test_a_title_margins_and_empty_rows_are_passed_over(expand):
    rows = [[], [None, "Sites"], [], [None, None, "Site ", "ID"], [None, None, "oslo", 1], [" "], [None, None, "..", 2]]
    outcome = expand("t", "--keep", "site", "--keep", "id", "--format", "csv", *saved(rows))
    assert outcome.lines == ["site,id,text", "oslo,1,t", "..,2,t"]
    assert "skipped line 2, above the header on line 4" in outcome.err
    assert "r.xlsx, line 7, row 2, column 'site'" in expand(BOTH, *saved(rows)).error
    assert expand("t", "--keep", "all", "--skip-rows", 3, "--format", "csv", *saved(rows)).lines[0] == "Site,ID,text"


def test_a_cell_that_is_merged_down_holds_for_each_row(expand):
    rows = [[], *([None, *row] for row in [*TABLE, [None, 3]])]
    assert expand(BOTH, *saved(rows, change=lambda book: book["S1"].merge_cells("B4:B5"))).lines == [*CLEAN, "lima/3"]


def test_the_sheet_is_the_only_one_with_the_columns_or_is_named(expand):
    assert expand(BOTH, *saved([["Notes"]], [], TABLE)).lines == CLEAN
    assert "give --sheet 'S1' or 'S2'" in expand(BOTH, *saved(TABLE[:2], TABLE)).error
    assert expand(BOTH, *saved(TABLE[:2], TABLE), "--sheet", "s2").lines == CLEAN
    assert "no sheet 'x'" in expand(BOTH, *saved(TABLE), "--sheet", "x").error
    assert (
        expand(BOTH, *saved(TABLE, TABLE[:2], change=lambda b: setattr(b["S2"], "sheet_state", "hidden"))).lines
        == CLEAN
    )
    assert expand(BOTH, "--sheet", "x", content="site,id\n").status == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "the sheet is empty"),
        ([*TABLE, ["#REF!", 3]], "r.xlsx, line 4, column 'site', value '#REF!': the cell's formula failed"),
        ([*TABLE, ["rome", 3, "note"]], "r.xlsx, line 4: the row has a cell in a column that the header does not name"),
        ([*TABLE, ["Total", 8]], "r.xlsx, line 4, value 'Total': the row seems to hold totals"),
        ([*TABLE, ["rome", "=1+2"]], "line 4, column 'id': the cell's formula was saved with no result"),
        ([*TABLE, [], ["Source: the census"]], "line 5, value 'Source: the census': the row seems to be a note"),
        ([["a", "b"], *TABLE], "give --skip-rows 1"),
    ],
)
def test_a_fault_names_its_row(expand, rows, message):
    assert message in expand(BOTH, *saved(rows)).error


def test_totals_can_be_left_out(expand):
    assert (
        expand(BOTH, "--totals-row", "skip", *saved([*TABLE, ["Total", "=SUM(B2:B3)"], [], ["By Ann"]])).lines == CLEAN
    )


def test_a_file_that_is_no_workbook_is_refused(expand):
    assert "r.xlsx: the file cannot be read as xlsx" in expand(BOTH, content="site,id\n", name="r.xlsx").error
    assert "the file is .xls, not CSV" in expand(BOTH, content=b"\xd0\xcf\x11\xe0\0", name="r.xls").error


def test_a_workbook_that_would_fill_the_memory_is_refused(expand, monkeypatch):
    assert "the sheets span more" in expand(BOTH, *saved(TABLE, change=lambda b: b["S1"].cell(10**6, 16384, 1))).error
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100)
    assert "unpacks to more than the limit" in expand(BOTH, *saved(TABLE)).error


def test_the_extra_is_named_if_it_is_absent(expand, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    monkeypatch.delitem(sys.modules, "stampmill.io.read.excel", raising=False)
    assert "stampmill[excel]" in expand(BOTH, *saved(TABLE)).error


def test_a_repeated_header_is_skipped(expand):
    assert expand(BOTH, *saved([*TABLE, *TABLE])).lines == CLEAN * 2
    assert expand(BOTH, *saved([*TABLE, ["Site", "Id"]])).lines == [*CLEAN, "Site/Id"]
    assert "line 4: the row repeats the header in another order" in expand(BOTH, *saved([*TABLE, ["id", "site"]])).error


def test_subtotals_are_not_read_as_records(expand):
    rows = [*TABLE, ["North Total", 8], ["rome", 2], ["South Total", 2], ["Grand Total", 10]]
    assert "line 4, value 'North Total'" in expand(BOTH, *saved(rows)).error
    assert expand(BOTH, "--totals-row", "skip", *saved(rows)).lines == [*CLEAN, "rome/2"]


def test_a_format_of_zeros_pads_a_whole_number(expand):
    cells = [(7, "000"), (1234, "000"), (-7, "000"), (21341, r"00000\-0000"), (7, "0.00"), (7.5, "000"), (7, "#,##0")]

    def with_formats(book):
        for row, (_, format) in enumerate(cells, 2):
            book["S2"].cell(row, 3).number_format = format

    rows = [[None, "site", "id"], *([None, 1, value] for value, _ in cells)]
    outcome = expand("@{site}@ @{id}@", *saved([["other"]], rows, change=with_formats))
    assert outcome.lines == ["1 007", "1 1234", "1 -007", "1 00002-1341", "1 7", "1 7.5", "1 7"]
