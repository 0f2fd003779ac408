"""Messages and progress for a person to read. No record can send a terminal a control code."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from typing import IO, TYPE_CHECKING, Any, TypeVar

from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write.destinations import InputFiles, destination

if TYPE_CHECKING:
    from pyarrow import RecordBatch

# Control codes but tab and line feed, and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 0.5  # quick work shows no progress, and does not load rich
_REDRAW_SECONDS = 0.1
_Batch = TypeVar("_Batch", bound="RecordBatch")  # or anything else that has `num_rows`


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


def watched(
    batches: Iterator[_Batch], share_done: Callable[[int], float | None], *, is_hidden: bool = False
) -> closing[Generator[_Batch]]:
    """Passes the batches on, with a progress bar that is cleared at the end. `share_done` is given the rows so far."""
    is_shown = is_terminal(sys.stderr) and not is_hidden
    return closing(_with_progress(batches, share_done) if is_shown else (batch for batch in batches))


def _with_progress(batches: Iterator[_Batch], share_done: Callable[[int], float | None]) -> Generator[_Batch]:
    started = time.monotonic()
    due, rows, bar = started + _QUIET_SECONDS, 0, None
    with ExitStack() as shown:
        for batch in batches:
            yield batch
            rows += batch.num_rows
            if (now := time.monotonic()) < due:
                continue
            if bar is None:
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TaskProgressColumn

                columns = BarColumn(24), TaskProgressColumn(), "{task.description}"
                plain: Any = dict.fromkeys(["auto_refresh", "redirect_stdout", "redirect_stderr"], False)
                bar = shown.enter_context(Progress(*columns, console=Console(file=sys.stderr), transient=True, **plain))
                task = bar.add_task("", total=None)
            due, share = now + _REDRAW_SECONDS, share_done(rows)
            figures = f"{rows:,} rows, {rows / (now - started):,.0f} a second"
            bar.update(task, description=figures, completed=share, total=None if share is None else 1, refresh=True)
