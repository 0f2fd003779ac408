"""The letters of Oracle's date formats that job schedulers have borrowed, in lower case: `yyyy-mm-dd hh24:mi:ss`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from stampmill.time.patterns.fields import Digits, Field, FieldKind
from stampmill.time.patterns.pattern import Item, PatternError, PatternSyntax

_K = FieldKind
_FIELDS = {
    "yyyy": Field(_K.YEAR, 4),
    "yy": Field(_K.YEAR, 2, style=Digits.LAST),
    "mm": Field(_K.MONTH, 2),
    "dd": Field(_K.DAY, 2),
    "hh24": Field(_K.HOUR, 2),
    "hh": Field(_K.HOUR_1_12, 2),
    "mi": Field(_K.MINUTE, 2),
    "ss": Field(_K.SECOND, 2),
}
FIELD_REGEX = "|".join(_FIELDS)
SEPARATOR_REGEX = "[-:/._ ]"
_TOKEN = re.compile(rf"(?P<field>{FIELD_REGEX})|(?P<plain>{SEPARATOR_REGEX}++)|(.)\3*+", re.DOTALL)
_HINT = f"the letters are {' '.join(_FIELDS)}, where mm is the month; between them may stand - : / . _ or a space"


class Oracle(PatternSyntax):
    spellings = _FIELDS

    def scan(self, text: str) -> Iterator[Item]:
        for token in _TOKEN.finditer(text):
            if not (token["field"] or token["plain"]):
                raise PatternError(f"{token[0][:4]!r} cannot stand in this date format", _HINT, *token.span())
            yield token["plain"] or replace(_FIELDS[token[0]], start=token.start(), end=token.end())

    def quote(self, literal: str) -> str:
        """There are no quotes, so a result that holds more than separators does not parse."""
        return literal


ORACLE = Oracle()
