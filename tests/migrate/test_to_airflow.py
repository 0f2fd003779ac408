"""Converting proves each job, so these tests look at what the proof cannot: the file, the refusals and the proof."""

import ast
import pickle
import subprocess
import sys

import pytest

import stampmill
from coordinators import DAILY, EXAMPLES, HOSTILE, event, formatted, write_coordinator
from stampmill.migrate import times

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def convert(tmp_path):
    return lambda **job: stampmill.load_job(write_coordinator(tmp_path / "job", **job)).to_airflow()


def keyword(text, name):
    return next(node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.keyword) and node.arg == name)


def test_the_files_are_formatted_and_clean(tmp_path):
    for name, job in EXAMPLES.items():
        text = stampmill.load_job(write_coordinator(tmp_path / name, **job)).to_airflow()
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
    for command in (["format", "--diff"], ["check", "--select", "E4,E7,E9,F,I"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", "."]
        done = subprocess.run(ruff, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("name", "timetable"),
    [
        ("elapsed", "DeltaTriggerTimetable(timedelta(minutes=1000))"),
        ("values", "CronTriggerTimetable('0 0 * * *', timezone='America/New_York')"),
        ("weekly", "CronTriggerTimetable('0 0 * * 0', timezone='America/New_York')"),
        ("quarterly", "CronTriggerTimetable('0 0 L 1,4,7,10 *', timezone='America/New_York')"),
        ("thirtieth", "MultipleCronTriggerTimetable('0 1 30 1,3-12 *', '0 1 L 2 *', timezone='America/New_York')"),
        ("either_day", "MultipleCronTriggerTimetable('0 6 1,15 * *', '0 6 * * 1', timezone='UTC')"),
        ("last_friday", "CronTriggerTimetable('30 0-1,22-23 * * L5', timezone='UTC')"),
        ("third_monday", "CronTriggerTimetable('0 0 * * 1#3', timezone='UTC')"),
        ("nearest_weekday", "CronTriggerTimetable('0 0 15W * *', timezone='UTC')"),
        ("second_day", "EventsTimetable("),
        ("skipped_time", "EventsTimetable("),
        ("last_weekday", "EventsTimetable("),
    ],
)
def test_timetables(convert, name, timetable):
    assert ast.unparse(keyword(convert(**EXAMPLES[name]), "schedule")).startswith(timetable)


def test_a_list_says_when_it_ends(tmp_path):
    job = write_coordinator(tmp_path / "job", "0 0 LW * ?", "2200-01-01T00:00Z", "2300-01-01T00:00Z")
    with pytest.warns(UserWarning, match="The list ends at 2201-12-31T00:00:00Z, BEFORE the job does"):
        assert "2201-12-31T00:00:00Z" in stampmill.load_job(job).to_airflow(years=2)


def test_a_step_is_short_where_that_is_exact(convert):
    yesterday = event("coord:current(-1)", every=DAILY, zone="UTC", uri="s3://b/${YEAR}-${MONTH}")
    text = convert(start="2024-01-01T00:00Z", zone="UTC", events={"a": yesterday})
    assert "\"s3://b/{{ logical_date.subtract(days=1).strftime('%Y-%m') }}\"" in text
    assert "# data-in a: ${coord:current(-1)}" in text


def test_the_dags_id_has_the_properties_filled_in(convert):
    assert 'dag_id="load-sales"' in convert(name="load-${table}", properties="table=sales")


def test_an_instance_may_be_pieced_together(tmp_path):
    job = write_coordinator(tmp_path / "job", events={"a": event(formatted("yyyy-MM"))})
    file = job / "coordinator.xml"
    file.write_text(file.read_text().replace("</instance>", "-01T00:00Z</instance>"))
    assert "-01T00:00Z" in stampmill.load_job(job).to_airflow()


def test_it_says_how_many_runs_airflow_will_catch_up_on(convert):
    with pytest.warns(UserWarning, match="catch up on 366 past runs, from 2024-01-01T05:00:00Z"):
        assert "catch up" not in convert()


@pytest.mark.parametrize(
    "job", [{"start": "2200-01-01T05:00Z", "end": "2201-01-01T00:00Z"}, {"controls": "<execution>NONE</execution>"}]
)
def test_it_says_nothing_of_catching_up_if_there_is_none(convert, recwarn, job):
    convert(**job)
    assert not [warning for warning in recwarn if "catch up" in str(warning.message)]


def test_it_names_the_properties_that_are_not_passed_on(convert):
    with pytest.warns(UserWarning, match=r"which conf lacks: db_password, queue\.$"):
        assert "hunter2" not in convert(values={"day": "${day}"}, properties="day=1\nqueue=q\ndb_password=hunter2")


def test_controls(convert):
    controls = "<timeout>${coord:hours(2)}</timeout><concurrency>3</concurrency><execution>LAST_ONLY</execution>"
    text = convert(frequency="30", controls=controls, events={"a": event("coord:current(0)")})
    settings = [ast.unparse(keyword(text, name)) for name in ("timeout", "max_active_runs", "catchup", "schedule")]
    assert settings == ["timedelta(minutes=120)", "3", "False", "CronTriggerTimetable('0,30 * * * *', timezone='UTC')"]


def test_no_limit_on_concurrency_is_explained(convert):
    assert "# The coordinator's concurrency has no limit" in convert(controls="<concurrency>-1</concurrency>")


def test_a_concurrency_of_zero_pauses_the_dag(convert):
    assert "    max_active_runs=1,\n    is_paused_upon_creation=True,\n" in convert(
        controls="<concurrency>0</concurrency>"
    )


def test_a_later_start_keeps_the_day_of_the_month(tmp_path):
    job = stampmill.load_job(write_coordinator(tmp_path / "job", "${coord:months(1)}", "2024-01-31T05:00Z"))
    text = job.to_airflow(start="2024-02-01")
    assert '"0 0 L * *"' in text
    assert "start_date=pendulum.datetime(2024, 2, 29, 4, 59, 59" in text


def test_a_dag_never_starts_itself(convert):
    text = convert(name="load")
    assert [keyword(text, name).value for name in ("dag_id", "trigger_dag_id")] == ["load_coordinator", "load"]


def test_a_run_id_is_ascii(convert):
    text = convert(name="bücher")
    assert [keyword(text, name).value for name in ("dag_id", "trigger_run_id")] == ["bücher", "bcher-kva__{{ ts }}"]


def test_hostile_text_stays_text(convert):
    text = convert(**EXAMPLES["hostile"])
    assert "os" not in [node.names[0].name for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import)]
    template = next(iter(ast.literal_eval(keyword(text, "conf")).values()))
    assert stampmill.compile(template, "airflow").render(at="2024-01-01") == f"{HOSTILE}2024-01-01T00:00Z{HOSTILE}"


@pytest.mark.parametrize(
    ("name", "value", "template"),
    [
        ("a", "${db_password}", "{{ var.value.db_password }}"),
        ("api.token", "hunter2", "{{ var.value.api_token }}"),
        ("a", "${concat(db_password, DAY)}", "{{ var.value.db_password }}{{ logical_date.strftime('%d') }}"),
        ("a", "${url}", "jdbc:x://h?password={{ var.value.db_password }}"),
        ("a", "jdbc:x://h?password=${plain}", "jdbc:x://h?password={{ var.value.plain }}"),
        ("a", f"s3a://k:hunter2@b/${{{formatted('yyyyMMdd')}}}", "s3a://k:{{ var.value.a_secret }}@b/{{ ds_nodash }}"),
    ],
)
def test_a_secret_becomes_a_variable(convert, name, value, template):
    properties = "db_password=hunter2\nplain=hunter2\nurl=jdbc:x://h?password=${db_password}"
    text = convert(values={name: value}, properties=properties)
    assert ast.literal_eval(keyword(text, "conf")) == {name: template}
    assert "hunter2" not in text
    assert "Set the Airflow variable" in text


def test_a_property_that_is_a_password_in_one_value_is_a_variable_in_all(convert):
    text = convert(values={"command": "mysql -p${word}", "again": "${word}"}, properties="word=hunter2")
    assert "hunter2" not in text
    assert "var.value" in ast.literal_eval(keyword(text, "conf"))["again"]


def test_neighbouring_secrets_share_no_variable_with_others(convert):
    values = {"a": "${password}${token}", "b": "${secret}${token}"}
    text = convert(values=values, properties="password=hunter2\ntoken=hunter3\nsecret=hunter4")
    assert ast.literal_eval(keyword(text, "conf")) == {
        name: f"{{{{ var.value.{name}_secret }}}}{{{{ var.value.{name}_secret_2 }}}}" for name in values
    }


def test_a_secret_in_a_uri_becomes_a_variable(convert):
    text = convert(events={"a": event("coord:current(0)", uri="s3a://key:hunter2@lake/${YEAR}")})
    assert "hunter2" not in text
    assert "var.value.dataset_d0_secret" in text


def test_show_secrets_puts_none_in_the_file(tmp_path):
    folder = write_coordinator(tmp_path / "job", values={"password": "hunter2"})
    with pytest.raises(stampmill.UsageError, match="never holds a secret"):
        stampmill.load_job(folder, show_secrets=True).to_airflow()


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ({"events": {"a": event("coord:latest(0)")}}, "coord:latest has no equal"),
        ({"events": {"a": event(("coord:future(0, 5)", "coord:future(2, 5)"))}}, "coord:future has no equal"),
        ({"events": {"a": event("coord:current(0)", uri="hcat://h:1/d/t/y=${YEAR}")}}, "HCatalog input"),
        ({"events": {"a": event("coord:current(0)", uri="s3://b/a,b/${YEAR}")}}, "comma"),
        (
            {
                "events": {"a": event("coord:current(0)")},
                "logic": '<input-logic><or><data-in dataset="a"/></or></input-logic>',
            },
            "input logic",
        ),
        ({"values": {"a": "${coord:actualTime()}"}}, "coord:actualTime has no equal"),
        ({"values": {"a": "${timestamp()}"}}, "'timestamp', as it is used here, has no equal"),
        ({"values": {"a": "${missing}"}}, "'missing' is not defined"),
        ({"values": {"password": "hunter2${coord:nominalTime()}"}}, "secret that varies"),
        ({"values": {"a": "${password == DAY}"}, "properties": "password=hunter2"}, "secret"),
        ({"values": {"a": "jdbc:x://h?password=hunter2${DAY}"}}, "secret that varies"),
        ({"values": {"a": "${urlEncode(coord:nominalTime())}"}}, "'urlEncode', as it is used here"),
        ({"controls": "<concurrency>many</concurrency>"}, "<concurrency>"),
    ],
)
def test_refusals(convert, job, cause):
    with pytest.raises(stampmill.TemplateError, match=cause) as raised:
        convert(**job)
    assert "hunter2" not in str(raised.value)


