"""`stampmill expand`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import tee
from typing import Any, NamedTuple, get_args

import click
import pyarrow as pa

from stampmill.cli.inputs import OpenInputs, keep_of, open_inputs
from stampmill.cli.options import (
    OUTPUT,
    OptionGroup,
    command,
    dialect_options,
)
from stampmill.cli.progress import watched
from stampmill.cli.rejected import (
    REJECTS,
    Check,
    RejectingRunner,
    failed_rows,
    formula_rows,
    null_rows,
    open_rejects,
    records_of,
)
from stampmill.cli.request import KEEP, ROWS, OutputOptions, Request
from stampmill.cli.results import (
    NullRows,
    Results,
    deliver,
    null_row,
    null_rule,
    output_format,
    refuses_formulas,
    with_line_end,
)
from stampmill.cli.subject import FILE, NAMED_TEMPLATES, TEMPLATE_COLUMN, TEXT, Subject, within
from stampmill.cli.terminal import tell
from stampmill.compiler import build
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.parsed import Parsed
from stampmill.engine import EngineName
from stampmill.errors import Error
from stampmill.io.formats import Format
from stampmill.io.write.formulas import may_start_with_a_record
from stampmill.io.write.rejects import Rejects, null_result
from stampmill.io.write.row_files import Row, RowFiles
from stampmill.io.write.text_rows import expanded
from stampmill.ops.table import Op
from stampmill.records.inputs import Inputs, OnError
from stampmill.runtime.batches import Chunk
from stampmill.runtime.runner import TEXT_COLUMN, ColumnUse, Runner
from stampmill.runtime.template_column import ColumnRunner
from stampmill.runtime.template_runner import Output, TemplateRunner

_EXAMPLE = r"""
stampmill expand '{region}/{at:%Y-%m-%d}' \
    --records examples/records/orders.csv --at-column ts --tz America/New_York
"""
_EACH_TO, _HEADER = "--each-to", "--header"


class _Own(OptionGroup):
    each_to: str | None = OUTPUT.one(
        "--each-to",
        "TEMPLATE",
        "Write each row to a file of its own, such as out/{table}.sql.",
        excludes="path output_format keep",
    )
    force: bool = OUTPUT.flag("--force", "Let --each-to replace files.", needs="each_to")
    group: bool = OUTPUT.flag("--group", "Let --each-to join the rows that have the same path.", needs="each_to")
    header: str | None = OUTPUT.one("--header", "TEMPLATE", "Start each file with this text.", needs="each_to group")
    on_error: OnError | None = OUTPUT.one(
        "--on-error", None, "With null, a row that fails has a null result.", click.Choice(get_args(OnError))
    )
    rejects: str | None = REJECTS


@command(
    TEXT,
    FILE,
    NAMED_TEMPLATES,
    TEMPLATE_COLUMN,
    *ROWS,
    *Subject.declared(),
    *dialect_options("template", "script"),
    KEEP,
    *OutputOptions.declared(),
    *_Own.declared(),
    example=_EXAMPLE,
)
def expand(**given: Any) -> None:
    """Expands templates for each record and each instant. Give a template as TEXT, in a file with -f, or with -t.

    One template gives a line for each row. Several columns give a table on a terminal, and JSON Lines in a pipe.
    """
    request, own = Request(given), _Own(given)
    if own.rejects is not None and own.on_error == "raise":
        raise click.UsageError("give --rejects or --on-error raise, not both")
    if own.each_to is None:
        _to_one_output(request, own)
    else:
        _to_a_file_each(request, own.each_to, own)


def _to_one_output(request: Request, own: _Own) -> None:
    format = output_format(request, is_one_column=len(request.subject.templates) <= 1 and not request.keep)
    as_lines = format.name == "lines"
    runner = _runner_of(request, as_lines=as_lines)
    has_line_ends = isinstance(runner, TemplateRunner)
    outputs = runner.outputs if isinstance(runner, TemplateRunner) else ()
    authored = [output.name or TEXT_COLUMN for output in outputs if not may_start_with_a_record(output.parsed.tree)]
    input_files = request.input_files(runner.files)
    with (
        open_inputs(_reading_all(request, own), [runner]) as opened,
        open_rejects(request, own.rejects, input_files) as rejects,
    ):
        inputs, take_rejected = replace(opened.inputs, on_error=own.on_error or "raise"), None
        if rejects:
            runner = RejectingRunner(runner, rejects, _checks(request, format, runner, authored))
            take_rejected = runner.take_rejected
        if as_lines:
            texts = runner.stream_texts(inputs)
            batches = _as_batches(texts if has_line_ends else _as_lines(texts, runner.engine), runner.names)
        else:
            batches = runner.batches(inputs, keep_of(request))
        deliver(
            request, format, Results(batches, opened, runner.engine, runner.names, authored, take_rejected), input_files
        )


def _reading_all(request: Request, own: _Own) -> Request:
    """A rejected row is kept whole, so then the records are read as for `--keep all`."""
    return request.but(keep=("all",)) if own.rejects and request.input.records else request


def _checks(request: Request, format: Format, runner: Runner, authored: list[str]) -> list[Check]:
    """What would stop the run if there were no file of rejects."""
    checks: list[Check] = [failed_rows]
    if null_rule(request, format) == "error":
        checks.append(null_rows(runner.columns))
    if refuses_formulas(request, format):
        checks.append(formula_rows(runner.names, None if keep_of(request) == "all" else list(request.keep), authored))
    return checks


def _runner_of(request: Request, *, as_lines: bool, beside: Mapping[str, Parsed] | None = None) -> Runner:
    """`beside` has the templates of --each-to and --header."""
    options = request.subject.options
    if request.subject.template_column is not None:
        return ColumnRunner(request.subject.template_column, options)
    outputs = [Output(parsed, options.escape, name) for name, parsed in request.subject.named_templates().items()]
    outputs = outputs or [Output(request.subject.lone_template(needs_placeholder=True), options.escape)]
    templates = {output.name: output.parsed for output in outputs} | dict(beside or {})
    request.subject.catch_mistakes(templates)
    return TemplateRunner(list(map(with_line_end, outputs)) if as_lines else outputs, options.engine)


def _as_lines(texts: Iterator[pa.Array], engine: EngineName) -> Iterator[pa.Array]:
    """Records' own templates have no line end compiled in, so a second pass adds it."""
    line = build.concat([build.column(TEXT_COLUMN), "\n"])
    return (arrays[0] for arrays in expanded([line], _as_batches(texts, [TEXT_COLUMN]), engine, 1))


