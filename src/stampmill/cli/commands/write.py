"""`stampmill write`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from stampmill.cli import options, slips, write_options
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.cli.terminal import is_terminal, tell
from stampmill.compiler.diagnostics import counted
from stampmill.runtime.template_runner import Output, TemplateRunner

if TYPE_CHECKING:
    from stampmill.io.lake.writing import FileRows, WriteOptions

_EXAMPLE = r"""
stampmill write 'lake/{region}/{at:%Y/%m/%d}' \
    --records examples/loader/events.csv --at-column ts --tz America/New_York
"""


@click.command(cls=Command, short_help="Write records into the folders that a template names.", epilog=_EXAMPLE)
@options.text_argument
@options.template_file
@options.dialect
@options.interval
@options.records
@options.at
@options.schedule
@options.zone
@options.variables
@write_options.write
@options.safety
@options.engine_name
@options.threads
def write(**given: Any) -> None:
    """Writes each record into the folder that the template gives it, on disk or in an object store.

    Readers see nothing until all the files are ready, and a run that is stopped can be run again. Here the default of
    --escape is path.
    """
    from stampmill.io.lake.writing import WriteOptions

    own = {name: given.pop(name) for name in ("if_exists", "rejects", "break_lock")}
    how = WriteOptions(given.pop("lake_format"), types=given.pop("types") or None, **own)
    if not given["records"]:
        raise click.UsageError("give the records to write, with --records")
    if click.get_current_context().get_parameter_source("escape") is ParameterSource.DEFAULT:
        given["escape"] = "path"
    _write(Request(**given, keep=("all",)), how)


def _write(request: Request, how: WriteOptions) -> None:
    from stampmill.cli import display
    from stampmill.cli.inputs import open_inputs
    from stampmill.cli.rejected import report_rejects
    from stampmill.cli.results import watched
    from stampmill.io.lake import writing

    parsed = request.lone_template(needs_placeholder=True)
    request.refuse_misspelt_variables([parsed])
    slips.warn_of_pattern_mistakes({None: parsed})
    runner = TemplateRunner([Output(parsed, request.escape)], request.engine)
    with open_inputs(request, [runner]) as opened, ExitStack() as bars:

        def watch(parts: Iterator[FileRows], total: int) -> Iterator[FileRows]:
            if not is_terminal(sys.stderr):
                return parts
            return bars.enter_context(closing(display.with_progress(parts, lambda rows: rows / total)))

        inputs = replace(opened.inputs, records=bars.enter_context(watched(opened.inputs.records, opened)))
        assert opened.records is not None
        written = writing.write(runner, inputs, replace(how, input_paths=opened.records.paths, watch=watch))
    files = written.files
    rows, partitions = sum(files["rows"].to_pylist()), len(files["partition"].unique())
    tell(f"wrote {counted(rows, 'row')} to {counted(len(files), 'file')} in {counted(partitions, 'partition')}")
    if how.rejects is not None:
        report_rejects(written.rejected, how.rejects)
