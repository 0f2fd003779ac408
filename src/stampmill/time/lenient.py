"""`SimpleDateFormat.parse` as templates call it: values roll over, and text left at the end is ignored."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from stampmill.errors import DataError, Span, TemplateError, shown
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.patterns import Field, FieldKind, Names, Offset, Pattern, narrowed
from stampmill.time.patterns.fields import HOUR_KINDS, LONG_NAMES, SHORT_NAMES
from stampmill.time.zones import Zone

_BLANKS = re.compile(r"[ \t]*")
_NUMBER = re.compile(r"(?P<sign>-?)(?=\d)0*+(?P<digits>\d{0,10}+)(?!\d)")
_INT_MAX = (1 << 31) - 1  # past it Java wraps around, and we refuse
_HOURS, _MINUTES = r"([+-])([01][0-9]|2[0-3])", r"([0-5][0-9])"
_ISO_STYLES = {"X": "iso_hours", "XX": "iso_basic", "XXX": "iso_extended"}
_OFFSETS = {
    "iso_hours": re.compile(rf"Z|{_HOURS}()"),
    "iso_basic": re.compile(rf"Z|{_HOURS}{_MINUTES}"),
    "iso_extended": re.compile(rf"Z|{_HOURS}:{_MINUTES}"),
    "general_offset": re.compile(rf"(?i){_HOURS}{_MINUTES}|GMT([+-])(2[0-3]|[01]?[0-9]):{_MINUTES}|GMT(?![+-])|UTC"),
}
_CYCLE_DAYS = 146_097
_K = FieldKind
_NUMBER_KINDS = HOUR_KINDS | {_K.YEAR, _K.MONTH, _K.DAY, _K.DAY_OF_YEAR, _K.MINUTE, _K.SECOND, _K.MILLISECOND}
_OTHER_KINDS = frozenset([_K.MONTH, _K.WEEKDAY, _K.HALF_DAY, _K.OFFSET])
# An hour that counts from 1 is kept as the one that counts from 0. Its highest value stands for 0.
_HOURS_FROM_ONE = {_K.HOUR_1_24: (_K.HOUR, 24), _K.HOUR_1_12: (_K.HOUR_0_11, 12)}


class Expected(NamedTuple):
    """How one field is read, here and by the kernel. That also takes each byte of literal text as one."""

    style: str
    kind: FieldKind = FieldKind.YEAR
    byte: int = 0
    width: int = 0  # the characters of a number that abuts the next
    usual_digits: int = 0
    highest: int = 0  # the value that stands for 0
    may_be_short: bool = False  # two digits are a year near the present
    names: Sequence[tuple[str, int]] = ()


def expected_by(pattern: Pattern) -> Iterator[Expected | str]:
    for item, following in zip(pattern.items, (*pattern.items[1:], ""), strict=False):
        if isinstance(item, str):
            yield item
        elif isinstance(item.style, Offset):
            yield Expected(_ISO_STYLES.get(pattern.spelling(item), "general_offset"), item.kind)
        elif isinstance(item.style, Names):
            lists = (LONG_NAMES[item.kind].words, SHORT_NAMES[item.kind].words)
            names = [(name, value) for words in lists for value, name in enumerate(words, 1)]
            yield Expected("name", item.kind, names=names)
        else:
            kind, highest = _HOURS_FROM_ONE.get(item.kind, (item.kind, 0))
            width = item.width if isinstance(following, Field) and following.is_number else 0
            yield Expected("number", kind, 0, width, width or max(item.width, 2), highest, item.width <= 2)


def check_readable(pattern: Pattern, span: Span | None = None) -> None:
    for field in pattern.fields:
        if field.kind not in (_NUMBER_KINDS if field.is_number else _OTHER_KINDS):
            may_mean_year = field.kind in (_K.WEEK_YEAR, _K.ISO_WEEK_YEAR, _K.WEEKDAY)
            raise TemplateError(
                f"a date cannot be read back by the field {shown(pattern.spelling(field))}",
                narrowed(span, pattern.text, field.start, field.end),
                hint=f"{pattern.syntax.spell_field(Field(_K.YEAR, 4))} is the year" if may_mean_year else None,
            )


def needs_present(pattern: Pattern) -> bool:
    """Whether the pattern reads two-digit years, which are placed around the present."""
    return any(field.kind is _K.YEAR and field.width <= 2 for field in pattern.fields)


def parse(pattern: Pattern, text: str, zone: Zone, present: int = 0) -> int:
    check_readable(pattern)
    found, is_short_year = _fields(pattern, text)
    if not is_short_year:
        return _instant(found, zone)
    century_start = civil.add_months(zone.wall(present), -80 * 12)
    first_year = civil.to_datetime(century_start).year
    found[_K.YEAR] = first_year + (found[_K.YEAR] - first_year) % 100
    if found[_K.YEAR] == first_year and _instant(found, zone) < zone.resolve(century_start, later=True):
        found[_K.YEAR] += 100
    return _instant(found, zone)


def _fields(pattern: Pattern, text: str) -> tuple[dict[FieldKind, int], bool]:
    """The values by kind, in the order in which they were last set."""
    found: dict[FieldKind, int] = {}
    position, is_short_year = 0, False
    for item in expected_by(pattern):
        if isinstance(item, str):
            read = (0, position + len(item)) if text.startswith(item, position) else None
        else:
            # Java skips blanks before every field, but then looks for a name where they began.
            blanks = None if item.names else _BLANKS.match(text, position)
            start = blanks.end() if blanks else position
            if read := _value(item, text, start, position + item.width if item.width else None):
                found.pop(item.kind, None)
                found[item.kind] = 0 if read[0] == item.highest else read[0]
                if item.kind is _K.YEAR:
                    is_short_year = item.may_be_short and read[1] - start == 2 and text[start] != "-"
        if read is None:
            raise DataError(f"{shown(text)} does not fit the date pattern {shown(pattern.text)}")
        position = read[1]
    return found, is_short_year


def _value(field: Expected, text: str, start: int, stop: int | None) -> tuple[int, int] | None:
    """A field's value and where it ends. A number that abuts the next may not pass `stop`."""
    if field.style in _OFFSETS:
        match = _OFFSETS[field.style].match(text, start)
        if match is None:
            return None
        sign, hours, minutes = [group for group in match.groups() if group is not None] or ("+", "0", "0")
        return (int(hours) * HOUR + int(minutes or 0) * MINUTE) * (-1 if sign == "-" else 1), match.end()
    if field.names:
        ends = ((name.lower(), value, start + len(name)) for name, value in field.names)
        return next(((value, end) for name, value, end in ends if text[start:end].lower() == name), None)
    if stop is not None and stop > len(text):
        return None
    match = _NUMBER.match(text, start, len(text) if stop is None else stop)
    if match is None or (size := int(match["digits"] or 0)) > _INT_MAX:
        return None
    return -size if match["sign"] else size, match.end()


