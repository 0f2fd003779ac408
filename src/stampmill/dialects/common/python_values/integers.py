"""Arithmetic on integer nodes that reads as arithmetic, for the calendar's formulas."""

from __future__ import annotations

from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.errors import Span
from stampmill.frozen import frozen
from stampmill.ops.values import Type


@frozen(slots=True)
class Int:
    """An integer node. Adding 0 and multiplying by 0 or 1 add no op."""

    node: Node
    span: Span | None = None

    @staticmethod
    def of(value: Int | int) -> Int:
        return value if isinstance(value, Int) else Int(build.const(value))

    @property
    def known(self) -> int | None:
        return self.node.value if self.node.is_const else None

    def _with(self, operator: str, other: Int | int) -> Int:
        span = self.span or Int.of(other).span
        return Int(build.arith(operator, self.node, Int.of(other).node, span), span)

    def __add__(self, other: Int | int) -> Int:
        other = Int.of(other)
        return self if other.known == 0 else other if self.known == 0 else self._with("add", other)

    def __sub__(self, other: Int | int) -> Int:
        return self if Int.of(other).known == 0 else self._with("sub", other)

    def __neg__(self) -> Int:
        return Int.of(0)._with("sub", self)

    def __mul__(self, other: Int | int) -> Int:
        if self.known == 0 and isinstance(other, int):
            return self
        return self if Int.of(other).known == 1 else self._with("mul", other)

    def __floordiv__(self, other: Int | int) -> Int:
        return self if Int.of(other).known == 1 else self._with("floor_div", other)

    def __mod__(self, other: Int | int) -> Int:
        return self._with("floor_mod", other)

    def at_least(self, other: Int | int) -> Int:
        return self._with("max", other)

    def at_most(self, other: Int | int) -> Int:
        return self._with("min", other)

    def compare(self, name: str, other: Int | int) -> Node:
        return build.compare(name, self.node, Int.of(other).node)

    def is_between(self, low: Int | int, high: Int | int) -> Node:
        return build.both(self.compare("ge", low), self.compare("le", high))

    def unless(self, is_wrong: Node, cause: str, span: Span | None, hint: str | None = None) -> Int:
        """Fails the rows where `is_wrong`. A `{}` in `cause` shows the number."""
        failure = build.fail(cause, *[self.node] * cause.count("{}"), type=Type.INT, span=span, hint=hint)
        return Int(build.select(is_wrong, failure, self.node), self.span)


def choose(condition: Node, chosen: Int | int, other: Int | int) -> Int:
    return Int(build.select(condition, Int.of(chosen).node, Int.of(other).node))
