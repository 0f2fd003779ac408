"""Pieces of Jinja source, and the quoting that keeps a job's text from being read as code."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, count

_SPECIAL = re.compile(r"\{(?=[{%#]|\Z)|\r|\n\Z")
_SHORT_GAP = 12  # this much text between two fields of one time goes inside a single strftime
_SHORTHANDS = {"%Y-%m-%d": "ds", "%Y%m%d": "ds_nodash"}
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


Number = int | Code
Piece = str | Code | Stamp | Markup


def operand(value: bool | int | float | str | Code | None, level: Level = Level.CHOICE) -> str:
    """The source of a value, in brackets if it binds less tightly than `level`."""
    if isinstance(value, Code):
        return value.source if value.level >= level else f"({value})"
    return f"({value!r})" if level >= Level.FILTER and repr(value).startswith("-") else repr(value)


def negate(number: Number) -> Number:
    if isinstance(number, int):
        return -number
    if re.fullmatch(r"-\w+", number.source):
        return Code(number.source[1:], number.type)
    return Code(f"-{operand(number, Level.ATOM)}", number.type, Level.PRODUCT)


def plus(left: Number, right: Number) -> Number:
    if isinstance(left, int):
        if isinstance(right, int):
            return left + right
        left, right = right, left
    if isinstance(right, int):
        sign = "-" if right < 0 else "+"
        return Code(f"{operand(left, Level.SUM)} {sign} {abs(right)}", int, Level.SUM) if right else left
    return Code(f"{operand(left, Level.SUM)} + {operand(right, Level.SUM)}", int, Level.SUM)


def minus(left: Number, right: Number) -> Number:
    if isinstance(right, int):
        return plus(left, -right)
    return Code(f"{operand(left, Level.SUM)} - {operand(right, Level.PRODUCT)}", int, Level.SUM)


def times(number: Number, factor: int) -> Number:
    if isinstance(number, int):
        return number * factor
    return number if factor == 1 else Code(f"{operand(number, Level.PRODUCT)} * {factor}", int, Level.PRODUCT)


def floor_divide(number: Number, divisor: int) -> Number:
    if isinstance(number, int):
        return number // divisor
    return number if divisor == 1 else Code(f"{operand(number, Level.PRODUCT)} // {divisor}", int, Level.PRODUCT)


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
    """The `set` statements that an expression needs before it. Equal expressions share one name."""

    def __init__(self, outer: Prelude | None = None) -> None:
        self.source = ""
        self._names: dict[str, str] = dict(outer._names) if outer else {}
        self._taken: NamePool = outer._taken if outer else NamePool()

    def name(self, wanted: str, expression: str) -> str:
        if expression.isidentifier():
            return expression
        if expression not in self._names:
            self._names[expression] = self._taken.take(wanted)
            self.source += f"{{% set {self._names[expression]} = {expression} %}}"
        return self._names[expression]

    def number(self, wanted: str, number: Number) -> Number:
        return number if isinstance(number, int) else Code(self.name(wanted, number.source))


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


def format_call(stamp: Stamp) -> Code:
    if stamp.time == RUN and stamp.pattern in _SHORTHANDS:
        return Code(_SHORTHANDS[stamp.pattern], str)
    return Code(f"{stamp.time}.strftime({stamp.pattern!r})", str)


def template(pieces: Iterable[Piece]) -> str:
    def write(piece: Piece) -> str:
        if isinstance(piece, str):
            return quote(piece)
        if isinstance(piece, Markup):
            return piece.source
        return f"{{{{ {format_call(piece) if isinstance(piece, Stamp) else piece} }}}}"

    return "".join(map(write, merge(pieces)))
