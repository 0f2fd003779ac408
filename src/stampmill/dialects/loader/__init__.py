"""Huawei MRS Loader."""

from stampmill.dialects.common.dialect import BRACE, Dialect, Evidence, FilePattern, JobFormat, Mark, deferred

DIALECT = Dialect(
    "loader",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "Loader's XML",
        files=(FilePattern("*.xml", rb"<sqoop\.job[\s>]"),),
        is_huawei=True,
    ),
    marks=(Mark(rf"@{BRACE}(?:[^{{}}]*+\}} *+@)?", Evidence.CERTAIN),),
    is_default=True,
    date_form='@{dateformat("PATTERN")}@',
)
