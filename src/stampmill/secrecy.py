"""Keeps secrets out of what `check` and `explain` print, which ends up in logs.

A job's templates are masked when they are read. A lone template is not, since its text is the product.
"""

from __future__ import annotations

import re

from stampmill.compiler.parsed import Hole, Parsed
from stampmill.compiler.tree import Node, postorder
from stampmill.errors import MASK, Span, is_secret

_REACH = 4096  # how far before a stretch of text the word that makes it a password may stand
_WORD = re.compile(r"[\w.-]++")
_SETTING = re.compile(r"""(?<![\w.-])([\w.-]++)["']?(?:[ \t]*+[=:]|[ \t])(?![= \t'"]*+\*{3})""")
_LOGIN = re.compile(
    r"(?:://[^\s/:@]*+:|jdbc:oracle:\w++:[^\s/:@]++/)(?!\*{3}|\d++/)[^\s/@]*+@|identified\s++by\b", re.IGNORECASE
)


def spells_a_secret(text: str) -> bool:
    """Whether a password may be written out in the text: after its name, or in a URL."""
    return bool(_LOGIN.search(text)) or any(is_secret(name) for name in set(_SETTING.findall(text)))


def _is_near_a_secret(span: Span) -> bool:
    text = span.source.text
    start = max(text.rfind("\n", 0, span.start) + 1, span.start - _REACH)
    return span.source.secret or spells_a_secret(text[start : span.end + _REACH].partition("\n")[0])


def excerpt(span: Span) -> list[str]:
    """The source line and an underline, unless the line may hold a password."""
    return [] if _is_near_a_secret(span) else span.excerpt()


class Secrets:
    """What may be shown of one template."""

    def __init__(self, parsed: Parsed) -> None:
        self._names = _secret_variables(parsed)
        nodes = postorder([parsed.tree])
        self.are_held = (
            bool(self._names)
            or any(map(_is_secret_column, nodes))
            or any(node.is_const and isinstance(node.value, str) and spells_a_secret(node.value) for node in nodes)
            or any(hole.span.source.secret for hole in parsed.holes)
        )

    def shown(self, text: str) -> str:
        """Of an expansion, in which there is no telling where a secret went."""
        return MASK if self.are_held or spells_a_secret(text) else text

    def hides(self, hole: Hole) -> bool:
        nodes = postorder([hole.text])
        if any(map(_is_secret_column, nodes)) or not self._names.isdisjoint(_WORD.findall(hole.span.text.casefold())):
            return True
        has_own_text = any(node.op == "column" or (node.is_const and isinstance(node.value, str)) for node in nodes)
        return has_own_text and _is_near_a_secret(hole.span)


def _is_secret_column(node: Node) -> bool:
    return node.op == "column" and is_secret(node.attribute.name)


def _secret_variables(parsed: Parsed) -> set[str]:
    """Those whose values are masked or spell a secret, and those whose values name one of these. In lower case."""
    users: dict[str, list[str]] = {}
    pending = []
    for name, value, *_ in parsed.origins:
        if MASK in value or spells_a_secret(value):
            pending.append(name.casefold())
        for word in _WORD.findall(value.casefold()):
            users.setdefault(word, []).append(name.casefold())
    for name in pending:
        pending += users.pop(name, ())
    return set(pending)
