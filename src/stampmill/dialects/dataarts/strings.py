"""Cuts, pads, tests and searches texts, with native ops wherever those suffice.

An op gives null for a null argument, so each method says only where commons-lang gives something else.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial, reduce

from stampmill.compiler import build, texts
from stampmill.compiler.build import EMPTY, FALSE, TRUE, call, const, find, length, negation, select, substring
from stampmill.compiler.tree import Node
from stampmill.dialects.common.java_regex import replacing
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.dataarts import kinds
from stampmill.dialects.dataarts import string_calls as calls
from stampmill.dialects.dataarts.methods import CallSite, Method, Methods, eager, in_python, overloaded, plain
from stampmill.dialects.dataarts.operators import or_both_null
from stampmill.ops.strings import Sides
from stampmill.ops.text import Escapes
from stampmill.ops.values import INT_MAX, Function, Type

ZERO, END, _SPACE, WHITESPACE = const(0), const(INT_MAX), const(" "), const(calls.WHITESPACE)
LONGEST_NATIVE_SEARCH = 100  # characters, each of which goes into a regex

add, sub, least, greatest = (partial(build.arith, name) for name in ("add", "sub", "min", "max"))
Test = Callable[[Node, Node], Node]
_NOT_FOUND = const(-1)
_ASCII = "".join(map(chr, range(128)))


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


def _exact_substring(site: CallSite, text: Node, start: Node, end: Node | None = None) -> Node:
    end = end or length(text)
    is_inside = build.both(build.compare("le", end, length(text)), Int(start).is_between(0, Int(end)))
    outside = build.fail("the substring from {} to {} is out of range for {}", start, end, text, span=site.span)
    return select(is_inside, substring(text, start, end), outside)


def _equals_value(site: CallSite, text: Node, other: Node) -> Node:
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


def _caseless(text: Node) -> Node:
    """It keeps each character in its place, so an index into the result suits the text too."""
    return texts.in_case(text, "caseless")


def ignoring_case(build_node: Callable[..., Node]) -> Callable[..., Node]:
    return lambda *arguments: build_node(*(_caseless(one) if one.type is Type.TEXT else one for one in arguments))


def _contains(text: Node, part: Node) -> Node:
    return or_default(texts.contains(text, part), FALSE)


def _null_equals_null(test: Test) -> Test:
    return lambda text, part: or_both_null(test(text, part), text, part)


starts_with, ends_with = _null_equals_null(texts.starts_with), _null_equals_null(texts.ends_with)
_equals = _null_equals_null(partial(build.compare, "eq"))


def any_of(test: Test, text: Node, *parts: Node) -> Node:
    return reduce(build.either, (test(text, part) for part in parts), FALSE)


def _any_in_filled(test: Test, text: Node, *parts: Node) -> Node:
    """Empty text passes none of the tests, even for an empty part."""
    return build.both(negation(or_default(is_empty_text(text), TRUE)), any_of(test, text, *parts))


def _contains_a_character(text: Node, characters: Node) -> Node:
    rest = replace_chars(text, characters, EMPTY)
    return or_default(build.compare("lt", length(rest), length(text)), FALSE)


def _contains_only(text: Node, characters: Node) -> Node:
    return or_default(texts.is_blank(text, characters), FALSE)


def _index_of(text: Node, part: Node, start: Node = ZERO) -> Node:
    if start is ZERO:
        return or_default(find(text, part), _NOT_FOUND)
    start = least(greatest(start, ZERO), length(text))
    index = find(substring(text, start, END), part)
    return or_default(select(is_negative(index), _NOT_FOUND, add(index, start)), _NOT_FOUND)


def _index_ignoring_case(text: Node, part: Node, start: Node = ZERO) -> Node:
    """Unlike `indexOf`, it finds an empty part up to one place past the end, and nowhere after that."""
    start = greatest(start, ZERO)
    of_empty = select(build.compare("le", start, add(length(text), const(1))), start, _NOT_FOUND)
    found = select(is_empty_text(part), of_empty, _index_of(_caseless(text), _caseless(part), start))
    return or_default(found, _NOT_FOUND)


def _last_index_of(text: Node, part: Node, start: Node | None = None) -> Node:
    if start is None:
        return or_default(find(text, part, last=True), _NOT_FOUND)
    index = find(left(text, add(least(start, length(text)), length(part))), part, last=True)
    return or_default(select(is_negative(least(start, index)), _NOT_FOUND, index), _NOT_FOUND)


def _index_of_any(text: Node, *parts: Node) -> Node:
    indexes = (_index_of(text, part) for part in parts)
    first = reduce(least, (select(is_negative(index), END, index) for index in indexes), END)
    return select(build.compare("eq", first, END), _NOT_FOUND, first)


def _last_index_of_any(text: Node, *parts: Node) -> Node:
    return reduce(greatest, (_last_index_of(text, part) for part in parts), _NOT_FOUND)


def _index_of_any_but(text: Node, characters: Node) -> Node:
    rest = texts.strip(text, characters, "left")
    is_none = is_empty_text(select(is_empty_text(characters), left(rest, ZERO), rest))
    return or_default(select(is_none, _NOT_FOUND, sub(length(text), length(rest))), _NOT_FOUND)


def _has_only(test: Callable[[str], bool], also: str = "") -> Method:
    """Only a method that takes spaces too is true of empty text.

    Python is asked about the first character that is not plainly right, and about all only if that one passes.
    """
    function = Function(test.__name__, partial(calls.has_only, test, also), Type.BOOL)

    def build_test(text: Node) -> Node:
        rest = texts.strip(text, "".join(filter(test, _ASCII)) + also, "left")
        rest_passes = build.both(call(function, left(rest, const(1))), call(function, text))
        if_plain = TRUE if also else negation(is_empty_text(text))
        return or_default(select(is_empty_text(rest), if_plain, rest_passes), FALSE)

    return plain("s", build_test)


def _count_matches(text: Node, part: Node) -> Node:
    count = select(is_empty_text(part), least(length(text), ZERO), sub(texts.part_count(text, part), const(1)))
    return or_default(count, ZERO)


def _tests_of(word: str, test: Callable[[Node], Node]) -> Methods:
    """`isEmpty` and its four variants, or those of another `word`."""
    return {
        f"is{word}": plain("s", test),
        f"isNot{word}": plain("s", lambda text: negation(test(text))),
        f"isAny{word}": eager("s...", lambda *values: reduce(build.either, map(test, values), FALSE)),
        f"isNone{word}": eager("s...", lambda *values: negation(reduce(build.either, map(test, values), FALSE))),
        f"isAll{word}": eager("s...", lambda *values: reduce(build.both, map(test, values), TRUE)),
    }


def _compare(left: Node, right: Node, is_null_less: Node = TRUE) -> Node:
    return call(calls.compare, left, right, is_null_less)


def by_text_or_code(signature: str, build_node: Callable[..., Node]) -> Method:
    """A method whose second argument is a text, or the code of a character."""

    def by_code(text: Node, code: Node, *more: Node) -> Node:
        return build_node(text, call(calls.character_of, code), *more)

    return overloaded(plain(signature, build_node), plain(re.sub("part|sep", "code", signature), by_code))


TESTS: Methods = {
    "length": plain("s", lambda text: or_default(length(text), ZERO)),
    **_tests_of("Empty", is_empty),
    **_tests_of("Blank", is_blank),
    "isNumeric": _has_only(str.isdecimal),
    "isNumericSpace": _has_only(str.isdecimal, " "),
    "isAlpha": _has_only(str.isalpha),
    "isAlphaSpace": _has_only(str.isalpha, " "),
    "isAlphanumeric": _has_only(calls.is_letter_or_digit),
    "isAlphanumericSpace": _has_only(calls.is_letter_or_digit, " "),
    "isAllLowerCase": _has_only(str.islower),
    "isAllUpperCase": _has_only(str.isupper),
    "isMixedCase": in_python("s", calls.is_mixed_case),
    "isWhitespace": plain("s", lambda text: _contains_only(text, WHITESPACE)),
    "isAsciiPrintable": plain("s", lambda text: _contains_only(text, const(_ASCII[32:127]))),
    "equals": plain("s, part", _equals),
    "equalsIgnoreCase": plain("s, part", ignoring_case(_equals)),
    "equalsAny": eager("s, part...", partial(any_of, _equals)),
    "equalsAnyIgnoreCase": eager("s, part...", ignoring_case(partial(any_of, _equals))),
    "compare": plain("s, other[, nullIsLess]", _compare),
    "compareIgnoreCase": plain("s, other[, nullIsLess]", ignoring_case(_compare)),
    "startsWith": plain("s, part", starts_with),
    "startsWithIgnoreCase": plain("s, part", ignoring_case(starts_with)),
    "startsWithAny": eager("s, part...", partial(_any_in_filled, starts_with)),
    "endsWith": plain("s, part", ends_with),
    "endsWithIgnoreCase": plain("s, part", ignoring_case(ends_with)),
    "endsWithAny": eager("s, part...", partial(_any_in_filled, ends_with)),
    "contains": by_text_or_code("s, part", _contains),
    "containsIgnoreCase": plain("s, part", ignoring_case(_contains)),
    "containsAny": overloaded(
        eager("s, chars", _contains_a_character), eager("s, part...", partial(_any_in_filled, _contains))
    ),
    "containsAnyIgnoreCase": eager("s, part...", ignoring_case(partial(_any_in_filled, _contains))),
    "containsNone": eager("s, chars", lambda text, characters: negation(_contains_a_character(text, characters))),
    "containsOnly": plain("s, chars", _contains_only),
    "containsWhitespace": plain("s", lambda text: _contains_a_character(text, WHITESPACE)),
    "countMatches": plain("s, part", _count_matches),
    "indexOf": by_text_or_code("s, part[, from]", _index_of),
    "indexOfIgnoreCase": eager("s, part[, from]", _index_ignoring_case),
    "lastIndexOf": by_text_or_code("s, part[, from]", _last_index_of),
    "lastIndexOfIgnoreCase": eager("s, part[, from]", ignoring_case(_last_index_of)),
    "ordinalIndexOf": in_python("s, part, n", calls.ordinal_index, FALSE),
    "lastOrdinalIndexOf": in_python("s, part, n", calls.ordinal_index, TRUE),
    "indexOfAny": overloaded(in_python("s, chars", calls.index_of_any), eager("s, part...", _index_of_any)),
    "lastIndexOfAny": eager("s, part...", _last_index_of_any),
    "indexOfAnyBut": plain("s, chars", _index_of_any_but),
    "indexOfDifference": in_python("s...", calls.index_of_difference),
}
