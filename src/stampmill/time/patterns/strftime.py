"""The patterns of `strftime`, as Python writes them in the C locale."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from stampmill.errors import shown
from stampmill.time.patterns.fields import LONG_NAMES, SHORT_NAMES, Digits, Field, FieldKind, Offset, Pad
from stampmill.time.patterns.pattern import Item, PatternError, PatternSyntax

_K = FieldKind
# What may follow a %. Text stands for a pattern of other directives.
DIRECTIVES: dict[str, Field | str] = {
    "Y": Field(_K.YEAR, 4),
    "y": Field(_K.YEAR, 2, style=Digits.LAST),
    "m": Field(_K.MONTH, 2),
    "-m": Field(_K.MONTH),
    "b": Field(_K.MONTH, style=SHORT_NAMES[_K.MONTH]),
    "B": Field(_K.MONTH, style=LONG_NAMES[_K.MONTH]),
    "d": Field(_K.DAY, 2),
    "-d": Field(_K.DAY),
    "e": Field(_K.DAY, 2, Pad.SPACE),
    "j": Field(_K.DAY_OF_YEAR, 3),
    "-j": Field(_K.DAY_OF_YEAR),
    "u": Field(_K.WEEKDAY),
    "a": Field(_K.WEEKDAY, style=SHORT_NAMES[_K.WEEKDAY]),
    "A": Field(_K.WEEKDAY, style=LONG_NAMES[_K.WEEKDAY]),
    "w": Field(_K.WEEKDAY_FROM_SUNDAY),
    "U": Field(_K.SUNDAY_WEEK, 2),
    "W": Field(_K.MONDAY_WEEK, 2),
    "G": Field(_K.ISO_WEEK_YEAR, 4),
    "V": Field(_K.ISO_WEEK, 2),
    "H": Field(_K.HOUR, 2),
    "-H": Field(_K.HOUR),
    "I": Field(_K.HOUR_1_12, 2),
    "-I": Field(_K.HOUR_1_12),
    "p": Field(_K.HALF_DAY, style=LONG_NAMES[_K.HALF_DAY]),
    "M": Field(_K.MINUTE, 2),
    "-M": Field(_K.MINUTE),
    "S": Field(_K.SECOND, 2),
    "-S": Field(_K.SECOND),
    "z": Field(_K.OFFSET, style=Offset(parts=3)),
    ":z": Field(_K.OFFSET, style=Offset(has_colons=True, parts=3)),
    "Z": Field(_K.ZONE_NAME, style=Offset(has_colons=True, parts=3, zero="UTC", prefix="UTC")),
    "s": Field(_K.EPOCH_SECOND),
    "F": "%Y-%m-%d",
    "T": "%H:%M:%S",
    "D": "%m/%d/%y",
    "R": "%H:%M",
    "c": "%a %b %e %H:%M:%S %Y",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
# The nearest to the directives of glibc and MySQL that we do not take.
_NEAREST = {"%h": "%b", "%r": "%I:%M:%S %p", "%k": "%-H", "%l": "%-I", "%P": "%p", "%g": "%G", "%i": "%M"}
_TOKEN = re.compile(r"%[-:]?.?|[^%]+", re.DOTALL)


class Strftime(PatternSyntax):
    """A dialect that takes more or fewer directives makes one with its own table."""

    def __init__(self, directives: Mapping[str, Field | str]) -> None:
        self.spellings = {f"%{name}": meaning for name, meaning in directives.items()}

    def scan(self, text: str) -> Iterator[Item]:
        for token in _TOKEN.finditer(text):
            if meaning := self.spellings.get(token[0]):
                for item in self.scan(meaning) if isinstance(meaning, str) else [meaning]:
                    yield item if isinstance(item, str) else replace(item, start=token.start(), end=token.end())
            elif token[0] == "%%" or "%" not in token[0]:
                yield token[0].replace("%%", "%")
            else:
                near = _NEAREST.get(token[0]) or DIRECTIVES.get(token[0][1:])
                listed = f"the directives are {' '.join(self.spellings)}, and %% gives a %"
                hint = f"the nearest is {near}" if isinstance(near, str) else listed
                raise PatternError(f"{shown(token[0])} is not a supported strftime directive", hint, *token.span())

    def quote(self, literal: str) -> str:
        return literal.replace("%", "%%")


STRFTIME = Strftime(DIRECTIVES)

_DIRECTIVE = f"%(?:{'|'.join(DIRECTIVES)})"
# Between two directives stands T, W, or a little text that does not go on with a word: - or /month=.
_RUN = re.compile(rf"(?<!%){_DIRECTIVE}(?:(?:[TW]|[^%\sA-Za-z'\"][^%\s'\"]{{0,15}}+ ?| )?{_DIRECTIVE})*+")
# Percent-encoding, printf and SQL's LIKE seldom spell these.
_TELLING = re.compile("%-?[YyGmHMjT]|%F(?![0-9A-Fa-f])")


class DirectiveRun(NamedTuple):
    """A stretch of text that reads as a strftime pattern."""

    start: int
    end: int
    items: tuple[Item, ...]


def find_directives(text: str) -> DirectiveRun | None:
    """Finds `%Y-%m-%d` in `dt=%Y-%m-%d`, but nothing in `100%`, `like '%a%'`, `a%2Fb` or `%HOME%`."""
    for run in _RUN.finditer(text):
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        count = run[0].count("%")
        if not _TELLING.search(text, run.start(), run.end() + 1):
            continue
        if count < 3 and (after == "%" or (after.isascii() and after.isalpha())):
            continue
        if count > 1 or (before in "=/_-.:" and not after.isdigit()):
            return DirectiveRun(*run.span(), tuple(STRFTIME.scan(run[0])))
    return None
