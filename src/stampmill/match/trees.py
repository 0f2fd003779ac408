"""Builds the trees that read a text back and prove the result by expanding the template again."""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce

from stampmill.compiler import build, dates, texts
from stampmill.compiler.binding import bind
from stampmill.compiler.build import const
from stampmill.compiler.guard import ENCODED_IN_PATHS, EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.program import Input
from stampmill.compiler.schema import TEXT, Kind, Schema
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.io.lake.layout import ENCODED_STARTS
from stampmill.match.layouts import FRACTION, MICROSECONDS, LayoutMaker, plain_form, shape_of, unreadable
from stampmill.match.periods import UNITS, Bound, Period, search, undo
from stampmill.ops.matching import DATE_SLOTS, WALL_SLOT
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.runtime.runner import TEXT_COLUMN
from stampmill.time import civil
from stampmill.time.patterns import FieldKind
from stampmill.time.patterns.fields import EPOCH_UNITS, ZONE_KINDS, Unit
from stampmill.time.zones import NAIVE, UTC, Zone

_OWN_OFFSET = Zone("each text's own offset", civil.SECOND)  # it stands in for that offset until the template is bound


class Reading:
    """`at` and `values` give text for the column `text`, and are null where it does not match."""

    def __init__(self, parsed: Parsed, escape: EscapeMode, with_slash: set[str]) -> None:
        """`with_slash` names the variables whose text may hold a slash."""
        self._parsed, self._escape = parsed, escape
        self._shape = shape = shape_of(plain_form(parsed))
        if shape.variables and escape in ("sql", "hive", "shell"):
            raise unreadable(f"its values are escaped for {escape}", hint="use the escape mode guard, path or none")
        self._periods = {clock: Period(fields) for clock, fields in shape.clocks.items()}
        self._bases = {clock: DATE_SLOTS * index for index, clock in enumerate(shape.clocks)}
        slots: dict[Hashable, int] = {
            (clock, kind): self._bases[clock] + slot
            for clock, period in self._periods.items()
            for kind, slot in period.civil_slots.items()
        }
        self._maker = LayoutMaker(parsed, shape, slots, with_slash)
        self._text = build.column(TEXT_COLUMN)
        for start, code in ENCODED_STARTS.items() if escape == "path" and shape.variables else ():
            self._text = texts.replace(self._text, const(f"/{code}"), const(f"/{start}"))  # as `write` encodes it
        self._match = build.make(Op.MATCH, Type.OBJECT, [self._text], self._maker.layout())
        self.has_microseconds = any(key in self._maker.slots for key in (FRACTION, MICROSECONDS))
        self.zone = self._choose_zone()
        # Only a single date whose steps are all undone is sure to lead to the first instant of every text.
        self.needs_trial = len(shape.clocks) > 1 or any(node.op is Op.AT for node in postorder(shape.computed))
        values = {name: self._value(name, is_number) for name, is_number in shape.variables.items()}
        self.at, is_proved = self._proved(self._candidates(), values)
        null = build.null(Type.TEXT)
        self.values = {name: build.select(is_proved, value, null) for name, value in values.items()}

    def _capture(self, key: Hashable, type: Type = Type.INT) -> Node:
        return build.make(Op.CAPTURE, type, [self._match], self._maker.slots[key])

    def _value(self, name: str, is_number: bool) -> Node:
        value = self._capture(self._maker.key_of(name), Type.TEXT)
        if is_number:
            return build.number(build.parse_int(value))
        for character in ENCODED_IN_PATHS if self._escape == "path" and name not in self._parsed.trusted else "":
            value = texts.replace(value, const(f"%{ord(character):02X}"), const(character))
        return value

    def _choose_zone(self) -> Zone:
        """A template that names no zone shows wall times, unless it shows something that needs a zone."""
        if self._parsed.zone:
            return self._parsed.zone
        own = [date for fields in self._shape.clocks.values() for date in fields if not date.zone.is_const]
        if any(date.kind is FieldKind.OFFSET for date in own):
            return _OWN_OFFSET
        if name := next((date for date in own if date.kind is FieldKind.ZONE_NAME), None):
            raise unreadable("a name such as CST does not tell the zone", name.span, "give tz (--tz)")
        needs_zone = any(date.is_epoch for date in own) or any(
            (node.op is Op.EPOCH and not node.args[1].is_const)
            or (node.type is Type.ZONE and node.attribute not in (None, UTC, NAIVE))
            for node in postorder([self._parsed.tree])
        )
        return UTC if needs_zone else NAIVE

    def _iso_offset(self, clock: int) -> Node:
        """The start of 1970 at the offset that the text shows."""
        written = self._capture((clock, FieldKind.OFFSET), Type.TEXT)
        signed = texts.strip(written, "GMTUC", "left")
        return build.concat(
            ["1970-01-01T00:00", build.select(build.compare("eq", signed, build.EMPTY), const("Z"), signed)]
        )

    def _zone_node(self) -> Node:
        if self.zone is not _OWN_OFFSET:
            return const(self.zone)
        fields = (date for fields in self._shape.clocks.values() for date in fields)
        clock = next(date.clock for date in fields if date.kind is FieldKind.OFFSET and not date.zone.is_const)
        return build.make(Op.READ_ZONE, Type.ZONE, [self._iso_offset(clock)])

    def _placed(self, period: Period) -> list[Node]:
        """The instant and the zone of a period's fields, in terms of the row's instant alone."""
        zone = self._zone_node()

        def change(node: Node, args: tuple[Node, ...]) -> Node:
            if node.op is Op.COLUMN:
                raise unreadable(f"a date depends on {node.column.name!r}", node.span, "write the date with at")
            if node.op is Op.ZONE:
                return args[0] if args and not self._parsed.zone else zone
            return (
                const(0) if node.op is Op.REMAINDER else args[0] if node.op is Op.BY_TYPES else build.remake(node, args)
            )

        return rewrite([period.shown.instant, period.shown.zone], change)

    def _candidates(self) -> list[Int]:
        """The instants that may be the first to give the text, in order."""
        if not self._periods:
            return []
        self._refuse_gaps()
        dated = [clock for clock, period in self._periods.items() if period.of_date]
        first = reduce(Int.at_least, map(self._first_in_period, dated))
        for clock, period in self._periods.items():
            if period.of_time and not period.of_date:
                first = self._next_at_time_of_day(clock, first)
        # A step of days may land in an hour that the clocks skip, and a shown zone tells a repeated hour apart.
        nodes = postorder(node for period in self._periods.values() for node in self._placed(period))
        has_changes = any(node.is_const and node.type is Type.ZONE and node.value.rules for node in nodes)
        is_sensitive = any(node.op in (Op.ADD_DAYS, Op.ADD_MONTHS) for node in nodes) or any(
            not period.has_own_offset and not period.kinds.isdisjoint(ZONE_KINDS) for period in self._periods.values()
        )
        return [first, first + civil.HOUR] if has_changes and is_sensitive else [first]

    def _refuse_gaps(self) -> None:
        periods = self._periods.values()
        fields = [date for period in periods for date in period.fields]
        finest = min((period.unit for period in periods if period.of_date), default=Unit.FOR_EVER)
        if finest is Unit.FOR_EVER:
            if short := next((date for date in fields if date.field.is_short_year), None):
                raise unreadable("a year of two digits does not tell the century", short.span)
            if other := next((date for date in fields if date.kind.endswith("week_year")), None):
                raise unreadable("the year of a week does not go with these fields", other.span)
            raise unreadable("it shows no year, so a text fits many dates", fields[0].span)
        if finest <= Unit.DAY:
            finest = min(period.unit for period in periods)
        for period in periods:
            for date in period.fields:
                is_across_weeks = finest is Unit.WEEK and Unit.WEEK < UNITS[date.kind] < Unit.FOR_EVER
                is_offset_of_day = date.kind in ZONE_KINDS and finest > Unit.HOUR and self.zone.rules is not None
                if (
                    UNITS[date.kind] < finest
                    or (is_across_weeks and date.kind not in period.of_date)
                    or is_offset_of_day
                ):
                    name = date.kind.replace("_", " ")
                    raise unreadable(f"its other date fields do not settle when this one ({name}) applies", date.span)

    def _start(self, clock: int) -> Int:
        wall = Int(build.make(Op.CAPTURE, Type.INT, [self._match], self._bases[clock] + WALL_SLOT))
        return self._periods[clock].start(wall, lambda kind: Int(self._capture((clock, kind))))

    def _first_in_period(self, clock: int) -> Int:
        period = self._periods[clock]
        shown, zone = self._placed(period)
        if period.epoch:
            count = build.parse_int(self._capture((clock, period.epoch), Type.TEXT))
            return self._undone(shown, Bound(Int(count) * EPOCH_UNITS[period.epoch]))
        start = self._start(clock)
        if FRACTION in self._maker.slots and period.unit is Unit.SECOND:
            start += self._microseconds() // 1000
        if period.has_own_offset and period.unit <= Unit.HOUR:
            west = dates.epoch(dates.read_time(self._iso_offset(clock), dates.IN_UTC), dates.IN_UTC)
            return self._undone(shown, Bound(start + Int(west)))
        return self._undone(shown, Bound(start, zone))

    def _next_at_time_of_day(self, clock: int, earliest: Int) -> Int:
        """The first instant from `earliest` at which a clock that has no date shows the text's time."""
        period = self._periods[clock]
        shown, zone = self._placed(period)
        now = Int(dates.wall(dates.at_instant(shown, dates.from_epoch(earliest.node)), zone))
        # How long ago that time last began.
        since = (now - self._start(clock)) % civil.DAY
        following = self._undone(shown, Bound(now - since + civil.DAY, zone))
        return choose(since.compare("lt", period.unit.value), earliest, following)

    def _undone(self, shown: Node, bound: Bound) -> Int:
        if (first := undo(shown, bound)) is not None:
            return first
        self.needs_trial = True
        return search(shown, bound)

    def _microseconds(self) -> Int:
        if MICROSECONDS in self._maker.slots:
            return Int(self._capture(MICROSECONDS))
        decimals = build.concat([self._capture(FRACTION, Type.TEXT), ".000000"])
        return Int(build.parse_int(build.substring(decimals, const(1), const(7))))

    def _proved(self, candidates: list[Int], values: dict[str, Node]) -> tuple[Node | None, Node]:
        """The count of the first candidate that gives the text again, and whether there is one."""
        if self.has_microseconds:
            candidates = [first * 1000 + self._microseconds() % 1000 for first in candidates]
        at = Kind(Type.INSTANT, (1, 1000 if self.has_microseconds else 1), self.zone)
        schema = Schema(tuple((name, TEXT) for name in values), at, fields=frozenset(values))
        bound = bind(self._parsed, schema, self._escape)
        is_unmatched = build.is_null(self._match, cells_too=True)  # this passes on the failure of two readings
        count, is_proved = build.null(Type.INT), build.FALSE
        for candidate in reversed(candidates or [Int.of(0)]):
            is_same = build.compare("eq", self._with_inputs(bound, candidate.node, values), self._text)
            is_same = build.or_else(build.both(build.succeeds(is_same), is_same), build.FALSE, cells_too=True)
            holds = build.select(is_unmatched, build.FALSE, is_same)
            count = build.select(holds, candidate.node, count)
            is_proved = holds if is_proved is build.FALSE else build.either(holds, is_proved)
        return build.make(Op.PACK, Type.TEXT, [count]) if candidates else None, is_proved

    def _with_inputs(self, bound: Node, count: Node, values: dict[str, Node]) -> Node:
        def change(node: Node, args: tuple[Node, ...]) -> Node:
            if node.op is Op.INPUT:
                source = node.attribute_as(Input)
                return count if source.origin == "at" else values[source.name]
            return self._zone_node() if node.attribute is _OWN_OFFSET else build.remake(node, args)

        return rewrite([bound], change)[0]
