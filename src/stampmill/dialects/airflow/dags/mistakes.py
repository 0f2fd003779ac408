"""The mistakes in a DAG file's Python."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.dialects.airflow.context import Context
from stampmill.dialects.airflow.dags.declarations import Dag, as_mapping
from stampmill.dialects.airflow.dags.timing import SCHEDULE_KEYS
from stampmill.dialects.airflow.dags.values import Text, Unknown, leaves

LOST_BRACE = Rule("lost-brace", is_warned_of=True)
IGNORED_DEFAULT_ARG = Rule("ignored-default-arg", is_warned_of=True)
PARSE_TIME_NOW = Rule("parse-time-now")
_ONE_BRACE = re.compile(
    rf"(?<![{{$])\{{(\s*+(?:{'|'.join(Context.top_names)}|ti|task_instance|conn))\b(?=\s*+[}}|.(\[+-])"
)
_FOR_A_CALLABLE = ("op_args", "op_kwargs", "params")


def find_ignored_defaults(dag: Dag) -> Iterator[Finding]:
    for key, value in as_mapping(dag.get("default_args")).items():
        names = SCHEDULE_KEYS if key in SCHEDULE_KEYS else ["catchup"] * (key == "catchup")
        # Some files hand the value on to the DAG themselves.
        if names and not any(name in dag.arguments and dag.arguments[name] == value for name in names):
            span = (key.literals[0] if getattr(key, "literals", ()) else dag.place).span
            fix = f"give it to the DAG itself, as {names[-1]}=..."
            yield Finding(IGNORED_DEFAULT_ARG, f"{key} has no effect in default_args, which only tasks read", span, fix)


def find_lost_braces(field: str, text: Text) -> Iterator[Finding]:
    for lost in _ONE_BRACE.finditer(text):
        # A callable may fill a plain {ds} with its own call of format.
        if field in _FOR_A_CALLABLE and lost[1].isidentifier() and text[lost.end()] == "}":
            continue
        written = re.compile(r"(?<!\{)\{\{" + re.escape(lost[1]) + r"\b[^{}\n]*+\}{0,2}")
        for literal in (each.span for each in text.literals):
            for found in written.finditer(literal.source.text, literal.start, literal.end):
                message = "an f-string or format halves these braces, so Airflow never expands them"
                fix = "write four braces on each side, as in {{{{ ds }}}}"
                yield Finding(LOST_BRACE, message, literal.source.span(*found.span()), fix)


def find_clock_readings(dag: Dag) -> Iterator[Finding]:
    for task in dag.tasks.values():
        given = [
            value for key, value in task.arguments.items() if key not in ("start_date", "end_date", "default_args")
        ]
        for clock in (leaf.clock for leaf in leaves(given) if isinstance(leaf, Unknown) and leaf.clock):
            message = (
                "a task is given the time at which the file is parsed, so a backfill or a retry gets the wrong date"
            )
            yield Finding(PARSE_TIME_NOW, message, clock.span, "use the run's own date, as in {{ ds }}")
