"""Compiles a regex for the native matcher, if it has no back reference, atomic group, long lookaround or flag m."""

from __future__ import annotations

import re
from collections import deque
from typing import NamedTuple

from stampmill.dialects.common.java_regex.translation import ANCHOR_STEPS, QUANTIFIER, Regex
from stampmill.ops.shortcuts import UNBOUNDED, RegexAction, RegexStep

_MOST_STEPS, _MOST_GROUPS = 500, 31
_COUNTS = {"*": (0, UNBOUNDED), "+": (1, UNBOUNDED), "?": (0, 1)}
_REPETITION = re.compile(r"(?:(?P<sign>[*+?])|\{(?P<least>[0-9]+)(?P<comma>,(?P<most>[0-9]*))?\})(?P<mode>[?+]?)")
_PEEKS = {
    "(?=": RegexAction.PEEK_AHEAD,
    "(?!": RegexAction.PEEK_AHEAD,
    "(?<=": RegexAction.PEEK_BEHIND,
    "(?<!": RegexAction.PEEK_BEHIND,
}


class _Unsupported(Exception):
    pass


class _Piece(NamedTuple):
    steps: list[RegexStep]
    may_be_empty: bool


def compile_steps(regex: Regex) -> tuple[RegexStep, ...] | None:
    try:
        return tuple(_Compiler(regex).read_alternatives().steps)
    except _Unsupported:
        return None


def _require(condition: bool) -> None:
    if not condition:
        raise _Unsupported


def _is_one_character(steps: list[RegexStep]) -> bool:
    return len(steps) == 1 and steps[0][:3] == (RegexAction.RUN, 1, 1)


class _Compiler:
    def __init__(self, regex: Regex) -> None:
        _require(len(regex.items) <= _MOST_STEPS)
        self._items = deque(item for item in regex.items if item != "")
        self._groups = 0

    def read_alternatives(self) -> _Piece:
        """Reads up to the end of the regex, or past the bracket that closes the present group."""
        first = self._read_sequence()
        while self._items and self._items.popleft() == "|":
            second = self._read_sequence()
            fork, jump = (
                RegexStep(RegexAction.FORK, 1, len(first.steps) + 2),
                RegexStep(RegexAction.JUMP, len(second.steps) + 1),
            )
            first = _Piece([fork, *first.steps, jump, *second.steps], first.may_be_empty or second.may_be_empty)
            _require(len(first.steps) <= _MOST_STEPS)
        return first

    def _read_sequence(self) -> _Piece:
        steps: list[RegexStep] = []
        may_be_empty = True
        while self._items and self._items[0] not in ("|", ")"):
            piece = self._read_atom()
            if self._items and isinstance(following := self._items[0], str) and QUANTIFIER.fullmatch(following):
                self._items.popleft()
                piece = _repeat(piece, following)
            steps += piece.steps
            may_be_empty &= piece.may_be_empty
            _require(len(steps) <= _MOST_STEPS)
        return _Piece(steps, may_be_empty)

    def _read_atom(self) -> _Piece:
        item = self._items.popleft()
        if not isinstance(item, str):
            return _Piece([RegexStep(RegexAction.RUN, 1, 1, item)], False)
        if item in ANCHOR_STEPS:
            return _Piece([ANCHOR_STEPS[item]], True)
        if item in _PEEKS:
            inside = self.read_alternatives().steps
            _require(_is_one_character(inside))
            return _Piece([RegexStep(_PEEKS[item], item.endswith("!"), 0, inside[0].characters)], True)
        if item == "(?:":
            return self.read_alternatives()
        _require((item == "(" or item.startswith("(?P<")) and self._groups < _MOST_GROUPS)
        self._groups += 1
        start, end = RegexStep(RegexAction.MARK, 2 * self._groups), RegexStep(RegexAction.MARK, 2 * self._groups + 1)
        group = self.read_alternatives()
        return _Piece([start, *group.steps, end], group.may_be_empty)


def _repeat(piece: _Piece, quantifier: str) -> _Piece:
    found = _REPETITION.fullmatch(quantifier)
    assert found
    if found["sign"]:
        least, most = _COUNTS[found["sign"]]
    else:
        least = int(found["least"])
        most = int(found["most"] or UNBOUNDED) if found["comma"] else least
    body, may_be_empty = piece.steps, piece.may_be_empty or not least
    if _is_one_character(body) and found["mode"] != "?":
        action = RegexAction.POSSESSIVE_RUN if found["mode"] else RegexAction.RUN
        return _Piece([RegexStep(action, least, most, body[0].characters)], may_be_empty)
    # Matchers differ in how they end a loop whose turn matched nothing.
    _require(found["mode"] != "+" and (most <= 1 or not piece.may_be_empty))
    _require((least if most == UNBOUNDED else most) * (len(body) + 1) <= _MOST_STEPS)

    def fork(past: int) -> RegexStep:
        return RegexStep(RegexAction.FORK, past, 1) if found["mode"] else RegexStep(RegexAction.FORK, 1, past)

    optional = [fork(len(body) + 2), *body, RegexStep(RegexAction.JUMP, -len(body) - 1)] if most == UNBOUNDED else []
    for _ in range(0 if most == UNBOUNDED else most - least):
        optional = [fork(len(body) + len(optional) + 1), *body, *optional]
    return _Piece(body * least + optional, may_be_empty)
