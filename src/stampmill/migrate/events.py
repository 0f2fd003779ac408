"""Translates an event to the template of its URIs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from stampmill.errors import TemplateError
from stampmill.jobs.coordinator import Dataset, Event, Secret
from stampmill.migrate import jinja
from stampmill.migrate.cadence import InstanceTimes
from stampmill.migrate.expressions import Counts, Function, NoEqualError, Translator, Value, time_unit
from stampmill.migrate.jinja import RUN, Code, Number, Piece, Prelude, floor_divide, minus, plus
from stampmill.migrate.times import ELAPSED, Clock, add
from stampmill.time import civil

_END_OF = {"coord:endOfDays": "day", "coord:endOfWeeks": "week", "coord:endOfMonths": "month"}
PARTITION_FUNCTIONS = ("coord:databaseOut", "coord:tableOut", "coord:dataOutPartitions", "coord:dataOutPartitionValue")
_DATABASE, _TABLE, _PARTITION = 3, 4, 5  # their places between the slashes of an HCatalog URI


class Runs(NamedTuple):
    """A coordinator's runs, with its own clock and its server's."""

    instants: Sequence[int]
    clock: Clock
    server: Clock


class EventTranslator:
    """With `is_guarded`, the template drops instances before the dataset's first, as Oozie does."""

    def __init__(
        self, dataset: Dataset, runs: Runs, name_variable: Callable[[Secret, int], str], *, is_guarded: bool
    ) -> None:
        self._dataset, self._runs, self._name_variable, self._is_guarded = dataset, runs, name_variable, is_guarded
        self._cadence = InstanceTimes(dataset, runs.instants)
        self._clock = self._cadence.clock
        self._before = Prelude()
        self._render: Callable[[list[Piece]], list[Piece]] = list
        functions: dict[str, Function] = {
            "coord:current": lambda n: Counts(partial(self._integer, n), partial(self._integer, n)),
            "coord:currentRange": lambda a, b: Counts(partial(self._integer, a), partial(self._integer, b), True),
            "coord:offset": self._offset,
            "coord:absolute": lambda time: self._exactly_at(self._translator.instant(time)),
            "coord:absoluteRange": self._absolute_range,
            "coord:hoursInDay": self._hours_in_day,
            "coord:daysInMonth": lambda count: Code(f"{self._local_after(count)}.days_in_month"),
            "coord:tzOffset": self._tz_offset,
            **{name: partial(self._end_of, unit) for name, unit in _END_OF.items()},
        }
        self._translator = Translator(runs.server, functions)

    def template(self, event: Event, render: Callable[[list[Piece]], list[Piece]] = list) -> str:
        """The URIs, joined by commas. `render` may make something else of each URI."""
        self._render = render
        values = [self._translator.value(formula) for formula in event.formulas]
        if event.is_range:
            values = [Counts(values[0].first, values[1].last, is_range=True)]
        body, follows_another = "", None
        for value in values:
            comma = "," if body else ""
            if self._is_guarded and len(values) > 1:
                is_listed = self._before.name("is_listed", self._has_any(value))
                comma = f"{{{{ ',' if {follows_another} and {is_listed} }}}}" if follows_another else ""
                either = f"{follows_another} or {is_listed}" if follows_another else is_listed
                follows_another = either if value is values[-1] else self._before.name("has_any", either)
            body += comma + self._instances(value)
        return self._before.source + body

    def _has_any(self, value: Value) -> str:
        return self._exists(self._before.number("n", value.last())) if _is_counted(value) else "true"

    def _instances(self, value: Value) -> str:
        before = self._before
        if not _is_counted(value):
            time = value.time if isinstance(value, Counts) else None
            return self._uri(before, time or self._translator.instant(value))
        if value.is_range:
            return self._loop(f"range({value.last()}, {minus(value.first(), 1)}, -1)")
        count = before.number("n", value.last())
        uri = self._uri(before, self._cadence.time(before, count))
        return f"{{% if {self._exists(count)} %}}{uri}{{% endif %}}" if self._is_guarded else uri

    def _loop(self, counts: str) -> str:
        self._cadence.prepare(self._before)
        condition = f" if {self._exists(Code('i'))}" if self._is_guarded else ""
        inside = Prelude(self._before)
        uri = self._uri(inside, self._cadence.time(inside, Code("i")))
        return f"{{% for i in {counts}{condition} %}}{inside.source}{uri}{{{{ ',' if not loop.last }}}}{{% endfor %}}"

    def _exists(self, count: Number) -> str:
        current = self._before.number("number", self._cadence.number(self._before, RUN))
        if isinstance(count, int):
            return f"{current} >= {max(0, -count)}"
        return f"{current} >= 0 and {plus(current, count)} >= 0"

    def _uri(self, before: Prelude, time: str) -> str:
        if (formula := self._dataset.uri_formula) is None:
            raise TemplateError(f"the URI of the dataset {self._dataset.name!r} has no equal in Airflow")

        def write(instant: str) -> str:
            pieces = Translator(self._runs.server, {}, instant).text(formula, self._name_variable)
            return jinja.template(self._render(pieces))

        uri = write(time)
        return write(before.name("instance", time)) if uri.count(time) > 1 else uri

    def _integer(self, value: Value) -> Number:
        return self._translator.integer(value)

    def _offset(self, written_count: Value, written_unit: Value) -> Counts:
        cadence, before = self._cadence, self._before
        count, unit = self._integer(written_count), time_unit(written_unit)
        if unit in ("week", "year"):
            count, unit = (jinja.times(count, 7), "day") if unit == "week" else (jinja.times(count, 12), "month")
        size = None
        if cadence.period and (unit in ("minute", "hour") or (unit == "day" and self._clock.is_steady)):
            count, size = jinja.times(count, ELAPSED[unit] // civil.MINUTE), cadence.period // civil.MINUTE
        elif count == 0 or (not cadence.period and cadence.is_regular and unit == cadence.unit):
            size = cadence.size
        if size:
            up, down = floor_divide(plus(count, size - 1), size), floor_divide(count, size)
            return Counts(lambda: up, lambda: down)
        time_of_day = cadence.time_of_day if cadence.is_regular and not cadence.period else None
        target = before.name("target", self._clock.step(before, cadence.time(before, 0), count, unit, time_of_day))
        # The first instance at or after a time follows the last one before it.
        return Counts(
            lambda: plus(cadence.count_to(before, add(target, -1, "second")), 1),
            lambda: cadence.count_to(before, target),
        )

    def _exactly_at(self, time: str) -> Counts:
        def count() -> Number:
            return self._cadence.count_to(self._before, self._before.name("start", time))

        return Counts(count, count, time=time)

    def _absolute_range(self, time: Value, last: Value) -> Counts:
        return Counts(self._exactly_at(self._translator.instant(time)).first, partial(self._integer, last), True)

    def _end_of(self, unit: str, count: Value) -> Counts:
        local = self._clock.local(RUN)
        start = f"{local}.start_of({unit!r})"
        if unit == "week":  # Oozie's weeks start on Sunday, and pendulum's on Monday
            start = f"{local}.add(days=1).start_of('week').subtract(days=1)"
        return self._exactly_at(self._clock.to_utc(add(start, plus(self._integer(count), 1), unit)))

    def _local_after(self, count: Value) -> str:
        """The dataset's clock, a number of its periods after the run."""
        cadence, periods = self._cadence, self._integer(count)
        if cadence.period:
            return self._clock.local(cadence.step(self._before, RUN, periods))
        return add(self._clock.local(RUN), jinja.times(periods, cadence.size), cadence.unit)

    def _hours_in_day(self, count: Value) -> Number:
        if self._clock.is_steady:
            return 24
        local = self._local_after(count)
        early = f"{local}.at(0, 30)"
        if self._clock.skips_or_repeats(30 * civil.MINUTE):  # only `add` settles such a time as Java does
            early = f"{local}.at(12, 30).add(days=1, hours=-36)"
        hour = self._before.name("next_day", f"{early}.add(hours=24)") + ".hour"
        return self._before.number("hours", Code(f"23 if {hour} == 1 else 25 if {hour} == 23 else 24"))

    def _tz_offset(self) -> Number:
        if self._clock.zone == self._runs.clock.zone:
            return 0
        seconds = minus(self._clock.offset(RUN), self._runs.clock.offset(RUN))
        return self._before.number("tz_offset", floor_divide(seconds, 60))


def _is_counted(value: Value) -> bool:
    return isinstance(value, Counts) and value.time is None


def take_apart(function: str, key: str, uri: list[Piece]) -> list[Piece]:
    """What one of PARTITION_FUNCTIONS gives of `hcat://host:port/db/table/k1=v1;k2=v2`."""
    parts = [*_split(uri, "/"), []]
    if len(parts) <= _PARTITION:
        raise NoEqualError(f"{function} of a URI that names no table")
    if function in ("coord:databaseOut", "coord:tableOut"):
        return parts[_DATABASE if function == "coord:databaseOut" else _TABLE]
    pairs = [pair for pair in _split(parts[_PARTITION], ";") if pair]
    if function == "coord:dataOutPartitions":
        return ["'", *[piece for pair in pairs for piece in (",", *pair)][1:], "'"]
    sides = (_split(pair, "=") for pair in pairs)
    return next((side[-1] for side in sides if side[0] == [key]), [])


def _split(pieces: list[Piece], separator: str) -> list[list[Piece]]:
    parts: list[list[Piece]] = [[]]
    for piece in pieces:
        first, *others = piece.split(separator) if isinstance(piece, str) else [piece]
        parts[-1] += [first] if first else []
        parts += [[other] if other else [] for other in others]
    return parts
