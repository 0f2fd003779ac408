"""`next_at` and `prev_at`, times counted from now, and stretches of missing runs."""

import random
from datetime import UTC, datetime
from itertools import groupby

import polars as pl
import pytest

import stampmill
from stampmill.integrations import polars as in_polars
from stampmill.time import moments

NEW_YORK = "America/New_York"
THREE = "{prev_at.isoformat()} {at.isoformat()} {next_at.isoformat()}"


@pytest.mark.parametrize(
    "rule",
    [
        {"every": "1h"},
        {"every": "1d"},
        {"every": "1mo"},
        {"cron": "30 1,2 * * *"},
        {"cron": "0 0 * * MON-FRI"},
        {"cron": "30 1,2 * * *", "cron_rules": "airflow"},
        {"rrule": "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"},
        {"rrule": "FREQ=DAILY"},
    ],
)
def test_the_neighbours_are_those_of_a_longer_schedule(compile, rule):
    runs = stampmill.schedule("2024-03-01", "2024-11-04", tz=NEW_YORK, **rule)
    longer = [run.isoformat() for run in stampmill.schedule("2024-01-01", "2025-01-01", tz=NEW_YORK, **rule)]
    first = longer.index(runs.first.isoformat())
    expected = [" ".join(longer[place - 1 : place + 2]) for place in range(first, first + len(runs))]
    assert compile(THREE).expand(at=runs).to_pylist() == expected
    assert stampmill.Job({"t": compile(THREE)}, runs).render(at=runs.last) == {"t": expected[-1]}


def test_each_record_has_them_in_its_own_zone(compile, engine):
    runs = stampmill.schedule("2024-03-10", "2024-03-11", every="1d")
    records = {"zone": [NEW_YORK, "UTC"], "t": ["{next_at:%d%z}", "{prev_at:%d%z}"]}
    assert compile("{next_at:%d%z}").expand(records, runs, tz_column="zone").to_pylist() == ["11-0400", "11+0000"]
    texts = stampmill.expand_column(records, "t", at=runs, tz_column="zone", engine=engine)
    assert texts.to_pylist() == ["11-0400", "09+0000"]


def test_they_reach_across_batches():
    runs = stampmill.schedule("2024-01-01", "2024-07-01", every="1m", tz="UTC")
    rows = stampmill.Job({"a": "{at}", "b": "{next_at}"}, runs).plan()
    assert rows["a"][1:].equals(rows["b"][:-1])
    many = stampmill.compile("{next_at.minute}").expand({"x": range(70_000)}, runs.window(None, "2024-01-01T00:02"))
    assert many.to_pylist() == ["1"] * 70_000 + ["2"] * 70_000


def test_a_column_or_a_variable_keeps_its_meaning(compile):
    runs = stampmill.schedule("2024-01-01", "2024-01-02", every="1d")
    assert compile("{next_at}").expand({"next_at": ["soon"]}, runs).to_pylist() == ["soon"]
    assert compile("{next_at}").render({"next_at": 7}) == "7"
    assert compile("{prev_at}", vars={"prev_at": "x"}).expand(at=runs).to_pylist() == ["x"]
    assert pl.DataFrame({"next_at": ["a"]}).select(in_polars.expand(compile("/{next_at}"))).item() == "/a"


def test_without_a_neighbour_the_row_fails(compile):
    with pytest.raises(stampmill.TemplateError, match="next_at needs a schedule"):
        compile("{next_at}").render(at="2024-01-01")
    with pytest.raises(stampmill.DataError, match=r"row 2.*no run that could be next_at"):
        compile("{next_at}").expand(at=stampmill.schedule("2024-01-01", "2025-01-01", rrule="FREQ=DAILY;COUNT=2"))


@pytest.fixture
def now(monkeypatch):
    """It is already March 31 in India."""
    monkeypatch.setattr(moments, "clock", lambda: int(datetime(2024, 3, 30, 20, 10, 5, tzinfo=UTC).timestamp()) * 1000)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("today", "03-31 00:00"),
        ("Yesterday", "03-30 00:00"),
        ("-7d", "03-24 00:00"),
        ("+1w", "04-07 00:00"),
        ("-1mo", "02-29 00:00"),
        ("-3h", "03-30 22:00"),
        ("-30m", "03-31 01:10"),
    ],
)
@pytest.mark.usefixtures("now")
def test_times_count_from_the_present_in_the_schedules_zone(start, expected):
    assert f"{stampmill.schedule(start, every='1m', tz='Asia/Kolkata').first:%m-%d %H:%M}" == expected
    window = stampmill.schedule("2020-01-01", every="1m", tz="Asia/Kolkata").window(start)
    assert f"{window.first:%m-%d %H:%M}" == expected


@pytest.mark.parametrize("start", ["7d", "-7", "-1M", "last week", "-999999999d", "-999999y"])
def test_a_wrong_step_is_refused(start):
    with pytest.raises(stampmill.DataError):
        stampmill.schedule(start, every="1d")


@pytest.mark.usefixtures("now")
def test_missing_stops_at_now(compile):
    runs, path = stampmill.schedule("2024-03-29", every="1d", tz="UTC"), compile("o/{at:%d}")
    assert path.missing(at=runs, listing=["o/29/f"])["text"].to_pylist() == ["o/30"]
    assert stampmill.Job({"p": path}, runs).missing(listing=["o/29/f"])["state"].to_pylist() == ["done", "ready"]


@pytest.mark.parametrize("seed", range(5))
def test_stretches_are_the_runs_of_missing_days_of_each_record(compile, seed):
    chance, names, days = random.Random(seed), "abc"[: seed % 3 + 1], range(1, 21)
    there = {(name, day) for name in names for day in days if chance.random() < 0.4}
    expected = sorted(
        (stretch[0], name, stretch[-1] + 1)
        for name in names
        for is_there, group in groupby(days, lambda day, name=name: (name, day) in there)
        if (stretch := list(group)) and not is_there
    )
    runs, listing = stampmill.schedule("2024-01-01", "2024-01-21", every="1d"), [f"o/{x}/{day}/f" for x, day in there]
    rows = compile("o/{x}/{at.day}").missing({"x": list(names)}, runs, listing, merge=True)
    assert [(row["at"].day, row["x"], row["next_at"].day) for row in rows.to_pylist()] == expected


def test_merging_needs_a_schedule_but_no_gap(compile):
    runs = stampmill.schedule("2024-01-01", "2024-01-02", every="1d")
    rows = compile("o/{at.day}").missing(at=runs, listing=["o/1/f"], merge=True)
    assert (len(rows), rows.column_names) == (0, ["at", "next_at", "text"])
    with pytest.raises(stampmill.UsageError, match="needs a schedule"):
        compile("o/{x}").missing({"x": ["a"]}, listing=["o/a/f"], merge=True)
