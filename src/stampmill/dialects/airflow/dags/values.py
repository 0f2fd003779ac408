"""What a DAG file's names hold. A known value is Python's own, and any other is an `Unknown`."""

from __future__ import annotations

import ast
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta, tzinfo
from functools import cached_property
from itertools import accumulate, count, takewhile
from pathlib import PurePath
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from stampmill.compiler import budget
from stampmill.compiler.tree import Node
from stampmill.errors import Source, Span

PLAIN = (str, int, float, type(None), date, timedelta, relativedelta, tzinfo, PurePath, slice)
_PRIVATE_USE, _MARKERS = 0xF0000, 0xFFFE
_LONGEST_WRITTEN, _MOST_CHOICES = 80, 100
_STRING_OR_COMMENT = re.compile(r"""(?s)#[^\n]*+|(?:\b\w{1,2})?('{3}|"{3}|'|")(?:\\.|(?!\1).)*+\1""")
_TRUTHS = {"__bool__", "__len__"}
_numbers = count()
Names = dict[Any, Any]


@dataclass(eq=False)
class Module:
    source: Source
    names: Names = field(default_factory=dict)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.source.text.split("\n")), initial=0))

    def offset(self, line: int, column: int) -> int:
        """`ast` counts columns in bytes."""
        start = self._line_starts[line - 1]
        return start + len(self.source.text[start : start + column].encode()[:column].decode(errors="ignore"))


class Site(NamedTuple):
    module: Module
    node: Any

    @property
    def span(self) -> Span:
        module, node = self
        start, end = module.offset(node.lineno, node.col_offset), module.offset(node.end_lineno, node.end_col_offset)
        return module.source.span(start, end)

    @property
    def strings(self) -> list[Span]:
        """The quoted pieces of a literal, between which there may be comments."""
        found = _STRING_OR_COMMENT.finditer(self.module.source.text, self.span.start, self.span.end)
        return [self.module.source.span(*each.span()) for each in found if each[1]]


class Invocation(NamedTuple):
    place: Site
    args: list[Any]
    kwargs: Names

    def named(self, *positional: str) -> Names:
        return dict(zip(positional, self.args, strict=False)) | self.kwargs


@dataclass(eq=False)
class Unknown:
    """A value that only running could give."""

    place: Site | None = None
    name: str = ""  # the dotted name of something from outside the repository
    call: Invocation | None = None  # if it is the result of calling that
    needs: tuple[str, ...] = ()  # the variables that it waits for
    is_unset: bool = False  # it is a variable of the environment, which `or` may give a default
    choices: tuple[Any, ...] = ()  # the values among which an unknown condition or key chooses
    clock: Site | None = None  # where it read the time of parsing
    zone: tzinfo | None = None  # of such a time
    node: Node | None = None  # a text that is known, but goes whole into a template under its variable's name

    def __str__(self) -> str:
        written = ast.unparse(self.place.node) if self.place and (self.call or not self.name) else self.name
        return written if len(written) <= _LONGEST_WRITTEN else f"{written.partition('(')[0][:_LONGEST_WRITTEN]}(...)"

    @cached_property
    def text(self) -> Text:
        """One character of private use stands for it, so that Python's own methods can work on the rest of a text."""
        budget.spend(40)
        text = Text(chr(_PRIVATE_USE + next(_numbers) % _MARKERS))
        text.holes = ((str(text), self),)
        return text


MORE: Any = Unknown(name="...")  # among a list's items or a dict's keys, it says that there may be others


class Text(str):
    """Text that remembers the literals which it was made of, and the unknown values in it with their characters."""

    literals: tuple[Site, ...] = ()
    formatted: frozenset[Site] = frozenset()  # those whose doubled braces `format` has halved
    holes: tuple[tuple[str, Unknown], ...] = ()


@dataclass(eq=False)
class Frame:
    module: Module
    names: ChainMap[str, Any]
    function: Closure | None = None
    returns: list[Any] = field(default_factory=list)


@dataclass(eq=False)
class Closure:
    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: Names
    owner: Instance | None = None  # a method's class
    bound: tuple[Instance, ...] = ()  # a method's instance

    @property
    def parameters(self) -> list[str]:
        return [each.arg for each in (*self.node.args.posonlyargs, *self.node.args.args, *self.node.args.kwonlyargs)]


