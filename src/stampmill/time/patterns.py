"""`java.text.SimpleDateFormat` patterns, in the US locale: their syntax, and what each letter writes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from stampmill import limits
from stampmill.errors import LimitError, Span, TemplateError
from stampmill.time import civil
from stampmill.time.zones import Zone, offset_text

FIELD_OF_LETTER = {
    "y": "year",
    "Y": "week_year",
    "M": "month",
    "L": "month",
    "d": "day",
    "D": "day_of_year",
    "E": "weekday",
    "u": "weekday",
    "w": "week",
    "W": "week_of_month",
    "F": "weekday_ordinal",
    "a": "half_day",
    "H": "hour",
    "k": "hour_1_24",
    "K": "hour_0_11",
    "h": "hour_1_12",
    "m": "minute",
    "s": "second",
    "S": "millisecond",
}
ZONE_LETTERS = "ZXz"
_TOKEN = re.compile(r"(?P<field>([A-Za-z])\2*+)|''|'(?P<quoted>(?:[^']|'')*+)'|(?P<plain>[^A-Za-z']+)|'")


@dataclass(frozen=True, slots=True)
class Field:
    """A run of one letter, which starts `position` characters into its pattern."""

    letter: str
    count: int
    position: int = 0

    @property
    def names(self) -> tuple[str, ...] | None:
        """The words that this field writes for the values 1, 2, ..., if it writes words."""
        if self.letter == "a":
            return ("AM", "PM")
        if self.letter == "E" or (self.letter in "ML" and self.count >= 3):
            names = civil.WEEKDAYS if self.letter == "E" else civil.MONTHS
            return names if self.count >= 4 else tuple(name[:3] for name in names)
        return None

    @property
    def is_number(self) -> bool:
        return self.letter in FIELD_OF_LETTER and self.names is None

    @property
    def is_short_year(self) -> bool:
        return self.letter in "yY" and self.count == 2

    def write(self, moment: datetime, instant: int, zone: Zone) -> str:
        if self.letter == "G":
            return "AD"
        if self.letter == "z":
            return zone.placed().abbreviation(instant)
        if self.letter in "ZX":
            offset = zone.placed().offset(instant)
            if self.letter == "Z":
                return offset_text(offset, "")
            return offset_text(offset, ":" * (self.count == 3))[: 3 if self.count == 1 else 6] if offset else "Z"
        value = civil.FIELDS[FIELD_OF_LETTER[self.letter]](moment)
        if names := self.names:
            return names[value - 1]
        return str(value % 100 if self.is_short_year else value).zfill(self.count)


@dataclass(frozen=True, slots=True)
class Pattern:
    text: str
    items: tuple[str | Field, ...]

    def __str__(self) -> str:
        return self.text

    @property
    def fields(self) -> list[Field]:
        return [item for item in self.items if isinstance(item, Field)]

    def format(self, instant: int, zone: Zone) -> str:
        moment = civil.to_datetime(zone.wall(instant))
        return "".join([item if isinstance(item, str) else item.write(moment, instant, zone) for item in self.items])


def parse_pattern(text: str, span: Span | None = None) -> Pattern:
    """If the pattern stands in `span` as it is, an error underlines the very letters at fault."""
    if len(text) > limits.PATTERN_LENGTH:
        raise LimitError(f"the date pattern is longer than the limit of {limits.PATTERN_LENGTH:,} characters", span)
    try:
        return _parsed(text)
    except _PatternError as error:
        cause, hint, start, end = error.args
        raise TemplateError(cause, narrowed(span, text, start, end), hint=hint) from None


def narrowed(span: Span | None, text: str, start: int, end: int) -> Span | None:
    """The place of `text[start:end]`, if `text` stands in `span`; else all of `span`."""
    if span is None or (found := span.text.rfind(text)) < 0:
        return span
    return span.source.span(span.start + found + start, span.start + found + end)


class _PatternError(Exception):
    pass


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Pattern:
    items: list[str | Field] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "'":
            hint = "close it, or write '' for an apostrophe"
            raise _PatternError("a quote in the date pattern is never closed", hint, token.start(), len(text))
        if token["field"]:
            items.append(_field(token))
            continue
        literal = token["plain"] or (token["quoted"] or "'").replace("''", "'")
        if items and isinstance(items[-1], str):
            items[-1] += literal
        else:
            items.append(literal)
    return Pattern(text, tuple(items))


def _field(token: re.Match[str]) -> Field:
    letter, count = token[0][0], len(token[0])
    if letter not in FIELD_OF_LETTER and letter not in ZONE_LETTERS + "G":
        hint = f"put literal letters in single quotes: '{letter}'"
        raise _PatternError(f"{letter!r} is not a letter of Java's date patterns", hint, *token.span())
    if letter == "X" and count > 3:
        raise _PatternError("X may stand at most three times", "XXX gives +05:30", *token.span())
    if letter == "z" and count > 3:
        raise _PatternError("long zone names (zzzz) are not supported", "use z (EST) or XXX (-05:00)", *token.span())
    return Field(letter, count, token.start())
