"""Datasets: where they are declared, their instances, and each instance's URI."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from stampmill import limits
from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node, rewrite
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.evaluator import ElScope
from stampmill.dialects.oozie.files import Files
from stampmill.dialects.oozie.frequency import cadence_of, time_in
from stampmill.dialects.oozie.functions import Builtin
from stampmill.dialects.oozie.operators import ONE, ZERO
from stampmill.dialects.oozie.properties import Properties
from stampmill.dialects.oozie.times import step_by_unit
from stampmill.dialects.oozie.values import ElValue, Pick
from stampmill.errors import LimitError, Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.time import civil
from stampmill.time.zones import Zone

_END_OF = {"endOfDays": "day", "endOfWeeks": "week", "endOfMonths": "month"}


def find_datasets(coordinator: Element, scope: ElScope, files: Files) -> dict[str, Element]:
    """The coordinator's datasets by name. Its own replace the included ones."""
    included: dict[str, Element] = {}

    def include(holder: Element, chain: tuple[Path, ...]) -> None:
        for element in holder.all("include"):
            span = trimmed(element.text).span()
            path = files.locator.require(scope.path(span.source), span)
            if path in chain:
                raise TemplateError(f"{path} includes itself", span)
            if len(chain) >= limits.INCLUDE_DEPTH:
                raise LimitError(f"includes nest deeper than the limit of {limits.INCLUDE_DEPTH}", span)
            root = files.xml(path, "datasets", span)
            for dataset in root.all("dataset"):
                name = dataset.attribute("name")
                if earlier := included.get(name.text):
                    cause = f"the dataset {name.text!r} is included twice"
                    raise TemplateError(cause, name.span(), hint=f"it is also at {earlier.span}")
                included[name.text] = dataset
            include(root, (*chain, path))

    holders = coordinator.all("datasets")
    for holder in holders:
        include(holder, ())
    return included | {own.attribute("name").text: own for holder in holders for own in holder.all("dataset")}


