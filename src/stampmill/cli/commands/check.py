"""`stampmill check`."""

import json
from typing import Any

import click

from stampmill.checks.rules import checked_rules
from stampmill.cli import options
from stampmill.cli.command import Command
from stampmill.cli.terminal import show
from stampmill.compiler.diagnostics import Findings
from stampmill.errors import UsageError


def _rules(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> frozenset[str]:
    try:
        return checked_rules(options.split_names(context, option, lists))
    except UsageError as error:
        raise click.BadParameter(f"{error.cause}; {error.hint}") from None


_EXAMPLE = r"""
stampmill check '/data/{at:%Y-%m-%d/%H}' \
    --from 2024-01-01 --to 2025-01-01 --every 1h --tz America/New_York
"""


@click.command(cls=Command, short_help="Find the mistakes that expand without an error.", epilog=_EXAMPLE)
@click.argument("arguments", metavar="[TEXT | FILE | JOB | FOLDER]...", nargs=-1)
@options.TEMPLATES.many("-f --file files", "FILE", "A template's file. Repeat it for more.")
@options.TEMPLATES.flag("--changed", "Check the jobs and scripts that read the given files.")
@options.named_templates
@options.template_column
@options.dialect
@options.job
@options.records
@options.at
@options.schedule
@options.interval
@options.zone
@options.variables
@options.tpt
@options.safety
@options.keep
@options.each_to
@options.engine_name
@options.threads
@options.REPORT.many("--window windows", "FROM,TO", "Two templates that give the start and the end of each run's data.")
@options.REPORT.many("--ignore", "RULES", "The names of rules to leave out.", callback=_rules)
@options.REPORT.one("--format", None, "The report's format.", click.Choice(["text", "json"], False), default="text")
@click.pass_context
def check(
    context: click.Context,
    /,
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
    from stampmill.cli.checking import checked, requests
    from stampmill.cli.survey import Survey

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
    context.exit(1 if findings else 0)
