"""Data as values: a cell, a Python value from `vars` or the template, and one of many such values, picked by row."""

from __future__ import annotations

from collections import abc
from typing import Any

from stampmill import limits
from stampmill.compiler import budget, build, dates, texts
from stampmill.compiler.binding import Cell
from stampmill.compiler.build import const
from stampmill.compiler.schema import Kind
from stampmill.compiler.tree import Node, variables_in
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.mappings import (
    Entries,
    JsonMap,
    Mapping,
    Reading,
    from_json,
    json_part,
    no_key,
    search_keys,
)
from stampmill.dialects.common.python_values.model import Named, Numeral, Object, Value
from stampmill.dialects.common.python_values.sequences import Items, Sequence
from stampmill.dialects.common.python_values.times import Time
from stampmill.dialects.common.scope import labelled
from stampmill.errors import DataError, LimitError, Span, TemplateError
from stampmill.frozen import frozen
from stampmill.ops.strings import loaded
from stampmill.ops.table import Op
from stampmill.ops.values import Constants, Type
from stampmill.records.cells import cell_text, kind_of_cell, plain, register_value

_STEPS_OF_AN_ENTRY, _ENTRIES_IN_A_STEP = 20, 4
_AS_WRITTEN = Reading()


def of_cell(cell: Cell, span: Span, reading: Reading) -> Value:
    kind, stored = cell.kind, cell.stored
    if Type.OBJECT in (kind.type, kind.spells):
        return from_json(build.trim(stored), span, reading)
    value = _typed(kind, stored, span)
    value = reading.as_time(value, span) if reading.as_time and isinstance(value, Time) else value
    if kind.spells is Type.DOUBLE:  # JSON's integers past 64 bits are listed with its floats
        is_whole = texts.is_blank(stored, "-0123456789")
        return Named(model.Choice(is_whole, Numeral(stored, True), value, 1), stored, span, is_readable=False)
    if model.has_type(value, Type.TEXT) and (reading.is_dialects_rule or reading.is_untyped):
        return Named(value, stored, span, is_readable=True, is_untyped=reading.is_untyped, kind=kind)
    return value if stored.is_const else Named(value, stored, span, is_readable=False, kind=kind)


def _typed(kind: Kind, stored: Node, span: Span) -> Node | Object:
    if kind.type is Type.INSTANT:
        return Time.of(dates.stored_time(stored, kind, span), is_date=kind.is_date)
    if kind.datetimes == "all":
        return Time.of(dates.read_timestamp(stored, span))
    if kind.numeral:
        return Numeral(stored, kind.numeral == "integer")
    if kind.spells is Type.INT:
        return build.parse_int(stored, span)
    if kind.spells is Type.DOUBLE:
        return texts.parse_float(stored, span)
    if kind.spells is Type.BOOL:
        return build.compare("eq", stored, const("true"))
    return stored


def _kind(value: Any, span: Span) -> Kind:
    if (kind := kind_of_cell(value)).refusal:
        raise kind.refusal.error(span=span)
    return kind


def constant(
    given: object, span: Span, name: str | None = None, reading: Reading = _AS_WRITTEN, text: Node | None = None
) -> Value:
    """A Python value, typed as a cell of it would be. `name` is its variable's, and `text` that variable's text."""
    budget.spend(_STEPS_OF_AN_ENTRY, span)
    if (value := plain(given)) is None:
        return reading.none
    if name and name.count(".") > limits.NESTING:
        raise LimitError(f"the variable nests deeper than the limit of {limits.NESTING}", span)
    inner = reading._replace(is_untyped=False)
    if isinstance(value, list | tuple):
        return Listed(_Values(value, range(len(value)), name, span, inner), isinstance(value, tuple))
    if isinstance(value, abc.Mapping):
        keys = list(value)
        values = Listed(_Values(list(value.values()), keys, name, span, inner))
        return Entries(Listed(_Values(keys, keys, None, span, inner)), values, search_keys(keys), reading.has_text_keys)
    kind = _kind(value, span)
    stored = const(register_value(value, kind))
    if kind.type is Type.TEXT and not kind.numeral:
        stored = text or (labelled(stored, name, is_given=True, span=span) if name else stored)
    return model.when_typed(of_cell, Cell(kind, stored), span, reading)


def written_out(values: tuple[Value, ...], span: Span, *, is_tuple: bool = False) -> Items:
    """A list in a template. One of plain constants is searched and indexed as a table is."""
    known = [each.value for each in values if isinstance(each, Node) and each.is_const and not each.provenance]
    if len(known) < len(values) or None in known:
        return Items.of(values, span, is_tuple=is_tuple)
    return Listed(_Values(known, range(len(known)), None, span, _AS_WRITTEN), is_tuple)


