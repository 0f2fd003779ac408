"""The string functions that no native op does, as commons-lang and the JDK do them.

One whose annotations allow None is given the language's null. The others give null for it.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import groupby, takewhile
from typing import Any

from stampmill.errors import DataError
from stampmill.ops import strings
from stampmill.ops.values import check_length

# Character.isWhitespace, which leaves out the no-break spaces.
WHITESPACE = (
    "".join(map(chr, [*range(9, 14), *range(0x1C, 0x21), 0x1680, *range(0x2000, 0x2007), *range(0x2008, 0x200B)]))
    + "\u2028\u2029\u205f\u3000"
)
caseless = strings.CASES["caseless"]
_ACCENTS = {**dict.fromkeys(range(0x300, 0x370)), ord("Ł"): "L", ord("ł"): "l"}


def split(text: str, separator: str, most: int, is_whole: bool, keeps_empty: bool) -> list[str]:
    """Splits at `separator` if it `is_whole`, and else at each of its characters. Piece `most` keeps the rest."""
    if is_whole and not separator:
        separator, is_whole = WHITESPACE, False
    if not (text and separator) or (most <= 0 and not keeps_empty):
        return strings.split("merged" if is_whole else "any_of", text, separator)
    pieces: list[str] = []
    start = 0
    for cut in re.finditer(re.escape(separator) if is_whole else f"[{re.escape(separator)}]", text):
        if keeps_empty or cut.start() > start:
            if len(pieces) + 1 == most:
                break
            pieces.append(text[start : cut.start()])
        start = cut.end()
    return [*pieces, text[start:]] if start < len(text) or keeps_empty or is_whole else pieces


def partners(old: str, new: str) -> dict[str, str]:
    """What `replaceChars` puts for each character. The first mention of one counts."""
    return {character: new[index : index + 1] for index, character in reversed(list(enumerate(old)))}


def replace_chars(text: str, old: str, new: str) -> str:
    return text.translate(str.maketrans(partners(old, new)))


def sublist(items: list[Any] | dict[str, Any], start: int, end: int) -> list[Any] | dict[str, Any]:
    """A map is left for `join` to refuse."""
    if isinstance(items, dict) or start >= end:
        return items if isinstance(items, dict) else []
    if start < 0 or end > len(items):
        raise DataError(f"the items from {start} to {end} are out of range for a list of {len(items)}")
    return items[start:end]


def reverse(text: str) -> str:
    return text[::-1]


def abbreviate(text: str | None, marker: str | None, offset: int, width: int) -> str | None:
    if text and marker == "" and width > 0:
        return text[:width]
    if not text or not marker:
        return text
    room = width - len(marker)
    if room < 1:
        raise DataError(f"abbreviate needs a width of at least {len(marker) + 1}, not {width}")
    if len(text) <= width:
        return text
    offset = min(offset, len(text) - room)
    if offset <= len(marker) + 1:
        return text[:room] + marker
    if room <= len(marker):
        raise DataError(f"abbreviate with an offset needs a width of at least {2 * len(marker) + 1}, not {width}")
    end = offset + room
    return marker + (text[offset : end - len(marker)] + marker if end < len(text) else text[offset:])


def abbreviate_middle(text: str | None, middle: str | None, width: int) -> str | None:
    if not text or not middle or not len(middle) + 2 <= width < len(text):
        return text
    kept = width - len(middle)
    return text[: (kept + 1) // 2] + middle + text[len(text) - kept // 2 :]


def compare(left: str | None, right: str | None, is_null_less: bool) -> int:
    if left is None or right is None:
        return ((right is None) - (left is None)) * (1 if is_null_less else -1)
    index = len(common_prefix(left, right))
    return ord(left[index]) - ord(right[index]) if index < min(len(left), len(right)) else len(left) - len(right)


def common_prefix(*texts: str | None) -> str:
    columns = zip(*(text or "" for text in texts), strict=False)
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))


def index_of_difference(*texts: str | None) -> int:
    return len(common_prefix(*texts)) if len(set(texts)) > 1 else -1


def difference(first: str | None, second: str | None) -> str | None:
    return first if second is None else second[len(common_prefix(first, second)) :]


def index_of_any(text: str | None, characters: str | None) -> int:
    wanted = set(characters or "")
    return next((index for index, character in enumerate(text or "") if character in wanted), -1)


def ordinal_index(text: str | None, part: str | None, ordinal: int, is_from_the_end: bool) -> int:
    """Matches may overlap."""
    if text is None or part is None or ordinal <= 0:
        return -1
    if not part:
        return len(text) if is_from_the_end else 0
    index = len(text) if is_from_the_end else -1
    for _ in range(ordinal):
        index = text.rfind(part, 0, index - 1 + len(part)) if is_from_the_end else text.find(part, index + 1)
        if index < 0:
            break
    return index


def replace_some(text: str | None, old: str | None, new: str | None, most: int, ignores_case: bool) -> str | None:
    if not text or not old or new is None or not most:
        return text
    pieces = (caseless(text) if ignores_case else text).split(caseless(old) if ignores_case else old, most)
    check_length(len(text) + (len(pieces) - 1) * (len(new) - len(old)))
    kept, start = [], 0
    for piece in pieces:
        kept.append(text[start : start + len(piece)])
        start += len(piece) + len(old)
    return new.join(kept)


def reverse_delimited(text: str | None, separator: str) -> str | None:
    if len(separator) != 1:
        raise DataError("reverseDelimited needs a separator of one character")
    return text and separator.join(reversed(strings.split("any_of", text, separator)))


def split_by_type(text: str, is_camel_case: bool) -> list[str]:
    pieces: list[str] = []
    previous = ""
    for category, run in groupby(text, unicodedata.category):
        piece = "".join(run)
        if is_camel_case and (previous, category) == ("Lu", "Ll"):
            capitals = pieces.pop()
            pieces += [capitals[:-1]] * (len(capitals) > 1)
            piece = capitals[-1] + piece
        pieces.append(piece)
        previous = category
    return pieces


def substrings_between(text: str, opener: str, closer: str) -> list[str] | None:
    if not opener or not closer:
        return None
    found, position = [], 0
    while (start := text.find(opener, position)) >= 0 and (end := text.find(closer, start + len(opener))) >= 0:
        found.append(text[start + len(opener) : end])
        position = end + len(closer)
    return found if found or not text else None


def strip_accents(text: str) -> str:
    return unicodedata.normalize("NFD", text).translate(_ACCENTS)


def lower_case_of(character: str) -> str:
    return character.lower()[:1]


def swap_case(text: str) -> str:
    return "".join(_upper_case_of(one) if one.islower() else lower_case_of(one) for one in text)


def _upper_case_of(character: str) -> str:
    return next(one for one in (character.upper(), character.title(), character) if len(one) == 1)


def character_of(code: int) -> str | None:
    """No text holds a surrogate, so its code is found nowhere, like one that is out of range."""
    return chr(code) if 0 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else None


def code_points(text: str) -> list[int]:
    return list(map(ord, text))


def as_list(*values: str | None) -> list[str | None]:
    return list(values)


def is_letter_or_digit(character: str) -> bool:
    return character.isalpha() or character.isdecimal()


def has_only(test: Callable[[str], bool], also: str, text: str) -> bool:
    return all(test(character) or character in also for character in text)


def is_mixed_case(text: str | None) -> bool:
    return any(map(str.isupper, text or "")) and any(map(str.islower, text or ""))
