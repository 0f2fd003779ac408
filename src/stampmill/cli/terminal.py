"""Text for a person to read. No record can send a terminal a control code."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from typing import IO, Any

from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write.destinations import InputFiles, destination

# Control codes but tab and line feed, and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def is_terminal(stream: IO[Any] | None) -> bool:
    return stream is not None and stream.isatty()


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def tell(message: str) -> None:
    """On standard error."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(harmless(message), file=sys.stderr, flush=True)


def show(text: str) -> None:
    """On standard output, with a line end. A pipe gets it as it is, in UTF-8."""
    text = text if text.endswith("\n") else text + "\n"
    with destination(STANDARD_STREAM, InputFiles([])) as file:
        file.write((harmless(text) if file.isatty() else text).encode(errors="backslashreplace"))


class Harmless:
    """A terminal as a file that takes whole lines."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, lines: bytes) -> None:
        self._file.write(harmless(str(lines, "utf-8")).encode())
