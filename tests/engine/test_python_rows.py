"""The kernels that read dicts and datetimes, against the code that stands in for them when they are not installed."""

from collections import OrderedDict
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from dateutil import tz
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from stampmill.records.arrow import column, record_batches
from stampmill.records.inputs import Inputs
from twins import with_and_without_kernels

BERLIN, NEW_YORK = ZoneInfo("Europe/Berlin"), ZoneInfo("America/New_York")
ZONES = [None, UTC, BERLIN, NEW_YORK, tz.gettz("Asia/Tokyo"), tz.tzoffset(None, 3600)]
ZONES += [timezone(timedelta(seconds=seconds)) for seconds in (19_800, -2670, -30)]
times = st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30)) | st.datetimes(
    datetime(2024, 11, 3), datetime(2024, 11, 3, 3)
)
cells = st.none() | st.integers() | st.text("aé", max_size=2) | st.floats() | st.dates() | st.lists(st.integers(0, 9))


def described(array):
    """pyarrow would change a time that it gave to Python, so this gives its count."""
    return array.type, (array.cast(pa.int64()) if pa.types.is_timestamp(array.type) else array).to_pylist()


@given(
    st.lists(st.sampled_from(ZONES), min_size=1, max_size=3),
    st.lists(st.tuples(times | st.none(), st.integers(0, 2), st.sampled_from([1, 1000, 10**6])), max_size=20),
)
def test_datetimes(zones, rows):
    values = [
        time and time.replace(tzinfo=zones[zone % len(zones)], microsecond=time.microsecond // unit * unit)
        for time, zone, unit in rows
    ]
    assert len(with_and_without_kernels(lambda: described(column(values, "a")))[1]) == len(values)


@given(
    st.lists(st.dictionaries(st.sampled_from(["a", "b", "c", 7]), cells), min_size=1),
    st.sampled_from([dict, OrderedDict, MappingProxyType]),
    st.sampled_from([list, iter]),
)
def test_dicts(rows, mapping, container):
    def read():
        [batch] = record_batches(container(list(map(mapping, rows))), Inputs(columns_in_use=frozenset("ac7")))
        return len(batch), dict(zip(batch.schema.names, map(described, batch.columns), strict=True))

    length, columns = with_and_without_kernels(read)
    assert (length, list(columns)) == (len(rows), list(dict.fromkeys(str(name) for row in rows for name in row)))
    assert columns.get("b", (None, [None] * length))[1] == [None] * length


def test_an_item_that_is_no_dict_is_named():
    kind, message = with_and_without_kernels(lambda: list(record_batches(iter([{"a": 1}] * 20_000 + [None]))))
    assert kind is stampmill.DataError
    assert "row 20001" in message.replace(",", "")


class Loud:
    def __str__(self):
        raise AssertionError("a value that nothing uses was read")


def test_only_the_keys_in_use_are_read(compile):
    row = {"k": "a", "ts": datetime(2024, 3, 1, 23, tzinfo=UTC), "zone": "Asia/Tokyo", "kept": 7, "other": Loud()}
    template = compile('@{k}@/@{dateformat("dd")}@')
    for make in (lambda: [row], lambda: iter([row]), lambda: {name: [value] for name, value in row.items()}):
        assert template.expand(make(), at="ts", tz_column="zone").to_pylist() == ["a/02"]
    assert stampmill.Job({"t": template}).expand([row], at="ts", keep="kept").to_pydict() == {
        "kept": [7],
        "t": ["a/01"],
    }
    with pytest.raises(stampmill.TemplateError, match="'other'"):
        compile("@{othe}@").expand([row])


SEVERAL_ZONES = [
    datetime(2024, 3, 1, 9, 30, 0, 120_000, BERLIN),
    datetime(2024, 11, 3, 1, 30, 0, 7, NEW_YORK, fold=1),
    datetime(2024, 3, 1, tzinfo=timezone(-timedelta(minutes=44, seconds=30))),
    datetime(2024, 3, 1, tzinfo=UTC),
    datetime(2024, 3, 1, 9, 30),
]


@pytest.mark.parametrize("others", [[], ["a", 7, date(2024, 3, 1), Decimal("1.50")]], ids=["alone", "among others"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize(("dialect", "source"), [("loader", "@{v}@"), ("tpt", "A '' || @v")])
def test_datetimes_in_several_zones_are_written_as_each_is_alone(compile, dialect, source, zone, others):
    template, values = (
        compile(source, dialect, tz=zone),
        [*SEVERAL_ZONES, None, *others[: 1 if dialect == "tpt" else 4]],
    )
    texts = with_and_without_kernels(lambda: template.expand({"v": values}).to_pylist())
    assert texts == [template.render({"v": value}) for value in values]
    assert ("2024-03-01T17:30:00.120+09:00" if zone else "2024-03-01T09:30:00.120+01:00") in texts[0]


def test_datetimes_in_several_zones_keep_their_zones_as_instants(compile):
    template = compile('@{dateformat("HH:mm z")}@')
    assert template.expand(at=SEVERAL_ZONES[:2]).to_pylist() == ["09:30 CET", "01:30 EST"]
    kept = stampmill.Job({"t": template}).expand({"v": SEVERAL_ZONES[:2]}, at="v", keep="v")["v"]
    assert (kept.type, kept[0].as_py()) == (pa.string(), "2024-03-01T09:30:00.120+01:00[Europe/Berlin]")
