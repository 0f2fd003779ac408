"""Totals, notes and repeated headers, which CSV and Excel judge alike, at any size and place."""

import csv
import io
import random
from pathlib import Path

import openpyxl
import pytest

from stampmill.records import extension

HEAD = "name,n,m\n"
TABLE = "city,shop_id\nZürich,007\nNA,1.50\n"
CLEAN = ["Zürich/007", "NA/1.50"]


@pytest.fixture(params=["csv", "small blocks", "no kernels", "xlsx"])
def read(request, command, small_blocks, monkeypatch):
    """Runs `expand` on the rows of a CSV text, and gives the first column."""
    small_blocks(8 if request.param == "small blocks" else 1 << 20)
    if request.param == "no kernels":
        monkeypatch.setattr(extension, "has_extension", lambda: False)

    def read(content, *options):
        Path(name := "r.csv").write_bytes(content.encode())
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for row in csv.reader(io.StringIO(content, newline=None)):
                book.active.append([cell or None for cell in row])
            book.save(name := "r.xlsx")
        return command("expand", "{name or '-'}", "--escape", "none", "--records", name, *options)

    return read


@pytest.mark.parametrize(
    "row",
    [
        "Total,7,",
        "TOTALS:,,",
        'Grand total,"1,007.50",(3)',
        '"East, West Subtotal",-1e3,.5',
        "Sub-total\xa0:,$5,12 %",
        ",sums,1",
        " Sum ,1",
    ],
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_row_of_totals_is_refused_until_it_is_settled(read, row, place):
    rows = ["a,1,2", "b,3,4"]
    content = HEAD + "\n".join([*rows[:place], row, *rows[place:]]) + "\n"
    assert f"line {place + 2}" in (error := read(content).error)
    assert "seems to hold totals" in error
    skipped = read(content, "--totals-row", "skip")
    assert skipped.lines == ["a", "b"]
    assert f"skipped totals on line {place + 2}\n" in skipped.err


def test_totals_can_be_kept_and_are_counted(read):
    content = HEAD + "a,1,2\nEast Total,1,2\n\nb,1,2\nTotal,2,4\n"
    assert read(content, "--totals-row", "keep").lines == ["a", "East Total", "b", "Total"]
    assert "skipped totals on line 3 and 1 later line" in read(content, "--totals-row", "skip").err


@pytest.mark.parametrize(
    "row", ["Total Recall,1,2", "Total,FR,2", "Checksum,1,2", "db.total,1,2", "Total,2024-03-01,", "7,Total,1"]
)
@pytest.mark.parametrize("options", [(), ("--totals-row", "skip")])
def test_other_rows_are_records(read, row, options):
    assert read(f"{HEAD}a,1,2\n{row}\n", *options).lines == ["a", row.split(",")[0]]


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        (",,\nSource: the census,,\n", 4),
        ("\nNotes:\n\nrevised\n\n", 4),
        ("\n\n,Bern,", 5),
        ('\n"a, b\nc, d"\n', 4),
        ("\n" + "note\n" * 300, 4),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_last_rows_of_one_cell_below_a_blank_row_are_notes(read, notes, line, line_end):
    content = f"{HEAD}a,1,2\n{notes}".replace("\n", line_end)
    assert f"line {line}" in (error := read(content).error)
    assert "seems to be a note" in error
    assert read(content, "--totals-row", "skip").lines == ["a"]


def test_other_rows_of_one_cell_are_records(read):
    assert read(f"{HEAD}a,1,2\nb,,\n\n").lines == ["a", "b"]
    assert read(f"{HEAD}a,1,2\n\nb,,\nc,,\nd,1,\ne,,\n").lines == list("abcde")
    assert read(f"{HEAD}a,,\n\nb,,\n", "--totals-row", "skip").lines == ["a"]
    assert read(f"{HEAD}a,,\n\nb,,\n", "--totals-row", "keep").lines == ["a", "b"]
    assert read("name\na\nTotal\n").lines == ["a", "Total"]


def test_only_an_exact_copy_of_the_header_is_skipped(read):
    outcome = read(f'{HEAD}a,1,2\n{HEAD}Name,N,M\n"name", n,m,\nname,n,n\nname,n,\n{HEAD}')
    assert outcome.lines == ["a", "Name", "name", "name"]
    assert "skipped a repeat of the header on line 3 and 2 later lines" in outcome.err


@pytest.mark.parametrize(
    ("content", "words"), [(f"{HEAD}a,1,2\nm,name,n\n", "another order"), ("name\na\nname\n", "may be a record")]
)
def test_a_repeated_header_that_cannot_be_skipped_is_refused(read, content, words):
    assert "line 3" in (error := read(content).error)
    assert words in error
    assert len(read(content, "--keep-repeated-header").lines) == 2


@pytest.mark.parametrize("block", [16, 1 << 20])
@pytest.mark.parametrize("part", [TABLE, "\ufeff" + TABLE.replace("\n", "\r\n"), '\ufeff"city","shop_id"' + TABLE[12:]])
def test_files_that_were_joined_give_only_their_records(expand, small_blocks, part, block):
    small_blocks(block)
    outcome = expand("{city}/{shop_id}", content=(part * 3).encode())
    assert outcome.lines == CLEAN * 3
    assert "skipped a repeat of the header on line 4 and 1 later line" in outcome.err
    assert "line 7, row 5" in expand("{city}/{shop_id}", content=(part * 2 + "..,1\n").encode()).error


def test_lines_within_a_cell_are_no_rows(expand):
    content = 'a,b\n1,"x\na,b\nTotal,1\n\ny"\n2,"z\n\nnote"'
    assert expand("{a}", content=content).lines == ["1", "2"]


def test_a_column_that_nothing_reads_need_not_be_utf_8(expand):
    assert expand("{b}", content="a,b\nZürich,1\n\né,2\n".encode("cp1252")).lines == ["1", "2"]


@pytest.mark.parametrize("seed", range(8))
def test_the_kernel_lets_no_stray_row_pass(command, monkeypatch, seed):
    pick = random.Random(seed).choice
    cells = [
        "",
        " ",
        '""',
        "1",
        "x",
        "a",
        '"a"',
        'b"',
        '"b"""',
        '"x,\ny Sum"',
        "x total:",
        '"x, Sums"',
        '5"',
        "\ufeffa",
    ]
    for _ in range(40):
        row = f"{pick(cells)},{pick(cells)}"
        Path("r.csv").write_bytes(pick(["\n", "\r\n", "\r"]).join(['a,b"', "p,q", row, "r,s"]).encode())
        outcomes = []
        for has_extension in (extension.has_extension, lambda: False):
            with monkeypatch.context() as patch:
                patch.setattr(extension, "has_extension", has_extension)
                arguments = "--escape", "none", "--records", "r.csv", "--engine", "python"
                outcomes.append(command("expand", "{a or '-'}", *arguments))
        assert outcomes[0] == outcomes[1], row
