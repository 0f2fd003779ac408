"""Fields of a date that were meant to be others. A field is judged by those around it, in any placeholder.

A field may also be of the wrong instant, as today's year with yesterday's month and day, which is wrong at New Year.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

from stampmill.checks.outline import SAMPLE_END, SAMPLE_TIME, Outline
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import YEAR_WITH_WEEK, Finding, Rule, counted
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import DateSegment, Segments, TextSegment
from stampmill.compiler.tree import Node
from stampmill.errors import Error
from stampmill.frozen import frozen
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.arguments import schedule
from stampmill.time.moments import moment
from stampmill.time.patterns import Digits, Field, FieldKind, Pattern
from stampmill.time.patterns.fields import HOUR_KINDS, LONG_NAMES, SHORT_NAMES, YEAR_KINDS
from stampmill.time.zones import UTC

MOST_IN_A_TEMPLATE = 20
_FIX_LENGTH = 120
_K = FieldKind
_DAYS = frozenset([_K.DAY, _K.DAY_OF_YEAR])
_TWELVE_HOURS = (_K.HOUR_1_12, _K.HOUR_0_11)
_DATE = _DAYS | {_K.MONTH}
_WEEK_OF = {_K.WEEK_YEAR: _K.WEEK, _K.ISO_WEEK_YEAR: _K.ISO_WEEK}
_WEEKS_OF_THE_CALENDAR_YEAR = frozenset([_K.SUNDAY_WEEK, _K.MONDAY_WEEK])

# Given a format op, its pattern with one field fixed, and its pattern with all of them fixed, it gives the number of
# the caller's runs that the field makes wrong, and the lines of an example.
Illustrator = Callable[[Node, Pattern, Pattern], tuple[int | None, tuple[str, ...]]]
MIXED_DATE = Rule("mixed-date")
_NEXT_FINER = {FieldKind.YEAR: FieldKind.MONTH, FieldKind.MONTH: FieldKind.DAY}
_PATTERNS = {FieldKind.YEAR: "yyyy", FieldKind.MONTH: "yyyy-MM", FieldKind.DAY: "yyyy-MM-dd"}
_LONGEST_JOINT = len("/month=")
_MOST_PAIRS = 20


@frozen()
class _Place:
    """A field among the others of its stamp. A stamp is a stretch of fields that read as one time."""

    date: DateSegment
    before: DateSegment | None
    after: DateSegment | None
    joint: str  # the text between `before` and this field
    stamp: frozenset[FieldKind]
    has_month: bool  # whether the stamp has a month where a month belongs
    clock: frozenset[FieldKind]  # the kinds that the template writes of the same instant
    template: frozenset[FieldKind]  # for a job's value that is one field alone, the kinds of all such values

    @property
    def field(self) -> Field:
        return self.date.field

    @property
    def previous(self) -> FieldKind | None:
        return self.before.kind if self.before else None

    @property
    def next(self) -> FieldKind | None:
        return self.after.kind if self.after else None

    @property
    def neighbours(self) -> set[FieldKind | None]:
        return {self.previous, self.next}

    @property
    def neighbours_in_pattern(self) -> set[FieldKind]:
        return {other.kind for other in (self.before, self.after) if other and other.node is self.date.node}


_Judge = Callable[[_Place], Field | None]


class _Mistake(NamedTuple):
    rule: Rule
    message: str  # it follows the field's spelling
    meant: _Judge


_MISTAKES: dict[FieldKind, list[_Mistake]] = {}


def _finds(rule: Rule, message: str, *kinds: FieldKind) -> Callable[[_Judge], _Judge]:
    """Declares a judge of these kinds of field. It gives the field that was meant, or None if this one is right."""

    def declare(judge: _Judge) -> _Judge:
        for kind in kinds:
            _MISTAKES.setdefault(kind, []).append(_Mistake(rule, message, judge))
        return judge

    return declare


@_finds(Rule("week-year"), "is the year of the week, which late in December is next year", *_WEEK_OF)
def _week_year(place: _Place) -> Field | None:
    week, others = _WEEK_OF[place.field.kind], _DATE | _WEEKS_OF_THE_CALENDAR_YEAR
    is_wrong = week not in place.neighbours and (
        place.stamp & others or (place.template & others and week not in place.template)
    )
    return replace(place.field, kind=_K.YEAR) if is_wrong else None


@_finds(YEAR_WITH_WEEK, "is the year of the day, but week 1 starts in the December before", _K.YEAR)
def _year_with_week(place: _Place) -> Field | None:
    for year, week in _WEEK_OF.items():
        if place.neighbours & _DATE or year in place.clock:
            continue
        if week in place.neighbours or (week in place.template and not place.template & (_DATE | {year})):
            return replace(place.field, kind=year)
    return None


@_finds(Rule("weekday-for-year"), "is the weekday here, and the year only in java.time", _K.WEEKDAY)
def _weekday_for_year(place: _Place) -> Field | None:
    return replace(place.field, kind=_K.YEAR) if place.field.is_number and place.field.width == 4 else None


@_finds(Rule("weekday-for-day"), "is the day of the week, but stands beside a month", _K.WEEKDAY_FROM_SUNDAY)
def _weekday_for_day(place: _Place) -> Field | None:
    """Other syntaxes spell the two so differently that a weekday after a month is meant there."""
    pattern = place.date.pattern
    is_wrong = pattern is not None and pattern.spelling(place.field) == "d" and _K.MONTH in place.neighbours
    return replace(place.field, kind=_K.DAY, width=2) if is_wrong and not place.stamp & _DAYS else None


@_finds(Rule("twelve-hour"), "has no AM or PM beside it, so the afternoon repeats the morning", *_TWELVE_HOURS)
def _twelve_hour(place: _Place) -> Field | None:
    kinds = place.clock | place.template if len(place.clock) == 1 else place.clock
    return None if kinds & {_K.HALF_DAY, _K.HOUR, _K.HOUR_1_24} else replace(place.field, kind=_K.HOUR)


@_finds(Rule("day-of-year"), "is the day of the year, but stands beside a month", _K.DAY_OF_YEAR)
def _day_of_year(place: _Place) -> Field | None:
    is_by_a_month = _K.MONTH in place.neighbours or (place.previous is _K.MINUTE and place.stamp & YEAR_KINDS)
    # Three digits show that the day of the year is meant, as in yyyy/MM/DDD, unless they end an ISO date.
    ends_an_iso_date = place.previous is _K.MONTH and place.joint == "-" and _K.MONTH in place.neighbours_in_pattern
    is_wrong = is_by_a_month and _K.DAY not in place.stamp and (place.field.width <= 2 or ends_an_iso_date)
    return replace(place.field, kind=_K.DAY, width=min(place.field.width, 2)) if is_wrong else None


@_finds(Rule("minute-for-month"), "is the minute, but stands where the month belongs", _K.MINUTE)
def _minute_for_month(place: _Place) -> Field | None:
    if place.previous in HOUR_KINDS or place.next in (_K.SECOND, _K.MILLISECOND):
        return None
    # In yyyyMMdd-mm the month is there already, and the minute is meant.
    if (place.has_month and not _is_inside_a_date(place)) or not place.neighbours & (YEAR_KINDS | _DAYS):
        return None
    if place.field.width > 2:  # a spreadsheet's dd-mmm-yyyy
        names = SHORT_NAMES if place.field.width == 3 else LONG_NAMES
        return replace(place.field, kind=_K.MONTH, width=1, style=names[_K.MONTH])
    return replace(place.field, kind=_K.MONTH)


def _is_inside_a_date(place: _Place) -> bool:
    """Whether the field's own pattern needs a month at this place, whatever the rest of the template writes."""
    beside, pattern = place.neighbours_in_pattern, place.date.pattern
    lacks_month = pattern is not None and all(field.kind is not _K.MONTH for field in pattern.fields)
    return bool(beside & YEAR_KINDS and (beside & _DAYS or lacks_month))


