"""Reads a whole template: `s3://lake/{region}/dt={at:%Y-%m-%d}`."""

import re
from dataclasses import replace
from functools import partial

from stampmill.compiler import budget, build
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model, writing
from stampmill.dialects.common.python_values.names import Variables
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.python.expressions import translate
from stampmill.dialects.python.language import READING, writable
from stampmill.dialects.python.scanning import LITERAL_BRACE, SPEC, STRING, Expression, end_of_expression
from stampmill.errors import Error, Source, Span, TemplateError

_LITERAL = re.compile(r"(?:[^{}]++|\{\{|\}\})*+")
_JSON_VALUE = re.compile(r""" *+["'[](?![<>^])| [0-9tfn-]""")
_STEPS_OF_A_PLACEHOLDER = 10


def parse(source: Source, settings: Settings) -> Parsed:
    variables = Variables(settings, READING)
    parts: list[Node | str] = []
    position = 0
    while literal := _LITERAL.match(source.text, position):
        parts.append(literal[0].replace("{{", "{").replace("}}", "}"))
        if (start := literal.end()) == len(source.text):
            break
        if source.text[start] == "}":
            raise TemplateError("this } closes no placeholder", source.span(start, start + 1), hint=LITERAL_BRACE)
        whole, expression, spec = _braces_at(source, start)
        parts.append(text := variables.scope.compute(partial(_text, expression, spec, variables), whole))
        variables.scope.current.placeholders.append(Placeholder(whole, text))
        position = whole.end
    return variables.scope.parsed(build.concat(parts), "python", has_own_defaults=True)


@budget.limited()
def parse_condition(source: Source, settings: Settings) -> Parsed:
    """Reads the expression of `where`. Its text is empty where it does not hold."""
    variables, span = Variables(settings, READING), source.span()
    budget.spend(len(source.text), span)

    def verdict() -> Node:
        holds = model.truth(translate(span, variables))
        return build.select(holds, build.const("1"), build.EMPTY)

    try:
        Expression(span)
    except TemplateError:
        hint = "write it with no braces, and compare with ==, as in enabled == 'Y'"
        raise TemplateError("the condition is not a Python expression", span, hint=hint) from None
    tree = build.unless_failing(variables.scope.compute(verdict, span))
    return replace(variables.scope.parsed(tree, "python"), source=source)


def _text(expression: Span, spec: Span, variables: Variables) -> Node:
    value = writable(translate(expression, variables), expression)
    is_converted = "!s" in expression.source.text[expression.end : spec.start]
    value = writing.text_of(value, expression) if is_converted else value
    return writing.formatted(value, spec.text, spec if spec.text else expression)


def _braces_at(source: Source, start: int) -> tuple[Span, Span, Span]:
    """The places of a placeholder, of its expression, and of its spec, which may be empty."""
    text = source.text
    end = end_of_expression(text, start + 1)
    if end == len(text) or text[end] not in ":!}":
        raise _broken(source, start, end)
    written, place = text[start + 1 : end], source.span(start, end)
    code = STRING.sub("'", written)
    build.check_pieces(len(code), place)
    budget.spend(_STEPS_OF_A_PLACEHOLDER + len(code), place, len(written))
    if "#" in code:
        raise TemplateError("a placeholder cannot hold a comment", source.span(start + 1, end), hint=LITERAL_BRACE)
    first = end - len(written.lstrip())
    expression = source.span(first, first + len(written.strip()))
    end += len("!s") * text.startswith(("!s:", "!s}"), end)
    if text[end] == "!":
        hint = "a value is written as str() gives it; for quotes, write them around the placeholder"
        raise TemplateError("a conversion such as !r is not supported", source.span(end, end + 2), hint=hint)
    after_colon = SPEC.match(text, end + 1) if text[end] == ":" else None
    spec = source.span(*after_colon.span()) if after_colon else source.span(end, end)
    if spec.end == len(text):
        raise _broken(source, start, spec.end)
    if text[spec.end] == "{":
        hint = "write the spec out, as in {id:05d}; for a width that varies, use zfill(width)"
        if spec.text.isspace() or expression.text.startswith(('"', "'")):
            hint = LITERAL_BRACE
        raise TemplateError("a spec cannot hold a placeholder", source.span(spec.end, spec.end + 1), hint=hint)
    whole = source.span(start, spec.end + 1)
    if not expression.text:
        raise TemplateError("the placeholder is empty", whole, hint=f"write a name in it; {LITERAL_BRACE}")
    if expression.text.startswith(('"', "'")) and _JSON_VALUE.match(spec.text):
        raise TemplateError("this looks like JSON, but is read as a placeholder", whole, hint=LITERAL_BRACE)
    if expression.text.endswith("="):
        hint = "write the name as text before the placeholder, as in id={id}"
        raise TemplateError("the form {name=} is not supported", whole, hint=hint)
    return whole, expression, spec


def _broken(source: Source, start: int, fault: int) -> Error:
    if fault == len(source.text):
        hint = f"end it with }}, and close any bracket in it; {LITERAL_BRACE}"
        return TemplateError("the placeholder is never closed", source.span(start), hint=hint)
    mark = source.span(fault, fault + 1)
    if mark.text in "'\"":
        return TemplateError("the quote is never closed", mark, hint=LITERAL_BRACE)
    if mark.text in "([{":
        return budget.too_deep("the expression", mark)
    return TemplateError(f"this {mark.text} closes no bracket", mark)
