import json
from pathlib import Path

import pytest

from stampmill.explain.text import shorten_lists

ROLLUP = Path(__file__).parents[2] / "examples" / "oozie"


def table(command, *arguments):
    return [" ".join(line.split()) for line in command("plan", *arguments, "--format", "table").lines]


def write_job(name, hour, **params):
    cron = {"expression": f"0 0 {hour} * * ?", "expressionTimeZone": "GMT+8", "startTime": "2025-01-01T00:00:00+08"}
    params = [{"name": key, "value": value} for key, value in params.items()]
    Path("jobs").mkdir(exist_ok=True)
    document = {"name": name, "nodes": [], "params": params, "schedule": {"type": "CRON", "cron": cron}}
    Path(f"jobs/{name}.job").write_text(json.dumps(document))


def test_lists_are_short_and_times_are_in_the_jobs_zone(command):
    lines = table(command, ROLLUP)
    assert lines[:3] == ["The same as another column", "in.hours input", "out.total output"]
    assert lines[-2] == (
        "2024-04-01T00:00:00+02:00 2024-03-31 hdfs://nn/clicks/20240331/21 ... hdfs://nn/clicks/20240330/23 (23 items)"
        " hdfs://nn/totals/20240331"
    )


def test_each_job_has_its_constants_once_above_its_own_columns(command):
    write_job("a", 1, db="sales", day="#{Job.getPlanTime('dd')}")
    write_job("b", 2, area="east")
    lines = [line for line in table(command, ".", "--to", "2025-01-03") if line.strip("─ ")]
    assert lines == [
        *["job a", "The same in these 2 runs", "db sales", "at day"],
        *["2025-01-01T01:00:00+08:00 01", "2025-01-02T01:00:00+08:00 02"],
        *["job b", "The same in these 2 runs", "area east", "at"],
        *["2025-01-01T02:00:00+08:00", "2025-01-02T02:00:00+08:00"],
    ]
    one_run = table(command, "jobs/a.job", "--to", "2025-01-01T00:00Z", "--tz", "UTC")
    assert one_run[-1] == "2024-12-31T17:00:00Z sales 31"


def test_a_long_plan_stops(command):
    write_job("a", "*", db="sales")
    outcome = command("plan", ".", "--to", "2026-01-01", "--format", "table")
    assert outcome.lines[0] == "The same in these 1,000 runs"
    assert "the first 1,000 rows" in outcome.err


def test_columns(command):
    header = command("plan", ROLLUP, "--columns", "OUT*,day", "--columns", "day", "--format", "csv").lines[0]
    assert header == "at,output,out.total,day"
    assert "did you mean 'output'?" in command("plan", ROLLUP, "--columns", "outptu").error


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("-i /a,/b,/c,/d -o /e", "-i /a ... /d (4 items) -o /e"),
        ("(h='1') OR (h='2') OR (h='3') OR (h='10')", "(h='1') ... (h='10') (4 items)"),
        ("/a,/b,/c", None),
        ("select id,name,day,total from t", None),
        ("a OR b OR c OR d", None),
    ],
)
def test_what_counts_as_a_long_list(text, shown):
    assert shorten_lists(text) == (shown or text)


def test_explain_gives_the_model_as_text_and_as_data(command):
    arguments = ("explain", ROLLUP, "--at", "2024-03-29T23:00Z")
    text = command(*arguments).out
    assert "Datasets\n  clicks: an instance every 60 minutes" in text
    assert "done-flag: _SUCCESS" in text
    data = json.loads(command(*arguments, "--format", "json").out)
    [part] = data["parts"]
    assert part["datasets"][0]["done_flag"]["value"] == "_SUCCESS"
    assert part["inputs"][0]["instances"] == ["${coord:current(-coord:hoursInDay(-1))}", "${coord:current(-1)}"]
    values = {template["name"]: template["gives"]["value"] for template in data["templates"]}
    assert values["day"] == "2024-03-29"
    assert len(values["input"].split(",")) == 24


def test_json_masks_what_the_text_does(command):
    text = "x" * 400 + " password=hunter2 @{pwd}@"
    outcome = command("explain", text, "-D", "pwd=swordfish", "--format", "json", "--ops")
    assert "hunter2" not in outcome.out
    assert "swordfish" not in outcome.out
    assert "secrets are masked" in outcome.err
