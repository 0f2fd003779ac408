"""Named templates, expanded in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from stampmill.errors import UsageError
from stampmill.expander import Expander
from stampmill.template import Template, expander_of
from stampmill.time.moments import When
from stampmill.time.schedule import Schedule

if TYPE_CHECKING:
    import pyarrow as pa

    from stampmill.checks.checker import Part
    from stampmill.checks.findings import Findings
    from stampmill.dialects.jobs import JobFile

Keep = str | Iterable[str]


class Job:
    """Templates that share their records and instants, and give a column each. It is immutable, and pickles."""

    __slots__ = ("_expander", "_schedule", "_templates")

    def __init__(self, templates: Mapping[str, Template], schedule: Schedule | None = None) -> None:
        if not isinstance(templates, Mapping) or not all(isinstance(name, str) for name in templates):
            raise UsageError("a job takes a dict from names to templates")
        expanders = {name: expander_of(template) for name, template in templates.items()}
        outputs = [expander.outputs[0]._replace(name=name) for name, expander in expanders.items()]
        is_python = any(expander.engine == "python" for expander in expanders.values())
        self._templates = dict(templates)
        self._expander = Expander(outputs, "python" if is_python else "auto")
        self._schedule = schedule

    def __repr__(self) -> str:
        return f"<stampmill.Job of {', '.join(self.templates)}>"

    @property
    def templates(self) -> Mapping[str, Template]:
        return MappingProxyType(self._templates)

    @property
    def schedule(self) -> Schedule | None:
        """The job file's own, or None."""
        return self._schedule

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns that records must have."""
        return self._expander.variables

    @property
    def uses_time(self) -> bool:
        return self._expander.uses_time

    @property
    def engine(self) -> str:
        return self._expander.engine

    def render(self, record: Mapping[str, Any] | None = None, at: When | None = None) -> dict[str, str | None]:
        """Each template's text for one record at one instant, by default now."""
        return dict(zip(self._templates, self._expander.render(record, at), strict=True))

    def expand(
        self,
        records: Any = None,
        at: Any = None,
        keep: Keep = (),
        at_format: str | None = None,
        at_unit: str | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
    ) -> pa.Table:
        """A column for each template, after `at` (under a Schedule) and the input columns to `keep`, or "all"."""
        from stampmill import tables

        feed = tables.Feed(records, at, at_format, at_unit, tz_column)
        return tables.table(tables.batches(self._expander, feed, keep, threads, is_held=True))

    def stream(
        self,
        records: Any = None,
        at: Any = None,
        keep: Keep = (),
        at_format: str | None = None,
        at_unit: str | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
    ) -> pa.RecordBatchReader:
        """As `expand`, a batch at a time, in bounded memory and input order."""
        from stampmill import tables

        feed = tables.Feed(records, at, at_format, at_unit, tz_column)
        return tables.reader(tables.batches(self._expander, feed, keep, threads))

    def plan(self, start: When | None = None, end: When | None = None, threads: int | None = None) -> pa.Table:
        """A row for each run of the job's schedule from `start` and before `end`: `at`, then a column per name."""
        from stampmill import tables

        return tables.table(self._planned(start, end, threads, is_held=True))

    def stream_plan(
        self, start: When | None = None, end: When | None = None, threads: int | None = None
    ) -> pa.RecordBatchReader:
        """As `plan`, a batch at a time, in bounded memory."""
        from stampmill import tables

        return tables.reader(self._planned(start, end, threads, is_held=False))

    def _planned(
        self, start: When | None, end: When | None, threads: int | None, *, is_held: bool
    ) -> Iterator[pa.RecordBatch]:
        from stampmill import tables

        if self._schedule is None:
            raise UsageError(
                "the job has no schedule of its own",
                hint="use expand(at=stampmill.schedule(...)), or give --from, --to and --every or --cron",
            )
        runs = tables.Feed().placed(self._schedule, self._expander.zones).window(start, end)
        return tables.batches(self._expander, tables.Feed(at=runs), (), threads, is_held=is_held)

    def check(
        self,
        records: Any = None,
        at: Any = None,
        at_format: str | None = None,
        at_unit: str | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
        *,
        start: When | None = None,
        end: When | None = None,
        windows: Iterable[str | tuple[str, str]] = (),
        ignore: str | Iterable[str] = (),
    ) -> Findings:
        """The job's mistakes, over what `expand` takes, or without `at` over its schedule from `start` to `end`.

        Each of `windows` names the two templates that give a run's start and its end.
        """
        from stampmill.checks.checker import Feed, check

        feed = Feed(records, at, at_format, at_unit, tz_column)
        parts, file = self._to_check()
        return check(parts, feed, threads, ignore, start=start, end=end, windows=windows, file=file)

    def _to_check(self) -> tuple[list[Part], JobFile | None]:
        from stampmill.checks.checker import Part

        return [Part(self._expander, self._schedule)], None

    def explain(self, at: When | None = None, record: Mapping[str, Any] | None = None, ops: bool = True) -> str:
        """Each hole in words, with its value `at`, and where each variable came from. `ops` adds the program."""
        from stampmill.explain import explain

        return explain(self._expander, at, record, ops, self._schedules())

    def _schedules(self) -> Mapping[str | None, Schedule | None]:
        return {None: self._schedule}


def expander_of_job(job: Job) -> Expander:
    """For the rest of this package."""
    return job._expander
