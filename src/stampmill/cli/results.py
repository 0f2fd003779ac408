"""Takes expanded rows to where the request wants them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import chain
from typing import IO, TYPE_CHECKING, cast

import click
import pyarrow as pa

from stampmill.arrow_compat import arange
from stampmill.cli.inputs import OpenInputs
from stampmill.cli.request import Request
from stampmill.cli.terminal import Harmless, is_terminal, tell, watched
from stampmill.compiler import build
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.guard import guarded
from stampmill.compiler.parsed import Parsed
from stampmill.engine import chosen
from stampmill.errors import DataError
from stampmill.io import formats
from stampmill.io.formats import STANDARD_STREAM, Format
from stampmill.io.write import formulas, writers
from stampmill.io.write.destinations import destination
from stampmill.ops.table import Op
from stampmill.records.arrow import no_rows
from stampmill.records.encodings import decoded
from stampmill.records.inputs import Inputs
from stampmill.runtime.runner import Runner
from stampmill.runtime.tables import without_rows
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import UTC

if TYPE_CHECKING:
    from stampmill.cli.display import Show

_OUTCOMES = {None: "written as null", "skip": "left out", "empty": "written as empty text"}
_MOST_RUNS_COUNTED = 1_000_000_000
_SUFFIXES = ".csv, .tsv, .jsonl, .parquet or .arrow"


@dataclass(frozen=True)
class Results:
    batches: Iterator[pa.RecordBatch]  # at least one
    opened: OpenInputs = field(default_factory=OpenInputs)
    made: Collection[str] = ()  # the columns that templates give
    own: Collection[str] = ()  # those of them whose first character is never a record's
    take_rejected: Callable[[int, int], list[int]] | None = None  # as in `RejectingRunner`

    def share_done(self, rows: int) -> float | None:
        if isinstance(self.opened.inputs.at, Schedule):
            return rows / max(1, self._run_count * (self.opened.records.count if self.opened.records else 1))
        return self.opened.records.share_read() if self.opened.records else None

    @cached_property
    def _run_count(self) -> int:
        return int(self.opened.inputs.at.in_zone(UTC).count(_MOST_RUNS_COUNTED))


def output_format(request: Request, *, is_one_column: bool) -> Format:
    path = request.output.path or STANDARD_STREAM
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


def null_rule(request: Request, *, as_lines: bool) -> str | None:
    """The value of --on-null, or its default. A line cannot show a null."""
    return request.output.on_null or ("error" if as_lines else None)


def refuses_formulas(request: Request, format: Format) -> bool:
    has_records = bool(request.input.records) or request.has_job_records
    return format.name in formats.DELIMITERS and request.subject.escape != "none" and has_records


def deliver(request: Request, format: Format, results: Results, files: Iterable[str], show: Show | None = None) -> None:
    """`files` are those that the templates came from. `show` lays out the format `table` in a way of its own."""
    as_lines, is_whole, engine = format.name == "lines", True, chosen(request.subject.engine)
    nulls = NullRows(null_rule(request, as_lines=as_lines), empty="\n" if as_lines else "")
    path, input_files = request.output.path or STANDARD_STREAM, request.input_files(files)
    with destination(path, input_files, is_gzipped=format.is_gzipped) as file:
        to_terminal = not format.is_gzipped and file.isatty()
        with watched(results.batches, results.share_done, is_hidden=to_terminal) as shown:
            batches: Iterator[pa.RecordBatch] = shown
            if refuses_formulas(request, format) and not results.take_rejected:
                batches = formulas.without_formulas(batches, results.own)
            batches = (batch for _, batch in nulls.applied(replace(results, batches=batches)))
            if format.name == "table":
                from stampmill.cli.display import show_first_rows, show_rows

                is_whole = show_first_rows(file, batches, show or partial(show_rows, engine))
            else:
                target = cast(IO[bytes], Harmless(file)) if to_terminal else file
                writers.write(target, format.name, batches, engine, request.threads)
    # A table for a person may stop before the last row. In a plan, null marks a value that another part of the job has.
    if is_whole and (results.opened.records or request.output.on_null):
        nulls.report()


def deliver_table(request: Request, schema: pa.Schema, batches: Iterable[pa.RecordBatch], files: Iterable[str]) -> None:
    """Delivers rows that no template has made."""
    deliver(request, output_format(request, is_one_column=False), Results(chain([no_rows(schema)], batches)), files)


def texts_alone(runner: Runner, inputs: Inputs) -> Iterator[pa.RecordBatch]:
    """The templates' columns, with no column `at`. The first batch is empty."""
    yield no_rows(pa.schema([(name, pa.string()) for name in runner.names]))
    yield from (pa.record_batch(chunk.arrays, names=runner.names) for chunk in runner.chunks(inputs))