class DatasetReader:
    """Evaluates a <dataset>, and the functions that pick its instances."""

    def __init__(self, element: Element, scope: ElScope, coordinator_zone: Zone) -> None:
        self.element = element
        self.name = element.attribute("name").text
        initial = element.attribute("initial-instance")
        if (origin := time_in(initial, scope)) < 0:
            raise TemplateError("initial-instance is before 1970", initial.span())
        if (cadence := cadence_of(element, origin, scope)) is None:
            cause = "a dataset's frequency must be a whole number, or a function such as ${coord:days(1)}"
            raise TemplateError(cause, element.attribute("frequency").span())
        self.cadence = cadence
        self._scope = scope
        self.template = trimmed(element.child("uri-template").text)
        self._zone = const(cadence.zone)
        self._coordinator_zone = const(coordinator_zone)
        self._at = dates.at(element.span)
        self._current = cadence.number(self._at)
        self.has_begun = build.compare("ge", self._current, ZERO)

    def uri(self, instant: Node) -> ElValue:
        scope = replace(self._scope, instant=instant)
        first = scope.text(self.template).value
        if first.is_live:
            raise TemplateError("a uri-template cannot hold what only a live run knows", self.template.span())
        bare = replace(scope, properties=Properties(scope.properties.notes, {}), is_fixed=True)
        return replace(first, node=self._evaluate_again(bare, first.node))

    def _evaluate_again(self, scope: ElScope, text: Node) -> Node:
        """The second pass, which knows only YEAR to MINUTE. It runs over the author's text, never a record's."""

        def holding_text(node: Node) -> tuple[Node, ...]:
            return node.args if node.op in (Op.CONCAT, Op.TRIM, Op.COLUMN) else node.args[1:] * (node.op is Op.SELECT)

        def change(node: Node, args: tuple[Node, ...]) -> Node:
            if not node.is_const:
                return build.remake(node, node.args[: len(node.args) - len(args)] + args)
            if "${" not in (node.value or ""):
                return node
            return texts.with_expressions_read(
                node, lambda literal: scope.text(replace(self.template, text=literal)).value.node
            )

        return texts.trim(rewrite([text], change, holding_text)[0])

    def functions(self) -> Mapping[str, Builtin]:
        return {
            "coord:current": lambda count, span: self._value(self._currents("current", count, count, span), span),
            "coord:currentRange": lambda *ends: self._value(self._currents("currentRange", *ends), ends[-1]),
            "coord:offset": self._offset,
            "coord:absolute": self._absolute,
            "coord:absoluteRange": self._absolute_range,
            "coord:hoursInDay": self._hours_in_day,
            "coord:daysInMonth": self._days_in_month,
            "coord:tzOffset": self._tz_offset,
            **{f"coord:{name}": partial(self._end_of, name) for name in _END_OF},
        }

    def _currents(self, function: str, first: Node, last: Node, span: Span) -> Pick:
        first, last = (build.arith("add", self._current, count) for count in (first, last))
        return Pick(function, first, last, self.cadence.time(last, span))

    def _value(self, pick: Pick, span: Span) -> ElValue:
        """Gives a pick its text: the instance's time, or nothing if that is before the first instance."""
        if pick.function.endswith("Range"):
            return ElValue(build.fail("a range must be all of an <instance>", span=span), pick=pick)
        exists = build.both(self.has_begun, build.compare("ge", pick.last, ZERO))
        time = self._scope.server.write_time(self.cadence.time(pick.last, span), span)
        return ElValue(build.select(exists, time, build.EMPTY), pick=pick)

    def _offset(self, count: Node, unit: Node, span: Span) -> ElValue:
        """Evaluates `coord:offset`, which rounds up (`first`) at a range's start, and down (`last`) elsewhere."""
        time = step_by_unit(self.cadence.time(self._current, span), count, unit, self._zone, span)
        down = self.cadence.number(time)
        up = build.select(build.compare("lt", self.cadence.time(down, span), time), build.arith("add", down, ONE), down)
        return self._value(Pick("offset", up, down, time), span)

    def _exactly_at(self, function: str, time: Node, span: Span) -> ElValue:
        written = self._scope.server.write_time(time, span)
        number = self.cadence.number(time)
        for holds, otherwise in (
            (build.compare("eq", self.cadence.time(number, span), time), "is not an instance of the dataset"),
            (build.compare("ge", number, ZERO), "is before the dataset's first instance"),
        ):
            refusal = build.fail(f"the range's start, {{}}, {otherwise}", written, type=Type.INT, span=span)
            number = build.select(holds, number, refusal)
        return ElValue(written, pick=Pick(function, number, number, time))

    def _absolute(self, time: Node, span: Span) -> ElValue:
        return self._exactly_at("absolute", self._scope.server.read_exactly(time, span), span)

    def _end_of(self, function: str, count: Node, span: Span) -> ElValue:
        unit = _END_OF[function]
        start = dates.start_of(unit, self._at, self._zone, span)
        return self._exactly_at(
            function, dates.step(start, build.arith("add", count, ONE), unit, self._zone, span), span
        )

    def _absolute_range(self, time: Node, last: Node, span: Span) -> ElValue:
        start = self._absolute(time, span).pick
        assert start
        return self._value(self.between(start, self._currents("current", last, last, span), span), span)

    def between(self, start: Pick, end: Pick, span: Span) -> Pick:
        """The range from one instance function's call to another's."""
        is_exact = start.function == "absolute" or start.function in _END_OF
        if end.function not in ("current", "offset") or end.function != ("current" if is_exact else start.function):
            hint = "use current or offset at both ends; absolute and endOf... may start a range that current ends"
            raise TemplateError(f"a range cannot run from {start.function} to {end.function}", span, hint=hint)
        # The time of a far instance may not exist, though its number does.
        ends = (start.first, end.last) if start.function == "current" else (start.time, end.time)
        is_ordered = build.compare("le", *ends)
        refusal = build.fail("start-instance is after end-instance", type=Type.INT, span=span)
        return Pick("instanceRange", build.select(is_ordered, start.first, refusal), end.last, end.time)

    def _in_period(self, count: Node, span: Span) -> Node:
        return self.cadence.advance(self._at, count, span)

    def _hours_in_day(self, count: Node, span: Span) -> Node:
        if self.cadence.zone.rules is None:
            return build.select(self.has_begun, const(24), const(-1))
        clock = dates.wall(self._in_period(count, span), self._zone, span)
        midnight = build.arith("sub", clock, build.arith("floor_mod", clock, const(civil.DAY)))
        early = dates.resolve(build.arith("add", midnight, const(30 * civil.MINUTE)), self._zone, later=True, span=span)
        hour = dates.field("hour", dates.step(early, const(24), "hour", span=span), self._zone, span)
        unless_short = build.select(build.compare("eq", hour, const(23)), const(25), const(24))
        hours = build.select(build.compare("eq", hour, ONE), const(23), unless_short)
        return build.select(self.has_begun, hours, const(-1))

    def _days_in_month(self, count: Node, span: Span) -> Node:
        days = dates.field("month_length", self._in_period(count, span), self._zone, span)
        return build.select(self.has_begun, days, const(-1))

    def _tz_offset(self, span: Span) -> Node:
        offsets = (dates.offset(self._at, zone, span) for zone in (self._zone, self._coordinator_zone))
        return build.arith("div", build.arith("sub", next(offsets), next(offsets)), const(civil.MINUTE))
