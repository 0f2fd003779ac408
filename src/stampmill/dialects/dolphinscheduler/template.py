"""A DolphinScheduler text: each `${name}` is put in first, and then each `$[...]` is worked out."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from stampmill.compiler import budget, build
from stampmill.compiler.budget import too_deep
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Scope
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dolphinscheduler.parameters import Parameters
from stampmill.dialects.dolphinscheduler.quirks import Quirks
from stampmill.dialects.dolphinscheduler.times import TimeReader
from stampmill.dialects.dolphinscheduler.values import Excerpt, Value
from stampmill.errors import Source, TemplateError

_TIME = re.compile(r"\$\[(?![0-9]\])[^$\]]++\]")
_STEPS_OF_A_TIME = 30


def parse(source: Source, settings: Settings) -> Parsed:
    quirks = Quirks()
    parameters: Parameters = Parameters(
        source, settings, lambda value: _ExpandedValue(value, parameters, quirks).whole()
    )
    try:
        expansion = _ExpandedValue(parameters.paste_into(source), parameters, quirks)
    except RecursionError:  # deep names or numbers inside deep parameters, each within its limit
        raise too_deep("the parameter", source.span(0, 0)) from None
    placeholders = tuple(sorted(expansion.placeholders(), key=lambda placeholder: placeholder.span.start))
    parameters.current.diagnostics += quirks.findings()
    return parameters.parsed(expansion.whole(), "dolphinscheduler", placeholders=placeholders)


class _Time(NamedTuple):
    """A `$[...]`, as a stretch of a value's text."""

    start: int
    end: int
    text: Node


class _ExpandedValue:
    """A value with its `$[...]` worked out."""

    def __init__(self, value: Value, scope: Scope, quirks: Quirks) -> None:
        self._value = value
        text = value.text
        if (unclosed := text.find("$[", text.rfind("]") + 1)) >= 0:
            raise TemplateError("the $[ is never closed", value.locate(unclosed, unclosed + 2), hint="end it with ]")
        self._times = [_read_time(Excerpt(value, *match.span()), scope, quirks) for match in _TIME.finditer(text)]
        self._starts = [time.start for time in self._times]

    def whole(self) -> Node:
        return self._between(0, len(self._value.text))

    def _between(self, start: int, end: int) -> Node:
        parts = []
        for time in self._times[bisect_left(self._starts, start) : bisect_left(self._starts, end)]:
            parts += [self._value.tree(start, time.start), time.text]
            start = time.end
        return build.concat([*parts, self._value.tree(start, end)])

    def _is_inside_a_time(self, position: int) -> bool:
        index = bisect_left(self._starts, position)
        return index > 0 and position < self._times[index - 1].end

    def placeholders(self) -> Iterator[Placeholder]:
        """Those of the text itself. A `$[...]` in a parameter's value is a part of that parameter's."""
        pasted = self._value.pasted
        assert pasted is not None
        for span, _, start, end in pasted.pastes:
            if not (self._is_inside_a_time(start) or self._is_inside_a_time(end)):
                yield Placeholder(span, self._between(start, end))
        for start, end, text in self._times:
            paste = pasted.last_paste_from(start)
            if paste is None or paste.end < end:
                yield Placeholder(pasted.locate(start, end), text)


def _read_time(whole: Excerpt, scope: Scope, quirks: Quirks) -> _Time:
    budget.spend(_STEPS_OF_A_TIME, whole.span, whole.end - whole.start)
    # Findings quote what they are about.
    is_quotable = not (whole.span.source.secret or any(variable.is_secret for variable in whole.variables))
    reader = TimeReader(whole, quirks if is_quotable else Quirks())
    text = scope.compute(reader.read, whole.span, whole.variables)
    return _Time(whole.start, whole.end, text)
