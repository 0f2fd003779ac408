"""Named templates that are expanded in one pass, and the loading of such a job from a tool's files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Unpack

from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.guard import EscapeMode
from stampmill.dialects import DialectName
from stampmill.engine import EngineName
from stampmill.errors import TemplateError, UsageError, warn
from stampmill.jobs.model import JobFile
from stampmill.records.inputs import EpochUnit, Inputs, Instants, Keep, OnError, Record, Records
from stampmill.runtime.options import CompileOptions, FilePath, Options
from stampmill.runtime.plans import TemplateGroup, plan_batches, scheduled_runs
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.template import Compiled, Template, checked_template
from stampmill.time.moments import When

if TYPE_CHECKING:
    import pyarrow as pa


class Job(Compiled):
    """Templates that share their records and instants, and give a column each."""

    __slots__ = ("_schedule", "_templates")

    def __init__(self, templates: Mapping[str, Template], schedule: Schedule | None = None) -> None:
        if not isinstance(templates, Mapping) or not all(isinstance(name, str) for name in templates):
            raise UsageError("a job takes a dict from names to templates")
        self._templates = {name: checked_template(template) for name, template in templates.items()}
        self._schedule = None if schedule is None else _checked_schedule(schedule)
        outputs = [template._runner.outputs[0]._replace(name=name) for name, template in templates.items()]
        is_python = any(template.engine == "python" for template in templates.values())
        runner = TemplateRunner(outputs, "python" if is_python else "auto")
        super().__init__(runner, [TemplateGroup(runner, schedule)])

    def __repr__(self) -> str:
        return f"<stampmill.Job of {', '.join(self.templates)}>"

    @property
    def templates(self) -> Mapping[str, Template]:
        return MappingProxyType(self._templates)

    @property
    def schedule(self) -> Schedule | None:
        """The job's own schedule, or None."""
        return self._schedule

    def with_schedule(self, schedule: Schedule) -> Job:
        """This job on `schedule`, in place of its own."""
        return Job(self._templates, _checked_schedule(schedule))

    def render(self, record: Record | None = None, at: When | None = None) -> dict[str, str | None]:
        """Each template's text for one record at one instant. With no record, `at` defaults to now."""
        return dict(zip(self._templates, self._runner.render(record, at), strict=True))

    def expand(
        self,
        records: Records | None = None,
        at: Instants | None = None,
        keep: Keep = (),
        at_format: str | None = None,
        at_unit: EpochUnit | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
        *,
        dictionary: bool = False,
        on_error: OnError = "raise",
    ) -> pa.Table:
        """A table of `at` (under a Schedule), the input columns to `keep` (or "all"), and a column per template."""
        inputs = Inputs(records, at, at_format, at_unit, tz_column, threads, dictionary=dictionary, on_error=on_error)
        return self._runner.table(inputs, keep)

    def stream(
        self,
        records: Records | None = None,
        at: Instants | None = None,
        keep: Keep = (),
        at_format: str | None = None,
        at_unit: EpochUnit | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
        *,
        dictionary: bool = False,
        on_error: OnError = "raise",
    ) -> pa.RecordBatchReader:
        """The same rows as `expand`, a batch at a time, in bounded memory and input order."""
        inputs = Inputs(records, at, at_format, at_unit, tz_column, threads, dictionary=dictionary, on_error=on_error)
        return self._runner.reader(inputs, keep)

    def runs(self, start: When | None = None, end: When | None = None) -> list[Schedule]:
        """The instants that `plan` gives, as a schedule for each part of the job that has one."""
        return [runs for _, runs in scheduled_runs(self._groups, start, end)]

    def plan(self, start: When | None = None, end: When | None = None, threads: int | None = None) -> pa.Table:
        """A row for each run of the job's schedule from `start` and before `end`: `at`, then a column per template."""
        from stampmill.runtime.tables import as_table

        return as_table(self._plan_batches(start, end, threads, is_held=True))

    def stream_plan(
        self, start: When | None = None, end: When | None = None, threads: int | None = None
    ) -> pa.RecordBatchReader:
        """The same rows as `plan`, a batch at a time, in bounded memory."""
        from stampmill.runtime.tables import as_reader

        return as_reader(self._plan_batches(start, end, threads, is_held=False))

    def missing(
        self,
        start: When | None = None,
        end: When | None = None,
        listing: FilePath | Iterable[str] | None = None,
        *,
        root: FilePath | None = None,
        filesystem: Any = None,
    ) -> pa.Table:
        """A row for each run: `at`, its `state`, the inputs that it is `waiting_for`, and a `path` that is not there.

        The state is done, ready, waiting, or unknown if only a server can tell. See docs/missing.md.
        """
        from stampmill.missing.presence import Where
        from stampmill.missing.runs import survey_runs

        return survey_runs(scheduled_runs(self._groups, start, end), self._file, Where(listing, root, filesystem)).rows

    def to_airflow(self, *, start: When | None = None, years: int = 10, conn_id: str | None = None) -> str:
        """The text of an Airflow 3 DAG file for an Oozie coordinator or bundle, with its runs from `start`.

        It is first proved equal to the plan, until the job ends or for `years` from now. A difference is an error.
        `conn_id` is the Airflow connection with which its sensors look for the inputs.
        """
        from stampmill.migrate import convert

        conversion = convert(self._file, start, years, conn_id)
        for note in conversion.notes:
            warn(note)
        return conversion.text

    def _plan_batches(
        self, start: When | None, end: When | None, threads: int | None, *, is_held: bool
    ) -> Iterator[pa.RecordBatch]:
        part_column = self._file.part_column if self._file else None
        return plan_batches(scheduled_runs(self._groups, start, end), part_column, threads, is_held=is_held)


