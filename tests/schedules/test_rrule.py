from datetime import datetime, timedelta
from itertools import takewhile

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from schedule_checks import CHANGES, NEW_YORK, epoch, instants, rules, shown

LONG_RULES = [
    "FREQ=YEARLY",
    "FREQ=YEARLY;BYMONTH=2,8",
    "FREQ=YEARLY;BYWEEKNO=1,20,53;BYDAY=MO,SA",
    "FREQ=YEARLY;BYWEEKNO=-1;WKST=SU",
    "FREQ=YEARLY;BYYEARDAY=1,100,-1",
    "FREQ=YEARLY;BYDAY=20MO,-1FR",
    "FREQ=YEARLY;BYMONTH=3,11;BYDAY=2SU",
    "FREQ=YEARLY;BYDAY=TU,WE;BYSETPOS=3,-3",
    "FREQ=MONTHLY",
    "FREQ=MONTHLY;BYMONTHDAY=-1,15;BYHOUR=6,18",
    "FREQ=MONTHLY;BYDAY=-1FR,2MO;COUNT=17",
    "FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=1,2;BYSETPOS=1,-1",
    "FREQ=WEEKLY",
    "FREQ=WEEKLY;BYDAY=SU,TU;WKST=SU;BYMONTH=1,12",
    "FREQ=WEEKLY;BYDAY=SU,TU;BYSETPOS=-1",
    "FREQ=DAILY;COUNT=40",
    "FREQ=DAILY;BYMONTH=2;BYMINUTE=0,30;BYSECOND=5",
    "FREQ=DAILY;BYMONTH=5;BYHOUR=1,5,9;BYSETPOS=2",
]
SHORT_RULES = [
    "FREQ=DAILY",
    "FREQ=HOURLY",
    "FREQ=HOURLY;BYMINUTE=10,50;COUNT=70",
    "FREQ=HOURLY;BYDAY=SU,SA;BYMINUTE=10,20,50;BYSETPOS=-2",
    "FREQ=MINUTELY;BYHOUR=0,1,2,3",
    "FREQ=MINUTELY;BYHOUR=2,23;BYSECOND=0,30",
]


def by_dateutil(rule, start, end):
    return list(takewhile(lambda run: run < end, rrulestr(rule, dtstart=start)))


@given(
    st.sampled_from(LONG_RULES),
    st.sampled_from([1, 2, 5]),
    st.dates(datetime(1890, 1, 1).date(), datetime(2110, 1, 1).date()),
)
def test_days_agree_with_dateutil(rule, interval, day):
    rule, start = f"{rule};INTERVAL={interval}", datetime(day.year, day.month, day.day, 3, 7, 9)
    end = start + timedelta(days=3000)
    assert instants(stampmill.schedule(start, end, rrule=rule)) == list(map(epoch, by_dateutil(rule, start, end)))


@given(st.sampled_from(SHORT_RULES), st.sampled_from([1, 5, 7, 31]), st.sampled_from(CHANGES), st.integers(0, 95))
def test_times_agree_with_dateutil_across_clock_changes(rule, interval, change, quarters):
    rule, (zone, near) = f"{rule};INTERVAL={interval}", change
    start, end = near + timedelta(minutes=15 * quarters), near + timedelta(days=6, hours=12)
    expected = {epoch(run.replace(tzinfo=rules(zone))) for run in by_dateutil(rule, start, end)}
    assert instants(stampmill.schedule(start, end, rrule=rule, tz=zone)) == sorted(expected)


def test_seconds_agree_with_dateutil():
    rule, start, end = "FREQ=SECONDLY;INTERVAL=11;BYMINUTE=3;BYSECOND=1,2", datetime(2024, 1, 1), datetime(2024, 1, 4)
    assert list(stampmill.schedule(start, end, rrule=rule)) == by_dateutil(rule, start, end) != []


@pytest.mark.parametrize(("until", "last"), [("20240105", 5), ("20240105T210000", 5), ("20240106T015959Z", 4)])
def test_until_is_included(until, last):
    rule = f"rrule:freq=daily;until={until};"
    assert stampmill.schedule("2024-01-01T21:00", "2025-01-01", rrule=rule, tz=NEW_YORK).last.day == last


def test_plain_and_numbered_weekdays_add_up():
    schedule = stampmill.schedule("2024-02-01", "2024-03-01", rrule="FREQ=MONTHLY;BYDAY=MO,1FR")
    assert shown(schedule, "%d") == ["02", "05", "12", "19", "26"]


def test_a_window_does_not_restart_the_count():
    schedule = stampmill.schedule("2024-01-01", "2025-01-01", rrule="FREQ=WEEKLY;BYDAY=MO,WE;COUNT=4")
    assert shown(schedule.window("2024-01-09"), "%d") == ["10"]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "never fires"),
        ("FREQ=SECONDLY;BYSETPOS=2", "never fires"),
        ("FREQ=MINUTELY;INTERVAL=2;BYMINUTE=1", "never fires"),
        ("FREQ=MONTHLY;INTERVAL=12;BYMONTH=6", "never fires"),
        ("FREQ=DAILY;UNTIL=20200101", "UNTIL is before the start"),
        ("INTERVAL=2", "FREQ must be one of"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL takes 1 to"),
        ("FREQ=DAILY;BYHOURS=1", "did you mean 'BYHOUR'"),
        ("FREQ=DAILY;BYMONTHDAY=0", "1 to 31 or -1 to -31"),
        ("FREQ=DAILY;BYDAY=MON", "BYDAY takes MO"),
        ("FREQ=WEEKLY;BYDAY=1MO", "needs FREQ=MONTHLY or YEARLY"),
        ("FREQ=MONTHLY;BYDAY=6MO", "1 to 5 or -1 to -5"),
        ("FREQ=DAILY;BYWEEKNO=1", "needs FREQ=YEARLY"),
        ("FREQ=DAILY;COUNT=1;UNTIL=20250101", "not both"),
        ("FREQ=DAILY;UNTIL=20250230", "UNTIL must look like"),
        ("FREQ=DAILY;FREQ=WEEKLY", "FREQ twice"),
        ("DTSTART:20240101T000000\nRRULE:FREQ=DAILY", "leave it out"),
    ],
)
def test_bad_rules(rule, words):
    with pytest.raises(stampmill.UsageError) as caught:
        stampmill.schedule("2024-01-01", "2025-01-01", rrule=rule)
    assert words in str(caught.value)


@pytest.mark.parametrize("rule", ["FREQ=YEARLY;BYDAY=53MO,-53TU", "FREQ=MONTHLY;BYDAY=5SU,-5SU"])
def test_the_furthest_weekdays(rule):
    assert len(stampmill.schedule("2001-01-01", "2029-01-01", rrule=rule)) > 0
