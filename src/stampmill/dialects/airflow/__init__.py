"""Apache Airflow's Jinja templates."""

from datetime import timedelta
from typing import Literal, TypedDict

from stampmill.dialects.common.dialect import Dialect, DialectOption, Evidence, FilePattern, JobFormat, Mark, deferred
from stampmill.errors import UsageError, shown
from stampmill.time.patterns import STRFTIME

_FIRST_TOKEN = r"""[^\W\d]\w*+|\d++(?!\}\})|"[^"{}\n]*+"|'[^'{}\n]*+'"""
# What follows the first token tells Jinja from an f-string's {{"key": {x}}} and from an SQL array's {{1,2},{3,4}}.
_EXPRESSION = rf"(?<!\{{)\{{\{{[-+]?\s*+-?(?:[(\[]|(?:{_FIRST_TOKEN})(?!\s*+(?:[:,;${{]|=[^=]|\}},))|['\"][{{}}])"
_STATEMENT = r"\{%[-+]?(?:\s++[a-z]{2}|(?:if|for|set|raw|include|import|from|macro|extends|block|with|filter)\b)"


class Keywords(TypedDict, total=False):
    """The options below, for a type checker."""

    interval: str | timedelta | None
    airflow_version: Literal[2, 3] | None


def _two_or_three(version: object) -> None:
    if str(version) not in ("2", "3"):
        raise UsageError(f"airflow_version (--airflow-version) is 2 or 3, not {shown(version)}")


DIALECT = Dialect(
    "airflow",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "dags.job", "load"),
        "an Airflow DAG file",
        (FilePattern("*.py", rb"(?is)\A(?=.*?airflow).*?dag"),),  # Airflow looks for the same two words
        suffixes=(".py",),
    ),
    marks=(Mark(f"{_EXPRESSION}|{_STATEMENT}", Evidence.STRONG),),
    options=(
        DialectOption(
            "interval",
            ("template",),
            "text",
            "What gives a run's data interval: trigger, a cron expression or a step. By default, --cron or --every.",
            metavar="TIMETABLE",
            check=deferred("stampmill.schedules", "airflow", "parse_timetable"),
        ),
        DialectOption("airflow_version", ("template", "job"), "text", "Whose rules apply.", "2|3", check=_two_or_three),
    ),
    cron_rules="airflow",
    pattern_syntax=STRFTIME,
    date_form="{{ logical_date.strftime('PATTERN') }}",
    local_date_form="{{ logical_date.in_timezone('ZONE') | ds }}",
)
