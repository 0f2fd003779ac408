"""What Loader's and CDM's job files share: named values with macros, some of them secrets."""

from __future__ import annotations

import re
from dataclasses import replace

from stampmill import dialects
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.settings import Settings
from stampmill.errors import MASK, Error, LimitError, Source, Span, TemplateError, is_secret

_LONGEST_NAME = 1000
_KEY_OR_VECTOR = re.compile(r"\.(?:dek|iv)$", re.IGNORECASE)  # CDM's, for encrypted files
_URL = re.compile(r"://|^jdbc:", re.IGNORECASE)
# The @ that ends a password is the last before the path, and neither opens nor closes a Loader macro.
_USER_PASSWORD = re.compile(r"(://[^\s/:@]*+:|^jdbc:oracle:\w++:[^\s/:@]++/)(?:[^\s/@]*+@(?!\{))++", re.IGNORECASE)
_URL_SETTING = re.compile(r"(?<=[?;&])(?P<name>[\w.-]++)=(?:\{[^{}]*+\}|[^;&]*+)")


def parse_value(name: str, source: Source, dialect: str, settings: Settings, *, is_marked: bool = False) -> Parsed:
    """`is_marked` says that the file itself calls the value a secret."""
    is_whole_secret = is_marked or is_secret(name) or bool(_KEY_OR_VECTOR.search(name))
    masked = MASK if is_whole_secret and source.text else without_url_passwords(source.text)
    is_exposed = settings.show_secrets and masked != source.text
    source = replace(source, secret=True) if is_exposed else replace(source, text=masked)
    try:
        return dialects.parse(source, dialect, settings)
    except Error as error:
        if is_exposed:  # a cause may quote the text
            raise TemplateError(f"{name!r} holds a secret, and a macro in it is wrong", error.span) from None
        raise error.but(trail=(*error.trail, f"in {name!r}")) from None


def checked_name(name: str, span: Span) -> str:
    """A job's or a section's name is repeated in many columns' names."""
    if len(name) > _LONGEST_NAME:
        raise LimitError(f"the name is longer than the limit of {_LONGEST_NAME:,} characters", span)
    return name


def with_secret_vars_masked(settings: Settings) -> Settings:
    if settings.show_secrets:
        return settings
    return replace(settings, vars={name: MASK if is_secret(name) else value for name, value in settings.vars.items()})


def without_url_passwords(text: str) -> str:
    """A connection's URL may hold one."""
    if not _URL.search(text):
        return text
    text = _USER_PASSWORD.sub(lambda match: f"{match[1]}{MASK}@", text)
    return _URL_SETTING.sub(lambda match: f"{match['name']}={MASK}" if is_secret(match["name"]) else match[0], text)
