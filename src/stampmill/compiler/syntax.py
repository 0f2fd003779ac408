"""An expression as its author wrote it: a tree with no types, in which nothing is folded.

Runs of operators, of postfixes and of `?:` are flat, so their length adds no depth. Walk one with `tree.rewrite`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stampmill.errors import Span


@dataclass(frozen=True, slots=True, eq=False)
class Literal:
    value: bool | int | float | str | None
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Spliced:
    """A string, or else a run of digits, with slots in its `text`. They are the first from `position` on."""

    text: str
    is_string: bool
    position: int
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Name:
    name: str
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class FunctionCall:
    """`f(...)`, or `prefix:f(...)`, whose name is then "prefix:f"."""

    name: str
    arguments: tuple[Syntax, ...]
    span: Span
    name_span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Unary:
    operator: str
    operand: Syntax
    span: Span


class Operator(NamedTuple):
    name: str
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Chain:
    """Operands with operators of one level between them, to be applied from the left."""

    operands: tuple[Syntax, ...]
    operators: tuple[Operator, ...]
    span: Span


class Access(NamedTuple):
    """`.name` (kind "member"), `.name(arguments)` ("method") or `[argument]` ("index", with no name)."""

    kind: str
    name: str
    arguments: tuple[Syntax, ...]
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Postfix:
    target: Syntax
    steps: tuple[Access, ...]
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Conditional:
    """`c1 ? v1 : c2 ? v2 : otherwise`, with a (condition, value) for each `?`."""

    cases: tuple[tuple[Syntax, Syntax], ...]
    otherwise: Syntax
    span: Span


Syntax = Literal | Spliced | Name | FunctionCall | Unary | Chain | Postfix | Conditional


def children(node: Syntax) -> Sequence[Syntax]:
    """The expressions directly inside a node, in the order of the text."""
    match node:
        case FunctionCall():
            return node.arguments
        case Unary():
            return (node.operand,)
        case Chain():
            return node.operands
        case Postfix():
            return (node.target, *(argument for step in node.steps for argument in step.arguments))
        case Conditional():
            return (*(part for case in node.cases for part in case), node.otherwise)
    return ()
