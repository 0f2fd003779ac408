"""The run after the logical date, and the run before it, as trees. schedules/airflow.py has the same for one value."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from stampmill.compiler import build, dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.common.python_values.times import elapse
from stampmill.errors import Span
from stampmill.ops.values import Function, Type
from stampmill.schedules.airflow import AirflowCron
from stampmill.schedules.cron import Cron
from stampmill.schedules.every import Elapsed, Months
from stampmill.time import civil
from stampmill.time.civil import DAY, MINUTE

_SHORTEST_MONTH = 28
_LAST = 0  # the number of a cron's day L
_THURSDAY = 3  # the weekday of day 0


def neighbour(timetable: AirflowCron | Elapsed | Months, at: Node, direction: int, span: Span) -> Node:
    """The instant of the next run, or with a `direction` of -1 that of the previous one."""
    if isinstance(timetable, Months):
        return dates.step(at, build.const(direction * timetable.step), "month", dates.IN_UTC, span)
    if isinstance(timetable, Elapsed):
        return elapse(at, Int.of(direction * timetable.step), span)
    wall = Int(dates.wall(at, span=span), span)
    match = _match_beside(timetable.cron, wall, direction)
    if timetable.is_hourly:
        return elapse(at, match - wall, span)
    return dates.resolve(match.node, later=True, span=span)


def _match_beside(cron: Cron, wall: Int, direction: int) -> Int:
    """Moves to a matching minute, then hour, then day. A move to another hour or day restarts the smaller fields."""
    minutes, hours = cron.fields.minutes, cron.fields.hours
    edge = min if direction > 0 else max
    minute = wall // MINUTE + 1 if direction > 0 else (wall - 1) // MINUTE
    times = [hour * 60 + each for hour in hours for each in minutes]
    if len(_progressions(times)) == 1:
        minute = _nearest(times, minute, 24 * 60, direction)
    else:
        minute = _nearest(minutes, minute, 60, direction)
        hour = _nearest(hours, this_hour := minute // 60, 24, direction)
        minute = choose(hour.compare("eq", this_hour), minute, hour * 60 + edge(minutes))
    today = minute // (24 * 60)
    if (day := _day_from(cron, today, direction)) is not today:
        minute = choose(day.compare("eq", today), minute, day * (24 * 60) + edge(times))
    return minute * MINUTE


def _progressions(values: Iterable[int]) -> list[range]:
    """The values in rising order, as few runs of equal steps."""
    runs: list[range] = []
    for value in sorted(values):
        if runs and (len(runs[-1]) == 1 or value == runs[-1][-1] + runs[-1].step):
            runs[-1] = range(runs[-1][0], value + 1, value - runs[-1][-1])
        else:
            runs.append(range(value, value + 1))
    return runs


def _nearest(values: Iterable[int], count: Int, period: int, direction: int) -> Int:
    """The first number from `count` on, going in `direction`, whose remainder by `period` is one of `values`."""
    if direction < 0:
        return -_nearest({-value % period for value in values}, -count, period, 1)
    runs = _progressions(values)
    first = runs[0][0]
    step = runs[0].step if len(runs[0]) > 1 else period
    if len(runs) == 1 and len(runs[0]) * step == period:
        return count if step == 1 else count + (Int.of(first) - count) % step
    place = count % period
    return count - place + _first_from(runs, place, Int.of(first + period))


def _first_from(runs: list[range], place: Int, otherwise: Int) -> Int:
    found = otherwise
    for run in reversed(runs):
        steps = ((place - run[0]).at_least(0) + (run.step - 1)) // run.step if len(run) > 1 else Int.of(0)
        found = choose(place.compare("le", run[-1]), steps * run.step + run[0], found)
    return found


def _day_from(cron: Cron, today: Int, direction: int) -> Int:
    """The first day that fires, from `today` on. Rare day fields take a call for each distinct day."""
    fields = cron.fields
    days = {day.number for day in fields.days}
    weekdays = {(weekday.number - _THURSDAY) % 7 for weekday in fields.weekdays}
    has_all_days, has_all_weekdays = days >= set(range(1, 32)), len(weekdays) == 7
    has_nth_weekday = any(weekday.nth is not None for weekday in fields.weekdays)
    is_plain = not (has_nth_weekday or any(day.moves_off_weekend for day in fields.days))
    if fields.either_day and (has_all_days or has_all_weekdays):
        has_all_days, has_all_weekdays, weekdays = True, True, set(range(7))
    is_in_each_month = has_all_days or max(days) <= _SHORTEST_MONTH
    if is_plain and len(fields.months) == 12 and has_all_days:
        return _nearest(weekdays, today, 7, direction)
    if is_plain and is_in_each_month and has_all_weekdays:
        days = {*range(1, 32), _LAST} if has_all_days else days
        return _day_of_month_from(days, fields.months, today, direction)
    if is_plain and is_in_each_month and len(fields.months) == 12:
        by_day = _day_of_month_from(days, fields.months, today, direction)
        by_weekday = _nearest(weekdays, today, 7, direction)
        return by_day.at_most(by_weekday) if direction > 0 else by_day.at_least(by_weekday)
    function = Function("cron_day", partial(_called, cron, direction), Type.INT)
    return Int(build.call(function, today.node, span=today.span))


def _called(cron: Cron, direction: int, today: int) -> int:
    if (day := cron.day_from(today, direction)) is None:
        raise civil.out_of_range()
    return day


def _day_of_month_from(days: set[int], months: frozenset[int], today: Int, direction: int) -> Int:
    """`days` hold none that some month lacks, unless they hold all."""
    span = today.span
    midnight = dates.from_epoch(today.node, (DAY, 1), span)
    day, month, length = (
        Int(dates.field(kind, midnight, dates.IN_UTC, span)) for kind in ("day", "month", "month_length")
    )
    numbers, has_last = sorted(days - {_LAST}), _LAST in days
    if direction > 0:
        found = _first_from(_progressions(numbers), day, length if has_last else Int.of(0))
    else:
        found = -_first_from(_progressions(-number for number in numbers), -day, Int.of(0))
        found = choose(day.compare("eq", length), length, found) if has_last else found
    first_try = choose(found.compare("eq", 0), month + direction, month)
    other_month = _nearest({each % 12 for each in months}, first_try, 12, direction)
    first = dates.from_epoch((today - day + 1).node, (DAY, 1), span)
    start = dates.step(first, (other_month - month).node, "month", dates.IN_UTC, span)
    if not numbers or (has_last and direction < 0):
        edge = Int(dates.field("month_length", start, dates.IN_UTC, span))
    else:
        edge = Int.of(numbers[0 if direction > 0 else -1])
    elsewhere = Int(dates.epoch(start, dates.IN_UTC)) // DAY + (edge - 1)
    return choose(other_month.compare("eq", month), today - day + found, elsewhere)
