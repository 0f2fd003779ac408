"""`stampmill to-airflow`."""

from __future__ import annotations

import warnings
from typing import Any

import click

from stampmill.cli.options import OUTPUT, TIME, command, dialect_options
from stampmill.cli.request import OutputOptions, Request
from stampmill.cli.subject import JOB, Subject
from stampmill.cli.terminal import tell
from stampmill.errors import MaskingWarning
from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write.destinations import destination
from stampmill.migrate import convert


@command(
    JOB,
    *dialect_options("job", only=lambda option: option.kind == "folder"),
    Subject.vars,
    Subject.var_files,
    OutputOptions.path,
    TIME.one("--from start", "TIME", "Leave out the runs before this time, such as those that Oozie has done."),
    TIME.one(
        "--years", "COUNT", "How far ahead to compare a job that goes on. The default is 10.", click.IntRange(1), 10
    ),
    OUTPUT.one("--conn-id", "NAME", "The Airflow connection with which the sensors look for the inputs."),
)
def to_airflow(start: str | None, years: int, conn_id: str | None, **given: Any) -> None:
    """Writes an Airflow 3 DAG file for an Oozie coordinator or bundle.

    Each DAG waits for its inputs, and then starts the DAG named after its workflow. You write that DAG: the
    workflow's own actions are not converted. The runs and values are first compared with the plan, and if any differs,
    nothing is written.

    stampmill to-airflow examples/oozie --from 2024-04-01
    """
    request = Request(given)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MaskingWarning)  # a note names each secret's variable instead
        file = request.subject.job_file()
    request.subject.refuse_misspelt_variables([file])
    conversion = convert(file, start, years, conn_id)
    with destination(request.output.path or STANDARD_STREAM, request.input_files(file.files)) as output:
        output.write(conversion.text.encode())
    for line in (*conversion.proofs, *conversion.notes, conversion.reminder):
        tell(line)
