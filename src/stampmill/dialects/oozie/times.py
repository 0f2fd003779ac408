"""Oozie's times, which are text, and its zones and units."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.oozie.operators import is_word
from stampmill.errors import DataError, Span, shown, suggest
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type
from stampmill.time import civil
from stampmill.time.patterns import JAVA, FieldKind
from stampmill.time.reading import BLANKS, read_iso
from stampmill.time.zones import UTC, Zone, zone_named, zone_names

UNITS = ("MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR")
FIELD_PATTERNS = {"MONTH": "MM", "DAY": "dd", "HOUR": "HH", "MINUTE": "mm"}
_SHORT_IDS = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "EST": "-05:00",
    "HST": "-10:00",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "MST": "-07:00",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}
_GMT_OFFSET = re.compile(r"GMT[+-](?:[01][0-9]|2[0-3]):?[0-5][0-9]")
_SERVER_OFFSET = re.compile(r"[+-](?:[01][0-9]|2[0-3])[0-5][0-9]")
_FIELD = r"[ \t]*+0*([0-9]{1,4})"
_TIME = re.compile(rf"{_FIELD}-{_FIELD}-{_FIELD}T{_FIELD}:{_FIELD}")
_CHOICES_READ_BACK = 4


def java_zone(name: str) -> Zone:
    if name in _SHORT_IDS or name in zone_names() or _GMT_OFFSET.fullmatch(name):
        return zone_named(_SHORT_IDS.get(name, name))
    usual = "Oozie takes an IANA name such as Europe/Berlin, UTC, or an offset written as GMT+08:00"
    known = () if name.startswith(("GMT", "UTC", "+", "-")) else zone_names()
    raise DataError(f"unknown time zone {shown(name)}", hint=suggest(name, known, usual))


def _read(suffix: str, written: str) -> int:
    text = written.strip(BLANKS)
    match = _TIME.fullmatch(text.removesuffix(suffix)) if text.endswith(suffix) else None
    if match is None:
        hint = f"write it as 2024-03-01T09:30{suffix}: no seconds, and no other offset"
        raise DataError(f"{shown(written)} is not a time as Oozie writes them", hint=hint)
    try:
        wall, offset, _ = read_iso("{:04}-{:02}-{:02}T{:02}:{:02}".format(*map(int, match.groups())) + suffix)
    except DataError:
        raise DataError(f"the time {shown(written)} does not exist") from None
    return wall - (offset or 0)


_ZONE = Function("zone_named", java_zone, Type.ZONE)
_READERS: dict[str, Function] = {}


def _to_minute(instant: Node) -> Node:
    minutes = build.arith("floor_div", dates.epoch(instant, dates.IN_UTC), const(civil.MINUTE))
    return dates.from_epoch(minutes, (civil.MINUTE, 1))


def step_by_unit(instant: Node, count: Node, unit: Node, zone: Node, span: Span) -> Node:
    """`Calendar.add` by one of UNITS."""
    result = build.fail("unknown unit {}", unit, type=Type.INSTANT, span=span, hint=f"the units are {', '.join(UNITS)}")
    for name in UNITS:
        is_named = build.compare("eq", unit, const(name))
        if not is_named.is_const or is_named.value:
            result = build.select(is_named, dates.step(instant, count, name.lower(), zone, span), result)
    return result


@dataclass(frozen=True)
class Server:
    """The zone in which an Oozie server writes every time, and how those times end.

    An instant that was read back from its text keeps its seconds. They are dropped only where they could show.
    """

    zone: Zone = UTC
    suffix: str = "Z"

    @classmethod
    def that_wrote(cls, time: str) -> Server:
        suffix = time[-5:]
        return cls(zone_named(suffix), suffix) if _SERVER_OFFSET.fullmatch(suffix) else cls()

    @property
    def _pattern(self) -> str:
        return f"yyyy-MM-dd'T'HH:mm'{self.suffix}'"

    def write_time(self, instant: Node, span: Span | None = None) -> Node:
        return dates.format(instant, const(self._pattern), const(self.zone), span)

    def read(self, text: Node, span: Span, depth: int = 0) -> Node:
        if text.op is Op.FORMAT and text.pattern.text == self._pattern:
            instant, zone = text.args
            if zone.is_const and zone.value == self.zone:
                return instant
            return dates.resolve(dates.wall(instant, zone, span), const(self.zone), later=False, span=span)
        if text.op is Op.SELECT and depth < _CHOICES_READ_BACK:
            return build.select(text.args[0], *(self.read(branch, span, depth + 1) for branch in text.args[1:]))
        reader = _READERS.setdefault(self.suffix, Function("oozie_time", partial(_read, self.suffix), Type.INSTANT))
        in_any_form = build.call(reader, text, span=span)
        if text.is_const:
            return in_any_form
        is_usual = build.has_shape(text, "0000-00-00T00:00" + self.suffix)
        if self.suffix != "Z":  # in a shape, the offset's zeros stand for any digit
            is_usual = build.both(is_usual, build.compare("ge", build.find(text, const(self.suffix)), const(16)))
        return build.select(is_usual, dates.read_time(text, const(self.zone), span=span), in_any_form)

    def read_exactly(self, text: Node, span: Span) -> Node:
        return _to_minute(self.read(text, span))

    def field(self, name: str, instant: Node, span: Span) -> Node:
        """The constant YEAR, which is a number, or one of FIELD_PATTERNS."""
        if name == "YEAR":
            return dates.field("year", instant, const(self.zone), span)
        return dates.format(instant, const(FIELD_PATTERNS[name]), const(self.zone), span)

    def date_offset(self, time: Node, count: Node, unit: Node, span: Span) -> Node:
        return self.write_time(step_by_unit(self.read(time, span), count, unit, const(self.zone), span), span)

    def date_tz_offset(self, time: Node, zone: Node, span: Span) -> Node:
        # Old offsets have seconds of their own, which must not add up with the instant's.
        instant = self.read_exactly(time, span)
        return dates.format(instant, const(self._pattern), build.call(_ZONE, zone, span=span), span)

    def format_time(self, time: Node, pattern: Node, span: Span) -> Node:
        instant = self.read(time, span)
        finer = (FieldKind.SECOND, FieldKind.MILLISECOND)
        if not pattern.is_const or any(field.kind in finer for field in JAVA.parse(pattern.value, span).fields):
            instant = _to_minute(instant)
        return dates.format(instant, pattern, const(self.zone), span)

    def epoch_time(self, time: Node, in_milliseconds: Node, span: Span) -> Node:
        epoch = dates.epoch(self.read_exactly(time, span), dates.IN_UTC)
        return build.number(
            build.select(is_word(in_milliseconds, "true"), epoch, build.arith("div", epoch, const(1000)))
        )
