"""A sensor that waits for a run which the other DAG's schedule never has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from stampmill.compiler.diagnostics import Finding, Findings, Rule, counted
from stampmill.jobs.model import JobPart, Sensor
from stampmill.schedules.airflow import AirflowCron, DagSchedule, spelt_timedelta
from stampmill.schedules.schedule import Schedule

SENSOR_MISSES = Rule("sensor-misses")
_RUNS_TRIED, _YEAR = 10_000, timedelta(days=366)


def find_missed_runs(parts: Iterable[JobPart], others: Sequence[JobPart]) -> Findings:
    """Looks at a year of the runs of each sensor in `parts`. The DAG that it waits for is sought among `others`."""
    found = Findings()
    for part, sensor in ((each, sensor) for each in parts for sensor in each.sensors):
        targets = [each for each in others if each.name == sensor.other]
        own, other = _runs(part), _runs(targets[0]) if len(targets) == 1 else None
        if own and other and sensor.delta is not None:
            found += _missed(sensor, sensor.delta, own, other)
            continue
        why = "its execution_delta is not known" if own and other else "the times of their runs are not known"
        why = why if targets else "that DAG is not among those checked"
        found.notes.append(f"{part.name}: the sensors that wait for {sensor.other} were not checked, since {why}")
    return found


def _runs(part: JobPart) -> Schedule | None:
    """Without catchup, the runs of a `timedelta` are counted from when the DAG was turned on."""
    if not isinstance(schedule := part.schedule, DagSchedule):
        return schedule
    is_anchored = not schedule.is_floating and str(part.settings.get("catchup")) != "False"
    return schedule.sample if isinstance(schedule.firing, AirflowCron) or is_anchored else None


def _missed(sensor: Sensor, delta: timedelta, own: Schedule, other: Schedule) -> list[Finding]:
    if not (own.first and other.first):
        return []
    start = max(own.first, other.first + max(delta, timedelta())).astimezone(UTC)
    runs = [run.astimezone(UTC) for run in islice(own.window(start, start + _YEAR), _RUNS_TRIED)]

    def misses(step: timedelta, runs: list[datetime]) -> list[datetime]:
        return [run for run in runs if not other.window(run - step, run - step + timedelta(seconds=1)).first]

    if not (missed := misses(delta, runs)):
        return []
    wanted = missed[0] - delta
    beside = [run.astimezone(UTC) for run in (other.window(None, wanted).last, other.window(wanted).first) if run]
    steps = sorted((missed[0] - run for run in beside), key=lambda step: (step < timedelta(), abs(step - delta)))
    step = next((step for step in steps if not misses(step, runs)), None)
    fix = "no one execution_delta meets a run each time, so give execution_date_fn, or align the schedules"
    fix = fix if step is None else f"give execution_delta={spelt_timedelta(step)}"
    share = "each run" if len(missed) == len(runs) else f"{len(missed):,} of {counted(len(runs), 'run')}"
    message = f"in {share}, the sensor waits for a run that the schedule of {sensor.other} does not have"
    example = f"the run of {missed[0]} waits for that of {wanted}"
    return [Finding(SENSOR_MISSES, message, sensor.span, fix, (example,), len(missed), sensor.task)]
