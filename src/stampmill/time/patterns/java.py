"""Java's date patterns, in the US locale: `SimpleDateFormat`'s, and `DateTimeFormatter`'s for a time with no zone."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from stampmill.time.patterns.fields import LONG_NAMES, SHORT_NAMES, Digits, Field, FieldKind, Names, Offset, Pad
from stampmill.time.patterns.pattern import Item, PatternError, PatternSyntax
from stampmill.time.patterns.strftime import DIRECTIVES, Strftime, find_directives

_K = FieldKind
_KINDS = {
    "G": _K.ERA,
    "y": _K.YEAR,
    "Y": _K.WEEK_YEAR,
    "M": _K.MONTH,
    "L": _K.MONTH,
    "d": _K.DAY,
    "D": _K.DAY_OF_YEAR,
    "u": _K.WEEKDAY,
    "E": _K.WEEKDAY,
    "w": _K.WEEK,
    "W": _K.WEEK_OF_MONTH,
    "F": _K.WEEKDAY_ORDINAL,
    "a": _K.HALF_DAY,
    "H": _K.HOUR,
    "k": _K.HOUR_1_24,
    "K": _K.HOUR_0_11,
    "h": _K.HOUR_1_12,
    "m": _K.MINUTE,
    "s": _K.SECOND,
    "S": _K.MILLISECOND,
    "Z": _K.OFFSET,
    "X": _K.OFFSET,
    "z": _K.ZONE_NAME,
}
_ZONE_NAME = Offset(has_colons=True, zero="UTC", prefix="GMT")
_TOKEN = re.compile(r"(?P<field>([A-Za-z])\2*+)|''|'(?P<quoted>(?:[^']|'')*+)'|(?P<plain>[^A-Za-z']+)|'")
_SPELLINGS = "yyyy yy y YYYY YY Y MM M MMM MMMM dd d DDD D EEE EEEE ww w W a HH H kk k KK K hh h mm m ss s SSS S"
# Only to word a fix. Java's nearest to the microseconds of %f is SSS.
_ANY_STRFTIME = Strftime(DIRECTIVES | {"f": Field(_K.MILLISECOND, 3), "D": "%m/%d/%y", "R": "%H:%M"})

# DateTimeFormatter takes these letters, each at most so many times in a row.
_MOST_IN_A_ROW = dict.fromkeys("yuYME", 4) | dict.fromkeys("QwdHkKhms", 2) | {"W": 1, "D": 3, "a": 1, "S": 9}
_TIME_KINDS = _KINDS | {"u": _K.YEAR, "Q": _K.QUARTER}
_ZONE_LETTERS = "VvzOXxZ"
_TIME_TOKEN = re.compile(r"([A-Za-z])\1*+|'(?P<quoted>(?:[^']|'')*+)'|(?P<plain>[^][A-Za-z'#{}]+)|.", re.DOTALL)
_NEEDS_QUOTES = re.compile(r"[][A-Za-z#{}](?:.*[][A-Za-z#{}])?", re.DOTALL)


class Java(PatternSyntax):
    def __init__(self, spellings: str) -> None:
        self.spellings = {spelling: self.parse(spelling).fields[0] for spelling in spellings.split()}

    def scan(self, text: str) -> Iterator[Item]:
        tokens = list(_TOKEN.finditer(text))
        letters = [token for token in tokens if token["field"]]
        # Java takes %Y-%m-%d, and writes %2024-%30-%10. Nobody means that.
        if letters and all(len(token[0]) == 1 and text.endswith("%", 0, token.start()) for token in letters):
            raise self._strftime_error(text)
        try:
            yield from _items(tokens, _simple_field)
        except PatternError:
            if find_directives(text):
                raise self._strftime_error(text) from None
            raise

    def quote(self, literal: str) -> str:
        return _NEEDS_QUOTES.sub(r"'\g<0>'", literal.replace("'", "''"))

    def from_strftime(self, text: str) -> str | None:
        """The Java pattern that a strftime pattern stands for, if there is one."""
        try:
            # Whoever mixes the two syntaxes may have quoted letters already, as in %d'T'%H.
            return self.spell(_ANY_STRFTIME.scan(re.sub(r"'([A-Za-z]++)'", r"\1", text)))
        except PatternError:
            return None

    def _strftime_error(self, text: str) -> PatternError:
        java = self.from_strftime(text)
        hint = f"write {java}" if java else "use Java's letters, with no %, as in yyyy-MM-dd HH:mm:ss"
        return PatternError("the date pattern is strftime's, but a Java pattern is needed here", hint, 0, len(text))


class JavaTime(Java):
    def scan(self, text: str) -> Iterator[Item]:
        if find_directives(text):
            raise self._strftime_error(text)
        return _items(_TIME_TOKEN.finditer(text), _time_field)


def _items(tokens: Iterable[re.Match[str]], read_field: Callable[[re.Match[str]], Field]) -> Iterator[Item]:
    for token in tokens:
        if token[0] == "'":
            hint = "close it, or write '' for an apostrophe"
            raise PatternError("a quote in the date pattern is never closed", hint, token.start(), len(token.string))
        if token["plain"] or token[0].startswith("'"):
            yield token["plain"] or (token["quoted"] or "'").replace("''", "'")
        else:
            yield read_field(token)


def _simple_field(token: re.Match[str]) -> Field:
    letter, count = token[0][0], len(token[0])
    if letter not in _KINDS:
        hint = f"put literal letters in single quotes: '{letter}'"
        raise PatternError(f"{letter!r} is not a letter of Java's date patterns", hint, *token.span())
    if letter == "X" and count > 3:
        raise PatternError("X may stand at most three times", "XXX gives +05:30", *token.span())
    if letter == "z" and count > 3:
        raise PatternError("long zone names (zzzz) are not supported", "use z (EST) or XXX (-05:00)", *token.span())
    return _field(token, _KINDS[letter], _style(letter, count))


def _time_field(token: re.Match[str]) -> Field:
    letter, count = token[0][0], len(token[0])
    if letter not in _MOST_IN_A_ROW:
        hint = f"put literal text in single quotes, as in '{letter}'; the letters are {' '.join(_MOST_IN_A_ROW)}"
        if letter in _ZONE_LETTERS:
            raise PatternError(f"{letter!r} writes a zone, and the time here has none", hint, *token.span())
        if token.string.endswith("mi", 0, token.start() + 1):
            hint = "hh24 and mi are Oracle's letters; in Java's, write yyyyMMddHHmmss"
        raise PatternError(f"{letter!r} is not supported in the date pattern", hint, *token.span())
    if count > (most := _MOST_IN_A_ROW[letter]):
        cause = f"{letter} may stand at most {'once' if most == 1 else f'{most} times'} in a row"
        raise PatternError(cause, f"write {letter * most}", *token.span())
    style = Digits.FRACTION if letter == "S" else _style(letter.replace("u", "y"), count)
    return _field(token, _TIME_KINDS[letter], style)


def _field(token: re.Match[str], kind: FieldKind, style: Digits | Names | Offset) -> Field:
    return Field(kind, len(token[0]) if isinstance(style, Digits) else 1, Pad.ZERO, style, *token.span())


def _style(letter: str, count: int) -> Digits | Names | Offset:
    if letter in "GEa" or (letter in "ML" and count >= 3):
        return (LONG_NAMES if count >= 4 else SHORT_NAMES)[_KINDS[letter]]
    if letter == "X":
        return Offset(has_colons=count == 3, parts=min(count, 2), zero="Z")
    if letter in "Zz":
        return Offset() if letter == "Z" else _ZONE_NAME
    return Digits.LAST if letter in "yY" and count == 2 else Digits.ALL


JAVA = Java(f"{_SPELLINGS} G u F Z X XX XXX z")
JAVA_TIME = JavaTime(f"{_SPELLINGS} QQ Q")
