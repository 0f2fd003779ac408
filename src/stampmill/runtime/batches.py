"""Expands batches of input in order, on several threads where that pays."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import pyarrow as pa

from stampmill.compiler.dates import NEIGHBOURS
from stampmill.compiler.schema import Schema
from stampmill.engine import CHUNK_BYTES, EngineName
from stampmill.errors import Error
from stampmill.records.columns import python_values, readable
from stampmill.records.inputs import Inputs
from stampmill.records.pairing import Batch, too_many_rows
from stampmill.runtime.executors import Run, RunRows
from stampmill.runtime.prepared import Prepared
from stampmill.schedules.schedule import run_beside, runs_beside
from stampmill.time.moments import clock

if TYPE_CHECKING:
    from concurrent.futures import Future

# Ctrl-C is seen between pieces, so they are kept to milliseconds of work.
_PIECE_ROWS = 1 << 17
_STREAMED_PIECE_ROWS = 1 << 16  # a stream's memory is that of the pieces under way
_GROUPED_PIECE_ROWS = 1 << 19  # each piece has a dictionary to write and to merge
_PIECE_WORK = 1 << 24  # rows times ops
_ROWS_WORTH_A_THREAD = 1 << 14


class Programs(Protocol):
    """Templates that have a program for each schema."""

    engine: EngineName

    def prepared(self, schema: Schema) -> Prepared: ...

    def failure(self, schema: Schema, values: Sequence[Any], row: int | None) -> Error: ...


class Failures(NamedTuple):
    """The rows of a chunk that failed under `on_error="null"`."""

    mask: pa.BooleanArray
    error_at: Callable[[int], Error]  # it is given a row's index in the chunk, and is slow


class Chunk(NamedTuple):
    """The expansions of the rows from `start` and before `stop` of a batch, an array for each output."""

    batch: Batch
    start: int
    stop: int
    arrays: list[pa.Array]
    failures: Failures | None = None


class _Piece(NamedTuple):
    batch: Batch
    run_rows: RunRows
    output_count: int
    inputs: list[Any]
    start: int
    stop: int
    rows_before: int  # in earlier batches

    def run(self) -> Run:
        return self.run_rows(self.inputs, self.start, self.stop)


@dataclass
class _Task:
    piece: _Piece
    future: Future[Run]
    own_run: Run | None = None

    def take_over(self) -> bool:
        """Runs the piece here, if no worker has begun it."""
        if self.own_run or not self.future.cancel():
            return False
        self.own_run = self.piece.run()
        return True


def expand_batches(
    runner: Programs, batches: Iterator[Batch], inputs: Inputs, most_rows: int | None = None
) -> Iterator[Chunk]:
    """`inputs` say how to run. `most_rows` is given when the caller keeps all the chunks."""
    piece_rows = (
        _STREAMED_PIECE_ROWS if most_rows is None else _GROUPED_PIECE_ROWS if inputs.dictionary else _PIECE_ROWS
    )
    return _Scheduler(runner, inputs, piece_rows).chunks(batches, most_rows)


def usable_processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _neighbours(batch: Batch, direction: int) -> pa.Array | int:
    schedule, instants = batch.schema.schedule, batch.instants
    assert schedule is not None
    if not isinstance(instants, int):
        return runs_beside(schedule, instants, direction)
    found = run_beside(schedule, instants, direction)
    return pa.nulls(batch.length, pa.int64()) if found is None else found


class _Scheduler:
    def __init__(self, runner: Programs, inputs: Inputs, piece_rows: int) -> None:
        self._runner = runner
        self._threads = 1 if runner.engine == "python" else inputs.threads
        self._dictionary, self._on_error = inputs.dictionary, inputs.on_error
        self._piece_rows = self._most_piece_rows = piece_rows

    def chunks(self, batches: Iterator[Batch], most_rows: int | None) -> Iterator[Chunk]:
        pieces = self._pieces(batches, most_rows)
        has_seen_large = False
        for piece in pieces:
            is_large = piece.stop - piece.start >= _ROWS_WORTH_A_THREAD
            if is_large and (has_seen_large or piece.stop < piece.batch.length):
                self._threads = self._threads or usable_processors()
                if self._threads > 1:
                    yield from self._on_threads(piece, pieces, self._threads)
                    return
            has_seen_large |= is_large
            yield from self._finished(piece, piece.run())

    def _pieces(self, batches: Iterator[Batch], most_rows: int | None) -> Iterator[_Piece]:
        rows_before, started = 0, clock()
        for batch in batches:
            if most_rows is not None and rows_before + batch.length > most_rows:
                raise too_many_rows()
            prepared = self._runner.prepared(batch.schema)
            program, run_rows = prepared.program, prepared.run_as(dictionary=self._dictionary, on_error=self._on_error)
            data_of_inputs = []
            for source, position in zip(program.inputs, prepared.positions, strict=True):
                if batch.records is not None and position >= 0:
                    data = batch.records.column(position)
                elif source.origin == "neighbour":
                    data = _neighbours(batch, NEIGHBOURS[source.name])
                else:
                    data = batch.instants if source.origin == "at" else started
                data_of_inputs.append(data if isinstance(data, int) else readable(data, source.name))
            start, most = 0, max(1, _PIECE_WORK // (len(program.ops) + 1))
            while True:  # a batch with no rows still gives a chunk, which tells the columns' types
                stop = min(start + min(self._piece_rows, most), batch.length)
                yield _Piece(batch, run_rows, len(program.outputs), data_of_inputs, start, stop, rows_before)
                if (start := stop) == batch.length:
                    break
            rows_before += batch.length

    def _finished(self, piece: _Piece, run: Run) -> Iterator[Chunk]:
        start = piece.start
        while True:
            reached, arrays = run
            if arrays is None:
                raise self._error_at(piece, 0, reached)
            failures = None
            if len(arrays) > piece.output_count:
                failures = Failures(arrays.pop().is_valid(), partial(self._error_at, piece, start))
            yield Chunk(piece.batch, start, reached, arrays, failures)
            if reached < piece.stop or self._piece_rows < self._most_piece_rows:
                # Wide rows fill a chunk early. Make later pieces fit, so that threads can finish theirs.
                size = sum(array.nbytes for array in arrays)
                self._piece_rows = min(
                    self._most_piece_rows, 1 + (reached - start) * CHUNK_BYTES * 3 // 4 // (size + 1)
                )
            if reached == piece.stop:
                return
            start = reached
            run = piece._replace(start=start).run()

    def _error_at(self, piece: _Piece, start: int, index: int) -> Error:
        row = start + index
        values = [data if isinstance(data, int) else python_values(data[row : row + 1])[0] for data in piece.inputs]
        return self._runner.failure(piece.batch.schema, values, piece.rows_before + row + 1)

    def _on_threads(self, first: _Piece, pieces: Iterator[_Piece], threads: int) -> Iterator[Chunk]:
        """The caller's thread is one of them. The pool lives for one call, so none is left to break after a fork."""
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads - 1, thread_name_prefix="stampmill")
        pending: deque[_Task] = deque()
        piece: _Piece | None = first
        late_error = None
        try:
            while piece or pending:
                while piece and len(pending) < 2 * threads:
                    pending.append(_Task(piece, pool.submit(piece.run)))
                    try:
                        piece = next(pieces, None)
                    except Exception as error:  # the rows before it come first, and one of them may fail
                        piece, late_error = None, error
                if pending[0].future.done() or not any(task.take_over() for task in pending):
                    task = pending.popleft()
                    yield from self._finished(task.piece, task.own_run or task.future.result())
        finally:
            pool.shutdown(cancel_futures=True)
        if late_error:
            raise late_error
