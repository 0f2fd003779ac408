"""The named lists of a job file, as they are written: parameters, nodes, properties and script arguments."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stampmill.compiler import build
from stampmill.dialects.dataarts.documents import Entry, texts
from stampmill.errors import Source, shown
from stampmill.redaction import is_secret

_KEY = re.compile(r"\s*+([\w.-]++)\s*+=")


def by_name(entries: list[Entry]) -> dict[str, Entry]:
    """Indexes entries by name. It skips empty ones, which are rows left blank in the console."""
    named: dict[str, Entry] = {}
    for entry in entries:
        if entry.word("name") or entry.get("value") or entry.get("properties"):
            name = entry.required_word("name")
            if _contents(named.setdefault(name, entry)) != _contents(entry):
                raise entry.error("name", f"is {shown(name)}, as is an earlier one")
    return named


def _contents(entry: Entry) -> dict[str, str]:
    return {name: source.text for name, source in texts(entry.value)}


def properties(node: Entry) -> dict[str, Source]:
    """A value that is a structure gives a property for each text in it."""
    found = {}
    for name, entry in by_name(node.children("properties")).items():
        value = entry.get("value")
        is_marked = is_secret(name, huawei=True) or entry.flag("value_is_sensitive")
        for path, source in texts(value, name) if value else [(name, entry.source("value"))]:
            found[path] = replace(source, secret=is_marked or is_secret(path, huawei=True))
    return found


def parameters(job: Entry) -> dict[str, Source]:
    """A parameter is marked as a secret beside its value, or in the job's list."""
    listed = job.get("maskedParams")
    marked = {name.strip() for _, names in (texts(listed) if listed else ()) for name in names.text.split(",")}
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
