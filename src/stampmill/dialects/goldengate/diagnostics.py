"""What `check` reports of a parameter file."""

import re
from collections.abc import Iterator

from stampmill.compiler.diagnostics import UNUSED_NAME, VARIABLE_IN_STRING, Finding, Rule
from stampmill.dialects.common.scripts import Script
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.goldengate import syntax
from stampmill.dialects.goldengate.preprocessor import Preprocessor
from stampmill.dialects.goldengate.syntax import Macro

TOO_MANY_PARAMETERS = Rule("too-many-parameters")
_OLD_PARAMETER_LIMIT = 99
_VARIABLE = re.compile(r"(?<![^\W_])(?<![$*?])\?([A-Za-z_][A-Za-z0-9_]*+)")


def diagnostics(preprocessor: Preprocessor, entry: Script, settings: Settings) -> Iterator[Finding]:
    macros = preprocessor.names.macros.values()
    # A library's macros are there for other files to call.
    is_library = not any(macro.is_called for macro in macros) and not (settings.path and settings.path.suffix == ".prm")
    for macro in macros:
        if len(macro.parameters) > _OLD_PARAMETER_LIMIT:
            message = f"{macro.name} has {len(macro.parameters)} parameters, and releases before 12.1.2 stop at 99"
            yield Finding(TOO_MANY_PARAMETERS, message, macro.span, "pass related values as one list in braces")
        if not macro.is_called and macro.body.script is entry and not is_library:
            yield Finding(UNUSED_NAME, f"the macro {macro.name} is never called", macro.span)
        yield from _unused_parameters(macro)
    yield from _names_in_quotes(preprocessor, settings)


def _unused_parameters(macro: Macro) -> Iterator[Finding]:
    body, mark = macro.body, macro.name[0]
    text, name = body.script.text, syntax.patterns(mark).name
    uses = re.compile(f"{re.escape(mark)}({name.pattern})").findall(text, body.start, body.end)
    mentioned = {reading.casefold() for run in set(uses) for reading in syntax.readings(run)}
    for parameter, span in zip(macro.parameter_names, macro.parameters, strict=True):
        if parameter[1:].casefold() not in mentioned:
            yield Finding(UNUSED_NAME, f"the body of {macro.name} never uses its parameter {parameter}", span)


def _names_in_quotes(preprocessor: Preprocessor, settings: Settings) -> Iterator[Finding]:
    mark = preprocessor.names.character
    parameter = re.compile(f"{re.escape(mark)}({syntax.patterns(mark).name.pattern})")
    variables = {*settings.vars, *(variable.name for variable in preprocessor.variables)}
    for quote, fragment in preprocessor.names.quotes.items():
        text, known = quote.source.text, fragment.parameters or {}
        found = [use for use in parameter.finditer(text, quote.start, quote.end) if use[1].casefold() in known]
        found += [use for use in _VARIABLE.finditer(text, quote.start, quote.end) if use[1] in variables]
        for use in found[:1]:
            span = preprocessor.names.quotable(quote.source).span(*use.span())
            fix = "pass the whole quoted text, quotes included, as the value"
            yield Finding(VARIABLE_IN_STRING, f"{use[0]} is inside quotes, where it is not replaced", span, fix)
