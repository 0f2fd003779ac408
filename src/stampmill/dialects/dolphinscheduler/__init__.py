"""Apache DolphinScheduler."""

from stampmill.dialects.common.dialect import DOLLAR_BRACE, DOLLAR_BRACKET, Dialect, deferred
from stampmill.time.patterns.java import JAVA_TIME

DIALECT = Dialect(
    "dolphinscheduler",
    deferred(__name__, "template", "parse"),
    marks=(DOLLAR_BRACE, DOLLAR_BRACKET),
    pattern_syntax=JAVA_TIME,
    date_form="$[PATTERN]",
)
