"""Seeded random trees over every op that an engine sees, and records for them."""

import json
import random

import pyarrow as pa

from stampmill.compiler import build, dates, texts
from stampmill.errors import DataError
from stampmill.ops import numbers
from stampmill.ops.format_spec import FormatSpec
from stampmill.ops.matching import MatchLayout, MatchStep
from stampmill.ops.strings import CASES
from stampmill.ops.table import Op
from stampmill.ops.text import Constraint, Escapes
from stampmill.ops.values import Constants, Function, Type
from stampmill.time.patterns import JAVA, STRFTIME
from stampmill.time.patterns.fields import WALL_VALUES
from stampmill.time.zones import NAIVE, zone_named

SEEDS = range(400)
TIMES = [
    "2024-03-10 02:30",
    "2024-11-03T01:30:00.50071",
    "1969-12-31T23:59:59-00:44:30",
    "9999-12-31",
    "2024-01-31",
    "x",
]
YEAR, MONTH = (
    MatchStep("number", 0, least=4, most=4, low=1, high=9999),
    MatchStep("number", 1, least=2, most=2, low=1, high=12),
)
LAYOUT = MatchLayout((YEAR, MatchStep("literal", text=b"-"), MONTH, MatchStep("run", 8, bytes(range(256)), 0)), 1, 9)
ZONES = [NAIVE, *map(zone_named, ["UTC", "+05:30", "America/New_York", "Australia/Lord_Howe"])]
PATTERNS = [JAVA.parse("yyyy-MM-dd HH:mm"), JAVA.parse("E w X"), STRFTIME.parse("%G-W%V %e %s")]
TEXTS = ["", "a", "ab", " a b ", "é数\U0001f600", "\uffee", "0", "-7", "+12", "007", "1.5", "x" * 40, "a..b/..", "[1]"]
TEXTS += [str(2**63 - 1), str(-(2**63)), str(2**63), "0" * 30 + "1"]
BITWISE = ["and", "or", "xor", "shift_left", "shift_right", "power"]
SPECS = ["", "+012,", ".2f", "*^9.3g"]
INTEGERS = [0, 1, -1, 2, 3, -5, 10, 9999, 10**8, 2**31, -(2**63), 2**63 - 1]


def loosely(text):
    try:
        return json.loads(text, parse_int=lambda digits: int(digits) % 1000)
    except ValueError:
        return None if text == "a" else text


def upper_unless_ab(text):
    if text == "ab":
        raise DataError("not ab")
    return text.upper()


LOOSELY = Function("loosely", loosely, Type.ANY, gives_null=True)
UPPER = Function("upper", upper_unless_ab, Type.TEXT)
SHOWN = [
    Function("shown", lambda *values: repr(values), Type.TEXT, takes_null=null, takes_missing=missing)
    for null, missing in ((False, False), (True, False), (True, True))
]


