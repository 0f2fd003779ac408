"""Variables and columns that keep their types, and the fields inside columns."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import replace

from stampmill.compiler import build
from stampmill.compiler.binding import Cell, hint_for_undefined
from stampmill.compiler.schema import FITS, NO_LIST, Key
from stampmill.dialects.common.python_values import data, model
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.mappings import Reading, from_json
from stampmill.dialects.common.python_values.model import Named, Pending, Undefined, Value, choose
from stampmill.dialects.common.python_values.sequences import Sized
from stampmill.dialects.common.python_values.times import Time
from stampmill.dialects.common.scope import Scope, read_at
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Span

_Step = tuple[Key, bool, Callable[[Value], Value]]  # the arguments of `field`


class Variables:
    """A name's value from `vars`, else its column."""

    def __init__(self, settings: Settings, reading: Reading) -> None:
        sets = {name: sorted(each, key=str) for name, each in settings.vars.items() if isinstance(each, Set)}
        self._settings, self._reading = replace(settings, vars={**settings.vars, **sets}), reading
        self.scope = Scope(self._settings)

    def has(self, name: str) -> bool:
        return name in self._settings.vars

    def read(self, name: str, span: Span, default: Value | None = None, *, is_text: bool = False) -> Value:
        """`default` is the value of a name that is neither a variable nor a column.

        `is_text` says that the vendor holds this name as text, so that its text is never untyped.
        """
        settings = self._settings
        of_column = self._reading._replace(is_untyped=settings.has_untyped_columns and not is_text, is_record=True)
        if (found := self.scope.look_up(name, span)) is None:
            otherwise = None if default is None else default.text(span) if isinstance(default, Time) else build.EMPTY
            hint = hint_for_undefined(name, settings.vars, span=span)
            column = build.column(name, span, otherwise=otherwise, optional=default is not None, hint=hint)
            return Pending(_of_column, (default, span, of_column, ()), column)
        text = read_at(found.text.args[0] if found.yields_to_column else found.text, span)
        given, is_untyped = settings.times.get(name, settings.vars[name]), name in settings.untyped_vars and not is_text
        reading = self._reading._replace(is_untyped=is_untyped, has_text_keys=name in settings.places)
        value = data.constant(given, span, name, reading, text)
        if found.yields_to_column:
            return Pending(_of_column, (value, span, of_column, ()), build.column(name, span, otherwise=text))
        return value


def is_column(value: Value) -> bool:
    return isinstance(value, Pending) and value.function is _of_column


def field(value: Value, key: Key, is_sure: bool, otherwise: Callable[[Value], Value]) -> Value:
    """A constant step into a value. For a column, the reader of the records takes it, so that the rest is never read.

    `otherwise` takes the step in any other value, and must pickle. `is_sure` says that text has no such step.
    """
    if not (is_column(value) and isinstance(value, Pending) and value.column):
        return otherwise(value)
    *settings, steps = value.operands
    column = replace(value.column, attribute=value.column.column.inside(key, is_sure))
    return Pending(_of_column, (*settings, (*steps, (key, is_sure, otherwise))), column)


def _of_column(cell: Cell | None, default: Value, span: Span, reading: Reading, steps: tuple[_Step, ...]) -> Value:
    if cell is None:
        value, depth = default, 0
    elif (depth := cell.depth) and steps[depth - 1][0] is None:
        value = Named(Sized(cell.stored), cell.stored, span, is_readable=False)
    else:
        value = data.of_cell(cell, span, reading)
        value = replace(value, is_field=True) if depth and isinstance(value, Named) else value
    for key, is_sure, otherwise in steps[depth:]:
        stepped = otherwise(value)
        if isinstance(key, str) and (is_sure or depth) and isinstance(value, Named):  # a field of a null is null
            null = from_json(build.printed(value.cell), span, reading)
            stepped = choose(model.is_none(value), null, stepped)
        value = stepped
    for key, fit in reversed(cell.fits if cell else ()):
        cause = f"the value has no {'item' if isinstance(key, int) else 'field'} {{}}"
        misfit = Undefined(cause, span, "test it first, as in tags[1] if len(tags) > 1 else 'none'", build.const(key))
        has_no_list = choose(Int(fit).compare("eq", NO_LIST), build.null(), misfit)
        value = choose(Int(fit).compare("eq", FITS), value, has_no_list)
    return value
