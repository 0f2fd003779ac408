"""The variables that a text can see, and the expansion of a text among them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from stampmill.compiler import build
from stampmill.compiler.parsed import Placeholder
from stampmill.compiler.schema import Schema
from stampmill.compiler.syntax import Syntax
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.day_steps import DayStep, find_steps_meant_as_months
from stampmill.dialects.common.expression import parse_placeholder
from stampmill.dialects.common.scope import Expansion, Scope, cause_withheld, read_at
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dataarts import DIALECT, live, simple_variables
from stampmill.dialects.dataarts.expressions import GRAMMAR, evaluate
from stampmill.dialects.dataarts.pasting import (
    PARAMETER,
    Pasted,
    find_false_macros,
)
from stampmill.errors import Error, Source, Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_MOST_FINDINGS = 20


class VariableScope(Scope):
    """A job's scope leaves as written what only a live run knows."""

    def __init__(self, settings: Settings, outer: VariableScope | None = None, *, is_in_job: bool = False) -> None:
        super().__init__(settings, outer, takes_vars=not is_in_job)
        self.is_in_job = is_in_job
        self.left_as_written: dict[str, None] = outer.left_as_written if outer else {}
        self.names_read: set[str] = set()  # of this layer's own variables

    def substitute(self, source: Source) -> Node:
        text = _Expander(self, source).expand()
        if failure := build.known_failure(text):
            raise failure
        return text

    def look_up(self, name: str, span: Span) -> Expansion | None:
        if isinstance(owner := self.owner(name), VariableScope):
            owner.names_read.add(name)
        return super().look_up(name, span)

    def note_read(self, names: Iterable[str]) -> None:
        self.names_read.update(names)
        if isinstance(self.outer, VariableScope):
            self.outer.names_read.update(names)


