"""The names that Airflow gives a template, and the variables and columns behind `params` and `var`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from stampmill.compiler import build, dates
from stampmill.compiler.binding import hint_for_undefined
from stampmill.compiler.build import const
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Origin
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import macros, timetables
from stampmill.dialects.airflow.filters import TIME_FILTERS, time_text
from stampmill.dialects.airflow.moments import READING, DateTime
from stampmill.dialects.common.python_values import data, model, names
from stampmill.dialects.common.python_values.calls import Call, not_offered
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import NOTHING, Object, Undefined, Value
from stampmill.dialects.common.python_values.steps import Duration
from stampmill.dialects.common.python_values.times import TimeZone, elapse
from stampmill.dialects.common.scripts import Includes
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Span, TemplateError, shown
from stampmill.frozen import frozen
from stampmill.schedules.airflow import AirflowCron, Timetable, Trigger, parse_timetable
from stampmill.schedules.every import Elapsed, Months

REMOVED_NAME = Rule("removed-name")
# What to write in place of each name that Airflow 3 removed.
_REMOVED_TIMES = {
    "execution_date": "logical_date",
    "next_execution_date": "data_interval_end",
    "prev_execution_date": None,
}
_REMOVED_DAYS = {
    "yesterday": "logical_date.subtract(days=1)",
    "tomorrow": "logical_date.add(days=1)",
    "next": "data_interval_end",
    "prev": None,
}
REMOVED = _REMOVED_TIMES | {
    f"{day}_{form}": time and f"{time} | {form}" for day, time in _REMOVED_DAYS.items() for form in ("ds", "ds_nodash")
}
_STEP_BACK = "step back from logical_date, as in logical_date.subtract(days=1)"
_TIMES = ("logical_date", "data_interval_start", "data_interval_end")
HOLDERS = ("params", "var.value", "var.json")  # each of their members is a variable
_VARIABLES = ("dag.dag_id", "task.task_id")
_PATHS = (
    *(*TIME_FILTERS, *_TIMES, "run_id", *REMOVED, *HOLDERS, *_VARIABLES, "dag.timezone", *macros.FUNCTIONS),
    *(f"dag_run.{name}" for name in (*_TIMES, "execution_date", "run_after", "run_id", "run_type", "conf")),
)
_NAMESPACES = frozenset([*HOLDERS, *macros.FUNCTIONS]).union(
    path[: dot.start()] for path in _PATHS for dot in re.finditer(r"\.", path)
)
_TOP_NAMES = tuple(dict.fromkeys(path.partition(".")[0] for path in _PATHS))
_LIVE = re.compile(
    r"ti|task_instance(_key_str)?|conn|prev_\w+_success|(in|out)let_events|triggering_(asset|dataset)_events"
    r"|dag_run\.(start_date|end_date|queued_at)|macros\.(random|uuid|time|datetime\.(now|utcnow|today))"
)


@frozen(eq=False)
class Namespace(Object):
    """One of Airflow's objects or functions, known by its dotted name."""

    path: str
    span: Span

    def describe(self) -> str:
        return self.path

    def truth(self) -> Node:
        if self.path in HOLDERS:
            hint = f"write {self.path}.name is defined"
            raise TemplateError(f"{self.path} cannot be tested as a whole", self.span, hint=hint)
        return build.TRUE


class UnreadName(NamedTuple):
    """A variable or a column that is not read yet, since its use decides whether it may be absent."""

    holder: str
    name: str
    span: Span


@frozen(eq=False)
class OwnFunction(Object):
    """A function that the project defines."""

    description = "a function"
    run: Callable[[Call, tuple[Value, ...]], Value]


