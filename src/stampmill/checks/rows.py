"""The rows that a check looks at, and one template's texts for them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import islice

import pyarrow as pa
from pyarrow import compute

from stampmill.arrow_compat import arange, int64_array
from stampmill.checks.outline import Outline
from stampmill.compiler import build, dates
from stampmill.compiler.diagnostics import RunsLeftOut
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node
from stampmill.engine import EngineName
from stampmill.errors import Error
from stampmill.records.inputs import Inputs, OnError
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time import civil
from stampmill.time.moments import Moment, moment
from stampmill.time.zones import NAIVE

BYTES_HELD = 1 << 30  # the most of one template's texts that is compared
MOST_ROWS = 20_000_000
# Of a job's own schedule, when no end is asked for.
OWN_YEARS = 10
OWN_RUNS = 600_000  # more than a year of minutes, and so both changes of the clocks and a New Year
_BATCH = 1 << 16


def scalar(number: int) -> pa.Int64Scalar:
    """Makes an Arrow scalar without `pa.scalar`, which would import pandas."""
    return int64_array([number])[0]


def steps(values: pa.Array) -> pa.Array:
    """The difference from each value to the next."""
    return compute.subtract(values[1:], values[: max(0, len(values) - 1)])


def where(mask: pa.Array) -> pa.Array:
    return compute.indices_nonzero(mask)


def _years_after(instant: int) -> int:
    is_room = instant + (OWN_YEARS + 1) * 366 * civil.DAY < civil.LAST_WALL
    return civil.add_months(max(instant, civil.FIRST_WALL), 12 * OWN_YEARS) if is_room else civil.LAST_WALL - civil.DAY


def bounded(schedule: Schedule, records: int, note: Callable[[str], None], *, is_own: bool) -> Schedule:
    """The schedule, which has a zone, or as much of its start as is checked. A job may run for ever."""
    zone = schedule.zone or NAIVE
    most_runs = max(1, (OWN_RUNS if is_own else MOST_ROWS) // max(1, records))
    kept, end = schedule, None
    if is_own:
        first = schedule.first
        horizon = schedule.start if first is None else Moment(_years_after(moment(first).instant), zone)
        kept, end = schedule.window(None, horizon), horizon if schedule.window(horizon).first else None
    if kept.count(most_runs) > most_runs:
        batch = next(islice(kept.batches(_BATCH), most_runs // _BATCH, None))
        end = Moment(batch[most_runs % _BATCH].as_py(), zone)
        kept = kept.window(None, end)
    if end:
        note(RunsLeftOut(f"the runs from {end} on {RunsLeftOut.ADVICE}"))
    return kept


class Rows:
    """The records and instants to check, which can be read again and again.

    The records, if any, are a list of batches. Without `has_times`, `inputs.at` is None or only a sample.
    """

    def __init__(self, inputs: Inputs, engine: EngineName, note: Callable[[str], None], has_times: bool = True) -> None:
        self.inputs, self.engine, self.note, self.has_times = inputs, engine, note, has_times
        self.schedule = inputs.at if isinstance(inputs.at, Schedule) else None
        self.listed_times = inputs.at if isinstance(inputs.at, pa.Array | pa.ChunkedArray) else None
        self.record_count = sum(batch.num_rows for batch in inputs.records or ())

    def at(self, at: object) -> Rows:
        """The same records at other instants."""
        return Rows(replace(self.inputs, at=at), self.engine, self.note, self.has_times)

    def record_number(self, record: int) -> int:
        """The row that a user knows the record by. `record` counts from 0."""
        numbers = self.inputs.record_numbers
        return self.inputs.row_number(record + 1 if numbers is None else int(numbers[record].as_py()))

    def run_time(self, run: int) -> Moment:
        """The time of the schedule's run of that number."""
        assert self.schedule is not None
        return Moment(self.scheduled[run].as_py(), self.schedule.zone or NAIVE)

    def afresh(self) -> Inputs:
        """The inputs, with the records ready to be read from their start."""
        return self.inputs if self.inputs.records is None else replace(self.inputs, records=iter(self.inputs.records))

    @cached_property
    def scheduled(self) -> pa.Int64Array:
        """The schedule's instants."""
        assert self.schedule is not None
        return next(self.schedule.batches(1 << 40), int64_array([]))

    def expand(self, parsed: Parsed, escape: EscapeMode = "none") -> pa.ChunkedArray:
        """The texts of all rows, or of the first ones if they are too many to hold."""
        held, room = [], BYTES_HELD
        for chunk in TemplateRunner([Output(parsed, escape)], self.engine).chunks(self.afresh(), is_held=True):
            if not len(texts := chunk.arrays[0]):
                continue
            held.append(texts)
            ends = memoryview(texts.buffers()[1]).cast("B")[4 * texts.offset :][: 4 * len(texts) + 4].cast("i")
            room -= ends[-1] - ends[0]
            if room < 0:
                held[-1] = texts[: bisect_right(ends, ends[-1] + room) - 1]
                count = sum(map(len, held))
                self.note(f"only the first {count:,} rows were compared, whose texts fill {BYTES_HELD >> 20:,} MiB")
                break
        return pa.chunked_array(held, pa.string())


