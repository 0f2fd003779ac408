"""Times as text, by `strftime` and pendulum's `format`, and text as times, by `strptime` and `fromisoformat`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.moments import Moment
from stampmill.dialects.common.python_values import time_reading, times
from stampmill.errors import DataError, Source, Span
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type
from stampmill.time.patterns import Pattern, PatternSyntax
from stampmill.time.patterns.fields import ZONE_KINDS
from stampmill.time.patterns.strftime import Strftime
from stampmill.time.zones import Zone

# The others depend on the machine's locale, its zone or its version of Python.
STRFTIME = Strftime({name: each for name, each in times.DIRECTIVES.items() if name not in ("c", "x", "X", "s", ":z")})
DATE = "%Y-%m-%d"
_UNITS = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}
_UNIT_OF_FIELD = {times.DIRECTIVES[letter]: unit for letter, unit in _UNITS.items()}
_MOST_BRANCHES = 4  # levels of a choice among constant texts that are compiled one by one


def written(time: Moment, pattern: Node | str, span: Span, syntax: PatternSyntax = STRFTIME) -> Node:
    """A pattern that varies by row takes a call."""

    def by(text: Node) -> Node:
        if text.is_const:
            return _by_pattern(time, syntax.parse(text.value, span), span)
        return build.call(_writer(syntax), time.clock, time.zone, time.remainder, text, span=span)

    return _for_each_text(const(pattern) if isinstance(pattern, str) else pattern, by)


def _for_each_text(node: Node, case: Callable[[Node], Node], depth: int = _MOST_BRANCHES) -> Node:
    """`case` of a text. A choice among texts is taken apart, so that each constant one is seen as such."""
    if node.op is not Op.SELECT or not depth:
        return case(node)
    condition, *branches = node.args
    return build.select(condition, *(_for_each_text(branch, case, depth - 1) for branch in branches))


@cache
def _writer(syntax: PatternSyntax) -> Function:
    return Function("format", partial(_write, syntax), Type.TEXT)


def _write(syntax: PatternSyntax, instant: int, zone: Zone, remainder: int, pattern: str) -> str:
    time = Moment(const(instant, Type.INSTANT), const(zone), const(remainder))
    text = _by_pattern(time, syntax.parse(pattern), Source(pattern).span())
    if error := build.known_failure(text):
        raise DataError(error.cause, hint=error.hint)
    return str(text.value)


def _by_pattern(time: Moment, pattern: Pattern, span: Span) -> Node:
    """A time with no zone writes nothing for its offset and its zone's name."""
    text = replace(time, is_date=False).strftime(pattern, span)
    items = tuple(item for item in pattern.items if isinstance(item, str) or item.kind not in ZONE_KINDS)
    if items == pattern.items:
        return text
    return build.select(dates.is_naive(time.zone), _by_pattern(time, replace(pattern, items=items), span), text)


def source_of(text: Node, pattern: str) -> Moment | None:
    """The naive time that a text was written from, if it was written by just this pattern."""
    if text.op is not Op.FORMAT or text.span is None or text.pattern.items != STRFTIME.parse(pattern).items:
        return None
    return Moment(text.args[0], text.args[1]).naive(text.span)


def strptime(text: Node, pattern: Node, span: Span) -> Moment:
    read = time_reading.strptime(text, pattern, span)
    if pattern.is_const and (source := source_of(text, pattern.value)):
        fields = time_reading.STRPTIME.parse(pattern.value, span).fields
        units = list(_UNITS.values())[: len(fields)]
        if fields and len(units) == len(fields) and set(map(_UNIT_OF_FIELD.get, fields)) == set(units):
            return replace(source.edge_of(units[-1], False, span), is_pendulum=False)
    return Moment(read.clock, read.zone, read.remainder, is_pendulum=False)


def fromisoformat(text: Node, span: Span) -> Moment:
    if source := source_of(text, DATE):
        return replace(source.edge_of("day", False, span), is_pendulum=False)
    read = time_reading.fromisoformat(text, span)
    return Moment(read.clock, read.zone, read.remainder, is_pendulum=False)
