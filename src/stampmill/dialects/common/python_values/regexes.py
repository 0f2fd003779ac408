"""Python's regexes. `re` itself parses one, and says which characters each class has."""

from __future__ import annotations

import re
import sys
from array import array
from functools import cache, lru_cache, partial
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.java_regex.replacing import TimedRegex, replaced
from stampmill.dialects.common.java_regex.steps import compile_steps
from stampmill.dialects.common.java_regex.translation import ANCHORS, write_class
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.model import Object, Value
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.errors import DataError, Span, TemplateError, blamed_on, shown
from stampmill.frozen import frozen
from stampmill.ops.shortcuts import Extraction, Substitution
from stampmill.ops.values import Function, Type

_STEPS_OF_A_CLASS = 10_000
_WHOLE = const(0)
_FIRST_SURROGATE = 0xD800  # no text holds one, so they can stand for groups
_ANCHORS = {"AT_BEGINNING": r"\A", "AT_BEGINNING_STRING": r"\A", "AT_END": "$", "AT_END_STRING": r"\Z"}
_LINE_ANCHORS = {"AT_BEGINNING": "(?m:^)", "AT_END": "(?m:$)"}
_MODES = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}


@cache
def _all_characters() -> str:
    return array("I", range(sys.maxunicode + 1)).tobytes().decode("utf-32", "surrogatepass")


def _class_of(element: Any, flags: int) -> str:
    budget.spend(_STEPS_OF_A_CLASS)
    state = _parser.State()
    run = (_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [element])))
    runs = _compiler.compile(_parser.SubPattern(state, [run]), flags).finditer(_all_characters())
    return write_class(tuple((each.start(), each.end() - 1) for each in runs))


def _translated(elements: Any, flags: int) -> str:
    return "".join([_element(code, value, flags) for code, value in elements])


def _element(code: Any, value: Any, flags: int) -> str:
    match code.name:
        case "LITERAL" if not flags & re.IGNORECASE:
            return write_class(((value, value),))
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
            return _class_of((code, value), flags)
        case "BRANCH":
            return f"(?:{'|'.join(_translated(branch, flags) for branch in value[1])})"
        case "SUBPATTERN":
            inner = _translated(value[3], _compiler._combine_flags(flags, value[1], value[2]))
            return f"({inner})" if value[0] else f"(?:{inner})"
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            most = "" if value[1] == _parser.MAXREPEAT else value[1]
            return f"(?:{_translated(value[2], flags)}){{{value[0]},{most}}}{_MODES[code.name]}"
        case "ASSERT" | "ASSERT_NOT":
            return f"(?{'<' * (value[0] < 0)}{'=!'[code.name != 'ASSERT']}{_translated(value[1], flags)})"
        case "AT" if value.name in _ANCHORS:
            return (flags & re.MULTILINE and _LINE_ANCHORS.get(value.name)) or _ANCHORS[value.name]
        case "AT" if value.name == "AT_BOUNDARY" and not flags & re.ASCII:
            return ANCHORS["b"]
        case "GROUPREF" if not flags & re.IGNORECASE:
            return rf"(?:\g<{value}>)"
    raise DataError(r"the regex has \B, an atomic group, a condition, or \b or \1 with a flag")


@lru_cache(maxsize=256)
def _compiled(pattern: str, flags: int, how: str) -> tuple[str, TimedRegex, re.Pattern[str]]:
    try:
        own = re.compile(pattern if len(pattern) <= limits.PATTERN_LENGTH else "(", flags)
        body = _translated(_parser.parse(pattern, flags), own.flags)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise DataError(f"the regex {shown(pattern)} is wrong or too long: {getattr(error, 'msg', error)}") from None
    regex = python = r"\A" * (how in ("match", "fullmatch")) + body + r"\Z" * (how == "fullmatch")
    if ANCHORS["b"] in regex:  # the matcher's own idea of a word differs a little
        word = _class_of(_parser.parse(r"\w")[0], re.UNICODE)
        python = regex.replace(ANCHORS["b"], f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))")
    return regex, TimedRegex(pattern, python), own


