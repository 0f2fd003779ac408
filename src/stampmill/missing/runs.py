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
from stampmill.missing.presence import Coverage, Expected, Where, find_present, free_name, merged, with_neighbours
from stampmill.records.inputs import Inputs
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.tables import as_table
from stampmill.schedules.schedule import Schedule

DONE, READY, WAITING, UNKNOWN = "done", "ready", "waiting", "unknown"
STATE_COLUMNS = ("state", "waiting_for", "path")
_NO_TEXT = pa.scalar(None, pa.string())


class _Seen(NamedTuple):
    """The paths of an input or an output, as a list for each run, and whether each path is there."""

    paths: pa.ListArray
    is_there: pa.Array


class _Verdict(NamedTuple):
    """For each run, or as scalars for all. `is_met` is null if only the server can tell."""

    is_met: pa.Array
    names: pa.Array = _NO_TEXT  # of what is not met
    path: pa.Array = _NO_TEXT  # the first that is absent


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
    # In a job that has no files, each template is an output.
    outputs = {name: Paths(name) for name in runs[0][0].runner.names}
    parts = [group.part or JobPart("", {}, None, outputs=outputs) for group, _ in runs]
    if file and not any(part.inputs or part.outputs for part in file.parts):
        hint = "give the template of the paths that it writes, in place of the job"
        raise UsageError("the job has no datasets or outputs, so it names no paths that its runs make", hint=hint)
    rows_of = [JobRecords(group, replace(inputs, at=schedule)) for group, schedule in runs]
    plans = [as_table(each.plan(is_held=True)) for each in rows_of]
    wanted = list(map(_instances_of, plans, parts))
    groups = [Expected(pa.chunked_array([paths.values]), flag) for each in wanted for paths, flag in each.values()]
    answers = iter(find_present(groups, where, runs[0][0].runner.engine))
    tables, gaps = [], []
    for (group, schedule), plan, each, part in zip(runs, plans, wanted, parts, strict=True):
        seen = {column: _Seen(paths, next(answers)) for column, (paths, _) in each.items()}
        states = [pa.repeat(one, len(plan)) if isinstance(one, pa.Scalar) else one for one in _states(part, seen)]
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


def _instances_of(plan: pa.Table, part: JobPart) -> dict[str, tuple[pa.ListArray, str | None]]:
    """The paths and the done-flag of the inputs and outputs that can be looked for, by column."""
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
            found[paths.column] = pa.ListArray.from_arrays(offsets, texts), flag.value if flag else None
    return found


def _states(part: JobPart, seen: dict[str, _Seen]) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The values of STATE_COLUMNS."""
    written = [seen.get(paths.column) for paths in part.outputs.values()]
    outputs = _joined([_verdict("", each) for each in written], "and")
    is_done = outputs.is_met
    # A run that has no output, or comes before its dataset's first instance, leaves no sign of being done.
    if all(written):
        total = reduce(compute.add, (each.paths.value_lengths() for each in written if each), pa.scalar(0))
        is_done = compute.and_(is_done, compute.greater(total, 0))
    read = {name: seen.get(paths.column) for name, paths in part.inputs.items()}
    if isinstance(part, CoordinatorPart) and part.input_logic:
        inputs = _of_logic(part.input_logic, read, None)
    else:
        inputs = _joined([_verdict(name, each) for name, each in read.items()], "and")
    # If the outputs cannot be looked for, a run that has its inputs may be done or not.
    is_ready = compute.if_else(compute.and_kleene(inputs.is_met, compute.is_null(is_done)), None, inputs.is_met)
    state = compute.coalesce(compute.if_else(is_ready, READY, WAITING), UNKNOWN)
    names, path = _unless(is_done, inputs.names, compute.if_else(is_ready, outputs.path, inputs.path))
    return compute.if_else(compute.coalesce(is_done, False), DONE, state), names, path


def _of_logic(logic: InputLogic, inputs: dict[str, _Seen | None], minimum: int | None) -> _Verdict:
    """A minimum holds for the inputs below it, unless they have their own."""
    if logic.minimum is not None and (minimum := logic.minimum.value) is None:
        return _verdict(logic.name or logic.event or logic.operator, None)
    if logic.operator in ("and", "or"):
        return _joined([_of_logic(operand, inputs, minimum) for operand in logic.operands], logic.operator)
    # Under <combine>, each instance may come from any of the datasets.
    names = [leaf.event or "input" for leaf in logic.operands or [logic]]
    seen = [one for name in names if (one := inputs.get(name))]
    if len(seen) < len(names) or any(one.paths.offsets != seen[0].paths.offsets for one in seen):
        return _verdict(" or ".join(names), None)
    is_there = reduce(compute.or_, [one.is_there for one in seen])
    return _verdict(" or ".join(names), _Seen(seen[0].paths, is_there), minimum)


def _verdict(name: str, seen: _Seen | None, minimum: int | None = None) -> _Verdict:
    if seen is None:
        return _Verdict(pa.scalar(None, pa.bool_()), pa.scalar(name))
    is_absent = compute.invert(seen.is_there)
    totals = compute.cumulative_sum(pa.concat_arrays([arange(0, 1), is_absent.cast(pa.int64())]))
    # For each run, how many paths are absent in the runs before it, and up to its own end.
    before, through = totals.take(seen.paths.offsets[:-1]), totals.take(seen.paths.offsets[1:])
    is_met = compute.equal(before, through)
    first_absent = seen.paths.values.filter(is_absent).take(compute.if_else(is_met, None, before))
    if minimum is not None:
        present = compute.subtract(seen.paths.value_lengths(), compute.subtract(through, before))
        is_met = compute.or_(is_met, compute.greater_equal(present, minimum))
    return _Verdict(is_met, *_unless(is_met, name, first_absent))


def _joined(verdicts: list[_Verdict], operator: str) -> _Verdict:
    if not verdicts:
        return _Verdict(pa.scalar(True))
    separator, either = (", ", compute.and_kleene) if operator == "and" else (" or ", compute.or_kleene)

    def join(left: pa.Array, right: pa.Array) -> pa.Array:
        return compute.coalesce(compute.binary_join_element_wise(left, right, separator), left, right)

    are_met, names, paths = zip(*verdicts, strict=True)
    is_met = reduce(either, are_met)
    return _Verdict(is_met, *_unless(is_met, reduce(join, names), compute.coalesce(*paths)))


def _unless(condition: pa.Array, *texts: pa.Array | str) -> Iterator[pa.Array]:
    return (compute.if_else(compute.coalesce(condition, False), _NO_TEXT, each) for each in texts)
