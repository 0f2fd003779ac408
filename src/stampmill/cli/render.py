"""`stampmill render`. It loads neither pyarrow nor rich."""

from typing import Any

import click

from stampmill.cli import options
from stampmill.cli.request import Request
from stampmill.cli.terminal import show
from stampmill.errors import DataError


@click.command(short_help="Print one template at one instant.")
@options.text_argument
@options.template_file
@options.at
@options.settings
@options.tpt
def render(**given: Any) -> None:
    """Prints the template TEXT, or that of -f, at the instant --at, which is now unless it is given."""
    request = Request(**given)
    template = request.template()
    request.moment()
    text = template.render(at=request.at)
    if text is None:
        raise DataError("the template gives null, which has no text")
    show(text)
