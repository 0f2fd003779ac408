"""What the rules can know of a template without expanding it. This module does not load pyarrow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from stampmill import dialects
from stampmill.compiler.masking import Secrets
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import Segments
from stampmill.compiler.tree import Node
from stampmill.errors import Span
from stampmill.ops.table import Op
from stampmill.time.patterns import FieldKind, Pattern, PatternSyntax

# Each field of the sample time has another value, and the days from it to the end include a New Year.
SAMPLE_TIME, SAMPLE_END = "2024-03-05T15:47:09.123", "2025-03-05"
_SHOWN = 120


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
