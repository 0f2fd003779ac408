"""Maps, and the values of variables that hold lists, maps or JSON."""

from __future__ import annotations

import json
from functools import lru_cache, partial
from itertools import starmap
from typing import Any

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node, variables_in
from stampmill.dialects.common.python_values import model, names, operators
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import NOTHING, Undefined, Value
from stampmill.dialects.common.python_values.sequences import Items, Mapping, Sequence, representation
from stampmill.dialects.common.scope import labelled
from stampmill.errors import DataError, LimitError, Span, shown
from stampmill.frozen import frozen
from stampmill.ops.values import Function, Type
from stampmill.records.cells import plain

_SCALARS = {str: Type.TEXT, int: Type.INT, float: Type.DOUBLE, bool: Type.BOOL}
_STEPS_OF_AN_ENTRY = 20


def _no_key(key: Node, span: Span) -> Undefined:
    cause = f"there is no key {shown(key.value)}" if key.is_const else "there is no such key"
    return Undefined(cause, span, "give it a default with .get(key, default), or with the filter default")


@frozen(eq=False)
class Entries(Mapping):
    """A map that is known when the template is compiled."""

    keys: tuple[Node, ...] = ()
    values: tuple[Value, ...] = ()

    @property
    def length(self) -> Int:
        return Int.of(len(self.keys))

    def item(self, key: Node, span: Span) -> Value:
        budget.spend(len(self.keys), span)
        if key.is_const or not self.keys:
            place = next((index for index, own in enumerate(self.keys) if own.value == key.value), None)
            return _no_key(key, span) if place is None else self.values[place]
        index = const(-1)
        for place, own in enumerate(self.keys):
            index = build.select(model.truth(operators.compare("==", key, own, span)), const(place), index)
        return model.choose(Int(index).compare("ge", 0), Items(self.values).at(Int(index), span), _no_key(key, span))

    def text(self, span: Span) -> Node:
        pairs = zip(self.keys, self.values, strict=True)
        entries = (build.concat([representation(key, span), ": ", representation(one, span)]) for key, one in pairs)
        return build.concat(["{", Items(tuple(entries)).joined(const(", "), span), "}"], span)


def constant(given: object, span: Span, name: str | None = None, depth: int = 0) -> Value:
    """A Python value, with any lists and maps in it. `name` is that of its variable, or its path inside one."""
    budget.spend(_STEPS_OF_AN_ENTRY, span)
    if depth >= limits.NESTING:
        raise LimitError(f"the variable nests deeper than the limit of {limits.NESTING}", span)

    def inner(key: object, value: object) -> Value:
        return constant(value, span, name and f"{name}.{key}", depth + 1)

    if isinstance(given, list | tuple):
        return Items.of(tuple(starmap(inner, enumerate(given))), span, is_tuple=isinstance(given, tuple))
    if isinstance(given, dict):
        keys = (key if isinstance(key, int) else str(key) for key in given)
        return Entries(tuple(map(const, keys)), tuple(starmap(inner, given.items())))
    if name and isinstance(given, str):
        return labelled(const(str(given)), name, is_given=True, span=span)
    return NOTHING if plain(given) is None else names.constant(given, span)


@lru_cache(maxsize=8)
def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise DataError("the variable does not hold JSON", hint="read plain text with var.value") from None


def _json_kind(text: str) -> str:
    return type(_loaded(text)).__name__ if text else ""


def _scalar(wanted: type, text: str) -> Any:
    return found if type(found := _loaded(text)) is wanted else wanted()


def _json_item(text: str, key: str | int) -> str:
    """The JSON of an item, or empty text if there is none."""
    try:
        return json.dumps(_loaded(text)[key])
    except (LookupError, TypeError):
        return ""


def _json_length(text: str) -> int:
    return len(found) if isinstance(found := _loaded(text), list | dict) else 0


def _json_text(text: str) -> str:
    return str(_loaded(text))


@frozen(eq=False)
class _Json:
    """A list or a map that varies by row, held as its JSON text."""

    json: Node

    @property
    def length(self) -> Int:
        return Int(build.call(_json_length, self.json))

    def text(self, span: Span) -> Node:
        return build.call(_json_text, self.json, span=span)

    def child(self, key: Node, span: Span) -> Value:
        text = build.call(_json_item, self.json, key, span=span)
        return from_json(text, span, _no_key(key, span))


@frozen(eq=False)
class JsonMap(_Json, Mapping):
    def item(self, key: Node, span: Span) -> Value:
        return self.child(key, span)


@frozen(eq=False)
class JsonList(_Json, Sequence):
    def at(self, index: Int, span: Span) -> Value:
        return self.child(index.node, span)


def from_json(text: Node, span: Span, absent: Value | None = None) -> Value:
    """The value that a JSON text spells. If the text varies by row, so does its type."""
    if model.is_failure(text):
        return text
    if text.is_const:
        budget.spend(1, span, 16 * len(text.value))
        try:
            return constant(_loaded(text.value), span, next((one.name for one in variables_in(text)), None))
        except DataError as error:
            return build.fail(error.cause, span=span, hint=error.hint)
    kind = build.call(_json_kind, text, span=span)
    cases: dict[str, Value] = {"NoneType": NOTHING, "list": JsonList(text), "dict": JsonMap(text)}
    for wanted, type in _SCALARS.items():
        cases[wanted.__name__] = build.call(Function("json_value", partial(_scalar, wanted), type), text, span=span)
    result = absent or build.fail("the variable does not hold JSON", span=span)
    for name, value in cases.items():
        result = model.choose(build.compare("eq", kind, const(name)), value, result)
    return result
