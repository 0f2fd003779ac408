from datetime import UTC, datetime, timedelta

import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from schedule_checks import CHANGES, NEW_YORK, epoch, instants, rules, shown
from stampmill.schedules.every import calendar_add_schedule
from stampmill.time.civil import DAY
from stampmill.time.zones import zone_named


def in_new_york(start, end, every):
    return shown(stampmill.schedule(start, end, every=every, tz=NEW_YORK))


def test_a_day_keeps_the_wall_clock_and_24_hours_do_not():
    assert in_new_york("2024-03-09T08:00", "2024-03-11", "1d") == ["03-09 08:00-0500", "03-10 08:00-0400"]
    for every in ("24h", timedelta(days=1)):
        assert in_new_york("2024-03-09T08:00", "2024-03-11", every) == ["03-09 08:00-0500", "03-10 09:00-0400"]


def test_a_skipped_time_moves_forward_for_that_day_alone():
    assert in_new_york("2024-03-10T02:15", "2024-03-12", "1d") == ["03-10 03:15-0400", "03-11 02:15-0400"]


def test_a_repeated_time_is_the_first_unless_the_start_is_the_second():
    assert in_new_york("2024-11-02T01:15", "2024-11-04", "1d") == ["11-02 01:15-0400", "11-03 01:15-0400"]
    assert in_new_york("2024-11-03T01:15-05:00", "2024-11-05", "1d") == ["11-03 01:15-0500", "11-04 01:15-0500"]


def test_months_and_years_are_counted_from_the_start():
    months = stampmill.schedule("2023-01-31", "2023-05-01", every="1mo")
    assert shown(months, "%m-%d") == ["01-31", "02-28", "03-31", "04-30"]
    assert shown(stampmill.schedule("2020-02-29", "2025-01-01", every="2y"), "%y-%d") == ["20-29", "22-28", "24-29"]


@pytest.mark.parametrize(
    ("every", "same"), [("90m", "1h30m"), ("90m", " 90 minutes "), ("2w", "14D"), ("1y", "12 months"), ("1s", "1000ms")]
)
def test_spellings(every, same):
    assert stampmill.schedule("2024-01-01", "2025-01-01", every) == stampmill.schedule("2024-01-01", "2025-01-01", same)


@pytest.mark.parametrize(
    ("every", "words"),
    [
        ("0m", "above 0"),
        ("5", "a whole number and a unit"),
        ("-5m", "a whole number and a unit"),
        ("1.5h", "a whole number and a unit"),
        ("9" * 5000 + "s", "a whole number and a unit"),
        (5, "must be a timedelta"),
        ("1M", "ambiguous"),
        ("2 fortnights", "unknown unit 'fortnights'"),
        ("1d12h", "mixes units"),
        (timedelta(0), "above 0"),
        (timedelta(microseconds=1500), "whole number of milliseconds"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_steps(every, words):
    with pytest.raises(stampmill.UsageError, match=words):
        stampmill.schedule("2024-01-01", "2025-01-01", every=every)


@pytest.mark.parametrize("unit", ["h", "w", "y"])
def test_a_step_longer_than_the_calendar_gives_the_start(unit):
    assert len(instants(stampmill.schedule("2024-01-01", "9999-12-31", "9" * 15 + unit, tz=NEW_YORK))) == 1


@given(st.sampled_from(CHANGES), st.integers(0, 95), st.sampled_from(["days", "months"]), st.integers(1, 3))
def test_calendar_steps_agree_with_zoneinfo(change, quarters, unit, count):
    zone, near = change
    start = near + timedelta(days=2, minutes=15 * quarters) - relativedelta(**{unit: 6})
    end = near + timedelta(days=250, hours=12)
    walls = [start + relativedelta(**{unit: count * k}) for k in range(300 if unit == "days" else 20)]
    expected = sorted({epoch(wall.replace(tzinfo=rules(zone))) for wall in walls if wall < end})
    assert instants(stampmill.schedule(start, end, f"{count} {unit}", tz=zone)) == expected


@given(
    st.sampled_from(CHANGES), st.integers(0, 400), st.sampled_from([0, 1, 31, 183]), st.integers(1, 3), st.booleans()
)
def test_calendar_add_schedules_agree_with_single_steps(change, quarters, days_before, count, is_daily):
    zone = zone_named(change[0])
    origin = epoch(change[1] + timedelta(days=-days_before, minutes=15 * quarters))
    end, add = origin + 400 * DAY, zone.add_days if is_daily else zone.add_months
    runs = {add(origin, count * k) for k in range(405 if is_daily else 15)}
    schedule = calendar_add_schedule(origin, end, count, "day" if is_daily else "month", zone)
    assert instants(schedule) == sorted(run for run in runs if run < end)


def test_calendar_add_takes_a_skipped_time_back_and_minutes_as_elapsed():
    origin, zone = epoch(datetime(2024, 3, 9, 7, 30, tzinfo=UTC)), zone_named(NEW_YORK)
    assert shown(calendar_add_schedule(origin, origin + DAY + 1, 1, "day", zone))[1] == "03-10 01:30-0500"
    assert shown(calendar_add_schedule(origin, origin + DAY + 1, 1440, "minute", zone))[1] == "03-10 03:30-0400"
