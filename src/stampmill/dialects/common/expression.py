"""Parses the text of an expression into a syntax tree, by a dialect's `Grammar`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

from stampmill import limits
from stampmill.compiler import budget
from stampmill.compiler.budget import check_depth
from stampmill.compiler.syntax import (
    Access,
    Chain,
    Conditional,
    FunctionCall,
    Literal,
    Name,
    Operator,
    Postfix,
    Spliced,
    Syntax,
    Unary,
)
from stampmill.errors import LimitError, Span, TemplateError, suggest
from stampmill.ops.values import INT_MAX

SLOT = "\ud800"  # stands where a value that varies by row was pasted; no valid text holds a lone surrogate

_KEYWORDS = {"true": True, "false": False, "null": None}
_PUNCTUATION = ("(", ")", "[", "]", ",", ".", "?", ":", "}")
_STEPS_OF_A_TOKEN = 6  # to read it, and later to evaluate it
_SPACE = re.compile(r"\s*+")


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


_T = TypeVar("_T", bound=_HasText)


class Cursor(Generic[_T]):
    """A place in a list of tokens, the last of which marks the end."""

    def __init__(self, tokens: list[_T]) -> None:
        self._tokens = tokens
        self._index = 0

    def peek(self, ahead: int = 0) -> _T:
        return self._tokens[min(self._index + ahead, len(self._tokens) - 1)]

    def take(self) -> _T:
        self._index += 1
        return self.peek(-1)

    def accept(self, mark: str) -> _T | None:
        return self.take() if self.peek().text == mark else None


class Precedence(NamedTuple):
    """Binary operators that bind equally tightly, as {spelling: name}."""

    operators: Mapping[str, str]
    chains: bool = True


@dataclass(frozen=True, eq=False)
class Grammar:
    levels: Sequence[Precedence]  # loosest first; `?:` is looser than all
    prefix_operators: Mapping[str, str]  # {spelling: name}
    number: str  # a regex; a match is an integer if it is all digits, but for a final L
    function_prefixes: frozenset[str] = frozenset()  # the `coord` of `coord:f(...)`
    loose_strings: bool = False  # a doubled quote is one quote, and an unknown escape stays as it is
    string_idioms: Mapping[str, str] = field(default_factory=dict)  # whole tokens that break the rules of strings
    refused: Mapping[str, str] = field(default_factory=dict)  # {a relative's symbol or word: what to tell its user}
    has_slots: bool = False

    @cached_property
    def binary(self) -> dict[str, int]:
        return {spelling: rank for rank, level in enumerate(self.levels) for spelling in level.operators}

    @cached_property
    def token(self) -> re.Pattern[str]:
        spellings = {*_PUNCTUATION, *self.binary, *self.prefix_operators, *self.refused}
        symbols = sorted((spelling for spelling in spellings if not spelling.isalpha()), key=len, reverse=True)
        strings = [f"{re.escape(idiom)}(?!{idiom[0]})" for idiom in self.string_idioms]
        strings += [rf"{q}(?:[^{q}\\]++|\\.{f'|{q}{q}' if self.loose_strings else ''})*+{q}" for q in "'\""]
        slots = rf"(?P<slots>[0-9]*+{SLOT}[0-9{SLOT}]*+(?:[Ll](?!\w))?)|" if self.has_slots else ""
        return re.compile(
            rf"{slots}(?P<number>{self.number})|(?P<name>(?:[^\W\d]|\$)[\w$]*+)|(?P<string>{'|'.join(strings)})"
            rf"|(?P<symbol>{'|'.join(map(re.escape, symbols))})",
            re.DOTALL,
        )


def parse_placeholder(
    text: str, start: int, grammar: Grammar, locate: Callable[[int, int], Span]
) -> tuple[Syntax, int]:
    """The expression whose two-character opener is at `start`, and the position after its closing brace.

    `locate` turns a stretch of `text` into a span: for a source's own text, pass `source.span`.
    """
    tokens = _tokens(text, start, grammar, locate)
    if len(tokens) == 1:
        raise TemplateError("the expression is empty", locate(start, tokens[0].end))
    return _Parser(tokens, grammar, locate).whole(), tokens[-1].end


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _tokens(text: str, start: int, grammar: Grammar, locate: Callable[[int, int], Span]) -> list[_Token]:
    tokens: list[_Token] = []
    position = start + 2
    while not tokens or tokens[-1].text != "}":
        space = _SPACE.match(text, position)
        assert space
        match = grammar.token.match(text, space.end())
        if match is None:
            raise _unreadable(text, start, space.end(), locate)
        position = match.end()
        tokens.append(_Token(str(match.lastgroup), match[0], match.start(), position))
        if len(tokens) > limits.PIECES:
            cause = f"the expression has more than the limit of {limits.PIECES:,} pieces"
            raise LimitError(cause, locate(start, position))
    budget.spend(_STEPS_OF_A_TOKEN * len(tokens), locate(start, position), position - start)
    return tokens


def _unreadable(text: str, start: int, position: int, locate: Callable[[int, int], Span]) -> TemplateError:
    if text.find("}", position) < 0:
        return TemplateError("the expression is never closed", locate(start, len(text)), hint="end it with }")
    if text[position] in "'\"":
        return TemplateError("the string is never closed", locate(position, len(text)))
    hint = "write strings in straight quotes" if text[position] in "\u2018\u2019\u201c\u201d" else None
    return TemplateError(f"unexpected {text[position]!r} in the expression", locate(position, position + 1), hint=hint)


class _Parser(Cursor[_Token]):
    def __init__(self, tokens: list[_Token], grammar: Grammar, locate: Callable[[int, int], Span]) -> None:
        super().__init__(tokens)
        self._grammar = grammar
        self._locate = locate
        self._depth = -1

    def whole(self) -> Syntax:
        tree = self._expression()
        self._expect("}", "an operator or '}'")
        return tree

    def _expect(self, symbol: str, wanted: str | None = None) -> None:
        if not self.accept(symbol):
            raise self._unexpected(wanted or repr(symbol))

    def _span(self, token: _Token) -> Span:
        return self._locate(token.start, token.end)

    def _since(self, start: int) -> Span:
        return self._locate(start, self.peek(-1).end)

    def _unexpected(self, wanted: str) -> TemplateError:
        token, grammar = self.peek(), self._grammar
        span = self._span(token)
        if token.text in grammar.refused:
            return TemplateError(f"{token.text!r} is not supported", span, hint=grammar.refused[token.text])
        hint = None
        if token.text == ":" and grammar.function_prefixes:
            known = sorted(grammar.function_prefixes)
            hint = suggest(self.peek(-1).text, known, f"the prefixes are {', '.join(known)}")
        found = (
            repr(token.text) if token.kind == "symbol" else "a value" if token.kind == "slots" else f"a {token.kind}"
        )
        return TemplateError(f"expected {wanted}, not {found}", span, hint=hint)

    def _descend(self) -> None:
        self._depth += 1
        check_depth(self._depth, "the expression", self._span(self.peek()))

    def _expression(self) -> Syntax:
        self._descend()
        start = self.peek().start
        cases = []
        last = self._operators()
        while self.accept("?"):
            value = self._expression()
            self._expect(":")
            cases.append((last, value))
            last = self._operators()
        self._depth -= 1
        return Conditional(tuple(cases), last, self._since(start)) if cases else last

    def _operators(self) -> Syntax:
        """Precedence climbing. The open chains are kept in a list, so that only brackets use Python's stack."""
        open_chains: list[tuple[int, int, list[Syntax], list[Operator]]] = []
        while True:
            start = self.peek().start
            operand = self._operand()
            rank = self._grammar.binary.get(self.peek().text, -1)
            while open_chains and open_chains[-1][0] > rank:
                _, start, operands, operators = open_chains.pop()
                operand = Chain((*operands, operand), tuple(operators), self._since(start))
            if rank < 0:
                return operand
            level, token = self._grammar.levels[rank], self.take()
            if not open_chains or open_chains[-1][0] < rank:
                open_chains.append((rank, start, [], []))
            elif not level.chains:
                raise TemplateError("comparisons do not chain", self._span(token), hint="join them with &&")
            open_chains[-1][2].append(operand)
            open_chains[-1][3].append(Operator(level.operators[token.text], self._span(token)))

    def _operand(self) -> Syntax:
        start = self.peek().start
        if self.peek().text in self._grammar.prefix_operators:
            operator = self._grammar.prefix_operators[self.take().text]
            self._descend()
            operand = self._operand()
            self._depth -= 1
            return Unary(operator, operand, self._since(start))
        target = self._primary()
        steps = []
        while self.peek().text in (".", "["):
            steps.append(self._step())
        return Postfix(target, tuple(steps), self._since(start)) if steps else target

    def _step(self) -> Access:
        opener = self.take()
        if opener.text == "[":
            index = self._expression()
            self._expect("]")
            return Access("index", "", (index,), self._since(opener.start))
        if self.peek().kind != "name":
            raise self._unexpected("a name")
        name = self.take()
        if self.accept("("):
            return Access("method", name.text, self._arguments(), self._since(name.start))
        return Access("member", name.text, (), self._span(name))

    def _arguments(self) -> tuple[Syntax, ...]:
        if self.accept(")"):
            return ()
        arguments = [self._expression()]
        while self.accept(","):
            arguments.append(self._expression())
        self._expect(")", "',' or ')'")
        return tuple(arguments)

    def _primary(self) -> Syntax:
        if self.accept("("):
            inner = self._expression()
            self._expect(")")
            return inner
        token = self.peek()
        if token.kind == "symbol" or token.text in self._grammar.binary:
            raise self._unexpected("a value")
        span = self._span(self.take())
        if token.kind == "number":
            return Literal(_number(token.text, span), span)
        if token.kind == "slots":
            return Spliced(token.text.rstrip("Ll"), False, token.start, span)
        if token.kind == "string":
            text = self._string(token)
            is_spliced = self._grammar.has_slots and SLOT in text
            return Spliced(text, True, token.start, span) if is_spliced else Literal(text, span)
        if token.text in _KEYWORDS:
            return Literal(_KEYWORDS[token.text], span)
        if token.text in self._grammar.refused and self.peek().kind == "name":
            self._index -= 1
            raise self._unexpected("a value")
        name = token.text
        ahead = self.peek().text, self.peek(1).kind, self.peek(2).text
        if name in self._grammar.function_prefixes and ahead == (":", "name", "("):
            self.take()
            name = f"{name}:{self.take().text}"
        name_span = self._since(token.start)
        if self.accept("("):
            return FunctionCall(name, self._arguments(), self._since(token.start), name_span)
        return Name(name, span)

    def _string(self, token: _Token) -> str:
        if token.text in self._grammar.string_idioms:
            return self._grammar.string_idioms[token.text]

        def unescaped(escape: re.Match[str]) -> str:
            if escape[0][1] in "\\'\"":
                return escape[0][1]
            if self._grammar.loose_strings:
                return escape[0]
            span = self._locate(token.start + 1 + escape.start(), token.start + 1 + escape.end())
            raise TemplateError("a backslash escapes only a quote or a backslash", span, hint="write \\\\ for one")

        return re.sub(rf"(?s)\\.|{token.text[0] * 2}", unescaped, token.text[1:-1])


def _number(text: str, span: Span) -> int | float:
    digits = text.rstrip("Ll")
    if not digits.isdigit():
        return float(text)
    digits = digits.lstrip("0") or "0"
    if len(digits) > len(str(INT_MAX)) or int(digits) > INT_MAX:
        raise TemplateError("the number does not fit in 64 bits", span)
    return int(digits)
