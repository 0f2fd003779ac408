"""The table of rules. Their names are stable: findings carry them, `ignore` takes them, and docs/check.md lists them.

To add a rule, write its finder, add a row here, and copy the row's summary into docs/check.md.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from stampmill.compiler.diagnostics import Finding
from stampmill.dialects.common.dialect import deferred
from stampmill.errors import UsageError, shown, suggest


class Scope(Enum):
    """When a finder is called, and with what."""

    NAMES = auto()  # with each ExpandedTemplate
    PATTERNS = auto()  # with each template's Outline; such a finder must not load pyarrow
    FAILURE = auto()  # with each ExpandedTemplate that fails to expand
    RUNS = auto()  # with each ExpandedTemplate that expands
    WINDOW = auto()  # with the two ExpandedTemplates of each window, and its label
    ROWS = auto()  # with the Rows that a job's templates share


class Finder(NamedTuple):
    """A function that yields the findings of one or more rules."""

    scope: Scope
    find: Callable[..., Iterable[Finding]]


def _finder(scope: Scope, module: str, function: str) -> Finder:
    # Most finders load pyarrow, which `render` and `--help` must not wait for.
    return Finder(scope, deferred("stampmill.checks", module, function))


_FIELDS = _finder(Scope.PATTERNS, "wrong_fields", "find_wrong_fields")
_CLOCKS = _finder(Scope.ROWS, "clock_changes", "find_clock_faults")
_WINDOWS = _finder(Scope.WINDOW, "windows", "find_window_faults")


class Rule(NamedTuple):
    name: str
    summary: str
    finder: Finder | None = None  # None if the fault is found when the template or job is read
    is_per_template: bool = False  # reported for each template of a job, even if they share the place at fault
    is_warned_of: bool = False  # the commands that expand a template print it too, though a dialect finds it


_TABLE = (
    # Patterns
    Rule("week-year", "`YYYY` with a month or a day, which puts the last days of December in the next year", _FIELDS),
    Rule(
        "year-with-week",
        "`yyyy` with a week number, which puts the last days of December in week 1 of the year that is ending",
        _FIELDS,
        is_warned_of=True,
    ),
    Rule("twelve-hour", "a 12-hour field (`hh` or `KK`) without the AM/PM marker `a`", _FIELDS),
    Rule("day-of-year", "`DD` (day of the year) next to a month", _FIELDS),
    Rule("weekday-for-day", "pendulum's `d` (day of the week) next to a month", _FIELDS),
    Rule("minute-for-month", "`mm` (minute) next to a year or a day", _FIELDS),
    Rule("month-for-minute", "`MM` (month) after an hour", _FIELDS),
    Rule("millisecond-for-second", "`SS` (millisecond) after a minute", _FIELDS),
    Rule("epoch-for-second", "`%s` (seconds since 1970) after a minute", _FIELDS),
    Rule(
        "millisecond-for-fraction",
        "`ss.S`, `ss.SS` or `ss.SSSSSS`, which write 45 milliseconds as `.45` or `.000045`",
        _FIELDS,
    ),
    Rule("weekday-for-year", "`uuuu`, which is the year in `java.time` but the weekday number here", _FIELDS),
    Rule(
        "mixed-date",
        "one date built from two instants, such as today's year with yesterday's month and day",
        _finder(Scope.PATTERNS, "mixed_dates", "find_mixed_dates"),
    ),
    Rule(
        "unexpanded-macro",
        "`{dateformat(` in literal text: a macro that has lost its `@`, or that is in another dialect's syntax",
        _finder(Scope.PATTERNS, "leftovers", "find_unexpanded_macros"),
    ),
    Rule("other-syntax", "a placeholder in another dialect's syntax, or strftime's directives outside any placeholder"),
    Rule(
        "strftime-in-java",
        "strftime's directives in a pattern that Java accepts, such as `%Y/%-m/%-d`",
        _finder(Scope.PATTERNS, "leftovers", "find_strftime_in_java"),
    ),
    Rule(
        "colon-in-path",
        "the `:` of a time in an absolute path, or any `:` in the path of an HDFS, OBS or S3A URI",
        _finder(Scope.PATTERNS, "paths", "find_colons"),
    ),
    # DolphinScheduler's $[...]
    Rule(
        "step-in-days",
        "a step on a pattern of months or years, such as `$[yyyyMM-1]`, which still counts days",
        is_warned_of=True,
    ),
    Rule(
        "text-as-step", "a fixed day or other number that is read as a step, such as `$[yyyy-MM-01]`", is_warned_of=True
    ),
    Rule(
        "step-as-text",
        "a step that is read as text, such as the first in `$[HH-1-1/24]`, or `$[yyyyMMdd - 1]`",
        is_warned_of=True,
    ),
    Rule("step-grouping", "`$[HH+1-1/24]`, in which `1-1` is worked out before the division", is_warned_of=True),
    Rule("leading-sign", "a number such as `-12+1`, whose sign covers the whole sum", is_warned_of=True),
    Rule(
        "no-date-field",
        "a `$[...]` with no date field, such as the JSON path `$[10]`, which loses its brackets",
        is_warned_of=True,
    ),
    # Runs
    Rule(
        "collision",
        "two runs or records that give the same text, although the template otherwise tells them apart",
        _finder(Scope.RUNS, "collisions", "find_collisions"),
        is_per_template=True,
    ),
    Rule(
        "skipped-date",
        "a date that no run gives, because adding or subtracting 24 hours or a month jumps over it",
        _finder(Scope.RUNS, "skipped_dates", "find_skipped_dates"),
    ),
    Rule("skipped-run", "a run that does not happen because of a clock change", _CLOCKS),
    Rule("moved-run", "a run whose time does not exist on that day, so that it starts later or earlier", _CLOCKS),
    Rule("doubled-run", "a run at a fixed time that happens twice when the clocks go back", _CLOCKS),
    Rule("window-gap", "a window that starts after the previous window ended", _WINDOWS, is_per_template=True),
    Rule("window-overlap", "a window that starts before the previous window ended", _WINDOWS, is_per_template=True),
    Rule(
        "failed-run",
        "the runs or records that `expand` would refuse",
        _finder(Scope.FAILURE, "failures", "find_failed_runs"),
    ),
    Rule(
        "no-runs",
        "a schedule with no run between its start and its end, or records with no rows",
        _finder(Scope.ROWS, "failures", "find_empty_input"),
    ),
    # Jobs and scripts
    Rule("invalid-template", "a template or script that cannot be read or compiled"),
    Rule(
        "invalid-job",
        "a job that cannot be read or compiled, or such a fault in a workflow that the job's plan does not need",
    ),
    Rule(
        "undefined-name",
        "a name that has no value in a job or a script, or that is not a column of the records",
        _finder(Scope.NAMES, "names", "find_undefined_names"),
    ),
    Rule("unused-name", "a property, parameter, variable or macro that nothing uses"),
    Rule("unsatisfiable-input", "an Oozie input that no instance of its dataset can satisfy"),
    Rule("unknown-input", "a name in Oozie's `<input-logic>` that no input event has"),
    Rule("function-in-property", "an EL function in an Oozie property, where it stays as text"),
    Rule("cron-ignores-timezone", "an Oozie cron frequency that runs in UTC although the job's `timezone` is another"),
    Rule("catch-up-shift", "an Oozie cron run whose time moves if the job catches up across a clock change"),
    Rule("no-schedule", "a CDM job without a schedule, in a file whose other jobs have one"),
    Rule("overridden-argument", "a DataArts script argument that is overridden by a job parameter of the same name"),
    Rule(
        "simple-variable",
        "a DataArts simple variable that steps by days on a pattern of months, or that stays as written",
    ),
    Rule("spaced-parameter", "`${ name }` in DataArts, which is plain text because of the spaces"),
    Rule("variable-in-string", "a TPT or GoldenGate variable inside quotes, where it is not replaced"),
    Rule("attribute-type", "a TPT value whose type does not match the declared type of its attribute"),
    Rule("removed-name", "a name that Airflow 3 no longer has, such as `execution_date` or `yesterday_ds`"),
    Rule(
        "literal-year",
        "`yyyy` in pendulum's `format`, or `YYYY-MM-DD` in Airflow's `strftime`, which write those letters",
        is_warned_of=True,
    ),
    Rule("too-many-parameters", "a GoldenGate macro with more than 99 parameters, the limit in releases before 12.1.2"),
)
RULES = {rule.name: rule for rule in _TABLE}


def find(scope: Scope, ignored: frozenset[str], *arguments: object) -> Iterator[Finding]:
    """Calls each finder of the scope once, in the table's order, unless all of its rules are ignored."""
    for finder in dict.fromkeys(rule.finder for rule in _TABLE if rule.name not in ignored):
        if finder and finder.scope is scope:
            yield from finder.find(*arguments)


def distinct_findings(findings: Iterable[Finding]) -> list[Finding]:
    """A dataset or a property that several values use shows its fault in each, but is reported once."""
    distinct: dict[object, Finding] = {}
    for finding in findings:
        place = finding.examples if RULES[finding.rule].is_per_template else finding.span or finding.name
        distinct.setdefault((finding.rule, finding.message, place), finding)
    return list(distinct.values())


def checked_rules(names: str | Iterable[str]) -> frozenset[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if not isinstance(name, str) or name not in RULES:
            hint = suggest(str(name), RULES, f"the rules are {', '.join(RULES)}")
            raise UsageError(f"unknown rule {shown(name)}", hint=hint)
    return frozenset(listed)
