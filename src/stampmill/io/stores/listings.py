"""Reads the paths in a saved listing of `aws s3 ls`, `hdfs dfs -ls`, `gsutil ls` or `find`."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, cast

import pyarrow as pa

from stampmill.engine import EngineName
from stampmill.errors import DataError, Error, UsageError, shown
from stampmill.io.read import text_blocks
from stampmill.io.stores.filesystems import open_file, shown_path
from stampmill.records.arrow import column
from stampmill.records.encodings import decoded

FORMATS_HINT = "give the output of aws s3 ls --recursive, hdfs dfs -ls -R, gsutil ls -r or find, or one path a line"
_SAMPLE_BYTES = 1 << 16


class LineFormat(NamedTuple):
    """A line has `fields` words, of which one is a date, then `gap` spaces, then the path."""

    fields: int
    date_field: int = 0
    gap: int = 1
    has_modes: bool = False  # a folder's line starts with d


_PATHS = LineFormat(0)
_AWS_TIME = rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +"
# An owner or a group may hold spaces, and an object store may give none. With -h, only a large size has a unit.
_HDFS_LINE = re.compile(rb"[-d][-rwxtT]{9}\+? ++[-\d]++ .*?[\dKMGTPE] ++\d{4}-\d\d-\d\d \d\d:\d\d (.+)")
_LINE_FORMATS = {
    re.compile(_AWS_TIME + rb"(\d+ Bytes?|\d+\.\d [KMGTPE]iB) "): LineFormat(4),
    re.compile(_AWS_TIME + rb"\d+ | +PRE "): LineFormat(3),
    re.compile(rb"[-d][-rwxtT]{9}\+? +[-\d]+ .* \d+\.?\d* [KMGTPE] +\d{4}-\d\d-\d\d "): LineFormat(
        8, 6, has_modes=True
    ),
    _HDFS_LINE: LineFormat(7, 5, has_modes=True),
    re.compile(rb" *\d+\.?\d* [KMGTPE]?i?B +\d{4}-\d\d-\d\dT\S+  gs://"): LineFormat(3, 2, 2),
    re.compile(rb" *\d+ +\d{4}-\d\d-\d\dT\S+  gs://"): LineFormat(2, 1, 2),
}
_PREFIX = re.compile(rb" +PRE (.+/)")
# Totals, logs, and the marker of the listed folder itself, which `aws s3 ls` shows with no name.
_NO_ENTRY = re.compile(
    rb"\s*(Found \d+ items|Total (Objects|Size): .*|TOTAL: \d+ objects.*|%b0( Bytes)?|)\s*" % _AWS_TIME
    + rb"|[-\d/]+ [\d:,]+ (WARN|INFO) .*|(WARNING|SLF4J): .*"
)
_COMPLAINT = re.compile(rb"(g?find|ls|aws|gsutil|hdfs|(ba|z)?sh|ERROR|fatal error|[\w.]*Exception): |An error occurred")
_NO_PATH = re.compile(rb"""[<"]|[{\[]\s*(["{\[\]}]|$)|[ \d]*[-dl][-rwxsStT]{9}\S? |total \d|PAR1|.*[\x00-\x1f]""")
_LS_HEADING = re.compile(rb"\n\r?\n([^\n]*[^/\n]:)\r?\n")
_NOT_RECURSIVE = re.compile(rb"^(Found \d+ items| +PRE )", re.MULTILINE)


class Listing:
    """A file, `-` for standard input, or the paths themselves. Its attributes are set as it is read."""

    def __init__(self, source: Any, engine: EngineName) -> None:
        self._source, self._engine = source, engine
        self.name = shown_path(os.fspath(source)) if isinstance(source, str | os.PathLike) else None
        self.marks_folders = True  # `find` prints a folder as it does a file
        self.is_recursive = True
        self._format = _PATHS
        self._lines_read = 0

    def paths(self) -> Iterator[pa.Array]:
        """Yields the paths a block at a time, as binary. A folder's path ends in a slash."""
        if self.name is None:
            self.marks_folders = False
            for array in text_arrays(self._source, "listing"):
                yield (array.drop_null() if array.null_count else array).view(pa.binary())
            return
        try:
            with open_file(name := os.fspath(self._source)) as file:
                yield from self._read(cast(IO[bytes], gzip.GzipFile(fileobj=file)) if name.endswith(".gz") else file)
        except Error as error:
            raise error.but(file=self.name) from None
        except (OSError, EOFError, zlib.error) as error:
            hint = "name a folder with root (--root)" if isinstance(error, IsADirectoryError) else None
            cause = f"cannot read the listing: {getattr(error, 'strerror', None) or error}"
            raise DataError(cause, file=self.name, hint=hint) from None

    def _read(self, stream: IO[bytes]) -> Iterator[pa.Array]:
        is_empty = True
        for data in text_blocks.whole_rows(text_blocks.chunks_of(stream, None, None)):
            if b"\n" not in data:
                data = data.replace(b"\r", b"\n")
            if is_empty:
                self._detect_format(data[:_SAMPLE_BYTES])
            line_count, paths = _cut_paths(data, self._format, self._read_other, self._engine)
            self._lines_read += line_count
            is_empty = is_empty and not len(paths)
            yield paths
        if is_empty:
            raise DataError("the listing has no path", hint="see whether the command that made it failed")

    def _detect_format(self, sample: bytes) -> None:
        lines = [line.removesuffix(b"\r") for line in sample.split(b"\n")]
        lines = [line for line in lines if not _NO_ENTRY.fullmatch(line)] or lines
        # Folders look alike in several formats, so the first file tells.
        files = (line for line in lines if not _PREFIX.fullmatch(line) and not line.endswith((b"/:", b"/")))
        first = next(files, lines[0])
        self._format = next((format for start, format in _LINE_FORMATS.items() if start.match(first)), _PATHS)
        if self._format is _PATHS and _NO_PATH.match(first):
            raise DataError(f"the listing is in no known format: it has {_shown(first)}", hint=FORMATS_HINT)
        if self._format is _PATHS and (heading := _LS_HEADING.search(sample)):
            cause = f"the listing is in no known format: it has {_shown(heading[1])}, a heading of ls -R"
            raise DataError(cause, hint=FORMATS_HINT)
        self.marks_folders = self._format is not _PATHS or first.startswith(b"gs://")
        lacks_headers = b"gs://" in first and first.endswith(b"/") and b"/:" not in sample
        self.is_recursive = not (_NOT_RECURSIVE.search(sample) or lacks_headers)

    def _read_other(self, line: bytes, number: int) -> bytes:
        """The path in a line of an unusual shape. It is empty if the line names none."""
        if _NO_ENTRY.fullmatch(line):
            return b""
        if prefix := _PREFIX.fullmatch(line):
            return prefix[1]
        if self._format.has_modes and (entry := _HDFS_LINE.fullmatch(line)):
            return entry[1] + b"/" * line.startswith(b"d")
        place = f"line {self._lines_read + number:,} of the listing"
        if _COMPLAINT.match(line):
            raise DataError(f"{place} is an error, so paths may be left out: {_shown(line)}")
        if self._format is not _PATHS:
            raise DataError(f"{place} is not in the format of the others: {_shown(line)}", hint=FORMATS_HINT)
        return line


