"""What keeps a template from expanding: names with no value, rows that `expand` would refuse, and no rows at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from stampmill.checks.outline import SAMPLE_TIME
from stampmill.checks.rows import ExpandedTemplate, Rows, where
from stampmill.compiler import build
from stampmill.compiler.binding import Cell, undefined
from stampmill.compiler.diagnostics import EXAMPLES, UNDEFINED_NAME, Finding, Rule, counted
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import TEXT, Schema
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.errors import Error
from stampmill.ops.table import Op
from stampmill.runtime.template_runner import Output, TemplateRunner

FAILED_RUN, NO_RUNS = Rule("failed-run"), Rule("no-runs")
_MOST_TRIED = 50  # failed rows whose errors are made, in search of examples that differ


def find_empty_input(rows: Rows) -> Iterator[Finding]:
    if rows.inputs.records is not None and not rows.record_count:
        yield Finding(NO_RUNS, "the records have no rows, so no run was checked", mend="give records that have rows")
    elif rows.schedule is not None and not len(rows.scheduled):
        fix = "give a start (--from) and an end (--to) with a run between them; the end itself is left out"
        yield Finding(NO_RUNS, "the schedule has no run in this window, so no run was checked", mend=fix)
    elif rows.listed_times is not None and not len(rows.listed_times):
        yield Finding(NO_RUNS, "the list of instants is empty, so no run was checked", mend="give some instants")


def failed_runs(template: ExpandedTemplate, first: Error) -> Finding:
    """Counts the rows that fail, of which the earliest gives the error `first`."""
    runner = TemplateRunner([Output(template.parsed, template.escape)], template.rows.engine)
    count, errors = 0, list[Error]()
    with suppress(Error):  # the input itself cannot be read to its end
        for chunk in runner.chunks(replace(template.rows.afresh(), on_error="null")):
            if chunk.failures:
                failed = where(chunk.failures.mask)
                errors += map(chunk.failures.error_at, failed[: _MOST_TRIED - len(errors)].to_pylist())
                count += len(failed)
    finding = _of_failure(template, first)
    if count < 2:
        return replace(finding, count=count or None)
    distinct = {(error.cause, error.column, error.value): error for error in reversed(errors)}
    examples = [_of_failure(template, error).message for error in errors if error in distinct.values()][:EXAMPLES]
    message = f"{counted(count, 'row' if template.rows.schedule is None else 'run')} would fail"
    return replace(finding, message=message, examples=(*examples, *finding.examples), count=count)


def _of_failure(template: ExpandedTemplate, error: Error) -> Finding:
    """Names a scheduled run by its time, and leaves out a value that may be secret."""
    if template.secrets.are_held:
        error = error.but(value=None)
    if template.rows.schedule is not None and error.row is not None:
        error = error.but(cause=f"the run at {template.label(error.row - 1)} fails: {error.cause}", row=None)
        error = error if error.column else error.but(value=None)
    elif error.row is not None:
        error = error.but(row=template.rows.record_number(error.row - 1))
    return Finding.of_error(FAILED_RUN, error)


def undefined_names(parsed: Parsed, schema: Schema) -> dict[str, Finding]:
    """A finding at the first use of each name that neither a variable nor a column of `schema` gives a value."""
    found: dict[str, Node] = {}
    for node in postorder([parsed.tree], lambda node: () if node.op is Op.COLUMN else node.args):
        if node.op is not Op.COLUMN or node.column.optional or (node.args and schema.columns is None):
            continue
        fold = str.casefold if node.column.ignore_case else str
        if all(fold(column) != fold(node.column.root) for column, _ in schema.columns or ()):
            found.setdefault(fold(node.column.root), node)
    errors = {use.column.root: undefined(use.column.root, schema, use.span, use.column.hint) for use in found.values()}
    return {name: Finding.of_error(UNDEFINED_NAME, error) for name, error in errors.items()}


def diagnostics_that_apply(parsed: Parsed, schema: Schema) -> list[Finding]:
    """Leaves out what a dialect says of a name's default, if the records have a column of that name."""
    columns = {name for name, _ in schema.columns or ()}
    nodes = postorder([parsed.tree]) if columns and parsed.diagnostics else ()
    given = {
        node.span for node in nodes if node.op is Op.COLUMN and node.column.optional and node.column.root in columns
    }
    return [finding for finding in parsed.diagnostics if finding.span is None or finding.span not in given]


def with_stand_ins(parsed: Parsed, names: set[str]) -> Parsed:
    """The template with `<name>` in place of each of these columns, so that the check can go on."""

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is Op.COLUMN and node.column.root in names:
            return build.const(f"<{node.column.name}>")
        if node.op is Op.BY_TYPES and args[0].op is Op.FAIL and all(arg.is_const for arg in args[1:]):
            return _with_samples(node.attribute_as(build.Late)) or args[0]
        return build.remake(node, args)

    if not names or (tree := rewrite([parsed.tree], change)[0]).op is Op.FAIL:
        return parsed
    return replace(parsed, tree=tree)


def _with_samples(value: build.Late) -> Node | None:
    """`<id>` cannot stand in where text is read as a number or a time, as in `{id:05d}`, so a sample of those does."""
    trees = (value.make([Cell(TEXT, build.const(sample))] * value.column_count) for sample in ("1", SAMPLE_TIME))
    return next((tree for tree in trees if tree.op is not Op.FAIL), None)
