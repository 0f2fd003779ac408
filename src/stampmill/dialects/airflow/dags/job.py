"""Makes a job of a file's DAGs: a part for each DAG, and a column for each text of a task that Airflow renders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, TemplateSyntaxError

from stampmill.compiler import budget, build, dates
from stampmill.compiler.diagnostics import INVALID_JOB, INVALID_TEMPLATE, Finding
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.airflow.context import REMOVED
from stampmill.dialects.airflow.dags import mistakes
from stampmill.dialects.airflow.dags.declarations import Dag, Task, as_mapping, id_text, unused
from stampmill.dialects.airflow.dags.reader import Reader
from stampmill.dialects.airflow.dags.templates import TaskContext, TaskStatements, as_source, locate
from stampmill.dialects.airflow.dags.timing import Timing
from stampmill.dialects.airflow.dags.values import MORE, Text, Unknown, is_known, traced
from stampmill.dialects.airflow.syntax import JinjaTree
from stampmill.dialects.airflow.template import compiled
from stampmill.dialects.common.python_values.times import TimeZone
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, TemplateError, UsageError, shown
from stampmill.jobs.model import JobFile, JobPart, NoJobError, Sensor, Setting, check_parts
from stampmill.ops.values import Type
from stampmill.redaction import is_secret, redacted

REFUSED_BY_3 = ("schedule_interval", "timetable", "concurrency")
_ONLY_IN_2 = re.compile(r"airflow\.(contrib\..*|operators\.(dummy|\w+_operator)\..*|utils\.dates\.days_ago)")
_JINJA = re.compile(r"\{[{%#]")
# Each operator that has one of these renders it. Any other argument is only taken for a template.
_SURE_FIELDS = ("bash_command", "env", "op_args", "op_kwargs", "templates_dict", "sql", "hql")
_ASK = "give airflow_version (--airflow-version) 2 or 3"
_MOST_NAMED = 3


def load(path: Path, settings: Settings) -> JobFile:
    reader = Reader(settings)
    return compile_dags(reader.read(path), reader, settings.options.get("airflow_version"))


def version_needed(dags: list[Dag], reader: Reader) -> int | None:
    if any(name.startswith("airflow.sdk.") for name in reader.imported):
        return 3
    is_2 = any(key in dag.arguments for dag in dags for key in REFUSED_BY_3) or any(
        map(_ONLY_IN_2.match, reader.imported)
    )
    return 2 if is_2 else None


def compile_dags(dags: list[Dag], reader: Reader, version: object, *, is_for_upgrade: bool = False) -> JobFile:
    if not dags:
        hint = "if only running builds it, give the DAG object to stampmill.integrations.airflow.job"
        raise NoJobError("no DAG was found in the file", file=next(iter(reader.files), None), hint=hint)
    check_parts(len(dags), next(iter(reader.files), None))
    known = int(str(version)) if version else version_needed(dags, reader)
    compilers = [_Compiler(dag, reader, known, is_for_upgrade) for dag in dags]
    parts: dict[str, JobPart] = {}
    for compiler in compilers:
        with budget.for_a_part():
            name = unused(compiler.name, parts)
            parts[name] = compiler.part(name)
    return JobFile(
        tuple(parts.values()),
        "dag" if len(parts) > 1 else None,
        left_as_written=tuple(dict.fromkeys(text for each in compilers for text in each.left_as_written)),
        diagnostics=tuple(dict.fromkeys(finding for each in compilers for finding in each.findings)),
        files=tuple(reader.files),
        other_names=frozenset(reader.variables),
    )


class _Compiler:
    """While the `version` is open, Airflow 2's rules apply, and the use of any that Airflow 3 changed is noticed."""

    def __init__(self, dag: Dag, reader: Reader, version: int | None, is_for_upgrade: bool) -> None:
        self._dag, self._reader, self._version, self._is_for_upgrade = dag, reader, version, is_for_upgrade
        self._settings = replace(reader.settings, options={"airflow_version": version or 2})
        self._timing = Timing(dag, version or 2, self._settings)
        self._names_read: set[str] = set()
        self._unplanned: dict[str, Parsed] = {}
        self.name = id_text(dag.arguments.get("dag_id", MORE), dag.place)
        self.left_as_written: list[str] = []
        self.findings = [*mistakes.find_ignored_defaults(dag), *mistakes.find_clock_readings(dag)]

    def part(self, name: str) -> JobPart:
        dag, schedule, notes = self._dag, self._timing.schedule, []
        templates = {column: parsed for task in dag.tasks.values() for column, parsed in self._columns(task)}
        if self._version is None:
            new = Timing(dag, 3, self._settings).schedule
            changed = {*REMOVED, "run_id"} | (
                {"data_interval_end", "run_after"} if new.rule != schedule.rule else set()
            )
            if not schedule.has_dates_of(new) or changed & {each.rpartition(".")[2] for each in self._names_read}:
                if not self._settings.is_for_check:
                    raise UsageError(f"Airflow 2 and 3 run the DAG {name!r} differently", dag.place.span, hint=_ASK)
                notes.append(f"only the rules that hold in both Airflow 2 and 3 were applied; {_ASK}")
                schedule = schedule if schedule.has_dates_of(new) else replace(new, end=new.start)
        refused = [f"{key}=" for key in REFUSED_BY_3 if key in dag.arguments]
        refused += ["days_ago"] * ("airflow.utils.dates.days_ago" in self._reader.imported)
        if self._version == 3 and refused:
            error = TemplateError(
                f"Airflow 3 refuses {' and '.join(refused)}", dag.place.span, hint="see upgrade-airflow"
            )
            self.findings.append(Finding.of_error(INVALID_JOB, error))
            schedule = schedule if self._is_for_upgrade else replace(schedule, refusal=error)
        elif schedule.refusal:
            notes.append("; ".join(filter(None, [schedule.refusal.cause, schedule.refusal.hint])))
        if left := [redacted(each) for each in dict.fromkeys(self.left_as_written)]:
            more = f" and {len(left) - _MOST_NAMED:,} more" * (len(left) > _MOST_NAMED)
            notes.append(f"not known, and so not checked: {', '.join(left[:_MOST_NAMED])}{more}")
        catchup = dag.arguments.get("catchup", dag.arguments.get(MORE))
        settings = {} if catchup is None else {"catchup": Setting(str(catchup), catchup if is_known(catchup) else None)}
        sensors = tuple(
            self._sensor(task) for task in dag.tasks.values() if task.operator.startswith("ExternalTaskSensor")
        )
        return JobPart(
            name, templates, schedule, settings=settings, unplanned=self._unplanned, sensors=sensors, notes=tuple(notes)
        )

    def _sensor(self, task: Task) -> Sensor:
        given = task.arguments
        delta = given.get("execution_delta", given.get(MORE)) or given.get("execution_date_fn") or timedelta()
        other = id_text(given.get("external_dag_id", MORE), task.place)
        return Sensor(task.id, other, delta if isinstance(delta, timedelta) else None, task.place.span)

    def _columns(self, task: Task) -> Iterator[tuple[str, Parsed]]:
        for field in task.fields:
            for path, text in _texts(str(field), task.arguments.get(field)):
                self.findings += mistakes.find_lost_braces(field, text)
                file = self._template_file(task, field, text)
                if file or _JINJA.search(text):
                    parsed = self._compile(task, path, text, file, is_sure=bool(file) or field in _SURE_FIELDS)
                    yield f"{task.id}.{path}", self._while_present(task, replace(parsed, is_secret=is_secret(path)))

    def _template_file(self, task: Task, field: str, text: Text) -> Source | None:
        if not text.endswith(task.extensions):
            return None
        given = self._dag.arguments.get("template_searchpath") or []
        folders = [self._dag.folder, *(given if isinstance(given, list | tuple) else [given])]
        for folder in filter(is_known, folders) if os.pardir not in text.split("/") else ():
            if os.path.isfile(path := os.path.join(str(folder), text.lstrip("/"))):
                return self._reader.source(Path(path if os.path.isabs(self._dag.folder) else os.path.relpath(path)))
        if field == "bash_command" and re.search(r"\s", text.strip()):
            message = (
                f"Airflow takes a command that ends in {os.path.splitext(text)[1]} for a template's file, and fails"
            )
            span = (text.literals[-1] if text.literals else task.place).span
            self.findings.append(Finding(INVALID_TEMPLATE, message, span, "end the command with a space"))
        elif field in _SURE_FIELDS:
            self.left_as_written.append(f"the file {shown(text.written())}")
        return None

    def _compile(self, task: Task, path: str, text: Text, file: Source | None, *, is_sure: bool) -> Parsed:
        source, holes = (file, {}) if file else as_source(text, task.place)
        schedule = self._timing.schedule
        settings = replace(self._settings, zone=schedule.clock)
        context = TaskContext(settings, None if schedule.refusal else schedule.rule, self._names(task))
        try:
            if self._dag.arguments.get("jinja_environment_kwargs"):
                raise TemplateError("the DAG changes Jinja's settings")
            literals = [] if file else [each.span for each in text.literals]
            syntax = JinjaTree(source, cache(partial(locate, literals)) if literals else None)
        except TemplateError as error:
            if (
                is_sure
                and not holes
                and not self._dag.arguments.get("jinja_environment_kwargs")
                and _is_invalid(source)
            ):
                self.findings.append(Finding.of_error(INVALID_TEMPLATE, error))
            self.left_as_written.append(f"{task.id}.{path} ({error.cause})")
            plain = TaskStatements(JinjaTree(Source("")), context, holes, False)
            return Parsed(plain.filled(source.text), "airflow", schedule.clock)
        statements = TaskStatements(syntax, context, holes, self._is_for_upgrade)
        parsed = compiled(syntax, context, statements, settings)
        self._names_read |= context.own_names
        self.left_as_written += statements.left_as_written
        self.findings += (replace(each, name=f"{task.id}.{path}") for each in statements.faults if is_sure)
        for number, fragment in enumerate(statements.fragments, 1):
            self._unplanned[f"{task.id}.{path}, part {number}"] = Parsed(fragment, "airflow", schedule.clock)
        return parsed

    def _names(self, task: Task) -> dict[Any, Any]:
        dag, zone = self._dag, self._timing.zone
        params = dag.mapping("params") | as_mapping(dag.mapping("default_args").get("params")) | task.params
        macros = dag.mapping("user_defined_macros")
        is_manual = not self._timing.schedule.sample  # whoever starts such a run may give it params
        return {
            **macros,
            **{f"params.{key}": value for key, value in params.items()},
            "dag.dag_id": dag.arguments.get("dag_id", MORE),
            "task.task_id": MORE if "<" in task.id else task.id,
            "dag.timezone": TimeZone(build.const(zone)) if zone else MORE,
            ("", MORE): MORE in macros or "template_undefined" in dag.arguments,
            ("params", MORE): MORE in params or MORE in task.arguments or is_manual,
        }

    def _while_present(self, task: Task, parsed: Parsed) -> Parsed:
        """A task is absent from the runs before its own start, and from those after its own end."""
        tree, timing = parsed.tree, self._timing
        start, end = (timing.instant(task.arguments.get(key)) for key in ("start_date", "end_date"))
        for test, bound, applies in ("ge", start, timing.first < (start or 0)), ("le", end, timing.last > (end or 0)):
            if bound and applies and timing.schedule.sample and not timing.schedule.is_floating:
                is_present = build.compare(test, dates.epoch(dates.at(), dates.IN_UTC), build.const(bound))
                tree = build.select(is_present, tree, build.null(Type.TEXT))
        return replace(parsed, tree=tree)


def _texts(path: str, value: Any) -> Iterator[tuple[str, Text]]:
    budget.spend(1 + len(path) // 16)
    if (
        isinstance(value, Unknown) and value.call and value.name.endswith(".V1EnvVar")
    ):  # Kubernetes' operators render it
        value = value.call.kwargs
    if isinstance(value, str):
        yield path, value if isinstance(value, Text) else traced(value)
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(f"{path}.{key}", item)


def _is_invalid(source: Source) -> bool:
    """Whether Jinja itself refuses the text, which may only be outside what is supported here."""
    try:
        Environment(extensions=["jinja2.ext.do"]).parse(source.text)
    except TemplateSyntaxError:
        return True
    return False
