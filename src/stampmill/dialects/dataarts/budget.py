"""Bounds the work of compiling, which parameters that repeat one another can multiply."""

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.errors import LimitError, Span

_MOST_CHARACTERS = 8 * limits.EXPANSION_BYTES


class Budget:
    def __init__(self) -> None:
        self._characters = 0
        self._pieces = 0

    def next_job(self) -> None:
        """The jobs of an export share their text, which stays in memory, and not their pieces."""
        self._pieces = 0

    def spend(self, span: Span | None, *, characters: int = 0, pieces: int = 0) -> None:
        self._characters += characters
        self._pieces += pieces
        build.check_pieces(self._pieces, span)
        if self._characters > _MOST_CHARACTERS:
            cause = f"the values together are longer than the limit of {_MOST_CHARACTERS >> 20} MiB"
            raise LimitError(cause, span)

    def spend_on(self, node: Node, span: Span) -> Node:
        parts = node.args if node.op == "concat" else (node,)
        characters = sum(len(part.value) for part in parts if part.is_const and isinstance(part.value, str | list))
        self.spend(span, characters=characters, pieces=len(parts))
        return node