def with_line_end(parsed: Parsed) -> Parsed:
    """With the line end compiled in, the engine's output is the file's bytes and needs no second pass."""
    last = tree = guarded(parsed.tree)
    while last.op in (Op.GUARDED, Op.TRUSTED, Op.CONCAT):
        last = last.args[-1]
    if last.is_const and str(last.value).endswith("\n"):
        return parsed
    return replace(parsed, tree=build.concat([tree, "\n"]))


@dataclass
class NullRows:
    """Applies --on-null to the rows that have a null result, and counts them. Rejected rows are left out uncounted."""

    rule: str | None  # with None, nulls stay as they are
    empty: str = ""  # what the rule `empty` writes
    never_empty: str | None = None  # a column in which that rule cannot stand in for a null
    count: int = 0
    first_row: int = 0

    def applied(self, results: Results) -> Iterator[tuple[pa.Int64Array, pa.RecordBatch]]:
        """Each batch, with the numbers of the rows that are left in it."""
        done = 0
        for batch in results.batches:
            rows = arange(done + 1, done + len(batch) + 1)
            rejected = results.take_rejected(done, done + len(batch)) if results.take_rejected else []
            done += len(batch)
            if rejected:
                plain = pa.record_batch(list(map(decoded, batch.columns)), batch.schema.names)
                batch, rows = without_rows(plain, rejected), without_rows(rows, rejected)
            if names := [name for name in results.made if batch.column(name).null_count]:
                rows, batch = self._handled(batch, names, rows, results.opened)
            yield rows, batch

    def _handled(
        self, batch: pa.RecordBatch, names: list[str], rows: pa.Array, opened: OpenInputs
    ) -> tuple[pa.Array, pa.RecordBatch]:
        from pyarrow import compute

        stops = self.rule == "error" or (self.rule == "empty" and self.never_empty in names)
        judged = [self.never_empty] if stops and self.rule == "empty" else names
        is_whole = reduce(compute.and_, (batch.column(name).is_valid() for name in judged))
        row = rows[is_whole.index(False).as_py()].as_py()
        if stops:
            raise _null_row(opened, row, may_be_empty=self.never_empty not in names)
        self.count, self.first_row = self.count + is_whole.false_count, self.first_row or opened.inputs.row_number(row)
        if self.rule == "skip":
            return rows.filter(is_whole), batch.filter(is_whole)
        for name in names if self.rule == "empty" else ():
            batch = batch.set_column(batch.schema.get_field_index(name), name, batch[name].fill_null(self.empty))
        return rows, batch

    def report(self) -> None:
        if self.count:
            place = f"{'' if self.count == 1 else 'the first is '}row {self.first_row}"
            tell(f"{counted(self.count, 'row')} with a null result ({place}): {_OUTCOMES[self.rule]}")


def _null_row(opened: OpenInputs, row: int, *, may_be_empty: bool) -> DataError:
    empty = opened.records.empty_columns(opened.record_of(opened.inputs.row_number(row))) if opened.records else []
    cause = "the cell is empty, so the row has no text" if empty else "the row has no text: its template gives null"
    hint = "give --on-null skip to leave such rows out" + ", or --on-null empty to write them as empty" * may_be_empty
    return DataError(cause, row=row, column=empty[0] if empty else None, hint=hint)
