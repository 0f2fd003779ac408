"""When a cron expression fires. cron_syntax.py reads one."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, partial

from stampmill.errors import Span, TemplateError, UsageError, shown
from stampmill.frozen import frozen
from stampmill.schedules.clocks import OnClock, Times, month_of, month_start, weekday_of
from stampmill.schedules.cron_syntax import Fields, Flavour, read_fields
from stampmill.schedules.every import even_steps
from stampmill.schedules.pieces import Piece, clipped, day_grid
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.zones import Zone

_MONTHS_AT_ONCE = 48
_EVERY_KIND_OF_YEAR = range(2001, 2029)


@frozen()
class Cron:
    expression: str
    flavour: Flavour
    fields: Fields

    def __str__(self) -> str:
        return f"cron={self.expression!r}"

    def instants(self, origin: int, wall: int, zone: Zone) -> Times:
        walls = self.matches
        if self.flavour != "unix":
            # Quartz sets a java.util.Calendar's fields, which then reads a repeated time as the second.
            return OnClock(walls, zone, "never", "second")
        # As Debian's cron: a job with a fixed time runs once a day whatever the clocks do.
        if self.fields.has_fixed_time:
            return OnClock(walls, zone, "at the change", "first")
        return OnClock(walls, zone, "never", "both")

    @cached_property
    def _matches(self) -> Times:
        return self._even_walls() or self._walls

    def matches(self, start: int, end: int) -> Iterator[Piece]:
        """The wall times that match, from `start` and before `end`."""
        start, end = max(start, civil.FIRST_WALL), min(end, civil.LAST_WALL + 1)
        return self._matches(start, end) if start < end else iter(())

    def match_beside(self, wall: int, direction: int) -> int | None:
        """The first match after `wall`, or with a `direction` of -1 the last before it. None if the calendar ends."""
        day, time = divmod(wall, DAY)
        index = bisect_left(self._times, time + 1) if direction > 0 else bisect_left(self._times, time) - 1
        has_more_today = 0 <= index < len(self._times)
        found = self.day_from(day if has_more_today else day + direction, direction)
        if found is None:
            return None
        return found * DAY + self._times[index if found == day else 0 if direction > 0 else -1]

    def day_from(self, day: int, direction: int) -> int | None:
        """The first day that fires, going from `day` in `direction`. Days are counted from 1970."""
        first = month_of(min(max(day * DAY, civil.FIRST_WALL), civil.LAST_WALL))
        for month in range(first, month_of(civil.LAST_WALL) + 1 if direction > 0 else 11, direction):
            for midnight in self._midnights(month)[::direction]:
                if (midnight // DAY - day) * direction >= 0:
                    return midnight // DAY
        return None

    @property
    def ever_fires(self) -> bool:
        years = self.fields.years or _EVERY_KIND_OF_YEAR
        return any(self._midnights(year * 12 + month - 1) for year in years for month in self.fields.months)

    @cached_property
    def _times(self) -> array[int]:
        hours, minutes, seconds = map(sorted, (self.fields.hours, self.fields.minutes, self.fields.seconds))
        return array("q", [h * HOUR + m * MINUTE + s * SECOND for h in hours for m in minutes for s in seconds])

    @cached_property
    def _days(self) -> dict[tuple[int, int], list[int]]:
        """For a month's first weekday and its length, the time from its start to each day that fires."""
        return {
            (weekday, length): [(day - 1) * DAY for day in self.fields.days_of(weekday, length)]
            for weekday in range(7)
            for length in range(28, 32)
        }

    def _even_walls(self) -> Times | None:
        times, step = self._times, DAY // len(self._times)
        is_daily = all(len(days) == length for (_, length), days in self._days.items())
        if not is_daily or len(self.fields.months) < 12 or self.fields.years:
            return None
        is_even = DAY % len(times) == 0 and times == array("q", range(times[0], DAY, step))
        return partial(even_steps, civil.FIRST_WALL + times[0], step) if is_even else None

    def _midnights(self, month: int) -> list[int]:
        year, number = month // 12, month % 12 + 1
        if number not in self.fields.months or (self.fields.years and year not in self.fields.years):
            return []
        first = month_start(month)
        return [first + day for day in self._days[weekday_of(first), civil.month_length(year, number)]]

    def _walls(self, start: int, end: int) -> Iterator[Piece]:
        months = range(month_of(start), month_of(end - 1) + 1)
        for index in range(0, len(months), _MONTHS_AT_ONCE):
            midnights = [day for month in months[index : index + _MONTHS_AT_ONCE] for day in self._midnights(month)]
            yield clipped(day_grid(midnights, self._times), start, end)


def parse_cron(expression: str, flavour: Flavour, span: Span | None = None) -> Cron:
    """`span` is the expression's place in a job file. Without one, a fault is the caller's and not a file's."""
    try:
        cron = Cron(" ".join(expression.split()), flavour, read_fields(expression, flavour))
        if not cron.ever_fires:
            raise UsageError("it never fires, since none of its months has such a day")
    except UsageError as error:
        cause = f"the cron expression {shown(expression)} is wrong: {error.cause}"
        raise (TemplateError if span else UsageError)(cause, span, hint=error.hint) from None
    return cron
