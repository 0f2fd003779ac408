"""Mistakes in a command that would otherwise pass for success, such as a file's name taken for a template."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from typing import Literal

from stampmill import dialects
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.discovery import recognise
from stampmill.dialects.common.sources import TEXT_SUFFIXES
from stampmill.errors import TemplateError, meant_by_typo, shown
from stampmill.jobs.model import JobFile


def kind_of(argument: str, dialect: str | None) -> Literal["text", "file", "job"]:
    """The field of `Subject` that takes the argument. A misspelt file must not pass for a sound template."""
    if not os.path.exists(argument) and not _looks_like_a_file(argument):
        return "text"
    found = recognise(argument, list(dialects.every()))
    is_job = os.path.isdir(argument) or _is_job_name(argument) or (found and found.role != "script")
    return "job" if is_job and (dialect is None or dialects.named(dialect).jobs) else "file"


def _looks_like_a_file(argument: str) -> bool:
    """Whether the argument reads as the name of a template's or a job's file, though there may be no such file."""
    is_path = argument.startswith(("./", "../")) or _is_job_name(argument) or is_template_name(argument)
    return is_path and not dialects.has_marks(argument) and " " not in argument


def _is_job_name(argument: str) -> bool:
    suffixes = (suffix for dialect in dialects.every() if dialect.jobs for suffix in dialect.jobs.suffixes)
    return argument.lower().endswith((*suffixes, ".xml", ".json"))


def is_template_name(argument: str) -> bool:
    return dialects.of_suffix(argument) is not None or argument.lower().endswith(TEXT_SUFFIXES)


def refuse_a_file_name(text: str, parsed: Parsed, *, has_dialect: bool = False, instead: str | None = None) -> None:
    """`parsed` is the argument `text`, read as a template. `instead` is how to give a file there, if not with -f."""
    if parsed.placeholders:
        return
    hint = "list a job's runs with: stampmill plan JOB" if _is_job_name(text) else "put -f before the name of a file"
    hint = f"write {instead}" if instead else hint
    if os.path.isfile(text):
        raise TemplateError(f"{shown(text)} is a file, and not a template's own text", hint=hint)
    if not has_dialect and is_template_name(text) and _looks_like_a_file(text):
        cause = f"{shown(text)} has no placeholder, and there is no file of that name"
        raise TemplateError(cause, hint=f"{hint}, or name a dialect (-d) to keep the text as it is")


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
    for name in () if parsed.placeholders or dialects.named(parsed.dialect).is_script else given:
        if found := re.search(rf"\${re.escape(name)}\b|<{re.escape(name)}>(?!.*</)|%{re.escape(name)}%", text):
            raise TemplateError(
                f"{found[0]} is not a placeholder, so nothing reads the variable {shown(name)}",
                hint=f"write {{{name}}}, or name a dialect (-d) to keep the text as it is",
            )


def refuse_misspelt_variables(
    given: Collection[str], readers: Iterable[Parsed | JobFile], file: str | None = None
) -> None:
    """An unused variable is harmless, since one set of them may serve many jobs, unless it is meant for a used one."""
    read = {name for reader in readers for name in reader.names_read}
    used = read | {name.partition(".")[0] for name in read}  # a table params gives params.x
    for name in given:
        if name not in used and (meant := meant_by_typo(name, read)) and not (file and meant in given):
            hint = f"did you mean {repr(meant) if file else f'-D {meant}=...'}? If not, leave it out"
            raise TemplateError(f"nothing reads the variable {shown(name)}", hint=hint, file=file)
