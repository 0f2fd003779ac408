"""The command `stampmill`, and those under it."""

import click

from stampmill.cli.command import Group
from stampmill.cli.commands.check import check
from stampmill.cli.commands.diff import diff
from stampmill.cli.commands.expand import expand
from stampmill.cli.commands.explain import explain
from stampmill.cli.commands.match import match
from stampmill.cli.commands.missing import missing
from stampmill.cli.commands.plan import plan
from stampmill.cli.commands.render import render
from stampmill.cli.commands.to_airflow import to_airflow
from stampmill.cli.commands.write import write
from stampmill.records.extension import has_extension


def _show_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        slow = "python engine, which is the slow one: the native extension is not installed"
        click.echo(f"stampmill {version('stampmill')} ({'native engine' if has_extension() else slow})")
        context.exit()


_EXAMPLE = """
stampmill expand '/data/dt={at:%Y-%m-%d}' --from 2024-03-01 --to 2024-03-04 --every 1d
"""


@click.group(
    cls=Group,
    epilog=_EXAMPLE,
    commands=[render, expand, write, plan, missing, match, check, explain, diff, to_airflow],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the engine.",
)
def commands() -> None:
    """Expands the date and job-variable templates of ETL tools, offline and in bulk."""
