"""Teradata Parallel Transporter."""

from os import PathLike
from typing import TypedDict

from stampmill.dialects.common.dialect import Dialect, DialectOption, deferred


class Keywords(TypedDict, total=False):
    """The options below, for a type checker."""

    global_vars: str | PathLike[str] | None
    local_vars: str | PathLike[str] | None
    command_line: str | None


DIALECT = Dialect(
    "tpt",
    deferred(__name__, "template", "parse"),
    suffixes=(".tpt",),
    options=(
        DialectOption("global_vars", ("script",), "file", "The file of global job variables."),
        DialectOption("local_vars", ("script",), "file", "The file of local job variables.", short="-v"),
        DialectOption(
            "command_line", ("script",), "text", "Job variables, as tbuild -u takes them.", short="-u", separator=", "
        ),
    ),
    signature=r"(?i)\bDEFINE\s++JOB\b",
    is_script=True,
)
