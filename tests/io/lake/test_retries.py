"""An append lands once, however often it is run."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import dataset, parquet

import stampmill
from lakes import NEW, OLD, Killed, Lake, run_until
from stampmill import DataError, UsageError
from stampmill.io.lake import retries
from stampmill.io.lake.stores import Disk
from versions import is_before

pytestmark = pytest.mark.filterwarnings("ignore:rejected", "ignore:.*already written", "ignore:.*an earlier write")
EXAMPLES = Path(__file__).parents[3] / "examples/loader"


def append(records, text="lake/{part}", **options):
    return stampmill.compile(text).write(records, if_exists="append", **options)


def test_a_repeat_says_so_and_adds_nothing_even_after_a_compaction():
    append(OLD, batch_id=7)
    append(NEW, batch_id="8")
    rows = Lake("lake").rows()
    Lake("lake").write(dataset.dataset("lake"), if_exists="replace")
    files = Lake("lake").files()
    with pytest.warns(UserWarning, match="the batch '7' was already written"):
        assert len(append({name: values[::-1] for name, values in reversed(OLD.items())}, batch_id="7")) == 0
    assert (Lake("lake").rows(), Lake("lake").files()) == (rows, files)
    assert len(pl.read_parquet("lake/")) == len(parquet.read_table("lake")) == len(rows)


@pytest.mark.parametrize(
    ("records", "text"),
    [
        (OLD | {"id": [1, 2, 3, 5]}, "lake/{part}"),
        (OLD | {"id": [1, 3, 2, 4]}, "lake/{part}"),
        (OLD | {"id": [1, 2, 3, None]}, "lake/{part}"),
        ({name: values * 2 for name, values in OLD.items()}, "lake/{part}"),
        (OLD, "lake/{part}x"),
        ([], "lake/{part}"),
    ],
)
def test_an_id_with_other_rows_or_partitions_is_refused(records, text):
    append(OLD, batch_id="7")
    files = Lake("lake").files()
    with pytest.raises(DataError, match="the batch '7' was appended before, but with other rows"):
        append(records, text, batch_id="7")
    assert Lake("lake").files() == files


@pytest.mark.parametrize("first_id", [None, "1"])
def test_the_same_rows_need_an_id_of_their_own(first_id):
    append(OLD, batch_id=first_id)
    with pytest.raises(DataError, match=r"(?s)exactly these rows were appended before.*batch_id"):
        append(pa.table(OLD).to_batches(1))
    append(OLD, batch_id="../any text/é" * 100)
    assert len(Lake("lake").rows()) == 8


def test_a_repeat_need_not_fit_the_columns_that_the_lake_has_gained():
    append(OLD, batch_id="1")
    append(NEW | {"more": [1, 2, 3, 4]}, batch_id="2", schema_mode="merge")
    assert len(append(OLD, batch_id="1")) == 0


@pytest.mark.parametrize("has_kernel", [True, False])
def test_the_markers_of_version_1_never_change(monkeypatch, has_kernel):
    if not has_kernel:
        monkeypatch.setattr(retries, "has_extension", lambda: False)
    times = [datetime(2024, 3, 1, tzinfo=UTC), None]
    columns = {
        "part": ["a", "é"],
        "n": [1, -2],
        "x": [0.5, None],
        "t": times,
        "b": [True, False],
        "raw": [b"\xff", b""],
    }
    append(pa.table(columns | {"user": [{"id": 1, "tags": ["p", None]}, None]}), batch_id="topic-0-17")
    append([{"part": "a", "n": 3, "user": {"id": 2}}])
    assert sorted(path.name for path in Path("lake/_stampmill.batches-1").iterdir()) == [
        "id-2a1543221a9b07137794913832cd831b",
        "id-2a1543221a9b07137794913832cd831b-2-90e79dcb7ccb6c56",
        "rows-1-6bd56851a73ad6a2",
        "rows-2-90e79dcb7ccb6c56",
    ]


def test_the_order_of_nested_keys_does_not_matter(command):
    for user in ({"id": 1, "geo": {"x": 1, "y": "p"}}, {"geo": {"y": "p", "x": 1}, "id": 1}):
        append([{"part": "a", "id": 1, "user": user}], batch_id="1")
        Path("r.jsonl").write_text(json.dumps({"part": "a", "id": 2, "user": user}))
        arguments = ["lake/{part}", "--records", "r.jsonl", "--if-exists", "append", "--batch-id", "2"]
        assert command("write", *arguments).status == 0
    assert Lake("lake").rows() == [("a", 1), ("a", 2)]
    with pytest.raises(DataError, match="with other rows"):
        append([{"part": "a", "id": 1, "user": user | {"id": 2}}], batch_id="1")


def test_markers_of_a_later_version_are_refused():
    Path("lake/_stampmill.batches-2").mkdir(parents=True)
    with pytest.raises(DataError, match="a format that this release does not read"):
        append(OLD)


def rejected_ids(name):
    if name.endswith(".parquet"):
        return parquet.read_table(name)["id"].to_pylist()
    return [id for (id,) in duckdb.sql(f"SELECT id FROM '{name}'").fetchall()]


@pytest.mark.parametrize("name", ["bad.csv", "bad.jsonl", "bad.parquet", "bad.csv.gz"])
def test_an_append_adds_to_the_rejects_and_a_repeat_does_not(name):
    batches = [[{"part": "a", "id": 0}], [{"part": None, "id": 1}], [{"part": "a", "id": 2}, {"id": 3, "note": None}]]
    for batch in [*batches, *batches]:
        append(batch, batch_id=batch[0]["id"], rejects=name, schema_mode="merge", types={"note": "text"})
    assert (rejected_ids(name), Lake("lake").rows()) == ([1, 3], [("a", 0), ("a", 2)])
    assert sorted(path.name for path in Path().iterdir()) == [name, "lake"]


@pytest.mark.parametrize("name", ["bad.csv", "bad.parquet"])
def test_a_reject_keeps_a_key_that_only_late_records_have(name):
    records = [{"id": 0}, *({"part": "a", "id": 1} for _ in range(70_000)), {"id": 2, "late": "x"}]
    append(iter(records), rejects=name)
    assert duckdb.sql(f"SELECT id, late, reject_row FROM '{name}'").fetchall() == [(0, None, 1), (2, "x", 70_002)]


@pytest.mark.parametrize("batch_id", [None, "7"])
def test_rejects_are_there_once_wherever_an_append_is_stopped(batch_id):
    for number in count():
        shutil.rmtree("lake", ignore_errors=True)
        Path("bad.jsonl").write_text('{"id": 0}\n')

        def write():
            append({"part": ["a", None], "id": [1, 2]}, batch_id=batch_id, rejects="bad.jsonl", threads=1)

        if run_until(write, number, Killed)[1]:
            break
        write()
        assert [json.loads(line)["id"] for line in Path("bad.jsonl").read_text().splitlines()] == [0, 2]
        assert Lake("lake").rows() == [("a", 1)]
    assert number > 20


@pytest.mark.parametrize("has_another_between", [False, True])
def test_rejects_are_there_once_if_their_file_is_stopped_at_each_step(has_another_between):
    def write(id):
        append({"part": ["a", None], "id": [0, id]}, batch_id=id, rejects="bad.csv", threads=1)

    for number in count():
        shutil.rmtree("lake", ignore_errors=True)
        Path("bad.csv").unlink(missing_ok=True)
        write(1)
        os.chmod("bad.csv", 0o600)
        steps = count(-number)

        def stop_after(operation, steps=steps):
            def run(path, *others, **options):
                operation(path, *others, **options)
                if ".stampmill-" in str(path) and next(steps) == 0:
                    raise Killed

            return run

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for owner in (os, Path):
                patch.setattr(owner, "replace", stop_after(owner.replace))
            patch.setattr(os, "unlink", stop_after(os.unlink))
            write(2)
            break
        for id in [3] * has_another_between + [2, 3]:
            write(id)
        assert sorted(rejected_ids("bad.csv")) == [1, 2, 3]
        assert (sorted(os.listdir()), os.stat("bad.csv").st_mode & 0o777) == (["bad.csv", "lake"], 0o600)
    assert number > 3


def test_an_append_that_release_0_2_began_is_not_doubled():
    run = "20240301T000000-0123456789ab"
    Path(f"lake/_stampmill.staging-{run}").mkdir(parents=True)
    records = pa.table({"part": ["a"], "id": [1]})
    parquet.write_table(records, f"lake/_stampmill.staging-{run}/part-{run}-000000.staged")
    change = {"folder": "a", "add": [f"part-{run}-000000.parquet"], "delete": []}
    journal = {"version": 1, "run": run, "if_exists": "append", "rows": 1, "partitions": [change]}
    Path(f"lake/_stampmill.journal-{run}").write_text(json.dumps(journal))
    assert len(append(records)) == 0
    assert Lake("lake").rows() == [("a", 1)]


def test_a_second_writer_waits_for_its_turn():
    second = threading.Thread(target=append, args=[NEW])

    def records():
        with pytest.raises(UsageError, match=r"(?s)another writer.*--wait"):
            append(NEW, wait=0.05)
        second.start()
        second.join(0.2)
        assert second.is_alive()
        yield pa.table(OLD)

    append(records())
    second.join()
    assert len(Lake("lake").rows()) == 8


def test_an_append_looks_only_at_its_own_partitions(monkeypatch):
    for number in range(10):
        append({"part": list("abcdef"), "day": [number % 2] * 6, "id": [number] * 6}, "lake/{part}/{day}")
    listed, opened, entries, open = set(), [], Disk.entries, Disk.open
    monkeypatch.setattr(Disk, "entries", lambda store, path: (listed.add(store.full(path)), entries(store, path))[1])
    monkeypatch.setattr(Disk, "open", lambda store, path: (opened.append(path), open(store, path))[1])
    append({"part": ["c"], "day": [1], "id": [99]}, "lake/{part}/{day}", batch_id="x")
    root = str(Path("lake").resolve())
    assert {path.removeprefix(root) for path in listed if path.startswith(root)} == {"", "/c", "/c/1"}
    assert len(opened) == 1


def test_the_example_lands_each_event_once():
    command = [sys.executable, EXAMPLES / "stream.py", EXAMPLES / "events.jsonl", "lake", "--batch-size", "2"]
    first, again = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert (first.stdout.count("added 2 of 2"), first.stderr, again.stdout.count("added 0")) == (2, "", 3)
    query = "SELECT id, region, user.geo.country, amount::text FROM 'lake/**/*.parquet' ORDER BY id"
    assert duckdb.sql(query).fetchall() == [
        (1, "east", "US", "12.00"),
        (2, "east", None, None),
        (3, "west", "US", "41.10"),
        (4, "__HIVE_DEFAULT_PARTITION__" if is_before("duckdb", "1.5") else None, None, "7.25"),
        (5, "east", "CA", "19.90"),
    ]
    assert len(pl.read_parquet("lake/")) == 5
