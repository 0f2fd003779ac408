"""The order of a write's file operations, which lets it be stopped anywhere.

1. Lock the root. Finish any write that was committed, and clear away any that was not.
2. Stage the new files and sync them. On disk their folder lies beside the root, since Polars passes over no file in a
   folder that it is given, unless the file is empty.
3. Commit: move that folder into the root, and then the journal. Until then nothing that a reader sees has changed.
   From then on the staged files are never discarded.
4. Publish each partition: take `_SUCCESS` away, move the new files in, delete the old ones, and put `_SUCCESS` back.
   Then make the markers. Each step can be repeated.
5. Sync, unlock, and delete the journal. That comes last, so that a run which was stopped always leaves word of it.

A dry run takes none of these steps.
"""

from __future__ import annotations

import os
import posixpath
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import accumulate

import pyarrow as pa

from stampmill.compiler.diagnostics import counted
from stampmill.errors import DataError, Error, UsageError, warn
from stampmill.io.lake.journal import JOURNAL, STAGING, Change, IfExists, Journal, decode, staged_path
from stampmill.io.lake.locks import LOCK, BusyError, DiskLock, MarkerLock, patiently
from stampmill.io.lake.stores import Disk, Store
from stampmill.io.write.destinations import NewFolders, sync_path

SUCCESS = "_SUCCESS"
_BYTES_SYNCED_AHEAD = 12 << 20
_SECONDS_TO_END = 1  # for a writer that has unlocked to delete its journal
# What a failure leaves, at each stage.
_RECOVERING = "an earlier write is still unfinished, and the next write to this folder will finish it"
_UNCOMMITTED = "none of these records was written"
_COMMITTING = "run the same write again: it finishes this one if it was committed, and else starts anew"
_COMMITTED = "the write is committed, and the next write to this folder will finish it"


