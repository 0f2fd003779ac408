"""What the text functions give for one value. They count code points, and follow Python's `str` unless they say so."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

from stampmill.errors import DataError, shown
from stampmill.ops.values import check_length, checked_size, checked_text

Sides = Literal["both", "left", "right"]
Align = Literal["<", ">", "^", "="]
# `capital` changes the first character alone. `caseless` makes the texts equal that Java's `equalsIgnoreCase` does.
Case = Literal["upper", "lower", "capital", "caseless"]
# `exact` is `str.split(separator)`. `any_of` splits at each of the separator's characters, and drops the empty parts.
# `merged` is `exact` without the empty parts before the last, and finds no part in empty text.
Splitting = Literal["exact", "any_of", "merged"]

# `item` and `key` give the JSON of an item, or of a map's key by its position, and empty text if there is none.
# `value` checks a whole text and trims it. `unquote` reads a string, and `quote` gives the inside of Jinja's `tojson`.
JsonAction = Literal["item", "key", "length", "value", "unquote", "quote"]
HTML_ESCAPES = {ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&'"}
WHITE_SPACE = "".join(character for character in map(chr, range(0x3001)) if character.isspace())
_FLOAT = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_FEW_CHARACTERS = 64


def _one_for_one(character: str, changed: str) -> str:
    """Java's `Character` never turns one character into two."""
    return changed if len(changed) == 1 else character


def _capital(text: str) -> str:
    return _one_for_one(text[:1], text[:1].title()) + text[1:]


def _caseless(text: str) -> str:
    return "".join([_one_for_one(character, character.upper()).lower()[0] for character in text])


CASES: dict[Case, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "capital": _capital,
    "caseless": _caseless,
}


def strip(sides: Sides, text: str, characters: str) -> str:
    if len(characters) > _FEW_CHARACTERS:  # str.strip would search them anew for each character of the text
        marks = text.translate({ord("1"): "0"} | dict.fromkeys(map(ord, characters), "1"))
        start = 0 if sides == "right" else len(marks) - len(marks.lstrip("1"))
        return text[start : None if sides == "left" else len(marks.rstrip("1"))]
    text = text if sides == "right" else text.lstrip(characters)
    return text if sides == "left" else text.rstrip(characters)


def replace(text: str, old: str, new: str) -> str:
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return checked_size(text.replace(old, new))


def split(splitting: Splitting, text: str, separator: str) -> list[str]:
    if splitting == "any_of":
        marked = text.translate(dict.fromkeys(map(ord, separator), separator[:1]))
        return list(filter(None, marked.split(separator[0]) if separator else [text]))
    if not separator:
        raise DataError("the separator to split at is empty")
    *parts, last = text.split(separator)
    return [*parts, last] if splitting == "exact" else [*filter(None, parts), last] if text else []


def split_part(splitting: Splitting, text: str, separator: str, index: int) -> str:
    parts = split(splitting, text, separator)
    if not -len(parts) <= index < len(parts):
        raise DataError(f"the index {index} is out of range for a list of {len(parts)}")
    return parts[index]


def pad(layout: tuple[str, Align], text: str, width: int) -> str:
    check_length(width)
    fill, align = layout
    missing = max(width - len(text), 0)
    before = 0 if align == "<" else missing // 2 if align == "^" else missing
    sign = text[:1] if align == "=" and text.startswith(("+", "-")) else ""
    return checked_size(sign + fill * before + text[len(sign) :] + fill * (missing - before))


def parse_float(text: str) -> float:
    if not _FLOAT.fullmatch(text):
        raise DataError(f"{shown(text)} is not a number")
    return float(text)


@lru_cache(maxsize=8)
def loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise DataError("the text is not JSON", hint="in Jinja, read plain text with var.value") from None


def json_part(action: JsonAction, text: str, key: str | int = 0) -> str | int:
    if action == "quote":
        return checked_text(json.dumps(text)[1:-1].translate(HTML_ESCAPES))
    if action == "unquote":
        return checked_text(loaded(text)) if text.startswith('"') else ""
    whole = loaded(text) if action == "value" or text.startswith(("[", "{")) else {}
    if action in ("value", "length"):
        return text.strip() if action == "value" else len(whole)
    try:
        return json.dumps(list(whole.keys())[int(key)] if action == "key" else whole[key], separators=(",", ":"))
    except (LookupError, TypeError, AttributeError):
        return ""
