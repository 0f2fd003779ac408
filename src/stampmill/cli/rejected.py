"""What --rejects does in `stampmill expand`: it takes the rows that would have stopped the run."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import click
import pyarrow as pa

from stampmill.cli.options import OUTPUT, file_name
from stampmill.cli.request import Request
from stampmill.cli.terminal import tell
from stampmill.errors import Error
from stampmill.io.write import formulas
from stampmill.io.write.destinations import InputFiles
from stampmill.io.write.rejects import Rejects, told_of_rejects
from stampmill.records.inputs import Inputs
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import ColumnUse, Runner
from stampmill.runtime.tables import given_columns

REJECTS = OUTPUT.one(
    "--rejects", "FILE", "Put the rows that fail into this file, with their reasons, and go on.", file_name
)
Check = Callable[[Chunk], Iterator[tuple[int, Error]]]  # it gives the index of each bad row, with the error


@contextmanager
def open_rejects(request: Request, path: str | None, input_files: InputFiles) -> Iterator[Rejects | None]:
    if path is None:
        yield None
        return
    if request.output.path and os.path.realpath(path) == os.path.realpath(request.output.path):
        raise click.UsageError("--rejects and -o name the same file")
    with Rejects(path, input_files, request.subject.engine) as rejects:
        yield rejects
        rejects.save()
    tell(told_of_rejects(rejects.count, path))


def formula_rows(names: list[str], kept: list[str] | None, own: Collection[str]) -> Check:
    """`names` are those of the templates' columns, and `own` those of them that no record can start."""

    def check(chunk: Chunk) -> Iterator[tuple[int, Error]]:
        columns = [*given_columns(chunk, Inputs(), kept), *zip(names, chunk.arrays, strict=True)]
        formulas.check_names([name for name, _ in columns if name not in own])
        return formulas.formula_cells(pa.record_batch(dict(columns)), own)

    return check


def records_of(chunk: Chunk, inputs: Inputs) -> pa.RecordBatch:
    named = given_columns(chunk, inputs)
    return pa.record_batch([column for _, column in named], names=[name for name, _ in named])


class RejectingRunner(Runner):
    """Passes all rows on, so that they keep their numbers. `take_rejected` tells which the output must leave out."""

    def __init__(self, inner: Runner, rejects: Rejects, checks: list[Check]) -> None:
        self.engine = inner.engine
        self._inner, self._rejects, self._checks = inner, rejects, checks
        self._rejected: deque[int] = deque()

    @property
    def names(self) -> list[str]:
        return self._inner.names

    @property
    def columns(self) -> ColumnUse:
        return replace(self._inner.columns, is_open=True)  # a rejected row is kept whole

    def check_header(self, header: Inputs) -> None:
        self._inner.check_header(header)

    def chunks(self, inputs: Inputs, *, is_held: bool = False) -> Iterator[Chunk]:
        rows_before = 0
        for chunk in self._inner.chunks(replace(inputs, on_error="null"), is_held=is_held):
            errors = self._rejects.first_of(fault for check in self._checks for fault in check(chunk))
            self._rejects.take(records_of(chunk, inputs), errors)
            self._rejected += [rows_before + index for index in sorted(errors)]
            rows_before += chunk.stop - chunk.start
            yield chunk

    def take_rejected(self, start: int, stop: int) -> list[int]:
        """The rejected rows from `start` and before `stop`, counted from `start`. Each row is asked about once."""
        found = []
        while self._rejected and self._rejected[0] < stop:
            found.append(self._rejected.popleft() - start)
        return found
