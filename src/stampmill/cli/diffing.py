"""The work of `stampmill diff`, apart from the command so that only a run of it loads pyarrow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import IO, Any, NamedTuple, cast

import click

from stampmill.cli import display, slips
from stampmill.cli.inputs import open_inputs
from stampmill.cli.request import Request
from stampmill.cli.targets import field_for
from stampmill.cli.terminal import tell
from stampmill.compiler.parsed import Parsed
from stampmill.diff.comparison import Comparison, Stretch
from stampmill.diff.summary import summarise
from stampmill.diff.table import change_batches
from stampmill.errors import DataError, Error
from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write import writers
from stampmill.io.write.destinations import InputFiles, destination
from stampmill.jobs.model import JobFile
from stampmill.runtime.unmasked import load_comparable, parse_comparable
from stampmill.template import Compiled

_SIDES = ("old", "new")


class _Side(NamedTuple):
    compiled: Compiled
    read: JobFile | Parsed


def show_differences(given: dict[str, Any], *, as_json_lines: bool) -> bool:
    """Says whether there are any."""
    own = [[given.pop(side + option) for option in ("", "_dialect", "_var", "_app")] for side in _SIDES]
    fields = [field_for(argument, dialect or given["dialect"]) for argument, dialect, *_ in own]
    if fields.count("job_argument") == 1:
        raise click.UsageError(
            f"give two jobs or two templates: only {_SIDES[fields.index('job_argument')].upper()} is a job"
        )
    # The versions may be in different dialects, so --interval reaches only one that takes it.
    given |= {"interval": None, "assumed_interval": given["interval"]}
    requests = [
        Request(**given | {field: argument, "dialect": dialect or given["dialect"], "app": app})
        for field, (argument, dialect, _, app) in zip(fields, own, strict=True)
    ]
    old, new = map(_read, _SIDES, requests, [variables for _, _, variables, _ in own])
    request, is_named = requests[0], any(each.dialect for each in requests)
    request.refuse_misspelt_variables([old.read, new.read])
    if isinstance(old.read, JobFile) and isinstance(new.read, JobFile):
        _tell_what_is_not_compared(old.read, new.read, request.workflow)
    elif isinstance(old.read, Parsed) and isinstance(new.read, Parsed) and not (new.read.placeholders or is_named):
        slips.refuse_plain_text(old.read)
    comparison = old.compiled.compare(new.compiled)
    window = (None, None) if request.has_rule else (request.start, request.end)
    with open_inputs(request, [comparison.runner]) as opened:
        stretches = comparison.stretches(opened.inputs, *window)
        stretches = stretches if comparison.settings else _require_rows(stretches)
        if as_json_lines:
            return _write_every_change(stretches, comparison, request)
        return _write_summary(stretches, comparison, request)


def _read(side: str, request: Request, variables: tuple[tuple[str, str], ...]) -> _Side:
    request = replace(request, vars=(*request.vars, *variables))
    try:
        if request.job_path:
            file = load_comparable(request.options, request.job_path)
            found = _Side(request.loaded_job(file), file)
        else:
            parsed = parse_comparable(
                request.options, lambda each: replace(request, show_secrets=each.settings.show_secrets).lone_template()
            )
            found = _Side(request.template(parsed), parsed)
        slips.refuse_misspelt_variables(dict(variables), [found.read])
    except Error as error:
        raise error.but(trail=(*error.trail, f"in the {side} version")) from None
    return found


def _tell_what_is_not_compared(old: JobFile, new: JobFile, has_workflow: bool) -> None:
    """A status of 0 must not pass for more than it means."""
    if not has_workflow and any(part.workflow for part in (*old.parts, *new.parts) if not new.runs_once):
        tell("note: the workflow's own values are compared only with --workflow")
    if left := dict.fromkeys([*old.left_as_written, *new.left_as_written]):
        tell(f"compared as written, since only a live run knows them: {', '.join(left)}")


def _require_rows(stretches: Iterator[Stretch]) -> Iterator[Stretch]:
    """A comparison of nothing must not pass for one that found no difference."""
    has_rows = False
    for stretch in stretches:
        has_rows |= bool(stretch.compared or stretch.removed or stretch.added)
        yield stretch
    if not has_rows:
        raise DataError("there are no runs or records to compare", hint="look at --from, --to and --records")


def _write_every_change(stretches: Iterator[Stretch], comparison: Comparison, request: Request) -> bool:
    batches = change_batches(stretches, comparison.settings)
    first = next((batch for batch in batches if batch.num_rows), None)
    if first is not None:
        # A reader that stops early, such as `head`, must not turn the status into 0.
        with suppress(BrokenPipeError), destination(STANDARD_STREAM, InputFiles([])) as file:
            target = cast(IO[bytes], display.Harmless(file)) if file.isatty() else file
            writers.write(target, "jsonl", chain([first], batches), comparison.runner.engine, request.thread_count)
    return first is not None


def _write_summary(stretches: Iterator[Stretch], comparison: Comparison, request: Request) -> bool:
    from stampmill.cli.diff_report import report

    parts = summarise(stretches)
    lines = report(parts, comparison.settings, "row" if request.records else "run")
    with suppress(BrokenPipeError), destination(STANDARD_STREAM, InputFiles([])) as file:
        display.Screen(file).write(lines)
    return bool(comparison.settings) or any(part.differs for part in parts)
