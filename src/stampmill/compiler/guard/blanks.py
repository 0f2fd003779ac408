"""Finds a placeholder that is blank in every row and empties a segment, as in `/d/{{ db | default('') }}/`.

Such a placeholder folds away, so the guard finds no trace of it in the tree. Its place is read from the source instead.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from stampmill.compiler.guard import places
from stampmill.compiler.guard.paths import path_around
from stampmill.compiler.guard.places import COMMENT, PLACEHOLDER
from stampmill.compiler.guard.rules import EMPTY_SEGMENT, OPTIONAL_SEGMENT_HINT
from stampmill.compiler.guard.samples import UNKNOWN
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node
from stampmill.errors import Span, TemplateError

_LITERAL = re.compile(r"""'[^']*+'|"[^"]*+\"""")
_NAME = re.compile(r"[^\W\d]\w*+")
_SEPARATOR = re.compile(r"[/\\,;*]")
_STATEMENT = re.compile(r"\{%[^{}]*+\}")


def refuse_blank_placeholders(parsed: Parsed, bound: Mapping[Node, Node]) -> None:
    """`bound` has what each node of the tree became for the records at hand."""
    texts = {span: bound.get(text, text) for span, text in parsed.placeholders}
    blank = {span for span, text in texts.items() if text.is_const and not str(text.value).strip()}
    blank = {span for span in blank if _stands_for_a_value(span.text, parsed.trusted)}
    if not blank:
        return
    spans = sorted(texts, key=lambda span: span.start)
    suspects = (span for span in spans if span in blank)
    for span, place in zip(suspects, places.places(_sample(spans, blank), places.ANY_LANGUAGE), strict=False):
        if COMMENT not in place.contexts and (path := path_around(place)) and path.is_lost_without_a_value:
            raise TemplateError(EMPTY_SEGMENT, span, hint=OPTIONAL_SEGMENT_HINT)


def _stands_for_a_value(placeholder: str, trusted: frozenset[str]) -> bool:
    """One that writes its own slash or separator is meant to be left out at times."""
    words = set(_NAME.findall(placeholder))
    has_a_name = _NAME.search(_LITERAL.sub("", placeholder))
    has_a_separator = any(map(_SEPARATOR.search, _LITERAL.findall(placeholder)))
    is_trusted = any(words.issuperset(_NAME.findall(name)) for name in trusted)
    return bool(has_a_name) and not has_a_separator and not is_trusted


def _sample(spans: list[Span], blank: set[Span]) -> str:
    source = spans[0].source.text.replace(PLACEHOLDER, UNKNOWN)
    pieces, position = [], 0
    for span in spans:
        pieces += [source[position : span.start], PLACEHOLDER if span in blank else UNKNOWN]
        position = span.end
    return _STATEMENT.sub(UNKNOWN, "".join([*pieces, source[position:]]))
