"""What is doubtful in a job without keeping it from being planned. `check` reports it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from stampmill.compiler import budget, build, dates
from stampmill.compiler.build import const
from stampmill.compiler.diagnostics import INVALID_JOB, UNDEFINED_NAME, UNUSED_NAME, Finding, Rule
from stampmill.compiler.syntax import FunctionCall, Literal, Name
from stampmill.compiler.tree import Node, needed_columns
from stampmill.dialects.common.scope import named, read_discreetly
from stampmill.dialects.common.xml_tree import Element
from stampmill.dialects.oozie import functions
from stampmill.dialects.oozie.coordinator import Coordinator
from stampmill.dialects.oozie.evaluator import ElExpression, expressions_in, walk
from stampmill.dialects.oozie.events import EventReader
from stampmill.dialects.oozie.files import descendants, missing_parameters, settings_in
from stampmill.dialects.oozie.frequency import INTEGER, zone_in
from stampmill.dialects.oozie.properties import TIME_FIELDS, Properties, PropertyDefinition
from stampmill.dialects.oozie.values import Notes
from stampmill.dialects.oozie.workflow import ActionReader, find_dead_ends
from stampmill.errors import Error, Source, Span, UndefinedNameError, suggest
from stampmill.ops.values import Type
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.civil import DAY, MINUTE
from stampmill.time.moments import Moment, moment
from stampmill.time.zones import UTC, Zone

UNSATISFIABLE_INPUT = Rule("unsatisfiable-input")
UNKNOWN_INPUT = Rule("unknown-input")
FUNCTION_IN_PROPERTY = Rule("function-in-property")

_READ_BY_THE_CLUSTER = (
    *("oozie.", "user.name", "group.name", "hadoop.", "mapred.", "mapreduce."),
    *("yarn.", "fs.", "dfs.", "hive.", "spark.", "tez."),
)
_WRITTEN_BY_HUE = ("dryrun", "security_enabled", "send_email", "submit_single_action", "hue-id-")
_MOST_DEAD_ENDS = 20
_FUNCTION_CALL = re.compile(r"\$\{[^{}$(]*+(?<=\w)\(")
CRON_IGNORES_TIMEZONE = Rule("cron-ignores-timezone")
CATCH_UP_SHIFT = Rule("catch-up-shift")
_DAYS_SEARCHED = 400  # enough for both changes of the clocks
_STEPS_OF_A_DAY = 40


def _texts(root: Element) -> Iterator[Source]:
    """Yields every text under `root` that Oozie evaluates as EL."""
    not_el = {inner for holder in root.all("parameters") for inner in descendants(holder)}
    for element in descendants(root):
        if element not in not_el and element.name != "description":
            name = element.first("name")
            for child in element.all("value"):
                not_el.add(child)
                yield named(name.text.text.strip() if name else "", child.text)
            yield from (named(element.name, text) for text in (*element.attributes.values(), element.text))


class Diagnostics:
    """Collects diagnostics as a job's applications are read."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._found: dict[tuple[Rule, str | Span | None], Finding] = {}
        self.sees_every_use = True
        self._with_calls: dict[Span, str] = {}  # the values that call an EL function, and their properties' names

    def _add(self, diagnostic: Finding) -> None:
        """Keeps one diagnostic of a rule for each place."""
        self._found.setdefault((diagnostic.rule, diagnostic.span or diagnostic.message), diagnostic)

    def report_unreadable(self, error: Error) -> None:
        """Reports a fault in a part of the job that the plan does not need."""
        self.sees_every_use = False
        self._add(Finding.of_error(INVALID_JOB, error.but(trail=())))

    def read_coordinator(self, coordinator: Coordinator) -> None:
        self.read_names([coordinator.root, *coordinator.declared.values()], coordinator.properties)
        try:
            self._read_inputs(coordinator)
            self._read_input_logic(coordinator)
            for diagnostic in _cron_traps(coordinator):
                self._add(diagnostic)
        except Error as error:
            self.report_unreadable(error)

    def read_workflows(self, reader: ActionReader) -> None:
        self.sees_every_use &= not reader.heirs_unseen
        for workflow in reader.opened:
            ruled_out = {node for node, reach in workflow.reach.items() if reach.is_ruled_out}
            self.read_names([workflow.root], workflow.properties, ruled_out)
            for error in islice(find_dead_ends(workflow.root), _MOST_DEAD_ENDS):
                self._add(Finding.of_error(INVALID_JOB, error))

    def read_names(self, roots: Iterable[Element], properties: Properties, ruled_out: Container[Element] = ()) -> None:
        """Notes the names that an application uses. Those that nothing defines are reported, unless `ruled_out`."""
        try:
            for name, definition in properties.definitions.items():
                properties.value(name)  # which notes what it refers to
                if not (definition.is_computed or definition.stage) and _FUNCTION_CALL.search(definition.span.text):
                    self._with_calls[definition.span] = name
            for root in roots:
                self._read_element(root, properties, ruled_out)
        except Error as error:
            self.report_unreadable(error)

    def _read_element(self, root: Element, properties: Properties, ruled_out: Container[Element]) -> None:
        if any(element.name == "job-xml" for element in descendants(root)):
            self.sees_every_use = False
        self._notes.used.update(name.text for name, _ in settings_in(root.first("parameters")))
        self._report_undefined(missing_parameters(root, properties))
        reached = replace(root, children=[child for child in root.children if child not in ruled_out])
        for element in (reached, *(child for child in root.children if child in ruled_out)):
            for source in _texts(element):
                for expression in read_discreetly(source, expressions_in, self._notes.settings):
                    self._read_expression(expression, properties, needs_values=element is reached)

    def _read_expression(self, expression: ElExpression, properties: Properties, needs_values: bool) -> None:
        if needs_values:
            self._report_misplaced_call(expression, properties.is_for_workflow)
        for node, is_skippable in walk(expression.syntax):
            if isinstance(node, Name) and node.name not in properties.constants:
                self._notes.used.add(node.name)
                if needs_values and not is_skippable:
                    self._report_undefined(needed_columns(properties.read(node.name, node.span).node).values())
            elif isinstance(node, FunctionCall) and node.name in functions.CONF_READERS and node.arguments:
                if isinstance(name := node.arguments[0], Literal):
                    self._notes.used.add(str(name.value))
                else:
                    self.sees_every_use = False

    def _report_misplaced_call(self, expression: ElExpression, is_in_workflow: bool) -> None:
        """A plan evaluates any function that has a meaning, but Oozie knows each only in its own kind of file."""
        prefix, place, fix = (
            ("coord:", "in a workflow", "call it in the coordinator's <configuration>, and read that property here")
            if is_in_workflow
            else ("wf:", "outside a workflow", "call it in the workflow")
        )
        calls = (node for node, _ in walk(expression.syntax) if isinstance(node, FunctionCall))
        if call := next((call for call in calls if call.name.startswith(prefix)), None):
            self._add(Finding(INVALID_JOB, f"Oozie has no function {call.name} {place}", expression.span, fix))

    def _report_undefined(self, columns: Iterable[Node]) -> None:
        for column in columns:
            name, hint = column.column.name, column.column.hint
            error = UndefinedNameError(f"{name!r} is not defined", column.span, hint=hint)
            self._found.setdefault((UNDEFINED_NAME, name), Finding.of_error(UNDEFINED_NAME, error))

    def _read_inputs(self, coordinator: Coordinator) -> None:
        for event in coordinator.inputs.values():
            if reason := _why_never_satisfied(event, coordinator):
                fix = "compare the event's instances with the dataset's initial-instance and frequency"
                self._add(Finding(UNSATISFIABLE_INPUT, f"the input {event.name!r} {reason}", event.span, fix))
            if field := _find_time_field(event.dataset.element.first("done-flag")):
                message = (
                    f"Oozie does not fill in {field.name} in a done-flag, so it waits for a name with ${{...}} in it"
                )
                fix = "move the file's name into <uri-template>, and leave <done-flag> empty"
                self._add(Finding(UNSATISFIABLE_INPUT, message, field.span, fix))

    def _read_input_logic(self, coordinator: Coordinator) -> None:
        logic = coordinator.root.first("input-logic")
        for element in descendants(logic) if logic else ():
            written = element.attributes.get("dataset")
            if written and (name := coordinator.scope.string(written)) not in coordinator.inputs:
                message = f"<input-logic> waits for {name!r}, but no <data-in> of <input-events> has that name"
                fix = suggest(name, coordinator.inputs, "write the name of the <data-in>, and not of its dataset")
                self._add(Finding(UNKNOWN_INPUT, message, written.span(), fix))

    def finish(self, given: Iterable[PropertyDefinition], columns: Iterable[str]) -> tuple[Finding, ...]:
        """Gives the diagnostics. `columns` are the plan's own undefined names, which planning reports instead."""
        used, evaluated_again = self._notes.used, self._notes.evaluated_again
        for span, name in self._with_calls.items():
            if (name in used or name.startswith(_READ_BY_THE_CLUSTER)) and name not in evaluated_again:
                message = f"the property {name!r} calls an EL function, which Oozie never runs in a property"
                fix = "move the call into the XML of the coordinator or the workflow; here it stays as text"
                self._add(Finding(FUNCTION_IN_PROPERTY, message, span, fix))
        for name in columns:
            self._found.pop((UNDEFINED_NAME, name), None)
        for definition in given if self.sees_every_use else ():
            name = definition.name
            if name not in used and not name.startswith((*_READ_BY_THE_CLUSTER, *_WRITTEN_BY_HUE)):
                fix = "remove it, or correct the spelling of its name"
                self._add(Finding(UNUSED_NAME, f"nothing uses the property {name!r}", definition.span, fix))
        return tuple(self._found.values())


