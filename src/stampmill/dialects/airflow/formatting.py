"""`%` and `format` on text, with plain and zero-padded fields."""

from __future__ import annotations

import re
from string import Formatter

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, operators
from stampmill.dialects.common.python_values.calls import Call
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.sequences import Items
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.writing import formatted, text_of
from stampmill.errors import LimitError, Span, TemplateError, shown
from stampmill.ops.values import Type

_PERCENT_FIELD = re.compile(r"(%[^A-Za-z%]*+.?)", re.DOTALL)
_PERCENT_INTEGER = re.compile(r"%(0[0-9]++)?[di]")
_BRACE_SPEC = re.compile(r"(?:0[0-9]++)?d?|s")


def _constant(template: Node, span: Span) -> str:
    written = constant_text(template, "the text to format", span, "join the pieces with ~")
    if len(written) > limits.PATTERN_LENGTH:
        raise LimitError(f"the text to format is longer than the limit of {limits.PATTERN_LENGTH:,} characters", span)
    return written


def percent(template: Node, operand: Value, span: Span) -> Node:
    """`template % operand`."""
    given = list(operand.items if isinstance(operand, Items) and operand.is_tuple else [operand])
    pieces: list[Node | str] = []
    for index, piece in enumerate(_PERCENT_FIELD.split(_constant(template, span))):
        if index % 2 == 0 or piece == "%%":
            pieces.append(piece.replace("%%", "%"))
        elif piece != "%s" and not _PERCENT_INTEGER.fullmatch(piece):
            raise TemplateError(f"the field {shown(piece)} is not supported", span, hint="write %s, %d or %02d")
        elif not given:
            raise TemplateError("the text has more fields than there are values", span)
        elif piece == "%s":
            pieces.append(text_of(given.pop(0), span))
        else:
            whole = _whole_number(operators.read_number(given.pop(0)), span)
            pieces.append(formatted(whole, f"{piece[1:-1]}d", span))
    if given:
        raise TemplateError("there are more values than the text has fields", span)
    return build.concat(pieces, span)


@model.operation
def _whole_number(value: Value, span: Span) -> Value:
    if not (model.has_type(value, Type.BOOL, Type.INT, Type.DOUBLE) or isinstance(value, model.Numeral)):
        raise model.wrong_type("%d needs a number", value, span, model.TO_INTEGER)
    return operators.to_integer(value, span)


def braces(template: Node, call: Call, arguments: tuple[Value, ...]) -> Node:
    """`template.format(...)`."""
    span, count = call.span, len(arguments) - len(call.keywords)
    given = dict(zip([*map(str, range(count)), *(each.text for each in call.keywords)], arguments, strict=True))
    try:
        fields = list(Formatter().parse(_constant(template, span)))
    except ValueError:
        raise TemplateError("the text has a lone brace", span, hint="write {{ or }} for a brace") from None
    names = [name for _, name, _, _ in fields if name is not None]
    if "" in names and any(name.isdigit() for name in names):
        raise TemplateError("the text has both numbered fields and fields with no number", span)
    numbers = map(str, range(len(fields)))
    pieces: list[Node | str] = []
    for literal, name, spec, conversion in fields:
        pieces.append(literal)
        if name is None:
            continue
        if conversion or not _BRACE_SPEC.fullmatch(spec or ""):
            raise TemplateError("only plain and zero-padded fields are supported", span, hint="write {} or {:02d}")
        if (key := name or next(numbers)) not in given:
            raise TemplateError(f"format is given no value for the field {shown(key)}", span)
        value = given[key] if spec in ("", "s") else operators.read_number(given[key])
        pieces.append(model.text(_padded(value, spec, span), span) if spec else text_of(value, span))
    return build.concat(pieces, span)


@model.operation
def _padded(value: Value, spec: str, span: Span) -> Node:
    """Python puts the zeros of `{:05}` on the right of text, which an f-string refuses as a likely mistake."""
    return formatted(value, f"0<{spec[1:]}" if spec.isdigit() and model.has_type(value, Type.TEXT) else spec, span)
