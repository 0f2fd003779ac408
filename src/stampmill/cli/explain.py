"""`stampmill explain`."""

import os
from typing import Any

import click

from stampmill.cli import options
from stampmill.cli.request import SCRIPT_SUFFIXES, Request
from stampmill.cli.terminal import show


@click.command(short_help="Describe a template or a job.")
@options.text_argument
@options.template_file
@options.named_templates
@options.job
@options.at
@options.settings
@options.tpt
def explain(**given: Any) -> None:
    """Says how the template TEXT, that of -f, those of -t, or a job is expanded, and where its values come from.

    If TEXT names a file or a folder, it is taken for a job, or for a script if it ends in .prm, .mac or .tpt.
    """
    if (path := given["text"]) and os.path.exists(path):
        given |= {"text": None, "file" if path.lower().endswith(SCRIPT_SUFFIXES) else "job_argument": path}
    request = Request(**given)
    request.moment()
    show((request.job() if request.job_path or request.templates else request.template()).explain())
