"""Slips in a command that would otherwise pass for success."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from stampmill import dialects
from stampmill.checks.patterns import pattern_mistakes
from stampmill.cli.terminal import tell
from stampmill.compiler.parsed import Parsed
from stampmill.errors import TemplateError, meant_by_typo, shown
from stampmill.jobs.model import JobFile

_TEXT_SUFFIXES = (".sql", ".hql", ".sh", ".txt", ".tmpl", ".j2")


def looks_like_a_file(argument: str) -> bool:
    """Whether the argument reads as the name of a template's or a job's file, though there may be no such file."""
    if dialects.has_marks(argument) or " " in argument:
        return False
    return argument.startswith(("./", "../")) or is_job_name(argument) or _is_template_name(argument)


def is_job_name(argument: str) -> bool:
    suffixes = (suffix for dialect in dialects.every() if dialect.jobs for suffix in dialect.jobs.suffixes)
    return argument.lower().endswith((*suffixes, ".xml", ".json"))


def _is_template_name(argument: str) -> bool:
    return dialects.of_suffix(argument) is not None or argument.lower().endswith(_TEXT_SUFFIXES)


def refuse_a_file_name(text: str, parsed: Parsed, *, has_dialect: bool) -> None:
    """`parsed` is the argument `text`, read as a template."""
    if parsed.placeholders:
        return
    hint = "list a job's runs with: stampmill plan JOB" if is_job_name(text) else "put -f before the name of a file"
    if os.path.isfile(text):
        raise TemplateError(f"{shown(text)} is a file, and not a template's own text", hint=hint)
    if not has_dialect and _is_template_name(text) and looks_like_a_file(text):
        cause = f"{shown(text)} has no placeholder, and there is no file of that name"
        raise TemplateError(cause, hint=f"{hint}, or name a dialect (-d) to keep the text as it is")


def refuse_a_file_as_named(text: str, parsed: Parsed, *, has_dialect: bool) -> None:
    """The same for a template of -t, which may well be a constant."""
    if not (parsed.placeholders or has_dialect) and _is_template_name(text) and os.path.isfile(text):
        hint = f'write -t "NAME=$(cat {text})", or name a dialect (-d) to keep the text as it is'
        raise TemplateError(f"{shown(text)} is a file, and not a template's own text", hint=hint)


def refuse_plain_text(parsed: Parsed) -> None:
    """Text in a syntax that we do not know would come back unchanged for every row."""
    if not parsed.placeholders and not dialects.named(parsed.dialect).is_script:
        raise TemplateError(
            "the template has no placeholder, so every row would get the same text",
            file=next(iter(parsed.files), None),
            hint="write one as in {region} or {at:%Y-%m-%d}, or name a dialect (-d) to keep the text",
        )


def refuse_unread_names(text: str, parsed: Parsed, given: Iterable[str]) -> None:
    """A text with no placeholder that has `$region` or `<region>`, while -D gives `region`, would be echoed."""
    for name in () if parsed.placeholders else given:
        if found := re.search(rf"\${re.escape(name)}\b|<{re.escape(name)}>(?!.*</)|%{re.escape(name)}%", text):
            raise TemplateError(
                f"{found[0]} is not a placeholder, so nothing reads the variable {shown(name)}",
                hint=f"write {{{name}}}, or name a dialect (-d) to keep the text as it is",
            )


def refuse_misspelt_variables(given: Iterable[str], readers: Iterable[Parsed | JobFile]) -> None:
    """An unused variable is harmless, since one set of them may serve many jobs, unless it is meant for a used one."""
    read = {name for reader in readers for name in reader.names_read}
    for name in given:
        if name not in read and (meant := meant_by_typo(name, read)):
            raise TemplateError(f"nothing reads the variable {shown(name)}", hint=f"did you mean -D {meant}=...?")


def warn_of_pattern_mistakes(templates: Mapping[str | None, Parsed]) -> None:
    """A doubtful pattern keeps the vendor's answer, so the command goes on."""
    for finding in pattern_mistakes(templates):
        tell(f"warning: {finding}")
