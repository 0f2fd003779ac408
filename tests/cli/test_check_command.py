import json
from pathlib import Path

import pytest

import stampmill
from stampmill.cli import run

ROOT = Path(__file__).parents[2]
WEEK_YEAR = '/d/@{dateformat("YYYY-MM-dd")}@'
HOURLY = ("--from", "2024-11-01", "--to", "2024-11-05", "--every", "1h")
COORDINATOR = """\
<coordinator-app name="c" frequency="{frequency}" start="2024-10-01T04:00Z" end="3000-01-01T00:00Z"
    timezone="America/New_York" xmlns="uri:oozie:coordinator:0.4">
  <datasets>
    <dataset name="d" frequency="${{coord:days(7)}}" initial-instance="2024-01-01T00:00Z" timezone="UTC">
      <uri-template>hdfs://nn:8020/d/${{YEAR}}/${{MONTH}}/${{DAY}}/${{HOUR}}</uri-template>
    </dataset>
  </datasets>
  <input-events><data-in name="i" dataset="d"><instance>{instance}</instance></data-in></input-events>
  <action><workflow><app-path>/wf</app-path><configuration>
    <property><name>value</name><value>{value}</value></property>
  </configuration></workflow></action>
</coordinator-app>"""
LOCAL_DAY = "${coord:formatTime(coord:dateTzOffset(coord:nominalTime(), 'America/New_York'), 'yyyyMMdd')}"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capfd, engine):
    def command(*arguments):
        status = run([*map(str, arguments), "--engine", engine])
        return status, "".join(capfd.readouterr())

    return command


@pytest.fixture
def findings(command):
    def findings(*arguments):
        status, out = command("check", *arguments, "--format", "json")
        found = json.loads(out)["findings"]
        assert status == (1 if found else 0)
        return found

    return findings


def rules(found):
    return [finding["rule"] for finding in found]


def oozie(frequency="${coord:days(1)}", instance="${coord:current(0)}", value=LOCAL_DAY):
    Path("coordinator.xml").write_text(COORDINATOR.format(frequency=frequency, instance=instance, value=value))
    Path("job.properties").write_text("oozie.coord.application.path=/apps/coordinator.xml\n")
    return "job.properties"


def test_status_and_text(command):
    status, out = command("check", WEEK_YEAR)
    assert (status, "/d/2025-12-29" in out, out.splitlines()[-1]) == (1, True, "1 finding")
    hourly = '/d/@{dateformat("yyyy-MM-dd/HH")}@'
    status, out = command("check", hourly, "--tz", "America/New_York", *HOURLY)
    assert (status, "/d/2024-11-03/01" in out) == (1, True)
    assert command("check", hourly, "--tz", "UTC", *HOURLY) == (0, "no findings\n")
    assert command("check", WEEK_YEAR, "--ignore", "collision,week-year")[0] == 0


def test_bad_usage(command):
    status, out = command("check", WEEK_YEAR, "--ignore", "weekyear")
    assert (status, "did you mean 'week-year'" in out) == (2, True)
    assert command("check", "-t", "a=x", "--window", "a,b")[0] == 2
    assert command("check")[0] == command("check", WEEK_YEAR, "--window", "a,b")[0] == 2


def test_one_pass_goes_over_every_file_broken_or_not(findings):
    Path("a.sql").write_text(f"select 1;\n{WEEK_YEAR}\n")
    Path("b.prm").write_text("#nothing ()\n")
    Path("c.tpt").write_text("SET Db = 'x';\nAPPLY ('DROP @Db' || @Tab || @Owner);\n")
    Path("d.json").write_text('{"jobs": ')
    found = findings("a.sql", "b.prm", "absent.prm", "c.tpt", "d.json")
    assert [(each["file"], each["line"], each["rule"]) for each in found] == [
        ("a.sql", 2, "week-year"),
        ("b.prm", 1, "invalid-template"),
        ("absent.prm", None, "invalid-template"),
        ("c.tpt", 2, "variable-in-string"),
        ("c.tpt", 2, "undefined-name"),
        ("c.tpt", 2, "undefined-name"),
        ("d.json", 1, "invalid-job"),
    ]


def test_named_templates_and_a_window(findings):
    start, end = (f'@{{dateformat("yyyy-MM-dd HH:mm",{days},DAYS)}}@' for days in (-1, 0))
    daily = ("--from", "2024-11-01", "--to", "2024-11-06", "--every", "1d", "--tz", "America/New_York")
    found = findings("-t", f"a={start}", "-t", f"b={end}", "-t", "c=@{oops", "--window", "a,b", *daily)
    assert [(each["name"], each["rule"]) for each in found] == [("c", "invalid-template"), ("a", "window-gap")]