class Transaction:
    """Enter it with `begun`. `stopped` is a write of the same mode that this one has finished, and may repeat."""

    def __init__(self, store: Store, if_exists: IfExists, *, break_lock: bool, wait: float, is_dry: bool) -> None:
        # Files' names then sort in the order of their writing.
        seconds, micros = divmod(time.time_ns() // 1000, 1_000_000)
        self.run = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}-{micros:05x}{os.urandom(4).hex()[:7]}"
        self.stopped: Journal | None = None
        self._store, self._if_exists, self._wait, self._is_dry = store, if_exists, wait, is_dry
        has_flock = isinstance(store, Disk) and os.name == "posix"
        self._lock = DiskLock(store) if has_flock else MarkerLock(store, self.run, breaks=break_lock)
        self._sync_thread = ThreadPoolExecutor(1, "stampmill-sync")
        self._syncs: list[Future[None]] = []
        self._unsynced: list[str] = []
        self._unsynced_bytes = 0
        self._new_folders = NewFolders()
        self._outcome = _UNCOMMITTED
        self._published: list[str] = []  # the runs whose journals are to be deleted last

    @contextmanager
    def begun(self) -> Iterator[None]:
        """Unless the block commits, the partitions stay as they were."""
        try:
            if self._is_dry:
                self.waited_for_others("", self._store.entries(""))
                yield
                return
            try:
                patiently(self._take_lock, self._wait)
                self._begin()
                yield
            except BaseException as error:
                if not isinstance(error, Error):  # the run that repeats this one must still find the journal
                    self._published = []
                raise
            finally:
                self._end()
        except OSError as error:
            cause = f"cannot write: {error.strerror or error}"
            raise Error(cause, file=self._store.name, hint=self._outcome) from error

    def stage(self, name: str, data: bytes | pa.Buffer) -> None:
        """Several threads may call this at once."""
        if not self._is_dry:
            self._store.put(staged_path(self.run, name), data)

    def sync_ahead(self, name: str, size: int) -> None:
        """A thread syncs staged files while later ones are encoded, so that the commit has little to wait for."""
        self._unsynced.append(staged_path(self.run, name))
        self._unsynced_bytes += size
        if self._unsynced_bytes >= _BYTES_SYNCED_AHEAD and not self._is_dry:
            self._syncs.append(self._sync_thread.submit(self._store.sync, self._unsynced))
            self._unsynced, self._unsynced_bytes = [], 0

    def commit(self, rows: int, changes: list[Change], add_markers: list[str], delete_markers: list[str]) -> None:
        """Commits and publishes, if there is anything to."""
        if not (changes or add_markers):
            return
        store, staging = self._store, STAGING + self.run
        journal = Journal(self.run, self._if_exists, rows, changes, add_markers, delete_markers)
        for change in changes:
            store.restrict((staged_path(self.run, name) for name in change.add), change.folder, change.delete)
        store.put(draft := f"{staging}/journal.draft", journal.encode())
        for sync in self._syncs:
            sync.result()
        store.sync([*self._unsynced, draft, staging, ""])
        for folder in self._new_folders:
            sync_path(os.path.dirname(folder))
        if not self._lock.is_held():
            raise UsageError("the lock was broken during the write, so nothing was written", file=store.name)
        store.move_back(staging)
        self._outcome = _COMMITTING
        store.move(draft, JOURNAL + self.run)
        self._outcome = _COMMITTED
        store.sync([""])
        self._publish(journal, lambda _: True)
        self._published.append(self.run)

    def waited_for_others(self, folder: str, names: Collection[str]) -> bool:
        """Two templates can reach one partition from roots that lie one inside the other. `names` are the folder's."""
        if not any(name.startswith((LOCK, JOURNAL)) for name in names):
            return False
        patiently(lambda: self._refuse_others(self._store, folder, self._store.entries(folder)), self._wait)
        return True

    def _refuse_others(self, store: Store, folder: str, names: Collection[str]) -> None:
        self._lock.refuse_others(store, folder, names)
        if any(name.startswith(JOURNAL) for name in names):
            hint = "run that write again first, which finishes it"
            error = BusyError("a write to this folder is unfinished", file=store.shown(folder), hint=hint)
            raise error.but(patience=_SECONDS_TO_END)

    def _take_lock(self) -> None:
        store = self._store
        if isinstance(store, Disk):
            self._new_folders.make(store.root)
        store.make_folder("")
        try:
            self._lock.acquire()
            for parent in store.parents():
                with suppress(OSError):  # a writer need not be allowed to list what is above its root
                    self._refuse_others(parent, "", parent.entries(""))
        except BusyError:
            self._lock.release()  # the other may be waiting for this one
            raise

    def _begin(self) -> None:
        store = self._store
        names = sorted(store.entries(""))
        for name in names:
            if name.startswith(JOURNAL):
                self._recover(name.removeprefix(JOURNAL))
        for name in names:
            if name.startswith(STAGING):
                store.delete_folder(name)
        store.make_folder(STAGING + self.run)
        store.move_aside(STAGING + self.run)

    def _recover(self, run: str) -> None:
        store = self._store
        try:
            journal = decode(store.read(JOURNAL + run), run, store.shown(JOURNAL + run))
        except FileNotFoundError:  # its writer had finished, and has just deleted it
            return
        staged = {f"{STAGING}{run}/{name}" for name in store.entries(STAGING + run)}

        def is_done(change: Change) -> bool:
            store.check_folder(change.folder)
            present = store.entries(change.folder)
            if lost := [name for name in change.add if name not in present and staged_path(run, name) not in staged]:
                cause = f"an unfinished write cannot be finished, since its file {lost[0]!r} is gone"
                hint = f"delete {store.shown(JOURNAL + run)}, then write those records again with if_exists='replace'"
                raise DataError(cause, file=store.shown(change.folder), hint=hint)
            return present.keys() >= {SUCCESS, *change.add} and present.keys().isdisjoint(change.delete)

        self._outcome = _RECOVERING
        was_done = all(store.each(is_done, journal.partitions))
        self._publish(journal, staged.__contains__, is_done=was_done)
        # A replacement can simply be done again. It also deletes files that the journal names, so that must go first.
        if journal.if_exists == self._if_exists != "replace":
            self.stopped = journal
            self._published.append(run)
        else:
            store.delete(JOURNAL + run)
        self._outcome = _UNCOMMITTED
        if not was_done:
            what = f"{counted(journal.rows, 'row')} in {counted(len(journal.partitions), 'partition')}"
            warn(f"{store.name}: an earlier write ({what}) had been stopped, and is now finished")

    def _publish(self, journal: Journal, is_staged: Callable[[str], bool], *, is_done: bool = False) -> None:
        """If the partitions are done, their `_SUCCESS` stays in place."""
        store = self._store

        def publish(change: Change) -> None:
            store.make_folder(change.folder)
            store.delete(marker := posixpath.join(change.folder, SUCCESS))
            for name in change.add:
                if is_staged(source := staged_path(journal.run, name)):
                    store.move(source, posixpath.join(change.folder, name))
            for name in change.delete:
                store.delete(posixpath.join(change.folder, name))
            store.put(marker, b"")

        store.each(publish, [] if is_done else journal.partitions)
        folders = {each for change in journal.partitions for each in folders_down_to(change.folder)}
        for folder in set(map(posixpath.dirname, journal.add_markers)):
            store.make_folder(folder)
            folders.add(folder)
        for path in journal.add_markers:
            with suppress(FileExistsError):
                store.put(path, b"")
        for path in journal.delete_markers:
            store.delete(path)
        store.sync({"", *folders})
        store.delete_folder(STAGING + journal.run)

    def _end(self) -> None:
        """What a failure here leaves behind, the next run clears away."""
        try:
            self._sync_thread.shutdown(cancel_futures=True)
            with suppress(OSError):
                # A move that failed may still come to pass in a store, so then the next run decides.
                if self._outcome not in (_COMMITTING, _COMMITTED):
                    self._store.delete_folder(STAGING + self.run)
        finally:
            with suppress(OSError):
                self._lock.release()
        for run in self._published:
            # If a loss of power brings the journal back, the next run only repeats its steps.
            self._store.delete(JOURNAL + run)
        self._new_folders.remove_empty()


def folders_down_to(folder: str) -> Iterator[str]:
    """The folders below the root that lead to `folder`, and then itself."""
    return accumulate(filter(None, folder.split("/")), "{}/{}".format)
