"""Replaces the matches of a regex, as Java's `replaceAll` and `replaceFirst` do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from time import thread_time
from typing import TYPE_CHECKING

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.compiler.tree import Node
from stampmill.dialects.common.java_regex.steps import compile_steps, one_character
from stampmill.dialects.common.java_regex.translation import translate
from stampmill.errors import DataError, LimitError, Span, shown
from stampmill.ops.shortcuts import Substitution
from stampmill.ops.text import Escapes
from stampmill.ops.values import Function, Type, check_length

_STEPS_OF_A_REGEX_CHARACTER = 5
_SHORT_AND_PLAIN = re.compile(r"(?:(?![\\$])[\0-\x7f]){0,8}")
_IN_REPLACEMENT = re.compile(
    r"\\(?P<plain>.)|\$\{(?P<name>[A-Za-z0-9]+)\}|\$(?P<digits>[0-9]+)|[\\$]|[^\\$]+", re.DOTALL
)
if TYPE_CHECKING:
    from regex import Match

_SECONDS_FOR_A_CHARACTER = 5e-6  # so that a long text is not taken for backtracking
_SECONDS_AFTER_A_RUNAWAY = 0.003


class TimedRegex:
    """Runs a user's regex, and stops one that backtracks without end, which the standard `re` cannot do."""

    def __init__(self, written: str, python: str | None = None) -> None:
        """`written` is Java's, unless `python` gives its translation."""
        import regex

        self.pattern = regex.compile(translate(written) if python is None else python, regex.ASCII | regex.VERSION0)
        self._written = written
        self._seconds: float = limits.REGEX_SECONDS

    def matches(self, text: str) -> Iterator[Match[str]]:
        """After an empty match Java moves on, where `finditer` would try for a longer one in the same place."""
        deadline = thread_time() + self._seconds
        position = 0
        while position <= len(text):
            left = deadline + position * _SECONDS_FOR_A_CHARACTER - thread_time()
            try:
                match = self.pattern.search(text, position, timeout=max(left, _SECONDS_AFTER_A_RUNAWAY))
            except (TimeoutError, MemoryError):
                raise self._runaway() from None
            if match is None:
                return
            yield match
            position = match.end() + (match.end() == match.start())

    def pythons_matches(self, text: str) -> Iterator[Match[str]]:
        try:
            yield from self.pattern.finditer(text, timeout=self._seconds + len(text) * _SECONDS_FOR_A_CHARACTER)
        except (TimeoutError, MemoryError):
            raise self._runaway() from None

    def _runaway(self) -> LimitError:
        # An engine finishes its block of rows before it reports one, and each of them may run away too.
        self._seconds = _SECONDS_AFTER_A_RUNAWAY
        return LimitError(
            f"the regex {shown(self._written)} takes longer than the limit of {limits.REGEX_SECONDS} s on one text",
            hint="look for a repetition inside a repetition, such as (a+)+",
        )


matcher = lru_cache(maxsize=256)(TimedRegex)


def _replacement_parts(regex: TimedRegex, replacement: str) -> list[str | int]:
    """Splits a replacement into literal texts and the numbers of groups."""
    pattern = regex.pattern
    parts: list[str | int] = []
    for token in _IN_REPLACEMENT.finditer(replacement):
        if digits := token["digits"]:
            # Further digits count only while they name a group.
            size = max(
                [1, *(size for size in range(1, min(len(digits), 9) + 1) if int(digits[:size]) <= pattern.groups)]
            )
            if int(digits[:size]) > pattern.groups:
                raise DataError(f"the replacement has ${digits[0]}, but the regex has no such group")
            parts += [int(digits[:size]), digits[size:]]
        elif token["name"] in pattern.groupindex:
            parts.append(pattern.groupindex[token["name"]])
        elif token["plain"] or token[0][0] not in "\\$":
            parts.append(token["plain"] or token[0])
        else:
            hint = r"a dollar sign is \$ and a backslash is \\; inside quotes, each backslash is written twice"
            raise DataError(f"the replacement has a {token[0][0]} with no group or character after it", hint=hint)
    return parts


def _replace(most: int | None, text: str, regex: str, replacement: str) -> str:
    return replaced(text, matcher(regex).matches(text), most, partial(_replacement_parts, matcher(regex), replacement))


def replaced(
    text: str, matches: Iterator[Match[str]], most: int | None, read_parts: Callable[[], Sequence[str | int]]
) -> str:
    parts = None
    pieces = []
    copied = size = 0
    for match in islice(matches, most):
        if parts is None:  # Java reads the replacement only once there is a match
            parts = read_parts()
        pieces.append(text[copied : match.start()])
        copied = match.end()
        for part in parts:
            pieces.append(part if isinstance(part, str) else match[part] or "")
            size += len(pieces[-1]) or 1
            check_length(size)
    return "".join([*pieces, text[copied:]])


_REPLACE = {False: partial(_replace, None), True: partial(_replace, 1)}


def replace_all(text: Node, regex: Node, replacement: Node, span: Span | None, *, only_first: bool = False) -> Node:
    """A constant regex that is wrong is refused while compiling."""
    steps = shortcut = None
    if regex.is_const:
        budget.spend(_STEPS_OF_A_REGEX_CHARACTER * len(regex.value), span)
        steps = compile_steps(translate(regex.value))
    if steps is not None and replacement.is_const and not text.is_const:
        budget.spend(len(steps), characters=len(replacement.value))
        ranges, new = one_character(steps), replacement.value
        if ranges and ranges[-1][1] < 128 and _SHORT_AND_PLAIN.fullmatch(new) and not only_first:
            # Single ASCII characters, the usual case, need no matcher.
            table = {chr(code): new for low, high in ranges for code in range(low, high + 1)}
            return build.escape(text, Escapes.of("replaceAll", table), span)
        with suppress(DataError):  # a bad replacement fails only the rows that match
            parts = _replacement_parts(matcher(regex.value), new)
            shortcut = Substitution(steps, tuple(part for part in parts if part != ""), only_first)
    function = Function(
        "replaceFirst" if only_first else "replaceAll", _REPLACE[only_first], Type.TEXT, shortcut=shortcut
    )
    return build.call(function, text, regex, replacement, span=span)
