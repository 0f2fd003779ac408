"""What `check` reports of a job script."""

import re
from collections.abc import Collection, Iterable, Iterator

from stampmill.compiler.diagnostics import UNUSED_NAME, VARIABLE_IN_STRING, Finding, Rule
from stampmill.dialects.tpt.assignments import GLOBAL, tokens_in
from stampmill.dialects.tpt.tokens import NAME, Token
from stampmill.dialects.tpt.writer import JobScript

ATTRIBUTE_TYPE = Rule("attribute-type")
_NAME_IN_STRING = re.compile(rf"(?<=\w)@[\w-]++\.[A-Za-z]|@({NAME.pattern})")  # the first is a mail address
_WRONG_KINDS = {"INTEGER": ("string", "array"), "VARCHAR": ("integer",)}


def diagnostics(
    job: JobScript, attributes: Iterable[tuple[Token, Token, str]], used: Collection[str]
) -> Iterator[Finding]:
    """Reports what is doubtful in a script. `used` holds the case-folded names that it reads."""
    known = {assignment.name.casefold() for assignment in job.assignments} | set(used)
    quoted: set[str] = set()
    for token in (*job.tokens, *(token for assignment in job.assignments for token in tokens_in(assignment.value))):
        for use in _NAME_IN_STRING.finditer(token.text) if token.kind == "string" else ():
            if use[1] and use[1].casefold() in known:
                quoted.add(use[1].casefold())
                span = token.source.span(token.start + use.start(), token.start + use.end())
                message = f"{use[0]} is inside a string, where it is not replaced"
                yield Finding(
                    VARIABLE_IN_STRING, message, span, f"end the string around it: '...' || {use[0]} || '...'"
                )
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
