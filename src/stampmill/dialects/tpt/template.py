"""Teradata Parallel Transporter's job scripts: `@name`, `||`, SET and INCLUDE, and the sources of job variables."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from stampmill.compiler import build
from stampmill.compiler.diagnostics import UNUSED_NAME, VARIABLE_IN_STRING, Finding, Rule
from stampmill.compiler.parsed import Origin, Parsed
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scripts import Includes, Script
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.tpt.assignments import GLOBAL, Assignments, Resolver, secret_variables, with_values_starred
from stampmill.dialects.tpt.tokens import NAME, Token
from stampmill.dialects.tpt.writer import ATTRIBUTE, Directives, JobScript, ScriptWriter
from stampmill.errors import Error, Source
from stampmill.ops.table import Op
from stampmill.redaction import MASK, without_passwords

_ORIGINS_KEPT = 2000  # finding the line of each takes a pass over its file
_VALUE_SHOWN = 1000
ATTRIBUTE_TYPE = Rule("attribute-type")
_NAME_IN_STRING = re.compile(rf"(?<=\w)@[\w-]++\.[A-Za-z]|@({NAME.pattern})")  # the first is a mail address
_WRONG_KINDS = {"INTEGER": ("string", "array"), "VARCHAR": ("integer",)}


def parse(source: Source, settings: Settings) -> Parsed:
    includes = Includes(settings.path)
    assignments = Assignments(settings)
    directives = Directives(assignments, includes)
    tokens = directives.apply(Script.of(source))
    showing = JobScript(tokens, assignments.showing_secrets())
    withheld = assignments.withhold(secret_variables(tokens, assignments))
    job = JobScript(with_values_starred(tokens, withheld), assignments)
    writer = ScriptWriter(job, None)
    tree = _tree(job, writer)
    used = directives.paths.used | writer.resolver.used
    fixed = [name for key, name in used.items() if key not in assignments.per_record and assignments.of(name)]
    names = {*assignments.names, *used.values()}
    carried = {} if job.settings_go_after() is None else {one.name.casefold(): one.name for one in withheld}
    names.update(name for name in settings.vars if job.uses_templates and ATTRIBUTE.fullmatch(name))
    is_masked = assignments.warn_of_hidden((carried | used).values())
    folded = set(map(str.casefold, names))
    return Parsed(
        tree,
        "tpt",
        settings.zone,
        defined=frozenset(name for name in fixed if not assignments.is_hidden(name)),
        ignore_case=True,
        is_masked=is_masked,
        tree_with_secrets=_tree_if_sound(showing) if is_masked else None,
        secrets=frozenset(assignments.secrets & used.keys()) if settings.show_secrets else frozenset(),
        placeholders=tuple(writer.placeholders),
        origins=tuple(_origins(used, assignments, writer.resolver, settings)),
        trace=includes.trail.trace,
        diagnostics=tuple(_findings(job, writer.attributes, used)),
        files=(*assignments.files, *includes.files),
        names_read=frozenset([*names, *(name for name in settings.vars if name.casefold() in folded)]),
    )


def _tree(job: JobScript, writer: ScriptWriter) -> Node:
    """This pass finds the faults and the columns. How a column is written depends on its type, so it is run again."""
    draft = writer.tree()
    if not writer.resolver.columns and job.settings_go_after() is None:
        return draft
    late = build.late(replace(job, required=frozenset(writer.resolver.used)), *writer.resolver.columns)
    return build.trusted(build.computed_from(late, [draft]))


def _tree_if_sound(job: JobScript) -> Node | None:
    """A fault in a secret's value does not stop the script that leaves it out."""
    try:
        return _tree(job, ScriptWriter(job, None))
    except Error:
        return None


def _origins(
    used: Mapping[str, str], assignments: Assignments, resolver: Resolver, settings: Settings
) -> Iterator[Origin]:
    for key, name in islice(used.items(), _ORIGINS_KEPT):
        found = assignments.of(name)
        sources = ["the records"] * (key in assignments.per_record) + [str(assignment) for assignment in found]
        if found:
            value = MASK if assignments.is_hidden(name) else _describe(resolver.variable(name, None).written)
            value = value if settings.show_secrets else without_passwords(value)
            yield Origin(found[0].name, value, sources[0], tuple(sources[1:]))


def _describe(value: Node) -> str:
    """A value as it is written, with `<name>` for each column in it."""
    if value.op is Op.COLUMN:
        return f"<{value.column.name}>"
    text = value.value if value.is_const else "".join(map(_describe, value.args[:_VALUE_SHOWN]))
    return text[:_VALUE_SHOWN] + "..." * (len(text) > _VALUE_SHOWN)


def _findings(
    job: JobScript, attributes: Iterable[tuple[Token, Token, str]], used: Collection[str]
) -> Iterator[Finding]:
    """Reports what is doubtful in a script. `used` holds the case-folded names that it reads."""
    known = {assignment.name.casefold() for assignment in job.assignments} | set(used)
    quoted: set[str] = set()
    for token in (*job.tokens, *(token for assignment in job.assignments for token in assignment.tokens)):
        for use in _NAME_IN_STRING.finditer(token.text) if token.kind == "string" else ():
            if use[1] and use[1].casefold() in known:
                quoted.add(use[1].casefold())
                span = token.source.span(token.start + use.start(), token.start + use.end())
                message = f"{use[0]} is inside a string, where it is not replaced"
                fix = f"end the string around it: '...' || {use[0]} || '...'"
                yield Finding(VARIABLE_IN_STRING, message, span, fix)
    for declared, name, kind in attributes:
        if kind in _WRONG_KINDS.get(declared.text.upper(), ()):
            article = "a" if kind == "string" else "an"
            message = f"{name.text} is declared {declared.text.upper()}, but its value is {article} {kind}"
            fix = "put the value in single quotes" if kind == "integer" else "give it an integer, with no quotes"
            yield Finding(ATTRIBUTE_TYPE, message, name.span, fix)
    # The global file serves other jobs too.
    for assignment in () if job.uses_templates else job.assignments:
        key = assignment.name.casefold()
        if assignment.source != GLOBAL and key not in used and key not in quoted:
            yield Finding(UNUSED_NAME, f"{assignment.name!r}, from {assignment.source}, is never used", assignment.span)
