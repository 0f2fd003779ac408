"""`stampmill write`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from typing import Any, get_args

import click

from stampmill.cli.inputs import open_inputs
from stampmill.cli.options import Section, command, dialect_options
from stampmill.cli.request import REJECTS, ROWS, Request
from stampmill.cli.subject import FILE, TEXT, Subject
from stampmill.cli.terminal import tell, watched
from stampmill.errors import DataError
from stampmill.io.lake.columns import SchemaMode
from stampmill.io.lake.files import Compression, LakeFormat
from stampmill.io.lake.journal import IfExists
from stampmill.io.lake.sources import source_of_files
from stampmill.io.lake.writing import StagedFile, WriteOptions, locked_lake

_PARTITIONS = Section("Partitions")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")


def _types(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> dict[str, str] | str | None:
    if set(lists) in ({"infer"}, {"text"}):
        return lists[0]
    types: dict[str, str] = {}
    for pair in (pair for text in lists for pair in _COMMA_OUTSIDE_BRACKETS.split(text) if pair.strip()):
        name, _, type = (part.strip() for part in pair.rpartition(":"))
        if not (name and type):
            raise click.BadParameter("write it as id:int,amount:decimal(12,2), or as the word text or infer alone")
        if types.setdefault(name, type) != type:
            raise click.BadParameter(f"it gives {name!r} two types")
    return types or None


def _choice(kind: object) -> click.Choice[str]:
    return click.Choice(get_args(kind), case_sensitive=False)


@command(
    TEXT,
    FILE,
    *ROWS,
    *Subject.declared(),
    *dialect_options("template"),
    _PARTITIONS.one(
        "--format --output-format", None, "The files' format. The default is parquet.", _choice(LakeFormat), "parquet"
    ),
    _PARTITIONS.one("--compression", None, "The default for Parquet is snappy.", _choice(Compression)),
    _PARTITIONS.one(
        "--if-exists",
        None,
        "What to do with a partition that has data. The default is error.",
        _choice(IfExists),
        "error",
    ),
    _PARTITIONS.one("--batch-id", "ID", "Name an append, so that it lands once however often it is run."),
    _PARTITIONS.many("--types", "NAME:TYPE,...|text|infer", "The types of the files' columns.", callback=_types),
    _PARTITIONS.one(
        "--schema-mode", None, "Add columns to the lake, or ignore those that it has.", _choice(SchemaMode)
    ),
    REJECTS,
    _PARTITIONS.flag("--dry-run", "Say what would be written and deleted, and change nothing."),
    _PARTITIONS.one(
        "--wait", "SECONDS", "How long to wait for another writer. The default is 60.", click.FloatRange(0), 60
    ),
    _PARTITIONS.flag("--break-lock", "Take over the lock of a writer on another host, which must have ended."),
)
def write(**given: Any) -> None:
    r"""Writes each record into the folder that the template gives it, on disk or in an object store.

    Readers see nothing until all the files are ready, and a run that is stopped can be run again. Here the default of
    --escape is path.

    stampmill write 'lake/{region}/{at:%Y/%m/%d}' \
        --records examples/loader/events.csv --at-column ts --tz America/New_York
    """
    how = WriteOptions(**{field.name: given.pop(field.name) for field in fields(WriteOptions) if field.name in given})
    if not given["records"]:
        raise click.UsageError("give the records to write, with --records")
    given["keep"] = ("all",)
    # The records may be the lake itself, which is refused in the middle of a write.
    # So this first listing may fail, and only the one under the lock counts.
    subject = Subject(given | {"has_untyped_columns": how.format.startswith("csv")})
    with suppress(DataError):
        subject = Request(given).subject
    runner = subject.path_template().runner_of_paths
    with (
        locked_lake(runner, how) as writer,
        open_inputs(request := Request(given), [runner]) as opened,
        ExitStack() as bars,
    ):

        def watch(files: Iterator[StagedFile], total: int) -> Iterator[StagedFile]:
            return bars.enter_context(watched(files, lambda rows: rows / total))

        read = watched(opened.inputs.records, opened.share_read)
        inputs = replace(opened.inputs, records=bars.enter_context(read))
        paths = [file.path for file in request.input.files]
        source = source_of_files(request.format_of_records(path).name for path in paths)
        writer.write(inputs, source, paths, watch)
    for line in writer.report:
        tell(line)
