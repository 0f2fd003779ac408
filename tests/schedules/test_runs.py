import pickle
import subprocess
import sys
from datetime import datetime
from itertools import pairwise

import pytest

import stampmill
from schedule_checks import NEW_YORK, epoch, instants, rules, shown

EACH_MINUTE = [{"every": "1m"}, {"cron": "* * * * *"}, {"cron": "0 * * ? * *"}, {"rrule": "FREQ=MINUTELY;BYDAY=WE,TH"}]
EACH_DAY = [{"every": "1d"}, {"cron": "0 0 * * *"}, {"rrule": "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR,SA,SU"}]
STAMP = '@{dateformat("MM-dd HH:mmXXX")}@'


@pytest.mark.parametrize("rule", EACH_MINUTE, ids=str)
def test_a_window_at_the_far_end_of_billions_of_runs(rule):
    schedule = stampmill.schedule("0001-01-01", "9999-12-31", tz=NEW_YORK, **rule)
    assert shown(schedule.window("9999-12-29T23:59", "9999-12-30T00:01")) == ["12-29 23:59-0500", "12-30 00:00-0500"]
    assert schedule.count(1000) > 1000


@pytest.mark.parametrize("rule", EACH_DAY, ids=str)
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Adak", None])
def test_the_ends_of_the_calendar(rule, zone):
    schedule = stampmill.schedule("0001-01-01", "9999-12-31T23:59:59.999", tz=zone, **rule)
    assert schedule.first.replace(tzinfo=None) == datetime(1, 1, 1)
    assert schedule.last.replace(tzinfo=None) == datetime(9999, 12, 31)


@pytest.mark.parametrize("rule", EACH_MINUTE + EACH_DAY, ids=str)
def test_a_used_schedule_pickles(rule):
    schedule = stampmill.schedule("2024-03-06", "2024-03-12", tz=NEW_YORK, **rule).window("2024-03-07")
    expected = instants(schedule)
    assert instants(pickle.loads(pickle.dumps(schedule))) == expected != []


def test_windows_only_narrow_and_keep_the_steps():
    schedule = stampmill.schedule("2024-01-01", "2024-01-02", every="7h")
    assert shown(schedule.window("2023-01-01", "2024-01-01T21:00").window("2024-01-01T00:01"), "%H") == ["07", "14"]
    none = schedule.window("2030-01-01")
    assert (len(none), none.first, none.last, list(none.batches(5)), bool(none)) == (0, None, None, [], True)


def test_batches_and_cuts_are_even():
    schedule = stampmill.schedule("2024-01-01", "2025-01-01", cron="*/10 9-17 * * 1-5", tz=NEW_YORK)
    assert [len(batch) for batch in schedule.batches(5000)] == [5000, 5000, 262 * 54 - 10_000]
    assert [len(schedule.window(*ends)) for ends in pairwise([None, *schedule.cuts(4), None])] == [3537] * 4


def test_iteration_tells_a_repeated_time_apart():
    schedule = stampmill.schedule("2024-11-03", "2024-11-03T02:00", every="1h", tz=NEW_YORK)
    assert shown(schedule, "%H%z") == ["00-0400", "01-0400", "01-0500"]
    assert list(map(epoch, schedule)) == instants(schedule)


def test_repr():
    assert repr(stampmill.schedule("2024-01-01", "2024-02-01", every="120m", tz="Asia/Tokyo")) == (
        "<stampmill.Schedule every=2h from 2024-01-01T00:00:00+09:00 before 2024-02-01T00:00:00+09:00 in Asia/Tokyo>"
    )


@pytest.mark.parametrize(
    ("start", "tz", "template_tz", "second"),
    [
        ("2024-03-09T12:00", None, NEW_YORK, "03-10 12:00-04:00"),
        ("2024-03-09T12:00-05:00", None, NEW_YORK, "03-10 13:00-04:00"),
        ("2024-03-09T12:00-05:00", None, None, "03-10 12:00-05:00"),
        (datetime(2024, 3, 9, 12, tzinfo=rules(NEW_YORK)), None, None, "03-10 12:00-04:00"),
        ("2024-03-09T17:00Z", NEW_YORK, None, "03-10 12:00-04:00"),
        ("2024-03-09T12:00", NEW_YORK, "UTC", "03-10 16:00Z"),
    ],
)
def test_whose_zone_it_follows(compile, start, tz, template_tz, second):
    schedule = stampmill.schedule(start, "2024-03-11", every="1d", tz=tz)
    assert compile(STAMP, tz=template_tz).expand(at=schedule).to_pylist()[1:] == [second]


def test_an_end_with_an_offset_waits_for_the_templates_zone(compile):
    schedule = stampmill.schedule("2024-01-01T09:00", "2024-01-01T02:00Z", every="1h")
    assert len(compile(STAMP, tz="Asia/Tokyo").expand(at=schedule)) == 2


def test_bad_arguments():
    with pytest.raises(stampmill.UsageError, match="exactly one of"):
        stampmill.schedule("2024-01-01", "2025-01-01")
    with pytest.raises(stampmill.UsageError, match="exactly one of"):
        stampmill.schedule("2024-01-01", "2025-01-01", every="1d", cron="0 0 * * *")
    with pytest.raises(stampmill.UsageError, match="must be text"):
        stampmill.schedule("2024-01-01", "2025-01-01", cron=5)
    with pytest.raises(stampmill.UsageError, match="the start, 2025-01-01T00:00:00, is after the end"):
        stampmill.schedule("2025-01-01", "2024-01-01", every="1d")
    with pytest.raises(stampmill.UsageError, match="is after the end"):
        stampmill.schedule("2024-01-01", "2025-01-01", every="1d").window("2024-06-01", "2024-05-01")


def test_imports_stay_light():
    script = """
import sys, stampmill
runs = stampmill.schedule("2024-01-01", "2025-01-01", cron="* 9 * * 1", tz="Europe/Rome")
assert len(runs) == 53 * 60 and "pyarrow" not in sys.modules
assert sum(map(len, runs.batches(1000))) == len(runs) and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
