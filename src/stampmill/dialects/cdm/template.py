"""Cloud Data Migration's macros: `${dateformat(yyyy-MM-dd, -1, DAY)}`, `${timestamp()}` and `${name}`."""

import re

from stampmill.compiler import build, dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.macros import CALL, Macros, group_span, stepped_time
from stampmill.dialects.common.scope import Scope
from stampmill.errors import Span, TemplateError

_UNITS = {unit.upper(): (1, unit) for unit in ("second", "minute", "hour", "day", "month", "year")}
_MACRO = re.compile(r"\$\{\s*+(?P<body>(?:'[^']*+'|[^'}$]|\$(?!\{))*+)\}")
_STEP = r"\s*+(?P<count>[+-]?[0-9]+)\s*+,\s*+(?P<unit>\w+)\s*+"
_DATEFORMAT = re.compile(rf"\s*+(?P<pattern>(?:'[^']*+'|[^',])*+)(?:,{_STEP})?")
_TIMESTAMP = re.compile(rf"{_STEP}|\s*+")


def _formatted(arguments: Span, macro: Span) -> tuple[Node, Span]:
    """The text of a `dateformat`, and its pattern."""
    match = _DATEFORMAT.fullmatch(macro.source.text, arguments.start, arguments.end)
    if match is None or not match["pattern"].strip():
        hint = "write dateformat(yyyy-MM-dd, -1, DAY); a comma in the pattern needs single quotes: ','"
        raise TemplateError("dateformat takes a pattern, and then perhaps a number and a unit", arguments, hint=hint)
    pattern = group_span(macro.source, match, "pattern", is_stripped=True)
    if pattern.text.startswith('"'):
        hint = "drop the double quotes, which are Loader's habit: ${dateformat(yyyy-MM-dd)}"
        raise TemplateError("CDM's patterns are not quoted", pattern, hint=hint)
    return dates.format(stepped_time(match, _UNITS, macro), build.const(pattern.text), span=pattern), pattern


def _dateformat(arguments: Span, macro: Span, _: Scope) -> Node:
    return _formatted(arguments, macro)[0]


def _timestamp(arguments: Span, macro: Span, _: Scope) -> Node:
    source = macro.source
    if step := _TIMESTAMP.fullmatch(source.text, arguments.start, arguments.end):
        instant = stepped_time(step, _UNITS, macro)
    elif (inner := CALL.fullmatch(source.text, arguments.start, arguments.end)) and inner["name"] == "dateformat":
        text, pattern = _formatted(group_span(source, inner, "arguments"), macro)
        instant = dates.parse(text, build.const(pattern.text), span=pattern)
    else:
        raise TemplateError("timestamp takes nothing, a number and a unit, or one dateformat(...)", arguments)
    return build.number(dates.epoch(instant, span=macro))


def _custom(arguments: Span, macro: Span, variables: Scope) -> Node:
    if not arguments.text.strip():
        raise TemplateError("custom takes the name of a field", macro)
    return variables.read(f"custom.{arguments.text.strip()}", macro)


parse = Macros(
    "cdm",
    "${",
    _MACRO,
    name=re.compile(r"[^'\"(){\n]+"),
    functions={"dateformat": _dateformat, "timestamp": _timestamp, "custom": _custom},
    if_unclosed="end it with }, and close any single quote in it",
    if_unreadable="write ${dateformat(yyyy-MM-dd)}, ${timestamp()} or ${name}",
).parse
