"""The variables that an expression can see, among them those that only a live run knows.

In a job, an expression that needs a live value and is not given it stays as written.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce

from stampmill.compiler import build
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.scope import Expansion, Scope
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dataarts import DIALECT
from stampmill.dialects.dataarts.simple_variables import SERVICE_DATE_HINT
from stampmill.errors import Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_UNKNOWN = build.fail("only a live run knows the value")


class LiveScope(Scope):
    def __init__(self, settings: Settings, outer: LiveScope | None = None, *, is_in_job: bool = False) -> None:
        super().__init__(settings, outer, takes_vars=not is_in_job)
        self.is_in_job = is_in_job
        self.left_as_written: dict[str, None] = outer.left_as_written if outer else {}
        self.names_read: set[str] = set()  # of this layer's own variables

    def look_up(self, name: str, span: Span) -> Expansion | None:
        if isinstance(owner := self.owner(name), LiveScope):
            owner.names_read.add(name)
        return super().look_up(name, span)

    def note_read(self, names: Iterable[str]) -> None:
        self.names_read.update(names)
        if isinstance(self.outer, LiveScope):
            self.outer.names_read.update(names)

    def hint(self, name: str, more: Iterable[str] = (), advice: str | None = None) -> str | None:
        return super().hint(name, more, SERVICE_DATE_HINT if name.lower().startswith("yyyy") else advice)

    def pasted(self, name: str, span: Span, default: Node | None = None) -> Expansion:
        """The value of a `${name}`, which never stays as written."""
        return self.look_up(name, span) or Expansion(super().read(name, span, default=default))

    def read(self, name: str, span: Span, *, default: Node | None = None, hint: str | None = None) -> Node:
        if default is None and self.is_in_job and name.startswith(DIALECT.live_names) and not self.owner(name):
            self.current.is_live, default = True, _UNKNOWN  # the records may still give it
        return super().read(name, span, default=default, hint=hint)

    def read_chosen(self, prefix: str, key: Node, span: Span, *, hint: str | None = None) -> Node:
        """The text of the variable named `prefix` and then `key`, which may vary by row."""
        if key.op is Op.FAIL:
            return key
        if key.is_const:
            return self.read(prefix + key.value, span, hint=hint)
        name = build.concat([prefix, key])
        undefined = build.fail("{} is not defined", name, span=span, hint=hint)
        result = build.late(
            partial(build.choose_column, name, partial(build.column, span=span), undefined, prefix), name
        )
        for candidate in dict.fromkeys(self.names()):
            if candidate.startswith(prefix):
                try:
                    value = self.read(candidate, span)
                except TemplateError as error:  # it counts only for a row that names it
                    value = build.fail(error.cause, span=error.span, hint=error.hint)
                result = build.select(build.compare("eq", name, build.const(candidate)), value, result)
        return result


@dataclass(frozen=True, eq=False)
class _LiveChoice:
    """Builds its tree late, so that `check` never looks into a branch that no plan takes."""

    lacks_a_value: Node
    written: Node
    text: Node

    def __call__(self, schema: Schema) -> Node:
        return build.select(self.lacks_a_value, self.written, self.text)


def as_written_if_unknown(text: Node, written: str) -> Node | None:
    """Gives `written` unless the records have the live values that `text` needs. None if it needs none."""
    if (lacks_a_value := _lacks_a_value(text)) is build.FALSE:
        return None
    times = [node for node in postorder([text]) if node.op is Op.AT][:1]
    return build.late(_LiveChoice(lacks_a_value, build.const(written), text), *times)


def _lacks_a_value(text: Node) -> Node:
    """Whether the text needs a live value that has no column. Binding folds this to a constant."""
    tests = []
    for node in postorder([text], lambda node: () if node.op is Op.COLUMN else node.args):
        if node.op is Op.LATE and isinstance(choice := node.attribute_as(build.Late).maker, _LiveChoice):
            tests.append(choice.lacks_a_value)
        elif node.op is Op.COLUMN and node.args:
            default_lacks = build.TRUE if node.args[0] is _UNKNOWN else _lacks_a_value(node.args[0])
            if default_lacks is not build.FALSE:
                probe = build.column(node.column.name, otherwise=build.null(Type.TEXT), optional=node.column.optional)
                tests.append(build.both(build.is_null(probe, cells_too=False), default_lacks))
    return reduce(build.either, tests, build.FALSE)
