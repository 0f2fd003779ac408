"""`stampmill explain`."""

import json
from typing import Any

import click

from stampmill.cli import options
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.cli.targets import field_for
from stampmill.cli.terminal import show
from stampmill.job import Job
from stampmill.template import Template

_EXAMPLE = r"""
stampmill explain '/data/dt={at - timedelta(days=1):%Y-%m-%d}' --at 2024-03-11T00:30 --tz America/New_York
"""


@click.command(cls=Command, short_help="Describe a template or a job.", epilog=_EXAMPLE)
@options.text_argument
@options.template_file
@options.named_templates
@options.dialect
@options.job
@options.at
@options.interval
@options.zone
@options.variables
@options.tpt
@options.safety
@options.engine_name
@options.REPORT.flag("--ops", "Add the program that the engine runs.")
@options.REPORT.one("--format report", None, "Text for a person, or JSON.", click.Choice(["text", "json"]), "text")
def explain(ops: bool, report: str, **given: Any) -> None:
    """Says what each placeholder of a template means, what it gives at --at, and where each variable came from.

    TEXT is a template, or the name of a job, a script or a template's file.
    """
    if (text := given["text"]) and not given["file"]:
        given |= {"text": None} | {field_for(text, given["dialect"]): text}
    request = Request(**given)
    request.moment()
    subject = _subject(request)
    if report == "json":
        show(json.dumps(subject.explanation(at=request.at, ops=ops), indent=2))
    else:
        show(subject.explain(at=request.at, ops=ops))


def _subject(request: Request) -> Template | Job:
    if request.job_path:
        file = request.job_file()
        request.refuse_misspelt_variables([file])
        return request.loaded_job(file)
    if named := request.named_templates():
        request.refuse_misspelt_variables(named.values())
        return Job({name: request.template(parsed) for name, parsed in named.items()})
    parsed = request.lone_template()
    request.refuse_misspelt_variables([parsed])
    return request.template(parsed)
