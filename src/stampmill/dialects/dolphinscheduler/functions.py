"""The times that the functions of `$[...]` give. Each keeps the time of day."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from stampmill.compiler import build, dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.errors import Span
from stampmill.time.civil import DAY

NO_NUMBER, NEEDS_NUMBER, MAY_HAVE_NUMBER = "PATTERN", "PATTERN,N", "PATTERN[,N]"
TIMESTAMP, YEAR_WEEK = "timestamp", "year_week"
_MONDAY, _SUNDAY = 1, 7


class Calendar(NamedTuple):
    """An instant that moves as Java's `Calendar` does."""

    instant: Node
    span: Span

    @staticmethod
    def of_run(span: Span) -> Calendar:
        """The vendor hands the time on as text with no offset, so of a repeated time it takes the first."""
        return Calendar(dates.resolve(dates.wall(dates.at(span), span=span), later=False, span=span), span)

    def get(self, field: str) -> Int:
        return Int(dates.field(field, self.instant, span=self.span))

    def add(self, count: Int | int, unit: str) -> Calendar:
        return self._replace(instant=dates.step(self.instant, Int.of(count).node, unit, span=self.span))

    def set(self, field: str, day: Int | int) -> Calendar:
        """Sets the day of the month or of the week."""
        wall = Int(dates.wall(self.instant, span=self.span)) + (Int.of(day) - self.get(field)) * DAY
        return self._replace(instant=dates.resolve(wall.node, later=True, span=self.span))

    def last_day(self) -> Calendar:
        return self.set("day", self.get("month_length") + 1).add(-1, "day")


# Each function's arguments, as messages show them, and its time for the run's time and N.
FUNCTIONS: dict[str, tuple[str, Callable[[Calendar, Int], Calendar]]] = {
    "add_months": (NEEDS_NUMBER, lambda run, n: run.add(n, "month")),
    "this_day": (NO_NUMBER, lambda run, n: run),
    "last_day": (NO_NUMBER, lambda run, n: run.add(-1, "day")),
    "month_begin": (NEEDS_NUMBER, lambda run, n: run.set("day", 1).add(n, "day")),
    "month_end": (NEEDS_NUMBER, lambda run, n: run.last_day().add(n, "day")),
    "month_first_day": (MAY_HAVE_NUMBER, lambda run, n: run.set("day", 1).add(n, "month")),
    "month_last_day": (MAY_HAVE_NUMBER, lambda run, n: run.add(n, "month").last_day()),
    "week_begin": (NEEDS_NUMBER, lambda run, n: run.set("weekday", _MONDAY).add(n, "day")),
    "week_end": (NEEDS_NUMBER, lambda run, n: run.set("weekday", _SUNDAY).add(n, "day")),
    "week_first_day": (MAY_HAVE_NUMBER, lambda run, n: run.set("weekday", _MONDAY).add(n, "week")),
    "week_last_day": (MAY_HAVE_NUMBER, lambda run, n: run.set("weekday", _SUNDAY).add(n, "week")),
}


def year_and_week(first_weekday: Int, separator: str, span: Span) -> Node:
    """The date's own year, and its week, where week 1 is the first with four days in a year."""
    run = Calendar(dates.at(span), span)
    first_weekday = choose(first_weekday.is_between(_MONDAY, _SUNDAY), first_weekday, _MONDAY)
    week = run.get("iso_week")
    if first_weekday.known != _MONDAY:  # a week is numbered in the year that holds its fourth day
        days_on = Int.of(3) - (run.get("weekday") - first_weekday) % 7
        fourth_day = dates.from_epoch((Int(dates.wall(run.instant, span=span)) + days_on * DAY).node, span=span)
        week = (Int(dates.field("day_of_year", fourth_day, dates.IN_UTC, span)) + 6) // 7
    return build.concat([build.number(run.get("year").node), separator, build.number(week.node, 2)])
