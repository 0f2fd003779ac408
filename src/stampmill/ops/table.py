"""Every op, with its traits. A pass asks an op for a trait, and keeps no list of ops of its own."""

from __future__ import annotations

from enum import Enum, Flag, auto


class Trait(Flag):
    UNBOUND = auto()  # binding or lowering replaces it, so no engine sees it
    BUILT_IN = auto()  # each engine runs it itself, so it has no entry in `semantics`
    STRICT = auto()  # a null or a failure among its arguments is its result
    COSTLY = auto()  # it skips the rows whose branch does not need it
    DECLINES = auto()  # its kernel leaves rare rows to its semantics in Python
    MAKES_TEXT = auto()  # its result counts toward `limits.WORKING_BYTES`
    READS_RECORD = auto()  # it stands for cells; its arguments are used only when a column is absent
    VOUCHED = auto()  # no record's text shows in its result, or a dialect has made that text safe
    SHOWS_ARGUMENTS = auto()  # its arguments appear in its text, in order
    CONVERTS = auto()  # it gives its one argument in another form
    STEPS = auto()  # it moves an instant by its second argument
    KEEPS_PACE = auto()  # it neither rounds a time nor chooses by it

    __hash__ = object.__hash__


_T = Trait
_STEP = _T.STRICT | _T.STEPS | _T.KEEPS_PACE
_REWRITE = _T.STRICT | _T.DECLINES | _T.MAKES_TEXT
_WRAPPER = _T.SHOWS_ARGUMENTS | _T.CONVERTS | _T.KEEPS_PACE


