"""Compiles a regex for the native matcher, if it has no back reference, atomic group, long lookaround or flag m."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from stampmill.dialects.common.java_regex.translation import ANCHORS, inverse, merge
from stampmill.ops.shortcuts import UNBOUNDED, Ranges, RegexAction, RegexStep

_MOST_STEPS, _MOST_GROUPS = 500, 31
_FIXED_STEPS = {
    str(_parser.parse(text)[0]): step
    for text, step in {
        ANCHORS["A"]: RegexStep(RegexAction.START),
        ANCHORS["z"]: RegexStep(RegexAction.END),
        ANCHORS["Z"]: RegexStep(RegexAction.LAST_LINE_END),
        "(?s:.)": RegexStep(RegexAction.RUN, 1, 1, inverse(())),
        "$": RegexStep(RegexAction.LAST_LINE_END, True),
        ANCHORS["b"]: RegexStep(RegexAction.BOUNDARY),
        ANCHORS["B"]: RegexStep(RegexAction.BOUNDARY, True),
    }.items()
}


class _Unsupported(Exception):
    pass


@lru_cache(maxsize=256)
def compile_steps(translated: str) -> tuple[RegexStep, ...] | None:
    """Works on the tree that `re` parses from a translation, whose classes are all written by `write_class`."""
    try:
        return tuple(_sequence(_parser.parse(translated)))
    except (_Unsupported, re.error, RecursionError):
        return None


def one_character(steps: Sequence[RegexStep] | None) -> Ranges | None:
    """The characters that the steps match, if all they do is match any one of them."""
    return steps[0].characters if steps and len(steps) == 1 and steps[0][:3] == (RegexAction.RUN, 1, 1) else None


def _require(condition: object) -> None:
    if not condition:
        raise _Unsupported


def _sequence(elements: Any) -> list[RegexStep]:
    steps: list[RegexStep] = []
    for code, value in elements:
        steps += _element(code, value)
        _require(len(steps) <= _MOST_STEPS)
    return steps


def _element(code: Any, value: Any) -> list[RegexStep]:
    match code.name:
        case "LITERAL":
            return [RegexStep(RegexAction.RUN, 1, 1, ((value, value),))]
        case "IN":
            ranges = merge(one if kind.name == "RANGE" else (one, one) for kind, one in value if kind.name != "NEGATE")
            return [RegexStep(RegexAction.RUN, 1, 1, inverse(ranges) if value[0][0].name == "NEGATE" else ranges)]
        case "BRANCH":
            first, *others = map(_sequence, value[1])
            for second in others:
                _require(len(first) <= _MOST_STEPS)
                fork, jump = (
                    RegexStep(RegexAction.FORK, 1, len(first) + 2),
                    RegexStep(RegexAction.JUMP, len(second) + 1),
                )
                first = [fork, *first, jump, *second]
            return first
        case "ASSERT" | "ASSERT_NOT" if characters := one_character(_sequence(value[1])):
            action = RegexAction.PEEK_AHEAD if value[0] > 0 else RegexAction.PEEK_BEHIND
            return [RegexStep(action, code.name == "ASSERT_NOT", 0, characters)]
        case "SUBPATTERN" if group := value[0]:
            _require(group <= _MOST_GROUPS)
            start, end = RegexStep(RegexAction.MARK, 2 * group), RegexStep(RegexAction.MARK, 2 * group + 1)
            return [start, *_sequence(value[3]), end]
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return _repeat(code.name, value[0], min(int(value[1]), UNBOUNDED), value[2])
    _require(str((code, value)) in _FIXED_STEPS)
    return [_FIXED_STEPS[str((code, value))]]


def _repeat(mode: str, least: int, most: int, repeated: Any) -> list[RegexStep]:
    body, is_lazy, is_possessive = _sequence(repeated), mode == "MIN_REPEAT", mode == "POSSESSIVE_REPEAT"
    if (characters := one_character(body)) and not is_lazy:
        return [RegexStep(RegexAction.POSSESSIVE_RUN if is_possessive else RegexAction.RUN, least, most, characters)]
    # Matchers differ in how they end a loop whose turn matched nothing.
    _require(not is_possessive and (most <= 1 or repeated.getwidth()[0]))
    _require((least if most == UNBOUNDED else most) * (len(body) + 1) <= _MOST_STEPS)

    def fork(past: int) -> RegexStep:
        return RegexStep(RegexAction.FORK, past, 1) if is_lazy else RegexStep(RegexAction.FORK, 1, past)

    optional = [fork(len(body) + 2), *body, RegexStep(RegexAction.JUMP, -len(body) - 1)] if most == UNBOUNDED else []
    for _ in range(0 if most == UNBOUNDED else most - least):
        optional = [fork(len(body) + len(optional) + 1), *body, *optional]
    return body * least + optional
