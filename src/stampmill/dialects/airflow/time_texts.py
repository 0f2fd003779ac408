"""Times as text, by `strftime` and pendulum's `format`, and text as times, by `strptime` and `fromisoformat`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial, reduce

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.moments import Moment, merge
from stampmill.dialects.common.python_values import times
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.times import NO_ZONE
from stampmill.errors import DataError, Source, Span, shown
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type
from stampmill.time import civil
from stampmill.time.at_format import AtFormat
from stampmill.time.patterns import FieldKind, Pattern, PatternSyntax
from stampmill.time.patterns.fields import ZONE_KINDS
from stampmill.time.patterns.strftime import Strftime
from stampmill.time.zones import Zone, zone_of

# The others depend on the machine's locale, its zone or its version of Python.
STRFTIME = Strftime({name: each for name, each in times.DIRECTIVES.items() if name not in ("c", "x", "X", "s", ":z")})
_STRPTIME = Strftime({name: times.DIRECTIVES[name] for name in "YymdHIMSfpjaAbBuwUWVGz"})
DATE = "%Y-%m-%d"
_UNITS = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}
_UNIT_OF_FIELD = {times.DIRECTIVES[letter]: unit for letter, unit in _UNITS.items()}
_READ_NATIVELY = {*_UNIT_OF_FIELD, *(times.DIRECTIVES[letter] for letter in "ybB")}
_FIRST_SHORT_YEAR = 1969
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


def _parsed(text: str, pattern: str | None = None) -> datetime:
    """What `strptime` gives, or with no pattern, `fromisoformat`."""
    _STRPTIME.parse(pattern or "")  # it refuses the directives that depend on the machine
    try:
        return datetime.fromisoformat(text) if pattern is None else datetime.strptime(text, pattern)
    except (ValueError, re.error):
        hint = "macros.ds_format converts another form, such as that of ds_nodash" if pattern == DATE else None
        form = "ISO 8601" if pattern is None else f"the form {shown(pattern)}"
        raise DataError(f"the text is not a time in {form}", hint=hint) from None


def _read_microseconds(*texts: str) -> int:
    moment = _parsed(*texts)
    in_utc = moment.replace(tzinfo=None) - civil.EPOCH - (moment.utcoffset() or timedelta())
    return in_utc // timedelta(microseconds=1)


def _read_zone(*texts: str) -> Zone:
    return zone_of(_parsed(*texts))


def _read_by_python(span: Span, *texts: Node) -> Moment:
    micros = Int(build.call(_read_microseconds, *texts, span=span))
    zone = build.call(_read_zone, *texts, span=span)
    return Moment(dates.from_epoch((micros // 1000).node, span=span), zone, (micros % 1000).node, is_pendulum=False)


def _reads_back(text: Node, *rewritten: Node) -> Node:
    """Whether the native reader's answer is written as the very text again, which makes it Python's answer too."""
    same = reduce(build.either, (build.compare("eq", text, each) for each in rewritten))
    return build.both(build.succeeds(same), same)


def strptime(text: Node, pattern: Node, span: Span) -> Moment:
    slow = _read_by_python(span, text, pattern)
    if not pattern.is_const:
        return slow
    parsed = _STRPTIME.parse(pattern.value, span)
    kinds = {field.kind for field in parsed.fields}
    slow = slow if FieldKind.OFFSET in kinds else replace(slow, zone=NO_ZONE)
    slow = slow if FieldKind.MILLISECOND in kinds else replace(slow, remainder=const(0))
    is_plain = FieldKind.YEAR in kinds and len(kinds) == len(parsed.fields) and _READ_NATIVELY.issuperset(parsed.fields)
    if text.is_const or not is_plain:
        return slow
    units = list(_UNITS.values())[: len(kinds)]
    if set(map(_UNIT_OF_FIELD.get, parsed.fields)) == set(units) and (source := source_of(text, pattern.value)):
        return replace(source.edge_of(units[-1], False, span), is_pendulum=False)
    instant = dates.read_time(text, IN_UTC, AtFormat(parsed, _FIRST_SHORT_YEAR, None), span)
    return merge(_reads_back(text, dates.format(instant, parsed, IN_UTC, span)), replace(slow, clock=instant), slow)


def fromisoformat(text: Node, span: Span) -> Moment:
    if source := source_of(text, DATE):
        return replace(source.edge_of("day", False, span), is_pendulum=False)
    slow = _read_by_python(span, text)
    if text.is_const:
        return slow
    zone = build.or_else(build.make(Op.READ_ZONE, Type.ZONE, [text], None, span), NO_ZONE, cells_too=False)
    instant, remainder = dates.read_time(text, IN_UTC, span=span), dates.read_remainder(text, span=span)
    fast = Moment(instant, zone, remainder, is_pendulum=False)
    forms = (fast.isoformat("T", "auto", span), fast.text(span), written(fast, DATE, span))
    return merge(_reads_back(text, *forms), fast, slow)