def text_arrays(values: Any, name: str) -> list[pa.Array]:
    """A caller's list or column of texts, as arrays of the type string."""
    given = column(values, name)
    arrays = [decoded(array) for array in (given.chunks if isinstance(given, pa.ChunkedArray) else [given])]
    for array in arrays:
        if array.type not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
            raise UsageError(f"{name} must hold texts, not {array.type}")
    return [array if array.type == pa.string() else array.cast(pa.string()) for array in arrays]


def _shown(line: bytes) -> str:
    return shown(line.decode(errors="replace"))


def _cut_paths(
    data: bytes, format: LineFormat, read_other: Callable[[bytes, int], bytes], engine: EngineName
) -> tuple[int, pa.Array]:
    """The number of lines, and their paths."""
    if engine == "python":
        lines = [line.removesuffix(b"\r") for line in data.removesuffix(b"\n").split(b"\n")] if data else []
        paths = (_path_in(line, format) or read_other(line, number) for number, line in enumerate(lines, 1) if line)
        return len(lines), pa.array(filter(None, paths), pa.binary())
    from stampmill_native.listings import cut_paths

    line_count, count, offsets, text = cut_paths(data, *format, read_other, pa.allocate_buffer)
    return line_count, pa.Array.from_buffers(pa.binary(), count, [None, offsets, text])


def _path_in(line: bytes, format: LineFormat) -> bytes | None:
    """The twin of the kernel. It gives None for a line of an unusual shape."""
    if format.fields:
        words = [rb" *+[^ ]++"] * format.fields
        words[format.date_field] = rb" *+\d[^ ]{3}-[^ ]{2}-[^ ]{2,}+"
        found = re.fullmatch(rb" *(gs://[^ ].*)|%b.{%d}(.+)" % (b"".join(words), format.gap), line, re.DOTALL)
        path = (found[1] or found[2]) if found else None
    else:
        path = None if b": " in line else line
    if path and path.endswith(b"/:"):
        return path[:-1]
    return path + b"/" if path and format.has_modes and line.startswith(b"d") else path
