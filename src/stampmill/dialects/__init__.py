"""The registry of languages, and the way in to them. Each is a package here whose DIALECT describes it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common import scope
from stampmill.dialects.common.detection import Detector, OtherSyntaxWarning
from stampmill.dialects.common.dialect import Dialect, DialectOption, Evidence
from stampmill.dialects.common.discovery import dialect_of_job
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import too_large
from stampmill.errors import Error, Source, TemplateError, UsageError, suggest, warn
from stampmill.jobs.masking import map_values, masked_job
from stampmill.jobs.model import JobFile
from stampmill.ops.values import checked_text

DialectName = Literal[
    "python", "airflow", "loader", "cdm", "dataarts", "dolphinscheduler", "oozie", "goldengate", "tpt"
]
NAMES: tuple[DialectName, ...] = get_args(DialectName)


def named(name: str) -> Dialect:
    if name not in tuple(registry()):
        hint = suggest(str(name), NAMES, f"the dialects are {', '.join(NAMES)}")
        raise UsageError(f"unknown dialect {name!r}", hint=hint)
    return registry()[name]


def every() -> Iterator[Dialect]:
    return iter(registry().values())


@cache
def options() -> list[tuple[Dialect, DialectOption]]:
    """Each option that a dialect declares."""
    return [(dialect, option) for dialect in every() for option in dialect.options]


def of_suffix(path: str | Path) -> Dialect | None:
    """The dialect whose template files end as `path` does."""
    return next((dialect for dialect in every() if str(path).lower().endswith(dialect.suffixes)), None)


@cache
def registry() -> dict[str, Dialect]:
    return {name: import_module(f"{__name__}.{name}").DIALECT for name in NAMES}


@cache
def _detector() -> Detector:
    return Detector(list(every()))


def has_marks(text: str) -> bool:
    """Whether the text has anything like a placeholder of any dialect."""
    return _detector().first_mark(text) is not None


def tells_its_dialect(text: str) -> bool:
    """Whether the text has a placeholder that only one dialect reads."""
    found = _detector().first_mark(text)
    return found is not None and found[0].evidence not in (Evidence.SHARED, Evidence.LOOKALIKE)


def parse(source: Source, name: str | None, settings: Settings) -> Parsed:
    """Reads a lone template. With no `name`, its file's suffix, its syntax or else its options tell the dialect."""
    _check_text(source)
    given = named(name) if name is not None else of_suffix(settings.path) if settings.path else None
    likely = _of_options(settings)
    if not given and likely and likely.signature and re.search(likely.signature, source.text):
        given = likely
    dialect = given or _detector().detect(source, likely)
    try:
        parsed = _read(dialect, source, settings)
    except TemplateError as error:
        raise (error if given else _detector().with_other_reading(error, source, dialect)) from None
    if finding := _detector().find_other_syntax(source, parsed, dialect, is_named=bool(given)):
        # The warning quotes none of the text, so a column of many such templates gives it once.
        warn(f"{finding.message}; {finding.mend}", OtherSyntaxWarning)
        return replace(parsed, diagnostics=(*parsed.diagnostics, finding))
    return parsed


def parse_in_job(source: Source, name: str, settings: Settings, setting: str = "") -> Parsed:
    """Reads a value of a job, which the job calls `setting`. Another dialect's syntax in it is just text."""
    _check_text(source)
    source = scope.named(setting, source, settings)
    parsed = scope.read_discreetly(source, lambda text: _read(named(name), text, settings), settings)
    return replace(parsed, is_secret=source.secret) if setting or source.secret else parsed


def _check_text(source: Source) -> None:
    if len(source.text) > limits.SOURCE_BYTES:
        raise too_large(source.name)
    try:
        checked_text(source.text)
    except Error as error:
        raise error.but(file=source.name) from None


def _read(dialect: Dialect, source: Source, settings: Settings) -> Parsed:
    if not settings.shares_options:
        refuse_unused_options(settings, dialect.name)
    return _with_settings(replace(_parsed(dialect, source, settings), source=source, settings=settings), settings)


def load(path: Path, name: str | None, settings: Settings) -> JobFile:
    """Reads a job. With no `name`, its path or its content tells the dialect."""
    dialect = dialect_of_job(path, list(every())) if name is None else named(name)
    if dialect.jobs is None:
        raise UsageError(f"the dialect {dialect.name} has no job files", hint="use compile_file, or render -f")
    if not settings.shares_options:
        refuse_unused_options(settings, dialect.name)
    settings = replace(settings, is_huawei_job=dialect.jobs.is_huawei)
    with budget.limited():
        job = dialect.jobs.load(path, settings)
    job = job if settings.show_secrets else masked_job(job, huawei=settings.is_huawei_job)
    return map_values(job, lambda _, value: _with_settings(value, settings) if isinstance(value, Parsed) else value)


@budget.limited()
def _parsed(dialect: Dialect, source: Source, settings: Settings) -> Parsed:
    parsed = dialect.parse(source, settings)
    build.unless_failing(parsed.tree)
    return parsed


def _with_settings(parsed: Parsed, settings: Settings) -> Parsed:
    if not (settings.show_secrets or settings.trusted):
        return parsed
    return replace(parsed, shows_secrets=settings.show_secrets, trusted=parsed.trusted | settings.trusted)


def refuse_unused_options(settings: Settings, *readers: str) -> None:
    """Refuses an option that none of these dialects takes."""
    for dialect, option in options():
        if settings.options.get(option.name) and dialect.name not in readers:
            cause = f"{option.name} ({option.flag}) is for the dialect {dialect.name}, not {readers[0]}"
            raise UsageError(cause, hint=f"leave it out, or give dialect (-d) {dialect.name} if that is meant")


def _of_options(settings: Settings) -> Dialect | None:
    """The dialect of a template's options. They never overrule the marks of another dialect in its text."""
    given = ((dialect, option) for dialect, option in options() if settings.options.get(option.name))
    return next((dialect for dialect, option in given if option.applies_to != ("job",)), None)
