"""From the fields of one date in a text to the period that they name, such as a day, and back to the row's instant.

The way back undoes the steps between the row's instant and the one that the date shows. Times are milliseconds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stampmill.compiler import dates
from stampmill.compiler.segments import DateSegment
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.ops.table import Op
from stampmill.time import civil
from stampmill.time.patterns import Digits, FieldKind
from stampmill.time.patterns.fields import EPOCH_UNITS, FIELD_UNITS, HOUR_KINDS, YEAR_KINDS, ZONE_KINDS, Unit

_K = FieldKind


# For each count of weeks: its year, and how many days after a Monday its weeks start.
_WEEKS = {
    _K.ISO_WEEK: (_K.ISO_WEEK_YEAR, 0),
    _K.WEEK: (_K.WEEK_YEAR, 6),
    _K.MONDAY_WEEK: (_K.YEAR, 0),
    _K.SUNDAY_WEEK: (_K.YEAR, 6),
}
# The period that must be known for a field to be settled. A week's year needs the week, and "2nd Friday" the day.
UNITS = FIELD_UNITS | {_K.WEEK_YEAR: Unit.WEEK, _K.ISO_WEEK_YEAR: Unit.WEEK, _K.WEEKDAY_ORDINAL: Unit.DAY}
_CIVIL_SLOTS = {_K.MONTH: 1, _K.DAY: 2, _K.HOUR: 3, _K.MINUTE: 4, _K.SECOND: 5} | dict.fromkeys(YEAR_KINDS, 0)
_MONDAY = 4 * civil.DAY  # 1970-01-05
_SEARCH_BITS = 28  # the search covers this many bits of seconds, which is four years on each side


def add_months(wall: Int, months: Int | int) -> Int:
    moved = dates.step(dates.from_epoch(wall.node), Int.of(months).node, "month", dates.IN_UTC)
    return Int(dates.epoch(moved, dates.IN_UTC))


class Period:
    """The fields that show one instant in one zone. `of_date` and `of_time` are those that the start is made from."""

    def __init__(self, fields: Sequence[DateSegment]) -> None:
        self.fields = fields
        kinds = {date.kind for date in fields if date.field.style is not Digits.LAST}
        self.kinds = kinds
        self.shown = next((date for date in fields if date.kind not in ZONE_KINDS), fields[0])
        # After one of Python's steps, the fields show a bare wall clock, to which the offset does not apply.
        self.has_own_offset = any(date.kind is _K.OFFSET and _is_same(date.zone, self.shown.zone) for date in fields)
        self.epoch = next((kind for kind in reversed(EPOCH_UNITS) if kind in kinds), None)
        self.of_date, self.of_time = _date_kinds(kinds), _time_kinds(kinds)
        if self.epoch or (self.of_date and UNITS[self.of_date[-1]] > Unit.DAY):
            self.of_time = []
        if self.epoch:
            self.of_date = [self.epoch]
        self.unit = min((UNITS[kind] for kind in [*self.of_date, *self.of_time]), default=Unit.FOR_EVER)

    @property
    def civil_slots(self) -> dict[FieldKind, int]:
        """The fields that the op `match` itself makes into a wall time."""
        return {kind: _CIVIL_SLOTS[kind] for kind in [*self.of_date, *self.of_time] if kind in _CIVIL_SLOTS}

    def start(self, wall: Int, value: Callable[[FieldKind], Int]) -> Int:
        """The wall time at which it starts. `wall` is that of the civil slots, and `value` gives a field's number."""
        used = self.of_date
        if _K.QUARTER in used:
            wall = add_months(wall, (value(_K.QUARTER) - 1) * 3)
        elif _K.DAY_OF_YEAR in used:
            wall += (value(_K.DAY_OF_YEAR) - 1) * civil.DAY
        elif len(used) > 1 and used[1] in _WEEKS:
            wall = self._in_week(wall, value)
        for kind in self.of_time:
            if kind is _K.HALF_DAY:
                wall += (value(kind) - 1) * Unit.HALF_DAY.value
            elif kind in HOUR_KINDS - {_K.HOUR}:
                wall += value(kind) % (24 if kind is _K.HOUR_1_24 else 12) * civil.HOUR
            elif kind is _K.MILLISECOND:
                first = next(date.field for date in self.fields if date.kind is kind)
                digits = first.width if first.style is Digits.FRACTION else 3
                wall += value(kind) * 10 ** (3 - digits) if digits <= 3 else value(kind) // 10 ** (digits - 3)
        return wall

    def _in_week(self, new_year: Int, value: Callable[[FieldKind], Int]) -> Int:
        year, week, *weekday = self.of_date
        first_day = _WEEKS[week][1]
        day_in_week_1 = new_year + {_K.ISO_WEEK: 3, _K.WEEK: 0}.get(week, 6) * civil.DAY
        days = (day_in_week_1 - (_MONDAY + first_day * civil.DAY)) // civil.DAY
        start = day_in_week_1 - days % 7 * civil.DAY + (value(week) - 1) * civil.WEEK
        if weekday:  # Sunday is 7 in one kind and 0 in the other, which is the same modulo 7
            return start + (value(weekday[0]) - (1 + first_day)) % 7 * civil.DAY
        return start.at_least(new_year) if year is _K.YEAR else start


