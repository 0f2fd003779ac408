"""Gives columns the types that the user names, or those that all their values are found to have."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import Literal, TypeAlias

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler.binding import no_such_column
from stampmill.compiler.schema import TEXT, Schema
from stampmill.engine import EngineName
from stampmill.errors import DataError, UsageError, shown
from stampmill.io.lake.conversion import TEXTS, converted, has_zone, name_of, named_type, with_nulls
from stampmill.io.read.names import column_for
from stampmill.redaction import MASK, is_secret

Types: TypeAlias = Mapping[str, str | type | pa.DataType] | Literal["infer"] | None
Misfits = Iterator[tuple[int, DataError]]  # each with its row's index
_NAIVE, _ZONED = pa.timestamp("us"), pa.timestamp("us", "UTC")
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = _DATE + r"[T ]\d\d:\d\d.*"
# Only a value that loses nothing counts: 007 and +1555 are not numbers.
_SPELLINGS = {
    pa.int64(): r"0|-?[1-9]\d*",
    pa.float64(): r"-?(0|[1-9]\d{0,14})|-?(0|[1-9]\d*)\.\d+([eE][-+]?\d\d?)?|-?[1-9][eE][-+]\d\d?",
    pa.bool_(): "(?i:true|false)",
    pa.date32(): _DATE,
    _ZONED: _TIME,
    _NAIVE: _TIME,
}
_FLOAT_DIGITS = 17


class ColumnTypes:
    """Every batch goes through `with_named` and `note` before the first goes through `with_found`."""

    def __init__(self, types: Types, engine: EngineName) -> None:
        if types not in (None, "infer") and not isinstance(types, Mapping):
            raise UsageError(f"types must be 'infer' or a dict from columns to types, not {shown(types)}")
        self._infers, self._engine = types == "infer", engine
        self._named = {name: named_type(type) for name, type in types.items()} if isinstance(types, Mapping) else {}
        self._possible: dict[str, list[pa.DataType]] = {}  # for each column that has shown a value to judge it by
        self._json_fields: Collection[str] = ()

    def find_columns(self, columns: list[str]) -> None:
        """A name may differ from its column's in case, spaces and underscores."""
        given, self._named = self._named, {}
        for name, type in given.items():
            if (column := column_for(name, columns)) is None:
                raise no_such_column(name, "types (--types)", Schema(tuple((each, TEXT) for each in columns)))
            if self._named.setdefault(column, type) != type:
                raise UsageError("types (--types) gives the column two types", column=column)

    def find_floats_in(self, json_fields: Collection[str]) -> None:
        """JSON Lines gives its fractions as JSON text. These columns become floats if all their values are numbers."""
        self._json_fields = json_fields

    def with_named(self, rows: pa.RecordBatch) -> tuple[pa.RecordBatch, Misfits]:
        """Converts the columns whose types were named. A value that does not fit becomes null, and is a misfit."""
        misfits = []
        for index, (name, column) in enumerate(zip(rows.schema.names, rows.columns, strict=True)):
            if name in self._named:
                type = self._named[name] or self._timestamp_type(name, column)
                values, unfit = converted(column, name, type, self._engine)
                rows = rows.set_column(index, name, values if self._named[name] else values.view(_NAIVE))
                misfits.append(_misfits(column, name, type, unfit))
        return rows, chain.from_iterable(misfits)

    def _timestamp_type(self, name: str, column: pa.Array) -> pa.DataType:
        """The first time decides, and it may come in a later batch. So the zone is added only in `with_found`."""
        if name not in self._possible and (is_zoned := has_zone(column, name, self._engine)) is not None:
            self._possible[name] = [_ZONED if is_zoned else _NAIVE]
        return self._possible.get(name, [_NAIVE])[0]

    def note(self, rows: pa.RecordBatch) -> None:
        for name, column in zip(rows.schema.names, rows.columns, strict=True):
            if name in self._json_fields and isinstance(column.type, pa.JsonType):
                self._narrow(name, column.storage, [pa.float64()])
            elif self._infers and column.type in TEXTS:
                self._narrow(name, with_nulls(column), list(_SPELLINGS))

    def _narrow(self, name: str, texts: pa.Array, possible: list[pa.DataType]) -> None:
        possible = self._possible.get(name, possible)
        if possible and len(values := texts.drop_null().unique()):
            self._possible[name] = [type for type in possible if spells(values, type)]

    def with_found(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Gives every file the same types, which all the records have decided."""
        for name, types in self._possible.items():
            if types and (index := rows.schema.get_field_index(name)) >= 0:
                rows = rows.set_column(index, name, converted(rows.column(index), name, types[0], self._engine)[0])
        return rows


def _misfits(column: pa.Array, name: str, type: pa.DataType, indices: list[int]) -> Misfits:
    cause, is_masked = f"the value is not of the type {name_of(type)}", is_secret(name)
    for index in indices:
        yield index, DataError(cause, column=name, value=MASK if is_masked else column[index].as_py())


def spells(values: pa.Array, type: pa.DataType) -> bool:
    """Whether all these texts are of the type, and lose nothing by it."""
    pattern = f"^(?:{_SPELLINGS[type]})$"
    if any(compute.match_substring_regex(part, pattern).false_count for part in (values[:1], values)):
        return False
    if type == pa.float64():
        digits = compute.replace_substring_regex(values, r"^[-0.]+|\.|0*([eE].*)?$", "")
        if compute.greater(compute.binary_length(digits), _FLOAT_DIGITS).true_count:
            return False
    try:
        values.cast(type)
    except pa.ArrowInvalid:
        return False
    return True
