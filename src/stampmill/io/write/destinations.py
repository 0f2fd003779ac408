"""Where results go. A file appears whole or not at all, and never in the place of an input."""

from __future__ import annotations

import errno
import gzip
import io
import os
import signal
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, Any, cast

from stampmill.errors import Error, UsageError
from stampmill.io.formats import STANDARD_STREAM

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
GZIP_LEVEL = 6


class InputFiles:
    """The files that a run reads, known by identity, so that no link or other spelling hides one."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._names: dict[tuple[int, int], str] = {}
        for path in paths:
            with suppress(OSError, ValueError, AttributeError):  # a member of a zip; a closed standard input
                status = os.fstat(sys.stdin.fileno()) if path == STANDARD_STREAM else os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    self._names[status.st_dev, status.st_ino] = "standard input" if path == STANDARD_STREAM else path

    def refuse(self, status: os.stat_result, name: str) -> None:
        if found := self._names.get((status.st_dev, status.st_ino)):
            raise UsageError(f"the output would replace an input ({found})", file=name, hint="write to another file")


class Draft:
    """A hidden file beside `path`, which takes its place in one step. `path` has no symbolic link in it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._hidden = os.path.join(os.path.dirname(path), f".stampmill-{os.urandom(8).hex()}.tmp")

    def open(self) -> IO[bytes]:
        """Opens the draft, which has the permissions of the file that it replaces from the start."""
        try:
            mode = stat.S_IMODE(os.stat(self.path).st_mode)
        except FileNotFoundError:
            return open(self._hidden, "xb")
        if not os.access(self.path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        file = open(self._hidden, "xb", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        with suppress(OSError):  # some file systems have no permissions
            os.chmod(self._hidden, mode)
        return file

    def publish(self) -> None:
        os.replace(self._hidden, self.path)

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self._hidden)


def nearest_existing(path: str) -> str:
    """The absolute `path`, or else the nearest folder above it that exists."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return path


class NewFolders(set[str]):
    """The folders that a run has made, so that one which fails leaves none of them behind."""

    def make(self, folder: str) -> None:
        if not os.path.exists(folder):
            self.make(os.path.dirname(folder))
            self.add(folder)
            os.makedirs(folder, exist_ok=True)

    def remove_empty(self) -> None:
        for folder in sorted(self, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)


def sync_path(path: str) -> None:
    """Makes a file or a folder outlast a loss of power."""
    if os.name != "posix" and os.path.isdir(path):  # Windows cannot open a folder
        return
    file = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(file)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network disks cannot sync a folder
            raise
    finally:
        os.close(file)


class Unbuffered(io.FileIO):
    """Writes all that it is given, and holds nothing back that a stalled pipe could keep it waiting on at exit."""

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest:
            rest = rest[os.write(self.fileno(), rest) :]
        return len(whole)


@contextmanager
def write_faults_named(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror or error
        raise Error(f"cannot write: {reason}", file=name) from None


def check_destination(path: str, inputs: InputFiles) -> None:
    """Raises now what writing the file would raise at the end of a long run."""
    with write_faults_named(path):
        if os.path.exists(path):
            inputs.refuse(os.stat(path), path)
        else:
            os.stat(path := os.path.dirname(os.path.realpath(path)))
            path += os.sep
        if not os.access(path, os.W_OK) or (os.path.isdir(path) and not path.endswith(os.sep)):
            raise OSError(os.strerror(errno.EISDIR if os.access(path, os.W_OK) else errno.EACCES))


@contextmanager
def destination(path: str, inputs: InputFiles, *, is_gzipped: bool = False) -> Iterator[IO[bytes]]:
    name = "standard output" if path == STANDARD_STREAM else path
    with (
        write_faults_named(name),
        _standard(inputs) if path == STANDARD_STREAM else _whole(path, inputs) as file,
        gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) if is_gzipped else nullcontext(file) as packed,
    ):
        yield cast(IO[bytes], packed)


@contextmanager
def _standard(inputs: InputFiles) -> Iterator[IO[bytes]]:
    if sys.stdout is None:
        raise OSError(errno.EBADF, "it is closed")
    inputs.refuse(os.fstat(sys.stdout.fileno()), "standard output")
    with Unbuffered(sys.stdout.fileno(), "wb", closefd=False) as file:
        yield file


@contextmanager
def _whole(path: str, inputs: InputFiles) -> Iterator[IO[bytes]]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        if not os.path.basename(path):
            raise
    else:
        inputs.refuse(status, path)
        # A pipe or a device cannot be replaced, nor can the file that /dev/stdout leads to.
        if not stat.S_ISREG(status.st_mode) or os.path.abspath(path).startswith(("/dev/std", "/dev/fd/")):
            with Unbuffered(path, "ab") as file:
                yield file
            return
    draft = Draft(os.path.realpath(path))
    try:
        with draft.open() as file:
            yield file
        draft.publish()
    finally:
        draft.discard()
