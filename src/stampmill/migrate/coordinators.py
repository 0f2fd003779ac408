"""Translates one coordinator to a DAG, and proves each template on the way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from stampmill import limits
from stampmill.errors import DataError, Error, LimitError, TemplateError, UsageError, shown
from stampmill.jobs.model import Event, Formula, JobPart, Secret, Setting
from stampmill.migrate import jinja, partitions
from stampmill.migrate.cadence import Runs
from stampmill.migrate.dag import Dag, Property, Sensor, Uris
from stampmill.migrate.events import EventTranslator
from stampmill.migrate.expressions import Translator, Value, constant
from stampmill.migrate.jinja import Markup, Piece
from stampmill.migrate.names import Names, to_identifier, to_key
from stampmill.migrate.proof import find_difference
from stampmill.migrate.times import Clock
from stampmill.migrate.timetables import Listed, find_timetable, list_instants
from stampmill.redaction import redacted
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import Moment
from stampmill.time.zones import UTC

_T = TypeVar("_T")
_EARLY_RUNS = 400  # if any run reaches before a dataset's first instance, one of these does
_SHOWN_BEFORE = 20  # characters before the first that differs
_READ_BY_OOZIE = re.compile(r"oozie\.\w+\.application\.path|user\.name")
_ORDER_NOTES = {
    "LIFO": "Oozie ran the newest waiting run first (LIFO). Airflow's scheduler starts with the oldest; to fill a gap"
    " newest first, use `airflow backfill create --run-backwards`.",
    "LAST_ONLY": "LAST_ONLY became catchup=False: missed runs are skipped, but a run that has begun to wait goes on.",
    "NONE": "The order NONE became catchup=False: missed runs are skipped, but for the latest.",
}


def name_workflow(part: JobPart) -> str:
    """The id of the DAG that a run starts. Any part of the workflow's name that varies by run is left out."""
    workflow = part.workflow
    name = workflow and (workflow.value or re.sub(r"[-_. ]*\$\{[^}]*\}", "", workflow.written).strip("-_. "))
    return to_key(name or f"{part.name}_workflow")


