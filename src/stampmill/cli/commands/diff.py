"""`stampmill diff`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import click

from stampmill import dialects
from stampmill.cli import display, mistakes
from stampmill.cli.diff_report import Summary
from stampmill.cli.inputs import open_inputs
from stampmill.cli.options import REPORT, Section, command, dialect_option, dialect_options, pair, utf8
from stampmill.cli.request import ROWS, Request
from stampmill.cli.results import deliver_table
from stampmill.cli.subject import Subject
from stampmill.cli.terminal import tell
from stampmill.compiler.parsed import Parsed
from stampmill.diff.comparison import Stretch
from stampmill.errors import DataError, within
from stampmill.job import compiled
from stampmill.jobs.model import JobFile
from stampmill.template import Compiled

_SIDES = ("old", "new")
_OF_ONE_VERSION = [option for _, option in dialects.options() if option.locates_job]


def _of_version(side: str) -> Iterator[click.Parameter]:
    """The argument OLD or NEW, and the options that apply to it alone."""
    section, name = Section(f"For {side.upper()} only"), side.upper()
    yield click.Argument([side], type=utf8)
    yield section.one(f"--{side}-dialect", "NAME", f"The language of {name}.", click.Choice(dialects.NAMES, False))
    yield section.many(f"--{side}-var", "NAME=VALUE", f"Define a variable for {name}.", pair)
    yield from (dialect_option(option, section, option.flag.replace("--", f"--{side}-")) for option in _OF_ONE_VERSION)


@command(
    *_of_version("old"),
    *_of_version("new"),
    *ROWS,
    *Subject.declared(),
    *(each for each in dialect_options("template", "script", "job") if each.name != "named_job"),
    REPORT.one(
        "--format form", None, "A summary, or every change as JSON Lines.", click.Choice(["text", "jsonl"]), "text"
    ),
)
def diff(form: str, **given: Any) -> None:
    """Says which runs come and go, and which values change, from OLD to NEW. The status is 1 if anything differs.

    OLD and NEW are two jobs, or two templates as texts or files. Jobs are compared over their own schedules, which
    --from and --to can cut. Give --every, --cron, --rrule, --at or --records to compare over those instead.

    stampmill diff '/d/{at:%Y-%m-%d}' '/d/{at:%G-%m-%d}' --from 2024-01-01 --to 2025-01-01 --every 1d
    """
    requests = [_request_for(side, given) for side in _SIDES]
    if len(jobs := [side for side, each in zip(_SIDES, requests, strict=True) if each.subject.job]) == 1:
        raise click.UsageError(f"give two jobs or two templates: only {jobs[0].upper()} is a job")
    old, new = (_read(side, each.subject, given[f"{side}_var"]) for side, each in zip(_SIDES, requests, strict=True))
    request, is_named = requests[0], any(each.subject.dialect for each in requests)
    Subject(given | {"shares_options": True}).refuse_misspelt_variables([old, new])
    if isinstance(old, JobFile) and isinstance(new, JobFile):
        _tell_what_is_not_compared(old, new, given)
    elif isinstance(old, Parsed) and isinstance(new, Parsed):
        dialects.refuse_unused_options(request.subject.options.settings, old.dialect, new.dialect)
        if not (new.placeholders or is_named):
            mistakes.refuse_plain_text(old)
    settings = request.subject.escape, request.subject.engine
    comparison = Compiled.compare(compiled(old, *settings), compiled(new, *settings))
    with open_inputs(request, [comparison.runner]) as opened:
        stretches = comparison.stretches(opened.inputs, *request.times.window)
        stretches = stretches if comparison.settings else _require_rows(stretches)
        with suppress(BrokenPipeError):  # a reader that stops early, such as `head`, must not turn the status into 0
            if form == "jsonl":
                batches = filter(None, comparison.list_changes(stretches))
                if differs := (first := next(batches, None)) is not None:
                    deliver_table(request.but(output_format="jsonl"), chain([first], batches), ())
            else:
                summary = Summary(stretches, comparison.settings, "row" if request.input.records else "run")
                differs = summary.differs
                display.show(summary.lines())
    raise click.exceptions.Exit(1 if differs else 0)


def _request_for(side: str, given: dict[str, Any]) -> Request:
    """Two templates may be in different dialects, so a dialect's option reaches only the one that takes it."""
    dialect = given[f"{side}_dialect"] or given["dialect"]
    kind = mistakes.kind_of(given[side], dialect)
    own = {option.name: given[f"{side}_{option.name}"] or given[option.name] for option in _OF_ONE_VERSION}
    own |= {kind: given[side], "dialect": dialect, "vars": (*given["vars"], *given[f"{side}_var"])}
    return Request(given | own | {"shares_options": kind != "job"})


def _read(side: str, subject: Subject, own_variables: tuple[tuple[str, str], ...]) -> JobFile | Parsed:
    with within(f"the {side} version"):
        read = subject.job_file() if subject.job else subject.lone_template()
        mistakes.refuse_misspelt_variables(dict(own_variables), [read])
    return read


def _tell_what_is_not_compared(old: JobFile, new: JobFile, given: dict[str, Any]) -> None:
    """A status of 0 must not pass for more than it means."""
    for _, option in dialects.options():
        if not given.get(option.name) and (values := option.adds(old) or option.adds(new)):
            tell(f"note: {values} are compared only with {option.flag}")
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
