"""Constructors of the tree's date work. Each op names its own zone."""

from __future__ import annotations

from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.build import const, make, typed
from stampmill.compiler.schema import Kind
from stampmill.compiler.tree import Node, rewrite
from stampmill.errors import Span
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type
from stampmill.time import civil, lenient
from stampmill.time.at_format import AtFormat
from stampmill.time.moments import bracketed_zone
from stampmill.time.patterns import JAVA, Digits, Field, FieldKind, Pad, Pattern
from stampmill.time.patterns.fields import WALL_VALUES
from stampmill.time.zones import NAIVE, UTC, Zone

ELAPSED_UNITS = {"millisecond": 1, "second": civil.SECOND, "minute": civil.MINUTE, "hour": civil.HOUR}
_CALENDAR_UNITS = {
    "day": (Op.ADD_DAYS, 1),
    "week": (Op.ADD_DAYS, 7),
    "month": (Op.ADD_MONTHS, 1),
    "year": (Op.ADD_MONTHS, 12),
}
_ISO_SHAPE = "0000-00-00T00:00:00"
_K = FieldKind
_LARGEST_FIRST = (_K.YEAR, _K.MONTH, _K.DAY, _K.HOUR, _K.MINUTE, _K.SECOND, _K.MILLISECOND)
_TRUNCATIONS = {frozenset(_LARGEST_FIRST[:count]): kind.value for count, kind in enumerate(_LARGEST_FIRST, 1)}
_MOST_DIGITS = {_K.YEAR: 4, _K.WEEK_YEAR: 5, _K.ISO_WEEK_YEAR: 4, _K.DAY_OF_YEAR: 3, _K.MILLISECOND: 3}  # else 2

ZONE = Node(Op.ZONE, Type.ZONE)  # the template's: `tz`, the record's by `tz_column`, or the instant's own
IN_UTC = const(UTC)
NOW = Node(Op.NOW, Type.INSTANT)  # the clock, read once per call

NEIGHBOURS = {"next_at": 1, "prev_at": -1}  # the runs beside the row's own, each with its direction


def neighbour(name: str, span: Span) -> Node:
    return Node(Op.NEIGHBOUR, Type.INSTANT, (), name, span)


def at(span: Span | None = None) -> Node:
    """The row's instant."""
    return Node(Op.AT, Type.INSTANT, span=span)


def at_instant(tree: Node, instant: Node) -> Node:
    """The tree for a row whose instant is `instant`."""
    return rewrite([tree], lambda node, args: instant if node.op is Op.AT else build.remake(node, args))[0]


def from_epoch(count: Node, scale: tuple[int, int] = (1, 1), span: Span | None = None) -> Node:
    """The instant `count` times `scale[0] / scale[1]` milliseconds after 1970, floored."""
    assert 1 in scale
    return make(Op.INSTANT, Type.INSTANT, [typed(count, Type.INT)], scale, span)


def read_epoch(count: Node, scale: tuple[int, int]) -> Node:
    """As `from_epoch`, for a count that may also be a double or text."""
    if count.type is Type.INT:
        return from_epoch(count, scale)
    return make(Op.READ_EPOCH, Type.INSTANT, [typed(count, Type.DOUBLE, Type.TEXT)], scale)


def epoch(instant: Node, zone: Node = ZONE, span: Span | None = None) -> Node:
    """Milliseconds since 1970. Fails for a naive time."""
    return make(Op.EPOCH, Type.INT, [typed(instant, Type.INSTANT), zone], None, span)


def wall(instant: Node, zone: Node = ZONE, span: Span | None = None) -> Node:
    """The zone's wall clock, as milliseconds since it showed 1970-01-01 00:00."""
    return make(Op.WALL, Type.INT, [typed(instant, Type.INSTANT), zone], None, span)


def offset(instant: Node, zone: Node = ZONE, span: Span | None = None) -> Node:
    """Milliseconds east of UTC."""
    return build.arith("sub", wall(instant, zone, span), epoch(instant, zone, span))


def field(kind: FieldKind | str, instant: Node, zone: Node = ZONE, span: Span | None = None) -> Node:
    """A field of the wall clock, as an integer. Its kind may be given by name, as "hour"."""
    assert kind in WALL_VALUES
    return make(Op.FIELD, Type.INT, [wall(instant, zone, span)], FieldKind(kind), span)


def resolve(wall_time: Node, zone: Node = ZONE, *, later: bool, span: Span | None = None) -> Node:
    """The instant at a wall time. A skipped time moves forward; a repeated one is the first, or the `later`."""
    return make(Op.RESOLVE, Type.INSTANT, [typed(wall_time, Type.INT), zone], later, span)


