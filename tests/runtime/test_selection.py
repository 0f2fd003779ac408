"""`where` chooses records, and every row keeps its own number."""

import pickle
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import stampmill
from command_line import command, in_a_scratch_folder
from stampmill.runtime import selection

__all__ = ["command", "in_a_scratch_folder"]

ROWS = [{"x": "..", "on": "n"}, {"x": "a", "on": "y"}, {"x": "b", "on": "n"}, {"x": "c", "on": "y"}]
BAD = [*ROWS, {"x": "..", "on": "y"}]
ON = "on == 'y'"
DAYS = stampmill.schedule("2024-01-01", "2024-01-03", every="1d")


@pytest.mark.parametrize("form", [list, iter, pa.Table.from_pylist, pl.DataFrame, pl.LazyFrame])
def test_any_records_can_be_chosen_among(compile, form):
    assert compile("/{x}/").expand(form(ROWS), where=ON).to_pylist() == ["/a/", "/c/"]


def test_every_method_takes_it(compile, engine):
    path = compile("/{x}/")
    assert [text for chunk in path.stream(ROWS, where=ON) for text in chunk.to_pylist()] == ["/a/", "/c/"]
    assert [text for text, _ in path.partition(ROWS, where=ON)] == ["/a/", "/c/"]
    assert path.missing(ROWS, listing=["/a/f"], where=ON)["x"].to_pylist() == ["c"]
    assert path.diff(compile("/{x}"), records=ROWS, where=ON)["row"].to_pylist() == [2, 4]
    assert path.diff(compile("/{x}"), records=ROWS, at=DAYS, where=ON)["row"].to_pylist() == [2, 4, 2, 4]
    assert (path.check(ROWS, where=ON), "row 5" in path.check(BAD, where=ON)[0].message) == ([], True)
    assert stampmill.Job({"p": path}).expand(ROWS, keep="x", where=ON)["x"].to_pylist() == ["a", "c"]
    own = {"t": ["{on}", "{on}!"], "on": ["n", "y"]}
    assert stampmill.expand_column(own, "t", where=ON, engine=engine).to_pylist() == ["y!"]


def test_a_write_leaves_records_out_and_numbers_its_rejects(compile):
    with pytest.warns(UserWarning, match="rejected 1 row"):
        files = compile("lake/{x}", escape="guard").write(BAD, where=ON, rejects="bad.csv")
    assert files["partition"].to_pylist() == ["lake/a", "lake/c"]
    assert Path("bad.csv").read_text().splitlines()[1].startswith("..,y,5,")


def test_the_instants_stay_with_their_records(compile):
    days = [f"2024-01-0{day}" for day in (1, 2, 3, 4)]
    assert compile("{x}{at.day}").expand(ROWS, days, where=f"{ON} and at.day > 2").to_pylist() == ["c4"]
    assert compile("{x}{at.day}").expand(ROWS, DAYS, where=ON).to_pylist() == ["a1", "c1", "a2", "c2"]
    for wrong in days[:3], days * 2:
        with pytest.raises(stampmill.DataError, match="instants"):
            compile("{x}{at.day}").expand(ROWS, wrong, where=ON)


@pytest.mark.parametrize("at", [None, DAYS])
@pytest.mark.parametrize(("where", "row"), [(ON, 5), (f"{ON} and (x == 'a' or int(x))", 4)])
def test_an_error_has_the_records_own_number(compile, at, where, row):
    batches = [pa.RecordBatch.from_pylist([each]) for each in BAD]
    with pytest.raises(stampmill.DataError) as raised:
        compile("/{x}/").expand(batches, at, where=where)
    assert raised.value.row == row


def test_a_stream_forgets_old_numbers_and_still_knows_the_latest(compile, monkeypatch):
    monkeypatch.setattr(selection, "_ROWS_UNDER_WAY", 4)
    batches = [pa.RecordBatch.from_pylist(rows) for rows in [*[ROWS] * 50, BAD]]
    with pytest.raises(stampmill.DataError, match="row 205"):
        list(compile("/{x}/").stream(batches, where=ON, threads=1))


def test_it_warns_of_null_cells_and_of_keeping_nothing(compile):
    with pytest.warns(UserWarning, match="left out 1 record"):
        assert compile("{x}").expand({"x": ["a", "b"], "on": ["y", None]}, where="on.lower() != 'n'").to_pylist() == [
            "a"
        ]
    with pytest.warns(UserWarning, match="none of 4 records"):
        assert compile("{x}").expand(ROWS, where="on == 'Y'").to_pylist() == []


@pytest.mark.parametrize(
    ("records", "at", "where", "words"),
    [
        (ROWS, None, "on = 'y'", "compare with =="),
        (ROWS, None, "no == 1", "'no' is not defined"),
        (ROWS, None, ["on"], "as text"),
        (ROWS, DAYS, "at.day == 1", "cannot read at"),
        (None, DAYS, ON, "there are none"),
    ],
)
def test_refusals(compile, records, at, where, words):
    with pytest.raises(stampmill.Error, match=words):
        compile("a{1}", "python").expand(records, at, where=where)


def test_the_command_names_the_line_of_a_kept_row(command, engine):
    Path("t.csv").write_text("X,On\n..,n\na,y\n\n..,y\n")
    arguments = "/{x}/", "--records", "t.csv", "--where", "on == wanted", "-D", "wanted=y", "--engine", engine
    assert "t.csv, line 5, row 3" in command("expand", *arguments).error
    assert b"row 3" in command("check", *arguments).data
    assert command("expand", *arguments, "--rejects", "bad.csv").lines == ["/a/"]
    assert "..,y,3," in Path("bad.csv").read_text()


def test_a_misspelt_column_is_named_with_the_one_that_was_meant(command):
    Path("r.csv").write_text("x,enabled\na,y\n")
    assert "did you mean 'enabled'" in command("expand", "{x}", "--records", "r.csv", "--where", "enabld == 'y'").error


def test_it_sees_the_variables_of_its_own_template(compile):
    for wanted in "a", "c":
        assert compile("{x}", vars={"wanted": wanted}).expand(ROWS, where="x == wanted").to_pylist() == [wanted]


def test_an_unused_variable_stays_out_of_a_pickle(compile):
    assert b"Hunter2" not in pickle.dumps(compile("{x}", vars={"password": "Hunter2"}))
