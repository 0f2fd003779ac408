"""The settings that a dialect reads a text with, and the variables that they define."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from stampmill.compiler import build
from stampmill.compiler.binding import hint_for_undefined
from stampmill.compiler.parsed import Origin
from stampmill.compiler.tree import Node
from stampmill.errors import DataError, Span, UsageError
from stampmill.records.cells import cell_text, plain
from stampmill.redaction import MASK, is_secret
from stampmill.time.zones import Zone

FROM_VARS = "vars (-D)"


@dataclass(frozen=True)
class Settings:
    zone: Zone | None = None
    vars: Mapping[str, object] = field(default_factory=dict)
    times: Mapping[str, datetime] = field(default_factory=dict)  # the timestamps that `vars` holds as text
    per_record: frozenset[str] = frozenset()
    trusted: frozenset[str] = frozenset()
    show_secrets: bool = False
    path: Path | None = None  # the entry file, if the text came from one
    options: Mapping[str, Any] = field(default_factory=dict)  # those of `Dialect.options` that were given
    shares_options: bool = False  # they serve texts in several dialects, so each ignores those of the others
    schedule_rule: str | None = None  # the command line's --cron or --every
    has_untyped_vars: bool = False  # they come from -D, where a number or a boolean is text too
    has_untyped_columns: bool = False  # the same for the cells of CSV

    @property
    def interval(self) -> Any:
        return self.options.get("interval")

    @property
    def assumed_interval(self) -> str | None:
        return self.schedule_rule

    def displayed(self, name: str, value: str) -> str:
        return MASK if is_secret(name) and not self.show_secrets else value


def as_text(name: str, value: object) -> str:
    """Writes a value of `vars` as a record's cell of that type is written."""
    try:
        text = cell_text(plain(value))
    except DataError as error:
        raise UsageError(f"the variable {name!r} cannot be used: {error.cause}", hint=error.hint) from None
    if text is None:
        raise UsageError(f"the variable {name!r} is None or NaN", hint="give it text, or leave it out of vars")
    return text


class PlainVariables:
    """Variables that hold plain text and no macros: a value from `vars`, else the column of that name."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._origins: dict[str, Origin] = {}

    def read(self, name: str, span: Span) -> Node:
        settings = self._settings
        if name not in settings.vars:
            return build.column(name, span, hint=hint_for_undefined(name, settings.vars))
        text = as_text(name, settings.vars[name])
        if name in settings.per_record:
            return build.column(name, span, otherwise=build.const(text))
        self._origins[name] = Origin(name, settings.displayed(name, text), FROM_VARS)
        return build.const(text)

    @property
    def defined(self) -> frozenset[str]:
        return frozenset(self._origins)

    @property
    def origins(self) -> tuple[Origin, ...]:
        return tuple(self._origins.values())