def test_records_serve_every_template(findings):
    Path("r.csv").write_text("at,t\n2024-11-03T05:00Z,@{x}@\n2024-11-03T06:00Z,@{x}@\n")
    hourly = '@{dateformat("yyyyMMddHH")}@'
    found = findings(hourly, f"/{hourly}", "--records", "r.csv", "--at-column", "at", "--tz", "America/New_York")
    assert rules(found) == ["collision", "collision"]
    assert rules(findings("--template-column", "t", "--records", "r.csv")) == ["undefined-name"]


def test_a_job_is_checked_over_its_own_schedule(findings):
    assert findings(oozie(), "--to", "2025-12-01") == []
    [collision] = findings(oozie(frequency="1440"), "--to", "2024-12-01")
    assert (collision["name"], collision["file"], collision["line"]) == ("value", "coordinator.xml", 10)
    assert collision["examples"][0].endswith("both give 20241103")
    assert rules(findings(oozie(frequency="1440"), "--from", "2025-01-01", "--to", "2025-06-01")) == ["skipped-date"]


def test_the_names_and_inputs_of_a_job(findings):
    job = oozie(instance="2024-01-02T00:00Z", value="${a}/${b}/${coord:formatTime(coord:nominalTime(), 'yyyy-mm')}")
    expected = ["unsatisfiable-input", "undefined-name", "undefined-name", "minute-for-month", "collision"]
    assert rules(findings(job, "--to", "2024-10-20")) == expected


def test_a_job_that_never_ends_and_what_its_server_supplies(engine):
    cron = {"expression": "0 30 2 1-14 3 ?", "expressionTimeZone": "America/New_York"}
    node = {"name": "n", "type": "RESTAPI", "properties": [{"name": "url", "value": '#{Job.getNodeOutput("m")}'}]}
    schedule = {"type": "CRON", "cron": cron | {"startTime": "2024-01-01T00:00:00-05"}}
    Path("j.job").write_text(json.dumps({"name": "j", "nodes": [node], "schedule": schedule}))
    found = stampmill.load_job("j.job", engine=engine).check()
    assert [(finding.rule, finding.count) for finding in found] == [("skipped-run", 10)]
    assert "2034-03-01" in found.notes[0]


@pytest.mark.parametrize(
    "arguments",
    [
        ['@{password}@/@{dateformat("YYYYMMddhh")}@', "-D", "password=hunter2"],
        ['jdbc:x://h?password=hunter2&t=@{dateformat("YYYYMMddhh")}@'],
        ['hdfs://me:hunter2@h/@{dateformat("YYYYMMdd hh:00")}@'],
        ['tool --password hunter2 @{dateformat("YYYYMMddhh")}@'],
        ['{"password": "hunter2", "t": "@{dateformat("YYYYMMddhh")}@"}'],
        ["${url}/#{Job.getPlanTime('YYYYMMddhh')}", "-d", "dataarts", "-D", "url=x${pwd}", "-D", "pwd=hunter2"],
        [
            "${url}/${coord:formatTime(coord:nominalTime(), 'YYYYMMddhh')}",
            "-d",
            "oozie",
            "-Durl=x${pwd}",
            "-Dpwd=hunter2",
        ],
    ],
)
def test_no_secret_is_printed(command, arguments):
    status, out = command("check", *arguments, *HOURLY)
    assert (status, "week-year" in out, "collision" in out) == (1, True, True)
    status, explained = command("explain", *arguments, "--ops", "--at", "2024-03-01T09:00")
    assert (status, "20240301" in explained) == (0, True)
    assert "hunter2" not in out + explained + command("check", *arguments, *HOURLY, "--format", "json")[1]


def test_no_password_in_a_script_is_explained(compile):
    assert "hunter2" not in compile("UserPassword  = 'hunter2', Tab = @Tab", "tpt").explain(record={"Tab": "t"})
    assert "hunter2" not in compile("USERID gg, PASSWORD  ?p", "goldengate", vars={"p": "hunter2"}).explain()


def test_no_secret_cell_is_printed(compile):
    records = {"a": ["1", "12"], "api_key": ["23hunter2", "3hunter2"]}
    found = compile("@{a}@@{api_key}@").check(records)
    assert len(found) == 1
    assert "hunter2" not in str(found) + compile("@{api_key}@!").explain(record={"api_key": "hunter2"})


def test_a_header_that_would_answer_to_a_variable_clashes_with_it(findings):
    Path("r.csv").write_text("id,REGION\n1,east\n")
    [finding] = findings("/{region}/{id}", "-D", "region=all", "--records", "r.csv")
    assert "'region' has a value already" in finding["message"]
