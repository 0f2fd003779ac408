"""Applies the rules to the templates of a job, and gathers what they find."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pyarrow import compute

from stampmill import dialects
from stampmill.checks import failures
from stampmill.checks.collisions import COLLISION, SKIPPED_DATE, find_collisions, find_skipped_dates
from stampmill.checks.literal_text import is_left_to_a_finder
from stampmill.checks.outline import SAMPLE_END, SAMPLE_TIME, share_lone_kinds
from stampmill.checks.rows import ExpandedTemplate, Rows, bounded, where
from stampmill.checks.rules import checked_rules, distinct_findings, find_pattern_faults
from stampmill.checks.schedule_faults import find_clock_faults, find_missed_runs
from stampmill.checks.windows import find_empty_window, find_window_faults
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import UNDEFINED_NAME, Finding, Findings
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import TEXT, Schema
from stampmill.compiler.tree import Node, rewrite
from stampmill.errors import Error, UsageError, blamed_on, shown, suggest
from stampmill.io.read.job_records import JobRecords
from stampmill.jobs.model import JobFile
from stampmill.ops.table import Op
from stampmill.records.arrow import column, record_batches, with_absent_keys
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.records.pairing import paired
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.selection import selected
from stampmill.runtime.template_runner import Output
from stampmill.schedules.airflow import DagSchedule
from stampmill.schedules.arguments import schedule
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import Moment, When, moment
from stampmill.time.patterns import Pattern
from stampmill.time.zones import UTC

Window = tuple[str, str]
_ECHOED = (COLLISION, SKIPPED_DATE, UNDEFINED_NAME)
# The second sample has so few milliseconds that their count differs from their fraction.
_SAMPLE_STARTS = (SAMPLE_TIME, "2024-03-05T15:47:09.045")
_MOST_NODES, _MOST_CHARACTERS = 300, 100_000  # a larger template is not expanded whole for a sample


def check(
    parts: Sequence[TemplateGroup],
    inputs: Inputs,
    ignore: str | Iterable[str],
    *,
    start: When | None = None,
    end: When | None = None,
    windows: Any = (),
    file: JobFile | None = None,
) -> Findings:
    """`file` is the job's, if the templates came from one: then a name with no value is a fault."""
    ignored, pairs = checked_rules(ignore), _checked_windows(windows, parts)
    has_schedule = isinstance(inputs.at, Schedule) or (inputs.at is None and any(part.schedule for part in parts))
    if (start is not None or end is not None) and not has_schedule:
        hint = "give --every, --cron or --rrule too"
        raise UsageError("start (--from) and end (--to) cut a schedule, and there is none", hint=hint)
    for span, rule in file.ignored if file else ():
        with blamed_on(span):
            ignored |= checked_rules(rule)
    inputs = JobRecords(parts[0], inputs).inputs
    with selected(inputs, is_held=True) as inputs:
        if inputs.records is not None:
            inputs = replace(inputs, records=list(record_batches(inputs.records)))
    if isinstance(inputs.at, Iterable) and not isinstance(inputs.at, str | Moment | Schedule):
        inputs = replace(inputs, at=column(inputs.at, "at"))
    findings = [*file.diagnostics, *find_missed_runs(file.parts, file.parts)] if file else []
    path = next(iter(file.files), None) if file else None
    notes = list(file.notes if file else ())
    for part in parts if len(parts) > 1 else [parts[0]._replace(name=None)]:
        checker = _Checker(part, inputs, start, end, ignored)
        findings += checker.findings(pairs)
        notes += [type(note)(f"{part.name}: {note}") if part.name else note for note in checker.notes]
    # Among several jobs, it is no fault that a monthly one has no run in a week.
    if len(idle := [finding for finding in findings if finding.rule == failures.NO_RUNS]) < len(parts):
        notes += [f"{finding.name}: {finding.message}" for finding in idle]
        ignored |= {failures.NO_RUNS}
    kept = (replace(finding, file=finding.file or path) for finding in findings if finding.rule not in ignored)
    return Findings(distinct_findings(kept), notes)


