"""The vendor's arithmetic: 32-bit integers, `+ - * /` and brackets, and a sign that covers all to its right."""

from __future__ import annotations

import re
from typing import NamedTuple

from stampmill.compiler import budget, build
from stampmill.compiler.budget import check_depth
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.expression import SLOT, Cursor
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.dolphinscheduler.quirks import Quirks
from stampmill.dialects.dolphinscheduler.values import Excerpt
from stampmill.errors import TemplateError, shown

_MINUTES_IN_A_DAY = 1440
DIGIT = re.compile(f"[0-9{SLOT}]")
_TOKEN = re.compile(f"{DIGIT.pattern}++|.", re.DOTALL)
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_SMALLEST, _LARGEST = -(1 << 31), (1 << 31) - 1
_ENOUGH_DIGITS = 11  # to be past 32 bits
_OFFERED = (
    "a number is made of whole numbers, + - * / and brackets, with no spaces between them; after a pattern, all from "
    "the last + or - is read as a step, so end the $[...] before text, as in $[yyyy-MM]-01 00:00"
)
_STEPS_OF_A_TOKEN = 5


class _Token(NamedTuple):
    text: str
    place: Excerpt


def read_argument(written: Excerpt, quirks: Quirks) -> Int:
    """A function's N. A cell that is all of it may have a sign."""
    written = written.stripped()
    if written.text == SLOT:
        return _in_32_bits(build.parse_int(written.slots[0], written.span), written)
    return _Reader(_tokens(written), written, quirks).read()


def read_step(written: Excerpt, quirks: Quirks) -> Int:
    """A step in minutes. After its sign, the vendor computes `1440*(A)B`, where B starts at the first `/`."""
    tokens = _tokens(number := written.cut(1))
    cut = next((index for index, token in enumerate(tokens) if token.text == "/"), len(tokens))
    day, times, opening, closing = (_Token(text, number) for text in (str(_MINUTES_IN_A_DAY), *"*()"))
    minutes = _Reader([day, times, opening, *tokens[:cut], closing, *tokens[cut:]], number, quirks).read()
    return -minutes if written.text.startswith("-") else minutes


def _tokens(written: Excerpt) -> list[_Token]:
    matches = budget.metered(_TOKEN.finditer(written.text), _STEPS_OF_A_TOKEN, written.span)
    return [_Token(match[0], written.cut(*match.span())) for match in matches]


def _in_32_bits(number: Node, written: Excerpt) -> Int:
    cause = "the number does not fit in 32 bits, and DolphinScheduler would get it wrong"
    return Int(number).unless(build.negation(Int(number).is_between(_SMALLEST, _LARGEST)), cause, written.span)


def _digits(token: _Token) -> Int:
    if SLOT not in token.text:
        return _in_32_bits(const(int(token.text.lstrip("0")[:_ENOUGH_DIGITS] or 0)), token.place)
    first, *others = token.text.split(SLOT)
    parts: list[Node | str] = [first]
    for cell, after in zip(token.place.slots, others, strict=True):
        starts_with_digit = build.has_shape(build.substring(cell, const(0), const(1)), "0")
        hint = "a cell may have a sign only where it is a function's whole N"
        refusal = build.fail("{} is not made of digits", cell, span=token.place.span, hint=hint)
        parts += [build.select(starts_with_digit, cell, refusal), after]
    return _in_32_bits(build.parse_int(build.concat(parts), token.place.span), token.place)


class _Reader(Cursor[_Token]):
    def __init__(self, tokens: list[_Token], whole: Excerpt, quirks: Quirks) -> None:
        super().__init__([*tokens, _Token("", whole)])
        self._whole, self._span, self._quirks = whole, whole.span, quirks
        self._depth = 0
        self._wide_sign: Excerpt | None = None  # the first that covers more than school arithmetic gives it

    def read(self) -> Int:
        number = self._sum(self._operand())
        if self.peek().text:
            raise self._unexpected()
        build.unless_failing(number.node)
        if self._wide_sign:
            self._quirks.note_sign(self._whole, self._wide_sign)
        return number

    def _sum(self, first: Int) -> Int:
        total = self._product(first)
        while self.peek().text in ("+", "-"):
            total = self._apply(self.take().text, total, self._product(self._operand()))
        return total

    def _product(self, product: Int) -> Int:
        while self.peek().text in ("*", "/"):
            product = self._apply(self.take().text, product, self._operand())
        return product

    def _apply(self, operator: str, left: Int, right: Int) -> Int:
        return _in_32_bits(build.arith(_OPERATORS[operator], left.node, right.node, self._span), self._whole)

    def _operand(self) -> Int:
        if DIGIT.match(self.peek().text):
            return _digits(self.take())
        if self.peek().text not in ("(", "+", "-"):
            raise self._unexpected()
        self._depth += 1
        check_depth(self._depth, "the number", self._span)
        number = self._bracketed() if self.peek().text == "(" else self._signed()
        self._depth -= 1
        return number

    def _bracketed(self) -> Int:
        self.take()
        number = self._sum(self._operand())
        if not self.accept(")"):
            raise self._unexpected()
        return number

    def _signed(self) -> Int:
        before = self.peek(-1).text if self._index else "("
        sign = self.take()
        if self.peek().text in ("+", "-"):
            raise TemplateError("a number cannot have two signs", self.peek().place.span, hint="keep one of them")
        first = self._operand()
        operand_end = self._index
        product = self._product(first)
        product_end = self._index
        total = self._sum(product)
        changes_terms = self._index > product_end and (sign.text == "-" or before not in "(+")
        if changes_terms or (before == "/" and product_end > operand_end):
            end = self._tokens[operand_end - 1].place.end
            self._wide_sign = self._wide_sign or Excerpt(sign.place.value, sign.place.start, end)
        return self._apply(sign.text, Int.of(0), total)

    def _unexpected(self) -> TemplateError:
        text, place = self.peek()
        if not text or text == ")":
            return TemplateError("the number lacks an operand, or its brackets do not match", place.span, hint=_OFFERED)
        hint = "write a part of a day with /, as in 36/24" if text == "." else _OFFERED
        what = "a number" if DIGIT.match(text) else shown(text)
        return TemplateError(f"{what} cannot stand at this place in a number", place.span, hint=hint)
