"""From a job's properties to its applications, and from those to the parts of its plan."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from stampmill.compiler import budget, build
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import FOLDER_JOBS
from stampmill.dialects.oozie.coordinator import Coordinator, configuration, hand_on
from stampmill.dialects.oozie.diagnostics import Diagnostics
from stampmill.dialects.oozie.evaluator import ElScope, known_path
from stampmill.dialects.oozie.files import Files, missing_parameters, read_definitions
from stampmill.dialects.oozie.model import to_part
from stampmill.dialects.oozie.properties import Properties, PropertyDefinition
from stampmill.dialects.oozie.template import require_parameters
from stampmill.dialects.oozie.times import Server
from stampmill.dialects.oozie.values import ElValue, Notes
from stampmill.dialects.oozie.workflow import ActionReader, Workflow
from stampmill.errors import Error, TemplateError, UsageError, closest, either_of, suggest, warn
from stampmill.jobs.model import JobFile, JobPart, UnopenedWarning, check_parts

_PART_COLUMN = "coordinator"
_APPLICATIONS = {
    "oozie.coord.application.path": ("coordinator-app", "coordinator.xml"),
    "oozie.bundle.application.path": ("bundle-app", "bundle.xml"),
    "oozie.wf.application.path": ("workflow-app", "workflow.xml"),
}
_READ_BY_OOZIE = frozenset(
    {*_APPLICATIONS, "user.name", "group.name", "oozie.job.acl", "oozie.libpath", "oozie.use.system.libpath"}
    | {"oozie.wf.rerun.failnodes", "oozie.wf.rerun.skip.nodes", "oozie.wf.validate.ForkJoin"}
)


def load(path: Path, settings: Settings) -> JobFile:
    """`path` is job.properties, its XML form, a folder that holds a job's properties, or an application's XML."""
    if (app := settings.options.get("app")) and not os.path.isdir(app):
        raise UsageError(f"app (--app) must be a folder, and {app} is not one")
    job = _Loader(_find_properties(path) if os.path.isdir(path) else path, settings).job()
    if settings.zone and any(one.zone != settings.zone for part in job.parts for one in part.templates.values()):
        message = "tz (--tz) does not apply to an Oozie job: its times, and --from and --to, are in its server's zone"
        warn(f"{message}, usually UTC; for a local date, use coord:dateTzOffset")
    if settings.options.get("workflow") or job.runs_once:
        for part in job.parts:
            for sentence in part.unopened:
                warn(f"{part.name}: " * (len(job.parts) > 1) + sentence, UnopenedWarning)
    return job


def _find_properties(folder: Path) -> Path:
    """job.properties is the folder's job. Without it, the folder must hold just one of the other usual names."""
    found = [name for name in FOLDER_JOBS if os.path.isfile(folder / name)] or [FOLDER_JOBS[0]]
    if len(found) > 1 and FOLDER_JOBS[0] not in found:
        raise TemplateError("the folder holds several jobs", file=str(folder), hint=f"give {either_of(found)}")
    return folder / found[0]


