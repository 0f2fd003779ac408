"""The simple variable set: the service date `${yyyymmdd-1}`, the plan time `$[yyyymmddhh24-1/24]`, and `$job_id`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from stampmill.compiler import budget, build, dates
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.tree import Node
from stampmill.dialects.common.macros import DayStep, group_span
from stampmill.errors import Span, TemplateError
from stampmill.time.patterns import Digits, Field, FieldKind, Pattern, PatternSyntax
from stampmill.time.patterns.pattern import Item, PatternError

RULE = Rule("simple-variable")
ID_NAMES = {"$job_id": "Job.id", "$instance_id": "Job.instanceId"}
SERVICE_DATE_HINT = (
    "the service date takes yyyy, yy, mm and dd in lower case, and one whole step with no leading zero, as in "
    "${yyyy-mm-dd-7*2}; for a time of day, write the run's time, as in $[yyyymmddhh24miss-1/24]"
)
_TERM_HINT = (
    "write -N or -7*N for days, -N/24 for hours and -N/24/60 for minutes, with a whole N and no leading zero; "
    "text such as -01 goes after the ]"
)
# Oracle's letters, in lower case.
_FIELDS = {
    "yyyy": Field(FieldKind.YEAR, 4),
    "yy": Field(FieldKind.YEAR, 2, style=Digits.LAST),
    "mm": Field(FieldKind.MONTH, 2),
    "dd": Field(FieldKind.DAY, 2),
    "hh24": Field(FieldKind.HOUR, 2),
    "hh": Field(FieldKind.HOUR_1_12, 2),
    "mi": Field(FieldKind.MINUTE, 2),
    "ss": Field(FieldKind.SECOND, 2),
}
_FIELD = "|".join(_FIELDS)
_SEPARATOR = "[-:/._ ]"
_TOKEN = re.compile(rf"(?P<field>{_FIELD})|(?P<plain>{_SEPARATOR}++)|(.)\3*+", re.DOTALL)
_FORMAT_HINT = (
    f"the letters are {' '.join(_FIELDS)}, where mm is the month; between them may stand - : / . _ or a space"
)
_FORMAT = rf"(?:{_FIELD})(?:{_SEPARATOR}*+(?:{_FIELD}))*+"
_DATE_FORMAT = rf"(?:yyyy|yy|mm|dd)(?:{_SEPARATOR}*+(?:yyyy|yy|mm|dd))*+"
_NUMBER = r"(?:0|[1-9][0-9]*+)"
_COUNT = rf"{_NUMBER}(?:\*{_NUMBER})?"
_SERVICE_DATE = re.compile(rf"(?P<format>{_DATE_FORMAT})(?P<count>[+-]{_COUNT})?")
_TERM = re.compile(rf"(?P<count>[+-]{_COUNT})(?P<divisor>/24/60|/24|)(?=[-+\]])")
_ADD_MONTHS = re.compile(rf"add_months\((?P<format>[^,]++), *+(?P<count>[+-]?{_COUNT})\)\]")
_UP_TO_TERMS = re.compile(r"(?:[^-+\]]|-(?![0-9]))*+")
_TERM_UNITS = {"": "day", "/24": "hour", "/24/60": "minute"}
_SERVICE_UNITS = {FieldKind.DAY: "day", FieldKind.MONTH: "month", FieldKind.YEAR: "year"}  # the finest first
_MOST_DIGITS = 9
_STEPS_OF_A_VARIABLE = 20

# What may be a simple variable. A match that lacks its closing bracket is an error.
OPENING_REGEX = (
    rf"\$\{{(?:{_DATE_FORMAT}(?:[+-]{_COUNT})?\}}|yyyy[^{{}}\n]*+\}}?)"
    rf"|\$\[(?i:(?=yyyy|add_months\(|{_FORMAT}(?:\]|[+-][0-9])))[^\]\n]*+\]?"
    r"|\$(?:job_id|instance_id)\b"
)


class _Oracle(PatternSyntax):
    spellings = _FIELDS

    def scan(self, text: str) -> Iterator[Item]:
        for token in _TOKEN.finditer(text):
            if not (token["field"] or token["plain"]):
                raise PatternError(f"{token[0][:4]!r} cannot stand in this date format", _FORMAT_HINT, *token.span())
            yield token["plain"] or replace(_FIELDS[token[0]], start=token.start(), end=token.end())

    def quote(self, literal: str) -> str:
        """There are no quotes, so a result that holds more than separators does not parse."""
        return literal


_ORACLE = _Oracle()


def service_date(span: Span) -> Node | None:
    """What a `${...}` gives as the service date, which is the day before the run. None if it has another form."""
    match = _SERVICE_DATE.fullmatch(span.source.text, span.start + 2, span.end - 1)
    if match is None or not span.text.endswith("}"):
        return None
    pattern = _pattern(group_span(span.source, match, "format"))
    instant = dates.step(dates.at(span), build.const(-1), "day", span=span)
    if match["count"]:
        kinds = {field.kind for field in pattern.fields}
        unit = next(unit for kind, unit in _SERVICE_UNITS.items() if kind in kinds)
        instant = dates.step(instant, build.const(_count(span, match)), unit, span=span)
    return dates.format(instant, pattern, span=span)


def bad_service_date(span: Span) -> TemplateError:
    if not span.text.endswith("}"):
        return TemplateError(
            "the simple variable is never closed", span, hint="end it with }; it cannot hold a ${name}"
        )
    return TemplateError("this is neither a parameter nor a service date", span, hint=SERVICE_DATE_HINT)


def plan_time(span: Span, day_steps: list[DayStep]) -> Node:
    """What a `$[...]` gives: the run's time, after its steps. If those are whole days, it joins `day_steps`."""
    source, text = span.source, span.source.text
    if not span.text.endswith("]"):
        raise TemplateError("the simple variable is never closed", span, hint="end it with ]")
    if "${" in span.text:
        hint = 'write an expression, as in #{DateUtil.format(DateUtil.addDays(Job.planTime, -${n}), "yyyyMMdd")}'
        raise TemplateError("a simple variable cannot hold a parameter", span, hint=hint)
    if span.text.lower().startswith("$[add_months("):
        return _add_months(span)
    written = _UP_TO_TERMS.match(text, span.start + 2, span.end)
    assert written is not None
    pattern = _pattern(source.span(*written.span()))
    instant, position = dates.at(span), written.end()
    days, units = 0, set[str]()
    while position < span.end - 1:
        if (term := _TERM.match(text, position, span.end)) is None:
            rest = source.span(position, span.end - 1)
            raise TemplateError("the step of the simple variable is not supported", rest, hint=_TERM_HINT)
        count, unit = _count(span, term), _TERM_UNITS[term["divisor"]]
        instant = dates.step(instant, build.const(count), unit, span=span)
        position, days, units = term.end(), days + count, units | {unit}
    if units == {"day"}:
        day_steps.append(DayStep(pattern, days, span))
    return dates.format(instant, pattern, span=span)


