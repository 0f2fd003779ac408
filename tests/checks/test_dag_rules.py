"""What `check` finds in Airflow's DAG files."""

import pytest

import stampmill
from command_line import in_a_scratch_folder  # noqa: F401
from dag_files import DAILY, one_task, write


def found(**options):
    return [(each.rule, each.span.line, each.span.text) for each in stampmill.check(".", **options)]


@pytest.mark.parametrize(
    ("command", "rule", "text"),
    [
        ("f'{os.sep}{{ ds }}'", "lost-brace", "{{ ds }}"),
        ("'{} {{ macros.ds_add(ds, 1) }}'.format(1)", "lost-brace", "{{ macros.ds_add(ds, 1) }}"),
        ("f'{{ ds }}' ' {{ ds }}' + '{{ ds }}'", "lost-brace", "{{ ds }}"),
        ("f'{{ds}}'", "lost-brace", "{{ds}}"),
        ("'a ' + (datetime.now() - timedelta(1)).strftime('%F')", "parse-time-now", "datetime.now()"),
        ("'a', env={'DAY': str(pendulum.today())}", "parse-time-now", "pendulum.today()"),
        ("'{{ ti.xcom_pull(key=next_ds) }}'", "removed-name", "next_ds"),
        ("'{{ dag_run.execution_date }}'", "removed-name", "dag_run.execution_date"),
        ("'{% if ti.a %}{{ yesterday_ds }}{% endif %}'", "removed-name", "yesterday_ds"),
        ("\"{{ ti.xcom_pull() ~ logical_date.strftime('%Y-%V') }}\"", "year-with-week", "%Y"),
        ("'{{ dss }}'", "undefined-name", "dss"),
        ("'{{ params.b }}', params={'a': 1}", "undefined-name", "params.b"),
        ("\"{{ ds.strftime('%Y') }}\"", "invalid-template", "strftime"),
        ("'docker inspect {{.Name}}'", "invalid-template", "."),
        ("'bash /opt/run.sh'", "invalid-template", "'bash /opt/run.sh'"),
    ],
)
def test_a_mistake_is_found_at_its_place(command, rule, text):
    one_task(command)
    assert found(airflow_version=2, ignore="collision") == [(rule, 10, text)]


@pytest.mark.parametrize(
    "command",
    [
        "f'{os.sep}{{{{ ds }}}}'",
        "f'${{ds}} {{\"ds\": 1}} {{ other }}'",
        "f'{{ds}}'.format(ds='{{ ds }}')",
        "'a', start_date=datetime.now()",
        "'a', doc_md=f'{datetime.now()}', execution_timeout=datetime(2030, 1, 1) - datetime.now()",
        "'{{ ti.xcom_pull() }} {{ conf.get(1) }} {{ var.value.a }} {{ nothing | default(1) }} {{ ds | own_filter }}'",
        "'{{ params.b }}', params=from_elsewhere()",
        "'{{ ' + from_elsewhere() + ' }}'",
        "'{% do a.append(1) %}'",
        "'a', not_a_field='{{ ref(1) }} {{.Name}}'",
        "'deployed/elsewhere.sh'",
    ],
)
def test_what_may_be_sound_is_no_finding(command):
    one_task(command)
    assert found(airflow_version=2) == []


def test_a_default_arg_is_ignored_unless_it_is_handed_on():
    before = "args = {'catchup': False, 'schedule_interval': '@daily'}"
    one_task("'a'", before, "schedule=args['schedule_interval'], default_args=args, start_date=datetime(2024, 1, 1)")
    assert found() == [("ignored-default-arg", 8, "'catchup'")]


def test_with_the_version_open_the_rules_of_both_apply():
    one_task("\"{{ data_interval_start }} {{ data_interval_end.strftime('%Y-%M-%d') }}\"")
    findings = stampmill.check(".")
    assert [each.rule for each in findings] == ["minute-for-month"]
    assert any("--airflow-version" in note for note in findings.notes)


def test_airflow_3_refuses_old_arguments():
    one_task("'a'", arguments=DAILY + ", concurrency=2")
    assert [each.message for each in stampmill.check(".", airflow_version=3)] == ["Airflow 3 refuses concurrency="]


def test_a_file_without_a_dag_is_named_unless_a_dag_imports_it():
    one_task("A", "from helper import A")
    write("helper.py", "A = 'a'")
    write("factory.py", "build_dags_from_yaml()")
    findings = stampmill.check(".")
    assert findings.summary == "no findings in 1 job"
    assert [note for note in findings.notes if "no DAG" in note] == ["factory.py: no DAG was found in the file"]


def sensor(own, other, more="", files=("a.py", "b.py")):
    start = "start_date=datetime(2024, 1, 1)"
    texts = dict.fromkeys(files, "")
    texts[files[0]] += f"with DAG('a', {start}, {other}): pass\n"
    texts[files[1]] += (
        f"with DAG('b', {start}, {own}):\n    ExternalTaskSensor(task_id='w', external_dag_id='a', {more})\n"
    )
    for name, text in texts.items():
        write(name, text)
    return stampmill.check(".", airflow_version=2)


@pytest.mark.parametrize("files", [("a.py", "b.py"), ("a.py", "a.py")])
def test_a_sensor_that_misses_is_given_its_delta(files):
    [finding] = sensor("schedule='0 4 * * *'", "schedule='30 1 * * *'", files=files)
    assert (finding.rule, finding.mend) == ("sensor-misses", "give execution_delta=timedelta(hours=2, minutes=30)")
    assert not stampmill.check(".", airflow_version=2, ignore="sensor-misses")
    assert not sensor("schedule='0 4 * * *'", "schedule='30 1 * * *'", "execution_delta=timedelta(minutes=150)", files)


def test_a_sensor_that_misses_only_some_runs():
    [finding] = sensor("schedule='0 1 * * *'", "schedule='0 1 * * 1-5'")
    assert "104 of 366 runs" in finding.message
    assert "execution_date_fn" in finding.mend


@pytest.mark.parametrize(
    ("other", "more"),
    [
        ("schedule='0 1 * * *'", "execution_date_fn=lambda date: date"),
        ("schedule='0 1 * * *'", "execution_delta=from_elsewhere()"),
        ("schedule=None", ""),
        ("schedule=os.environ['RULE']", ""),
        ("schedule=timedelta(hours=7), catchup=False", ""),
    ],
)
def test_a_sensor_that_cannot_be_judged_gets_a_note(other, more):
    findings = sensor("schedule='0 4 * * *'", other, more)
    assert not findings
    assert any("sensor that waits for a was not checked" in note for note in findings.notes)
