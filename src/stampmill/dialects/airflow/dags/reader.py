"""Finds the DAGs of a file. It follows imports within the repository, and gives Airflow's own names their meaning."""

from __future__ import annotations

import ast
import json
import os
import re
import sys
import warnings
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags import library
from stampmill.dialects.airflow.dags.declarations import Dag, Declarations, Group, Task, as_mapping
from stampmill.dialects.airflow.dags.statements import Statements
from stampmill.dialects.airflow.dags.values import (
    MORE,
    Call,
    Class,
    Frame,
    Function,
    Instance,
    Module,
    Names,
    Place,
    Unknown,
    is_known,
    leaves,
    unknown,
)
from stampmill.dialects.common.settings import Settings, as_text
from stampmill.dialects.common.sources import read_source
from stampmill.errors import LimitError, Source, TemplateError

_DECORATOR = re.compile(r"airflow\..*?\b(dag|task_group|task(?:\.\w+)?)")
_VARIABLE = re.compile(r"os\.getenv|os\.environ\.get|airflow\..*\bVariable\.get")


@dataclass(eq=False)
class Decorator:
    """`@dag`, `@task` or `@task_group`, with the function once it has been applied."""

    kind: str
    place: Place
    names: Names
    function: Function | None = None


class Reader(Statements):
    """`edited` holds texts to read in place of files, by their real paths. With `is_blind`, variables are unknown."""

    def __init__(self, settings: Settings, edited: Mapping[str, str] | None = None, *, is_blind: bool = False) -> None:
        super().__init__(Frame(Module(Source("")), ChainMap()), settings.show_secrets)
        self.settings, self._edited, self._is_blind = settings, edited or {}, is_blind
        self.files: dict[str, None] = {}
        self.variables: set[str] = set()  # those that the file asks for
        self.imported: set[str] = set()  # the names from outside the repository that it is sure to use
        self._declarations = Declarations("")
        self._modules: dict[Path, Module] = {}
        self._roots: list[Path] = []
        self._entered: set[Dag] = set()

    def source(self, path: Path) -> Source:
        self.files[str(path)] = None
        edited = self._edited.get(os.path.realpath(path))
        return read_source(path) if edited is None else Source(edited, str(path))

    def read(self, path: Path) -> list[Dag]:
        """The DAGs that Airflow would take from the file: those of `with` or `@dag`, and those that it names."""
        self._declarations = Declarations(str(path.parent))
        for folder in Path(os.path.abspath(path)).parents:
            near = folder if path.is_absolute() else Path(os.path.relpath(folder))
            self._roots += [near, near / "plugins"]
            if (folder / ".git").exists():
                break
        try:
            module = self._module(path, "dag")
        except RecursionError:
            raise LimitError("the file's code is nested too deeply", file=str(path)) from None
        named = {value.declared for value in module.names.values() if isinstance(value, Instance)}
        return [dag for dag in self._declarations.dags if dag in named or dag in self._entered]

    def _module(self, path: Path, name: str) -> Module:
        if (key := Path(os.path.abspath(path))) not in self._modules:
            source = self.source(path) if name == "dag" or path.is_file() else Source("", str(path))
            module = self._modules[key] = Module(source, {"__name__": name, "__file__": str(key)})
            budget.spend(1, source.span(0, 0), len(source.text))
            doubts, self.doubts = self.doubts, []
            try:
                with self.inside(Frame(module, ChainMap(module.names))):
                    self.run(_parse(source).body)
            finally:
                self.doubts = doubts
        return self._modules[key]

    def _import(self, name: str, roots: list[Path] | None = None) -> Module | Unknown:
        parts = name.split(".") if name else []
        if roots is None and (parts[0] == "airflow" or parts[0] in sys.stdlib_module_names):
            return Unknown(name=name)
        for root in self._roots if roots is None else roots:
            # A repository may be a package itself, and then its modules are imported under its name.
            for inside in [parts, *[parts[1:]] * (parts[:1] == [os.path.basename(os.path.abspath(root))])]:
                path = root.joinpath(*inside)
                is_file = bool(inside) and os.path.isfile(f"{path}.py")
                if is_file or os.path.isdir(path):
                    entered = set(self._entered)  # the DAGs of another file are that file's
                    try:
                        return self._module(Path(f"{path}.py") if is_file else path / "__init__.py", name or ".")
                    except TemplateError:
                        return Unknown(name=name)
                    finally:
                        self._entered = entered
        return Unknown(name=name)

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        names = self.frame.names
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name if alias.asname else alias.name.partition(".")[0]
                names[alias.asname or top] = self._import(top)
                continue
            folder = Path(os.path.normpath(Path(str(self.frame.module.source.name), *[os.pardir] * node.level)))
            module = self._import(node.module or "", [folder] if node.level else None)
            if alias.name != "*":
                names[alias.asname or alias.name] = self.attribute(module, alias.name, self.place(alias))
            elif isinstance(module, Module):
                names.update({key: each for key, each in module.names.items() if not str(key).startswith("_")})

    def attribute(self, value: Any, name: str, place: Place) -> Any:
        found: Any = MORE
        if isinstance(value, Unknown) and value.name and not (value.call or value.secret):
            dotted = f"{value.name}.{name}"
            if not (self.tries or self.doubts):
                self.imported.add(dotted)
            return (MORE,) if name == "template_fields" else library.CONSTANTS.get(dotted, Unknown(place, dotted))
        if isinstance(value, Module):
            path = Path(str(value.source.name))
            found = value.names.get(name, MORE)
            if found is MORE and path.name == "__init__.py":
                found = self._import(name, [path.parent])
        elif isinstance(value, Instance) and isinstance(value.declared, tuple):  # the result of `super()`
            instance, first = value.declared
            found = self.member(instance, name, first)
            found = partial(self._initialise, instance) if found is MORE and name == "__init__" else found
        elif isinstance(value, Instance | Class):
            found = self.member(value, name)
            found = (MORE,) if found is MORE and name == "template_fields" else found
        elif isinstance(value, Decorator) and name in ("override", "partial", "expand"):
            return partial(self._adjusted, value, name)
        else:
            return library.attribute(value, name, place)
        return Unknown(place) if found is MORE else found

    def operate(self, symbol: type, left: Any, right: Any, place: Place) -> Any:
        if symbol is ast.BitOr and isinstance(left, dict):
            self._update(left := self.made(dict(left)), right, place)
            return left
        if symbol not in (ast.RShift, ast.LShift):
            return library.operate(symbol, left, right, place)
        # A task that has no DAG joins that of its neighbour.
        tasks = [each.declared for each in leaves([left, right]) if isinstance(getattr(each, "declared", None), Task)]
        for task in tasks:
            self._declarations.adopt(next((each.dag for each in tasks if each.dag), None), task)
        return right

    @contextmanager
    def entering(self, manager: Any) -> Iterator[None]:
        declared: Any = getattr(manager, "declared", None)
        opened = self._declarations.open
        depth = len(opened)
        opened += [declared] * isinstance(declared, Dag | Group)
        if isinstance(declared, Dag) and declared.arguments.get("auto_register", True):
            self._entered.add(declared)
        yield
        del opened[depth:]

    def call(self, callee: Any, call: Call) -> Any:
        if isinstance(callee, Function):
            return self.invoke(callee, call)
        if isinstance(callee, Class):
            return self._instantiate(callee, call)
        if isinstance(callee, Decorator):
            return self._decorated(callee, call)
        if isinstance(callee, partial):
            return callee(call)
        name = callee.name if isinstance(callee, Unknown) and not callee.call else ""
        if decorator := _DECORATOR.fullmatch(name):
            return self._decorated(Decorator(decorator[1], call.place, {}), call)
        if _VARIABLE.fullmatch(name):
            return self._variable(name, call)
        if name == "globals":
            return self.made(self.frame.module.names)
        if name == "super" and (method := self.frame.function) and method.owner and method.bound:
            classes = [own, *own.ancestors] if (own := getattr(method.bound[0], "of", None)) else [method.owner]
            return Instance(declared=(method.bound[0], classes.index(method.owner) + 1))
        if name.endswith(".__init__") and call.args and isinstance(call.args[0], Instance):
            return self._initialise(call.args[0], call._replace(args=call.args[1:]))
        instance = Instance(names=self.made({}))
        return instance if self._declarations.declare(instance, name, call) else self.made(library.function(name, call))

    def _variable(self, function: str, call: Call) -> Any:
        """`vars` stands for the environment and for Airflow's variables. This machine's own are never read."""
        given = call.named("key", "default", "deserialize_json")
        if not (isinstance(name := given.get("key"), str) and is_known(name)):
            return unknown(call.place, name)
        self.variables.add(str(name))
        default = given.get("default", given.get("default_var", MORE))
        if self._is_blind or (name not in self.settings.vars and default is MORE):
            return Unknown(call.place, needs=(str(name),))
        if name not in self.settings.vars:
            return self.under(name, default)
        value = self.settings.vars[name]
        text = self.under(
            name, json.dumps(value, default=str) if isinstance(value, list | dict) else as_text(name, value)
        )
        return library.computed(json.loads, Call(call.place, [text], {})) if given.get("deserialize_json") else text

    def _instantiate(self, of: Class, call: Call) -> Instance:
        instance = Instance(of, self.made({}))
        if isinstance(initialiser := self.member(instance, "__init__"), Function):
            if of.outside.endswith(("Operator", "Sensor")):  # Airflow fills its parameters from `default_args`
                unset, defaults = initialiser.parameters[1 + len(call.args) :], self._declarations.defaults(call.kwargs)
                call = call._replace(kwargs={name: defaults[name] for name in unset if name in defaults} | call.kwargs)
            self.invoke(initialiser, call)
        elif not self._initialise(instance, call):  # a dataclass or a named tuple
            for name in of.fields:
                if isinstance(made := of.find(name), Unknown) and made.call and made.name == "dataclasses.field":
                    factory, default = (made.call.kwargs.get(key, made) for key in ("default_factory", "default"))
                    instance.names[name] = default if factory is made else self.call(factory, Call(call.place, [], {}))
            instance.names.update(call.named(*of.fields))
            self.call(self.member(instance, "__post_init__"), Call(call.place, [], {}))
        return instance

    def _initialise(self, instance: Instance, call: Call) -> bool:
        """Calls the `__init__` of an instance's base from outside the repository."""
        base = instance.of.outside if instance.of else ""
        return bool(base) and self._declarations.declare(instance, base, call)

    def _adjusted(self, decorator: Decorator, method: str, call: Call) -> Any:
        if method == "override":
            return replace(decorator, names=decorator.names | call.kwargs)
        if method == "partial":
            return replace(decorator, names=decorator.names | {"op_kwargs": call.kwargs})
        # The values over which a task is mapped are no templates.
        return self._decorated(decorator, call._replace(kwargs=as_mapping(decorator.names.get("op_kwargs"))))

    def _decorated(self, decorator: Decorator, call: Call) -> Any:
        function, (first, *_) = decorator.function, [*call.args, None]
        if function is None:
            is_applied = isinstance(first, Function)
            more = call.kwargs if is_applied else call.named("dag_id" if decorator.kind == "dag" else "group_id")
            return replace(decorator, names=decorator.names | more, function=first if is_applied else None)
        name, instance = getattr(function.node, "name", "lambda"), Instance()
        if decorator.kind not in ("dag", "task_group"):
            arguments = {"task_id": name} | decorator.names | {"op_args": call.args, "op_kwargs": call.kwargs}
            operator = "BashOperator" if decorator.kind == "task.bash" else "PythonOperator"
            self._declarations.declare(instance, operator, Call(call.place, [], arguments))
            return Unknown(call.place)
        kind, arguments = "TaskGroup", {"group_id": name} | decorator.names
        if decorator.kind == "dag":
            params = as_mapping(decorator.names.get("params")) | function.defaults | call.named(*function.parameters)
            kind, arguments = "DAG", {"dag_id": name} | decorator.names | {"params": params}
            call = Call(call.place, [], {each: Unknown(name=f"params.{each}") for each in function.parameters})
        self._declarations.declare(instance, kind, Call(decorator.place, [], arguments))
        with self.entering(instance):
            self.invoke(function, call)
        return instance


@lru_cache(maxsize=256)
def _parse(source: Source) -> ast.Module:
    """Many DAG files import the same few modules."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.parse(source.text)
    except SyntaxError as error:
        start = Module(source).offset(min(error.lineno or 1, source.text.count("\n") + 1), (error.offset or 1) - 1)
        version = ".".join(map(str, sys.version_info[:2]))
        raise TemplateError(f"Python {version} cannot read this: {error.msg}", source.span(start, start + 1)) from None
    except MemoryError:
        raise LimitError("the file's code is nested too deeply", file=source.name) from None
