"""Puts in each `${name}`: a variable, a system parameter, or else a column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, islice

from stampmill import limits
from stampmill.compiler import budget, build, dates
from stampmill.compiler.binding import hint_for_undefined
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.parsed import Origin
from stampmill.compiler.tree import Node
from stampmill.dialects.common.pasting import PastedText
from stampmill.dialects.common.settings import FROM_VARS, Settings, as_text
from stampmill.dialects.dolphinscheduler.values import Value
from stampmill.errors import Error, LimitError, Source, Span, TemplateError, warn
from stampmill.ops.values import checked_text
from stampmill.redaction import is_secret
from stampmill.time.patterns.java_time import JAVA_TIME

_DATETIME = "system.datetime"
# Each system parameter's pattern, and its distance from the run in calendar days.
_SYSTEM = {"system.biz.date": ("yyyyMMdd", -1), "system.biz.curdate": ("yyyyMMdd", 0), _DATETIME: ("yyyyMMddHHmmss", 0)}
_NAME_CHARACTERS = re.compile(r"[\w.-]*+")
_SHELL_NAME = re.compile(r"[A-Z_][A-Z0-9_]*+|[0-9]")
# Only the start of a command assigns, so quoted text and comments are passed over.
_ASSIGNMENT = re.compile(
    r"""(?:^|[;&|]|\b(?:then|do|else|while)[ \t]|\{[ \t])[ \t]*+
    (?: (?:(?:export|local|readonly|declare|typeset)[ \t]++(?:-\w++[ \t]++)*+)?
        (?P<name>(?!IFS=)\w++)=(?![^\n;]{0,200}?\$\{(?P=name)\})  # `dt=${dt}` needs a value from elsewhere
      | for[ \t]++(?P<loop>\w++)[ \t]++in\b
      | for[ \t]*+\(\([ \t]*+(?P<counter>\w++)
      | (?:IFS=\S*+[ \t]++)?read[ \t]++(?:-\w++[ \t]++)*+(?P<read>[\w \t]++)
    ) | \\. | '[^']*+' | "(?:[^"\\]|\\[\s\S])*+" | (?<!\S)\#.*+""",
    re.MULTILINE | re.VERBOSE,
)
_HINTS_SOUGHT, _NAMES_TRIED = 20, 200
_STEPS_OF_A_PARAMETER = 10


class Parameters:
    """The parameters that one template reads. Each value is pasted once, when it is first read."""

    def __init__(self, script: Source, settings: Settings, work_out: Callable[[Value], Node]) -> None:
        """`work_out` gives a value's final text, which stands in for a `per_record` column."""
        self._script, self._settings, self._work_out = script, settings, work_out
        self._values: dict[str, Value] = {}
        self._open: list[str] = []
        self._hints: dict[str, str | None] = {}
        self.names_read: set[str] = set()
        self.origins: list[Origin] = []
        self.diagnostics: list[Finding] = []

    @property
    def defined(self) -> frozenset[str]:
        return frozenset(self._values) - self._settings.per_record

    @cached_property
    def _assigned(self) -> set[str]:
        """The shell's own variables, which the script gives a value."""
        found = _ASSIGNMENT.finditer(self._script.text)
        return {name for one in found if one.lastgroup for name in one[one.lastgroup].split()}

    def paste_into(self, source: Source) -> Value:
        try:
            checked_text(source.text)
        except Error as error:
            raise error.at(source.span(0, 0)) from None
        pasted = PastedText(source, ((span, value, value.text) for span, value in self._read_all(source)))
        values = [paste.value for paste in pasted.pastes]
        slot_count = sum(len(value.slots) for value in values)
        build.check_pieces(slot_count, source.span(0, 0))
        budget.spend(0, characters=slot_count)
        return Value(
            pasted.text,
            list(chain.from_iterable(value.slots for value in values)),
            pasted,
            source.secret or any(value.is_secret for value in values),
            1 + max((value.depth for value in values), default=0),
        )

    def _read_all(self, source: Source) -> Iterator[tuple[Span, Value]]:
        scanner, position = _Scanner(source), 0
        while (start := source.text.find("${", position)) >= 0:
            budget.spend(_STEPS_OF_A_PARAMETER, source.span(start, start + 2))
            if found := scanner.parameter(start):
                yield found.span, self._read(found)
            position = found.span.end if found else scanner.end_of_literal(start)

    def _read(self, parameter: _Parameter) -> Value:
        span = parameter.span
        parts = [Value(part) if isinstance(part, str) else self._read(part) for part in parameter.parts]
        if any(part.slots for part in parts):
            hint = "give the inner name a value with vars (-D)"
            raise TemplateError("a parameter's name cannot vary from row to row", span, hint=hint)
        if any(part.is_secret for part in parts):
            hint = "show_secrets (--show-secrets) allows it"
            raise TemplateError("a parameter's name cannot be made of a secret", span, hint=hint)
        budget.spend(0, span, sum(len(part.text) for part in parts))
        name = "".join(part.text for part in parts)
        self.names_read.add(name)
        if name not in self._settings.vars and name not in _SYSTEM:
            if name in self._assigned:
                return Value.of_node(build.column(name, span, otherwise=build.const(span.text), optional=True))
            return Value.of_node(build.column(name, span, hint=self._hint_for(name)))
        if name not in self._values:
            self._values[name] = self._define(name, span)
        return self._values[name]

    def _define(self, name: str, span: Span) -> Value:
        settings = self._settings
        if name == _DATETIME and (name in settings.vars or name in settings.per_record):
            message = f"{_DATETIME} is always the run's time, so the value given for it is not used"
            fix = "give the time with at (--at), or give your own parameter another name"
            self.diagnostics.append(Finding("unused-name", message, span, fix))
            warn(f"{message}; {fix}")
        if name == _DATETIME or name not in settings.vars:
            pattern, days = _SYSTEM[name]
            instant = dates.step(dates.at(span), build.const(days), "day", span=span)
            value = Value.of_node(dates.format(instant, JAVA_TIME.parse(pattern), span=span))
        else:
            value = self._paste_variable(name, span)
        if name == _DATETIME or name not in settings.per_record:
            return value
        column = build.column(name, span, otherwise=self._work_out(value))
        return Value.of_node(column, is_secret=value.is_secret, depth=value.depth)

    def _paste_variable(self, name: str, span: Span) -> Value:
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            raise TemplateError(f"the parameters refer to one another in a cycle: {cycle}", span)
        if len(self._open) >= limits.NESTING:
            raise too_deep(span)
        settings = self._settings
        text = as_text(name, settings.vars[name])
        if name not in settings.per_record:
            self.origins.append(Origin(name, settings.displayed(name, text), FROM_VARS))
        self._open.append(name)
        value = self.paste_into(
            Source(text, f"the variable {name}", secret=is_secret(name) and not settings.show_secrets)
        )
        self._open.pop()
        if value.depth > limits.NESTING:
            raise too_deep(span)
        return value

    def _hint_for(self, name: str) -> str | None:
        """Only the first few undefined names get a hint, since the search for a similar name is slow."""
        if name not in self._hints and len(self._hints) < _HINTS_SOUGHT:
            shell = f"if it is the shell's own, write ${name}; else give it a value with vars (-D) or as a column"
            known = [*islice(self._settings.vars, _NAMES_TRIED), *_SYSTEM]
            self._hints[name] = hint_for_undefined(name, known, shell if _SHELL_NAME.fullmatch(name) else None)
        return self._hints.get(name)


def too_deep(span: Span) -> LimitError:
    return LimitError(f"the parameters are nested deeper than the limit of {limits.NESTING}", span)


class _Parameter:
    """A `${name}` as it is written. Its name is made of text and of other parameters."""

    def __init__(self, span: Span, parts: list[str | _Parameter]) -> None:
        self.span, self.parts = span, parts


class _Scanner:
    """Tells a parameter from other `${...}` text, such as a shell's `${1:-x}`."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def parameter(self, start: int, depth: int = 1) -> _Parameter | None:
        text, position = self._source.text, start + 2
        if depth > limits.NESTING:
            raise too_deep(self._source.span(start, position))
        parts: list[str | _Parameter] = []
        while True:
            characters = _NAME_CHARACTERS.match(text, position)
            assert characters is not None
            parts.append(characters[0])
            position = characters.end()
            if text.startswith("}", position) and position > start + 2:
                return _Parameter(self._source.span(start, position + 1), parts)
            budget.spend(_STEPS_OF_A_PARAMETER, characters=len(characters[0]))
            if not text.startswith("${", position) or (inner := self.parameter(position, depth + 1)) is None:
                return None
            parts.append(inner)
            position = inner.span.end

    def end_of_literal(self, start: int) -> int:
        """The vendor leaves all up to the matching brace as it is, with any parameter inside."""
        if start + 1 in self._closing_braces:
            return self._closing_braces[start + 1] + 1
        name = _NAME_CHARACTERS.match(self._source.text, start + 2)
        if name and name[0]:
            raise TemplateError(
                "the parameter is never closed", self._source.span(start, name.end()), hint="end it with }"
            )
        return start + 2

    @cached_property
    def _closing_braces(self) -> dict[int, int]:
        closing, unclosed = {}, []
        for brace in budget.metered(re.finditer("[{}]", self._source.text), 1):
            if brace[0] == "{":
                unclosed.append(brace.start())
            elif unclosed:
                closing[unclosed.pop()] = brace.start()
        return closing
