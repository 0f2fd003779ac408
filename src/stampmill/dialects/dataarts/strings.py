"""The commonest string functions, from native ops wherever those suffice, and the methods of a String.

An op gives null for a null argument, so each method says only where commons-lang gives something else.
"""

from collections.abc import Iterable
from functools import partial

from stampmill.compiler import build, texts
from stampmill.compiler.build import EMPTY, FALSE, call, const, find, length, select, substring
from stampmill.compiler.tree import Node
from stampmill.dialects.common.java_regex import replacing
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.dataarts import kinds
from stampmill.dialects.dataarts import string_calls as calls
from stampmill.dialects.dataarts.methods import Method, Methods, Site, plain
from stampmill.ops.strings import Sides
from stampmill.ops.text import Escapes
from stampmill.ops.values import INT_MAX, Type

ZERO, END, _SPACE, WHITESPACE = const(0), const(INT_MAX), const(" "), const(calls.WHITESPACE)
LONGEST_NATIVE_SEARCH = 100  # characters, each of which goes into a regex

add, sub, least, greatest = (partial(build.arith, name) for name in ("add", "sub", "min", "max"))


def or_default(node: Node, default: Node) -> Node:
    return build.or_else(node, default, cells_too=False)


def is_negative(number: Node) -> Node:
    return build.compare("lt", number, ZERO)


def is_empty_text(text: Node) -> Node:
    return build.compare("eq", text, EMPTY)


def left(text: Node, count: Node) -> Node:
    return substring(text, ZERO, count)


def right(text: Node, count: Node) -> Node:
    return substring(text, sub(length(text), greatest(count, ZERO)), END)


def mid(text: Node, start: Node, count: Node) -> Node:
    return left(substring(text, start, END), count)


def before(text: Node, separator: Node, *, last: bool = False) -> Node:
    index = find(text, separator, last=last)
    return or_default(left(text, select(is_negative(index), END, index)), text)


def after(text: Node, separator: Node, *, last: bool = False) -> Node:
    index = find(text, separator, last=last)
    start = select(is_negative(index), END, add(index, length(separator)))
    return substring(text, or_default(start, END), END)


def between(text: Node, opener: Node, closer: Node | None = None) -> Node:
    rest = after(text, opener)
    end = find(rest, closer or opener)
    return select(is_negative(least(find(text, opener), end)), build.null(Type.TEXT), left(rest, end))


def replace(text: Node, old: Node, new: Node) -> Node:
    return or_default(select(is_empty_text(old), kinds.evaluate_before(new, text), texts.replace(text, old, new)), text)


def replace_once(text: Node, old: Node, new: Node) -> Node:
    changed = build.concat([before(text, old), new, after(text, old)])
    is_found = build.both(texts.contains(text, old), build.negation(is_empty_text(old)))
    return or_default(select(is_found, changed, kinds.evaluate_before(new, text)), text)


def are_known(*nodes: Node) -> bool:
    return all(node.is_const and node.value is not None for node in nodes)


def one_of(characters: Iterable[str]) -> str:
    """A class of characters, as a regex of Java's."""
    return "[" + "".join(f"\\x{{{ord(character):x}}}" for character in characters) + "]"


def replace_chars(text: Node, old: Node, new: Node) -> Node:
    old, new = or_default(old, EMPTY), or_default(new, EMPTY)
    if are_known(old, new) and (old.value + new.value).isascii():
        return build.escape(text, Escapes.of("replace", calls.partners(old.value, new.value)))
    if are_known(old, new) and not new.value and len(old.value) <= LONGEST_NATIVE_SEARCH:
        return replacing.replace_all(text, const(f"{one_of(old.value)}++"), EMPTY, None)
    return call(calls.replace_chars, text, old, new)


def pad(text: Node, width: Node, fill: Node = _SPACE, *, on_left: bool) -> Node:
    fill = select(is_empty_text(or_default(fill, EMPTY)), _SPACE, or_default(fill, EMPTY))
    if fill.is_const and len(fill.value) == 1:
        return texts.pad(text, width, fill.value, ">" if on_left else "<")
    enough = texts.repeat(fill, add(build.arith("div", width, length(fill)), const(1)))
    padding = left(enough, sub(greatest(width, ZERO), length(text)))
    return build.concat([padding, text] if on_left else [text, padding])


def strip(sides: Sides, text: Node, characters: Node = WHITESPACE) -> Node:
    return texts.strip(text, or_default(characters, WHITESPACE), sides)


def is_empty(text: Node) -> Node:
    return build.either(build.is_null(text, cells_too=True), is_empty_text(text))


def is_blank(text: Node) -> Node:
    return build.either(build.is_null(text, cells_too=True), texts.is_blank(text, WHITESPACE))


def _exact_substring(site: Site, text: Node, start: Node, end: Node | None = None) -> Node:
    end = end or length(text)
    is_inside = build.both(build.compare("le", end, length(text)), Int(start).is_between(0, Int(end)))
    outside = build.fail("the substring from {} to {} is out of range for {}", start, end, text, span=site.span)
    return select(is_inside, substring(text, start, end), outside)


def _equals_value(site: Site, text: Node, other: Node) -> Node:
    """A String equals no value of another type."""

    def equals(value: Node) -> Node:
        return build.compare("eq", text, value if value.type is Type.TEXT else build.null(Type.TEXT))

    return kinds.evaluate_before(other, or_default(kinds.for_types(equals, [other], Type.BOOL, site.span), FALSE))


STRING_METHODS: Methods = {
    "length": plain("", length),
    "substring": Method("from[, to]", _exact_substring),
    "equals": Method("value", _equals_value),
    "contains": plain("text", texts.contains),
    "startsWith": plain("text", texts.starts_with),
    "endsWith": plain("text", texts.ends_with),
    "replace": plain("target, replacement", texts.replace),
    "trim": plain("", build.trim),
    "toUpperCase": plain("", texts.upper),
    "toLowerCase": plain("", texts.lower),
}
