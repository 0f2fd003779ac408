"""`StringUtil`, which is commons-lang's `StringUtils`: the table of its methods, and the rarer ones that make text."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial, reduce

from stampmill.compiler import build, texts
from stampmill.compiler.build import EMPTY, FALSE, TRUE, call, concat, const, length, select, substring
from stampmill.compiler.tree import Node
from stampmill.dialects.common.java_regex import replacing
from stampmill.dialects.dataarts import json_values, kinds, strings
from stampmill.dialects.dataarts import string_calls as calls
from stampmill.dialects.dataarts.methods import CallSite, Method, Methods, eager, in_python, overloaded, plain
from stampmill.dialects.dataarts.strings import (
    END,
    TESTS,
    WHITESPACE,
    ZERO,
    Test,
    add,
    any_of,
    by_text_or_code,
    ignoring_case,
    is_empty_text,
    left,
    or_default,
    sub,
)
from stampmill.errors import TemplateError
from stampmill.ops.values import Type

_ONE, _ALL, _ELLIPSIS = const(1), const(-1), const("...")
_PAST_CASES = 0x20000  # the planes from here on have no cases
_NULL = build.null(Type.TEXT)
_starts_in_any_case, _ends_in_any_case = ignoring_case(texts.starts_with), ignoring_case(texts.ends_with)


def _remove_start(starts_with: Test, text: Node, part: Node) -> Node:
    return substring(text, or_default(select(starts_with(text, part), length(part), ZERO), ZERO), END)


def _remove_end(ends_with: Test, text: Node, part: Node) -> Node:
    return left(text, or_default(select(ends_with(text, part), sub(length(text), length(part)), END), END))


def _add_if_missing(has: Test, *, at_end: bool) -> Method:
    def added(text: Node, part: Node, *others: Node) -> Node:
        is_there = build.either(has(text, part), any_of(lambda *pair: or_default(has(*pair), FALSE), text, *others))
        return or_default(select(is_there, text, concat([text, part] if at_end else [part, text])), text)

    return eager("s, part, other...", added)


def _drop_last(text: Node, otherwise: Node) -> Node:
    """Drops a line end of two characters, or else the number `otherwise`."""
    return left(text, sub(length(text), select(texts.ends_with(text, "\r\n"), const(2), otherwise)))


def _chomp(text: Node) -> Node:
    return _drop_last(text, select(any_of(texts.ends_with, text, const("\n"), const("\r")), _ONE, ZERO))


def _center(text: Node, width: Node, *pad: Node) -> Node:
    half = build.arith("floor_div", sub(strings.greatest(width, length(text)), length(text)), const(2))
    return strings.pad(strings.pad(text, add(length(text), half), *pad, on_left=True), width, *pad, on_left=False)


def _truncate(text: Node, offset: Node, width: Node) -> Node:
    least = strings.least(offset, width)
    refusal = build.fail("truncate takes no negative number, such as {}", least)
    return select(strings.is_negative(least), refusal, strings.mid(text, offset, width))


def _overlay(text: Node, new: Node, start: Node, end: Node) -> Node:
    rest = substring(text, strings.greatest(start, end), END)
    return concat([left(text, strings.least(start, end)), or_default(new, EMPTY), rest])


def _rotate(text: Node, shift: Node) -> Node:
    cut = sub(ZERO, build.arith("rem", shift, strings.greatest(length(text), _ONE)))
    return concat([texts.sliced(text, cut), texts.sliced(text, end=cut)])


def _repeat_with(text: Node, separator: Node, count: Node) -> Node:
    separator = or_default(separator, EMPTY)
    return _remove_end(texts.ends_with, texts.repeat(concat([text, separator]), count), separator)


def _wrap(text: Node, part: Node) -> Node:
    return or_default(select(is_empty_text(text), text, concat([part, text, part])), text)


def _wrap_if_missing(text: Node, part: Node) -> Node:
    before, after = (select(has(text, part), EMPTY, part) for has in (texts.starts_with, texts.ends_with))
    return or_default(select(is_empty_text(text), text, concat([before, text, after])), text)


def _unwrap(text: Node, part: Node) -> Node:
    end = sub(length(text), length(part))
    has_both = build.both(texts.starts_with(text, part), texts.ends_with(text, part))
    is_wrapped = build.both(has_both, build.compare("ge", end, length(part)))
    return or_default(select(is_wrapped, substring(text, length(part), end), text), text)


def _uncapitalize(text: Node) -> Node:
    return concat([call(calls.lower_case_of, left(text, _ONE)), substring(text, _ONE, END)])


def _normalize_space(text: Node) -> Node:
    squeezed = replacing.replace_all(text, const(f"{strings.one_of(calls.WHITESPACE)}++"), const(" "), None)
    return build.trim(texts.replace(squeezed, "\xa0", " "))


def _or_empty(text: Node, other: Node = EMPTY) -> Node:
    """The author wrote it to handle a null, so it takes null cells too."""
    return build.or_else(text, other, cells_too=True)


def _default_if(test: Callable[[Node], Node], text: Node, other: Node) -> Node:
    return select(test(text), other, text)


def _first_unless(test: Callable[[Node], Node], *values: Node) -> Node:
    return reduce(lambda other, value: _default_if(test, value, other), reversed(values), _NULL)


def _split(*, is_whole: bool = False, keeps_empty: bool = False) -> Callable[..., Node]:
    def split(text: Node, separator: Node = WHITESPACE, most: Node = ZERO) -> Node:
        separator = or_default(separator, EMPTY if is_whole else WHITESPACE)
        return call(calls.split, text, separator, most, const(is_whole), const(keeps_empty))

    return split


def _join_list(items: Node, separator: Node = EMPTY, *bounds: Node) -> Node:
    chosen = call(calls.sublist, items, *bounds) if bounds else items
    return call(json_values.join, chosen, or_default(separator, EMPTY))


def _join_values(site: CallSite, separator: Node, *values: Node) -> Node:
    pieces = [or_default(kinds.as_text(value, site.span), EMPTY) for value in values]
    return concat([piece for text in pieces for piece in (or_default(separator, EMPTY), text)][1:], site.span)


def _join(site: CallSite, *values: Node) -> Node:
    """Joins a list by a separator, or else all its arguments by nothing. A JSON value may be a list in some rows."""

    def join(first: Node) -> Node:
        if first.type is not Type.OBJECT:
            return _join_values(site, EMPTY, first, *values[1:])
        pairs = list(zip(values[1:], (Type.TEXT, Type.INT, Type.INT), strict=False))
        if len(values) not in (1, 2, 4) or any(value.type not in (type, Type.ANY) for value, type in pairs):
            hint = "write StringUtil.join(list[, sep[, from, to]])"
            raise TemplateError("join of a list takes a String, and then perhaps two integers", hint=hint)
        return _join_list(first, *(kinds.require_type(*pair, "an argument of join", site.span) for pair in pairs))

    if not values or (values[0].is_null and len(values) > 2):
        return _join_values(site, EMPTY, *values)
    return kinds.for_types(join, values[:1], Type.TEXT, site.span)


def _join_with(site: CallSite, separator: Node, *values: Node) -> Node:
    if len(values) == 1 and values[0].type is Type.OBJECT:
        return _join_list(values[0], separator)
    return kinds.evaluate_before(separator, _join_values(site, separator, *values))


def _by_regex(signature: str, flags: str = "", *, only_first: bool = False) -> Method:
    """A null regex or replacement changes nothing."""

    def replace(site: CallSite, text: Node, regex: Node, new: Node = EMPTY) -> Node:
        if regex.is_null or new.is_null:
            return text
        return or_default(
            replacing.replace_all(text, concat([flags, regex]), new, site.span, only_first=only_first), text
        )

    return Method(signature, replace)


@cache
def _cases() -> dict[str, str]:
    """For each character that `equalsIgnoreCase` reduces others to, those others."""
    found: dict[str, str] = defaultdict(str)
    for character in map(chr, range(_PAST_CASES)):
        if character.lower() != character.upper():
            found[calls.caseless(character)] += character
    return found


def _replace_in_any_case(text: Node, old: Node, new: Node = EMPTY, most: Node = _ALL) -> Node:
    is_usual = strings.are_known(old, new, most) and most.value in (-1, 1) and not text.is_const
    if not (is_usual and 0 < len(old.value) <= strings.LONGEST_NATIVE_SEARCH):
        return call(calls.replace_some, text, old, new, most, TRUE)
    regex = "".join(strings.one_of(one + _cases().get(one, "")) for one in calls.caseless(old.value))
    quoted = texts.replace(texts.replace(new, "\\", "\\\\"), "$", "\\$")
    return replacing.replace_all(text, const(regex), quoted, None, only_first=most.value == 1)


STRING_UTIL: Methods = {
    **TESTS,
    "substring": plain("s, from[, to]", texts.sliced),
    "left": plain("s, n", left),
    "right": plain("s, n", strings.right),
    "mid": plain("s, from, n", strings.mid),
    "substringBefore": by_text_or_code("s, sep", strings.before),
    "substringBeforeLast": plain("s, sep", partial(strings.before, last=True)),
    "substringAfter": by_text_or_code("s, sep", strings.after),
    "substringAfterLast": by_text_or_code("s, sep", partial(strings.after, last=True)),
    "substringBetween": plain("s, open[, close]", strings.between),
    "substringsBetween": in_python("s, open, close", calls.substrings_between),
    "truncate": overloaded(
        eager("s, width", lambda text, width: _truncate(text, ZERO, width)), eager("s, from, width", _truncate)
    ),
    "abbreviate": overloaded(
        plain("s, width", lambda text, width: call(calls.abbreviate, text, _ELLIPSIS, ZERO, width)),
        plain("s, from, width", lambda text, *numbers: call(calls.abbreviate, text, _ELLIPSIS, *numbers)),
        plain("s, marker, width", lambda text, marker, width: call(calls.abbreviate, text, marker, ZERO, width)),
        in_python("s, marker, from, width", calls.abbreviate),
    ),
    "abbreviateMiddle": in_python("s, marker, width", calls.abbreviate_middle),
    "chop": plain("s", lambda text: _drop_last(text, _ONE)),
    "chomp": overloaded(plain("s", _chomp), plain("s, part", partial(_remove_end, texts.ends_with))),
    "difference": in_python("s, other", calls.difference),
    "getCommonPrefix": in_python("s...", calls.common_prefix),
    "getDigits": plain("s", lambda text: replacing.replace_all(text, const(r"\P{Nd}++"), EMPTY, None)),
    "split": plain("s[, chars[, max]]", _split()),
    "splitPreserveAllTokens": plain("s[, chars[, max]]", _split(keeps_empty=True)),
    "splitByWholeSeparator": plain("s, sep[, max]", _split(is_whole=True)),
    "splitByWholeSeparatorPreserveAllTokens": plain("s, sep[, max]", _split(is_whole=True, keeps_empty=True)),
    "splitByCharacterType": in_python("s", calls.split_by_type, FALSE),
    "splitByCharacterTypeCamelCase": in_python("s", calls.split_by_type, TRUE),
    "toCodePoints": in_python("s", calls.code_points),
    "join": Method("value...", _join),
    "joinWith": Method("sep, value...", _join_with),
    "replace": overloaded(
        plain("s, old, new", strings.replace), in_python("s, old, new, max", calls.replace_some, FALSE)
    ),
    "replaceIgnoreCase": plain("s, old, new[, max]", _replace_in_any_case),
    "replaceOnce": plain("s, old, new", strings.replace_once),
    "replaceOnceIgnoreCase": plain("s, old, new", partial(_replace_in_any_case, most=_ONE)),
    "replaceChars": plain("s, old, new", strings.replace_chars),
    "replaceAll": _by_regex("s, regex, new"),
    "replaceFirst": _by_regex("s, regex, new", only_first=True),
    "replacePattern": _by_regex("s, regex, new", "(?s)"),
    "overlay": eager("s, new, from, to", _overlay),
    "remove": plain("s, part", lambda text, part: strings.replace(text, part, EMPTY)),
    "removeIgnoreCase": plain("s, part", _replace_in_any_case),
    "removeAll": _by_regex("s, regex"),
    "removeFirst": _by_regex("s, regex", only_first=True),
    "removePattern": _by_regex("s, regex", "(?s)"),
    "removeStart": plain("s, part", partial(_remove_start, texts.starts_with)),
    "removeStartIgnoreCase": plain("s, part", partial(_remove_start, _starts_in_any_case)),
    "removeEnd": plain("s, part", partial(_remove_end, texts.ends_with)),
    "removeEndIgnoreCase": plain("s, part", partial(_remove_end, _ends_in_any_case)),
    "appendIfMissing": _add_if_missing(texts.ends_with, at_end=True),
    "appendIfMissingIgnoreCase": _add_if_missing(_ends_in_any_case, at_end=True),
    "prependIfMissing": _add_if_missing(texts.starts_with, at_end=False),
    "prependIfMissingIgnoreCase": _add_if_missing(_starts_in_any_case, at_end=False),
    "wrap": eager("s, part", _wrap),
    "wrapIfMissing": eager("s, part", _wrap_if_missing),
    "unwrap": plain("s, part", _unwrap),
    "leftPad": plain("s, width[, pad]", partial(strings.pad, on_left=True)),
    "rightPad": plain("s, width[, pad]", partial(strings.pad, on_left=False)),
    "center": plain("s, width[, pad]", _center),
    "repeat": overloaded(plain("s, n", texts.repeat), plain("s, sep, n", _repeat_with)),
    "trim": plain("s", build.trim),
    "trimToEmpty": plain("s", lambda text: _or_empty(build.trim(text))),
    "trimToNull": plain("s", lambda text: _default_if(is_empty_text, build.trim(text), _NULL)),
    "strip": plain("s[, chars]", partial(strings.strip, "both")),
    "stripToEmpty": plain("s", lambda text: _or_empty(strings.strip("both", text))),
    "stripToNull": plain("s", lambda text: _default_if(is_empty_text, strings.strip("both", text), _NULL)),
    "stripStart": plain("s, chars", partial(strings.strip, "left")),
    "stripEnd": plain("s, chars", partial(strings.strip, "right")),
    "stripAll": plain("s...", lambda *values: call(calls.as_list, *(strings.strip("both", text) for text in values))),
    "stripAccents": in_python("s", calls.strip_accents),
    "deleteWhitespace": plain("s", lambda text: strings.replace_chars(text, WHITESPACE, EMPTY)),
    "normalizeSpace": plain("s", _normalize_space),
    **dict.fromkeys(["upperCase", "toRootUpperCase"], plain("s", texts.upper)),
    **dict.fromkeys(["lowerCase", "toRootLowerCase"], plain("s", texts.lower)),
    "capitalize": plain("s", lambda text: texts.in_case(text, "capital")),
    "uncapitalize": plain("s", _uncapitalize),
    "swapCase": in_python("s", calls.swap_case),
    "reverse": in_python("s", calls.reverse),
    "reverseDelimited": in_python("s, text", calls.reverse_delimited),
    "rotate": plain("s, n", _rotate),
    "defaultString": eager("s[, other]", _or_empty),
    "defaultIfEmpty": eager("s, other", partial(_default_if, strings.is_empty)),
    "defaultIfBlank": eager("s, other", partial(_default_if, strings.is_blank)),
    "firstNonEmpty": eager("s...", partial(_first_unless, strings.is_empty)),
    "firstNonBlank": eager("s...", partial(_first_unless, strings.is_blank)),
}
