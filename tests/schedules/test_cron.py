import random
from datetime import datetime, timedelta
from itertools import takewhile

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from schedule_checks import CHANGES, NEW_YORK, epoch, instants, rules, shown
from stampmill.errors import Source
from stampmill.schedules.cron import parse_cron
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import moment
from stampmill.time.zones import UTC

MINUTES = st.sampled_from(["0", "30", "*/20", "15,45", "10-50/20", "50/5"])
HOURS = st.sampled_from(["*", "0", "1", "2", "23", "0-3", "*/2", "1,2,3"])
DAYS = st.sampled_from(["*", "1", "*/10", "13,28-31", "L", "LW", "5-25/5"])
MONTHS = st.sampled_from(["*", "2", "jan-mar", "*/5", "OCT,dec"])
WEEKDAYS = st.sampled_from(["*", "0", "7", "1-5", "*/3", "sat,SUN", "5-7", "5L", "2#3", "4/2"])


def by_cronsim(expression, start, end):
    runs = map(epoch, CronSim(expression, start - timedelta(seconds=1)))
    return sorted(set(takewhile(lambda run: run < epoch(end), runs)))


def days(expression, start="2024-01-01", end="2024-07-01", flavour="quartz"):
    schedule = Schedule(parse_cron(expression, flavour), moment(start), moment(end), UTC)
    return " ".join(shown(schedule, "%m-%d"))


@given(DAYS, MONTHS, WEEKDAYS)
def test_unix_days_agree_with_cronsim(day, month, weekday):
    expression, start, end = f"5 4 {day} {month} {weekday}", datetime(2023, 2, 1, 4, 5), datetime(2025, 3, 1, 4, 5)
    assert instants(stampmill.schedule(start, end, cron=expression)) == by_cronsim(expression, start, end)


# cronsim steps by whole hours, and so loses runs at Lord Howe's changes of half an hour.
@given(MINUTES, HOURS, st.sampled_from([change for change in CHANGES if "Howe" not in change[0]]))
def test_unix_clock_changes_agree_with_cronsim(minute, hour, change):
    expression, start = f"{minute} {hour} * * *", change[1].replace(tzinfo=rules(change[0]))
    end = start + timedelta(days=6)
    assert instants(stampmill.schedule(start, end, cron=expression)) == by_cronsim(expression, start, end)


@pytest.mark.parametrize(
    ("cron", "day", "expected"),
    [
        ("20,40 2 * * *", "03-10", ["03:00-0400"]),
        ("*/30 2 * * *", "03-10", []),
        ("20 1 * * *", "11-03", ["01:20-0400"]),
        ("*/30 1 * * *", "11-03", ["01:00-0400", "01:30-0400", "01:00-0500", "01:30-0500"]),
        ("0 20 2 * * ?", "03-10", []),
        ("0 20 1 * * ?", "11-03", ["01:20-0500"]),
        ("0 */30 0-1 * * ?", "11-03", ["00:00-0400", "00:30-0400", "01:00-0500", "01:30-0500"]),
    ],
)
def test_skipped_and_repeated_times(cron, day, expected):
    schedule = stampmill.schedule(f"2024-{day}", f"2024-{day}T23:00", cron=cron, tz=NEW_YORK)
    assert shown(schedule, "%H:%M%z") == expected


def test_a_change_of_half_an_hour():
    schedule = stampmill.schedule("2024-10-06T01:00", "2024-10-06T04:00", cron="40 * * * *", tz="Australia/Lord_Howe")
    assert shown(schedule, "%H:%M%z") == ["01:40+1030", "02:40+1100", "03:40+1100"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("L * ?", "01-31 02-29 03-31 04-30 05-31 06-30"),
        ("L-30 * ?", "01-01 03-01 05-01"),
        ("LW * ?", "01-31 02-29 03-29 04-30 05-31 06-28"),
        ("L-1W MAR,jun ?", "03-29 06-28"),
        ("1W 5-6 ?", "05-01 06-03"),
        ("16W 3,6 ?", "03-15 06-17"),
        ("31W 3-4 ?", "03-29"),
        ("30-2 2-3 ?", "02-01 02-02 03-01 03-02 03-30 03-31"),
        ("1 NOV-FEB ?", "01-01 02-01"),
        ("? 2 1", "02-04 02-11 02-18 02-25"),
        ("? 2 L", "02-03 02-10 02-17 02-24"),
        ("? 1-2 6L", "01-26 02-23"),
        ("? * MON#5", "01-29 04-29"),
        ("/10 1 ? 2024", "01-01 01-11 01-21 01-31"),
        ("1 1 ? 2025-2030", ""),
    ],
)
def test_quartz_days(fields, expected):
    assert days(f"0 0 12 {fields}") == expected


