"""MRS Loader's macros: `@{dateformat("yyyy-MM-dd",-1,DAYS)}@` and `@{timestamp()}@`, and our `@{name}@`."""

import re

from stampmill.compiler import build, dates
from stampmill.compiler.tree import Node
from stampmill.dialects.common.macros import Macros, group_span, stepped_time
from stampmill.dialects.common.scope import Scope
from stampmill.errors import Span, TemplateError

# These are java.util.concurrent.TimeUnit's, so a day is 24 hours whatever the clocks do.
_UNITS = {
    "DAYS": (24, "hour"),
    "HOURS": (1, "hour"),
    "MINUTES": (1, "minute"),
    "SECONDS": (1, "second"),
    "MILLISECONDS": (1, "millisecond"),
}
_ADVICE = "; to step by months or years, use the dialect cdm (-d cdm), as in ${dateformat(yyyy-MM, -1, MONTH)}"
# The manual closes some macros with `} @`. Before a `{`, that @ is the next macro's, and this one is unclosed.
_MACRO = re.compile(r'@\{\s*+(?P<body>(?:"[^"]*+"|[^"{}@]|@(?!\{))*+)\}(?:@| ++@(?!\{))')
_DATEFORMAT = re.compile(r'\s*+"(?P<pattern>[^"]*+)"\s*+(?:,\s*+(?P<count>[^,\s]*+)\s*+,\s*+(?P<unit>[^,\s]*+)\s*+)?')


def _dateformat(arguments: Span, macro: Span, _: Scope) -> Node:
    match = _DATEFORMAT.fullmatch(macro.source.text, arguments.start, arguments.end)
    if match is None:
        cause = "dateformat takes a pattern in double quotes, and then perhaps a number and a unit"
        raise TemplateError(cause, arguments, hint='write dateformat("yyyy-MM-dd") or dateformat("yyyy-MM-dd",-1,DAYS)')
    instant = stepped_time(match, _UNITS, macro, _ADVICE)
    return dates.format(instant, build.const(match["pattern"]), span=group_span(macro.source, match, "pattern"))


def _timestamp(arguments: Span, macro: Span, _: Scope) -> Node:
    if arguments.text.strip():
        raise TemplateError("timestamp takes no arguments", arguments)
    return build.number(dates.epoch(dates.at(macro), span=macro))


parse = Macros(
    "loader",
    "@{",
    _MACRO,
    name=re.compile(r'[^"()\n]+'),
    functions={"dateformat": _dateformat, "timestamp": _timestamp},
    if_unclosed="end it with }@, and close any double quote in it; macros do not nest",
    if_unreadable='write @{dateformat("yyyy-MM-dd")}@, @{timestamp()}@ or @{name}@',
).parse
