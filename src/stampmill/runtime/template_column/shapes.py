"""Lets templates that differ only in their literal text share one program, which reads that text as columns.

A column of 100,000 paths has few such shapes. Templates are compared once they are bound, when the guard has seen
each one's own text.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.binding import bind
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.program import Input
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import Node, SubtreeNumbers
from stampmill.engine import EngineName
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.runtime.template_runner import Output, TemplateRunner

# These keep a stream in which every template is new in bounded memory.
_TEMPLATES_KEPT = 500_000
_SHAPES_KEPT = 10_000
_MOST_LITERALS = 64  # past that a template keeps its text, as each column costs a copy


def literal_column(number: int) -> str:
    return f"\0literal {number}"


class Shaped(NamedTuple):
    shape: Parsed
    literals: tuple[str, ...]


class Shapes:
    """Compiles each distinct text once for one input schema. `ending` is put after every result."""

    def __init__(
        self, parse: Callable[[str], Parsed], schema: Schema, escape: EscapeMode, engine: EngineName, ending: str
    ) -> None:
        self.schema = schema
        self._parse, self._escape, self._engine, self._ending = parse, escape, engine, ending
        self._templates: dict[str, Shaped] = {}
        self._shapes: dict[Hashable, Parsed] = {}
        self._runners: dict[Parsed, TemplateRunner] = {}

    def shaped(self, text: str) -> Shaped:
        found = self._templates.get(text)
        if found is None:
            found = self._split(self._parse(text))
            if len(self._templates) < _TEMPLATES_KEPT:
                self._templates[text] = found
        return found

    def shared(self, shape: Parsed) -> TemplateRunner:
        found = self._runners.get(shape) or TemplateRunner([Output(shape, "none")], self._engine)
        if len(self._runners) < _SHAPES_KEPT:
            self._runners[shape] = found
        return found

    def alone(self, text: str) -> TemplateRunner:
        """Compiles one template without sharing, so that an error can point into its own text."""
        return TemplateRunner([Output(self._parse(text), self._escape)], self._engine)

    def _split(self, parsed: Parsed) -> Shaped:
        root = bind(parsed, self.schema, self._escape)
        if failure := build.known_failure(root):
            raise failure
        parts = root.args if root.op is Op.CONCAT else (root,)
        places = [place for place, part in enumerate(parts) if part.is_const and part.value is not None]
        literals = {place: number for number, place in enumerate(places[:_MOST_LITERALS])}
        key = (tuple(literals), SubtreeNumbers([part for place, part in enumerate(parts) if place not in literals]).key)
        shape = self._shapes.get(key)
        if shape is None:
            shared = [_literal(literals[place]) if place in literals else part for place, part in enumerate(parts)]
            shape = Parsed(build.trusted(build.concat([*shared, self._ending])), parsed.dialect, parsed.zone)
            if len(self._shapes) < _SHAPES_KEPT:
                self._shapes[key] = shape
        return Shaped(shape, tuple([parts[place].value for place in literals]))


def _literal(number: int) -> Node:
    return Node(Op.INPUT, Type.TEXT, (), Input("column", literal_column(number)))
