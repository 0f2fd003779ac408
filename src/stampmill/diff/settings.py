"""Compares the settings of two jobs: what decides when and how a run starts, but is no value of any run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from stampmill.jobs.model import JobFile, JobPart, text_of


class ChangedSetting(NamedTuple):
    """A text is None if its version leaves the setting out."""

    name: str
    old: str | None
    new: str | None


def changed_settings(old: JobFile, new: JobFile) -> Iterator[ChangedSetting]:
    """A part or an event that only one version has is left out, since its values show it."""
    if len(old.parts) == len(new.parts) == 1:
        pairs = [("", old.parts[0], new.parts[0])]
    else:
        by_name = {part.name: part for part in new.parts}
        pairs = [(f"{part.name}.", part, by_name[part.name]) for part in old.parts if part.name in by_name]
    for prefix, old_part, new_part in pairs:
        olds, news = _own_settings(old_part, new_part), _own_settings(new_part, old_part)
        for name, text in olds.items():
            if name in news and text != news[name]:
                yield ChangedSetting(f"{prefix}setting.{name}", text, news[name])


def _own_settings(part: JobPart, other: JobPart) -> dict[str, str | None]:
    named = {name: text_of(part.settings.get(name)) for name in part.settings | other.settings}
    return named | part.implied_settings()
