"""`$[yyyyMM-1]` looks like last month, but in every scheduler that has this form it is the month of yesterday."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.errors import Span
from stampmill.time.patterns import FieldKind, Pattern
from stampmill.time.patterns.fields import YEAR_KINDS

_MONTHS_IN = {FieldKind.MONTH: 1, FieldKind.QUARTER: 3, **dict.fromkeys(YEAR_KINDS, 12)}


class DayStep(NamedTuple):
    """A placeholder that steps the run's time by a plain number of days."""

    pattern: Pattern
    days: int
    span: Span


def find_steps_meant_as_months(rule: Rule, steps: Sequence[DayStep]) -> Iterator[Finding]:
    """In `$[yyyy-1]/$[MM-1]/$[dd-1]` the step is meant as a day, since one of its uses shows the day."""
    meant_as_days = {step.days for step in steps if any(field.kind not in _MONTHS_IN for field in step.pattern.fields)}
    for pattern, days, span in steps:
        if days and days not in meant_as_days and pattern.fields:
            months = min(_MONTHS_IN[field.kind] for field in pattern.fields)
            unit = {1: "months", 3: "quarters", 12: "years"}[months]
            message = f"the step counts days, although the pattern shows only {unit}"
            yield Finding(rule, message, span, f"to step by {unit}, write $[add_months({pattern},{days * months})]")
