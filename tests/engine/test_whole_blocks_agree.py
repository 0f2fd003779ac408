"""Some kernels take a whole block one quick way if all its rows are usual. These blocks lie on each side of that."""

import random
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import stampmill
from stampmill.compiler import build, dates, texts
from stampmill.time.zones import zone_named
from twins import agreed, from_tree, listed

ROWS = 300  # a whole block, and a part of one


def expanded(text, table, **options):
    def work(engine):
        return listed(stampmill.compile(text, engine=engine, **options).expand(table, at=at, on_error="null"))

    at = "ts" if "ts" in table.column_names else None
    return agreed(work)


def words(alphabet, longest, seed=1):
    generator = random.Random(seed)
    return ["".join(generator.choices(alphabet, k=generator.randint(0, longest))) for _ in range(ROWS)]


@pytest.mark.parametrize(
    ("alphabet", "longest"), [("ab_ ", 16), ("aB_ \t", 34), ("ab_", 80), ("aÉ_ \xa0\u2003€", 14), ("ab_ ", 300)]
)
@pytest.mark.parametrize(
    "code",
    [
        "x.strip()",
        "x.lstrip('a ')",
        "x.rstrip('b_€')",
        "x.strip().lower()",
        "x[1:].upper()",
        "x[-3:]",
        "x[2:20]",
        "x.replace('a', '')",
        "x.replace('aa', 'bab')",
        "x.replace('ab_ab_ab', 'É')",
        "x.replace('_', '0123456789abcdef0123456789abcdef')",
        "x.replace('É_', 'e').upper()",
        "x.replace('_', '-')",
        "x.strip().replace('a', '_')",
        "x.replace('zz', '')",
        "x[:3]",
        "x[7:9]",
        "x.zfill(12)",
        "x.ljust(16, '_')",
        "x == 'a'",
        "x != x[:17]",
        "x.startswith('ab')",
        "x.endswith(x[-17:] if len(x) % 2 else x[:2])",
    ],
)
def test_texts(code, alphabet, longest):
    column = words(alphabet, longest)
    expected = [f"<{eval(code, {'x': x})}>" for x in column]
    assert expanded(f"<{{{code}}}>", pa.table({"x": column}), escape="none") == expected


@pytest.mark.parametrize("padding", [1, 7, 8, 9, 40])
@pytest.mark.parametrize("code", ["x.strip()", "x.lstrip()", "x.rstrip()"])
def test_padded_texts(code, padding):
    sides = zip(words(" ", padding, 2), words("aé b", 30), words(" \t", padding, 3), strict=True)
    column = [f"{left}a{middle}{right}" for left, middle, right in sides]
    expected = [f"<{eval(code, {'x': x})}>" for x in column]
    assert expanded(f"<{{{code}}}>", pa.table({"x": column}), escape="none") == expected


@pytest.mark.parametrize("alphabet", ["aÉéяЖ東ßẖ_", "aẞ", "aΣ\u03c3 ", "a\u0131\u017f", "a𐐀𐐨😀", "+-1"])
@pytest.mark.parametrize("code", ["x.upper()", "x.lower()", "x.casefold()", "x[1:].upper()", "x.zfill(5)"])
def test_characters_of_each_size(code, alphabet):
    column = words(alphabet, 9)
    expected = [f"<{eval(code, {'x': x})}>" for x in column]
    assert expanded(f"<{{{code}}}>", pa.table({"x": column}), escape="none") == expected


@pytest.mark.parametrize("operator", ["==", "!=", "<", "<=", ">", ">="])
@pytest.mark.parametrize("values", [[-1, 0, 2**62], [-0.0, 0.0, 1.5, float("inf")], [7]])
def test_choices_by_a_comparison(operator, values):
    left, right = (random.Random(seed).choices(values, k=ROWS) for seed in (1, 2))
    code = f"'yes' if not x {operator} y - y + y else str(y)"  # infinity less itself is NaN
    expected = [eval(code, {"x": x, "y": y}) for x, y in zip(left, right, strict=True)]
    assert expanded(f"{{{code}}}", pa.table({"x": left, "y": right}), escape="none") == expected


