"""The variables that a text can see, and the expansion of a text among them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.binding import hint_for_undefined
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.parsed import Origin, Parsed, Placeholder
from stampmill.compiler.schema import Schema
from stampmill.compiler.syntax import Name, Syntax
from stampmill.compiler.tree import Node, postorder, preorder
from stampmill.dialects.common.day_steps import DayStep, find_steps_meant_as_months
from stampmill.dialects.common.expression import parse_placeholder
from stampmill.dialects.common.settings import FROM_VARS, Settings, as_text
from stampmill.dialects.dataarts import DIALECT, live, simple_variables
from stampmill.dialects.dataarts.expressions import GRAMMAR, evaluate
from stampmill.dialects.dataarts.pasting import (
    OPAQUE,
    PARAMETER,
    Pasted,
    PastedValue,
    find_false_macros,
    names_in,
    passwords_in,
)
from stampmill.errors import Error, LimitError, Source, Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.redaction import MASK, is_secret

_MASKED = build.const(MASK)
_WITHHELD = "the expression is wrong; it reads a secret, so the reason is withheld"
_WITHHELD_HINT = "show_secrets (--show-secrets) gives the reason"
_HINTS_SOUGHT, _NAMES_TRIED = 20, 200
_MOST_FINDINGS = 20


class VariableDefinition(NamedTuple):
    """A name's value as it is written. It is a secret if its source is."""

    name: str
    source: Source
    origin: str
    overrode: tuple[str, ...] = ()


def from_vars(settings: Settings) -> dict[str, VariableDefinition]:
    return {
        name: VariableDefinition(
            name, Source(as_text(name, value), f"the variable {name}", secret=is_secret(name)), FROM_VARS
        )
        for name, value in settings.vars.items()
    }


@dataclass(eq=False)
class ExpandedText:
    """A text with its macros expanded. `is_secret` says that some of it derives from a secret."""

    text: Node
    is_secret: bool = False
    placeholders: list[Placeholder] = field(default_factory=list)
    reads: dict[ExpandedText, None] = field(default_factory=dict)
    diagnostics: tuple[Finding, ...] = ()
    definition: VariableDefinition | None = None  # of the variable whose value this is
    depth: int = 0
    names: set[str] = field(default_factory=set)  # that the text itself reads
    service_dates: set[str] = field(default_factory=set)  # such as mm, which a column of that name contradicts
    is_live: bool = False  # some of it stays as written, unless the records give what only a live run knows


