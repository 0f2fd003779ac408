"""What a register can hold.

Besides a value of its type, it can hold None (a null that the language made), MISSING (a null cell) or a Failure.
These flow through ops like values, so a failure counts only if it reaches an output: a branch that is not chosen
cannot fail a row.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Any, Final, get_args, get_type_hints

from stampmill import limits
from stampmill.errors import DataError, Error, LimitError, Span
from stampmill.frozen import frozen
from stampmill.ops.shortcuts import Shortcut
from stampmill.time.zones import Zone

INT_MIN, INT_MAX = -(1 << 63), (1 << 63) - 1


class Type(Enum):
    BOOL = "bool"
    INT = "int"
    DOUBLE = "double"
    TEXT = "text"
    INSTANT = "instant"  # an int of epoch milliseconds
    ZONE = "zone"
    OBJECT = "object"  # a list or a map, which only calls look into
    ANY = "any"  # one of the above, tagged row by row

    __hash__ = object.__hash__  # Enum's own is Python code, and each call hashes its schema


@frozen(slots=True)
class Instant:
    """An instant as `any` holds it, so that it is not taken for an integer."""

    epoch: int


class Missing(Enum):
    CELL = "missing"


MISSING: Final = Missing.CELL


@frozen(slots=True)
class Failure:
    error: Error
    register: int = -1  # where it arose, once an engine knows


@frozen(slots=True)
class Function:
    """A rare function with one Python implementation, which either engine reaches through the op `call`.

    `run` must be pure, must pickle, and reports bad input by raising `Error`. It is not called for a null argument,
    unless it `takes_null` (the language's) or `takes_missing` (null cells too); it then receives None.
    """

    name: str
    run: Callable[..., Any]
    result: Type
    takes_null: bool = False
    takes_missing: bool = False
    gives_null: bool = False
    shortcut: Shortcut | None = None  # for a function that takes no null

    @staticmethod
    @cache
    def of(run: Callable[..., Any]) -> Function:
        """Reads the rest from the annotations, in which `| None` says that it takes or gives the language's null."""
        hints = get_type_hints(run)
        returned = get_args(hint) if isinstance(hint := hints.pop("return"), UnionType) else (hint,)
        result = Type.ANY if Any in returned else _TYPE_OF_CLASS.get(returned[0], Type.OBJECT)
        takes_null = any(isinstance(hint, UnionType) and NoneType in get_args(hint) for hint in hints.values())
        gives_null = NoneType in returned or result is Type.ANY
        return Function(run.__name__.lstrip("_"), run, result, takes_null, gives_null=gives_null)

    def __str__(self) -> str:
        return self.name


@frozen()
class Constants:
    """Keys to search or values to pick from. Among keys, None equals nothing."""

    values: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{len(self.values):,} constants"

    @cached_property
    def positions(self) -> dict[Any, int]:
        return {key: position for position, key in reversed(list(enumerate(self.values)))}

    def pick(self, position: int) -> Any:
        """A position outside gives the first, which is harmless in a branch that is not chosen."""
        return self.values[position if 0 <= position < len(self.values) else 0]


_TYPE_OF_CLASS = {
    bool: Type.BOOL,
    int: Type.INT,
    float: Type.DOUBLE,
    str: Type.TEXT,
    Instant: Type.INSTANT,
    Zone: Type.ZONE,
}


def type_of(value: object) -> Type:
    """The tag of a value in `any`."""
    return _TYPE_OF_CLASS.get(type(value), Type.OBJECT)


def too_long() -> LimitError:
    return LimitError(f"the expanded text is longer than the limit of {limits.EXPANSION_BYTES >> 20} MiB")


def check_length(length: int, span: Span | None = None) -> None:
    if length > limits.EXPANSION_BYTES:
        raise too_long().at(span)


def is_too_long(text: str) -> bool:
    return len(text) * 4 > limits.EXPANSION_BYTES and len(text.encode()) > limits.EXPANSION_BYTES


def checked_size(text: str) -> str:
    if is_too_long(text):
        raise too_long()
    return text


def checked_text(text: str) -> str:
    """Text from outside: UTF-8, and so Arrow, cannot hold a lone surrogate."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise DataError(f"the text is not valid Unicode: it holds {text[error.start]!a}") from None
    return checked_size(text)


def checked_int(value: int) -> int:
    if not INT_MIN <= value <= INT_MAX:
        raise DataError("the number does not fit in 64 bits")
    return value
