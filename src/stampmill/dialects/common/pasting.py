"""A text with values put in for its placeholders, which remembers where each stretch came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from stampmill.compiler import budget
from stampmill.errors import Error, Source, Span
from stampmill.ops.values import check_length, checked_text

_Value = TypeVar("_Value")


class Paste(NamedTuple, Generic[_Value]):
    """A placeholder, its value, and the stretch of the pasted text that it became."""

    span: Span
    value: _Value
    start: int
    end: int


class PastedText(Generic[_Value]):
    def __init__(self, source: Source, replacements: Iterable[tuple[Span, _Value, str]]) -> None:
        """Each replacement is a placeholder, its value, and the text to put in. They come in the source's order."""
        try:
            checked_text(source.text)
        except Error as error:
            raise error.at(source.span(0, 0)) from None
        self.source = source
        self.pastes: list[Paste[_Value]] = []
        parts: list[str] = []
        position = size = 0
        for span, value, text in replacements:
            budget.spend(0, span, len(text))
            parts += [source.text[position : span.start], text]
            start = size + span.start - position
            position, size = span.end, start + len(text)
            self.pastes.append(Paste(span, value, start, size))
            check_length(size, span)
        self.text = "".join([*parts, source.text[position:]])
        self._starts = [paste.start for paste in self.pastes]

    def last_paste_from(self, position: int) -> Paste[_Value] | None:
        """The last paste that starts at or before a position of the pasted text."""
        index = bisect_right(self._starts, position)
        return self.pastes[index - 1] if index else None

    def locate(self, start: int, end: int) -> Span:
        """Finds a stretch of the pasted text in the source. Any part of a value maps to its whole placeholder."""
        first = self._source_stretch(start)[0]
        return self.source.span(first, max(first, self._source_stretch(end - 1)[1]))

    def _source_stretch(self, position: int) -> tuple[int, int]:
        if paste := self.last_paste_from(position):
            if position < paste.end:
                return paste.span.start, paste.span.end
            position += paste.span.end - paste.end
        return position, position + 1

    def pastes_within(self, start: int, end: int) -> list[Paste[_Value]]:
        """Lists the pastes that lie between `start` and `end`. An empty one may lie at `end` itself."""
        found = self.pastes[bisect_left(self._starts, start) : bisect_right(self._starts, end)]
        return [paste for paste in found if paste.end <= end]

    def pastes_across(self, start: int, end: int) -> list[Paste[_Value]]:
        """Lists the pastes that lie between `start` and `end` wholly or in part."""
        found = self.pastes[max(0, bisect_left(self._starts, start) - 1) : bisect_right(self._starts, end)]
        return [one for one in found if (one.end > start and one.start < end) or start <= one.start == one.end]
