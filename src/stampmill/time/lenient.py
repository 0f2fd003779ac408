"""`SimpleDateFormat.parse` as templates call it: values roll over, and text left at the end is ignored."""

import re
from datetime import date

from stampmill.errors import DataError, Span, TemplateError, shown
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, MINUTE, SECOND
from stampmill.time.patterns import Field, Pattern, narrowed
from stampmill.time.zones import Zone

_BLANKS = re.compile(r"[ \t]*")
_NUMBER = re.compile(r"(?P<sign>-?)(?=\d)0*+(?P<digits>\d{0,10}+)(?!\d)")
_INT_MAX = (1 << 31) - 1  # past it Java wraps around, and we refuse
_HOURS, _MINUTES = r"([+-])([01][0-9]|2[0-3])", r"([0-5][0-9])"
_OFFSETS = {
    1: re.compile(rf"Z|{_HOURS}()"),
    2: re.compile(rf"Z|{_HOURS}{_MINUTES}"),
    3: re.compile(rf"Z|{_HOURS}:{_MINUTES}"),
}
_GENERAL_OFFSET = re.compile(rf"{_HOURS}{_MINUTES}|GMT([+-])(2[0-3]|[01]?[0-9]):{_MINUTES}|GMT(?![+-])|UTC", re.I)
_CYCLE_DAYS = 146_097


def check_readable(pattern: Pattern, span: Span | None = None) -> None:
    for field in pattern.fields:
        if field.letter in "YwWFuzG":
            raise TemplateError(
                f"a date cannot be read back by the pattern letter {field.letter!r}",
                narrowed(span, pattern.text, field.position, field.position + field.count),
                hint="yyyy is the year" if field.letter in "Yu" else None,
            )


def needs_present(pattern: Pattern) -> bool:
    """Whether the pattern reads two-digit years, which are placed around the present."""
    return any(field.letter == "y" and field.count <= 2 for field in pattern.fields)


def parse(pattern: Pattern, text: str, zone: Zone, present: int = 0) -> int:
    check_readable(pattern)
    found, is_short_year = _fields(pattern, text)
    if not is_short_year:
        return _instant(found, zone)
    century_start = civil.add_months(zone.wall(present), -80 * 12)
    first_year = civil.to_datetime(century_start).year
    found["y"] = first_year + (found["y"] - first_year) % 100
    if found["y"] == first_year and _instant(found, zone) < zone.resolve(century_start, later=True):
        found["y"] += 100
    return _instant(found, zone)


def _fields(pattern: Pattern, text: str) -> tuple[dict[str, int], bool]:
    """The values by letter, in the order in which they were last set."""
    found: dict[str, int] = {}
    position, is_short_year = 0, False
    for item, following in zip(pattern.items, (*pattern.items[1:], ""), strict=False):
        if isinstance(item, str):
            read = (0, position + len(item)) if text.startswith(item, position) else None
        else:
            # Java skips blanks before every field, but then looks for a name where they began.
            start = blanks.end() if not item.names and (blanks := _BLANKS.match(text, position)) else position
            abuts = isinstance(following, Field) and following.is_number
            read = _value(item, text, start, position + item.count if abuts else None)
            if read:
                letter = {"L": "M", "k": "H", "K": "h", "Z": "X"}.get(item.letter, item.letter)
                found.pop(letter, None)
                found[letter] = 0 if (item.letter, read[0]) in (("k", 24), ("h", 12)) else read[0]
                if letter == "y":
                    is_short_year = item.count <= 2 and read[1] - start == 2 and text[start] != "-"
        if read is None:
            raise DataError(f"{shown(text)} does not fit the date pattern {shown(pattern.text)}")
        position = read[1]
    return found, is_short_year


def _value(field: Field, text: str, start: int, stop: int | None) -> tuple[int, int] | None:
    """A field's value and where it ends. A number that abuts the next may not pass `stop`."""
    if field.letter in "ZX":
        match = (_OFFSETS[field.count] if field.letter == "X" else _GENERAL_OFFSET).match(text, start)
        if match is None:
            return None
        sign, hours, minutes = [group for group in match.groups() if group is not None] or ("+", "0", "0")
        return (int(hours) * HOUR + int(minutes or 0) * MINUTE) * (-1 if sign == "-" else 1), match.end()
    if field.names:
        for count in (4, 3):
            for value, name in enumerate(Field(field.letter, count).names or (), 1):
                if text[start : start + len(name)].lower() == name.lower():
                    return value, start + len(name)
        return None
    if stop is not None and stop > len(text):
        return None
    match = _NUMBER.match(text, start, len(text) if stop is None else stop)
    if match is None or (size := int(match["digits"] or 0)) > _INT_MAX:
        return None
    return -size if match["sign"] else size, match.end()


def _instant(found: dict[str, int], zone: Zone) -> int:
    order = {letter: rank for rank, letter in enumerate(found)}
    by_day_of_year = order.get("D", -1) > order.get("d", -1)
    year, month = divmod(found.get("y", 1970) * 12 + (0 if by_day_of_year else found.get("M", 1) - 1), 12)
    cycles, year = divmod(year - 1, 400)
    first = date(year + 1, month + 1, 1).toordinal() + cycles * _CYCLE_DAYS
    day = first + (found["D"] if by_day_of_year else found.get("d", 1)) - 1
    if "E" in found and "d" not in found and "D" not in found:
        day += (found["E"] - first) % 7  # a weekday alone is the first such day of the month
    half_day_rank = max(order.get("h", -1), order.get("a", -1)) if "h" in found and "a" in found else -1
    if "H" in found and order["H"] > half_day_rank:
        hour = found["H"]
    else:
        hour = found.get("h", 0) + 12 * (found.get("a", 1) - 1)
    time = hour * HOUR + found.get("m", 0) * MINUTE + found.get("s", 0) * SECOND + found.get("S", 0)
    wall = civil.checked_wall((day - civil.EPOCH.toordinal()) * DAY + time)
    if "X" not in found:
        return zone.resolve(wall, later=True)
    zone.placed()
    return wall - found["X"]
