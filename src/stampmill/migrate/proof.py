"""Expands each generated template as Airflow would, and compares it with the plan's column."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from os.path import commonprefix

from stampmill import limits
from stampmill.compiler.parsed import Parsed
from stampmill.diff.comparison import Comparison
from stampmill.errors import LimitError, TemplateError, UsageError, shown
from stampmill.records.inputs import Inputs
from stampmill.redaction import MASK, redacted
from stampmill.runtime.options import Options
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment, now
from stampmill.time.zones import UTC

FEWER_RUNS = "give a later start (--from), or fewer years (--years)"
_YEAR = 365 * civil.DAY + 6 * civil.HOUR
_SHOWN_BEFORE = 20  # characters before the first that differs


class Proof:
    """Covers a job's runs for some `years`. They count from today, or from the job's start if that is later."""

    def __init__(self, life: Schedule, years: int) -> None:
        start, self.end = life.bounds
        horizon = max(start, now().instant // civil.DAY * civil.DAY) + years * _YEAR
        self.runs = life if self.end <= horizon else life.window(None, Moment(horizon, UTC))
        count = self.runs.count(limits.PROVED_RUNS)
        if not count:
            hint = "give an earlier start (--from), or a later end in the job"
            raise UsageError("there is no run to convert", hint=hint)
        if count > limits.PROVED_RUNS:
            cause = f"there are more than the limit of {limits.PROVED_RUNS:,} runs to compare"
            raise LimitError(cause, hint=FEWER_RUNS)
        self.instants = self.runs.instants()
        self.is_whole = life.count(count) == count
        self._values = 0

    def require_equal(self, planned: Parsed, template: str, variables: Collection[str]) -> None:
        """Each of the Airflow `variables` holds the plan's mask, so a secret left in a template is a difference."""
        if planned.shows_secrets and variables:
            raise UsageError("a DAG never holds a secret", hint="load the job without show_secrets")
        masks = {f"var.value.{name}": MASK for name in variables}
        rendered = Options("airflow", vars=masks).parse(template)
        sides = replace(planned, is_masked=False, tree_with_secrets=None), rendered
        outputs = (Output(replace(side, shows_secrets=True), "none", "text") for side in sides)  # already masked
        old, new = ([TemplateGroup(TemplateRunner([output], "auto"), self.runs)] for output in outputs)
        for stretch in Comparison(old, new).stretches(Inputs()):
            for changes in stretch.changes.values():
                at, texts = changes["at"][0].as_py(), [redacted(changes[side][0].as_py()) for side in ("old", "new")]
                start = max(0, len(commonprefix(texts)) - _SHOWN_BEFORE)  # noqa: RUF071 (these are not paths)
                plan, dag = (shown(text[start:]) for text in texts)
                raise TemplateError(f"Airflow would differ at {at.isoformat()}: the plan has {plan}, and the DAG {dag}")
        self._values += len(self.instants)

    def __str__(self) -> str:
        reach = "over the job's whole life" if self.is_whole else f"up to {Moment(self.runs.bounds[1], UTC)}"
        return f"{len(self.instants):,} runs and {self._values:,} values equal the plan, {reach}"