def _checked_windows(windows: Any, parts: Sequence[TemplateGroup]) -> list[Window]:
    listed = list(windows) if isinstance(windows, Iterable) and not isinstance(windows, str) else [windows]
    if len(listed) == 2 and all(isinstance(name, str) and "," not in name for name in listed):
        listed = [listed]
    known = [output.name for part in parts for output in part.runner.outputs if output.name]
    pairs = []
    for window in listed:
        ends = [name.strip() for name in window.split(",")] if isinstance(window, str) else window
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise UsageError(f"a window is the names of two templates, its start and its end, not {shown(window)}")
        for name in ends:
            if name not in known:
                hint = suggest(str(name), known, "name the templates with -t NAME=TEXT, or in a job")
                raise UsageError(f"there is no template {shown(name)} for the window", hint=hint)
        if not any(set(ends) <= {output.name for output in part.runner.outputs} for part in parts):
            raise UsageError(f"{ends[0]!r} and {ends[1]!r} are in different parts of the job")
        pairs.append((ends[0], ends[1]))
    return pairs


class _Checker:
    def __init__(
        self, part: TemplateGroup, inputs: Inputs, start: When | None, end: When | None, ignored: frozenset[str]
    ) -> None:
        model = part.part
        self.notes = model.unopened if model else []
        if model and model.is_workflow_missing:
            self.notes.append("the workflow's file was not found, so its values were not checked")
        self._part, self._ignored, self._is_job = part, ignored, model is not None
        runner = part.runner
        if inputs.records is not None:
            inputs = replace(inputs, records=[with_absent_keys(batch, runner.null_names) for batch in inputs.records])
        escape = runner.outputs[0].escape if runner.outputs else "guard"
        self._unplanned = {name: Output(one, escape, name) for name, one in model.unplanned.items()} if model else {}
        self._in_workflow = set(self._unplanned)
        if model and model.workflow:
            self._in_workflow.update(name for _, action in model.walk_actions() for name in action.columns)
        at = part.schedule if inputs.at is None else inputs.at
        if isinstance(at, DagSchedule) and not (start and at.sample):
            at = at.sample
        if isinstance(at, Schedule) and at.is_floating and not start:
            at = replace(at, is_floating=False)
        if isinstance(at, Schedule):
            records = sum(batch.num_rows for batch in inputs.records or ())
            is_own = inputs.at is None and end is None
            runs = in_templates_zone(at, runner.zones, inputs.tz_column).window(start, end)
            at = bounded(runs, records, self.notes.append, is_own=is_own)
        has_times = at is not None
        if at is None and runner.uses_time:
            self.notes.append("with no schedule or times, runs were not compared")
            at = moment(SAMPLE_TIME)._replace(zone=UTC)
        self._rows = Rows(replace(inputs, at=at), runner.engine, self.notes.append, has_times)
        columns = [batch.schema.names for batch in inputs.records or ()]
        self._schema = Schema(tuple((name, TEXT) for name in columns[-1]) if columns else None)
        # A setting that is wrong is the caller's fault, and no finding.
        next(paired(self._rows.afresh(), runner.zones), None)

    def findings(self, windows: list[Window]) -> Iterator[Finding]:
        outputs, rows = [*self._part.runner.outputs, *self._unplanned.values()], self._rows
        undefined = [failures.undefined_names(output.parsed, self._schema) for output in outputs]
        templates = [
            ExpandedTemplate(failures.with_stand_ins(output.parsed, set(names)), output.escape, rows)
            for output, names in zip(outputs, undefined, strict=True)
        ]
        share_lone_kinds(templates)
        ends: dict[str | None, ExpandedTemplate] = {}
        seen: set[tuple[str, str]] = set()
        for output, template, names in zip(outputs, templates, undefined, strict=True):
            is_an_end = any(output.name in window for window in windows)
            if rows.schedule is not None and not template.segments.uses_time and not is_an_end:
                template.rows = rows.at(None)
            name, file = self._named(output.name), next(iter(output.parsed.files), None)
            # The job's own diagnostics have the undefined names of the values that its plan leaves out.
            is_planned = output.name not in self._unplanned
            for each in (*self._of_names(template, names if is_planned else {}), *self._of_text(template, bool(names))):
                # A workflow pastes one value into many arguments, and its fault shows in them all.
                if not (
                    output.name in self._in_workflow and each.rule in _ECHOED and (each.rule, each.message) in seen
                ):
                    yield replace(each, name=name, file=each.file or file)
                seen.add((each.rule, each.message))
            if template.failure is None and is_an_end:
                ends[output.name] = template
            else:
                template.forget_texts()
        for first, last in windows:
            if first in ends and last in ends:
                if not rows.has_times and rows.inputs.records is None:
                    raise UsageError("a window needs runs to compare", hint="give a schedule, or records")
                found = find_window_faults(ends[first], ends[last], f"{first},{last}")
                yield from (replace(each, name=self._named(first)) for each in found)
        for each in (*find_clock_faults(rows), *failures.find_empty_input(rows)):
            yield replace(each, name=self._part.name)

    def _of_names(self, template: ExpandedTemplate, undefined: dict[str, Finding]) -> Iterator[Finding]:
        """A name with no value is no fault if a column or a live run may yet give it one."""
        dialect = dialects.named(template.parsed.dialect)
        needs_values = self._is_job or dialect.is_script or self._schema.columns is not None
        diagnostics = failures.diagnostics_that_apply(template.parsed, self._schema)
        yield from (each for each in diagnostics if not is_left_to_a_finder(each, dialect.name))
        for name, finding in undefined.items():
            if needs_values and not name.startswith(dialect.live_names):
                yield finding
            elif not self._unplanned:
                self.notes.append(f"{name!r} has no value, and was taken to be the same in all runs")

    def _of_text(self, template: ExpandedTemplate, has_stand_ins: bool) -> Iterator[Finding]:
        yield from find_pattern_faults(template, partial(_illustrate_wrong_field, template))
        has_times, uses_time = template.rows.has_times, template.segments.uses_time
        if template.failure is None:
            yield from () if COLLISION in self._ignored else find_collisions(template)
            yield from () if SKIPPED_DATE in self._ignored else find_skipped_dates(template)
            yield from find_empty_window(template)
        elif not has_stand_ins and (has_times or not uses_time):  # else a stand-in or the sample time may be the cause
            yield failures.failed_runs(template, template.failure)
        elif has_times and uses_time:
            self.notes.append("the runs of a template that needs a name with no value were not compared")

    def _named(self, name: str | None) -> str | None:
        return f"{self._part.name}.{name}" if self._part.name else name


