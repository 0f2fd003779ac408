"""The job file of Loader's command-line client: XML in which each setting is a leaf element named `group.key`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stampmill import limits
from stampmill.compiler import budget
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.macros import parse_value
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import check_name
from stampmill.dialects.common.xml_tree import Element, read_xml, trimmed
from stampmill.errors import LimitError, TemplateError, shown
from stampmill.jobs.model import JobFile, JobPart, check_parts

_JOB, _CONNECTION = "sqoop.job", "sqoop.connection"
_SECTIONS = (_JOB, _CONNECTION, "data.source", "hadoop.source")
SectionSetting = tuple[str, Element, Parsed]  # its section's name, its element and its value


def load(path: Path, settings: Settings) -> JobFile:
    root = read_xml(path)
    jobs = [root] if root.name == _JOB else root.all(_JOB)
    if not jobs:
        raise TemplateError(f"<{root.name}> has no <{_JOB}>", root.span)
    check_parts(len(jobs), str(path))
    if len(jobs) == 1:
        return JobFile((_part(jobs[0], list(_settings(root, settings)), path),), files=(str(path),))
    connections: dict[str, list[SectionSetting]] = {}
    for connection in root.all(_CONNECTION):
        connections.setdefault(_name(connection), []).extend(_settings(connection, settings))
    parts, count, size = [], 0, 0
    for job in jobs:
        used = (
            child.attributes["connectionName"].text for child in job.children if "connectionName" in child.attributes
        )
        found = [setting for name in dict.fromkeys(used) for setting in connections.get(name, [])]
        with budget.for_a_part():
            found += _settings(job, settings)
        count, size = count + len(found), size + sum(len(element.text.text) for _, element, _ in found)
        if count > limits.PIECES or size > limits.SOURCE_BYTES:
            most = f"{limits.PIECES:,} settings or {limits.SOURCE_BYTES >> 20} MiB"
            raise LimitError(f"with each one's connections, the jobs are past the limit of {most}", job.span)
        parts.append(_part(job, found, path))
    return JobFile(tuple(parts), "job", files=(str(path),))


def _name(element: Element) -> str:
    return check_name(element.attributes["name"].text if "name" in element.attributes else element.name, element.span)


def _settings(section: Element, settings: Settings) -> Iterator[SectionSetting]:
    if section.text.text.strip():
        hint = "in a value, write < as &lt;"
        raise TemplateError(f"<{section.name}> holds text that belongs to no setting", section.span, hint=hint)
    for child in section.children:
        if child.children or child.name in _SECTIONS:
            yield from _settings(child, settings)
        else:
            # White space around a value on lines of its own is layout. Any other counts: a separator may be a space.
            value = trimmed(child.text) if "\n" in child.text.text and child.text.text != "\n" else child.text
            yield _name(section), child, parse_value(child.name, value, "loader", settings)


def _part(job: Element, found: list[SectionSetting], path: Path) -> JobPart:
    """A setting that two sections have, such as two connections, takes its section's name in front."""
    if not found:
        raise TemplateError("the job has no settings", job.span)
    uses = Counter(element.name for _, element, _ in found)
    templates: dict[str, Parsed] = {}
    for section, element, value in found:
        name = element.name if uses[element.name] == 1 else f"{section}.{element.name}"
        if name in templates:
            raise TemplateError(f"{shown(section)} has <{element.name}> twice", element.span)
        templates[name] = value
    return JobPart(_name(job) if "name" in job.attributes else path.stem, templates, None)
