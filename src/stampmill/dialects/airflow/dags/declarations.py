"""The DAGs, task groups and tasks that a file declares or a DAG object holds, with Airflow's rules for them."""

import ast
import inspect
import linecache
import re
from collections import ChainMap
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags import values
from stampmill.dialects.airflow.dags.values import MORE, Instance, Invocation, Names, Site, Unknown, items_of, written
from stampmill.errors import Source

_STEPS_OF_A_TASK = 100
_TEMPLATE = re.compile(r"(?!(task_id|dag|task_group|params|default_args|doc(_\w+)?|task_display_name|owner)$)\w+")
# All that these operators render of `default_args`, which may be meant for others.
_FIELDS: Names = {"BashOperator": ("bash_command", "env", "cwd"), "EmptyOperator": (), "DummyOperator": ()}
_FIELDS["PythonOperator"] = ("op_args", "op_kwargs", "templates_dict")
# The first of these words that an operator's name holds gives its `template_ext`.
_EXTENSIONS = {"bash": (".sh", ".bash"), "python": (), "sql": (".sql", ".json"), "": (".sql", ".hql")}
_WITHOUT_TIMES = ("Null", "Continuous", "AssetTriggered", "DatasetTriggered")
_OF_A_DAG = ("dag_id", "end_date", "catchup", "template_searchpath", "user_defined_macros", "jinja_environment_kwargs")
_OF_A_TASK = ("start_date", "end_date", "execution_delta", "execution_date_fn")


class Task(NamedTuple):
    id: str
    operator: str  # the class from outside the repository that it is, or comes from
    place: Site
    arguments: Names  # after `default_args`, and with the attributes that its own class sets
    fields: list[str]  # the arguments that are taken for templates
    extensions: tuple[str, ...]


@dataclass(eq=False)
class Dag:
    place: Site
    arguments: Names
    tasks: dict[str, Task] = field(default_factory=dict)
    groups: set[str] = field(default_factory=set)

    def get(self, name: str) -> Any:
        return self.arguments.get(name, self.arguments.get(MORE))


class Group(NamedTuple):
    dag: Dag
    prefix: str
    default_args: Names


def as_mapping(value: Any) -> Names:
    return value if isinstance(value, dict) else {MORE: MORE} if value else {}


def as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else items_of(value)


def unused(name: str, used: Collection[str]) -> str:
    """The id that Airflow gives to a second `@task` of one name. Two branches of an `if` may give one twice too."""
    names = (f"{name}__{number}" if number else name for number in budget.metered(count(), 1))
    return next(each for each in names if each not in used)


class Declarations:
    def __init__(self) -> None:
        self.dags: list[Dag] = []
        self.open: list[Dag | Group] = []  # those of the `with` statements around this place

    def _parent(self, arguments: Names) -> Group | None:
        """A task that names no DAG joins one through `>>`, which is taken to be the latest."""
        named = [getattr(arguments.get(key), "declared", None) for key in ("task_group", "parent_group", "dag")]
        found = [each for each in (*named, *self.open[-1:], *self.dags[-1:]) if isinstance(each, Dag | Group)]
        groups = (each for each in found if isinstance(each, Group) and found[0] in (each, each.dag))
        return next(groups, Group(found[0], "", {}) if found and isinstance(found[0], Dag) else None)

    def defaults(self, arguments: Names) -> Names:
        group = self._parent(arguments)
        inherited = as_mapping(group.dag.get("default_args")) | group.default_args if group else {}
        return inherited | as_mapping(arguments.get("default_args"))

    def declare(self, made: Instance, name: str, call: Invocation) -> bool:
        """Makes the object what a call of the class `name` gives, if that is a DAG, a task group or a task."""
        kind, parent = name.removesuffix(".partial").rpartition(".")[2], self._parent(call.kwargs)
        if kind == "DAG":
            # Airflow copies its dicts, so one that the file changes later changes no earlier DAG.
            given = call.named("dag_id", "description", "schedule")
            made.names.update({key: dict(each) if isinstance(each, dict) else each for key, each in given.items()})
            made.declared = Dag(call.place, made.names)
            self.dags.append(made.declared)
        elif parent and kind == "TaskGroup":
            given = call.named("group_id", "prefix_group_id")
            parent.dag.groups.add(name := unused(parent.prefix + written(given.get("group_id")), parent.dag.groups))
            prefix = f"{name}." if given.get("prefix_group_id", True) else ""
            made.declared = Group(parent.dag, prefix, parent.default_args | as_mapping(given.get("default_args")))
        elif parent and ("task_id" in call.kwargs or kind.endswith(("Operator", "Sensor"))):
            made.declared = task = self._task(made, kind, call, parent)
            task.arguments["params"] |= {MORE: MORE} if name.endswith(".partial") else {}  # `expand` may give more
            parent.dag.tasks[task.id] = task
        return made.declared is not None

    def _task(self, made: Instance, operator: str, call: Invocation, parent: Group) -> Task:
        budget.spend(_STEPS_OF_A_TASK, call.place.span)
        given, defaults = call.kwargs, self.defaults(call.kwargs)
        made.names.update(defaults | made.names | given)
        if MORE in (fields := as_list(made.inherited.get("template_fields"))):
            fields = list(filter(_TEMPLATE.fullmatch, map(str, (*given, *_FIELDS.get(operator, defaults), *fields))))
        if MORE in (extensions := items_of(given.get("templates_exts", made.inherited.get("template_ext")))):
            extensions = next(list(found) for word, found in _EXTENSIONS.items() if word in operator.lower())
        layers = (given, parent.default_args, as_mapping(given.get("default_args")))
        made.names["params"] = {key: each for one in layers for key, each in as_mapping(one.get("params")).items()}
        name = unused(parent.prefix + written(given.get("task_id", MORE)), parent.dag.tasks)
        return Task(name, operator, call.place, made.names, [*dict.fromkeys(fields)], (*map(str, extensions),))


