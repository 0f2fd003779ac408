"""Reads the files of a job. Nothing comes from a network."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import javaproperties

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.compiler.tree import Node
from stampmill.dialects.common.sources import read_source
from stampmill.dialects.common.xml_tree import Element, read_xml, trimmed
from stampmill.dialects.oozie.locations import Locator
from stampmill.dialects.oozie.properties import Properties, PropertyDefinition, define
from stampmill.errors import LimitError, Source, Span, TemplateError, suggest
from stampmill.time.reading import BLANKS

_STEPS_OF_A_FILE, _STEPS_OF_A_LINE = 300, 10
_INSTANCES = ("instance", "start-instance", "end-instance")
# What Oozie's schemas allow. A misspelt element would else drop a property or an input in silence.
_CHILDREN = {
    "bundle-app": ("parameters", "controls", "coordinator"),
    "coordinator": ("app-path", "configuration"),
    "coordinator-app": ("parameters", "controls", "datasets", "input-events", "input-logic", "output-events", "action"),
    "datasets": ("include", "dataset", "async-dataset"),
    "dataset": ("uri-template", "done-flag"),
    "input-events": ("data-in", "and", "or"),
    "output-events": ("data-out",),
    "data-in": _INSTANCES,
    "data-out": ("instance",),
    "action": ("workflow", "info"),
    "workflow": ("app-path", "configuration"),
    "parameters": ("property",),
    "configuration": ("property",),
    "property": ("name", "value", "description", "final", "source"),
    **dict.fromkeys(["name", "value", "app-path", "include", "uri-template", *_INSTANCES], ()),
}
_REPEATED = {"coordinator", "include", "dataset", "async-dataset", "data-in", "data-out", "and", "or", "instance"}


def _check_structure(element: Element) -> None:
    allowed = _CHILDREN.get(element.name)
    if allowed is None:
        return
    seen = set()
    for child in element.children:
        if child.name not in allowed:
            raise TemplateError(
                f"<{element.name}> cannot hold <{child.name}>", child.span, hint=suggest(child.name, allowed)
            )
        if child.name in seen and child.name not in (*_REPEATED, "property", "source", "datasets"):
            raise TemplateError(f"<{element.name}> has a second <{child.name}>", child.span)
        seen.add(child.name)
        _check_structure(child)


class Files:
    """Reads a job's files, each once. `entry` is the file that the job was loaded from."""

    def __init__(self, entry: Path, app: Path | None) -> None:
        self.locator = Locator(entry, app)
        self.read: list[str] = []
        self._documents: dict[Path, Element] = {}

    def xml(self, path: Path, root_name: str | None = None, span: Span | None = None) -> Element:
        if path not in self._documents:
            root = read_xml(path, span)
            _check_structure(root)
            self._documents[path] = root
            self.read.append(str(path))
        root = self._documents[path]
        budget.spend(_STEPS_OF_A_FILE + _STEPS_OF_A_LINE * sum(1 for _ in descendants(root)), span)
        if root_name not in (None, root.name):
            raise TemplateError(f"expected <{root_name}>, but the file holds <{root.name}>", root.span)
        return root

    def properties(self, path: Path) -> list[PropertyDefinition]:
        self.read.append(str(path))
        source = read_source(path)
        budget.spend(2 * _STEPS_OF_A_LINE * source.text.count("\n"), Source("", source.name).span())
        return _define_all(_java_properties(source))

    def with_defaults(self, properties: Properties, path: Path, root: Element, file_name: str) -> Properties:
        """Adds the defaults in the file of that name beside the application, then those in its <parameters>."""
        beside = path.with_name(file_name)
        in_file = read_definitions(self.xml(beside, "configuration")) if os.path.isfile(beside) else []
        defaults = [*in_file, *read_definitions(root.first("parameters"))]
        # A default of ${name} for that very name only says that the caller gives it.
        return properties.with_defaults(each for each in defaults if each.span.text != f"${{{each.name}}}")


def descendants(root: Element) -> Iterator[Element]:
    pending = [root]
    while pending:
        yield (element := pending.pop())
        pending += reversed(element.children)


def settings_in(holder: Element | None) -> Iterator[tuple[Source, Source | None]]:
    """The name and the value of each <property>."""
    for element in holder.all("property") if holder else ():
        name, value = trimmed(element.child("name").text), element.first("value")
        if not name.text:
            raise TemplateError("the property's <name> is empty", element.span)
        yield name, value.text if value else None


def read_definitions(holder: Element | None) -> list[PropertyDefinition]:
    return _define_all({name.text: trimmed(value) for name, value in settings_in(holder) if value})


def missing_parameters(root: Element, properties: Properties) -> list[Node]:
    """A column for each required parameter that has no value."""
    columns = []
    for name, value in settings_in(root.first("parameters")):
        if value is None and name.text not in properties.definitions:
            advice = properties.hint(name.text) or f"give it a value (-D {name.text}=...)"
            hint = f"<parameters> requires it: {advice}"
            columns.append(build.column(name.text, name.span(), hint=hint))
    return columns


def _define_all(values: dict[str, Source]) -> list[PropertyDefinition]:
    """Defines a property for each value that is not empty."""
    return [define(name, value) for name, value in values.items() if value.text.strip(BLANKS)]


def _java_properties(source: Source) -> dict[str, Source]:
    _check_continuations(source)
    values = {}
    line = 1
    try:
        for entry in javaproperties.parse(source.text):
            if isinstance(entry, javaproperties.KeyValue):
                first_line = entry.source.partition("\n")[0].rstrip(BLANKS)
                value = entry.value.strip(BLANKS)
                column = len(first_line) - len(value) if first_line.endswith(value) else 0
                values[entry.key] = Source(value, source.name, line, column + 1)
            line += entry.source.count("\n") or 1
    except javaproperties.InvalidUEscapeError:
        place = Source("", source.name, line).span()
        raise TemplateError(
            "\\u is not followed by four hex digits", place, hint="write \\\\ for a backslash"
        ) from None
    return values


def _check_continuations(source: Source) -> None:
    """javaproperties takes quadratic time over a line that is continued again and again."""
    work = length = 0
    for number, line in enumerate(source.text.split("\n"), 1):
        length += len(line)
        work += length
        if work > 2 * limits.SOURCE_BYTES:
            raise LimitError("a value is continued over too many lines", Source("", source.name, number).span())
        length *= line.endswith("\\")