class Trees:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.index = None

    def of(self, type, depth):
        pick = self.random.choice
        if depth == 0:
            return self.leaf(type)

        def sub(type):
            return self.of(type, self.random.randrange(depth))

        def text():
            return sub(Type.TEXT)

        def integer():
            return sub(Type.INT)

        def instant():
            return sub(Type.INSTANT)

        def zone():
            return self.leaf(Type.ZONE)

        def same_types():
            type = pick([Type.TEXT, Type.INT, Type.DOUBLE, Type.BOOL])
            return sub(type), sub(type)

        ways = {
            Type.TEXT: [
                lambda: build.concat([text(), "/", text()]),
                lambda: build.substring(text(), integer(), integer()),
                lambda: build.trim(text()),
                lambda: build.select(sub(Type.BOOL), text(), build.fail("{} is refused", integer())),
                lambda: build.number(integer(), pick([0, 3, 8, 30])),
                lambda: build.printed(sub(pick([Type.DOUBLE, Type.BOOL]))),
                lambda: build.call(UPPER, text()),
                lambda: build.call(pick(SHOWN), sub(Type.ANY), sub(pick([Type.TEXT, Type.BOOL, Type.DOUBLE]))),
                lambda: self.range(depth),
                lambda: build.escape(text(), Escapes.of("test", {"a": "%61", " ": ""})),
                lambda: texts.in_case(text(), pick(list(CASES))),
                lambda: texts.strip(text(), text(), pick(["both", "left", "right"])),
                lambda: texts.replace(text(), text(), text()),
                lambda: texts.split_part(text(), pick([".", None]), pick([0, -1, integer()])),
                lambda: texts.pad(text(), build.arith("rem", integer(), build.const(50)), pick("0é "), pick("<>^=")),
                lambda: texts.formatted(sub(pick([Type.INT, Type.DOUBLE])), FormatSpec.parse(pick(SPECS))),
                lambda: texts.formatted_decimal(build.number(integer()), FormatSpec.parse(pick(SPECS))),
                lambda: dates.format(instant(), pick(PATTERNS), zone()),
                lambda: build.make(Op.DIGEST, type, [text()], pick(["md5", "sha1", "sha256"])),
                lambda: build.make(Op.METHOD, type, [text()], pick(["title", "capitalize", "casefold"])),
                lambda: build.make(Op.PICK, type, [integer()], Constants(tuple(TEXTS))),
                lambda: build.make(Op.JSON_PART, type, [text()], pick(["quote", "unquote"])),
                lambda: build.make(Op.JSON_PART, type, [text(), integer()], "item"),
                lambda: build.make(Op.PACK, Type.TEXT, [integer()]),
                lambda: self.capture(Type.TEXT, 8, pick([text(), build.column("t")])),
            ],
            Type.INT: [
                lambda: dates.read_remainder(build.column("t")),
                lambda: build.arith(pick(list(numbers.INT_OPERATORS)), integer(), integer()),
                lambda: build.length(text()),
                lambda: build.make(Op.BITWISE, type, [integer(), integer()], pick(BITWISE)),
                lambda: build.make(Op.PARSE_RADIX, type, [text(), *pick([[], [integer()]])], pick([2, 10, 16, 36])),
                lambda: build.make(Op.CHECKSUM, type, [text()], pick(["crc32", "murmur2", "murmur3"])),
                lambda: build.make(
                    Op.LOOKUP, type, [pick([text, integer])()], Constants((*TEXTS[:9], None, *INTEGERS))
                ),
                lambda: build.make(Op.BISECT, type, [integer()], Constants(tuple(sorted(INTEGERS)))),
                lambda: build.find(text(), text(), last=pick([True, False])),
                lambda: texts.part_count(text(), text(), splitting=pick(["exact", "any_of", "merged"])),
                lambda: build.truncate(sub(Type.DOUBLE)),
                lambda: build.parse_int(text()),
                lambda: dates.epoch(instant(), zone()),
                lambda: self.capture(Type.INT, 7, pick([text(), build.column("t")])),
                lambda: dates.field(pick(list(WALL_VALUES)), instant(), zone()),
            ],
            Type.DOUBLE: [
                lambda: build.arith(pick(list(numbers.DOUBLE_OPERATORS)), sub(type), sub(type)),
                lambda: texts.parse_float(pick([text(), build.concat([build.number(integer()), ".5"])])),
            ],
            Type.BOOL: [
                lambda: build.compare(pick(list(numbers.COMPARISONS)), *same_types()),
                lambda: texts.compare(pick(["lt", "ge"]), text(), text()),
                lambda: pick([texts.starts_with, texts.ends_with])(text(), text()),
                lambda: build.negation(sub(Type.BOOL)),
                lambda: build.is_null(sub(Type.ANY), cells_too=pick([True, False])),
                lambda: build.succeeds(integer()),
                lambda: build.passes(text(), Constraint(frozenset(" "))),
                lambda: build.has_shape(text(), pick(["000", "0.0", ""])),
                lambda: build.make(Op.IS_TYPE, Type.BOOL, [sub(Type.ANY)], pick([Type.TEXT, Type.INT, Type.OBJECT])),
            ],
            Type.INSTANT: [
                lambda: dates.from_epoch(integer(), pick([(1000, 1), (1, 1000)])),
                lambda: dates.read_epoch(sub(pick([Type.TEXT, Type.DOUBLE])), pick([(1000, 1), (1, 1000)])),
                lambda: dates.parse(build.column(pick("tm")), build.const(pick(["yyyy-MM-dd", "D"])), zone()),
                *(
                    lambda unit=unit: dates.step(instant(), integer(), unit, zone())
                    for unit in ("hour", "day", "month")
                ),
                lambda: dates.resolve(dates.wall(instant(), zone()), zone(), later=pick([True, False])),
            ],
            Type.ANY: [lambda: build.box(sub(pick([Type.TEXT, Type.INT, Type.DOUBLE, Type.BOOL])))],
        }[type]
        for_any_type = [
            lambda: build.select(sub(Type.BOOL), sub(type), sub(type)),
            lambda: build.or_else(sub(type), sub(type), cells_too=True),
            lambda: sub(type) if type is Type.ANY else build.unbox(sub(Type.ANY), type),
        ]
        return pick(ways * 2 + for_any_type)()

    def capture(self, type, slot, text):
        found = build.make(Op.CAPTURE, type, [build.make(Op.MATCH, Type.OBJECT, [text], LAYOUT)], slot)
        return build.or_else(found, self.leaf(type), cells_too=False)

    def range(self, depth):
        if self.index:
            return self.leaf(Type.TEXT)

        def body(index):
            self.index = index
            text = build.concat([build.number(index), self.of(Type.TEXT, depth - 1)])
            self.index = None
            return text

        first, last = (build.arith("rem", self.of(Type.INT, 0), build.const(12)) for _ in range(2))
        return build.join_range(
            first, last, body, self.random.choice(["", ", "]), descending=self.random.random() < 0.5
        )

    def leaf(self, type):
        pick = self.random.choice
        if self.random.random() < 0.03:
            return build.null(type)
        if type is Type.TEXT:
            return pick([build.column("a"), build.column("b"), build.const(pick(TEXTS))])
        if type is Type.INT:
            cell = build.parse_int(build.column(pick("mn")))
            return pick([self.index or cell, cell, build.const(pick(INTEGERS))])
        if type is Type.DOUBLE:
            return pick([build.to_double(self.leaf(Type.INT)), build.const(pick([0.0, -0.0, 2.5, 1e300]))])
        if type is Type.BOOL:
            return build.compare("lt", self.leaf(Type.INT), self.leaf(Type.INT))
        if type is Type.INSTANT:
            return dates.read_time(build.column("t"), self.leaf(Type.ZONE))
        if type is Type.ZONE:
            return pick([*map(build.const, ZONES), build.make(Op.READ_ZONE, Type.ZONE, [build.column("t")])])
        return build.call(LOOSELY, self.leaf(Type.TEXT))

    def records(self, rows):
        def column(values, type):
            return pa.array(
                [None if self.random.random() < 0.04 else self.random.choice(values) for _ in range(rows)], type
            )

        written = {name: column(TIMES if name == "t" else TEXTS, pa.string()) for name in "abt"}
        return pa.table(written | {name: column(INTEGERS, pa.int64()) for name in "mn"})


def random_case(seed):
    """A tree that gives text, the same tree with "fails" for each row that fails, and records."""
    trees = Trees(seed)
    # Under a root of text alone, the ops of the other types would be too rare to count on.
    tree = trees.of([Type.TEXT, Type.BOOL, Type.TEXT, Type.INSTANT, Type.INT][seed % 5], 6)
    tree = dates.format(tree, PATTERNS[0], dates.IN_UTC) if tree.type is Type.INSTANT else build.printed(tree)
    caught = build.select(build.succeeds(tree), tree, build.const("fails"))
    return tree, caught, trees.records(300 if seed % 10 == 0 else 25)
