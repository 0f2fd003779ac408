from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from stampmill.arrow_compat import arange
from stampmill.checks import rows
from stampmill.checks.collisions import repeats

NEW_YORK = "America/New_York"
AUTUMN, SPRING, YEAR = ("2024-10-30", "2024-11-07"), ("2024-03-06", "2024-03-14"), ("2024-01-01", "2025-01-01")


def macro(pattern, step=""):
    return f'@{{dateformat("{pattern}"{step})}}@'


DAY, HOUR, YESTERDAY = macro("yyyy-MM-dd"), macro("yyyy-MM-dd/HH"), macro("yyyy-MM-dd", ",-1,DAYS")


def counts(findings):
    return {finding.rule: finding.count for finding in findings}


@pytest.mark.parametrize(
    ("text", "tz", "span", "rule", "expected"),
    [
        (HOUR, NEW_YORK, AUTUMN, "1h", {"collision": 1}),
        (HOUR, NEW_YORK, ("2024-11-03T01:00", "2024-11-03T02:00"), "1h", {"collision": 1}),
        (HOUR, NEW_YORK, AUTUMN, "15m", {"collision": 4}),
        (macro("yyyyMMddHHmm"), NEW_YORK, AUTUMN, "10m", {"collision": 6}),
        (macro("dd-HH"), NEW_YORK, ("2024-09-01", "2024-12-01"), "1h", {"collision": 1}),
        (HOUR, "UTC", AUTUMN, "1h", {}),
        (HOUR, None, AUTUMN, "1h", {}),
        (HOUR, NEW_YORK, SPRING, "15m", {}),
        (macro("yyyyMMddHHXX"), NEW_YORK, AUTUMN, "1h", {}),
        ("@{timestamp()}@", NEW_YORK, AUTUMN, "1h", {}),
        (DAY, NEW_YORK, AUTUMN, "1h", {}),
        (DAY, NEW_YORK, AUTUMN, "12h", {}),
        (DAY, "UTC", ("2024-01-01T23:00", "2024-01-02T02:00"), "1h", {}),
        (DAY, "America/Sao_Paulo", ("2017-10-01", "2018-03-01"), "1h", {}),
        (DAY, "America/Havana", AUTUMN, "1h", {}),
        (DAY, "America/St_Johns", ("2010-11-06", "2010-11-09"), "1m", {}),
        (YESTERDAY, NEW_YORK, SPRING, "1h", {}),
        (macro("yyyy-MM"), NEW_YORK, YEAR, "1d", {}),
        (macro("YYYY-ww"), NEW_YORK, ("2021-01-01", "2024-01-01"), "1d", {}),
        (macro("HH"), NEW_YORK, AUTUMN, "1h", {}),
        (macro("EEE"), NEW_YORK, YEAR, "1d", {}),
        (macro("MM/dd"), NEW_YORK, ("2023-01-01", "2025-06-01"), "1d", {}),
        ("/constant", NEW_YORK, AUTUMN, "1h", {}),
        (macro("yyyyMMddhh"), "UTC", ("2024-01-01", "2024-01-03"), "1h", {"twelve-hour": 24, "collision": 24}),
        (macro("YYYYMMdd"), "UTC", ("2024-01-01", "2026-01-01"), "1d", {"week-year": 7}),
        (macro("YYYYMMdd"), "UTC", ("2021-12-01", "2023-01-01"), "1d", {"week-year": 6, "collision": 6}),
        (macro("yyyy/dd"), "UTC", ("2024-01-01", "2024-02-03"), "1d", {"collision": 2}),
        (DAY, NEW_YORK, AUTUMN, "24h", {"collision": 1}),
        (DAY, NEW_YORK, ("2024-03-06T23:30", "2024-03-14"), "24h", {"skipped-date": 1}),
        (YESTERDAY, NEW_YORK, SPRING, "1d", {"collision": 1, "skipped-date": 1}),
        (YESTERDAY, NEW_YORK, ("2024-01-01T04:00", "2025-01-01"), "1d", {}),
        (YESTERDAY, "Europe/Berlin", YEAR, "1mo", {"skipped-date": 1}),
        (DAY, NEW_YORK, YEAR, "0 0 * * 1-5", {}),
        (DAY, NEW_YORK, YEAR, "2d", {}),
        (DAY, NEW_YORK, YEAR, "30 2 * * *", {"moved-run": 1}),
        (DAY, NEW_YORK, ("2024-01-01T02:30", "2025-01-01"), "1d", {"moved-run": 1}),
        (DAY, NEW_YORK, YEAR, "0 30 2 * * ?", {"skipped-run": 1}),
        (DAY, NEW_YORK, YEAR, "30 1 * * *", {}),
        (DAY, NEW_YORK, AUTUMN, "*/30 1 * * *", {"doubled-run": 2}),
        (DAY, NEW_YORK, SPRING, "0 * * * *", {}),
        (DAY, NEW_YORK, AUTUMN, "*/5 * * * *", {}),
        (DAY, NEW_YORK, SPRING, "0 0 * * * ?", {}),
        (DAY, NEW_YORK, AUTUMN, "0 0 * * * ?", {"skipped-run": 1}),
        (DAY, NEW_YORK, SPRING, "30 2 * * 1", {}),
    ],
)
def test_over_a_schedule(compile, text, tz, span, rule, expected):
    schedule = stampmill.schedule(*span, **{"cron" if " " in rule else "every": rule})
    assert counts(compile(text, tz=tz).check(at=schedule)) == expected


