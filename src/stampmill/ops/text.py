"""Rules that text must pass, and tables that escape it. Both are data, so that the native engine can run them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import fields
from enum import IntFlag
from functools import lru_cache

from stampmill.frozen import frozen
from stampmill.ops.values import checked_size

CONTROLS = frozenset(map(chr, [*range(0x20), *range(0x7F, 0xA0)]))
_OPTION = re.compile("--?[A-Za-z]")


class Nameless(IntFlag):
    """Where a text has a path segment with no name: one that holds nothing but white space and at most two dots."""

    WHOLE = 1  # no segment has a name
    FIRST = 2  # the text starts with `/` or `./`
    ROOT = 4  # the doubled slash of `s3://bucket` or `//host`
    LAST = 8  # the text ends with `/`
    INNER = 16  # any other


def is_nameless(segment: str) -> bool:
    return "".join(segment.split()) in ("", ".", "..")


def _nameless_segments(text: str) -> Iterator[tuple[Nameless, str]]:
    segments = text.replace("\\", "/").split("/")
    if all(map(is_nameless, segments)):
        yield Nameless.WHOLE, segments[0]
    is_in_root = segments[0][-1:] in ("", ":")
    for index, segment in enumerate(segments if len(segments) > 1 else ()):
        if not is_nameless(segment):
            is_in_root &= index == 0
        elif index == 0 and segment in ("", "."):
            yield Nameless.FIRST, segment
        elif segment:
            yield Nameless.INNER, segment
        elif index == len(segments) - 1:
            yield Nameless.LAST, segment
        else:
            yield Nameless.ROOT if is_in_root else Nameless.INNER, segment


def is_word_character(character: str) -> bool:
    """A letter or digit of any script, or a mark that belongs to one."""
    return character.isalnum() or unicodedata.category(character).startswith("M")


@frozen(slots=True)
class Constraint:
    """What a text may not hold."""

    characters: frozenset[str] = frozenset()  # below U+0100
    pairs: frozenset[str] = frozenset()  # two ASCII characters in a row
    first: frozenset[str] = frozenset()  # ASCII
    last: frozenset[str] = frozenset()  # ASCII
    segments: frozenset[str] = frozenset()  # "." or "..", between slashes of either kind
    empty: bool = False
    symbols: bool = False  # all beyond ASCII that is no word character
    nameless: int = 0  # flags of Nameless; an empty text is judged by `empty` alone
    options: bool = False  # one or two hyphens and an ASCII letter, at the start

    def __or__(self, other: Constraint) -> Constraint:
        return _union(self, other)

    def __str__(self) -> str:
        return f"{len(self.characters)} characters refused"

    def objection(self, text: str) -> str | None:
        """Why the text does not pass, as words that follow "the value"."""
        if not text:
            return "is empty" if self.empty else None
        if not self.characters.isdisjoint(text):
            return f"holds {next(c for c in text if c in self.characters)!r}"
        if self.symbols and not text.isascii():
            for character in text:
                if not character.isascii() and not is_word_character(character):
                    return f"holds {character!r}"
        if pairs := [pair for pair in self.pairs if pair in text]:
            return f"holds {min(pairs)!r}"
        if text[0] in self.first:
            return f"starts with {text[0]!r}"
        if text[-1] in self.last:
            return f"ends with {text[-1]!r}"
        if "." in text and (segments := self.segments.intersection(text.replace("\\", "/").split("/"))):
            return f"has the segment {max(segments)!r}"
        if self.options and _OPTION.match(text):
            return "starts like an option"
        for position, segment in _nameless_segments(text) if self.nameless else ():
            if position & self.nameless:
                if "." in segment:
                    return f"has the segment {segment!r}"
                return f"leaves a segment {'blank' if segment else 'empty'}"
        return None


@lru_cache(maxsize=1024)
def _union(one: Constraint, other: Constraint) -> Constraint:
    return Constraint(*(getattr(one, field.name) | getattr(other, field.name) for field in fields(one)))


@frozen(slots=True)
class Escapes:
    """Replacements for bytes of UTF-8. A table replaces either no byte above 127, or all of them."""

    name: str
    replacements: tuple[tuple[int, str], ...]

    @classmethod
    def of(cls, name: str, replacements: Mapping[str, str]) -> Escapes:
        return cls(name, tuple(sorted((ord(old), new) for old, new in replacements.items())))

    def __str__(self) -> str:
        return self.name

    def apply(self, text: str) -> str:
        return checked_size(
            text.encode().decode("latin-1").translate(dict(self.replacements)).encode("latin-1").decode()
        )


def has_shape(shape: str, text: str) -> bool:
    """`shape` is ASCII, and its `0` stands for any digit."""
    return len(text) == len(shape) and all(
        "0" <= found <= "9" if wanted == "0" else found == wanted for wanted, found in zip(shape, text, strict=True)
    )
