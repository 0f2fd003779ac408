"""Teradata Parallel Transporter."""

from stampmill.dialects.common.dialect import Dialect, DialectOption, deferred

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
