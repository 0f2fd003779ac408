"""Makes a schedule from a caller's arguments."""

from __future__ import annotations

from datetime import timedelta, tzinfo
from typing import TYPE_CHECKING, Literal

from stampmill.errors import UsageError, shown
from stampmill.time.moments import Moment, When, bound
from stampmill.time.zones import NAIVE, Zone, zone_setting

if TYPE_CHECKING:
    from stampmill.schedules.schedule import Recurrence, Schedule

CronRules = Literal["airflow"]


def schedule(
    start: When | Moment,
    end: When | Moment | None = None,
    every: timedelta | str | None = None,
    cron: str | None = None,
    rrule: str | None = None,
    tz: str | tzinfo | Zone | None = None,
    *,
    cron_rules: CronRules | None = None,
) -> Schedule:
    """The instants from `start` and before `end` that one of `every`, `cron` and `rrule` names.

    It follows the clock of `tz`, else the zone or offset of `start`, else that of the template it is used with.
    `start` and `end` may be `now`, `today`, `yesterday` or a step such as `-7d`. With no `end`, it runs for ever.
    With `cron_rules="airflow"`, `cron` is read and run as Airflow does it, and not as Unix or Quartz do.
    """
    from stampmill.schedules.schedule import Schedule

    rule = _rule(every, cron, rrule, cron_rules)
    since = bound(start, zone := zone_setting(tz))
    zone = zone or (None if since.zone is NAIVE else since.zone)
    runs = Schedule(rule, since, until := None if end is None else bound(end, zone), zone)
    if until and (runs.zone or until.zone is NAIVE):
        runs.check_order(since, until)
    if rrule is not None:
        runs.check_rule()
    return runs


def _rule(
    every: timedelta | str | None, cron: str | None, rrule: str | None, cron_rules: CronRules | None
) -> Recurrence:
    if sum(rule is not None for rule in (every, cron, rrule)) != 1:
        raise UsageError("a schedule needs exactly one of every, cron and rrule")
    if cron_rules not in (None, "airflow"):
        raise UsageError(f"cron_rules must be 'airflow' or None, not {shown(cron_rules)}")
    if cron_rules and cron is None:
        raise UsageError("cron_rules needs cron")
    if every is not None:
        from stampmill.schedules.every import parse_every

        return parse_every(every)
    if isinstance(cron, str):
        from stampmill.schedules.airflow import AirflowCron
        from stampmill.schedules.cron import parse_cron

        if cron_rules:
            return AirflowCron(parse_cron(cron, cron_rules))
        return parse_cron(cron, "quartz" if len(cron.split()) > 5 else "unix")
    if isinstance(rrule, str):
        from stampmill.schedules.rrule import parse_rrule

        return parse_rrule(rrule)
    raise UsageError(f"cron and rrule must be text, not {shown(rrule if cron is None else cron)}")
