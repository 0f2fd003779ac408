"""Random templates must give what Python's own f-strings give, or fail where those do."""

import hashlib
import math
import random
import re
import zlib
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pytest
from dateutil.relativedelta import relativedelta

import stampmill
from stampmill.time.zones import zone_named
from twins import agreed, outcome

ZONES = [
    "America/New_York",
    "Europe/Berlin",
    "Australia/Lord_Howe",
    "America/Sao_Paulo",
    "Asia/Kolkata",
    "Pacific/Apia",
]
# Moments at which one of those zones changed its clocks, and some ends of months and years.
EDGES = [
    *("2024-03-10T07:00", "2024-11-03T06:00", "2024-03-31T01:00", "2024-10-27T01:00", "2024-04-06T15:00"),
    *("2024-10-05T15:30", "2017-10-15T03:00", "2018-02-18T02:00", "2011-12-30T10:00", "2024-02-29T12:00"),
    *("2020-12-31T23:00", "1969-12-31T23:59", "1883-11-18T17:00", "2300-01-31T12:00"),
]
# %s and %:z are left out: Python takes the machine's zone for the one, and has the other only from 3.12.
DATE_DIRECTIVES = [*"YymdHIMSfpjaAbBwUWGVucxX%eFTDR", *(f"-{letter}" for letter in "dmHIMSj")]
TEXTS = ["", "a", "abc", " Straße\t", "-42", "año 数", "a-b--c", "İx", "\U0001f600", "\uff21"]
INTEGERS = [0, 1, -1, 2, 7, 12, 31, -42, 1000, 987654]
FLOATS = [0.0, -0.0, 0.5, 2.675, -12345.6789, 1e16, 1e-5, 7.0, 2.0**53]
TYPES = {
    "s": pa.string(),
    "n": pa.int64(),
    "big": pa.int64(),
    "x": pa.float64(),
    "ok": pa.bool_(),
    "amount": pa.decimal128(12, 3),
    "day": pa.date32(),
    "ts": pa.timestamp("us", "UTC"),
    "at": pa.timestamp("us", "UTC"),
    "user": pa.struct({"id": pa.int64(), "geo": pa.struct({"city": pa.string(), "lat": pa.float64()})}),
    "tags": pa.list_(pa.string()),
    "sizes": pa.large_list(pa.int32()),
}
TABLES = {
    "regions": {"a": "emea", "abc": "amer", "": "none", "año 数": "apac"},
    "lags": {0: 1, 7: -3, 12: 0, -42: 9},
    "plans": {"a": {"name": "pro", "seats": 5}, "abc": {"name": "free", "seats": 1}},
    "vip": ["a", "-42", "İx"],
}
REGEXES = [
    r"[^a-z0-9]+",
    r"\w+",
    r"(?i)(\S)(ß|-)?",
    r"\b",
    r"^\s*|\s*$",
    r"(a|b)+?",
    r"-*?",
    r"(.)\1",
    r"(?<=a).",
    r"\d$",
]
VARIABLES = TABLES | {"regexes": REGEXES}
ROWS, TEMPLATES = 12, 40