class VariableScope:
    """Definitions, each expanded once, when it is first read. Other names are `outer`'s, or else columns.

    A job's scope puts a mask for each secret, and leaves as written what only a live run knows. Any other only keeps
    secrets out of errors and explanations.
    """

    def __init__(
        self,
        definitions: Mapping[str, VariableDefinition],
        settings: Settings,
        *,
        is_in_job: bool,
        outer: VariableScope | None = None,
    ) -> None:
        self.definitions = definitions
        self.settings = settings
        self.is_in_job = is_in_job
        self.masks_secrets = is_in_job and not settings.show_secrets
        self.left_as_written: dict[str, None] = outer.left_as_written if outer else {}
        self.names_read: set[str] = set()
        self._outer = outer
        self._values: dict[str, ExpandedText] = {}
        self._open: list[str] = []
        self._hints: dict[str, str | None] = {}

    def inner(self, definitions: Mapping[str, VariableDefinition]) -> VariableScope:
        return VariableScope(definitions, self.settings, is_in_job=self.is_in_job, outer=self)

    def names(self) -> list[str]:
        return [*self.definitions, *(self._outer.names() if self._outer else ())]

    def owner(self, name: str) -> VariableScope | None:
        """The scope that defines a name. In an inner scope, `day=${day}` hands the outer value on."""
        if name in self.definitions and not (self._outer and self.is_expanding(name)):
            return self
        return self._outer and self._outer.owner(name)

    def is_expanding(self, name: str) -> bool:
        """Whether the text at hand is the value of that name."""
        return self._open[-1:] == [name]

    def hint_for(self, name: str) -> str | None:
        """Suggests a fix for an undefined name. Only the first few names get one, since the search is slow."""
        if name not in self._hints and len(self._hints) < _HINTS_SOUGHT:
            known = set(self.names()[:_NAMES_TRIED]) - {name}
            self._hints[name] = hint_for_undefined(name, known, simple_variables.hint_for_name(name))
        return self._hints.get(name)

    def value(self, name: str, span: Span) -> ExpandedText:
        """The value of one of this scope's own definitions."""
        if name not in self._values:
            if name in self._open:
                cycle = " -> ".join([*self._open[self._open.index(name) :], name])
                raise TemplateError(f"the parameters refer to one another in a cycle: {cycle}", span)
            if len(self._open) >= limits.NESTING:
                raise _too_deep(span)
            self._open.append(name)
            try:
                self._values[name] = self._expand_definition(self.definitions[name], span)
            finally:
                self._open.pop()
        return self._values[name]

    def _expand_definition(self, definition: VariableDefinition, span: Span) -> ExpandedText:
        value = self.expand(definition.source)
        value.depth = 1 + max((read.depth for read in value.reads), default=0)
        if value.depth > limits.NESTING:
            raise _too_deep(span)
        value.definition = definition
        if definition.name in self.settings.per_record and not (value.is_secret and self.masks_secrets):
            value.text = build.column(definition.name, span, otherwise=value.text)
        return value

    def note_unread(self, source: Source) -> None:
        """Counts every word of a text that is not expanded as read, since any of them may be a name."""
        self.note_read({*re.findall(r"[\w.-]+", source.text), *re.findall(r"\w+", source.text)})

    def note_read(self, names: set[str]) -> None:
        for scope in filter(None, (self, self._outer)):
            scope.names_read |= names

    def expand(self, source: Source) -> ExpandedText:
        is_hidden = source.secret and not self.settings.show_secrets
        if is_hidden and self.masks_secrets:
            self.note_unread(source)
            return ExpandedText(_MASKED, is_secret=True, names=names_in(source.text))
        try:
            expansion = _Expander(self, source, is_hidden).expand()
        except RecursionError:  # deep expressions inside deep parameters, each within its limit
            raise _too_deep(source.span(0, 0)) from None
        if self.masks_secrets and MASK in source.text:  # the stars may be the author's own, as in a comment
            expansion.is_secret |= source.text == MASK or bool(passwords_in(source.text))
        if failure := build.known_failure(expansion.text):
            raise failure
        return expansion

    def to_template(self, expansion: ExpandedText) -> Parsed:
        reached = preorder([expansion], lambda value: value.reads)
        origins = [
            self._origin(definition)
            for value in reached
            if (definition := value.definition) and definition.name not in self.settings.per_record
        ]
        return Parsed(
            expansion.text,
            "dataarts",
            self.settings.zone,
            frozenset(origin.name for origin in origins).union(*(value.service_dates for value in reached)),
            placeholders=tuple(expansion.placeholders),
            origins=tuple(origins),
            diagnostics=tuple(diagnostic for value in reached for diagnostic in value.diagnostics),
            names_read=frozenset().union(*(value.names for value in reached)),
        )

    def _origin(self, definition: VariableDefinition) -> Origin:
        name, source, origin, overrode = definition
        return Origin(name, MASK if source.secret and not self.settings.show_secrets else source.text, origin, overrode)


def _too_deep(span: Span) -> LimitError:
    return LimitError(f"the parameters are nested deeper than the limit of {limits.NESTING}", span)


