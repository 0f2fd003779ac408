"""`stampmill expand`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

import click

from stampmill.cli.inputs import open_inputs
from stampmill.cli.options import OUTPUT, OptionGroup, command, dialect_options
from stampmill.cli.request import KEEP, REJECTS, ROWS, OutputOptions, Request
from stampmill.cli.results import Results, deliver, expanded, output_format, with_line_end
from stampmill.cli.subject import FILE, NAMED_TEMPLATES, TEMPLATE_COLUMN, TEXT, Subject
from stampmill.cli.terminal import tell, watched
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import split
from stampmill.errors import within
from stampmill.io.lake.layout import PLACEHOLDER, outline_of
from stampmill.io.write.formulas import may_start_with_a_record
from stampmill.io.write.rejects import Rejects
from stampmill.io.write.row_files import Row, RowFiles
from stampmill.records.inputs import Keep, OnError
from stampmill.runtime.runner import TEXT_COLUMN, Runner
from stampmill.runtime.template_column import ColumnRunner
from stampmill.runtime.template_runner import Output, TemplateRunner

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
)
def expand(**given: Any) -> None:
    r"""Expands templates for each record and each instant. Give a template as TEXT, in a file with -f, or with -t.

    One template gives a line for each row. Several columns give a table on a terminal, and JSON Lines in a pipe.

    stampmill expand '{region}/{at:%Y-%m-%d}' \
        --records examples/records/orders.csv --at-column ts --tz America/New_York
    """
    request, own = Request(given), _Own(given)
    if own.rejects is not None and own.on_error == "raise":
        raise click.UsageError("give --rejects or --on-error raise, not both")
    if own.rejects and request.output.path and os.path.realpath(own.rejects) == os.path.realpath(request.output.path):
        raise click.UsageError("--rejects and -o name the same file")
    if own.each_to is None:
        _to_one_output(request, own)
    else:
        _to_a_file_each(request, own.each_to, own)


def _to_one_output(request: Request, own: _Own) -> None:
    format = output_format(request, is_one_column=len(request.subject.templates) <= 1 and not request.keep)
    as_lines = format.name == "lines"
    runner = _runner_of(request.subject, as_lines=as_lines)
    with _expanded(request, own, runner, None if as_lines else request.keep) as results:
        results.own = [
            one.name or TEXT_COLUMN for one in runner.outputs if not may_start_with_a_record(one.parsed.tree)
        ]
        deliver(request, format, results, runner.files)


def _to_a_file_each(request: Request, each_to: str, own: _Own) -> None:
    subject = request.subject
    if len(subject.templates) > 1:
        raise click.UsageError("--each-to writes one template, but -t gives several")
    with within(repr(_EACH_TO)):
        options = Subject(subject.for_each_to(each_to)).options
        beside = [path := Output(options.parse(each_to), options.escape, _EACH_TO)]
    if own.header is not None:
        header = with_line_end(subject.second_template(_HEADER, own.header))
        beside.append(Output(header, subject.options.escape, _HEADER))
    runner = _runner_of(subject, *beside, as_lines=True)
    folder = os.path.dirname(outline_of(split(path.parsed.tree)).partition(PLACEHOLDER)[0])
    files = RowFiles(folder, request.input_files(runner.files), force=own.force, joins=own.group, reserved=own.rejects)
    on_null = request.output.on_null or "error"
    with _expanded(request, own, runner) as results:
        results.never_empty, results.is_numbered = _EACH_TO, True
        with watched(results.sifted(on_null, ""), results.opened.share_read) as batches:
            count = files.write(
                Row(number, path, *map(str.encode, [text, *header]))
                for batch in batches
                for text, path, *header, number in zip(*batch.to_pydict().values(), strict=True)
            )
        results.report_nulls(on_null)
        tell(f"wrote {counted(count, 'file')}")


def _runner_of(subject: Subject, *beside: Output, as_lines: bool) -> Runner:
    """`beside` are the templates of --each-to and --header."""
    if subject.template_column is not None:
        return ColumnRunner(subject.template_column, subject.options, "\n" * as_lines, beside)
    templates: dict[str | None, Parsed] = dict(subject.named_templates().items())
    templates = templates or {None: subject.lone_template(needs_placeholder=True)}
    subject.catch_mistakes(templates | {output.name: output.parsed for output in beside})
    escape = subject.options.escape
    outputs = [
        Output(with_line_end(parsed) if as_lines else parsed, escape, name) for name, parsed in templates.items()
    ]
    return TemplateRunner([*outputs, *beside], subject.engine)


@contextmanager
def _expanded(request: Request, own: _Own, runner: Runner, keep: Keep | None = None) -> Iterator[Results]:
    """With --rejects, each row that would have stopped the run goes there."""
    reading = request.but(keep=("all",)) if own.rejects and request.input.records else request  # a reject is kept whole
    with (
        open_inputs(reading, [runner]) as opened,
        Rejects(own.rejects, request.input_files(runner.files), runner.engine, opened.inputs.row_number) as rejects,
    ):
        inputs = replace(opened.inputs, on_error="null" if own.rejects else own.on_error or "raise")
        yield Results(expanded(runner, inputs, keep), runner.names, (), opened, runner.columns, rejects)
        rejects.save()
    if own.rejects:
        tell(str(rejects))