def zone_info(name):
    return zone_named(name).rules


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def row(self):
        def time():
            near = self.pick([0, 0, 0, 1, -1, -7, -31]) * timedelta(days=1) + self.random.randint(-8, 8) * timedelta(
                minutes=15
            )
            fraction = timedelta(microseconds=self.pick([0, 0, 45_000, 123, 999_999]), seconds=self.pick([0, 9]))
            return datetime.fromisoformat(self.pick(EDGES)).replace(tzinfo=UTC) + near + fraction

        return {
            "s": self.pick(TEXTS),
            "n": self.pick(INTEGERS),
            "big": self.pick([2**53 + 1, -(2**63), 2**63 - 1, self.random.getrandbits(60)]),
            "x": self.pick([*FLOATS, self.random.uniform(-1000, 1000)]),
            "ok": self.pick([True, False]),
            "amount": Decimal(self.random.randint(-2000, 2_000_000) * 5).scaleb(-3),
            "day": time().date(),
            "ts": time(),
            "at": time(),
            "user": {"id": self.pick(INTEGERS), "geo": {"city": self.pick(TEXTS), "lat": self.pick(FLOATS)}},
            "tags": self.random.sample([*TEXTS, 'q"\\'], self.pick([0, 2, 3, 3, 4, 4, 4])),
            "sizes": self.random.sample(INTEGERS, self.pick([1, 3, 3])),
        }

    def _one(self, depth, leaves, branches):
        """Each <kind> in a form stands for a random expression of that kind."""
        form = self.pick(branches if depth and self.random.random() < 0.8 else leaves)
        pieces = re.split(r"<<([a-z]+)>>", form)
        pieces[1::2] = [getattr(self, kind)(max(depth - 1, 0)) for kind in pieces[1::2]]
        return "".join(pieces)

    def integer(self, depth):
        field = self.pick(["year", "month", "day", "hour", "minute", "second", "microsecond"])
        branches = [
            f"(<<integer>> {self.pick(['+', '-', '//', '%'])} <<integer>>)",
            "(<<integer>> * n)",
            "(-<<integer>>)",
            f"<<time>>.{field}",
            f"<<date>>.{self.pick(['day', 'weekday()', 'isoweekday()'])}",
            "int(<<time>>.timestamp())",
            "(<<integer>> or <<integer>>)",
            "(<<integer>> + <<condition>>)",
            "(<<integer>> if <<condition>> else <<integer>>)",
            f"(<<integer>> {self.pick(['& n', '| n', '^ n', '>> 3', '<< 2'])})",
            "((n % 9) ** (<<integer>> % 5))",
            f"{self.pick(['abs', 'round', 'math.floor', 'math.ceil'])}(<<integer>> % 1000 - 500)",
            f"{self.pick(['round', 'math.floor', 'math.ceil'])}(<<float>> % 1000 - 500)",
            f"round(<<integer>>, {self.pick([-2, 0, 1])})",
            f"{self.pick(['min', 'max'])}(<<integer>>, <<integer>>, 3)",
            f"len(<<{self.pick(['text', 'texts'])}>>)",
            f"<<text>>.{self.pick(['find', 'rfind', 'count'])}({self.pick(['a', '-', ''])!r})",
            "zlib.crc32(<<text>>.encode())",
            "(int(hashlib.md5(<<text>>.encode()).hexdigest(), 16) % (n or 5))",
            "int(hashlib.sha1(<<text>>.encode()).hexdigest()[:7], 16)",
            "lags.get(<<integer>>, 4)",
            "plans.get(<<text>>, plans['a'])['seats']",
            "sizes[<<integer>> % len(sizes)]",
            "(<<time>> - <<time>>).days",
            "(<<date>> - date(2024, 1, 1)).days",
            f"<<date>>.{self.pick(['isocalendar()[0]', 'isocalendar().week', 'timetuple().tm_yday'])}",
        ]
        return self._one(depth, ["n", "user['id']", "sizes[-1]", f"({self.pick(INTEGERS)})", "int(amount)"], branches)

    def float(self, depth):
        branches = [
            f"(<<float>> {self.pick('+-*/')} <<{self.pick(['float', 'integer'])}>>)",
            "(<<integer>> / <<integer>>)",
            "(big / <<integer>>)",
            "(-<<float>>)",
            "<<time>>.timestamp()",
            "float(<<integer>>)",
            "(<<float>> if <<condition>> else <<integer>>)",
            f"round(<<float>>, {self.pick([0, 1, 2, -1, 'n % 3'])})",
            "abs(<<float>>)",
            "(<<time>> - <<time>>).total_seconds()",
        ]
        return self._one(depth, ["x", "user['geo']['lat']", f"({self.pick(FLOATS)})", "float(amount)"], branches)

    def decimal(self, depth):
        return self._one(depth, ["amount"], [f"(<<decimal>> {self.pick('+-*')} n)", "(-amount)", "(amount + amount)"])

    def text(self, depth):
        start, end = (self.pick(["", "1", "-2", "3", "-9", "n"]) for _ in range(2))
        branches = [
            f"<<text>>.{self.pick(['upper', 'lower', 'strip', 'lstrip', 'rstrip'])}()",
            "<<text>>.strip('a-')",
            f"<<text>>.replace({self.pick(['-', 'a', '', '--'])!r}, <<text>>)",
            f"<<text>>.zfill({self.pick([0, 5, -1])})",
            f"<<text>>[{start}:{end}]",
            f"<<text>>[{self.pick([0, -1, 2])}]",
            "(<<text>> + <<text>>)",
            f"(<<text>> {self.pick(['or', 'and'])} <<text>>)",
            f"str(<<{self.pick(['integer', 'float', 'time', 'date', 'condition'])}>>)",
            f"<<time>>.strftime({self.pattern()!r})",
            f"<<time>>.isoformat('_', {self.pick(['auto', 'hours', 'minutes', 'milliseconds', 'microseconds'])!r})",
            "<<date>>.isoformat()",
            f"<<text>>.{self.pick(['title', 'capitalize', 'casefold'])}()",
            f"<<text>>.{self.pick(['removeprefix', 'removesuffix'])}({self.pick(['a', '', 'c', '数'])!r})",
            f"<<text>>.{self.pick(['ljust', 'rjust'])}(6, '.')",
            f"<<text>>.{self.pick(['partition', 'rpartition'])}({self.pick(['-', '--', 'ñ'])!r})[n % 3]",
            f"<<text>>[{start}:{end}:{self.pick([-1, 2, -2])}]",
            f"<<texts>>[{self.pick([0, -1, 0, -1, 1, 'n % 2'])}]",
            "'+'.join(<<texts>>)",
            f"quote(<<text>>{self.pick(['', ', safe=str(1)'])})",
            f"hashlib.{self.pick(['md5', 'sha1', 'sha256'])}(<<text>>.encode()).hexdigest()",
            f"re.sub({self.regex()}, {self.pick(['-', '', '<é>'])!r}, <<text>>, count={self.pick([0, 0, 1, 2])})",
            f"re.search({self.regex()}, <<text>> + ' aa1').group(0)",
            "regions.get(<<text>>, 'other')",
            "['x', 'y', 'z'][<<integer>> % 3]",
            "min(<<text>>, <<text>>)",
        ]
        # Alone, the name s could be read as a number where Python fails.
        return self._one(depth, ["str(s)", "str(user['geo']['city'])", repr(self.pick(TEXTS[:3]))], branches).join(
            ("str(", ")")
        )

    def regex(self):
        """Python 3.11 takes no backslash in an f-string, so the regexes are variables."""
        return f"regexes[{self.random.randrange(len(REGEXES))}]"

    def texts(self, depth):
        start, end = (self.pick(["", "", "1", "-2", "n"]) for _ in range(2))
        split = f"{self.pick(['split', 'rsplit'])}({self.pick(['-', '--', None])!r}, {self.pick([-1, -1, 0, 1, 2, 9])})"
        branches = [f"<<text>>.{split}", f"<<texts>>[{start}:{end}:{self.pick(['', -1, 2])}]", "[<<text>>, <<text>>]"]
        return self._one(depth, ["tags", "tags", "vip"], branches)

    def condition(self, depth):
        test = self.pick(["==", "!=", "<", "<=", ">", ">="])
        branches = [
            f"( <<integer>> {test} <<integer>> )",
            f"( <<{self.pick(['float', 'decimal'])}>> {test} <<{self.pick(['float', 'integer'])}>> )",
            f"( big {test} {self.pick(['float(big)', 'x'])} )",
            f"( <<text>> {test} <<text>> )",
            "( 0 <= <<integer>> < 20 )",
            "( <<text>> == n )",
            f"( <<time>> {test} <<time>> )",
            f"( <<date>> {test} <<date>> )",
            f"( <<text>> {self.pick(['in', 'not in'])} {self.pick(['<<text>>', '<<texts>>', 'regions', 'user'])} )",
            f"( <<integer>> in {self.pick(['(1, 7, 12)', 'lags', 'sizes', '[n, 2.0]'])} )",
            f"(re.{self.pick(['search', 'match', 'fullmatch'])}({self.regex()}, <<text>>) is None)",
            f"<<text>>.{self.pick(['isdigit', 'isalpha', 'isalnum'])}()",
            "(not <<texts>>)",
            f"(not <<{self.pick(['integer', 'float', 'text', 'decimal', 'time'])}>>)",
            f"(<<condition>> {self.pick(['or', 'and'])} <<condition>>)",
        ]
        return self._one(depth, ["ok", "(s is None)"], branches)

    def _keywords(self, choices):
        names = self.random.sample(sorted(choices), self.random.randint(1, min(3, len(choices))))
        return ", ".join(f"{name}={self.pick(choices[name])}" for name in names)

    def _changes(self, is_date):
        counts = [0, 1, -1, 1, 2, -13, "n % 50"]
        fields = {"year": [2024, 2023], "month": [2, 3, 11, "n"], "day": [1, 3, 10, 31]}
        plain = {"days": counts, "weeks": counts}
        if not is_date:
            fields |= {"hour": [0, 1, 2, "n"], "minute": [0, 30], "second": [59], "microsecond": [0, 7007]}
            plain |= {"hours": counts, "minutes": [30, -15], "seconds": counts}
        relative = plain | fields | {"years": counts, "months": counts, "month": [2, 3, 11, 0]}
        sign = self.pick("+-")
        return [
            f" {sign} timedelta({self._keywords(plain if is_date else plain | {'milliseconds': counts})})",
            f" {sign} relativedelta({self._keywords(relative)})",
            f".replace({self._keywords(fields)})",
        ]

    def time(self, depth):
        zone = self.pick(["timezone.utc", *(f"ZoneInfo({name!r})" for name in ZONES[:3])])
        branches = [
            *(f"(<<time>>{change})" for change in self._changes(is_date=False) * 2),
            "(timedelta(1) + <<time>>)",
            f"<<time>>.astimezone({zone})",
            f"<<time>>.replace(tzinfo={zone})",
            "(<<time>> if <<condition>> else <<time>>)",
            "max(<<time>>, <<time>>)",
            f"datetime(2024, {self.pick(['3, 10, 2', '11, 3, 1', '2, n'])}, 30, tzinfo={zone})",
            f"datetime.fromtimestamp({self.pick(['n', 'x % 1e9', '-2.0000005', '<<time>>.timestamp()'])}, {zone})",
            "datetime.fromisoformat(<<time>>.isoformat())",
        ]
        return self._one(depth, ["at", "at", "ts"], branches)

    def date(self, depth):
        parsed = ["date.fromisoformat(str(<<date>>))", "datetime.strptime(str(<<date>>), '%Y-%m-%d').date()"]
        branches = ["<<time>>.date()", *parsed, *(f"(<<date>>{change})" for change in self._changes(is_date=True))]
        return self._one(depth, ["day", "at.date()"], branches)

    def pattern(self, more=("z", "Z")):
        directives = self.random.sample([*DATE_DIRECTIVES, *more * 4], self.random.randint(1, 4))
        return "".join(f"%{each}{self.pick(['', '-', ' ', '/é'])}" for each in directives) + "%d"

    def spec(self, types):
        def maybe(*choices):
            return self.pick(choices) if self.random.random() < 0.35 else ""

        padding, width = maybe("<", ">", "^", "*^", "0>", "·<"), maybe("1", "8", "13")
        if types == "s":
            return padding + width + maybe(".2") + maybe("s")
        type = self.pick([*types, ""])
        precision = maybe(".0", ".2", ".7") if type and type in "eEfFgG%" else ""
        grouping = maybe(",") if type not in ("b", "o", "x", "X") else maybe("_")
        flags = maybe("+", "-", " ") + ("" if padding else maybe("0"))
        return (padding or maybe("=")) + flags + width + grouping + precision + type

    def placeholder(self):
        kind = self.pick(["time", "text", "integer"] * 3 + ["date", "float", "decimal", "condition", "condition"])
        expression = getattr(self, kind)(self.random.randint(0, 3))
        if kind in ("time", "date"):
            spec = self.pick(["", self.pattern() if kind == "time" else self.pattern(())])
        else:
            spec = self.spec({"text": "s", "integer": "ddboxXef%", "condition": "d"}.get(kind, "eEfFgG%"))
        return f"{{{expression}:{spec}}}"


