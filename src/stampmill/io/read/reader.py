"""What the readers of all formats share: the open file, and the columns that are wanted from it."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, NamedTuple, cast

import pyarrow as pa

from stampmill.io.formats import Format
from stampmill.io.read.names import Projection
from stampmill.io.stores.filesystems import open_file, shown_path
from stampmill.records.arrow import no_rows


@dataclass(frozen=True)
class RecordSource:
    """A file of records, and how to read it."""

    path: str
    format: Format
    delimiter: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    threads: int = 1
    sheet: str | None = None
    totals_row: str | None = None  # skip or keep
    keeps_repeated_header: bool = False
    folder_values: Mapping[str, str | None] = field(default_factory=dict)
    unit: str = "line"  # what its places are counted in

    @property
    def name(self) -> str:
        return shown_path(self.path)

    def at_line(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"


class Block(NamedTuple):
    batch: pa.RecordBatch
    lines: Callable[[], Sequence[int]] | None = None  # the line that each row starts on


class FileReader(ABC):
    """An open file. `header` has all its columns and no rows."""

    header: pa.RecordBatch

    def __init__(self, source: RecordSource, wanted: Projection, resources: ExitStack) -> None:
        self.source = source
        self._file = self._stream = file = resources.enter_context(open_file(source.path))
        self._wanted = wanted
        self._resources = resources
        if source.format.is_gzipped:
            if not cast(io.BufferedReader, file).peek(1):  # Python's gzip takes no bytes for a whole file
                raise EOFError("it is empty")
            self._stream = cast(IO[bytes], resources.enter_context(gzip.GzipFile(fileobj=file, mode="rb")))
        self._open()

    @abstractmethod
    def _open(self) -> None:
        """Sets `header`."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Reads the wanted columns."""

    def share_read(self) -> float | None:
        """Gives a number from 0 to 1, or None if the file's size is not known."""
        if self._file.closed:
            return 1.0
        if isinstance(remote := getattr(self._file, "raw", None), pa.NativeFile):
            size = int(remote.size())
        else:
            size = os.fstat(self._file.fileno()).st_size if self._file.seekable() else 0
        return self._file.tell() / size if size else None

    def _seekable(self) -> IO[bytes]:
        """Gives the unpacked file in a form that can seek, for a format that keeps its index at the end."""
        if self._stream is not self._file or not self._file.seekable():
            copy = self._scratch_file()
            shutil.copyfileobj(self._stream, copy)
            copy.seek(0)
            self._file = self._stream = copy
        return self._stream

    def _scratch_file(self) -> IO[bytes]:
        """Opens a file that has no name, and so cannot be left behind."""
        return self._resources.enter_context(tempfile.TemporaryFile())


def text_header(names: Sequence[str]) -> pa.RecordBatch:
    return no_rows(pa.schema([(name, pa.string()) for name in names]))
