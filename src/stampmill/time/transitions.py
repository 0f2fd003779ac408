"""Every change of a zone's clocks, read from its TZif file (RFC 9636). `zoneinfo` does not list them."""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from functools import cache

from stampmill.frozen import frozen
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, SECOND
from stampmill.time.zones import Zone, zone_file

CYCLE = 146_097 * DAY  # dates and weekdays repeat after 400 years, and so does a zone's last rule
_HEADER = struct.Struct(">20x6l")
_NAME = r"<?((?<=<)[^>]+|[A-Za-z]+)>?"
_TIME = r"([+-]?[\d:]+)"
_CHANGE = rf",M(\d+)\.(\d)\.(\d)(?:/{_TIME})?"
_RULE = re.compile(rf"{_NAME}{_TIME}{_NAME}{_TIME}?{_CHANGE}{_CHANGE}")
_RULE_YEARS = 403  # a whole cycle, and a margin on both sides


@frozen(slots=True)
class Transitions:
    """`offsets[i]` and `names[i]` hold before `instants[i]`; their last items hold after the last instant.

    If `repeats_from` is set, the CYCLE that starts there repeats for ever.
    """

    instants: tuple[int, ...]
    offsets: tuple[int, ...]
    names: tuple[str, ...]
    repeats_from: int | None = None

    def between(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """The instant, the offset before and the offset after, for each change of offset in [start, end)."""
        while start < end:
            stop, shift = end, 0
            if self.repeats_from is not None:
                shift = max(0, (start - self.repeats_from) // CYCLE) * CYCLE
                stop = min(end, self.repeats_from + shift + CYCLE)
            for i in range(bisect_left(self.instants, start - shift), bisect_left(self.instants, stop - shift)):
                if self.offsets[i] != self.offsets[i + 1]:
                    yield self.instants[i] + shift, self.offsets[i], self.offsets[i + 1]
            start = stop


@cache
def transitions(zone: Zone) -> Transitions:
    if zone.rules is None:
        return Transitions((), (zone.fixed_offset,), (zone.name,))
    changes, rule = _listed(zone_file(zone.name))
    repeats_from = None
    if "," in rule:
        last = changes[-1][0] if changes else 0
        year = civil.to_datetime(last).year
        changes += [change for change in _by_rule(rule, year - 1) if change[0] > last]
        repeats_from = last + 366 * DAY
    return Transitions(
        tuple(instant for instant, _, _ in changes),
        (zone.offset(civil.FIRST_INSTANT), *(offset for _, offset, _ in changes)),
        (zone.abbreviation(civil.FIRST_INSTANT), *(name for _, _, name in changes)),
        repeats_from,
    )


def _listed(data: bytes) -> tuple[list[tuple[int, int, str]], str]:
    """The changes in a file's 64-bit block, and the rule that follows them."""
    utc_flags, standard_flags, leaps, times, types, letters = _HEADER.unpack_from(data)
    start = _HEADER.size + times * 5 + types * 6 + letters + leaps * 8 + standard_flags + utc_flags
    *_, times, types, letters = _HEADER.unpack_from(data, start)
    layout = f">{times}q{times}s{types * 6}s{letters}s"
    *seconds, kinds, kind_table, names = struct.unpack_from(layout, data, start + _HEADER.size)
    clocks = [
        (offset * SECOND, names[name : names.index(0, name)].decode())
        for offset, _, name in struct.iter_unpack(">lBB", kind_table)
    ]
    changes = [(second * SECOND, *clocks[kind]) for second, kind in zip(seconds, kinds, strict=True)]
    return changes, data.rsplit(b"\n", 2)[1].decode()


@cache
def _by_rule(rule: str, first_year: int) -> list[tuple[int, int, str]]:
    match = _RULE.fullmatch(rule)
    if match is None:
        raise NotImplementedError(f"this release of tzdata has a rule of a form that stampmill does not know: {rule}")
    winter = -_duration(match[2])
    summer = -_duration(match[4]) if match[4] else winter + HOUR
    changes = []
    for group, before, after, name in ((5, winter, summer, match[3]), (9, summer, winter, match[1])):
        month, week, weekday = map(int, match.group(group, group + 1, group + 2))
        time = _duration(match[group + 3] or "2") - before
        for year in range(first_year, first_year + _RULE_YEARS + 1):
            changes.append((_nth_weekday(year, month, week, weekday) + time, after, name))
    return sorted(changes)


def _duration(text: str) -> int:
    parts = zip(text.lstrip("+-").split(":"), (HOUR, civil.MINUTE, SECOND), strict=False)
    return sum(int(part) * unit for part, unit in parts) * (-1 if text.startswith("-") else 1)


def _nth_weekday(year: int, month: int, week: int, weekday: int) -> int:
    """Midnight of that day. Sunday is 0, and week 5 is the last."""
    first = date(year, month, 1).toordinal()
    day = (weekday - first) % 7 + 7 * (week - 1)
    if day >= civil.month_length(year, month):
        day -= 7
    return (first + day - civil.EPOCH.toordinal()) * DAY
