"""What a placeholder means, in words.

A date is described from its typed tree, which shows what the source hides: the zone, whether a day has 24 hours, and
the field behind each letter. Of any other expression only the inputs are named, since the source says the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node, postorder
from stampmill.errors import shown
from stampmill.ops.table import Op, Trait
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.patterns import Field, FieldKind, Pattern

_LISTED = 8
_NAME = re.compile(r"[\w.-]++")
_CLOCKS = {Op.AT: "the run's time", Op.NOW: "the present time"}
_CALENDAR_UNITS = {Op.ADD_DAYS: "calendar day", Op.ADD_MONTHS: "month"}
_ELAPSED_UNITS = {"hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}
_WALL_CLOCK_UNITS = {"calendar day": DAY} | {f"wall-clock {unit}": size for unit, size in _ELAPSED_UNITS.items()}
# Every other kind is called by its own name.
_KIND_WORDS = {
    FieldKind.MONTH_LENGTH: "length of the month",
    FieldKind.DAY_OF_YEAR: "day of the year",
    FieldKind.WEEKDAY: "weekday 1-7",
    FieldKind.WEEKDAY_FROM_SUNDAY: "weekday 0-6 from Sunday",
    FieldKind.WEEKDAY_ORDINAL: "weekday's number in the month",
    FieldKind.WEEK_OF_MONTH: "week of the month",
    FieldKind.WEEK_YEAR: "year of the week",
    FieldKind.ISO_WEEK: "ISO week",
    FieldKind.ISO_WEEK_YEAR: "year of the ISO week",
    FieldKind.SUNDAY_WEEK: "week from the first Sunday",
    FieldKind.MONDAY_WEEK: "week from the first Monday",
    FieldKind.HALF_DAY: "AM or PM",
    FieldKind.HOUR: "hour 0-23",
    FieldKind.HOUR_1_24: "hour 1-24",
    FieldKind.HOUR_0_11: "hour 0-11",
    FieldKind.HOUR_1_12: "hour 1-12",
    FieldKind.ZONE_NAME: "zone",
    FieldKind.EPOCH_SECOND: "seconds since 1970",
    FieldKind.EPOCH_MILLISECOND: "milliseconds since 1970",
}


def join_with_and(items: Iterable[str]) -> str:
    names = list(items)
    if len(names) > _LISTED:
        names[_LISTED:] = [f"{len(names) - _LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def describe_placeholder(placeholder: Placeholder, parsed: Parsed, _part: object = None) -> str:
    written, text = placeholder.span.text, placeholder.text
    if text.is_const and text.value == written:
        return "only a live run knows, so it stays as written"
    fold = str.casefold if parsed.ignore_case else str
    words = [fold(word) for word in _NAME.findall(written)]
    names = {fold(origin.name): origin.name for origin in parsed.origins}
    if len(words) == 1 and words[0] in names:
        return f"the variable {names[words[0]]}" + ("" if text.is_const else f", which is {_describe(text)}")
    if text.is_const:
        used = dict.fromkeys(names[name] for word in words for name in (word, word.split(".")[0]) if name in names)
        return "the same text in every run" + (f", from {join_with_and(used)}" if used else "")
    return _describe(text)


def _describe(text: Node) -> str:
    node = _skip_conversions(text)
    if node.op is Op.COLUMN:
        return f"the record's {node.column.name!r}" + (", or a default without it" if node.args else "")
    if node.op is Op.FORMAT:
        return f"{_describe_time(*node.args)}, written as {_describe_pattern(node.pattern)}"
    if node.op is Op.FIELD and node.args[0].op is Op.WALL:
        kind = node.attribute_as(FieldKind)
        return f"the {_KIND_WORDS.get(kind, kind)} of {_describe_time(*node.args[0].args)}"
    if node.op is Op.EPOCH:
        return f"{_describe_time(node.args[0])}, in milliseconds since 1970"
    return f"computed from {_list_inputs(node)}"


def _skip_conversions(node: Node) -> Node:
    while node.op.has(Trait.CONVERTS):
        node = node.args[0]
    return node


def _describe_time(time: Node, zone: Node | None = None) -> str:
    """Gives the steps from a clock to `time` if all are fixed, and else only its inputs."""
    start, steps = _skip_conversions(time), []
    while start.op.has(Trait.STEPS) and start.args[1].is_const and start.args[1].value is not None:
        steps.append(start)
        start = _skip_conversions(start.args[0])
    is_on_wall_clock = False
    if start.args and (wall := start.args[0]).op is Op.WALL:
        if start.op is Op.RESOLVE and _is_same_zone(wall.args[1], start.args[1]):
            start = wall.args[0]  # this only chooses between the two instants of a repeated time
        elif start.op is Op.INSTANT and start.attribute == (1, 1) and zone and _is_same_zone(zone, IN_UTC):
            (start, zone), is_on_wall_clock = wall.args, True  # Python steps the clock's reading, as if it were in UTC
    if start.op not in _CLOCKS:
        return f"a time computed from {_list_inputs(time)}"
    words = [_describe_step(step, is_on_wall_clock) for step in steps]
    return " ".join([*words, _CLOCKS[start.op]]) + (_describe_zone(zone) if zone else "")


def _is_same_zone(one: Node, other: Node) -> bool:
    return one.op is other.op is Op.ZONE or (one.is_const and other.is_const and one.value == other.value)


def _describe_zone(zone: Node) -> str:
    return f" in {zone.value}" if zone.is_const else "" if zone.op is Op.ZONE else " in a computed zone"


def _describe_step(node: Node, is_on_wall_clock: bool) -> str:
    count, unit = node.args[1].value, _CALENDAR_UNITS.get(node.op)
    if unit is None:
        length, sizes = count * node.attribute, _WALL_CLOCK_UNITS if is_on_wall_clock else _ELAPSED_UNITS
        unit = next(name for name, size in sizes.items() if length % size == 0)
        count = length // sizes[unit]
    exactly = "exactly " * (unit == "hour" and count % 24 == 0)
    return f"{exactly}{counted(abs(count), unit)} {'before' if count < 0 else 'after'}"


def _describe_pattern(pattern: Pattern) -> str:
    """Gives the pattern, and then the fields that it shows: `yyyy-MM (year, month)`."""

    def name(field: Field) -> str:
        if field.kind in (FieldKind.MONTH, FieldKind.WEEKDAY) and not field.is_number:
            return f"{field.kind}'s name"
        return _KIND_WORDS.get(field.kind, field.kind)

    names = ", ".join(dict.fromkeys(map(name, pattern.fields)))
    return f"{shown(pattern.text)[1:-1]} ({names or 'no field'})"


def _list_inputs(root: Node) -> str:
    nodes = postorder([root])
    inputs = list(dict.fromkeys(_CLOCKS[node.op] for node in nodes if node.op in _CLOCKS))
    if columns := dict.fromkeys(repr(node.column.name) for node in nodes if node.op is Op.COLUMN):
        inputs.append(f"the record's {join_with_and(columns)}")
    return join_with_and(inputs) or "constants"
