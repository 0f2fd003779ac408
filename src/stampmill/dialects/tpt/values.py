"""A job variable's value, from a script, from Python or from a column, and how it is written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import build, guard
from stampmill.compiler.guard import places
from stampmill.compiler.schema import Kind
from stampmill.compiler.tree import Node
from stampmill.dialects.common.settings import as_text
from stampmill.errors import DataError, LimitError, UsageError
from stampmill.ops.text import Escapes
from stampmill.ops.values import Type

INTEGER = re.compile(r"[-+]?[0-9]+")
# Doubling protects the TPT string and not the SQL inside it, which the guard judges first.
_IN_STRING = guard.HostLanguage((places.SQL,), escapes=Escapes.of("tpt", {"'": "''"}))


class TptValue(NamedTuple):
    kind: str  # string, integer, word, array; `nested` for a column of lists or maps; `unknown` until the job runs
    written: Node
    content: Node = build.EMPTY  # what it gives a chain


UNKNOWN = TptValue("unknown", build.EMPTY)


def string(content: Node) -> TptValue:
    inside = _with_quotes_doubled(content) if content.is_const else guard.guarded(content, _IN_STRING)
    return TptValue("string", build.concat(["'", inside, "'"]), content)


def _with_quotes_doubled(text: Node) -> Node:
    if "'" not in text.value:
        return text
    if not (text.provenance and text.provenance.pieces):
        return build.const(text.value.replace("'", "''"))
    pieces = text.provenance.pieces
    return build.concat(one.replace("'", "''") if isinstance(one, str) else _with_quotes_doubled(one) for one in pieces)


def from_word(written: str, content: str) -> TptValue:
    return TptValue("integer" if INTEGER.fullmatch(written) else "word", build.const(written), build.const(content))


def of_python(name: str, given: object) -> TptValue:
    if not isinstance(given, list | tuple):
        return _scalar(name, given)
    if _holds_more_than_scalars(given):
        raise UsageError(f"the list {name!r} may hold only text and integers")
    return TptValue("array", build.const(f"[{', '.join(_scalar(name, one).written.value for one in given)}]"))


def _scalar(name: str, given: object) -> TptValue:
    text = as_text(name, given)
    is_integer = hasattr(given, "__index__") and INTEGER.fullmatch(text)
    return from_word(text, text) if is_integer else string(build.const(text))


def of_column(cell: Node, kind: Kind) -> TptValue:
    if kind.type is Type.INT:
        return TptValue("integer", build.trusted(cell), cell)
    if kind.type is not Type.OBJECT:
        return string(cell)
    is_list = build.compare("eq", build.substring(cell, build.const(0), build.const(1)), build.const("["))
    content = build.select(is_list, build.fail("an array cannot be part of a || chain", cell, span=cell.span), cell)
    return TptValue("nested", build.trusted(build.select(is_list, _array(cell), string(cell).written)), content)


def integer_if_digits(value: TptValue) -> Node:
    """A string of digits without its quotes, since CSV cells and -D values are all text. Others stay as they are."""
    if value.kind != "string":
        return value.written
    return build.select(build.succeeds(build.parse_int(value.content)), build.trusted(value.content), value.written)


def _array(cell: Node) -> Node:
    """A range over the elements, so that each is guarded and escaped as a string of its own would be."""

    def element(index: Node) -> Node:
        text = build.call(_element, cell, index, span=cell.span)
        return build.select(build.call(_is_integer, cell, index, span=cell.span), text, string(text).written)

    last = build.call(_last_index, cell, span=cell.span)
    return build.concat(["[", build.join_range(build.const(0), last, element, ", ", span=cell.span), "]"])


@lru_cache(maxsize=8)
def _elements(cell: str) -> list[object]:
    try:
        elements = json.loads(cell)
    except (ValueError, RecursionError):
        elements = None
    if not isinstance(elements, list) or _holds_more_than_scalars(elements):
        raise DataError("a list may hold only text and integers, and no null")
    if len(elements) > limits.LIST_LENGTH:
        raise LimitError(f"the list has more than the limit of {limits.LIST_LENGTH:,} elements")
    return elements


def _holds_more_than_scalars(elements: Iterable[object]) -> bool:
    return any(element is None or isinstance(element, list | tuple | dict) for element in elements)


def _last_index(cell: str) -> int:
    return len(_elements(cell)) - 1


def _element(cell: str, index: int) -> str:
    return as_text("", _elements(cell)[index])


def _is_integer(cell: str, index: int) -> bool:
    return type(_elements(cell)[index]) is int
