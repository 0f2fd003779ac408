"""Runs in Airflow's environment. Saves what Airflow renders in each run of some DAGs, and their objects' plans."""

import json
import site
import sys
from pathlib import Path

from airflow.dag_processing.dagbag import DagBag
from airflow.sdk.execution_time import macros
from airflow.serialization.serialized_objects import DagSerialization
from airflow.timetables.base import TimeRestriction


def render(dag):
    stored = DagSerialization.from_dict(json.loads(json.dumps(DagSerialization.to_dict(dag))))
    start = min(task.start_date for task in dag.tasks)
    restriction, interval = TimeRestriction(start, stored.end_date, stored.catchup), None
    while info := stored.timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction):
        interval, at = info.data_interval, info.logical_date
        context = {"logical_date": at, "ds": f"{at:%F}", "ts": at.isoformat(), "macros": macros}
        context |= {"data_interval_start": interval.start, "data_interval_end": interval.end}
        values = {"at": at.isoformat()}
        for task, field in ((task, field) for task in dag.tasks for field in ("bash_command", "cwd")):
            if text := getattr(task, field):
                text = task.render_template(text, context | {"params": task.params.dump()}, dag.get_template_env())
                values[f"{task.task_id}.{field}"] = text if at >= task.start_date else None
        yield values


def main(folder, *our_packages):
    sys.path.insert(0, folder)
    bag = DagBag(folder)
    assert not bag.import_errors, bag.import_errors
    for each in our_packages:
        site.addsitedir(each)
    from stampmill.integrations.airflow import job

    found = {}
    for name, dag in bag.dags.items():
        plan = [run | {"at": run["at"].isoformat()} for run in job(dag).plan().to_pylist()]
        found[name] = {"airflow": list(render(dag)), "object": plan}
    Path(folder, "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
