"""A CDM job file: the JSON of the API's body, or an export of several jobs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stampmill.compiler import budget
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.cdm.schedule import schedule_of
from stampmill.dialects.common.json_tree import JsonValue, parse_json
from stampmill.dialects.common.macros import parse_value
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import check_name, read_source
from stampmill.errors import Source, TemplateError, shown, suggest
from stampmill.jobs.model import JobFile, JobPart, check_parts

NO_SCHEDULE = Rule("no-schedule")
_SECTIONS = ("from-config-values", "to-config-values", "driver-config-values")


def load(path: Path, settings: Settings) -> JobFile:
    root = parse_json(read_source(path))
    jobs = [root] if any(map(root.get, _SECTIONS)) else root.member("jobs").items()
    if not jobs:
        raise TemplateError("the list of jobs is empty", root.member("jobs").span)
    check_parts(len(jobs), str(path))
    parts: dict[str, JobPart] = {}
    for job in jobs:
        name = job.member("name")
        if check_name(name.text().text, name.span) in parts:
            raise TemplateError(f"two jobs are named {shown(name.text().text)}", name.span)
        with budget.for_a_part():
            parts[name.text().text] = _part(job, settings)
    is_any_scheduled = any(part.schedule is not None for part in parts.values())
    diagnostics = tuple(
        Finding(NO_SCHEDULE, f"the job {shown(part.name)} has no schedule, so the plan has no run of it", job.span)
        for job, part in zip(jobs, parts.values(), strict=True)
        if is_any_scheduled and part.schedule is None
    )
    part_column = "job" if len(parts) > 1 else None
    return JobFile(tuple(parts.values()), part_column, diagnostics=diagnostics, files=(str(path),))


def _part(job: JsonValue, settings: Settings) -> JobPart:
    sources: dict[str, Source] = {}
    templates: dict[str, Parsed] = {}
    for given in _inputs(job):
        value, is_marked = given.get("value"), given.flag("sensitive")
        for name, source in value.texts(given.member("name").text().text, first_index=1) if value else ():
            if name in sources:
                raise TemplateError(f"the job has the input {shown(name)} twice", given.span)
            sources[name] = source
            templates[name] = parse_value(name, replace(source, secret=is_marked), "cdm", settings)
    if not templates:
        raise TemplateError(f"the job has no inputs under {', '.join(_SECTIONS)}", job.span)
    return JobPart(job.member("name").text().text, templates, schedule_of(job, sources, settings.zone))


def _inputs(job: JsonValue) -> Iterator[JsonValue]:
    for name, value in job.members().items():
        if name not in _SECTIONS and isinstance(value.content, dict) and "configs" in value.content:
            raise TemplateError(f"unknown section {shown(name)}", value.span, hint=suggest(name, _SECTIONS))
    for section in _SECTIONS:
        for config in job.child(section).children("configs"):
            yield from config.children("inputs")