def dag_of(given: Any) -> Dag:
    """The record of a DAG that the user's own Airflow has built. Airflow is not imported here."""
    place = Site(values.Module(Source("", given.fileloc)), ast.parse("0").body[0])
    kind, fields = type(given.timetable).__name__, inspect.getmembers(given.timetable)
    named = {name.lstrip("_").replace("expression", "cron"): value for name, value in fields}
    timetable = "@once" if kind == "OnceTimetable" else Unknown(name=kind, call=Invocation(place, [], named))
    start = given.start_date or min(filter(None, (task.start_date for task in given.tasks)), default=None)
    arguments = {name: _value(getattr(given, name)) for name in _OF_A_DAG}
    arguments["schedule"] = None if kind.startswith(_WITHOUT_TIMES) else timetable
    arguments["start_date"] = start and start.astimezone(given.timezone)
    dag = Dag(place, arguments)
    for task in given.tasks:
        name, names = task.task_id, list(task.template_fields)
        own = {each: getattr(task, each, None) for each in (*names, *_OF_A_TASK)}
        own = _value(own | getattr(task, "partial_kwargs", {}) | {"params": task.params.dump()})
        dag.tasks[name] = Task(name, task.task_type, place, own, names, (*task.template_ext,))
    return dag


def _value(given: Any, opens_functions: bool = True) -> Any:
    if isinstance(given, dict):
        return {key: _value(each, opens_functions) for key, each in given.items()}
    if isinstance(given, list | tuple):
        return [_value(each, opens_functions) for each in given]
    if isinstance(given, FunctionType) and opens_functions and (function := _function(given)):
        return function
    if isinstance(given, ModuleType | type | FunctionType):
        return Unknown(name=f"{getattr(given, '__module__', '')}.{given.__name__}".lstrip("."))
    return given if isinstance(given, values.PLAIN) else Unknown(name=type(given).__name__)


def _function(given: FunctionType) -> values.Closure | None:
    """A macro is compiled from its source, which is found by its line."""
    code = given.__code__
    module = values.Module(Source("".join(linecache.getlines(code.co_filename)), code.co_filename))
    nodes = (each for each in ast.walk(ast.parse(module.source.text)) if isinstance(each, ast.FunctionDef | ast.Lambda))
    if len(found := [each for each in nodes if each.lineno == code.co_firstlineno]) != 1:
        return None
    outer, parameters = inspect.getclosurevars(given), inspect.signature(given).parameters
    frame = values.Frame(module, ChainMap(_value({**outer.globals, **outer.nonlocals}, False)))
    defaults = {name: each.default for name, each in parameters.items() if each.default is not each.empty}
    return values.Closure(found[0], frame, _value(defaults, False))
