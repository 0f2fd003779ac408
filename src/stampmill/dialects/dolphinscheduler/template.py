"""A DolphinScheduler text: each `${name}` is put in first, and then each `$[...]` is worked out."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from stampmill.compiler import budget, build, dates
from stampmill.compiler.budget import check_depth, too_deep
from stampmill.compiler.diagnostics import UNUSED_NAME, Finding
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common.pasting import PastedText
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dolphinscheduler.quirks import Quirks
from stampmill.dialects.dolphinscheduler.times import TimeReader
from stampmill.dialects.dolphinscheduler.values import Excerpt, Value
from stampmill.errors import Source, Span, TemplateError, warn
from stampmill.time.patterns.java import JAVA_TIME

_TIME = re.compile(r"\$\[(?![0-9]\])[^$\]]++\]")
_STEPS_OF_A_TIME = 30
_DATETIME = "system.datetime"
# Each system parameter's pattern, and its distance from the run in calendar days.
_SYSTEM = {"system.biz.date": ("yyyyMMdd", -1), "system.biz.curdate": ("yyyyMMdd", 0), _DATETIME: ("yyyyMMddHHmmss", 0)}
_OPENING = re.compile(r"\$\{([\w.-]*+)")
_PARAMETER = re.compile(r"(?:\$\{(?!\})|[\w.}-])++")  # its name is made of text and of other parameters
_SHELL_NAME = re.compile(r"[A-Z_][A-Z0-9_]*+|[0-9]")
# Only the start of a command assigns, so quoted text and comments are passed over.
_ASSIGNMENT = re.compile(
    r"""(?:^|[;&|]|\b(?:if|elif|then|do|else|while|until)[ \t]|[{)][ \t])[ \t]*+
    (?: (?:(?:export|local|readonly|declare|typeset|let)[ \t]++(?:-\w++[ \t]++)*+)?
        (?P<earlier>(?:\w++=[^\s;&|'"{]*+[ \t]++(?=\w++=))*+)
        (?P<name>(?!IFS=)\w++)\+?=(?![^\n;]{0,200}?\$\{(?P=name)\})  # `dt=${dt}` needs a value from elsewhere
      | for[ \t]++(?P<loop>\w++)[ \t]++in\b
      | for[ \t]*+\(\([ \t]*+(?P<counter>\w++)
      | (?:IFS=\S*+[ \t]++)?read[ \t]++(?:-\w++[ \t]++)*+(?P<read>[\w \t]++)
    ) | \\. | '[^']*+' | "(?:[^"\\]|\\[\s\S])*+" | (?<!\S)\#.*+""",
    re.MULTILINE | re.VERBOSE,
)
_STEPS_OF_A_PARAMETER = 10


def parse(source: Source, settings: Settings) -> Parsed:
    quirks = Quirks()
    parameters: Parameters = Parameters(
        source, settings, lambda value: _ExpandedValue(value, parameters, quirks).whole()
    )
    try:
        expansion = _ExpandedValue(parameters.paste_into(source), parameters, quirks)
    except RecursionError:  # deep names or numbers inside deep parameters, each within its limit
        raise too_deep("the parameter", source.span(0, 0)) from None
    placeholders = tuple(sorted(expansion.placeholders(), key=lambda placeholder: placeholder.span.start))
    parameters.current.diagnostics += quirks.findings()
    return parameters.parsed(expansion.whole(), "dolphinscheduler", placeholders=placeholders)


class _Time(NamedTuple):
    """A `$[...]`, as a stretch of a value's text."""

    start: int
    end: int
    text: Node


class _ExpandedValue:
    """A value with its `$[...]` worked out."""

    def __init__(self, value: Value, scope: Scope, quirks: Quirks) -> None:
        self._value = value
        text = value.text
        if (unclosed := text.find("$[", text.rfind("]") + 1)) >= 0:
            raise TemplateError("the $[ is never closed", value.locate(unclosed, unclosed + 2), hint="end it with ]")
        self._times = [_read_time(Excerpt(value, *match.span()), scope, quirks) for match in _TIME.finditer(text)]
        self._starts = [time.start for time in self._times]

    def whole(self) -> Node:
        return self._between(0, len(self._value.text))

    def _between(self, start: int, end: int) -> Node:
        parts = []
        for time in self._times[bisect_left(self._starts, start) : bisect_left(self._starts, end)]:
            parts += [self._value.tree(start, time.start), time.text]
            start = time.end
        return build.concat([*parts, self._value.tree(start, end)])

    def _is_inside_a_time(self, position: int) -> bool:
        index = bisect_left(self._starts, position)
        return index > 0 and position < self._times[index - 1].end

    def placeholders(self) -> Iterator[Placeholder]:
        """Those of the text itself. A `$[...]` in a parameter's value is a part of that parameter's."""
        pasted = self._value.pasted
        assert pasted is not None
        for span, _, start, end in pasted.pastes:
            if not (self._is_inside_a_time(start) or self._is_inside_a_time(end)):
                yield Placeholder(span, self._between(start, end))
        for start, end, text in self._times:
            paste = pasted.last_paste_from(start)
            if paste is None or paste.end < end:
                yield Placeholder(pasted.locate(start, end), text)


def _read_time(whole: Excerpt, scope: Scope, quirks: Quirks) -> _Time:
    budget.spend(_STEPS_OF_A_TIME, whole.span, whole.end - whole.start)
    # Findings quote what they are about.
    is_quotable = not (whole.span.source.secret or any(variable.is_secret for variable in whole.variables))
    reader = TimeReader(whole, quirks if is_quotable else Quirks())
    text = scope.compute(reader.read, whole.span, whole.variables)
    return _Time(whole.start, whole.end, text)


class Parameters(Scope):
    """The parameters that one template reads. Each value is pasted once, when it is first read."""

    def __init__(self, script: Source, settings: Settings, work_out: Callable[[Value], Node]) -> None:
        """`work_out` gives a value's final text, which stands in for a `per_record` column."""
        super().__init__(settings)
        self._script, self._work_out = script, work_out
        self._pasted: dict[str, Value] = {}
        self._system: dict[str, Value] = {}

    @cached_property
    def _assigned(self) -> set[str]:
        """The shell's own variables, which the script gives a value."""
        found = _ASSIGNMENT.finditer(self._script.text)
        return {word.partition("=")[0] for one in found for word in " ".join(one.groups("")).split()}

    def paste_into(self, source: Source) -> Value:
        found = self._read_all(source.span(), _closing_braces(source.text))
        pasted = PastedText(source, ((span, value, value.text) for span, value in found))
        values = [paste.value for paste in pasted.pastes]
        slot_count = sum(len(value.slots) for value in values)
        build.check_pieces(slot_count, source.span(0, 0))
        budget.spend(0, characters=slot_count)
        return Value(pasted.text, list(chain.from_iterable(value.slots for value in values)), pasted)

    def substitute(self, source: Source) -> Node:
        name = self.open[-1]
        value = self._pasted[name] = self.paste_into(source)
        return self._work_out(value) if name in self.settings.per_record else value.tree(0, len(value.text))

    def _read_all(self, within: Span, closing: Mapping[int, int], depth: int = 1) -> Iterator[tuple[Span, Value]]:
        """The vendor leaves other `${...}` text, such as a shell's `${1:-x}`, as it is, with any parameter inside."""
        source, position = within.source, within.start
        while opening := _OPENING.search(source.text, position, within.end):
            end = closing.get(opening.start() + 1)
            position = opening.end() if end is None else end + 1
            span = source.span(opening.start(), position)
            budget.spend(_STEPS_OF_A_PARAMETER, span, span.end - span.start)
            check_depth(depth, "the parameter", span)
            if end is None and opening[1]:
                raise TemplateError("the parameter is never closed", span, hint="end it with }")
            if end and _PARAMETER.fullmatch(span.text):
                inner = self._read_all(source.span(span.start + 2, end), closing, depth + 1)
                yield span, self._read(self._name(span, inner), span)

    def _name(self, span: Span, inner: Iterator[tuple[Span, Value]]) -> str:
        text, position, parts = span.source.text, span.start + 2, []
        for place, value in inner:
            if value.slots:
                hint = "give the inner name a value with vars (-D)"
                raise TemplateError("a parameter's name cannot vary from row to row", span, hint=hint)
            if not self.settings.show_secrets and value.variable and value.variable.is_secret:
                hint = "show_secrets (--show-secrets) allows it"
                raise TemplateError("a parameter's name cannot be made of a secret", span, hint=hint)
            budget.spend(0, span, len(value.text))
            parts += [text[position : place.start], value.text]
            position = place.end
        return "".join([*parts, text[position : span.end - 1]])

    def _read(self, name: str, span: Span) -> Value:
        if name == _DATETIME or (name in _SYSTEM and not self.owner(name)):
            self.current.names.add(name)
            self.current.constants |= {name} - self.settings.per_record
            if name not in self._system:
                self._system[name] = Value.of_node(self._system_parameter(name, span))
            return self._system[name]
        if variable := self.look_up(name, span):
            if variable.yields_to_column:
                return Value.of_node(variable.text, variable)
            self._pasted[name].variable = variable
            return self._pasted[name]
        if name in self._assigned:
            return Value.of_node(self.read(name, span, default=build.const(span.text)))
        shell = f"if it is the shell's own, write ${name}; else give it a value with vars (-D) or as a column"
        advice = shell if _SHELL_NAME.fullmatch(name) else None
        return Value.of_node(self.read(name, span, hint=self.hint(name, _SYSTEM, advice)))

    def _system_parameter(self, name: str, span: Span) -> Node:
        settings = self.settings
        if name == _DATETIME and (name in settings.vars or name in settings.per_record):
            message = f"{_DATETIME} is always the run's time, so the value given for it is not used"
            fix = "give the time with at (--at), or give your own parameter another name"
            self.current.diagnostics.append(Finding(UNUSED_NAME, message, span, fix))
            warn(f"{message}; {fix}")
        pattern, days = _SYSTEM[name]
        instant = dates.step(dates.at(span), build.const(days), "day", span=span)
        text = dates.format(instant, JAVA_TIME.parse(pattern), span=span)
        return build.column(name, span, otherwise=text) if name != _DATETIME and name in settings.per_record else text


def _closing_braces(text: str) -> dict[int, int]:
    """From the position of each opening brace to that of the one that matches it."""
    closing, unclosed = {}, []
    for brace in budget.metered(re.finditer("[{}]", text), 1):
        if brace[0] == "{":
            unclosed.append(brace.start())
        elif unclosed:
            closing[unclosed.pop()] = brace.start()
    return closing