class _Expander:
    """Expands one text. It is the `Variables` of the text's expressions."""

    def __init__(self, scope: VariableScope, source: Source, is_secret: bool) -> None:
        self._scope = scope
        self._source = source
        self._is_secret_text = is_secret
        self._result = ExpandedText(build.EMPTY, is_secret, diagnostics=tuple(find_false_macros(source)))
        self._has_read_secret = False  # in the expression at hand
        self._parameters: set[Span] = set()  # the pastes that are not simple variables
        self._day_steps: list[DayStep] = []
        self._ids_without_value: dict[str, Span] = {}

    def expand(self) -> ExpandedText:
        whole = self._source.span()
        pasted = Pasted(self._source, self._value_to_paste, masks_secrets=self._scope.masks_secrets)
        parts: list[Node | str] = []
        position = 0
        while True:
            start = pasted.next_expression(position)
            for paste in pasted.pastes_within(position, start):
                name = Name(paste.span.text[2:-1], paste.span) if paste.span in self._parameters else None
                parts += [
                    pasted.text[position : paste.start],
                    self._add_placeholder(Placeholder(paste.span, paste.value.text, name), paste.value.is_secret),
                ]
                position = paste.end
            parts.append(pasted.text[position:start])
            if start == len(pasted.text):
                break
            syntax, position = self._parse_expression(pasted, start)
            text = self._evaluate(syntax, pasted, start, position)
            parts.append(self._add_expression(Placeholder(pasted.locate(start, position), text, syntax)))
        self._result.text = build.concat(parts, whole)
        if not self._is_secret_text:
            self._result.diagnostics += (
                *islice(find_steps_meant_as_months(simple_variables.RULE, self._day_steps), _MOST_FINDINGS),
                *map(simple_variables.id_without_value, self._ids_without_value.values()),
            )
        return self._result

    def _value_to_paste(self, span: Span) -> PastedValue:
        try:
            if simple := self._simple_variable(span):
                return simple
        except TemplateError as error:
            raise (self._withhold_cause(error) if self._is_secret_text else error) from None
        self._parameters.add(span)
        return self._look_up(span.text[2:-1], span)

    def _simple_variable(self, span: Span) -> PastedValue | None:
        """None if the placeholder is a parameter."""
        if name := simple_variables.ID_NAMES.get(span.text):
            if not self.is_defined(name):
                self._ids_without_value.setdefault(name, span)
            return self._look_up(name, span, build.const(span.text))
        if span.text.startswith("$["):
            text, day_step = simple_variables.plan_time(span)
            self._day_steps += filter(None, [day_step])
            return PastedValue(text)
        name = span.text[2:-1]
        owner = self._scope.owner(name) if span.text.endswith("}") else None
        if owner and not owner.is_expanding(name):
            return None
        if (date := simple_variables.service_date(span)) is None:
            if owner or PARAMETER.fullmatch(span.text):
                return None
            raise simple_variables.bad_service_date(span)
        if name in self._scope.settings.per_record:
            return PastedValue(build.column(name, span, otherwise=date))
        self._result.service_dates.add(name)
        return PastedValue(date)

    def _add_expression(self, placeholder: Placeholder) -> Node:
        written = placeholder.span.text
        text = live.as_written_if_unknown(placeholder.text, written) if self._result.is_live else None
        if text is None:
            return self._add_placeholder(placeholder, self._has_read_secret)
        self._scope.left_as_written[written] = None
        self._add_placeholder(placeholder._replace(text=build.const(written)), self._has_read_secret)
        return text

    def _add_placeholder(self, placeholder: Placeholder, is_secret: bool) -> Node:
        span, text, _ = placeholder
        if is_secret:  # a secret's value may have been pasted into the syntax
            placeholder = Placeholder(span, text if self._scope.masks_secrets else _MASKED)
        self._result.placeholders.append(placeholder)
        self._result.is_secret |= is_secret
        return text

    def _parse_expression(self, pasted: Pasted, start: int) -> tuple[Syntax, int]:
        try:
            return parse_placeholder(pasted.text, start, GRAMMAR, pasted.locate)
        except TemplateError as error:
            place = error.span.start if error.span else -1
            is_in_secret = any(paste.value.is_secret and paste.span.start == place for paste in pasted.pastes)
            raise self._withhold_cause(error) if is_in_secret or self._is_secret_text else error from None

    def _evaluate(self, syntax: Syntax, pasted: Pasted, start: int, end: int) -> Node:
        span = pasted.locate(start, end)
        pastes = pasted.pastes_within(start + 1, end - 1)
        self._has_read_secret = self._is_secret_text or any(paste.value.is_secret for paste in pastes)
        try:
            text = evaluate(syntax, self, pasted.slots)
        except Error as error:
            raise (self._withhold_cause(error) if self._has_read_secret else error).at(span) from None
        text = self._require_columns(text, [paste.value.text for paste in pastes if paste.value.text.op is Op.COLUMN])
        if not self._has_read_secret:
            return text
        if self._scope.masks_secrets:
            return _MASKED
        return build.select(build.succeeds(text), text, build.fail(_WITHHELD, span=span, hint=_WITHHELD_HINT))

    def _require_columns(self, text: Node, columns: list[Node]) -> Node:
        """A `${name}` is put in before anything is evaluated, so it must exist even in a branch that folded away."""
        if columns:
            kept = set(postorder([text]))
            for column in columns:
                text = text if column in kept else build.select(build.is_null(column, cells_too=True), text, text)
        return text

    def _withhold_cause(self, error: Error) -> Error:
        can_quote = not self._scope.masks_secrets and not isinstance(error, LimitError)
        return error.but(cause=_WITHHELD, hint=_WITHHELD_HINT) if can_quote else error

    def _look_up(self, name: str, span: Span, default: Node | None = None, hint: str | None = None) -> PastedValue:
        """A name's text, and whether it derives from a secret."""
        scope = self._scope
        owner = scope.owner(name)
        self._result.names.add(name)
        if owner is None:
            hint = hint or scope.hint_for(name)
            return PastedValue(build.column(name, span, otherwise=default, optional=default is not None, hint=hint))
        owner.names_read.add(name)
        value = owner.value(name, span)
        self._result.reads[value] = None
        self._result.is_live |= value.is_live
        return PastedValue(value.text, value.is_secret)

    def is_defined(self, name: str) -> bool:
        return self._scope.owner(name) is not None

    def _is_live(self, name: str) -> bool:
        return self._scope.is_in_job and name.startswith(DIALECT.live_names)

    def read(self, name: str, span: Span, *, default: Node | None = None, hint: str | None = None) -> Node:
        if default is None and self._is_live(name) and not self.is_defined(name):
            self._result.names.add(name)
            self._result.is_live = True
            return live.column(name, span)
        text, is_secret = self._look_up(name, span, default, hint)
        self._has_read_secret |= is_secret
        return OPAQUE if is_secret and self._scope.masks_secrets else text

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