def written_map(keys: tuple[Value, ...], values: tuple[Value, ...], span: Span) -> Entries:
    known = [each.value if isinstance(each, Named) else each for each in keys]
    if not all(isinstance(key, Node) and key.is_const and not model.is_null(key) for key in known):
        raise TemplateError("the keys of a dict must be text or numbers that are the same in every row", span)
    entries = {key.value: value for key, value in zip(known, values, strict=True) if isinstance(key, Node)}
    own_keys = written_out(tuple(map(const, entries)), span)
    return Entries(own_keys, written_out(tuple(entries.values()), span), search_keys(list(entries)))


def parsed(text: Node, span: Span, reading: Reading) -> Value:
    """The value that a JSON text spells."""
    reading = reading._replace(is_untyped=False, has_text_keys=True, is_record=False)
    if not text.is_const:
        return from_json(json_part("value", text, span=span), span, reading)
    budget.spend(1, span, 4 * len(text.value))
    try:
        return constant(loaded(text.value), span, next((one.name for one in variables_in(text)), None), reading)
    except DataError as error:
        return build.fail(error.cause, span=span, hint=error.hint)


@frozen(eq=False)
class _Values(abc.Sequence[Value]):
    """Python's values, each of which is converted only if it is asked for. `keys` go into their names."""

    given: abc.Sequence[Any]
    keys: abc.Sequence[Any]
    name: str | None
    span: Span
    reading: Reading

    def __len__(self) -> int:
        return len(self.given)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self[each] for each in range(len(self))[index])
        return constant(self.given[index], self.span, self.name and f"{self.name}.{self.keys[index]}", self.reading)

    def picked(self, index: Int, absent: Value | None = None) -> Value:
        """The values of each kind make one table. Ellipsis stands for a value that is `absent`."""
        values = list(map(plain, self.given))
        groups: dict[Kind | str, list[int]] = {}
        for position, value in enumerate(values):
            is_alone = value is None or value is ... or (isinstance(value, str) and not value.strip())
            group = repr(value) if is_alone else "map" if isinstance(value, abc.Mapping) else _kind(value, self.span)
            groups.setdefault(group, []).append(position)
        budget.spend(len(groups) * len(values) // _ENTRIES_IN_A_STEP, self.span)
        numbers = {position: number for number, positions in enumerate(groups.values()) for position in positions}
        results: list[Value] = []
        for number, (group, (first, *_)) in enumerate(groups.items()):
            alike = [value if numbers[position] == number else values[first] for position, value in enumerate(values)]
            if isinstance(group, Kind):
                stored = _pick([register_value(value, group) for value in alike], index)
                results.append(of_cell(Cell(group, stored), self.span, self.reading))
            elif group == "map":
                results.append(_Maps(_Values(alike, self.keys, self.name, self.span, self.reading), index))
            else:
                results.append(absent if absent and values[first] is ... else self[first])
        which = Int(_pick([numbers[each] for each in range(len(values))], index)) if len(groups) > 1 else Int.of(0)
        return Items(tuple(results)).at(which, self.span)


def _pick(values: list[Any], index: Int) -> Node:
    return build.make(Op.PICK, const(values[0]).type, [index.node], Constants(tuple(values)))


@frozen(eq=False)
class Listed(Items):
    """A list or a tuple of constants."""

    items: _Values

    def at(self, index: Int, span: Span) -> Value:
        return self.items.picked(index) if index.known is None and self.items else super().at(index, span)


@frozen(eq=False)
class _Maps(Mapping):
    """One of many constant maps. A constant key makes a table of that member alone, and any other use reads JSON."""

    maps: _Values
    index: Int

    def _as_json(self) -> JsonMap:
        return JsonMap(_pick(list(map(cell_text, self.maps.given)), self.index), self.maps.reading)

    @property
    def length(self) -> Int:
        return Int(_pick(list(map(len, self.maps.given)), self.index))

    def item(self, key: Value, span: Span) -> Value:
        if not (isinstance(key, Node) and key.is_const and key.type is Type.TEXT):
            return self._as_json().item(key, span)
        members = [each.get(key.value, ...) for each in self.maps.given]
        names = [f"{each}.{key.value}" for each in self.maps.keys]
        return _Values(members, names, self.maps.name, span, self.maps.reading).picked(self.index, no_key(key, span))

    def listed(self) -> tuple[Sequence, Sequence]:
        return self._as_json().listed()