class TemplateFolders(Includes):
    """Jinja looks for an include in the template's folders, and nowhere else."""

    def __init__(self, entry: Path | None, others: Iterable[str] = ()) -> None:
        super().__init__(entry)
        self._others = list(map(Path, others))

    def candidates(self, path: str, entry_folder: Path, own_folder: Path) -> Iterator[Path]:
        for folder in (entry_folder, *self._others):
            file = folder / path.lstrip("/")
            if ".." in file.parts[len(folder.parts) :] or not file.resolve().is_relative_to(folder.resolve()):
                raise TemplateError(f"the include {shown(path)} lies outside the template's folders")
            yield file


class Context:
    top_names = _TOP_NAMES

    def __init__(self, settings: Settings) -> None:
        settings = _with_dotted_names(settings)
        self._settings, self.version = settings, int(settings.options.get("airflow_version", 0))
        # `Variables` refuses None, so such a variable is given to it as its text, to be listed among the origins.
        listed = {name: "None" if value is None else value for name, value in settings.vars.items()}
        self.variables = names.Variables(replace(settings, vars=listed), READING)
        self.includes = TemplateFolders(settings.path)
        self.given: dict[Any, Any] = {}  # the values that a DAG gives, by their dotted names
        self._optional: set[str] = set()
        self.findings: dict[Span, Finding] = {}
        self.own_names: set[str] = set()  # those of Airflow's names that were read
        self.uses_timetable = False

    @staticmethod
    def is_variable(name: str) -> bool:
        return name not in (*_TOP_NAMES, "loop")

    def lookup(self, path: str, span: Span) -> Value | UnreadName:
        """A name, or a member of a Namespace by its dotted name."""
        holder, _, name = path.rpartition(".")
        if _LIVE.fullmatch(path):
            hint = "put a variable in its place, such as params.name, and give that a value with vars (-D)"
            raise TemplateError(f"only a live run of Airflow knows {path}", span, hint=hint)
        if path in _NAMESPACES:
            return Namespace(path, span)
        if path in _VARIABLES or (not holder and path not in _PATHS):
            return UnreadName(holder, name, span)
        if path not in _PATHS:
            inside = [each.removeprefix(f"{holder}.") for each in _PATHS if each.startswith(f"{holder}.")]
            raise not_offered(f"a member of {holder}", name, inside, span)
        self.own_names.add(path)
        if path in REMOVED or path == "dag_run.execution_date":
            return self._removed(name, span)
        value = self._current(name, span)
        return replace(value, is_pendulum=False) if holder and isinstance(value, DateTime) else value

    def _current(self, name: str, span: Span) -> Value:
        match name:
            case "logical_date":
                return self._time(dates.at(span), span)
            case "data_interval_start":
                self._timetable_for(span)
                return self._time(dates.at(span), span)
            case "data_interval_end" | "run_after":
                if isinstance(timetable := self._timetable_for(span), Trigger):
                    return self._time(elapse(dates.at(span), Int.of(timetable.interval), span), span)
                return self._neighbour(timetable, 1, span)
            case "run_id":
                time = time_text("ts", self._current("logical_date" if self.version == 2 else "run_after", span), span)
                return build.concat(["scheduled__", model.text(time, span)], span)
            case "run_type":
                return const("scheduled")
            case "conf":
                keys = [each for each in self._settings.vars if each.startswith("dag_run.conf.")]
                values = (self.read(UnreadName("", key, span)) for key in keys)
                return data.written_map(tuple(const(key.split(".", 2)[2]) for key in keys), tuple(values), span)
            case "timezone":
                return TimeZone(dates.ZONE)
        return time_text(name, self._time(dates.at(span), span), span)

    def _time(self, instant: Node, span: Span) -> DateTime:
        return DateTime(instant, dates.IN_UTC, dates.row_time(span).remainder)

    def _neighbour(self, timetable: AirflowCron | Elapsed | Months, direction: int, span: Span) -> DateTime:
        time = self._time(timetables.neighbour(timetable, dates.at(span), direction, span), span)
        return replace(time, remainder=const(0)) if isinstance(timetable, AirflowCron) else time

    def _removed(self, name: str, span: Span) -> Value:
        fix = f"write {REMOVED[name]}" if REMOVED[name] else _STEP_BACK
        self.findings[span] = Finding(REMOVED_NAME, f"Airflow 3 has no {name}", span, fix)
        which, _, form = name.partition("_")
        time = self._time(dates.at(span), span)
        if which in ("yesterday", "tomorrow"):
            time = time.elapsed(Duration.of(span, days=const(1 if which == "tomorrow" else -1)), span)
        elif which in ("next", "prev"):
            if isinstance(timetable := self._timetable_for(span), Trigger):
                if which == "prev" and self.version == 2:
                    return NOTHING
                if timetable.rule is None or timetable.interval or self.version != 2:
                    hint = "give interval (--interval) a cron expression or a step"
                    raise TemplateError(f"under the timetable trigger, a run has no {name}", span, hint=hint)
                timetable = timetable.rule
            time = self._neighbour(timetable, 1 if which == "next" else -1, span)
        return time_text(form, time, span) if form in TIME_FILTERS else time

    @cached_property
    def timetable(self) -> Timetable | None:
        interval = self._settings.options.get("interval", self._settings.schedule_rule)
        if self.version == 3 and "interval" not in self._settings.options:
            return Trigger()
        return None if interval is None else parse_timetable(interval)

    def _timetable_for(self, span: Span) -> Timetable:
        if self.timetable is None:
            hint = (
                "give interval (--interval): trigger, which is how Airflow 3 reads a plain schedule; or a cron"
                " expression, a preset such as @daily or a step such as 1d, which is how Airflow 2 did"
            )
            raise TemplateError(f"{span.text} depends on the DAG's timetable, and none is given", span, hint=hint)
        self.uses_timetable = True
        return self.timetable

    def read(self, variable: UnreadName, *, may_be_absent: bool = False) -> Value:
        """Once a template has allowed for a name's absence, it needs no such column wherever else it reads it."""
        holder, name, span = variable
        whole = f"{holder}.{name}" if holder else name
        name = whole if self.variables.has(whole) else name
        self._optional |= {name} if may_be_absent else set()
        hint = f"give it a value with vars (-D {name}=...) or as a column of the records"
        absent = Undefined(f"{shown(whole)} is not defined", span, hint) if name in self._optional else None
        given = self._settings.vars.get(name, "")
        value = self.variables.read(name, span, absent, is_text=holder not in ("", "params"))
        if name not in self._settings.per_record and given is None:
            return NOTHING
        if holder == "var.json":
            return model.apply(_parsed, value, span)
        if not (holder or absent or self.variables.has(name)) and (advice := hint_for_undefined(name, _TOP_NAMES)):
            assert isinstance(value, model.Pending)
            value = replace(value, column=build.column(name, span, hint=advice))
        return value

    @property
    def origins(self) -> tuple[Origin, ...]:
        settings = self._settings
        source = "interval (--interval)" if "interval" in settings.options else "the command line's schedule"
        interval = Origin("interval", str(settings.options.get("interval", settings.schedule_rule)), source)
        return (interval,) * (self.uses_timetable and (self.version != 3 or "interval" in settings.options))


def _with_dotted_names(settings: Settings) -> Settings:
    """A dict in `vars` under a name such as `params` gives the variables `params.x`, unless one is given by itself."""
    for holder in "params", "var", *HOLDERS[1:], "dag_run", "dag_run.conf", "dag", "task":
        if isinstance(table := settings.vars.get(holder), Mapping):
            members = {f"{holder}.{key}": value for key, value in table.items() if key not in settings.untyped_vars}
            places = {name: settings.places[holder] for name in members if holder in settings.places}
            settings = settings.with_vars({**members, **settings.vars, **settings.times})
            settings = replace(settings, places={**places, **settings.places})
    return settings


def _parsed(value: Value, span: Span) -> Value:
    """Text is parsed. A value of another type is what its JSON would give already."""
    return data.parsed(value, span, READING) if isinstance(value, Node) and model.describe(value) == "text" else value
