"""`java.util.regex` patterns in terms of Python's. What has no exact twin there is refused."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby

from stampmill import limits
from stampmill.compiler.budget import check_depth
from stampmill.errors import DataError, LimitError, shown
from stampmill.ops.shortcuts import Ranges


def merge(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def _pairs(ends: str) -> Ranges:
    return merge(zip(map(ord, ends[::2]), map(ord, ends[1::2]), strict=True))


def inverse(ranges: Ranges) -> Ranges:
    lows = [0, *(high + 1 for _, high in ranges)]
    highs = [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return tuple((low, high) for low, high in zip(lows, highs, strict=True) if low <= high)


def _in_both_cases(ranges: Ranges) -> Ranges:
    twins = [
        (max(low, first) + shift, min(high, first + 25) + shift)
        for first, shift in ((ord("A"), 32), (ord("a"), -32))
        for low, high in ranges
        if low <= first + 25 and high >= first
    ]
    return merge([*ranges, *twins])


def write_class(ranges: Ranges) -> str:
    if ranges and ranges[-1][1] == sys.maxunicode:  # `re` is slow to compile a wide range
        rest = inverse(ranges)
        return f"[^{write_class(rest)[1:]}" if rest else "(?s:.)"
    return "[" + "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in ranges) + "]" if ranges else "(?!)"


@cache
def _categories() -> dict[str, list[tuple[int, int]]]:
    found: dict[str, list[tuple[int, int]]] = {}
    start = 0
    for name, run in groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        end = start + len(list(run))
        for key in (name, name[0]):
            found.setdefault(key, []).append((start, end - 1))
        start = end
    return found


_CLASSES = {
    "d": _pairs("09"),
    "w": _pairs("09AZ__az"),
    "s": _pairs("\t\r  "),
    "h": _pairs("\t\t  \xa0\xa0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"),
    "v": _pairs("\n\r\x85\x85\u2028\u2029"),
}
_POSIX = {
    "Lower": "az",
    "Upper": "AZ",
    "ASCII": "\0\x7f",
    "Alpha": "AZaz",
    "Digit": "09",
    "Alnum": "09AZaz",
    "Punct": "!/:@[`{~",
    "Graph": "!~",
    "Print": " ~",
    "Blank": "\t\t  ",
    "Cntrl": "\0\x1f\x7f\x7f",
    "XDigit": "09AFaf",
    "Space": "\t\r  ",
}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_LINE_ENDS = _pairs("\n\n\r\r\x85\x85\u2028\u2029")
_LINE_END = write_class(_LINE_ENDS)
_OUTSIDE_CRLF = r"(?!(?<=\r)\n)"
# Each is one element to the parser of `re`, which is why \Z has a group with a flag.
ANCHORS = {
    "A": r"\A",
    "z": r"\Z",
    "Z": rf"(?a:{_OUTSIDE_CRLF}(?=(?:\r\n|{_LINE_END})?\Z))",
    "b": r"(?u:\b)",  # unlike \w, it knows every script, up to JDK 18
    "B": r"(?!(?u:\b))",
    "R": rf"\r\n|{write_class(_CLASSES['v'])}",
}
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_QUANTIFIER = re.compile(r"(?:[*+?]|\{(?P<least>[0-9]{1,9})(?:,[0-9]{0,9})?\})[?+]?")
_GROUP = re.compile(r"\?(?:[:=!>]|<[=!]|<(?P<name>[A-Za-z][A-Za-z0-9]*)>)")
_FLAGS = re.compile(r"\?(?P<on>[ims]*)(?:-(?P<off>[ims]*))?(?P<end>[:)])")
_HEX = re.compile(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|x\{([0-9a-fA-F]{1,6})\}")
_OCTAL = re.compile(r"0([0-3][0-7]{2}|[0-7]{1,2})")
_PROPERTY = re.compile(r"([pP])(?:\{(\w+)\}|([A-Z]))")
_NAMED_REFERENCE = re.compile(r"k<([A-Za-z][A-Za-z0-9]*)>")


@lru_cache(maxsize=256)
def translate(java: str) -> str:
    if len(java) > limits.PATTERN_LENGTH:
        raise LimitError(f"the regex is longer than the limit of {limits.PATTERN_LENGTH:,} characters")
    return _Translator(java).regex()


def _unquote(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else "".join(f"\\x{{{ord(character):x}}}" for character in match[1])


class _Translator:
    def __init__(self, java: str) -> None:
        self._java = java
        self._text = _QUOTED.sub(_unquote, java)
        self._position = 0
        self._flags: frozenset[str] = frozenset()
        self._outer_flags: list[frozenset[str]] = []
        self._groups = 0

    def regex(self) -> str:
        parts: list[str] = []
        size = 0
        group_copies = item_copies = 1  # the matcher writes out the least number of each repetition
        while self._position < len(self._text):
            if quantifier := self._take(_QUANTIFIER):
                if not parts or _QUANTIFIER.fullmatch(parts[-1]) or parts[-1] in ("", "("):
                    raise self._refusal(f"{quantifier[0]} has nothing to repeat")
                least = max(1, int(quantifier["least"] or 1))
                group_copies *= least if parts[-1] == ")" else 1
                item_copies = max(item_copies, 1 if parts[-1] == ")" else least)
            item = quantifier[0] if quantifier else self._item()
            parts.append(item if isinstance(item, str) else write_class(item))
            size += len(parts[-1])
            if size > limits.PIECES or len(parts) * group_copies * item_copies > limits.PIECES:
                raise LimitError(f"written out, the regex has more than the limit of {limits.PIECES:,} pieces")
        try:
            re.compile(python := "".join(parts), re.ASCII)
        except (re.error, OverflowError) as error:
            raise self._refusal(getattr(error, "msg", "a count is too large")) from None
        return python

    def _refusal(self, reason: str) -> DataError:
        return DataError(f"the regex {shown(self._java)} is wrong or not supported: {reason}")

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._position):
            self._position = match.end()
        return match

    def _skip(self, text: str) -> bool:
        found = self._text.startswith(text, self._position)
        self._position += found * len(text)
        return found

    def _next(self) -> str:
        if self._position >= len(self._text):
            raise self._refusal("it ends too early")
        self._position += 1
        return self._text[self._position - 1]

    def _apply_case(self, ranges: Ranges) -> Ranges:
        return _in_both_cases(ranges) if "i" in self._flags else ranges

    def _item(self) -> str | Ranges:
        match character := self._next():
            case "(":
                return self._group()
            case ")":
                self._flags = self._outer_flags.pop() if self._outer_flags else self._flags
                return ")"
            case "|":
                return "|"
            case "{":
                raise self._refusal("{ starts no count")
            case "[":
                return self._class(1)
            case ".":
                return inverse(() if "s" in self._flags else _LINE_ENDS)
            case "^":
                return rf"(?:(?:\A|(?<={_LINE_END})){_OUTSIDE_CRLF}(?!\Z))" if "m" in self._flags else r"(?:\A)"
            case "$":
                return rf"(?:{_OUTSIDE_CRLF}(?={_LINE_END}|\Z))" if "m" in self._flags else ANCHORS["Z"]
            case "\\":
                if special := self._anchor_or_reference():
                    return special
                if (named := self._named_class()) is not None:
                    return named
                character = self._read_escape()
        return self._apply_case(_pairs(character * 2))

    def _group(self) -> str:
        self._outer_flags.append(self._flags)
        check_depth(len(self._outer_flags), "the regex")
        if special := self._take(_GROUP):
            self._groups += bool(special["name"])
            return f"(?P<{special['name']}>" if special["name"] else f"({special[0]}"
        if flags := self._take(_FLAGS):
            self._flags = self._flags.union(flags["on"]).difference(flags["off"] or "")
            if flags["end"] == ":":
                return "(?:"
            self._outer_flags.pop()
            return ""
        if self._skip("?"):
            raise self._refusal("after (? only a lookaround, a name and the flags i, m and s are known")
        self._groups += 1
        return "("

    def _anchor_or_reference(self) -> str | None:
        letter = self._text[self._position : self._position + 1]
        if letter in ANCHORS:
            return f"(?:{ANCHORS[self._next()]})"
        case = "i" if "i" in self._flags else ""
        if named := self._take(_NAMED_REFERENCE):
            return f"(?{case}:(?P={named[1]}))"
        if not "1" <= letter <= "9":
            return None
        number = self._next()
        following = self._text[self._position : self._position + 1]
        if "0" <= following <= "9" and int(number + following) <= self._groups:
            number += self._next()
        if self._groups > 99:
            raise self._refusal("a back reference among more than 99 groups")
        return f"(?{case}:\\{number})"

    def _named_class(self) -> Ranges | None:
        """Reads what follows a backslash."""
        letter = self._text[self._position : self._position + 1]
        if letter.lower() in _CLASSES:
            ranges = _CLASSES[self._next().lower()]
        elif named := self._take(_PROPERTY):
            name = named[2] or named[3]
            category = name.removeprefix("Is")
            if name in _POSIX:
                ranges = self._apply_case(_pairs(_POSIX[name]))
            elif category in _categories() and not ("i" in self._flags and category in ("Lu", "Ll", "Lt")):
                ranges = merge(_categories()[category])
            else:
                raise self._refusal(f"the class \\{named[0]}")
        else:
            return None
        return inverse(ranges) if letter.isupper() else ranges

    def _read_escape(self) -> str:
        """The one character that a backslash starts."""
        if octal := self._take(_OCTAL):
            return chr(int(octal[1], 8))
        if hexadecimal := self._take(_HEX):
            code = int(hexadecimal[hexadecimal.lastindex or 0], 16)
            if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF:
                raise self._refusal(f"\\{hexadecimal[0]} is not a whole character")
            return chr(code)
        letter = self._next()
        if letter == "c":
            return chr(ord(self._next()) ^ 64)
        if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
            raise self._refusal(f"the escape \\{letter}")
        return _CONTROLS.get(letter, letter)

    def _class(self, depth: int) -> Ranges:
        """Reads a character class after its `[`. Members add up, and `&&` keeps what its two sides share."""
        check_depth(depth, "the regex")
        is_negated = self._skip("^")
        sides: list[list[Ranges]] = [[]]
        while sides == [[]] or not self._skip("]"):
            if self._skip("&&"):
                sides.append([])
            else:
                sides[-1].append(self._class(depth + 1) if self._skip("[") else self._member())
        if not all(sides):
            raise self._refusal("&& lacks a side")
        unions = [merge(pair for member in set(side) for pair in member) for side in sides]
        outside = merge(pair for union in unions for pair in inverse(union))
        return outside if is_negated else inverse(outside)

    def _member(self) -> Ranges:
        low = self._next()
        if low == "\\":
            if (named := self._named_class()) is not None:
                return named
            low = self._read_escape()
        high = low
        if not self._text.startswith(("-]", "-["), self._position) and self._skip("-"):
            high = self._read_escape() if self._skip("\\") else self._next()
            if high < low:
                raise self._refusal("a range of characters runs backwards")
        return self._apply_case(_pairs(low + high))
