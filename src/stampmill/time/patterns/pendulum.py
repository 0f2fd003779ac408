"""The patterns of pendulum's `format`, in English."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from stampmill.errors import shown
from stampmill.time.patterns.fields import LONG_NAMES, SHORT_NAMES, Digits, Field, FieldKind, Offset
from stampmill.time.patterns.pattern import Item, PatternError, PatternSyntax

_K = FieldKind
_NUMBERS = {"M": _K.MONTH, "D": _K.DAY, "H": _K.HOUR, "h": _K.HOUR_1_12, "m": _K.MINUTE, "s": _K.SECOND}
_FIELDS = {
    "YYYY": Field(_K.YEAR, 4),
    "YY": Field(_K.YEAR, 2, style=Digits.LAST),
    "Q": Field(_K.QUARTER),
    **{letter * width: Field(kind, width) for letter, kind in _NUMBERS.items() for width in (2, 1)},
    "MMM": Field(_K.MONTH, style=SHORT_NAMES[_K.MONTH]),
    "MMMM": Field(_K.MONTH, style=LONG_NAMES[_K.MONTH]),
    "DDDD": Field(_K.DAY_OF_YEAR, 3),
    "DDD": Field(_K.DAY_OF_YEAR),
    "d": Field(_K.WEEKDAY_FROM_SUNDAY),
    "E": Field(_K.WEEKDAY),
    "ddd": Field(_K.WEEKDAY, style=SHORT_NAMES[_K.WEEKDAY]),
    "dddd": Field(_K.WEEKDAY, style=LONG_NAMES[_K.WEEKDAY]),
    **{"S" * width: Field(_K.MILLISECOND, width, style=Digits.FRACTION) for width in (3, 1, 2, 4, 5, 6)},
    "A": Field(_K.HALF_DAY, style=LONG_NAMES[_K.HALF_DAY]),
    "Z": Field(_K.OFFSET, style=Offset(has_colons=True)),
    "ZZ": Field(_K.OFFSET, style=Offset()),
    "zz": Field(_K.ZONE_NAME, style=Offset(has_colons=True, zero="UTC")),
    "X": Field(_K.EPOCH_SECOND),
    "x": Field(_K.EPOCH_MILLISECOND),
}
# Pendulum takes these for tokens too, so they cannot pass as literal text.
_OTHER_TOKENS = r"[MDdeQ]o|DDDo|dd|e|E{2,4}|w[ow|]?|W[oW|]?|Y|g{4,5}|gg|G{4,5}|GG|a|kk?|S{7,9}|z|LTS?|L{1,4}"
_KNOWN = re.compile("|".join(sorted(_FIELDS, key=len, reverse=True)))
_OTHER = re.compile(_OTHER_TOKENS)
_QUOTED = re.compile(r"\[([^\[]*)\]|\\(.)")
_STRFTIME = re.compile(r"(?:[^A-Za-z%]*+%[A-Za-z])++[^A-Za-z%]*+")
_CALL_STRFTIME = "format takes a pattern such as YYYY-MM-DD; for %Y-%m-%d, call strftime"
_TOKENS_HINT = f"put literal text in brackets, as in [day=]DD; the tokens are {' '.join(_FIELDS)}"
_HINTS = {"dd": "the day of the month is DD; to pendulum, dd is a weekday such as Mo", "Y": "the year is YYYY"}


class _Pendulum(PatternSyntax):
    spellings = _FIELDS

    def __reduce__(self) -> str:
        return "PENDULUM"

    def scan(self, text: str) -> Iterator[Item]:
        if _STRFTIME.fullmatch(text):
            raise PatternError("the pattern is strftime's, but pendulum's is needed here", _CALL_STRFTIME, 0, len(text))
        position = 0
        while position < len(text):
            matches = (syntax.match(text, position) for syntax in (_QUOTED, _KNOWN, _OTHER))
            token = max(filter(None, matches), key=re.Match.end, default=None)
            if token is None:
                yield text[position]
            elif token.re is _QUOTED:
                yield token[1] or token[2] or ""
            elif token.re is _KNOWN:
                yield replace(_FIELDS[token[0]], start=position, end=token.end())
            else:
                hint = _CALL_STRFTIME if "%" in text else _HINTS.get(token[0], _TOKENS_HINT)
                raise PatternError(f"{shown(token[0])} is not a supported token of pendulum's", hint, *token.span())
            position = token.end() if token else position + 1

    def quote(self, literal: str) -> str:
        # Brackets reach to the last ] before the next [, so a backslash is the surer way to quote.
        return re.sub(r"[A-SU-Za-z\[\\]", r"\\\g<0>", literal)


PENDULUM = _Pendulum()
