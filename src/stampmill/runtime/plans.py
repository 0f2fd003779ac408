"""The plan of a job: a row for each run of its own schedule, one part after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from stampmill import limits
from stampmill.errors import UsageError, warn, within
from stampmill.jobs.model import JobPart
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import When
from stampmill.time.zones import NAIVE

if TYPE_CHECKING:
    import pyarrow as pa


class TemplateGroup(NamedTuple):
    """Templates that run together, on one schedule. In a job that came from files, `name` is the part's."""

    runner: TemplateRunner
    schedule: Schedule | None = None
    name: str | None = None
    part: JobPart | None = None


def scheduled_runs(
    groups: Sequence[TemplateGroup], start: When | None, end: When | None
) -> list[tuple[TemplateGroup, Schedule]]:
    """Each group that has a schedule, with its runs from `start` and before `end`."""
    found = [
        (group, in_templates_zone(group.schedule, group.runner.zones).window(start, end))
        for group in groups
        if group.schedule is not None
    ]
    if not found:
        raise UsageError(
            "the job has no schedule of its own",
            hint="use expand(at=stampmill.schedule(...)), or give --from, --to and --every or --cron",
        )
    if idle := [repr(group.name) for group in groups if group.schedule is None]:
        cause = f"the plan has no runs of these jobs, which have no schedule: {', '.join(idle)}"
        warn(f"{cause}; to plan all on one schedule, use with_schedule (--every or --cron)")
    return found


def plan_batches(
    runs: list[tuple[TemplateGroup, Schedule]], part_column: str, inputs: Inputs, *, is_held: bool
) -> Iterator[pa.RecordBatch]:
    """Expands each group over its runs. `part_column` names each row's group."""
    import pyarrow as pa

    from stampmill.records.pairing import too_many_rows

    if is_held and sum(schedule.count(limits.ROWS_IN_MEMORY) for _, schedule in runs) > limits.ROWS_IN_MEMORY:
        raise too_many_rows()
    names = list(dict.fromkeys(name for group, _ in runs for name in group.runner.names))
    if part_column in names:
        cause = f"two columns would be named {part_column!r}: a template, and the one that names each part"
        raise UsageError(cause, hint="rename the template, or plan each of job.parts")
    if len({schedule.zone is NAIVE for _, schedule in runs}) > 1:
        raise UsageError("some of the job's schedules have a zone, and some have none", hint="give tz (--tz)")
    for group, schedule in runs:
        label = pa.scalar(group.name, pa.string())
        with within(f"the {part_column} {group.name!r}"):
            for batch in group.runner.batches(replace(inputs, at=schedule)):
                own = dict(zip(batch.schema.names, batch.columns, strict=True))
                nulls = pa.nulls(batch.num_rows, pa.string())
                columns = [own["at"], pa.repeat(label, batch.num_rows), *(own.get(name, nulls) for name in names)]
                yield pa.record_batch(columns, names=["at", part_column, *names])
