"""The semantics of `match`, which finds the one way in which a text has a layout.

What it finds stands in numbered *slots*. Each of the layout's dates has eight, first: its fields from the year to the
millisecond, then the wall time that they make. `capture` may read any slot but those fields.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from stampmill import limits
from stampmill.errors import DataError, LimitError, shown
from stampmill.frozen import frozen
from stampmill.time import civil

DATE_SLOTS = 8
WALL_SLOT = 7
_DEFAULT_DATE = (2000, 1, 1, 0, 0, 0, 0, 0)


class MatchStep(NamedTuple):
    """A stretch of the text. If an earlier step has filled its slot, it must find the same there."""

    kind: Literal["literal", "number", "spaced", "word", "run"]
    slot: int = -1
    text: bytes = b""  # a literal's text, or the bytes that a run may hold
    least: int = 1  # digits of a number, or bytes of a run
    most: int = 0  # digits of a number
    low: int = 0
    high: int = 0
    words: tuple[bytes, ...] = ()  # they stand for 1, 2, ...
    head: bytes = b""  # the bytes that may start a run, if they are not those of `text`


@frozen()
class MatchLayout:
    steps: tuple[MatchStep, ...]
    date_count: int
    slot_count: int
    names: tuple[tuple[int, str], ...] = ()  # the slots of variables, for messages

    def __str__(self) -> str:
        return f"{len(self.steps)} steps"

    @property
    def repeats(self) -> list[bool]:
        """For each step, whether an earlier one has filled its slot."""
        firsts = {step.slot: index for index, step in reversed(list(enumerate(self.steps)))}
        return [step.slot >= 0 and firsts[step.slot] < index for index, step in enumerate(self.steps)]

    @cached_property
    def without_slashes(self) -> MatchLayout:
        """The same with no slash in any run, which is quicker to search.

        A text that has that layout has no other reading, since its slashes are all needed for the literals.
        """
        steps = (
            step._replace(text=step.text.replace(b"/", b"")) if step.kind == "run" else step for step in self.steps
        )
        return replace(self, steps=tuple(steps))

    @property
    def choices(self) -> list[int]:
        """The indices of the steps that may end in several places."""
        return [index for index, step in enumerate(self.steps) if is_choice(step)]

    @property
    def defaults(self) -> list[int]:
        return [*_DEFAULT_DATE * self.date_count, *[0] * (self.slot_count - DATE_SLOTS * self.date_count)]


def match(layout: MatchLayout, text: str) -> list[Any] | None:
    """The slots, or None if the text does not have the layout. A text that has it in two ways is an error."""
    found = _only_way(layout.without_slashes, text)
    return _only_way(layout, text) if found is None and layout.without_slashes != layout else found


def _only_way(layout: MatchLayout, text: str) -> list[Any] | None:
    first = None
    for slots in _Search(layout, text.encode()).ways(0, 0):
        if first is not None and slots != first:
            names = [(slot, name) for slot, name in layout.names if first[slot] != slots[slot]]
            one, other = (", ".join(f"{name}={shown(way[slot])}" for slot, name in names) for way in (first, slots))
            cause = "the text can be read in two ways" + (f": {one}, or {other}" if names else "")
            raise DataError(cause, hint="give one of the variables a value with vars (-D)")
        first = slots
    return first


class _Search:
    def __init__(self, layout: MatchLayout, text: bytes) -> None:
        self._layout, self._text = layout, text
        self._repeats = layout.repeats
        self._slots: list[Any] = list(layout.defaults)
        self._tries = 0

    def ways(self, index: int, start: int) -> Iterator[list[Any]]:
        """Each way to read the text from `start` by the steps from `index`."""
        steps = self._layout.steps
        while index < len(steps) and not is_choice(steps[index]):
            found = next(self._readings(index, start), None)
            if found is None or not self._fill(index, found[1]):
                return
            index, start = index + 1, found[0]
        if index == len(steps):
            if start == len(self._text) and self._fill_walls():
                yield [value.decode() if isinstance(value, bytes) else value for value in self._slots]
            return
        for end, value in self._readings(index, start):
            self._tries += 1
            if self._tries > limits.MATCH_TRIES:
                raise LimitError(f"the text can be cut in more than the limit of {limits.MATCH_TRIES:,} ways")
            if self._fill(index, value):
                yield from self.ways(index + 1, end)

    def _fill(self, index: int, value: object) -> bool:
        slot = self._layout.steps[index].slot
        if self._repeats[index]:
            return bool(self._slots[slot] == value)
        if slot >= 0:
            self._slots[slot] = value
        return True

    def _fill_walls(self) -> bool:
        for base in range(0, DATE_SLOTS * self._layout.date_count, DATE_SLOTS):
            year, month, day, hour, minute, second, millisecond = self._slots[base : base + WALL_SLOT]
            if day > civil.month_length(year, month):
                return False
            elapsed = datetime(year, month, day, hour, minute, second) - civil.to_datetime(0)
            self._slots[base + WALL_SLOT] = elapsed // civil.MILLISECOND + millisecond
        return True

    def _readings(self, index: int, start: int) -> Iterator[tuple[int, object]]:
        """Where the step may end, and its value then."""
        step, text = self._layout.steps[index], self._text
        if step.kind == "literal":
            if text.startswith(step.text, start):
                yield start + len(step.text), None
        elif step.kind == "word":
            for number, word in enumerate(step.words, 1):
                if text.startswith(word, start):
                    yield start + len(word), number
        elif step.kind == "run":
            yield from ((end, text[start:end]) for end in self._run_ends(index, start))
        else:
            for end in range(start + step.least, min(start + step.most, len(text)) + 1):
                digits = text[start:end].lstrip(b" ") if step.kind == "spaced" else text[start:end]
                is_padded_too_far = end > start + step.least and digits.startswith(b"0")
                if digits.isdigit() and not is_padded_too_far and step.low <= int(digits) <= step.high:
                    yield end, int(digits)

    def _run_ends(self, index: int, start: int) -> Iterator[int]:
        steps, text = self._layout.steps, self._text
        following = steps[index + 1] if index + 1 < len(steps) else None
        for end in range(start, len(text) + 1):
            byte = text[end : end + 1]
            if following is None:
                may_end = not byte
            else:
                may_end = byte == following.text[:1] if following.kind == "literal" else not b"\x80" <= byte < b"\xc0"
            if may_end and end - start >= steps[index].least:
                yield end
            if byte not in ((end == start and steps[index].head) or steps[index].text):
                return


def is_choice(step: MatchStep) -> bool:
    """Whether the step may end in several places."""
    return step.kind in ("word", "run") or (step.kind != "literal" and step.least < step.most)


def pack(value: int) -> str:
    """An engine gives only text, so an instant leaves it as a letter for each four bits, from the lowest."""
    return "".join(chr(ord("@") + (value >> shift & 15)) for shift in range(0, 64, 4))


def unpack(text: str) -> int:
    value = sum((ord(letter) & 15) << 4 * index for index, letter in enumerate(text))
    return value - (value >> 63 << 64)
