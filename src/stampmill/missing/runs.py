"""The state of each run of a job: done, ready to run, or waiting, and for which input."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute

from stampmill.arrow_compat import arange
from stampmill.errors import UsageError, shown, warn
from stampmill.io.read.job_records import JobRecords
from stampmill.jobs.coordinator import CoordinatorPart, InputLogic
from stampmill.jobs.model import JobFile, JobPart, Paths
from stampmill.missing.paths import Coverage
from stampmill.missing.presence import Expected, Where, find_present
from stampmill.missing.stretches import free_name, merged, with_neighbours
from stampmill.records.inputs import Inputs
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.tables import as_table
from stampmill.schedules.schedule import Schedule

DONE, READY, WAITING, UNKNOWN = "done", "ready", "waiting", "unknown"
STATE_COLUMNS = ("state", "waiting_for", "path")
_NO_TEXT = pa.scalar(None, pa.string())


class _Instances(NamedTuple):
    """The paths of an input or an output, a list for each run."""

    paths: pa.ListArray
    done_flag: str | None


class _Seen(NamedTuple):
    """Those paths with, for each of them, whether it is there."""

    paths: pa.ListArray
    is_there: pa.Array

    def _ends(self) -> tuple[pa.Array, pa.Array]:
        """For each run, how many paths are absent in the runs before it, and up to its own end."""
        absent = compute.invert(self.is_there).cast(pa.int64())
        totals = compute.cumulative_sum(pa.concat_arrays([pa.array([0], pa.int64()), absent]))
        return totals.take(self.paths.offsets[:-1]), totals.take(self.paths.offsets[1:])

    def suffices(self, minimum: int | None = None) -> pa.Array:
        before, through = self._ends()
        absent = compute.subtract(through, before)
        is_whole = compute.equal(absent, 0)
        if minimum is None:
            return is_whole
        present = compute.subtract(self.paths.value_lengths(), absent)
        return compute.or_(is_whole, compute.greater_equal(present, minimum))

    def first_absent(self) -> pa.Array:
        before, through = self._ends()
        absent = self.paths.values.filter(compute.invert(self.is_there))
        return absent.take(compute.if_else(compute.less(before, through), before, None))


class _Verdict(NamedTuple):
    """For each run. `is_met` is null if only the server can tell; the others are null where it is true."""

    is_met: pa.Array
    names: pa.Array
    path: pa.Array


def survey_runs(
    runs: Sequence[tuple[TemplateGroup, Schedule]],
    file: JobFile | None,
    inputs: Inputs,
    where: Where,
    *,
    merge: bool = False,
    needed: Collection[str] | None = None,
) -> Coverage:
    """A row for each run of each record, or with `merge`, for each stretch of them that is not done.

    `needed` are the names that a template will read from the rows. They then have the job's own values too.
    """
    runs = [(group, schedule.ended_by_now()) for group, schedule in runs]
    parts = [_part_of(group, file) for group, _ in runs]
    if file and not any(part.inputs or part.outputs for part in file.parts):
        hint = "give the template of the paths that it writes, in place of the job"
        raise UsageError("the job has no datasets or outputs, so it names no paths that its runs make", hint=hint)
    rows_of = [JobRecords(group.records, group.runner, replace(inputs, at=schedule)) for group, schedule in runs]
    plans = [as_table(each.plan(is_held=True)) for each in rows_of]
    wanted = list(map(_instances_of, plans, parts))
    groups = [Expected(pa.chunked_array([one.paths.values]), one.done_flag) for each in wanted for one in each.values()]
    answers = iter(find_present(groups, where, runs[0][0].runner.engine))
    tables, gaps = [], []
    for (group, schedule), plan, each, part in zip(runs, plans, wanted, parts, strict=True):
        seen = {column: _Seen(instances.paths, next(answers)) for column, instances in each.items()}
        states = _Judge(seen, len(plan)).states(part)
        rows, is_missing = plan.drop_columns(group.runner.names), compute.not_equal(states[0], DONE)
        if needed is None:
            rows = rows.rename_columns([free_name(name, STATE_COLUMNS) for name in rows.column_names])
        if file and file.part_column:
            rows = rows.add_column(1, file.part_column, pa.repeat(part.name, len(plan)))
        names = [free_name(name, () if needed is None else plan.column_names) for name in STATE_COLUMNS]
        for name, texts in zip(names, states, strict=True):
            rows = rows.append_column(name, texts)
        if merge:
            rows = merged(rows, is_missing, schedule, alike=names[:2])
            is_missing = pa.repeat(True, len(rows))
        if needed is not None:
            if merge:  # a value that reads next_at then covers the whole stretch
                own = ["next_at", *(name for name in plan.column_names[1:] if name in rows.column_names)]
                plan = group.runner.table(Inputs(rows.select(list(dict.fromkeys(own))), rows["at"]))
            for name in group.runner.names:
                rows = rows.append_column(free_name(name, rows.column_names), plan[name])
        tables.append(with_neighbours(rows, schedule, needed or ()))
        gaps.append(is_missing)
    return Coverage(pa.concat_tables(tables, promote_options="default"), pa.concat_arrays(gaps))


def _instances_of(plan: pa.Table, part: JobPart) -> dict[str, _Instances]:
    """The inputs and outputs that can be looked for, by column."""
    found = {}
    for name, paths in [*part.inputs.items(), *part.outputs.items()]:
        flag, texts = paths.done_flag, plan[paths.column].combine_chunks()
        if flag is not None and flag.value is None:
            warn(f"{name!r} was not looked for, since its done-flag {shown(flag.written)} has no one value")
        elif paths.is_in_store:
            offsets = arange(0, len(plan) + 1).cast(pa.int32())
            if paths.is_list:
                lists = compute.split_pattern(compute.if_else(compute.equal(texts, ""), _NO_TEXT, texts), ",")
                offsets, texts = lists.offsets, lists.values
            found[paths.column] = _Instances(pa.ListArray.from_arrays(offsets, texts), flag.value if flag else None)
    return found


def _part_of(group: TemplateGroup, file: JobFile | None) -> JobPart:
    """In a job that has no files, each template is an output."""
    if file:
        return next(part for part in file.parts if part.name == group.name)
    return JobPart("", {}, None, outputs={name: Paths(name) for name in group.runner.names})


class _Judge:
    def __init__(self, seen: dict[str, _Seen], run_count: int) -> None:
        self._seen, self._count = seen, run_count

    def states(self, part: JobPart) -> tuple[pa.Array, pa.Array, pa.Array]:
        """The values of STATE_COLUMNS."""
        columns = [paths.column for paths in part.outputs.values()]
        outputs = self._joined([self._verdict(name, self._seen.get(name)) for name in columns], "and")
        is_done = outputs.is_met
        # A run that has no output, or comes before its dataset's first instance, leaves no sign of being done.
        counts = [self._seen[name].paths.value_lengths() for name in columns if name in self._seen]
        if len(counts) == len(columns):
            total = reduce(compute.add, counts, pa.repeat(0, self._count))
            is_done = compute.and_(is_done, compute.greater(total, 0))
        inputs = self._of_inputs(part)
        # If the outputs cannot be looked for, a run that has its inputs may be done or not.
        is_ready = compute.if_else(compute.and_kleene(inputs.is_met, is_done.is_null()), None, inputs.is_met)
        state = compute.if_else(is_ready, READY, WAITING).fill_null(UNKNOWN)
        names, path = _unless(is_done, inputs.names, compute.if_else(is_ready, outputs.path, inputs.path))
        return compute.if_else(is_done.fill_null(False), DONE, state), names, path

    def _of_inputs(self, part: JobPart) -> _Verdict:
        if isinstance(part, CoordinatorPart) and part.input_logic:
            return self._of_logic(part.input_logic, part, None)
        return self._joined([self._verdict(name, self._seen_input(part, name)) for name in part.inputs], "and")

    def _seen_input(self, part: JobPart, name: str | None) -> _Seen | None:
        paths = part.inputs.get(name or "")
        return self._seen.get(paths.column) if paths else None

    def _of_logic(self, logic: InputLogic, part: JobPart, minimum: int | None) -> _Verdict:
        """A minimum holds for the inputs below it, unless they have their own."""
        if logic.minimum is not None and (minimum := logic.minimum.value) is None:
            return self._verdict(logic.name or logic.event or logic.operator, None)
        if logic.operator == "input":
            return self._verdict(logic.event or "input", self._seen_input(part, logic.event), minimum)
        if logic.operator == "combine":
            return self._combined(part, [leaf.event for leaf in logic.operands], minimum)
        return self._joined([self._of_logic(operand, part, minimum) for operand in logic.operands], logic.operator)

    def _combined(self, part: JobPart, inputs: list[str | None], minimum: int | None) -> _Verdict:
        """Each instance may come from any of the datasets."""
        name = " or ".join(name for name in inputs if name and name in part.inputs)
        seen = [one for name in inputs if (one := self._seen_input(part, name))]
        if not seen or len(seen) < len(inputs) or any(one.paths.offsets != seen[0].paths.offsets for one in seen):
            return self._verdict(name, None)
        return self._verdict(name, _Seen(seen[0].paths, reduce(compute.or_, [one.is_there for one in seen])), minimum)

    def _verdict(self, name: str, seen: _Seen | None, minimum: int | None = None) -> _Verdict:
        if seen is None:
            return _Verdict(pa.nulls(self._count, pa.bool_()), pa.repeat(name, self._count), self._no_texts())
        is_met = seen.suffices(minimum)
        return _Verdict(is_met, *_unless(is_met, name, seen.first_absent()))

    def _joined(self, verdicts: list[_Verdict], operator: str) -> _Verdict:
        if not verdicts:
            return _Verdict(pa.repeat(True, self._count), self._no_texts(), self._no_texts())
        is_met = reduce(compute.and_kleene if operator == "and" else compute.or_kleene, [v.is_met for v in verdicts])
        separator = ", " if operator == "and" else " or "

        def join(left: pa.Array, right: pa.Array) -> pa.Array:
            return compute.coalesce(compute.binary_join_element_wise(left, right, separator), left, right)

        names, path = reduce(join, [v.names for v in verdicts]), compute.coalesce(*(v.path for v in verdicts))
        return _Verdict(is_met, *_unless(is_met, names, path))

    def _no_texts(self) -> pa.Array:
        return pa.nulls(self._count, pa.string())


def _unless(condition: pa.Array, *texts: pa.Array | str) -> Iterator[pa.Array]:
    return (compute.if_else(condition.fill_null(False), _NO_TEXT, each) for each in texts)