def step(instant: Node, count: Node, unit: str, zone: Node = ZONE, span: Span | None = None) -> Node:
    """`Calendar.add`: elapsed time up to `hour`; `day`, `week`, `month` and `year` keep the wall clock."""
    typed(instant, Type.INSTANT)
    if typed(count, Type.INT).is_const and count.value == 0:
        return instant
    if unit in ELAPSED_UNITS:
        return make(Op.SHIFT, Type.INSTANT, [instant, count], ELAPSED_UNITS[unit], span)
    op, size = _CALENDAR_UNITS[unit]
    if op is Op.ADD_DAYS and zone.is_const and zone.value and zone.value.rules is None:
        return make(Op.SHIFT, Type.INSTANT, [instant, count], size * civil.DAY, span)
    count = build.arith("mul", count, const(size), span) if size > 1 else count
    return make(op, Type.INSTANT, [instant, count, zone], None, span)


def count_steps(origin: Node, instant: Node, size: int, unit: str, zone: Node = ZONE) -> Node:
    """The greatest k for which `step(origin, k * size, unit)` is at or before `instant`. `size` is positive."""
    op, factor = _CALENDAR_UNITS.get(unit, (Op.SHIFT, 0))
    if op is Op.SHIFT or (op is Op.ADD_DAYS and zone.is_const and zone.value.rules is None):
        elapsed = build.arith("sub", epoch(instant, IN_UTC), epoch(origin, IN_UTC))
        return build.arith("floor_div", elapsed, const(size * (factor * civil.DAY or ELAPSED_UNITS[unit])))

    def period(moment: Node) -> Node:
        if op is Op.ADD_DAYS:
            return build.arith("floor_div", wall(moment, zone), const(civil.DAY))
        months = build.arith("mul", field("year", moment, zone), const(12))
        return build.arith("add", months, field("month", moment, zone))

    # Whole local days or months give the answer or one too many: the last step may fall later in its day or month.
    estimate = build.arith("floor_div", build.arith("sub", period(instant), period(origin)), const(size * factor))
    reached = step(origin, build.arith("mul", estimate, const(size)), unit, zone)
    return build.select(build.compare("gt", reached, instant), build.arith("sub", estimate, const(1)), estimate)


def start_of(unit: str, instant: Node, zone: Node = ZONE, span: Span | None = None) -> Node:
    """The start of the local year, month, week (Sunday), day, hour...; of a repeated wall time, the second."""
    clock = wall(instant, zone, span)
    start = build.arith("sub", clock, build.arith("floor_mod", clock, const(ELAPSED_UNITS.get(unit, civil.DAY))))
    if unit in ("week", "month", "year"):
        name, operator, operand = {
            "week": ("weekday", "floor_mod", 7),
            "month": ("day", "sub", 1),
            "year": ("day_of_year", "sub", 1),
        }[unit]
        days = build.arith(operator, field(name, instant, zone, span), const(operand))
        start = build.arith("sub", start, build.arith("mul", days, const(civil.DAY)))
    return resolve(start, zone, later=True, span=span)


def _format(instant: int, pattern: str, zone: Zone) -> str:
    return JAVA.parse(pattern).format(instant, zone)


def _parse(text: str, pattern: str, zone: Zone, present: int = 0) -> int:
    return lenient.parse(JAVA.parse(pattern), text, zone, present)


_PARSE = Function("parse_date", _parse, Type.INSTANT)


def format(instant: Node, pattern: Node | Pattern, zone: Node = ZONE, span: Span | None = None) -> Node:
    """The instant as text, by a ready Pattern or by the text of one of Java's.

    A bad constant pattern raises now. A pattern that varies by row takes a call.
    """
    typed(instant, Type.INSTANT)
    if isinstance(pattern, Node):
        if not typed(pattern, Type.TEXT).is_const or pattern.value is None:
            return build.call(_format, instant, pattern, zone, span=span)
        pattern = JAVA.parse(pattern.value, span)
    return make(Op.FORMAT, Type.TEXT, [instant, zone], pattern, span)


def parse(text: Node, pattern: Node, zone: Node = ZONE, span: Span | None = None) -> Node:
    """Java's lenient `SimpleDateFormat.parse`. Reading back what was just formatted truncates natively."""
    if not typed(pattern, Type.TEXT).is_const or pattern.value is None:
        return build.call(_PARSE, text, pattern, zone, at(span), span=span)
    parsed = JAVA.parse(pattern.value, span)
    lenient.check_readable(parsed, span)
    if text.op is Op.FORMAT and text.args[1] is zone and (unit := _truncation(text.pattern, parsed)):
        return start_of(unit, text.args[0], zone, span)
    present = [at(span)] if lenient.needs_present(parsed) else []
    return make(Op.PARSE_TIME, Type.INSTANT, [typed(text, Type.TEXT), zone, *present], parsed, span)


def _truncation(written: Pattern, read: Pattern) -> str | None:
    """The unit to which writing by one pattern and reading by the other truncates, if that is all it does."""
    if written.items[: len(read.items)] != read.items:
        return None
    rest = written.items[len(read.items) :]
    if any(isinstance(item, Field) for item in rest[:1]):
        return None
    if any(isinstance(item, str) and any(map(str.isdigit, item)) for item in written.items):
        return None
    kinds = frozenset(item.kind for item in read.fields)
    if len(kinds) < len(read.fields) or any(item != Field(item.kind, _most_digits(item)) for item in read.fields):
        return None
    return _TRUNCATIONS.get(kinds)


