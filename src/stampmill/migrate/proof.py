"""Expands a generated template as Airflow would, and compares it with the plan's column."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from stampmill.compiler.parsed import Parsed
from stampmill.diff.comparison import Comparison
from stampmill.records.inputs import Inputs
from stampmill.redaction import MASK
from stampmill.runtime.options import Options
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule


class Difference(NamedTuple):
    at: str
    planned: str
    rendered: str


def find_difference(planned: Parsed, template: str, variables: Iterable[str], runs: Schedule) -> Difference | None:
    """Gives the first run that differs.

    Each of the Airflow `variables` holds the mask that the plan shows, so a secret left in a template is a difference.
    """
    masks = {f"var.value.{name}": MASK for name in variables}
    sides = replace(planned, is_masked=False, tree_with_secrets=None), Options("airflow", vars=masks).parse(template)
    outputs = (Output(replace(side, shows_secrets=True), "none", "text") for side in sides)  # they are masked already
    old, new = ([TemplateGroup(TemplateRunner([output], "auto"), runs)] for output in outputs)
    for stretch in Comparison(old, new).stretches(Inputs()):
        for changes in stretch.changes:
            return Difference(changes.keys["at"][0].as_py().isoformat(), changes.old[0].as_py(), changes.new[0].as_py())
    return None
