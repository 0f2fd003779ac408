"""What dialects of date macros share: text with macros in it, steps of N units or of days, and a job's values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from stampmill import dialects
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, Span, TemplateError, closest, suggest, within
from stampmill.time import civil
from stampmill.time.patterns import FieldKind, Pattern
from stampmill.time.patterns.fields import YEAR_KINDS

Units = Mapping[str, tuple[int, str]]
CALL = re.compile(r"\s*+(?P<name>\w+)\s*+\((?P<arguments>.*)\)\s*+", re.DOTALL)
_MONTHS_IN = {FieldKind.MONTH: 1, FieldKind.QUARTER: 3, **dict.fromkeys(YEAR_KINDS, 12)}


class Macros(NamedTuple):
    """How a dialect writes its macros."""

    dialect: str
    opener: str
    macro: re.Pattern[str]  # with the group `body`
    name: re.Pattern[str]
    functions: Mapping[str, Callable[[Span, Span, Scope], Node]]  # each of its arguments and the whole macro
    if_unclosed: str
    if_unreadable: str

    def parse(self, source: Source, settings: Settings) -> Parsed:
        variables = Scope(settings)
        parts: list[Node | str] = []
        position = 0
        while (start := source.text.find(self.opener, position)) >= 0:
            if (match := self.macro.match(source.text, start)) is None:
                raise TemplateError("the macro is never closed", source.span(start), hint=self.if_unclosed)
            macro = source.span(*match.span())
            text = self._text(group_span(source, match, "body", is_stripped=True), macro, variables)
            variables.current.placeholders.append(Placeholder(macro, text))
            parts += [source.text[position:start], text]
            position = macro.end
        return variables.parsed(build.concat([*parts, source.text[position:]]), self.dialect)

    def _text(self, body: Span, macro: Span, variables: Scope) -> Node:
        if call := CALL.fullmatch(body.source.text, body.start, body.end):
            name, arguments = (group_span(body.source, call, group) for group in ("name", "arguments"))
            if name.text not in self.functions:
                hint = suggest(name.text, self.functions, "the functions are dateformat and timestamp")
                raise TemplateError(f"unknown function {name.text!r}", name, hint=hint)
            return self.functions[name.text](arguments, macro, variables)
        if not self.name.fullmatch(body.text):
            raise TemplateError("the macro is neither a function call nor a name", macro, hint=self.if_unreadable)
        return variables.read(body.text, body)


def group_span(source: Source, match: re.Match[str], group: str, *, is_stripped: bool = False) -> Span:
    start = match.start(group)
    return source.span(start, start + len(match[group].rstrip() if is_stripped else match[group]))


def stepped_time(match: re.Match[str], units: Units, macro: Span, advice: str = "") -> Node:
    """The run's time, moved by the groups `count` and `unit` if they matched.

    `units` gives each unit's name as a number of the units of `dates.step`. `advice` is added to the list of them.
    """
    if match["count"] is None:
        return dates.at(macro)
    count, unit = (group_span(macro.source, match, group) for group in ("count", "unit"))
    if not re.fullmatch(r"[+-]?[0-9]+", count.text):
        raise TemplateError(f"the number of units must be a whole number, not {count.text!r}", count)
    if unit.text not in units:
        known = f"the units are {', '.join(units)}"
        hint = suggest(unit.text, units, known if closest(unit.text, units) else known + advice)
        raise TemplateError(f"unknown unit {unit.text!r}", unit, hint=hint)
    if len(count.text.lstrip("+-0")) > len(str(civil.LAST_INSTANT)):
        raise TemplateError("the step is longer than the years 1 to 9999", count)
    size, name = units[unit.text]
    number = int(count.text.lstrip("+-0") or 0) * (-1 if count.text[0] == "-" else 1)
    return dates.step(dates.at(macro), build.const(number * size), name, span=macro)


def parse_value(name: str, source: Source, dialect: str, settings: Settings) -> Parsed:
    with within(repr(name)):
        return dialects.parse_in_job(source, dialect, settings, setting=name)


class DayStep(NamedTuple):
    """A placeholder that steps the run's time by a plain number of days."""

    pattern: Pattern
    days: int
    span: Span


def find_steps_meant_as_months(rule: Rule, steps: Sequence[DayStep]) -> Iterator[Finding]:
    """`$[yyyyMM-1]` looks like last month, but in every scheduler that has this form it is the month of yesterday.

    In `$[yyyy-1]/$[MM-1]/$[dd-1]` the step is meant as a day, since one of its uses shows the day.
    """
    meant_as_days = {step.days for step in steps if any(field.kind not in _MONTHS_IN for field in step.pattern.fields)}
    for pattern, days, span in steps:
        if days and days not in meant_as_days and pattern.fields:
            months = min(_MONTHS_IN[field.kind] for field in pattern.fields)
            unit = {1: "months", 3: "quarters", 12: "years"}[months]
            message = f"the step counts days, although the pattern shows only {unit}"
            yield Finding(rule, message, span, f"to step by {unit}, write $[add_months({pattern},{days * months})]")
