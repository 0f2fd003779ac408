"""Huawei Cloud Data Migration."""

from stampmill.dialects.common.dialect import Dialect, JobFormat, Sign, deferred
from stampmill.dialects.common.marks import DOLLAR_BRACE, Evidence, Mark

DIALECT = Dialect(
    "cdm",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "CDM's JSON",
        lambda probe: probe.is_json and not probe.has_nodes,
        signs=(Sign(".json", rb'"(?:from|to)-config-values"'),),
        is_huawei=True,
    ),
    marks=(Mark(r"\$\{ *+dateformat\(", Evidence.SHARED), DOLLAR_BRACE),
    live_names=("custom.", "tableName", "version"),
    date_form="${dateformat(PATTERN)}",
)