def _as_batches(lines: Iterator[pa.Array], names: list[str]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch([pa.nulls(0, pa.string())], names=names)
    yield from (pa.record_batch([array], names=names) for array in lines)


class _Cell(NamedTuple):
    """One template's text for one row."""

    text: str | None
    chunk: Chunk
    place: int  # of the row in the chunk

    def failure(self) -> Error | None:
        failures = self.chunk.failures
        return failures.error_at(self.place) if failures and failures.mask[self.place].as_py() else None


def _to_a_file_each(request: Request, each_to: str, own: _Own) -> None:
    if len(request.subject.templates) > 1:
        raise click.UsageError("--each-to writes one template, but -t gives several")
    subject = request.subject
    with within(repr(_EACH_TO)):
        options = Subject(subject.for_each_to(each_to)).options
        others = [path := TemplateRunner([Output(options.parse(each_to), options.escape, _EACH_TO)], subject.engine)]
    if own.header is not None:
        header = Output(subject.second_template(_HEADER, own.header), subject.options.escape, _HEADER)
        others.append(TemplateRunner([with_line_end(header)], subject.engine))
    beside = {runner.names[0]: runner.outputs[0].parsed for runner in others}
    runners = [_runner_of(request, as_lines=True, beside=beside), *others]
    input_files = request.input_files(file for runner in runners for file in runner.files)
    files = RowFiles(_folder_of(path), input_files, force=own.force, joins=own.group, reserved=own.rejects)
    with (
        open_inputs(_reading_all(request, own), runners) as opened,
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
            count = files.write(_whole_rows(zip(*cells, strict=True), opened, request.output.on_null, rejects, use))
        tell(f"wrote {counted(count, 'file')}")


def _cells(runner: Runner, inputs: Inputs) -> Iterator[_Cell]:
    ending = "" if isinstance(runner, TemplateRunner) else "\n"  # records' own templates have none compiled in
    for chunk in runner.chunks(inputs):
        for place, text in enumerate(chunk.arrays[0].to_pylist()):
            yield _Cell(None if text is None else text + ending, chunk, place)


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
