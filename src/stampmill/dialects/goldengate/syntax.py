"""The things that a parameter file is made of, and the patterns that find them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from stampmill import limits
from stampmill.dialects.common.scripts import Script
from stampmill.errors import Span

_PATH_START = r"""(?=\s|\Z|\.{0,2}[/\\]|['"?])"""
_NOT_A_COLUMN = r"(?!\s*+[=,)])"
_DDL_CLAUSE = r"(?:(?:UN)?MAPPED|OTHER|ALL|OPTYPE|OBJTYPE|OBJNAME|INSTR[A-Z]*+)(?:[\s,;&'\"()]|--|\Z)"
_INCLUDE = rf"(?P<include>(?i:INCLUDE(?![\s&]*+{_DDL_CLAUSE})|OBEY)){_PATH_START}{_NOT_A_COLUMN}"
COMMENT_LINE = r"^[ \t]*+(?i:COMMENT)(?![\w$#]|[ \t]*+=)"
VARIABLE = r"(?<![^\W_])(?<![$*?])\?[A-Za-z_][A-Za-z0-9_]*+"
QUOTED = r"""'[^']*+'|"[^"]*+\""""


@dataclass(eq=False)
class Fragment:
    """A stretch of a file that is expanded as one: the whole file, a body, an argument or a path."""

    script: Script
    start: int
    end: int
    parameters: Mapping[str, int] | None = None  # by folded name; None outside a body
    role: str = "file"

    def part(self, start: int, end: int, role: str) -> Fragment:
        """A fragment inside this one, less the white space at its ends."""
        text = self.script.text[start:end]
        start += len(text) - len(text.lstrip())
        return Fragment(self.script, start, start + len(text.strip()), self.parameters, role)


@dataclass(eq=False)
class Macro:
    name: str  # as typed, with the macro character
    span: Span
    parameters: dict[str, Span]  # as typed, in order
    body: Fragment
    takes_password: bool
    is_called: bool = False


class VariableUse(NamedTuple):
    name: str
    span: Span
    is_password: bool
    may_be_wildcard: bool  # as in `stg_?tab`, which is a variable only if the name has a value


class Patterns(NamedTuple):
    token: re.Pattern[str]
    first_word: re.Pattern[str]  # a body starts a statement, even on the line of its BEGIN
    name: re.Pattern[str]


@lru_cache(maxsize=16)
def patterns(macro_character: str) -> Patterns:
    mark = re.escape(macro_character)
    definition = rf"(?P<definition>(?i:MACROCHAR(?!\w)|MACRO(?=[\s#]|{mark}|--|\Z){_NOT_A_COLUMN}))"
    token = "|".join(
        [
            rf"(?P<quoted>{QUOTED})",
            r"""(?P<open_quote>['"])""",
            r"(?P<comment>--[^\n]*+)",
            rf"(?P<comment_line>{COMMENT_LINE})",
            r"(?P<continuation>&[ \t\r]*+(?:--[^\n]*+)?\n)",
            rf"^[ \t]*+{_INCLUDE}",
            rf"(?:^|(?<=;))[ \t]*+{definition}",
            rf"(?P<end>(?<![\w.$#?*/\\@:{mark}-])(?i:END)\s*+;)",
            rf"(?P<mark>{mark})",
            rf"(?P<variable>{VARIABLE})",
            r"(?P<punctuation>[();])",
        ]
    )
    name = rf"(?:(?!--|{mark})[\w$-]){{0,{limits.MACRO_NAME_LENGTH + 1}}}+"
    return Patterns(
        re.compile(token, re.MULTILINE), re.compile(rf"[ \t]*+(?:{_INCLUDE}|{definition})"), re.compile(name)
    )


def readings(run: str) -> Iterator[str]:
    """The names that a run of name characters may start with, longest first."""
    while run:
        yield run
        run = run[: max(run.rfind("-"), run.rfind("$"), 0)]
