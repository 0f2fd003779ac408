"""Makes a job of a file's DAGs: a part for each DAG, and a column for each text of a task that Airflow renders."""

import os
import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from jinja2 import Environment, TemplateSyntaxError

from stampmill import limits
from stampmill.compiler import budget, build, dates
from stampmill.compiler.diagnostics import INVALID_JOB, INVALID_TEMPLATE, Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.airflow.context import REMOVED, Context, TemplateFolders
from stampmill.dialects.airflow.dags.declarations import Dag, Task, as_list, as_mapping, dag_of, unused
from stampmill.dialects.airflow.dags.reader import DagReader
from stampmill.dialects.airflow.dags.templates import HOLE, TaskContext, TaskStatements, locate
from stampmill.dialects.airflow.dags.timing import BY_RUNNING, SCHEDULE_KEYS, Timing
from stampmill.dialects.airflow.dags.values import MORE, Text, Unknown, is_known, leaves, traced, written
from stampmill.dialects.airflow.syntax import JinjaTree
from stampmill.dialects.airflow.template import compiled
from stampmill.dialects.common.python_values.times import TimeZone
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, TemplateError, UsageError
from stampmill.jobs.model import JobFile, JobPart, NoJobError, Sensor, Setting, check_parts
from stampmill.ops.values import Type

_ONLY_IN_2 = re.compile(r"airflow\.(contrib|operators\.(dummy|\w+_operator))\.")
# Each operator that has one of these renders it. Any other argument is only taken for a template.
_SURE_FIELDS = ("bash_command", "env", "op_args", "op_kwargs", "templates_dict", "sql", "hql")
_ASK = "give airflow_version (--airflow-version) 2 or 3"
LOST_BRACE = Rule("lost-brace", is_warned_of=True)
IGNORED_DEFAULT_ARG = Rule("ignored-default-arg", is_warned_of=True)
PARSE_TIME_NOW = Rule("parse-time-now")
_ONE_BRACE = re.compile(r"(?<![{$])\{(\s*+\w++)(?=\s*+[}|.(\[+-])")
_NOT_FOR_A_RUN = re.compile(r"(start|end)_date|default_args|doc(_\w+)?|sla|\w*(timeout|delay)|description")


def load(path: Path, settings: Settings) -> JobFile:
    reader = DagReader(path, settings)
    dags = [dag_of(settings.options["dag"])] if "dag" in settings.options else reader.read()
    return DagCompiler(reader, dags, settings.options.get("airflow_version")).job()


