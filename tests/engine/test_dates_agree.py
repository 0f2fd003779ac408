import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stampmill
from stampmill.compiler import build, dates
from stampmill.time import civil
from stampmill.time.at_format import parse_at_format
from stampmill.time.patterns import JAVA, STRFTIME, Digits, Field, FieldKind, Names, Offset, Pad, Pattern
from stampmill.time.patterns.fields import WALL_VALUES
from stampmill.time.patterns.strftime import DIRECTIVES
from stampmill.time.transitions import transitions
from stampmill.time.zones import zone_named, zone_names
from twins import agreed, from_tree, listed

AWKWARD = ["America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "Europe/Dublin", "Asia/Gaza"]
zones = st.sampled_from([*AWKWARD, "UTC", "+05:30", "-00:44:30"]) | st.sampled_from(sorted(zone_names()))
fields = st.builds(lambda letter, count: letter * count, st.sampled_from("GyYMLdDEuwWFaHkKhmsSZ"), st.integers(1, 5))
patterns = st.lists(
    fields
    | st.sampled_from(["X", "XX", "XXX", "z", "yyyy", "MM", "dd", "HH", "mm", "ss", "'T'", "''", "年", "0" * 30]),
    max_size=12,
).flatmap(lambda items: st.sampled_from(["-", " ", ":/"]).map(lambda between: between.join(items)))
anywhere = st.integers(civil.FIRST_WALL + civil.DAY, civil.LAST_WALL - civil.DAY)
edges = st.integers(civil.FIRST_INSTANT - 5, civil.FIRST_WALL + civil.DAY) | st.integers(
    civil.LAST_WALL - civil.DAY, civil.LAST_INSTANT + 5
)


@st.composite
def zone_and_instants(draw):
    zone = draw(zones)
    changes = transitions(zone_named(zone)).instants or (0,)
    near_a_change = st.builds(
        lambda change, days, minutes: change + days * civil.DAY + minutes * civil.MINUTE,
        st.sampled_from(changes),
        st.sampled_from([0, 0, 1, -1, 31, -31]),
        st.integers(-150, 150),
    )
    return zone, draw(st.lists(anywhere | near_a_change | st.integers(-(2**42), 2**43), min_size=1, max_size=40))


def timestamps(instants, zone="UTC"):
    return pa.array(instants, pa.timestamp("ms", zone))


@settings(max_examples=300)
@given(patterns, zone_and_instants(), st.sampled_from(["", ",-7,DAYS", ",90,MINUTES", ",1,MILLISECONDS"]))
def test_patterns(pattern, case, step):
    zone, instants = case
    text = f'<@{{dateformat("{pattern}"{step})}}@>'
    agreed(lambda engine: listed(stampmill.compile(text, tz=zone, engine=engine).expand(at=timestamps(instants))))


strftime_patterns = st.lists(st.sampled_from([*DIRECTIVES, "%"]), min_size=1, max_size=12).map(
    lambda names: STRFTIME.parse("|".join(f"%{name}" for name in names))
)
# These are fields that a syntax yet to come may make.
offsets = st.builds(Offset, st.booleans(), st.integers(1, 3), *[st.sampled_from(["", "Z", "UTC"])] * 2)
numbers = [*WALL_VALUES, FieldKind.EPOCH_SECOND, FieldKind.EPOCH_MILLISECOND]
any_field = st.one_of(
    st.builds(
        Field,
        st.sampled_from(numbers),
        st.integers(1, 6),
        st.sampled_from(Pad),
        st.sampled_from([Digits.ALL, Digits.LAST]),
    ),
    st.builds(Field, st.just(FieldKind.MILLISECOND), st.integers(1, 9), style=st.just(Digits.FRACTION)),
    st.builds(Field, st.sampled_from([FieldKind.OFFSET, FieldKind.ZONE_NAME]), style=offsets),
    st.just(Field(FieldKind.QUARTER, style=Names(("I", "II", "III", "IV")))),
)
any_pattern = st.lists(any_field, min_size=1, max_size=8).map(lambda items: Pattern("made", tuple(items), JAVA))


@settings(max_examples=300)
@given(strftime_patterns | any_pattern, zone_and_instants())
def test_fields_of_any_syntax(pattern, case):
    zone, instants = case
    tree = dates.format(dates.at(), pattern)
    agreed(lambda engine: listed(from_tree(tree, engine, zone_named(zone)).expand(at=timestamps(instants))))


@given(patterns, zones, edges, st.sampled_from(["", ",-1,DAYS", ",1,DAYS"]), st.sampled_from(["UTC", None]))
def test_the_ends_of_the_calendar(pattern, zone, instant, step, own_zone):
    text = f'@{{dateformat("{pattern}"{step})}}@'
    at = timestamps([0, instant], own_zone)
    agreed(lambda engine: listed(stampmill.compile(text, tz=zone, engine=engine).expand(at=at)))


@settings(max_examples=300)
@given(
    zone_and_instants(),
    st.sampled_from(["hour", "day", "week", "month", "year"]),
    st.sampled_from([0, 1, -1]) | st.integers(-5000, 5000) | st.integers(-40, 40) | st.integers(-(2**63), 2**63 - 1),
)
def test_steps(case, unit, count):
    zone, instants = case
    stepped = dates.step(dates.at(), build.parse_int(build.column("n")), unit)
    tree = build.select(build.succeeds(stepped), build.number(dates.epoch(stepped)), build.const("fails"))
    records = {"n": [count] * len(instants), "t": timestamps(instants)}
    agreed(lambda engine: listed(from_tree(tree, engine, zone_named(zone)).expand(records, at="t")))


@given(zone_and_instants())
def test_fields_and_truncation(case):
    zone, instants = case
    starts = [dates.epoch(dates.start_of(unit, dates.at())) for unit in ("hour", "day", "week", "month", "year")]
    numbers = [*(dates.field(name, dates.at()) for name in WALL_VALUES), *starts, dates.offset(dates.at())]
    tree = build.concat(part for number in numbers for part in (build.number(number), " "))
    agreed(lambda engine: listed(from_tree(tree, engine, zone_named(zone)).expand(at=timestamps(instants))))


@given(st.lists(st.tuples(zones | st.none(), anywhere), min_size=1, max_size=40), st.sampled_from(["UTC", None]))
def test_a_zone_for_each_record(rows, own_zone):
    records = {
        "zone": pa.array([zone for zone, _ in rows], pa.string()),
        "t": timestamps([t for _, t in rows], own_zone),
    }
    text = '@{dateformat("yyyy-MM-dd HH:mm:ss z XXX",-1,DAYS)}@ @{dateformat("yyMMddHH")}@'
    agreed(lambda engine: listed(stampmill.compile(text, engine=engine).expand(records, at="t", tz_column="zone")))


@given(
    st.sampled_from(["s", "ms", "us", "ns"]), st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-(2**33), 2**33))
)
def test_units(unit, counts):
    at = pa.array(counts, pa.timestamp(unit, "UTC"))
    agreed(lambda engine: listed(stampmill.compile("@{timestamp()}@", engine=engine).expand(at=at)))


