"""Finds the timetable whose runs, by Airflow's rules, are exactly a coordinator's."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from stampmill.migrate.times import Clock
from stampmill.schedules.airflow import AirflowCron
from stampmill.schedules.cron import Cron, parse_cron
from stampmill.schedules.cron_syntax import Day, Weekday
from stampmill.schedules.every import Days, Elapsed, Months
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment
from stampmill.time.zones import UTC, Zone


class Delta(NamedTuple):
    step: int


class Crons(NamedTuple):
    expressions: tuple[str, ...]
    zone: Zone


class Listed(NamedTuple):
    instants: Sequence[int]


Timetable = Delta | Crons | Listed


def start_date(timetable: Timetable, first_run: int) -> int:
    """Airflow loses a first run just before a skipped time, unless a cron starts a second early."""
    return first_run - civil.SECOND if isinstance(timetable, Crons) else first_run


def find_timetable(schedule: Schedule, runs: array[int], *, catches_up: bool) -> Timetable:
    """`runs` are those of `schedule`. If no rule gives them, the timetable lists them."""
    for timetable in _propose(schedule):
        # Without catch-up, Airflow counts a delta from the moment that the DAG is switched on.
        if (catches_up or isinstance(timetable, Crons)) and _list_runs(timetable, runs[0], schedule.bounds[1]) == runs:
            return timetable
    return Listed(runs)


def _list_runs(timetable: Delta | Crons, first_run: int, end: int) -> array[int]:
    bounds = Moment(start_date(timetable, first_run), UTC), Moment(end, UTC)
    if isinstance(timetable, Delta):
        return Schedule(Elapsed(timetable.step), *bounds, UTC).instants()
    rules = [AirflowCron(parse_cron(expression, "airflow")) for expression in timetable.expressions]
    each = [Schedule(rule, *bounds, timetable.zone).instants() for rule in rules]
    return each[0] if len(each) == 1 else array("q", sorted(set(chain.from_iterable(each))))


def _propose(schedule: Schedule) -> Iterator[Delta | Crons]:
    rule, zone, origin = schedule.rule, schedule.zone or UTC, schedule.start.instant
    local = civil.to_datetime(zone.wall(origin))
    time = f"{local.minute} {local.hour}"
    if isinstance(rule, Elapsed):
        yield Delta(rule.step)
        if civil.DAY % rule.step == 0:
            minutes = range(origin % rule.step // civil.MINUTE, 24 * 60, rule.step // civil.MINUTE)
            fields = _write_field({each % 60 for each in minutes}, 60), _write_field({m // 60 for m in minutes}, 24)
            yield Crons((f"{' '.join(fields)} * * *",), UTC)
    elif isinstance(rule, Days):
        if Clock(zone, origin).is_steady:
            yield Delta(rule.step * civil.DAY)
        if rule.step in (1, 7):
            yield Crons((f"{time} * * {'*' if rule.step == 1 else local.isoweekday() % 7}",), zone)
        yield Delta(rule.step * civil.DAY)
    elif isinstance(rule, Months) and 12 % rule.step == 0:
        months = {(local.month - 1 + step) % 12 + 1 for step in range(0, 12, rule.step)}
        expressions = [f"{time} {'L' if local.day == 31 else local.day} {_write_field(months, 12)} *"]
        if local.day in (29, 30) and 2 in months:
            others = [f"{time} {local.day} {_write_field(months - {2}, 12)} *"] if len(months) > 1 else []
            expressions = [*others, f"{time} L 2 *"]
        yield Crons(tuple(expressions), zone)
    elif isinstance(rule, Cron) and (expressions := _respell(rule)):
        yield Crons(tuple(expressions), zone)


def _respell(cron: Cron) -> list[str]:
    """Quartz's expression in croniter's spelling, or nothing if croniter has no such day."""
    fields = cron.fields
    days, weekdays = _write_days(fields.days), _write_weekdays(fields.weekdays)
    if days is None:
        return []
    time, months = (
        f"{_write_field(fields.minutes, 60)} {_write_field(fields.hours, 24)}",
        _write_field(fields.months, 12),
    )
    if not fields.either_day:
        return [f"{time} {days} {months} {weekdays}"]
    if "*" in (days, weekdays):
        return [f"{time} * {months} *"]
    return [f"{time} {days} {months} *", f"{time} * {months} {weekdays}"]


def _write_days(days: Collection[Day]) -> str | None:
    if all(day.number > 0 and not day.moves_off_weekend for day in days):
        return _write_field({day.number for day in days}, 31)
    day = min(days)
    if len(days) > 1 or day.number < 0 or (day.number == 0 and day.moves_off_weekend):
        return None
    return f"{day.number}W" if day.number else "L"


def _write_weekdays(weekdays: Collection[Weekday]) -> str:
    if all(weekday.nth is None for weekday in weekdays):
        return _write_field({(weekday.number + 1) % 7 for weekday in weekdays}, 7)
    number, nth = next(iter(weekdays))
    return f"L{(number + 1) % 7}" if nth == -1 else f"{(number + 1) % 7}#{(nth or 0) + 1}"


def _write_field(values: Collection[int], size: int) -> str:
    """Writes the values of a field that has `size` of them in all."""
    if len(values) == size:
        return "*"
    ordered = sorted(values)
    if len(ordered) > 2 and ordered[0] == 0 and size != 7 and ordered == list(range(0, size, ordered[1])):
        return f"*/{ordered[1]}"
    starts = [value for value in ordered if value - 1 not in values]
    ends = [value for value in ordered if value + 1 not in values]
    return ",".join(str(start) if start == end else f"{start}-{end}" for start, end in zip(starts, ends, strict=True))
