"""`stampmill check`."""

import json
from typing import Any

import click

from stampmill.checks.rules import checked_rules
from stampmill.cli import options
from stampmill.cli.terminal import show
from stampmill.errors import UsageError


def _rules(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> frozenset[str]:
    try:
        return checked_rules(name.strip() for names in lists for name in names.split(",") if name.strip())
    except UsageError as error:
        raise click.BadParameter(f"{error.cause}; {error.hint}") from None


@click.command(short_help="Find the mistakes that expand without an error.")
@click.argument("arguments", metavar="[TEXT | FILE | JOB]...", nargs=-1)
@click.option("-f", "--file", "files", metavar="FILE", multiple=True, help="A template's file. Repeatable.")
@options.named_templates
@options.template_column
@options.job
@options.records
@options.at
@options.schedule
@options.settings
@options.tpt
@options.keep
@options.each_to
@options.threads
@click.option("--window", "windows", metavar="FROM,TO", multiple=True, help="Two templates that bound each run's data.")
@click.option("--ignore", metavar="RULES", multiple=True, callback=_rules, help="Rules to leave out, by name.")
@click.option(
    "--format", type=click.Choice(["text", "json"], case_sensitive=False), default="text", help="Of the report."
)
@click.pass_context
def check(
    context: click.Context,
    /,
    arguments: tuple[str, ...],
    files: tuple[str, ...],
    windows: tuple[str, ...],
    ignore: frozenset[str],
    format: str,
    **given: Any,
) -> None:
    """Checks templates, scripts and jobs: their patterns and names, and their runs over a schedule or records.

    A job is checked over its own schedule, which --from and --to cut. The status is 1 if there is a finding.
    """
    from stampmill.cli.checking import checked, requests

    try:
        findings = checked(requests(arguments, files, given), windows, ignore)
    except UsageError as error:  # the status 1 would say that there are findings
        raise click.UsageError(str(error)) from None
    if format == "json":
        show(json.dumps({"findings": [finding.as_dict() for finding in findings], "notes": findings.notes}, indent=2))
    else:
        show(str(findings))
    context.exit(1 if findings else 0)
