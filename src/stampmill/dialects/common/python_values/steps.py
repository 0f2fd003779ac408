"""`timedelta`, `relativedelta`, and the difference of two times."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import ClassVar

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, operators
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import Object, Value
from stampmill.errors import DataError, Span, TemplateError
from stampmill.frozen import frozen
from stampmill.ops.values import Function, Type
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND, WEEK

_MILLISECONDS_IN = {"weeks": WEEK, "days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": SECOND, "milliseconds": 1}
_MICROSECOND = timedelta(microseconds=1)
FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def parameters(names: Iterable[str], type: str) -> str:
    """A part of a signature, in which all have one type."""
    return ", ".join(f"{name}: {type}" for name in names)


def _rounded(units: tuple[str, ...], factor: float, *counts: float) -> int:
    """The microseconds of a timedelta times `factor`, which Python rounds in its own way."""
    try:
        return timedelta(**dict(zip(units, counts, strict=True))) * factor // _MICROSECOND
    except (OverflowError, ValueError):
        raise DataError("the timedelta is out of range") from None


def _timedelta_text(microseconds: int) -> str:
    return str(microseconds * _MICROSECOND)


@frozen(eq=False)
class Duration(Object):
    """A `timedelta`. Its length is the sum of its two parts, of which the microseconds are nearly always 0."""

    description: ClassVar[str] = "a timedelta"
    kinds = ("timedelta",)
    millis: Node
    micros: Node
    is_interval: bool = False  # the difference of pendulum's times, which has rules of its own
    has_time: bool = False  # it was written with a unit finer than a day

    @staticmethod
    def of(span: Span, **counts: Value) -> Duration:
        """`counts` are by the names of `timedelta`'s arguments."""
        numbers = {unit: number(count, unit, span) for unit, count in counts.items()}
        if any(count.type is Type.DOUBLE for count in numbers.values()):
            return Duration._of_floats(span, const(1), **numbers)
        micros = numbers.pop("microseconds", const(0))
        terms = (Int(count, span) * _MILLISECONDS_IN[unit] for unit, count in numbers.items())
        return Duration(sum(terms, Int.of(0)).node, micros, has_time=not counts.keys() <= {"weeks", "days"})

    @staticmethod
    def _of_floats(span: Span, factor: Node, **counts: Node) -> Duration:
        function = Function("timedelta", partial(_rounded, tuple(counts)), Type.INT)
        total = Int(build.call(function, factor, *counts.values(), span=span))
        return Duration((total // 1000).node, (total % 1000).node, has_time=True)

    def describe(self) -> str:
        return "a difference of times" if self.is_interval else self.description

    def total(self, span: Span | None = None) -> Int:
        """Its length in microseconds."""
        return Int(self.millis, span) * 1000 + Int(self.micros)

    def days(self, span: Span) -> Int:
        """A `timedelta` rounds down, and pendulum's difference toward 0."""
        if self.is_interval:
            return Int(build.arith("div", self.total(span).node, const(DAY * 1000), span))
        return (Int(self.millis, span) + Int(self.micros) // 1000) // DAY

    def total_seconds(self, span: Span) -> Node:
        return operators.divide(self.total(span).node, const(1_000_000), span)

    def times(self, factor: Int | int, span: Span) -> Duration:
        millis, micros = Int(self.millis, span) * factor, Int(self.micros, span) * factor
        return replace(self, millis=millis.node, micros=micros.node)

    def plain(self, span: Span) -> Duration:
        if self.is_interval:
            hint = "use its days or total_seconds(), as in macros.timedelta(seconds=(a - b).total_seconds())"
            raise TemplateError("a difference of pendulum's times cannot be used as a timedelta", span, hint=hint)
        return self

    def truth(self) -> Node:
        return self.total().compare("ne", 0)

    def text(self, span: Span) -> Node:
        return build.call(_timedelta_text, self.plain(span).total(span).node, span=span)

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        if symbol == "*" and isinstance(factor := model.as_number(other, span), Node):
            if factor.type is Type.DOUBLE:
                return self._of_floats(span, factor, microseconds=self.plain(span).total(span).node)
            return self.plain(span).times(Int(factor), span) if factor.type is Type.INT else None
        if not isinstance(other, Duration):
            return model.equality(symbol, build.FALSE)
        if symbol in ("+", "-"):
            added = other.plain(span).times(-1 if symbol == "-" else 1, span)
            millis, micros = Int(self.plain(span).millis, span), Int(self.micros, span)
            has_time = self.has_time or other.has_time
            return Duration((millis + Int(added.millis)).node, (micros + Int(added.micros)).node, has_time=has_time)
        return None if symbol in "* / // %" else operators.compare(symbol, self.total().node, other.total().node, span)


def number(value: Value, unit: str, span: Span) -> Node:
    found = model.as_number(value, span)
    if not (isinstance(found, Node) and found.type in (Type.INT, Type.DOUBLE)):
        raise model.wrong_type(f"{unit} must be a number", value, span, model.TO_INTEGER)
    return found


@frozen(eq=False)
class RelativeDelta(Object):
    description: ClassVar[str] = "a relativedelta"
    months: Node
    rest: Duration
    fields: tuple[tuple[str, Node], ...]  # those that it sets
    has_time: bool

    def times(self, factor: Int | int, span: Span) -> RelativeDelta:
        return replace(self, months=(Int(self.months, span) * factor).node, rest=self.rest.times(factor, span))

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        return self.times(Int(model.integer(other, span), span), span) if symbol == "*" else None


def months_of(given: dict[str, Value], span: Span) -> Int:
    """Takes `years` and `months` out of a call's arguments."""
    years, months = (Int(model.integer(given.pop(unit, const(0)), span), span) for unit in ("years", "months"))
    return years * 12 + months


def relativedelta(span: Span, **given: Value) -> RelativeDelta:
    has_time = any(name.removesuffix("s") in FIELDS[3:] for name in given)
    fields = tuple((name, model.integer(given.pop(name), span)) for name in FIELDS if name in given)
    return RelativeDelta(months_of(given, span).node, Duration.of(span, **given), fields, has_time)
