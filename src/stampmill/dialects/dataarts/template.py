"""Expands a DataArts text: its `${name}` parameters, its simple variables and its `#{...}` expressions."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import islice

from stampmill.compiler import build
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.syntax import Syntax
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.expression import SLOT, parse_placeholder
from stampmill.dialects.common.macros import DayStep, find_steps_meant_as_months
from stampmill.dialects.common.pasting import PastedText
from stampmill.dialects.common.scope import Expansion, Scope, read_at, to_parsed, withheld
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dataarts import simple_variables
from stampmill.dialects.dataarts.expressions import GRAMMAR, evaluate
from stampmill.dialects.dataarts.variables import LiveScope, as_written_if_unknown
from stampmill.errors import Error, Source, Span, TemplateError
from stampmill.ops.table import Op

_MOST_FINDINGS = 20
SPACED_PARAMETER = Rule("spaced-parameter")
PARAMETER = re.compile(r"\$\{([\w.-]++)\}")
_UNCLOSED = re.compile(r"""\$\{[\w.-]++(?=['"]|[^{}\n]*+(?:\n|\Z))""")
_PASTED = re.compile(f"{PARAMETER.pattern}|{simple_variables.OPENING_REGEX}")
_OF_DATAWORKS = "is a variable of Alibaba DataWorks, and DataArts leaves it as it is"
_SPACED = "has a space inside its braces, so it is no parameter, and is left as it is"
# Text that looks like a macro but is not one. Each kind is reported once.
_FALSE_MACROS = (
    (r"\$bizdate\b", simple_variables.RULE, _OF_DATAWORKS, "write ${yyyymmdd}"),
    (r"\$cyctime\b", simple_variables.RULE, _OF_DATAWORKS, "write $[yyyymmddhh24miss]"),
    (r"\$\{(?=[ \t]|[\w.-]++[ \t])[ \t]*+[\w.-]++[ \t]*+\}", SPACED_PARAMETER, _SPACED, "remove the spaces"),
)
_IN_A_STRING = re.compile(r"""#\{(?:\$\{[\w.-]++\}|[^'"}]|"[^"]*+"|'[^']*+')*+(?:"[^"]*+|'[^']*+)""")
_LONGEST_LEAD = 1000


def parse(source: Source, settings: Settings) -> Parsed:
    return to_parsed(VariableScope(settings).expand(source), "dataarts", settings)


class VariableScope(LiveScope):
    def substitute(self, source: Source) -> Node:
        return build.unless_failing(_Expander(self, source).expand())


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
        for regex, rule, fault, fix in _FALSE_MACROS:
            if found := re.search(regex, self._source.text):
                self._result.diagnostics.append(Finding(rule, f"this {fault}", self._source.span(*found.span()), fix))
        self._result.diagnostics += (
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
            is_in_secret = any(paste.value.is_secret for paste in pasted.pastes if paste.span.start == place)
            raise (withheld(error) if is_in_secret else error) from None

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
                text = text if column in kept else build.evaluate_before(column, text)
            return text

        text = self._scope.compute(make, span, values)
        unknown = as_written_if_unknown(text, span.text) if self._result.is_live else None
        if unknown:
            self._scope.left_as_written[span.text] = None
        self._result.placeholders.append(Placeholder(span, build.const(span.text) if unknown else text))
        return build.computed_from(unknown, [text]) if unknown else text


class Pasted(PastedText[Expansion]):
    """A constant is put in as text. A value that varies by row leaves a slot, and so is never read as code."""

    def __init__(self, source: Source, value_of: Callable[[Span], Expansion], scope: Scope) -> None:
        """`value_of` reads a parameter or a simple variable."""
        build.check_pieces(source.text.count("#{") + source.text.count("${"), source.span(0, 0))
        if unclosed := _UNCLOSED.search(source.text):
            raise TemplateError("the parameter is never closed", source.span(*unclosed.span()), hint="end it with }")
        self._scope = scope
        spans = (source.span(*match.span()) for match in _PASTED.finditer(source.text))
        values = ((span, value_of(span)) for span in spans)
        super().__init__(source, ((span, value, self._text_of(value, span)) for span, value in values))
        self._slots = [paste for paste in self.pastes if self.text.startswith(SLOT, paste.start, paste.end)]

    def _text_of(self, value: Expansion, span: Span) -> str:
        is_known = value.text.is_const and value.text.value is not None and not self._scope.is_opaque(value)
        return str(value.text.value) if is_known and not self._must_be_traced(value.text, span) else SLOT

    def _must_be_traced(self, text: Node, span: Span) -> bool:
        """In an expression's string, a slot means the same as the text, and lets the guard see a blank variable."""
        if not build.has_blank(text):
            return False
        start = self.source.text.rfind("#{", max(0, span.start - _LONGEST_LEAD), span.start)
        return start >= 0 and bool(_IN_A_STRING.fullmatch(self.source.text, start, span.start))

    def slots(self, position: int, count: int) -> list[Node]:
        first = bisect_left(self._slots, position, key=lambda slot: slot.start)
        return [slot.value.text for slot in self._slots[first : first + count]]

    def next_expression(self, position: int) -> int:
        """Finds the next `#{` that is not inside a pasted value. Without one, it gives the length of the text."""
        while (position := self.text.find("#{", position)) >= 0:
            if self.locate(position, position + 2).text == "#{":
                return position
            paste = self.last_paste_from(position + 1)
            position = max(position + 1, paste.end if paste else 0)
        return len(self.text)
