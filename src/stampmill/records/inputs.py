"""What a caller gives to be expanded. This module does not load pyarrow."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, get_args

from stampmill.compiler.schema import UNIT_SCALES, Path
from stampmill.errors import UsageError
from stampmill.frozen import frozen
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import When
from stampmill.time.zones import NAIVE, Zone

if TYPE_CHECKING:
    from stampmill.records.fields import Fields


class ArrowStream(Protocol):
    """A table or a column of pyarrow, Polars, pandas or DuckDB."""

    def __arrow_c_stream__(self) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


Record = Mapping[str, Any]
Records = ArrowStream | Mapping[str, Any] | Iterable[Record | ArrowStream]
Instants = When | Schedule | ArrowStream | ArrowArray | Iterable[object]
EpochUnit = Literal["s", "ms", "us", "ns"]
OnError = Literal["raise", "null"]
Keep = str | Iterable[str]


_ON_ERROR = get_args(OnError)


class InputOptions(TypedDict, total=False):
    """The arguments of `expand` that follow the records and the instants."""

    at_format: str | None
    at_unit: EpochUnit | None
    tz_column: str | None
    threads: int | None
    dictionary: bool
    on_error: OnError
    where: str | None


@frozen()
class Inputs:
    """The arguments that `expand`, `stream` and `check` share. Making one refuses those that cannot go together."""

    records: Any = None
    at: Any = None
    at_format: str | None = None
    at_unit: EpochUnit | None = None
    tz_column: str | None = None
    threads: int | None = None
    dictionary: bool = field(default=False, kw_only=True)
    on_error: OnError = field(default="raise", kw_only=True)
    columns_in_use: frozenset[str] | None = field(default=None, kw_only=True)  # casefolded; None if any may be read
    fields: Fields | None = field(default=None, kw_only=True)  # those to take from nested columns
    is_part: bool = field(default=False, kw_only=True)  # other records may have the keys that these lack
    record_numbers: Any = field(default=None, kw_only=True)  # for `check`: an array of each record's row in its file
    where: Any = field(default=None, kw_only=True)  # the runner of a condition that is yet to be applied
    selection: Any = field(default=None, kw_only=True)  # the Selection that has applied one

    def __post_init__(self) -> None:
        if not isinstance(self.dictionary, bool):
            raise UsageError(f"dictionary must be True or False, not {self.dictionary!r}")
        if self.on_error not in _ON_ERROR:
            raise UsageError(f"on_error must be 'raise' or 'null', not {self.on_error!r}")
        if self.threads is not None and (not isinstance(self.threads, int) or self.threads < 1):
            raise UsageError(f"threads must be a whole number from 1, not {self.threads!r}")
        if self.at_format is not None and self.at_unit is not None:
            raise UsageError("give at_format or at_unit, not both")
        if self.at_unit is not None and self.at_unit not in UNIT_SCALES:
            raise UsageError(f"at_unit must be s, ms, us or ns, not {self.at_unit!r}")

    @property
    def time_columns(self) -> list[str]:
        return [name for name in (self.at, self.tz_column) if isinstance(name, str)]

    def reading(self, paths: Collection[tuple[Path, bool]]) -> Inputs:
        """The inputs, with these fields among those to take."""
        if not (self.fields or any(len(path) > 1 for path, _ in paths) or "." in "".join(self.time_columns)):
            return self
        from stampmill.records.fields import Fields

        (fields := self.fields or Fields(self.time_columns)).add(paths)
        return replace(self, fields=fields)

    def is_wanted(self, name: str) -> bool:
        """Whether anything may read a column of this name."""
        used, named = (
            self.columns_in_use,
            (part for each in self.time_columns for part in (each, each.partition(".")[0])),
        )
        return used is None or name.casefold() in used or name.casefold() in map(str.casefold, named)

    def row_number(self, row: int) -> int:
        """The number that a row had before `where` left records out. Both count from 1."""
        return (self.selection and self.selection.number(row)) or row


def in_templates_zone(schedule: Schedule, zones: frozenset[Zone | None], tz_column: str | None = None) -> Schedule:
    """A schedule with no zone takes the templates'. With `tz_column`, it is wall-clock time for each record."""
    if tz_column is not None:
        if schedule.zone not in (None, NAIVE):
            raise UsageError(
                f"the schedule is in {schedule.zone}, but tz_column makes it wall-clock time in each record's zone",
                hint="give the schedule no tz, and a start and an end with no offset",
            )
        return schedule.in_zone(NAIVE)
    named = zones - {None}
    if schedule.zone is None and len(named) > 1:
        raise UsageError("the templates are in different zones, so the schedule needs a tz of its own")
    return schedule.in_zone(next(iter(named), None) or NAIVE)
