"""`stampmill explain`."""

from __future__ import annotations

import json
from typing import Any

import click

from stampmill.cli import mistakes
from stampmill.cli.options import REPORT, command, dialect_options
from stampmill.cli.subject import AT, FILE, NAMED_TEMPLATES, TEXT, Subject
from stampmill.cli.terminal import show
from stampmill.compiler.parsed import Parsed
from stampmill.explain.text import as_text
from stampmill.job import Job, compiled
from stampmill.jobs.model import JobFile
from stampmill.template import Template


@command(
    TEXT,
    FILE,
    NAMED_TEMPLATES,
    AT,
    *Subject.declared(),
    *dialect_options("template", "script", "job"),
    REPORT.flag("--ops", "Add the program that the engine runs."),
    REPORT.one("--format report", None, "Text for a person, or JSON.", click.Choice(["text", "json"]), "text"),
)
def explain(text: str | None, at: str | None, ops: bool, report: str, **given: Any) -> None:
    """Says what each placeholder of a template means, what it gives at --at, and where each variable came from.

    TEXT is a template, or the name of a job, a script or a template's file.

    stampmill explain '/data/dt={at - timedelta(days=1):%Y-%m-%d}' --at 2024-03-11T00:30 --tz America/New_York
    """
    kind = mistakes.kind_of(text, given["dialect"]) if text and not given["file"] else "text"
    subject = Subject(given | {kind: text})
    named, settings = subject.named_templates(), (subject.escape, subject.engine)
    read: list[Parsed | JobFile] = [*named.values()] or [subject.job_file() if subject.job else subject.lone_template()]
    subject.refuse_misspelt_variables(read)
    templates = {name: Template(parsed, *settings) for name, parsed in named.items()}
    explanation = (Job(templates) if named else compiled(read[0], *settings)).explanation(at=at, ops=ops)
    show(json.dumps(explanation, indent=2) if report == "json" else as_text(explanation))
