"""Variables and columns that keep their types."""

from __future__ import annotations

from decimal import Decimal
from typing import NamedTuple

from stampmill.compiler import build, dates, texts
from stampmill.compiler.binding import hint_for_undefined
from stampmill.compiler.build import const
from stampmill.compiler.schema import DECIMAL, TEXT, WIDE_INTEGER
from stampmill.compiler.tree import Node
from stampmill.compiler.typed import Cell
from stampmill.dialects.common.python_values.model import Named, Numeral, Object, Pending, Value, choose, when_typed
from stampmill.dialects.common.python_values.times import Time
from stampmill.dialects.common.scope import Scope, read_at
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Span, TemplateError
from stampmill.ops.values import Type
from stampmill.records.cells import cell_text, kind_of_cell, plain, register_value


class _Reading(NamedTuple):
    """Why a use may read a name's text as another type."""

    is_dialects_rule: bool = False
    is_untyped: bool = False


_AS_TEXT = _Reading()


class Variables:
    """A name's value from `vars`, else its column. With `reads_text`, a use may read text as a number or a time."""

    def __init__(self, settings: Settings, *, reads_text: bool) -> None:
        self._settings, self._reads_text = settings, reads_text
        self.scope = Scope(settings)

    def has(self, name: str) -> bool:
        return name in self._settings.vars

    def read(self, name: str, span: Span, default: Value | None = None, *, is_text: bool = False) -> Value:
        """`default` is the value of a name that is neither a variable nor a column.

        `is_text` says that the vendor holds this name as text, so that its text is never untyped.
        """
        settings = self._settings
        of_variable, of_column = (
            _Reading(self._reads_text, is_untyped and not is_text)
            for is_untyped in (name in settings.untyped_vars, settings.has_untyped_columns)
        )
        if (found := self.scope.look_up(name, span)) is None:
            otherwise = None if default is None else default.text(span) if isinstance(default, Time) else build.EMPTY
            hint = hint_for_undefined(name, settings.vars, span=span)
            column = build.column(name, span, otherwise=otherwise, optional=default is not None, hint=hint)
            return Pending(_cell_or_default, (default, span, of_column), column)
        text = read_at(found.text.args[0] if found.yields_to_column else found.text, span)
        value = constant(settings.times.get(name, settings.vars[name]), span, of_variable, text)
        if found.yields_to_column:
            return Pending(_cell_or_default, (value, span, of_column), build.column(name, span, otherwise=text))
        return value


def constant(given: object, span: Span, reading: _Reading = _AS_TEXT, text: Node | None = None) -> Value:
    """A Python value, typed as a cell of it would be. `text` is its text, if that remembers a variable."""
    value = plain(given)
    if value is None:
        return build.null()
    kind = kind_of_cell(value)
    if kind.refusal:
        raise kind.refusal.error(span=span)
    if isinstance(value, int) and kind.type is Type.TEXT:
        cell = Cell(WIDE_INTEGER, const(cell_text(value)))
    elif isinstance(value, Decimal):
        cell = Cell(DECIMAL, const(cell_text(value)))
    elif kind.type in (Type.TEXT, Type.OBJECT):
        cell = Cell(kind if kind.type is Type.OBJECT else TEXT, text or const(cell_text(value)))
    else:
        cell = Cell(kind, const(register_value(value, kind)))
    return when_typed(_cell_or_default, cell, None, span, reading)


def _cell_or_default(cell: Cell | None, default: Value, span: Span, reading: _Reading) -> Value:
    if cell is None:
        return default
    value = _typed(cell, span)
    if cell.kind.spells is Type.DOUBLE:  # JSON's integers past 64 bits are listed with its floats
        is_whole = build.or_else(texts.is_blank(cell.stored, "-0123456789"), build.FALSE, cells_too=True)
        whole, other = (Named(each, cell.stored, span, False) for each in (Numeral(cell.stored, True), value))
        return choose(is_whole, whole, other)
    if isinstance(value, Node) and value.type is Type.TEXT and any(reading):
        return Named(value, cell.stored, span, is_readable=True, is_untyped=reading.is_untyped)
    return value if cell.stored.is_const else Named(value, cell.stored, span, is_readable=False)


def _typed(cell: Cell, span: Span) -> Node | Object:
    kind, stored = cell
    if Type.OBJECT in (kind.type, kind.spells):
        raise TemplateError("the name holds a list or a map, which a template cannot use", span)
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
