"""The kernel of each op and of each shortcut, with its attribute in the form that the kernel takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from stampmill import limits
from stampmill.ops.format_spec import FormatSpec
from stampmill.ops.shortcuts import Extraction, JsonPath, PlainNumber, ScalarText, Shortcut, Substitution
from stampmill.ops.strings import CASES, Case
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.time import lenient
from stampmill.time.at_format import AtFormat
from stampmill.time.patterns import FieldKind, Pattern
from stampmill_native import (
    bits,
    casing,
    choices,
    dates,
    doubles,
    epochs,
    formats,
    hashes,
    integers,
    json_items,
    json_paths,
    lookups,
    matching,
    methods,
    numbers,
    padding,
    reading,
    regexes,
    replacing,
    rules,
    strings,
    text,
)
from stampmill_native.lenient import ParseTime
from stampmill_native.registers import Kernel, Status, Tag

# It takes the register to write, the arguments' registers, and the op's attribute.
KernelMaker = Callable[[int, Sequence[int], Any], Kernel]
NULLS = Status.NULL_VALUE | Status.MISSING
_MOST_DIGITS = 9  # more may not fit Java's int


@cache
def _case_table(case: Case) -> casing.CaseTable:
    return casing.CaseTable(CASES[case])


def _read_time(
    out: int, args: Sequence[int], at_format: AtFormat | None, kernel: type[reading.ReadTime] = reading.ReadTime
) -> Kernel:
    if at_format is None:
        return kernel(out, args, None, 0, None)
    items: list[tuple[str, int, int]] = []
    for index, item in enumerate(at_format.pattern.items):
        if isinstance(item, str):
            items += [("byte", byte, 0) for byte in item.encode()]
        else:
            is_month_name = item.kind is FieldKind.MONTH and not item.is_number
            items.append(("month_name" if is_month_name else item.kind, *at_format.digits(index)))
    return kernel(out, args, items, at_format.first_year, at_format.offset)


def _parse_time(out: int, args: Sequence[int], pattern: Pattern) -> Kernel:
    items: list[lenient.Expected] = []
    for each in lenient.expected_by(pattern):
        items += [lenient.Expected("byte", byte=byte) for byte in each.encode()] if isinstance(each, str) else [each]
    kinds = [item.kind for item in items if item.style != "byte"]
    has_shape = all(
        not any(map(str.isdigit, item)) if isinstance(item, str) else item.is_number and item.width <= _MOST_DIGITS
        for item in pattern.items
    )
    return ParseTime(out, args, items, has_shape, *lenient.deciding_fields(kinds))


KERNELS: dict[Op, KernelMaker] = {
    Op.SELECT: lambda out, args, _: choices.Select(out, args),
    Op.NOT: lambda out, args, _: choices.Not(out, args),
    Op.IS_NULL: lambda out, args, cells_too: choices.HasStatus(out, args, NULLS if cells_too else Status.NULL_VALUE),
    Op.BOX: lambda out, args, _: choices.Box(out, args),
    Op.UNBOX: lambda out, args, _: choices.Unbox(out, args),
    Op.IS_TYPE: lambda out, args, wanted: choices.IsType(out, args, Tag[wanted.name]),
    Op.ARITH: numbers.Arith,
    Op.BITWISE: bits.Bitwise,
    Op.COMPARE: numbers.Compare,
    Op.TO_DOUBLE: lambda out, args, _: numbers.ToDouble(out, args),
    Op.TRUNCATE: lambda out, args, _: numbers.Truncate(out, args),
    Op.PARSE_INT: lambda out, args, _: numbers.ParseInt(out, args),
    Op.NUMBER: integers.Number,
    Op.SLICE: lambda out, args, _: text.Slice(out, args),
    Op.TRIM: lambda out, args, _: text.Trim(out, args),
    Op.LENGTH: lambda out, args, _: text.Length(out, args),
    Op.FIND: text.Find,
    Op.HAS_SHAPE: text.HasShape,
    Op.PASSES: rules.Passes,
    Op.ESCAPE: lambda out, args, escapes: rules.Escape(out, args, escapes.replacements, limits.EXPANSION_BYTES),
    Op.CASE: lambda out, args, case: casing.Case(out, args, _case_table(case), case == "capital"),
    Op.METHOD: methods.Method,
    Op.STRIP: strings.Strip,
    Op.REPLACE: lambda out, args, _: replacing.Replace(out, args, limits.EXPANSION_BYTES),
    Op.SPLIT_PART: strings.Split,
    Op.PART_COUNT: strings.Split,
    Op.PAD: lambda out, args, layout: padding.Pad(out, args, layout[0], layout[1], limits.EXPANSION_BYTES),
    Op.HAS_AFFIX: strings.HasAffix,
    Op.TEXT_ORDER: lambda out, args, _: strings.TextOrder(out, args),
    Op.PARSE_FLOAT: lambda out, args, _: doubles.ParseFloat(out, args, True),
    Op.FLOAT_TEXT: doubles.FloatText,
    Op.PARSE_RADIX: hashes.ParseRadix,
    Op.DIGEST: hashes.Digest,
    Op.CHECKSUM: hashes.Checksum,
    Op.JSON_PART: lambda out, args, action: json_items.JsonPart(out, args, action, limits.NESTING),
    Op.MATCH: lambda out, args, layout: matching.Match(out, args, layout, limits.MATCH_TRIES),
    Op.CAPTURE: matching.Capture,
    Op.PACK: lambda out, args, _: matching.Pack(out, args),
    Op.LOOKUP: lambda out, args, keys: lookups.Lookup(out, args, keys.values),
    Op.PICK: lambda out, args, table: lookups.Pick(out, args, table.values),
    Op.BISECT: lambda out, args, bounds: lookups.Bisect(out, args, bounds.values),
    Op.INSTANT: lambda out, args, scale: dates.FromEpoch(out, args, *scale),
    Op.EPOCH: lambda out, args, _: dates.Epoch(out, args),
    Op.WALL: lambda out, args, _: dates.Wall(out, args),
    Op.FIELD: lambda out, args, kind: dates.Field(out, args, kind.value),
    Op.RESOLVE: dates.Resolve,
    Op.SHIFT: dates.Shift,
    Op.ADD_DAYS: lambda out, args, _: dates.AddDays(out, args),
    Op.ADD_MONTHS: lambda out, args, _: dates.AddMonths(out, args),
    Op.READ_TIME: _read_time,
    Op.READ_ZONE: _read_time,
    Op.READ_REMAINDER: partial(_read_time, kernel=reading.ReadRemainder),
    Op.READ_EPOCH: epochs.ReadEpoch,
    Op.PARSE_TIME: _parse_time,
}


def shortcut_kernel(out: int, args: Sequence[int], shortcut: Shortcut) -> Kernel:
    match shortcut:
        case PlainNumber():
            return doubles.ParseFloat(out, args, False)
        case ScalarText():
            return doubles.ScalarText(out, args)
        case JsonPath(steps):
            return json_paths.FollowPath(out, args, steps, limits.NESTING)
        case Substitution(steps, parts, only_first):
            return regexes.Substitute(out, args, steps, parts, only_first)
        case Extraction(steps, group):
            return regexes.Extract(out, args, steps, group)


def number_format_steps(spec: FormatSpec, type: Type) -> list[tuple[KernelMaker, Any]]:
    """The kernels that format a number, in order, each with its attribute. TEXT stands for a decimal."""
    digits: tuple[KernelMaker, Any]
    has_marks = spec.grouping or spec.sign in ("+", " ") or (spec.alternate and type is Type.INT)
    fills_with_zeros = spec.fill_character + spec.number_align == "0="
    width = spec.width if type is Type.INT and fills_with_zeros and not has_marks else 0  # the digits' kernel pads
    if type is Type.INT:
        digits = (integers.Number, width) if spec.type in ("", "d") else (formats.RadixDigits, (spec.type, width))
    else:
        digits = formats.FloatDigits if type is Type.DOUBLE else formats.DecimalDigits, spec
    if width == spec.width and not has_marks:
        return [digits]
    # A decimal takes a fill of zeros for digits only if the flag 0 asked for it.
    groups_fill = fills_with_zeros and (spec.zero or type is not Type.TEXT)
    return [digits, (_layout, (spec, groups_fill))]


def _layout(out: int, args: Sequence[int], shape: tuple[FormatSpec, bool]) -> Kernel:
    return formats.Layout(out, args, *shape)
