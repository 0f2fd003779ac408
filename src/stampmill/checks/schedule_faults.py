"""Runs that a schedule lacks: those that a change of the clocks drops, moves or doubles, or that a sensor awaits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from pyarrow import compute

from stampmill.checks.rows import Rows
from stampmill.compiler import build
from stampmill.compiler.diagnostics import EXAMPLES, Finding, Findings, Rule, counted
from stampmill.compiler.parsed import Parsed
from stampmill.errors import Error
from stampmill.jobs.model import JobPart, Sensor
from stampmill.records.inputs import Inputs
from stampmill.schedules.airflow import AirflowCron, DagSchedule, spelt_timedelta
from stampmill.schedules.every import Elapsed
from stampmill.schedules.schedule import Schedule
from stampmill.time.civil import DAY, MILLISECOND
from stampmill.time.moments import Moment
from stampmill.time.reading import BLANKS
from stampmill.time.transitions import transitions
from stampmill.time.zones import NAIVE, UTC, Zone, zone_named

SKIPPED_RUN, MOVED_RUN, DOUBLED_RUN = Rule("skipped-run"), Rule("moved-run"), Rule("doubled-run")
_MESSAGES = {
    SKIPPED_RUN: "a change of the clocks drops {} from the schedule",
    MOVED_RUN: "a change of the clocks moves {} to another time of day",
    DOUBLED_RUN: "a change of the clocks makes the schedule repeat {}",
}
_LONGEST_WAIT = 400 * DAY  # after the last run, for a run that a clock change drops
SENSOR_MISSES = Rule("sensor-misses")
_YEAR = 366 * DAY


def find_clock_faults(rows: Rows) -> Iterator[Finding]:
    schedule, is_per_record = rows.schedule, rows.inputs.tz_column is not None
    if schedule is None or (isinstance(schedule.rule, Elapsed) and not is_per_record):
        return
    start, end = schedule.bounds
    end = min(end, (rows.scheduled[-1].as_py() if len(rows.scheduled) else start) + _LONGEST_WAIT)
    clock = schedule.zone or NAIVE
    walls = range(start + clock.offset(start), end + clock.offset(end))
    found: dict[Rule, list[tuple[Zone, str]]] = {}
    for zone in _zones_of_records(rows) if is_per_record else [clock]:
        for change in transitions(zone).between(start - DAY, end + DAY):
            for rule, example in _at_change(schedule, zone, *change, walls):
                found.setdefault(rule, []).append((zone, f"in {zone}, {example}" if is_per_record else example))
    for rule, faults in found.items():
        zones, examples = (list(dict.fromkeys(each)) for each in zip(*faults, strict=True))
        where = zones[0] if len(zones) == 1 else "the records' zones"
        other_way = "" if is_per_record else ", or schedule in UTC"
        fix = f"run at a time that the clocks of {where} neither skip nor repeat{other_way}"
        message = _MESSAGES[rule].format(counted(len(faults), "run"))
        yield Finding(rule, message, None, fix, tuple(examples[:EXAMPLES]), len(faults))


def _zones_of_records(rows: Rows) -> list[Zone]:
    """Each zone in `tz_column`, once. A bad column or name is left to the rule failed-run."""
    assert rows.inputs.tz_column is not None
    names, zones = [], []
    with suppress(Error):
        records = Rows(Inputs(rows.inputs.records), rows.engine, rows.note)
        cells = records.expand(Parsed(build.column(rows.inputs.tz_column), "loader", None))
        names = compute.unique(cells).drop_null().to_pylist()
    for name in names:
        with suppress(Error):
            zones.append(zone_named(name.strip(BLANKS)))
    return list(dict.fromkeys(zones))


def _between(schedule: Schedule, start: int, end: int) -> list[int]:
    zone = schedule.zone or NAIVE
    return list(schedule.window(Moment(start, zone), Moment(end, zone)).instants())


def _at_change(
    schedule: Schedule, zone: Zone, change: int, before: int, after: int, checked: range
) -> Iterator[tuple[Rule, str]]:
    """Compares the runs with those that the rule names on a clock that never changes, at the `checked` wall times."""
    length, low, high = abs(after - before), change + min(before, after), change + max(before, after)
    on_steady_clock = replace(schedule, zone=NAIVE, end=None, windows=())
    named = _between(on_steady_clock, low - length, high + length)
    touched = [wall for wall in named if low <= wall < high and wall in checked]
    if not touched:
        return
    if schedule.zone is not NAIVE:
        runs = _between(schedule, change - 2 * length, change + 2 * length)
    elif after < before:  # with tz_column, the schedule's wall times are placed in each record's zone
        runs = [zone.resolve(wall) for wall in named if wall in checked]
    else:
        yield from (_moved(wall, zone.resolve(wall), zone) for wall in touched)
        return
    # A rule that fires all through the night is at no fixed time, and only a pause in it is a fault.
    pace = max(later - earlier for earlier, later in pairwise([low - length - 1, *named, high + length]))
    if named[0] < low and named[-1] >= high and pace <= length:
        for earlier, later in pairwise(runs):
            for _ in range((later - earlier) // pace - 1):
                yield SKIPPED_RUN, f"nothing runs between {Moment(earlier, zone)} and {Moment(later, zone)}"
        return
    if after < before:
        happen = set(runs)
        for wall in touched:
            if wall - before in happen and wall - after in happen:
                yield DOUBLED_RUN, f"it runs at {Moment(wall - before, zone)} and {Moment(wall - after, zone)}"
        return
    walls = set(named)
    strays = [run for run in runs if low - length <= zone.wall(run) < high + length and zone.wall(run) not in walls]
    for wall, stray in zip(touched, strays, strict=False):
        yield _moved(wall, stray, zone)
    for wall in touched[len(strays) :]:
        yield SKIPPED_RUN, f"{Moment(wall, NAIVE)} does not exist, and no run takes its place"


def _moved(wall: int, run: int, zone: Zone) -> tuple[Rule, str]:
    return MOVED_RUN, f"{Moment(wall, NAIVE)} does not exist, so it runs at {Moment(run, zone)}"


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
