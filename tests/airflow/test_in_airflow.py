"""Has Apache Airflow itself load converted jobs, list their runs and render their values."""

import json
from pathlib import Path

import pytest

import stampmill
from airflow_services import Airflow
from coordinators import EXAMPLES, write_coordinator

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Each job's plan, and what one Airflow process makes of its DAG."""
    home = tmp_path_factory.mktemp("airflow")
    airflow = Airflow(home)
    sources = {name: (write_coordinator(home / name, **job), {}) for name, job in EXAMPLES.items()}
    sources["rollup"] = (ROOT / "examples/oozie", {"end": "2024-11-01T00:00Z"})
    plans = {}
    for name, (folder, variables) in sources.items():
        (home / "dags" / f"dag_{name}.py").write_text(stampmill.load_job(folder, vars=variables).to_airflow(), "utf-8")
        plans[name] = stampmill.load_job(folder, vars=variables, show_secrets=True).plan().to_pylist()
    airflow.run("python", Path(__file__).with_name("inspect_dags.py"), home / "dags", '{"db_password": "hunter2"}')
    return plans, json.loads((home / "dags/found.json").read_text())


@pytest.mark.parametrize("name", [*EXAMPLES, "rollup"])
def test_runs_and_values_equal_the_plan(converted, name):
    plans, found = converted
    [runs] = found[f"dag_{name}"].values()
    assert [one["at"] for one in runs] == [row["at"].isoformat() for row in plans[name]]
    for one, row in zip(runs, plans[name], strict=True):
        assert one["conf"] == {
            key: text for key, text in row.items() if not key.startswith(("in.", "out.")) and key != "at"
        }
        assert [sensor["uris"] for sensor in one["sensors"]] == [text for key, text in row.items() if key[:3] == "in."]


def test_a_done_flag_stays_text(converted):
    [runs] = converted[1]["dag_hostile"].values()
    assert [sensor["done_flag"] for sensor in runs[0]["sensors"]] == ["{{ 2 }}.sh", "_SUCCESS"]