class LoadedJob(Job):
    """A job that came from files. Make one with `load_job`.

    It may have several parts, such as a bundle's coordinators, each with a schedule. `plan` then gives each part's
    runs in turn. `render`, `expand` and `stream` still give one row for each record and instant, so there a template
    is named `PART.NAME`.
    """

    __slots__ = ("_engine_asked", "_escape", "_parts")
    _file: JobFile

    def __init__(self, file: JobFile, escape: EscapeMode | None, engine: EngineName) -> None:
        _refuse_duplicates(file, "parts", [part.name for part in file.parts])
        self._escape, self._engine_asked = escape, engine
        self._parts = {
            part.name: Job(
                {name: Template(parsed, escape, engine) for name, parsed in part.templates.items()}, part.schedule
            )
            for part in file.parts
        }
        if len(self._parts) == 1:
            (only,) = self._parts.values()
            super().__init__(only.templates, only.schedule)
        else:
            named = [(f"{part}.{name}", t) for part, job in self._parts.items() for name, t in job.templates.items()]
            _refuse_duplicates(file, "templates", [name for name, _ in named])
            super().__init__(dict(named))
        self._groups = tuple(TemplateGroup(job._runner, job.schedule, name) for name, job in self._parts.items())
        self._file = file

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedJob, (self._file, self._escape, self._engine_asked)

    @property
    def parts(self) -> Mapping[str, Job]:
        """A bundle's coordinators or an export's jobs, by name. A plain job is its own one part."""
        return MappingProxyType(self._parts)

    @property
    def left_as_written(self) -> tuple[str, ...]:
        """The expressions that only a live run can answer."""
        return self._file.left_as_written

    @property
    def diagnostics(self) -> tuple[Finding, ...]:
        """What was doubtful in the job's files. `check` reports these among its findings."""
        return self._file.diagnostics

    def with_schedule(self, schedule: Schedule) -> LoadedJob:
        """This job with every part on `schedule`, in place of any that its files give."""
        parts = tuple(replace(part, schedule=_checked_schedule(schedule)) for part in self._file.parts)
        return LoadedJob(replace(self._file, parts=parts), self._escape, self._engine_asked)

    def _plan_batches(
        self, start: When | None, end: When | None, threads: int | None, *, is_held: bool
    ) -> Iterator[pa.RecordBatch]:
        if self._file.runs_once and self.schedule is None and start is None and end is None:
            return self._runner.batches(Inputs(threads=threads))
        return super()._plan_batches(start, end, threads, is_held=is_held)


def load_job(
    path: FilePath,
    app: FilePath | None = None,
    workflow: bool = False,
    *,
    dialect: DialectName | None = None,
    **options: Unpack[CompileOptions],
) -> LoadedJob:
    """Reads an Oozie, DataArts, Loader or CDM job. Its path or content tells which, unless `dialect` does.

    `app` is the folder of an Oozie application, and `workflow` adds the arguments of its workflow's actions.
    """
    checked = Options(dialect, app=app, workflow=workflow, **options)
    return LoadedJob(checked.load(path), options.get("escape"), checked.engine)


def _checked_schedule(schedule: object) -> Schedule:
    if not isinstance(schedule, Schedule):
        raise UsageError(f"expected a schedule, not {type(schedule).__name__}", hint="make one with stampmill.schedule")
    return schedule


def _refuse_duplicates(file: JobFile, what: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise TemplateError(f"two {what} of the job are named {name!r}", file=next(iter(file.files), None))
