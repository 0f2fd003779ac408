"""`stampmill check`."""

from __future__ import annotations

import json
from typing import Any

import click

from stampmill.checks.rules import checked_rules
from stampmill.cli.checking import checked, requests
from stampmill.cli.options import (
    OUTPUT,
    REPORT,
    TEMPLATES,
    command,
    dialect_options,
    hidden,
    split_names,
)
from stampmill.cli.request import KEEP, ROWS
from stampmill.cli.subject import NAMED_TEMPLATES, TEMPLATE_COLUMN, Subject
from stampmill.cli.survey import Survey
from stampmill.cli.terminal import show
from stampmill.compiler.diagnostics import Findings
from stampmill.errors import UsageError

_EXAMPLE = r"""
stampmill check '/data/{at:%Y-%m-%d/%H}' \
    --from 2024-01-01 --to 2025-01-01 --every 1h --tz America/New_York
"""


def _rules(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> frozenset[str]:
    try:
        return checked_rules(split_names(context, option, lists))
    except UsageError as error:
        raise click.BadParameter(f"{error.cause}; {error.hint}") from None


@command(
    click.Argument(["arguments"], metavar="[TEXT | FILE | JOB | FOLDER]...", nargs=-1),
    TEMPLATES.many("-f --file files", "FILE", "A template's file. Repeat it for more."),
    TEMPLATES.flag("--changed", "Check the jobs and scripts that read the given files."),
    NAMED_TEMPLATES,
    TEMPLATE_COLUMN,
    *ROWS,
    *Subject.declared(),
    *dialect_options("template", "script", "job"),
    TEMPLATES.one("--each-to", "TEMPLATE", "Also check this path of expand --each-to."),
    hidden(KEEP),
    OUTPUT.flag("--force", "It is accepted so that a line of expand can be checked as it is.", hidden=True),
    REPORT.many("--window windows", "FROM,TO", "Two templates that give the start and the end of each run's data."),
    REPORT.many("--ignore", "RULES", "The names of rules to leave out.", callback=_rules),
    REPORT.one("--format", None, "The report's format.", click.Choice(["text", "json"], False), default="text"),
    example=_EXAMPLE,
)
def check(
    arguments: tuple[str, ...],
    files: tuple[str, ...],
    changed: bool,
    windows: tuple[str, ...],
    ignore: frozenset[str],
    format: str,
    **given: Any,
) -> None:
    """Checks templates, scripts and jobs: their patterns and names, and their runs over a schedule or records.

    A job is checked over its own schedule, which --from and --to cut. A folder is searched for jobs and scripts.
    The status is 1 if there is a finding.
    """
    survey = Survey(given["dialect"])
    try:
        asked = requests(arguments, files, given, survey, are_changed=changed)
        findings, summary = survey.finish(checked(asked, windows, ignore, survey) if asked else Findings())
    except UsageError as error:  # the status 1 would say that there are findings
        raise click.UsageError(str(error)) from None
    if format == "json":
        report: dict[str, object] = {"findings": [finding.as_dict() for finding in findings], "notes": findings.notes}
        show(json.dumps(report | ({"summary": summary} if summary else {}), indent=2))
    else:
        show(findings.ending_in(summary) if summary else str(findings))
    raise click.exceptions.Exit(1 if findings else 0)