def deciding_fields(kinds: Iterable[FieldKind]) -> tuple[bool, bool, bool]:
    """Whether the day of the year, the weekday and the hour of the day count. Of two rivals, the later one does."""
    order = {kind: rank for rank, kind in enumerate(kinds)}
    twelve_hour_ranks = [order[kind] for kind in (_K.HOUR_0_11, _K.HALF_DAY) if kind in order]
    return (
        order.get(_K.DAY_OF_YEAR, -1) > order.get(_K.DAY, -1),
        _K.WEEKDAY in order and _K.DAY not in order and _K.DAY_OF_YEAR not in order,
        _K.HOUR in order and (len(twelve_hour_ranks) < 2 or order[_K.HOUR] > max(twelve_hour_ranks)),
    )


def _instant(found: dict[FieldKind, int], zone: Zone) -> int:
    by_day_of_year, by_weekday, by_hour_of_day = deciding_fields(found)
    year, month = divmod(found.get(_K.YEAR, 1970) * 12 + (0 if by_day_of_year else found.get(_K.MONTH, 1) - 1), 12)
    cycles, year = divmod(year - 1, 400)
    first = date(year + 1, month + 1, 1).toordinal() + cycles * _CYCLE_DAYS
    day = first + (found[_K.DAY_OF_YEAR] if by_day_of_year else found.get(_K.DAY, 1)) - 1
    if by_weekday:
        day += (found[_K.WEEKDAY] - first) % 7  # a weekday alone is the first such day of the month
    hour = found[_K.HOUR] if by_hour_of_day else found.get(_K.HOUR_0_11, 0) + 12 * (found.get(_K.HALF_DAY, 1) - 1)
    minute, second, millisecond = (found.get(kind, 0) for kind in (_K.MINUTE, _K.SECOND, _K.MILLISECOND))
    time = hour * HOUR + minute * MINUTE + second * SECOND + millisecond
    wall = civil.checked_wall((day - civil.EPOCH.toordinal()) * DAY + time)
    if _K.OFFSET not in found:
        return zone.resolve(wall, later=True)
    zone.placed()
    return wall - found[_K.OFFSET]
