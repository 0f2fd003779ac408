"""What Jinja has beside the shared members, and its rules for attributes and items."""

from __future__ import annotations

from typing import ClassVar

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow import filters, formatting, macros, operations, time_members
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.calls import ANY_ARGUMENTS, Language, Member, merged
from stampmill.dialects.common.python_values.members import MEMBERS
from stampmill.dialects.common.python_values.model import Object, Value, apply
from stampmill.dialects.common.python_values.operators import read_number
from stampmill.dialects.common.python_values.sequences import Mapping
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


_FORMAT = Member(formatting.braces, ANY_ARGUMENTS)
_LOOP = {
    "first": Member(lambda loop, span: loop.first, None),
    "last": Member(lambda loop, span: loop.last, None),
    "index": Member(lambda loop, span: build.arith("add", loop.index0, const(1)), None),
    "index0": Member(lambda loop, span: loop.index0, None),
    "length": Member(lambda loop, span: loop.length, None),
}


class Jinja(Language):
    functions: ClassVar = {"function": macros.FUNCTIONS, "filter": filters.FILTERS, "test": filters.TESTS}
    members = merged(MEMBERS, time_members.MEMBERS, {"loop": _LOOP, "text": {"format": _FORMAT}})
    readers: ClassVar = {"int": read_number, "number": read_number, "map": operations.collection}

    def attribute(self, value: Value, name: str, span: Span) -> Value:
        return apply(self._key_or_attribute, operations.collection(value), name, span)

    def _key_or_attribute(self, value: Value, name: str, span: Span) -> Value:
        if isinstance(value, model.Undefined):
            raise value.error()
        if isinstance(value, Mapping) and name not in _DICT_METHODS:
            return value.item(const(name), span)
        return super().attribute(value, name, span)

    def lacks(self, value: Value, name: str, span: Span) -> TemplateError:
        if model.has_type(value, Type.TEXT) and name in time_members.NAMES:
            return model.wrong_type(f"{name} needs a time or a date", value, span, operations.DATE_TEXT_HINT)
        return super().lacks(value, name, span)


JINJA = Jinja()
