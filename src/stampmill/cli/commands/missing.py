"""`stampmill missing`."""

from typing import Any

import click
from click.core import ParameterSource

from stampmill.cli import options
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.cli.targets import field_for

_EXAMPLE = r"""
stampmill missing 's3://lake/orders/dt={at:%Y-%m-%d}' --from 2024-02-01 --to 2024-04-01 --every 1d \
    --listing examples/listings/orders.txt
"""


@click.command(cls=Command, short_help="Find the runs whose paths are not there.", epilog=_EXAMPLE)
@click.argument("target", metavar="[TEXT|JOB]", required=False)
@options.template_file
@options.dialect
@options.job
@options.where
@options.PATHS.one("--done-flag", "NAME", "A folder is there only if it holds this file, such as _SUCCESS.")
@options.records
@options.at
@options.schedule
@options.interval
@options.zone
@options.variables
@options.safety
@options.OUTPUT.one("--emit", "TEMPLATE", "Print this for each missing run, such as the command that backfills it.")
@options.output
@options.engine_name
@options.threads
def missing(target: str | None, **given: Any) -> None:
    """Compares the paths that a template or an Oozie job should have made with those that exist. It only reads.

    A terminal gets ranges and a calendar, and a pipe gets rows. The status is 1 if any run is missing. As for write,
    the default of --escape is path.
    """
    from stampmill.cli.missing_runs import report_missing
    from stampmill.missing.presence import Where

    listing, root, done_flag, emit = (given.pop(name) for name in ("listing", "root", "done_flag", "emit"))
    if listing and root:
        raise click.UsageError("give --listing or --root, not both")
    if listing == "-" and "-" in given["records"]:
        raise click.UsageError("--listing and --records cannot both read standard input")
    if target is not None:
        field = field_for(target, given["dialect"])
        if given.get(field) is not None:
            raise click.UsageError("give TEXT or -f, not both")
        given[field] = target
    request = Request(**given, keep=("all",) if given["records"] else ())
    if request.job_path and (done_flag is not None or request.records or request.at):
        raise click.UsageError("a job has its own done-flags and runs: drop --done-flag, --records and --at")
    context = click.get_current_context()
    is_escape_chosen = context.get_parameter_source("escape") is not ParameterSource.DEFAULT
    if report_missing(request, Where(listing, root), done_flag, emit, request.escape if is_escape_chosen else "path"):
        context.exit(1)
