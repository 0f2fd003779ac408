"""`upgrade-airflow`: what it reports, and that its patch keeps each value and every other byte."""

import subprocess
from pathlib import Path

import pytest

import stampmill
from command_line import command, in_a_scratch_folder  # noqa: F401
from dag_files import DAILY, HEAD, REPOSITORY, one_task, write, write_repository

START = "start_date=datetime(2024, 1, 1)"
KEPT = 'CronDataIntervalTimetable("@daily", timezone="UTC")'


@pytest.fixture
def upgrade(command):  # noqa: F811
    def upgrade(*arguments, path="."):
        outcome = command("upgrade-airflow", path, *arguments)
        return outcome.status, outcome.data.decode()

    return upgrade


@pytest.fixture
def patch(command):  # noqa: F811
    """Applies the patch with git, and gives what was said beside it."""

    def patch(*arguments):
        files = {path: path.read_bytes() for path in Path().rglob("*.*")}
        outcome = command("upgrade-airflow", ".", "--patch", *arguments)
        assert files == {path: path.read_bytes() for path in Path().rglob("*.*")}
        subprocess.run(["git", "apply", "--allow-empty"], input=outcome.data, check=True, capture_output=True)
        return outcome.err

    return patch


def plans(version):
    jobs = (stampmill.load_job(name, airflow_version=version) for name in REPOSITORY if name != "shared.py")
    return [job.plan().to_pylist() for job in jobs]


def test_a_patched_repository_has_the_old_runs_and_values_in_both_versions(upgrade, patch):
    write_repository(".")
    before = plans(2)
    assert upgrade()[0] == 1
    assert "changes 5 of 5 DAGs, and 0 with the patch" in patch("--catchup-by-default", "true")
    assert plans(2) == plans(3) == before
    assert upgrade()[0] == 0


def test_runs_are_compared_by_their_start(upgrade):
    one_task("'load {{ ds }}\\nuntil {{ data_interval_end | ds }}'", arguments=f"{DAILY}, catchup=True")
    status, report = upgrade("--from", "2024-03-02", "--to", "2024-03-03")
    assert status == 1
    assert "t.bash_command\n    2: load 2024-03-01\n    3: load 2024-03-02\n" in report


def test_a_date_that_moves_is_a_change_with_no_template(upgrade):
    one_task("'true'", arguments=f"{DAILY}, catchup=True")
    assert upgrade()[0] == 1
    for schedule in "None", KEPT, "'@once'", "CronTriggerTimetable('@daily', timezone='UTC')":
        one_task("'{{ ds }}'", arguments=f"schedule={schedule}, {START}, catchup=True")
        assert upgrade()[0] == 0


def test_catchup_is_never_guessed(upgrade, patch):
    one_task("'true'")
    assert "--catchup-by-default" in patch()
    assert "catchup" not in Path("d.py").read_text()
    assert (upgrade()[0], upgrade("--catchup-by-default", "false")[0]) == (1, 0)
    patch("--catchup-by-default", "false")
    assert "catchup=False" in Path("d.py").read_text()


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("'@daily'", "starts 6 days later"),
        ("'@weekly'", None),
        ("os.environ['A']", "of a date 7 days later"),
    ],
)
def test_a_sensor_that_would_wait_for_another_run(upgrade, other, expected):
    write("a.py", f"with DAG('a', schedule={other}, {START}): pass")
    write(
        "b.py", f"with DAG('b', schedule='@weekly', {START}):\n    ExternalTaskSensor(task_id='w', external_dag_id='a')"
    )
    report = upgrade()[1]
    assert expected in report if expected else "the sensor" not in report


def test_a_sensor_changes_if_only_the_other_dag_moves_or_only_on_mondays(upgrade):
    write("a.py", f"with DAG('a', schedule='@daily', {START}): pass")
    task = "ExternalTaskSensor(task_id='w', external_dag_id='a')"
    for schedule, expected in (KEPT, "1 day earlier"), ("'0 0 * * 1-5'", "2 days later"):
        write("b.py", f"with DAG('b', schedule={schedule}, {START}): {task}")
        assert f"waits for a run of a that starts {expected}" in upgrade("--from", "2024-03-05")[1]


