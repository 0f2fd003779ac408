"""`stampmill expand`."""

from typing import Any

import click

from stampmill.cli import options, write_options
from stampmill.cli.command import Command
from stampmill.cli.request import Request

_EXAMPLE = r"""
stampmill expand '{region}/{at:%Y-%m-%d}' \
    --records examples/records/orders.csv --at-column ts --tz America/New_York
"""


@click.command(cls=Command, short_help="Expand templates over records or a schedule.", epilog=_EXAMPLE)
@options.text_argument
@options.template_file
@options.named_templates
@options.template_column
@options.dialect
@options.records
@options.at
@options.schedule
@options.interval
@options.zone
@options.variables
@options.tpt
@options.safety
@options.keep
@options.output
@options.each_to
@write_options.expand
@options.engine_name
@options.threads
def expand(**given: Any) -> None:
    """Expands templates for each record and each instant. Give a template as TEXT, in a file with -f, or with -t.

    One template gives a line for each row. Several columns give a table on a terminal, and JSON Lines in a pipe.
    """
    from stampmill.cli import each_to, expansion

    own = write_options.ExpandOptions.taken_from(given)
    request = Request(**given)
    if request.each_to is None:
        expansion.to_one_output(request, own)
    else:
        each_to.to_a_file_each(request, request.each_to, own)
