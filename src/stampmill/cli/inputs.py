"""The records and instants that a request names, ready to expand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from stampmill.cli.request import Request
from stampmill.compiler.binding import no_such_column
from stampmill.compiler.schema import TEXT, Schema
from stampmill.errors import Error
from stampmill.io.read.names import Wanted, name_key
from stampmill.io.read.reader import RecordSource
from stampmill.io.read.records import Records, open_records
from stampmill.records.inputs import Inputs
from stampmill.runtime.runner import ColumnUse, Runner
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule


@dataclass(frozen=True)
class OpenInputs:
    inputs: Inputs
    records: Records | None = None

    def record_of(self, row: int) -> int:
        """Under a schedule, the records come round again at each instant."""
        count = self.records.count if self.records and isinstance(self.inputs.at, Schedule) else 0
        return (row - 1) % count + 1 if count else row


@contextmanager
def open_inputs(
    request: Request, runners: Sequence[Runner], *, reads_all: bool = False, needs: Sequence[str] = ()
) -> Iterator[OpenInputs]:
    """Opens the records, and adds the file and the line to any error about a row.

    Only the columns that the runners and the options use are read, unless `reads_all` asks for every one.
    `needs` are more columns to find the header by. It is not an error here if one of them is absent.
    """
    at = request.instants(output.parsed for output in _outputs(runners))
    inputs = Inputs(None, at, request.input.at_format, request.input.at_unit, request.input.tz_column, request.threads)
    if not request.input.records:
        yield OpenInputs(inputs)
        return
    pa.enable_signal_handlers(False)  # its own would stand in for ours during each call
    wanted = _wanted(request, runners, reads_all, needs)

    def check(header: pa.RecordBatch, source: RecordSource) -> None:
        _check_header(request, runners, replace(inputs, records=header), source.name)

    with open_records(_sources(request, wanted), wanted, check) as records:
        opened = OpenInputs(replace(inputs, records=records.batches(is_held=isinstance(inputs.at, Schedule))), records)
        try:
            yield opened
        except Error as error:
            if error.row is None:
                raise
            raise records.located(error, opened.record_of(error.row)) from None
        finally:
            opened.inputs.records.close()


def _sources(request: Request, wanted: Wanted) -> list[RecordSource]:
    needed = set(map(name_key, wanted.in_file([]).required))
    layout = request.input.delimiter, request.input.skip_rows, request.input.encoding
    options = (
        *layout,
        request.threads,
        request.input.sheet,
        request.input.totals_row,
        request.input.keep_repeated_header,
    )
    sources = []
    for file in request.input.files:
        # A file that is named by itself may lie in such a folder by chance, so it gets only the columns it must have.
        values = {name: text for name, text in file.folder_values.items() if file.is_listed or name_key(name) in needed}
        sources.append(RecordSource(file.path, request.format_of_records(file.path), *options, values))
    return sources


def keep_of(request: Request) -> str | Sequence[str]:
    return "all" if request.keep == ("all",) else request.keep


def _columns_in_options(request: Request) -> dict[str, str]:
    named = {request.input.at_column: "--at-column", request.input.tz_column: "--tz-column"}
    named[request.subject.template_column] = "--template-column"
    named.update(dict.fromkeys(() if keep_of(request) == "all" else request.keep, "--keep"))
    return {name: option for name, option in named.items() if name is not None}


def _wanted(request: Request, runners: Sequence[Runner], reads_all: bool, needs: Sequence[str]) -> Wanted:
    use = ColumnUse.union(runner.columns for runner in runners)
    required, keeps_all = (*use.required, *needs, *_columns_in_options(request)), keep_of(request) == "all"
    kept = () if keeps_all else request.keep
    read = {*use.required, *use.optional}
    ignore_case = all(output.parsed.ignore_case for output in _outputs(runners))
    return Wanted(
        required,
        (*use.optional, *use.defined),
        use.is_open or reads_all,
        kept,
        keeps_all,
        use.reads_types,
        defined=frozenset(use.defined) - read,
        caseless=frozenset(read - _columns_in_options(request).keys() if ignore_case else ()),
        headers={name: header.strip() for name, header in request.input.headers},
    )


def _outputs(runners: Sequence[Runner]) -> list[Output]:
    return [output for runner in runners if isinstance(runner, TemplateRunner) for output in runner.outputs]


def _check_header(request: Request, runners: Sequence[Runner], header: Inputs, name: str) -> None:
    """Finds absent columns before a row is read. The header has all of a file's, so a hint can name the nearest."""
    try:
        names = Schema(tuple((column, TEXT) for column in header.records.schema.names))
        for column, option in _columns_in_options(request).items():
            if names.find(column) is None:
                raise no_such_column(column, option, names)
    except Error as error:
        raise error.but(file=name) from None
    for runner in runners:
        runner.check_header(header)
