"""Huawei DataArts Factory."""

from stampmill.dialects.common.dialect import (
    BRACE,
    DOLLAR_BRACE,
    DOLLAR_BRACKET,
    Dialect,
    Evidence,
    FilePattern,
    JobFormat,
    Mark,
    deferred,
)

DIALECT = Dialect(
    "dataarts",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "a DataArts export (.zip, .job or its folder)",
        suffixes=(".zip", ".job"),
        files=(
            FilePattern("*.job", rb'"(?:nodes|processType)"\s*+:'),
            FilePattern("*.zip", rb"jobs/[^/]{1,255}\.job"),
        ),
        in_folder=("jobs/*.job", "*.job"),
        is_huawei=True,
    ),
    marks=(DOLLAR_BRACE, Mark(f"#{BRACE}", Evidence.SHARED), DOLLAR_BRACKET),
    live_names=("Job.", "Loop.", "OBSUtil."),
)
