"""What the rules can know of a template without expanding it, such as how finely its fields tell times apart.

This module does not load pyarrow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from stampmill import dialects
from stampmill.compiler.masking import Secrets
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import DateSegment, Segments
from stampmill.compiler.tree import Node
from stampmill.errors import Span
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import INT_MAX
from stampmill.time.civil import DAY, HOUR, MINUTE
from stampmill.time.patterns import FieldKind, Pattern, PatternSyntax
from stampmill.time.patterns.fields import FIELD_UNITS, YEAR_KINDS, Unit

# Each field of the sample time has another value, and the days from it to the end include a New Year.
SAMPLE_TIME, SAMPLE_END = "2024-03-05T15:47:09.123", "2025-03-05"
_SHOWN = 120
_CLOCK_CHANGE = 3 * HOUR  # the longest, but for the few moves across the date line


_K = FieldKind
MONDAY_WEEKS = (_K.ISO_WEEK, _K.MONDAY_WEEK)
_WEEKS = (_K.WEEK, _K.SUNDAY_WEEK, *MONDAY_WEEKS)
_WEEKS_OF_MONTH = (_K.WEEK_OF_MONTH, _K.WEEKDAY_ORDINAL)
_WEEKDAYS = (_K.WEEKDAY, _K.WEEKDAY_FROM_SUNDAY)
# Each is a little less than the time from the end of one such field's value to its next start.
_CYCLES = {
    **dict.fromkeys(_WEEKDAYS, 5 * DAY),
    **dict.fromkeys(_WEEKS_OF_MONTH, 19 * DAY),
    _K.DAY: 26 * DAY,
    _K.QUARTER: 270 * DAY,
    **dict.fromkeys((_K.MONTH, _K.DAY_OF_YEAR, *_WEEKS), 330 * DAY),
}
_CENTURY = 98 * 365 * DAY


class Outline:
    """One template, as its tree and its segments. `note` takes notes on what was left unchecked."""

    def __init__(self, parsed: Parsed, note: Callable[[str], None]) -> None:
        self.parsed, self.note = parsed, note
        self.segments = Segments(parsed.tree)
        self.lone_kinds: frozenset[FieldKind] = frozenset()  # see `share_lone_kinds`

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.parsed)

    @property
    def pattern_syntax(self) -> PatternSyntax:
        """The syntax in which to word advice: that of the first pattern, else the dialect's."""
        written = (date.pattern.syntax for date in self.segments.dates if date.pattern)
        return next(written, None) or dialects.named(self.parsed.dialect).pattern_syntax

    @property
    def span(self) -> Span | None:
        """Where to point for a fault of the whole template."""
        spans = [
            *(placeholder.span for placeholder in self.parsed.placeholders if not placeholder.text.is_const),
            *(date.node.span for date in self.segments.dates if date.node.span),
        ]
        return spans[0] if spans else None

    @property
    def columns(self) -> list[Node]:
        """The columns that the template reads, each once."""
        return list({node.column.name: node for node in self.segments.nodes if node.op is Op.COLUMN}.values())

    def quotes_a_secret(self, pattern: Pattern) -> bool:
        """Whether the pattern's literal text may be part of a secret. Its fields never are."""
        has_words = any(isinstance(item, str) and sum(map(str.isalnum, item)) > 1 for item in pattern.items)
        return has_words and (self.secrets.are_held or self.secrets.shown(pattern.text) != pattern.text)

    def shown(self, text: str | None, differs_from: str | None = None) -> str:
        """A text of this template on one line. A long one is cut down to where it first differs from the other."""
        if text is None:
            return "null"
        text = self.secrets.shown(text)
        pairs = enumerate(zip(text, differs_from or "", strict=False))
        differs_at = next((position for position, (one, other) in pairs if one != other), 0)
        start = max(0, differs_at - _SHOWN // 2) if len(text) > _SHOWN else 0
        line = "".join(c if c.isprintable() else " " for c in text[start : start + _SHOWN])
        return "..." * (start > 0) + line + "..." * (start + _SHOWN < len(text))


def share_lone_kinds(templates: Sequence[Outline]) -> None:
    """A job may hand on a time in pieces, as the values `year`, `month` and `day`, so these are judged together."""
    kinds = frozenset(each.segments.dates[0].kind for each in templates if len(each.segments.dates) == 1)
    for template in templates:
        template.lone_kinds = kinds


def granularity_of(fields: Iterable[DateSegment]) -> Unit | None:
    """The unit of the finest field."""
    return min({FIELD_UNITS[field.kind] for field in fields} - {Unit.FOR_EVER}, default=None)


def elapsed_in(unit: Unit) -> tuple[int, int]:
    """The least and the most time for which a field of this unit stays the same. A year may be one of whole weeks."""
    shortest, longest = (52 * Unit.WEEK, 53 * Unit.WEEK) if unit is Unit.YEAR else (unit.value, unit.longest)
    return (shortest - _CLOCK_CHANGE, longest + _CLOCK_CHANGE) if unit > Unit.HOUR else (shortest, longest)


def cycle_of(fields: Iterable[DateSegment]) -> int:
    """How soon their text may come round again. It is 0 for a time of day alone, which never names a run."""
    return max(map(_cycle, fields), default=0)


def _cycle(date: DateSegment) -> int:
    if date.field.is_short_year:
        return _CENTURY
    return INT_MAX if date.is_epoch or date.kind in YEAR_KINDS else _CYCLES.get(date.kind, 0)


def drops_seconds(node: Node) -> bool:
    """Whether the op floors a time to the minute, as Oozie does with every time."""
    return node.op is Op.ARITH and node.attribute == "floor_div" and node.args[1].attribute == MINUTE


def is_steady(nodes: Iterable[Node]) -> bool:
    """Whether the fields keep pace with the run's time: it is only stepped, and never rounded, chosen or cut up."""
    return all(
        (node.op.has(Trait.KEEPS_PACE) or drops_seconds(node))
        and (not node.op.has(Trait.STEPS) or node.args[1].is_const)
        for node in nodes
    )