def test_examples_name_the_runs_and_the_text(compile):
    [collision] = compile(f"/d/{HOUR}", tz=NEW_YORK).check(at=stampmill.schedule(*AUTUMN, every="1h"))
    assert collision.examples == ("2024-11-03T01:00:00-04:00 and 2024-11-03T01:00:00-05:00 both give /d/2024-11-03/01",)
    [skip] = compile(YESTERDAY, tz=NEW_YORK).check(at=stampmill.schedule(*SPRING, every="1d"), ignore="collision")
    assert skip.examples == ("no run gives 2024-03-10: 2024-03-11T00:00:00-04:00 gives 2024-03-09",)
    [moved] = compile(DAY, tz=NEW_YORK).check(at=stampmill.schedule(*SPRING, cron="30 2 * * *"))
    assert moved.examples == ("2024-03-10T02:30:00 does not exist, so it runs at 2024-03-10T03:00:00-04:00",)


def test_a_rule_of_icalendar_is_moved_too(compile):
    schedule = stampmill.schedule("2024-03-01T02:15", "2024-04-01", rrule="FREQ=DAILY;UNTIL=20240320T000000Z")
    assert counts(compile(DAY, tz=NEW_YORK).check(at=schedule)) == {"moved-run": 1}


def test_calendar_steps(compile):
    daily = stampmill.schedule("2023-01-01", "2024-01-01", every="1d")
    assert compile("${dateformat(yyyyMMdd,-1,DAY)}", "cdm", NEW_YORK).check(at=daily) == []
    found = compile("${dateformat(yyyyMMdd,-1,MONTH)}", "cdm").check(at=daily)
    assert counts(found) == {"collision": 7, "skipped-date": 7}


def test_a_rounded_time_shares_by_design_unless_it_rarely_does(compile):
    hourly = stampmill.schedule(*AUTUMN, every="1h")
    assert compile("${timestamp(dateformat(yyyyMMdd))}", "cdm", NEW_YORK).check(at=hourly) == []
    assert counts(compile("${timestamp(dateformat(yyyyMMddHH))}", "cdm", NEW_YORK).check(at=hourly)) == {"collision": 1}
    assert compile("${YEAR}${MONTH}${DAY}/${HOUR - HOUR % 6}", "oozie").check(at=hourly) == []


def test_a_run_that_fails_is_a_finding(compile):
    template = compile("#{10 / (DateUtil.getDay(Job.planTime) - 8)}", "dataarts")
    [finding] = template.check(at=stampmill.schedule(*SPRING, every="1d"))
    assert finding.rule == "failed-run"
    assert finding.message.startswith("the run at 2024-03-08T00:00:00 fails")


def hours(count):
    return [datetime(2024, 11, 3, 3, tzinfo=UTC) + timedelta(hours=number) for number in range(count)]


def test_records_with_times_in_any_order(compile):
    records = {"at": [*reversed(hours(6)), *hours(6), None], "region": ["eu"] * 6 + ["us"] * 7}
    [finding] = compile(f"/@{{region}}@/{HOUR}", tz=NEW_YORK).check(records, "at")
    assert finding.count == 2
    assert finding.examples[0].startswith("2024-11-03T01:00:00-04:00 (row 4) and 2024-11-03T01:00:00-05:00 (row 3)")
    assert compile(f"/@{{region}}@/{DAY}", tz=NEW_YORK).check(records, "at") == []
    assert counts(compile(HOUR, tz=NEW_YORK).check(at=hours(6))) == {"collision": 1}


