"""How often a coordinator runs, or a dataset has an instance."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from typing import Any

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.oozie.evaluator import Scope
from stampmill.dialects.oozie.times import java_zone
from stampmill.dialects.oozie.values import Period
from stampmill.dialects.xml_tree import Element
from stampmill.errors import DataError, Source, Span, TemplateError
from stampmill.ops.values import Type
from stampmill.time.cron import cron_schedule, parse_cron
from stampmill.time.every import calendar_add_schedule
from stampmill.time.moments import Moment, When, moment
from stampmill.time.runs import Runs
from stampmill.time.schedule import Schedule
from stampmill.time.zones import UTC, Zone

_INTEGER = re.compile(r"[+-]?[0-9]{1,10}")


def _known(instant: Node) -> int:
    if failure := build.known_failure(instant):
        raise failure
    return int(instant.value)


def time_in(source: Source, scope: Scope) -> int:
    return _known(scope.server.read(const(scope.string(source)), source.span()))


def zone_in(source: Source, scope: Scope) -> Zone:
    try:
        return java_zone(scope.string(source))
    except DataError as error:
        raise TemplateError(error.cause, source.span(), hint=error.hint) from None


@dataclass(frozen=True)
class Cadence:
    """Time k is `origin` plus k times `size` units in `zone`, always from the origin."""

    origin: int
    size: int
    unit: str
    zone: Zone

    def after(self, instant: Node, periods: Node, span: Span | None = None) -> Node:
        return dates.step(instant, build.arith("mul", periods, const(self.size)), self.unit, const(self.zone), span)

    def time(self, number: Node, span: Span | None = None) -> Node:
        return self.after(const(self.origin, Type.INSTANT), number, span)

    def number(self, instant: Node) -> Node:
        """Of the last time at or before the instant. It is negative before the origin."""
        return dates.count_steps(const(self.origin, Type.INSTANT), instant, self.size, self.unit, const(self.zone))


def cadence_of(element: Element, origin: int, scope: Scope) -> Cadence | None:
    """None if the frequency is not a whole number."""
    source = element.attribute("frequency")
    zone = zone_in(element.attribute("timezone"), scope)
    frequency = scope.fixed(source)
    if not _INTEGER.fullmatch(frequency.node.value):
        return None
    if (size := int(frequency.node.value)) < 1:
        raise TemplateError(f"the frequency must be above 0, not {size}", source.span())
    unit, moves_to_end = frequency.period or Period("minute")
    if moves_to_end:
        following = dates.step(const(origin, Type.INSTANT), const(1), unit, const(zone), source.span())
        origin = _known(dates.start_of(unit, following, const(zone), source.span()))
    return Cadence(origin, size, unit, zone)


@dataclass(frozen=True, repr=False)
class NominalTimes(Runs):
    """They step in the coordinator's zone, but a window's bare ends are in the server's, like all of Oozie's times."""

    server: Zone = UTC

    def __reduce__(self) -> tuple[Any, ...]:
        return NominalTimes, tuple(getattr(self, field.name) for field in fields(self))

    def window(self, start: When | Moment | None = None, end: When | Moment | None = None) -> Runs:
        ends = (
            None if when is None else Moment(moment(when).in_zone(self.server), self.server) for when in (start, end)
        )
        return super().window(*ends)


def schedule_of(coordinator: Element, start: int, end: int, scope: Scope) -> Schedule:
    runs = _runs(coordinator, start, end, scope)
    return NominalTimes(runs.rule, runs.start, runs.end, runs.clock, server=scope.server.zone)


def _runs(coordinator: Element, start: int, end: int, scope: Scope) -> Runs:
    if start >= end:
        first, last = (scope.string(coordinator.attribute(name)) for name in ("start", "end"))
        raise TemplateError(f"the start, {first}, is not before the end, {last}", coordinator.attribute("start").span())
    if cadence := cadence_of(coordinator, start, scope):
        if cadence.unit == "month":
            return calendar_add_schedule(cadence.origin, end, cadence.size, "month", cadence.zone)
        if cadence.unit == "minute":
            return calendar_add_schedule(cadence.origin, end, cadence.size, "minute", cadence.zone)
        days = cadence.size * (7 if cadence.unit == "week" else 1)
        return calendar_add_schedule(cadence.origin, end, days, "day", cadence.zone)
    source, zone = coordinator.attribute("frequency"), scope.server.zone
    cron = parse_cron(scope.string(source), "oozie", source.span())
    schedule = cron_schedule(cron, Moment(start, zone), Moment(end, zone), zone)
    if not schedule.count(1):
        raise TemplateError("the frequency gives no run between the start and the end", source.span())
    return schedule
