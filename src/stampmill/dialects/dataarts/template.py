"""Expands a DataArts text: its `${name}` parameters, its simple variables and its `#{...}` expressions."""

from __future__ import annotations

from itertools import islice

from stampmill.compiler import build
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.syntax import Syntax
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.day_steps import DayStep, find_steps_meant_as_months
from stampmill.dialects.common.expression import parse_placeholder
from stampmill.dialects.common.scope import Expansion, cause_withheld, read_at, to_parsed
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dataarts import simple_variables
from stampmill.dialects.dataarts.expressions import GRAMMAR, evaluate
from stampmill.dialects.dataarts.pasting import PARAMETER, Pasted, find_false_macros
from stampmill.dialects.dataarts.variables import LiveScope, as_written_if_unknown
from stampmill.errors import Error, Source, Span, TemplateError
from stampmill.ops.table import Op

_MOST_FINDINGS = 20


def parse(source: Source, settings: Settings) -> Parsed:
    return to_parsed(VariableScope(settings).expand(source), "dataarts", settings)


class VariableScope(LiveScope):
    def substitute(self, source: Source) -> Node:
        text = _Expander(self, source).expand()
        if failure := build.known_failure(text):
            raise failure
        return text


class _Expander:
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
        if name := simple_variables.ID_NAMES.get(span.text):
            if not self._scope.owner(name):
                self._ids_without_value.setdefault(name, span)
            return self._scope.pasted(name, span, build.const(span.text))
        if span.text.startswith("$["):
            return Expansion(simple_variables.plan_time(span, self._day_steps))
        name = span.text[2:-1]
        owner = self._scope.owner(name) if span.text.endswith("}") else None
        if owner and owner.open[-1:] != [name]:
            return self._scope.pasted(name, span)
        if (date := simple_variables.service_date(span)) is None:
            if owner or PARAMETER.fullmatch(span.text):
                return self._scope.pasted(name, span)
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
                text = evaluate(syntax, self._scope, pasted.slots)
            except Error as error:
                raise error.at(span) from None
            # A `${name}` is put in before anything is evaluated, so it must exist even in a branch that folded away.
            columns = [value.text for value in values if value.text.op is Op.COLUMN]
            kept = set(postorder([text])) if columns else ()
            for column in columns:
                text = text if column in kept else build.select(build.is_null(column, cells_too=True), text, text)
            return text

        text = self._scope.compute(make, span, values)
        unknown = as_written_if_unknown(text, span.text) if self._result.is_live else None
        if unknown:
            self._scope.left_as_written[span.text] = None
        self._result.placeholders.append(Placeholder(span, build.const(span.text) if unknown else text))
        return build.computed_from(unknown, [text]) if unknown else text
