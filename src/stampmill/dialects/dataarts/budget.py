"""Bounds the work of compiling, which parameters that repeat one another can multiply."""

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.errors import LimitError, Span

_MOST_CHARACTERS = 8 * limits.EXPANSION_BYTES
_PIECE_SIZE = 200  # about the bytes that a node takes


class Budget:
    def __init__(self) -> None:
        self._characters = 0
        self._pieces = 0

    def next_job(self) -> None:
        """Each job of an export has its own count of pieces, but all stay in memory together."""
        self._pieces = 0

    def spend(self, span: Span | None, *, characters: int = 0, pieces: int = 0, visits: int = 0) -> None:
        """`visits` are to pieces that were counted when they were made."""
        self._characters += characters + (pieces + visits) * _PIECE_SIZE
        self._pieces += pieces
        build.check_pieces(self._pieces, span)
        if self._characters > _MOST_CHARACTERS:
            cause = f"the values together take more than the limit of {_MOST_CHARACTERS >> 20} MiB"
            raise LimitError(cause, span)

    def spend_on(self, node: Node, span: Span) -> Node:
        parts = node.args if node.op == "concat" else (node,)
        characters = sum(len(part.value) for part in parts if part.is_const and isinstance(part.value, str | list))
        self.spend(span, characters=characters, pieces=len(parts))
        return node
