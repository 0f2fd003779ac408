"""Translates one coordinator to a DAG, and proves each template on the way."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import TypeVar

from stampmill import limits
from stampmill.errors import DataError, LimitError, TemplateError, shown, within
from stampmill.jobs.coordinator import CoordinatorPart, Event, Formula, Secret
from stampmill.jobs.model import Setting
from stampmill.migrate import jinja
from stampmill.migrate.dag_file import ConvertedDag, InputSensor, NamedJinja, to_identifier, to_key
from stampmill.migrate.events import PARTITION_FUNCTIONS, EventTranslator, Runs, take_apart
from stampmill.migrate.expressions import Translator, Value, constant
from stampmill.migrate.jinja import Markup, NamePool, Piece
from stampmill.migrate.proof import FEWER_RUNS, Proof
from stampmill.migrate.times import Clock
from stampmill.migrate.timetables import Listed, find_timetable
from stampmill.redaction import MASK
from stampmill.time.moments import Moment
from stampmill.time.zones import UTC

_T = TypeVar("_T")
_READ_BY_OOZIE = re.compile(r"oozie\.\w+\.application\.path|user\.name")
_ORDER_NOTES = {
    "LIFO": "Oozie ran the newest waiting run first (LIFO). Airflow's scheduler starts with the oldest; to fill a gap"
    " newest first, use `airflow backfill create --run-backwards`.",
    "LAST_ONLY": "LAST_ONLY became catchup=False: missed runs are skipped, but a run that has begun to wait goes on.",
    "NONE": "The order NONE became catchup=False: missed runs are skipped, but for the latest.",
}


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
        clocks = (Clock(zone or UTC, self._instants[0]) for zone in (part.zone, proof.runs.window_zone))
        self._runs = Runs(self._instants, *clocks)
        self._variables: dict[tuple[str, int], str] = {}
        self._events: dict[str, NamedJinja] = {}
        self._guarded: set[str] = set()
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
        properties = tuple(self._make_property(name, formula) for name, formula in part.formulas.items())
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
            events=tuple(self._events.values()),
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
            pieces = dataset.uri_formula and dataset.uri_formula.pieces
            if any(isinstance(piece, str) and "," in piece for piece in pieces or ()):
                raise TemplateError("a comma in a URI cannot be told from the commas between URIs")
            flag = _require(dataset.done_flag, "done-flag", "")
        start = pieces[0] if pieces else ""
        if isinstance(start, str) and "://" not in start and not start.startswith("file:"):
            self._notes.append(f"The URIs of the input {event.name!r} have no scheme, so Airflow looks on local disk.")
        return InputSensor(
            task_ids.take(to_key(f"wait_for_{event.name}")), self._translate_event(event), jinja.quote(flag)
        )

    def _write_event(self, event: Event) -> EventTranslator:
        dataset = self._part.datasets[event.dataset]
        name_variable = partial(self._name_variable, f"dataset {dataset.name}", dataset.uri_formula)
        return EventTranslator(dataset, self._runs, name_variable, is_guarded=event.column in self._guarded)

    def _translate_event(self, event: Event) -> NamedJinja:
        if event.column not in self._events:
            kind = "data-in" if self._part.inputs.get(event.name) is event else "data-out"
            with within(f"the {kind} {event.name!r}"):
                try:
                    template = self._proved(event.column, self._write_event(event).template(event))
                except (TemplateError, DataError):  # early runs may reach before the dataset's first instance
                    self._guarded.add(event.column)
                    template = self._proved(event.column, self._write_event(event).template(event))
            dataset = self._part.datasets[event.dataset]
            instances = (" to " if event.is_range else ", ").join(formula.written for formula in event.formulas)
            source = (f"{kind} {event.name}: {instances}", f"of dataset {dataset.name}: {dataset.uri_template}")
            self._events[event.column] = NamedJinja(event.column, template, source)
        return self._events[event.column]

    def _make_property(self, name: str, formula: Formula) -> NamedJinja:
        part = self._part

        def list_uris(events: Mapping[str, Event], event_name: Value) -> list[Piece]:
            return [Markup(self._translate_event(events[constant(event_name, "an event's name")]).template)]

        def read_partition(function: str, event_name: Value, key: Value = "") -> list[Piece]:
            event = part.outputs[constant(event_name, "an event's name")]
            select = partial(take_apart, function, constant(key, "a partition's key"))
            return [Markup(self._write_event(event).template(event, select))]

        functions = {
            "coord:dataIn": partial(list_uris, part.inputs),
            "coord:dataOut": partial(list_uris, part.outputs),
            **{function: partial(read_partition, function) for function in PARTITION_FUNCTIONS},
        }
        with within(f"the property {name!r}"):
            pieces = Translator(self._runs.server, functions).text(formula, partial(self._name_variable, name, formula))
            template = self._proved(part.values[name], jinja.template(pieces))
        return NamedJinja(name, template, () if formula.written in (template, MASK) else (formula.written,))

    def _name_variable(self, holder: str, formula: Formula | None, secret: Secret, position: int) -> str:
        key = (secret.name, 0) if secret.name else (holder, position)
        if key not in self._variables:
            is_whole = bool(secret.name) or (formula is not None and len(formula.pieces or ()) == 1)
            wanted = secret.name or (holder if is_whole else f"{holder}_secret")
            self._variables[key] = name = self._taken.take(to_identifier(f"{self._prefix}{wanted}"))
            meaning = f"the value of {secret.name or holder!r}" if is_whole else f"secret {position} in {holder!r}"
            self._notes.append(f"Set the Airflow variable {name} to {meaning}.")
        return self._variables[key]

    def _proved(self, column: str, template: str) -> str:
        self._proof.require_equal(self._part.templates[column], template, self._variables.values())
        return template


def _require(setting: Setting[_T] | None, name: str, default: _T) -> _T:
    if setting is None:
        return default
    if setting.value is None:
        raise TemplateError(f"<{name}> must be one valid value for all runs, and {shown(setting.written)} is not")
    return setting.value
