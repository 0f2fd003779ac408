"""When a DAG runs, under the rules of Airflow 2 or 3."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from stampmill.dialects.airflow.dags.declarations import Dag, as_mapping
from stampmill.dialects.airflow.dags.library import computed, in_zone
from stampmill.dialects.airflow.dags.values import MORE, Unknown, is_known, unknown
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Error, TemplateError
from stampmill.schedules.airflow import AirflowCron, DagSchedule, Timetable, Trigger
from stampmill.schedules.cron import parse_cron
from stampmill.schedules.every import Elapsed
from stampmill.time import civil, zones
from stampmill.time.moments import Moment, clock, moment

SCHEDULE_KEYS = ("timetable", "schedule_interval", "schedule")
BY_RUNNING = "give the DAG object to stampmill.integrations.airflow.job"
_TIMETABLE = re.compile(r".*\b(?:(Cron)|Delta)(?:(Trigger)|DataInterval)Timetable")


def written_schedule(dag: Dag, version: int) -> Any:
    omitted = dag.arguments.get(MORE, timedelta(days=1) if version == 2 else None)
    return next((dag.arguments[key] for key in SCHEDULE_KEYS if key in dag.arguments), omitted)


class Timing:
    """`zone` is the DAG's own. Where its runs cannot be listed, `schedule.refusal` says why."""

    def __init__(self, dag: Dag, version: int, settings: Settings) -> None:
        self._dag, self._version, self._settings = dag, version, settings
        self._today = Moment(clock() // civil.DAY * civil.DAY, zones.UTC)
        own, defaults = dag.get("start_date"), as_mapping(dag.get("default_args"))
        default = defaults.get("start_date", defaults.get(MORE))
        self._start = own or (None if version == 2 and isinstance(default, datetime) and dag.tasks else default)
        is_overruled = version == 2 and default and isinstance(own, datetime) and not own.tzinfo
        self._leader = leader = self._time(own if own and not is_overruled else default)
        zone = leader.zone if isinstance(leader, Unknown) else getattr(leader, "tzinfo", UTC)
        self.zone = zones.zone_setting(zone) or settings.zone
        try:
            self.schedule = self._schedule(written_schedule(dag, version))
        except Error as error:
            self.schedule = replace(self._schedule(None), refusal=error.at(dag.place.span))

    def _time(self, value: Any) -> Any:
        site_zone = self._settings.vars.get("AIRFLOW__CORE__DEFAULT_TIMEZONE", "utc")
        time = computed(datetime.fromisoformat, self._dag.place, value) if isinstance(value, str) else value
        return in_zone(time, UTC if site_zone == "utc" else str(site_zone)) if isinstance(time, datetime) else time

    def instant(self, value: Any) -> int | None:
        return moment(time).instant if isinstance(time := self._time(value), datetime) else None

    def _unknown(self, what: str, value: Any) -> TemplateError:
        needs = " ".join(f"-D {name}=..." for name in unknown(self._dag.place, value).needs)
        cause = f"the DAG's {what} is not known without running the file"
        return TemplateError(cause, hint=f"give {needs}" if needs else BY_RUNNING)

    def _schedule(self, given: Any) -> DagSchedule:
        dag, tasks = self._dag, [task.arguments for task in self._dag.tasks.values()]
        is_on_events = isinstance(given, Unknown) and given.name.endswith((".Dataset", ".Asset"))
        if given in (None, "@continuous") or isinstance(given, list) or is_on_events:
            return DagSchedule(Trigger(), self._today, self._today, zones.UTC)
        rule, zone = (Trigger(Elapsed(civil.DAY)), None) if given == "@once" else self._timetable(given)
        starts = [self._start] if self._start else [each["start_date"] for each in tasks if each.get("start_date")]
        if not starts and dag.arguments.keys().isdisjoint(SCHEDULE_KEYS):
            return self._schedule(None)
        if not starts and (self._version == 2 or dag.get("catchup") is True):
            raise TemplateError("the DAG has a schedule and no start_date, which Airflow refuses")
        if not (zone := zone or self.zone):
            raise self._unknown("start_date, which gives its time zone,", self._leader)
        ends = [dag.get("end_date")] if dag.get("end_date") else [each.get("end_date") for each in tasks]
        firsts, lasts = ([self.instant(each) for each in dates or [None]] for dates in (starts, ends))
        first = self._today.instant if None in firsts else min(each or 0 for each in firsts)
        last = first if given == "@once" else None if None in lasts else max(each or 0 for each in lasts)
        shift = rule.interval if isinstance(rule, Trigger) else 0
        start, end = Moment(first - shift, zones.UTC), None if last is None else Moment(last + 1 - shift, zones.UTC)
        return DagSchedule(rule, start, end, zone, window_zone=self._settings.zone, is_floating=None in firsts)

    def _timetable(self, given: Any) -> tuple[Timetable, zones.Zone | None]:
        """The rule, and the zone that it names."""
        if not (isinstance(given, Unknown) and given.call and (kind := _TIMETABLE.fullmatch(given.name))):
            return self._rule(given) if self._version == 2 else Trigger(self._rule(given)), None
        named = given.call.named(key := "cron" if kind[1] else "delta", "timezone")
        zone, interval = named.get("timezone"), named.get("interval", timedelta())
        if not (isinstance(zone, str | tzinfo | None) and is_known(zone) and isinstance(interval, timedelta)):
            raise self._unknown("timetable", [zone, interval])
        rule = self._rule(named.get(key))
        return Trigger(rule, interval // civil.MILLISECOND) if kind[2] else rule, zones.zone_setting(zone)

    def _rule(self, given: Any) -> AirflowCron | Elapsed:
        if isinstance(given, str) and is_known(given):
            return AirflowCron(parse_cron(str(given), "airflow"))
        if isinstance(given, timedelta) and given >= civil.MILLISECOND:
            return Elapsed(given // civil.MILLISECOND)
        raise self._unknown("schedule", given)
