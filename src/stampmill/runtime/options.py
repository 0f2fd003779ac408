"""The options that templates and jobs are compiled with, checked in one place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import tzinfo
from os import PathLike
from pathlib import Path
from typing import Any

from stampmill import dialects
from stampmill.compiler.guard import EscapeMode, checked_mode
from stampmill.compiler.parsed import Parsed
from stampmill.dialects import DialectName, airflow, tpt
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import read_source
from stampmill.engine import EngineName
from stampmill.errors import Source, UsageError, shown
from stampmill.jobs.model import JobFile
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.time.zones import Zone, zone_setting

FilePath = str | PathLike[str]


class KeywordOptions(airflow.Keywords, tpt.Keywords, total=False):
    """The options of `compile` that are given by name alone."""

    trusted: Iterable[str]
    show_secrets: bool


class CompileOptions(KeywordOptions, total=False):
    """Every option of `compile` but the dialect."""

    tz: str | tzinfo | None
    vars: Mapping[str, object] | None
    per_record: Iterable[str]
    escape: EscapeMode
    engine: EngineName


class Options:
    """A set of options, and the reading of templates and jobs with them."""

    def __init__(
        self,
        dialect: DialectName | None = None,
        tz: str | tzinfo | Zone | None = None,
        vars: Mapping[str, object] | None = None,
        per_record: Iterable[str] = (),
        escape: EscapeMode = "guard",
        engine: EngineName = "auto",
        *,
        trusted: Iterable[str] = (),
        show_secrets: bool = False,
        **of_dialects: object,
    ) -> None:
        if vars is not None and not (isinstance(vars, Mapping) and all(isinstance(name, str) for name in vars)):
            raise UsageError("vars must be a dict from names to values")
        self.dialect = None if dialect is None else dialects.named(dialect).name
        self.escape = checked_mode(escape)
        self.engine = engine
        self.settings = Settings(
            zone=zone_setting(tz),
            per_record=_names("per_record", per_record),
            trusted=_names("trusted", trusted),
            show_secrets=show_secrets,
            options=_dialects_options(of_dialects),
        ).with_vars(vars or {})

    def parse(self, text: str) -> Parsed:
        if not isinstance(text, str):
            raise UsageError(f"a template must be text, not {type(text).__name__}", hint="for a file, use compile_file")
        return dialects.parse(Source(text), self.dialect, self.settings)

    def parse_file(self, path: FilePath, *, keeps_last_line_end: bool = True) -> Parsed:
        if not isinstance(path, str | PathLike):
            raise UsageError(f"a template's file is given by its path, not {type(path).__name__}")
        source = read_source(Path(path))
        if not keeps_last_line_end:
            source = replace(source, text=source.text.removesuffix("\n"))
        parsed = dialects.parse(source, self.dialect, replace(self.settings, path=Path(path)))
        return replace(parsed, files=(str(path), *parsed.files))

    def condition(self, text: str) -> TemplateRunner:
        """The runner of `where`."""
        from stampmill.dialects.python.template import parse_condition

        if not isinstance(text, str):
            raise UsageError(f"where must be an expression as text, such as \"enabled == 'Y'\", not {shown(text)}")
        return TemplateRunner([Output(parse_condition(Source(text, "where"), self.settings), "none")], self.engine)

    def load(self, path: FilePath) -> JobFile:
        if not isinstance(path, str | PathLike):
            raise UsageError(f"a job is given by its path, not {shown(path)}")
        return dialects.load(Path(path), self.dialect, replace(self.settings, path=Path(path)))


def condition_for(runner: TemplateRunner, text: str, **changes: Any) -> TemplateRunner:
    """The runner of a `where` that has the zone of the runner's templates, and the variables of the first."""
    options = Options(engine=runner.engine)
    settings = next(filter(None, (each.parsed.settings for each in runner.outputs)), options.settings)
    options.settings = replace(settings, zone=next(filter(None, runner.zones), None), **changes)
    return options.condition(text)


def _dialects_options(given: Mapping[str, object]) -> dict[str, object]:
    declared = {option.name: option for _, option in dialects.options()}
    if unknown := sorted(given.keys() - declared.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    return {name: declared[name].checked(value) for name, value in given.items() if value is not None}


def _names(option: str, names: Iterable[str]) -> frozenset[str]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise UsageError(f"{option} must be a list of names")
    return frozenset(map(str, listed))
