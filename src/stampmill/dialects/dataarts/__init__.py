"""Huawei DataArts Factory."""

from stampmill.dialects.common.dialect import Dialect, JobFormat, Sign, deferred
from stampmill.dialects.common.job_probe import JobProbe
from stampmill.dialects.common.marks import BRACE, DOLLAR_BRACE, DOLLAR_BRACKET, Evidence, Mark


def _is_export(probe: JobProbe) -> bool:
    if probe.entries is None:
        return probe.is_zip or probe.has_nodes
    has_jobs = "jobs" in probe.entries or any(name.lower().endswith(".job") for name in probe.entries)
    return has_jobs and "job.properties" not in probe.entries


DIALECT = Dialect(
    "dataarts",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "a DataArts export (.zip, .job or its folder)",
        _is_export,
        suffixes=(".zip", ".job"),
        signs=(
            Sign(".job", rb'"(?:nodes|processType)"\s*+:'),
            Sign(".zip", rb"jobs/[^/]{1,255}\.job"),
            Sign(".script", rb'"content"\s*+:', "piece"),
        ),
        is_huawei=True,
    ),
    marks=(DOLLAR_BRACE, Mark(f"#{BRACE}", Evidence.SHARED), DOLLAR_BRACKET),
    live_names=("Job.", "Loop.", "OBSUtil."),
)
