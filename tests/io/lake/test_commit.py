import errno
import json
import os
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import stampmill
from lakes import BEFORE, NEW, OLD, REPLACED, WRITES, Killed, Lake, stop_at_each_operation, stopped_at, write_until
from stampmill.io.lake import transaction
from stampmill.io.lake.stores import Disk

JOURNAL_1 = (Path(__file__).parent / "journal-1.json").read_text()
RUN = "20240301T000000-0123456789ab"


@pytest.fixture
def lake(tmp_path):
    lake = Lake(tmp_path / "lake")
    lake.write(OLD)
    return lake


@pytest.mark.parametrize("kind", WRITES)
@pytest.mark.parametrize("stop", [Killed, KeyboardInterrupt, OSError])
def test_a_write_that_is_stopped_at_each_operation(tmp_path, stop, kind):
    before, after = stop_at_each_operation(Lake(tmp_path), stop, kind)
    assert before > 10
    assert after > 10


def test_a_recovery_that_is_stopped_at_each_operation(tmp_path):
    first = next(
        n for n in count() if write_until(each := Lake(tmp_path / f"p{n}"), n, Killed, "error") and each.is_committed()
    )
    for number in count():
        lake = Lake(tmp_path / f"lake{number}")
        lake.write(OLD)
        write_until(lake, first + 5, Killed, "replace")
        assert lake.is_committed()
        was_reached, _ = write_until(lake, number, Killed, "replace")
        lake.write(NEW, if_exists="replace")
        assert lake.rows() == REPLACED
        lake.assert_tidy()
        if not was_reached:
            break
    assert number > 40


def test_readers_see_only_the_old_rows_until_the_commit(lake, monkeypatch):
    """Here the folder above the root takes no files, so they are staged inside it."""
    seen, move, pattern = [], Disk.move, f"{lake.root}/**/*.parquet"

    def rename_across_disks(source, target):
        raise OSError(errno.EXDEV, "another disk")

    def look_and_move(store, source, target):
        if "journal" in target:
            assert any(path.endswith(".staged") for path in lake.files())
            seen.append(sorted(id for (id,) in duckdb.sql(f"SELECT id FROM '{pattern}'").fetchall()))
            seen.append(sorted(pl.read_parquet(pattern)["id"]))
            seen.append(sorted(parquet.read_table(lake.root)["id"].to_pylist()))
        move(store, source, target)

    monkeypatch.setattr(os, "rename", rename_across_disks)
    monkeypatch.setattr(Disk, "move", look_and_move)
    lake.write(NEW, if_exists="replace")
    assert seen == [OLD["id"]] * 3
    assert os.listdir(Path(lake.root).parent) == ["lake"]


@pytest.mark.parametrize("text", ["lake/part={part}", "lake/kind=x/part={part}"])
def test_a_kill_while_staging_leaves_the_bare_folder_readable(text):
    template = stampmill.compile(text)
    template.write(OLD)
    for number in count():
        with stopped_at(number, Killed), pytest.raises(Killed):
            template.write(NEW, if_exists="replace", threads=1)
        if len(staged := list(Path().rglob("*.staged"))) == 3:
            break
    assert staged[0].parent.parent.stat().st_mode & 0o077 == 0
    assert sorted(pl.read_parquet("lake/")["id"]) == OLD["id"]
    template.write(NEW, if_exists="replace")
    assert os.listdir() == ["lake"]


def test_a_sync_that_fails_in_the_background_stops_the_commit(lake, monkeypatch):
    def sync(store, paths):
        if threading.current_thread() is not threading.main_thread():
            raise OSError(errno.EIO, "the disk failed")

    monkeypatch.setattr(transaction, "_BYTES_SYNCED_AHEAD", 1)
    monkeypatch.setattr(Disk, "sync", sync)
    with pytest.raises(stampmill.Error, match="the disk failed"):
        lake.write(NEW, if_exists="replace")
    assert lake.rows() == BEFORE


def test_all_is_synced_before_the_commit_and_before_the_journal_goes(lake, monkeypatch):
    log = []
    for name in ("put", "move", "delete", "sync"):
        real = getattr(Disk, name)
        monkeypatch.setattr(
            Disk, name, lambda store, *given, name=name, real=real: (log.append((name, given[0])), real(store, *given))
        )
    lake.write(NEW, if_exists="replace")
    commit = next(index for index, (name, _) in enumerate(log) if name == "move")
    assert log[commit - 1][0] == log[commit + 1][0] == "sync"
    assert {path for name, path in log[:commit] if name == "put"} < set(log[commit - 1][1])
    assert log[-3] == ("sync", {"", "a", "b", "fresh"})
    assert log[-1][1].startswith("_stampmill.journal")


