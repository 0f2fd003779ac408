"""Writes each row to the file that it names. Every path is checked before the first file is made."""

from __future__ import annotations

import hashlib
import os
import signal
import stat
import tempfile
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from stampmill.errors import DataError, Error
from stampmill.io.write.destinations import STOP_SIGNALS, Draft, InputFiles, NewFolders, write_faults_named


class Row(NamedTuple):
    number: int
    path: str
    text: bytes
    header: bytes = b""  # what the row's file starts with


class _File(NamedTuple):
    real_path: str
    first_row: int
    header_digest: bytes
    pieces: array[int]  # the start and the size of each, in the temporary file


class RowFiles:
    def __init__(self, folder: str, inputs: InputFiles, *, force: bool, joins: bool, reserved: str | None) -> None:
        """No path may leave `folder`, or be the file `reserved`. If it `joins`, rows may have the same path."""
        self._joins = joins
        self._reserved = reserved and os.path.realpath(reserved)
        self._folder = folder or os.curdir
        self._root = os.path.join(os.path.realpath(self._folder), "")
        self._inputs = inputs
        self._force = force
        self._files: dict[str, tuple[int, str]] = {}  # by folded path: the row, and the path as it was written
        self._folders: dict[str, tuple[int, str]] = {}

    def write(self, rows: Iterable[Row]) -> int:
        """Gives the number of files."""
        with write_faults_named(tempfile.gettempdir()), tempfile.TemporaryFile() as texts:
            files: dict[str, _File] = {}
            size = 0
            for row in rows:
                known = files.get(row.path) if self._joins else None
                try:
                    file = files[row.path] = self._file_for(row, known)
                except Error as error:
                    raise error.but(row=row.number, value=row.path, file=None) from None
                file.pieces.extend([size, texts.write(row.text if known else row.header + row.text)])
                size += file.pieces[-1]
            _write_all((file.real_path, _read_pieces(texts, file.pieces)) for file in files.values())
        return len(files)

    def _file_for(self, row: Row, known: _File | None) -> _File:
        digest = hashlib.blake2b(row.header, digest_size=16).digest()
        if known and known.header_digest != digest:
            hint = "let --header use only what is the same for all the rows of a file"
            raise DataError(f"row {known.first_row} has the same path but another header", hint=hint)
        return known or _File(self._checked(row.number, row.path), row.number, digest, array("q"))

    def _checked(self, row: int, path: str) -> str:
        if "\0" in path or os.path.basename(path) in ("", os.curdir, os.pardir):
            raise DataError("the path is not that of a file")
        real = os.path.realpath(path)
        if not real.startswith(self._root):
            raise DataError(f"the path leaves the folder {self._folder!r}, by its own text or by a symbolic link")
        if real == self._reserved:
            raise DataError("the path is that of the file of rejects")
        self._claim(row, path, real)
        try:
            status = os.stat(real)
        except FileNotFoundError:
            return real
        except OSError as error:
            raise DataError(f"the file cannot be made: {error.strerror}") from None
        self._inputs.refuse(status, path)
        if not stat.S_ISREG(status.st_mode):
            raise DataError("the path is taken by a folder or a special file")
        if not self._force:
            raise DataError("the file exists", hint="give --force to replace it")
        return real

    def _claim(self, row: int, path: str, real: str) -> None:
        # Windows and macOS would make one file of two such names, and these files are made to be copied about.
        key = unicodedata.normalize("NFC", real).casefold()
        if key in self._files:
            other, written = self._files[key]
            cause = "has the same path" if written == path else f"has {written!r}, which is or can be the same file"
            hint = "put a column that tells the rows apart into --each-to" + ", or give --group" * (written == path)
            raise DataError(f"row {other} {cause}", hint=hint)
        if key in self._folders:
            raise DataError("row {} needs this as a folder, for {!r}".format(*self._folders[key]))
        self._files[key] = row, path
        while (key := os.path.dirname(key)) not in self._folders:
            if key in self._files:
                raise DataError("the path needs a folder where row {} has the file {!r}".format(*self._files[key]))
            self._folders[key] = row, path


def _read_pieces(texts: IO[bytes], pieces: array[int]) -> Iterator[bytes]:
    for start, size in zip(pieces[::2], pieces[1::2], strict=True):
        texts.seek(start)
        yield texts.read(size)


def _write_all(files: Iterable[tuple[str, Iterable[bytes]]]) -> None:
    drafts: list[Draft] = []
    folders = NewFolders()
    try:
        for path, pieces in files:
            with write_faults_named(path):
                folders.make(os.path.dirname(path))
                drafts.append(Draft(path))
                with drafts[-1].open() as file:
                    file.writelines(pieces)
        with _uninterrupted():
            while drafts:
                with write_faults_named(drafts[-1].path):
                    drafts[-1].publish()
                drafts.pop()
    finally:
        with _uninterrupted():
            for draft in drafts:
                draft.discard()
            folders.remove_empty()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and its like wait until the block is over."""
    arrived: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: arrived.append(number)) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for stop in arrived[:1]:
            signal.raise_signal(stop)
