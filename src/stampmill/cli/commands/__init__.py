"""The command `stampmill`. Each command under it is a module here, which is loaded only when it runs."""

from importlib import import_module

import click

from stampmill.cli.options import Command
from stampmill.records.extension import has_extension

COMMANDS = {
    "render": "Print one template at one instant.",
    "expand": "Expand templates over records or a schedule.",
    "write": "Write records into the folders that a template names.",
    "plan": "List every run of a job, with its values.",
    "missing": "Find the runs whose paths are not there.",
    "match": "Read paths back into instants and variables.",
    "check": "Find the mistakes that expand without an error.",
    "explain": "Describe a template or a job.",
    "diff": "Compare two versions of a job or a template.",
    "to-airflow": "Convert an Oozie coordinator to an Airflow DAG, with proof.",
    "upgrade-airflow": "Show what Airflow 3 changes in DAG files, and patch them with proof.",
}


class _Commands(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        return getattr(import_module(f"{__name__}.{name}"), name) if cmd_name in COMMANDS else None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))
        super().format_options(ctx, formatter)


_SLOW_ENGINE = "python engine, which is the slow one: the native extension is not installed"


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(
    package_name="stampmill",
    message=f"stampmill %(version)s ({'native engine' if has_extension() else _SLOW_ENGINE})",
    help="Show the version and the engine.",
)
def commands() -> None:
    """Expands the date and job-variable templates of ETL tools, offline and in bulk.

    stampmill expand '/data/dt={at:%Y-%m-%d}' --from 2024-03-01 --to 2024-03-04 --every 1d
    """