def test_a_window_with_no_run_hides_no_change(upgrade):
    one_task("'{{ ds }}'", arguments=f"schedule='@monthly', {START}, catchup=True")
    assert upgrade("--from", "2024-03-05", "--to", "2024-03-06")[0] == 1
    assert upgrade("--from", "2024-03-06", "--to", "2024-03-05")[0] == 2


@pytest.mark.parametrize(("mark", "line_end", "last"), [("", "\n", "\n"), ("\ufeff", "\r\n", "")])
def test_every_other_byte_stays(patch, mark, line_end, last):
    def text(extra, schedule, name):
        dag = f"with DAG(  # é\f\n\t'é', {schedule},\n\t{START},\n):\n"
        task = f"\tBashOperator(task_id='t', bash_command='é next_ds {{{{ {name} }}}} {{{{ \"next_ds\" }}}}')"
        return (mark + HEAD + extra + dag + task + last).replace("\n", line_end).encode()

    Path("d.py").write_bytes(text("", 'schedule_interval = ("@daily")', "next_ds"))
    patch()
    extra = "from airflow.timetables.interval import CronDataIntervalTimetable\n"
    assert Path("d.py").read_bytes() == text(extra, f"schedule = ({KEPT})", "(data_interval_end | ds)")


@pytest.mark.parametrize(
    "schedule",
    [
        "'@daily' if STAGE == 'prod' else None",
        "RULES[STAGE]",
        "Variable.get('RULE', '@daily') if STAGE == 'prod' else None",
    ],
)
def test_the_patch_holds_in_the_other_environments(patch, schedule):
    before = "STAGE = os.getenv('STAGE', 'dev')\nRULES = {'prod': '@daily', 'dev': None}"
    one_task("'{{ data_interval_end | ds }}'", before, f"schedule_interval={schedule}, {START}")
    patch("-D", "STAGE=prod")
    for stage, expected in ("prod", ["2024-01-02"]), ("dev", []):
        plan = stampmill.load_job("d.py", airflow_version=3, vars={"STAGE": stage}).plan(end="2024-01-02")
        assert plan["t.bash_command"].to_pylist() == expected


@pytest.mark.parametrize(
    ("before", "arguments"),
    [
        ("RULE = os.getenv('RULE', None)", f"schedule_interval=RULE, {START}"),
        ("", f"schedule_interval='@daily' if os.getenv('STAGE', 'a') else timedelta(hours=1), {START}"),
        ("", f"schedule_interval=from_elsewhere(), {START}"),
        ("", "schedule_interval='@daily', start_date=from_elsewhere()"),
        ("OPTIONS = {'schedule': '@daily'}", f"{START}, **OPTIONS"),
        ("CronDataIntervalTimetable = 1", DAILY),
        ("", "schedule='@daily', start_date=pendulum.parse('2024-01-01T00:00+02:00')"),
    ],
)
def test_a_dag_that_cannot_be_proved_gets_no_edit(patch, before, arguments):
    text = one_task("'{{ execution_date }} {{ next_ds }}'", before, arguments).read_text()
    assert "d is left unpatched" in patch("--catchup-by-default", "true")
    assert Path("d.py").read_text() == text


@pytest.mark.parametrize("rule", ["'0 0 * * 1-5'", "'@monthly'", "'@yearly'", "os.getenv('RULE', '@daily')"])
def test_what_has_no_equal_is_named_and_left(patch, rule):
    one_task("'{{ prev_ds }} {{ next_ds }}', env={'ID': '{{ run_id }}'}", "", f"schedule={rule}, {START}")
    said = patch()
    assert "has no prev_ds" in said
    assert "t.env.ID" in said
    assert "{{ prev_ds }} {{ (data_interval_end | ds) }}" in Path("d.py").read_text()


