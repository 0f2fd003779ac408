"""Each op's meaning for one value: a function of the op's attribute and its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from stampmill import limits
from stampmill.errors import DataError, Error, shown
from stampmill.ops import numbers, text
from stampmill.ops.values import (
    MISSING,
    Failure,
    Function,
    Instant,
    Type,
    checked_int,
    checked_size,
    checked_text,
    too_long,
    type_of,
)
from stampmill.time import civil, steps
from stampmill.time.reading import BLANKS, Layout, read_iso
from stampmill.time.zones import BARE, Zone, fixed_zone

Meaning = Callable[..., Any]


@dataclass(frozen=True, slots=True)
class Complaint:
    """What the op `fail` reports. A callable cause is given the op's arguments; text has a `{}` for each."""

    cause: str | Callable[..., str]
    hint: str | None = None
    kind: type[Error] = DataError

    def __str__(self) -> str:
        return self.cause if isinstance(self.cause, str) else "refused"

    def about(self, *values: Any) -> Error:
        if not isinstance(self.cause, str):
            return self.kind(self.cause(*values), hint=self.hint)
        return self.kind(self.cause.format(*map(shown, values)) if values else self.cause, hint=self.hint)


def absence(values: Sequence[Any]) -> Any:
    """What an op gives in place of a value: the first failure, else MISSING, else None. False if all are values."""
    found: Any = False
    for value in values:
        if type(value) is Failure:
            return value
        if value is MISSING or (value is None and found is False):
            found = value
    return found


def _select(_: None, condition: Any, chosen: Any, other: Any) -> Any:
    return chosen if condition is True else other if condition is False else condition


def _is_null(cells_too: bool, value: Any) -> Any:
    if value is MISSING:
        return True if cells_too else MISSING
    return value if type(value) is Failure else value is None


def _fail(complaint: Complaint, *values: Any) -> Failure:
    absent = absence(values)
    if type(absent) is Failure:
        return absent
    return Failure(complaint.about(*(None if value is MISSING else value for value in values)))


def _call(function: Function, *values: Any) -> Any:
    absent = absence(values)
    if absent is not False:
        taken = function.takes_missing or (absent is None and function.takes_null)
        if type(absent) is Failure or not taken:
            return absent
        values = tuple(None if value is MISSING else value for value in values)
    result = function.run(*values)
    if type(result) is str:
        return checked_text(result)
    if type(result) is Instant:
        civil.checked_instant(result.epoch)
    elif type(result) is int:
        return civil.checked_instant(result) if function.result is Type.INSTANT else checked_int(result)
    return result


def _unbox(wanted: Type, value: Any) -> Any:
    if type_of(value) is not wanted:
        raise DataError(f"expected a value of type {wanted.value}, but found {type_of(value).value}")
    return value.epoch if wanted is Type.INSTANT else value


def _concat(_: None, *parts: str) -> str:
    if sum(map(len, parts)) > limits.EXPANSION_BYTES:
        raise too_long()
    return checked_size("".join(parts))


def _epoch(_: None, instant: int, zone: Zone) -> int:
    zone.placed()
    return instant


def _read_time(layout: Layout | None, written: str, zone: Zone) -> int:
    wall, offset = layout.read(written) if layout else read_iso(written)
    return zone.resolve(wall) if offset is None else wall - offset


def _read_zone(layout: Layout | None, written: str) -> Zone | None:
    _, offset = layout.read(written) if layout else read_iso(written)
    if layout is None and "[" in written:
        return None  # a zone's name, which takes a call
    return BARE if offset is None else fixed_zone(offset)


# These see nulls and failures among their arguments.
_WATCHFUL: dict[str, Meaning] = {
    "select": _select,
    "is_null": _is_null,
    "succeeds": lambda _, value: value if value is None or value is MISSING else type(value) is not Failure,
    "fail": _fail,
    "call": _call,
}

# These give a null or a failure if an argument is one.
STRICT: dict[str, Meaning] = {
    "not": lambda _, value: not value,
    "box": lambda held, value: Instant(value) if held is Type.INSTANT else value,
    "unbox": _unbox,
    "is_type": lambda wanted, value: type_of(value) is wanted,
    "arith": numbers.arith,
    "compare": numbers.compare,
    "to_double": lambda _, value: float(value),
    "truncate": lambda _, value: numbers.truncate(value),
    "parse_int": lambda _, written: numbers.parse_int(written),
    "number": lambda width, value: str(value).zfill(width),
    "concat": _concat,
    "slice": lambda _, whole, start, end: whole[max(start, 0) : max(end, 0)],
    "trim": lambda _, whole: whole.strip(BLANKS),
    "length": lambda _, whole: len(whole),
    "find": lambda last, whole, part: whole.rfind(part) if last else whole.find(part),
    "has_shape": text.has_shape,
    "passes": lambda rule, value: rule.objection(value) is None,
    "escape": text.Escapes.apply,
    "instant": lambda scale, count: civil.checked_instant(count * scale[0] // scale[1]),
    "epoch": _epoch,
    "wall": lambda _, instant, zone: zone.wall(instant),
    "field": lambda name, wall: civil.FIELDS[name](civil.to_datetime(wall)),
    "resolve": lambda later, wall, zone: zone.resolve(wall, later=later),
    "shift": lambda unit, instant, count: civil.checked_instant(instant + count * unit),
    "add_days": lambda _, instant, count, zone: steps.add_days(instant, count, zone),
    "add_months": lambda _, instant, count, zone: steps.add_months(instant, count, zone),
    "format": lambda pattern, instant, zone: pattern.format(instant, zone),
    "read_time": _read_time,
    "read_zone": _read_zone,
}

MEANINGS = _WATCHFUL | STRICT


def evaluate(op: str, attribute: Any, values: Sequence[Any]) -> Any:
    """The op's result: a value, None, MISSING or a Failure."""
    if op in STRICT and (absent := absence(values)) is not False:
        return absent
    try:
        return MEANINGS[op](attribute, *values)
    except Error as error:
        return Failure(error.with_traceback(None))