@pytest.mark.parametrize("form", ["dictionary", "view", "plain"])
@pytest.mark.parametrize(("longest", "null_row"), [(12, None), (40, None), (40, 2), (40, 260)])
def test_each_form_of_a_column_of_text(form, longest, null_row):
    column = [None if row == null_row else word for row, word in enumerate(words("abé", longest))]
    array = pa.array(column, pa.string_view() if form == "view" else pa.string())
    array = array.dictionary_encode() if form == "dictionary" else array
    expected = [None if word is None else f"<{word}>" for word in column]
    for start in (0, 3):
        assert expanded("<{x}>", pa.table({"x": array[start:]}), escape="none") == expected[start:]


@pytest.mark.parametrize("longest", [10, 33])
@pytest.mark.parametrize("index", [0, 1, 3, -1, -2])
def test_parts(index, longest):
    column = words("aé_", longest)
    part = texts.split_part(build.column("x"), build.const("_"), build.const(index))
    tree = build.select(build.succeeds(part), part, build.const("none"))
    expected = [(x.split("_")[index:] or ["none"])[0] if -index <= x.count("_") + 1 else "none" for x in column]
    assert agreed(lambda engine: listed(from_tree(tree, engine).expand(pa.table({"x": column})))) == expected


@pytest.mark.parametrize("bad", ["a/../b", "a\u2028b", "a'b", "", " a", None])
@pytest.mark.parametrize("good", ["abc", "Zürich_東京"])
@pytest.mark.parametrize("text", ["/d/{x}/p", "/d/{x[:20]}/p"])
def test_the_guard_finds_one_bad_value_anywhere_in_a_block(text, good, bad):
    for row in (0, 1, 100, 255, ROWS - 1):
        column = [good] * row + [bad] + [good] * (ROWS - 1 - row)
        [alone] = expanded(text, pa.table({"x": pa.array([bad], pa.string())}))
        fine = [f"/d/{good}/p"]
        assert expanded(text, pa.table({"x": column})) == fine * row + [alone] + fine * (ROWS - 1 - row)


def test_the_bytes_beneath_a_null_are_never_shown():
    _, offsets, text = pa.array([b"ab", b"\xff/", b"cd"] * 64).buffers()
    validity = pa.array([True, False, True] * 64).buffers()[1]
    table = pa.table({"x": pa.Array.from_buffers(pa.string(), 192, [validity, offsets, text])})
    assert listed(stampmill.compile("/d/{x.upper()}", engine="native").expand(table)) == ["/d/AB", None, "/d/CD"] * 64


@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("share", [0.004, 0.3, 1])
@pytest.mark.parametrize("longest", [8, 40, 1100])
@pytest.mark.parametrize("text", ["/d/{at:%F}", "/d/{x}/{at:%F}/{n}-{y}", "{x or n}/{y if n > 100 else 'small'}"])
def test_nulls_among_values(text, longest, share, start):
    generator = random.Random(longest)
    columns = {"x": [f"x{word}" for word in words("ab", 5)], "y": [f"y{word}" for word in words("ab", longest)]}
    columns |= {"n": range(ROWS), "ts": [datetime.fromtimestamp(9**9 * row % 2**31, UTC) for row in range(ROWS)]}
    arrays = {name: pa.array(values) for name, values in columns.items()}
    for name in ("x", "n", "ts"):
        kept = [None if generator.random() < share else row for row in range(ROWS)]
        arrays[name] = arrays[name].take(pa.array(kept, pa.int64()))
    texts = expanded(text, pa.table(arrays)[start:])
    assert None in texts or share < 0.01


