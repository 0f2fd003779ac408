"""Gives references and chains their values, for one input schema."""

from __future__ import annotations

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.binding import hint_for_undefined, undefined
from stampmill.compiler.schema import TEXT, Schema
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scripts import add_trail_step, remove_dropped
from stampmill.dialects.tpt import values
from stampmill.dialects.tpt.assignments import Array, Assignment, Assignments, Concatenation
from stampmill.dialects.tpt.tokens import Token
from stampmill.dialects.tpt.values import TptValue
from stampmill.errors import Error, LimitError, Span

_NAMES_COMPARED = 1000


class Resolver:
    """Looks variables up. With no schema, it takes every name that has no value for a column of text."""

    def __init__(self, assignments: Assignments, schema: Schema | None) -> None:
        self.used: dict[str, str] = {}  # every name that was asked for, by its folded form
        self.columns: list[Node] = []
        self._assignments = assignments
        self._schema = schema
        self._values: dict[str, TptValue] = {}
        self._open: list[str] = []

    def variable(self, name: str, span: Span | None, reference: Token | None = None) -> TptValue:
        key = name.casefold()
        self.used.setdefault(key, name)
        if self._assignments.is_hidden(name):
            return TptValue("unknown", build.const(f"@{name}"))
        if key not in self._values:
            found = self._assignments.of(name)
            has_records = self._schema is None or self._schema.columns is not None
            if found and not (key in self._assignments.per_record and has_records):
                self._values[key] = self._resolve_assignment(found[0], reference)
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
        name, expression = assignment.name, assignment.value
        if isinstance(expression, TptValue):
            return expression
        if reference and name in self._open:
            circle = " -> ".join([*self._open[self._open.index(name) :], name])
            raise reference.error(f"the value of {name!r} depends on itself: {circle}")
        if len(self._open) >= limits.NESTING:
            cause = f"variables refer to variables deeper than the limit of {limits.NESTING}"
            raise LimitError(cause, assignment.span)
        self._open.append(name)
        try:
            return self.chain(expression) if isinstance(expression, Concatenation) else self._array(expression)
        except Error as error:
            raise (
                add_trail_step(error, f"in the value of {name}, used", reference.span) if reference else error
            ) from None
        finally:
            self._open.pop()

    def operand(self, token: Token) -> TptValue:
        if token.kind == "reference":
            return self.variable(token.text[1:], token.span, token)
        if token.kind == "string":
            return TptValue("string", build.const(token.text), build.const(token.content))
        if token.kind == "foreign":
            return TptValue("unknown", build.const(token.text))
        return values.from_word(token.text, token.content)

    def chain(self, chain: Concatenation, *, may_fold: bool = True) -> TptValue:
        """The value of a chain, less the gap before it."""
        operands = [self.operand(token) for token in chain.operands]
        if len(operands) == 1 and may_fold:
            return operands[0]
        for token, value in zip(chain.operands, operands, strict=True):
            if value.kind == "array":
                raise token.error(f"{token.text} is an array, which cannot be part of a || chain")
            may_fold &= token.kind in ("string", "reference") and value.kind != "unknown"
        if may_fold:
            return values.string(build.concat(value.content for value in operands))
        parts: list[Node | str] = []
        for index, token in enumerate(chain.tokens):
            parts += [remove_dropped(token.gap), token.text if index % 2 else operands[index // 2].written]
        return TptValue("unknown", build.concat(parts[1:]))

    def _array(self, array: Array) -> TptValue:
        parts: list[Node | str] = []
        for part in array.parts:
            if isinstance(part, Token):
                parts += [part.gap, part.text]
                continue
            element = self.chain(part)
            if element.kind == "array":
                raise part.tokens[0].error("an array cannot hold an array")
            parts += [part.tokens[0].gap, element.written]
        return TptValue("array", build.concat(parts[1:]))