@pytest.mark.parametrize("days", [0, 7, -7, -29_000, -36_500, -150_000, 40_000])
@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris"])
@pytest.mark.parametrize("unit", ["us", "ns"])
def test_stamps_straight_from_small_units(unit, zone, days):
    """Each count is alone in its call, so that no other row takes it off the quick way."""
    counts = [-(2**63) + 1, -9 * 10**18, -1, 0, 999, 2**53, 2**54 + 1_015, 18_500_000_063_999_999, 2**62, 2**63 - 1]
    text = f'@{{dateformat("yyyy-MM-dd HH:mm:ss",{days},DAYS)}}@'

    def work(engine):
        template = stampmill.compile(text, tz=zone, engine=engine)
        arrays = (pa.array([count] * 9, pa.timestamp(unit, "UTC")) for count in counts)
        return [listed(template.expand(at=at, on_error="null")) for at in arrays]

    assert None not in agreed(work)[3]


@pytest.mark.parametrize(("unit", "divisor"), [("us", 1000), ("ns", 1_000_000)])
def test_units_are_floored_at_every_size(unit, divisor):
    template = stampmill.compile("@{timestamp()}@", engine="native")
    for bits in range(20, 58 if unit == "us" else 64):
        last = (2**bits - divisor) // divisor * divisor
        counts = list(range(last - 10, last + 9))
        got = template.expand(at=pa.array(counts, pa.timestamp(unit, "UTC")))
        assert got.to_pylist() == [str(count // divisor) for count in counts]


def spellings(*choices):
    return st.tuples(*map(st.sampled_from, choices)).map("".join)


sound_iso = spellings(
    ["2024-03-10", "2024/3/1", "2024.11.03", "20241103", "0001-01-03", "9999-12-29", "2024-02-29", " 2024-1-31"],
    ["T", " ", "t", "  "],
    [
        "02:30:00",
        "01:30",
        "9:05:07",
        "0930",
        "093015",
        "12",
        "24:00",
        "01:02:03.5",
        "010203,123456789",
        "9:05 PM",
        "12am",
    ],
    [
        "",
        "",
        "Z",
        "z",
        " UTC",
        "+05:30",
        "-0800",
        " +08",
        "GMT+01:00",
        "-04:56:02",
        " +0000 UTC",
        "+01:00[Europe/Paris]",
    ],
    ["", "", " ", "\n"],
)
doubtful_iso = spellings(
    ["2024-03-10", "2024/3/1", "20241103", "0001-01-01", "9999-12-31", "2023-02-29"],
    ["T", " ", ""],
    ["02:30:00", "01:30", "0930", "093015", "12", "24:00", "24:00:01", "23:59:60", "1", ""],
    ["", "", ".5", ",123456789", "."],
    ["", "", "", " PM", "am"],
    ["", "Z", " UTC", "+05:30", "-0800", " +08", "+24:00", "+5", " +0000 UTC"],
    ["", "", "", "[Europe/Paris]", "[]", "[a]b]", " "],
)
iso_like = st.sampled_from([*[sound_iso] * 4, doubtful_iso]).flatmap(lambda texts: texts)


@st.composite
def damaged(draw, texts):
    text = draw(texts)
    if draw(st.integers(0, 5)) < 5:
        return text
    place = draw(st.integers(0, len(text)))
    return (
        text[:place]
        + draw(st.sampled_from(["", "0", "9", ":", "-", " ", "T", "é"]))
        + text[place + draw(st.booleans()) :]
    )


def readable(texts, engine, layout=None):
    """Each text's instant, without stopping at the first that cannot be read."""
    read = dates.read_time(build.column("t"), build.const(zone_named("America/New_York")), layout)
    tree = build.select(build.succeeds(read), build.number(dates.epoch(read, dates.IN_UTC)), build.const("fails"))
    return listed(from_tree(tree, engine).expand({"t": texts}))


@settings(max_examples=200)
@given(st.lists(damaged(iso_like), min_size=20, max_size=50))
def test_iso_text(texts):
    agreed(lambda engine: readable(texts, engine))


@pytest.mark.parametrize(
    "usual",
    [
        "2024-02-29T23:59:59Z",
        "1900-02-28 20:00:00",
        "2199-12-31T19:10:10.5+05:30",
        "2023-10-30 04:00:00.12345678-23:59",
        "1999-01-10T00:00:00.123456789Z",
    ],
)
def test_each_slip_in_the_usual_spelling(usual):
    places = range(len(usual) + 1)
    texts = [usual[:at] + new + usual[at + cut :] for at in places for new in "0123469/:.,-+ TZzé" for cut in (0, 1)]
    texts += [usual[:at] + usual[at + cut :] for at in places for cut in (1, 99)]
    results = agreed(lambda engine: readable([*texts, usual], engine))
    assert results[-1] != "fails"
    agreed(lambda engine: listed(stampmill.compile("{at:%f}", engine=engine).expand(at=texts, on_error="null")))


@given(damaged(iso_like))
def test_iso_text_in_its_own_zone(text):
    tomorrow = dates.step(dates.at(), build.const(24), "hour")
    time, zone = (dates.format(tomorrow, build.const(pattern)) for pattern in ("yyyy-MM-dd HH:mm:ss.SSS ", "z"))
    tree = build.concat([time, build.select(dates.is_naive(dates.ZONE), build.const("naive"), zone)])
    agreed(lambda engine: listed(from_tree(tree, engine).expand(at=[text])))


LAYOUTS = [
    "dd/MM/yyyy",
    "M/d/yy h:mm a",
    "yyyyMMddHHmmssSSS",
    "EEE, d MMM yyyy HH:mm:ss Z",
    "yyyy-DDD",
    "yyyy-MM-dd'T'HH:mm:ss'Z'",
    "yyyy-MM-dd HH:mm+08:00",
    "yyyy年M月d日 H:m:s.S X",
]


@given(st.sampled_from(LAYOUTS), st.data())
def test_at_format(pattern, data):
    written = anywhere.map(lambda instant: JAVA.parse(pattern).format(instant, zone_named("+05:30")))
    texts = data.draw(st.lists(damaged(written), min_size=10, max_size=30))
    agreed(lambda engine: readable(texts, engine, parse_at_format(pattern, 2026)))
