"""`stampmill write`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Literal

import click

from stampmill.cli.inputs import open_inputs
from stampmill.cli.options import (
    Section,
    command,
    dialect_options,
)
from stampmill.cli.progress import watched, with_progress
from stampmill.cli.rejected import REJECTS, report_rejects
from stampmill.cli.request import ROWS, Request
from stampmill.cli.subject import FILE, TEXT, Subject
from stampmill.cli.terminal import is_terminal, tell
from stampmill.compiler.diagnostics import counted
from stampmill.io.lake import writing
from stampmill.io.lake.writing import FileRows, WriteOptions
from stampmill.runtime.template_runner import Output, TemplateRunner

_EXAMPLE = r"""
stampmill write 'lake/{region}/{at:%Y/%m/%d}' \
    --records examples/loader/events.csv --at-column ts --tz America/New_York
"""
_PARTITIONS = Section("Partitions")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")


def _types(
    context: click.Context, option: click.Parameter, lists: tuple[str, ...]
) -> dict[str, str] | Literal["infer"]:
    if set(lists) == {"infer"}:
        return "infer"
    types: dict[str, str] = {}
    for pair in (pair for text in lists for pair in _COMMA_OUTSIDE_BRACKETS.split(text) if pair.strip()):
        name, _, type = (part.strip() for part in pair.rpartition(":"))
        if not (name and type):
            raise click.BadParameter("write it as id:int,amount:decimal(12,2), or as the word infer alone")
        if types.setdefault(name, type) != type:
            raise click.BadParameter(f"it gives {name!r} two types")
    return types


@command(
    TEXT,
    FILE,
    *ROWS,
    *Subject.declared(),
    *dialect_options("template"),
    _PARTITIONS.one(
        "--format --output-format lake_format",
        None,
        "The format of the files. The default is parquet.",
        click.Choice(["parquet", "csv", "jsonl"], case_sensitive=False),
        default="parquet",
    ),
    _PARTITIONS.one(
        "--if-exists",
        None,
        "What to do with a partition that already has data. The default is error.",
        click.Choice(["error", "append", "replace"]),
        default="error",
    ),
    _PARTITIONS.many("--types", "NAME:TYPE,...|infer", "The types of columns that are read as text.", callback=_types),
    REJECTS,
    _PARTITIONS.flag("--break-lock", "Take over the lock of a writer on another host, which must have ended."),
    example=_EXAMPLE,
)
def write(**given: Any) -> None:
    """Writes each record into the folder that the template gives it, on disk or in an object store.

    Readers see nothing until all the files are ready, and a run that is stopped can be run again. Here the default of
    --escape is path.
    """
    own = {name: given.pop(name) for name in ("if_exists", "rejects", "break_lock")}
    how = WriteOptions(given.pop("lake_format"), types=given.pop("types") or None, **own)
    if not given["records"]:
        raise click.UsageError("give the records to write, with --records")
    request = Request(given | {"keep": ("all",)})
    parsed = request.subject.lone_template(needs_placeholder=True)
    request.subject.catch_mistakes({None: parsed})
    runner = TemplateRunner([Output(parsed, request.subject.escape or "path")], request.subject.engine)
    with open_inputs(request, [runner]) as opened, ExitStack() as bars:

        def watch(parts: Iterator[FileRows], total: int) -> Iterator[FileRows]:
            if not is_terminal(sys.stderr):
                return parts
            return bars.enter_context(closing(with_progress(parts, lambda rows: rows / total)))

        inputs = replace(opened.inputs, records=bars.enter_context(watched(opened.inputs.records, opened)))
        assert opened.records is not None
        written = writing.write(runner, inputs, replace(how, input_paths=opened.records.paths, watch=watch))
    files = written.files
    rows, partitions = sum(files["rows"].to_pylist()), len(files["partition"].unique())
    tell(f"wrote {counted(rows, 'row')} to {counted(len(files), 'file')} in {counted(partitions, 'partition')}")
    if how.rejects is not None:
        report_rejects(written.rejected, how.rejects)
