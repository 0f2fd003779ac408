"""Windows of data that are empty, or that leave a gap or overlap from one run to the next."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute

from stampmill.checks.outline import MONDAY_WEEKS, granularity_of
from stampmill.checks.rows import ExpandedTemplate, Series, scalar, where
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import EXAMPLES, Finding, Rule, counted
from stampmill.compiler.segments import DateSegment, TextSegment
from stampmill.compiler.tree import Node, SubtreeNumbers, postorder
from stampmill.dialects.common.python_values.integers import Int
from stampmill.errors import Error, UsageError
from stampmill.ops.table import Op
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.patterns.fields import ZONE_KINDS, Unit

EMPTY_WINDOW = Rule("empty-window", is_per_template=True)
WINDOW_GAP = Rule("window-gap", is_per_template=True)
WINDOW_OVERLAP = Rule("window-overlap", is_per_template=True)

_INTERVAL_START, _INTERVAL_END = "data_interval_start", "data_interval_end"
_INTERVAL_FIX = (
    "in Airflow 3 a plain schedule gives both ends the run's time, so use CronDataIntervalTimetable,"
    f" or step back for the start, as in {_INTERVAL_END}.subtract(days=1)"
)
# `ts >= X and ts < X`, or any such pair that leaves X out, in either order,
# where nothing is added to the second X.
_EMPTY_RANGE = re.compile(
    r"""(?isx) (?<![\w."`])([\w."`]++)\s*+ (?:(>)|<(?!>)) (=)?+ \s*+(\S.{0,200}?) \s++and\s++
    \1\s*+ (?(2)<|>) (?(3)|=?+) \s*+\4 (?![\w:.]|\s*+[-+|])"""
)
# Literal text may go on from the finest field with the smaller units, as in `yyyy-MM-dd 23:59:59`.
_REST_OF_TIME = re.compile(r"(?:[ T_:-]?(\d\d)(?::?(\d\d))?(?::?(\d\d))?)?(?:\.(\d{3}))?(?!\d)")


class _End(NamedTuple):
    values: pa.Array
    tick: tuple[int, int]  # the least and the most by which the next value that it can show is greater


def find_empty_window(template: ExpandedTemplate) -> Iterator[Finding]:
    """A window whose two ends are both in one template."""
    if not (template.segments.uses_time and len(texts := template.texts)):
        return
    instants = [date.instant for date in template.segments.dates if date.is_shown]
    if _are_both_ends(instants) or _are_both_ends([each.text for each in template.parsed.placeholders]):
        yield _empty(template, "the data interval", template)
    elif all(_EMPTY_RANGE.search(texts[row].as_py() or "") for row in (0, -1)):
        yield _empty(template, "the range in the query", template)


def _names_of_time(value: Node) -> set[str]:
    """The names by which the author read the run's time for this value."""
    return {node.span.text.rpartition(".")[2] for node in postorder([value]) if node.op is Op.AT and node.span}


def _are_both_ends(values: list[Node]) -> bool:
    """Whether those that come from the start of Airflow's data interval are the same as those from its end."""
    numbers, named = SubtreeNumbers(values), [(value, _names_of_time(value)) for value in dict.fromkeys(values)]
    starts, ends = (
        {numbers[one] for one, names in named if names == {end}} for end in (_INTERVAL_START, _INTERVAL_END)
    )
    return bool(starts) and starts == ends


def _is_a_point(end: ExpandedTemplate) -> bool:
    """Whether the end of a window names an instant. A date or an hour may stand for all of that period."""
    fields = end.segments.dates
    if any(field.instant.op is Op.AT and _INTERVAL_END in _names_of_time(field.instant) for field in fields):
        return True
    granularity = granularity_of(fields)
    is_fine = granularity <= SECOND if granularity else end.segments.uses_time
    return is_fine or bool(re.search(r"\d:\d\d:\d\d", end.texts[0].as_py() or ""))


def _empty(start: ExpandedTemplate, what: str, end: ExpandedTemplate) -> Finding:
    fix = _INTERVAL_FIX if _INTERVAL_END in _names_of_time(end.parsed.tree) else "step back for the window's start"
    example = f"{start.label(0)} gives {start.shown(start.texts[0].as_py())}"
    return Finding(EMPTY_WINDOW, f"{what} ends where it starts, in every run", start.span, fix, (example,))


def find_window_faults(start: ExpandedTemplate, end: ExpandedTemplate, label: str) -> Iterator[Finding]:
    length = min(len(start.texts), len(end.texts))
    if length and start.texts[:length].equals(end.texts[:length]) and _is_a_point(end):
        yield _empty(start, f"the window {label}", end)
        return
    if start.segments.uses_time or end.segments.uses_time:
        series = (start if start.segments.uses_time else end).series(length, start.columns + end.columns)
    else:
        series = Series(None, None, length)
    if series.length < 2:
        start.note(f"the window {label} was not checked, since that takes at least two runs")
        return
    starts, ends = series.ordered(start.texts), series.ordered(end.texts)
    # Runs that share one window, as hourly runs do a day's, count as one.
    moves = compute.or_(compute.not_equal(starts[1:], starts[:-1]), compute.not_equal(ends[1:], ends[:-1]))
    is_pair = series.pairs(moves)
    if not compute.any(compute.and_(is_pair, series.pairs(compute.not_equal(starts[1:], ends[:-1])))).as_py():
        return
    is_absolute = _is_absolute(start) or _is_absolute(end) or _zone_of(start) != _zone_of(end)
    first, last = (_end(template, label, is_absolute=is_absolute) for template in (start, end))
    between = compute.subtract(series.ordered(first.values)[1:], series.ordered(last.values)[:-1])
    least, most = map(scalar, last.tick)
    is_one_tick = _is_one_tick(between, last)
    meeting, ticking = (
        len(where(compute.and_(is_pair, mask))) for mask in (compute.equal(between, scalar(0)), is_one_tick)
    )
    fix = "step back by the schedule's own step: calendar days for a daily run, not 24 hours"
    is_inclusive = ticking > meeting  # the end belongs to the window, as 23:59:59 does
    lengths = compute.subtract(last.values[:length], first.values[:length])
    if not len(where(lengths)) and _is_a_point(end):  # they are one instant, though spelt in two ways
        yield _empty(start, f"the window {label}", end)
        return
    if is_inclusive and start.segments.uses_time and _is_usual(_is_one_tick(lengths, last)):
        # From yesterday to today is one day, and nearly always meant so. Read as two, it would hide a gap.
        is_inclusive = False
        fix = "make the window as long as the schedule's step, or if it includes its end, ignore window-gap"
    if not is_inclusive:
        least = most = scalar(0)
    elif last.tick[0] >= HOUR and not _is_usual(compute.equal(lengths, scalar(0))):
        start.note(f"the window {label} was taken to include its end: if it does not, it leaves gaps")
    for rule, verb, is_fault in (
        (WINDOW_GAP, "leaves a gap", compute.greater(between, most)),
        (WINDOW_OVERLAP, "overlaps the one before", compute.less(between, least)),
    ):
        if len(found := where(compute.and_(is_pair, is_fault))):
            rows = [(series.row(position), series.row(position + 1)) for position in found[:EXAMPLES].to_pylist()]
            examples = tuple(
                f"{start.label(later)} starts at {start.shown(start.texts[later].as_py())}"
                f", but the run before ended at {end.shown(end.texts[earlier].as_py())}"
                for earlier, later in rows
            )
            message = f"the window {label} {verb} in {counted(len(found), 'run')}"
            yield Finding(rule, message, start.span, fix, examples, len(found))


def _is_one_tick(distances: pa.Array, end: _End) -> pa.Array:
    least, most = map(scalar, end.tick)
    return compute.and_(compute.greater_equal(distances, least), compute.less_equal(distances, most))


def _is_usual(mask: pa.Array) -> bool:
    return 2 * len(where(mask)) > len(mask.drop_null())


def _is_absolute(template: ExpandedTemplate) -> bool:
    return any(field.is_epoch or field.kind in ZONE_KINDS for field in template.segments.dates)


def _zone_of(template: ExpandedTemplate) -> object:
    """The zone that a dialect chose for the end, or None if it is written in the template's zone."""
    return next((field.zone.attribute for field in template.segments.dates), None)


def _end(template: ExpandedTemplate, label: str, *, is_absolute: bool) -> _End:
    """The texts as numbers that can be subtracted."""
    fields = template.segments.dates
    granularity = granularity_of(fields)
    is_one_time = len(template.segments.by_clock()) == 1 and all(field.is_shown for field in fields)
    if not granularity or granularity in (Unit.HALF_DAY, Unit.QUARTER) or not is_one_time:
        return _read(template, label)
    instant, zone = fields[0].instant, fields[0].zone
    epoch = Int(dates.epoch(instant, dates.IN_UTC))
    wall = epoch if fields[0].is_epoch else Int(dates.wall(instant, zone))
    if granularity <= HOUR:
        start = (epoch if is_absolute else wall) - wall % granularity.value
    else:
        # The weeks of `start_of` begin on Sunday.
        lag = DAY * (granularity is Unit.WEEK and not template.segments.kinds.isdisjoint(MONDAY_WEEKS))
        midnight = dates.start_of(granularity.name.lower(), dates.from_epoch((wall - lag).node), dates.IN_UTC)
        start = Int(dates.epoch(midnight, dates.IN_UTC)) + lag
        if is_absolute:
            start = Int(dates.epoch(dates.resolve(start.node, zone, later=False), dates.IN_UTC))
    more, tick = _written_out(template, granularity)
    return _End(template.numbers((start + more * (not fields[0].is_epoch)).node), tick)


def _written_out(template: ExpandedTemplate, unit: Unit) -> tuple[int, tuple[int, int]]:
    """The time that literal text adds after the last field, and its finest unit."""
    tail = ""
    for segment in template.segments.items:
        if isinstance(segment, TextSegment):
            tail += segment.text
        elif isinstance(segment, DateSegment) and segment.kind not in ZONE_KINDS:
            tail = ""
    if not SECOND <= unit <= DAY or not (match := _REST_OF_TIME.match(tail)) or not match[0]:
        return 0, (unit.value, unit.longest)
    smaller = (size for size in (HOUR, MINUTE, SECOND) if size < unit)
    parts = [*zip(match.groups(), smaller, strict=False), (match[4], 1)]
    given = {size: int(digits) for digits, size in parts if digits}
    tick = min(given, default=unit.value)
    return sum(count * size for size, count in given.items()), (tick, tick)


def _read(template: ExpandedTemplate, label: str) -> _End:
    """Text that is no one instant's, such as a record's cell, as whole numbers or as ISO 8601 times."""
    text = build.trusted(template.parsed.tree)
    time = dates.epoch(dates.read_time(text, dates.IN_UTC), dates.IN_UTC)
    for reading in (time, build.parse_int(text)):
        try:
            values = template.numbers(reading)
        except Error:
            continue
        sizes = (DAY, SECOND) if reading is time else ()
        tick = next((size for size in sizes if _all_divide(values, size)), 1)
        return _End(values, (tick, tick))
    hint = "each end must be one date or time, a whole number, or ISO 8601 text"
    raise UsageError(f"the ends of the window {label} cannot be put in order", template.span, hint=hint)


def _all_divide(values: pa.Array, size: int) -> bool:
    whole = compute.multiply(compute.divide(values, scalar(size)), scalar(size))
    return bool(compute.all(compute.equal(whole, values)).as_py())
