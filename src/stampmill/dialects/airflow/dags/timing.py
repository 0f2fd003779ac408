"""When a DAG runs, under the rules of Airflow 2 or 3."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from dateutil.relativedelta import relativedelta

from stampmill.dialects.airflow.dags.declarations import Dag
from stampmill.dialects.airflow.dags.library import computed, in_zone
from stampmill.dialects.airflow.dags.values import MORE, Call, Unknown, is_known, unknown
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Error, TemplateError
from stampmill.schedules.airflow import AirflowCron, DagSchedule, Timetable, Trigger
from stampmill.schedules.cron import parse_cron
from stampmill.schedules.every import Elapsed, Months, parse_every
from stampmill.time import civil, zones
from stampmill.time.moments import Moment, clock, moment

SCHEDULE_KEYS = ("timetable", "schedule_interval", "schedule")
_DAY_IN_EACH_MONTH = 28


class Timing:
    """`zone` is the DAG's own. Where the schedule cannot be listed, `schedule.refusal` says why."""

    def __init__(self, dag: Dag, version: int, settings: Settings) -> None:
        self._dag, self._version = dag, version
        self.zone: zones.Zone | None = None
        self._site_zone = str(settings.vars.get("AIRFLOW__CORE__DEFAULT_TIMEZONE", "UTC")).replace("utc", "UTC")
        self.first = self.last = 0  # the bounds of all its tasks' dates
        today = Moment(clock() // civil.DAY * civil.DAY, zones.UTC)
        try:
            self.schedule = self._schedule(today, settings)
        except Error as error:
            self.schedule = DagSchedule(Trigger(), today, today, zones.UTC, refusal=error.at(dag.place.span))

    def _unknown(self, what: str, value: Any) -> TemplateError:
        needs = " ".join(f"-D {name}=..." for name in unknown(self._dag.place, value).needs)
        hint = f"give {needs}" if needs else "give the DAG object to stampmill.integrations.airflow.job"
        return TemplateError(f"the DAG's {what} is not known without running the file", hint=hint)

    def _time(self, value: Any) -> Any:
        if isinstance(value, str):
            value = computed(datetime.fromisoformat, Call(self._dag.place, [value], {}))
        return in_zone(value, self._site_zone) if isinstance(value, datetime) else value

    def instant(self, value: Any) -> int | None:
        return moment(time).instant if isinstance(time := self._time(value), datetime) else None

    def _schedule(self, today: Moment, settings: Settings) -> DagSchedule:
        dag, is_2 = self._dag, self._version == 2
        own, default = (
            names.get("start_date", names.get(MORE)) for names in (dag.arguments, dag.mapping("default_args"))
        )
        is_naive = isinstance(own, datetime) and not own.tzinfo
        leader = self._time(default if not own or (is_2 and is_naive and default) else own)
        zone = leader.zone if isinstance(leader, Unknown) else getattr(leader, "tzinfo", UTC)
        self.zone = zones.zone_setting(zone) or settings.zone
        rule, clock_zone = self._timetable(given := written_schedule(dag, self._version))
        if rule == Trigger() and given != "@once":
            return DagSchedule(rule, today, today, zones.UTC)
        start = own or (None if is_2 and isinstance(default, datetime) else default)
        starts = [each for each in (start, *(task.arguments.get("start_date") for task in dag.tasks.values())) if each]
        if not (starts := starts or [default] * bool(default)) and (is_2 or dag.arguments.get("catchup") is True):
            raise TemplateError("the DAG has a schedule and no start_date, which Airflow refuses")
        if (clock_zone := clock_zone or self.zone) is None:
            raise self._unknown("start_date, which gives its time zone,", leader)
        known = [self.instant(each) for each in ([start] if start else starts)] or [None]
        self.first = today.instant if None in known else min(each for each in known if each is not None)
        ends = (
            [dag.arguments.get("end_date")]
            if dag.arguments.get("end_date")
            else [task.arguments.get("end_date") for task in dag.tasks.values()]
        )
        limits = [self.instant(each) for each in ends] or [None]
        self.last = civil.LAST_INSTANT if None in limits else max(each for each in limits if each is not None)
        if given == "@once":
            rule, self.last = Trigger(Elapsed(civil.DAY)), self.first
        if isinstance(getattr(rule, "rule", rule), Months) and civil.to_datetime(self.first).day > _DAY_IN_EACH_MONTH:
            raise self._unknown("day of the month, which drifts,", None)
        shift = rule.interval if isinstance(rule, Trigger) else 0
        end = None if self.last == civil.LAST_INSTANT else Moment(self.last + 1 - shift, zones.UTC)
        clock_zone = zones.UTC if isinstance(getattr(rule, "rule", rule), Months) else clock_zone
        start = Moment(self.first - shift, zones.UTC)
        return DagSchedule(rule, start, end, clock_zone, window_zone=settings.zone, is_floating=None in known)

    def _timetable(self, given: Any) -> tuple[Timetable, zones.Zone | None]:
        """The rule, and the zone that it names."""
        kind = given.name.rpartition(".")[2] if isinstance(given, Unknown) and given.call else ""
        if (
            given is None
            or given in ("@once", "@continuous")
            or isinstance(given, list)
            or kind in ("Dataset", "Asset")
        ):
            return Trigger(), None
        if kind not in (f"{rule}{sort}Timetable" for rule in ("Cron", "Delta") for sort in ("Trigger", "DataInterval")):
            return self._rule(given) if self._version == 2 else Trigger(self._rule(given)), None
        named = given.call.named((kind.startswith("Cron") and "cron") or "delta", "timezone")
        zone, interval = named.get("timezone"), named.get("interval", timedelta())
        if not (isinstance(zone, str | tzinfo | None) and is_known(zone) and isinstance(interval, timedelta)):
            raise self._unknown("timetable", [zone, interval])
        rule = self._rule(named.get("cron", named.get("delta", MORE)))
        return Trigger(rule, interval // civil.MILLISECOND) if "Trigger" in kind else rule, zones.zone_setting(zone)

    def _rule(self, given: Any) -> AirflowCron | Elapsed | Months:
        if isinstance(given, str) and is_known(given):
            return AirflowCron(parse_cron(str(given), "airflow"))
        if isinstance(given, relativedelta) and given == relativedelta(months=given.years * 12 + given.months):
            given = f"{given.years * 12 + given.months}mo"
        elif not isinstance(given, timedelta):
            raise self._unknown("schedule", given)
        step = parse_every(given)
        assert isinstance(step, Elapsed | Months)
        return step


def written_schedule(dag: Dag, version: int) -> Any:
    omitted = MORE if MORE in dag.arguments else timedelta(days=1) if version == 2 else None
    return next((dag.arguments[key] for key in SCHEDULE_KEYS if key in dag.arguments), omitted)
