"""The settings that a dialect reads a text with, and the variables that they define."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from stampmill.errors import DataError, UsageError
from stampmill.frozen import frozen
from stampmill.records.cells import cell_text, plain
from stampmill.time.zones import Zone

FROM_VARS = "vars (-D)"


@frozen()
class Settings:
    zone: Zone | None = None
    vars: Mapping[str, object] = field(default_factory=dict)
    times: Mapping[str, datetime] = field(default_factory=dict)  # the timestamps that `vars` holds as text
    per_record: frozenset[str] = frozenset()
    trusted: frozenset[str] = frozenset()
    show_secrets: bool = False
    is_huawei_job: bool = False  # there `ak` and `sk` are secret names, and an export holds stand-ins for secrets
    path: Path | None = None  # the entry file, if the text came from one
    options: Mapping[str, Any] = field(default_factory=dict)  # those of `Dialect.options` that were given
    shares_options: bool = False  # they serve texts in several dialects, so each ignores those of the others
    is_for_check: bool = False  # a job is then read even if a choice that its values depend on is open
    schedule_rule: str | None = None  # the command line's --cron or --every
    places: Mapping[str, str] = field(default_factory=dict)  # of those of `vars` that came from files
    untyped_vars: frozenset[str] = frozenset()  # they come from -D, where a number or a boolean is text too
    has_untyped_columns: bool = False  # the same for the cells of CSV

    def with_vars(self, given: Mapping[str, object]) -> Settings:
        """Makes each value what a cell would be. A time is written here, since a cell's is shown in the zone."""
        values = {name: plain(value) for name, value in given.items()}
        times = {name: value for name, value in values.items() if isinstance(value, datetime)}
        return replace(
            self, vars=values | {name: cell_text(time, self.zone) for name, time in times.items()}, times=times
        )

    @property
    def has_opaque_secrets(self) -> bool:
        """Whether a secret that cannot be read or computed with is no fault, since it may be a stand-in."""
        return self.is_huawei_job and not self.show_secrets


def as_text(name: str, value: object) -> str:
    """Writes a value of `vars` as a record's cell of that type is written."""
    try:
        text = cell_text(plain(value))
    except DataError as error:
        raise UsageError(f"the variable {name!r} cannot be used: {error.cause}", hint=error.hint) from None
    if text is None:
        raise UsageError(f"the variable {name!r} is None or NaN", hint="give it text, or leave it out of vars")
    return text
