"""`stampmill render`. It loads neither pyarrow nor rich."""

from typing import Any

import click

from stampmill.cli import options, slips
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.cli.terminal import show
from stampmill.errors import DataError

_EXAMPLE = r"""
stampmill render '/data/{db}/dt={at - timedelta(days=1):%Y-%m-%d}' -D db=shop --at 2024-03-01
"""


@click.command(cls=Command, short_help="Print one template at one instant.", epilog=_EXAMPLE)
@options.text_argument
@options.template_file
@options.dialect
@options.at
@options.interval
@options.zone
@options.variables
@options.tpt
@options.safety
@options.engine_name
def render(**given: Any) -> None:
    """Expands one template, given as TEXT or in a file with -f, for the instant --at. That is now by default."""
    request = Request(**given)
    parsed = request.lone_template()
    request.refuse_misspelt_variables([parsed])
    slips.warn_of_pattern_mistakes({None: parsed})
    request.moment()
    text = request.template(parsed).render(at=request.at)
    if text is None:
        raise DataError("the template gives null, which has no text")
    show(text)
