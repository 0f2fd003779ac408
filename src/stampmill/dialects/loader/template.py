"""MRS Loader's macros: `@{dateformat("yyyy-MM-dd",-1,DAYS)}@` and `@{timestamp()}@`, and our `@{name}@`."""

import re

from stampmill.compiler import build, dates
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common import macros
from stampmill.dialects.common.macros import group_span
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, Span, TemplateError

# These are java.util.concurrent.TimeUnit's, so a day is 24 hours whatever the clocks do.
_UNITS = {
    "DAYS": (24, "hour"),
    "HOURS": (1, "hour"),
    "MINUTES": (1, "minute"),
    "SECONDS": (1, "second"),
    "MILLISECONDS": (1, "millisecond"),
}
_ADVICE = {
    unit: "Loader cannot step by months or years, but the dialect cdm (-d cdm) can: "
    f"${{dateformat(yyyy-MM, <count>, {unit})}}"
    for unit in ("MONTH", "YEAR")
}
# The manual closes some macros with `} @`. Before a `{`, that @ is the next macro's, and this one is unclosed.
_MACRO = re.compile(r'@\{\s*+(?P<body>(?:"[^"]*+"|[^"{}@]|@(?!\{))*+)\}(?:@| ++@(?!\{))')
_CALL = re.compile(r"(?P<name>\w+)\s*+\((?P<arguments>.*)\)", re.DOTALL)
_DATEFORMAT = re.compile(r'\s*+"(?P<pattern>[^"]*+)"\s*+(?:,\s*+(?P<count>[^,\s]*+)\s*+,\s*+(?P<unit>[^,\s]*+)\s*+)?')
_NAME = re.compile(r'[^"()\n]+')


def parse(source: Source, settings: Settings) -> Parsed:
    return macros.parse_text(source, settings, "loader", "@{", _macro)


def _macro(source: Source, start: int, variables: Scope) -> Placeholder:
    match = _MACRO.match(source.text, start)
    if match is None:
        hint = "end it with }@, and close any double quote in it; macros do not nest"
        raise TemplateError("the macro is never closed", source.span(start), hint=hint)
    macro = source.span(*match.span())
    body = source.span(match.start("body"), match.start("body") + len(match["body"].rstrip()))
    if call := _CALL.fullmatch(source.text, body.start, body.end):
        return Placeholder(macro, _call(group_span(source, call, "name"), group_span(source, call, "arguments"), macro))
    if not _NAME.fullmatch(body.text):
        hint = 'write @{dateformat("yyyy-MM-dd")}@, @{timestamp()}@ or @{name}@'
        raise TemplateError("the macro is neither a function call nor a name", macro, hint=hint)
    return Placeholder(macro, variables.read(body.text, body))


def _call(name: Span, arguments: Span, macro: Span) -> Node:
    source = macro.source
    if name.text == "timestamp":
        if arguments.text.strip():
            raise TemplateError("timestamp takes no arguments", arguments)
        return build.number(dates.epoch(dates.at(macro), span=macro))
    if name.text != "dateformat":
        raise macros.unknown_function(name)
    match = _DATEFORMAT.fullmatch(source.text, arguments.start, arguments.end)
    if match is None:
        raise TemplateError(
            "dateformat takes a pattern in double quotes, and then perhaps a number and a unit",
            arguments,
            hint='write dateformat("yyyy-MM-dd") or dateformat("yyyy-MM-dd",-1,DAYS)',
        )
    instant = dates.at(macro)
    if match["count"] is not None:
        count, unit = (group_span(source, match, group) for group in ("count", "unit"))
        instant = macros.step_run_time(count, unit, _UNITS, macro, _ADVICE)
    return dates.format(instant, build.const(match["pattern"]), span=group_span(source, match, "pattern"))
