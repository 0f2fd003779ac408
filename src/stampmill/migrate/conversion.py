"""Converts an Oozie coordinator or bundle to a DAG file that is proved equal to its plan."""

from __future__ import annotations

from typing import NamedTuple

from stampmill import limits
from stampmill.errors import Error, LimitError, UsageError, shown
from stampmill.jobs.model import JobFile
from stampmill.migrate.coordinators import CoordinatorTranslator, name_workflow
from stampmill.migrate.dag import Dag
from stampmill.migrate.dag_file import write_file
from stampmill.migrate.names import Names, to_key
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment, When, now
from stampmill.time.zones import UTC

_YEAR = 365 * civil.DAY + 6 * civil.HOUR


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
    if file is None or not all(part.zone and part.schedule and part.schedule.window_zone for part in file.parts):
        raise UsageError("only an Oozie coordinator or bundle, on its own schedule, can be converted to Airflow")
    dag_ids, variables = Names(map(name_workflow, file.parts)), Names()
    dags, proofs, notes = [], [], []
    for part in file.parts:
        assert part.schedule
        key = to_key(part.name)
        dag_id = dag_ids.take(f"{key}_coordinator" if key in dag_ids else key)
        try:
            life = part.schedule.window(start)
            proved, count = _choose_proved_runs(life, years)
            translator = CoordinatorTranslator(part, life, proved, f"{dag_id}_" * (len(file.parts) > 1), variables)
            dags.append(translator.translate(dag_id))
        except Error as error:
            raise error.but(trail=(*error.trail, f"in the coordinator {part.name!r}")) from None
        is_whole = life.count(count) == count
        reach = "over the job's whole life" if is_whole else f"up to {Moment(proved.bounds[1], UTC)}"
        proofs.append(f"{dag_id}: {count:,} runs and {translator.values_compared:,} values equal the plan, {reach}")
        notes += [f"{dag_id}: {note}" for note in (*_note_catch_up(dags[-1], proved), *dags[-1].notes)]
    workflows = ", ".join(dict.fromkeys(dag.workflow_id for dag in dags))
    reminder = f"A workflow's own actions are not converted. Write a DAG, and switch it on, for: {workflows}."
    return Conversion(write_file(dags, conn_id), proofs, notes, reminder)


def _note_catch_up(dag: Dag, proved: Schedule) -> list[str]:
    """This note depends on the clock, so it is not written into the file."""
    present = now()
    if not dag.catches_up or dag.first_run >= present.instant:
        return []
    count = proved.window(None, present).count(limits.PROVED_RUNS)
    return [
        f"Airflow will catch up on {count:,} past run{'s' * (count > 1)}, from {Moment(dag.first_run, UTC)}."
        " Give a later start (--from) to leave out those that Oozie has done."
    ]


def _choose_proved_runs(life: Schedule, years: int) -> tuple[Schedule, int]:
    """The years count from today, since the runs to come matter most, or from the start if that is later."""
    today = now().instant // civil.DAY * civil.DAY
    start, end = life.bounds
    horizon = max(start, today) + years * _YEAR
    proved = life if end <= horizon else life.window(None, Moment(horizon, UTC))
    count = proved.count(limits.PROVED_RUNS)
    if not count:
        raise UsageError("there is no run to convert", hint="give an earlier start (--from), or a later end in the job")
    if count > limits.PROVED_RUNS:
        cause = f"there are more than the limit of {limits.PROVED_RUNS:,} runs to compare"
        raise LimitError(cause, hint="give a later start (--from), or fewer years (--years)")
    return proved, count
