"""What shows only in a process of its own: signals, pipes, terminals and imports."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

pty = pytest.importorskip("pty", reason="these need POSIX")
resource = pytest.importorskip("resource", reason="these need POSIX")

COMMAND = [sys.executable, "-m", "stampmill"]
ENDLESS = ["expand", '@{dateformat("HH:mm:ss")}@', "--from", "2000-01-01", "--to", "9000-01-01", "--every", "1s"]


def on_a_terminal(*arguments, until=None):
    master, slave = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "60"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=slave, stderr=slave, env=environment) as process:
        os.close(slave)
        shown = b""
        with suppress(OSError):
            while data := os.read(master, 1 << 16):
                shown += data
                if until and until in shown:
                    process.terminate()
    os.close(master)
    return shown.decode().replace("\r\n", "\n")


def imported_by(*arguments):
    code = "import sys, stampmill.cli\ntry: stampmill.cli.main()\nfinally: print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


@pytest.mark.parametrize("text", ['/d/@{dateformat("yyyy")}@', "/d/{at:%F}"])
def test_render_loads_only_what_one_text_needs(text):
    """Most of its time is imports. To use one of these, import it inside the function that needs it."""
    modules = imported_by("render", text, "--tz", "Europe/Berlin")
    libraries = {"pyarrow", "rich", "jinja2", "regex", "dateutil", "tomllib", "importlib.resources", "xml", "logging"}
    own = {"job", "folder_check", "io.read", "io.lake", "migrate", "explain", "schedules.cron", "engine.assembly"}
    assert not modules & {*libraries, *(f"stampmill.{name}" for name in own)}
    assert sum(name.startswith("stampmill") for name in modules) <= 150


def test_heavy_modules_stay_out():
    Path("r.csv").write_text("a,b\n1,\n")
    modules = imported_by("expand", "@{b}@", "--records", "r.csv", "--on-null", "empty")
    assert modules & {"pyarrow", "rich", "pandas", "numpy"} == {"pyarrow"}
    assert "pyarrow.compute" not in imported_by("expand", "@{a}@", "--records", "r.csv")


def test_head_ends_it_quietly():
    with subprocess.Popen([*COMMAND, *ENDLESS], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"00:00:00\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_earlier_file_and_no_other(stop):
    Path("o.txt").write_text("earlier")
    command = [*COMMAND, "expand", "@{a}@", "--records", "-", "-o", "o.txt"]
    heed = {"preexec_fn": lambda: signal.signal(stop, signal.SIG_DFL)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **heed) as process:
        process.stdin.write(b"a\n" + (b"x" * 999 + b"\n") * 5000)
        process.stdin.flush()
        while len(os.listdir()) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert (process.wait(30), process.stderr.read()) == (-stop, b"")
    assert {name: Path(name).read_text() for name in os.listdir()} == {"o.txt": "earlier"}


@pytest.mark.parametrize("name", ["o.txt", "o.parquet"])
def test_a_full_disk_leaves_the_earlier_file_and_no_other(name):
    Path(name).write_text("earlier")
    done = subprocess.run(
        [*COMMAND, *ENDLESS, "-o", name],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (done.returncode, done.stderr) == (1, f"error: {name}: cannot write: File too large\n")
    assert {name: Path(name).read_text() for name in os.listdir()} == {name: "earlier"}


def test_a_name_that_is_not_utf8_is_still_a_file():
    done = subprocess.run([*COMMAND, "expand", "@{x}@", "--records", b"\xff.csv"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "error: \\udcff.csv: cannot read the file: No such file or directory\n",
    )


def test_a_terminal_gets_a_table_with_no_markup_or_control_codes():
    Path("r.csv").write_text("a,b\n[red]x[/red] :smile:,\n\x1b]0;title\x07,1\n")
    shown = on_a_terminal("expand", "@{b}@", "--records", "r.csv", "--keep", "a")
    assert re.sub(r"\x1b\[\d+m", "", shown).splitlines() == [
        "a                      text",
        "───────────────────────────",
        "[red]x[/red] :smile:   null",
        "\\x1b]0;title\\x07       1",
        "1 row with a null result (row 1): written as null",
    ]
    assert on_a_terminal("expand", "@{a}@", "--records", "r.csv", "--escape", "none").endswith("\\x1b]0;title\\x07\n")


def test_a_long_table_is_cut_short_and_says_so(command):
    outcome = command(*ENDLESS, "--format", "table")
    assert len(outcome.lines) == 1002
    assert "the first 1,000 rows" in outcome.err


def test_long_work_shows_progress_on_a_terminal():
    shown = on_a_terminal(*ENDLESS, "-o", os.devnull, until=b"a second")
    assert re.search(r"[\d,]+ rows, [\d,]+ a second", shown)
    assert "\x1b[?25h" in shown  # the cursor is back


def test_pyarrow_reads_a_zoned_timestamp_while_pandas_is_kept_out():
    program = """
import sys
from stampmill import cli
sys.meta_path.insert(0, cli._UnusedModules())
import pyarrow as pa
from stampmill.arrow_compat import arange
print(arange(0, 1).view(pa.timestamp("ms", "UTC"))[0].as_py(), {"numpy", "pandas"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1970-01-01 00:00:00+00:00 set()\n", "")
