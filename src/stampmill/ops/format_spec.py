"""Python's format-spec language, as in `{id:09d}` and `{price:>10,.2f}`."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext

from stampmill import limits
from stampmill.errors import DataError, LimitError, Span, TemplateError, shown
from stampmill.frozen import frozen

INTEGER_TYPES, FLOAT_TYPES = frozenset("dboxX"), frozenset("eEfFgG%")
_DECIMAL = re.compile(r"[+-]?[0-9]{1,1000}(?:\.[0-9]{1,1000})?(?:[eE][+-]?[0-9]{1,3})?")
_SPEC = re.compile(
    r"""(?:(?P<fill>.)?(?P<align>[<>=^]))? (?P<sign>[-+ ])? (?P<z>z)? (?P<alternate>\#)? (?P<zero>0)?
    (?P<width>[0-9]+)? (?P<grouping>[,_])? (?:\.(?P<precision>[0-9]+))? (?P<type>[bcdeEfFgGnosxX%])?""",
    re.VERBOSE | re.DOTALL,
)


@frozen(slots=True)
class FormatSpec:
    """A spec's parts as they were written. A part that was left out is empty, false, 0 or None."""

    fill: str = ""
    align: str = ""
    sign: str = ""
    drops_negative_zero: bool = False  # z
    alternate: bool = False  # the flag #
    zero: bool = False
    width: int = 0
    grouping: str = ""
    precision: int | None = None
    type: str = ""

    @staticmethod
    def is_spec(text: str) -> bool:
        return _SPEC.fullmatch(text) is not None

    @classmethod
    def parse(cls, text: str, span: Span | None = None) -> FormatSpec:
        found = _SPEC.fullmatch(text)
        if found is None:
            hint = "a spec is [[fill]align][sign][z][#][0][width][,][.precision][type], such as 05d, >10 or ,.2f"
            raise TemplateError(f"{shown(text)} is not a format spec", span, hint=hint)
        part = found.groupdict("")
        if part["type"] in ("c", "n"):
            hint = "the types are s, d, b, o, x, X, e, E, f, F, g, G and %"
            raise TemplateError(f"the format type {part['type']!r} is not supported", span, hint=hint)
        width = _limited("width", part["width"], span)
        precision = _limited("precision", part["precision"], span) if part["precision"] else None
        flags = bool(part["z"]), bool(part["alternate"]), bool(part["zero"])
        return cls(part["fill"], part["align"], part["sign"], *flags, width, part["grouping"], precision, part["type"])

    def __str__(self) -> str:
        flags = "z" * self.drops_negative_zero + "#" * self.alternate + "0" * self.zero
        precision = "" if self.precision is None else f".{self.precision}"
        return f"{self.fill}{self.align}{self.sign}{flags}{self.width or ''}{self.grouping}{precision}{self.type}"

    @property
    def fill_character(self) -> str:
        return self.fill or ("0" if self.zero else " ")

    @property
    def number_align(self) -> str:
        return self.align or ("=" if self.zero else ">")

    def apply(self, value: str | float) -> str:
        return format(value, str(self))

    def apply_to_decimal(self, exact: str) -> str:
        if self.alternate or self.grouping == "_":
            raise ValueError("only some versions of Python take # or _ for a decimal")
        if not _DECIMAL.fullmatch(exact):
            raise DataError(f"{shown(exact)} is not a decimal number")
        with localcontext(Context(rounding=ROUND_HALF_EVEN)):  # the caller's own context may round otherwise
            # F is f for a finite number, and some versions of Python overlook the flag z under F.
            return format(Decimal(exact), str(self)[:-1] + "f" if self.type == "F" else str(self))


def _limited(name: str, digits: str, span: Span | None) -> int:
    digits = digits.lstrip("0") or "0"
    if len(digits) > len(str(limits.SPEC_WIDTH)) or int(digits) > limits.SPEC_WIDTH:
        raise LimitError(f"the format spec's {name} is more than the limit of {limits.SPEC_WIDTH:,}", span)
    return int(digits)
