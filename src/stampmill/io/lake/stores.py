"""The file operations of a write, on the local disk and in any other `pyarrow.fs` filesystem.

Paths are relative to the root, which is the template's fixed folder. They are joined by `/`, and the root's own is "".
"""

from __future__ import annotations

import errno
import hashlib
import os
import posixpath
import shutil
import stat
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from stampmill.errors import DataError
from stampmill.io.lake.journal import STAGING
from stampmill.io.stores.filesystems import Location
from stampmill.io.write.destinations import Unbuffered, nearest_existing, sync_path

_T = TypeVar("_T")
_R = TypeVar("_R")
_REQUESTS_AT_ONCE = 8
_MOST_SYNCED_ONE_BY_ONE = 64


class Store:
    """`name` is the root as the user wrote it. The store must list what was just written, as S3 and GCS do."""

    def __init__(self, name: str, location: Location) -> None:
        self.name, self.location, self.root = name, location, location.path
        self._filesystem = location.filesystem

    def shown(self, path: str) -> str:
        return f"{self.name}/{path}" if path else self.name

    def full(self, path: str) -> str:
        return f"{self.root}/{path}" if path else self.root

    def entries(self, folder: str) -> dict[str, bool]:
        """The names in a folder, each with whether it is a folder. An absent folder has none."""
        return (self.location / folder).entries()

    def exists(self, path: str) -> bool:
        return (self.location / path).is_folder() is not None

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            return bytes(file.read())

    def open(self, path: str) -> pa.NativeFile:
        return self._filesystem.open_input_file(self.full(path))

    def put(self, path: str, data: bytes | pa.Buffer) -> None:
        # S3 keeps a partial object if this is stopped. That is harmless, since only `move` gives data its final name.
        with self._filesystem.open_output_stream(self.full(path), compression=None) as file:
            file.write(data)

    def move(self, source: str, target: str) -> None:
        """The target appears whole or not at all. If this is stopped, the source may remain beside it."""
        self._filesystem.move(self.full(source), self.full(target))

    def delete(self, path: str) -> None:
        with self._unless_absent(path):
            self._filesystem.delete_file(self.full(path))

    def delete_folder(self, folder: str) -> None:
        with self._unless_absent(folder):
            self._filesystem.delete_dir(self.full(folder))

    @contextmanager
    def _unless_absent(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError:  # each filesystem has its own error for an absent file
            if self._filesystem.get_file_info(self.full(path)).type != fs.FileType.NotFound:
                raise

    def make_folder(self, folder: str) -> None:
        if self._filesystem.type_name not in ("s3", "gcs"):  # there, a folder is only the start of its files' names
            self._filesystem.create_dir(self.full(folder), recursive=True)

    def sync(self, paths: Collection[str]) -> None:
        """Makes files and folders outlast a loss of power. A store has done that by the time that a file is closed."""

    def move_aside(self, folder: str) -> None:
        """Takes a folder of the root out of its readers' sight, with its paths still working. Only a disk can."""

    def move_back(self, folder: str) -> None:
        """Undoes `move_aside`, and syncs that."""

    def check_folder(self, folder: str) -> None:
        """Raises if files could not be moved into the folder, or a link leads it away. Only a disk can tell."""

    def restrict(self, files: Iterable[str], folder: str, replaced: Iterable[str]) -> None:
        """On disk, gives files the group of their future folder, and no reader that the `replaced` files lack."""

    def parents(self) -> Iterator[Store]:
        """A store for each folder above the root."""
        name = self.name
        for parent in () if self.location.lists_whole_trees else self.location.parents():
            yield type(self)(parent.path if parent.is_local else (name := posixpath.dirname(name)), parent)

    def each(self, work: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
        """Does independent pieces of work. None is still under way when this returns or raises."""
        if self.location.is_local:
            return list(map(work, items))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE, "stampmill") as pool:
            return list(pool.map(work, items))


def open_store(name: str, location: Location) -> Store:
    if location.is_local:
        return Disk(name, Location(None, os.path.realpath(os.path.expanduser(location.path))))
    return Store(name, location._replace(path=location.path.rstrip("/")))


class Disk(Store):
    """`root` is absolute and has no symbolic link in it."""

    _moved_aside: str | None = None

    def full(self, path: str) -> str:
        if self._moved_aside and path.startswith(self._moved_aside):
            return f"{self._annex}/{path}"
        return super().full(path)

    @cached_property
    def _annex(self) -> str:
        """This root's own hidden folder beside it. A root such as `lake/region=east` is read as a part of `lake`."""
        table = next(each for each in (Path(self.root), *Path(self.root).parents) if "=" not in each.name)
        name = hashlib.sha256(os.fsencode(Path(self.root).relative_to(table.parent))).hexdigest()[:16]
        return str(table.parent / f".{STAGING}{name}")

    def move_aside(self, folder: str) -> None:
        shutil.rmtree(self._annex, ignore_errors=True)  # a killed writer's, since this one holds the lock
        try:
            os.mkdir(self._annex, 0o700)  # the root's permissions do not guard it
            os.rename(self.full(folder), f"{self._annex}/{folder}")
            self._moved_aside = folder
        except OSError:  # the folder above may be read-only, or on another disk
            shutil.rmtree(self._annex, ignore_errors=True)

    def move_back(self, folder: str) -> None:
        if folder == self._moved_aside:
            os.rename(self.full(folder), f"{self.root}/{folder}")
            self._moved_aside = None
            shutil.rmtree(self._annex, ignore_errors=True)
            sync_path(self.root)

    def delete_folder(self, folder: str) -> None:
        super().delete_folder(folder)
        if folder == self._moved_aside:
            os.rmdir(self._annex)

    def put(self, path: str, data: bytes | pa.Buffer) -> None:
        # The file must be new, so that a symbolic link of this name cannot lead the data elsewhere.
        with Unbuffered(self.full(path), "xb") as file:
            file.write(data)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):  # pyarrow takes twice as long over a file that is absent
            os.unlink(self.full(path))

    def sync(self, paths: Collection[str]) -> None:
        if len(paths) > _MOST_SYNCED_ONE_BY_ONE and sys.platform == "linux":
            _sync_filesystem(self.root)
        else:
            for path in paths:
                sync_path(self.full(path))

    def check_folder(self, folder: str) -> None:
        existing = nearest_existing(self.full(folder))
        if len(existing) <= len(self.root):  # the lock was made there, unless this is a dry run
            return
        if not os.path.join(os.path.realpath(existing), "").startswith(os.path.join(self.root, "")):
            cause = f"the path leaves the folder {self.name!r} by a symbolic link"
        elif not os.path.isdir(existing):
            cause = f"the path needs a folder where there is the file {os.path.basename(existing)!r}"
        elif os.stat(existing).st_dev != os.stat(self.root).st_dev:
            cause = f"the folder is on another disk than {self.name!r}, so files cannot be moved into it"
        elif not os.access(existing, os.W_OK | os.X_OK):
            cause = f"cannot write: {os.strerror(errno.EACCES)}"
        else:
            return
        raise DataError(cause, file=self.shown(folder))

    def restrict(self, files: Iterable[str], folder: str, replaced: Iterable[str]) -> None:
        if os.name != "posix":
            return
        existing = nearest_existing(whole := self.full(folder))
        home, old = os.stat(existing), [os.stat(path) for name in replaced if os.path.exists(path := f"{whole}/{name}")]
        if existing != whole and not home.st_mode & stat.S_ISGID:  # a new folder will have the files' own group
            return
        for path in map(self.full, files):
            if os.stat(path).st_gid != home.st_gid:
                with suppress(OSError):  # only a member may give a file to a group
                    os.chown(path, -1, home.st_gid)
            own = os.stat(path)
            mode = stat.S_IMODE(own.st_mode)
            for each in old:  # to a file of another group, the members of this one are others
                of_everyone = each.st_mode & each.st_mode >> 3 & stat.S_IRWXO
                mode &= stat.S_IRWXU | (each.st_mode if each.st_gid == own.st_gid else of_everyone * 0o11)
            if mode != stat.S_IMODE(own.st_mode):
                os.chmod(path, mode)


def _sync_filesystem(path: str) -> None:
    """One `syncfs` waits for the disk once, where `fsync` would wait for each file."""
    import ctypes

    folder = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(folder):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(folder)
