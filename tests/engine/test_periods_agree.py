"""Texts that are kept for each day or minute are those that the Python engine works out for each row."""

import random
from unittest import mock

import pyarrow as pa
import pytest

import stampmill
from stampmill.compiler import build, dates
from stampmill_native import periods
from twins import agreed, from_tree, listed

FIRST, LAST, DAY = -62_135_596_800, 253_402_300_799, 86_400  # in seconds
# Each with the number of tables that it gets.
TEMPLATES = {
    "{at:%F %T}": 0,
    "{at:%G-W%V}": 1,
    "{at:%a, %d %b %Y %H:%M:%S %z}": 1,
    "{at:%j}/{at:%I%p}": 2,
    "{at:%Y}Q{(at.month - 1) // 3 + 1}/{n}/{at:%A}": 2,
    "{at:%Y%m%d%H}{at.minute // 15 * 15:02d}": 1,
    "{at.hour // 6}-{at.day}-{at.second}": 2,
    "{at.hour + at.day}": 0,
    "{at.day + n}": 0,
    "{at + relativedelta(months=-1, day=1):%Y%m%d}": 1,
    "{at + relativedelta(months=n, day=1):%Y%m%d}": 0,
    "{at + relativedelta(months=1):%j %I}": 2,
    "{at - timedelta(days=at.weekday()):%F}": 1,
    "{at - timedelta(hours=at.weekday()):%F}": 0,
    "{at - timedelta(days=at.hour):%F}": 0,
    "{at - timedelta(hours=5):%F}": 0,
    "{at - timedelta(hours=5):%j}": 1,
    "{(at + timedelta(days=3)).hour}": 0,
    "{at.date() + timedelta(days=3)}": 1,
    "{at.strftime('%b').lower()}": 1,
    "{100 // (at.day - 1)}": 1,
    "{100 // (at.day - 1) if n else 0}": None,
    "{'weekend' if at.weekday() > 4 else at.strftime('%a')}": 1,
    "-{n}-".join(f"{{at.day + {more}}}" for more in range(20)): 16,
}


def records(ranges, rows):
    generator = random.Random(rows)
    seconds = [generator.randint(*generator.choice(ranges)) if row % 97 else None for row in range(rows)]
    zones = generator.choices(["Asia/Kolkata", "America/Sao_Paulo", "UTC"], k=rows)
    numbers = generator.choices(range(3), k=rows)
    return pa.table({"ts": pa.array(seconds, pa.timestamp("s", "UTC")), "zone": zones, "n": numbers})


def expanded(text, table, tz=None, tz_column=None, on_error="raise"):
    def work(engine):
        template = stampmill.compile(text, tz=tz, engine=engine, escape="none")
        first, again = (listed(template.expand(table, "ts", tz_column=tz_column, on_error=on_error)) for _ in "12")
        assert first == again
        return first

    return agreed(work)


@pytest.mark.parametrize("zone", [{"tz": "America/New_York"}, {"tz": "UTC"}, {"tz_column": "zone"}], ids=str)
@pytest.mark.parametrize("text", TEMPLATES)
def test_days_that_repeat(text, zone):
    """The 2nd to the 27th of March 2024, with the change of New York's clocks."""
    texts = expanded(text, records([(1_709_400_000, 1_711_500_000)], 600), **zone)
    assert texts.count(None) <= 7  # the rows with no time


@pytest.mark.parametrize("on_error", ["raise", "null"])
@pytest.mark.parametrize("text", TEMPLATES)
def test_any_days_and_the_ends_of_the_calendar(text, on_error):
    table = records([(FIRST, LAST), (FIRST, FIRST + 3 * DAY), (LAST - 3 * DAY, LAST)], 300)
    assert expanded(text, table, tz="Asia/Kolkata", on_error=on_error)


@pytest.mark.parametrize("catches", [build.succeeds, lambda text: build.negation(build.is_null(text, cells_too=True))])
def test_a_time_that_fails_or_is_null_can_be_caught(catches):
    text = build.number(dates.field("day", dates.read_time(build.column("t"), dates.IN_UTC), dates.IN_UTC))
    tree, table = build.select(catches(text), text, build.const("caught")), pa.table({"t": ["2024-03-09", "x", None]})
    texts = agreed(lambda engine: listed(from_tree(tree, engine).expand(table, on_error="null")))
    assert (texts[0], texts.count("caught")) == ("9", 1)


def test_days_that_share_a_place_in_a_full_table():
    days = [day + 65_536 * turn for turn in (0, 1, 0, 2) for day in range(0, 60_000)]
    table = pa.table({"ts": pa.array(days, pa.int32()).cast(pa.date32())})
    texts = stampmill.compile("{at:%G-W%V %A}", engine="native").expand(table, "ts", threads=1)
    assert listed(texts) == [f"{day:%G-W%V %A}" for day in table["ts"].to_pylist()]


def test_long_texts_outgrow_the_table():
    table = pa.table({"ts": pa.array([*range(3000)] * 2, pa.int32()).cast(pa.date32())})
    texts = stampmill.compile("{at.strftime('%j').zfill(4000)}", engine="native").expand(table, "ts", threads=1)
    assert listed(texts) == [f"{day:%j}".zfill(4000) for day in table["ts"].to_pylist()]


@pytest.mark.parametrize("text", [text for text, count in TEMPLATES.items() if count is not None])
def test_which_texts_get_a_table(text):
    with mock.patch.object(periods, "Tabulated", wraps=periods.Tabulated) as made:
        stampmill.compile(text, tz="Asia/Kolkata", engine="native").expand(records([(DAY, DAY)], 2), "ts")
    assert made.call_count == TEMPLATES[text]
