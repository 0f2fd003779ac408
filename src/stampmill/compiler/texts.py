"""Constructors of text functions and number formats. They follow Python's `str` and `format`, and count code points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace as changed
from functools import partial
from typing import cast

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.build import const, typed
from stampmill.compiler.tree import Node
from stampmill.errors import Span, shown
from stampmill.ops import strings
from stampmill.ops.format_spec import FLOAT_TYPES, FormatSpec
from stampmill.ops.strings import Align, Case, Sides, Splitting
from stampmill.ops.table import Op
from stampmill.ops.values import INT_MAX, Type

_NUMBER_TEXTS = (Op.NUMBER, Op.FLOAT_TEXT, Op.FORMAT_NUMBER)
_KINDS: dict[Type, tuple[str, str | float]] = {
    Type.TEXT: ("text", ""),
    Type.INT: ("an integer", 0),
    Type.DOUBLE: ("a float", 0.0),
}


def _text(value: Node | str) -> Node:
    return const(value) if isinstance(value, str) else typed(value, Type.TEXT)


def _characters(value: Node | str | None) -> Node:
    return _text(strings.WHITE_SPACE if value is None else value)


def _integer(value: Node | int) -> Node:
    return const(value) if isinstance(value, int) else typed(value, Type.INT)


def in_case(text: Node, case: Case, span: Span | None = None) -> Node:
    return build.make(Op.CASE, Type.TEXT, [_text(text)], case, span)


def upper(text: Node, span: Span | None = None) -> Node:
    return in_case(text, "upper", span)


def lower(text: Node, span: Span | None = None) -> Node:
    return in_case(text, "lower", span)


def strip(text: Node, characters: Node | str | None = None, sides: Sides = "both") -> Node:
    """Drops any of `characters` from the ends, or with None, Python's white space."""
    return build.make(Op.STRIP, Type.TEXT, [_text(text), _characters(characters)], sides)


def is_blank(text: Node, characters: Node | str | None = None) -> Node:
    """Whether `strip` would leave nothing. Empty text is blank."""
    return build.compare("eq", strip(text, characters, "left"), build.EMPTY)


def from_start(text: Node, index: Node) -> Node:
    """A negative index counts from the end."""
    return build.select(build.compare("lt", index, const(0)), build.arith("add", index, build.length(text)), index)


def sliced(text: Node, start: Node | None = None, end: Node | None = None) -> Node:
    """`text[start:end]`."""
    return build.substring(text, from_start(text, start or const(0)), from_start(text, end or const(INT_MAX)))


def contains(text: Node, part: Node) -> Node:
    return build.compare("ge", build.find(text, part), const(0))


def repeat(text: Node, count: Node, span: Span | None = None) -> Node:
    """`text * count`. Empty text may be repeated any number of times."""
    times = build.select(build.compare("eq", text, build.EMPTY), build.arith("min", count, const(0)), count)
    return replace(pad(build.EMPTY, times, span=span), " ", text, span)


def replace(text: Node, old: Node | str, new: Node | str, span: Span | None = None) -> Node:
    """Replaces every occurrence. An empty `old` is found before each character and at the end."""
    return build.make(Op.REPLACE, Type.TEXT, [_text(text), _text(old), _text(new)], None, span)


def split_part(
    text: Node,
    separator: Node | str | None,
    index: Node | int,
    span: Span | None = None,
    *,
    splitting: Splitting = "exact",
) -> Node:
    """`text.split(separator)[index]`. An index past either end fails its row, and so does an empty separator."""
    args = [_text(text), _characters(separator), _integer(index)]
    return build.make(Op.SPLIT_PART, Type.TEXT, args, "any_of" if separator is None else splitting, span)


def part_count(
    text: Node, separator: Node | str | None, span: Span | None = None, *, splitting: Splitting = "exact"
) -> Node:
    """`len(text.split(separator))`."""
    args = [_text(text), _characters(separator)]
    return build.make(Op.PART_COUNT, Type.INT, args, "any_of" if separator is None else splitting, span)


