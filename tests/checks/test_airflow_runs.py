import pytest

import stampmill

DAILY = stampmill.schedule("2025-05-01", "2025-06-01", cron="@daily")
START, END = "{{ data_interval_start }}", "{{ data_interval_end }}"
YESTERDAY = "{{ data_interval_end.subtract(days=1) }}"


def rules(findings):
    return [finding.rule for finding in findings]


@pytest.mark.parametrize(
    "text",
    [
        f"ts >= '{START}' and ts < '{END}'",
        f"ts between '{START}' and '{END}'",
        "load --from {{ data_interval_start | ds }} --to {{ dag_run.data_interval_end | ds_nodash }}",
        "{{ data_interval_start.timestamp() }}-{{ data_interval_end.timestamp() }}",
        "{{ data_interval_start.int_timestamp }}-{{ data_interval_end.int_timestamp }}",
        "{% set last = data_interval_end %}{{ data_interval_start.isoformat() }} {{ last.isoformat() }}",
        "{{ data_interval_start.subtract(hours=1) }} {{ data_interval_end.subtract(hours=1) }}",
        "WHERE o.day >= DATE '{{ ds }}'\n  AND o.day < DATE '{{ data_interval_end | ds }}'\nGROUP BY 1",
        f"(ts < '{END}' and ts >= '{{{{ logical_date }}}}')",
    ],
)
def test_a_data_interval_is_empty_in_airflow_3_alone(compile, text):
    [finding] = compile(text, "airflow", interval="trigger").check(at=DAILY)
    assert (finding.rule, "CronDataIntervalTimetable" in finding.mend) == ("empty-window", True)
    assert rules(compile(text, "airflow", interval="trigger").check()) == ["empty-window"]
    assert compile(text, "airflow", interval="@daily").check(at=DAILY) == []


@pytest.mark.parametrize(
    "text",
    [
        f"ts >= '{YESTERDAY}' and ts < '{END}'",
        f"ts >= '{{{{ data_interval_start.subtract(days=1) }}}}' and ts < '{END}' -- {START}",
        "{{ macros.ds_add(data_interval_start | ds, -1) }} {{ data_interval_end | ds }}",
        f"load --until '{END}' > out-{{{{ ds }}}}",
        "day >= '{{ ds }}' and day <= '{{ ds }}'",
        "day >= date '{{ ds }}' and day < date '{{ ds }}' + 1",
        "day >= date '{{ ds }}' and day < date '{{ ds }}' + interval '1' day",
        "opened < '{{ ds }}' and closed >= '{{ ds }}'",
        "a.day < '{{ ds }}' and b.day >= '{{ ds }}'",
        "ts >= '{{ ds }}' and ts < '{{ ds }} 23:59:59'",
    ],
)
def test_a_window_that_holds_something(compile, text):
    assert compile(text, "airflow", interval="trigger").check(at=DAILY) == []


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (START, END, ["empty-window"]),
        ("{{ ds }}", "{{ data_interval_end | ds }}", ["empty-window"]),
        ("{{ data_interval_start | ds }}", "{{ data_interval_end | ts }}", ["empty-window"]),
        ("{{ ts_nodash }}", "{{ ts_nodash }}", ["empty-window"]),
        ("{{ ds }} 00:00:00", "{{ ds }} 00:00:00", ["empty-window"]),
        ("{{ ds }}", "{{ ds }}", []),
        ("{{ data_interval_start | ds }} 00:00:00", "{{ data_interval_end | ds }} 23:59:59", []),
        (YESTERDAY, END, []),
    ],
)
def test_the_ends_as_two_templates(compile, start, end, expected):
    job = stampmill.Job({"a": compile(start, interval="trigger"), "b": compile(end, interval="trigger")})
    assert rules(job.check(at=DAILY, windows=["a,b"])) == expected


@pytest.mark.parametrize(("first", "second"), [(">=", "<"), (">", "<="), (">", "<"), ("<=", ">"), ("<", ">=")])
def test_an_empty_range_in_another_dialect(compile, first, second):
    [finding] = compile(f"ts {first} '{{at:%F}}' and ts {second} '{{at:%F}}'", "python").check(at=DAILY)
    assert (finding.rule, finding.mend) == ("empty-window", "step back for the window's start")


@pytest.mark.parametrize(
    ("text", "zone", "cron"),
    [
        ("/d/{{ ds }}", "Europe/Budapest", "30 1 * * *"),
        ("/d/{{ ds_nodash }}", "America/New_York", "30 19 * * *"),
        ("/d/{{ macros.ds_add(ds, -1) }}", "Europe/London", "30 0 * * *"),
        ("/d/{{ logical_date.strftime('%Y/%m') }}", "Europe/Budapest", "30 1 1 * *"),
    ],
)
def test_a_date_that_shifts_in_utc_gets_the_local_date(compile, text, zone, cron):
    runs = stampmill.schedule("2024-01-01", "2025-01-01", cron=cron)
    fix = f"{{{{ logical_date.in_timezone('{zone}') | ds }}}}"
    assert {finding.mend.endswith(fix) for finding in compile(text, tz=zone).check(at=runs)} == {True}
    assert compile(fix, tz=zone).check(at=runs) == []
