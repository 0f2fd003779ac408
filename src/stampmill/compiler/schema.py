"""What a call's input looks like. A template is lowered once for each distinct Schema."""

from __future__ import annotations

from typing import Literal, NamedTuple

from stampmill.errors import DataError, Span
from stampmill.ops.values import Type
from stampmill.schedules.schedule import Schedule
from stampmill.time.at_format import AtFormat
from stampmill.time.zones import Zone

UNIT_SCALES = {"s": (1000, 1), "ms": (1, 1), "us": (1, 1000), "ns": (1, 1_000_000)}

Key = str | int | None  # a step into a nested column: a field, an index, or None for the length
Path = tuple[Key, ...]  # it starts with the column's name
# How a step fits a row: not at all, as an index past the end; well; or as an index of a null.
MISFIT, FITS, NO_LIST = range(3)


def path_name(path: Path) -> str:
    """Such as `items[0].sku`. It names the column that holds those values."""
    if path[-1] is None:
        return f"len({path_name(path[:-1])})"
    steps = (f".{key}" if isinstance(key, str) and not set(key) & set(".[?)") else f"[{key!r}]" for key in path[1:])
    return f"{path[0]}{''.join(steps)}"


def fit_name(path: Path) -> str:
    return f"{path_name(path)}?"


class Refusal(NamedTuple):
    """Why a column cannot be used. It becomes an error only if the column is."""

    cause: str
    hint: str | None = None
    row: int | None = None

    def error(self, column: str | None = None, span: Span | None = None) -> DataError:
        return DataError(self.cause, span, hint=self.hint, row=self.row, column=column)


class Kind(NamedTuple):
    """A column's type. OBJECT is a list or a map, which arrives as JSON text; ANY is a type that cannot be used."""

    type: Type
    scale: tuple[int, int] = (1, 1)  # an instant's unit, as a fraction of milliseconds
    zone: Zone | None = None  # an instant's own
    is_date: bool = False
    # ANY refuses every use, a DOUBLE refuses to be written, and an INSTANT refuses to be shown in its own zone.
    refusal: Refusal | None = None
    spells: Type | None = None  # for text from JSON Lines, the type that the value has in the file
    numeral: Literal["decimal", "integer"] | None = None  # for text that holds the digits of a number
    datetimes: Literal["all", "some"] | None = None  # for text, how much of it stands for Python's datetimes
    is_uuid: bool = False


TEXT = Kind(Type.TEXT)
UUID_TEXT = Kind(Type.TEXT, is_uuid=True)
DECIMAL = Kind(Type.TEXT, numeral="decimal")
WIDE_INTEGER = Kind(Type.TEXT, numeral="integer")  # it may not fit in 64 bits


class Schema(NamedTuple):
    columns: tuple[tuple[str, Kind], ...] | None = None  # None when no records are given
    at: Kind | None = None
    at_column: str | None = None  # None when the instants come apart from the records
    at_layout: AtFormat | None = None
    at_unit: str | None = None
    tz_column: str | None = None
    fields: frozenset[str] = frozenset()  # those of the columns that were taken from inside others
    schedule: Schedule | None = None  # that of which the instants are runs

    @property
    def names(self) -> list[str]:
        """The records' own columns."""
        return [name for name, _ in self.columns or () if name not in self.fields]

    def with_own_types(self) -> Schema:
        """Gives each column the type that its text spells, for a dialect that writes each type in its own way."""
        if not any(kind.spells for _, kind in self.columns or ()):
            return self
        columns = tuple((name, Kind(kind.spells) if kind.spells else kind) for name, kind in self.columns or ())
        return self._replace(columns=columns)

    def find(self, name: str, *, ignore_case: bool = False, span: Span | None = None) -> tuple[str, Kind] | None:
        """Finds the column of that name, and gives its name as the records spell it."""
        if ignore_case:
            found = [column for column in self.columns or () if column[0].casefold() == name.casefold()]
        else:
            found = [column for column in self.columns or () if column[0] == name]
        if len(found) > 1:
            raise DataError(f"two columns answer to {name!r}: {found[0][0]!r} and {found[1][0]!r}", span)
        return found[0] if found else None