@pytest.mark.parametrize("schedule", ["'@daily' if PROD else None", "RULE"])
def test_a_schedule_that_is_off_here_keeps_its_zone_where_it_is_on(patch, schedule):
    before = "PROD = os.getenv('STAGE', 'dev') == 'prod'\nRULE = '@daily' if PROD else None"
    one_task("'{{ ts }}'", before, f"schedule={schedule}, start_date=pendulum.datetime(2024, 1, 1, tz='Asia/Tokyo')")
    patch()
    plan = stampmill.load_job("d.py", airflow_version=3, vars={"STAGE": "prod"}).plan(end="2024-01-02")
    assert plan["t.bash_command"].to_pylist() == ["2023-12-31T15:00:00+00:00"]


def test_the_dags_of_one_call_are_patched_together_or_not_at_all(patch):
    loop = "for rule, start in (None, datetime(2024, 1, 1)), ('@daily', elsewhere()):"
    text = write("d.py", f"{loop}\n    with DAG(str(rule), schedule=rule, start_date=start): pass").read_text()
    patch()
    assert Path("d.py").read_text() == text


def test_only_a_name_in_a_real_tag_is_patched(patch):
    one_task("(f'{{{{ {COLUMN} }}}}'\n# '{{ next_ds }}'\n'{{ next_ds }}')", "COLUMN = 'execution_date'")
    assert "has no execution_date" in patch()
    text = Path("d.py").read_text()
    assert "COLUMN = 'execution_date'" in text
    assert "# '{{ next_ds }}'\n'{{ (data_interval_end | ds) }}'" in text


def test_a_removed_name_in_a_branch_that_is_not_taken_is_named(patch):
    one_task("'{% if params.a %}{{ next_ds }}{% else %}{{ tomorrow_ds }}{% endif %}', params={'a': 1}")
    assert "no task was seen to use this tomorrow_ds" in patch()


def test_an_included_file_is_patched_and_proved(patch):
    write("parts/day.sql", "{{ next_ds }}", "")
    one_task("\"{% include 'parts/day.sql' %}\"")
    assert "0 with the patch" in patch("--catchup-by-default", "true")
    assert Path("parts/day.sql").read_text() == "{{ (data_interval_end | ds) }}"


def test_the_diff_keeps_away_from_a_password(upgrade):
    one_task("'{{ ds }}'", "\nA = 1\nB = 2\nDB_PASSWORD = 'Hunter2'\nC = 3")
    assert "Hunter2" not in (diff := upgrade("--patch")[1])
    assert "+with DAG" in diff


def test_a_password_beside_an_edit_is_shown_only_on_request(command, upgrade):  # noqa: F811
    one_task("'{{ next_ds }}',\n  env={'DB_PASSWORD': 'Hunter2'}")
    outcome = command("upgrade-airflow", ".", "--patch")
    assert outcome.status == 2
    assert "Hunter2" not in str(outcome)
    assert "the diff would show a line that holds a password" in outcome.err
    assert "Hunter2" in upgrade("--patch", "--show-secrets")[1]


def test_a_file_that_two_dags_share_gets_only_the_edits_that_suit_both(patch):
    write("load.sh", "{{ prev_ds }} {{ execution_date }}", "")
    one_task("'load.sh'", path="daily.py")
    one_task("'load.sh'", arguments=DAILY.replace("daily", "weekly"), path="weekly.py")
    patch()
    assert Path("load.sh").read_text() == "{{ prev_ds }} {{ logical_date }}"


def test_a_removed_name_that_no_task_was_seen_to_use_is_named(upgrade):
    write("query.sql", "select 1\nwhere day = '{{ next_ds }}'", "")
    one_task("open('query.sql').read()")
    assert "query.sql, line 2" in upgrade()[1]
    one_task("elsewhere('{{ next_ds }}')")
    assert "d.py, line 10" in upgrade(path="d.py")[1]


def test_a_file_for_airflow_3_is_passed_over_and_a_wrong_path_is_refused(upgrade):
    one_task("'{{ ds }}'", "from airflow.sdk import DAG")
    status, report = upgrade()
    assert (status, "for Airflow 3 already" in report) == (0, True)
    assert upgrade(path="none.py")[0] == 2
