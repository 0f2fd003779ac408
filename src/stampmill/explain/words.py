"""What a placeholder means, in words.

A date is described from its typed tree, which shows what the source hides: the zone, whether a day has 24 hours, and
the field behind each letter. Of any other expression only the inputs are named, since the source says the rest.
"""

from __future__ import annotations

import re

from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.parsed import Placeholder
from stampmill.compiler.tree import Node, postorder, variables_in
from stampmill.errors import shown
from stampmill.explain.text import join_with_and
from stampmill.ops.table import Op, Trait
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.patterns import Field, FieldKind, Pattern

_CLOCKS = {Op.AT: "the run's time", Op.NOW: "the present time", Op.NEIGHBOUR: "a neighbouring run's time"}
_CALENDAR_UNITS = {Op.ADD_DAYS: "calendar day", Op.ADD_MONTHS: "month"}
_ELAPSED_UNITS = {"hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}
_WALL_CLOCK_UNITS = {"calendar day": DAY} | {f"wall-clock {unit}": size for unit, size in _ELAPSED_UNITS.items()}


def describe_placeholder(placeholder: Placeholder) -> str:
    span, text = placeholder
    if text.is_const and text.value == span.text:
        return "only a live run knows, so it stays as written"
    if text.provenance and (variables := text.provenance.variables):
        return f"the variable {variables[-1].name}" + ("" if text.is_const else f", which is {_describe(text)}")
    if text.is_const:
        used = dict.fromkeys(variable.name for variable in variables_in(text))
        return "the same text in every run" + (f", from {join_with_and(used)}" if used else "")
    return _describe(text)


def _describe(text: Node) -> str:
    node = _skip_conversions(text)
    if node.op is Op.COLUMN:
        return f"the record's {node.column.name!r}" + (", or a default without it" if node.args else "")
    if node.op is Op.FORMAT:
        return f"{_describe_time(*node.args)}, written as {_describe_pattern(node.pattern)}"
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
        return re.sub(r"(?<=[0-9])_", "-", field.kind).replace("_", " ").replace("iso", "ISO")

    names = ", ".join(dict.fromkeys(map(name, pattern.fields)))
    return f"{shown(pattern.text)[1:-1]} ({names or 'no field'})"


def _list_inputs(root: Node) -> str:
    nodes = postorder([root])
    inputs = list(dict.fromkeys(_CLOCKS[node.op] for node in nodes if node.op in _CLOCKS))
    runs = {node.attribute for node in nodes if node.op is Op.NEIGHBOUR}
    if columns := dict.fromkeys(repr(n.column.name) for n in nodes if n.op is Op.COLUMN and n.column.name not in runs):
        inputs.append(f"the record's {join_with_and(columns)}")
    return join_with_and(inputs) or "constants"
