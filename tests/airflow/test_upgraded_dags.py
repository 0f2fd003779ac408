"""Has Airflow 3 itself load the DAGs that `upgrade-airflow` patched, and compares its values with the old plans."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import stampmill
from airflow_services import Airflow
from dag_files import REPOSITORY, write_repository

DAGS = ["berlin", "omitted", "east", "west", "steps"]


def plans(folder, version):
    jobs = (stampmill.load_job(folder / name, airflow_version=version) for name in REPOSITORY if name != "shared.py")
    parts = {name: part.plan().to_pylist() for job in jobs for name, part in job.parts.items()}
    return {name: [run | {"at": run["at"].isoformat()} for run in runs] for name, runs in parts.items()}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    airflow, folder = Airflow(home), home / "dags"
    write_repository(folder)
    old = plans(folder, 2)
    command = [sys.executable, "-m", "stampmill", "upgrade-airflow", ".", "--patch", "--catchup-by-default", "true"]
    patch = subprocess.run(command, cwd=folder, capture_output=True).stdout
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)
    airflow.run("python", Path(__file__).with_name("render_dags.py"), folder, *filter(os.path.isdir, sys.path))
    return old, plans(folder, 3), json.loads((folder / "found.json").read_text())


@pytest.mark.parametrize("name", DAGS)
def test_airflow_3_gives_the_values_of_airflow_2(upgraded, name):
    old, _, found = upgraded
    assert found[name]["airflow"] == old[name]
    assert bool(old[name]) is (name != "west")


@pytest.mark.parametrize("name", DAGS)
def test_the_object_and_the_file_give_the_same_plan(upgraded, name):
    _, new, found = upgraded
    assert found[name]["object"] == new[name]
