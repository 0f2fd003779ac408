"""Indexes, keys, slices, `in` and `len`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node, variables_in
from stampmill.dialects.common.python_values import data, model, names, operators
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.mappings import Entries, Mapping, Reading, search, search_keys
from stampmill.dialects.common.python_values.model import NOTHING, Named, Undefined, Value, apply, wrong_type
from stampmill.dialects.common.python_values.sequences import Container, Sequence
from stampmill.errors import Span, TemplateError
from stampmill.ops.values import Constants, Type


def collection(value: Value, reading: Reading) -> Value:
    """A variable from -D that spells a list or a map in JSON."""
    if not (isinstance(value, Named) and value.is_untyped and value.cell.is_const):
        return value
    found = data.parsed(value.cell, value.span, reading) if value.cell.value.lstrip().startswith(("[", "{")) else value
    return value if model.is_failure(found) else found


def item(whole: Value, key: Value, span: Span) -> Value:
    """`whole[key]`, which is Undefined if there is no such item."""
    step = partial(_by_key, key, span)
    if isinstance(key, Node) and key.is_const and type(key.value) in (str, int) and not variables_in(key):
        return names.field(whole, key.value, key.type is Type.TEXT, step)
    return step(whole)


def _by_key(key: Value, span: Span, whole: Value) -> Value:
    return model.on_subject(_item_by_read_key, whole, key, span)


def _item_by_read_key(whole: Value, key: Value, span: Span) -> Value:
    read = _read_key(_keys_of(whole), key) if isinstance(whole, Mapping) else model.read(key, build.parse_int)
    return apply(_item, whole, read, span)


def _read_key(keys: Constants | None, key: Value) -> Value:
    """A name's text is read as a number where no key is text."""
    has_numbers = keys is not None and bool(keys.values) and not any(isinstance(each, str) for each in keys.values)
    return operators.read_number(key) if has_numbers else key


def _keys_of(whole: Value) -> Constants | None:
    if isinstance(whole, data.Listed) and None not in (keys := search_keys(list(whole.items.given))).values:
        return keys
    return whole.searched if isinstance(whole, Entries) else None


def _item(whole: Value, key: Value, span: Span) -> Value:
    if isinstance(whole, Mapping):
        return whole.item(key, span)
    if model.has_type(key, Type.TEXT) and not isinstance(whole, Undefined):
        raise wrong_type("only a map has keys", whole, span, "for an index, write int(x); for JSON text, json.loads(x)")
    index = model.integer(key, span)
    if isinstance(whole, Sequence):
        return whole.item(Int(index, span), span)
    text = _text(whole, "only text, a list or a map has items", span)
    start = texts.from_start(text, index)
    character = build.substring(text, start, build.arith("wrapping_add", start, const(1)))
    outside = Undefined("the index is outside the text", span)
    return model.choose(build.compare("eq", character, build.EMPTY), outside, character)


def sliced(value: Value, start: Value, end: Value, step: Value, span: Span) -> Value:
    """`value[start:end:step]`. A part that is left out is None."""
    given = (start, end, step)
    bounds = (None if each is NOTHING or model.is_null(each) else model.integer(each, span) for each in given)
    return apply(_sliced, value, *bounds, span)


def _every(text: str, start: int | None, end: int | None, step: int) -> str:
    return text[start:end:step]


def _sliced(value: Value, start: Node | None, end: Node | None, step: Node | None, span: Span) -> Value:
    if step and not (step.is_const and step.value):
        raise TemplateError("the step of a slice must be the same in every row, and not 0", span)
    stride = step.value if step else 1
    if isinstance(value, Sequence):
        return value.sliced(
            None if start is None else Int(start, span), None if end is None else Int(end, span), stride
        )
    text = _text(value, "only text or a list can be sliced", span)
    if stride == 1:
        return texts.sliced(text, start, end)
    bounds = (each or build.null(Type.INT) for each in (start, end))
    return build.select(build.compare("eq", text, text), build.call(_every, text, *bounds, const(stride)), text)


def _text(value: Value, rule: str, span: Span) -> Node:
    if not (model.has_type(value, Type.TEXT) or model.is_null(value)):
        raise wrong_type(rule, value, span, model.TO_TEXT)
    return model.settled(value, Type.TEXT)


@model.giving(Type.BOOL, model.on_subject)
def contains(whole: Value, part: Value, equals: Callable[[Value, Value, Span], Node], span: Span) -> Value:
    """`part in whole`. `equals` is the dialect's `==`, and must pickle."""
    if (keys := _keys_of(whole)) is None and isinstance(whole, Sequence):
        return whole.any(lambda each: equals(part, each, span), span)
    return apply(_holds, whole, keys, _read_key(keys, part), equals, span)


def _holds(whole: Value, keys: Constants, part: Value, equals: Callable[..., Node], span: Span) -> Value:
    if isinstance(whole, Mapping):
        return whole.has(part, span)
    if isinstance(whole, Sequence):
        position = search(keys, part, span)
        return position.compare("ge", 0) if position else whole.any(lambda each: equals(part, each, span), span)
    return texts.contains(_text(whole, "in looks inside text, a list or a map", span), model.text(part, span))


def sized(value: Value) -> Value:
    """The value where only its length, its truth or its being None counts, so that a nested column is not read."""
    return names.field(value, None, False, _itself)


def _itself(value: Value) -> Value:
    return value


def length(value: Value, span: Span) -> Node:
    if isinstance(value, Container):
        return value.length.node
    return build.length(_text(value, "only text, a list or a map has a length", span))
