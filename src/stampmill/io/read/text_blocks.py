"""Cuts a text file into blocks of whole rows, in UTF-8."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, cast

import webencodings

from stampmill import limits
from stampmill.errors import DataError, LimitError

BLOCK_BYTES = 1 << 20  # enough to spread the cost of each call, and little enough to stay in the CPU's cache
_TAIL_BYTES = 64
ENCODING_HINT = "name its encoding with --encoding, such as cp1252, utf-16 or gb18030, or save it as UTF-8"


def last_line_start(data: bytes) -> int:
    """Where the last line that is not blank starts, so that blank lines at the file's end are in its last block."""
    tail = data[-_TAIL_BYTES:]  # stripping all the data would copy it
    end = len(data) - len(tail) + len(kept) if (kept := tail.rstrip(b"\r\n")) else len(data.rstrip(b"\r\n"))
    after_line_feed = data.rfind(b"\n", 0, end) + 1
    return data.rfind(b"\r", after_line_feed, end) + 1 or after_line_feed


def line_count(data: bytes) -> int:
    """Counts the line ends, which are LF, CRLF or CR."""
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def not_text(encoding: str | None) -> DataError:
    return DataError(f"the file is not {encoding or 'UTF-8'} text", hint=ENCODING_HINT)


def chunks_of(stream: IO[bytes], encoding: str | None, skip_rows: int | None) -> Iterator[bytes]:
    """Yields the text after the byte order mark and the lines to skip. A chunk may end inside a row."""
    return without_lines(_as_utf8(stream, encoding), skip_rows or 0)


def _as_utf8(stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    chunks: Iterator[bytes] = iter(lambda: _read(stream, BLOCK_BYTES), b"")
    first = next(chunks, b"")
    encoding = encoding or webencodings.decode(first[: len(codecs.BOM_UTF8)], "utf-8")[1].name
    chunks = chain([first], chunks)
    if encoding != "utf-8":
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
    try:
        yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        yield from chunks
    except UnicodeError:
        raise not_text(encoding) from None


def without_lines(chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """Yields the chunks without their first `count` lines."""
    chunk = next(chunks, b"")
    while count and chunk:
        more = next(chunks, b"")
        lines = (chunk + more).splitlines(keepends=True)
        skipped = min(count, len(lines) - bool(more))  # the last line may go on in the next chunk
        chunk, count = b"".join(lines[skipped:]), count - skipped
        _check_row_size(len(chunk) - len(more) - BLOCK_BYTES if count else 0)
    yield chunk
    yield from chunks


def _read(stream: IO[bytes], size: int) -> bytes:
    """`stream.read`, which on a pipe would go on waiting after Ctrl-C, if that came between two of its own reads."""
    parts = []
    while size and (part := cast(io.BufferedIOBase, stream).read1(size)):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def whole_rows(chunks: Iterator[bytes], cut: Callable[[bytes], int] = last_line_start) -> Iterator[bytes]:
    """`cut` gives the start of a row near the end of its data, or 0. The last block has no final line end."""
    data = b""
    for chunk in chunks:
        if end := cut(data):
            yield data[:end]
        _check_row_size(len(data) - end)
        data = data[end:]
        if len(chunk) == BLOCK_BYTES and b'"' not in data and b'"' not in chunk and (end := last_line_start(chunk)):
            yield b"".join([data, memoryview(chunk)[:end]])  # with no quote each line is a row, and one copy will do
            data, chunk = b"", chunk[end:]
        data += chunk
    yield data.rstrip(b"\r\n")


def is_last_block(text: bytes) -> bool:
    return not text.endswith((b"\n", b"\r"))


def _check_row_size(size: int) -> None:
    if size > limits.EXPANSION_BYTES:
        raise LimitError(
            f"a row is longer than the limit of {limits.EXPANSION_BYTES >> 20} MiB",
            hint="look for a quote that is never closed",
        )
