"""The two ways in which a cron frequency and a coordinator's `timezone` surprise their authors."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from stampmill.compiler import budget
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.dialects.oozie.coordinator import Coordinator
from stampmill.dialects.oozie.frequency import INTEGER, zone_in
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.civil import DAY, MINUTE
from stampmill.time.moments import Moment, moment
from stampmill.time.zones import UTC, Zone

CRON_IGNORES_TIMEZONE = Rule("cron-ignores-timezone")
CATCH_UP_SHIFT = Rule("catch-up-shift")
_DAYS_SEARCHED = 400  # enough for both changes of the clocks
_STEPS_OF_A_DAY = 40


def find_cron_traps(coordinator: Coordinator) -> Iterator[Finding]:
    scope, frequency = coordinator.scope, coordinator.root.attribute("frequency")
    if INTEGER.fullmatch(cron := scope.string(frequency)):
        return
    timezone = coordinator.root.attribute("timezone")
    zone, clock, start = zone_in(timezone, scope), scope.server.zone, coordinator.start
    days = range(start, min(coordinator.end, start + _DAYS_SEARCHED * DAY), DAY)
    shifts = {zone.offset(day) - clock.offset(day) for day in days[::7]} - {0}
    if not shifts and not any(_saving(zone, day) for day in days[::7]):
        return
    runs = coordinator.schedule
    is_every_day = set(cron.split()[2:]) <= {"*", "?"}
    endless = Schedule(runs.rule, runs.start, None, clock)  # a whole day counts, even if the job ends sooner
    times = {run % DAY for run in endless.window(None, Moment(endless.bounds[0] + DAY, clock)).instants()}
    if any(not is_every_day or {(time + shift) % DAY for time in times} != times for shift in shifts):
        first = _first_run(runs, start, coordinator.end)
        assert first is not None
        message = f"a cron frequency runs in {clock}, and not in the job's timezone, {zone}"
        example = f"the run at {Moment(first, clock)} is at {Moment(first, zone)} there"
        fix = f'if {clock} is meant, write timezone="UTC"; for a local time, use coord:days with a start at that time'
        yield Finding(CRON_IGNORES_TIMEZONE, message, frequency.span(), fix, (example,))
    if not (is_every_day and len(times) > 1) and (moved := next(_moved_runs(runs, zone, days), None)):
        message = "when Oozie catches up across a clock change, it gives cron runs other nominal times"
        run, time = (Moment(instant, clock) for instant in moved)
        example = f"the run at {run} becomes {time} if it is made late, together with the run before it"
        fix = 'write timezone="UTC", or use coord:days or coord:months'
        yield Finding(CATCH_UP_SHIFT, message, timezone.span(), fix, (example,))


def _first_run(runs: Schedule, start: int, end: int) -> int | None:
    budget.spend(_STEPS_OF_A_DAY)
    first = runs.window(Moment(start, UTC), Moment(end, UTC)).first
    return None if first is None else moment(first).instant


def _saving(zone: Zone, instant: int) -> int:
    """Gives the daylight saving time that is in force, in milliseconds."""
    if zone.rules is None:
        return 0
    local = zone.rules.fromutc(civil.to_datetime(instant).replace(tzinfo=zone.rules))
    return (local.dst() or timedelta()) // timedelta(milliseconds=1)


def _moved_runs(runs: Schedule, zone: Zone, days: range) -> Iterator[tuple[int, int]]:
    """Yields a run and its moved time. Oozie moves one that comes a day or more after another of the same batch."""
    at_start = _saving(zone, days.start)
    for day in days[1:]:
        if (
            _saving(zone, day) == _saving(zone, day + DAY) == at_start
            or (run := _first_run(runs, day, day + DAY)) is None
        ):
            continue
        if (shift := at_start - _saving(zone, run)) and _first_run(runs, run - DAY + MINUTE, run) is None:
            yield run, run + shift
