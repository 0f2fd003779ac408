"""Converts an Oozie coordinator or bundle to a DAG file that is proved equal to its plan."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from stampmill.compiler.diagnostics import counted
from stampmill.errors import UsageError, shown, within
from stampmill.jobs.coordinator import CoordinatorPart
from stampmill.jobs.model import JobFile
from stampmill.migrate.coordinators import CoordinatorTranslator, Proof, name_workflow
from stampmill.migrate.dag_file import to_key, write_file
from stampmill.migrate.jinja import NamePool
from stampmill.time.moments import Moment, When, now
from stampmill.time.zones import UTC


class Conversion(NamedTuple):
    text: str
    proofs: list[str]  # a sentence for each DAG, on what was compared
    notes: list[str]  # what the owner of the DAGs must know or do
    reminder: str  # the DAGs that are still to be written


def convert(file: JobFile | None, start: When | None, years: int, conn_id: str | None) -> Conversion:
    if not isinstance(years, int) or isinstance(years, bool) or years < 1:
        raise UsageError(f"years must be a whole number above 0, not {shown(years)}")
    if not isinstance(conn_id, str | None):
        raise UsageError(f"conn_id must be the name of an Airflow connection, not {shown(conn_id)}")
    if file and file.runs_once:
        raise UsageError("the job is a workflow with no coordinator", hint="a workflow's own actions are not converted")
    # A schedule that replaces a coordinator's own has lost the server's zone, which is its `window_zone`.
    parts = [part for part in file.parts if isinstance(part, CoordinatorPart)] if file else []
    if not parts or not all(part.schedule and part.schedule.window_zone for part in parts):
        raise UsageError("only an Oozie coordinator or bundle, on its own schedule, can be converted to Airflow")
    workflow_ids = dict.fromkeys(map(name_workflow, parts))
    dag_ids, variables = NamePool(workflow_ids), NamePool()
    dags, proofs, notes = [], [], []
    for part in parts:
        assert part.schedule
        key = to_key(part.name)
        dag_id = dag_ids.take(f"{key}_coordinator" if key in workflow_ids else key)
        with within(f"the coordinator {part.name!r}"):
            proof = Proof(part.schedule.window(start), years)
            dag = CoordinatorTranslator(part, proof, f"{dag_id}_" * (len(parts) > 1), variables).translate(dag_id)
        dags.append(dag)
        proofs.append(f"{dag_id}: {proof}")
        # This note depends on the clock, so it is not written into the file.
        if dag.catches_up and (past := bisect_left(proof.instants, now().instant)):
            notes.append(
                f"{dag_id}: Airflow will catch up on {counted(past, 'past run')}, from {Moment(dag.first_run, UTC)}."
                " Give a later start (--from) to leave out those that Oozie has done."
            )
        notes += [f"{dag_id}: {note}" for note in dag.notes]
    workflows = ", ".join(workflow_ids)
    reminder = f"A workflow's own actions are not converted. Write a DAG, and switch it on, for: {workflows}."
    return Conversion(write_file(dags, conn_id), proofs, notes, reminder)
