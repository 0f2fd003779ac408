"""What our commands add to click's: options that are declared once, and `--help` in sections with an example."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import partial
from inspect import cleandoc
from typing import Any

import click
from click.shell_completion import CompletionItem

from stampmill import dialects
from stampmill.dialects.common.dialect import DialectOption, Reading
from stampmill.frozen import frozen
from stampmill.io.formats import input_named_by_suffix

Given = Mapping[str, Any]  # what click makes of a command line: the value of each option and argument, by its name


def utf8(value: str) -> str:
    try:
        value.encode()
    except UnicodeError:
        raise click.BadParameter("it is not UTF-8 text") from None
    return value


def file_name(value: str) -> str:
    if not value or "\0" in value:
        raise click.BadParameter("it is not a file's name")
    return value


def pair(value: str) -> tuple[str, str]:
    name, equals, text = utf8(value).partition("=")
    if not (name.strip() and equals):
        raise click.BadParameter("it needs a name, then =, then the text")
    return name.strip(), text


def split_names(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    """The names of every use of the option, each of which may list several with commas."""
    return tuple(dict.fromkeys(name.strip() for names in lists for name in names.split(",") if name.strip()))


def _only_value(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Click would keep the last of two values, and drop the first in silence."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{option.opts[0]} is given twice, and takes only one value", context)
    return values[0] if values else None


def is_given(value: object) -> bool:
    return value is not None and value is not False and value != ()


class Option(click.Option):
    """`needs` and `excludes` name other options of the command. `unset` is its value in a command that lacks it."""

    def __init__(
        self, declarations: str, *, section: str, unset: object, needs: str = "", excludes: str = "", **more: Any
    ) -> None:
        super().__init__(declarations.split(), **more)
        self.section, self.unset, self.needs, self.excludes = section, unset, needs.split(), excludes.split()

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


@frozen()
class Section:
    """Makes the options that `--help` lists under one title. `declarations` are click's, with spaces between.

    Like `dataclasses.field`, each method is typed `Any`, so that a field of an `OptionGroup` has its value's type.
    """

    title: str
    needs: str = ""  # the option that each of these needs

    def one(
        self, declarations: str, metavar: str | None, help: str, type: Any = utf8, default: Any = None, **more: Any
    ) -> Any:
        more |= {"callback": _only_value, "default": [default] if default else [], "unset": default}
        return self.many(declarations, metavar, help, type, **more)

    def many(self, declarations: str, metavar: str | None, help: str, type: Any = utf8, **more: Any) -> Any:
        more = {"unset": (), "multiple": True, "needs": self.needs, **more}
        return Option(declarations, section=self.title, metavar=metavar, help=help, type=type, **more)

    def flag(self, declarations: str, help: str, **more: Any) -> Any:
        more.setdefault("needs", self.needs)
        return Option(declarations, section=self.title, help=help, is_flag=True, unset=False, **more)


TEMPLATES, PATHS, RECORDS, TIME = map(Section, ("Templates", "Paths", "Records", "Time"))
VARIABLES, SAFETY, OUTPUT, REPORT, SPEED = map(Section, ("Variables", "Safety", "Output", "Report", "Speed"))
_ORDER = [each.title for each in (TEMPLATES, PATHS, RECORDS, TIME, VARIABLES, SAFETY, OUTPUT, REPORT, SPEED)]


class OptionGroup:
    """Options that several commands share. A field of the class is an option, and that of an instance is its value."""

    def __init__(self, given: Given) -> None:
        for name in type(self).__annotations__:
            declared = getattr(type(self), name)
            setattr(self, name, given.get(name, declared.unset if isinstance(declared, Option) else declared))

    @classmethod
    def declared(cls) -> list[Option]:
        return [each for each in vars(cls).values() if isinstance(each, Option)]


def hidden(option: Any) -> Option:
    """An option that a command accepts, so that one list of options serves many, but that does nothing there."""
    twin: Option = copy(option)
    twin.hidden = True
    return twin


def dialect_options(*readings: Reading, only: Callable[[DialectOption], bool] = bool) -> Iterator[Option]:
    """The options that the dialects declare for a command that reads these things."""
    for dialect in dialects.every():
        section = Section(f"For the dialect {dialect.name}")
        if "job" in readings and dialect.jobs and dialect.jobs.flags:
            help = "The job, named as in the tool's own command."
            yield section.one(f"{dialect.jobs.flags} named_job", "JOB", help, file_name)
        for option in filter(only, dialect.options):
            if not set(readings).isdisjoint(option.applies_to):
                yield dialect_option(option, section, f"{option.short} {option.flag}")


def dialect_option(option: DialectOption, section: Section, declarations: str) -> Any:
    if option.kind == "flag":
        return section.flag(declarations, option.help)
    described = option.metavar or option.kind.upper(), option.help, utf8 if option.kind == "text" else file_name
    if separator := option.separator:
        return section.many(declarations, *described, callback=lambda *given: separator.join(given[-1]) or None)
    return section.one(declarations, *described)


def _complete(parameter: click.Parameter, context: click.Context, start: str) -> list[CompletionItem]:
    """A shell that asks us no longer offers files by itself."""
    return parameter.type.shell_complete(context, parameter, start) or [CompletionItem(start, type="file")]


def command(*parameters: Any) -> Callable[[Callable[..., None]], Command]:
    """Makes a command of a function, whose docstring is its help. A parameter is an option or an argument."""
    for parameter in parameters:
        parameter.shell_complete = partial(_complete, parameter)
    return click.command(cls=Command, params=list(parameters))


class Command(click.Command):
    """The last paragraph of its help is an example, which is printed as it is written so that it can be pasted."""

    def __init__(self, *, help: str | None, **more: Any) -> None:
        help, _, example = cleandoc(help or "").rpartition("\n\n")
        super().__init__(help=help, epilog=example, **more)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A shell turns `--records *.csv` into many arguments, and an option of click's takes only one."""
        arguments: list[str] = []
        for argument in args:
            if arguments[-2:-1] == ["--records"] and input_named_by_suffix(argument) and os.path.isfile(argument):
                arguments.append("--records")
            arguments.append(argument)
        return super().parse_args(ctx, arguments)

    def invoke(self, ctx: click.Context) -> Any:
        options = {each.name: each for each in self.params if isinstance(each, Option)}
        given = {name: option for name, option in options.items() if is_given(ctx.params[str(name)])}
        for option in given.values():
            if clashing := [given[name] for name in option.excludes if name in given]:
                raise click.UsageError(f"give {option.opts[0]} or {clashing[0].opts[0]}, not both", ctx)
            if lacking := [options[name].opts[0] for name in option.needs if name not in given]:
                raise click.UsageError(f"{option.opts[0]} needs {' and '.join(lacking)}", ctx)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _ORDER}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Help"), []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"{' ' * formatter.current_indent}{line}\n")
