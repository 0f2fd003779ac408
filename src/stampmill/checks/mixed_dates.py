"""One date made of two instants, as today's year with yesterday's month and day, which is wrong at New Year."""

from __future__ import annotations

from collections.abc import Iterator

from stampmill.checks.outline import SAMPLE_END, SAMPLE_TIME, Outline
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import DateSegment, TextSegment
from stampmill.errors import Error
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.arguments import schedule
from stampmill.time.moments import moment
from stampmill.time.patterns import FieldKind
from stampmill.time.zones import UTC

MIXED_DATE = Rule("mixed-date")
_NEXT_FINER = {FieldKind.YEAR: FieldKind.MONTH, FieldKind.MONTH: FieldKind.DAY}
_PATTERNS = {FieldKind.YEAR: "yyyy", FieldKind.MONTH: "yyyy-MM", FieldKind.DAY: "yyyy-MM-dd"}
_LONGEST_JOINT = len("/month=")
_MOST_PAIRS = 20


def find_mixed_dates(template: Outline) -> Iterator[Finding]:
    for coarse, fine in list(dict.fromkeys(_pairs(template)))[:_MOST_PAIRS]:
        if example := _example(template, coarse, fine):
            message = f"the {coarse.kind} is of another instant than the {fine.kind} after it"
            yield Finding(MIXED_DATE, message, coarse.span, "give both the same step, or use one pattern", example)
            return


def _pairs(template: Outline) -> Iterator[tuple[DateSegment, DateSegment]]:
    """Neighbours that read as one date, though neither's instant is written out in full."""
    kinds = {fields[0].clock: {field.kind for field in fields} for fields in template.segments.by_clock()}
    last = None
    for segment in template.segments.items:
        if isinstance(segment, TextSegment) and len(segment.text) <= _LONGEST_JOINT:
            continue
        field = segment if isinstance(segment, DateSegment) and segment.is_shown else None
        is_next = last and field and _NEXT_FINER.get(last.kind) == field.kind
        if last and field and is_next and field.kind not in kinds[last.clock] and last.kind not in kinds[field.clock]:
            yield last, field
        last = field


def _example(template: Outline, coarse: DateSegment, fine: DateSegment) -> tuple[str, ...]:
    """The first day on which the two disagree. If they do on most days, as with "this month last year", it is meant."""
    ours = dates.format(coarse.instant, build.const(_PATTERNS[coarse.kind]), coarse.zone)
    meant = dates.format(fine.instant, build.const(_PATTERNS[fine.kind]), fine.zone)
    parsed = Parsed(build.concat([ours, " ", meant]), template.parsed.dialect, template.parsed.zone)
    days = list(schedule(SAMPLE_TIME, SAMPLE_END, every="1d").in_zone(parsed.zone or UTC))
    try:
        runner = TemplateRunner([Output(parsed, "none")], "python")
        pairs = [text.split() for day in days if (text := runner.render(None, day)[0])]
    except Error:  # a step that comes from a record
        return ()
    wrong = [row for row, (given, right) in enumerate(pairs) if not right.startswith(given)]
    if not 0 < len(wrong) < len(pairs) // 2:
        return ()
    given, right = pairs[wrong[0]]
    return (f"{moment(days[wrong[0]])} gives the date {given}{right[len(given) :]}, where {right} is likely meant",)