def _add_months(span: Span) -> Node:
    match = _ADD_MONTHS.fullmatch(span.source.text, span.start + 2, span.end)
    if match is None:
        cause = "add_months takes a format and a whole number, and nothing may follow it"
        raise TemplateError(cause, span, hint="write $[add_months(yyyymmdd,-1)] or $[add_months(yyyymmdd,12*2)]")
    instant = dates.step(dates.at(span), build.const(_count(span, match)), "month", span=span)
    return dates.format(instant, _pattern(group_span(span.source, match, "format")), span=span)


def _pattern(written: Span) -> Pattern:
    budget.spend(_STEPS_OF_A_VARIABLE, written)
    pattern = _ORACLE.parse(written.text, written)
    if not re.fullmatch(_FORMAT, written.text):
        hint = "put other text outside the brackets, and write a step with no space before it"
        raise TemplateError("a date format must start and end with its letters", written, hint=hint)
    return pattern


def _count(span: Span, match: re.Match[str]) -> int:
    first, _, second = match["count"].partition("*")
    if max(len(first.lstrip("+-")), len(second)) > _MOST_DIGITS:
        raise TemplateError("the step is longer than the years 1 to 9999", group_span(span.source, match, "count"))
    return int(first) * int(second or 1)


def id_without_value(span: Span) -> Finding:
    message = f"{span.text} has no value, so it stays as written"
    return Finding(RULE, message, span, f"give {ID_NAMES[span.text]} with vars (-D) or as a column, if it is DataArts'")
