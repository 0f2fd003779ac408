"""Apache Oozie."""

import re

from stampmill.dialects.common.dialect import Dialect, DialectOption, JobFormat, Sign, deferred
from stampmill.dialects.common.job_probe import JobProbe
from stampmill.dialects.common.marks import DOLLAR_BRACE
from stampmill.jobs.model import JobFile

FOLDER_JOBS = ("job.properties", "bundle.properties", "coordinator.properties", "workflow.properties")


def _is_job(probe: JobProbe) -> bool:
    if probe.entries is not None:
        return not probe.entries.isdisjoint(FOLDER_JOBS)
    if probe.xml_root:
        return probe.xml_root.name in ("configuration", "coordinator-app", "bundle-app", "workflow-app")
    return not probe.is_json and bool(re.search(r"^[ \t]*+oozie\.", probe.text, re.MULTILINE))


def _workflow_values(job: JobFile) -> str | None:
    return "the workflow's own values" if not job.runs_once and any(part.workflow for part in job.parts) else None


_ROOT = rb"(?s)\A[^<]*+(?:<\?.*?\?>[^<]*+|<!--.*?-->[^<]*+)*+<(?:\w++:)?"
_SIGNS = (
    Sign(".properties", rb"(?m)^(?:\xef\xbb\xbf|\xff\xfe)?[ \t]*+oozie\.\w++\.application\.path"),
    Sign(".xml", _ROOT + rb"(?:bundle|coordinator|workflow)-app[\s>]", "application"),
    Sign(".xml", _ROOT + rb"configuration[\s>].*<name>\s*+oozie\.\w++\.application\.path"),
    Sign(".xml", _ROOT + rb"(?:datasets|configuration)[\s>]", "piece"),
)

DIALECT = Dialect(
    "oozie",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "Oozie's job.properties or XML",
        _is_job,
        (".properties",),
        _SIGNS,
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
