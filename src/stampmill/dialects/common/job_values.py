"""Reads the values of a job that is a flat list of settings."""

from stampmill import dialects, limits
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.settings import Settings
from stampmill.errors import LimitError, Source, Span, within


def parse_value(name: str, source: Source, dialect: str, settings: Settings) -> Parsed:
    with within(repr(name)):
        return dialects.parse_in_job(source, dialect, settings, setting=name)


def check_name(name: str, span: Span) -> str:
    """Refuses a long name, since a job's or a section's name is repeated in the names of many columns."""
    if len(name) > limits.SETTING_NAME_LENGTH:
        raise LimitError(f"the name is longer than the limit of {limits.SETTING_NAME_LENGTH:,} characters", span)
    return name
