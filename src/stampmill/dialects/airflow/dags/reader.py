"""Finds the DAGs of a file. It follows imports within the repository, and gives Airflow's own names their meaning."""

import ast
import json
import os
import re
import sys
import warnings
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags import library
from stampmill.dialects.airflow.dags.declarations import Dag, Declarations, Group, as_mapping
from stampmill.dialects.airflow.dags.interpreter import Interpreter
from stampmill.dialects.airflow.dags.values import MORE, Closure, Frame, Instance, Invocation, Module, Site, Unknown
from stampmill.dialects.common.settings import Settings, as_text
from stampmill.dialects.common.sources import read_source
from stampmill.errors import LimitError, Source, TemplateError
from stampmill.jobs.model import NoJobError

_DECORATOR = re.compile(r"airflow\..*?\b(dag|task_group|task(?:\.\w+)?)")
_VARIABLE = re.compile(r"os\.getenv|os\.environ\.(get|setdefault)|airflow\..*\bVariable\.get")


class Decorator(NamedTuple):
    """`@dag`, `@task` or `@task_group`, with the function once it has been applied."""

    kind: str
    place: Site
    names: dict[str, Any]
    function: Closure | None = None


class DagReader(Interpreter):
    """With `is_blind`, every variable is unknown, whatever its value or its default."""

    def __init__(self, path: Path, settings: Settings, is_blind: bool = False) -> None:
        super().__init__(replace(settings, path=path))
        self.path, self._is_blind = path, is_blind
        self.files: dict[str, None] = {}
        self.variables: set[str] = set()  # those that the file asks for
        self.imported: set[str] = set()  # the names from outside the repository that it is sure to use
        self._declarations = Declarations()
        self._modules: dict[str, Module] = {}
        self._entered: set[Dag] = set()
        folders = list(Path(os.path.abspath(path)).parents)
        top = next((depth for depth, folder in enumerate(folders) if os.path.exists(folder / ".git")), len(folders))
        self._roots = [root for folder in folders[: top + 1] for root in (folder, folder / "plugins")]

    def source(self, path: str | Path) -> Source:
        name = os.path.abspath(path) if self.path.is_absolute() else os.path.relpath(path)
        self.files[name] = None
        return read_source(Path(name))

    def read(self) -> list[Dag]:
        """The DAGs that Airflow would take from the file: those of `with` or `@dag`, and those that it names."""
        try:
            names = self._module(os.path.abspath(self.path), self.source(self.path)).names
        except (RecursionError, MemoryError):
            raise LimitError("the file's code is nested too deeply", file=str(self.path)) from None
        named = [value.declared for value in names.values() if isinstance(value, Instance)]
        return [dag for dag in self._declarations.dags if dag in self._entered or dag in named]

    def _module(self, path: str, source: Source) -> Module:
        module = self._modules[path] = Module(source, {"__name__": Path(path).stem, "__file__": path})
        budget.spend(1, source.span(0, 0), len(source.text))
        with self.inside(Frame(module, ChainMap(module.names)), in_doubt=bool(self.doubts)):
            self.run(_parse(source).body)
        return module

    def _import(self, name: str, folder: Path | None = None) -> Module | Unknown:
        parts, entered = name.split("."), set(self._entered)
        for root in [folder] if folder else () if parts[0] in {"airflow", *sys.stdlib_module_names} else self._roots:
            # A repository may be a package itself, and then its modules are imported under its name.
            for base in root.joinpath(*parts), *[root.joinpath(*parts[1:])] * (parts[0] == root.name):
                path = f"{base}.py" if name and os.path.isfile(f"{base}.py") else str(base / "__init__.py")
                if path not in self._modules and os.path.isdir(os.path.dirname(path)):
                    with suppress(TemplateError):  # then its names are unknown
                        self._module(path, self.source(path) if os.path.isfile(path) else Source("", path))
                    self._entered = entered  # the DAGs of another file are that file's
                if path in self._modules:
                    return self._modules[path]
        return Unknown(name=name)

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name if alias.asname else alias.name.partition(".")[0]
                self.frame.names[alias.asname or top] = self._import(top)
                continue
            folder = Path(os.path.abspath(Path(str(self.frame.module.source.name), *[os.pardir] * node.level)))
            module = self._import(node.module or "", folder if node.level else None)
            for name in list(getattr(module, "names", ())) if alias.name == "*" else [alias.name]:
                if alias.name != "*" or not str(name).startswith("_"):
                    self.frame.names[alias.asname or name] = self.attribute(module, name, self.place(alias))

    def attribute(self, value: Any, name: str, place: Site) -> Any:
        if isinstance(value, Unknown) and value.name and not value.call:
            dotted = f"{value.name}.{name}"
            self.imported.update([] if self.doubts else [dotted])
            return UTC if library.UTC_NAMES.fullmatch(dotted) else Unknown(place, dotted)
        if isinstance(value, Module) and name not in value.names:
            path = Path(os.path.abspath(str(value.source.name)))
            found: Any = self._import(name, path.parent) if path.name == "__init__.py" else None
            return found if isinstance(found, Module) else Unknown(place)
        if isinstance(value, Decorator):
            return partial(self._adjusted, value, name)
        if not isinstance(value, Module | Instance):
            return library.attribute(value, name, place)
        found = value.names[name] if name in value.names else value.inherited.get(name, Unknown(place))  # type: ignore[union-attr]
        if isinstance(found, Closure) and found.owner and isinstance(value, Instance):
            decorators = list(map(ast.unparse, getattr(found.node, "decorator_list", ())))
            is_bound = "classmethod" in decorators or (value.fields is None and "staticmethod" not in decorators)
            found = replace(found, bound=(value,) * is_bound)
            return self.invoke(found, Invocation(place, [], {})) if "property" in decorators else found
        return found

    @contextmanager
    def entering(self, manager: Any) -> Iterator[None]:
        declared, opened = getattr(manager, "declared", None), self._declarations.open
        depth = len(opened)
        opened += [declared] if isinstance(declared, Dag | Group) else []
        self._entered.update([declared] if isinstance(declared, Dag) and declared.get("auto_register") != 0 else [])
        yield
        del opened[depth:]

    def call(self, callee: Any, call: Invocation) -> Any:
        name = callee.name if isinstance(callee, Unknown) and not callee.call else ""
        if isinstance(callee, Closure):
            return self.invoke(callee, call)
        if isinstance(callee, partial):
            return callee(call)
        if isinstance(callee, Unknown) and callee.name == "functools.partial" and (bound := callee.call) and bound.args:
            whole = call._replace(args=[*bound.args[1:], *call.args], kwargs=bound.kwargs | call.kwargs)
            return self.call(bound.args[0], whole)
        if isinstance(callee, Instance) and callee.fields is not None:
            return self._instantiate(callee, call)
        if isinstance(callee, Decorator) or (decorator := _DECORATOR.fullmatch(name)):
            return self._decorated(Decorator(decorator[1], call.place, {}) if name and decorator else callee, call)
        if _VARIABLE.fullmatch(name):
            return self._variable(name, call)
        if name == "setattr" and len(call.args) == 3:
            return self._store(getattr(call.args[0], "names", None), call.args[1], call.args[2], call.place)
        if name == "globals":
            return self.made(self.frame.module.names)
        if name == "super" and (method := self.frame.function) and method.owner and method.bound:
            inherited = {"__init__": partial(self._declarations.declare, method.bound[0], method.bound[0].base)}
            later = method.bound[0].inherited_past(method.owner)
            own = {key: each for key, each in later.items() if isinstance(each, Closure)}
            return Module(Source(""), inherited | {key: replace(each, bound=method.bound) for key, each in own.items()})
        if name.endswith(".__init__") and call.args and isinstance(own := call.args[0], Instance):
            return self._declarations.declare(own, own.base, call._replace(args=call.args[1:]))
        made = Instance(self.made({}))
        if not self._declarations.declare(made, name, call):
            return self.made(library.function(name, call))
        # Which name such a DAG ends under is not known, so it is taken for one of the file's.
        self._entered.update([made.declared] if self.doubts and isinstance(made.declared, Dag) else [])
        return made

    def _variable(self, function: str, call: Invocation) -> Any:
        """`vars` stands for the environment and for Airflow's variables. This machine's own are never read."""
        given = call.named("key", "default", "deserialize_json")
        name, default = given.get("key"), given.get("default", given.get("default_var", MORE))
        if not isinstance(name, str) or getattr(name, "holes", None):
            return Unknown(call.place)
        if function == "os.environ.setdefault":
            self.environment.setdefault(name, self._variable("os.getenv", call))
        if function.startswith("os") and name in self.environment:
            return self.environment[name]
        self.variables.add(name := str(name))
        if self._is_blind or name not in self.settings.vars:
            unknown = Unknown(call.place, needs=(name,), is_unset=function.startswith("os") and not self._is_blind)
            return unknown if self._is_blind or default is MORE else self.under(name, default)
        value = self.settings.vars[name]
        text = self.under(name, json.dumps(value) if isinstance(value, list | dict) else as_text(name, value))
        return library.computed(json.loads, call.place, text) if given.get("deserialize_json") else text

    def _instantiate(self, of: Instance, call: Invocation) -> Instance:
        made = Instance(self.made({}), of.inherited | of.names, of.base, lineage=of.lineage)
        if isinstance(initialiser := self.attribute(made, "__init__", call.place), Closure):
            # Airflow fills an operator's parameters from `default_args`.
            defaults = self._declarations.defaults(call.kwargs) if of.base.endswith(("Operator", "Sensor")) else {}
            filled = {name: defaults[name] for name in initialiser.parameters[1 + len(call.args) :] if name in defaults}
            self.invoke(initialiser, call._replace(kwargs=filled | call.kwargs))
        elif not (of.base and self._declarations.declare(made, of.base, call)):  # a dataclass or a named tuple
            made.names.update(call.named(*of.fields or ()))
            self.call(self.attribute(made, "__post_init__", call.place), Invocation(call.place, [], {}))
        return made

    def _adjusted(self, decorator: Decorator, method: str, call: Invocation) -> Any:
        if method in ("override", "partial"):
            more = call.kwargs if method == "override" else {"op_kwargs": call.kwargs}
            return decorator._replace(names=decorator.names | more)
        # The values over which a task is mapped are no templates.
        return self._decorated(decorator, Invocation(call.place, [], as_mapping(decorator.names.get("op_kwargs"))))

    def _decorated(self, decorator: Decorator, call: Invocation) -> Any:
        (kind, place, given, function), made = decorator, Instance()
        if function is None:
            if call.args and isinstance(call.args[0], Closure):
                return Decorator(kind, place, given | call.kwargs, call.args[0])
            return Decorator(kind, place, given | call.named("dag_id" if kind == "dag" else "group_id"))
        name = getattr(function.node, "name", "lambda")
        if kind == "dag":
            params = as_mapping(given.get("params")) | function.defaults | call.named(*function.parameters)
            declared, given = "DAG", {"dag_id": name} | given | {"params": params}
            call = Invocation(call.place, [], {each: Unknown(name=f"params.{each}") for each in function.parameters})
        elif kind == "task_group":
            declared, given = "TaskGroup", {"group_id": name} | given
        else:
            declared = "BashOperator" if kind == "task.bash" else "PythonOperator"
            given = {"task_id": name} | given | {"op_args": call.args, "op_kwargs": call.kwargs}
        self._declarations.declare(made, declared, Invocation(place, [], given))
        if declared.endswith("Operator"):
            return Unknown(call.place)
        with self.entering(made):
            self.invoke(function, call)
        return made


@lru_cache(maxsize=256)
def _parse(source: Source) -> ast.Module:
    """Many DAG files import the same few modules."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.parse(source.text)
    except SyntaxError as error:
        start = Module(source).offset(error.lineno or 1, (error.offset or 1) - 1)
        version = ".".join(map(str, sys.version_info[:2]))
        kind = NoJobError if error.msg.startswith("f-string") else TemplateError  # Python 3.12 allows more in those
        raise kind(f"Python {version} cannot read this: {error.msg}", source.span(start, start + 1)) from None