class ExpandedTemplate(Outline):
    """One template with its texts for the rows."""

    def __init__(self, parsed: Parsed, escape: EscapeMode, rows: Rows) -> None:
        super().__init__(parsed, rows.note)
        self.escape, self.rows = escape, rows

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        return self.rows.expand(self.parsed, self.escape)

    @cached_property
    def failure(self) -> Error | None:
        """The error that stops its expansion, if one does."""
        try:
            len(self.texts)
        except Error as error:
            return error
        return None

    def forget_texts(self) -> None:
        """Frees the texts, so that a job holds those of one template at a time."""
        vars(self).pop("texts", None)
        vars(self).pop("instants", None)

    def numbers(self, tree: Node, on_error: OnError = "raise") -> pa.Int64Array:
        """Another value for the same rows, in the template's zone."""
        rows = Rows(replace(self.rows.inputs, on_error=on_error), self.rows.engine, self.note)
        texts = rows.expand(Parsed(build.number(tree), self.parsed.dialect, self.parsed.zone))
        return texts.cast(pa.int64()).combine_chunks()

    def cells(self, columns: list[Node]) -> pa.ChunkedArray:
        """A text for each row that differs whenever one of the cells does."""
        cells = [build.or_else(column, build.EMPTY, cells_too=True) for column in columns]
        sized = (part for cell in cells for part in (build.number(build.length(cell)), ":", cell))
        return self.rows.expand(Parsed(build.concat(sized), self.parsed.dialect, self.parsed.zone))

    @cached_property
    def instants(self) -> pa.Int64Array:
        if self.has_own_order:
            return self.rows.scheduled
        return self.numbers(dates.epoch(dates.at(), dates.IN_UTC))

    @property
    def has_own_order(self) -> bool:
        """Whether the rows are one series of runs already."""
        return self.rows.schedule is not None and self.rows.inputs.records is None

    def series(self, length: int, columns: list[Node]) -> Series:
        """The first `length` rows, as a series of runs for each set of cells in `columns` and each zone."""
        if self.has_own_order:
            return Series(None, None, length)
        if tz_column := self.rows.inputs.tz_column:
            columns = [*columns, build.column(tz_column)]
        cells = self.cells(columns)
        length = min(length, len(cells))
        table = pa.table({"cells": cells[:length], "at": self.instants[:length], "row": arange(0, length)})
        table = table.drop_null().group_by(["cells", "at"], use_threads=False).aggregate([("row", "min")])
        table = table.sort_by([("cells", "ascending"), ("at", "ascending")])
        cells = table["cells"].combine_chunks()
        follows = compute.equal(cells[1:], cells[: max(0, len(cells) - 1)])
        return Series(table["row_min"].combine_chunks(), follows, len(cells))

    def label(self, row: int) -> str:
        """How a finding names a row: by its time, its record, or both."""
        rows = self.rows
        has_records = rows.inputs.records is not None
        if rows.schedule is not None:
            run, record = divmod(row, rows.record_count or 1)
            time = str(rows.run_time(run))
            return f"{time} (row {rows.record_number(record)})" if has_records else time
        zone = None if rows.inputs.tz_column else self.parsed.zone
        if self.segments.uses_time and zone and (instant := self.instants[row].as_py()) is not None:
            return f"{Moment(instant, zone)} (row {rows.record_number(row)})"
        return f"row {rows.record_number(row)}"


class Series:
    """Rows in the order of their runs. A pair is a run and the next one of the same series."""

    def __init__(self, rows: pa.Array | None, follows: pa.Array | None, length: int) -> None:
        self._rows, self._follows, self.length = rows, follows, length

    def ordered(self, values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        return values[: self.length] if self._rows is None else values.take(self._rows)

    def pairs(self, mask: pa.Array | pa.ChunkedArray) -> pa.Array:
        """The mask, which has a value for each two neighbours, without those of two series."""
        mask = mask.combine_chunks() if isinstance(mask, pa.ChunkedArray) else mask
        return mask if self._follows is None else compute.and_(mask, self._follows)

    def is_among(self, values: pa.Array, others: pa.Array) -> pa.Array:
        """For each value, whether `others` has it in the same series. Both are ordered, and of 32 bits at most."""
        if self._follows is None or not self.length:
            return compute.is_in(values, value_set=others)
        breaks = pa.concat_arrays([arange(0, 1), compute.invert(self._follows).cast(pa.int64())])
        lift = compute.multiply(compute.cumulative_sum(breaks), scalar(1 << 32))
        return compute.is_in(compute.add(values, lift), value_set=compute.add(others, lift))

    def row(self, position: int) -> int:
        return position if self._rows is None else int(self._rows[position].as_py())
