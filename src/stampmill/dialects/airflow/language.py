"""What Jinja has beside the shared members, and its rules for attributes and items."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import ClassVar

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import filters, macros, operations, time_members
from stampmill.dialects.common.python_values import model, subscripts
from stampmill.dialects.common.python_values.calls import ANY_ARGUMENTS, Call, Language, Member, merged
from stampmill.dialects.common.python_values.members import MEMBERS, get
from stampmill.dialects.common.python_values.model import Object, Value, apply
from stampmill.dialects.common.python_values.operators import read_number
from stampmill.dialects.common.python_values.sequences import Zipped
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.errors import Span, TemplateError
from stampmill.frozen import frozen
from stampmill.ops.values import Type

# Jinja takes `map.items` for the method, and not for the key.
_DICT_METHODS = frozenset(name for name in dir(dict) if not name.startswith("_"))


@frozen(eq=False)
class Loop(Object):
    """The name `loop` in the body of a `for`."""

    description: ClassVar[str] = "the loop"
    kinds = ("loop",)
    first: Node
    last: Node
    index0: Node
    length: Node


def _map(value: Value, call: Call, arguments: tuple[Value, ...]) -> Value:
    """`map('upper')`, which takes that filter's own arguments too, or `map(attribute='name')`."""
    name = constant_text(model.text(arguments[0], call.span), "the filter to map", call.span) if arguments else ""
    if [each.text for each in call.keywords] == ["attribute"] and len(arguments) == 1:
        return apply(_mapped, operations.collection(value), partial(_attribute_of, name, call.span), call.span)
    JINJA.require("filter", name, call.span)
    each = partial(_filtered, call._replace(name=name, places=call.places[1:]), arguments[1:])
    return apply(_mapped, operations.collection(value), each, call.span)


def _mapped(value: Value, combine: Callable[[tuple[Value, ...]], Value], span: Span) -> Zipped:
    return Zipped((filters.listed(value, span),), combine)


def _attribute_of(path: str, span: Span, items: tuple[Value, ...]) -> Value:
    keys = (const(int(key) if key.isdecimal() else key) for key in path.split("."))
    return reduce(lambda value, key: subscripts.item(value, key, span), keys, items[0])


def _filtered(call: Call, arguments: tuple[Value, ...], items: tuple[Value, ...]) -> Value:
    return JINJA.call("filter", call, arguments, items[0])


_FORMAT = Member(operations.braces, ANY_ARGUMENTS)
_MAP = {"get": Member(partial(get, default=model.NOTHING), "key[, default]", is_raw=True)}
_LOOP = {
    "first": Member(lambda loop, span: loop.first, None),
    "last": Member(lambda loop, span: loop.last, None),
    "index": Member(lambda loop, span: build.arith("add", loop.index0, const(1)), None),
    "index0": Member(lambda loop, span: loop.index0, None),
    "length": Member(lambda loop, span: loop.length, None),
}


class Jinja(Language):
    functions: ClassVar = {
        "function": macros.FUNCTIONS,
        "filter": filters.FILTERS | {"map": Member(_map, ANY_ARGUMENTS)},
        "test": filters.TESTS,
    }
    members = merged(MEMBERS, time_members.MEMBERS, {"loop": _LOOP, "text": {"format": _FORMAT}, "map": _MAP})
    readers: ClassVar = {"int": read_number, "number": read_number, "map": operations.collection}
    not_keys = _DICT_METHODS

    def lacks(self, value: Value, name: str, span: Span) -> TemplateError:
        if model.has_type(value, Type.TEXT) and name in time_members.NAMES:
            return model.wrong_type(f"{name} needs a time or a date", value, span, operations.DATE_TEXT_HINT)
        return super().lacks(value, name, span)


JINJA = Jinja()
