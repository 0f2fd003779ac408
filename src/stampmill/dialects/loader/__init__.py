"""Huawei MRS Loader."""

from stampmill.dialects.common.dialect import Dialect, JobFormat, Sign, deferred
from stampmill.dialects.common.job_probe import JobProbe
from stampmill.dialects.common.marks import BRACE, Evidence, Mark


def _is_job(probe: JobProbe) -> bool:
    from stampmill.dialects.common.xml_tree import parse_xml

    if probe.xml_root is None:
        return False
    if probe.xml_root.name in ("root", "sqoop.job"):
        return True
    return b"sqoop.job" in probe.data and parse_xml(probe.data, probe.name).first("sqoop.job") is not None


DIALECT = Dialect(
    "loader",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "Loader's XML",
        _is_job,
        signs=(Sign(".xml", rb"<sqoop\.job[\s>]"),),
        is_huawei=True,
    ),
    marks=(Mark(rf"@{BRACE}(?:[^{{}}]*+\}} *+@)?", Evidence.CERTAIN),),
    is_default=True,
    date_form='@{dateformat("PATTERN")}@',
)