class CoordinatorTranslator:
    """`proved` is the part of the schedule `life` that is compared. `prefix` starts the names of its variables."""

    def __init__(self, part: JobPart, life: Schedule, proved: Schedule, prefix: str, variables: Names) -> None:
        self._part, self._life, self._proved, self._prefix, self._taken = part, life, proved, prefix, variables
        self._instants = list_instants(proved)
        first = self._instants[0]
        self._runs = Runs(self._instants, Clock(part.zone or UTC, first), Clock(life.window_zone or UTC, first))
        self._variables: dict[tuple[str, int], str] = {}
        self._events: dict[str, Uris] = {}
        self._guarded: set[str] = set()
        self._notes: list[str] = []
        self.values_compared = 0

    def translate(self, dag_id: str) -> Dag:
        part, controls = self._part, self._part.controls
        if part.input_logic:
            raise TemplateError("input logic has no equal in Airflow", hint="remove it, and add that choice to the DAG")
        for template in part.templates.values():
            if template.variables:
                name = template.variables[0]
                raise TemplateError(f"{name!r} is not defined", hint=f"give it a value with vars (-D {name}=...)")
        task_ids = Names()
        sensors = tuple(self._make_sensor(event, task_ids) for event in part.inputs.values())
        properties = tuple(self._make_property(name, formula) for name, formula in part.formulas.items())
        order = _require(controls.execution, "execution", "FIFO")
        concurrency, timeout = (
            _require(controls.concurrency, "concurrency", 1),
            _require(controls.timeout, "timeout", -1),
        )
        if concurrency == 0:
            self._notes.append("With a concurrency of 0, Oozie starts no run, so the DAG is created paused.")
        if concurrency < 0:
            self._notes.append("The coordinator's concurrency has no limit, so max_active_runs is the number of runs.")
        catches_up = order in ("FIFO", "LIFO")
        timetable = find_timetable(self._proved, self._instants, catches_up=catches_up)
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
        return Dag(
            dag_id,
            timetable,
            first_run=self._instants[0],
            end=self._life.bounds[1],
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
            raise LimitError(cause, hint="give a later start (--from), or fewer years (--years)")
        note = f"No timetable of Airflow has these runs, so they are listed. The list ends at {self._last_run}"
        is_whole = self._life.count(len(self._instants)) == len(self._instants)
        self._notes.append(f"{note}, {'as the job does' if is_whole else 'BEFORE the job does: renew it by then'}.")

    @property
    def _last_run(self) -> Moment:
        return Moment(self._instants[-1], UTC)

    def _make_sensor(self, event: Event, task_ids: Names) -> Sensor:
        dataset = self._part.datasets[event.dataset]
        with _naming(f"the input {event.name!r}"):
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
        return Sensor(task_ids.take(to_key(f"wait_for_{event.name}")), self._translate_event(event), jinja.quote(flag))

    def _write_event(self, event: Event) -> EventTranslator:
        dataset = self._part.datasets[event.dataset]
        name_variable = partial(self._name_variable, f"dataset {dataset.name}", dataset.uri_formula)
        return EventTranslator(dataset, self._runs, name_variable, is_guarded=event.column in self._guarded)

    def _translate_event(self, event: Event) -> Uris:
        if event.column not in self._events:
            kind = "data-in" if self._part.inputs.get(event.name) is event else "data-out"
            with _naming(f"the {kind} {event.name!r}"):
                template = self._write_event(event).template(event)
                if not self._holds_early(event.column, template):
                    self._guarded.add(event.column)
                    template = self._write_event(event).template(event)
                self._prove(event.column, template)
            dataset = self._part.datasets[event.dataset]
            instances = (" to " if event.is_range else ", ").join(formula.written for formula in event.formulas)
            source = (f"{kind} {event.name}: {instances}", f"of dataset {dataset.name}: {dataset.uri_template}")
            self._events[event.column] = Uris(event.column, template, source)
        return self._events[event.column]

    def _holds_early(self, column: str, template: str) -> bool:
        end = Moment(self._instants[_EARLY_RUNS], UTC) if len(self._instants) > _EARLY_RUNS else None
        runs = self._proved.window(None, end)
        try:
            return not find_difference(self._part.templates[column], template, self._variables.values(), runs)
        except DataError:
            return False

    def _make_property(self, name: str, formula: Formula) -> Property:
        part = self._part

        def list_uris(events: dict[str, Event], event_name: Value) -> list[Piece]:
            return [Markup(self._translate_event(events[constant(event_name, "an event's name")]).template)]

        def take_apart(function: str, event_name: Value, key: Value = "") -> list[Piece]:
            event = part.outputs[constant(event_name, "an event's name")]
            select = partial(partitions.select, function, constant(key, "a partition's key"))
            return [Markup(self._write_event(event).template(event, select))]

        functions = {
            "coord:dataIn": partial(list_uris, part.inputs),
            "coord:dataOut": partial(list_uris, part.outputs),
            **{function: partial(take_apart, function) for function in partitions.FUNCTIONS},
        }
        with _naming(f"the property {name!r}"):
            pieces = Translator(self._runs.server, functions).text(formula, partial(self._name_variable, name, formula))
            template = jinja.template(pieces)
            self._prove(part.values[name], template)
        return Property(name, template, formula.written)

    def _name_variable(self, holder: str, formula: Formula | None, secret: Secret, position: int) -> str:
        key = (secret.name, 0) if secret.name else (holder, position)
        if key not in self._variables:
            is_whole = bool(secret.name) or (formula is not None and len(formula.pieces or ()) == 1)
            wanted = secret.name or (holder if is_whole else f"{holder}_secret")
            self._variables[key] = name = self._taken.take(to_identifier(f"{self._prefix}{wanted}"))
            meaning = f"the value of {secret.name or holder!r}" if is_whole else f"secret {position} in {holder!r}"
            self._notes.append(f"Set the Airflow variable {name} to {meaning}.")
        return self._variables[key]

    def _prove(self, column: str, template: str) -> None:
        planned = self._part.templates[column]
        if planned.shows_secrets and self._variables:
            raise UsageError("a DAG never holds a secret", hint="load the job without show_secrets")
        if difference := find_difference(planned, template, self._variables.values(), self._proved):
            old, new = redacted(difference.planned), redacted(difference.rendered)
            same = next((i for i, pair in enumerate(zip(old, new, strict=False)) if len(set(pair)) > 1), len(new))
            old, new = (shown(text[max(0, min(same, len(old)) - _SHOWN_BEFORE) :]) for text in (old, new))
            raise TemplateError(f"Airflow would differ at {difference.at}: the plan has {old}, and the DAG {new}")
        self.values_compared += len(self._instants)


def _require(setting: Setting[_T] | None, name: str, default: _T) -> _T:
    if setting is None:
        return default
    if setting.value is None:
        raise TemplateError(f"<{name}> must be one valid value for all runs, and {shown(setting.written)} is not")
    return setting.value


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise error.but(trail=(*error.trail, f"in {place}")) from None
