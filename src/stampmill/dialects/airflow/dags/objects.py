"""Takes a DAG that the user's own Airflow has built, in place of reading its file. Airflow is not imported here."""

import ast
import inspect
import linecache
from collections import ChainMap
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from stampmill.dialects.airflow.dags.declarations import Dag, Task
from stampmill.dialects.airflow.dags.values import PLAIN, Closure, Frame, Invocation, Module, Site, Unknown
from stampmill.errors import Source

_WITHOUT_TIMES = ("Null", "Continuous", "AssetTriggered", "DatasetTriggered")
_OF_A_DAG = ("dag_id", "end_date", "catchup", "template_searchpath", "user_defined_macros", "jinja_environment_kwargs")
_OF_A_TASK = ("start_date", "end_date", "execution_delta", "execution_date_fn")


def dag_of(given: Any) -> Dag:
    place = Site(Module(Source("", given.fileloc)), ast.parse("0").body[0])
    kind, fields = type(given.timetable).__name__, inspect.getmembers(given.timetable)
    named = {name.lstrip("_").replace("expression", "cron"): value for name, value in fields}
    timetable = "@once" if kind == "OnceTimetable" else Unknown(name=kind, call=Invocation(place, [], named))
    start = given.start_date or min(filter(None, (task.start_date for task in given.tasks)), default=None)
    arguments = {name: _value(getattr(given, name)) for name in _OF_A_DAG}
    arguments["schedule"] = None if kind.startswith(_WITHOUT_TIMES) else timetable
    arguments["start_date"] = start and start.astimezone(given.timezone)
    dag = Dag(place, arguments, str(Path(given.fileloc).parent))
    for task in given.tasks:
        name, names = task.task_id, list(task.template_fields)
        values = {each: getattr(task, each, None) for each in (*names, *_OF_A_TASK)}
        values = _value(values | getattr(task, "partial_kwargs", {}) | {"params": task.params.dump()})
        dag.tasks[name] = Task(name, task.task_type, place, values, names, (*task.template_ext,))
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
    return given if isinstance(given, PLAIN) else Unknown(name=type(given).__name__)


def _function(given: FunctionType) -> Closure | None:
    """A macro is compiled from its source, which is found by its line."""
    code = given.__code__
    module = Module(Source("".join(linecache.getlines(code.co_filename)), code.co_filename))
    nodes = (each for each in ast.walk(ast.parse(module.source.text)) if isinstance(each, ast.FunctionDef | ast.Lambda))
    if len(found := [each for each in nodes if each.lineno == code.co_firstlineno]) != 1:
        return None
    outer, parameters = inspect.getclosurevars(given), inspect.signature(given).parameters
    frame = Frame(module, ChainMap(_value({**outer.globals, **outer.nonlocals}, False)))
    defaults = {name: each.default for name, each in parameters.items() if each.default is not each.empty}
    return Closure(found[0], frame, _value(defaults, False))
