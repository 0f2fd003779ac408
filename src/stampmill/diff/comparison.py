"""Expands two versions over the same runs or records, and finds the texts that differ, a batch at a time."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute

from stampmill.arrow_compat import arange, concat_batches
from stampmill.diff.versions import Version, changed_settings
from stampmill.engine import EngineName
from stampmill.errors import UsageError
from stampmill.io.read.job_records import JobRecords
from stampmill.records.arrow import record_batches
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.records.pairing import is_list_of_times
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.selection import selected
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import When
from stampmill.time.zones import NAIVE, Zone

_TEXT_COLUMNS = ("name", "old", "new")


class Stretch(NamedTuple):
    """What differs in some consecutive rows of one part."""

    pair: Pair
    keys: pa.Schema  # `at` under a schedule, and `row` with records, or `record` with the jobs' own
    compared: int  # the rows that both versions have
    changes: dict[str, pa.RecordBatch]  # for each value that differs in those rows: keys, `name`, `old` and `new`
    removed: pa.RecordBatch | None = None  # the runs that only the old version has, with its texts
    added: pa.RecordBatch | None = None

    def list_rows(self) -> Iterator[pa.RecordBatch]:
        """The changes, and a row for each value of a run that only one version has."""
        yield from self.changes.values()
        for version, runs in (self.pair.old, self.removed), (self.pair.new, self.added):
            if runs:
                keys, nulls = runs.select(self.keys.names), pa.nulls(runs.num_rows, pa.string())
                for name in version.names:
                    texts = version.shown(name, runs)
                    yield _as_rows(keys, name, *((texts, nulls) if version is self.pair.old else (nulls, texts)))
                if not version.names:
                    yield _as_rows(keys, self.pair.name, nulls, nulls)


class Pair:
    """The two versions of a part. Its `name` is None unless a job has several parts."""

    def __init__(self, old: TemplateGroup | None, new: TemplateGroup | None, name: str | None) -> None:
        self.name = name
        prefix = "" if name is None else f"{name}."
        self.old, self.new = Version(old, "old", prefix), Version(new, "new", prefix)
        self.names = list(dict.fromkeys([*self.old.names, *self.new.names]))
        self.settings = list(changed_settings(self.old.part, self.new.part, prefix))
        self.zone: Zone = NAIVE  # whose clock the runs follow

    def compare(self, keys: pa.RecordBatch, old_rows: pa.RecordBatch, new_rows: pa.RecordBatch) -> Stretch:
        changes = {}
        for name in self.names:
            old, new = self.old.compared(name, old_rows), self.new.compared(name, new_rows)
            if not old.equals(new):
                one_is_null = compute.xor(old.is_null(), new.is_null())
                differs = compute.coalesce(compute.not_equal(old, new), one_is_null)
                texts = self.old.shown(name, old_rows, differs), self.new.shown(name, new_rows, differs)
                changes[name] = _as_rows(keys.filter(differs), name, *texts)
        return Stretch(self, keys.schema, old_rows.num_rows, changes)

    def compare_runs(self, old: pa.RecordBatch, new: pa.RecordBatch) -> Stretch:
        """Matches the runs of one span of time by their times and their records."""
        keys = [name for name in ("at", "record") if name in old.schema.names]
        if old.select(keys).equals(new.select(keys)):
            return self.compare(old.select(keys), old, new)
        olds, news = (_joined(runs.select(keys)) for runs in (old, new))
        places, stayed = compute.index_in(olds, news), compute.is_in(news, olds)
        staying = old.filter(places.is_valid())
        shared = self.compare(staying.select(keys), staying, new.take(places.drop_null()))
        return shared._replace(removed=old.filter(places.is_null()), added=new.filter(compute.invert(stayed)))


class Comparison:
    """Two jobs or two templates, with their parts paired. Nothing is expanded until `stretches` is read."""

    def __init__(self, old: Sequence[TemplateGroup], new: Sequence[TemplateGroup]) -> None:
        is_python = any(group.runner.engine == "python" for group in (*old, *new))
        self._engine: EngineName = "python" if is_python else "auto"
        if len(old) == len(new) == 1:
            self.pairs = [Pair(old[0], new[0], None)]
        else:
            olds, news = ({group.name: group for group in groups} for groups in (old, new))
            self.pairs = [Pair(olds.get(name), news.get(name), name) for name in olds | news]
        self.settings = [setting for pair in self.pairs for setting in pair.settings]
        self._versions = [version for pair in self.pairs for version in (pair.old, pair.new)]
        self.runner = self._make_runner(*self._versions)

    def _make_runner(self, *versions: Version) -> TemplateRunner:
        return TemplateRunner([output for version in versions for output in version.outputs], self._engine)

    def stretches(self, inputs: Inputs, start: When | None = None, end: When | None = None) -> Iterator[Stretch]:
        """Compares over `inputs.at`, or else over the versions' own schedules, from `start` and before `end`.

        There is at least one stretch, and all have keys of one schema.
        """
        inputs = replace(inputs, dictionary=False)
        own = [version.schedule for version in self._versions if version.schedule]
        if inputs.records is None and any(version.part and version.part.records for version in self._versions):
            if not isinstance(inputs.at, Schedule | None):
                raise UsageError("a job's own records are compared over runs", hint="give --from and --to, and no --at")
            return self._over_own_schedules(inputs, start, end)
        if inputs.at is None and own:
            if inputs.records is None:
                return self._over_own_schedules(inputs, start, end)
            if self.runner.uses_time:
                if any(schedule != own[0] for schedule in own):
                    hint = "give at: a column (--at-column), a schedule (--from, --to, --every), or one time (--at)"
                    raise UsageError("the jobs have several schedules, and records are compared on one", hint=hint)
                inputs = replace(inputs, at=own[0])
        if isinstance(inputs.at, Schedule):
            runs = in_templates_zone(inputs.at, self.runner.zones, inputs.tz_column).window(start, end)
            inputs = replace(inputs, at=runs)
        elif start is not None or end is not None:
            hint = "give at=stampmill.schedule(...), or --every or --cron"
            raise UsageError("start and end (--from, --to) need a schedule, and there is none to cut", hint=hint)
        return self._over_the_same_rows(inputs)

    def list_changes(self, stretches: Iterator[Stretch]) -> Iterator[pa.RecordBatch]:
        """Every difference as a row, in at least one batch."""
        for number, stretch in enumerate(stretches):
            if not number:
                schema = pa.schema([*stretch.keys, *((name, pa.string()) for name in _TEXT_COLUMNS)])
                yield pa.RecordBatch.from_pylist([setting._asdict() for setting in self.settings], schema)
            if batches := list(stretch.list_rows()):
                rows = concat_batches(batches)
                is_in_order = len(batches) == 1 or not stretch.keys.names
                yield rows if is_in_order else rows.sort_by([(name, "ascending") for name in stretch.keys.names])

    def _over_the_same_rows(self, inputs: Inputs) -> Iterator[Stretch]:
        """One program holds both versions, so the records are read once and shared work is done once."""
        record_count = rows_before = 0
        with selected(inputs) as inputs:
            if isinstance(inputs.at, Schedule):
                for pair in self.pairs:
                    pair.zone = inputs.at.zone or NAIVE
                if inputs.records is not None:  # they come round again at each instant
                    held = list(record_batches(inputs.records))
                    inputs, record_count = replace(inputs, records=held), sum(map(len, held))
            for rows in self.runner.batches(inputs):
                keys = rows.select(["at"] if isinstance(inputs.at, Schedule) else [])
                if inputs.records is not None or is_list_of_times(inputs.at):
                    numbers = _row_numbers(rows_before, rows.num_rows, record_count)
                    keys = keys.append_column("row", inputs.selection.numbers(numbers) if inputs.selection else numbers)
                rows_before += rows.num_rows
                yield from (pair.compare(keys, rows, rows) for pair in self.pairs)

    def _over_own_schedules(self, inputs: Inputs, start: When | None, end: When | None) -> Iterator[Stretch]:
        planned = []
        for pair in self.pairs:
            # A version that has no schedule takes the other's.
            fallback = inputs.at or pair.old.schedule or pair.new.schedule
            if fallback is None:
                hint = "compare all on one schedule, with at (--every or --cron)"
                raise UsageError(f"the job{f' {pair.name!r}' * bool(pair.name)} has no schedule", hint=hint)
            for version in (pair.old, pair.new):
                runner = self._make_runner(version)
                runs = in_templates_zone(inputs.at or version.schedule or fallback, runner.zones).window(start, end)
                pair.zone = runs.zone or NAIVE
                runs = runs if version.exists else runs.window(runs.start, runs.start)
                planned.append(JobRecords(TemplateGroup(runner, part=version.part), replace(inputs, at=runs)))
        if len({each.inputs.at.zone is NAIVE for each in planned}) > 1:
            raise UsageError("some of the schedules have a zone, and some have none", hint="give tz (--tz)")
        labels = _labels([each.table() for each in planned])
        plans = map(_labelled, planned, labels) if labels else (each.batches() for each in planned)
        for pair in self.pairs:
            yield from (pair.compare_runs(old, new) for old, new in _align(next(plans), next(plans)))


def _align(*plans: Iterator[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Cuts the plans at the same times, holding one batch of each. The first cut is empty, so there is always one."""
    held = [next(plan) for plan in plans]
    yield [runs[:0] for runs in held]
    while any(held := [runs or next(filter(None, plan), runs) for runs, plan in zip(held, plans, strict=True)]):
        # Up to the earliest end, no plan has runs that are still to come.
        end = min(runs["at"][-1].value for runs in held if runs)
        counts = [bisect_right(runs["at"], end, key=lambda at: at.value) for runs in held]
        yield [runs[:count] for runs, count in zip(held, counts, strict=True)]
        held = [runs[count:] for runs, count in zip(held, counts, strict=True)]


