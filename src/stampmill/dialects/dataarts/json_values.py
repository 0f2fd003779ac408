"""Lists and maps: reading and writing JSON, indexes, and paths."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NoReturn

from stampmill import limits
from stampmill.compiler import build, texts
from stampmill.compiler.budget import too_deep
from stampmill.compiler.tree import Node
from stampmill.dialects.dataarts import string_calls
from stampmill.errors import DataError, Span, TemplateError, shown
from stampmill.ops.numbers import double_text
from stampmill.ops.shortcuts import JsonPath, ScalarText
from stampmill.ops.strings import Splitting
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type, check_length

_ZERO = build.const(0)
_JSON_TYPES = frozenset([Type.BOOL, Type.INT, Type.DOUBLE, Type.TEXT, Type.OBJECT])
_STRING_OR_DOUBLE = re.compile(r'"(?:[^"\\]++|\\.)*+"|(?<![0-9])([0-9]++[.e][0-9e+-]++)')
_DOUBLE_THAT_DIFFERS = re.compile(r"[0-9]{8}\.|e[+-]|0\.000")
_PATH_STEP = re.compile(
    r"""\.(?P<key>[^.\[\]*()\s]++)|\[\s*+(?:(?P<index>-?[0-9]{1,18})|'(?P<single>[^']*+)'|"(?P<double>[^"]*+)")\s*+\]"""
)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number")


def _checked_depth(value: Any) -> Any:
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [item.values() if type(item) is dict else item for item in level if type(item) in (list, dict)]
        if not containers:
            return value
        level = [item for container in containers for item in container]
    raise too_deep("the JSON")


def parse(text: str) -> Any:
    try:
        return _checked_depth(json.loads(text, parse_constant=_refuse_constant))
    except RecursionError:
        raise too_deep("the JSON") from None
    except ValueError as error:
        raise DataError(f"{shown(text)} is not valid JSON: {error}") from None


def to_json(value: Any) -> str:
    """Writes JSON without spaces, and with doubles as Java writes them."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if not _DOUBLE_THAT_DIFFERS.search(text):
        return text
    return _STRING_OR_DOUBLE.sub(lambda token: double_text(float(token[1])) if token[1] else token[0], text)


def to_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def join(items: list[Any] | dict[str, Any], separator: str) -> str:
    if isinstance(items, dict):
        raise DataError("join takes a list, not a map")
    check_length(len(separator) * (len(items) - 1))
    return separator.join("" if item is None else to_text(item) for item in items)


def element(container: list[Any] | dict[str, Any], key: int | str) -> Any:
    if isinstance(container, dict):
        if not isinstance(key, str):
            raise DataError(f"a map is indexed by a String, not by the number {key}")
        return container.get(key)
    if isinstance(key, str):
        raise DataError(f"a list has no member {shown(key)}", hint="index it by a number: [0]")
    if not 0 <= key < len(container):
        raise DataError(f"the index {key} is out of range for a list of {len(container)}")
    return container[key]


def _path_steps(path: str, span: Span | None = None) -> tuple[int | str, ...]:
    if path == "$" or path.startswith(("$.", "$[")):
        text = path[2:] if path.startswith("$.[") else path[1:]
    else:
        text = path if path.startswith("[") else f".{path}"
    steps: list[int | str] = []
    position = 0
    while position < len(text):
        step = _PATH_STEP.match(text, position)
        if step is None:
            hint = "write members and indexes, as in tables[0].name; wildcards, slices and filters are not supported"
            raise TemplateError(f"cannot follow the JSON path {shown(path)}", span, hint=hint)
        steps.append(int(step["index"]) if step["index"] else step[str(step.lastgroup)])
        position = step.end()
    return tuple(steps)


def _json_path(text: str, path: str) -> Any:
    return _follow_steps(_path_steps(path), text)


def _follow_steps(steps: tuple[int | str, ...], text: str) -> Any:
    value = parse(text)
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and -len(value) <= step < len(value) else None
    return value


def is_empty(container: list[Any] | dict[str, Any]) -> bool:
    return not container


def are_equal(left: Any, right: Any) -> bool:
    """Compares types as well as values, since Python takes 1, 1.0 and true for equal."""
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def parse_array(text: str, what: str) -> list[Any]:
    value = parse(text)
    if not isinstance(value, list):
        raise DataError(f"{what} must be a JSON array, not {shown(text)}")
    return value


TO_JSON = replace(Function.of(to_json), takes_null=True)
TO_TEXT = replace(Function.of(to_text), shortcut=ScalarText())


def value_of(function: Function | Callable[..., Any], *arguments: Node, span: Span | None) -> Node:
    """A call that gives a JSON value, which is never a Date."""
    node = build.call(function, *arguments, span=span)
    return replace(node, held=_JSON_TYPES) if node.op is Op.CALL else node


def at_path(text: Node, path: Node, span: Span, path_span: Span) -> Node:
    """A constant path that is wrong raises at once."""
    if path.is_const and _is_native(steps := _path_steps(path.value, path_span)):
        return value_of(_path_function(steps), text, span=span)
    return value_of(_json_path, text, path, span=span)


def by_path(source: Node, keys: Sequence[Node], stepwise: Node) -> Node:
    """Gives `stepwise`, which is `source` indexed by each of `keys`, but first tries constant keys as one JSON path.

    A path gives null wherever the steps could fail, so only those rows take the steps one by one.
    """
    function = source.attribute_as(Function) if source.op is Op.CALL else None
    start = JsonPath(()) if function is Function.of(parse) else function and function.shortcut
    if not isinstance(start, JsonPath) or len(keys) > limits.NESTING or not all(key.is_const for key in keys):
        return stepwise
    if not _is_native(steps := (*start.steps, *(key.value for key in keys))):
        return stepwise
    direct = value_of(_path_function(steps), source.args[0], span=source.span)
    return build.select(build.is_null(direct, cells_too=False), stepwise, direct)


def _is_native(steps: tuple[int | str, ...]) -> bool:
    return all(type(step) is str or (type(step) is int and step >= 0) for step in steps)


@lru_cache(maxsize=256)
def _path_function(steps: tuple[int | str, ...]) -> Function:
    return Function("json_path", partial(_follow_steps, steps), Type.ANY, gives_null=True, shortcut=JsonPath(steps))


def part_of_split(container: Node, index: Node, span: Span) -> Node | None:
    """An element of a split text, found without making the list. None if the container is anything else."""
    splitting = _splitting(container)
    if splitting is None or index.type is not Type.INT:
        return None
    text, separator = container.args[:2]
    count = texts.part_count(text, separator, splitting=splitting)
    has_no_parts = build.compare("eq", text, build.EMPTY) if splitting == "exact" else build.FALSE  # unlike in Python
    count = build.select(has_no_parts, _ZERO, count)
    before_first = build.fail("the index {} is out of range for a list of {}", index, count, span=span)
    is_before_first = build.both(build.compare("ge", count, _ZERO), build.compare("lt", index, _ZERO))
    part = build.select(has_no_parts, before_first, texts.split_part(text, separator, index, span, splitting=splitting))
    return part if index.is_const and index.value >= 0 else build.select(is_before_first, before_first, part)


def _splitting(container: Node) -> Splitting | None:
    if container.op is not Op.CALL or container.attribute_as(Function).run is not string_calls.split:
        return None
    separator, most, is_whole, keeps_empty = (each.value if each.is_const else None for each in container.args[1:])
    if most is None or most > 0 or (not separator and (is_whole or keeps_empty)):
        return None
    if keeps_empty:
        return "exact" if is_whole or len(separator or "") == 1 else None
    return "merged" if is_whole else "any_of"
