"""The records and instants that a request names, ready to expand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

import pyarrow as pa

from stampmill.cli.request import Request
from stampmill.compiler.binding import no_such_column
from stampmill.compiler.schema import TEXT, Schema
from stampmill.io.read.names import Projection, name_key
from stampmill.io.read.reader import RecordSource
from stampmill.io.read.records import Records, open_records
from stampmill.records.inputs import Inputs
from stampmill.runtime.runner import ColumnUse, Runner
from stampmill.runtime.selection import selected
from stampmill.schedules.schedule import Schedule


@dataclass(frozen=True)
class OpenInputs:
    inputs: Inputs = field(default_factory=Inputs)
    records: Records | None = None

    def share_read(self, rows: int) -> float | None:
        """Under a schedule the records are all read at the start, so they tell nothing of the progress."""
        return self.records.share_read() if self.records and not isinstance(self.inputs.at, Schedule) else None


@contextmanager
def open_inputs(
    request: Request, runners: Sequence[Runner], *, reads_all: bool = False, others: Sequence[ColumnUse] = ()
) -> Iterator[OpenInputs]:
    """Opens the records, and adds the file and the line to any error about a row.

    Only the columns that the runners and the options use are read, unless `reads_all` asks for every one.
    `others` have more names to find the header by and to match it to. It is not an error here if one is absent.
    """
    at = request.instants(output.parsed for runner in runners for output in runner.outputs)
    inputs = replace(request.inputs(None, at), where=request.where)
    if not request.input.records:
        yield OpenInputs(inputs)
        return
    pa.enable_signal_handlers(False)  # its own would stand in for ours during each call
    readers = [*runners, *filter(None, [request.where])]
    wanted = _wanted(request, readers, reads_all, others)

    def check_header(header: pa.RecordBatch, source: RecordSource) -> None:
        """Finds absent columns before a row is read. The header has all of a file's, so a hint can name the nearest."""
        names = Schema(tuple((column, TEXT) for column in header.schema.names))
        for column, option in _columns_in_options(request).items():
            if {column, _holder(request, column)}.isdisjoint(header.schema.names):
                raise no_such_column(column, option, names).but(file=source.name)
        for runner in readers:
            next(runner.chunks(request.inputs(header, at)), None)

    with (
        open_records(list(_sources(request, wanted)), wanted, check_header) as records,
        closing(records.batches(is_held=isinstance(at, Schedule))) as batches,
        selected(replace(inputs, records=batches), is_held=reads_all) as kept,
    ):
        yield OpenInputs(kept, records)


def _sources(request: Request, wanted: Projection) -> Iterator[RecordSource]:
    given, needed = request.input, set(map(name_key, wanted.in_file([]).required))
    layout = given.delimiter, given.skip_rows, given.encoding, request.threads
    rows = given.sheet, given.totals_row, given.keep_repeated_header
    for file in given.files:
        # A file that is named by itself may lie in such a folder by chance, so it gets only the columns it must have.
        values = {name: text for name, text in file.folder_values.items() if file.is_listed or name_key(name) in needed}
        yield RecordSource(file.path, request.format_of_records(file.path), *layout, *rows, values)


def _columns_in_options(request: Request) -> dict[str, str]:
    named = {request.input.at_column: "--at-column", request.input.tz_column: "--tz-column"}
    named[request.subject.template_column] = "--template-column"
    named.update(dict.fromkeys(() if request.keep == "all" else request.keep, "--keep"))
    return {name: option for name, option in named.items() if name is not None}


def _holder(request: Request, column: str) -> str:
    """The column of the instants or the zones may be a field of another, as `meta.ts` is."""
    return column.partition(".")[0] if column in (request.input.at_column, request.input.tz_column) else column


def _wanted(request: Request, runners: Sequence[Runner], reads_all: bool, others: Sequence[ColumnUse]) -> Projection:
    use = ColumnUse.union([*(runner.columns for runner in runners), *others])
    named, keeps_all = _columns_in_options(request), request.keep == "all"
    dotted = [each for name in named if (holder := _holder(request, name)) != name for each in (name, holder)]
    required = (*use.required, *(name for name in named if name not in dotted))
    kept = () if keeps_all else tuple(request.keep)
    read = {*use.required, *use.optional}
    ignore_case = {output.parsed.ignore_case for runner in runners for output in runner.outputs} == {True}
    return Projection(
        required,
        (*use.optional, *use.defined, *dotted),
        use.is_open or reads_all,
        kept,
        keeps_all,
        use.reads_types or bool(dotted),
        paths=(*(path for path, _ in use.paths), *(tuple(name.split(".")) for name in named)),
        defined=frozenset(use.defined) - read,
        caseless=frozenset(read - _columns_in_options(request).keys() if ignore_case else ()),
        headers={name: header.strip() for name, header in request.input.headers},
    )
