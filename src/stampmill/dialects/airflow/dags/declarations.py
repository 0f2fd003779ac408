"""The DAGs, task groups and tasks that a file declares, with Airflow's rules for their ids, defaults and fields."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags.library import to_text
from stampmill.dialects.airflow.dags.values import MORE, Call, Instance, Names, Place, Unknown, is_known, is_whole

_STEPS_OF_A_TASK = 100
_NEVER_TEMPLATES = re.compile(r"task_id|dag|task_group|params|default_args|doc(_\w+)?|task_display_name|owner")
# The first that an operator's name holds gives its `template_ext`.
_EXTENSIONS = {"bash": (".sh", ".bash"), "python": (), "sql": (".sql", ".json"), "": (".sql", ".hql")}


@dataclass(eq=False)
class Task:
    id: str
    operator: str  # the class from outside the repository that it is, or comes from
    place: Place
    arguments: Names  # after `default_args`, and with the attributes that its own class sets
    fields: list[str]  # the arguments that are taken for templates
    extensions: tuple[str, ...]
    params: Names
    dag: Dag | None = None


@dataclass(eq=False)
class Dag:
    place: Place
    arguments: Names
    folder: str  # where its template files are sought first
    tasks: dict[str, Task] = field(default_factory=dict)
    groups: set[str] = field(default_factory=set)

    def mapping(self, name: str) -> Names:
        return as_mapping(self.arguments.get(name, MORE if MORE in self.arguments else None))


@dataclass(eq=False)
class Group:
    prefix: str
    default_args: Names
    dag: Dag | None


def as_mapping(value: Any) -> Names:
    return value if isinstance(value, dict) else {MORE: MORE} if value else {}


def unused(name: str, used: Any) -> str:
    """The id that Airflow gives to a second `@task` of one name. Two branches of an `if` may give one twice too."""
    budget.spend(len(used) // 8 if name in used else 0)
    return next(f"{name}__{n}" for n in range(1, len(used) + 1) if f"{name}__{n}" not in used) if name in used else name


def id_text(value: Any, place: Place) -> str:
    text = to_text(value, place)
    return str(text.written() if hasattr(text, "written") else text)


class Declarations:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.dags: list[Dag] = []
        self.open: list[Dag | Group] = []  # those of the `with` statements around this place

    def _parents(self, arguments: Names, group_key: str = "task_group") -> tuple[Dag | None, Group]:
        dag, group = (getattr(arguments.get(key), "declared", None) for key in ("dag", group_key))
        latest = self.open[-1] if self.open else None
        group = group if isinstance(group, Group) else latest if isinstance(latest, Group) else Group("", {}, None)
        return dag if isinstance(dag, Dag) else group.dag or (latest if isinstance(latest, Dag) else None), group

    def defaults(self, arguments: Names) -> Names:
        dag, group = self._parents(arguments)
        return (
            (dag.mapping("default_args") if dag else {})
            | group.default_args
            | as_mapping(arguments.get("default_args"))
        )

    def declare(self, instance: Instance, name: str, call: Call) -> bool:
        """Makes the instance what a call of the class `name` gives, if that is a DAG, a task group or a task."""
        kind = name.removesuffix(".partial").rpartition(".")[2]
        if kind == "DAG":
            instance.names.update(call.named("dag_id", "description", "schedule"))
            # Airflow copies these, so a dict that the file changes later changes no earlier DAG.
            instance.names.update({key: dict(each) for key, each in instance.names.items() if isinstance(each, dict)})
            instance.declared = Dag(call.place, instance.names, self._folder)
            self.dags.append(instance.declared)
        elif kind == "TaskGroup":
            instance.declared = self._group(call.named("group_id", "prefix_group_id"), call.place)
        elif "task_id" in call.kwargs or kind.endswith(("Operator", "Sensor")):
            instance.declared = self._task(instance, kind, call)
        return instance.declared is not None

    def _group(self, arguments: Names, place: Place) -> Group:
        dag, parent = self._parents(arguments, "parent_group")
        used = dag.groups if dag else set()
        used.add(name := unused(parent.prefix + id_text(arguments.get("group_id"), place), used))
        prefix = f"{name}." if arguments.get("prefix_group_id", True) else ""
        return Group(prefix, parent.default_args | as_mapping(arguments.get("default_args")), dag)

    def _task(self, instance: Instance, operator: str, call: Call) -> Task:
        budget.spend(_STEPS_OF_A_TASK, call.place.span)
        (dag, group), given, names = self._parents(call.kwargs), call.kwargs, instance.names
        defaults = self.defaults(given)
        names.update({key: each for key, each in defaults.items() if key not in names} | given)
        passed = [
            key for key in given | ({} if operator.startswith(("Empty", "Dummy")) else defaults) if key is not MORE
        ]
        fields, extensions = (
            instance.of.find(name) if instance.of else MORE for name in ("template_fields", "template_ext")
        )
        fields = [fields] if isinstance(fields, str) else fields
        if not is_whole(fields):
            own = [name for name in fields if name is not MORE] if isinstance(fields, list | tuple) else []
            fields = [*(key for key in passed if not _NEVER_TEMPLATES.fullmatch(key)), *own]
        extensions = given.get("templates_exts", extensions)
        if not (isinstance(extensions, list | tuple) and is_known(extensions)):
            extensions = next(found for word, found in _EXTENSIONS.items() if word in operator.lower())
        layers = [
            given.get("params"),
            group.default_args.get("params"),
            as_mapping(given.get("default_args")).get("params"),
        ]
        params = {key: each for layer in layers for key, each in as_mapping(layer).items()}
        name = group.prefix + id_text(given.get("task_id", Unknown(name=operator)), call.place)
        task = Task(name, operator, call.place, names, list(dict.fromkeys(fields)), tuple(map(str, extensions)), params)
        self.adopt(dag, task)
        return task

    def adopt(self, dag: Dag | None, task: Task) -> None:
        if dag and not task.dag:
            task.id, task.dag = unused(task.id, dag.tasks), dag
            dag.tasks[task.id] = task
