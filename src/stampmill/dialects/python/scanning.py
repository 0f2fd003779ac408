"""Finds the end of a placeholder's expression, and has `ast` parse it.

The whole text is never given to `ast`, since Python 3.11 limits the quotes and backslashes that an f-string may hold.
"""

from __future__ import annotations

import ast
import re
import warnings
from bisect import bisect_left
from functools import cached_property
from itertools import accumulate

from stampmill import limits
from stampmill.compiler import budget
from stampmill.errors import Span, TemplateError

_STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q * 3}" for q in "'\""]
    + [rf"{q}(?!{q}{q})(?:[^{q}\\\n]++|\\.)*+{q}" for q in "'\""]
)
STRING = re.compile(_STRING, re.DOTALL)
_TOKEN = re.compile(rf"""{_STRING}|(?:[^][(){{}}'":!]++|!=)++|(?P<mark>.)""", re.DOTALL)
SPEC = re.compile(r"[^{}]*+")
_LINE_END = re.compile(r"\r\n?|\n")
_MAY_WARN = re.compile(r"\\|[0-9][.A-Za-z]")  # Python warns of '\d' and of `1if`
_PLAIN_WORDS = re.compile(r"[\w ]+")
LITERAL_BRACE = "for a brace in the text, write it twice: {{ or }}"


def end_of_expression(text: str, start: int) -> int:
    """The position of the first `:`, `!` or `}` outside strings and brackets, or of a fault that comes before it."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if mark := token["mark"]:
            if mark in "'\"" or (mark in ":!)]}" and not depth) or (mark in "([{" and depth == limits.NESTING):
                return token.start()
            depth += (mark in "([{") - (mark in ")]}")
    return len(text)


def parse_expression(text: str) -> ast.expr:
    if not _MAY_WARN.search(text):
        return ast.parse(text, mode="eval").body
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode="eval").body


class Expression:
    """An expression's syntax tree, and the place of each of its nodes in the template."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self._text = f"({span.text})"  # the brackets allow line breaks
        self._line_starts = [0, *(match.end() for match in _LINE_END.finditer(self._text))]
        try:
            self.root = parse_expression(self._text)
        except (RecursionError, MemoryError):
            raise budget.too_deep("the expression", span) from None
        except (SyntaxError, ValueError):
            raise _not_python(span) from None

    def span_of(self, node: ast.expr | ast.keyword) -> Span:
        start = self._position(node.lineno, node.col_offset)
        end = self._position(node.end_lineno or node.lineno, node.end_col_offset or node.col_offset)
        return self.span.source.span(max(start, self.span.start), min(end, self.span.end))

    def span_of_member(self, node: ast.Attribute) -> Span:
        whole = self.span_of(node)
        return whole.source.span(max(whole.start, whole.end - len(node.attr)), whole.end)

    def span_of_keyword(self, node: ast.keyword) -> Span:
        start = self.span_of(node).start
        return self.span.source.span(start, start + len(node.arg or ""))

    def _position(self, line: int, offset: int) -> int:
        """`ast` counts a line's bytes, and a span its characters."""
        start = self._line_starts[line - 1]
        if self._text.isascii():
            return self.span.start - 1 + start + offset
        return self.span.start - 1 + bisect_left(self._byte_offsets, self._byte_offsets[start] + offset)

    @cached_property
    def _byte_offsets(self) -> list[int]:
        budget.spend(len(self._text) // 8, self.span)
        return list(accumulate((len(character.encode()) for character in self._text), initial=0))


def _not_python(span: Span) -> TemplateError:
    """Python's own reasons differ between its versions, and may quote the text."""
    hint = LITERAL_BRACE
    if _PLAIN_WORDS.fullmatch(span.text):
        hint = f"a name must be a Python identifier and no keyword, so rename the variable or the column; {hint}"
    return TemplateError("the placeholder is not a Python expression", span, hint=hint)
