"""Runs converted jobs on a real scheduler and triggerer, which have one worker between all their DAGs."""

import json
import shutil
import signal
from pathlib import Path

import pytest

import stampmill
from airflow_services import Airflow
from coordinators import event, write_coordinator

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Stand-ins for the programs that the example's workflow calls. `hdfs` goes on once the test allows it.
PROGRAMS = {
    "hdfs": 'echo "hdfs $*" >> "$HOME/calls"; until [ -e "$HOME/go" ]; do sleep 0.1; done',
    "beeline": 'echo "beeline $*" >> "$HOME/calls"',
}
WORKFLOWS = """
from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

for name in ("shared", "rerun", "retried", "stored", "paused", "late"):
    start = datetime(2030, 1, 1) if name == "late" else None
    with DAG(f"{name}_flow", start_date=start, is_paused_upon_creation=name == "paused"):
        EmptyOperator(task_id="load")
with DAG("broken_flow", is_paused_upon_creation=False):
    BashOperator(task_id="load", bash_command="false")
"""
# The first try finds the logical date free, as it would just before another coordinator took it.
LOSE_THE_RACE = """
def look_too_early(context):
    if context["ti"].try_number == 1:
        type(context["ti"]).get_dr_count = staticmethod(lambda *_, **__: 0)

workflow._pre_execute_hook = look_too_early
"""
# The store behind the connection `lake`. It records what it is asked, and is out of order the first time.
STORE = """
from pathlib import Path

class Store:
    def info(self, uri):
        with (Path.home() / "asked").open("a") as asked:
            is_first = not asked.tell()
            print(uri, file=asked)
        if is_first:
            raise ConnectionError("the store is down")

for scheme in ("abfs", "s3"):
    attach(scheme, "lake", fs=Store())
"""
# Airflow fails a try that resumes before its scheduler has seen the last worker end. So no test relies on an exact
# number of tries, and the sensors, which here resume every few seconds, get all that a busy machine may take.
HURRIED = {
    "POLL_SECONDS = 60": "POLL_SECONDS = 3",
    "retries=10,": "retries=1000,",
    "max_retry_delay=timedelta(minutes=30)": "max_retry_delay=timedelta(seconds=3)",
}


def write_dag(airflow, name, job, extra="", **options):
    text = job.to_airflow(**options)
    for slow, quick in HURRIED.items():
        text = text.replace(slow, quick)
    (airflow.home / f"dags/{name}.py").write_text(text + extra)


def add_single_run(airflow, name, workflow=None, extra="", conn_id=None, **job):
    folder = write_coordinator(airflow.home / name, end="2024-01-02T00:00Z", **job)
    file = folder / "workflow.xml"
    file.write_text(file.read_text().replace('"load"', f'"{workflow or name}_flow"'))
    write_dag(airflow, name, stampmill.load_job(folder), extra, conn_id=conn_id)


def add_example(airflow):
    """Two runs of the documented job, with the documented workflow."""
    folder = shutil.copytree(EXAMPLES / "oozie", airflow.home / "oozie")
    file = folder / "coordinator.xml"
    controls = "<controls><concurrency>2</concurrency></controls>"
    file.write_text(file.read_text().replace("<datasets>", f"{controls}<datasets>"))
    job = stampmill.load_job(folder, vars={"nameNode": f"file://{airflow.home}", "end": "2024-03-31T00:00Z"})
    write_dag(airflow, "rollup_coordinator", job)
    shutil.copy(EXAMPLES / "airflow/rollup.py", airflow.home / "dags")
    for name, script in PROGRAMS.items():
        (airflow.home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (airflow.home / "bin" / name).chmod(0o755)
    return job.plan().to_pylist()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Airflow with every test's DAGs. Each test switches on its own."""
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    (airflow.home / "dags/workflows.py").write_text(WORKFLOWS)
    plan = add_example(airflow)
    for name in ("retried", "paused", "late", "broken"):
        add_single_run(airflow, name)
    add_single_run(airflow, "rerun", values={"table": "old"})
    add_single_run(airflow, "first", "shared", values={"table": "a"})
    add_single_run(airflow, "second", "shared", LOSE_THE_RACE, values={"table": "b"})
    events = {
        "azure": event("coord:current(0)", uri="abfs://box@account.dfs.core.windows.net/${YEAR}/"),
        "amazon": event("coord:current(0)", uri="s3n://bucket/${YEAR}", flag=""),
    }
    add_single_run(airflow, "stored", extra=STORE, conn_id="lake", events=events)
    # The services are cleared away even if a time limit ends the tests.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        airflow.start_all()
        yield airflow, plan
    finally:
        airflow.kill_all()
        signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def airflow(installed):
    return installed[0]


def list_runs(airflow, dag_id):
    rows = airflow.query("select logical_date, conf, state from dag_run where dag_id = ? order by id", dag_id)
    return [(date[:19], json.loads(conf), state) for date, conf, state in rows]


def mark_done(uris):
    for uri in uris:
        folder = Path(uri.removeprefix("file://"))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "_SUCCESS").touch()


