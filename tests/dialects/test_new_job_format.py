"""A job format that says nothing of passwords still keeps them out of every command's output."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest

import stampmill
from stampmill import dialects
from stampmill.cli import run
from stampmill.dialects.common.dialect import Dialect, FilePattern, JobFormat
from stampmill.dialects.common.sources import read_source
from stampmill.errors import Source
from stampmill.jobs.model import JobFile, JobPart, Paths, Setting

pytestmark = pytest.mark.filterwarnings("ignore::stampmill.MaskingWarning")


def load_toy(path, settings):
    """Each line is `KIND NAME VALUE`."""
    variables, templates, outputs, own = {}, {}, {}, {}
    for number, line in enumerate(read_source(path).text.splitlines(), 1):
        kind, name, value = line.split(" ", 2)
        if kind == "var":
            variables[name] = value
        elif kind == "setting":
            own[name] = Setting(value, value)
        else:
            with_variables = replace(settings, vars=variables | settings.vars)
            templates[name] = dialects.parse_in_job(Source(value, str(path), number), "python", with_variables, name)
        if kind == "output":
            outputs[name] = Paths(name)
    schedule = stampmill.schedule("2024-03-01", "2024-03-03", every="1d")
    return JobFile((JobPart("toy", templates, schedule, outputs=outputs, settings=own),), files=(str(path),))


JOB = """\
var db_password hunter2
var word hunter2
setting api_token hunter2
setting url jdbc:x://host?password=hunter2
template login etl/{db_password.upper()}
template command mysql -p{word} -e "select '{at:%Y-%M-%d}'"
template again {word}
template password hunter2
output table sftp://etl:hunter2@host/orders/{at:%F}
output copy /copies/{at:%F}
"""


@pytest.fixture(autouse=True)
def _toy(monkeypatch, tmp_path):
    jobs = JobFormat(load_toy, "a toy", (FilePattern("*.toy"),), suffixes=(".toy",))
    toy = Dialect("toy", dialects.named("python").parse, jobs)
    monkeypatch.setitem(dialects.registry(), "toy", toy)
    monkeypatch.chdir(tmp_path)
    Path("old.toy").write_text(JOB)
    Path("new.toy").write_text(JOB.replace("hunter2", "hunter3"))
    Path("listing.txt").write_text("/copies/2024-03-01/part-0\n")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("plan old.toy", "sftp://etl:********@host/orders/2024-03-02"),
        ("check old.toy", "minute-for-month"),
        ("explain old.toy", "/copies/"),
        ("diff old.toy new.toy", "again"),
        ("missing old.toy --listing listing.txt", "2024-03-02"),
    ],
)
def test_each_command_works_and_masks(capfd, command, expected):
    run(command.split())
    output = "".join(capfd.readouterr())
    assert expected in output
    assert "hunter" not in output.lower()


def test_the_passwords_are_there_when_asked_for():
    job = stampmill.load_job("old.toy", show_secrets=True)
    assert job.render(at="2024-03-01")["login"] == "etl/HUNTER2"


def test_a_pickle_holds_no_password():
    job = stampmill.load_job("old.toy")
    assert b"hunter" not in pickle.dumps(job).lower()
    assert pickle.loads(pickle.dumps(job)).plan() == job.plan()


@pytest.mark.parametrize(
    "line",
    ["template password a{hunter2(", "template a {int(db_password)}", "template a mysql -phunter2 {at:%F"],
)
def test_an_error_quotes_no_password(line):
    Path("old.toy").write_text(f"var db_password hunter2\n{line}")
    with pytest.raises(stampmill.TemplateError, match="line 2") as caught:
        stampmill.load_job("old.toy")
    assert "hunter" not in str(caught.value)
    assert b"hunter" not in pickle.dumps(caught.value)
