"""Translates one coordinator to a DAG, and proves each template: expanded as Airflow would, it equals the plan."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from os.path import commonprefix
from typing import TypeVar

from stampmill import limits
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import TextSegment, split
from stampmill.compiler.tree import Node, SubtreeNumbers
from stampmill.dialects.oozie.texts import without_records
from stampmill.diff.comparison import Comparison
from stampmill.errors import DataError, LimitError, TemplateError, UsageError, shown, within
from stampmill.jobs.coordinator import CoordinatorPart, Event
from stampmill.jobs.model import Setting
from stampmill.migrate import jinja
from stampmill.migrate.dag_file import ConvertedDag, InputSensor, NamedJinja, to_identifier, to_key
from stampmill.migrate.jinja import NamePool
from stampmill.migrate.timetables import Listed, find_timetable
from stampmill.migrate.translator import Translator
from stampmill.records.inputs import Inputs
from stampmill.redaction import MASK, redacted
from stampmill.runtime.options import Options
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment, now
from stampmill.time.zones import UTC

_T = TypeVar("_T")
_READ_BY_OOZIE = re.compile(r"oozie\.\w+\.application\.path|user\.name")
_ORDER_NOTES = {
    "LIFO": "Oozie ran the newest waiting run first (LIFO). Airflow's scheduler starts with the oldest; to fill a gap"
    " newest first, use `airflow backfill create --run-backwards`.",
    "LAST_ONLY": "LAST_ONLY became catchup=False: missed runs are skipped, but a run that has begun to wait goes on.",
    "NONE": "The order NONE became catchup=False: missed runs are skipped, but for the latest.",
}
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


def name_workflow(part: CoordinatorPart) -> str:
    """The id of the DAG that a run starts. Any part of the workflow's name that varies by run is left out."""
    workflow = part.workflow
    name = workflow and (workflow.value or re.sub(r"[-_. ]*\$\{[^}]*\}", "", workflow.written).strip("-_. "))
    return to_key(name or f"{part.name}_workflow")


