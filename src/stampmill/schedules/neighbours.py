"""The runs before and after a run, which templates read as `prev_at` and `next_at`.

They follow the schedule's rule past its start and its end, so that the first and the last run have them too.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from stampmill.schedules.pieces import arrays
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment
from stampmill.time.zones import NAIVE, Zone

if TYPE_CHECKING:
    import pyarrow as pa


def run_beside(schedule: Schedule, instant: int, direction: int) -> int | None:
    """The run after `instant`, or with a `direction` of -1 the one before it. None if the rule has no more."""
    from stampmill.schedules.airflow import AirflowCron

    near, reach = instant + (direction > 0), civil.HOUR
    while civil.FIRST_WALL + civil.DAY < near < civil.LAST_WALL - civil.DAY:
        far = min(max(near + direction * reach, civil.FIRST_WALL + civil.DAY), civil.LAST_WALL - civil.DAY)
        if pieces := [piece for piece in schedule.times(min(near, far), max(near, far)) if piece]:
            return pieces[0][0] if direction > 0 else pieces[-1][-1]
        near, reach = far, reach * 8
    rule = schedule.rule  # Airflow's has no runs before its start, but can tell which there would have been
    return rule.neighbour(instant, schedule.zone or NAIVE, direction) if isinstance(rule, AirflowCron) else None


def time_beside(schedule: Schedule, direction: int, instant: int, zone: Zone) -> int | None:
    """The same for any time, in a zone of its own. A naive one is read on the schedule's clock."""
    schedule, when = schedule.in_zone(zone), Moment(instant, zone)
    clock = schedule.zone or NAIVE
    if schedule.is_floating:
        schedule = replace(schedule, start=when)
    found = run_beside(schedule, when.in_zone(clock), direction)
    return clock.wall(found) if found is not None and zone is NAIVE else found


def runs_beside(schedule: Schedule, instants: pa.Int64Array, direction: int) -> pa.Int64Array:
    """`run_beside` for each of `instants`, which are runs of the schedule in any order."""
    import pyarrow as pa
    from pyarrow import compute

    if not len(instants):
        return instants
    first, last = (end.as_py() for end in compute.min_max(instants).values())
    runs = next(arrays(schedule.times(first, last + 1), 1 << 62))
    outer = run_beside(schedule, last if direction > 0 else first, direction)
    edge = pa.nulls(1, pa.int64()) if outer is None else next(arrays([[outer]], 1))
    moved = pa.concat_arrays([runs[1:], edge] if direction > 0 else [edge, runs[:-1]])
    return moved if runs.equals(instants) else moved.take(compute.index_in(instants, runs))
