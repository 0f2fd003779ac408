"""The language's types: how messages name them, and how one is demanded, tested or printed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node, rewrite
from stampmill.dialects.dataarts import json_values
from stampmill.errors import Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type

NAMES = {
    Type.TEXT: "a String",
    Type.INT: "an integer",
    Type.DOUBLE: "a double",
    Type.BOOL: "a boolean",
    Type.INSTANT: "a Date",
    Type.OBJECT: "a list or map",
}
HINTS = {
    (Type.TEXT, Type.INT): "a plain name is a String; write ${name} to read it as a number",
    (Type.INT, Type.TEXT): 'write ""+n to make a number a String',
    (Type.TEXT, Type.INSTANT): "read it with DateUtil.parseDate(text, pattern)",
    (Type.TEXT, Type.OBJECT): "read JSON text with JSONUtil.parse first",
    (
        Type.INSTANT,
        Type.INT,
    ): "step it with DateUtil.addDays and its kin, or take its milliseconds with DateUtil.getTime",
    (Type.INSTANT, Type.TEXT): "write it with DateUtil.format(date, pattern)",
}
_DATE_PATTERN = const("EEE MMM dd HH:mm:ss zzz yyyy")


def wrong_type(rule: str, value: Node, wanted: Type) -> TemplateError:
    return TemplateError(f"{rule}, not {NAMES[value.type]}", hint=HINTS.get((value.type, wanted)))


def for_types(case: Callable[..., Node], operands: Sequence[Node], result: Type, span: Span) -> Node:
    """`case` of the operands, each with a definite type. `result` is the type to give when there is no value.

    `case` refuses types with an error that has no place. It is raised now if the types are known, and otherwise fails
    the rows that have those types.
    """
    if failing := next((operand for operand in operands if operand.op is Op.FAIL), None):
        return replace(failing, type=result)
    is_known = all(operand.type is not Type.ANY for operand in operands)

    def settle_types(*done: Node) -> Node:
        if len(done) < len(operands):
            return build.by_type(operands[len(done)], lambda operand: settle_types(*done, operand))
        try:
            return case(*done)
        except TemplateError as error:
            if is_known or error.span:
                raise error.at(span) from None
            return build.fail(error.cause, type=result, span=span)

    return build.null(result) if any(operand.is_null for operand in operands) else settle_types()


def require_type(node: Node, wanted: Type, what: str, span: Span) -> Node:
    def checked(value: Node) -> Node:
        if value.type is not wanted:
            raise wrong_type(f"{what} must be {NAMES[wanted]}", value, wanted)
        return value

    return for_types(checked, [node], wanted, span)


def require_value(node: Node, wanted: Type, what: str, span: Span) -> Node:
    return require_type(not_null(node, what, span), wanted, what, span)


def not_null(node: Node, what: str, span: Span) -> Node:
    """Fails where the language made a null. A null cell passes, and makes its row null."""
    return build.or_else(node, build.fail(f"{what} is null", type=node.type, span=span), cells_too=False)


def evaluate_before(argument: Node, result: Node) -> Node:
    """`result`, unless `argument` fails: Java evaluates an argument whether the method needs it or not."""
    return result if argument.is_const or argument.op is Op.COLUMN else build.evaluate_before(argument, result)


def as_condition(node: Node, span: Span) -> Node:
    def truth(value: Node) -> Node:
        if value.type is Type.BOOL:
            return value
        if value.type is not Type.TEXT:
            raise wrong_type("a condition must be a boolean", value, Type.BOOL)
        neither = build.fail('a condition must be "true" or "false", not {}', value, type=Type.BOOL, span=span)
        is_true, is_false = (build.compare("eq", value, const(word)) for word in ("true", "false"))
        return build.either(is_true, build.select(is_false, build.FALSE, neither))

    return for_types(truth, [not_null(node, "the condition", span)], Type.BOOL, span)


def is_empty(node: Node, span: Span) -> Node:
    def holds_nothing(value: Node) -> Node:
        if value.type is Type.TEXT:
            return build.compare("eq", value, build.EMPTY)
        return build.call(json_values.is_empty, value) if value.type is Type.OBJECT else build.FALSE

    return build.either(build.is_null(node, cells_too=True), for_types(holds_nothing, [node], Type.BOOL, span))


def as_text(node: Node, span: Span) -> Node:
    """A choice is printed branch by branch, so that the guard can tell the author's text from a record's."""

    def branches(part: Node) -> Sequence[Node]:
        return part.args[1:] if part.op is Op.SELECT and part.type is Type.ANY else ()

    def printed(value: Node) -> Node:
        if value.type is Type.INSTANT:
            return dates.format(value, _DATE_PATTERN, span=span)
        return build.call(json_values.TO_TEXT, value, span=span) if value.type is Type.OBJECT else build.printed(value)

    def change(part: Node, texts: tuple[Node, ...]) -> Node:
        if texts:
            return build.select(part.args[0], *texts)
        if part.op is Op.CALL and part.type is Type.ANY:
            return build.call(json_values.TO_TEXT, part, span=span)
        return for_types(printed, [part.args[0] if part.op is Op.BOX else part], Type.TEXT, span)

    return rewrite([node], change, branches)[0]
