"""The DAGs, task groups and tasks that a file declares, with Airflow's rules for their ids, defaults and fields."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags.values import MORE, Instance, Invocation, Names, Site, items_of, written

_STEPS_OF_A_TASK = 100
_NEVER_TEMPLATES = re.compile(r"task_id|dag|task_group|params|default_args|doc(_\w+)?|task_display_name|owner|\.\.\.")
# The first of these words that an operator's name holds gives its `template_ext`.
_EXTENSIONS = {"bash": (".sh", ".bash"), "python": (), "sql": (".sql", ".json"), "": (".sql", ".hql")}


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
    folder: str  # where its template files are sought first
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


def unused(name: str, used: Collection[str]) -> str:
    """The id that Airflow gives to a second `@task` of one name. Two branches of an `if` may give one twice too."""
    names = (f"{name}__{number}" if number else name for number in budget.metered(count(), 1))
    return next(each for each in names if each not in used)


class Declarations:
    def __init__(self, folder: str) -> None:
        self._folder = folder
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
            made.declared = Dag(call.place, made.names, self._folder)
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
        given, defaults = call.kwargs, {} if operator.startswith(("Empty", "Dummy")) else self.defaults(call.kwargs)
        made.names.update(self.defaults(given) | made.names | given)
        fields = made.inherited.get("template_fields")
        if MORE in (fields := [fields] if isinstance(fields, str) else items_of(fields)):
            fields = [key for key in (*given, *defaults, *fields) if not _NEVER_TEMPLATES.fullmatch(str(key))]
        if MORE in (extensions := items_of(given.get("templates_exts", made.inherited.get("template_ext")))):
            extensions = next(list(found) for word, found in _EXTENSIONS.items() if word in operator.lower())
        layers = (given, parent.default_args, as_mapping(given.get("default_args")))
        made.names["params"] = {key: each for one in layers for key, each in as_mapping(one.get("params")).items()}
        name = unused(parent.prefix + written(given.get("task_id", MORE)), parent.dag.tasks)
        return Task(name, operator, call.place, made.names, [*dict.fromkeys(fields)], (*map(str, extensions),))
