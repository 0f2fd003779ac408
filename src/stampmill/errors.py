"""Every fault that stampmill reports, as data: the cause, the place in a source, the row."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, Self

from stampmill.redaction import MASK, is_secret, redacted, spelt_secrets, starred

_EXCERPT_MARGIN = 60
_MOST_EDITS = 2
_SHOWN_LENGTH = 80
_MOST_LISTED = 20
_REACH = 4096  # how far from a stretch of text a password on its line is looked for
_QUOTATION = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.){2,}+'|"(?:[^"\\]|\\.){2,}+")""")


@dataclass(frozen=True, slots=True)
class Source:
    """Text that errors can point into. A value cut out of a larger file says where in it the value starts."""

    text: str = field(repr=False)
    name: str | None = None
    first_line: int = 1
    first_column: int = 1
    secret: bool = False  # the text may hold a password, so errors give the place and no excerpt
    is_one_line: bool = False  # its line breaks are escapes in the file, as in a JSON string

    def span(self, start: int = 0, end: int | None = None) -> Span:
        return Span(self, start, len(self.text) if end is None else end)

    def __reduce__(self) -> tuple[Any, ...]:
        # Spans lead from any tree to its source, so a pickle gets stars in place of the source's secrets.
        text = starred(self.text, [(0, len(self.text))] if self.secret else spelt_secrets(self.text, huawei=True))
        return Source, (text, self.name, self.first_line, self.first_column, self.secret, self.is_one_line)


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a source. Lines are counted only when an error needs them."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        breaks = 0 if self.source.is_one_line else self.source.text.count("\n", 0, self.start)
        return self.source.first_line + breaks

    @property
    def column(self) -> int:
        line_break = -1 if self.source.is_one_line else self.source.text.rfind("\n", 0, self.start)
        return self.start - line_break if line_break >= 0 else self.start + self.source.first_column

    @property
    def is_near_a_secret(self) -> bool:
        """Whether a secret is written out on the line. Its name may be on an earlier one."""
        if self.source.secret:
            return True
        offset = max(0, self.start - _REACH)
        text = self.source.text[offset : self.start + _REACH]
        line_start = text.rfind("\n", 0, self.start - offset) + 1
        line_end = line_start + len(text[line_start:].partition("\n")[0])
        return any(start < line_end and end > line_start for start, end in spelt_secrets(text, huawei=True))

    def __str__(self) -> str:
        place = f"line {self.line}, column {self.column}"
        return f"{self.source.name}, {place}" if self.source.name else place

    def excerpt(self) -> list[str]:
        """The source line and an underline, or nothing if the line may hold a password."""
        text = self.source.text
        if self.is_near_a_secret or not text:
            return []
        line_start = text.rfind("\n", 0, self.start) + 1
        line_end = found if (found := text.find("\n", self.start)) >= 0 else len(text)
        end = min(self.end, line_end, self.start + _SHOWN_LENGTH)
        left, right = max(line_start, self.start - _EXCERPT_MARGIN), min(line_end, end + _EXCERPT_MARGIN)
        before = ("..." if left > line_start else "") + text[left : self.start]
        after = text[end:right] + ("..." if right < line_end else "")
        marked = text[self.start : end]
        line = "".join(c if c.isprintable() else " " for c in before + marked + after)
        return [line.rstrip(), " " * _columns(before) + "^" * max(1, _columns(marked))]


def _columns(text: str) -> int:
    from unicodedata import combining, east_asian_width

    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text if not combining(c))


class Error(Exception):
    """The base of all that stampmill raises for bad input.

    `row` counts from 1, `column` and `value` name the cell at fault, and `trail` lists the includes and calls
    that led to `span`, innermost first. Every field is masked as it is set, so that no error quotes a secret.
    """

    def __init__(
        self,
        cause: str,
        span: Span | None = None,
        *,
        hint: str | None = None,
        file: str | None = None,
        row: int | None = None,
        column: str | None = None,
        value: object = None,
        trail: Iterable[str] = (),
    ) -> None:
        super().__init__()
        self.cause = cause
        self.span = span
        self.hint = hint
        self.file = file or (span.source.name if span else None)
        self.row = row
        self.column = column
        self.value = value
        self.trail = tuple(trail)

    def __setattr__(self, name: str, given: Any) -> None:
        if name in ("cause", "hint") and given:
            given = redacted(given, cautious=False)
        elif name == "trail":
            given = tuple(redacted(step, cautious=False) for step in given)
        elif name == "value" and given is not None:
            given = _without_secrets(given)
        super().__setattr__(name, given)
        if name == "cause":
            self.args = (given,)
        elif name in ("column", "value"):
            self._mask_secret_cell()

    def _mask_secret_cell(self) -> None:
        """Masks the value if all of it is secret, and then whatever the cause quotes, which may be a part of it."""
        value, column = getattr(self, "value", None), getattr(self, "column", None)
        if value is not None and ((isinstance(value, str) and value == MASK) or is_secret(str(column or ""))):
            super().__setattr__("value", MASK)
            self.cause = _QUOTATION.sub(lambda part: part[0] if part[0][1:-1] == column else repr(MASK), self.cause)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced."""
        copy = type(self)(self.cause)
        copy.__dict__.update(self.__dict__)
        for name, given in changes.items():
            setattr(copy, name, given)
        return copy

    def at(self, span: Span | None) -> Self:
        """This error with a place, unless it has one."""
        if self.span or not span:
            return self
        return self.but(span=span, file=self.file or span.source.name)

    def __str__(self) -> str:
        subject = []
        if self.file and self.file != (self.span and self.span.source.name):
            subject.append(self.file)
        if self.row is not None:
            subject.append(f"row {self.row}")
        if self.column is not None:
            subject.append(f"column {shown(self.column)}")
        if self.value is not None:
            subject.append(f"value {shown(self.value)}")
        lines = [f"{', '.join(subject)}: {self.cause}" if subject else self.cause]
        if self.span:
            lines += [f"  at {self.span}", *(f"    {line}" for line in self.span.excerpt())]
        lines += [f"  {step}" for step in self.trail]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class TemplateError(Error):
    """A template, script or job file is wrong."""


class UndefinedNameError(TemplateError):
    """A name that is needed has no value."""


class DataError(Error):
    """A record, an instant or a file of records is wrong."""


class UsageError(Error):
    """A setting or an argument is wrong, or two of them contradict each other."""


class LimitError(Error):
    """Input is past one of the limits in `stampmill.limits`."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Adds to an error which part of the work it is about."""
    try:
        yield
    except Error as error:
        raise error.but(trail=(*error.trail, f"in {place}")) from None


