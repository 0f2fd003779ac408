"""Reads a template with jinja2's parser, and finds the place of each node in the source.

jinja2 keeps only a line number for a node. Each token is therefore given its index in place of its line, and a node's
place is worked out from its own token and those of its children.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import TokenStream
from jinja2.parser import Parser

from stampmill import limits
from stampmill.compiler import budget
from stampmill.errors import Source, Span, TemplateError

_ENVIRONMENT = Environment()
_STEPS_OF_A_TOKEN = 12
_STATEMENTS = ("if", "elif", "else", "endif", "for", "endfor", "set", "macro", "endmacro", "include")
_OPENERS = ("(", "[", "{")
_CLOSERS = (")", "]", "}")
_UNSEEN = ("whitespace", "comment_begin", "comment", "comment_end")
# The line number of these is that of some token nearby, so only their children tell their place.
_PLACED_BY_CHILDREN = (nodes.BinExpr, nodes.Concat, nodes.Compare, nodes.CondExpr, nodes.Tuple, nodes.Helper)


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def subject_of(node: nodes.Node) -> nodes.Expr | None:
    """What an operator, a member, a call, a filter or a test is applied to. A chain of these is no nesting."""
    if isinstance(node, nodes.BinExpr):
        return node.left
    is_postfix = isinstance(node, nodes.Getattr | nodes.Getitem | nodes.Call | nodes.Filter | nodes.Test)
    return getattr(node, "node", None) if is_postfix else None


class JinjaTree:
    """The statements of a template, and the places of their nodes."""

    def __init__(self, source: Source, locate: Callable[[Span], Span] | None = None) -> None:
        """`locate` gives the place in a file of a stretch of the text, if the text was put together from pieces."""
        self._source, self.text, self._locate = source, source.text, locate or (lambda span: span)
        self._tokens: list[_Token] = []
        self._closers: dict[int, int] = {}  # from a bracket, a tag's opener or a block's first tag, to its last token
        self._tags: list[int] = []
        self._extents: dict[int, tuple[int, int]] = {}  # by the node's id, since equal nodes can be in two places
        self.nodes: list[nodes.Node] = []
        self._lex()
        self._match()
        self.body = self._parse()
        self._place()

    def span(self, node: nodes.Node) -> Span:
        return self._between(*self._extents[id(node)])

    def name_span(self, node: nodes.Getattr | nodes.Filter | nodes.Test) -> Span:
        """The name alone of a member, a filter or a test."""
        index = self._name_token(node)
        return self._between(index, index)

    def keyword_span(self, node: nodes.Keyword) -> Span:
        index = self._extents[id(node)][0] - 2  # the name and the = stand before the value
        return self._between(index, index)

    def tag_span(self, node: nodes.Node) -> Span:
        """The `{{ }}` around an expression; or a statement, from its first tag to its last."""
        return self._locate(self._source.span(*self.tag_bounds(node)))

    def tag_bounds(self, node: nodes.Node) -> tuple[int, int]:
        opener = self._tags[bisect_left(self._tags, self._extents[id(node)][0]) - 1]
        return self._tokens[opener].start, self._tokens[self._closers[opener]].end

    def _between(self, first: int, last: int) -> Span:
        return self._locate(self._source.span(self._tokens[first].start, self._tokens[last].end))

    def _lex(self) -> None:
        """The lexer reads the text with its line ends made `\\n`, so places are counted back past each lost `\\r`."""
        source = self._source
        text = re.sub(r"\r\n?", "\n", source.text)
        lost = [match.start() - count for count, match in enumerate(re.finditer("\r\n", source.text))]
        position, last_start, kind = 0, 0, ""
        try:
            for _, kind, value in budget.metered(_ENVIRONMENT.lex(source.text), _STEPS_OF_A_TOKEN):
                found = text.find(value, position)
                position = found + len(value)
                start, end = (each + bisect_left(lost, each) for each in (found, found + len(value.rstrip())))
                last_start = start if kind.endswith("_begin") else last_start
                if kind not in _UNSEEN:
                    self._tokens.append(_Token(kind, value, start, end))
        except TemplateSyntaxError as error:
            message = re.sub(r" at \d+$", "", error.message or "")
            position += bisect_left(lost, position)
            is_unclosed = kind in ("comment_begin", "raw_begin")
            span = source.span(last_start, position) if is_unclosed else source.span(position, position + 1)
            raise _syntax_error(message, span) from None

    def _match(self) -> None:
        """Pairs brackets and tags, and refuses deep nesting before the parser recurses into it."""
        brackets: list[int] = []
        blocks: list[int] = []
        word = ""
        for index, token in enumerate(self._tokens):
            if token.kind in ("variable_begin", "block_begin"):
                self._tags.append(index)
                word = self._statement_word(index + 1) if token.kind == "block_begin" else ""
                blocks += [index] * (word in ("if", "for", "macro"))
            elif token.kind in ("variable_end", "block_end"):
                self._closers[self._tags[-1]] = index
                if word in ("endif", "endfor", "endmacro") and blocks:
                    self._closers[blocks.pop()] = index
            elif token.kind == "operator" and token.text in _OPENERS:
                brackets.append(index)
            elif token.kind == "operator" and token.text in _CLOSERS:
                self._closers[brackets.pop()] = index
            if len(brackets) + len(blocks) > limits.NESTING:
                raise budget.too_deep("the template", self._between(index, index))
        if self._tags and self._tags[-1] not in self._closers:
            hint = "end it with }} or %}; to keep the braces as text, put them between {% raw %} and {% endraw %}"
            span = self._source.span(self._tokens[self._tags[-1]].start)
            raise TemplateError("the tag is never closed", span, hint=hint)
        if blocks:
            word = self._tokens[blocks[-1] + 1].text
            span = self._between(blocks[-1], self._closers[blocks[-1]])
            raise TemplateError(f"the {word} is never ended", span, hint=f"end it with {{% end{word} %}}")

    def _statement_word(self, index: int) -> str:
        if index == len(self._tokens) or self._tokens[index].kind != "name":
            return ""
        if (word := self._tokens[index].text) not in _STATEMENTS:
            hint = "the statements are set name = value, if, for, macro, include and raw"
            raise TemplateError(f"the statement {word!r} is not supported", self._between(index, index), hint=hint)
        return word

    def _parse(self) -> list[nodes.Node]:
        reached = 0

        def numbered() -> Iterator[tuple[int, str, str]]:
            nonlocal reached
            for reached, token in enumerate(self._tokens):
                yield reached, token.kind, token.text

        parser = Parser(_ENVIRONMENT, "")
        try:
            parser.stream = TokenStream(_ENVIRONMENT.lexer.wrap(numbered()), None, None)
            return parser.subparse()
        except TemplateSyntaxError as error:
            raise _syntax_error(error.message or "", self._between(error.lineno, error.lineno)) from None
        except RecursionError:
            raise budget.too_deep("the template", self._between(reached, reached)) from None
        except (ValueError, SyntaxError):  # Python refuses to read a number of thousands of digits
            raise TemplateError("the number cannot be read", self._between(reached, reached)) from None

    def _place(self) -> None:
        ordered = [(node, 0) for node in self.body]
        for node, depth in ordered:
            is_flat = isinstance(node, nodes.Output | nodes.Helper | nodes.Slice)
            flat = {id(subject_of(node)), *map(id, getattr(node, "elif_", ()))}
            ordered += [(child, depth + (not is_flat and id(child) not in flat)) for child in node.iter_child_nodes()]
        self.nodes = [node for node, _ in ordered]
        for node, depth in reversed(ordered):
            inside = [self._with_parentheses(*self._extents[id(child)]) for child in node.iter_child_nodes()]
            if not (inside and isinstance(node, _PLACED_BY_CHILDREN)):
                inside.append((node.lineno, self._last_own_token(node)))
            self._extents[id(node)] = (min(first for first, _ in inside), max(last for _, last in inside))
            if depth > limits.NESTING:
                raise budget.too_deep("the template", self.span(node))

    def _with_parentheses(self, first: int, last: int) -> tuple[int, int]:
        while self._closers.get(first - 1) == last + 1 and self._tokens[first - 1].text == "(":
            first, last = first - 1, last + 1
        return first, last

    def _name_token(self, node: nodes.Node) -> int:
        if isinstance(node, nodes.Test):
            return node.lineno + 1 + (self._tokens[node.lineno + 1].text == "not")
        return node.lineno + isinstance(node, nodes.Getattr)

    def _last_own_token(self, node: nodes.Node) -> int:
        index = self._name_token(node)
        if isinstance(node, nodes.Filter | nodes.Test) and self._tokens[index + 1].text == "(":
            index += 1
        return self._closers.get(index, index)


def _syntax_error(message: str, span: Span) -> TemplateError:
    hint = "to keep braces as text, put them between {% raw %} and {% endraw %}"
    return TemplateError(f"Jinja cannot read this: {message[:1].lower()}{message[1:200]}", span, hint=hint)
