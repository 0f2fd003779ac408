"""The parts of a `.job` file as they are written: parameters, nodes, properties, arguments and the schedule."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stampmill.compiler import build
from stampmill.dialects.common.json_tree import JsonValue
from stampmill.errors import Error, Source, shown, suggest
from stampmill.redaction import is_secret
from stampmill.schedules.cron import parse_cron
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import NAIVE, Zone, zone_named

_KEY = re.compile(r"\s*+([\w.-]++)\s*+=")
_TYPES = ("CRON", "EXECUTE_ONCE", "EVENT")


def by_name(entries: list[JsonValue]) -> dict[str, JsonValue]:
    """Indexes entries by name. It skips empty ones, which are rows left blank in the console."""
    named: dict[str, JsonValue] = {}
    for entry in entries:
        if entry.word("name") or entry.given("value") or entry.given("properties"):
            name = entry.required_word("name")
            if _contents(named.setdefault(name, entry)) != _contents(entry):
                raise entry.error("name", f"is {shown(name)}, as is an earlier one")
    return named


def _contents(entry: JsonValue) -> dict[str, str]:
    return {name: source.text for name, source in entry.texts()}


def properties(node: JsonValue) -> dict[str, Source]:
    """A value that is a structure gives a property for each text in it."""
    found = {}
    for name, entry in by_name(node.children("properties")).items():
        value = entry.given("value")
        is_marked = is_secret(name, huawei=True) or entry.flag("value_is_sensitive")
        for path, source in value.texts(name) if value else [(name, entry.source("value"))]:
            found[path] = replace(source, secret=is_marked or is_secret(path, huawei=True))
    return found


def parameters(job: JsonValue) -> dict[str, Source]:
    """A parameter is marked as a secret beside its value, or in the job's list."""
    marked = {name.strip() for _, names in job.child("maskedParams").texts() for name in names.text.split(",")}
    return {
        name: replace(entry.source("value"), secret=name in marked or entry.flag("value_is_sensitive"))
        for name, entry in by_name(job.children("params")).items()
    }


def argument_lines(written: Source) -> Iterator[tuple[str, str, Source]]:
    """Each line of `scriptArgs`: its key, its text up to the value, and the value. A line with no key is all value."""
    build.check_pieces(written.text.count("\n"), written.span(0, 0))
    column = written.first_column
    for line in written.text.split("\n"):
        key, lead = (match[1], match[0]) if (match := _KEY.match(line)) else ("", "")
        text = line[len(lead) :].removesuffix("\r")
        yield key, lead, replace(written, text=text, first_column=column + len(lead))
        column += len(line) + len("\\n")


def read_schedule(job: JsonValue) -> tuple[Schedule | None, Zone | None]:
    """The job's runs, and the zone that its dates are shown in."""
    schedule = job.child("schedule")
    cron = schedule.child("cron")
    kind = schedule.word("type").upper() or "CRON"
    if kind not in _TYPES:
        raise schedule.error("type", f"of the schedule is {shown(schedule.word('type'))}", suggest(kind, _TYPES))
    zone = _zone(cron)
    if kind != "CRON" or not cron.word("expression"):
        return None, zone
    place = cron.source("expression").span()
    start, end = cron.time("startTime"), cron.end_after("endTime")
    if end and end.in_zone(zone or NAIVE) <= start.in_zone(zone or NAIVE):
        raise cron.error("endTime", "is before startTime")
    return Schedule(parse_cron(place.text, "quartz", place), start, end, zone), zone


def _zone(cron: JsonValue) -> Zone | None:
    if name := cron.word("expressionTimeZone"):
        try:
            return zone_named(name)
        except Error as error:
            raise cron.error("expressionTimeZone", f"is wrong: {error.cause}", error.hint) from None
    own = cron.time("startTime").zone if cron.word("startTime") else NAIVE
    return None if own is NAIVE else own
