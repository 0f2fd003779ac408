"""`stampmill diff`."""

from typing import Any

import click

from stampmill.cli import options
from stampmill.cli.command import Command

_EXAMPLE = r"""
stampmill diff '/d/{at:%Y-%m-%d}' '/d/{at:%G-%m-%d}' --from 2024-01-01 --to 2025-01-01 --every 1d
"""


@click.command(cls=Command, short_help="Compare two versions of a job or a template.", epilog=_EXAMPLE)
@options.dialect
@options.JOBS.flag("--workflow", "Also compare the arguments of an Oozie workflow's actions.")
@options.of_version("old")
@options.of_version("new")
@options.records
@options.at
@options.schedule
@options.interval
@options.zone
@options.variables
@options.tpt
@options.safety
@options.REPORT.one(
    "--format report", None, "A summary, or every change as JSON Lines.", click.Choice(["text", "jsonl"]), "text"
)
@options.engine_name
@options.threads
def diff(report: str, **given: Any) -> None:
    """Says which runs come and go, and which values change, from OLD to NEW. The status is 1 if anything differs.

    OLD and NEW are two jobs, or two templates as texts or files. Jobs are compared over their own schedules, which
    --from and --to can cut. Give --every, --cron, --rrule, --at or --records to compare over those instead.
    """
    from stampmill.cli.diffing import show_differences

    if show_differences(given, as_json_lines=report == "jsonl"):
        raise click.exceptions.Exit(1)
