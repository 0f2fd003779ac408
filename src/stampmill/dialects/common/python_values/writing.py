"""A value as text: `str`, and `format` with a format spec or a `strftime` pattern."""

from __future__ import annotations

from stampmill.compiler import build, texts
from stampmill.compiler.guard import spaced
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.model import Numeral, Object, Value, apply
from stampmill.dialects.common.python_values.times import STRFTIME, Time, read_time
from stampmill.errors import Span, TemplateError, shown
from stampmill.ops.format_spec import FLOAT_TYPES, INTEGER_TYPES, FormatSpec
from stampmill.ops.values import Type
from stampmill.time.patterns import JAVA, Pattern


@model.giving(Type.TEXT)
def text_of(value: Node | Object, span: Span) -> Node:
    """`str(value)`. A null cell stays null."""
    if isinstance(value, Object):
        return value.text(span)
    is_text = value.type is Type.TEXT or model.is_null(value)
    return model.settled(value, Type.TEXT) if is_text else texts.formatted(value, FormatSpec(), span)


def formatted(value: Value, written: str, span: Span) -> Node:
    """`format(value, written)`. A spec that suits no type raises at once."""
    if not written:
        return text_of(value, span)
    if FormatSpec.is_spec(written):
        spec = FormatSpec.parse(written, span)
        if spec.type in INTEGER_TYPES | FLOAT_TYPES:
            value = model.read(value, build.parse_int if spec.type in INTEGER_TYPES else texts.parse_float)
        return model.settled(apply(_by_spec, value, spec, span), Type.TEXT, span)
    if "%" not in written:
        hint = _hint_at_pattern(written) or "write a spec such as 05d, >10 or ,.2f, or a pattern such as %Y-%m-%d"
        raise TemplateError(f"{shown(written)} is neither a format spec nor a date pattern", span, hint=hint)
    return strftime(value, written, span)


def strftime(value: Value, written: str, span: Span) -> Node:
    pattern = STRFTIME.parse(written, span)
    if not pattern.fields:
        hint = _hint_at_pattern(written) or "write a pattern such as %Y-%m-%d"
        raise TemplateError(f"the pattern {shown(written)} shows no part of the time", span, hint=hint)
    return model.settled(apply(_by_pattern, model.read(value, read_time), pattern, span), Type.TEXT, span)


def _hint_at_pattern(written: str) -> str | None:
    """Respells a pattern that was written in Java's letters, or in the capitals of SQL and JavaScript."""
    try:
        pattern = JAVA.parse(written.replace("YY", "yy").replace("DD", "dd"))
    except TemplateError:
        return None
    spelt = STRFTIME.spell(pattern.items) if any(field.width > 1 for field in pattern.fields) else None
    return spelt and f"write a date with strftime's directives: {spelt}"


def _by_pattern(value: Value, pattern: Pattern, span: Span) -> Value:
    if model.is_null(value):
        return value
    if not isinstance(value, Time):
        raise TemplateError(f"a date pattern needs a time, not {model.describe(value)}", span)
    return value.strftime(pattern, span)


def _by_spec(value: Node | Object, spec: FormatSpec, span: Span) -> Value:
    if isinstance(value, Numeral) and not value.is_integer:
        text = texts.formatted_decimal(value.digits, spec, span)
    elif isinstance(value, Numeral):
        text = texts.formatted(build.parse_int(value.digits, span), spec, span)
    elif isinstance(value, Object):
        hint = "write a pattern such as %Y-%m-%d; to pad a time, format it with strftime() first"
        cause = f"the format spec {shown(str(spec))} does not suit {value.describe()}"
        raise TemplateError(cause, span, hint=hint if isinstance(value, Time) else None)
    elif model.is_null(value):
        return value
    else:
        text = _plain_by_spec(value, spec, span)
    fill = spec.fill or ("0" if spec.zero else " ")
    return spaced(text, span, is_time=False) if spec.sign == " " or (spec.width and not fill.isalnum()) else text


def _plain_by_spec(value: Node, spec: FormatSpec, span: Span) -> Node:
    if value.type is Type.TEXT and spec.zero and not spec.type:
        hint = f"write 0{spec.width}d to read it as an integer, or 0>{spec.width} to pad it on the left"
        raise TemplateError("this is text, so the flag 0 would put the zeros on its right", span, hint=hint)
    text = texts.formatted(value, spec, span)
    if value.type is Type.TEXT and model.is_failure(text) and (error := build.known_failure(text)):
        hint = "convert the text with int() or float()" if spec.type else "end the spec with d or f to read a number"
        raise error.but(hint=hint)
    return text