def by_python(template, row, zone):
    names = row | {name: row[name].astimezone(zone) for name in ("at", "ts")}
    names |= {"timedelta": timedelta, "relativedelta": relativedelta, "timezone": timezone, "ZoneInfo": zone_info}
    names |= {
        "hashlib": hashlib,
        "zlib": zlib,
        "re": re,
        "math": math,
        "quote": quote,
        "date": date,
        "datetime": datetime,
    }
    names |= VARIABLES
    try:
        return eval(f'f"""{template}"""', names)
    except (ArithmeticError, ValueError, IndexError, AttributeError):
        return "fails"


def text_or_failure(work):
    result = outcome(work)
    return "fails" if isinstance(result, tuple) else result


@pytest.mark.parametrize("seed", range(24))
def test_the_same_text_as_an_f_string(seed):
    maker, compared = Maker(seed), []
    for _ in range(TEMPLATES):
        template, tz = f"{{{{{maker.placeholder()}}}}}/", maker.pick([*ZONES[:3], *ZONES, "-03:30"])
        zone = zone_info(tz) or timezone(-timedelta(hours=3.5))
        rows = [maker.row() for _ in range(ROWS)]
        expected = [by_python(template, row, zone) for row in rows]
        table = pa.Table.from_pylist(rows, pa.schema(TYPES))
        variables = {name: value for name, value in rows[0].items() if name != "at"} | VARIABLES

        def from_columns(engine, template=template, tz=tz, table=table):
            compiled = outcome(
                lambda: stampmill.compile(template, "python", tz, VARIABLES, escape="none", engine=engine)
            )
            if isinstance(compiled, tuple):
                return ["fails"] * ROWS
            return [
                text_or_failure(lambda row=row: compiled.expand(table[row : row + 1], "at")[0].as_py())
                for row in range(ROWS)
            ]

        def from_variables(template=template, tz=tz, variables=variables, at=rows[0]["at"]):
            return stampmill.compile(template, "python", tz, variables, escape="none").render(at=at)

        assert agreed(from_columns) == expected, (template, tz)
        assert text_or_failure(from_variables) == expected[0], (template, tz)
        compared += expected
    assert compared.count("fails") < len(compared) / 4
