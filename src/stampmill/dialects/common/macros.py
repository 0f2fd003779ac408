"""What `loader` and `cdm` share: literal text with macros in it, and a step of N units."""

import re
from collections.abc import Callable, Mapping

from stampmill.compiler import build, dates
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, Span, TemplateError, suggest
from stampmill.time import civil

FUNCTIONS = ("dateformat", "timestamp")
MacroReader = Callable[[Source, int, Scope], Placeholder]


def parse_text(source: Source, settings: Settings, dialect: str, opener: str, read_macro: MacroReader) -> Parsed:
    variables = Scope(settings)
    parts: list[Node | str] = []
    placeholders: list[Placeholder] = []
    position = 0
    while (start := source.text.find(opener, position)) >= 0:
        placeholders.append(read_macro(source, start, variables))
        parts += [source.text[position:start], placeholders[-1].text]
        position = placeholders[-1].span.end
    return variables.parsed(build.concat([*parts, source.text[position:]]), dialect, placeholders=tuple(placeholders))


def group_span(source: Source, match: re.Match[str], group: str) -> Span:
    return source.span(*match.span(group))


def unknown_function(name: Span) -> TemplateError:
    hint = suggest(name.text, FUNCTIONS, "the functions are dateformat and timestamp")
    return TemplateError(f"unknown function {name.text!r}", name, hint=hint)


def step_run_time(
    count: Span, unit: Span, units: Mapping[str, tuple[int, str]], macro: Span, advice: Mapping[str, str]
) -> Node:
    """Moves the run's time by `count` of `unit`.

    `units` gives each unit's name as a number of the units of `dates.step`. `advice` has hints for units that the
    dialect lacks, in which `<count>` stands for the number.
    """
    if not re.fullmatch(r"[+-]?[0-9]+", count.text):
        raise TemplateError(f"the number of units must be a whole number, not {count.text!r}", count)
    if unit.text not in units:
        known = f"the units are {', '.join(units)}"
        hint = suggest(unit.text, units, known)
        singular = unit.text.upper().removesuffix("S")
        if singular in advice:
            hint = f"{advice[singular].replace('<count>', count.text)} ({known})"
        elif singular == "WEEK":
            hint = f"write a week as 7 days ({known})"
        raise TemplateError(f"unknown unit {unit.text!r}", unit, hint=hint)
    if len(count.text.lstrip("+-0")) > len(str(civil.LAST_INSTANT)):
        raise TemplateError("the step is longer than the years 1 to 9999", count)
    size, name = units[unit.text]
    number = int(count.text.lstrip("+-0") or 0) * (-1 if count.text[0] == "-" else 1)
    return dates.step(dates.at(macro), build.const(number * size), name, span=macro)
