import json
from datetime import date
from pathlib import Path

import pytest

from versions import needs

DAY = '@{dateformat("yyyy-MM-dd HH")}@'
COORDINATOR = """<coordinator-app name="c" frequency="${coord:days(1)}"
    start="2024-01-01T00:00Z" end="3000-01-01T00:00Z" timezone="UTC" xmlns="uri:oozie:coordinator:0.4">
  <action><workflow><app-path>/wf</app-path><configuration>
    <property><name>day</name><value>${zone}/${coord:formatTime(coord:nominalTime(), 'MMdd')}</value></property>
    <property><name>id</name><value>${coord:actionId()}</value></property>
  </configuration></workflow></action>
</coordinator-app>"""


@pytest.fixture
def job():
    Path("coordinator.xml").write_text(COORDINATOR)
    Path("job.properties").write_text("oozie.coord.application.path=hdfs://nn/coordinator.xml\nzone=raw\n")
    return "job.properties"


def test_render(command, engine):
    arguments = ["--at", "2024-03-01T02:00Z", "--tz", "America/New_York", "-Ddb=a=b", "--engine", engine]
    assert command("render", "@{db}@ " + DAY, *arguments).out == "a=b 2024-02-29 21\n"


def test_render_is_for_now_by_default_and_expand_only_when_told(command):
    year, earliest = '@{dateformat("yyyy")}@', date.today().year
    assert earliest <= int(command("render", year).out) <= date.today().year
    assert earliest <= int(command("expand", year, "--at", "now").out) <= date.today().year
    assert "--at now" in command("expand", year).error


def test_tpt_takes_the_flags_of_tbuild(command):
    Path("j.tpt").write_text("DEFINE JOB j (VARCHAR x = @a, y = @b, z = @c);\n")
    Path("global").write_text("a = 'g', b = 'g', c = 'g'")
    Path("local").write_text("b = 'l', c = 'l'")
    out = command("render", "-f", "j.tpt", "--global-vars", "global", "-v", "local", "-u", "c = 'u'").out
    assert "x = 'g', y = 'l', z = 'u'" in out
    assert "put -f before" in command("render", "j.tpt").error


def test_instants_from_columns(expand):
    assert expand(DAY, "--at-column", "t", "--at-unit", "s", content="t\n3600\n").lines == ["1970-01-01 01"]
    assert expand(DAY, "--at-column", "t", "--at-format", "d/M/yyyy", content="t\n3/4/2024\n").lines == [
        "2024-04-03 00"
    ]
    zoned = expand(DAY, "--at", "2024-01-01T00:00Z", "--tz-column", "z", content="z\nAsia/Tokyo\nUTC\n")
    assert zoned.lines == ["2024-01-01 09", "2024-01-01 00"]
    assert "r.csv: there is no column 'now' for --at-column" in expand(DAY, "--at-column", "now", content="t\n1").error
    assert "--at-column" in expand(DAY, "--at", "t", content="t\n2024-01-01").error


@pytest.mark.parametrize(
    "rule", [["--every", "12h"], ["--cron", "0 */12 * * *"], ["--rrule", "FREQ=HOURLY;INTERVAL=12"]]
)
def test_records_at_each_instant_of_a_schedule(expand, rule):
    lines = expand('@{dateformat("HH")}@@{a}@', "--from", "2024-01-01", "--to", "2024-01-02", *rule, content="a\nx\ny")
    assert lines.lines == ["00x", "00y", "12x", "12y"]


def test_records_with_their_own_templates(expand):
    content = "t,n\na/@{n}@,1\n@{n}@/b,2\na/@{n}@,3\n"
    assert expand("--template-column", "t", content=content).lines == ["a/1", "2/b", "a/3"]
    assert expand("--template-column", "t", "--keep", "n", content=content).lines[1] == '{"n":"2","text":"2/b"}'
    assert expand("--template-column", "t", "--each-to", "@{n}@.txt", content=content).status == 0
    assert Path("2.txt").read_text() == "2/b\n"
    assert "r.csv, line 5, row 4" in expand("--template-column", "t", content=content + "@{oops,4\n").error


def test_plan_cuts_a_window_and_lists_what_is_left(command, job, engine):
    outcome = command("plan", "-config", job, "-Dzone=z", "--from", "2999-12-30", "--engine", engine)
    rows = [json.loads(line) for line in outcome.lines]
    assert [(row["at"], row["day"]) for row in rows] == [
        ("2999-12-30T00:00:00Z", "z/1230"),
        ("2999-12-31T00:00:00Z", "z/1231"),
    ]
    assert outcome.err.count("coord:actionId") == 1


def test_plan_takes_a_schedule_and_keeps_its_inputs(command, job):
    window = ["--from", "2020-05-01", "--to", "2020-07-01"]
    assert [json.loads(line)["day"] for line in command("plan", job, *window, "--every", "1mo").lines] == [
        "raw/0501",
        "raw/0601",
    ]
    assert command("plan", job, *window, "--format", "csv").out.startswith("at,")
    assert "would replace an input" in command("plan", job, *window, "--format", "csv", "-o", "coordinator.xml").error


def test_explain_takes_a_template_or_a_job(command, job):
    assert "region" in command("explain", "@{region}@").out
    assert "zone" in command("explain", job).out


def test_version_names_the_engine(command):
    assert command("--version").out.endswith(" (native engine)\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["render", "@{oops"], "never closed"),
        (["render", "x", "--tz", "Europe/Berln"], "Europe/Berlin"),
        (["render", "x", "--at", "2024-02-30"], "no such date"),
        (["render", "-f", "none.txt"], "none.txt: cannot read the file"),
        (["expand", "-t", "a=x", "-t", "b=@{"], "in 'b'"),
        (["expand", "@{x}@", "--from", "2024-01-01", "--to", "2024-01-02", "--every", "soon"], "soon"),
        (["plan", "none.properties"], "none.properties"),
    ],
)
def test_bad_input_is_status_1(command, arguments, message):
    assert message in command(*arguments).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        pytest.param("", "Usage", marks=needs("click", "8.2", "the status 2 after the help for no arguments")),
        ("render", "give a template"),
        ("render x -f y", "give TEXT or -f, not both"),
        ("render x -d jinja", "is not one of"),
        ("render x -D name", "needs a name, then ="),
        ("render \udcff", "not UTF-8"),
        ("render x -D a=\udcff", "not UTF-8"),
        ("expand x --at now --at-column t --records r.csv", "give --at or --at-column, not both"),
        ("expand x --from 2024-01-01 --every 1d", "needs both --from and --to"),
        ("expand x --from 2024-01-01 --to 2024-01-02", "need --every, --cron or --rrule"),
        ("expand x --keep a", "--keep needs --records"),
        ("expand x --at-unit s", "--at-unit needs --at-column"),
        ("expand x --force", "--force needs --each-to"),
        ("expand x --threads 0", "--threads"),
        ("expand x --records r.csv --encoding rot13", "is not an encoding"),
        ("expand x --records r.csv --delimiter ;;", "one ASCII character"),
        ("expand x --records r.parquet --delimiter ;", "is for CSV and TSV"),
        ("expand -t a=1 -t a=2", "two templates are named 'a'"),
        ("expand -t a=1 -t b=2 -o o.txt", "the output has several columns"),
        ("expand -t a=1 -t b=2 --format lines", "only one column"),
        ("plan", "give a job"),
    ],
)
def test_bad_usage_is_status_2(command, arguments, message):
    outcome = command(*arguments.split())
    assert (outcome.status, outcome.data) == (2, b"")
    assert message in outcome.err
