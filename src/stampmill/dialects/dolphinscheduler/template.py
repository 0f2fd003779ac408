"""A DolphinScheduler text: each `${name}` is put in first, and then each `$[...]` is worked out."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from stampmill.compiler import budget, build
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.syntax import Call
from stampmill.compiler.tree import Node
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dolphinscheduler.parameters import Parameters, too_deep
from stampmill.dialects.dolphinscheduler.quirks import Quirks
from stampmill.dialects.dolphinscheduler.times import TimeReader
from stampmill.dialects.dolphinscheduler.values import Stretch, Value
from stampmill.errors import Source, TemplateError
from stampmill.redaction import MASK

_TIME = re.compile(r"\$\[(?![0-9]\])[^$\]]++\]")
_STEPS_OF_A_TIME = 30
_MASKED = build.const(MASK)


def parse(source: Source, settings: Settings) -> Parsed:
    quirks = Quirks()
    parameters = Parameters(source, settings, lambda value: _ExpandedValue(value, quirks).whole())
    try:
        expansion = _ExpandedValue(parameters.paste_into(source), quirks)
    except RecursionError:  # deep names or numbers inside deep parameters, each within its limit
        raise too_deep(source.span(0, 0)) from None
    return Parsed(
        expansion.whole(),
        "dolphinscheduler",
        settings.zone,
        parameters.defined,
        placeholders=tuple(sorted(expansion.placeholders(), key=lambda placeholder: placeholder.span.start)),
        origins=tuple(parameters.origins),
        diagnostics=(*parameters.diagnostics, *quirks.findings()),
        names_read=frozenset(parameters.names_read),
    )


class _Piece(NamedTuple):
    """A `$[...]`, or a slot outside any, as a stretch of a value's text."""

    start: int
    end: int
    text: Node
    call: Call | None = None


class _ExpandedValue:
    """A value with its `$[...]` worked out."""

    def __init__(self, value: Value, quirks: Quirks) -> None:
        self._value = value
        text = value.text
        if (unclosed := text.find("$[", text.rfind("]") + 1)) >= 0:
            raise TemplateError("the $[ is never closed", value.locate(unclosed, unclosed + 2), hint="end it with ]")
        self._times = [_read_time(Stretch(value, *match.span()), quirks) for match in _TIME.finditer(text)]
        self._pieces: list[_Piece] = []
        slots = (_Piece(start, start + 1, slot) for start, slot in zip(value.slot_positions, value.slots, strict=True))
        for piece in sorted([*self._times, *slots], key=lambda piece: piece.start):
            if not self._pieces or self._pieces[-1].end <= piece.start:
                self._pieces.append(piece)
        self._starts = [piece.start for piece in self._pieces]

    def whole(self) -> Node:
        return self._between(0, len(self._value.text))

    def _between(self, start: int, end: int) -> Node:
        parts: list[Node | str] = []
        for piece in self._pieces[bisect_left(self._starts, start) : bisect_left(self._starts, end)]:
            parts += [self._value.text[start : piece.start], piece.text]
            start = piece.end
        return build.concat([*parts, self._value.text[start:end]])

    def _is_inside_a_time(self, position: int) -> bool:
        index = bisect_left(self._starts, position)
        return index > 0 and position < self._pieces[index - 1].end

    def placeholders(self) -> Iterator[Placeholder]:
        """Those of the text itself. A `$[...]` in a parameter's value is a part of that parameter's."""
        pasted = self._value.pasted
        assert pasted is not None
        for span, value, start, end in pasted.pastes:
            if not (self._is_inside_a_time(start) or self._is_inside_a_time(end)):
                yield Placeholder(span, _MASKED if value.is_secret else self._between(start, end))
        for start, end, text, call in self._times:
            paste = pasted.last_paste_from(start)
            if paste is None or paste.end < end:
                is_secret = Stretch(self._value, start, end).has_secret
                yield Placeholder(pasted.locate(start, end), _MASKED if is_secret else text, call)


def _read_time(whole: Stretch, quirks: Quirks) -> _Piece:
    budget.spend(_STEPS_OF_A_TIME, whole.span, whole.end - whole.start)
    if not whole.has_secret:
        reader = TimeReader(whole, quirks)
        return _Piece(whole.start, whole.end, reader.read(), reader.call)
    # Findings and errors quote what they are about, so those of a secret are dropped or withheld.
    cause = "the $[...] is wrong; it holds a secret, so the reason is withheld"
    refusal = build.fail(cause, span=whole.span, hint="show_secrets (--show-secrets) gives the reason")
    try:
        text = TimeReader(whole, Quirks()).read()
    except TemplateError:
        return _Piece(whole.start, whole.end, refusal)
    return _Piece(whole.start, whole.end, build.select(build.succeeds(text), text, refusal))
