"""Cuts a template into literal text and placeholders, and has `ast` parse each expression.

The whole text is never given to `ast`, since Python 3.11 limits the quotes and backslashes that an f-string may hold.
"""

from __future__ import annotations

import ast
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.errors import Error, LimitError, Source, Span, TemplateError

_LITERAL = re.compile(r"(?:[^{}]++|\{\{|\}\})*+")
_STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q * 3}" for q in "'\""]
    + [rf"{q}(?!{q}{q})(?:[^{q}\\\n]++|\\.)*+{q}" for q in "'\""]
)
STRING = re.compile(_STRING, re.DOTALL)
_TOKEN = re.compile(rf"""{_STRING}|(?:[^][(){{}}'":!]++|!=)++|(?P<mark>.)""", re.DOTALL)
SPEC = re.compile(r"[^{}]*+")
_LINE_END = re.compile(r"\r\n?|\n")
_MAY_WARN = re.compile(r"\\|[0-9][.A-Za-z]")  # Python warns of '\d' and of `1if`
_JSON_VALUE = re.compile(r""" *+["'[](?![<>^])| [0-9tfn-]""")
_PLAIN_WORDS = re.compile(r"[\w ]+")
_STEPS_OF_A_PLACEHOLDER = 10
_LITERAL_BRACE = "for a brace in the text, write it twice: {{ or }}"


class Braces(NamedTuple):
    """The places of one placeholder. `spec` is empty if there is none."""

    whole: Span
    expression: Span
    spec: Span


def scan(source: Source) -> Iterator[str | Braces]:
    text, position = source.text, 0
    while True:
        end = _end_of(_LITERAL, text, position)
        yield text[position:end].replace("{{", "{").replace("}}", "}")
        if end == len(text):
            return
        if text[end] == "}":
            raise TemplateError("this } closes no placeholder", source.span(end, end + 1), hint=_LITERAL_BRACE)
        yield (braces := braces_at(source, end))
        position = braces.whole.end


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def braces_at(source: Source, start: int) -> Braces:
    text = source.text
    end = end_of_expression(text, start + 1)
    if end == len(text) or text[end] not in ":!}":
        raise _broken(source, start, end)
    written, place = text[start + 1 : end], source.span(start, end)
    code = STRING.sub("'", written)
    build.check_pieces(len(code), place)
    budget.spend(_STEPS_OF_A_PLACEHOLDER + len(code), place, len(written))
    if "#" in code:
        raise TemplateError("a placeholder cannot hold a comment", source.span(start + 1, end), hint=_LITERAL_BRACE)
    first = end - len(written.lstrip())
    expression = source.span(first, first + len(written.strip()))
    if text[end] == "!":
        hint = "a value is written as str() gives it; for quotes, write them around the placeholder"
        raise TemplateError("a conversion such as !r is not supported", source.span(end, end + 2), hint=hint)
    spec = source.span(end, end) if text[end] == "}" else source.span(end + 1, _end_of(SPEC, text, end + 1))
    if spec.end == len(text):
        raise _broken(source, start, spec.end)
    if text[spec.end] == "{":
        hint = "write the spec out, as in {id:05d}; for a width that varies, use zfill(width)"
        if spec.text.isspace() or expression.text.startswith(('"', "'")):
            hint = _LITERAL_BRACE
        raise TemplateError("a spec cannot hold a placeholder", source.span(spec.end, spec.end + 1), hint=hint)
    whole = source.span(start, spec.end + 1)
    if not expression.text:
        raise TemplateError("the placeholder is empty", whole, hint=f"write a name in it; {_LITERAL_BRACE}")
    if expression.text.startswith(('"', "'")) and _JSON_VALUE.match(spec.text):
        raise TemplateError("this looks like JSON, but is read as a placeholder", whole, hint=_LITERAL_BRACE)
    if expression.text.endswith("="):
        hint = "write the name as text before the placeholder, as in id={id}"
        raise TemplateError("the form {name=} is not supported", whole, hint=hint)
    return Braces(whole, expression, spec)


def end_of_expression(text: str, start: int) -> int:
    """The position of the first `:`, `!` or `}` outside strings and brackets, or of a fault that comes before it."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if mark := token["mark"]:
            if mark in "'\"" or (mark in ":!)]}" and not depth) or (mark in "([{" and depth == limits.NESTING):
                return token.start()
            depth += (mark in "([{") - (mark in ")]}")
    return len(text)


def _broken(source: Source, start: int, fault: int) -> Error:
    if fault == len(source.text):
        hint = f"end it with }}, and close any bracket in it; {_LITERAL_BRACE}"
        return TemplateError("the placeholder is never closed", source.span(start), hint=hint)
    mark = source.span(fault, fault + 1)
    if mark.text in "'\"":
        return TemplateError("the quote is never closed", mark, hint=_LITERAL_BRACE)
    return too_deep(mark) if mark.text in "([{" else TemplateError(f"this {mark.text} closes no bracket", mark)


def too_deep(span: Span) -> LimitError:
    return LimitError(f"the expression is nested more deeply than the limit of {limits.NESTING}", span)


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
            raise too_deep(span) from None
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
    hint = _LITERAL_BRACE
    if _PLAIN_WORDS.fullmatch(span.text):
        hint = f"a name must be a Python identifier and no keyword, so rename the variable or the column; {hint}"
    return TemplateError("the placeholder is not a Python expression", span, hint=hint)
