"""A job's secrets are masked as it is read. Only `diff` needs their values, to tell whether one has changed."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace

from stampmill.compiler.parsed import Parsed
from stampmill.errors import Error
from stampmill.jobs.model import JobFile, JobPart
from stampmill.runtime.options import FilePath, Options


def _showing_secrets(options: Options) -> Options:
    showing = copy(options)
    showing.settings = replace(options.settings, show_secrets=True)
    return showing


def parse_comparable(options: Options, parse: Callable[[Options], Parsed]) -> Parsed:
    """Parses a template, and fills `unmasked` if a secret was left out of it, as from a TPT script."""
    parsed = parse(options)
    if parsed.is_masked:
        with suppress(Error):
            return replace(parsed, unmasked=parse(_showing_secrets(options)))
    return parsed


def load_comparable(options: Options, path: FilePath) -> JobFile:
    """Loads a job, and fills `unmasked` in each masked template. It cannot wait, since the files may be edited."""
    file = options.load(path)
    if not any(template.is_masked for part in file.parts for template in part.templates.values()):
        return file
    try:
        unmasked = {part.name: part.templates for part in _showing_secrets(options).load(path).parts}
    except Error:  # a mask hid a fault, and `diff` will say that it cannot compare these secrets
        return file

    def with_unmasked(part: JobPart) -> JobPart:
        twins = unmasked.get(part.name, {})
        masked = {name: replace(one, unmasked=twins.get(name)) for name, one in part.templates.items() if one.is_masked}
        return replace(part, templates=part.templates | masked)

    return replace(file, parts=tuple(map(with_unmasked, file.parts)))
