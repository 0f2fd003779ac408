"""Findings for each `$[...]` that the vendor reads otherwise than its author is likely to expect."""

from __future__ import annotations

import re
from fractions import Fraction
from math import prod

from stampmill.compiler.diagnostics import YEAR_WITH_WEEK, Finding, Rule
from stampmill.dialects.common.expression import SLOT
from stampmill.dialects.common.macros import DayStep, find_steps_meant_as_months
from stampmill.dialects.dolphinscheduler.values import Excerpt
from stampmill.errors import Span
from stampmill.time.patterns import FieldKind, Pattern

STEP_IN_DAYS = Rule("step-in-days", is_warned_of=True)
TEXT_AS_STEP = Rule("text-as-step", is_warned_of=True)
STEP_AS_TEXT = Rule("step-as-text", is_warned_of=True)
STEP_GROUPING = Rule("step-grouping", is_warned_of=True)
LEADING_SIGN = Rule("leading-sign", is_warned_of=True)
NO_DATE_FIELD = Rule("no-date-field", is_warned_of=True)
IF_NO_DATE = "for a JSON path, write concat('$', '[...]'); for a shell's arithmetic, write $((...))"
_MOST_OF_A_RULE = 20
_LONGEST_QUOTED = 120
_TAIL = re.compile(rf"[ ,]*+[-+][-+ (]*+[0-9{SLOT}][-+*/() 0-9{SLOT}]*+")
_FIXED_FIELDS = re.compile(r"(?:-[0-9]{2}[ 0-9]*+)++")  # as in yyyy-12-31, or an offset such as +0800
_WORD = re.compile(r"(?:([a-z])(?!\1)){3,}")  # such as days, since a real pattern doubles some letter
_ZERO_LED = re.compile(r"[-+]0[0-9]")
_TERM = re.compile(r"([-+]++)\(?([0-9]{1,9}(?:\*[0-9]{1,9})*+)((?:/[1-9][0-9]{0,8})*+)\)?")
_SUM_BEFORE_SLASH = re.compile(r"\+[^-/(]*+-[^/]*+/")
_DIVISORS = {"": 1, "/24": 24, "/24/60": 1440}


class Quirks:
    """Collects the findings of one template."""

    def __init__(self) -> None:
        self._findings: list[Finding] = []
        self._day_steps: list[DayStep] = []

    def findings(self) -> list[Finding]:
        by_rule: dict[str, list[Finding]] = {}
        for finding in dict.fromkeys([*self._findings, *find_steps_meant_as_months(STEP_IN_DAYS, self._day_steps)]):
            by_rule.setdefault(finding.rule, []).append(finding)
        return [finding for alike in by_rule.values() for finding in alike[:_MOST_OF_A_RULE]]

    def note_pattern(self, written: Excerpt, pattern: Pattern, span: Span) -> None:
        """A pattern with no step."""
        if not pattern.fields and not written.slots:
            message = "the brackets hold no date field, so DolphinScheduler only drops the $[ and the ]"
            self._findings.append(Finding(NO_DATE_FIELD, message, span, IF_NO_DATE))
        elif _WORD.fullmatch(written.text):
            message = "DolphinScheduler writes a date field for each letter of this word"
            self._findings.append(Finding(NO_DATE_FIELD, message, span, IF_NO_DATE))
        elif tail := _step_in(written, pattern):
            self._note_step_as_text(tail, _with_one_step(written, tail, tail.text))

    def note_call(self, written: Excerpt, pattern: Pattern) -> None:
        """`written` is the pattern that a function is given."""
        if tail := _step_in(written, pattern):
            fix = "remove it, and step by the N of add_months, month_begin, month_end, week_begin or week_end"
            self._note_step_as_text(tail, fix)

    def note_step(self, written: Excerpt, pattern: Pattern, step: Excerpt, span: Span) -> None:
        """`step` starts with its sign."""
        text = step.text
        if not pattern.fields:
            self.note_pattern(written, pattern, span)
        elif _ZERO_LED.match(text) or (_FIXED_FIELDS.fullmatch(text) and _ends_in_dashed_month(pattern)):
            fix = f"to keep it as text, write $[{_quoted(written.text)}]{_quoted(text)}"
            self._findings.append(Finding(TEXT_AS_STEP, "the last number is a step in days, not text", step.span, fix))
        elif tail := _step_in(written, pattern):
            self._note_step_as_text(tail, _with_one_step(written, tail, tail.text + text))
        elif _SUM_BEFORE_SLASH.match(text):
            message = "all that stands before the first / is added up first, and then divided"
            self._findings.append(Finding(STEP_GROUPING, message, step.span, _with_one_step(written, step, text)))
        elif text[1:].isdigit() and not written.slots:
            self._day_steps.append(DayStep(pattern, int(text), span))

    def note_sign(self, number: Excerpt, operand: Excerpt) -> None:
        """`operand` starts with a sign that covers more of `number` than it seems to."""
        start, end = operand.start - number.start, operand.end - number.start
        fixed = f"{number.text[:start]}({operand.text}){number.text[end:]}"
        message = "the sign covers all that follows it, so that -12+1 is -13"
        self._findings.append(Finding(LEADING_SIGN, message, operand.span, f"write {_quoted(fixed)}"))

    def note_year_week(self, span: Span) -> None:
        message = "year_week gives the year of the day, so the days around New Year get a week of the wrong year"
        fix = "name a week by its Monday, as in $[week_first_day(yyyy-MM-dd)]; $[YYYY-ww] has weeks from Sunday"
        self._findings.append(Finding(YEAR_WITH_WEEK, message, span, fix))

    def _note_step_as_text(self, tail: Excerpt, fix: str) -> None:
        message = "this looks like a step, but is part of the pattern and is written out as text"
        self._findings.append(Finding(STEP_AS_TEXT, message, tail.span, fix))


def _quoted(text: str) -> str:
    return text[:_LONGEST_QUOTED].replace(SLOT, "${...}") + "..." * (len(text) > _LONGEST_QUOTED)


def _ends_in_dashed_month(pattern: Pattern) -> bool:
    return pattern.text.endswith("-MM") and all(field.kind is not FieldKind.DAY for field in pattern.fields)


def _step_in(written: Excerpt, pattern: Pattern) -> Excerpt | None:
    """The end of a pattern, after its last field, if that reads as a step."""
    tail = pattern.fields and _TAIL.fullmatch(pattern.text, pattern.fields[-1].end)
    if not tail or _ZERO_LED.match(tail[0]):
        return None
    if _FIXED_FIELDS.fullmatch(tail[0]) and (pattern.fields[-1].kind is not FieldKind.DAY or len(tail[0]) > 3):
        return None
    return written.cut(tail.start())


def _with_one_step(pattern: Excerpt, steps: Excerpt, terms: str) -> str:
    """Words the fix: the pattern up to `steps`, and the sum of `terms` as one step."""
    terms = terms.replace(" ", "")
    if len(terms) <= _LONGEST_QUOTED and not _TERM.sub("", terms):
        days = sum(_days(*term) for term in _TERM.findall(terms))
        for divisor, parts in _DIVISORS.items():
            if (count := Fraction(days * parts)).denominator == 1:
                return f"write $[{_quoted(pattern.text[: steps.start - pattern.start])}{count.numerator:+}{divisor}]"
    return "write one step, with its number right after its sign, as in -25/24"


def _days(signs: str, factors: str, divisors: str) -> Fraction:
    size = Fraction(prod(map(int, factors.split("*"))), prod(map(int, divisors.split("/")[1:])))
    return -size if signs.count("-") % 2 else size
