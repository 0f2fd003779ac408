"""Work on the trees of texts whose pieces are partly known."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from stampmill.compiler import budget, build
from stampmill.compiler.masking import is_secret_whole
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.errors import DataError, Error, Span, TemplateError, UndefinedNameError
from stampmill.ops.table import Op
from stampmill.time.reading import BLANKS

MARK = re.compile("\ud800([0-9]+)\ud801")  # no valid text holds a lone surrogate
_EXPRESSION = re.compile(r"\$\{[^}]*+")
_SYNTAX = re.compile("[${}]")


class Marks:
    """Lets code for plain strings work on a tree: each piece that varies stands in the string as a mark."""

    def __init__(self, *, keeps_variables: bool = False) -> None:
        """With `keeps_variables`, a variable's value is a mark too, unless it may be a part of a `${name}`."""
        self._numbers: dict[Node, int] = {}
        self._keeps_variables = keeps_variables

    def string(self, text: Node) -> str:
        string = "".join(map(self._piece, text.parts))
        budget.spend(len(text.args), characters=len(string))
        return string

    def _piece(self, piece: Node | str) -> str:
        if isinstance(piece, str):
            return piece
        if piece.is_const:
            provenance = piece.provenance if self._keeps_variables else None
            if provenance is None:
                return str(piece.value)
            is_whole = bool(provenance.variables or provenance.inputs)
            if not is_whole or (_SYNTAX.search(piece.value) and not is_secret_whole(piece)):
                budget.spend(len(provenance.pieces))
                return "".join(map(self._piece, provenance.pieces or [piece.value]))
        return f"\ud800{self._numbers.setdefault(piece, len(self._numbers))}\ud801"

    def tree(self, string: str, span: Span | None = None) -> Node:
        build.check_pieces(string.count("\ud800"), span)
        nodes = list(self._numbers)
        return build.concat((nodes[int(part)] if i % 2 else part for i, part in enumerate(MARK.split(string))), span)


def with_expressions_read(constant: Node, read: Callable[[str], Node]) -> Node:
    """Applies `read` to a constant. A variable outside any `${...}` is passed by, and so keeps its origin."""
    marks = Marks(keeps_variables=True)
    string = _EXPRESSION.sub(lambda found: marks.tree(found[0]).value, marks.string(constant))
    parts = re.split("(\ud800[0-9]+\ud801)", string)
    return build.concat(marks.tree(part) if index % 2 else read(part) for index, part in enumerate(parts))


def is_never_empty(text: Node) -> bool:
    return any(
        piece.op is Op.NUMBER or (piece.op is Op.FORMAT and piece.pattern.items) or (piece.is_const and piece.value)
        for piece in text.parts
    )


def _may_be_blank_at(end: int, text: Node) -> bool:
    """Whether the first (0) or the last (-1) character could be white space."""

    def at_end(node: Node) -> Sequence[Node]:
        if node.op is not Op.CONCAT:
            return {Op.SELECT: node.args[1:], Op.JOIN_RANGE: node.args[3:]}.get(node.op, ())
        inward = node.args[:: end or 1]
        return inward[: next((i + 1 for i, piece in enumerate(inward) if is_never_empty(piece)), None)]

    for node in postorder([text], at_end):
        if node.is_const or node.op is Op.FORMAT:
            literals = [node.value] if node.is_const else node.pattern.items
            if literals and isinstance(literal := literals[end], str) and literal and literal[end] in BLANKS:
                return True
        elif node.op not in (Op.CONCAT, Op.SELECT, Op.JOIN_RANGE, Op.TRIM, Op.NUMBER, Op.FAIL):
            return True
    return False


def trim(text: Node) -> Node:
    """`build.trim`, done now where it can be: that saves an op, and leaves the pieces for the guard to see."""
    parts = list(text.parts)
    for end in (0, -1):
        if parts[end].is_const:
            parts[end] = build.stripped(parts[end], BLANKS, end)
    text = build.concat(parts)
    return build.trim(text) if _may_be_blank_at(0, text) or _may_be_blank_at(-1, text) else text


def fail_as_undefined(column: Node) -> Node:
    name = column.column.name
    hint = column.column.hint or f"give it a value with vars (-D {name}=...)"
    return build.fail(f"{name!r} is not defined", span=column.span, hint=hint, kind=UndefinedNameError)


def without_records(text: Node) -> Node:
    """The tree as it is when there are no records."""

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is not Op.COLUMN:
            return build.remake(node, args)
        if node.column.optional:
            return args[0]
        cause = f"{node.column.name!r} is listed in per_record, but here one value must serve all records"
        return build.fail(cause, span=node.span) if args else fail_as_undefined(node)

    return rewrite([text], change)[0]


def to_failure(error: Error, span: Span) -> Node:
    """An error as a node, so that it counts only in a branch that is taken."""
    if not isinstance(error, TemplateError | DataError):
        raise error.at(span)
    return build.fail(error.cause, span=error.span or span, hint=error.hint)
