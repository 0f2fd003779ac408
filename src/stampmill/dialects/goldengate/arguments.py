"""Splits the arguments of a call."""

import re

from stampmill.compiler import budget
from stampmill.dialects.goldengate.syntax import QUOTED, Fragment
from stampmill.errors import TemplateError

_TOKEN = re.compile(rf"""{QUOTED}|--[^\n]*+|[(){{}},'"]""")
_STEPS_OF_A_TOKEN = 3
_BLANK = re.compile(r"(?:\s++|--[^\n]*+|&(?=[ \t\r]*+(?:\n|--)))*+")
COMMENT = re.compile(r"--[^\r\n]*+")


def split(caller: Fragment, opening: int) -> tuple[tuple[Fragment, ...], str, int]:
    """The arguments after the parenthesis at `opening`, the comments that belong to none of them, and the end."""
    text, source = caller.script
    fragments: list[Fragment] = []
    comments: list[str] = []
    start = opening + 1
    depth = 0
    braces: list[int] = []
    closed_at: dict[int, int] = {}
    for token in budget.metered(_TOKEN.finditer(text, start, caller.end), _STEPS_OF_A_TOKEN):
        mark, position = token[0], token.start()
        if mark in ("'", '"'):
            raise TemplateError("the quote is never closed", source.span(*token.span()))
        if mark == "{":
            braces.append(position)
        elif braces:
            if mark == "}":
                closed_at[braces.pop()] = position
        elif mark == "(" or (mark == ")" and depth):
            depth += 1 if mark == "(" else -1
        elif mark in (",", ")") and not depth:
            first = _after_blanks(text, start, position)
            comments += COMMENT.findall(text, start, first)
            if first in closed_at and _after_blanks(text, closed_at[first] + 1, position) == position:
                comments += COMMENT.findall(text, closed_at[first], position)
                fragments.append(caller.part(first + 1, closed_at[first], "argument"))
            elif first < position or fragments or mark == ",":
                fragments.append(caller.part(first, _before_continuation(text, first, position), "argument"))
            if mark == ")":
                return tuple(fragments), "".join(comment + "\n" for comment in comments), token.end()
            start = token.end()
    if braces:
        raise TemplateError("the brace is never closed", source.span(braces[0], braces[0] + 1))
    raise TemplateError("the call is never closed", source.span(opening, opening + 1), hint="end it with )")


def _after_blanks(text: str, start: int, end: int) -> int:
    blanks = _BLANK.match(text, start, end)
    return blanks.end() if blanks else start


def _before_continuation(text: str, start: int, end: int) -> int:
    """An `&` that ends an argument's line continues the call, and is no part of the argument."""
    last = start + len(text[start:end].rstrip())
    return last - 1 if text.endswith("&", start, last) and "\n" in text[last:end] else end