@_finds(Rule("month-for-minute"), "is the month, but stands where the minute belongs", _K.MONTH)
def _month_for_minute(place: _Place) -> Field | None:
    if place.previous not in HOUR_KINDS:
        is_wrong = place.next is _K.SECOND and not place.before
    elif place.joint == ":":
        is_wrong = True
    else:
        is_one_placeholder = place.before is not None and place.before.node is place.date.node
        goes_on = len(place.joint) <= 1 or "min" in place.joint.lower()
        has_other_month = place.has_month or _K.MINUTE in place.stamp
        starts_a_date = place.next in _DAYS | YEAR_KINDS | {_K.MINUTE}
        is_wrong = not starts_a_date and (is_one_placeholder or (goes_on and has_other_month))
    return replace(place.field, kind=_K.MINUTE) if is_wrong and place.field.is_number else None


@_finds(Rule("millisecond-for-second"), "is milliseconds, but stands where the seconds belong", _K.MILLISECOND)
def _millisecond_for_second(place: _Place) -> Field | None:
    follows_minute = place.previous is _K.MINUTE or (place.previous is _K.MONTH and place.stamp & HOUR_KINDS)
    if not follows_minute or _K.SECOND in place.stamp:
        return None
    return replace(place.field, kind=_K.SECOND, width=min(place.field.width, 2), style=Digits.ALL)