def integers(bits, signed):
    generator = random.Random(bits)
    least = -(1 << bits) if signed else 0
    return [least, (1 << bits) - 1, *(generator.randrange(least, 1 << bits) for _ in range(ROWS))]


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [4, 31, 32, 53, 59, 61, 63])
@pytest.mark.parametrize("operator", ["add", "sub", "mul", "wrapping_mul", "div", "rem", "floor_div", "floor_mod"])
def test_arithmetic_with_a_constant(operator, bits, signed):
    table = pa.table({"x": list(map(str, integers(bits, signed)))})
    for constant in (1, 15, 256, 1000, 2**31 - 1, 2**62, -7):
        text = build.number(build.arith(operator, build.parse_int(build.column("x")), build.const(constant)))
        tree = build.select(build.succeeds(text), text, build.const("overflows"))
        assert len(agreed(lambda engine, tree=tree: listed(from_tree(tree, engine).expand(table)))) == len(table)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [3, 8, 12, 33, 63])
@pytest.mark.parametrize("spec", ["x", "02x", "03X", "016x", "020x", "#06x", "08b", "04o", "0=5d", "*>6x", "*^40"])
def test_integer_formats(spec, bits, signed):
    column = integers(bits, signed)
    assert expanded(f"{{x:{spec}}}", pa.table({"x": column}), escape="none") == [format(x, spec) for x in column]


@pytest.mark.parametrize("odd", [0.0, -0.0, -0.001, 0.125, 2.675, 999999.995, 1e8, 1e300, float("inf")])
@pytest.mark.parametrize("spec", [".1f", ".2f", ".7f", "08.2f"])
def test_fixed_formats(spec, odd):
    column = [odd, *(x / 1000 for x in integers(13, signed=True))]
    assert expanded(f"{{x:{spec}}}", pa.table({"x": column}), escape="none") == [format(x, spec) for x in column]


@pytest.mark.parametrize("pattern", ["%Y%m", "%F", "%F %H", "%F %H:%M"])
@pytest.mark.parametrize("step", [0.05, 7, 200])
@pytest.mark.parametrize(
    ("zone", "middle"),
    [
        ("America/New_York", "2024-11-03T06:00"),
        ("America/Sao_Paulo", "2018-02-18T02:00"),  # the clocks go back from midnight
        ("Australia/Lord_Howe", "2024-10-05T15:30"),
        ("Asia/Kolkata", "2024-01-01T18:30"),
        ("UTC", "1899-12-31T23:00"),
    ],
)
@pytest.mark.parametrize(("unit", "scale"), [("ms", 1), ("us", 1000), ("ns", 1_000_000)])
def test_events_nearly_in_order(zone, middle, step, pattern, unit, scale):
    generator, second = random.Random(1), datetime.fromisoformat(middle).replace(tzinfo=UTC).timestamp()
    counts = [int(1000 * (second + step * (row + generator.randint(-3, 3)))) for row in range(-400, 400)]
    counts[700] -= 86_400_000  # a late one
    table = pa.table({"ts": pa.array([count * scale for count in counts], pa.timestamp(unit, "UTC"))})
    assert None not in expanded(f"{{at:{pattern}}}", table, tz=zone)


def test_blocks_of_one_day_before_and_after_others():
    days = [0] * 40, [0] * 256, [0, 1, 0, 0] * 64, [0] * 512, [1] * 256, [0] * 20
    template = stampmill.compile("{at:%F}", tz="UTC", engine="native")
    for block in days * 2:
        at = pa.array([day * 86_400_000_000 for day in block], pa.timestamp("us", "UTC"))
        assert listed(template.expand(at=at)) == [f"1970-01-0{day + 1}" for day in block]


@pytest.mark.parametrize("days", [1, -1, -7, 180, 70_000])
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "America/Sao_Paulo", "Pacific/Apia"])
def test_a_constant_step_of_days_over_changes_of_the_clocks(zone, days):
    middles = ["2024-03-10T07:00", "2024-11-03T06:00", "2017-10-15T03:00", "2018-02-18T02:00", "2011-12-30T10:00"]
    starts = [int(datetime.fromisoformat(each).replace(tzinfo=UTC).timestamp()) for each in middles]
    at = pa.array([start + 1800 * half for start in starts for half in range(-60, 60)], pa.timestamp("s", "UTC"))
    tree = build.number(dates.epoch(dates.step(dates.at(), build.const(days), "day")))
    assert None not in agreed(lambda engine: listed(from_tree(tree, engine, zone_named(zone)).expand(at=at)))
