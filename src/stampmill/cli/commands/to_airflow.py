"""`stampmill to-airflow`."""

import warnings
from typing import Any

import click

from stampmill.cli import options
from stampmill.cli.command import Command
from stampmill.cli.request import Request
from stampmill.cli.terminal import tell
from stampmill.errors import MaskingWarning

_EXAMPLE = r"""
stampmill to-airflow examples/oozie --from 2024-04-01
"""


@click.command(
    "to-airflow", cls=Command, short_help="Convert an Oozie coordinator to an Airflow DAG, with proof.", epilog=_EXAMPLE
)
@options.job_argument
@options.job_files
@options.TIME.one("--from start", "TIME", "Leave out the runs before this time, such as those that Oozie has done.")
@options.TIME.one(
    "--years", "COUNT", "How far ahead to compare a job that goes on longer. The default is 10.", click.IntRange(1), 10
)
@options.definitions
@options.OUTPUT.one("--conn-id", "NAME", "The Airflow connection with which the sensors look for the inputs.")
@options.output_file
def to_airflow(years: int, conn_id: str | None, **given: Any) -> None:
    """Writes an Airflow 3 DAG file for an Oozie coordinator or bundle.

    Each DAG waits for its inputs, and then starts the DAG named after its workflow. You write that DAG: the
    workflow's own actions are not converted. The runs and values are first compared with the plan, and if any differs,
    nothing is written.
    """
    from stampmill.io.formats import STANDARD_STREAM
    from stampmill.io.write.destinations import destination
    from stampmill.migrate.conversion import convert

    if not (given["job_argument"] or given["config"]):
        raise click.UsageError("give a job's file or folder")
    request = Request(**given)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MaskingWarning)  # a note names each secret's variable instead
        file = request.job_file()
    request.refuse_misspelt_variables([file])
    conversion = convert(file, request.start, years, conn_id)
    with destination(request.output or STANDARD_STREAM, request.input_files(file.files)) as output:
        output.write(conversion.text.encode())
    for line in (*conversion.proofs, *conversion.notes, conversion.reminder):
        tell(line)
