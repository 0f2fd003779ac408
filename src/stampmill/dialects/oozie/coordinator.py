"""A coordinator: its schedule, its events, and the configuration that it gives each run of its workflow."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import named
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie.datasets import DatasetReader, find_datasets
from stampmill.dialects.oozie.evaluator import ElScope, ElText, select_value
from stampmill.dialects.oozie.events import HCATALOG_FUNCTIONS, EventReader
from stampmill.dialects.oozie.files import Files, descendants, settings_in
from stampmill.dialects.oozie.frequency import schedule_of, time_in, zone_in
from stampmill.dialects.oozie.properties import Properties, PropertyDefinition, define
from stampmill.dialects.oozie.times import Server
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Source, Span, TemplateError, suggest


def configuration(holder: Element, scope: ElScope) -> dict[str, ElText]:
    """The values of a <configuration>. They do not see each other."""
    settings = {}
    for written_name, value in settings_in(holder.first("configuration")):
        name = scope.string(written_name)
        settings[name] = scope.text(named(name, trimmed(value or replace(written_name, text=""))))
    return settings


def hand_on(settings: dict[str, ElText], properties: Properties, *, inherits: bool = True) -> Properties:
    def computed(name: str, text: ElText) -> PropertyDefinition:
        build.unless_failing(text.value.node)
        return replace(define(name, text.source), value=text.value, is_computed=True)

    return properties.overlaid(map(computed, settings, settings.values()), inherits=inherits)


def application_name(root: Element, scope: ElScope, _: Span) -> ElValue:
    """Evaluates an application's name. This is put off until a function asks for it."""
    return scope.text(trimmed(root.attribute("name"))).value


class Coordinator:
    def __init__(self, path: Path, properties: Properties, files: Files) -> None:
        self.root = root = files.xml(path, "coordinator-app")
        self.properties = files.with_defaults(properties, path, root, "coord-config-default.xml")
        self.properties.refuse_time_fields()
        scope = ElScope(self.properties)
        scope = replace(scope, server=Server.that_wrote(scope.string(root.attribute("start"))))
        self.scope = scope = scope.with_functions({"coord:name": partial(application_name, root, scope)})
        self.start, self.end = (time_in(root.attribute(name), scope) for name in ("start", "end"))
        self.schedule = schedule_of(root, self.start, self.end, scope)
        self.workflow = root.child("action").child("workflow")
        with suppress(TemplateError):  # the plan does not need the workflow's path
            written = trimmed(self.workflow.child("app-path").text)
            files.locator.assume_home_near(scope.path(written), written.span())
        self.declared = find_datasets(root, scope, files)
        self.datasets: dict[str, DatasetReader] = {}
        self.inputs, self.outputs = self._events("input-events", "data-in"), self._events("output-events", "data-out")
        logic = root.first("input-logic")
        names = (element.attributes.get("name") for element in (descendants(logic) if logic else ()))
        self._chosen_live = {scope.string(name) for name in names if name}
        of_events = {
            name: partial(self._of_event, name) for name in ("coord:dataIn", "coord:dataOut", *HCATALOG_FUNCTIONS)
        }
        self.configuration = configuration(self.workflow, scope.with_functions(of_events))

    @property
    def name(self) -> str:
        """The name with its properties filled in. The plan does not need it, so one that fails stays as written."""
        name = self.scope.setting(self.root.attribute("name"))
        return name.value or name.written

    def _events(self, holder_name: str, element_name: str) -> dict[str, EventReader]:
        events: dict[str, EventReader] = {}
        holder = self.root.first(holder_name)
        for element in descendants(holder) if holder else ():
            if element.name == element_name:
                event = EventReader(element, self._dataset(element.attribute("dataset")), self.scope)
                if events.setdefault(event.name, event) is not event:
                    raise TemplateError(f"a second <{element_name}> is named {event.name!r}", element.span)
        return events

    def _dataset(self, written: Source) -> DatasetReader:
        name = self.scope.string(written)
        if name not in self.declared:
            raise TemplateError(f"unknown dataset {name!r}", written.span(), hint=suggest(name, self.declared))
        if name not in self.datasets:
            zone = zone_in(self.root.attribute("timezone"), self.scope)
            self.datasets[name] = DatasetReader(self.declared[name], self.scope, zone)
        return self.datasets[name]

    def _of_event(self, function: str, name: Node, *arguments: Node | Span) -> ElValue:
        span = arguments[-1]
        assert isinstance(span, Span)
        kind, events = ("output", self.outputs) if "Out" in function else ("input", self.inputs)
        if not name.is_const:
            result = ElValue(build.fail(f"unknown {kind} event {{}}", name, span=span))
            for known in events:
                value = self._of_event(function, build.const(known), *arguments)
                result = select_value(build.compare("eq", name, build.const(known)), value, result)
            return result
        if kind == "input" and name.value in self._chosen_live and name.value not in events:
            return ElValue(build.EMPTY, is_live=True)
        if name.value not in events:
            raise TemplateError(f"unknown {kind} event {name.value!r}", span, hint=suggest(name.value, events))
        event = events[name.value]
        uris = event.uris.value
        if uris.is_live or function not in HCATALOG_FUNCTIONS:
            return uris
        node = HCATALOG_FUNCTIONS[function](event, *arguments)
        return ElValue(build.computed_from(node, [uris.node]), uris.reads)