class DagCompiler:
    """While the version is open, Airflow 2's rules apply, and the use of any that Airflow 3 changed is noticed."""

    def __init__(self, reader: DagReader, dags: list[Dag], version: Any, *, is_for_upgrade: bool = False) -> None:
        if not dags:
            raise NoJobError("no DAG was found in the file", file=str(reader.path), hint=f"if it has one, {BY_RUNNING}")
        check_parts(len(dags), str(reader.path))
        self._reader, self._dags, self._is_for_upgrade = reader, dags, is_for_upgrade
        is_2 = any(map(self.refused_by_3, dags)) or any(map(_ONLY_IN_2.match, reader.imported))
        self.needed = 3 if any(name.startswith("airflow.sdk.") for name in reader.imported) else 2 if is_2 else None
        self._version = int(version) if version else self.needed
        self._settings = replace(reader.settings, options={"airflow_version": self._version or 2})
        self._left_as_written: list[str] = []
        self._findings: list[Finding] = []
        self._notes: list[str] = []
        self._tasks = count()

    def refused_by_3(self, dag: Dag) -> list[str]:
        refused = [f"{key}=" for key in ("schedule_interval", "timetable", "concurrency") if key in dag.arguments]
        return refused + ["days_ago"] * ("airflow.utils.dates.days_ago" in self._reader.imported)

    def job(self) -> JobFile:
        parts: dict[str, JobPart] = {}
        for dag in self._dags:
            name = unused(written(dag.get("dag_id")), parts)
            parts[name] = self._part(dag, name)
        self._notes += ["what only running can tell was left out; plan lists it"] * bool(self._left_as_written)
        return JobFile(
            tuple(parts.values()),
            "dag" if len(parts) > 1 else None,
            left_as_written=tuple(dict.fromkeys(self._left_as_written)),
            diagnostics=tuple(dict.fromkeys(self._findings)),
            files=tuple(self._reader.files),
            other_names=frozenset(self._reader.variables),
            notes=tuple(self._notes),
        )

    def _part(self, dag: Dag, name: str) -> JobPart:
        self._dag, self._timing = dag, Timing(dag, self._version or 2, self._settings)
        self._names_read: set[str] = set()
        searched = as_list(dag.get("template_searchpath"))
        self._folders = [str(each) for each in (self._reader.path.parent, *searched) if is_known(each)]
        self._findings += find_ignored_defaults(dag)
        part, schedule = JobPart(name, {}, None), self._timing.schedule
        for task in dag.tasks.values():
            with budget.for_a_part() if next(self._tasks) < limits.PARTS else nullcontext():
                self._findings += find_clock_readings(task)
                self._add_columns(part, task)
        if self._version is None:
            new = Timing(dag, 3, self._settings).schedule
            changed = {*REMOVED, "run_id", *["data_interval_end", "run_after"] * (new.rule != schedule.rule)}
            if not schedule.has_dates_of(new) or changed & self._names_read:
                if not self._settings.is_for_check:
                    raise UsageError(f"Airflow 2 and 3 run the DAG {name!r} differently", dag.place.span, hint=_ASK)
                self._notes.append(f"only the rules that hold in both Airflow 2 and 3 were applied; {_ASK}")
                schedule = schedule if schedule.has_dates_of(new) else replace(new, end=new.start)
        if self._version == 3 and not self._is_for_upgrade and (refused := " and ".join(self.refused_by_3(dag))):
            error = TemplateError(f"Airflow 3 refuses {refused}", dag.place.span, hint="see stampmill upgrade-airflow")
            self._findings.append(Finding.of_error(INVALID_JOB, error))
            schedule = replace(schedule, refusal=error)
        elif schedule.refusal:
            self._notes.append("; ".join(filter(None, [schedule.refusal.cause, schedule.refusal.hint])))
        if (catchup := dag.get("catchup")) is not None:
            part.settings["catchup"] = Setting(written(catchup), catchup if isinstance(catchup, bool) else None)
        sensors = (_sensor(task) for task in dag.tasks.values() if task.operator.startswith("ExternalTaskSensor"))
        return replace(part, schedule=schedule, sensors=tuple(sensors))

    def _add_columns(self, part: JobPart, task: Task) -> None:
        whole = (task.arguments.get(key) for key in ("bash_command", "sql") if key in task.fields)
        self._left_as_written += (str(each) for each in whole if isinstance(each, Unknown))
        for field, path, text in ((key, *each) for key in task.fields for each in _texts(key, task.arguments.get(key))):
            self._findings += find_lost_braces(self._dag, field, text)
            if (file := self._template_file(task, field, text)) or re.search(r"\{[{%#]", text):
                column, is_sure = f"{task.id}.{path}", bool(file) or field in _SURE_FIELDS
                parsed, statements = self._compile(task, text, file)
                part.templates[column] = self._if_present(task, parsed)
                self._left_as_written += statements.left_as_written
                self._findings += (replace(each, name=column) for each in statements.faults if is_sure)
                for number, fragment in enumerate(statements.fragments, 1):
                    part.unplanned[f"{column}, part {number}"] = Parsed(fragment, "airflow", parsed.zone)

    def _template_file(self, task: Task, field: str, text: Text) -> Source | None:
        if not text.endswith(task.extensions):
            return None
        for folder in self._folders:
            if os.pardir not in text.split("/") and os.path.isfile(path := os.path.join(folder, text.lstrip("/"))):
                return self._reader.source(path)
        if field == "bash_command" and " " in text:
            message = "Airflow takes a command that ends like a script's name for a template's file, and fails"
            span = (task.place, *text.literals)[-1].span
            self._findings.append(Finding(INVALID_TEMPLATE, message, span, "end the command with a space"))
        elif field in _SURE_FIELDS:
            self._left_as_written.append(f"the file {written(text)}")
        return None

    def _compile(self, task: Task, text: Text, file: Source | None) -> tuple[Parsed, TaskStatements]:
        holes = {HOLE.format(number): hole for number, (_, hole) in enumerate(text.holes)}
        spelt = text.translate({ord(marker): HOLE.format(number) for number, (marker, _) in enumerate(text.holes)})
        literals = [] if file else [piece for each in text.literals for piece in each.strings]
        first = next((each for each in literals if "{" in each.text), task.place.span)
        source = file or Source(spelt, first.source.name, first.line, first.column, is_one_line=True)
        schedule = self._timing.schedule
        settings = replace(self._settings, zone=schedule.zone)
        context = TaskContext(settings, None if schedule.refusal else schedule.rule, self._names(task))
        context.includes = TemplateFolders(settings.path, self._folders)
        try:
            if is_custom := bool(self._dag.arguments.get("jinja_environment_kwargs")):
                raise TemplateError("the DAG changes Jinja's settings")
            syntax = JinjaTree(source, cache(partial(locate, literals)) if literals else None)
        except TemplateError as error:
            statements = TaskStatements(JinjaTree(Source("")), context, holes, False)
            statements.left_as_written.append(f"all of a text in {task.id} ({error.cause})")
            if not (holes or is_custom) and _is_invalid(source):
                statements.faults.append(Finding.of_error(INVALID_TEMPLATE, error))
            return Parsed(statements.filled(source.text), "airflow", schedule.zone), statements
        statements = TaskStatements(syntax, context, holes, self._is_for_upgrade)
        parsed = compiled(syntax, context, statements, settings)
        self._reader.files |= dict.fromkeys(parsed.files)
        self._names_read.update(name.removeprefix("dag_run.") for name in context.own_names)
        return parsed, statements

    def _names(self, task: Task) -> dict[Any, Any]:
        dag, zone = self._dag, self._timing.zone
        macros, defaults = as_mapping(dag.get("user_defined_macros")), as_mapping(dag.get("default_args"))
        params = as_mapping(dag.get("params")) | as_mapping(defaults.get("params"))
        params |= as_mapping(task.arguments["params"])
        return {
            **macros,
            **{f"params.{key}": value for key, value in params.items()},
            **{("filter", name): MORE for name in as_mapping(dag.get("user_defined_filters"))},
            "dag.dag_id": dag.get("dag_id"),
            "task.task_id": MORE if "<" in task.id else task.id,
            "dag.timezone": TimeZone(build.const(zone)) if zone else MORE,
            ("", MORE): MORE in macros or dag.get("template_undefined"),
            # Whoever triggers a DAG may give it params.
            ("params", MORE): MORE in params or MORE in task.arguments or not self._timing.schedule.sample,
        }

    def _if_present(self, task: Task, parsed: Parsed) -> Parsed:
        """A task is absent from the runs before its own start, and from those after its own end."""
        schedule = self._timing.schedule
        (first, end), shift = schedule.bounds, getattr(schedule.rule, "interval", 0)
        for key, test in ("start_date", "ge"), ("end_date", "le"):
            bound = self._timing.instant(task.arguments.get(key))
            if bound and not schedule.is_floating and first + shift + (test == "ge") <= bound < end + shift - 1:
                is_present = build.compare(test, dates.epoch(dates.at(), dates.IN_UTC), build.const(bound))
                parsed = replace(parsed, tree=build.select(is_present, parsed.tree, build.null(Type.TEXT)))
        return parsed


