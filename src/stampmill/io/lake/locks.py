"""Lets only one writer at a time into a root folder.

A lock is to be released even if `acquire` failed. `refuse_others` looks for a writer in another folder.
"""

from __future__ import annotations

import os
import random
import socket
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import quote, unquote

from stampmill.errors import UsageError
from stampmill.io.lake.stores import Store

LOCK = "_stampmill.lock"
_WAIT_HINT = "run this again when it has ended, or give wait (--wait) more seconds"
_held_markers: set[str] = set()  # by this process, which may have the number of one that died
_PAUSE_SECONDS = 0.03


class BusyError(UsageError):
    """Another writer is in the way, and may be gone within `patience` seconds."""

    patience = float("inf")


def patiently(attempt: Callable[[], None], seconds: float) -> None:
    """Tries again while another writer is in the way. Random pauses keep two that wait from meeting each time."""
    start = time.monotonic()
    while True:
        began = time.monotonic()
        try:
            return attempt()
        except BusyError as error:
            if (left := min(seconds, error.patience) + start - time.monotonic()) <= 0:
                raise
        longest = max(_PAUSE_SECONDS, 8 * (time.monotonic() - began))  # a store is slower than a disk
        time.sleep(min(left, random.uniform(0, longest)))


def _busy(name: str, holder: str = "", hint: str = _WAIT_HINT) -> BusyError:
    return BusyError(f"another writer is at work in this folder{holder}", file=name, hint=hint)


class DiskLock:
    """`flock` on an empty file. The system lets it go when the process ends, however it ends."""

    def __init__(self, store: Store) -> None:
        self._store, self._path = store, store.full(LOCK)
        self._file, self._is_locked = -1, False

    def acquire(self) -> None:
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        _lock_or_refuse(self._file, self._store.name)
        self._is_locked = True
        if not self.is_held():  # its last holder deleted it meanwhile
            raise _busy(self._store.name)

    def is_held(self) -> bool:
        with suppress(FileNotFoundError):
            return self._is_locked and os.path.samestat(os.fstat(self._file), os.stat(self._path))
        return False

    def release(self) -> None:
        try:
            if self.is_held():
                self._store.delete(LOCK)
        finally:
            if self._file >= 0:
                os.close(self._file)
            self._file, self._is_locked = -1, False

    def refuse_others(self, store: Store, folder: str, names: Iterable[str]) -> None:
        if LOCK in names:
            with suppress(FileNotFoundError, PermissionError), open(f"{store.full(folder)}/{LOCK}", "r+b") as file:
                _lock_or_refuse(file.fileno(), store.shown(folder))


def _lock_or_refuse(file: int, name: str) -> None:
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise _busy(name) from None


class MarkerLock:
    """An empty file named `_stampmill.lock,RUN,PROCESS,HOST`.

    A store cannot make a file only if it is absent. So each writer makes its own marker and then looks for others. Of
    two that start together, at least one sees the other and gives up.
    """

    def __init__(self, store: Store, run: str, *, breaks: bool) -> None:
        self._marker = f"{LOCK},{run},{os.getpid()},{quote(_host(), safe='')}"
        self._store, self._breaks = store, breaks

    def acquire(self) -> None:
        _held_markers.add(self._marker)
        self._store.put(self._marker, b"")
        others = [name for name in _markers(self._store.entries("")) if name != self._marker]
        self.refuse_others(self._store, "", others)
        for name in others:
            self._store.delete(name)

    def is_held(self) -> bool:
        return self._marker in self._store.entries("")

    def release(self) -> None:
        try:
            self._store.delete(self._marker)
        finally:
            _held_markers.discard(self._marker)

    def refuse_others(self, store: Store, folder: str, names: Iterable[str]) -> None:
        for name in () if self._breaks else _markers(names):
            process, _, host = unquote(name).split(",", 2)[-1].partition(",")
            if host != _host() or not process.isdecimal() or _is_alive(int(process), name):
                hint = f"{_WAIT_HINT}; if you are sure that it has ended, give break_lock (--break-lock)"
                raise _busy(store.shown(folder), f": process {process} on {host.partition('+')[0]}", hint)


def _markers(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(LOCK + ",")]


def _host() -> str:
    """Containers and cloned machines may share a name, but not their processes, so Linux adds what tells them apart."""
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
            processes = boot.read() + os.readlink(b"/proc/self/ns/pid")
    except OSError:
        return socket.gethostname()
    return f"{socket.gethostname()}+{zlib.crc32(processes):08x}"


def _is_alive(process: int, marker: str) -> bool:
    if process == os.getpid():
        return marker in _held_markers
    if os.name != "posix":  # there, `os.kill` would end the process
        return True
    try:
        os.kill(process, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:  # it is another user's
        pass
    return True
