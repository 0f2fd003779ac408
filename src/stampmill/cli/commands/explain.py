"""`stampmill explain`."""

from __future__ import annotations

import json
from typing import Any

import click

from stampmill.cli import mistakes
from stampmill.cli.options import (
    REPORT,
    command,
    dialect_options,
)
from stampmill.cli.subject import AT, FILE, NAMED_TEMPLATES, TEXT, Subject, instant
from stampmill.cli.terminal import show
from stampmill.job import Job, LoadedJob
from stampmill.template import Template

_EXAMPLE = r"""
stampmill explain '/data/dt={at - timedelta(days=1):%Y-%m-%d}' --at 2024-03-11T00:30 --tz America/New_York
"""


@command(
    TEXT,
    FILE,
    NAMED_TEMPLATES,
    AT,
    *Subject.declared(),
    *dialect_options("template", "script", "job"),
    REPORT.flag("--ops", "Add the program that the engine runs."),
    REPORT.one("--format report", None, "Text for a person, or JSON.", click.Choice(["text", "json"]), "text"),
    example=_EXAMPLE,
)
def explain(text: str | None, at: str | None, ops: bool, report: str, **given: Any) -> None:
    """Says what each placeholder of a template means, what it gives at --at, and where each variable came from.

    TEXT is a template, or the name of a job, a script or a template's file.
    """
    kind = mistakes.kind_of(text, given["dialect"]) if text and not given["file"] else "text"
    instant(at)  # for its hint
    compiled = _compiled(Subject(given | {kind: text}))
    show(
        json.dumps(compiled.explanation(at=at, ops=ops), indent=2)
        if report == "json"
        else compiled.explain(at=at, ops=ops)
    )


def _compiled(subject: Subject) -> Template | Job:
    if subject.job:
        subject.refuse_misspelt_variables([file := subject.job_file()])
        return LoadedJob(file, subject.escape, subject.engine)
    if named := subject.named_templates():
        subject.refuse_misspelt_variables(named.values())
        return Job({name: Template(parsed, subject.escape, subject.engine) for name, parsed in named.items()})
    subject.refuse_misspelt_variables([parsed := subject.lone_template()])
    return Template(parsed, subject.escape, subject.engine)
