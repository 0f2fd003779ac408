"""A new job format gets every command, and masking, with no code of its own for them."""

import pickle
from pathlib import Path

import pytest

import stampmill
from command_line import command, in_a_scratch_folder
from stampmill import dialects
from toy_jobs import TOY

__all__ = ["command", "in_a_scratch_folder"]

JOB = """\
var db_password = hunter2
setting cron = 0 2 * * *
setting ftp_password = swordfish
setting source = jdbc:x://host?password=swordfish
value url = jdbc:mysql://etl:{db_password}@db/orders
value login = -u etl {db_password} {at:%Y-%m-%d}
value password = opensesame
input raw = raw/{at:%Y%m%d}
output clean = clean/{at:%Y%m%d}
"""
PASSWORDS = ("hunter2", "swordfish", "opensesame", "letmein")


@pytest.fixture
def run(command, monkeypatch, engine):
    """Gives a command's status and output, which must hold no password."""
    monkeypatch.setitem(dialects.registry(), "toy", TOY)
    Path("old.toy").write_text(JOB)

    def run(*arguments, **more):
        outcome = command(*arguments, "--engine", engine, **more)
        output = outcome.data.decode()
        assert not [password for password in PASSWORDS if password in output + outcome.err]
        return outcome.status, output

    return run


def test_plan(run):
    assert run("plan", "old.toy", "--to", "2024-03-02", "--output-format", "csv") == (
        0,
        "at,url,login,password,raw,clean\n"
        "2024-03-01T02:00:00,jdbc:mysql://etl:********@db/orders,-u etl ******** 2024-03-01,********,"
        "raw/20240301,clean/20240301\n",
    )


def test_the_passwords_are_there_to_be_shown(run, command):
    assert (
        "-u etl hunter2 2024-03-01,opensesame"
        in command("plan", "old.toy", "--show-secrets", "--output-format", "csv").out
    )


def test_check(run):
    Path("old.toy").write_text(JOB.replace("%Y-%m-%d", "%Y-%M-%d"))
    status, output = run("check", ".")
    assert status == 1
    assert "minute-for-month" in output
    assert "old.toy, line 6" in output


def test_explain(run):
    status, output = run("explain", "old.toy", "--at", "2024-03-01T02:00")
    assert status == 0
    for line in ("db_password = ********", "ftp_password: ********", "cron: 0 2 * * *", "clean/20240301"):
        assert line in output


def test_diff_tells_that_a_password_changed_and_not_to_what(run):
    Path("new.toy").write_text(JOB.replace("hunter2", "letmein").replace("clean/", "tidy/"))
    status, output = run("diff", "old.toy", "new.toy")
    assert status == 1
    for line in ("url", "login", "tidy/20240301"):
        assert line in output


def test_missing(run):
    listing = b"raw/20240301/a\nraw/20240302/a\nclean/20240301/a\n"
    assert run("missing", "old.toy", "--listing", "-", "--output-format", "csv", stdin=listing) == (
        1,
        "at,state,waiting_for,path\n"
        "2024-03-01T02:00:00,done,,\n"
        "2024-03-02T02:00:00,ready,,clean/20240302\n"
        "2024-03-03T02:00:00,waiting,raw,raw/20240303\n",
    )


def test_a_variable_that_is_a_password_in_one_value_is_masked_in_all(run):
    lines = "var word = letmein\nvalue a = mysql -p{word}\nvalue b = {word}\nvalue c = {db_password.upper()}\n"
    Path("old.toy").write_text(JOB + lines)
    assert '"a":"mysql -p********","b":"********","c":"********"' in run("plan", "old.toy")[1]


def test_a_pickle_holds_no_password(run):
    job = stampmill.load_job("old.toy")
    stored = pickle.dumps(job)
    assert not [password for password in PASSWORDS if password.encode() in stored]
    assert pickle.loads(stored).plan() == job.plan()


@pytest.mark.parametrize("line", ["password = a{hunter2(", "a = {int(db_password)}", "a = mysql -phunter2 {at:%F"])
def test_an_error_quotes_no_password(run, line):
    Path("old.toy").write_text(f"{JOB}value {line}")
    with pytest.raises(stampmill.TemplateError, match="line 10") as caught:
        stampmill.load_job("old.toy")
    assert "hunter2" not in str(caught.value)
    assert b"hunter2" not in pickle.dumps(caught.value)
