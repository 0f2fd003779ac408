"""Takes expanded rows to where the request wants them."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain
from operator import itemgetter
from typing import IO, TYPE_CHECKING, NamedTuple, cast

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
from stampmill.io.write.destinations import InputFiles, destination
from stampmill.io.write.rejects import Faults, Rejects, failed_rows, null_rows
from stampmill.ops.table import Op
from stampmill.records.encodings import decoded
from stampmill.records.inputs import Inputs, Keep
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import ColumnUse, Runner
from stampmill.runtime.tables import assembled, given_columns, without_rows

if TYPE_CHECKING:
    from stampmill.cli.display import Show

_OUTCOMES = {None: "written as null", "skip": "left out", "empty": "written as empty text"}
_SUFFIXES = ".csv, .tsv, .jsonl, .parquet or .arrow"


class Rows(NamedTuple):
    batch: pa.RecordBatch
    chunk: Chunk | None = None  # it has the records that they were expanded from


def expanded(runner: Runner, inputs: Inputs, keep: Keep | None = None) -> Iterator[Rows]:
    """With no `keep`, there are only the templates' columns, and no `at`."""
    chunk, columns = None, (runner.names, Inputs() if keep is None else inputs, keep or ())
    for chunk in runner.chunks(inputs):
        yield Rows(next(assembled([chunk], *columns)), chunk)
    if chunk is None:
        yield Rows(next(assembled([], *columns)))


@dataclass
class Results:
    """Rows on their way out, and the one stage that applies --rejects, --on-null and the refusal of formulas."""

    rows: Iterable[Rows]  # at least one batch
    made: Collection[str] = ()  # the columns that templates give
    own: Collection[str] = ()  # those of them whose first character is never a record's
    opened: OpenInputs = field(default_factory=OpenInputs)
    use: ColumnUse = field(default_factory=ColumnUse)
    rejects: Rejects = field(default_factory=lambda: Rejects(None, InputFiles([]), "python"))
    never_empty: str | None = None  # a column in which empty text cannot stand in for a null
    is_numbered: bool = False  # a last column then has each row's number
    null_count: int = 0
    first_null: int = 0

    def sifted(self, on_null: str | None, empty: str, *, refuses_formulas: bool = False) -> Iterator[pa.RecordBatch]:
        """The rows that are left of each batch. `empty` is what --on-null empty writes."""
        for batch, chunk in self.rows:
            first_row = self.rejects.rows_seen + 1
            faults, whole = iter(sorted(self._refused_nulls(batch, chunk, on_null), key=itemgetter(0))), batch
            if chunk and self.rejects.is_kept:
                faults, named = chain(failed_rows(chunk), faults), given_columns(chunk, self.opened.inputs)
                whole = pa.record_batch([column for _, column in named], names=[name for name, _ in named])
            formula_cells = formulas.formula_cells(batch, self.own) if refuses_formulas else ()
            rejected = self.rejects.sift(whole, chain(faults, formula_cells))
            if not (rejected or self.is_numbered or any(batch[name].null_count for name in self.made)):
                yield batch
                continue
            numbers = arange(first_row, first_row + len(batch))
            if rejected:
                plain = pa.record_batch(list(map(decoded, batch.columns)), batch.schema.names)
                batch, numbers = without_rows(plain, rejected), without_rows(numbers, rejected)
            if names := [name for name in self.made if batch[name].null_count]:
                from pyarrow import compute

                is_whole = reduce(compute.and_, (batch[name].is_valid() for name in names))
                self.null_count += is_whole.false_count
                first = numbers[is_whole.index(False).as_py()].as_py()
                self.first_null = self.first_null or self.opened.inputs.row_number(first)
                if on_null == "skip":
                    batch, numbers = batch.filter(is_whole), numbers.filter(is_whole)
                for name in names if on_null == "empty" else ():
                    batch = batch.set_column(batch.schema.get_field_index(name), name, batch[name].fill_null(empty))
            yield batch.append_column("(row)", numbers) if self.is_numbered else batch

    def _refused_nulls(self, batch: pa.RecordBatch, chunk: Chunk | None, on_null: str | None) -> Faults:
        for name in (name for name in self.made if batch[name].null_count):
            if on_null == "error" or (on_null == "empty" and name == self.never_empty):
                hint = "give --on-null skip to leave such rows out"
                hint += ", or --on-null empty to write them as empty" * (name != self.never_empty)
                if chunk is None:
                    yield batch[name].is_null().index(True).as_py(), DataError("the row has no text", hint=hint)
                else:
                    faults = null_rows(chunk._replace(arrays=[batch[name]]), self.use)
                    yield from ((index, error.but(hint=hint)) for index, error in faults)

    def report_nulls(self, on_null: str | None) -> None:
        if self.null_count:
            place = f"{'' if self.null_count == 1 else 'the first is '}row {self.first_null}"
            tell(f"{counted(self.null_count, 'row')} with a null result ({place}): {_OUTCOMES[on_null]}")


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


def deliver(request: Request, format: Format, results: Results, files: Iterable[str], show: Show | None = None) -> None:
    """`files` are those that the templates came from. `show` lays out the format `table` in a way of its own."""
    as_lines, is_whole, engine = format.name == "lines", True, chosen(request.subject.engine)
    on_null = request.output.on_null or ("error" if as_lines else None)  # a line cannot show a null
    has_records = bool(request.input.records) or request.has_job_records
    refuses_formulas = format.name in formats.DELIMITERS and request.subject.escape != "none" and has_records
    sifted = results.sifted(on_null, "\n" * as_lines, refuses_formulas=refuses_formulas)
    path = request.output.path or STANDARD_STREAM
    with destination(path, request.input_files(files), is_gzipped=format.is_gzipped) as file:
        to_terminal = not format.is_gzipped and file.isatty()
        with watched(sifted, results.opened.share_read, is_hidden=to_terminal) as batches:
            if format.name == "table":
                from stampmill.cli.display import show_first_rows, show_rows

                is_whole = show_first_rows(file, batches, show or partial(show_rows, engine))
            else:
                target = cast(IO[bytes], Harmless(file)) if to_terminal else file
                writers.write(target, format.name, batches, engine, request.threads)
    # A table for a person may stop before the last row. In a plan, null marks a value that another part of the job has.
    if is_whole and (results.opened.records or request.output.on_null):
        results.report_nulls(on_null)


def deliver_table(request: Request, batches: Iterable[pa.RecordBatch], files: Iterable[str]) -> None:
    """Delivers rows that no template has made. There is at least one batch."""
    deliver(request, output_format(request, is_one_column=False), Results(map(Rows, batches)), files)


def with_line_end(parsed: Parsed) -> Parsed:
    """With the line end compiled in, the engine's output is the file's bytes and needs no second pass."""
    last = tree = guarded(parsed.tree)
    while last.op in (Op.GUARDED, Op.TRUSTED, Op.CONCAT):
        last = last.args[-1]
    if last.is_const and str(last.value).endswith("\n"):
        return parsed
    return replace(parsed, tree=build.concat([tree, "\n"]))