def test_records_under_a_schedule(compile):
    template, hourly = compile(f"/@{{t}}@/{HOUR}", tz=NEW_YORK), stampmill.schedule(*AUTUMN, every="1h")
    assert counts(template.check({"t": ["a", "b"]}, hourly)) == {"collision": 2}
    daily = stampmill.schedule(*SPRING, every="1d")
    found = compile(f"/@{{t}}@/{YESTERDAY}", tz=NEW_YORK).check({"t": ["a", "b"]}, daily)
    assert counts(found) == {"collision": 2, "skipped-date": 1}


def test_the_same_hour_in_two_zones_is_no_collision(compile):
    assert compile(HOUR).check({"at": ["2024-05-01T09:00+09:00", "2024-05-01T09:00-04:00"]}, "at") == []
    zones = {"zone": ["Asia/Tokyo", "Europe/Paris", "Europe/London"]}
    assert (
        compile(HOUR).check(zones, stampmill.schedule("2024-05-01", "2024-05-03", every="1h"), tz_column="zone") == []
    )


def test_each_zone_of_the_records_is_a_series_of_its_own(compile):
    daily = stampmill.schedule(*SPRING, every="1d")
    found = compile(YESTERDAY).check({"zone": ["UTC", NEW_YORK]}, daily, tz_column="zone")
    assert counts(found) == {"collision": 1, "skipped-date": 1}
    assert found[1].examples == ("no run gives 2024-03-10: 2024-03-11T00:00:00 (row 2) gives 2024-03-09",)


def test_records_without_times(compile):
    assert compile("/@{region}@").check({"region": ["eu", "us", "eu", "us", None, None]}) == []
    assert compile("/fixed").check({"id": [1, 2, 3]}) == []
    [joined] = compile("/@{a}@@{b}@").check({"a": ["1", "12", "1"], "b": ["23", "3", "23"]})
    assert joined.examples == ("row 1 and row 2 both give /123",)
    [twice] = compile("/@{table}@").check({"table": [f"t{number}" for number in (*range(40), 7)]})
    assert twice.examples == ("row 8 and row 41 both give /t7",)
    assert counts(compile("/@{a}@").check({"a": ["ok", ".."]})) == {"failed-run": 1}
    [missing] = compile("/@{tabel}@").check({"table": ["t"]})
    assert missing.rule == "undefined-name"
    assert missing.mend.startswith("did you mean 'table'? If not, give it a value with vars (-D tabel=...)")


SECONDS = "yyyy-MM-dd HH:mm:ss"


@pytest.mark.parametrize(
    ("start", "end", "every", "expected"),
    [
        (macro(SECONDS, ",-1,DAYS"), macro(SECONDS), "1d", {"window-gap": 1, "window-overlap": 1}),
        (macro("dd/MM/yyyy HH", ",-1,DAYS"), macro("dd/MM/yyyy HH"), "1d", {"window-gap": 1, "window-overlap": 1}),
        (macro(SECONDS, ",-1,DAYS"), macro(SECONDS), "24h", {}),
        (macro(SECONDS, ",-1,DAYS"), macro(SECONDS, ",-1,SECONDS"), "24h", {}),
        (macro(SECONDS, ",-7,DAYS"), macro(SECONDS), "24h", {"window-overlap": 365}),
        (macro(SECONDS, ",-12,HOURS"), macro(SECONDS), "24h", {"window-gap": 365}),
        (f"{YESTERDAY} 00:00:00", f"{YESTERDAY} 23:59:59", "1d", {}),
        (f"{YESTERDAY} 00:00:00", f"{YESTERDAY} 22:59:59", "1d", {"window-gap": 365}),
        (f"{YESTERDAY} 00:00:00", f"{DAY} 23:59:59", "1d", {"window-overlap": 365}),
        (YESTERDAY, YESTERDAY, "1d", {}),
        (YESTERDAY, DAY, "1d", {}),
        (YESTERDAY, DAY, "2d", {"window-gap": 182}),
        (macro("yyyyMMddHH", ",-1,HOURS"), macro("yyyyMMddHH"), "1d", {"window-gap": 365}),
        (DAY, DAY, "6h", {}),
        (DAY, DAY, "2d", {"window-gap": 182}),
        (macro("yyyy-MM"), macro("yyyy-MM"), "1mo", {}),
        ("2024-01-01", DAY, "1mo", {"window-overlap": 10}),
    ],
)
def test_windows(compile, start, end, every, expected):
    job = stampmill.Job({"from": compile(start, tz=NEW_YORK), "to": compile(end, tz=NEW_YORK)})
    schedule = stampmill.schedule("2024-01-01T06:00", "2025-01-01", every=every)
    assert counts(job.check(at=schedule, windows=[("from", "to")])) == expected


