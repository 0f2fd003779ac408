"""Pieces of Jinja source, and the quoting that keeps a job's text from being read as code."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, count
from math import gcd

_SPECIAL = re.compile(r"\{(?=[{%#]|\Z)|\r|\n\Z")
_SHORT_GAP = 12  # this much text between two fields of one time goes inside a single strftime
_SHORTHANDS = {"%Y-%m-%d": "ds", "%Y%m%d": "ds_nodash"}
_MARK = re.compile("\ud800[0-9]*\ud801")  # no valid text holds a lone surrogate
LOOP = "\ud800\ud801"  # the mark of a loop's variable
RUN = "logical_date"


class Level(IntEnum):
    """How tightly an expression binds."""

    CHOICE = 0
    LOGIC = 1
    COMPARISON = 2
    SUM = 3
    PRODUCT = 4
    FILTER = 5
    ATOM = 6


@dataclass(frozen=True)
class Code:
    """An expression, and the Python type of its value."""

    source: str
    type: type = int
    level: Level = Level.ATOM

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class Stamp:
    """A time, written by a strftime pattern."""

    time: str
    pattern: str


@dataclass(frozen=True)
class Markup:
    """Finished template source, which may hold statements."""

    source: str


Piece = str | Code | Stamp | Markup


def operand(code: Code, level: Level) -> str:
    """Its source, in brackets if it binds less tightly than `level`."""
    return code.source if code.level >= level else f"({code})"


@dataclass(frozen=True)
class Sum:
    """An integer: a constant, plus expressions that each have a factor. What cancels out is never written."""

    terms: tuple[tuple[Code, int], ...] = ()
    constant: int = 0

    @classmethod
    def of(cls, code: Code) -> Sum:
        return cls(((code, 1),))

    def __add__(self, other: Sum | int) -> Sum:
        if isinstance(other, int):
            return Sum(self.terms, self.constant + other)
        factors = Counter(dict(self.terms))
        factors.update(dict(other.terms))
        return Sum(tuple(term for term in factors.items() if term[1]), self.constant + other.constant)

    def __sub__(self, other: Sum | int) -> Sum:
        return self + other * -1

    def __mul__(self, number: int) -> Sum:
        return Sum(tuple((code, factor * number) for code, factor in self.terms if number), self.constant * number)

    def divided(self, divisor: int) -> Sum | None:
        """The floored quotient, if the divisor goes into every factor."""
        if any(factor % divisor for _, factor in self.terms):
            return None
        return Sum(tuple((code, factor // divisor) for code, factor in self.terms), self.constant // divisor)

    def floor_division(self, divisor: int) -> Code:
        common = gcd(divisor, *(factor for _, factor in self.terms))
        dividend = self.divided(common) or self
        return Code(f"{operand(dividend.code, Level.PRODUCT)} // {divisor // common}", int, Level.PRODUCT)

    @property
    def code(self) -> Code:
        if len(self.terms) == 1 and self.terms[0][1] == 1 and not self.constant:
            return self.terms[0][0]
        parts = [(operand(code, Level.FILTER) + f" * {abs(n)}" * (abs(n) > 1), n) for code, n in self.terms]
        parts += [(str(abs(self.constant)), self.constant)] if self.constant or not parts else []
        source = "".join(f" {'-' if sign < 0 else '+'} {text}" for text, sign in parts)
        source = "-" * (parts[0][1] < 0) + source[3:]
        return Code(source, int, Level.ATOM if source.isdigit() else Level.SUM if len(parts) > 1 else Level.PRODUCT)

    def __str__(self) -> str:
        return self.code.source


class NamePool:
    """Hands out each name once, and numbers it after that."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def take(self, wanted: str) -> str:
        numbered = (f"{wanted}_{number}" for number in count(2))
        name = next(name for name in chain([wanted], numbered) if name not in self._taken)
        self._taken.add(name)
        return name


class Prelude:
    """The `set` statements of a template. Until it is written, a mark stands for the name of each."""

    def __init__(self) -> None:
        self._marks: dict[Code, tuple[str, str]] = {}  # each expression's mark, and the name that it should get
        self._names = NamePool()

    def name(self, wanted: str, code: Code) -> str:
        if code.source.isidentifier() or _MARK.fullmatch(code.source):
            return code.source
        return self._marks.setdefault(code, (f"\ud800{len(self._marks)}\ud801", wanted))[0]

    def write(self, body: str, *, is_loop: bool = False) -> str:
        """Puts in the statements that the body needs. A loop's body gets only those that change on each turn."""
        changing = {LOOP}
        for code, (mark, _) in self._marks.items():
            if not is_loop or not changing.isdisjoint(_MARK.findall(code.source)):
                changing.add(mark)
        kept = []
        for code, (mark, wanted) in reversed(self._marks.items()):
            uses = body.count(mark) if mark in changing else 0
            if uses == 1 and code.level is Level.ATOM:
                body = body.replace(mark, code.source)
            elif uses:
                body = f"{{% set {mark} = {code} %}}{body}"
                kept.append((mark, wanted))
        names = {LOOP: "i"} | {mark: self._names.take(wanted) for mark, wanted in reversed(kept)}
        return _MARK.sub(lambda mark: names.get(mark[0], mark[0]), body)


def quote(text: str) -> str:
    """The template that gives exactly this text, whatever follows it."""
    return _SPECIAL.sub(lambda special: f"{{{{ {special[0]!r} }}}}", text)


def merge(pieces: Iterable[Piece]) -> list[Piece]:
    """Joins neighbouring texts, and neighbouring fields of one time."""
    merged: list[Piece] = []
    for piece in filter(None, pieces):
        match merged[-2:], piece:
            case [*_, str(text)], str():
                merged[-1] = text + piece
            case [*_, Stamp(time, pattern)], Stamp() if time == piece.time:
                merged[-1] = Stamp(time, pattern + piece.pattern)
            case [Stamp(time, pattern), str(gap)], Stamp() if time == piece.time and _fits_in_pattern(gap):
                merged[-2:] = [Stamp(time, pattern + gap.replace("%", "%%") + piece.pattern)]
            case _:
                merged.append(piece)
    return merged


def _fits_in_pattern(text: str) -> bool:
    return len(text) <= _SHORT_GAP and text.isascii() and text.isprintable()


def expression(piece: str | Code | Stamp) -> Code:
    if not isinstance(piece, Stamp):
        return Code(repr(piece), str) if isinstance(piece, str) else piece
    if piece.time == RUN and piece.pattern in _SHORTHANDS:
        return Code(_SHORTHANDS[piece.pattern], str)
    return Code(f"{piece.time}.strftime({piece.pattern!r})", str)


def template(pieces: Iterable[Piece]) -> str:
    def write(piece: Piece) -> str:
        if isinstance(piece, str):
            return quote(piece)
        return piece.source if isinstance(piece, Markup) else f"{{{{ {expression(piece)} }}}}"

    return "".join(map(write, merge(pieces)))