@_finds(Rule("epoch-for-second"), "is the seconds since 1970, but follows a minute", _K.EPOCH_SECOND)
def _epoch_for_second(place: _Place) -> Field | None:
    """A name such as `%H%M_%s` means the epoch, so only a colon or nothing may stand before the field."""
    meant = _millisecond_for_second(place) if place.joint in (":", "") else None
    return meant and replace(meant, width=2)


@_finds(Rule("millisecond-for-fraction"), "counts milliseconds, so as a fraction it needs three digits", _K.MILLISECOND)
def _millisecond_for_fraction(place: _Place) -> Field | None:
    is_wrong = place.previous is _K.SECOND and place.joint in (".", ",") and place.field.width != 3
    return replace(place.field, width=3) if is_wrong and place.field.style is Digits.ALL else None


def find_wrong_fields(template: Outline, illustrate: Illustrator | None) -> Iterator[Finding]:
    found = {
        (place.date.node.span, place.field.start, place.field.kind): (place.date, mistake, meant)
        for place in _places(template.segments, template.lone_kinds)
        for mistake in _MISTAKES.get(place.field.kind, ())
        if (meant := mistake.meant(place)) and _can_respell(place.date, meant)
    }
    if len(found) > MOST_IN_A_TEMPLATE:
        template.note(f"only the first {MOST_IN_A_TEMPLATE} of a template's {len(found):,} wrong fields are shown")
    changes: dict[Node, dict[int, Field]] = {}
    for date, _, meant in found.values():
        changes.setdefault(date.node, {})[date.field.start] = meant
    for date, mistake, meant in islice(found.values(), MOST_IN_A_TEMPLATE):
        pattern = date.node.pattern
        this_fixed, fixed = pattern.with_fields({date.field.start: meant}), pattern.with_fields(changes[date.node])
        is_quotable = len(fixed.text) <= _FIX_LENGTH and not template.quotes_a_secret(fixed)
        count, example = illustrate(date.node, this_fixed, fixed) if illustrate else (None, ())
        message = f"{pattern.spelling(date.field)} {mistake.message}"
        message += f" (wrong in {counted(count, 'run')})" if count else ""
        fix = f"write {fixed.text}" if is_quotable else f"write {fixed.syntax.spell_field(meant)} in its place"
        yield Finding(mistake.rule, message, date.span, fix, example, count)


def _can_respell(date: DateSegment, meant: Field) -> bool:
    """Whether the author spelt this very field, in a syntax that also has the one that was meant."""
    pattern, span = date.pattern, date.node.span
    # Oozie's MONTH and MINUTE become patterns too, but nobody takes one of them for the other.
    if pattern is None or (span and span.text in ("MONTH", "MINUTE")):
        return False
    is_alone = len(pattern.syntax.parse(pattern.spelling(date.field)).items) == 1  # %F is three fields
    return is_alone and pattern.syntax.spell_field(meant) is not None


def _places(segments: Segments, lone_kinds: frozenset[FieldKind]) -> Iterator[_Place]:
    template = segments.kinds | lone_kinds if len(segments.dates) == 1 else segments.kinds
    clocks = {dates[0].clock: frozenset(date.kind for date in dates) for dates in segments.by_clock()}
    for stamp in _stamps(segments):
        dates: list[DateSegment | None] = [None, *(date for _, date in stamp), None]
        written = [date.kind for _, date in stamp]
        kinds = frozenset(written)
        has_month = any(kind is _K.MONTH and before not in HOUR_KINDS for before, kind in pairwise([None, *written]))
        for (joint, date), before, after in zip(stamp, dates, dates[2:], strict=False):
            yield _Place(date, before, after, joint, kinds, has_month, clocks[date.clock], template)


def _stamps(segments: Segments) -> Iterator[list[tuple[str, DateSegment]]]:
    """Each field comes with the text before it."""
    stamp: list[tuple[str, DateSegment]] = []
    kinds: set[FieldKind] = set()
    joint = ""
    for segment in segments.items:
        if isinstance(segment, TextSegment):
            joint = segment.text
        elif isinstance(segment, DateSegment):
            if stamp and _starts_anew(segment, stamp[-1][1], kinds):
                yield stamp
                stamp, kinds = [], set()
            stamp.append((joint, segment))
            kinds.add(segment.kind)
            joint = ""
    yield stamp


def _starts_anew(date: DateSegment, last: DateSegment, kinds: set[FieldKind]) -> bool:
    if date.clock != last.clock or (date.kind in YEAR_KINDS and kinds & YEAR_KINDS):
        return True
    if date.node is last.node or date.pattern is None:
        return False
    own = {field.kind for field in date.pattern.fields}
    return len(own) > 1 and bool(own & kinds - {_K.MINUTE, _K.MONTH} or (own & YEAR_KINDS and kinds & YEAR_KINDS))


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