def test_quartz_seconds_and_ranges_that_wrap():
    schedule = stampmill.schedule("2024-01-01", "2024-01-02", cron="40/15 0 22-3/2 * * ?")
    assert shown(schedule, "%H:%S") == ["00:40", "00:55", "02:40", "02:55", "22:40", "22:55"]


def test_oozie_takes_either_day_and_counts_from_sunday():
    window = {"start": "2024-02-01", "end": "2024-02-15", "flavour": "oozie"}
    assert days("0 9 1 * 1", **window) == "02-01 02-04 02-11"
    assert days("0 9 */10 * 3", **window) == "02-01 02-06 02-11 02-13"
    assert days("0 9 * * 1", **window) == days("0 9 ? * SUN", **window) == "02-04 02-11"


def test_nicknames():
    assert days("@Monthly", end="2024-03-01", flavour="unix") == "01-01 02-01"


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 0 30 2 *", "never fires"),
        ("0 0 0 29 2 ? 2025", "never fires"),
        ("0 0 0 31W 4,6 ?", "never fires"),
        ("* * * *", "needs 5 fields, and has 4"),
        ("0 0 0 * * ? 2024 1", "needs 6 or 7 fields"),
        ("60 * * * *", "minute must be 0 to 59, not 60"),
        ("0 0 1 ABC *", "JAN to DEC"),
        ("*/0 * * * *", "step of the minute is 0"),
        ("0 22-2 * * *", "runs backwards"),
        ("0 1,,2 * * *", "not a value"),
        ("0 0 ? * 1", "Unix's cron, which has no ?"),
        ("0 0 0 * * 1", "Quartz needs ?"),
        ("0 0 0 ? * ?", "only one of the two"),
        ("0 0 0 ? * 0", "Sunday is 1"),
        ("0 0 0 ? * 2#6", "after # must be 1 to 5"),
        ("0 0 0 ? * 6L,2", "cannot stand in a list"),
        ("0 0 0 5C * ?", "C needs a calendar"),
        ("0 0/60 * * * ?", "at most 59"),
        ("0 0 0 1 JAN/3 ?", "ignores a step after a name"),
        ("1" * 5000 + " * * * *", "longer than"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_expressions(cron, words):
    with pytest.raises(stampmill.UsageError) as caught:
        stampmill.schedule("2024-01-01", "2025-01-01", cron=cron)
    assert words in str(caught.value)


def test_a_fault_in_a_file_has_its_place():
    with pytest.raises(stampmill.TemplateError, match=r"L cannot stand in a list\n  at c\.xml, line 7"):
        parse_cron("0 0 1,L * *", "oozie", Source("0 0 1,L * *", "c.xml", 7).span())


def test_any_field_gives_runs_or_an_error():
    chance, accepted = random.Random(0), 0
    for _ in range(300):
        fields = chance.choice(["0 0 * * *", "0 0 * * *", "0 0 0 * * ?", "0 0 0 ? * * *"]).split()
        alphabet = chance.choice(["1234", "1234", "12345*/,-", "0123456789*/,-?LW#SUN"])
        fields[chance.randrange(len(fields))] = "".join(chance.choices(alphabet, k=chance.choice([1, 1, 1, 1, 3, 4])))
        try:
            runs = list(stampmill.schedule("2024-01-01", "2025-01-01", cron=" ".join(fields)))
        except stampmill.UsageError:
            continue
        accepted += 1
        assert runs == sorted(set(runs)), fields
    assert 150 < accepted < 300
