"""Calls a row of a language's tables: binds its arguments, reads each as its parameter wants, and checks its type."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import ClassVar, NamedTuple

from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.arguments import Signature
from stampmill.dialects.common.python_values import model, names, subscripts, writing
from stampmill.dialects.common.python_values.mappings import Mapping as Map
from stampmill.dialects.common.python_values.model import Object, Value, has_type
from stampmill.dialects.common.python_values.operators import branches
from stampmill.dialects.common.python_values.sequences import Items
from stampmill.errors import Span, TemplateError, shown, suggest
from stampmill.ops.values import Type


class Member(NamedTuple):
    """A function, a filter, a method or an attribute. `run` takes the subject, if any, the span, and the arguments.

    It gets them by name, and each is a Node or an Object: never a choice, a failure or a column of unknown type.
    In the signature, `int` and `text` demand that type, `str` converts to text, and any other type only chooses the
    language's reader. After a type, `?` makes a None the same as no argument.
    """

    run: Callable[..., Value]
    signature: str | None = ""  # None for an attribute
    subject: str = ""  # the type of a filter's subject, as in a signature
    is_raw: bool = False  # `run` gets the values as they are, so that it can see a null cell


class Call(NamedTuple):
    """A call as it is written. `keywords` name its last arguments, and `places` has the span of each argument."""

    name: str
    keywords: tuple[Span, ...]
    span: Span
    name_span: Span
    places: tuple[Span, ...]

    def suits(self, signature: str | None) -> bool:
        if signature is None or signature == ANY_ARGUMENTS:
            return signature is not None
        return Signature.parse(signature).takes(len(self.places), self.keywords)

    def bind(self, signature: str) -> list[str]:
        return Signature.parse(signature).bind(self.name, len(self.places), self.keywords, self.span)


ANY_ARGUMENTS = "..."  # the signature of a method whose `run` takes the subject, the Call and the unbound arguments
Table = Mapping[str, Member]
_CONVERSIONS: dict[str, Callable[[Value, Span], Node]] = {
    "int": model.integer,
    "text": model.text,
    "str": writing.text_of,
}


def merged(*layers: Mapping[str, Table]) -> dict[str, Table]:
    """The tables of all layers by their names. A later layer's row replaces an earlier one's."""
    tables = dict.fromkeys(name for layer in layers for name in layer)
    return {name: {key: row for layer in layers for key, row in layer.get(name, {}).items()} for name in tables}


def not_offered(what: str, name: str, offered: Collection[str], span: Span) -> TemplateError:
    """`what` is a phrase such as "a filter"."""
    hint = suggest(name, offered, f"the supported ones are {', '.join(offered)}") if offered else None
    return TemplateError(f"{shown(name)} is not supported as {what}", span, hint=hint)


class Language:
    """What a dialect offers on Python's values. It has no state, so that a value which waits for a column pickles."""

    functions: ClassVar[Mapping[str, Table]]  # by their sort, such as "function" or "filter"
    members: ClassVar[Mapping[str, Table]]  # by the kind of value that has them
    readers: ClassVar[Mapping[str, Callable[[Value], Value]]]  # how a name's text is read where a type is wanted
    advice: ClassVar[Mapping[str, str]] = {}  # what to write in place of some names that are not offered
    not_keys: ClassVar[Collection[str]] = ()  # the names after a dot that are a map's own members

    def refusal(self, what: str, name: str, offered: Collection[str], span: Span) -> TemplateError:
        error = not_offered(what, name, offered, span)
        return error.but(hint=self.advice[name]) if name in self.advice else error

    def require(self, sort: str, name: str, span: Span) -> None:
        if name not in self.functions[sort]:
            raise self.refusal(f"a {sort}", name, self.functions[sort], span)

    def read(self, type: str, value: Value) -> Value:
        return self.readers[type](value) if type in self.readers else value

    def call(self, table: str, call: Call, arguments: tuple[Value, ...], *subject: Value) -> Value:
        """Calls the row of `table` that has the call's name."""
        member = self._row(table, call.name)
        if member.signature == ANY_ARGUMENTS:
            return member.run(*subject, call, arguments)
        signature = Signature.parse(member.signature or "")
        types, given = signature.types, {}
        for name, value, place in zip(call.bind(member.signature or ""), arguments, call.places, strict=True):
            if not (types[name].endswith("?") and (value is model.NOTHING or model.is_null(value))):
                given[name] = self._converted(types[name].removesuffix("?"), value, place)
        if signature.most is None:  # the arguments of a repeated parameter come as one tuple
            given[signature.names[-1]] = Items(arguments[signature.least :], is_tuple=True)
        if member.is_raw:
            return member.run(*subject, call.span, **given)
        subject = tuple(self._converted(member.subject, each, call.span) for each in subject)
        return model.apply(self._run, table, call, tuple(given), *subject, *given.values())

    def _row(self, table: str, name: str) -> Member:
        return (self.functions.get(table) or self.members[table])[name]

    def _converted(self, type: str, value: Value, span: Span) -> Value:
        value = self.read(type, value)
        return _CONVERSIONS[type](value, span) if type in _CONVERSIONS else value

    def _run(self, table: str, call: Call, keys: tuple[str, ...], *values: Value) -> Value:
        first = len(values) - len(keys)
        given = dict(zip(keys, values[first:], strict=True))
        return self._row(table, call.name).run(*values[:first], call.span, **given)

    def kinds_with(self, name: str, value: Value, span: Span) -> list[str]:
        """The kinds of value that have such a member. A name that none has is refused, even in a branch."""
        kinds = [kind for kind, table in self.members.items() if name in table]
        if isinstance(value, model.Undefined):
            raise value.error()
        if not kinds:
            known = self._offered(value) or sorted({name for table in self.members.values() for name in table})
            raise self.refusal(f"a member of {model.describe(value)}", name, known, span)
        return kinds

    def attribute(self, value: Value, name: str, span: Span) -> Value:
        """`value.name`, which of a map is `value['name']`."""
        step = partial(model.when_typed, self._attribute, name, span)
        if name.startswith("__"):
            self.kinds_with(name, value, span)
        if name in self.not_keys:
            return step(value)
        of_times = (table.get(name) for kind, table in self.members.items() if kind.endswith(("time", "date")))
        is_sure = not any(member and member.signature is None for member in of_times)
        is_known = not isinstance(value, model.Pending | model.Choice)
        return self._attribute(name, span, value) if is_known else names.field(value, name, is_sure, step)

    def _attribute(self, name: str, span: Span, value: Value) -> Value:
        if model.is_failure(value := self.read("map", value)):
            return value
        if any(isinstance(each, Map) for each in branches(value)) and name not in self.not_keys:
            return subscripts.item(value, const(name), span)
        kinds = self.kinds_with(name, value, span)
        return model.apply(self._member, self.read(kinds[0], value), Call(name, (), span, span, ()), None)

    def method(self, value: Value, call: Call, arguments: tuple[Value, ...]) -> Value:
        """The arguments tell which kind of value is meant, as in `x.replace('a', 'b')` and `x.replace(day=1)`."""
        named = self.kinds_with(call.name, value, call.name_span)
        if call.name == "get" and names.is_column(value) and arguments and has_type(arguments[0], Type.TEXT):
            return self.call("map", call, arguments, value)  # it reads that one field, as `value[key]` does
        kinds = [kind for kind in named if call.suits(self.members[kind][call.name].signature)]
        if not kinds:
            kinds = [kind for kind in _kinds_of(value) if kind in named] or named
            if (signature := self.members[kinds[0]][call.name].signature) is None:
                raise TemplateError(f"{call.name} is not a method", call.span, hint="leave out the parentheses")
            call.bind(signature)  # it raises the error that says why
        if kinds == ["text"]:  # the result's type is then known, which a loop over split() needs
            value = model.text(value, call.name_span)
        value = self.read(kinds[0], value)
        if isinstance(value, model.Pending):
            return model.when_typed(self._on_each_branch, value, call, *arguments)
        return self._on_each_branch(value, call, *arguments)

    def _on_each_branch(self, value: Value, call: Call, *arguments: Value) -> Value:
        """The arguments stay in a tuple until the subject's row has said how each is read."""
        return model.apply(self._member, value, call, arguments)

    def _member(self, value: Value, call: Call, arguments: tuple[Value, ...] | None) -> Value:
        """An attribute has None for `arguments`."""
        if model.is_null(value):
            return value
        for kind in (kind for kind in _kinds_of(value) if call.name in self.members.get(kind, ())):
            if arguments is None and self.members[kind][call.name].signature is not None:
                raise TemplateError(f"{call.name} is a method", call.span, hint=f"call it: write {call.name}()")
            return self.call(kind, call, arguments or (), value)
        raise self.lacks(value, call.name, call.name_span)

    def lacks(self, value: Value, name: str, span: Span) -> TemplateError:
        """The error for a member that only other kinds of value have."""
        if isinstance(value, model.Undefined):
            return value.error()
        error = self.refusal(f"a member of {model.describe(value)}", name, self._offered(value), span)
        if has_type(value, Type.TEXT) and name in self.members["map"]:
            return error.but(hint="""a dict from -D must be JSON, with double quotes, as in -D 'm={"a": 1}'""")
        return error

    def _offered(self, value: Value) -> list[str]:
        return list(dict.fromkeys(name for kind in _kinds_of(value) for name in self.members.get(kind, ())))


def _kinds_of(value: Value) -> tuple[str, ...]:
    return value.kinds if isinstance(value, Object) else ("text",) if model.has_type(value, Type.TEXT) else ()
