"""The kernels of the text functions and number formats, and the shortcuts of calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from stampmill import limits
from stampmill.ops.format_spec import FormatSpec
from stampmill.ops.shortcuts import Extraction, JsonPath, PlainNumber, ScalarText, Shortcut, Substitution
from stampmill.ops.strings import CASES, Case
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill_native import (
    casing,
    doubles,
    formats,
    hashes,
    json_items,
    json_paths,
    methods,
    numbers,
    regexes,
    strings,
)
from stampmill_native.registers import Kernel

# It takes the register to write, the arguments' registers, and the op's attribute.
KernelMaker = Callable[[int, Sequence[int], Any], Kernel]


@cache
def _case_table(case: Case) -> casing.CaseTable:
    return casing.CaseTable(CASES[case])


TEXT_KERNELS: dict[Op, KernelMaker] = {
    Op.CASE: lambda out, args, case: casing.Case(out, args, _case_table(case), case == "capital"),
    Op.METHOD: methods.Method,
    Op.STRIP: strings.Strip,
    Op.REPLACE: lambda out, args, _: strings.Replace(out, args, limits.EXPANSION_BYTES),
    Op.SPLIT_PART: strings.Split,
    Op.PART_COUNT: strings.Split,
    Op.PAD: lambda out, args, layout: strings.Pad(out, args, layout[0], layout[1], limits.EXPANSION_BYTES),
    Op.HAS_AFFIX: strings.HasAffix,
    Op.TEXT_ORDER: lambda out, args, _: strings.TextOrder(out, args),
    Op.PARSE_FLOAT: lambda out, args, _: doubles.ParseFloat(out, args, True),
    Op.FLOAT_TEXT: doubles.FloatText,
    Op.PARSE_RADIX: hashes.ParseRadix,
    Op.DIGEST: hashes.Digest,
    Op.CHECKSUM: hashes.Checksum,
    Op.JSON_PART: lambda out, args, action: json_items.JsonPart(out, args, action, limits.NESTING),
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
        digits = (numbers.Number, width) if spec.type in ("", "d") else (formats.RadixDigits, (spec.type, width))
    else:
        digits = formats.FloatDigits if type is Type.DOUBLE else formats.DecimalDigits, spec
    if width == spec.width and not has_marks:
        return [digits]
    # A decimal takes a fill of zeros for digits only if the flag 0 asked for it.
    groups_fill = fills_with_zeros and (spec.zero or type is not Type.TEXT)
    return [digits, (_layout, (spec, groups_fill))]


def _layout(out: int, args: Sequence[int], shape: tuple[FormatSpec, bool]) -> Kernel:
    return formats.Layout(out, args, *shape)
