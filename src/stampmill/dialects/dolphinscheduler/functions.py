"""The times that the functions of `$[...]` give. Each keeps the time of day."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from stampmill.compiler import build, dates
from stampmill.compiler.build import arith, const
from stampmill.compiler.tree import Node
from stampmill.errors import Span
from stampmill.time.civil import DAY, SECOND
from stampmill.time.patterns import FieldKind

_K = FieldKind


def run_time(span: Span) -> Node:
    """The vendor hands the time on as text with no offset, so of a repeated time it takes the first."""
    return dates.resolve(dates.wall(dates.at(span), span=span), later=False, span=span)


def without_fraction(instant: Node, span: Span) -> Node:
    return dates.from_epoch(arith("floor_div", dates.epoch(instant, dates.IN_UTC), const(SECOND)), (SECOND, 1), span)


def _wall_days_later(instant: Node, days: Node, span: Span) -> Node:
    return arith("add", dates.wall(instant, span=span), arith("mul", days, const(DAY)))


def _with_field(kind: FieldKind, value: Node, instant: Node, span: Span) -> Node:
    """Sets the day of the month or of the week, as `Calendar.set` does."""
    days = arith("sub", value, dates.field(kind, instant, span=span))
    return dates.resolve(_wall_days_later(instant, days, span), later=True, span=span)


def _same(instant: Node, _: Span) -> Node:
    return instant


def _day_before(instant: Node, span: Span) -> Node:
    return dates.step(instant, const(-1), "day", span=span)


def _first_day(instant: Node, span: Span) -> Node:
    return _with_field(_K.DAY, const(1), instant, span)


def _last_day(instant: Node, span: Span) -> Node:
    next_first = arith("add", dates.field(_K.MONTH_LENGTH, instant, span=span), const(1))
    return _day_before(_with_field(_K.DAY, next_first, instant, span), span)


def _monday(instant: Node, span: Span) -> Node:
    return _with_field(_K.WEEKDAY, const(1), instant, span)


def _sunday(instant: Node, span: Span) -> Node:
    return _with_field(_K.WEEKDAY, const(7), instant, span)


class Function(NamedTuple):
    """The time is moved by `before`, then by N of `unit`, and then by `after`."""

    arguments: str  # as messages show them
    before: Callable[[Node, Span], Node]
    unit: str = "day"
    after: Callable[[Node, Span], Node] = _same

    def time(self, count: Node, span: Span) -> Node:
        return self.after(dates.step(self.before(run_time(span), span), count, self.unit, span=span), span)


NO_NUMBER, NEEDS_NUMBER, MAY_HAVE_NUMBER = "PATTERN", "PATTERN,N", "PATTERN[,N]"
TIMESTAMP, YEAR_WEEK = "timestamp", "year_week"
FUNCTIONS = {
    "add_months": Function(NEEDS_NUMBER, _same, "month"),
    "this_day": Function(NO_NUMBER, _same),
    "last_day": Function(NO_NUMBER, _day_before),
    "month_begin": Function(NEEDS_NUMBER, _first_day),
    "month_end": Function(NEEDS_NUMBER, _last_day),
    "month_first_day": Function(MAY_HAVE_NUMBER, _first_day, "month"),
    "month_last_day": Function(MAY_HAVE_NUMBER, _same, "month", _last_day),
    "week_begin": Function(NEEDS_NUMBER, _monday),
    "week_end": Function(NEEDS_NUMBER, _sunday),
    "week_first_day": Function(MAY_HAVE_NUMBER, _monday, "week"),
    "week_last_day": Function(MAY_HAVE_NUMBER, _sunday, "week"),
}


def year_and_week(first_weekday: Node, separator: str, span: Span) -> Node:
    """The date's own year, and its week, where week 1 is the first with four days in a year."""
    at = dates.at(span)
    is_weekday = build.both(build.compare("ge", first_weekday, const(1)), build.compare("le", first_weekday, const(7)))
    first_weekday = build.select(is_weekday, first_weekday, const(1))
    if first_weekday.is_const and first_weekday.value == 1:
        week = dates.field(_K.ISO_WEEK, at, span=span)
    else:
        # A week is numbered in the year that holds its fourth day.
        days_in = arith("floor_mod", arith("sub", dates.field(_K.WEEKDAY, at, span=span), first_weekday), const(7))
        fourth_day = dates.from_epoch(_wall_days_later(at, arith("sub", const(3), days_in), span), span=span)
        week = arith(
            "floor_div", arith("add", dates.field(_K.DAY_OF_YEAR, fourth_day, dates.IN_UTC, span), const(6)), const(7)
        )
    return build.concat([build.number(dates.field(_K.YEAR, at, span=span)), separator, build.number(week, 2)])
