"""A progress bar on standard error, for work that takes more than a moment."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa

from stampmill.cli.inputs import OpenInputs
from stampmill.cli.terminal import is_terminal
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import UTC

if TYPE_CHECKING:
    from rich.progress import Progress

_RUNS_COUNTED = 1_000_000_000
_QUIET_SECONDS = 0.5  # quick work shows no progress
_REDRAW_SECONDS = 0.1


@contextmanager
def watched(
    batches: Iterator[pa.RecordBatch], opened: OpenInputs, *, is_hidden: bool = False
) -> Iterator[Iterator[pa.RecordBatch]]:
    """The batches, with progress on a terminal. It is cleared before any message."""
    if is_hidden or not is_terminal(sys.stderr):
        yield batches
        return
    records, schedule = opened.records, opened.inputs.at

    @cache
    def row_count() -> int:
        return int(schedule.in_zone(UTC).count(_RUNS_COUNTED) * (records.count if records else 1))

    def share_done(rows: int) -> float | None:
        if isinstance(schedule, Schedule):
            return rows / max(1, row_count())
        return records.share_read() if records else None

    with closing(with_progress(batches, share_done)) as shown:
        yield shown


def with_progress(
    batches: Iterator[pa.RecordBatch], share_done: Callable[[int], float | None]
) -> Generator[pa.RecordBatch]:
    """Passes the batches on. `share_done` is given the number of rows so far."""
    started = time.monotonic()
    due, rows, progress = started + _QUIET_SECONDS, 0, None
    try:
        for batch in batches:
            yield batch
            rows += batch.num_rows
            if (now := time.monotonic()) >= due:
                due, progress, share = now + _REDRAW_SECONDS, progress or _progress(), share_done(rows)
                figures = f"{rows:,} rows, {rows / (now - started):,.0f} a second"
                total = None if share is None else 1
                progress.update(progress.task_ids[0], description=figures, completed=share, total=total, refresh=True)
    finally:
        if progress:
            progress.stop()


def _progress() -> Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}"),
        console=Console(file=sys.stderr),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
