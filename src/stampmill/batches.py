"""Expands a feed of batches in order, on several threads where that pays."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from stampmill import limits
from stampmill.engine import CHUNK_BYTES, Runner
from stampmill.engine.columns import python_values, readable
from stampmill.errors import UsageError
from stampmill.expander import Expander
from stampmill.records.feed import Batch, Feed, too_many_rows
from stampmill.time.moments import clock

if TYPE_CHECKING:
    from concurrent.futures import Future

# Ctrl-C is seen between parts, so they are kept to milliseconds of work.
_PART_ROWS = 1 << 17
_STREAMED_PART_ROWS = 1 << 16  # a stream's memory is that of the parts under way
_PART_WORK = 1 << 24  # rows times ops
_ROWS_WORTH_A_THREAD = 1 << 14
Run = tuple[int, list[pa.Array] | None]


class Chunk(NamedTuple):
    """The expansions of the rows from `start` and before `stop` of a batch, an array for each output."""

    batch: Batch
    start: int
    stop: int
    arrays: list[pa.Array]


class _Part(NamedTuple):
    batch: Batch
    runner: Runner
    inputs: list[Any]
    start: int
    stop: int
    rows_before: int  # in earlier batches

    def run(self) -> Run:
        return self.runner.run(self.inputs, self.start, self.stop)


@dataclass
class _Task:
    part: _Part
    future: Future[Run]
    own_run: Run | None = None

    def take_over(self) -> bool:
        """Runs the part here, if no worker has begun it."""
        if self.own_run or not self.future.cancel():
            return False
        self.own_run = self.part.run()
        return True


def chunks(expander: Expander, feed: Feed, threads: int | None, *, is_held: bool = False) -> Iterator[Chunk]:
    """`is_held` says that the caller keeps them all, so that the limit on rows in memory applies."""
    check_threads(threads)
    most_rows = limits.ROWS_IN_MEMORY if is_held else None
    return _Expansion(expander, threads, _PART_ROWS if is_held else _STREAMED_PART_ROWS).chunks(
        feed.batches(expander.zones, most_rows), most_rows
    )


def check_threads(threads: int | None) -> None:
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise UsageError(f"threads must be a whole number from 1, not {threads!r}")


def usable_processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Expansion:
    def __init__(self, expander: Expander, threads: int | None, part_rows: int) -> None:
        self._expander = expander
        self._threads = 1 if expander.engine == "python" else threads
        self._part_rows = self._most_part_rows = part_rows

    def chunks(self, batches: Iterator[Batch], most_rows: int | None) -> Iterator[Chunk]:
        parts = self._parts(batches, most_rows)
        has_seen_large = False
        for part in parts:
            is_large = part.stop - part.start >= _ROWS_WORTH_A_THREAD
            if is_large and (has_seen_large or part.stop < part.batch.length):
                self._threads = self._threads or usable_processors()
                if self._threads > 1:
                    yield from self._on_threads(part, parts, self._threads)
                    return
            has_seen_large |= is_large
            yield from self._finished(part, part.run())

    def _parts(self, batches: Iterator[Batch], most_rows: int | None) -> Iterator[_Part]:
        rows_before, started = 0, clock()
        for batch in batches:
            if most_rows is not None and rows_before + batch.length > most_rows:
                raise too_many_rows()
            program, runner, positions = self._expander.prepared(batch.schema)
            inputs = []
            for source, position in zip(program.inputs, positions, strict=True):
                if batch.records is not None and position >= 0:
                    data = batch.records.column(position)
                else:
                    data = batch.instants if source.origin == "at" else started
                inputs.append(data if isinstance(data, int) else readable(data, source.name))
            start, most = 0, max(1, _PART_WORK // (len(program.ops) + 1))
            while True:  # a batch with no rows still gives a chunk, which tells the columns' types
                stop = min(start + min(self._part_rows, most), batch.length)
                yield _Part(batch, runner, inputs, start, stop, rows_before)
                if (start := stop) == batch.length:
                    break
            rows_before += batch.length

    def _finished(self, part: _Part, run: Run) -> Iterator[Chunk]:
        start = part.start
        while True:
            reached, arrays = run
            if arrays is None:
                row = [
                    data if isinstance(data, int) else python_values(data[reached : reached + 1])[0]
                    for data in part.inputs
                ]
                raise self._expander.failure(part.batch.schema, row, part.rows_before + reached + 1)
            yield Chunk(part.batch, start, reached, arrays)
            if reached < part.stop or self._part_rows < self._most_part_rows:
                # Wide rows fill a chunk early. Make later parts fit, so that threads can finish theirs.
                size = sum(array.nbytes for array in arrays)
                self._part_rows = min(self._most_part_rows, 1 + (reached - start) * CHUNK_BYTES * 3 // 4 // (size + 1))
            if reached == part.stop:
                return
            start = reached
            run = part._replace(start=start).run()

    def _on_threads(self, first: _Part, parts: Iterator[_Part], threads: int) -> Iterator[Chunk]:
        """The caller's thread is one of them. The pool lives for one call, so none is left to break after a fork."""
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads - 1, thread_name_prefix="stampmill")
        pending: deque[_Task] = deque()
        part: _Part | None = first
        late_error = None
        try:
            while part or pending:
                while part and len(pending) < 2 * threads:
                    pending.append(_Task(part, pool.submit(part.run)))
                    try:
                        part = next(parts, None)
                    except Exception as error:  # the rows before it come first, and one of them may fail
                        part, late_error = None, error
                if pending[0].future.done() or not any(task.take_over() for task in pending):
                    task = pending.popleft()
                    yield from self._finished(task.part, task.own_run or task.future.result())
        finally:
            pool.shutdown(cancel_futures=True)
        if late_error:
            raise late_error