class CoordinatorTranslator:
    """`prefix` starts the names of its Airflow variables, which it takes from `variables`."""

    def __init__(self, part: CoordinatorPart, proof: Proof, prefix: str, variables: NamePool) -> None:
        self._part, self._proof, self._prefix, self._taken = part, proof, prefix, variables
        self._instants = proof.instants
        self._variables: dict[str, str] = {}
        self._notes: list[str] = []

    def translate(self, dag_id: str) -> ConvertedDag:
        part, controls = self._part, self._part.settings
        if part.input_logic:
            raise TemplateError("input logic has no equal in Airflow", hint="remove it, and add that choice to the DAG")
        for template in part.templates.values():
            if template.variables:
                name = template.variables[0]
                raise TemplateError(f"{name!r} is not defined", hint=f"give it a value with vars (-D {name}=...)")
        task_ids = NamePool()
        sensors = tuple(self._make_sensor(event, task_ids) for event in part.inputs.values())
        properties = tuple(map(self._make_property, part.values))
        outputs = filter(self._is_passed, part.outputs.values())
        events = (*(sensor.uris for sensor in sensors), *(self._translate_event(one, "data-out") for one in outputs))
        order = _require(controls.get("execution"), "execution", "FIFO")
        concurrency = _require(controls.get("concurrency"), "concurrency", 1)
        timeout = _require(controls.get("timeout"), "timeout", -1)
        if concurrency == 0:
            self._notes.append("With a concurrency of 0, Oozie starts no run, so the DAG is created paused.")
        if concurrency < 0:
            self._notes.append("The coordinator's concurrency has no limit, so max_active_runs is the number of runs.")
        catches_up = order in ("FIFO", "LIFO")
        timetable = find_timetable(self._proof.runs, self._instants, catches_up=catches_up)
        if isinstance(timetable, Listed):
            self._note_list()
        if order in _ORDER_NOTES:
            self._notes.append(_ORDER_NOTES[order])
        if any(origin.source == "the login name" for one in part.templates.values() for origin in one.origins):
            self._notes.append("user.name is the login name of whoever converted the job. -D user.name=NAME sets it.")
        if left_out := ", ".join(sorted(name for name in part.inherited if not _READ_BY_OOZIE.fullmatch(name))):
            self._notes.append(f"Oozie also gave the workflow these properties, which conf lacks: {left_out}.")
        if not part.workflow:
            fault = "was not found" if part.is_workflow_missing else "cannot be read (`stampmill check` says why)"
            self._notes.append(f"The workflow's file {fault}, so its DAG is called {name_workflow(part)}.")
        return ConvertedDag(
            dag_id,
            timetable,
            first_run=self._instants[0],
            end=self._proof.end,
            catches_up=catches_up,
            concurrency=len(self._instants) if concurrency < 0 else max(concurrency, 1),
            is_paused=concurrency == 0,
            timeout=timeout if timeout >= 0 else None,
            events=events,
            sensors=sensors,
            workflow_id=name_workflow(part),
            properties=properties,
            notes=tuple(self._notes),
        )

    def _note_list(self) -> None:
        if len(self._instants) > limits.LISTED_RUNS:
            cause = f"only a list of times is exact, and it is longer than the limit of {limits.LISTED_RUNS:,} runs"
            raise LimitError(cause, hint=FEWER_RUNS)
        last = Moment(self._instants[-1], UTC)
        end = "as the job does" if self._proof.is_whole else "BEFORE the job does: renew it by then"
        self._notes.append(
            f"No timetable of Airflow has these runs, so they are listed. The list ends at {last}, {end}."
        )

    def _make_sensor(self, event: Event, task_ids: NamePool) -> InputSensor:
        dataset = self._part.datasets[event.dataset]
        with within(f"the input {event.name!r}"):
            if dataset.done_flag is None:
                cause = "an HCatalog input has no equal in Airflow's standard provider"
                raise TemplateError(cause, hint="remove it, and wait for the partition with the Hive provider's sensor")
            segments = split(without_records(dataset.uri.tree)) if dataset.uri else []
            literal = "".join(segment.text for segment in segments if isinstance(segment, TextSegment))
            if "," in literal:
                raise TemplateError("a comma in a URI cannot be told from the commas between URIs")
            flag = _require(dataset.done_flag, "done-flag", "")
        if "://" not in literal and not literal.startswith(("file:", MASK)):
            self._notes.append(f"The URIs of the input {event.name!r} have no scheme, so Airflow looks on local disk.")
        task_id = task_ids.take(to_key(f"wait_for_{event.name}"))
        return InputSensor(task_id, self._translate_event(event, "data-in"), jinja.quote(flag))

    def _is_passed(self, event: Event) -> bool:
        """Whether a property is just the event's URI, so that the DAG has a use for it as a constant."""
        uri, *values = (self._part.templates[name].tree for name in (event.column, *self._part.values.values()))
        numbers = SubtreeNumbers([uri, *values])
        return any(numbers[value] == numbers[uri] for value in values)

    def _translate_event(self, event: Event, kind: str) -> NamedJinja:
        with within(f"the {kind} {event.name!r}"):
            template = self._translate(event.column)
        dataset, instances = (
            self._part.datasets[event.dataset],
            (" to " if event.is_range else ", ").join(event.instances),
        )
        source = (f"{kind} {event.name}: {instances}", f"of dataset {dataset.name}: {dataset.uri_template}")
        return NamedJinja(event.column, template, source)

    def _make_property(self, name: str) -> NamedJinja:
        column = self._part.values[name]
        with within(f"the property {name!r}"):
            template, written = self._translate(column), self._part.formulas[column].written
        return NamedJinja(name, template, () if written in (template, MASK) else (written,))

    def _translate(self, column: str) -> str:
        formula, planned = self._part.formulas[column], self._part.templates[column]
        if formula.obstacle:
            raise TemplateError(formula.obstacle)
        tree = formula.with_secrets_named or without_records(planned.tree)

        def proved(*, is_guarded: bool) -> str:
            template = Translator(self._instants, self._name_variable, is_guarded=is_guarded).template(tree)
            self._proof.require_equal(planned, template, self._variables.values())
            return template

        with suppress(TemplateError, DataError):  # early runs may reach before a dataset's first instance
            return proved(is_guarded=False)
        return proved(is_guarded=True)

    def _name_variable(self, secret: Node) -> str:
        wanted, meaning = secret.column.name, secret.column.hint
        if wanted not in self._variables:
            self._variables[wanted] = name = self._taken.take(to_identifier(f"{self._prefix}{wanted}"))
            self._notes.append(f"Set the Airflow variable {name} to {meaning}.")
        return self._variables[wanted]


def _require(setting: Setting[_T] | None, name: str, default: _T) -> _T:
    if setting is None:
        return default
    if setting.value is None:
        raise TemplateError(f"<{name}> must be one valid value for all runs, and {shown(setting.written)} is not")
    return setting.value
