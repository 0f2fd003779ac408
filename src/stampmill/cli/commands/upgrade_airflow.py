"""`stampmill upgrade-airflow`."""

import warnings
from typing import Any

import click

from stampmill.cli.options import OUTPUT, TIME, command, file_name
from stampmill.cli.subject import Subject
from stampmill.cli.terminal import show, tell
from stampmill.compiler.diagnostics import counted
from stampmill.errors import Error, MaskingWarning
from stampmill.migrate.upgrade import Upgrade

_RUFF = "old imports, renamed operators and the names that callables read are left to Ruff: ruff check --select AIR"


@command(
    click.Argument(["path"], type=file_name),
    Subject.vars,
    Subject.show_secrets,
    TIME.one("--from start", "TIME", "Compare the runs that start from this time, in UTC. The default is today."),
    TIME.one("--to end", "TIME", "Compare the runs that start before this time. The default is a year later."),
    OUTPUT.one("--catchup-by-default catchup", "true|false", "Your site's setting in Airflow 2.", click.BOOL),
    OUTPUT.flag("--patch", "Print a diff for git apply that keeps the runs and values. No file is written."),
)
def upgrade_airflow(path: str, catchup: bool | None, patch: bool, **given: Any) -> None:
    """Shows what Airflow 3 would change in a DAG file or a folder of them, for runs that start at the same moment.

    The files are read, and never run. The status is 1 if anything changes.

    stampmill upgrade-airflow examples/dags --catchup-by-default true --patch
    """
    try:
        with warnings.catch_warnings(action="ignore", category=MaskingWarning):
            upgrade = Upgrade(path, Subject(given).options.settings, (given["start"], given["end"]), catchup)
            count = len(paragraphs := upgrade.report())
            summary = f"Airflow 3 changes {count:,} of {counted(len(upgrade.dags), 'DAG')}"
            if patch:
                if diff := upgrade.patch():
                    show(diff)
                summary += f", and {len(paragraphs := upgrade.report()):,} with the patch"
    except Error as error:  # the status 1 would say that something changes
        raise click.UsageError(str(error)) from None
    notes = [f"note: {note}" for note in dict.fromkeys([*upgrade.notes, _RUFF])]
    (tell if patch else show)("\n\n".join([*paragraphs, "\n".join([*notes, summary])]))
    raise click.exceptions.Exit(1 if count else 0)
