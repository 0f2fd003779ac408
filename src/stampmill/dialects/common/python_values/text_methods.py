"""The methods of text that take more than one op."""

from __future__ import annotations

import json
import string
from collections.abc import Callable

from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, sequences
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.common.python_values.mappings import JsonList, Reading, iterated
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.sequences import Items
from stampmill.errors import DataError, Span, TemplateError
from stampmill.ops.strings import Align
from stampmill.ops.text import Escapes

_MOST_CUTS = 4  # a split at up to so many places is compiled cut by cut
_UNRESERVED = string.ascii_letters + string.digits + "_.-~"


def constant_text(text: Node, what: str, span: Span, hint: str = "write it in quotes") -> str:
    if not text.is_const or text.value is None:
        raise TemplateError(f"{what} must be the same in every row", span, hint=hint)
    return str(text.value)


def has_edge(test: Callable[[Node, Node], Node], text: Node, span: Span, edge: Value) -> Node:
    choices = edge if isinstance(edge, Items) and edge.is_tuple else Items((edge,))
    return choices.any(lambda each: test(text, model.text(each, span)), span)


def without_edge(is_suffix: bool, text: Node, span: Span, edge: Node) -> Node:
    size = choose((texts.ends_with if is_suffix else texts.starts_with)(text, edge), Int(build.length(edge)), 0)
    if is_suffix:
        return build.substring(text, const(0), (Int(build.length(text)) - size).node)
    return build.substring(text, size.node, const(1 << 62))


def partition(from_end: bool, text: Node, span: Span, sep: Node) -> Items:
    found = Int(build.find(text, sep, last=from_end))
    found = found.unless(build.compare("eq", sep, build.EMPTY), "the separator to split at is empty", span)
    is_found, outside = found.compare("ge", 0), 0 if from_end else 1 << 62
    start, end = choose(is_found, found, outside), choose(is_found, found + Int(build.length(sep)), outside)
    cuts = (const(0), start.node), (start.node, end.node), (end.node, const(1 << 62))
    return Items(tuple(build.substring(text, *cut) for cut in cuts), is_tuple=True)


def _parts(from_end: bool, text: str, most: int, sep: str | None = None) -> str:
    if sep == "":
        raise DataError("the separator to split at is empty")
    return json.dumps(text.rsplit(sep, most) if from_end else text.split(sep, most))


def split(from_end: bool, text: Node, span: Span, sep: Node | None = None, maxsplit: Node | None = None) -> Value:
    most = Int(maxsplit or const(-1))
    may_overlap = from_end and sep and not (sep.is_const and len(set(sep.value)) == len(sep.value))
    if most.known is not None and most.known < 0 and not may_overlap:
        return sequences.split(text, sep, span)
    if sep is None or most.known is None or not 0 <= most.known <= _MOST_CUTS:
        return JsonList(
            build.call(_parts, const(from_end), text, most.node, *filter(None, [sep]), span=span), Reading()
        )
    return _cut(from_end, text, sep, most.known, (), span)


def _cut(from_end: bool, rest: Node, sep: Node, most: int, done: tuple[Value, ...], span: Span) -> Value:
    parts = Items((rest, *done[::-1]) if from_end else (*done, rest))
    if not most:
        return parts
    part, found, further = (model.text(each, span) for each in partition(from_end, rest, span, sep).items)
    part, further = (further, part) if from_end else (part, further)
    more = _cut(from_end, further, sep, most - 1, (*done, part), span)
    return model.choose(build.compare("ne", found, build.EMPTY), more, parts)


def join(separator: Node, span: Span, iterable: Value) -> Node:
    return iterated(iterable, span).joined(separator, span, model.text)


def count(text: Node, span: Span, sub: Node) -> Node:
    found = Int(texts.part_count(text, sub, span)) - 1
    return choose(build.compare("eq", sub, build.EMPTY), Int(build.length(text)) + 1, found).node


def justify(align: Align, text: Node, span: Span, width: Node, fillchar: Node | None = None) -> Node:
    if len(fill := constant_text(fillchar, "the fill", span) if fillchar else " ") != 1:
        raise TemplateError("the fill must be one character", span)
    return texts.pad(text, width, fill, align, span)


def quote(span: Span, string: Node, safe: Node | None = None) -> Node:
    """That of `urllib.parse`."""
    kept = (_UNRESERVED + (constant_text(safe, "safe", span) if safe else "/")).encode("ascii", "ignore")
    escapes = Escapes("quote", tuple((byte, f"%{byte:02X}") for byte in range(256) if byte not in kept))
    return build.escape(string, escapes, span)