def _sensor(task: Task) -> Sensor:
    given = task.arguments
    delta = given.get("execution_delta", given.get(MORE)) or given.get("execution_date_fn") or timedelta()
    other = written(given.get("external_dag_id", MORE))
    return Sensor(task.id, other, delta if isinstance(delta, timedelta) else None, task.place.span)


def _texts(path: str, value: Any) -> Iterator[tuple[str, Text]]:
    budget.spend(1, characters=len(path))
    # Kubernetes' operators render these objects too.
    if isinstance(value, Unknown) and value.call and value.name.endswith(".V1EnvVar"):
        value = value.call.kwargs
    if isinstance(value, str):
        yield path, value if isinstance(value, Text) else traced(value)
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(f"{path}.{key}", item)


def _is_invalid(source: Source) -> bool:
    """Whether Jinja itself refuses the text, which may only be outside what is supported here."""
    with suppress(TemplateSyntaxError):
        return not Environment(extensions=["jinja2.ext.do"]).parse(source.text)
    return True


def find_ignored_defaults(dag: Dag) -> Iterator[Finding]:
    for key, value in as_mapping(dag.get("default_args")).items():
        names = SCHEDULE_KEYS if key in SCHEDULE_KEYS else ["catchup"] * (key == "catchup")
        # Some files hand the value on to the DAG themselves.
        if names and not any(name in dag.arguments and dag.arguments[name] == value for name in names):
            span = (key.literals[0] if getattr(key, "literals", ()) else dag.place).span
            fix = f"give it to the DAG itself, as {names[-1]}=..."
            yield Finding(IGNORED_DEFAULT_ARG, f"{key} has no effect in default_args, which only tasks read", span, fix)


def find_lost_braces(dag: Dag, field: str, text: Text) -> Iterator[Finding]:
    names = (*Context.top_names, "ti", "task_instance", "conn", *as_mapping(dag.get("user_defined_macros")))
    for lost in (each for each in _ONE_BRACE.finditer(text) if each[1].strip() in names):
        # A callable may fill a plain {ds} with its own call of format.
        if field.startswith("op_") and lost[1].isidentifier() and text[lost.end()] == "}":
            continue
        doubled = re.compile(r"(?<!\{)\{\{" + re.escape(lost[1]) + r"\b[^{}\n]*+\}{0,2}")
        pieces = ((piece, each in text.formatted) for each in text.literals for piece in each.strings)
        for literal in (piece for piece, is_formatted in pieces if is_formatted or re.match("(?i)r?f", piece.text)):
            budget.spend(1, characters=literal.end - literal.start)
            for found in doubled.finditer(literal.source.text, literal.start, literal.end):
                message = "an f-string or format halves these braces, so Airflow never expands them"
                fix = "write four braces on each side, as in {{{{ ds }}}}"
                yield Finding(LOST_BRACE, message, literal.source.span(*found.span()), fix)


def find_clock_readings(task: Task) -> Iterator[Finding]:
    given = [value for key, value in task.arguments.items() if not _NOT_FOR_A_RUN.fullmatch(str(key))]
    for clock in (leaf.clock for leaf in leaves(given) if isinstance(leaf, Unknown) and leaf.clock):
        message = "a task is given the time at which the file is parsed, so a backfill gets the wrong date"
        yield Finding(PARSE_TIME_NOW, message, clock.span, "use the run's own date, as in {{ ds }}")
