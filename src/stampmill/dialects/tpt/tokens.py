"""The words, strings and marks of a job script or a list of job variables."""

from __future__ import annotations

import re
from typing import NamedTuple

from stampmill.compiler import budget
from stampmill.dialects.common.expression import Cursor
from stampmill.dialects.common.scripts import Script, TrailStep, worded
from stampmill.errors import Source, Span, TemplateError

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+")
COMMENT = re.compile(r"/\*.*?\*/|(?<![\w-])--[^\n]*+", re.DOTALL)
_TOKEN = re.compile(
    rf"(?P<gap>(?:\s++|{COMMENT.pattern})*+)(?:"
    r"""(?P<string>'(?:[^']++|'')*+')|(?P<quoted>"[^"]*+")"""
    rf"|(?P<reference>@{NAME.pattern})"
    r"|(?P<foreign>\$\{[\w.:-]*+\}|\$\([\w.:-]*+\)|\{\{[\w .|-]*+\}\}|\$[\w$]*+)"
    r"|(?P<word>[\w#][\w$#.]*+)"
    r"""|(?P<broken>['"@]|/\*)|(?P<mark>\|\||.)|(?P<end>\Z))""",
    re.DOTALL,
)
_STEPS_OF_A_TOKEN = 4
_BROKEN = {
    "'": "the string is never closed",
    '"': "the double quote is never closed",
    "/*": "the comment is never closed",
    "@": "@ must be followed by a variable's name",
}


class Token(NamedTuple):
    kind: str  # a group of _TOKEN; a `foreign` word is the vendor's or another program's to fill in
    text: str
    gap: str  # the white space and comments before it
    source: Source
    start: int
    trail: tuple[TrailStep, ...] = ()  # the includes that led to it, innermost first

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.start + len(self.text))

    @property
    def content(self) -> str:
        """What is between the quotes, if it has any."""
        if self.kind == "string":
            return self.text[1:-1].replace("''", "'")
        return self.text[1:-1] if self.kind == "quoted" else self.text

    @property
    def steps(self) -> tuple[str, ...]:
        return worded(self.trail)

    def is_word(self, *words: str) -> bool:
        return self.kind == "word" and self.text.upper() in words

    def error(self, cause: str, hint: str | None = None) -> TemplateError:
        return TemplateError(cause, self.span, hint=hint, trail=self.steps)


def tokens_of(script: Script) -> list[Token]:
    """Splits a script into tokens. The last has the kind `end`, and holds any trailing white space."""
    tokens = []
    for match in budget.metered(_TOKEN.finditer(script.text), _STEPS_OF_A_TOKEN, script.source.span(0, 0)):
        kind = str(match.lastgroup)
        tokens.append(Token(kind, match[kind], match["gap"], script.source, match.start(kind)))
        if kind == "broken":
            raise tokens[-1].error(_BROKEN[match[kind]])
        if kind == "end":
            break
    return tokens


class ScriptCursor(Cursor[Token]):
    def is_at_set(self) -> bool:
        """Whether `SET name =` comes next. The `=` tells it from `CHARACTER SET UTF8`."""
        return self.peek().is_word("SET") and self.peek(1).kind == "word" and self.peek(2).text == "="
