"""Runs templates that are known in advance: lowers them once for each input schema, and expands rows or one row."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from zoneinfo import ZoneInfo

from stampmill import engine, limits
from stampmill.compiler import build
from stampmill.compiler.binding import bind
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.masking import secret_names
from stampmill.compiler.parsed import Parsed, allows_null
from stampmill.compiler.schema import TEXT, UNIT_SCALES, Kind, Schema
from stampmill.compiler.tree import postorder
from stampmill.engine import EngineName
from stampmill.engine.python import PythonExecutor
from stampmill.errors import DataError, Error, TemplateError, UsageError, meant_by_typo
from stampmill.ops.table import Op
from stampmill.ops.values import INT_MAX, INT_MIN, MISSING, Failure, Type
from stampmill.records.cells import kind_of_cell, one_instant, plain, register_value
from stampmill.records.inputs import Inputs
from stampmill.redaction import MASK, is_secret
from stampmill.runtime.prepared import Prepared
from stampmill.runtime.runner import TEXT_COLUMN, ColumnUse, Runner
from stampmill.time import civil
from stampmill.time.moments import Moment, When, clock, moment, now
from stampmill.time.zones import NAIVE, UTC

if TYPE_CHECKING:
    from stampmill.records.pairing import Batch
    from stampmill.runtime.batches import Chunk
    from stampmill_native.direct_calls import DirectCalls

_SCHEMAS_KEPT = 1024
_PLAIN_ZONES = frozenset([ZoneInfo, timezone, type(None)])
_NO_SHORTCUT = object()


class Output(NamedTuple):
    parsed: Parsed
    escape: EscapeMode
    name: str | None = None
    holds_secrets: bool = False  # they are not masked, so the cause of a failure could quote one


class TemplateRunner(Runner):
    def __init__(self, outputs: Sequence[Output], engine_name: EngineName) -> None:
        self.outputs: tuple[Output, ...] = tuple(outputs)
        self.engine = engine.chosen(engine_name)
        self.names = [TEXT_COLUMN if output.name is None else output.name for output in self.outputs]
        self.files = tuple(dict.fromkeys(file for output in self.outputs for file in output.parsed.files))
        self.zones = frozenset(output.parsed.zone for output in self.outputs)
        self._engine_asked = engine_name
        self._prepared: dict[Schema, Prepared] = {}
        self._allows_null: dict[str, bool] = {}
        # A loop of `render` calls repeats the zone and the cells' classes, and then needs no look at the schema.
        self._shortcuts: dict[Hashable, engine.Shortcut | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return TemplateRunner, (self.outputs, self._engine_asked)

    @cached_property
    def columns(self) -> ColumnUse:
        return ColumnUse.union(_column_use(output.parsed) for output in self.outputs)

    @cached_property
    def uses_time(self) -> bool:
        ops = {node.op for node in postorder(output.parsed.tree for output in self.outputs)}
        return Op.AT in ops or (Op.NEIGHBOUR in ops and any(output.parsed.schedule for output in self.outputs))

    def chunks(self, inputs: Inputs, *, is_held: bool = False) -> Iterator[Chunk]:
        from stampmill.records.pairing import paired
        from stampmill.runtime.batches import expand_batches
        from stampmill.runtime.selection import selected_chunks

        inputs = inputs.reading(self.columns.paths)
        if inputs.where is not None:
            return selected_chunks(self.chunks, inputs, is_held)
        most_rows = limits.ROWS_IN_MEMORY if is_held else None
        batches = map(self._with_nulls_typed, paired(inputs, self.zones, most_rows, self.null_names))
        return expand_batches(self, batches, inputs, most_rows)

    def _with_nulls_typed(self, batch: Batch) -> Batch:
        if batch.schema in self._prepared or not batch.records:
            return batch
        return batch._replace(
            schema=self._usable(batch.schema, [each.null_count == len(each) for each in batch.records.columns])
        )

    def _usable(self, schema: Schema, are_null: list[bool]) -> Schema:
        """A column of nothing but nulls is text, unless the templates need it to be another type, such as a list."""
        try:
            self.prepared(schema)
        except TemplateError:
            columns = zip(schema.columns or (), are_null, strict=True)
            kinds = (
                (name, Kind(Type.OBJECT) if is_null and kind == TEXT else kind) for (name, kind), is_null in columns
            )
            return schema._replace(columns=schema.columns and tuple(kinds))
        return schema

    @cached_property
    def direct_calls(self) -> DirectCalls:
        """Only the native engine has it."""
        from stampmill_native.direct_calls import DirectCalls

        sizes = engine.CHUNK_BYTES, limits.ROWS_IN_MEMORY
        return DirectCalls(self._route, lambda *options: self._narrowed(Inputs([], *options)).is_wanted, *sizes)

    def _route(self, *rows: Any) -> tuple[object, list[tuple[int, object]], object] | None:
        """The machine for records like these, its columns, and their schema. None if it reads anything else."""
        from stampmill.records.columns import is_read_in_place, readable

        with suppress(Error):  # the general way raises it
            batch = next(self.chunks(self._narrowed(Inputs(*rows, on_error="null")))).batch
            if batch.records is not None and -1 not in (prepared := self.prepared(batch.schema)).positions:
                fields, machine = batch.records.schema, cast(Any, prepared.bulk_executor).machine
                reads = [None if is_read_in_place(each.type) else partial(readable, name=each.name) for each in fields]
                return machine, [(at, reads[at]) for at in prepared.positions], fields
        return None

    def null_names(self, keys: Sequence[str], also_read: Sequence[str] = ()) -> list[str]:
        """The names that dicts with these keys lack, and that the templates allow to be null.

        It stops at a name that must be there, or of which a key that nothing reads is a likely typo.
        """
        names: list[str] = []
        if absent := set(self.columns.required).difference(keys):
            unread = set(keys).difference(self.columns.names, also_read)
            for name in filter(absent.__contains__, self.columns.required):
                if name not in self._allows_null:
                    self._allows_null[name] = all(allows_null(output.parsed.tree, name) for output in self.outputs)
                if not self._allows_null[name] or any(meant_by_typo(key, [name]) for key in unread):
                    break
                names.append(name)
        return names

    def prepared(self, schema: Schema) -> Prepared:
        found = self._prepared.get(schema)
        if found is None:
            roots = [bind(output.parsed, schema, output.escape) for output in self.outputs]
            if failure := next(filter(None, map(build.known_failure, roots)), None):
                raise failure
            if len(self._prepared) >= _SCHEMAS_KEPT:
                self._prepared = {}
            found = self._prepared[schema] = Prepared(roots, schema, self.engine)
        return found

    def render(self, record: Mapping[str, Any] | None, at: When | None) -> list[str | None]:
        key: Hashable = _NO_SHORTCUT
        if type(at) is datetime and type(at.tzinfo) in _PLAIN_ZONES:
            if record is None:
                key = at.tzinfo
            elif type(record) is dict:
                key = (at.tzinfo, *record, *map(type, record.values()))
            if (shortcut := self._shortcuts.get(key)) and (texts := shortcut(record, at)):
                return texts
        return self._render_slowly(record, at, key)

    def _render_slowly(self, record: Mapping[str, Any] | None, at: When | None, key: Hashable) -> list[str | None]:
        if at is None and record is not None and self.uses_time and hasattr(record, "keys"):
            hint = 'give at: the record\'s own time, or "now"'
            raise UsageError("the template uses the time, so it needs an instant for the record", hint=hint)
        if isinstance(at, str) and isinstance(record, Mapping) and (at in record or (at != "now" and at[:1].isalpha())):
            return self._render_as_batch(record, at)
        when = moment(one_instant(at)) if at is not None else now() if self.uses_time else Moment(0, UTC)
        cells: list[Any] = []
        columns = None
        if record is not None:
            if not hasattr(record, "keys"):
                hint = "give an instant by name: render(at=...)"
                raise UsageError(f"a record must be a dict, not {type(record).__name__}", hint=hint)
            names = list(record.keys())
            absent = self.null_names(list(map(str, names)))
            names, cells = names + absent, [plain(record[name]) for name in names] + [None] * len(absent)
            columns = tuple(zip(map(str, names), map(kind_of_cell, cells), strict=True))
            holders = {path[0] for path, _ in self.columns.paths if len(path) > 1}
            if any(kind.type is Type.OBJECT and name in holders for name, kind in columns):
                return self._render_as_batch(record, when)
        schema = Schema(columns, Kind(Type.INSTANT, UNIT_SCALES["us"], when.zone))
        prepared = self.prepared(schema := self._usable(schema, [cell is None for cell in cells]))
        program, executor, positions = prepared.program, prepared.executor, prepared.positions
        values = []
        for source, position in zip(program.inputs, positions, strict=True):
            if columns is None or position < 0:
                values.append(when.microseconds if source.origin == "at" else clock())
                continue
            try:
                values.append(register_value(cells[position], columns[position][1]))
            except Error as error:
                raise error.but(column=source.name) from None
        texts = executor.render(values)
        if texts is None:
            raise self.failure(schema, values, None)
        if key is not _NO_SHORTCUT and len(self._shortcuts) < _SCHEMAS_KEPT:
            wanted = tuple(None if source.origin == "at" else source.name for source in program.inputs)
            if all(name is None or (record and _is_own_payload(record.get(name))) for name in wanted):
                self._shortcuts[key] = executor.shortcut(wanted)
        return texts

    def _render_as_batch(self, record: Mapping[str, Any], at: str | Moment) -> list[str | None]:
        """A column of times, and the fields of a nested one, are read as `expand` reads them."""
        try:
            *_, chunk = self.chunks(self._narrowed(Inputs([record], at, threads=1)))
        except Error as error:
            raise error.but(row=None) from None
        return [texts[0].as_py() for texts in chunk.arrays]

    def failure(self, schema: Schema, values: Sequence[Any], row: int | None) -> Error:
        """Finds why a row fails. The reference engine runs it again, so both engines give the same words."""
        prepared = self.prepared(schema)
        program, positions = prepared.program, prepared.positions
        for output, result in zip(self.outputs, PythonExecutor(program).results(values, {}), strict=True):
            if not isinstance(result, Failure):
                continue
            error = result.error.but(row=row)
            if output.name is not None:
                error.trail += (f"in {output.name!r}",)
            if output.holds_secrets:
                hint = "show_secrets (--show-secrets) gives the reason"
                return DataError("a value that holds a secret fails", hint=hint, row=row, trail=error.trail)
            inputs = program.inputs_of(result.register)
            # A record's own text is the likeliest cause; else the instant is.
            for index in sorted(inputs, key=lambda index: not program.inputs[index].is_record_value)[:1]:
                source = program.inputs[index]
                kind = schema.columns[positions[index]][1] if schema.columns and positions[index] >= 0 else schema.at
                error.column = source.name or None
                is_masked = is_secret(source.name) or source.name.casefold() in secret_names(output.parsed)
                error.value = MASK if is_masked else _as_given(values[index], kind)
            return error
        raise AssertionError(f"the engines disagree: only the native one fails on {values!r}")


def _column_use(parsed: Parsed) -> ColumnUse:
    nodes, required = postorder([parsed.tree]), parsed.variables
    # A column that only a default reads is needed only when that default is.
    columns = {node.column.path: node.column for node in nodes if node.op is Op.COLUMN}
    read = dict.fromkeys(column.root for column in columns.values())
    paths = tuple((path, len(path) > 1 and not allows_null(parsed.tree, each.name)) for path, each in columns.items())
    optional = read.keys() - required
    is_open = any(node.op is Op.LATE for node in nodes)
    reads_types = any(node.op is Op.BY_TYPES for node in nodes)
    defined = tuple(sorted(parsed.defined))
    return ColumnUse(required, tuple(name for name in read if name in optional), defined, is_open, reads_types, paths)


def _is_own_payload(cell: object) -> bool:
    """Tells whether the native shortcut can take cells of this class without converting them."""
    return type(cell) is str or (type(cell) is int and INT_MIN <= cell <= INT_MAX)


def _as_given(value: Any, kind: Kind | None) -> object:
    if value is MISSING:
        return None
    if kind and kind.type is Type.INSTANT:
        instant = value * kind.scale[0] // kind.scale[1]
        zone = kind.zone or NAIVE
        if civil.FIRST_WALL <= instant + zone.offset(instant) <= civil.LAST_WALL:
            return str(Moment(instant, zone))
    return value
