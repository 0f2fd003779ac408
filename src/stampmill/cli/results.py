"""Takes expanded rows to where the request wants them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import IO, cast

import click
import pyarrow as pa

from stampmill.cli.inputs import OpenInputs
from stampmill.cli.progress import watched
from stampmill.cli.request import Request
from stampmill.cli.terminal import Harmless, is_terminal, tell
from stampmill.compiler import build
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.guard import guarded
from stampmill.engine import EngineName, chosen
from stampmill.errors import DataError
from stampmill.io import formats
from stampmill.io.formats import STANDARD_STREAM, Format
from stampmill.io.write import formulas, writers
from stampmill.io.write.destinations import InputFiles, destination
from stampmill.ops.table import Op
from stampmill.records.arrow import no_rows
from stampmill.records.inputs import Inputs
from stampmill.runtime.tables import reorderable, without_rows
from stampmill.runtime.template_runner import Output

_OUTCOMES = {None: "written as null", "skip": "left out", "empty": "written as empty text"}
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


def null_rule(request: Request, format: Format) -> str | None:
    """The value of --on-null, or its default. A line cannot show a null."""
    return request.output.on_null or ("error" if format.name == "lines" else None)


def refuses_formulas(request: Request, format: Format) -> bool:
    return format.name in formats.DELIMITERS and request.subject.escape != "none" and bool(request.input.records)


def deliver(request: Request, format: Format, results: Results, input_files: InputFiles) -> None:
    is_lines = format.name == "lines"
    is_whole = True
    nulls = NullRows(null_rule(request, format), results.take_rejected)
    with destination(request.output.path or STANDARD_STREAM, input_files, is_gzipped=format.is_gzipped) as file:
        to_terminal = not format.is_gzipped and file.isatty()
        with watched(results.batches, results.opened, is_hidden=to_terminal) as batches:
            if refuses_formulas(request, format) and not results.take_rejected:
                batches = formulas.without_formulas(batches, results.own)
            batches = nulls.applied(batches, results.made, results.opened, empty="\n" if is_lines else "")
            if format.name == "table":
                from stampmill.cli.display import show_table

                is_whole = show_table(file, batches, results.engine)
            else:
                target = cast(IO[bytes], Harmless(file)) if to_terminal else file
                writers.write(target, format.name, batches, results.engine, request.threads)
    # A table for a person may stop before the last row. In a plan, null marks a value that another part of the job has.
    if is_whole and (results.opened.records or request.output.on_null):
        nulls.report()


def deliver_table(request: Request, schema: pa.Schema, batches: Iterable[pa.RecordBatch], files: Iterable[str]) -> None:
    """Delivers rows that no template has made. `files` are those that the command has read."""
    results = Results(chain([no_rows(schema)], batches), OpenInputs(Inputs()), chosen(request.subject.engine), (), ())
    deliver(request, output_format(request, is_one_column=False), results, request.input_files(files))


def with_line_end(output: Output) -> Output:
    """With the line end compiled in, the engine's output is the file's bytes and needs no second pass."""
    last = tree = guarded(output.parsed.tree)
    while last.op in (Op.GUARDED, Op.TRUSTED, Op.CONCAT):
        last = last.args[-1]
    if last.is_const and str(last.value).endswith("\n"):
        return output
    return output._replace(parsed=replace(output.parsed, tree=build.concat([tree, "\n"])))


class NullRows:
    """`on_null` is the value of --on-null. With None, nulls stay as they are. Rejected rows are left out uncounted."""

    def __init__(self, on_null: str | None, take_rejected: Callable[[int, int], list[int]] | None = None) -> None:
        self._on_null, self._take_rejected = on_null, take_rejected
        self._count = 0
        self._first_row = 0

    def add(self, count: int, first_row: int) -> None:
        self._count += count
        self._first_row = self._first_row or first_row

    def applied(
        self, batches: Iterator[pa.RecordBatch], made: Collection[str], opened: OpenInputs, *, empty: str
    ) -> Iterator[pa.RecordBatch]:
        """`made` names the columns that templates give, and `empty` stands for a null under `--on-null empty`."""
        rows_before = 0
        for batch in batches:
            rows: Sequence[int] = range(rows_before + 1, rows_before + batch.num_rows + 1)
            rejected = self._take_rejected(rows_before, rows_before + len(rows)) if self._take_rejected else []
            rows_before += len(rows)
            if rejected:
                batch = without_rows(
                    pa.record_batch(list(map(reorderable, batch.columns)), batch.schema.names), rejected
                )
                rows = without_rows(pa.arange(rows[0], rows[-1] + 1), rejected)
            names = [name for name in batch.schema.names if name in made and batch.column(name).null_count]
            yield self._handled(batch, names, rows, opened, empty) if names else batch

    def _handled(
        self, batch: pa.RecordBatch, names: list[str], rows: Sequence[int], opened: OpenInputs, empty: str
    ) -> pa.RecordBatch:
        from pyarrow import compute

        is_whole = reduce(compute.and_, (batch.column(name).is_valid() for name in names))
        self.add(is_whole.false_count, int(rows[is_whole.index(False).as_py()]))
        if self._on_null == "error":
            raise null_row(opened, self._first_row)
        if self._on_null == "empty":
            columns = zip(batch.schema.names, batch.columns, strict=True)
            return pa.record_batch({name: each.fill_null(empty) if name in names else each for name, each in columns})
        return batch.filter(is_whole) if self._on_null == "skip" else batch

    def report(self) -> None:
        if self._count:
            place = f"{'' if self._count == 1 else 'the first is '}row {self._first_row}"
            tell(f"{counted(self._count, 'row')} with a null result ({place}): {_OUTCOMES[self._on_null]}")


def null_row(opened: OpenInputs, row: int) -> DataError:
    empty = opened.records.empty_columns(opened.record_of(row)) if opened.records else []
    cause = "the cell is empty, so the row has no text" if empty else "the row has no text: its template gives null"
    hint = "give --on-null skip to leave such rows out, or --on-null empty to write them as empty"
    return DataError(cause, row=row, column=empty[0] if empty else None, hint=hint)
