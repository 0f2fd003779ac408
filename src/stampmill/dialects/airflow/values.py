"""Jinja's None and its undefined values, and the passing of arguments to a function."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.integers import Int
from stampmill.dialects.common.python_values import model, writing
from stampmill.dialects.common.python_values.model import Object, Value
from stampmill.errors import Span, TemplateError, shown, suggest
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_MOST_BRANCHES = 4  # levels of a choice among constant texts that are compiled one by one
DATE_TEXT_HINT = "ds and ts are text: start from logical_date, or use macros.ds_add or macros.ds_format"
LIST_HINT = """split the text, as in params.tables.split(','), or give a list, as in -D 'tables=["a", "b"]'"""


@dataclass(frozen=True, eq=False)
class Nothing(Object):
    """None. It is not the compiler's null, which would pass through `+` and the like, where Python fails."""

    description: ClassVar[str] = "None"

    def text(self, span: Span) -> Node:
        return const("None")

    def is_none(self) -> Node:
        return build.TRUE

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        return equality(symbol, model.is_none(other))


@dataclass(frozen=True, eq=False)
class Undefined(Object):
    """A name or a key that has no value. Only `default` and `is defined` can take it."""

    description: ClassVar[str] = "an undefined value"
    cause: str
    span: Span
    hint: str | None = None

    def error(self) -> TemplateError:
        return TemplateError(self.cause, self.span, hint=self.hint)

    def text(self, span: Span) -> Node:
        raise self.error()

    def truth(self) -> Node:
        raise self.error()

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        raise self.error()


@dataclass(frozen=True, eq=False)
class Omitted(Undefined):
    """What an inline `if` with no `else` gives. It is written as nothing, and is false."""

    def text(self, span: Span) -> Node:
        return build.EMPTY

    def truth(self) -> Node:
        return build.FALSE


NOTHING = Nothing()


def equality(symbol: str, are_equal: Node) -> Node | None:
    """The result of `==` or `!=`, and None for any other operator."""
    return are_equal if symbol == "==" else build.negation(are_equal) if symbol == "!=" else None


def wrong_type(rule: str, value: Value, span: Span, hint: str | None = None) -> TemplateError:
    if isinstance(value, Undefined):
        return value.error()
    return TemplateError(f"{rule}, not {model.describe(value)}", span, hint=hint)


def as_text(value: Value, span: Span) -> Node:
    """What `str` gives."""
    return writing.text_of(value, span)


def _required(value: Value, wanted: Type, span: Span) -> Value:
    found = model.as_number(value, span) if wanted is Type.INT else value
    if model.has_type(found, wanted):
        return found
    rule, convert = ("an integer", "int") if wanted is Type.INT else ("text", "string")
    raise wrong_type(
        f"{rule} must stand here", value, span, f"convert it with the filter {convert}, as in x | {convert}"
    )


def integer(value: Value, span: Span) -> Int:
    return Int(model.settled(model.apply(_required, value, Type.INT, span), Type.INT, span), span)


def text(value: Value, span: Span) -> Node:
    return model.settled(model.apply(_required, value, Type.TEXT, span), Type.TEXT, span)


def for_each_text(node: Node, case: Callable[[Node], Node], depth: int = _MOST_BRANCHES) -> Node:
    """`case` of a text. A choice among texts is taken apart, so that each constant one is seen as such."""
    if node.op is not Op.SELECT or not depth:
        return case(node)
    condition, *branches = node.args
    return build.select(condition, *(for_each_text(branch, case, depth - 1) for branch in branches))


def not_offered(what: str, name: str, offered: Iterable[str], span: Span) -> TemplateError:
    """`what` is a phrase such as "a filter"."""
    names = list(offered)
    hint = suggest(name, names, f"the supported ones are {', '.join(names)}") if names else None
    return TemplateError(f"{shown(name)} is not supported as {what}", span, hint=hint)


class Callee(NamedTuple):
    """A function, a method or a filter. `run` takes the subject, if any, then the span, then arguments by name."""

    run: Callable[..., Value]
    parameters: str = ""
    required: int = 0


class Call(NamedTuple):
    """A call as it is written. `keywords` name its last arguments."""

    name: str
    keywords: tuple[str, ...]
    span: Span

    def bind(self, callee: Callee, values: tuple[Value, ...]) -> dict[str, Value]:
        parameters, count = callee.parameters.split(), len(values) - len(self.keywords)
        hint = f"it takes {', '.join(parameters) or 'no arguments'}"
        if count > len(parameters):
            raise TemplateError(f"{self.name} is given too many arguments", self.span, hint=hint)
        given = dict(zip(parameters, values[:count], strict=False))
        for keyword, value in zip(self.keywords, values[count:], strict=True):
            if keyword not in parameters or keyword in given:
                fault = "is given twice" if keyword in given else "is not supported"
                raise TemplateError(f"the argument {shown(keyword)} of {self.name} {fault}", self.span, hint=hint)
            given[keyword] = value
        if absent := [name for name in parameters[: callee.required] if name not in given]:
            raise TemplateError(f"{self.name} needs the argument {absent[0]}", self.span, hint=hint)
        return given
