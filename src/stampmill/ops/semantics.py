"""Each op's semantics, which say what it gives for one row: a function of the op's attribute and its arguments."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from stampmill.errors import DataError, Error, shown
from stampmill.frozen import frozen
from stampmill.ops import hashes, matching, numbers, strings, text
from stampmill.ops.format_spec import FormatSpec
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import (
    MISSING,
    Constants,
    Failure,
    Function,
    Instant,
    Type,
    check_length,
    checked_int,
    checked_size,
    checked_text,
    type_of,
)
from stampmill.time import civil, lenient
from stampmill.time.at_format import AtFormat
from stampmill.time.patterns.fields import WALL_VALUES
from stampmill.time.reading import BLANKS, read_epoch, read_iso
from stampmill.time.zones import NAIVE, Zone, fixed_zone

Semantics = Callable[..., Any]


@frozen(slots=True)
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
    check_length(sum(map(len, parts)))
    return checked_size("".join(parts))


def _epoch(_: None, instant: int, zone: Zone) -> int:
    zone.placed()
    return instant


def _read_time(at_format: AtFormat | None, written: str, zone: Zone) -> int:
    wall, offset, _ = at_format.read(written) if at_format else read_iso(written)
    return zone.resolve(wall) if offset is None else wall - offset


def _read_zone(at_format: AtFormat | None, written: str) -> Zone | None:
    _, offset, _ = at_format.read(written) if at_format else read_iso(written)
    if at_format is None and "[" in written:
        return None  # a zone's name, which takes a call
    return NAIVE if offset is None else fixed_zone(offset)


SEMANTICS: dict[Op, Semantics] = {
    # The non-strict ops see the nulls and failures among their arguments.
    Op.SELECT: _select,
    Op.IS_NULL: _is_null,
    Op.SUCCEEDS: lambda _, value: value if value is None or value is MISSING else type(value) is not Failure,
    Op.FAIL: _fail,
    Op.CALL: _call,
    # The strict ones are given values alone.
    Op.NOT: lambda _, value: not value,
    Op.BOX: lambda held, value: Instant(value) if held is Type.INSTANT else value,
    Op.UNBOX: _unbox,
    Op.IS_TYPE: lambda wanted, value: type_of(value) is wanted,
    Op.ARITH: numbers.arith,
    Op.BITWISE: numbers.bitwise,
    Op.COMPARE: numbers.compare,
    Op.TO_DOUBLE: lambda _, value: float(value),
    Op.TRUNCATE: lambda _, value: numbers.truncate(value),
    Op.PARSE_INT: lambda _, written: numbers.parse_int(written),
    Op.PARSE_RADIX: hashes.parse_radix,
    Op.NUMBER: lambda width, value: str(value).zfill(width),
    Op.PARSE_FLOAT: lambda _, written: strings.parse_float(written),
    Op.FLOAT_TEXT: lambda as_java, value: numbers.double_text(value) if as_java else repr(value),
    Op.FORMAT_NUMBER: FormatSpec.apply,
    Op.FORMAT_DECIMAL: FormatSpec.apply_to_decimal,
    Op.CONCAT: _concat,
    Op.SLICE: lambda _, whole, start, end: whole[max(start, 0) : max(end, 0)],
    Op.TRIM: lambda _, whole: whole.strip(BLANKS),
    Op.LENGTH: lambda _, whole: len(whole),
    Op.FIND: lambda last, whole, part: whole.rfind(part) if last else whole.find(part),
    Op.HAS_SHAPE: text.has_shape,
    Op.PASSES: lambda rule, value: rule.objection(value) is None,
    Op.ESCAPE: text.Escapes.apply,
    Op.CASE: lambda case, whole: checked_size(strings.CASES[case](whole)),
    Op.METHOD: lambda name, whole: getattr(whole, name)(),
    Op.STRIP: strings.strip,
    Op.REPLACE: lambda _, whole, old, new: strings.replace(whole, old, new),
    Op.SPLIT_PART: strings.split_part,
    Op.PART_COUNT: lambda splitting, whole, separator: len(strings.split(splitting, whole, separator)),
    Op.PAD: strings.pad,
    Op.HAS_AFFIX: lambda at_end, whole, part: whole.endswith(part) if at_end else whole.startswith(part),
    Op.TEXT_ORDER: lambda _, left, right: (left > right) - (left < right),
    Op.MATCH: matching.match,
    Op.CAPTURE: lambda slot, slots: slots[slot],
    Op.PACK: lambda _, value: matching.pack(value),
    Op.DIGEST: hashes.digest,
    Op.CHECKSUM: hashes.checksum,
    Op.LOOKUP: lambda keys, key: keys.positions.get(key, -1),
    Op.PICK: Constants.pick,
    Op.BISECT: lambda bounds, value: bisect_right(bounds.values, value),
    Op.JSON_PART: strings.json_part,
    Op.INSTANT: lambda scale, count: civil.checked_instant(count * scale[0] // scale[1]),
    Op.EPOCH: _epoch,
    Op.WALL: lambda _, instant, zone: zone.wall(instant),
    Op.FIELD: lambda kind, wall: WALL_VALUES[kind](civil.to_datetime(wall)),
    Op.RESOLVE: lambda later, wall, zone: zone.resolve(wall, later=later),
    Op.SHIFT: lambda unit, instant, count: civil.checked_instant(instant + count * unit),
    Op.ADD_DAYS: lambda _, instant, count, zone: zone.add_days(instant, count),
    Op.ADD_MONTHS: lambda _, instant, count, zone: zone.add_months(instant, count),
    Op.FORMAT: lambda pattern, instant, zone: pattern.format(instant, zone),
    Op.READ_TIME: _read_time,
    Op.READ_ZONE: _read_zone,
    Op.READ_REMAINDER: lambda at_format, written: (at_format.read if at_format else read_iso)(written).remainder,
    Op.READ_EPOCH: lambda scale, count: civil.checked_instant(read_epoch(scale, count)),
    Op.PARSE_TIME: lenient.parse,
}


def evaluate(op: Op, attribute: Any, values: Sequence[Any]) -> Any:
    """The op's result: a value, None, MISSING or a Failure."""
    if op.has(Trait.STRICT) and (absent := absence(values)) is not False:
        return absent
    try:
        return SEMANTICS[op](attribute, *values)
    except Error as error:
        return Failure(error.with_traceback(None))
