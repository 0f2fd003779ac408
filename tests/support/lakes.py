"""A small lake on any filesystem, and a way to stop a write at any of its file operations."""

import threading
import warnings
from contextlib import contextmanager
from functools import partial
from itertools import count

import pyarrow as pa
import pytest
from pyarrow import fs, parquet

import stampmill
from stampmill.cli import run
from stampmill.io.lake.stores import Disk, Store

OLD = {"part": ["a", "a", "b", "kept"], "id": [1, 2, 3, 4]}
NEW = {"part": ["a", "b", "b", "fresh"], "id": [11, 12, 13, 14]}
BEFORE = [("a", 1), ("a", 2), ("b", 3), ("kept", 4)]
REPLACED = [("a", 11), ("b", 12), ("b", 13), ("fresh", 14), ("kept", 4)]
APPENDED = sorted({*BEFORE, *REPLACED})
_OPERATIONS = ("entries", "exists", "open", "put", "move", "delete", "make_folder", "delete_folder", "sync")


class Lake:
    """`name` is what a template starts with, and `root` is the same folder in `filesystem`."""

    def __init__(self, name, root=None, filesystem=None):
        self.name, self.root, self.filesystem = str(name), str(root or name), filesystem or fs.LocalFileSystem()

    def inner(self, folder):
        return Lake(f"{self.name}/{folder}", f"{self.root}/{folder}", self.filesystem)

    def write(self, records, **options):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(an earlier write|already written)")
            return stampmill.compile(self.name + "/{part}").write(records, threads=1, **options)

    def copy_from(self, other, paths):
        """On S3, this takes a few requests where a write takes dozens."""
        for path in paths:
            if self.filesystem.type_name == "local":
                self.filesystem.create_dir(f"{self.root}/{path.rpartition('/')[0]}")
            self.filesystem.copy_file(f"{other.root}/{path}", f"{self.root}/{path}")

    def files(self):
        found = self.filesystem.get_file_info(fs.FileSelector(self.root, allow_not_found=True, recursive=True))
        return sorted(each.path.removeprefix(f"{self.root}/") for each in found if each.is_file)

    def rows(self):
        """What `**/*.parquet` finds."""
        found = []
        for path in (path for path in self.files() if path.endswith(".parquet")):
            with self.filesystem.open_input_stream(f"{self.root}/{path}") as file:
                table = parquet.read_table(pa.BufferReader(file.read()))
            found += [(path.rpartition("/")[0], id) for id in table["id"].to_pylist()]
        return sorted(found)

    def is_committed(self):
        return any(path.startswith("_stampmill.journal") for path in self.files())

    def assert_tidy(self):
        files = [path for path in self.files() if not path.startswith("_stampmill.batches-1/")]
        markers = {f"{path.rpartition('/')[0]}/_SUCCESS" for path in files if path.endswith(".parquet")}
        assert {path for path in files if not path.endswith(".parquet")} == markers


class Killed(BaseException):
    """After this no file operation takes place, as when the process has died."""


@contextmanager
def stopped_at(number, stop):
    """Raises `stop` in place of a store's operation. Gives a list, which has an item if that came to pass."""
    stops, operations, lock = [], count(), threading.Lock()

    def step():
        with lock:
            if next(operations) == number or (stops and stop is Killed):
                stops.append(stop)
                raise stop("stopped")

    def counted(operation):
        def run(store, *arguments):
            step()
            return operation(store, *arguments)

        return run

    def move_in_two_steps(store, source, target):
        store._filesystem.copy_file(store.full(source), store.full(target))
        store.delete(source)

    def cut_short(put):
        def run(store, path, data):
            try:
                step()
            except BaseException:
                if len(data) and len(stops) == 1:
                    put(store, path, data[: len(data) // 2])
                raise
            put(store, path, data)

        return run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "move", move_in_two_steps)
        for kind in (Disk, Store):
            for name in set(_OPERATIONS).intersection(vars(kind)):
                patch.setattr(kind, name, (cut_short if name == "put" else counted)(getattr(kind, name)))
        yield stops


def write_until(lake, number, stop, if_exists):
    return run_until(lambda: lake.write(NEW, if_exists=if_exists), number, stop)


def run_until(write, number, stop):
    """Gives whether the operation was reached, and whether the write reported success."""
    with stopped_at(number, stop) as stops:
        try:
            write()
        except (stop, stampmill.Error):
            if not stops:
                raise
            return True, False
    return bool(stops), True


def compact(lake):
    """On the command line, which lists the lake only once it has finished a stopped write."""
    if run(["write", lake.name + "/{part}", "--records", lake.name, "--if-exists", "replace", "--threads", "1"]):
        raise stampmill.Error("the command failed")


FRESH = {"part": ["c", "d", "d"], "id": [21, 22, 23]}
# Each write, with the rows that the lake must have in the end.
WRITES = {
    "error": (lambda lake: lake.write(FRESH), sorted([*BEFORE, ("c", 21), ("d", 22), ("d", 23)])),
    "replace": (lambda lake: lake.write(NEW, if_exists="replace"), REPLACED),
    "append": (lambda lake: lake.write(NEW, if_exists="append"), APPENDED),
    "append with an id": (lambda lake: lake.write(NEW, if_exists="append", batch_id="topic-0-17"), APPENDED),
    "compaction": (compact, BEFORE),
}


def stop_at_each_operation(parent, stop, kind):
    """Every row must be there exactly once after the next run. Gives the count of stops before and after the commit."""
    (write, expected), stops, seed = WRITES[kind], [0, 0], parent.inner("seed")
    for rows in (slice(0, 1), slice(1, None)):
        seed.write({name: values[rows] for name, values in OLD.items()}, if_exists="append")
    old_files = [path for path in seed.files() if not path.startswith("_stampmill")]
    for number in count():
        lake = parent.inner(f"lake{number}")
        lake.copy_from(seed, old_files)
        was_reached, has_succeeded = run_until(partial(write, lake), number, stop)
        if not was_reached:
            return stops
        if has_succeeded:  # the operation was one whose failure does no harm
            assert lake.rows() == expected
            continue
        is_committed, seen = lake.is_committed(), lake.rows()
        stops[is_committed] += 1
        assert is_committed or seen == BEFORE
        for folder in (path.removesuffix("/_SUCCESS") for path in lake.files() if path.endswith("/_SUCCESS")):
            own = [[row for row in rows if row[0] == folder] for rows in (seen, BEFORE, expected)]
            assert own[0] in own[1:], "a partition that has _SUCCESS must be whole"
        write(lake)
        assert lake.rows() == expected
        lake.assert_tidy()
        assert kind != "compaction" or sum(path.endswith(".parquet") for path in lake.files()) == 3