def _as_rows(keys: pa.RecordBatch, name: str | None, old: pa.Array, new: pa.Array) -> pa.RecordBatch:
    names = pa.repeat(pa.scalar(name, pa.string()), len(old))
    return pa.record_batch([*keys.columns, names, old, new], names=[*keys.schema.names, *_TEXT_COLUMNS])


def _joined(keys: pa.RecordBatch) -> pa.Array:
    if keys.num_columns == 1:
        return keys[0]
    return compute.binary_join_element_wise(keys["at"].view(pa.int64()).cast(pa.string()), keys["record"], " ")


def _labels(versions: list[pa.Table | None]) -> list[pa.Array]:
    """Names each record by the fewest first columns that tell all apart in both versions, or else by its place."""
    tables = [table for table in versions if table is not None]
    shared = [name for name in tables[0].column_names if name in tables[-1].column_names] if tables else []
    rows: list[list[dict[str, object]]] = [
        [{}] if table is None else table.select(shared).to_pylist() for table in versions
    ]
    for count in range(1, len(shared) + 1):
        labels = [[", ".join(f"{name}={row.get(name)}" for name in shared[:count]) for row in each] for each in rows]
        if all(len(set(each)) == len(each) for each in labels):
            return [pa.array(each, pa.string()) for each in labels]
    return [pa.array([f"record {place + 1}" for place in range(len(each))], pa.string()) for each in rows if tables]


def _labelled(records: JobRecords, labels: pa.Array) -> Iterator[pa.RecordBatch]:
    """The rows with the column `record`, in batches that each end with the last record of a run."""
    rest = None
    for batch in records.batches():
        batch = concat_batches([rest, batch]) if rest else batch
        whole = len(batch) - len(batch) % max(1, len(labels))
        yield batch[:whole].append_column(
            "record", labels.take(compute.subtract(_row_numbers(0, whole, len(labels)), 1))
        )
        rest = batch[whole:]


def _row_numbers(before: int, count: int, cycle: int) -> pa.Array:
    """Counts from 1, and starts again after every `cycle` rows unless that is 0."""
    indexes = arange(before, before + count)
    if cycle:
        indexes = compute.subtract(indexes, compute.multiply(compute.divide(indexes, cycle), cycle))
    return compute.add(indexes, 1)
