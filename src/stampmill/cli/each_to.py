"""The work of `stampmill expand --each-to`: a file for each row, or with --group for each path."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import tee
from typing import NamedTuple

import click

from stampmill.cli import expansion
from stampmill.cli.inputs import OpenInputs, open_inputs
from stampmill.cli.nulls import NullRows, null_row
from stampmill.cli.rejected import open_rejects, records_of
from stampmill.cli.request import Request
from stampmill.cli.results import watched
from stampmill.cli.terminal import tell
from stampmill.cli.write_options import ExpandOptions
from stampmill.compiler.diagnostics import counted
from stampmill.errors import Error
from stampmill.io.write.rejects import Rejects, null_result
from stampmill.io.write.row_files import Row, RowFiles
from stampmill.ops.table import Op
from stampmill.records.inputs import Inputs
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import ColumnUse, Runner
from stampmill.runtime.template_runner import Output, TemplateRunner

_EACH_TO, _HEADER = "--each-to", "--header"


class _Cell(NamedTuple):
    """One template's text for one row."""

    text: str | None
    chunk: Chunk
    place: int  # of the row in the chunk

    def failure(self) -> Error | None:
        failures = self.chunk.failures
        return failures.error_at(self.place) if failures and failures.mask[self.place].as_py() else None


def to_a_file_each(request: Request, each_to: str, own: ExpandOptions) -> None:
    if len(request.templates) > 1:
        raise click.UsageError("--each-to writes one template, but -t gives several")
    path = _path_runner(request, each_to)
    others = [path] if own.header is None else [path, _header_runner(request, own.header)]
    beside = {runner.names[0]: runner.outputs[0].parsed for runner in others}
    runners = [expansion.runner_of(request, as_lines=True, beside=beside), *others]
    input_files = request.input_files(file for runner in runners for file in runner.files)
    files = RowFiles(_folder_of(path), input_files, force=request.force, joins=own.group, reserved=own.rejects)
    with (
        open_inputs(expansion.reading_all(request, own), runners) as opened,
        open_rejects(request, own.rejects, input_files) as rejects,
    ):
        use = ColumnUse.union(runner.columns for runner in runners)
        with watched(opened.inputs.records or iter(()), opened) as batches:
            given = replace(opened.inputs, records=batches if opened.records else None, threads=1)
            given = replace(given, on_error="null" if rejects else own.on_error or "raise")
            copies = tee(given.records, len(runners)) if opened.records else [None] * len(runners)
            cells = [_cells(runner, replace(given, records=copy)) for runner, copy in zip(runners, copies, strict=True)]
            if rejects and opened.records:
                rejects.describe(opened.records.header.schema)
            count = files.write(_whole_rows(zip(*cells, strict=True), opened, request.on_null, rejects, use))
        tell(f"wrote {counted(count, 'file')}")


def _cells(runner: Runner, inputs: Inputs) -> Iterator[_Cell]:
    ending = "" if isinstance(runner, TemplateRunner) else "\n"  # records' own templates have none compiled in
    for chunk in runner.chunks(inputs):
        for place, text in enumerate(chunk.arrays[0].to_pylist()):
            yield _Cell(None if text is None else text + ending, chunk, place)


def _path_runner(request: Request, each_to: str) -> TemplateRunner:
    try:
        own = request.for_each_to(each_to)
        parsed = own.options.parse(each_to)
    except Error as error:
        raise error.but(trail=(*error.trail, f"in {_EACH_TO!r}")) from None
    return TemplateRunner([Output(parsed, own.escape, _EACH_TO)], own.engine)


def _header_runner(request: Request, header: str) -> TemplateRunner:
    """A header is in the dialect of the text below it, unless it has a placeholder that is in the path's syntax."""
    try:
        parsed = request.options.parse(header)
        if parsed.tree.is_const and not parsed.placeholders and request.dialect and "{" in header:
            with suppress(Error):
                parsed = request.for_each_to(header).options.parse(header)
    except Error as error:
        raise error.but(trail=(*error.trail, f"in {_HEADER!r}")) from None
    return TemplateRunner([expansion.with_line_end(Output(parsed, request.escape, _HEADER))], request.engine)


def _folder_of(path: TemplateRunner) -> str:
    """The last folder that the author wrote in full before the first placeholder."""
    first = path.outputs[0].parsed.tree
    while first.op in (Op.CONCAT, Op.GUARDED):
        first = first.args[0]
    return os.path.dirname(first.value) if first.is_const else ""


def _whole_rows(
    rows: Iterator[tuple[_Cell, ...]], opened: OpenInputs, on_null: str | None, rejects: Rejects | None, use: ColumnUse
) -> Iterator[Row]:
    """Each row has its text, its path and, with --header, its header."""
    nulls = NullRows(on_null)
    for row, cells in enumerate(rows, 1):
        text, path, header = [*(cell.text for cell in cells), ""][:3]
        if text is None or path is None or header is None:
            stops = on_null != "skip" and (path is None or on_null != "empty")
            failure = next(filter(None, (cell.failure() for cell in cells)), None) if rejects else None
            if rejects and (failure or stops):
                _, chunk, place = cells[0]
                error = failure or null_result(chunk, place, use, "text")
                rejects.add(records_of(chunk, opened.inputs)[place : place + 1], {0: error.but(row=row)})
                continue
            nulls.add(1, row)
            if stops:
                error = null_row(opened, row)
                raise error.but(hint="give --on-null skip to leave such rows out") if path is None else error
            if path is None or on_null == "skip":
                continue
        yield Row(row, path, (text or "").encode(), (header or "").encode())
    nulls.report()
