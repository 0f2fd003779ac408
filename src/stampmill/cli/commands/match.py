"""`stampmill match`."""

from typing import Any, get_args

import click

from stampmill.cli import options
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.records.inputs import OnError

_EXAMPLE = r"""
stampmill match 's3://lake/{table}/dt={at:%Y-%m-%d}' --listing examples/listings/orders.txt
"""


@click.command(cls=Command, short_help="Read paths back into instants and variables.", epilog=_EXAMPLE)
@options.text_argument
@options.template_file
@options.dialect
@options.where
@options.interval
@options.zone
@options.variables
@options.safety
@options.output
@options.OUTPUT.one(
    "--on-error", None, "With null, a path that has two readings is left out.", click.Choice(get_args(OnError))
)
@options.engine_name
@options.threads
def match(listing: str | None, root: str | None, on_error: OnError | None, **given: Any) -> None:
    """Gives each path with the first instant and the variables for which the template gives it. It only reads.

    A file in a folder that the template names matches too. Other paths are left out and counted.
    """
    from stampmill.cli.matched_paths import report_matches

    if (listing is None) == (root is None):
        raise click.UsageError("give the paths, with either --listing or --root")
    report_matches(Request(**given), listing, root, on_error or "raise")
