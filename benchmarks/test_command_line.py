"""Whole processes: CSV or JSON Lines to a text file beside the peers, and peak memory as the rows grow tenfold."""

import filecmp
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow.csv
import pytest

from workloads import TEMPLATES, TWINS, ZONE, text_records

ROWS = 10_000_000
JSON_ROWS = 2_000_000
CLICKHOUSE_ROWS = 5_000_000
PEERS = Path(__file__).with_name("peers.py")
# A process inherits its parent's peak memory, so a small one in between starts the one that is measured.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit, file=sys.stderr)
"""
STREAM = f"""
import sys, datetime, stampmill
start, rows = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC), int(sys.argv[1])
seconds = stampmill.schedule(start, start + datetime.timedelta(seconds=rows), every="1s")
assert sum(map(len, stampmill.compile({TEMPLATES["sql"]!r}, tz={ZONE!r}).stream(at=seconds))) == rows
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    table = text_records.__wrapped__(ROWS)
    pyarrow.csv.write_csv(table, folder / "records.csv", options)
    pyarrow.csv.write_csv(table[:CLICKHOUSE_ROWS], folder / "fewer.csv", options)
    del table
    yield folder
    for file in folder.iterdir():
        file.unlink()


def expand(name, *options):
    return [sys.executable, "-m", "stampmill", "expand", TEMPLATES[name], "--at-column", "ts", "--tz", ZONE, *options]


@pytest.mark.parametrize("contender", ["stampmill", "DuckDB", "Polars"])
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("name", ["sql", "record"])
def test_csv_to_text(timed, folder, name, threads, contender):
    time_process(timed, f"command line, {name}, {threads}", folder / "records.csv", name, threads, contender)


@pytest.mark.parametrize("contender", ["stampmill", "DuckDB", "Polars"])
def test_json_lines_to_text(timed, folder, contender):
    source = folder / "records.jsonl"
    if not source.exists():
        pl.from_arrow(text_records(JSON_ROWS)).write_ndjson(source)
    time_process(timed, "command line, JSON Lines", source, "record", "1", contender)


def test_csv_to_text_beside_clickhouse(timed_in_turns, folder):
    source = folder / "fewer.csv"
    ways = {contender: checked_process(source, "record", "1", contender) for contender in ("stampmill", "ClickHouse")}
    timed_in_turns("command line, ClickHouse", ways, 11, setup=partial(clear, source))


@pytest.mark.parametrize(("dialect", "text"), [("python", TWINS["path", "python"]), ("loader", TEMPLATES["path"])])
def test_start_up(timed_in_turns, dialect, text):
    render = [Path(sys.executable).with_name("stampmill"), "render", text, "--at", "2024-03-01T03:00Z", "--tz", ZONE]
    assert subprocess.check_output(render, text=True) == "/user/data/inputdate_2024-02-29\n"
    commands = {"stampmill": render, "click": [sys.executable, "-c", "import click"]}
    timed_in_turns(
        f"start-up, {dialect}", {name: partial(subprocess.check_output, each) for name, each in commands.items()}
    )


def time_process(timed, work, source, name, threads, contender):
    timed(work, contender, checked_process(source, name, threads, contender), 5, setup=partial(clear, source))


def checked_process(source, name, threads, contender):
    """The function that runs the contender, once its output is known to equal the first contender's."""
    target, first = source.with_name("out.txt"), source.with_name(f"{source.name}.{name}.txt")
    command = [sys.executable, PEERS, contender.lower(), name, threads, source, target]
    if contender == "stampmill":
        command = expand(name, "--records", source, "--threads", threads, "-o", target)
    target.unlink(missing_ok=True)  # ClickHouse adds to a file that is there
    subprocess.run(command, check=True)
    if first.exists():
        assert filecmp.cmp(target, first, shallow=False)
    else:
        target.rename(first)
    return partial(subprocess.run, command, check=True)


def clear(source):
    source.with_name("out.txt").unlink(missing_ok=True)
    os.sync()


@pytest.mark.parametrize("copies", [1, 10])
def test_memory_of_stream(figures, copies):
    command = [sys.executable, "-c", PEAK, sys.executable, "-c", STREAM, str(ROWS * copies)]
    peak = subprocess.run(command, capture_output=True, check=True).stderr
    figures.setdefault("memory of stream", {})[f"{copies}x"] = int(peak)


@pytest.mark.parametrize("copies", [1, 10])
def test_memory_of_the_command_line(figures, folder, copies):
    header, _, body = (folder / "records.csv").read_bytes().partition(b"\n")
    command = [sys.executable, "-c", PEAK, *expand("sql", "--records", "-")]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process,
        subprocess.Popen(["wc", "-l"], stdin=process.stdout, stdout=pipe) as counter,
    ):
        for part in [header + b"\n", *[body] * copies]:
            process.stdin.write(part)
        process.stdin.close()
        peak = int(process.stderr.read())
        assert int(counter.stdout.read()) == ROWS * copies
    figures.setdefault("memory of the command line", {})[f"{copies}x"] = peak