def pad(text: Node, width: Node | int, fill: str = " ", align: Align = ">", span: Span | None = None) -> Node:
    """Fills up to `width` with one character. `align` is a format spec's: `>` fills on the left, `=` after a sign."""
    assert len(fill) == 1
    text, width = _text(text), _integer(width)
    if width.is_const and (width.value or 0) > limits.EXPANSION_BYTES:
        text = build.EMPTY  # it fails whatever the text, so it folds, and compiling reports it
    if fill.isalnum() or align == "=" or text.op in _NUMBER_TEXTS:
        return _padded(text, width, fill, align, span)
    # The fill stays a piece of its own, or the guard would refuse the author's spaces as if a record had held them.
    missing = build.arith("sub", build.arith("max", width, const(0)), build.length(text))
    if align == "^":
        before = build.arith("floor_div", missing, const(2))
        counts = [before, build.arith("sub", missing, before)]
    else:
        counts = [missing, const(0)] if align == ">" else [const(0), missing]
    left, right = (_padded(build.EMPTY, count, fill, ">", span) for count in counts)
    return build.concat([left, text, right], span)


def _padded(text: Node, width: Node, fill: str, align: Align, span: Span | None) -> Node:
    return build.make(Op.PAD, Type.TEXT, [text, width], (fill, align), span)


def zfill(text: Node, width: Node | int, span: Span | None = None) -> Node:
    return pad(text, width, "0", "=", span)


def starts_with(text: Node, prefix: Node | str) -> Node:
    return build.make(Op.HAS_AFFIX, Type.BOOL, [_text(text), _text(prefix)], False)


def ends_with(text: Node, suffix: Node | str) -> Node:
    return build.make(Op.HAS_AFFIX, Type.BOOL, [_text(text), _text(suffix)], True)


def compare(name: str, left: Node, right: Node) -> Node:
    """`build.compare`, but texts are in Python's order, by code point."""
    if left.type is not Type.TEXT or name in ("eq", "ne"):
        return build.compare(name, left, right)
    return build.compare(name, build.make(Op.TEXT_ORDER, Type.INT, [left, _text(right)]), const(0))


def parse_float(text: Node, span: Span | None = None) -> Node:
    """Reads ASCII such as `-7`, `1.5`, `.5` or `1e6`. Any other text fails its row, also `nan`, `1_0` and ` 1`."""
    return build.make(Op.PARSE_FLOAT, Type.DOUBLE, [_text(text)], None, span)


def float_text(value: Node) -> Node:
    """A double as Python's `repr` writes it. `build.printed` gives Java's text."""
    return build.make(Op.FLOAT_TEXT, Type.TEXT, [typed(value, Type.DOUBLE)], False)


def formatted(value: Node, spec: FormatSpec, span: Span | None = None) -> Node:
    """`format(value, spec)` of text, a number, a boolean or an `any` of those. A spec that does not suit it fails."""
    if value.type is Type.ANY:
        return build.by_type(value, lambda held: formatted(held, spec, span))
    if value.type is Type.BOOL and spec == FormatSpec():
        return build.select(value, const("True"), const("False"))
    if value.type is Type.BOOL:
        value = build.select(value, const(1), const(0))
    if value.type not in _KINDS:
        return build.fail(f"the format spec {shown(str(spec))} needs text or a number", span=span)
    kind, sample = _KINDS[value.type]
    if refusal := _refusal(spec, kind, partial(changed(spec, width=0).apply, sample), span):
        return refusal
    if value.type is Type.TEXT:
        cut = value if spec.precision is None else build.substring(value, const(0), const(spec.precision))
        return pad(cut, spec.width, spec.fill_character, cast(Align, spec.align or "<"), span) if spec.width else cut
    if spec.type in FLOAT_TYPES:
        value = build.to_double(value)
    if value.type is Type.DOUBLE and spec == FormatSpec():
        return float_text(value)
    if value.type is Type.INT and str(spec).removesuffix("d") in ("", f"0{spec.width}"):
        return build.number(value, spec.width)
    return build.make(Op.FORMAT_NUMBER, Type.TEXT, [value], spec, span)


def formatted_decimal(exact: Node, spec: FormatSpec, span: Span | None = None) -> Node:
    """`format(Decimal(exact), spec)`, where `exact` is a decimal cell's text."""
    refusal = _refusal(spec, "a decimal", partial(spec.apply_to_decimal, "0"), span)
    return refusal or build.make(Op.FORMAT_DECIMAL, Type.TEXT, [_text(exact)], spec, span)


def _refusal(spec: FormatSpec, kind: str, trial: Callable[[], str], span: Span | None) -> Node | None:
    """Python's reasons differ between its versions, so the message gives none."""
    try:
        trial()
    except ValueError:
        return build.fail(f"the format spec {shown(str(spec))} does not suit {kind}", span=span)
    return None