def _most_digits(field: Field) -> int:
    return _MOST_DIGITS.get(field.kind, 2)


def read_time(text: Node, zone: Node = ZONE, at_format: AtFormat | None = None, span: Span | None = None) -> Node:
    """ISO 8601 text, or text in an `at_format`, as an instant. A time with no offset is the first such in `zone`."""
    return make(Op.READ_TIME, Type.INSTANT, [typed(text, Type.TEXT), zone], at_format, span)


_BRACKETED_ZONE = Function("zone_named", bracketed_zone, Type.ZONE)


def zone_of_text(text: Node, at_format: AtFormat | None = None, span: Span | None = None) -> Node:
    """The zone or the offset that the text of a time names, or NAIVE."""
    own = make(Op.READ_ZONE, Type.ZONE, [text], at_format, span)
    if at_format:
        return own
    bracket = build.substring(text, build.find(text, const("[")), build.length(text))
    return build.or_else(own, build.call(_BRACKETED_ZONE, bracket, span=span), cells_too=False)


class Timestamp(NamedTuple):
    """An instant with its zone, and with the microseconds past its millisecond, which cost nothing unless shown."""

    instant: Node
    zone: Node
    remainder: Node


def row_time(span: Span | None = None) -> Timestamp:
    instant = at(span)
    return Timestamp(instant, ZONE, Node(Op.REMAINDER, Type.INT, (instant,), span=span))


def named_zone_or(own: Node) -> Node:
    """The zone of `tz` or `tz_column`, and `own` if the caller gives neither."""
    return Node(Op.ZONE, Type.ZONE, (own,))


def read_remainder(text: Node, at_format: AtFormat | None = None, span: Span | None = None) -> Node:
    return make(Op.READ_REMAINDER, Type.INT, [typed(text, Type.TEXT)], at_format, span)


def read_timestamp(text: Node, span: Span | None = None) -> Timestamp:
    """Reads ISO 8601 text by the same rule for zones as `at`."""
    instant = read_time(text, named_zone_or(IN_UTC), span=span)
    return Timestamp(instant, named_zone_or(zone_of_text(text, span=span)), read_remainder(text, span=span))


def remainder_of_count(count: Node, scale: tuple[int, int]) -> Node:
    """The microseconds that `from_epoch` drops."""
    if scale[1] == 1:
        return const(0)
    microseconds = count if scale[1] == 1000 else build.arith("floor_div", count, const(scale[1] // 1000))
    return build.arith("floor_mod", microseconds, const(1000))


def stored_time(count: Node, kind: Kind, span: Span | None = None) -> Timestamp:
    """A timestamp cell, by the same rule for zones as `at`. A date is never moved."""
    instant, zone = from_epoch(count, kind.scale, span), const(kind.zone)
    if not kind.is_date:
        zone = named_zone_or(zone)
        if kind.zone is NAIVE:
            instant = resolve(epoch(instant, IN_UTC), zone, later=False, span=span)
    return Timestamp(instant, zone, remainder_of_count(count, kind.scale))


def is_naive(zone: Node) -> Node:
    return build.compare("eq", zone, const(NAIVE))


def _is_plain_digits(field: Field) -> bool:
    return isinstance(field.style, Digits) and field.pad is Pad.ZERO and field.kind in WALL_VALUES


def spells_integer(text: Node) -> bool:
    """Whether the text is sure to be a whole number, so that `build.parse_int` cannot fail on it."""
    if text.op is Op.FORMAT:
        fields = text.pattern.fields
        is_numeric = 0 < len(fields) == len(text.pattern.items) and all(map(_is_plain_digits, fields))
        return is_numeric and sum(max(item.width, _most_digits(item)) for item in fields) <= 18
    return text.op is Op.NUMBER


def as_timestamp_cell(text: Node, named_zone: Node | None) -> Node:
    """Writes a datetime's text as a timestamp cell is written: in the named zone, if any. Other text stays.

    Python's datetimes in several zones arrive as text, such as `2024-03-01T09:30:00+01:00[Europe/Berlin]`.
    """

    def cut(start: int, size: int) -> Node:
        return build.substring(text, const(start), const(start + size))

    decimals = build.EMPTY
    for shape in (".000", ".000000", ".000000000"):
        part = cut(len(_ISO_SHAPE), len(shape))
        decimals = build.select(build.has_shape(part, shape), part, decimals)
    own, instant = zone_of_text(text), read_time(text, IN_UTC)
    clock, offset = (format(instant, const(part), named_zone or own) for part in ("yyyy-MM-dd'T'HH:mm:ss", "XXX"))
    is_zoned = build.both(build.has_shape(cut(0, len(_ISO_SHAPE)), _ISO_SHAPE), build.negation(is_naive(own)))
    return build.select(is_zoned, build.concat([clock, decimals, offset]), text)
