"""Cloud Data Migration's macros: `${dateformat(yyyy-MM-dd, -1, DAY)}`, `${timestamp()}` and `${name}`."""

import re

from stampmill.compiler import build, dates
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common import macros
from stampmill.dialects.common.macros import group_span
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, Span, TemplateError

_UNITS = {unit.upper(): (1, unit) for unit in ("second", "minute", "hour", "day", "month", "year")}
_MACRO = re.compile(r"\$\{\s*+(?P<body>(?:'[^']*+'|[^'}$]|\$(?!\{))*+)\}")
_CALL = re.compile(r"\s*+(?P<name>\w+)\s*+\((?P<arguments>.*)\)\s*+", re.DOTALL)
_STEP = r"\s*+(?P<count>[+-]?[0-9]+)\s*+,\s*+(?P<unit>\w+)\s*+"
_DATEFORMAT = re.compile(rf"\s*+(?P<pattern>(?:'[^']*+'|[^',])*+)(?:,{_STEP})?")
_TIMESTAMP = re.compile(_STEP)
_NAME = re.compile(r"[^'\"(){\n]+")


def parse(source: Source, settings: Settings) -> Parsed:
    return macros.parse_text(source, settings, "cdm", "${", _macro)


def _macro(source: Source, start: int, variables: Scope) -> Placeholder:
    match = _MACRO.match(source.text, start)
    if match is None:
        hint = "end it with }, and close any single quote in it"
        raise TemplateError("the macro is never closed", source.span(start), hint=hint)
    macro = source.span(*match.span())
    body = source.span(match.start("body"), match.start("body") + len(match["body"].rstrip()))
    call = _CALL.fullmatch(source.text, body.start, body.end)
    if call is None:
        if not _NAME.fullmatch(body.text):
            hint = "write ${dateformat(yyyy-MM-dd)}, ${timestamp()} or ${name}"
            raise TemplateError("the macro is neither a function call nor a name", macro, hint=hint)
        return Placeholder(macro, variables.read(body.text, body))
    arguments = group_span(source, call, "arguments")
    if call["name"] == "custom" and arguments.text.strip():
        return Placeholder(macro, variables.read(f"custom.{arguments.text.strip()}", body))
    if call["name"] == "dateformat":
        return Placeholder(macro, _dateformat(arguments, macro)[0])
    if call["name"] == "timestamp":
        return Placeholder(macro, build.number(dates.epoch(_timestamp_instant(arguments, macro), span=macro)))
    raise macros.unknown_function(group_span(source, call, "name"))


def _instant(match: re.Match[str], macro: Span) -> Node:
    if match["count"] is None:
        return dates.at(macro)
    count, unit = (group_span(macro.source, match, group) for group in ("count", "unit"))
    return macros.step_run_time(count, unit, _UNITS, macro, advice={})


def _dateformat(arguments: Span, macro: Span) -> tuple[Node, Span]:
    """The formatted text, and the pattern."""
    match = _DATEFORMAT.fullmatch(macro.source.text, arguments.start, arguments.end)
    if match is None or not match["pattern"].strip():
        raise TemplateError(
            "dateformat takes a pattern, and then perhaps a number and a unit",
            arguments,
            hint="write dateformat(yyyy-MM-dd, -1, DAY); a comma in the pattern needs single quotes: ','",
        )
    pattern = macro.source.span(match.start("pattern"), match.start("pattern") + len(match["pattern"].rstrip()))
    if pattern.text.startswith('"'):
        hint = "drop the double quotes, which are Loader's habit: ${dateformat(yyyy-MM-dd)}"
        raise TemplateError("CDM's patterns are not quoted", pattern, hint=hint)
    return dates.format(_instant(match, macro), build.const(pattern.text), span=pattern), pattern


def _timestamp_instant(arguments: Span, macro: Span) -> Node:
    source = macro.source
    if not arguments.text.strip():
        return dates.at(macro)
    if step := _TIMESTAMP.fullmatch(source.text, arguments.start, arguments.end):
        return _instant(step, macro)
    inner = _CALL.fullmatch(source.text, arguments.start, arguments.end)
    if inner is None or inner["name"] != "dateformat":
        raise TemplateError("timestamp takes nothing, a number and a unit, or one dateformat(...)", arguments)
    text, pattern = _dateformat(group_span(source, inner, "arguments"), macro)
    return dates.parse(text, build.const(pattern.text), span=pattern)
