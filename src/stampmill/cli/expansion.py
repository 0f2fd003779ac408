"""The work of `stampmill expand`, apart from the command so that only a run of it loads pyarrow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from stampmill.cli import slips
from stampmill.cli.inputs import keep_of, open_inputs
from stampmill.cli.rejected import Check, RejectingRunner, failed_rows, formula_rows, null_rows, open_rejects
from stampmill.cli.request import Request
from stampmill.cli.results import Results, deliver, null_rule, output_format, refuses_formulas
from stampmill.cli.write_options import ExpandOptions
from stampmill.compiler import build
from stampmill.compiler.guard import guarded
from stampmill.compiler.parsed import Parsed
from stampmill.engine import EngineName
from stampmill.io.formats import Format
from stampmill.io.write.formulas import may_start_with_a_record
from stampmill.io.write.text_rows import expanded
from stampmill.ops.table import Op
from stampmill.runtime.runner import TEXT_COLUMN, Runner
from stampmill.runtime.template_column import ColumnRunner
from stampmill.runtime.template_runner import Output, TemplateRunner


def to_one_output(request: Request, own: ExpandOptions) -> None:
    format = output_format(request, is_one_column=len(request.templates) <= 1 and not request.keep)
    as_lines = format.name == "lines"
    runner = runner_of(request, as_lines=as_lines)
    has_line_ends = isinstance(runner, TemplateRunner)
    outputs = runner.outputs if isinstance(runner, TemplateRunner) else ()
    authored = [output.name or TEXT_COLUMN for output in outputs if not may_start_with_a_record(output.parsed.tree)]
    input_files = request.input_files(runner.files)
    with (
        open_inputs(reading_all(request, own), [runner]) as opened,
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


def reading_all(request: Request, own: ExpandOptions) -> Request:
    """A rejected row is kept whole, so then the records are read as for `--keep all`."""
    return replace(request, keep=("all",), each_to=None, force=False) if own.rejects and request.records else request


def _checks(request: Request, format: Format, runner: Runner, authored: list[str]) -> list[Check]:
    """What would stop the run if there were no file of rejects."""
    checks: list[Check] = [failed_rows]
    if null_rule(request, format) == "error":
        checks.append(null_rows(runner.columns))
    if refuses_formulas(request, format):
        checks.append(formula_rows(runner.names, None if keep_of(request) == "all" else list(request.keep), authored))
    return checks


def runner_of(request: Request, *, as_lines: bool, beside: Mapping[str, Parsed] | None = None) -> Runner:
    """`beside` has the templates of --each-to and --header."""
    options = request.options
    if request.template_column is not None:
        return ColumnRunner(request.template_column, options)
    outputs = [Output(parsed, options.escape, name) for name, parsed in request.named_templates().items()]
    outputs = outputs or [Output(request.lone_template(needs_placeholder=True), options.escape)]
    templates = {output.name: output.parsed for output in outputs} | dict(beside or {})
    request.refuse_misspelt_variables(templates.values())
    slips.warn_of_pattern_mistakes(templates)
    return TemplateRunner(list(map(with_line_end, outputs)) if as_lines else outputs, options.engine)


def _as_lines(texts: Iterator[pa.Array], engine: EngineName) -> Iterator[pa.Array]:
    """Records' own templates have no line end compiled in, so a second pass adds it."""
    line = build.concat([build.column(TEXT_COLUMN), "\n"])
    return (arrays[0] for arrays in expanded([line], _as_batches(texts, [TEXT_COLUMN]), engine, 1))


def _as_batches(lines: Iterator[pa.Array], names: list[str]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch([pa.nulls(0, pa.string())], names=names)
    yield from (pa.record_batch([array], names=names) for array in lines)


def with_line_end(output: Output) -> Output:
    """With the line end compiled in, the engine's output is the file's bytes and needs no second pass."""
    last = tree = guarded(output.parsed.tree)
    while last.op in (Op.GUARDED, Op.TRUSTED, Op.CONCAT):
        last = last.args[-1]
    if last.is_const and str(last.value).endswith("\n"):
        return output
    return output._replace(parsed=replace(output.parsed, tree=build.concat([tree, "\n"])))
