import json
import os
from pathlib import Path

import pytest

from stampmill.io.write.destinations import Draft


def tree():
    return {str(path): path.is_file() and path.read_text() for path in Path().rglob("*") if path.name != "r.csv"}


def test_each_row_gets_a_file(expand):
    outcome = expand("MAP ?t;", "-d", "goldengate", "--each-to", "out/@{db}@/@{t}@.prm", content="db,t\nx,a\ny,b\n")
    assert (outcome.out, outcome.err) == ("", "wrote 2 files\n")
    assert {name: text for name, text in tree().items() if text} == {
        "out/x/a.prm": "MAP a;\n",
        "out/y/b.prm": "MAP b;\n",
    }


def test_a_schedule_names_files_too(expand):
    days = ["--from", "2024-01-01", "--to", "2024-01-03", "--every", "1d"]
    assert expand('@{dateformat("EEE")}@', *days, "--each-to", '@{dateformat("dd")}@').status == 0
    assert tree() == {"01": "Mon\n", "02": "Tue\n"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a b a", "line 4, row 3, value 'out/a': row 1 has the same path"),
        ("a b A", "row 1 has 'out/a', which is or can be the same file"),
        ("\xe9 e\u0301", "can be the same file"),
        ("a ./a", "can be the same file"),
        ("a a/b", "needs a folder where row 1 has the file 'out/a'"),
        ("a/b a", "row 1 needs this as a folder"),
        ("a ../b", "leaves the folder 'out'"),
        ("a b/", "not that of a file"),
        ("a " + "n" * 300, "File name too long"),
    ],
)
def test_nothing_is_written_if_one_path_is_wrong(expand, names, message):
    content = "\n".join(["name", *names.split()])
    assert message in expand("x", "--each-to", "out/@{name}@", "--escape", "none", content=content).error
    assert tree() == {}


def test_a_path_cannot_leave_by_a_link_or_from_the_root(expand, tmp_path):
    Path("out").mkdir()
    Path("away").mkdir()
    Path("out/link").symlink_to("../away")
    Path("out/dangling").symlink_to("../away/new")
    for name in ("link/a", "dangling"):
        assert "leaves the folder" in expand("x", "--each-to", "out/@{n}@", "--force", content=f"n\n{name}").error
    os.chdir("out")
    assert "leaves the folder '.'" in expand("x", "--each-to", "@{n}@", content=f"n\n{tmp_path}/away/a").error
    assert os.listdir("../away") == []


def test_force_replaces_a_file_but_never_an_input(expand):
    Path("b").write_text("earlier")
    assert "give --force" in expand("x", "--each-to", "@{n}@", content="n\na\nb\n").error
    assert "would replace an input" in expand("x", "--each-to", "@{n}@", "--force", content="n\nb\nr.csv\n").error
    assert tree() == {"b": "earlier"}
    assert expand("x", "--each-to", "@{n}@", "--force", content="n\na\nb\n").status == 0
    assert tree() == {"a": "x\n", "b": "x\n"}


def test_a_null_row_stops_it_or_is_skipped(expand):
    arguments, content = ["@{a}@", "--each-to", "@{n}@"], "n,a\np,1\nq,\n"
    assert "row 2, column 'a'" in expand(*arguments, content=content).error
    assert expand(*arguments, "--on-null", "skip", content=content).status == 0
    assert tree() == {"p": "1\n"}


def test_a_disk_that_fills_leaves_nothing(expand, monkeypatch):
    def open_until_full(draft, open=Draft.open):
        if draft.path.endswith("b"):
            raise OSError(28, "No space left on device")
        return open(draft)

    monkeypatch.setattr(Draft, "open", open_until_full)
    assert "No space left" in expand("x", "--each-to", "out/@{n}@/@{n}@", content="n\na\nb\n").error
    assert tree() == {}


def test_a_path_in_another_dialect_is_refused(expand):
    error = expand("${a}", "-d", "cdm", "--each-to", "out/${a}.sql", content="a\nx\n").error
    assert "out/{table}.sql" in error
    assert not Path("out").exists()


def test_check_judges_the_path_too(command):
    done = command("check", "-d", "cdm", "${a}", "--each-to", 'out/@{dateformat("YYYYMMdd")}@.sql', "--force")
    assert done.status == 1
    assert b"week-year" in done.data


NULLS = "t,n,a\n{a},p,1\n{a},q,\n{a},,3\n{a:d},s,x\n{a},..,5\n"
either_source = pytest.mark.parametrize("template", [("{a}",), ("--template-column", "t")])


@either_source
def test_a_null_text_can_be_empty_but_a_null_path_cannot(expand, template):
    arguments = [*template, "--each-to", "out/{n}", "--on-null", "empty"]
    error = expand(*arguments, content=NULLS.partition("{a:d}")[0]).error
    assert "row 3, column 'n'" in error
    assert "--on-null empty" not in error
    assert expand(*arguments, content=NULLS.partition("{a},,")[0]).status == 0
    assert tree() == {"out": False, "out/p": "1\n", "out/q": ""}


def test_a_template_column_and_its_path_share_the_file_of_rejects(expand, small_blocks):
    small_blocks(8)
    arguments = ["--template-column", "t", "--each-to", "out/{n}", "--on-null", "empty", "--rejects", "bad.jsonl"]
    assert expand(*arguments, content=NULLS).status == 0
    rejects = list(map(json.loads, Path("bad.jsonl").read_text().splitlines()))
    reasons = [(row["reject_row"], row["reject_reason"][:10]) for row in rejects]
    assert reasons == [(3, "column 'n'"), (4, "column 'a'"), (5, "column 'n'")]
    assert sorted(os.listdir("out")) == ["p", "q"]


@either_source
def test_a_wrong_path_names_its_row_after_a_skipped_one(expand, small_blocks, template):
    small_blocks(8)
    arguments = [*template, "--each-to", "out/{n}", "--on-null", "skip"]
    assert "row 3, value 'out/p': row 1 has" in expand(*arguments, content="t,n,a\n{a},p,1\n{a},q,\n{a},p,3\n").error
    assert "row 3, column 'n'" in expand(*arguments, content="t,n,a\n{a},p,1\n{a},q,\n{a},..,3\n").error


def test_a_faulty_header_is_not_taken_for_the_text_of_the_named_dialect(expand):
    arguments = ["MAP ?t;", "-d", "goldengate", "--each-to", "out", "--group", "--header"]
    assert "in '--header'" in expand(*arguments, "REPLICAT {t.nope()}", content="t\na\n").error
    assert expand(*arguments, "-- ${HOME}", content="t\na\n").status == 0
    assert tree() == {"out": "-- ${HOME}\nMAP a;\n"}
