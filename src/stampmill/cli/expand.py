"""`stampmill expand`."""

from typing import Any

import click

from stampmill.cli import options
from stampmill.cli.request import Request


@click.command(short_help="Expand templates over records or a schedule.")
@options.text_argument
@options.template_file
@options.named_templates
@options.template_column
@options.records
@options.at
@options.schedule
@options.settings
@options.tpt
@options.keep
@options.output
@options.each_to
@options.threads
def expand(**given: Any) -> None:
    """Expands the template TEXT, that of -f, or those of -t, for each record and each instant.

    One template gives a line for each row. Several columns give a table on a terminal, and JSON Lines in a pipe.
    """
    from stampmill.cli import expansion

    request = Request(**given)
    if request.each_to is None:
        expansion.to_one_output(request)
    else:
        expansion.to_a_file_each(request, request.each_to)
