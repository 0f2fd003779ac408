"""Gives all the rows of a write one schema: that of the lake, with the types that are named, or as they are found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import chain
from typing import Literal, TypeAlias

import pyarrow as pa
from pyarrow import compute
from pyarrow import types as kinds

from stampmill.compiler.binding import no_such_column
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.schema import TEXT, Schema
from stampmill.engine import EngineName
from stampmill.errors import DataError, UsageError, meant_by_typo, shown, warn
from stampmill.io.lake import nested
from stampmill.io.lake.conversion import LOSES_NANOSECONDS, TEXTS, Converter, name_of, named_type, parsed, with_nulls
from stampmill.io.lake.files import OVERWRITE_HINT, FileSchema
from stampmill.io.lake.inference import NAIVE, ZONED, narrowed, survive
from stampmill.io.lake.nested import JSON, NULL
from stampmill.io.read.names import column_for
from stampmill.io.write.rejects import Faults
from stampmill.records.inputs import Inputs
from stampmill.records.marks import MIXED, NUMBERS, as_kept, is_field, marked_kind, unmarked

Types: TypeAlias = Mapping[str, str | type | pa.DataType] | pa.Schema | Literal["infer", "text"] | None
SchemaMode = Literal["merge", "overwrite"]
# The records are the cells of CSV files, dicts or JSON Lines, columns of Python's values, or typed Arrow data.
SourceKind = Literal["cells", "objects", "values", "arrow"]
_MERGE_HINT = "give schema_mode='merge' (--schema-mode merge) to {}"
_NO_FIELDS = pa.struct([])


class Columns:
    """The schema may widen as batches come through `fitted`. After the last, `settle` fixes it for `finished`."""

    def __init__(self, types: Types, mode: SchemaMode | None, is_parquet: bool, engine: EngineName) -> None:
        self._declared = types if isinstance(types, pa.Schema) else None
        self._word = types if isinstance(types, str) else None
        if isinstance(types, pa.Schema):
            types = dict(zip(types.names, types.types, strict=True))
        if not (types is None or self._word in ("infer", "text") or isinstance(types, Mapping)):
            raise UsageError(f"types must be 'infer', 'text', a dict or a pyarrow schema, not {shown(types)}")
        self._named = {name: named_type(type) for name, type in types.items()} if isinstance(types, Mapping) else {}
        self._merges, self._is_parquet, self._engine = mode == "merge", is_parquet, engine
        self._types: dict[str, pa.DataType] = {}  # as the rows are held
        self._possible: dict[str, list[pa.DataType]] = {}  # for each inferred column that has had a value
        self._zones: dict[str, bool] = {}  # for a named timestamp, whether its first time had an offset
        self._nulled = Counter[str]()
        self._named_columns: dict[str, pa.DataType | None] = {}
        self._first_names: set[str] | None = None
        self.given_paths: set[str] = set()  # of every column and nested field that the records had
        self.schema = pa.schema([])
        self.has_grown = False  # whether the files get a column or a nested field that the lake lacked

    def begin(
        self, lake: FileSchema | None, in_folders: Collection[str], source: SourceKind, may_lack: bool, inputs: Inputs
    ) -> None:
        """`in_folders` are the casefolded names in the path. Records that `may_lack` a column get nulls for it."""
        self._epoch_units = {inputs.at: inputs.at_unit} if isinstance(inputs.at, str) and inputs.at_unit else {}
        self.lake, self._in_folders, self._source, self._may_lack = lake, in_folders, source, may_lack or self._merges
        self._lake_file = lake.file if lake else None
        declared = (field for field in self._declared or () if field.name.casefold() not in in_folders)
        self._fields = {field.name: field for field in (lake.schema if lake else declared)}
        self._old = {name: _plain(field.type) for name, field in self._fields.items() if lake and field.type != NULL}
        self._infers = self._word == "infer" or (source == "cells" and self._is_parquet and not self._word)

    def renamed(self, names: list[str]) -> list[str]:
        """A name may differ from the lake's in case, spaces and underscores."""
        unmatched = [name for name in self._fields if name not in names]
        renamed = [name if name in self._fields else column_for(name, unmatched) or name for name in names]
        return renamed if len(set(renamed)) == len(names) else names

    def fitted(self, rows: pa.RecordBatch, left_out: Collection[str]) -> tuple[pa.RecordBatch, Faults]:
        """Converts each column but those `left_out`. A value that does not fit its type is a fault."""
        given = dict(zip(self.renamed(rows.schema.names), rows.columns, strict=True))
        named, faults, fitted = self._check_names(list(given)), list[Faults](), {}
        for name, column in given.items():
            if name in left_out and name not in self._fields:
                continue
            is_json = is_field(column.type) or self._source != "arrow"
            target = named.get(name, self._old.get(name, NULL))
            values = self._plain_values(column, name, target)
            is_count = name in self._epoch_units and not kinds.is_temporal(values.type)
            if is_count and (target is None or kinds.is_timestamp(target)):
                counts = self._as_named(name, values, pa.int64(), faults)
                values = counts.cast(pa.timestamp(self._epoch_units[name], "UTC"))
            if name in named or (self._word == "text" and name.casefold() not in self._in_folders):
                values = self._as_named(name, values, named.get(name, pa.string()), faults)
            elif name not in self._old and values.type == JSON and is_json and self._is_parquet:
                values = nested.unpacked(values)
            if name in self._old:
                is_int96 = bool(self.lake and self.lake.has_int96)
                values = self._as_type(Converter(name, self._engine, False, is_int96), values, self._old[name], faults)
            fitted[name] = values
        for field in self._declared or ():
            if not field.nullable and field.name.casefold() not in self._in_folders:
                nulls = compute.indices_nonzero(fitted.get(field.name, pa.nulls(len(rows))).is_null()).to_pylist()
                faults.append(_misfits(pa.nulls(len(rows)), field.name, nulls, "types (--types) allows no null here"))
        return pa.record_batch(fitted) if fitted else rows.select([]), chain.from_iterable(faults)

    def _check_names(self, names: list[str]) -> dict[str, pa.DataType | None]:
        """Refuses a column that is missing or extra. Gives the named types by the names of their columns."""
        self.given_paths.update(names)
        if self._first_names is None:
            self._first_names = set(names)
            # Some writers keep in their files a column that a folder holds too, and which the records need not have.
            self._types = {
                name: NULL for name in self._fields if name in names or name.casefold() not in self._in_folders
            }
        if not self._may_lack and (odd := self._first_names.symmetric_difference(names)):
            hint = "give every file or batch of records the same columns"
            raise DataError("only some of the records have this column", column=min(odd), hint=hint)
        named: dict[str, pa.DataType | None] = {}
        for name, type in self._named.items():
            if (column := column_for(name, names)) is None and name.casefold() not in self._in_folders:
                is_typo = name not in self._fields and meant_by_typo(name, set(names) - self._named.keys())
                if not self._may_lack or is_typo:
                    raise no_such_column(name, "types (--types)", Schema(tuple((each, TEXT) for each in names)))
                column = column_for(name, list(self._fields)) or name
                self._types.setdefault(column, NULL)
            if column and named.setdefault(column, type) != type:
                raise UsageError("types (--types) gives the column two types", column=column)
        self._named_columns = named
        for name in (*self._fields, *names, *named) if self._fields and not self._merges else ():
            if name not in self._fields and name.casefold() not in self._in_folders:
                raise self._odd_column(name)
            if name not in names and name.casefold() not in self._in_folders and not self._may_lack:
                cause = "the column is in the lake, but not in the records"
                hint = _MERGE_HINT.format("fill it with nulls")
                raise DataError(cause, file=self._lake_file, column=name, hint=hint)
        return named

    def _odd_column(self, name: str) -> DataError:
        cause = f"the column is in the records, but not in {'the lake' if self.lake else 'types (--types)'}"
        return DataError(cause, file=self._lake_file, column=name, hint=_MERGE_HINT.format("add it"))

    def _plain_values(self, column: pa.Array, name: str, target: pa.DataType | None) -> pa.Array:
        """Takes off the marks of JSON's and of Python's values."""
        kind = marked_kind(column.type)
        if kind == NUMBERS and not survive(column.storage).false_count:
            return column.storage.cast(pa.float64())
        if kind == MIXED and (target == JSON or compute.match_substring_regex(column.storage, r"^[{\[]").true_count):
            return JSON.wrap_array(column.storage)
        column = as_kept(column) if is_field(column.type) else unmarked(column, name)
        is_unknown = self._source != "arrow" and column.type == pa.string() and column.null_count == len(column)
        return pa.nulls(len(column)) if is_unknown else column

    def _as_named(self, name: str, values: pa.Array, type: pa.DataType | None, faults: list[Faults]) -> pa.Array:
        converter = Converter(name, self._engine, is_named=True)
        if type is not None:
            return self._as_type(converter, values, _plain(type), faults)
        if name not in self._zones and values.type != NULL and (is_zoned := converter.has_zone(values)) is not None:
            self._zones[name] = is_zoned
        times = self._as_type(converter, values, ZONED if self._zones.get(name) else NAIVE, faults)
        return times if name in self._zones else pa.nulls(len(times))

    def _as_type(self, converter: Converter, given: pa.Array, type: pa.DataType, faults: list[Faults]) -> pa.Array:
        name, (values, unread) = converter.column, parsed(given, type)
        if kinds.is_nested(type):
            self.given_paths.update(nested.leaves(values.type, name))
            type, known = nested.joined(type, values.type), type
            if not self._merges and (extra := nested.leaves(type, name).keys() - nested.leaves(known, name).keys()):
                raise self._odd_column(min(extra))
        cause, hint = f"the value is not of the type {name_of(type)}", None
        if not converter.is_named:
            cause = f"the column has the type {name_of(type)} in the lake, and this value does not fit it"
            hint = f"convert the column with types (--types); {OVERWRITE_HINT}"
        values, unfit = converter.converted(values, type)
        if given.type in TEXTS and not kinds.is_nested(type):
            self._nulled[name] += compute.and_(values.is_null(), compute.not_equal(given, "")).true_count
            self._nulled[name] -= sum(not values[index].is_valid for index in unfit)
        if unfit and given.type in TEXTS and kinds.is_timestamp(type) and type.unit != "ns":
            finer = compute.indices_nonzero(compute.match_substring_regex(given, LOSES_NANOSECONDS)).to_pylist()
            fix = "name the type text, or timestamp[ns], or for times with offsets pyarrow.timestamp('ns', 'UTC')"
            faults.append(_misfits(given, name, finer, "the column's type would lose the nanoseconds", hint or fix))
        faults.append(_misfits(given, name, sorted({*unread, *unfit}), cause, hint))
        return values

    def note(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Widens the schema for rows that are to be written, and gives them in it."""
        for name, column in zip(rows.schema.names, rows.columns, strict=True):
            self.given_paths.update(() if name in self._old else nested.leaves(column.type, name))
            self._types[name] = nested.joined(self._types.get(name, NULL), column.type, self._wider)
        rows = self.widened(rows)
        for name, column in zip(rows.schema.names, rows.columns, strict=True):
            if self._is_inferred(name) and column.type in TEXTS:
                texts = with_nulls(column).drop_null()
                self._nulled[name] += compute.not_equal(column, "").true_count - len(texts)
                if len(texts):
                    self._possible[name] = narrowed(self._possible.get(name), texts)
        return rows

    def _is_inferred(self, name: str) -> bool:
        is_given = name in self._old or name in self._named_columns or name.casefold() in self._in_folders
        return self._infers and not is_given

    def _wider(self, one: pa.DataType, other: pa.DataType) -> pa.DataType:
        """The type for a column whose batches differ."""
        with suppress(pa.ArrowException):
            both = [pa.schema({"": one}), pa.schema({"": other})]
            return pa.unify_schemas(both, promote_options="permissive").types[0]
        is_json = self._source != "arrow" and not (kinds.is_temporal(one) or kinds.is_temporal(other))
        return JSON if is_json or JSON in (one, other) else one

    def widened(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Gives rows that were noted earlier in the present schema."""
        own, absent, columns = dict(zip(rows.schema.names, rows.columns, strict=True)), pa.nulls(len(rows)), {}
        for name, type in self._types.items():
            values = own.get(name, absent)
            columns[name], unfit = Converter(name, self._engine, type in TEXTS).converted(values, type)
            if unfit:
                cause = f"the column has the type {name_of(type)} in some records, but {name_of(values.type)} in others"
                raise DataError(cause, column=name, hint="name one type for the column in types (--types)")
        return pa.record_batch(columns)

    def settle(self) -> list[str]:
        """Decides the types of the files, and warns of those that may surprise. Gives what there is to tell."""
        fields, chosen = [], []
        for name, type in self._types.items():
            if self._is_inferred(name) and type in (*TEXTS, NULL):
                possible = self._possible.get(name)
                type = possible[0] if possible else type if name in self._possible else NULL
                self._nulled[name] *= bool(possible)
                chosen.append(f"{name} {name_of(type) if possible else 'text'}")
            if type == NULL and (name in self._old or name in self._named_columns):
                type = self._old.get(name) or _plain(self._named_columns[name] or NAIVE)
            if self._is_parquet and (name in self._fields or name.casefold() not in self._in_folders):
                type = _storable(name, type, self._old.get(name, NULL))
            type = pa.string() if type == NULL else type
            field = self._fields.get(name, pa.field(name, self._named_columns.get(name) or type))
            fields.append(field if _plain(field.type) == type else pa.field(name, type))
        self.schema = pa.schema(fields)
        own = pa.schema(field for field in fields if field.name.casefold() not in self._in_folders)
        self.has_grown = bool(self.lake and FileSchema("", own).leaves.keys() - self.lake.leaves.keys())
        notes = [f"chose the types: {', '.join(chosen)}"] if chosen else []
        if nulled := {name: count for name, count in self._nulled.items() if count}:
            notes.append(f"read {counted(sum(nulled.values()), 'cell')} such as NA as null, in {', '.join(nulled)}")
        return notes

    def finished(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Gives held rows as a file has them."""
        if rows.schema.equals(self.schema, check_metadata=True):
            return rows
        fields, columns = [], []
        for field, values in zip(map(self.schema.field, rows.schema.names), rows.columns, strict=True):
            if values.type != field.type:
                values = Converter(field.name, self._engine, True).converted(values, _plain(field.type))[0]
                values = values.dictionary_encode() if kinds.is_dictionary(field.type) else values
                try:
                    try:
                        values = values.cast(field.type)
                    except pa.ArrowTypeError:  # pyarrow 18 cannot cast to a field that is not nullable
                        values = values.view(field.type)
                except (pa.ArrowException, ValueError) as error:
                    raise DataError(f"the values do not fit {field.type}: {error}", column=field.name) from None
            fields.append(field.with_nullable(True) if values.null_count else field)
            columns.append(values)
        return pa.record_batch(columns, schema=pa.schema(fields))


def _plain(type: pa.DataType) -> pa.DataType:
    """The form of a type in which rows can be sorted."""
    large = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
    return nested.with_leaves(type, lambda leaf: large.get(leaf.id, leaf))


def _storable(name: str, type: pa.DataType, old: pa.DataType) -> pa.DataType:
    """Gives a type to whatever has had no value, and warns of each new type that Spark cannot read."""
    known = nested.leaves(old, name)
    for path, leaf in nested.leaves(type, name).items():
        is_unreadable = leaf in (pa.uuid(), pa.float16()) or kinds.is_time(leaf) or str(leaf).startswith("timestamp[ns")
        if leaf in (NULL, _NO_FIELDS):
            cause = f"{path!r} has no value to judge its type by, so it is {name_of(_stored(leaf))}"
            warn(f"{cause}; types (--types) can name one")
        elif is_unreadable and known.get(path, NULL) == NULL:
            warn(f"Spark cannot read the type {leaf} of {path!r}; types (--types) can name another")
    return type if type == old else nested.with_leaves(type, _stored)


def _stored(leaf: pa.DataType) -> pa.DataType:
    if kinds.is_timestamp(leaf) and (leaf.tz or "").startswith(("+", "-")):  # Polars cannot read such a zone
        return pa.timestamp(leaf.unit, "UTC")
    return pa.string() if leaf == NULL else JSON if leaf == _NO_FIELDS else leaf


def _misfits(column: pa.Array, name: str, indices: list[int], cause: str, hint: str | None = None) -> Faults:
    for index in indices:
        yield index, DataError(cause, column=name, value=column[index].as_py(), hint=hint)