@contextmanager
def blamed_on(span: Span) -> Iterator[None]:
    """Makes what would be a caller's mistake the fault of a place in a file."""
    try:
        yield
    except (UsageError, DataError) as error:
        raise TemplateError(error.cause, span, hint=error.hint, value=error.value) from None


def _without_secrets(value: object) -> object:
    """The value itself, unless a secret is written out in it. Then it is its text, masked."""
    if not isinstance(value, str | bytes | list | tuple | dict):
        return value
    if isinstance(value, list | tuple) and any(isinstance(one, str) and spelt_secrets(one) for one in value):
        value = [redacted(one) if isinstance(one, str) else one for one in value]  # repr would escape their quotes
    text = value if isinstance(value, str) else repr(value)
    clean = redacted(text)
    return value if clean == text else clean


class MaskingWarning(UserWarning):
    """Some output lacks a secret, or has stars in its place."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Python shows a warning once for each line that it is blamed on, so this blames the line that called stampmill."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("stampmill", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_masking(what: str, places: Iterable[str]) -> None:
    """Warns once for all the places, if there are any. `what` is the start of the sentence that lists them."""
    if distinct := list(dict.fromkeys(places)):
        warn(f"{what} {list_some(distinct)}; show_secrets (--show-secrets) shows them", MaskingWarning)


def shown(value: object) -> str:
    """A value as messages quote it: on one line, short, and with any secret in it masked."""
    value = _without_secrets(value[:_REACH] if isinstance(value, str) else value)
    if isinstance(value, str) and len(value) > _SHOWN_LENGTH:
        return f"{value[:_SHOWN_LENGTH]!r}..."
    text = repr(value)
    return text if isinstance(value, str) or len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}..."


def list_some(items: Collection[str], most: int = _MOST_LISTED) -> str:
    """The first items, with commas, and then how many more there are."""
    return ", ".join(islice(items, most)) + f" and {len(items) - most:,} more" * (len(items) > most)


def either_of(choices: Sequence[str]) -> str:
    """The choices as a message lists them: `a, b or c`."""
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))


def suggest(name: str, known: Collection[str], fix: str | None = None) -> str:
    """The hint for an unknown name. A guess at what was meant comes before the fix, and never in place of it.

    Without a `fix`, the hint lists the known names.
    """
    if fix is None:
        fix = f"use one of {list_some(known)}" if known else "there is none to choose from"
    meant = closest(name, known)
    return fix if meant is None else f"did you mean {meant!r}? If not, {fix}"


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that is within two edits of `name` and shares half of it, if there is one. It is only a guess."""
    edits, meant = _fewest_edits(name, known)
    return meant if meant is not None and 2 * edits <= max(len(name), len(meant)) else None


def meant_by_typo(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is a likely typo of: the nearest within two edits, in any letter case.

    A name of one or two characters is never a typo, since it is that near to every other short name.
    """
    return _fewest_edits(name, known)[1] if len(name) > _MOST_EDITS else None


def _fewest_edits(name: str, known: Iterable[str]) -> tuple[int, str | None]:
    edits, meant = min(((_edits(name.casefold(), other.casefold()), other) for other in known), default=(0, None))
    return edits, meant if edits <= _MOST_EDITS else None


def _edits(one: str, other: str, allowed: int = _MOST_EDITS) -> int:
    """How many characters must be added, dropped, changed or swapped. Past `allowed`, it is just one more than that."""
    common = sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))
    one, other = one[common:], other[common:]
    if not one or not other or allowed == 0 or abs(len(one) - len(other)) > allowed:
        return min(max(len(one), len(other)), allowed + 1)
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    rests += [(one[2:], other[2:])] if one[:2] == other[1::-1] else []
    return 1 + min(_edits(*rest, allowed - 1) for rest in rests)