class Op(Enum):
    """Each row is an op's name and traits. The comment gives its arguments, and after a semicolon its attribute."""

    # Leaves
    CONST = "const", _T.BUILT_IN | _T.KEEPS_PACE  # ; the value
    INPUT = "input", _T.BUILT_IN  # ; an Input
    COLUMN = "column", _T.UNBOUND | _T.READS_RECORD | _T.KEEPS_PACE  # a default, if any; a ColumnName
    LATE = "late", _T.UNBOUND | _T.READS_RECORD | _T.KEEPS_PACE  # the columns it reads; a Late
    BY_TYPES = "by_types", _T.UNBOUND | _T.CONVERTS | _T.KEEPS_PACE  # a draft, its columns, other trees; a Late
    AT = "at", _T.UNBOUND | _T.KEEPS_PACE
    NEIGHBOUR = "neighbour", _T.UNBOUND  # ; a key of `dates.NEIGHBOURS`
    REMAINDER = "remainder", _T.UNBOUND | _T.KEEPS_PACE  # at
    ZONE = "zone", _T.UNBOUND | _T.KEEPS_PACE  # the zone to take if the caller names none, unless it is that of `at`
    NOW = "now", _T.UNBOUND
    INDEX = "index", _T.UNBOUND

    # Marks for the guard
    GUARDED = "guarded", _T.UNBOUND | _WRAPPER  # text; a Language
    TRUSTED = "trusted", _T.UNBOUND | _T.VOUCHED | _WRAPPER  # text
    SPACED = "spaced", _T.UNBOUND | _WRAPPER  # text; whether it shows a time

    # Choices, nulls and failures
    SELECT = "select", _T(0)  # condition, chosen, other
    NOT = "not", _T.STRICT  # condition
    IS_NULL = "is_null", _T(0)  # value; whether a null cell counts
    SUCCEEDS = "succeeds", _T(0)  # value
    FAIL = "fail", _T.COSTLY | _T.VOUCHED  # the values to quote; a Complaint
    CALL = "call", _T.COSTLY | _T.MAKES_TEXT  # the function's arguments; a Function
    JOIN_RANGE = "join_range", _T.BUILT_IN | _T.COSTLY | _T.MAKES_TEXT  # first, last, index, body; a Range

    # Values whose type varies by row
    BOX = "box", _T.STRICT | _T.CONVERTS  # value; its Type
    UNBOX = "unbox", _T.STRICT | _T.CONVERTS  # value; the Type wanted
    IS_TYPE = "is_type", _T.STRICT  # value; a Type

    # Numbers
    ARITH = "arith", _T.STRICT  # left, right; the operator's name
    BITWISE = "bitwise", _T.STRICT  # left, right; the operator's name
    COMPARE = "compare", _T.STRICT  # left, right; the comparison's name
    TO_DOUBLE = "to_double", _T.STRICT | _T.CONVERTS  # integer
    TRUNCATE = "truncate", _T.STRICT  # double
    PARSE_INT = "parse_int", _T.STRICT | _T.CONVERTS  # text
    PARSE_RADIX = "parse_radix", _T.STRICT | _T.DECLINES  # text, and perhaps a modulus; the base
    NUMBER = "number", _T.STRICT | _WRAPPER  # integer; the width
    PARSE_FLOAT = "parse_float", _T.STRICT | _T.DECLINES | _T.CONVERTS  # text
    FLOAT_TEXT = "float_text", _T.STRICT | _T.MAKES_TEXT | _T.CONVERTS  # double; whether Java's way, or Python's
    FORMAT_NUMBER = "format_number", _T.STRICT | _T.MAKES_TEXT | _T.CONVERTS  # integer or double; a FormatSpec
    FORMAT_DECIMAL = "format_decimal", _REWRITE | _T.CONVERTS  # a decimal's text; a FormatSpec

    # Text
    CONCAT = "concat", _T.STRICT | _T.MAKES_TEXT | _T.SHOWS_ARGUMENTS | _T.KEEPS_PACE  # texts
    SLICE = "slice", _T.STRICT  # text, start, end
    TRIM = "trim", _T.STRICT | _WRAPPER  # text
    LENGTH = "length", _T.STRICT  # text
    FIND = "find", _T.STRICT  # text, part; whether to find the last
    HAS_SHAPE = "has_shape", _T.STRICT  # text; the shape
    PASSES = "passes", _T.STRICT  # text; a Constraint
    ESCAPE = "escape", _T.STRICT | _T.MAKES_TEXT | _T.CONVERTS  # text; Escapes
    CASE = "case", _REWRITE  # text; a Case
    METHOD = "method", _REWRITE  # text; the name of a method of `str` that takes no argument
    STRIP = "strip", _T.STRICT | _T.DECLINES  # text, characters; Sides
    REPLACE = "replace", _REWRITE  # text, old, new
    SPLIT_PART = "split_part", _T.STRICT | _T.DECLINES  # text, separator, index; a Splitting
    PART_COUNT = "part_count", _T.STRICT | _T.DECLINES  # text, separator; a Splitting
    PAD = "pad", _T.STRICT | _T.MAKES_TEXT  # text, width; the fill and an Align
    HAS_AFFIX = "has_affix", _T.STRICT  # text, part; whether to look at the end
    TEXT_ORDER = "text_order", _T.STRICT  # left, right; it gives -1, 0 or 1, by code point
    MATCH = "match", _T.STRICT  # text; a Layout. It gives an object that only CAPTURE reads, or null
    CAPTURE = "capture", _T.STRICT  # a match; the number of a slot
    PACK = "pack", _T.STRICT  # integer; it gives 16 letters, which are quicker than digits to write and to read

    # Hashes, tables and JSON
    DIGEST = "digest", _T.STRICT | _T.MAKES_TEXT | _T.VOUCHED  # text; the algorithm
    CHECKSUM = "checksum", _T.STRICT  # text, or for murmur3 an integer too; the algorithm
    LOOKUP = "lookup", _T.STRICT  # text or integer; Constants. It gives the position, or -1
    PICK = "pick", _T.STRICT  # position; Constants
    BISECT = "bisect", _T.STRICT  # integer; sorted Constants
    JSON_PART = "json_part", _T.STRICT | _T.DECLINES  # text, and perhaps a key; a JsonAction

    # Dates
    INSTANT = "instant", _T.STRICT | _T.KEEPS_PACE  # count; its unit, as a fraction of milliseconds
    EPOCH = "epoch", _T.STRICT | _T.KEEPS_PACE  # instant, zone
    WALL = "wall", _T.STRICT | _T.KEEPS_PACE  # instant, zone
    FIELD = "field", _T.STRICT | _T.KEEPS_PACE  # wall time; a FieldKind
    RESOLVE = "resolve", _T.STRICT | _T.KEEPS_PACE  # wall time, zone; whether a repeated time is the later
    SHIFT = "shift", _STEP  # instant, count; the milliseconds in one
    ADD_DAYS = "add_days", _STEP  # instant, count, zone
    ADD_MONTHS = "add_months", _STEP  # instant, count, zone
    FORMAT = "format", _T.STRICT | _T.MAKES_TEXT | _T.VOUCHED | _T.KEEPS_PACE  # instant, zone; a Pattern
    TABULATED = "tabulated", _T.BUILT_IN  # wall time; a Program of it, and whether by day. See engine/periods.py
    READ_TIME = "read_time", _T.STRICT  # text, zone; an AtFormat, or None for ISO 8601
    READ_ZONE = "read_zone", _T.STRICT  # text; the same
    READ_REMAINDER = "read_remainder", _T.STRICT  # text; the same
    READ_EPOCH = "read_epoch", _T.STRICT | _T.DECLINES  # a double or text; its unit, as for INSTANT
    PARSE_TIME = "parse_time", _T.STRICT  # text, zone, and the present if a year may be short; a Pattern

    def __init__(self, label: str, traits: Trait) -> None:
        self.label = label
        self._traits = frozenset(traits)  # a Flag's own test is Python code, and passes ask of every node

    __hash__ = object.__hash__

    def __str__(self) -> str:
        return self.label

    def has(self, trait: Trait) -> bool:
        return trait in self._traits
