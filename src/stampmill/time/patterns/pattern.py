"""A parsed pattern, and what every pattern syntax has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from functools import lru_cache
from itertools import groupby

from stampmill import limits
from stampmill.errors import LimitError, Span, TemplateError
from stampmill.frozen import frozen
from stampmill.time import civil
from stampmill.time.patterns.fields import Field, Offset
from stampmill.time.zones import Zone

Item = str | Field


@frozen(slots=True)
class Pattern:
    """Literal text and fields, with the text and the syntax that they were written in."""

    text: str
    items: tuple[Item, ...] = field(hash=False)
    syntax: PatternSyntax = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.text

    @property
    def fields(self) -> list[Field]:
        return [item for item in self.items if isinstance(item, Field)]

    def format(self, instant: int, zone: Zone) -> str:
        moment = civil.to_datetime(zone.wall(instant))
        return "".join([item if isinstance(item, str) else item.write(moment, instant, zone) for item in self.items])

    def spelling(self, field: Field) -> str:
        """One of its fields as the author wrote it."""
        return self.text[field.start : field.end]

    def with_fields(self, changes: Mapping[int, Field]) -> Pattern:
        """Replaces the fields that start at the given places. The rest of the text stays as it was written."""
        text = self.text
        for old in reversed(self.fields):
            if old.start in changes:
                text = f"{text[: old.start]}{self.syntax.spell_field(changes[old.start])}{text[old.end :]}"
        items = (item if isinstance(item, str) else changes.get(item.start, item) for item in self.items)
        return Pattern(text, tuple(items), self.syntax)


class PatternError(Exception):
    """What `PatternSyntax.scan` raises. `start` and `end` are the place of the fault in the pattern's text."""

    def __init__(self, cause: str, hint: str, start: int, end: int) -> None:
        self.cause, self.hint, self.start, self.end = cause, hint, start, end


class PatternSyntax(ABC):
    """A way to write date patterns. A new one needs only `spellings`, `scan` and `quote`."""

    spellings: Mapping[str, Field | str]  # of the fields that it prints; of two that are as near, the first is taken

    @abstractmethod
    def scan(self, text: str) -> Iterator[Item]:
        """The literal text and the fields of a pattern, each field with its place."""

    @abstractmethod
    def quote(self, literal: str) -> str:
        """The spelling of literal text."""

    def parse(self, text: str, span: Span | None = None) -> Pattern:
        """If the pattern stands in `span` as it is, an error underlines the very letters at fault."""
        if len(text) > limits.PATTERN_LENGTH:
            raise LimitError(f"the date pattern is longer than the limit of {limits.PATTERN_LENGTH:,} characters", span)
        try:
            return _parse(self, text)
        except PatternError as error:
            raise TemplateError(error.cause, narrowed(span, text, error.start, error.end), hint=error.hint) from None

    def spell_field(self, wanted: Field) -> str | None:
        """The nearest spelling that shows the same kind, as a number or as a word. None if the syntax has none."""

        def likeness(known: Field) -> tuple[bool, ...]:
            colons = [isinstance(each.style, Offset) and each.style.has_colons for each in (known, wanted)]
            return (
                known.style == wanted.style,
                colons[0] == colons[1],
                (known.width > 1) == (wanted.width > 1),
                known.pad is wanted.pad,
                known.width == wanted.width,
            )

        alike = {
            name: known
            for name, known in self.spellings.items()
            if isinstance(known, Field) and (known.kind, known.is_number) == (wanted.kind, wanted.is_number)
        }
        return max(alike, key=lambda name: likeness(alike[name]), default=None)

    def spell(self, items: Iterable[Item]) -> str | None:
        """Prints items as a pattern, or gives None if the syntax lacks one of their kinds.

        A pad or a style that it lacks becomes the nearest one. To learn whether that happened, parse the result.
        """
        parts = []
        for item in items:
            if (part := self.quote(item) if isinstance(item, str) else self.spell_field(item)) is None:
                return None
            parts.append(part)
        return "".join(parts)


@lru_cache(maxsize=1024)
def _parse(syntax: PatternSyntax, text: str) -> Pattern:
    items: list[Item] = []
    for is_literal, run in groupby(syntax.scan(text), key=lambda item: isinstance(item, str)):
        alike = list(run)
        items += ["".join(map(str, alike))] if is_literal else alike
    return Pattern(text, tuple(items), syntax)


def narrowed(span: Span | None, text: str, start: int, end: int) -> Span | None:
    """The place of `text[start:end]`, if `text` stands in `span`; else all of `span`."""
    if span is None or (found := span.text.rfind(text)) < 0:
        return span
    return span.source.span(span.start + found + start, span.start + found + end)