PAUSING = """
import sys, time
from stampmill.cli import main
from stampmill.io.lake.stores import Disk
move, moves = Disk.move, []
def pausing(*arguments):
    if len(moves) == int(sys.argv[1]):
        print("paused", flush=True)
        for _ in range(6000):  # a signal that comes just before a sleep is handled only after it
            time.sleep(0.1)
    moves.append(move(*arguments))
Disk.move = pausing
main(sys.argv[2:])
"""


@pytest.mark.parametrize("moves", [0, 2], ids=["before the commit", "after the commit"])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_real_process_that_is_stopped(lake, stop, moves):
    parquet.write_table(pa.table(NEW), "new.parquet")
    arguments = ["write", lake.name + "/{part}", "--records", "new.parquet", "--if-exists", "replace"]
    with subprocess.Popen([sys.executable, "-c", PAUSING, str(moves), *arguments], stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline() == b"paused\n"
            with pytest.raises(stampmill.UsageError, match="another writer is at work"):
                lake.write(NEW, if_exists="replace", break_lock=True, wait=0)
        finally:
            writer.send_signal(stop)
    assert writer.returncode == -stop
    assert lake.is_committed() == bool(moves)
    assert moves or lake.rows() == BEFORE
    lake.write(NEW, if_exists="replace")
    assert lake.rows() == REPLACED
    lake.assert_tidy()


@pytest.mark.parametrize("is_outer_first", [True, False])
def test_a_writer_in_a_folder_above_or_below_is_refused(is_outer_first):
    lake = Lake("lake")
    inner = stampmill.compile(lake.name + "/a/{id}")
    outer = stampmill.compile(lake.name + "/{part}/{id}")
    first, second = (outer, inner) if is_outer_first else (inner, outer)

    def records():
        with pytest.raises(stampmill.UsageError, match="another writer"):
            second.write([{"part": "a", "id": 7}], wait=0)
        yield {"part": "a", "id": 7}

    first.write(records())
    assert lake.rows().count(("a/7", 7)) == 1


def left_by_version_1(root, journal=JOURNAL_1):
    """One file is published, and the other is still staged."""
    files = {
        "a/old.parquet": 1,
        f"a/part-{RUN}-000000.parquet": 2,
        f"_stampmill.staging-{RUN}/part-{RUN}-000001.staged": 3,
    }
    for path, id in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table({"id": [id]}), root / path)
    (root / f"_stampmill.journal-{RUN}").write_text(journal)
    return Lake(root)


def test_a_journal_of_version_1_is_finished(tmp_path):
    lake = left_by_version_1(tmp_path / "lake")
    with pytest.raises(stampmill.UsageError, match="a write to this folder is unfinished"):
        lake.inner("a").write(NEW, wait=0)
    with pytest.warns(UserWarning, match=r"earlier write \(2 rows in 2 partitions\) had been stopped"):
        stampmill.compile(lake.name + "/{part}").write({"part": ["z"], "id": [9]}, schema_mode="merge")
    assert lake.rows() == [("a", 2), ("b/c", 3), ("z", 9)]
    assert not [path for path in lake.files() if "journal" in path or "staging" in path]


@pytest.mark.parametrize(
    ("journal", "words"),
    [
        (json.dumps({"version": 3}), "has the format version 3, but this release reads only up to version 2"),
        (JOURNAL_1[:100], "is damaged"),
        (JOURNAL_1.replace("old.parquet", "../../victim"), "is damaged"),
        (JOURNAL_1.replace('"b/c"', '"../c"'), "is damaged"),
        (JOURNAL_1.replace('["old.parquet"]', '"old"'), "is damaged"),
        (JOURNAL_1.replace("000001", "000002"), "its file .* is gone"),
    ],
)
def test_a_journal_that_cannot_be_finished_changes_nothing(tmp_path, journal, words):
    lake = left_by_version_1(tmp_path / "lake", journal)
    files = lake.files()
    with pytest.raises(stampmill.DataError, match=words):
        lake.write(NEW, if_exists="replace")
    assert lake.files() == files


def test_a_lock_that_is_deleted_stops_the_commit(lake):
    def records():
        os.unlink(f"{lake.root}/_stampmill.lock")
        yield pa.table(NEW)

    with pytest.raises(stampmill.UsageError, match="the lock was broken"):
        lake.write(records(), if_exists="replace")
    assert lake.rows() == BEFORE