def _illustrate_wrong_field(
    template: ExpandedTemplate, node: Node, this_fixed: Pattern, all_fixed: Pattern
) -> tuple[int | None, tuple[str, ...]]:
    """An `Illustrator`, which shows an instant, the text that it gives, and the text that was likely meant.

    It tries the caller's runs, then sample days, and last the pattern alone on those days.
    """
    if template.quotes_a_secret(node.pattern):
        return None, ()
    parsed, nodes, is_secret = template.parsed, template.segments.nodes, template.secrets.are_held
    size = sum(len(each.attribute) for each in nodes if isinstance(each.attribute, str))
    alone = replace(node, args=(dates.at(), dates.ZONE))
    attempts = [(template, node)] * (template.rows.has_times and template.failure is None and not is_secret)
    for start in _SAMPLE_STARTS:
        days = schedule(start, SAMPLE_END, every="1d").in_zone(parsed.zone or UTC)
        samples = Rows(Inputs(at=days, threads=1), template.rows.engine, lambda _: None)
        if len(nodes) <= _MOST_NODES and size <= _MOST_CHARACTERS and not is_secret:
            attempts.append((ExpandedTemplate(parsed, "none", samples), node))
        attempts.append((ExpandedTemplate(Parsed(alone, parsed.dialect, parsed.zone), "none", samples), alone))
    for tried, old in attempts:
        try:
            meant = tried.rows.expand(_with_pattern(tried.parsed, old, this_fixed), tried.escape)
            length = min(len(meant), len(tried.texts))
            rows = where(compute.not_equal(tried.texts[:length], meant[:length]).combine_chunks())
            if len(rows) and all_fixed != this_fixed:
                meant = tried.rows.expand(_with_pattern(tried.parsed, old, all_fixed), tried.escape)
        except Error:  # the rule failed-run tells of it, if the runs are the caller's
            continue
        if len(rows) and (row := rows[0].as_py()) < len(meant):
            wrong, right = tried.texts[row].as_py(), meant[row].as_py()
            example = (
                f"{tried.label(row)} gives {tried.shown(wrong, right)}",
                f"{'likely meant':>{len(tried.label(row)) + len(' gives')}} {tried.shown(right, wrong)}",
            )
            return len(rows) if tried is template else None, example
    return None, ()


def _with_pattern(parsed: Parsed, old: Node, pattern: Pattern) -> Parsed:
    def change(node: Node, args: tuple[Node, ...]) -> Node:
        is_it = node.op is Op.FORMAT and node.span == old.span and node.attribute == old.attribute
        return replace(node, args=args, attribute=pattern) if is_it else build.remake(node, args)

    return replace(parsed, tree=rewrite([parsed.tree], change)[0])
