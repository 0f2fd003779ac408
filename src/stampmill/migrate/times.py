"""Java's calendar steps and date fields, as calls on pendulum's times. A time's source always gives it in UTC."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from stampmill.migrate.jinja import RUN, Code, Level, Number, Piece, Prelude, Stamp, minus, negate
from stampmill.time import civil
from stampmill.time.patterns.fields import SHORT_NAMES, Digits, Field, FieldKind, Names
from stampmill.time.transitions import transitions
from stampmill.time.zones import Zone

ELAPSED = {"day": civil.DAY, "hour": civil.HOUR, "minute": civil.MINUTE, "second": civil.SECOND}
_RULES_SETTLE = 100 * 365 * civil.DAY  # a zone's last rule repeats, so later changes show nothing new
_K = FieldKind
_CONSTANT_KINDS = (_K.ERA, _K.SECOND, _K.MILLISECOND, _K.OFFSET, _K.ZONE_NAME)
_DIRECTIVES = {_K.MONTH: "m", _K.DAY: "d", _K.HOUR: "H", _K.HOUR_1_12: "I", _K.MINUTE: "M"}
_WORD_DIRECTIVES = {_K.MONTH: "b", _K.WEEKDAY: "a"}
_SATURDAY = "{0}.add(days=6 - {0}.isoweekday() % 7)"  # a US week belongs to the year of its last day
_NUMBERS = {
    _K.YEAR: "{0}.year",
    _K.MONTH: "{0}.month",
    _K.DAY: "{0}.day",
    _K.DAY_OF_YEAR: "{0}.day_of_year",
    _K.WEEKDAY: "{0}.isoweekday()",
    _K.WEEKDAY_ORDINAL: "({0}.day + 6) // 7",
    _K.WEEK_OF_MONTH: "({0}.day - {0}.isoweekday() % 7 + 12) // 7",
    _K.WEEK: f"({_SATURDAY}.day_of_year + 6) // 7",
    _K.WEEK_YEAR: f"{_SATURDAY}.year",
    _K.HOUR: "{0}.hour",
    _K.HOUR_1_24: "({0}.hour or 24)",
    _K.HOUR_0_11: "{0}.hour % 12",
    _K.HOUR_1_12: "({0}.hour % 12 or 12)",
    _K.MINUTE: "{0}.minute",
}


def add(time: str, count: Number, unit: str) -> str:
    if count == 0:
        return time
    opposite = negate(count)
    if count < 0 if isinstance(count, int) else len(str(opposite)) < len(str(count)):
        return f"{time}.subtract({unit}s={opposite})"
    return f"{time}.add({unit}s={count})"


def largest_unit(milliseconds: int) -> tuple[int, str]:
    return next((milliseconds // size, unit) for unit, size in ELAPSED.items() if milliseconds % size == 0)


def elapse(time: str, milliseconds: int) -> str:
    return add(time, *largest_unit(milliseconds))


def fixed_time(instant: int) -> str:
    """A template cannot make one of pendulum's times, but it can set every field of the run's."""
    moment = civil.to_datetime(instant)
    fields = ", ".join(f"{name}={getattr(moment, name)}" for name in ("year", "month", "day", "hour", "minute"))
    return f"{RUN}.replace({fields})"


def write_field(field: Field, time: str, server: Zone) -> Piece:
    """Writes one field of a Java pattern. Oozie's times have no seconds, and are all in the server's zone."""
    kind, style, width = field.kind, field.style, field.width
    if kind in _CONSTANT_KINDS:
        return field.write(civil.to_datetime(0), 0, server)
    if isinstance(style, Names):
        letter = _WORD_DIRECTIVES.get(kind, "p")
        return Stamp(time, f"%{letter if letter == 'p' or style == SHORT_NAMES[kind] else letter.upper()}")
    if kind is _K.YEAR and width <= 4:
        return Stamp(time, "%y" if style is Digits.LAST else "%Y")
    if kind in _DIRECTIVES and width == 2:
        return Stamp(time, f"%{_DIRECTIVES[kind]}")
    number = _NUMBERS[kind].format(time) + " % 100" * (style is Digits.LAST)
    if width == 1:
        return Code(number, int, Level.PRODUCT if " " in number else Level.ATOM)
    return Code(f"'%0{width}d' | format({number})", str, Level.FILTER)


@dataclass(frozen=True)
class Clock:
    """A zone, from the instant `since` on."""

    zone: Zone
    since: int

    @cached_property
    def _changes(self) -> list[tuple[int, int, int]]:
        end = min(max(self.since, 0) + _RULES_SETTLE, civil.LAST_INSTANT)
        return list(transitions(self.zone).between(self.since, end)) if self.zone.rules else []

    @property
    def is_steady(self) -> bool:
        return not self._changes

    def skips_or_repeats(self, time_of_day: int) -> bool:
        return any(
            (time_of_day - change - min(before, after)) % civil.DAY < abs(after - before)
            for change, before, after in self._changes
        )

    def _keeps_date(self, time_of_day: int) -> bool:
        """Whether that time of day is too far from midnight for a clock change to move it to another date."""
        offsets = [self.zone.offset(self.since), *(after for _, _, after in self._changes)]
        reach = max(offsets) - min(offsets)
        return reach <= time_of_day < civil.DAY - reach

    @property
    def _is_utc(self) -> bool:
        return self.is_steady and not self.zone.offset(self.since)

    def local(self, time: str) -> str:
        """A time whose fields show this clock."""
        if self._is_utc or not self.zone.rules:
            return elapse(time, self.zone.offset(self.since))
        return f"{time}.in_timezone({self.zone.name!r})"

    def to_utc(self, local: str) -> str:
        if self._is_utc or not self.zone.rules:
            return elapse(local, -self.zone.offset(self.since))
        return f"{local}.in_timezone('UTC')"

    def offset(self, time: str) -> Number:
        """Seconds east of UTC."""
        return self.zone.offset(self.since) // civil.SECOND if self.is_steady else Code(f"{self.local(time)}.offset")

    def step(self, before: Prelude, time: str, count: Number, unit: str, time_of_day: int | None = None) -> str:
        """Steps as `Calendar.add` does. Pendulum's days agree with it unless a clock change hits the time of day."""
        if count == 0 or unit in ("minute", "hour") or (unit in ("day", "week") and self.is_steady):
            return add(time, count, unit)
        if unit in ("month", "year") or (time_of_day is not None and not self.skips_or_repeats(time_of_day)):
            return self.to_utc(add(self.local(time), count, unit))
        return self.undo_changes(before, add(time, count, unit), before.number("offset", self.offset(time)), None)

    def undo_changes(self, before: Prelude, time: str, offset: Number, time_of_day: int | None) -> str:
        """Moves a time that is whole days of 24 hours from one with that `offset`, so that the clock reads the same."""
        time = before.name("day", time)
        change = before.number("change", minus(self.offset(time), offset))
        moved = f"{time}.subtract(seconds={change})"
        if time_of_day is not None and self._keeps_date(time_of_day):
            return moved
        moved = before.name("moved", moved)
        is_on_target = f"{self.local(moved)}.day == {add(time, offset, 'second')}.day"
        return before.name("stepped", f"{moved} if {is_on_target} else {time}")
