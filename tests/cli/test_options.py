import re
import shlex
import shutil
from pathlib import Path

import pytest

from stampmill.cli.commands import COMMANDS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "arguments",
    [
        ("render", "-f", "a.sql", "-f", "b.sql"),
        ("explain", "-f", "a.sql", "--file", "b.sql"),
        ("expand", "@{x}@", "-D", "x=1", "-o", "a.txt", "-o", "b.txt"),
        ("expand", "@{x}@", "-D", "x=1", "--tz", "UTC", "--tz", "Asia/Tokyo"),
        ("expand", "@{x}@", "--records", "-", "--records", "-"),
        ("plan", "j.job", "--from", "2024-01-01", "--from", "2024-02-01"),
    ],
)
def test_a_second_value_of_a_single_option_is_bad_usage(command, arguments):
    outcome = command(*arguments)
    assert (outcome.status, outcome.data) == (2, b"")
    assert "is given twice" in outcome.err
    assert not list(Path().iterdir())


def test_the_same_value_twice_is_no_contradiction(command):
    assert command("render", "@{x}@", "-D", "x=1", "--tz", "UTC", "--tz", "UTC").out == "1\n"


def test_options_that_make_a_list_accumulate(command, expand):
    assert command("render", "A = @a, B = @b", "-u", "a=1", "-u", "b=2").out == "A = 1, B = 2\n"
    lists = ("--keep", "a", "--keep", "b", "--trusted", "a", "--trusted", "b", "--output-format", "tsv")
    lines = expand("select @{a}@ @{b}@", *lists, "--delimiter", ";", content="a;b\nx, y;from t\n").lines
    assert lines == ["a\tb\ttext", "x, y\tfrom t\tselect x, y from t"]


@pytest.mark.parametrize("name", [None, *COMMANDS])
def test_help_ends_with_an_example_that_works(command, name):
    shutil.copytree(EXAMPLES, "examples")
    before, example = command(*filter(None, [name, "--help"])).out.split("\nExample:\n")
    program, *arguments = shlex.split(example.replace("\\\n", ""))
    outcome = command(*arguments)
    assert (program, arguments[0]) == ("stampmill", name or "expand")
    assert "wrote 5 rows" in outcome.err if name == "write" else outcome.data
    has_something_to_find = name in ("check", "diff", "missing", "upgrade-airflow")
    assert outcome.status == (1 if has_something_to_find else 0)
    of_converters = {"to-airflow": {"For the dialect oozie:", "Output:"}, "upgrade-airflow": {"Safety:", "Output:"}}
    own_sections = of_converters.get(name, {"Templates:", "Safety:"})
    assert name is None or {"Time:", "Variables:", *own_sections} <= set(before.splitlines())


def test_a_delimiter_applies_to_the_delimited_files_among_several(command, tmp_path):
    (tmp_path / "a.csv").write_text("x|y\n1|2\n")
    (tmp_path / "b.jsonl").write_text('{"x": "3", "y": "4"}\n')
    files = ("--records", str(tmp_path / "a.csv"), "--records", str(tmp_path / "b.jsonl"))
    assert command("expand", "@{y}@", *files, "--delimiter", "|").data == b"2\n4\n"
    assert command("expand", "@{y}@", *files[2:], "--delimiter", "|").status == 2


def test_records_takes_the_files_that_a_shell_lists(command):
    for name in "abc":
        Path(f"{name}.csv").write_text(f"x\n{name}\n")
    assert command("expand", "/{x}", "--records", "a.csv", "b.csv", "c.csv").lines == ["/a", "/b", "/c"]
    assert command("expand", "--records", "a.csv", "b.csv", "/{x}.csv").lines == ["/a.csv", "/b.csv"]


VERSION = "--airflow-version"
OOZIE, TPT = ["--config", "--app", "--workflow"], ["--global-vars", "--local-vars", "--command-line"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("render", {"airflow": ["--interval", VERSION], "tpt": TPT}),
        ("write", {"airflow": ["--interval", VERSION]}),
        ("plan", {"python": ["--env"], "airflow": [VERSION], "oozie": OOZIE}),
        ("explain", {"python": ["--env"], "airflow": ["--interval", VERSION], "oozie": OOZIE, "tpt": TPT}),
    ],
)
def test_help_lists_the_options_of_each_dialect_that_the_command_reads(command, name, expected):
    sections = re.findall(r"^For the dialect (\w+):\n(.*?)\n\n", command(name, "--help").out, re.MULTILINE | re.DOTALL)
    flags = {dialect: re.findall(r"^  (?:-\w+, )?(--[\w-]+)", text, re.MULTILINE) for dialect, text in sections}
    assert flags == expected