class _Loader:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        self._notes = Notes(settings, is_job=True)
        self._files = Files(path, settings.options.get("app"))
        self._diagnostics = Diagnostics(self._notes)

    def job(self) -> JobFile:
        path, files, notes = self._path, self._files, self._notes
        root = files.xml(path) if path.suffix.lower() == ".xml" else None
        if root and root.name != "configuration":
            properties, app_path = Properties.from_job(notes), ElValue(build.const(str(path)))
        else:
            properties = Properties.from_job(notes, read_definitions(root) if root else files.properties(path))
            definition = self._application(properties)
            root_name, default_name = _APPLICATIONS[definition.name]
            properties = properties.for_workflow() if root_name == "workflow-app" else properties
            app_path = properties.value(definition.name)
            path = files.locator.find_application(known_path(app_path, definition.span), definition.span, default_name)
            root = files.xml(path, root_name)
        if root.name == "bundle-app":
            parts = self._bundle(path, root, properties)
        elif root.name == "workflow-app":
            workflow = Workflow(path, app_path, properties, Server(), files)
            parts = [self._with_actions(JobPart(root.attribute("name").text, {}, None), workflow)]
        else:
            parts = [self._coordinator(path, properties, None)]
        columns = [name for part in parts for template in part.templates.values() for name in template.variables]
        diagnostics = self._diagnostics.finish(properties.definitions.values(), columns)
        part_column = _PART_COLUMN if root.name == "bundle-app" else None
        names = _READ_BY_OOZIE | notes.declared | notes.used
        left = tuple(notes.left_as_written)
        runs_once = root.name == "workflow-app"
        return JobFile(tuple(parts), part_column, left, diagnostics, tuple(files.read), names, runs_once)

    def _application(self, properties: Properties) -> PropertyDefinition:
        named = [properties.definitions[name] for name in _APPLICATIONS if name in properties.definitions]
        if len(named) > 1:
            raise TemplateError(f"the job has both {named[0].name} and {named[1].name}", named[1].span)
        if named:
            return named[0]
        cause = f"the job names no application: it needs one of {', '.join(_APPLICATIONS)}"
        for name, definition in properties.definitions.items():
            if closest(name, _APPLICATIONS):
                raise TemplateError(cause, definition.span, hint=suggest(name, _APPLICATIONS, "add one"))
        raise TemplateError(cause, file=str(self._path))

    def _bundle(self, path: Path, root: Element, properties: Properties) -> list[JobPart]:
        properties = self._files.with_defaults(properties, path, root, "bundle-config-default.xml")
        properties.refuse_time_fields()
        check_parts(len(root.all("coordinator")), str(path))
        required = missing_parameters(root, properties)
        parts: dict[str, JobPart] = {}
        for element in root.all("coordinator"):
            with budget.for_a_part():
                part = self._in_bundle(element, ElScope(properties))
            if part and part.name in parts:
                raise TemplateError(f"a second coordinator is named {part.name!r}", element.span)
            if part:
                parts[part.name] = replace(part, templates=require_parameters(required, part.templates))
        if not parts:
            raise TemplateError("the bundle has no coordinator that is enabled", root.span)
        outside = [child for child in root.children if child.name != "coordinator"]
        self._diagnostics.read_names([replace(root, children=outside)], properties)
        return list(parts.values())

    def _in_bundle(self, element: Element, scope: ElScope) -> JobPart | None:
        """Reads one coordinator of a bundle. It gives None if the coordinator is not enabled."""
        own = ElScope(hand_on(configuration(element, scope), scope.properties))
        enabled = element.attributes.get("enabled")
        if enabled and own.string(enabled).lower() == "false":
            self._diagnostics.sees_every_use = False
            return None
        written = trimmed(element.child("app-path").text)
        path = self._files.locator.require(scope.path(written), written.span(), "coordinator.xml")
        self._diagnostics.read_names([element], own.properties)
        return self._coordinator(path, own.properties, own.string(element.attribute("name")))

    def _coordinator(self, path: Path, properties: Properties, name_in_bundle: str | None) -> JobPart:
        coordinator = Coordinator(path, properties, self._files)
        taken = ("at",) if name_in_bundle is None else ("at", _PART_COLUMN)
        part: JobPart = to_part(coordinator, name_in_bundle or coordinator.name, taken)
        if is_planned := self._notes.settings.options.get("workflow"):
            part = self._with_workflow(part, coordinator)
        with budget.aside():
            self._diagnostics.read_coordinator(coordinator)
            try:  # `check` still wants the workflow's values, but no fault in them stops the plan
                return part if is_planned else self._with_workflow(part, coordinator, is_planned=False)
            except Error as error:
                self._diagnostics.report_unreadable(error)
                return part

    def _with_workflow(self, part: JobPart, coordinator: Coordinator, *, is_planned: bool = True) -> JobPart:
        written = trimmed(coordinator.workflow.child("app-path").text)
        app_path, span, locator = coordinator.scope.text(written).value, written.span(), self._files.locator
        if path := locator.find_workflow(known_path(app_path, span), span):
            properties = hand_on(coordinator.configuration, coordinator.properties)
            workflow = Workflow(path, app_path, properties, coordinator.scope.server, self._files)
            return self._with_actions(part, workflow, is_planned=is_planned)
        if is_planned:
            raise locator.not_found(known_path(app_path, span), span)
        self._diagnostics.sees_every_use = False
        return replace(part, is_workflow_missing=True)

    def _with_actions(self, part: JobPart, workflow: Workflow, *, is_planned: bool = True) -> JobPart:
        reader = ActionReader(part, self._files, None if is_planned else self._diagnostics.report_unreadable)
        part = reader.read(workflow)
        with budget.aside():
            self._diagnostics.read_workflows(reader)
        return part
