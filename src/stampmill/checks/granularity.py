"""How finely date fields tell times apart, and after how long their text comes round again by design."""

from __future__ import annotations

from collections.abc import Iterable

from stampmill.compiler.segments import DateSegment
from stampmill.compiler.tree import Node
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import INT_MAX
from stampmill.time.civil import DAY, HOUR, MINUTE
from stampmill.time.patterns import FieldKind
from stampmill.time.patterns.fields import FIELD_UNITS, YEAR_KINDS, Unit

_CLOCK_CHANGE = 3 * HOUR  # the longest, but for the few moves across the date line


_K = FieldKind
MONDAY_WEEKS = (_K.ISO_WEEK, _K.MONDAY_WEEK)
_WEEKS = (_K.WEEK, _K.SUNDAY_WEEK, *MONDAY_WEEKS)
_WEEKS_OF_MONTH = (_K.WEEK_OF_MONTH, _K.WEEKDAY_ORDINAL)
_WEEKDAYS = (_K.WEEKDAY, _K.WEEKDAY_FROM_SUNDAY)
# Each is a little less than the time from the end of one such field's value to its next start.
_CYCLES = {
    **dict.fromkeys(_WEEKDAYS, 5 * DAY),
    **dict.fromkeys(_WEEKS_OF_MONTH, 19 * DAY),
    _K.DAY: 26 * DAY,
    _K.QUARTER: 270 * DAY,
    **dict.fromkeys((_K.MONTH, _K.DAY_OF_YEAR, *_WEEKS), 330 * DAY),
}
_CENTURY = 98 * 365 * DAY


def granularity_of(fields: Iterable[DateSegment]) -> Unit | None:
    """The unit of the finest field."""
    return min({FIELD_UNITS[field.kind] for field in fields} - {Unit.FOR_EVER}, default=None)


def elapsed_in(unit: Unit) -> tuple[int, int]:
    """The least and the most time for which a field of this unit stays the same. A year may be one of whole weeks."""
    shortest, longest = (52 * Unit.WEEK, 53 * Unit.WEEK) if unit is Unit.YEAR else (unit.value, unit.longest)
    return (shortest - _CLOCK_CHANGE, longest + _CLOCK_CHANGE) if unit > Unit.HOUR else (shortest, longest)


def cycle_of(fields: Iterable[DateSegment]) -> int:
    """How soon their text may come round again. It is 0 for a time of day alone, which never names a run."""
    return max(map(_cycle, fields), default=0)


def _cycle(date: DateSegment) -> int:
    if date.field.is_short_year:
        return _CENTURY
    return INT_MAX if date.is_epoch or date.kind in YEAR_KINDS else _CYCLES.get(date.kind, 0)


def drops_seconds(node: Node) -> bool:
    """Whether the op floors a time to the minute, as Oozie does with every time."""
    return node.op is Op.ARITH and node.attribute == "floor_div" and node.args[1].attribute == MINUTE


def is_steady(nodes: Iterable[Node]) -> bool:
    """Whether the fields keep pace with the run's time: it is only stepped, and never rounded, chosen or cut up."""
    return all(
        (node.op.has(Trait.KEEPS_PACE) or drops_seconds(node))
        and (not node.op.has(Trait.STEPS) or node.args[1].is_const)
        for node in nodes
    )
