"""Jinja's operators, where they go beyond those that the `python` dialect has too, and the formatting of text.

A `-D` value or a CSV cell is read as the number or boolean that its use wants. In the DAG such a parameter has a type,
which the command line cannot give. Text from anywhere else stays text.
"""

from __future__ import annotations

import re
from functools import partial, reduce
from string import Formatter

from stampmill import limits
from stampmill.compiler import build, texts
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.moments import READING
from stampmill.dialects.common.python_values import model, operators, subscripts
from stampmill.dialects.common.python_values.calls import Call
from stampmill.dialects.common.python_values.model import Named, Numeral, Undefined, Value, has_type
from stampmill.dialects.common.python_values.sequences import Items
from stampmill.dialects.common.python_values.steps import Duration, RelativeDelta
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.writing import formatted, text_of
from stampmill.errors import LimitError, Span, TemplateError, shown
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_ALWAYS_ON_NUMBERS = ("-", "*", "/", "//")
_EQUALITIES = ("==", "!=")
_PERCENT_FIELD = re.compile(r"(%[^A-Za-z%]*+.?)", re.DOTALL)
_PERCENT_INTEGER = re.compile(r"%(0[0-9]++)?[di]")
_BRACE_SPEC = re.compile(r"(?:0[0-9]++)?d?|s")
DATE_TEXT_HINT = "ds and ts are text: start from logical_date, or use macros.ds_add or macros.ds_format"
collection = partial(subscripts.collection, reading=READING)


@model.through(model.by_own_types)
def operation(symbol: str, left: Value, right: Value, span: Span) -> Value:
    """An operator or a comparison. The text that a name holds is read as they and the other operand call for."""
    if symbol == "%" and has_type(left, Type.TEXT) and isinstance(right, Named):
        right = Items((right,), is_tuple=True)  # the field says how it is read
    left, right = _operand(symbol, left, right), _operand(symbol, right, left)
    if symbol[0] in "+<>":
        left = operators.unless_both_are_numbers(symbol, left, right, span)
    return (_compare if symbol[0] in "=!<>" else _arithmetic)(symbol, left, right, span)


@model.operation
def _arithmetic(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if isinstance(left, Node) and left.type is Type.TEXT:
        is_a_step = isinstance(right, Duration | RelativeDelta) or (_is_iso_date(left) and has_type(right, Type.INT))
        if symbol in ("+", "-") and is_a_step:
            cause = f"{symbol} cannot be used on text and {model.describe(right)}"
            raise TemplateError(cause, span, hint=DATE_TEXT_HINT)
        if symbol == "%":
            return _percent(left, right, span)
        if symbol == "*" and has_type(right, Type.INT, Type.BOOL):
            return texts.repeat(left, model.integer(right, span), span)
    if symbol == "*" and has_type(left, Type.INT, Type.BOOL) and has_type(right, Type.TEXT):
        return _arithmetic(symbol, right, left, span)
    return operators.arithmetic(symbol, left, right, span)


def _is_iso_date(text: Node) -> bool:
    """The filter int, which the usual hint offers, would make 0 of such text."""
    return text.op is Op.FORMAT and "-" in text.pattern.items


def compare(symbol: str, left: Value, right: Value, span: Span) -> Node:
    """A comparison, or `in`."""
    if isinstance(right, model.Nothing) and not isinstance(left, Undefined) and symbol in ("==", "!="):
        return model.equality(symbol, model.is_none(left)) or build.FALSE  # it holds for a null cell too
    if symbol == "in":
        return subscripts.contains(collection(right), left, partial(compare, "=="), span)
    return model.settled(operation(symbol, left, right, span), Type.BOOL, span)


@model.operation
def _compare(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if symbol in ("==", "!=") and isinstance(left, Items) and isinstance(right, Items):
        is_alike = const(left.is_tuple is right.is_tuple and len(left.items) == len(right.items))
        pairs = (compare("==", one, other, span) for one, other in zip(left.items, right.items, strict=False))
        return model.equality(symbol, reduce(build.both, pairs, is_alike)) or build.FALSE
    return operators.compare(symbol, left, right, span)


def unsupported(what: str, span: Span, hint: str | None = None) -> TemplateError:
    return TemplateError(f"{what} is not supported", span, hint=hint)


@model.once_typed
def _operand(symbol: str, value: Value, other: Value) -> Value:
    """One side of an operator or a comparison, read as the other side calls for."""
    branches = list(operators.branches(other))
    if symbol in _EQUALITIES and any(model.has_type(each, Type.BOOL) for each in branches):
        return model.read(value, _boolean_or_other)
    is_by_a_number = any(model.has_type(each, Type.INT, Type.DOUBLE) or isinstance(each, Numeral) for each in branches)
    is_by_a_name = symbol == "%" and isinstance(other, Named) and other.is_untyped
    if is_by_a_number or is_by_a_name or symbol in _ALWAYS_ON_NUMBERS:
        return model.read(value, _number_or_text if symbol in _EQUALITIES else operators.spelt_number)
    return value


def _number_or_text(text: Node, span: Span) -> Value:
    return operators.spelt_number(text, span, text)


def _boolean_or_other(text: Node, span: Span) -> Value:
    result = _number_or_text(text, span)
    for spelt in True, False:
        result = model.choose(model.spells_boolean(text, spelt), const(spelt), result)
    return result


def _constant(template: Node, span: Span) -> str:
    written = constant_text(template, "the text to format", span, "join the pieces with ~")
    if len(written) > limits.PATTERN_LENGTH:
        raise LimitError(f"the text to format is longer than the limit of {limits.PATTERN_LENGTH:,} characters", span)
    return written


def _percent(template: Node, operand: Value, span: Span) -> Node:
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
            number = model.apply(operators.checked_number, operators.read_number(given.pop(0)), span)
            pieces.append(formatted(model.apply(operators.to_integer, number, span), f"{piece[1:-1]}d", span))
    if given:
        raise TemplateError("there are more values than the text has fields", span)
    return build.concat(pieces, span)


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