def test_each_workflow_runs_once_through_a_crash(installed):
    airflow, (first, second) = installed
    calls = airflow.home / "calls"
    waiting = "select 1 from task_instance where dag_id = 'rollup_coordinator' and state = ?"
    *early, last = first["input"].split(",")
    mark_done(early)
    airflow.set_paused("rollup_coordinator", False)
    airflow.wait_for("select distinct ti_id from task_reschedule limit 1 offset 1")
    assert not list_runs(airflow, "rollup")

    # The workflow is held between its steps, since Airflow itself repeats a step whose worker is lost.
    mark_done([last])
    airflow.wait_until(calls.exists)
    airflow.set_paused("rollup", True)
    (airflow.home / "go").touch()
    airflow.wait_for("select 1 from task_instance where task_id = 'prepare' and state = 'success'")
    assert airflow.query(waiting, "deferred")

    airflow.kill("scheduler")
    airflow.query("update job set state = 'failed' where job_type = 'SchedulerJob'")  # its health check would, later
    # At worst, the crash comes just after the workflow was started. The next scheduler then repeats that task.
    airflow.query("update task_instance set state = 'running', trigger_id = null where state = 'deferred'")
    airflow.start("scheduler")
    airflow.wait_for(f"{waiting} and try_number > 1", "deferred")
    airflow.set_paused("rollup", False)
    mark_done(second["input"].split(","))

    assert airflow.finish("rollup_coordinator", 2) == ["success", "success"]
    expected = []
    for run, ds in ((first, "2024-03-29"), (second, "2024-03-30")):
        values = f"--hivevar day={run['day']} --hivevar input={run['input']} --hivevar run={ds}"
        expected.append(f"hdfs dfs -rm -r -f {run['output']}")
        expected.append(f"beeline -u jdbc:hive2://hive/shop -f /apps/rollup/rollup.hql {values}")
    assert sorted(calls.read_text().splitlines()) == sorted(expected)
    dates = airflow.query("select logical_date, data_interval_end from dag_run where dag_id = 'rollup' order by id")
    assert dates == [(f"2024-03-{day} 23:00:00.000000",) * 2 for day in (29, 30)]


def test_a_rerun_gets_the_new_conf(airflow):
    assert airflow.finish("rerun") == ["success"]
    add_single_run(airflow, "rerun", values={"table": "new"})
    airflow.run("airflow", "tasks", "clear", "--yes", "rerun")
    assert airflow.finish("rerun") == ["success"]
    runs = [("2024-01-01 05:00:00", {"table": table}, "success") for table in ("old", "new")]
    assert list_runs(airflow, "rerun_flow") == runs


def test_a_retry_after_the_workflow_has_ended_starts_no_other(airflow):
    assert airflow.finish("retried") == ["success"]
    airflow.query("update task_instance set state = null where dag_id = 'retried'")
    airflow.query("update dag_run set state = 'running' where dag_id = 'retried'")
    assert airflow.finish("retried") == ["success"]
    assert len(list_runs(airflow, "retried_flow")) == 1
    assert airflow.read_logs("retried").count("Pausing task as DEFERRED") == 1


def test_two_coordinators_may_start_one_workflow_at_one_time(airflow):
    assert airflow.finish("first") == airflow.finish("second") == ["success"]
    assert airflow.query("select 1 from task_instance where dag_id = 'second' and try_number > 1")
    assert list_runs(airflow, "shared_flow") == [("2024-01-01 05:00:00", {"table": table}, "success") for table in "ab"]


@pytest.mark.parametrize(
    ("name", "cause", "runs"),
    [("paused", "paused_flow is paused", 0), ("late", "Remove its start_date", 1), ("broken", "broken_flow failed", 1)],
)
def test_a_run_fails_unless_its_workflow_did_the_work(airflow, name, cause, runs):
    assert airflow.finish(name) == ["failed"]
    assert cause in airflow.read_logs(name)
    assert len(list_runs(airflow, f"{name}_flow")) == runs


def test_a_sensor_uses_its_connection_and_outlasts_an_error(airflow):
    assert airflow.finish("stored") == ["success"]
    asked = (airflow.home / "asked").read_text().splitlines()
    assert "the store is down" in airflow.read_logs("stored")
    assert set(asked) == {"abfs://box@account.dfs.core.windows.net/2024/_SUCCESS", "s3://bucket/2024"}


def test_every_socket_is_on_loopback(airflow):
    airflow.wait_for("select distinct job_type from job where state = 'running' limit 1 offset 1")
    assert airflow.list_addresses() == {"127.0.0.1"}
