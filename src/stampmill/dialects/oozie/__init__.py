"""Apache Oozie."""

from stampmill.dialects.common.dialect import DOLLAR_BRACE, Dialect, DialectOption, FilePattern, JobFormat, deferred
from stampmill.jobs.model import JobFile

FOLDER_JOBS = ("job.properties", "bundle.properties", "coordinator.properties", "workflow.properties")


def _workflow_values(job: JobFile) -> str | None:
    return "the workflow's own values" if not job.runs_once and any(part.workflow for part in job.parts) else None


_ROOT = rb"(?s)\A[^<]*+(?:<\?.*?\?>[^<]*+|<!--.*?-->[^<]*+)*+<(?:\w++:)?"
_FILES = (
    FilePattern("*.properties", rb"(?m)^(?:\xef\xbb\xbf|\xff\xfe)?[ \t]*+oozie\.\w++\.application\.path"),
    FilePattern("*.xml", _ROOT + rb"(?:bundle|coordinator|workflow)-app[\s>]", "application"),
    FilePattern("*.xml", _ROOT + rb"configuration[\s>].*<name>\s*+oozie\.\w++\.application\.path"),
    FilePattern("*.xml", _ROOT + rb"configuration[\s>]", "piece"),
)

DIALECT = Dialect(
    "oozie",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "Oozie's job.properties or XML",
        _FILES,
        suffixes=(".properties",),
        in_folder=FOLDER_JOBS,
        flags="-config --config",
    ),
    marks=(DOLLAR_BRACE,),
    options=(
        DialectOption("app", ("job",), "folder", "The folder that holds the application's files.", locates_job=True),
        DialectOption(
            "workflow", ("job",), "flag", "Also take the arguments of the workflow's actions.", adds=_workflow_values
        ),
    ),
)