def test_windows_of_epoch_times_and_of_cells(compile):
    ends = {"from": "${timestamp(-24,HOUR)}", "to": "${timestamp()}"}
    job = stampmill.Job({name: compile(text, "cdm", NEW_YORK) for name, text in ends.items()})
    assert counts(job.check(at=stampmill.schedule(*AUTUMN, every="1d"), windows=["from,to"])) == {"window-gap": 1}
    job = stampmill.Job({"from": compile("@{a}@"), "to": compile("@{b}@")})
    [gap] = job.check({"a": [1, 11, 21, 35], "b": [10, 20, 30, 40]}, windows=("from", "to"))
    assert gap.examples == ("row 4 starts at 35, but the run before ended at 30",)
    days = {"a": ["2024-01-01", "2024-01-05", "2024-01-08"], "b": ["2024-01-05", "2024-01-09", "2024-01-12"]}
    assert counts(job.check(days, windows=["from,to"])) == {"window-overlap": 1}
    with pytest.raises(stampmill.UsageError, match="cannot be put in order"):
        job.check({"a": ["x", "y"], "b": ["z", "w"]}, windows=["from,to"])
    with pytest.raises(stampmill.UsageError, match="did you mean 'from'"):
        job.check(days, windows=["form,to"])


def test_what_is_left_unchecked_is_noted(compile, monkeypatch):
    job = stampmill.Job(
        {"month": compile(macro("yyyy-MM"))}, stampmill.schedule("2020-01-01", "3000-01-01", every="1mo")
    )
    assert "the runs from 2030-01-01T00:00:00 on were not checked" in job.check().notes[0]
    assert job.check(end="2040-01-01").notes == []
    monkeypatch.setattr(rows, "OWN_RUNS", 12)
    assert "the runs from 2021-01-01T00:00:00 on" in job.check().notes[0]
    monkeypatch.setattr(rows, "BYTES_HELD", 1000)
    found = compile(YESTERDAY, tz=NEW_YORK).check(at=stampmill.schedule(*YEAR, every="1d"))
    assert counts(found) == {"collision": 1, "skipped-date": 1}
    assert "only the first 100 rows" in found.notes[0]


def test_a_schedule_with_no_run(compile):
    template = compile(YESTERDAY, tz=NEW_YORK)
    for at in stampmill.schedule("2024-01-01", "2024-01-01", every="1d"), stampmill.schedule(*SPRING, cron="@yearly"):
        assert counts(template.check(at=at)) == {"no-runs": None}
        assert template.check(at=at, ignore="no-runs") == []
    assert counts(template.check(at=pa.array([], pa.timestamp("s")))) == {"no-runs": None}


@pytest.mark.parametrize("records", [[], {"a": []}, pa.table({"a": pa.array([], pa.string())})])
def test_records_with_no_rows(compile, records):
    assert counts(compile("/@{a}@").check(records)) == {"no-runs": None}


def test_wrong_arguments_are_errors_and_not_findings(compile):
    with pytest.raises(stampmill.UsageError, match="did you mean 'collision'"):
        compile(DAY).check(ignore=["colision"])
    with pytest.raises(stampmill.UsageError, match="at_unit"):
        compile(DAY).check({"at": [1]}, "at", at_unit="days")
    with pytest.raises(stampmill.DataError, match="no column 'when'"):
        compile(DAY).check({"at": [1]}, "when")


TEXTS = st.sampled_from([None, "", "é", *(prefix * length for prefix in "ab" for length in (1, 7, 8, 9, 16, 17, 70))])


@given(st.lists(st.lists(TEXTS, max_size=30), max_size=5), st.integers(0, 9), st.integers(1, 60))
def test_the_native_set_agrees_with_its_twin(chunks, least, cycle):
    texts = pa.chunked_array([pa.array(["cut", *chunk], pa.string())[1:] for chunk in chunks], pa.string())
    times = arange(0, len(texts) + 1)[1:]
    assert repeats(texts, "native", times, least, cycle) == repeats(texts, "python", times, least, cycle)