def _checked(pattern: Node, flags: Node | None, how: str, span: Span) -> tuple[str, int, str]:
    key = constant_text(pattern, "the regex", span), int(constant_text(flags or const(0), "the flags", span)), how
    with blamed_on(span):
        _compiled(*key)
    return key


def _substituted(key: tuple[str, int, str], parts: tuple[str | int, ...], count: int, text: str) -> str:
    return replaced(text, _compiled(*key)[1].pythons_matches(text), count or None, lambda: parts)


def sub(
    span: Span, pattern: Node, repl: Node, string: Node, count: Node | None = None, flags: Node | None = None
) -> Node:
    key, most = _checked(pattern, flags, "sub", span), int(constant_text(count or const(0), "the count", span))
    regex, _, own = _compiled(*key)
    names = {number: f"?P<{name}>" for name, number in own.groupindex.items()}
    marks = [chr(_FIRST_SURROGATE + number) for number in range(own.groups + 1)]
    groups = "".join(f"({names.get(number, '')}{mark})" for number, mark in enumerate(marks) if number)
    try:  # a match whose groups are marks shows what the replacement means
        probe = next(re.finditer(f"{marks[0]}(?={groups})", "".join(marks)))
        pieces = re.split(f"([{''.join(marks)}])", probe.expand(constant_text(repl, "the replacement", span)))
    except (re.error, IndexError) as error:
        raise TemplateError(f"the replacement is wrong: {getattr(error, 'msg', error)}", span) from None
    parts = tuple(marks.index(piece) if index % 2 else piece for index, piece in enumerate(pieces) if piece)
    # After an empty match Python tries for a longer one in the same place, which only a choice can give.
    has_choice = "|" in regex or "}?" in regex
    is_native = most in (0, 1) and not (has_choice and not _parser.parse(*key[:2]).getwidth()[0])
    steps = compile_steps(regex) if is_native else None
    shortcut = None if steps is None else Substitution(steps, parts, most == 1)
    function = Function("re.sub", partial(_substituted, key, parts, most), Type.TEXT, shortcut=shortcut)
    return string if most < 0 else build.call(function, string, span=span)


def _group(key: tuple[str, int, str], number: int, text: str) -> str | None:
    return next((match[number] for match in _compiled(*key)[1].matches(text)), None)


@frozen(eq=False)
class Match(Object):
    """A match, or None."""

    description = "a match"
    kinds = ("match",)
    key: tuple[str, int, str]
    subject: Node
    span: Span

    def _text_of(self, number: int) -> Node:
        steps = compile_steps(_compiled(*self.key)[0])
        run, shortcut = partial(_group, self.key, number), None if steps is None else Extraction(steps, number)
        function = Function(f"re.{self.key[2]}", run, Type.TEXT, gives_null=True, shortcut=shortcut)
        return build.call(function, self.subject, span=self.span)

    def is_none(self) -> Node:
        return model.holds_none(self._text_of(0))

    def group(self, span: Span, key: Value = _WHOLE) -> Node:
        own = _compiled(*self.key)[2]
        number = own.groupindex.get(key.value, key.value) if isinstance(key, Node) and key.is_const else None
        if not isinstance(number, int) or number not in range(own.groups + 1):
            raise TemplateError("the regex has no such group", span, hint="write a group's number or its name")
        hint = "test it first, as in re.search(...).group(1) if re.search(...) else 'none'"
        failure = build.fail("the regex does not match {}", self.subject, span=span, hint=hint)
        return build.select(self.is_none(), failure, self._text_of(number))


def find(how: str, span: Span, pattern: Node, string: Node, flags: Node | None = None) -> Match:
    """`re.search`, `re.match` or `re.fullmatch`."""
    return Match(_checked(pattern, flags, how, span), string, span)
