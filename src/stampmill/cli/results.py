"""Takes expanded rows to where the request wants them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import IO, cast

import click
import pyarrow as pa

from stampmill.cli import display
from stampmill.cli.inputs import OpenInputs
from stampmill.cli.nulls import NullRows
from stampmill.cli.request import Request
from stampmill.cli.terminal import is_terminal
from stampmill.engine import EngineName
from stampmill.io import formats
from stampmill.io.formats import STANDARD_STREAM, Format
from stampmill.io.write import formulas, writers
from stampmill.io.write.destinations import InputFiles, destination
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import UTC

_RUNS_COUNTED = 1_000_000_000
_SUFFIXES = ".csv, .tsv, .jsonl, .parquet or .arrow"


@dataclass(frozen=True)
class Results:
    batches: Iterator[pa.RecordBatch]  # at least one
    opened: OpenInputs
    engine: EngineName
    made: Collection[str]  # the columns that templates give
    own: Collection[str]  # those of them whose first character is never a record's
    take_rejected: Callable[[int, int], list[int]] | None = None  # as in `RejectingRunner`


def output_format(request: Request, *, is_one_column: bool) -> Format:
    path = request.output or STANDARD_STREAM
    to_terminal = path == STANDARD_STREAM and is_terminal(sys.stdout)
    name = request.format_asked_for_output()
    if name is None and formats.suffix_of(path) in formats.FOREIGN_SUFFIXES:
        raise click.UsageError(f"stampmill does not write {formats.suffix_of(path)}: end -o in .txt, {_SUFFIXES}")
    if name is None and not is_one_column and path != STANDARD_STREAM and not path.startswith("/dev/"):
        raise click.UsageError(f"the output has several columns: end -o in {_SUFFIXES}, or give --output-format")
    found = formats.format_of(path, name or ("lines" if is_one_column else "table" if to_terminal else "jsonl"))
    if found.name == "lines" and not is_one_column:
        raise click.UsageError("lines can hold only one column: use csv, tsv or jsonl")
    if to_terminal and (found.is_gzipped or found.name in formats.BINARY_FORMATS):
        raise click.UsageError("this format is not for a terminal: give -o FILE, or use a pipe")
    return found


def null_rule(request: Request, format: Format) -> str | None:
    """The value of --on-null, or its default. A line cannot show a null."""
    return request.on_null or ("error" if format.name == "lines" else None)


def refuses_formulas(request: Request, format: Format) -> bool:
    return format.name in formats.DELIMITERS and request.escape != "none" and bool(request.records)


def deliver(request: Request, format: Format, results: Results, input_files: InputFiles) -> None:
    is_lines = format.name == "lines"
    is_whole = True
    nulls = NullRows(null_rule(request, format), results.take_rejected)
    with destination(request.output or STANDARD_STREAM, input_files, is_gzipped=format.is_gzipped) as file:
        to_terminal = not format.is_gzipped and file.isatty()
        with watched(results.batches, results.opened, is_hidden=to_terminal) as batches:
            if refuses_formulas(request, format) and not results.take_rejected:
                batches = formulas.without_formulas(batches, results.own)
            batches = nulls.applied(batches, results.made, results.opened, empty="\n" if is_lines else "")
            if format.name == "table":
                is_whole = display.show_table(file, batches, results.engine)
            else:
                target = cast(IO[bytes], display.Harmless(file)) if to_terminal else file
                writers.write(target, format.name, batches, results.engine, request.thread_count)
    # A table for a person may stop before the last row. In a plan, null marks a value that another part of the job has.
    if is_whole and (results.opened.records or request.on_null):
        nulls.report()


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

    with closing(display.with_progress(batches, share_done)) as shown:
        yield shown
