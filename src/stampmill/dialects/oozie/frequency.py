"""How often a coordinator runs, or a dataset has an instance."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.xml_tree import Element
from stampmill.dialects.oozie.evaluator import ElScope
from stampmill.dialects.oozie.times import java_zone
from stampmill.dialects.oozie.values import PeriodUnit
from stampmill.errors import DataError, Source, Span, TemplateError
from stampmill.ops.values import Type
from stampmill.schedules.cron import parse_cron
from stampmill.schedules.every import calendar_add_schedule
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import Moment
from stampmill.time.zones import Zone

INTEGER = re.compile(r"[+-]?[0-9]{1,10}")


def time_in(source: Source, scope: ElScope) -> int:
    return int(build.unless_failing(scope.server.read(const(scope.string(source)), source.span())).value)


def zone_in(source: Source, scope: ElScope) -> Zone:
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

    def advance(self, instant: Node, periods: Node, span: Span | None = None) -> Node:
        return dates.step(instant, build.arith("mul", periods, const(self.size)), self.unit, const(self.zone), span)

    def time(self, number: Node, span: Span | None = None) -> Node:
        return self.advance(const(self.origin, Type.INSTANT), number, span)

    def number(self, instant: Node) -> Node:
        """Gives the number of the last time at or before the instant. It is negative before the origin."""
        return dates.count_steps(const(self.origin, Type.INSTANT), instant, self.size, self.unit, const(self.zone))


def cadence_of(element: Element, origin: int, scope: ElScope) -> Cadence | None:
    """Reads an element's frequency and zone. It gives None if the frequency is not a whole number."""
    source = element.attribute("frequency")
    zone = zone_in(element.attribute("timezone"), scope)
    frequency = scope.evaluate_fixed(source)
    if "${" in frequency.node.value:
        cause = "the frequency comes from a property that calls an EL function, which Oozie never runs in a property"
        raise TemplateError(cause, source.span(), hint="write the call here, as in ${coord:days(n)}")
    if not INTEGER.fullmatch(frequency.node.value):
        return None
    if (size := int(frequency.node.value)) < 1:
        raise TemplateError(f"the frequency must be above 0, not {size}", source.span())
    unit, moves_to_end = frequency.period or PeriodUnit("minute")
    if moves_to_end:
        following = dates.step(const(origin, Type.INSTANT), const(1), unit, const(zone), source.span())
        origin = int(build.unless_failing(dates.start_of(unit, following, const(zone), source.span())).value)
    return Cadence(origin, size, unit, zone)


def schedule_of(coordinator: Element, start: int, end: int, scope: ElScope) -> Schedule:
    """The runs step in the coordinator's zone, but a window's naive ends are in the server's, like all Oozie times."""
    if start >= end:
        first, last = (scope.string(coordinator.attribute(name)) for name in ("start", "end"))
        raise TemplateError(f"the start, {first}, is not before the end, {last}", coordinator.attribute("start").span())
    source, zone = coordinator.attribute("frequency"), scope.server.zone
    if cadence := cadence_of(coordinator, start, scope):
        steps = calendar_add_schedule(cadence.origin, end, cadence.size, cadence.unit, cadence.zone)
        return replace(steps, window_zone=zone)
    cron = parse_cron(scope.string(source), "oozie", source.span())
    schedule = Schedule(cron, Moment(start, zone), Moment(end, zone), zone, window_zone=zone)
    if not schedule.count(1):
        raise TemplateError("the frequency gives no run between the start and the end", source.span())
    return schedule
