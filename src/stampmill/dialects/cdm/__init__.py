"""Huawei Cloud Data Migration."""

from stampmill.dialects.common.dialect import DOLLAR_BRACE, Dialect, Evidence, FilePattern, JobFormat, Mark, deferred

DIALECT = Dialect(
    "cdm",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "CDM's JSON",
        files=(
            FilePattern("*.json", rb'"(?:from|to|driver)-config-values"'),
            FilePattern("*.json", rb'\A\W*+jobs"\s*+:', "piece"),
        ),
        is_huawei=True,
    ),
    marks=(Mark(r"\$\{ *+dateformat\(", Evidence.SHARED), DOLLAR_BRACE),
    live_names=("custom.", "tableName", "version"),
    date_form="${dateformat(PATTERN)}",
)