def _find_time_field(element: Element | None) -> Name | None:
    expressions = expressions_in(element.text) if element else ()
    nodes = (node for expression in expressions for node, _ in walk(expression.syntax))
    return next((node for node in nodes if isinstance(node, Name) and node.name in TIME_FIELDS), None)


def _is_false_at(instant: int, condition: Node) -> bool:
    known = dates.at_instant(condition, const(instant, Type.INSTANT))
    return known.is_const and known.value is False


def _why_never_satisfied(event: EventReader, coordinator: Coordinator) -> str | None:
    cadence = event.dataset.cadence
    for instances in event.listed:
        if instances.time.is_const and not instances.as_written and not instances.numbers:
            number = cadence.number(instances.time)
            is_on_one = build.compare("eq", cadence.time(number), instances.time)
            if number.is_const and (number.value < 0 or is_on_one.attribute is False):
                time = coordinator.scope.server.write_time(instances.time).attribute
                return f"waits for {time}, which is not an instance of its dataset"
    start, last = coordinator.start, coordinator.end - civil.MINUTE
    if all(_is_false_at(time, one.exists) for one in event.listed for time in (last, (start + last) // 2, start)):
        return "has no instance in any run: all lie before its dataset's first, or between two"
    return None


def _cron_traps(coordinator: Coordinator) -> Iterator[Finding]:
    """The two ways in which a cron frequency and a coordinator's `timezone` surprise their authors."""
    scope, frequency = coordinator.scope, coordinator.root.attribute("frequency")
    if INTEGER.fullmatch(cron := scope.string(frequency)):
        return
    timezone = coordinator.root.attribute("timezone")
    zone, clock, start = zone_in(timezone, scope), scope.server.zone, coordinator.start
    days = range(start, min(coordinator.end, start + _DAYS_SEARCHED * DAY), DAY)
    shifts = {zone.offset(day) - clock.offset(day) for day in days[::7]} - {0}
    if not shifts and not any(_saving(zone, day) for day in days[::7]):
        return
    runs = coordinator.schedule
    is_every_day = set(cron.split()[2:]) <= {"*", "?"}
    endless = Schedule(runs.rule, runs.start, None, clock)  # a whole day counts, even if the job ends sooner
    times = {run % DAY for run in endless.window(None, Moment(endless.bounds[0] + DAY, clock)).instants()}
    if any(not is_every_day or {(time + shift) % DAY for time in times} != times for shift in shifts):
        first = _first_run(runs, start, coordinator.end)
        assert first is not None
        message = f"a cron frequency runs in {clock}, and not in the job's timezone, {zone}"
        example = f"the run at {Moment(first, clock)} is at {Moment(first, zone)} there"
        fix = f'if {clock} is meant, write timezone="UTC"; for a local time, use coord:days with a start at that time'
        yield Finding(CRON_IGNORES_TIMEZONE, message, frequency.span(), fix, (example,))
    if not (is_every_day and len(times) > 1) and (moved := next(_moved_runs(runs, zone, days), None)):
        message = "when Oozie catches up across a clock change, it gives cron runs other nominal times"
        run, time = (Moment(instant, clock) for instant in moved)
        example = f"the run at {run} becomes {time} if it is made late, together with the run before it"
        fix = 'write timezone="UTC", or use coord:days or coord:months'
        yield Finding(CATCH_UP_SHIFT, message, timezone.span(), fix, (example,))


def _first_run(runs: Schedule, start: int, end: int) -> int | None:
    budget.spend(_STEPS_OF_A_DAY)
    first = runs.window(Moment(start, UTC), Moment(end, UTC)).first
    return None if first is None else moment(first).instant


def _saving(zone: Zone, instant: int) -> int:
    """Gives the daylight saving time that is in force, in milliseconds."""
    if zone.rules is None:
        return 0
    local = zone.rules.fromutc(civil.to_datetime(instant).replace(tzinfo=zone.rules))
    return (local.dst() or timedelta()) // timedelta(milliseconds=1)


def _moved_runs(runs: Schedule, zone: Zone, days: range) -> Iterator[tuple[int, int]]:
    """Yields a run and its moved time. Oozie moves one that comes a day or more after another of the same batch."""
    at_start = _saving(zone, days.start)
    for day in days[1:]:
        if (
            _saving(zone, day) == _saving(zone, day + DAY) == at_start
            or (run := _first_run(runs, day, day + DAY)) is None
        ):
            continue
        if (shift := at_start - _saving(zone, run)) and _first_run(runs, run - DAY + MINUTE, run) is None:
            yield run, run + shift
