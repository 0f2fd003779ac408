"""Words for a person: what a placeholder means, and a whole explanation as text.

A date is described from its typed tree, which shows what the source hides: the zone, whether a day has 24 hours, and
the field behind each letter. Of any other expression only the inputs are named, since the source says the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.parsed import Placeholder
from stampmill.compiler.tree import Node, postorder, variables_in
from stampmill.errors import shown
from stampmill.jobs.model import Setting
from stampmill.ops.table import Op, Trait
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.patterns import Field, FieldKind, Pattern

Data = dict[str, Any]
_LINE, _LONG_LINE = 160, 1000
_NAMES_LISTED = 8
_FEWEST_SHORTENED = 4
_WORD_WITH_COMMAS = re.compile(r"(?<!\S)[^\s,]++(?:,[^\s,]++)++")
_DIGITS = re.compile(r"[0-9]++")
_CLOCKS = {Op.AT: "the run's time", Op.NOW: "the present time", Op.NEIGHBOUR: "a neighbouring run's time"}
_CALENDAR_UNITS = {Op.ADD_DAYS: "calendar day", Op.ADD_MONTHS: "month"}
_ELAPSED_UNITS = {"hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}
_WALL_CLOCK_UNITS = {"calendar day": DAY} | {f"wall-clock {unit}": size for unit, size in _ELAPSED_UNITS.items()}


def as_text(explanation: Data) -> str:
    return "\n\n".join("\n".join(section) for section in sections(explanation))


def sections(explanation: Data) -> list[list[str]]:
    """The lines of each section. In all but the first, the first line is a title."""
    found = [list(_describe_setup(explanation))]
    for part in explanation["parts"]:
        suffix = f" of {part['name']}" * (len(explanation["parts"]) > 1)
        found += [_make_section(title + suffix, lines) for title, lines in _describe_part(part)]
    for template in explanation["templates"]:
        title = "Template" if template["name"] is None else f"Template {template['name']!r}"
        found.append(_make_section(title, _describe_template(template)))
    found.append(_make_section("Variables", _describe_variables(explanation)))
    found.append(_make_section("Includes and macros, step by step", explanation["trace"]))
    found.append(_make_section("Program", explanation.get("program", ())))
    return list(filter(None, found))


def _make_section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}" for line in lines]
    return [title, *indented] if indented else []


def _one_line(text: str, length: int = _LINE) -> str:
    line = re.sub(r"\s*\n\s*+", " ", text[: 2 * length])
    return line[:length] + "..." * (len(line) > length or len(text) > 2 * length) or "(empty text)"


def _describe_setup(explanation: Data) -> Iterator[str]:
    yield f"Dialect: {join_with_and(explanation['dialects']) or 'none'}, on the {explanation['engine']} engine"
    if explanation["at"]:
        zones = (zone or "that of each run's own time" for zone in explanation["time_zones"])
        yield f"Time zone: {join_with_and(zones)}"
        yield f"Values at: {explanation['at']}{' (now)' * explanation['is_now']}"
    for schedule in explanation["schedules"]:
        yield f"Schedule{' of ' + schedule['part'] if schedule['part'] else ''}: {schedule['runs']}"
    if calls := explanation["python_calls"]:
        yield f"Slower steps: a call to Python for {join_with_and(calls)}, once for each distinct value"


def _describe_result(result: Data) -> str:
    if "depends_on" in result:
        return f"(depends on {join_with_and(map(repr, result['depends_on']))})"
    if "error" in result:
        return f"(fails: {result['error']})"
    if (text := result["value"]) is None:
        return "(null)"
    shortened = text if "is_cut" in result else shorten_lists(text)
    return _one_line(shortened, _LINE if shortened == text else _LONG_LINE)


def _describe_template(template: Data) -> Iterator[str]:
    placeholders = template["placeholders"]
    for placeholder in placeholders:
        yield f"{_one_line(placeholder['written'])}  ({placeholder['place']})"
        yield f"  means: {_one_line(placeholder['means'], _LONG_LINE)}"
        yield f"  gives: {_describe_result(placeholder['gives'])}"
    if more := template["placeholder_count"] - len(placeholders):
        yield f"... and {more:,} more placeholders"
    if len(placeholders) != 1 or template["gives"] != placeholders[0]["gives"]:
        yield f"The whole text: {_describe_result(template['gives'])}"


def _describe_variables(explanation: Data) -> Iterator[str]:
    for variable in explanation["variables"]:
        overrode = ", ".join(variable["overrode"])
        yield f"{variable['name']} = {_one_line(variable['value'])}"
        yield f"  from {variable['source']}" + f", which overrode {overrode}" * bool(overrode)
    for name in explanation["required_columns"]:
        yield f"{name} has no value here"
        yield "  each record gives it, in the column of that name"


def _describe_part(part: Data) -> Iterator[tuple[str, Iterable[str]]]:
    controls = part["controls"].items()
    yield "Controls", (f"{name}{' in minutes' * (name == 'timeout')}: {_show(value)}" for name, value in controls)
    yield "Datasets", [line for dataset in part["datasets"] for line in _describe_dataset(dataset)]
    logic = [f"a run waits for {part['input_logic']['text']}"] if part["input_logic"] else []
    yield "Inputs", [*map(_describe_event, part["inputs"]), *logic]
    yield "Outputs", map(_describe_event, part["outputs"])
    workflow = [f"in the workflow {_show(part['workflow'])}"] if part["workflow"] else []
    yield "Actions", [*workflow, *map(_describe_action, part["actions"])]


def _show(setting: Data) -> str:
    return str(Setting(**setting))


def _describe_dataset(dataset: Data) -> Iterator[str]:
    period = counted(dataset["frequency"], dataset["unit"])
    yield f"{dataset['name']}: an instance every {period} in {dataset['time_zone']}, from {dataset['initial_instance']}"
    yield f"  URI: {dataset['uri_template']}"
    if dataset["first_uri"]:
        yield f"  first instance: {_describe_result(dataset['first_uri'])}"
    flag = dataset["done_flag"] and _show(dataset["done_flag"])
    yield f"  done-flag: {flag or 'none; an instance is ready when it exists'}"


def _describe_event(event: Data) -> str:
    if "dataset" not in event:
        flag = event["done_flag"] and _show(event["done_flag"])
        return f"{event['name']}: the path that {event['column']!r} gives" + (f", with {flag} in it" if flag else "")
    written = event["instances"]
    instances = f"from {written[0]} to {written[1]}" if event["is_range"] else f"at {join_with_and(written)}"
    note = ", which only a live run knows" if event["is_live"] else ""
    return f"{event['name']}: the dataset {event['dataset']} {instances}{note}"


def _describe_action(action: Data) -> str:
    words = f"{action['name']} ({action['kind']})" if action["kind"] else str(action["name"])
    if action["is_ruled_out"]:
        return f"{words}: the job's constants let no run reach it"
    if action["why_unopened"]:
        return f"{words}: its sub-workflow was not opened: {action['why_unopened']}"
    return f"{words}: runs the workflow {_show(action['workflow'])}" if action["workflow"] else words


def join_with_and(items: Iterable[str]) -> str:
    names = list(items)
    if len(names) > _NAMES_LISTED:
        names[_NAMES_LISTED:] = [f"{len(names) - _NAMES_LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def list_items(text: str) -> list[str]:
    """The items of a list of paths, of texts that differ only in their numbers, or of a partition filter's terms.

    Any other text, such as SQL that names several columns, is one item.
    """
    items = text.split("," if _WORD_WITH_COMMAS.fullmatch(text) else " OR ")
    are_paths = " " not in text and all("/" in item for item in items)
    return items if are_paths or len({_DIGITS.sub("0", item) for item in items}) == 1 else [text]


def shorten_lists(text: str, separator: str = " ") -> str:
    """Puts its first item, its last and their count for each long list in the text."""

    def shorten(whole: str) -> str:
        items = list_items(whole)
        if len(items) < _FEWEST_SHORTENED:
            return whole
        return f"{items[0]}{separator}... {items[-1]} ({len(items):,} items)"

    shortened = shorten(text)
    return _WORD_WITH_COMMAS.sub(lambda word: shorten(word[0]), text) if shortened == text else shortened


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
