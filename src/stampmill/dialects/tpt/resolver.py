"""Gives references and chains their values, for one input schema."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from stampmill.compiler import build
from stampmill.compiler.binding import hint_for_undefined, undefined
from stampmill.compiler.schema import TEXT, Schema
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Scope, labelled
from stampmill.dialects.common.scripts import add_trail_step
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.tpt import values
from stampmill.dialects.tpt.assignments import SCRIPT, Assignment, Assignments
from stampmill.dialects.tpt.tokens import Token
from stampmill.dialects.tpt.values import TptValue
from stampmill.errors import Error, Span

_NAMES_COMPARED = 1000


class Resolver:
    """Looks variables up. With no schema, it takes every name that has no value for a column of text."""

    def __init__(self, assignments: Assignments, schema: Schema | None) -> None:
        self.used: dict[str, str] = {}  # every name that was asked for, by its folded form
        self.columns: list[Node] = []
        self._assignments = assignments
        self._schema = schema
        self._values: dict[str, TptValue] = {}
        self._scope = Scope(Settings())

    def variable(self, name: str, span: Span | None, reference: Token | None = None) -> TptValue:
        key = name.casefold()
        self.used.setdefault(key, name)
        if self._assignments.is_hidden(name):
            return TptValue("unknown", build.const(f"@{name}"))
        if key not in self._values:
            found = self._assignments.of(name)
            has_records = self._schema is None or self._schema.columns is not None
            if found and not (key in self._assignments.per_record and has_records):
                value = self._resolve_assignment(found[0], reference)
                if value.kind == "string" and value.content.is_const and not value.content.value.strip():
                    is_given = found[0].source != SCRIPT
                    value = values.string(labelled(value.content, found[0].name, is_given=is_given, span=span))
                self._values[key] = value
            else:
                self._values[key] = self._column(name, span, reference)
        return self._values[key]

    def _column(self, name: str, span: Span | None, reference: Token | None) -> TptValue:
        cell = build.column(name, span, ignore_case=True)
        self.columns.append(cell)
        if self._schema is None:
            return values.of_column(cell, TEXT)
        if found := self._schema.find(name, ignore_case=True, span=span):
            return values.of_column(cell, found[1])
        known = [assignment.name for assignment in self._assignments if assignment.name.casefold() != name.casefold()]
        error = undefined(name, self._schema, span, hint_for_undefined(name, known[:_NAMES_COMPARED]))
        raise error.but(trail=reference.steps if reference else ())

    def _resolve_assignment(self, assignment: Assignment, reference: Token | None) -> TptValue:
        name, _, tokens, _, value = assignment
        if value:
            return value
        with self._scope.opening(name, reference.span if reference else assignment.span):
            try:
                return self._array(tokens) if tokens[0].text == "[" else self.chain(tokens)
            except Error as error:
                step = f"in the value of {name}, used"
                raise (add_trail_step(error, step, reference.span) if reference else error) from None

    def operand(self, token: Token) -> TptValue:
        if token.kind == "reference":
            return self.variable(token.text[1:], token.span, token)
        if token.kind == "string":
            return TptValue("string", build.const(token.text), build.const(token.content))
        if token.kind == "foreign":
            return TptValue("unknown", build.const(token.text))
        return values.from_word(token.text, token.content)

    def chain(self, tokens: Sequence[Token], *, may_fold: bool = True) -> TptValue:
        """The value of a chain, less the gap before it."""
        operands = [self.operand(token) for token in tokens[::2]]
        if len(operands) == 1 and may_fold:
            return operands[0]
        for token, value in zip(tokens[::2], operands, strict=True):
            if value.kind == "array":
                raise token.error(f"{token.text} is an array, which cannot be part of a || chain")
            may_fold &= token.kind in ("string", "reference") and value.kind != "unknown"
        if may_fold:
            return values.string(build.concat(value.content for value in operands))
        parts: list[Node | str] = []
        for index, token in enumerate(tokens):
            parts += [token.gap, token.text if index % 2 else operands[index // 2].written]
        return TptValue("unknown", build.concat(parts[1:]))

    def _array(self, tokens: Sequence[Token]) -> TptValue:
        parts: list[Node | str] = []
        for is_mark, (first, *rest) in groupby(tokens, key=lambda token: token.text in ("[", ",", "]")):
            if is_mark:
                parts += (text for token in (first, *rest) for text in (token.gap, token.text))
            elif (element := self.chain([first, *rest])).kind == "array":
                raise first.error("an array cannot hold an array")
            else:
                parts += [first.gap, element.written]
        return TptValue("array", build.concat(parts[1:]))