@dataclass(eq=False)
class Instance:
    """A class of the repository or an instance of one; or one of Airflow's DAGs, task groups and tasks."""

    names: Names = field(default_factory=dict)
    inherited: Names = field(default_factory=dict)
    base: str = ""  # the class from outside the repository that it comes from
    fields: list[str] | None = None  # a class's annotated names, which a dataclass takes as arguments
    declared: Any = None  # its Dag, Group or Task
    lineage: Any = object  # an empty class of Python's with the same ancestry, so that Python orders the bases

    def inherited_past(self, owner: Instance) -> Names:
        """The names of the classes that follow `owner` in this one's order of bases."""
        order = [each.own for each in budget.metered(self.lineage.__mro__[-2::-1], 1)]
        later = takewhile(lambda each: each is not owner, order)
        return {name: value for each in later for name, value in each.names.items()}


class Once(list[Any]):
    """The items of a generator, or of `zip` and its like. They are known only the first time that they are read."""

    def taken(self) -> Once:
        items, self[:] = Once(self), [MORE]
        return items


def leaves(value: Any) -> Iterator[Any]:
    """All that lies in a value's lists and dicts. A text is followed by the unknown values in it."""
    pending = [value]
    while pending:
        value = pending.pop()
        budget.spend(1, characters=len(value) if isinstance(value, str) else 0)
        if isinstance(value, list | tuple | dict):
            pending += reversed(list(value.items()) if isinstance(value, dict) else value)
        else:
            yield value
            yield from (hole for _, hole in getattr(value, "holes", ()))


def is_known(value: Any) -> bool:
    return all(isinstance(leaf, PLAIN) for leaf in leaves(value))


def items_of(value: Any) -> list[Any]:
    """What a loop goes over."""
    items = value if isinstance(value, list | tuple | dict) else [MORE]
    budget.spend(len(items))
    return [MORE if type(item) is tuple and item[:1] == (MORE,) else item for item in items]


def unknown(place: Site, *operands: Any) -> Unknown:
    found = [leaf for leaf in leaves(operands) if isinstance(leaf, Unknown)]
    needs = tuple(dict.fromkeys(name for each in found for name in each.needs))
    return Unknown(place, needs=needs, clock=next((each.clock for each in found if each.clock), None))


def traced(text: str, *operands: Any, literal: Site | None = None) -> Text:
    """The text as a result of the operands."""
    result, parts = Text(text), [leaf for leaf in leaves(operands) if isinstance(leaf, Text)] if operands else []
    result.literals = tuple(dict.fromkeys(filter(None, [literal, *(each for part in parts for each in part.literals)])))
    result.formatted = frozenset().union(*(part.formatted for part in parts))
    result.holes = tuple(dict.fromkeys(hole for part in parts for hole in part.holes if hole[0] in text))
    budget.spend(len(result.literals), characters=len(text) * (1 + len(result.holes)))
    return result


def written(value: Any) -> str:
    """A name as a report gives it."""
    text = value.text if isinstance(value, Unknown) else value
    return str(text).translate({ord(marker): f"<{hole}>" for marker, hole in getattr(text, "holes", ())})


def truth(value: Any) -> bool | None:
    if isinstance(value, Unknown):
        return bool(value.node) or None
    if isinstance(value, Text) and value.holes:
        return bool(value.strip("".join(marker for marker, _ in value.holes))) or None
    if isinstance(value, Once) or (isinstance(value, Instance) and _TRUTHS & {*value.names, *value.inherited}):
        return None
    is_open = isinstance(value, list | tuple | dict) and value and all(each is MORE for each in value)
    return None if is_open else bool(value)


def one_of(place: Site, values: list[Any], cause: Any) -> Unknown:
    choices = tuple(choice for each in values for choice in getattr(each, "choices", ()) or [each])
    return replace(unknown(place, values, cause), choices=choices if len(choices) <= _MOST_CHOICES else ())


def either(place: Site, values: list[Any], *causes: Any) -> Any:
    """The value that one of several branches gave. It is known only if they agree."""
    first = values[0]
    if all(each is first for each in values) or (is_known(values) and all(each == first for each in values)):
        return first
    # One class of Airflow's has several homes, among which a file may choose by the version.
    names = {each.name.rpartition(".")[2] if isinstance(each, Unknown) and not each.call else "" for each in values}
    return first if len(names) == 1 and "" not in names else one_of(place, values, causes)