class _Expander:
    """Expands one text. It is the `Variables` of the text's expressions."""

    def __init__(self, scope: VariableScope, source: Source) -> None:
        self._scope = scope
        self._source = source
        self._result = scope.current
        self._day_steps: list[DayStep] = []
        self._ids_without_value: dict[str, Span] = {}

    def expand(self) -> Node:
        pasted = Pasted(self._source, self._value_to_paste, self._scope)
        parts: list[Node | str] = []
        position = 0
        while True:
            start = pasted.next_expression(position)
            for paste in pasted.pastes_within(position, start):
                text = read_at(paste.value.text, paste.span)
                self._result.placeholders.append(Placeholder(paste.span, text))
                parts += [pasted.text[position : paste.start], text]
                position = paste.end
            parts.append(pasted.text[position:start])
            if start == len(pasted.text):
                break
            syntax, position = self._parse_expression(pasted, start)
            parts.append(self._expression(syntax, pasted, start, position))
        self._result.diagnostics += (
            *find_false_macros(self._source),
            *islice(find_steps_meant_as_months(simple_variables.RULE, self._day_steps), _MOST_FINDINGS),
            *map(simple_variables.id_without_value, self._ids_without_value.values()),
        )
        return build.concat(parts, self._source.span())

    def _value_to_paste(self, span: Span) -> Expansion:
        if simple := self._simple_variable(span):
            return simple
        return self._look_up(span.text[2:-1], span)

    def _simple_variable(self, span: Span) -> Expansion | None:
        """None if the placeholder is a parameter."""
        if name := simple_variables.ID_NAMES.get(span.text):
            if not self.is_defined(name):
                self._ids_without_value.setdefault(name, span)
            return self._look_up(name, span, build.const(span.text))
        if span.text.startswith("$["):
            text, day_step = simple_variables.plan_time(span)
            self._day_steps += filter(None, [day_step])
            return Expansion(text)
        name = span.text[2:-1]
        owner = self._scope.owner(name) if span.text.endswith("}") else None
        if owner and owner.open[-1:] != [name]:
            return None
        if (date := simple_variables.service_date(span)) is None:
            if owner or PARAMETER.fullmatch(span.text):
                return None
            raise simple_variables.bad_service_date(span)
        if name in self._scope.settings.per_record:
            return Expansion(build.column(name, span, otherwise=date))
        self._result.constants.add(name)
        return Expansion(date)

    def _parse_expression(self, pasted: Pasted, start: int) -> tuple[Syntax, int]:
        try:
            return parse_placeholder(pasted.text, start, GRAMMAR, pasted.locate)
        except TemplateError as error:
            place = error.span.start if error.span else -1
            raise cause_withheld(error, [paste.value for paste in pasted.pastes if paste.span.start == place]) from None

    def _expression(self, syntax: Syntax, pasted: Pasted, start: int, end: int) -> Node:
        span = pasted.locate(start, end)
        values = [paste.value for paste in pasted.pastes_within(start + 1, end - 1)]

        def make() -> Node:
            try:
                text = evaluate(syntax, self, pasted.slots)
            except Error as error:
                raise error.at(span) from None
            return self._require_columns(text, [value.text for value in values if value.text.op is Op.COLUMN])

        text = self._scope.compute(make, span, values)
        unknown = live.as_written_if_unknown(text, span.text) if self._result.is_live else None
        if unknown:
            self._scope.left_as_written[span.text] = None
        self._result.placeholders.append(Placeholder(span, build.const(span.text) if unknown else text))
        return build.computed_from(unknown, [text]) if unknown else text

    def _require_columns(self, text: Node, columns: list[Node]) -> Node:
        """A `${name}` is put in before anything is evaluated, so it must exist even in a branch that folded away."""
        if columns:
            kept = set(postorder([text]))
            for column in columns:
                text = text if column in kept else build.select(build.is_null(column, cells_too=True), text, text)
        return text

    def _look_up(self, name: str, span: Span, default: Node | None = None, hint: str | None = None) -> Expansion:
        scope = self._scope
        if value := scope.look_up(name, span):
            return value
        hint = hint or scope.hint(name, advice=simple_variables.hint_for_name(name))
        return Expansion(scope.read(name, span, default=default, hint=hint))

    def is_defined(self, name: str) -> bool:
        return self._scope.owner(name) is not None

    def _is_live(self, name: str) -> bool:
        return self._scope.is_in_job and name.startswith(DIALECT.live_names)

    def read(self, name: str, span: Span, *, default: Node | None = None, hint: str | None = None) -> Node:
        if default is None and self._is_live(name) and not self.is_defined(name):
            self._result.names.add(name)
            self._result.is_live = True
            return live.column(name, span)
        return self._look_up(name, span, default, hint).text

    def read_chosen(self, prefix: str, key: Node, span: Span, *, hint: str | None = None) -> Node:
        if key.op is Op.FAIL:
            return key
        if key.is_const:
            return self.read(prefix + key.value, span, hint=hint)
        name = build.concat([prefix, key])
        result = build.late(_ChosenColumn(prefix, name, span, hint), name)
        for candidate in dict.fromkeys(self._scope.names()):
            if candidate.startswith(prefix):
                try:
                    value = self.read(candidate, span)
                except TemplateError as error:  # it counts only for a row that names it
                    value = build.fail(error.cause, span=error.span, hint=error.hint)
                result = build.select(build.compare("eq", name, build.const(candidate)), value, result)
        return result


@dataclass(frozen=True, eq=False)
class _ChosenColumn:
    """Builds the late tree that reads, for each row, the column whose name that row gives."""

    prefix: str
    name: Node
    span: Span
    hint: str | None

    def __call__(self, schema: Schema) -> Node:
        result = build.fail("{} is not defined", self.name, span=self.span, hint=self.hint)
        for column, kind in schema.columns or ():
            if column.startswith(self.prefix) and kind.type is not Type.ANY:
                is_named = build.compare("eq", self.name, build.const(column))
                result = build.select(is_named, build.column(column, self.span), result)
        return result
