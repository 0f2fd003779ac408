"""The template or the job that a command is about, and the settings that it is read with."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from stampmill import dialects
from stampmill.checks.rules import pattern_mistakes
from stampmill.cli import mistakes
from stampmill.cli.options import (
    SAFETY,
    SPEED,
    TEMPLATES,
    TIME,
    VARIABLES,
    Given,
    OptionGroup,
    file_name,
    hidden,
    is_given,
    pair,
    split_names,
    utf8,
)
from stampmill.cli.terminal import tell
from stampmill.compiler.guard import MODES, EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.dialects import DialectName
from stampmill.dialects.common.sources import read_source
from stampmill.engine import NAMES as ENGINES
from stampmill.engine import EngineName
from stampmill.errors import Error, TemplateError, either_of, within
from stampmill.jobs.model import JobFile
from stampmill.runtime.options import Options
from stampmill.template import Template
from stampmill.time.moments import moment


def _instant(at: str) -> str:
    try:
        moment(utf8(at))
    except Error as error:
        hint = "write --at as 2024-03-01, 2024-03-01T09:30:00+05:30 or now; a column is named with --at-column"
        raise error.but(hint=hint) from None
    return at


AT = TIME.one("--at", "TIME", "An ISO 8601 date or time, or now.", _instant, excludes="at_column start end")
TEXT = click.Argument(["text"], required=False, type=utf8)
JOB = click.Argument(["job"], required=False, type=file_name)
FILE = TEMPLATES.one("-f --file", "FILE", "Read the template from this file.", file_name)
NAMED_TEMPLATES = TEMPLATES.many(
    "-t --template templates", "NAME=TEXT", "A named template, which gives one column. Repeat it for more.", pair
)
TEMPLATE_COLUMN = TEMPLATES.one(
    "--template-column", "NAME", "The column that holds each record's own template.", needs="records"
)
_WAYS_TO_GIVE = {"text": "TEXT", "file": "-f", "templates": "-t", "template_column": "--template-column"}
_WAYS_TO_GIVE |= {"named_job": "a job by its option", "job": "JOB"}


def _variables_in(path: str) -> tuple[str, dict[str, Any]]:
    """The file is read as the option is parsed, and so only once, since it may be a pipe."""
    from stampmill.dialects.common.json_tree import parse_json
    from stampmill.dialects.common.toml_tree import parse_toml

    source = read_source(Path(file_name(path)))
    if not (path.lower().endswith(".json") or source.text.lstrip().startswith("{")):
        return path, parse_toml(source).plain()
    parse_json(source).members()  # it refuses a name that is given twice, and tells the place of a fault
    return path, json.loads(source.text)


class Subject(OptionGroup):
    """Its options are the settings, which every command takes. A command chooses its own ways to give a template."""

    text: str | None = None
    file: str | None = None
    templates: tuple[tuple[str, str], ...] = ()
    template_column: str | None = None
    job: str | None = None

    dialect: DialectName | None = TEMPLATES.one(
        "-d --dialect", "NAME", f"The language: {either_of(dialects.NAMES)}.", click.Choice(dialects.NAMES, False)
    )
    tz: str | None = TIME.one("--tz", "ZONE", "The time zone to show instants in, and to read those with no offset in.")
    vars: tuple[tuple[str, str], ...] = VARIABLES.many(
        "-D --var", "NAME=VALUE", "Define a variable. Repeat it for more.", pair
    )
    var_files: tuple[tuple[str, dict[str, Any]], ...] = VARIABLES.many(
        "--vars", "FILE", "Read variables, with their types, from TOML or JSON. Later files and -D win.", _variables_in
    )
    per_record: tuple[str, ...] = VARIABLES.many(
        "--per-record", "NAMES", "Defined variables that a column overrides.", callback=split_names
    )
    escape: EscapeMode | None = SAFETY.one(
        "--escape",
        "MODE",
        "What to do with a value that could change a path, query or command. The default, guard, refuses it;"
        " sql, hive, shell and path escape it; none writes it as it is.",
        click.Choice(MODES),
    )
    trusted: tuple[str, ...] = SAFETY.many(
        "--trusted", "NAMES", "Columns to write as they are, and variables that may be blank.", callback=split_names
    )
    show_secrets: bool = SAFETY.flag("--show-secrets", "Show passwords and keys instead of masking them.")
    engine: EngineName = SPEED.one("--engine", None, "The engine to run on.", click.Choice(ENGINES), "auto")

    shares_options: bool = False  # as in `Settings`; it is for a command with several subjects
    has_untyped_columns: bool = False

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        self._given = given
        self.job = self.job or given.get("named_job")
        if len(ways := [way for name, way in _WAYS_TO_GIVE.items() if is_given(given.get(name))]) > 1:
            raise click.UsageError(f"give {ways[0]} or {ways[1]}, not both")
        for name, count in Counter(name for name, _ in self.templates).items():
            if count > 1:
                raise click.UsageError(f"two templates are named {name!r}")
        for _, option in () if self.shares_options else dialects.options():
            applies = "job" in option.applies_to if self.job else option.applies_to != ("job",)
            if given.get(option.name) and not applies:
                raise click.UsageError(f"{option.flag} {'is not for' if self.job else 'needs'} a job file")

    @classmethod
    def without_records(cls) -> list[click.Option]:
        """The settings of a command that reads no records."""
        return [hidden(each) if each.name == "per_record" else each for each in cls.declared()]

    @cached_property
    def options(self) -> Options:
        given = self._given
        own: dict[str, Any] = {option.name: given.get(option.name) for _, option in dialects.options()}
        variables = {name: value for _, each in self.var_files for name, value in each.items()} | dict(self.vars)
        settings = self.dialect, self.tz, variables, self.per_record, self.escape or "guard", self.engine
        options = Options(*settings, trusted=self.trusted, show_secrets=self.show_secrets, **own)
        options.settings = replace(
            options.settings,
            shares_options=self.shares_options,
            schedule_rule=given.get("cron") or given.get("every"),
            untyped_vars=frozenset(dict(self.vars)),
            places={name: path for path, each in self.var_files for name in each.keys() - dict(self.vars).keys()},
            has_untyped_columns=self.has_untyped_columns,
        )
        return options

    def lone_template(self, *, needs_placeholder: bool = False) -> Parsed:
        """The template of TEXT or -f. `needs_placeholder` does not apply if the dialect is named."""
        if self.file is not None:
            # The line end that an editor puts last in a file is no part of a cell, and each line gets its own.
            parsed = self.options.parse_file(self.file, keeps_last_line_end=False)
        elif self.text is not None:
            parsed = self.options.parse(self.text)
            mistakes.refuse_a_file_name(self.text, parsed, has_dialect=self.dialect is not None)
            if self.dialect is None:
                mistakes.refuse_unread_names(self.text, parsed, dict(self.vars))
        else:
            raise click.UsageError("give a template: its text, or -f FILE")
        if needs_placeholder and self.dialect is None:
            mistakes.refuse_plain_text(parsed)
        return parsed

    def path_template(self, *beside: Parsed) -> Template:
        """The template of a command that is about paths. -D also applies to the templates `beside` it."""
        parsed = self.lone_template(needs_placeholder=True)
        self.catch_mistakes({None: parsed}, *beside)
        return Template(parsed, self.escape, self.engine)

    def named_templates(self) -> dict[str, Parsed]:
        """The templates of -t. One of them may be a constant, unless it is the name of a template's file."""
        parsed = {}
        for name, text in self.templates:
            with within(repr(name)):
                parsed[name] = self.options.parse(text)
                if self.dialect is None and mistakes.is_template_name(text) and os.path.isfile(text):
                    mistakes.refuse_a_file_name(text, parsed[name], instead=f'-t "{name}=$(cat {text})"')
        return parsed

    def job_file(self) -> JobFile:
        if self.job is None:
            raise click.UsageError("give a job's file or folder")
        return self.options.load(self.job)

    def second_template(self, flag: str, text: str) -> Parsed:
        """The template of an option such as --emit. Its own syntax tells its dialect, or else the settings do."""
        with within(repr(flag)):
            given = self.for_own_syntax(text) if dialects.tells_its_dialect(text) else self._given
            parsed = Subject({**given, "shares_options": True}).options.parse(text)
            mistakes.refuse_a_file_name(text, parsed, has_dialect=bool(self.dialect), instead=f'{flag} "$(cat {text})"')
            return parsed

    def for_own_syntax(self, text: str) -> dict[str, Any]:
        """What was given, with `text` as the template, and without all that could name its dialect."""
        naming = [option.name for dialect, option in dialects.options() if not dialect.marks]
        kept = {name: value for name, value in self._given.items() if name not in (*_WAYS_TO_GIVE, *naming, "dialect")}
        return kept | {"text": text, "shares_options": True}

    def for_each_to(self, text: str) -> dict[str, Any]:
        """What was given, with the path of --each-to as the template. It is never escaped as SQL or a command."""
        if "@{" not in text and (opener := next((each for each in ("${", "#{", "$[") if each in text), None)):
            cause = f"the path has {opener}, but -d does not apply to --each-to, whose syntax must tell its dialect"
            raise TemplateError(cause, hint="write a column as in out/{table}.sql")
        return self.for_own_syntax(text) | {"escape": self.escape if self.escape in ("path", "none") else "guard"}

    def refuse_misspelt_variables(self, readers: Iterable[Parsed | JobFile]) -> None:
        """`readers` are all the templates and jobs that -D applies to."""
        mistakes.refuse_misspelt_variables(dict(self.vars), readers := list(readers))
        for path, variables in self.var_files:
            mistakes.refuse_misspelt_variables(variables, readers, path)

    def catch_mistakes(self, templates: Mapping[str | None, Parsed], *readers: Parsed | JobFile) -> None:
        """Refuses a misspelt variable, and warns of a doubtful pattern. -D also applies to the other `readers`."""
        self.refuse_misspelt_variables([*templates.values(), *readers])
        for finding in pattern_mistakes(templates):  # the vendor's answer stands, so the command goes on
            tell(f"warning: {finding}")
