"""Oracle GoldenGate's parameter files: macros, INCLUDE and OBEY, and `?name`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from stampmill.compiler import build, guard
from stampmill.compiler.binding import undefined
from stampmill.compiler.diagnostics import UNUSED_NAME, VARIABLE_IN_STRING, Finding, Rule
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.scripts import Script, TrailStep, worded
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.goldengate.preprocessor import QUOTED_OR_COMMENT, VARIABLE_MARK, Preprocessor
from stampmill.dialects.goldengate.reader import VARIABLE, Macro, patterns_for, readings
from stampmill.errors import Source, Span, TemplateError
from stampmill.ops.table import Op

# Table names and wildcards need * $ and #, but a # that starts a word is a macro, and a comma adds a clause.
_WORD = replace(
    guard.ONE_WORD,
    characters=guard.ONE_WORD.characters - set("*$#") | {","},
    pairs=guard.ONE_WORD.pairs | {punctuation + "#" for punctuation in ".:/=+@%-*"},
    first=frozenset("#"),
)
_CUTS_TRIED = 8
_LANGUAGE = guard.HostLanguage((QUOTED_OR_COMMENT,), _WORD, has_paths=False)
TOO_MANY_PARAMETERS = Rule("too-many-parameters")
_OLD_PARAMETER_LIMIT = 99
_VARIABLE = re.compile(VARIABLE)


def parse(source: Source, settings: Settings) -> Parsed:
    script = Script.of(source)
    preprocessor = Preprocessor(settings)
    text = preprocessor.output(script)
    variables = Scope(settings)
    placeholders: dict[int, Placeholder] = {}
    values: dict[str, Node] = {}  # one for all uses of a name, so that the guard checks it once
    wildcards: dict[str, Span] = {}  # as in `stg_?tab`: these stay as typed unless a column has the name

    def text_of(number: int) -> Node:
        if number not in placeholders:
            name, span, _, may_be_wildcard = preprocessor.variables[number]
            if may_be_wildcard and name not in settings.vars:
                wildcards[name] = span
                value = build.column(name, span, otherwise=build.const(f"?{name}"), optional=True)
            else:
                value = values[name] = values.get(name) or variables.read(name, span)
            placeholders[number] = Placeholder(span, value)
        return placeholders[number].text

    parts = (text_of(int(part)) if index % 2 else part for index, part in enumerate(VARIABLE_MARK.split(text)))
    tree = build.concat(parts, script.source.span())
    columns = {name for name, value in values.items() if value.op is Op.COLUMN and not value.args}
    uses = preprocessor.first_uses.items()
    if indirect := tuple((name, span, steps) for name, (span, steps) in uses if steps and name in columns):
        tree = build.concat([build.late(partial(_require, indirect)), tree], script.source.span())
    if wildcards:
        tree = build.concat([build.late(partial(_refuse_near_misses, wildcards, tuple(settings.vars))), tree])
    for variable in preprocessor.in_paths:
        variables.read(variable.name, variable.span)
    return variables.parsed(
        guard.guarded(tree, _LANGUAGE),
        "goldengate",
        placeholders=tuple(placeholders.values()),
        trace=preprocessor.trail.trace,
        diagnostics=tuple(_findings(preprocessor, script, settings)),
        secrets=frozenset(preprocessor.passwords),
        files=preprocessor.includes.files,
        names_read=frozenset(preprocessor.first_uses),
    )


def _refuse_near_misses(wildcards: Mapping[str, Span], defined: tuple[str, ...], schema: Schema) -> Node:
    """Refuses `stg_?tab_old` and `stg_?TAB` if only `tab` has a value, since they are hardly meant as wildcards."""
    names = {*defined, *(name for name, _ in schema.columns or ())}
    known = {name.casefold(): name for name in names}
    for name, span in wildcards.items():
        heads = [name, *(name[: cut.start()] for cut in islice(re.finditer("_", name), _CUTS_TRIED))]
        if name not in names and (meant := next(filter(None, (known.get(head.casefold()) for head in heads)), None)):
            hint = f"?{meant} has one; a name's letter case counts, and the name takes in any _ that follows it"
            raise TemplateError(f"?{name} has no value", span, hint=hint)
    return build.EMPTY


def _require(uses: tuple[tuple[str, Span, tuple[TrailStep, ...]], ...], schema: Schema) -> Node:
    """Raises the error for an absent column, with the includes and calls that led to its variable."""
    for name, span, steps in uses:
        if schema.find(name) is None:
            raise undefined(name, schema, span, None).but(trail=worded(steps))
    return build.EMPTY


def _findings(preprocessor: Preprocessor, entry: Script, settings: Settings) -> Iterator[Finding]:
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
    text, name = body.script.text, patterns_for(mark).name
    uses = re.compile(f"{re.escape(mark)}({name.pattern})").findall(text, body.start, body.end)
    mentioned = {reading.casefold() for run in set(uses) for reading in readings(run)}
    for parameter, span in macro.parameters.items():
        if parameter[1:].casefold() not in mentioned:
            yield Finding(UNUSED_NAME, f"the body of {macro.name} never uses its parameter {parameter}", span)


def _names_in_quotes(preprocessor: Preprocessor, settings: Settings) -> Iterator[Finding]:
    mark = preprocessor.names.character
    parameter = re.compile(f"{re.escape(mark)}({patterns_for(mark).name.pattern})")
    variables = {*settings.vars, *(variable.name for variable in preprocessor.variables)}
    for quote, fragment in preprocessor.names.quotes.items():
        text, known = quote.source.text, fragment.parameters or {}
        found = [use for use in parameter.finditer(text, quote.start, quote.end) if use[1].casefold() in known]
        found += [use for use in _VARIABLE.finditer(text, quote.start, quote.end) if use[0][1:] in variables]
        for use in found[:1]:
            span = preprocessor.names.quotable(quote.source).span(*use.span())
            fix = "pass the whole quoted text, quotes included, as the value"
            yield Finding(VARIABLE_IN_STRING, f"{use[0]} is inside quotes, where it is not replaced", span, fix)
