"""Text as a time, by Python's `strptime` and `fromisoformat`. The usual forms are read natively."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.dates import IN_UTC
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import regexes
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.times import DIRECTIVES, NO_ZONE, Time, merge
from stampmill.errors import DataError, Span, shown
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.time import civil
from stampmill.time.at_format import AtFormat
from stampmill.time.patterns import FieldKind
from stampmill.time.patterns.strftime import Strftime
from stampmill.time.zones import Zone, zone_of

# The others depend on the machine's locale, its zone or its version of Python.
STRPTIME = Strftime({name: DIRECTIVES[name] for name in "YymdHIMSfpjaAbBuwUWVGz"})
_READ_NATIVELY = {DIRECTIVES[letter] for letter in "YmdHMSybB"}
_FIRST_SHORT_YEAR = 1969
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_USUAL_ISO = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:[T ]{_CLOCK}(?::[0-5][0-9](?:\.[0-9]{{1,9}})?)?(?:Z|[-+]{_CLOCK})?)?"
_ISO_WITH_OFFSET = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_CLOCK}:[0-5][0-9][-+]{_CLOCK}"


def _parsed(text: str, pattern: str | None = None) -> datetime:
    """What `strptime` gives, or with no pattern, `fromisoformat`."""
    STRPTIME.parse(pattern or "")  # it refuses the directives that depend on the machine
    try:
        return datetime.fromisoformat(text) if pattern is None else datetime.strptime(text, pattern)
    except (ValueError, re.error):
        hint = "in Jinja, macros.ds_format converts another form, such as ds_nodash" if pattern == "%Y-%m-%d" else None
        form = "ISO 8601" if pattern is None else f"the form {shown(pattern)}"
        raise DataError(f"the text is not a time in {form}", hint=hint) from None


def _read_microseconds(*texts: str) -> int:
    moment = _parsed(*texts)
    in_utc = moment.replace(tzinfo=None) - civil.EPOCH - (moment.utcoffset() or timedelta())
    return in_utc // timedelta(microseconds=1)


def _read_zone(*texts: str) -> Zone:
    return zone_of(_parsed(*texts))


def _read_by_python(span: Span, *texts: Node) -> Time:
    micros = Int(build.call(_read_microseconds, *texts, span=span))
    zone = build.call(_read_zone, *texts, span=span)
    return Time(dates.from_epoch((micros // 1000).node, span=span), zone, (micros % 1000).node)


def strptime(text: Node, pattern: Node, span: Span) -> Time:
    slow = _read_by_python(span, text, pattern)
    if not pattern.is_const:
        return slow
    parsed = STRPTIME.parse(pattern.value, span)
    kinds = {field.kind for field in parsed.fields}
    slow = slow if FieldKind.OFFSET in kinds else replace(slow, zone=NO_ZONE)
    slow = slow if FieldKind.MILLISECOND in kinds else replace(slow, remainder=const(0))
    is_plain = FieldKind.YEAR in kinds and len(kinds) == len(parsed.fields) and _READ_NATIVELY.issuperset(parsed.fields)
    if pattern.value == "%Y-%m-%dT%H:%M:%S%z":  # Airflow's `ts`
        return _read_iso(text, _ISO_WITH_OFFSET, slow, span)
    if text.is_const or not is_plain:
        return slow
    instant = dates.read_time(text, IN_UTC, AtFormat(parsed, _FIRST_SHORT_YEAR, None), span)
    # If the native reader's answer is written as the very text again, it is Python's answer too.
    reads_back = build.compare("eq", text, dates.format(instant, parsed, IN_UTC, span))
    return merge(build.both(build.succeeds(reads_back), reads_back), replace(slow, clock=instant), slow)


def fromisoformat(text: Node, span: Span) -> Time:
    return _read_iso(text, _USUAL_ISO, _read_by_python(span, text), span)


def _read_iso(text: Node, usual: str, slow: Time, span: Span) -> Time:
    """A text that matches the regex `usual` is read natively."""
    if text.is_const:
        return slow
    zone = build.or_else(build.make(Op.READ_ZONE, Type.ZONE, [text], None, span), NO_ZONE, cells_too=False)
    fast = Time(dates.read_time(text, IN_UTC, span=span), zone, dates.read_remainder(text, span=span))
    is_usual = regexes.find("fullmatch", span, const(usual), text).truth()
    return merge(build.both(is_usual, build.succeeds(fast.clock)), fast, slow)