def _date_kinds(kinds: set[FieldKind]) -> list[FieldKind]:
    """The fields that give the finest period with no gap, from a year down."""
    weeks = [[year, week] for week, (year, _) in _WEEKS.items()]
    choices = [[_K.YEAR, _K.MONTH, _K.DAY], [_K.YEAR, _K.DAY_OF_YEAR]]
    choices += [[*week, day] for week in weeks for day in (_K.WEEKDAY, _K.WEEKDAY_FROM_SUNDAY)]
    choices += [*weeks, [_K.YEAR, _K.MONTH], [_K.YEAR, _K.QUARTER], [_K.YEAR]]
    return next((choice for choice in choices if kinds.issuperset(choice)), [])


def _time_kinds(kinds: set[FieldKind]) -> list[FieldKind]:
    choices = [[_K.HOUR], [_K.HOUR_1_24], [_K.HALF_DAY, _K.HOUR_0_11], [_K.HALF_DAY, _K.HOUR_1_12]]
    used = next((choice for choice in choices if kinds.issuperset(choice)), None)
    if used is None:
        return [_K.HALF_DAY] if _K.HALF_DAY in kinds else []
    for kind in (_K.MINUTE, _K.SECOND, _K.MILLISECOND):
        if kind not in kinds:
            break
        used.append(kind)
    return used


def _is_same(zone: Node, other: Node) -> bool:
    return (zone.op, zone.attribute) == (other.op, other.attribute)


class Bound(NamedTuple):
    """A time: an instant, or with a zone, a wall time in it."""

    time: Int
    zone: Node | None = None

    def instant(self) -> Int:
        if self.zone is None:
            return self.time
        return Int(dates.epoch(dates.resolve(self.time.node, self.zone, later=False), dates.IN_UTC))

    def wall(self, zone: Node) -> Int:
        """A wall time that the clocks skip is kept, since a step of days may move it to where they do not."""
        is_same = self.zone is zone or (self.zone and self.zone.is_const and self.zone.value == zone.attribute)
        return self.time if is_same else Int(dates.wall(dates.from_epoch(self.instant().node), zone))


def undo(shown: Node, bound: Bound) -> Int | None:
    """The first instant of a row for which `shown` reaches the bound, or None if a step has no inverse here."""
    while shown.op is not Op.AT:
        if shown.op in (Op.SHIFT, Op.ADD_DAYS, Op.ADD_MONTHS, Op.ARITH) and not shown.args[1].is_const:
            return None
        match shown.op:
            case Op.SHIFT:
                bound = Bound(bound.instant() - shown.args[1].value * shown.attribute_as(int))
            case Op.ADD_DAYS:
                zone = shown.args[2]
                bound = Bound(bound.wall(zone) - shown.args[1].value * civil.DAY, zone)
            case Op.ADD_MONTHS:
                bound = Bound(_undo_months(bound.wall(shown.args[2]), shown.args[1].value), shown.args[2])
            case Op.ARITH if shown.attribute in ("add", "sub"):
                step = Int(shown.args[1])
                bound = Bound(bound.instant() - step if shown.attribute == "add" else bound.instant() + step)
            case Op.WALL:
                bound = Bound(bound.instant(), shown.args[1])
            case Op.RESOLVE:
                bound = Bound(bound.wall(shown.args[1]))
            case Op.EPOCH | Op.INSTANT if shown.attribute in (None, (1, 1)):
                pass
            case _:
                return None
        shown = shown.args[0]
    return bound.instant()


def _undo_months(wall: Int, count: int) -> Int:
    """If the month that it lands in is too short for the day, the next month's start is the first to reach it."""
    back = add_months(wall, -count)
    return choose(add_months(back, count).compare("lt", wall), (back // civil.DAY + 1) * civil.DAY, back)


def search(shown: Node, bound: Bound) -> Int:
    """As `undo`, by bisection to the second, for steps that round, such as to the start of a month."""
    target = bound.instant()
    before = target // civil.SECOND * civil.SECOND - (civil.SECOND << (_SEARCH_BITS - 1))
    for bit in reversed(range(_SEARCH_BITS)):
        probe = before + (civil.SECOND << bit)
        is_short = Int(dates.epoch(dates.at_instant(shown, dates.from_epoch(probe.node)), dates.IN_UTC)).compare(
            "lt", target
        )
        before = choose(is_short, probe, before)
    return before + civil.SECOND