def test_the_set_is_exact_over_many_texts(engine):
    texts = [f"{'x' * (number % 90)}{number}{'y' * (number % 7)}" for number in range(50_000)]
    found = repeats(pa.chunked_array([texts, [texts[123], texts[49_999]]]), engine)
    assert (found.later.to_pylist(), found.earlier.to_pylist()) == ([50_000, 50_001], [123, 49_999])


def test_every_bad_row_is_counted_and_several_are_shown(compile):
    batches = [pa.table({"x": ["../a", "ok", None, "../a"]}), pa.table({"x": ["../b", *["ok"] * 500, "../c", "../d"]})]
    [finding] = compile("/d/@{x}@").check(batches)
    assert (finding.rule, finding.count, finding.message) == ("failed-run", 5, "5 rows would fail")
    assert [example.split(":")[0] for example in finding.examples] == [
        f"row {row}, column 'x', value '../{name}'" for row, name in ((1, "a"), (5, "b"), (506, "c"))
    ]


def test_bad_rows_are_counted_whatever_gives_the_instants(compile):
    [finding] = compile(DAY).check(at=iter(["2024-01-01", "soon", "2024-02-30"]))
    assert (finding.count, "'soon'" in finding.examples[0], "row 3" in finding.examples[1]) == (2, True, True)
    [finding] = compile(f"/@{{x}}@/{DAY}").check({"x": ["..", "a", "../b"]}, stampmill.schedule(*SPRING, every="1d"))
    assert finding.count == 16
    assert "the run at 2024-03-06T00:00:00 (row 3) fails" in finding.examples[1]


def test_bad_rows_do_not_show_their_secrets(compile):
    [finding] = compile("/d/@{password}@").check({"password": ["../Hunter1", "../Hunter2"]})
    assert finding.count == 2
    assert "Hunter" not in str(finding)


def test_one_pause_is_one_example(compile):
    [finding] = compile(DAY, tz=NEW_YORK).check(at=stampmill.schedule(*AUTUMN, cron="0 */15 * * * ?"))
    assert (finding.rule, finding.count, len(finding.examples)) == ("skipped-run", 4, 1)


@pytest.mark.parametrize("span", [("2024-03-01", "2024-03-11"), ("2024-03-10", "2024-03-20")])
def test_the_first_or_last_run_may_be_the_skipped_one(compile, span):
    found = compile(DAY, tz=NEW_YORK).check(at=stampmill.schedule(*span, cron="0 30 2 * * ?"))
    assert counts(found) == {"skipped-run": 1}


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (stampmill.schedule(*YEAR, cron="30 2 * * *"), {"moved-run": 2}),
        (stampmill.schedule(*YEAR, cron="30 4 * * *"), {}),
        (stampmill.schedule(*AUTUMN, every="1h"), {"skipped-run": 1}),
        (stampmill.schedule(*SPRING, every="1h"), {"moved-run": 1}),
    ],
)
def test_clock_changes_in_the_zones_of_the_records(compile, schedule, expected):
    zones = {"zone": ["Asia/Tokyo", NEW_YORK, "Europe/Paris", None, NEW_YORK]}
    found = compile(DAY).check(zones, schedule, tz_column="zone")
    assert counts(found) == expected
    assert all(finding.examples[0].startswith(f"in {NEW_YORK}, ") for finding in found)


def test_an_end_that_may_or_may_not_be_inclusive_is_noted(compile):
    job = stampmill.Job({"from": compile(macro("yyyy-MM-dd", ",-7,DAYS")), "to": compile(YESTERDAY)})
    found = job.check(at=stampmill.schedule(*YEAR, every="1w"), windows=["from,to"])
    assert (found, len(found.notes), "include its end" in found.notes[0]) == ([], 1, True)
    one_run = job.check(at=stampmill.schedule(*YEAR, every="1y"), windows=["from,to"])
    assert "at least two runs" in one_run.notes[0]


@pytest.mark.parametrize("records", [{"k": ["b"], "n": ["none"]}, {"k": ["a", "b"], "n": ["-1", "none"]}])
def test_a_date_may_fail_in_a_branch_that_is_not_taken(compile, records):
    date = "coord:formatTime(coord:dateOffset(coord:nominalTime(), n, 'DAY'), 'yyyyMMdd')"
    template = compile(f"/${{k eq 'a' ? {date} : 'x'}}", "oozie")
    assert "skipped-date" not in counts(template.check(records, at=stampmill.schedule(*SPRING, every="1d")))
