"""JSP EL's grammar, and the `${...}` in a text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.syntax import Chain, Conditional, Syntax, children
from stampmill.dialects.common.expression import Grammar, Precedence, parse_placeholder
from stampmill.errors import Source, Span

GRAMMAR = Grammar(
    levels=(
        Precedence({"||": "or", "or": "or"}),
        Precedence({"&&": "and", "and": "and"}),
        Precedence({"==": "eq", "!=": "ne", "eq": "eq", "ne": "ne"}),
        Precedence({"<": "lt", ">": "gt", "<=": "le", ">=": "ge", "lt": "lt", "gt": "gt", "le": "le", "ge": "ge"}),
        Precedence({"+": "add", "-": "sub"}),
        Precedence({"*": "mul", "/": "div", "div": "div", "%": "rem", "mod": "rem"}),
    ),
    prefix_operators={"-": "minus", "!": "not", "not": "not", "empty": "empty"},
    number=r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?",
    function_prefixes=frozenset(["coord", "wf", "bundle", "fs", "hadoop", "hcat"]),
    refused={"+=": "join texts with concat(a, b)", "=": "compare with ==", "->": "EL 3 is not supported"},
)
_OPENER = re.compile(r"\\?\$\{")


class ElExpression(NamedTuple):
    syntax: Syntax
    span: Span  # from `${` to `}`


def split(source: Source) -> Iterator[str | ElExpression]:
    """The literal texts and the expressions, in order."""
    position = count = 0
    while opener := _OPENER.search(source.text, position):
        if opener.start() > position:
            yield source.text[position : opener.start()]
        count += 1
        build.check_pieces(count, source.span(*opener.span()))
        if opener[0] == "${":
            syntax, position = parse_placeholder(source.text, opener.start(), GRAMMAR, source.span)
            yield ElExpression(syntax, source.span(opener.start(), position))
        else:
            position = opener.end()
            yield "${"
    if position < len(source.text):
        yield source.text[position:]


def expressions_in(source: Source) -> list[ElExpression]:
    return [part for part in split(source) if isinstance(part, ElExpression)]


def walk(root: Syntax) -> Iterator[tuple[Syntax, bool]]:
    """Each node, and whether `?:`, `&&` or `||` may skip it."""
    pending = [(root, False)]
    while pending:
        node, is_skippable = pending.pop()
        yield node, is_skippable
        is_lazy = isinstance(node, Conditional) or (isinstance(node, Chain) and node.operators[0].name in ("and", "or"))
        inside = [(child, is_skippable or (is_lazy and index > 0)) for index, child in enumerate(children(node))]
        pending += reversed(inside)
