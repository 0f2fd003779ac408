"""Maps, and the lists and maps that vary by row, which are held as JSON text."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from stampmill.compiler import budget, build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, operators
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import NOTHING, Named, Numeral, Undefined, Value
from stampmill.dialects.common.python_values.sequences import Container, Items, Sequence, representation
from stampmill.dialects.common.python_values.times import Time
from stampmill.errors import Span
from stampmill.frozen import frozen
from stampmill.ops.strings import JsonAction, loaded
from stampmill.ops.table import Op
from stampmill.ops.values import INT_MAX, INT_MIN, Constants, Type


class Reading(NamedTuple):
    """How data becomes values. That depends on the dialect, and on where the data came from."""

    is_dialects_rule: bool = False  # a use may read text as another type
    is_untyped: bool = False  # the same, since the source writes numbers and booleans as text too
    has_text_keys: bool = False  # the source can write a key only as text, so an integer finds its digits
    is_record: bool = False  # a key that is absent is null, as a null cell is
    none: Value = NOTHING
    as_time: Callable[[Time, Span], Time] | None = None  # makes a time one of the dialect's own


def no_key(key: Node, span: Span) -> Undefined:
    return Undefined("there is no key {}", span, "give it a default with .get(key, default)", key)


def search_keys(keys: list[Any]) -> Constants:
    """A date is found by its ISO text, and a whole float as an integer. Any other key is left to `==`."""

    def plain(key: Any) -> str | int | None:
        is_whole = isinstance(key, int | float) and INT_MIN <= key <= INT_MAX and key == int(key)
        return int(key) if is_whole else str(key) if isinstance(key, str) or type(key) is date else None

    return Constants(tuple(key if type(key) is str else plain(key) for key in keys))


def search(keys: Constants, key: Value, span: Span, *, has_text_keys: bool = False) -> Int | None:
    """The position of a key, or -1. None if the key is of a type that the op `lookup` does not take."""
    key = key.text(span) if isinstance(key, Time) and key.is_date else model.as_number(key, span)
    if not (isinstance(key, Node) and key.type in (Type.TEXT, Type.INT)):
        return None
    if has_text_keys and key.type is Type.INT and not any(isinstance(each, int) for each in keys.values):
        key = build.number(key)
    return Int(build.make(Op.LOOKUP, Type.INT, [key], keys))


@frozen(eq=False)
class Mapping(Container):
    description = "a map"
    kinds = ("map",)

    def item(self, key: Value, span: Span) -> Value:
        raise NotImplementedError

    def has(self, key: Value, span: Span) -> Node:
        return model.is_defined(self.item(key, span))

    def listed(self) -> tuple[Sequence, Sequence]:
        """Its keys and its values."""
        raise NotImplementedError


@frozen(eq=False)
class Entries(Mapping):
    """A map whose keys are known when the template is compiled."""

    keys: Items
    values: Items
    searched: Constants
    has_text_keys: bool = False

    @property
    def length(self) -> Int:
        return self.keys.length

    def _position(self, key: Value, span: Span) -> Int:
        if position := search(self.searched, key, span, has_text_keys=self.has_text_keys):
            return position
        if isinstance(key, Container | Undefined):
            raise model.wrong_type("a key must be text, a number or a date", key, span)
        index = const(-1)
        for place, own in enumerate(budget.metered(self.keys.items, 1, span)):
            index = build.select(model.truth(operators.compare("==", key, own, span)), const(place), index)
        return Int(index)

    def item(self, key: Value, span: Span) -> Value:
        position = self._position(key, span)
        absent = no_key(key if isinstance(key, Node) else representation(key, span), span)
        if not self.keys.items or position.known == -1:
            return absent
        return model.choose(position.compare("ge", 0), self.values.at(position, span), absent)

    def has(self, key: Value, span: Span) -> Node:
        return self._position(key, span).compare("ge", 0)

    def listed(self) -> tuple[Sequence, Sequence]:
        return self.keys, self.values

    def text(self, span: Span) -> Node:
        pairs = zip(self.keys.items, self.values.items, strict=True)
        entries = (build.concat([representation(key, span), ": ", representation(one, span)]) for key, one in pairs)
        return build.concat(["{", Items(tuple(entries)).joined(const(", "), span), "}"], span)


def iterated(value: Value, span: Span, hint: str | None = None) -> Sequence:
    """What a loop goes through: a list's items, or a map's keys."""
    if not isinstance(items := value.listed()[0] if isinstance(value, Mapping) else value, Sequence):
        raise model.wrong_type("a list must stand here", value, span, hint)
    return items


def json_part(action: JsonAction, text: Node, *key: Node, span: Span | None = None) -> Node:
    return build.make(Op.JSON_PART, Type.INT if action == "length" else Type.TEXT, [text, *key], action, span)


def _as_python_writes(text: str) -> str:
    return str(loaded(text))


@frozen(eq=False)
class Json:
    json: Node
    reading: Reading

    @property
    def length(self) -> Int:
        return Int(json_part("length", self.json))

    def text(self, span: Span) -> Node:
        return build.call(_as_python_writes, self.json, span=span)


@frozen(eq=False)
class JsonList(Json, Sequence):
    """`part` says what it lists: a list's items, or a map's keys or values."""

    part: str = "item"

    def at(self, index: Int, span: Span) -> Value:
        key = index.node if self.part == "item" else json_part("key", self.json, index.node)
        key = key if self.part != "value" else json_part("unquote", key)
        return from_json(key if self.part == "key" else json_part("item", self.json, key), span, self.reading)


@frozen(eq=False)
class JsonMap(Json, Mapping):
    def _member(self, key: Value, span: Span) -> tuple[Node, Node]:
        key = key.digits if isinstance(key, Numeral) else key.text(span) if isinstance(key, Time) else key
        if not (isinstance(key, Node) and (key.type in (Type.TEXT, Type.INT) or model.is_null(key))):
            raise model.wrong_type("a key must be text or an integer", key, span)
        name = build.printed(key)
        return name, json_part("item", self.json, name, span=span)

    def item(self, key: Value, span: Span) -> Value:
        name, member = self._member(key, span)
        value = from_json(member, span, self.reading)
        return value if self.reading.is_record else model.choose(self.has(key, span), value, no_key(name, span))

    def has(self, key: Value, span: Span) -> Node:
        return build.compare("ne", self._member(key, span)[1], build.EMPTY)

    def listed(self) -> tuple[Sequence, Sequence]:
        return JsonList(self.json, self.reading, "key"), JsonList(self.json, self.reading, "value")


def from_json(text: Node, span: Span, reading: Reading) -> Value:
    """The value of a JSON text that varies by row, and whose type does too."""
    is_null = build.either(build.compare("eq", text, const("null")), build.compare("eq", text, build.EMPTY))
    text = build.select(is_null, build.null(Type.TEXT), text)
    string = json_part("unquote", text, span=span)
    value: Value = texts.parse_float(text, span)
    for is_such, such in (
        (texts.is_blank(text, "-0123456789"), Numeral(text, is_integer=True)),
        (texts.is_blank(text, "truefals"), build.compare("eq", text, const("true"))),
        (texts.starts_with(text, "{"), JsonMap(text, reading)),
        (texts.starts_with(text, "["), JsonList(text, reading)),
        (texts.starts_with(text, '"'), Named(string, string, span, is_readable=reading.is_dialects_rule)),
    ):
        value = model.choose(is_such, such, value)
    named = Named(value, text, span, False, is_field=reading.is_record) if isinstance(value, model.Choice) else value
    return named if reading.is_record else model.choose(is_null, reading.none, named)
