"""A sensor that waits for a run which the other DAG's schedule never has."""

from collections.abc import Iterable, Iterator, Sequence

from stampmill.compiler.diagnostics import Finding, Findings, Rule, counted
from stampmill.jobs.model import JobPart, Sensor
from stampmill.schedules.airflow import AirflowCron, DagSchedule, spelt_timedelta
from stampmill.schedules.schedule import Schedule
from stampmill.time.civil import DAY, MILLISECOND
from stampmill.time.moments import Moment
from stampmill.time.zones import UTC

SENSOR_MISSES = Rule("sensor-misses")
_YEAR = 366 * DAY


def find_missed_runs(parts: Iterable[JobPart], others: Sequence[JobPart]) -> Findings:
    """Looks at a year of the runs of each sensor in `parts`. The DAG that it waits for is sought among `others`."""
    found = Findings()
    for part, sensor in ((each, sensor) for each in parts for sensor in each.sensors):
        targets = [each for each in others if each.name == sensor.other]
        own, other = _schedule(part), _schedule(targets[0]) if len(targets) == 1 else None
        if own and other and sensor.delta is not None:
            found += _missed(sensor, sensor.delta // MILLISECOND, own, other)
        else:
            why = "the times of the runs are not known" if targets else "that DAG is not among those checked"
            found.notes.append(f"a sensor that waits for {sensor.other} was not checked, since {why}")
    return found


def _schedule(part: JobPart) -> Schedule | None:
    """Without catchup, the runs of a `timedelta` are not counted from its start."""
    if not isinstance(schedule := part.schedule, DagSchedule):
        return schedule
    is_anchored = not schedule.is_floating and str(part.settings.get("catchup")) != "False"
    return schedule.sample if isinstance(schedule.firing, AirflowCron) or is_anchored else None


def _missed(sensor: Sensor, delta: int, own: Schedule, other: Schedule) -> Iterator[Finding]:
    start = max(own.bounds[0], other.bounds[0] + delta)
    end = min(start + _YEAR, other.bounds[1] + delta)
    runs = own.window(Moment(start, UTC), Moment(max(start, end), UTC)).instants()
    offered = set(other.window(Moment(start - delta - _YEAR, UTC), Moment(start - delta + 2 * _YEAR, UTC)).instants())
    if missed := [run for run in runs if run - delta not in offered]:
        # A run that is already there is better than one that is yet to come.
        steps = sorted((missed[-1] - each for each in offered), key=lambda step: (step < 0, abs(step - delta)))[:2]
        step = next((step for step in steps if all(run - step in offered for run in runs[1:] or runs)), None)
        fix = "no one execution_delta meets a run each time, so give execution_date_fn, or align the schedules"
        fix = fix if step is None else f"give execution_delta={spelt_timedelta(step * MILLISECOND)}"
        share = "each run" if len(missed) == len(runs) else f"{len(missed):,} of {counted(len(runs), 'run')}"
        message = f"in {share}, the sensor waits for a run that the schedule of {sensor.other} does not have"
        example = f"the run of {Moment(missed[0], UTC)} waits for that of {Moment(missed[0] - delta, UTC)}"
        yield Finding(SENSOR_MISSES, message, sensor.span, fix, (example,), len(missed), sensor.task)
