"""The record that holds all that is particular to one language."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum, auto
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, UsageError, shown
from stampmill.frozen import frozen
from stampmill.jobs.model import JobFile
from stampmill.schedules.arguments import CronRules
from stampmill.time.patterns import JAVA, PatternSyntax
from stampmill.time.patterns.pattern import Item

# An application is a file that a job runs, and that can also be checked alone. A piece is read only if it is named.
Role = Literal["job", "script", "application", "piece"]

Reading = Literal["template", "script", "job"]


class Evidence(IntEnum):
    """What a mark shows when no dialect is named. Of the marks in a text, the one that is first here decides."""

    CERTAIN = auto()  # the text is in this dialect
    STRONG = auto()  # the same, unless it also has a certain mark
    SHARED = auto()  # several dialects write this, so the user is asked
    WEAK = auto()  # the text is in this dialect, unless it has one of the marks above
    LOOKALIKE = auto()  # no dialect reads this, so the text is refused with the mark's fix


class Mark(NamedTuple):
    """A kind of stretch in a text that shows which syntax the text is written in."""

    regex: str  # it runs over whole files, so it must take linear time
    evidence: Evidence
    is_also_shell: bool = False  # scripts use it too, so it is no mistake beside another dialect's placeholders
    fix: str | None = None  # what to write in place of a lookalike
    # Finds the stretches where a regex cannot. It is called only for a text in which `regex` matches.
    search: Callable[[str], Iterator[tuple[int, int]]] | None = None

    def find_all(self, text: str) -> Iterator[tuple[int, int]]:
        if self.search and re.search(self.regex, text):
            return self.search(text)
        return (match.span() for match in re.finditer(self.regex, text))


# A brace that does not open a tag of Jinja, as it does in BigQuery's table${{ ds_nodash }} and in user@{{ host }}.
BRACE = r"\{(?!\{|%-?\s)"
DOLLAR_BRACE = Mark(rf"\${BRACE}", Evidence.SHARED, is_also_shell=True)
# Date letters or a function must follow, since $[0], $['key'] and $[?(...)] are JSON paths.
DOLLAR_BRACKET = Mark(
    r"""\$\[(?=[a-z_]{7,20}\(|(?:'[^'\]\n]{0,40}+'|[^][A-Za-z'"?$\n]){0,8}+"""
    r"(?:yy|YY|(?:mi|[yYuQMdDEwWaHhKkmsS]){1,40}+(?![A-Za-z])))",
    Evidence.SHARED,
)


class FilePattern(NamedTuple):
    """What shows that a file belongs to a dialect, among files of any other kind."""

    name: str  # a glob, in lower case
    content: bytes = b""  # a regex, which is searched for in the file's first part
    role: Role = "job"


class DialectOption(NamedTuple):
    """An option that one dialect alone takes: a keyword in Python, and a flag of each command that it applies to."""

    name: str
    applies_to: tuple[Reading, ...]
    kind: Literal["text", "file", "folder", "flag"]
    help: str
    metavar: str | None = None  # by default, the kind
    short: str = ""  # a second flag
    check: Callable[[Any], object] | None = None  # it raises for a bad value
    separator: str | None = None  # it joins the values of a flag that is repeated
    locates_job: bool = False  # it says where a job's files are, so each version in `diff` has its own
    adds: Callable[[JobFile], str | None] = lambda _: None  # names the values that a job lacks without it

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def checked(self, value: object) -> object:
        if self.kind in ("file", "folder"):
            if not isinstance(value, str | PathLike):
                raise UsageError(f"{self.name} is given by its path, not {shown(value)}")
            return Path(value)
        if self.check:
            self.check(value)
        return value


@frozen()
class JobFormat:
    """How a dialect's job files are recognised and read."""

    load: Callable[[Path, Settings], JobFile]
    description: str  # for the message about a file of no known kind
    files: tuple[FilePattern, ...]  # the first that fits a file decides
    suffixes: tuple[str, ...] = ()  # a file that is named as a job and ends so is one of these, whatever it holds
    in_folder: tuple[str, ...] = ()  # globs; a folder that has such a file can be named as the job
    is_huawei: bool = False  # see `Settings.is_huawei_job`
    flags: str | None = None  # those by which the tool's own command names a job, which our commands take too


@frozen()
class Dialect:
    name: str
    parse: Callable[[Source, Settings], Parsed]
    jobs: JobFormat | None = None
    suffixes: tuple[str, ...] = ()  # of its template files
    marks: tuple[Mark, ...] = ()  # what shows that a text is in this syntax
    is_default: bool = False  # it reads the texts that have no mark of any dialect
    options: tuple[DialectOption, ...] = ()  # their values are in `Settings.options`
    signature: str | None = None  # a regex that shows this dialect, but only if one of its options is given too
    live_names: tuple[str, ...] = ()  # the starts of the names that only a live run knows
    cron_rules: CronRules | None = None  # what the command line's --cron follows, if not Unix's and Quartz's rules
    is_script: bool = False  # a file is a whole program, so `check` wants a value for each of its names
    pattern_syntax: PatternSyntax = JAVA  # of its date patterns; `check` words its advice in it
    date_form: str | None = None  # a placeholder that writes the run's time, with PATTERN where the pattern goes
    local_date_form: str = "the date in ZONE"  # what to write for a date that would be UTC's, with ZONE for the zone

    def date_example(self, items: Sequence[Item] = ()) -> str | None:
        """A placeholder that writes these items of a pattern, or else the date."""
        pattern = self.pattern_syntax.spell(items) or self.pattern_syntax.spell(JAVA.parse("yyyy-MM-dd").items)
        return self.date_form and self.date_form.replace("PATTERN", str(pattern))


def deferred(package: str, module: str, function: str) -> Callable[..., Any]:
    """A function whose module is imported at its first call, so that listing the dialects costs no start-up time."""
    return lambda *arguments: getattr(import_module(f"{package}.{module}"), function)(*arguments)