def test_a_wrong_translation_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(times.Clock, "skips_or_repeats", lambda *_: False)
    skipped = event("coord:current(-1)", every=DAILY, since="2023-01-01T07:30Z")
    folder = write_coordinator(tmp_path / "job", events={"a": skipped})
    with pytest.raises(stampmill.TemplateError, match="Airflow would differ at 2024-03-1"):
        stampmill.load_job(folder).to_airflow()


def test_a_bundle_gives_a_dag_and_a_variable_for_each_coordinator(tmp_path):
    folder = write_coordinator(tmp_path / "job", values={"password": "${password}"})
    entries = "".join(
        f'<coordinator name="{name}"><app-path>/app/coordinator.xml</app-path><configuration><property>'
        f"<name>password</name><value>hunter{name}</value></property></configuration></coordinator>"
        for name in ("eu", "us")
    )
    (folder / "bundle.xml").write_text(f'<bundle-app name="b" xmlns="uri:oozie:bundle:0.2">{entries}</bundle-app>')
    (folder / "job.properties").write_text("oozie.bundle.application.path=/app")
    text = stampmill.load_job(folder).to_airflow()
    assert all(f'dag_id="{name}"' in text and f"var.value.{name}_password" in text for name in ("eu", "us"))
    assert "hunter" not in text


def test_a_pickled_job_converts_alike(tmp_path):
    job = stampmill.load_job(write_coordinator(tmp_path / "job", **EXAMPLES["values"]))
    assert pickle.loads(pickle.dumps(job)).to_airflow() == job.to_airflow()


def test_the_model_of_a_value_holds_no_secret(tmp_path):
    values = {"url": "jdbc:x://h?password=hunter2&at=${coord:nominalTime()}"}
    [part] = stampmill.load_job(write_coordinator(tmp_path / "job", values=values))._file.parts
    assert part.formulas["url"].with_secrets_named
    assert b"hunter2" not in pickle.dumps(part.formulas)


def test_only_a_coordinator_converts():
    with pytest.raises(stampmill.UsageError, match="only an Oozie coordinator"):
        stampmill.Job({"a": stampmill.compile("{at}")}).to_airflow()
