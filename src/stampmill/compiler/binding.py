"""Binds a template's tree to one input schema: its columns, instant and zone become reads of typed inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from stampmill.compiler import budget, build, dates, texts
from stampmill.compiler.build import const
from stampmill.compiler.guard import EscapeMode, Guard, HostLanguage, guarded, spaced
from stampmill.compiler.guard.blanks import refuse_blank_placeholders
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.program import Input
from stampmill.compiler.schema import TEXT, UNIT_SCALES, Key, Kind, Schema, fit_name, path_name
from stampmill.compiler.tree import Node, rewrite
from stampmill.errors import DataError, Span, TemplateError, UndefinedNameError, UsageError, closest, list_some, suggest
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import Function, Type
from stampmill.schedules.schedule import time_beside
from stampmill.time import civil
from stampmill.time.reading import BLANKS, read_epoch, unit_needed
from stampmill.time.zones import NAIVE, Zone, zone_named

_STORED_AS = {Type.INSTANT: Type.INT, Type.OBJECT: Type.TEXT}
_TO_SECONDS = "yyyy-MM-dd'T'HH:mm:ss"


def _zone_of_cell(name: str) -> Zone:
    try:
        return zone_named(name.strip(BLANKS))
    except UsageError as error:
        raise DataError(error.cause, hint=error.hint) from None


def _remainder_with_fraction(scale: tuple[int, int], count: str | float) -> int:
    return read_epoch((scale[0] * 1000, scale[1]), count) % 1000


_REMAINDER_WITH_FRACTION = {
    unit: Function("epoch_with_fraction", partial(_remainder_with_fraction, scale), Type.INT)
    for unit, scale in UNIT_SCALES.items()
}
_ZONE_OF_CELL = Function("zone_named", _zone_of_cell, Type.ZONE)


class Cell(NamedTuple):
    """A column as binding found it. `stored` is what the engine reads: for a time, its count of `kind.scale`."""

    kind: Kind
    stored: Node
    depth: int = 0  # how many steps of the column's path led to it
    fits: tuple[tuple[Key, Node], ...] = ()  # for each step that some rows lack, how it fits each row


def draft_cell(column: Node) -> Cell:
    return Cell(TEXT, column, column.column.depth if column.op is Op.COLUMN else 0)


def by_types(
    maker: Callable[[Sequence[Cell | None]], Node],
    draft: Node,
    columns: Sequence[Node],
    others: Sequence[Node] = (),
    span: Span | None = None,
) -> Node:
    """A value that depends on the types of columns, for the dialects in which a cell keeps its type.

    `draft` is the tree that it has if all of its columns hold text. Passes that run without records look at that, and
    binding replaces it only if a column has another type.

    `maker` is given a Cell for each column, or None if the column's default stands in.
    It must pickle, and give a tree of the draft's type. `others` are the other trees that it builds on.
    """
    args = (draft, *columns, *others)
    budget.spend(len(args), span)
    nullable = any(arg.nullable for arg in args)
    return Node(Op.BY_TYPES, draft.type, args, build.Late(maker, len(columns)), span or draft.span, nullable)


def bind(parsed: Parsed, schema: Schema, escape: EscapeMode) -> Node:
    """Gives a tree that reads only `input` ops, with its placeholders guarded."""
    _refuse_clashes(parsed, schema)
    binder = _Binder(parsed, schema, escape)
    bound = binder.bound(guarded(parsed.tree))
    if parsed.has_own_defaults and escape != "none":
        refuse_blank_placeholders(parsed, binder.done)
    return rewrite([bound], _unmarked)[0]


def _unmarked(node: Node, args: tuple[Node, ...]) -> Node:
    return args[0] if node.op in (Op.TRUSTED, Op.SPACED) else build.remake(node, args)


def _refuse_clashes(parsed: Parsed, schema: Schema) -> None:
    fold = str.casefold if parsed.ignore_case else str
    defined = set(map(fold, parsed.defined))
    for name, _ in schema.columns or ():
        if fold(name) in defined:
            raise TemplateError(
                f"{name!r} has a value already, and is also a column of the records",
                hint="list it in per_record (--per-record) to let the column win, or rename the column",
            )


def _own_zone(kind: Kind, column: str | None) -> Node:
    if kind.refusal:
        raise kind.refusal.error(column)
    return const(kind.zone)


def _timestamp_text(count: Node, scale: tuple[int, int], zone: Node, offset_pattern: str) -> Node:
    """Writes ISO 8601 with 0, 3, 6 or 9 digits of a second, which are the fewest that lose nothing."""
    instant, per_second = dates.from_epoch(count, scale), civil.SECOND * scale[1] // scale[0]
    digits = len(str(per_second)) - 1
    if not digits:
        return dates.format(instant, const(_TO_SECONDS + offset_pattern), zone)
    # Every branch of a select is computed, so all the digits are written once and then cut.
    fraction = build.arith("floor_mod", count, const(per_second))
    length = const(digits + 1)
    for fewer in range(digits - 3, -1, -3):
        rest = build.arith("floor_mod", fraction, const(per_second // 10**fewer)) if fewer else fraction
        length = build.select(build.compare("eq", rest, const(0)), const(fewer + bool(fewer)), length)
    decimals = build.substring(build.concat([".", build.number(fraction, digits)]), const(0), length)
    offset = dates.format(instant, const(offset_pattern), zone) if offset_pattern else ""
    return build.concat([dates.format(instant, const(_TO_SECONDS), zone), decimals, offset])


class _Binder:
    def __init__(self, parsed: Parsed, schema: Schema, escape: EscapeMode) -> None:
        self._given_zone, self._own_schedule = parsed.zone, parsed.schedule
        self._fold = str.casefold if parsed.ignore_case else str
        self._trusted = frozenset(map(self._fold, parsed.trusted))
        self._schema = schema
        self._guard = Guard(escape, self._is_trusted)
        self.done: dict[Node, Node] = {}

    def _is_trusted(self, variable: str) -> bool:
        """A map is trusted with all its entries, whose names start with its own."""
        name = self._fold(variable)
        return any(name == each or name.startswith((f"{each}.", f"{each}[")) for each in self._trusted)

    def bound(self, tree: Node) -> Node:
        """A column's stand-in and a late node's columns are bound only if they come to be used."""
        return rewrite(
            [tree], self._change, lambda node: () if node.op.has(Trait.READS_RECORD) else node.args, self.done
        )[0]

    def _change(self, node: Node, args: tuple[Node, ...]) -> Node:
        match node.op:
            case Op.COLUMN:
                return self._column(node)
            case Op.LATE:
                return self.bound(node.attribute_as(build.Late).make(self._schema.with_own_types()))
            case Op.AT:
                if self._schema.at is None:
                    raise UsageError(
                        "the template uses the time, so it needs an instant for each row",
                        node.span,
                        hint="give at: a column (--at-column), a schedule (--from, --to), or one time (--at now)",
                    )
                return self._at
            case Op.NEIGHBOUR:
                return self._neighbour(node.attribute_as(str), node.span)
            case Op.BY_TYPES:
                return self._by_types(node, draft=args[0])
            case Op.REMAINDER:
                return self._remainder
            case Op.ZONE:
                return (self._named_zone or args[0]) if args else self._zone
            case Op.SPACED:
                return spaced(args[0], node.span, is_time=node.attribute_as(bool))
            case Op.NOW:
                return dates.from_epoch(Node(Op.INPUT, Type.INT, (), Input("now")))
            case Op.GUARDED:
                return build.trusted(self._guard.protect(args[0], node.attribute_as(HostLanguage)))
        return build.remake(node, args)

    def _input(self, name: str, kind: Kind, span: Span | None = None, *, is_record_value: bool = False) -> Node:
        if kind.refusal and (kind.type is Type.ANY or (kind.type is Type.DOUBLE and is_record_value)):
            raise kind.refusal.error(name, span)
        return Node(Op.INPUT, _STORED_AS.get(kind.type, kind.type), (), Input("column", name, is_record_value), span)

    def _find(self, column: Node) -> tuple[str, Kind, int] | None:
        """The column at the furthest step of the path that the records have, and how many steps that is."""
        wanted = column.column
        for depth in reversed(range(len(wanted.path))):
            name = path_name(wanted.path[: depth + 1])
            if name in self._schema.fields or not depth:
                alike = Schema(self._columns_by_name.get(name.casefold()))
                found = alike.find(name, ignore_case=wanted.ignore_case, span=column.span)
                return found and (*found, depth)
        return None

    def _by_types(self, node: Node, draft: Node) -> Node:
        late = node.attribute_as(build.Late)
        columns = node.args[1 : 1 + late.column_count]
        cells = [self._cell(column) for column in columns]
        drafted = (
            cell and cell == draft_cell(column)._replace(stored=cell.stored)
            for cell, column in zip(cells, columns, strict=True)
        )
        return draft if all(drafted) else self.bound(late.make(cells))

    def _cell(self, column: Node) -> Cell | None:
        if column.op is not Op.COLUMN:  # `check` puts text in place of a name that has no value
            return Cell(TEXT, column)
        if (found := self._find(column)) is None:
            return None
        (name, kind, depth), path = found, column.column.path
        stored = self._input(name, kind, column.span, is_record_value=True)
        stored = dates.as_timestamp_cell(stored, self._named_zone) if kind.datetimes == "some" else stored
        steps = ((key, fit_name(path[: count + 1])) for count, key in enumerate(path))
        fits = tuple((key, self._input(each, Kind(Type.INT))) for key, each in steps if each in self._schema.fields)
        return Cell(kind, Node(Op.TRUSTED, stored.type, (stored,)) if self._is_trusted(name) else stored, depth, fits)

    def _column(self, node: Node) -> Node:
        wanted, found = node.column, self._find(node)
        if found is None:
            if node.args and (wanted.optional or self._schema.columns is None):
                return self.bound(node.args[0])
            raise undefined(wanted.root, self._schema, node.span, wanted.hint)
        name, kind, _ = found
        text = self._cell_text(name, kind, node.span)
        return build.trusted(text) if self._is_trusted(name) else text

    def _cell_text(self, name: str, kind: Kind, span: Span | None) -> Node:
        cell = self._input(name, kind, span, is_record_value=True)
        if kind.type is Type.INSTANT:
            return self._time_as_text(cell, kind, name)
        if kind.type is Type.DOUBLE:
            return texts.float_text(cell)
        return dates.as_timestamp_cell(cell, self._named_zone) if kind.datetimes else build.printed(cell)

    @cached_property
    def _columns_by_name(self) -> dict[str, tuple[tuple[str, Kind], ...]]:
        """Groups the columns by folded name. Without it, a template of many columns would take quadratic time."""
        found: dict[str, tuple[tuple[str, Kind], ...]] = {}
        for column in self._schema.columns or ():
            found[column[0].casefold()] = (*found.get(column[0].casefold(), ()), column)
        return found

    def _time_as_text(self, count: Node, kind: Kind, name: str) -> Node:
        if kind.is_date:
            return dates.format(dates.from_epoch(count, kind.scale), const("yyyy-MM-dd"), dates.IN_UTC)
        if kind.zone is NAIVE:
            return _timestamp_text(count, kind.scale, dates.IN_UTC, "")
        return _timestamp_text(count, kind.scale, self._named_zone or _own_zone(kind, name), "XXX")

    @cached_property
    def _named_zone(self) -> Node | None:
        """The zone that the caller chose, for the template or for each record."""
        name = self._schema.tz_column
        if name is None:
            return const(self._given_zone) if self._given_zone else None
        found = self._schema.find(name)
        if found is None:
            raise no_such_column(name, "the zones", self._schema)
        if found[1].type is not Type.TEXT:
            raise DataError(f"the column {name!r} must hold zones' names, as text")
        return build.call(_ZONE_OF_CELL, self._input(*found))

    @cached_property
    def _at_cell(self) -> Node:
        kind, name = self._schema.at, self._schema.at_column
        assert kind is not None
        if kind.type in (Type.BOOL, Type.OBJECT):
            found = "booleans" if kind.type is Type.BOOL else "lists, maps or JSON"
            raise DataError(f"the instants must be timestamps, dates, text or numbers, not {found}", column=name)
        cell = self._input(name or "at", kind)
        return cell if name is not None else replace(cell, attribute=Input("at"))

    @cached_property
    def _at(self) -> Node:
        schema, cell = self._schema, self._at_cell
        assert schema.at is not None
        if schema.at.type is Type.INSTANT:
            return self._instant(cell, schema.at)
        if schema.at_unit:
            return dates.read_epoch(cell, UNIT_SCALES[schema.at_unit])
        if cell.type is Type.DOUBLE or (cell.type is Type.INT and not schema.at_layout):
            raise unit_needed().but(column=schema.at_column)
        return dates.read_time(build.printed(cell), self._named_zone or dates.IN_UTC, schema.at_layout)

    def _instant(self, count: Node, kind: Kind) -> Node:
        instant = dates.from_epoch(count, kind.scale)
        if kind.zone is NAIVE and self._named_zone:
            return dates.resolve(dates.epoch(instant, dates.IN_UTC), self._named_zone, later=False)
        return instant

    def _neighbour(self, name: str, span: Span | None) -> Node:
        """With no schedule it fails only if it is used, since a column of its name may stand in its place."""
        if self._schema.at and self._schema.schedule:
            instant = self._instant(Node(Op.INPUT, Type.INT, (), Input("neighbour", name)), self._schema.at)
        elif self._schema.at and self._own_schedule:
            find = partial(time_beside, self._own_schedule, dates.NEIGHBOURS[name])
            instant = build.call(Function(name, find, Type.INSTANT, gives_null=True), self._at, self._zone)
        else:
            cause, hint = f"{name} needs a schedule", "give one as at (--from, --to, and --every or --cron)"
            return build.fail(cause, type=Type.INSTANT, span=span, hint=hint, kind=UndefinedNameError)
        none = build.fail(f"the schedule's rule has no run that could be {name}", type=Type.INSTANT, span=span)
        return build.or_else(instant, none, cells_too=True)

    @cached_property
    def _zone(self) -> Node:
        schema = self._schema
        if self._named_zone:
            return self._named_zone
        if schema.at is None:
            return const(NAIVE)
        if schema.at.type is Type.INSTANT:
            return _own_zone(schema.at, schema.at_column)
        if schema.at_unit:
            return dates.IN_UTC
        return dates.zone_of_text(build.printed(self._at_cell), schema.at_layout)

    @cached_property
    def _remainder(self) -> Node:
        """The microseconds that `_at` drops."""
        schema, cell = self._schema, self._at_cell
        assert schema.at is not None
        if schema.at.type is Type.INSTANT:
            return dates.remainder_of_count(cell, schema.at.scale)
        if not schema.at_unit:
            return dates.read_remainder(build.printed(cell), schema.at_layout)
        exact = build.call(_REMAINDER_WITH_FRACTION[schema.at_unit], cell)
        if cell.type is Type.DOUBLE:
            return exact
        count = build.parse_int(cell) if cell.type is Type.TEXT else cell
        whole = dates.remainder_of_count(count, UNIT_SCALES[schema.at_unit])
        return build.select(build.succeeds(count), whole, exact) if cell.type is Type.TEXT else whole


def undefined(name: str, schema: Schema, span: Span | None, hint: str | None) -> TemplateError:
    names = schema.names
    cause = f"{name!r} is not defined" + (", and the records have no such column" if names else "")
    return UndefinedNameError(
        cause, span, hint=hint_for_undefined(name, names, hint, span) or _supply(name) + _listed(names)
    )


def hint_for_undefined(
    name: str, known: Collection[str], fix: str | None = None, span: Span | None = None
) -> str | None:
    """What the known names add to `fix`, which by default is to define the name. It is None if there is neither."""
    for whole in known:  # in `{order-id}` the author spelt a known one, of which the syntax read a part
        if span and whole.startswith(f"{name}-") and span.source.text.startswith(whole, span.end - len(name)):
            return f"the - in {whole!r} is read as a minus, so rename it to {whole.replace('-', '_')!r}"
    return suggest(name, known, fix or _supply(name)) if closest(name, known) else fix


def _supply(name: str) -> str:
    return f"give it a value with vars (-D {name}=...) or as a column of the records"


def no_such_column(name: str, purpose: str, schema: Schema) -> DataError:
    names = schema.names
    hint = suggest(name, names, _listed(names).lstrip("; ") or "no records were given")
    return DataError(f"there is no column {name!r} for {purpose}", hint=hint)


def _listed(names: list[str]) -> str:
    return f"; the columns are {list_some(list(map(repr, names)))}" if names else ""
