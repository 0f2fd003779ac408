"""Named templates that are expanded in one pass, and the loading of such a job from a tool's files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Unpack

from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.dialects import DialectName
from stampmill.engine import EngineName
from stampmill.errors import TemplateError, UsageError, warn, within
from stampmill.jobs.model import JobFile
from stampmill.records.inputs import EpochUnit, Instants, Keep, OnError, Record, Records
from stampmill.runtime.options import CompileOptions, FilePath, Options
from stampmill.runtime.plans import TemplateGroup, plan_batches, scheduled_runs
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.template import Compiled, Template, checked_template, compile, takes_arguments_of
from stampmill.time.moments import When

if TYPE_CHECKING:
    import pyarrow as pa


class Job(Compiled):
    """Templates that share their records and instants, and give a column each. A text is compiled with the defaults."""

    __slots__ = ("_schedule", "_templates")

    def __init__(self, templates: Mapping[str, Template | str], schedule: Schedule | None = None) -> None:
        if not isinstance(templates, Mapping) or not all(isinstance(name, str) for name in templates):
            raise UsageError("a job takes a dict from names to templates")
        self._templates = {name: _as_template(name, template) for name, template in templates.items()}
        self._schedule = None if schedule is None else _checked_schedule(schedule)
        outputs = [template._runner.outputs[0]._replace(name=name) for name, template in self._templates.items()]
        if schedule:
            outputs = [each._replace(parsed=replace(each.parsed, schedule=schedule)) for each in outputs]
        is_python = any(template.engine == "python" for template in self._templates.values())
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
        where: str | None = None,
    ) -> pa.Table:
        """A table of `at` (under a Schedule), the input columns to `keep` (or "all"), and a column per template."""
        rows = records, at, at_format, at_unit, tz_column, threads
        return self._runner.table(self._inputs(*rows, dictionary=dictionary, on_error=on_error, where=where), keep)

    @takes_arguments_of(expand)
    def stream(
        self, records: Any = None, at: Any = None, keep: Keep = (), *more: Any, **options: Any
    ) -> pa.RecordBatchReader:
        """The same rows as `expand`, a batch at a time, in bounded memory and input order."""
        from stampmill.runtime.tables import as_reader

        return as_reader(self._runner.batches(self._inputs(records, at, *more, **options), keep))

    def runs(self, start: When | None = None, end: When | None = None) -> list[Schedule]:
        """The instants that `plan` gives, as a schedule for each part of the job that has one."""
        return [runs for _, runs in self.runs_by_part(start, end)]

    def runs_by_part(self, start: When | None, end: When | None) -> list[tuple[TemplateGroup, Schedule]]:
        """The same schedules, each with its part's templates. `plan`, `missing` and the command line stand on this."""
        return scheduled_runs(self._groups, start, end)

    def plan(
        self,
        start: When | None = None,
        end: When | None = None,
        threads: int | None = None,
        *,
        where: str | None = None,
    ) -> pa.Table:
        """A row for each run from `start` and before `end`: `at`, the job's records, and a column per template."""
        from stampmill.runtime.tables import as_table

        return as_table(self._plan_batches(start, end, threads, where=where, is_held=True))

    @takes_arguments_of(plan)
    def stream_plan(self, *arguments: Any, **options: Any) -> pa.RecordBatchReader:
        """The same rows as `plan`, a batch at a time, in bounded memory."""
        from stampmill.runtime.tables import as_reader

        return as_reader(self._plan_batches(*arguments, **options, is_held=False))

    def missing(
        self,
        start: When | None = None,
        end: When | None = None,
        listing: FilePath | Iterable[str] | None = None,
        *,
        root: FilePath | None = None,
        filesystem: Any = None,
        merge: bool = False,
        where: str | None = None,
    ) -> pa.Table:
        """A row for each run: `at`, its `state`, the inputs that it is `waiting_for`, and a `path` that is not there.

        The state is done, ready, waiting, or unknown if only a server can tell. `merge` gives only a row for each
        stretch of runs that are not done, from `at` to `next_at`. See docs/missing.md.
        """
        from stampmill.missing.presence import Where
        from stampmill.missing.runs import survey_runs

        runs, inputs = self.runs_by_part(start, end), self._inputs(where=where)
        return survey_runs(runs, self._file, inputs, Where(listing, root, filesystem), merge=merge).rows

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
        self, start: Any = None, end: Any = None, threads: Any = None, *, where: Any = None, is_held: bool
    ) -> Iterator[pa.RecordBatch]:
        from stampmill.io.read.job_records import JobRecords

        file, inputs = self._file, self._inputs(threads=threads, where=where)
        if not (file and file.runs_once and self.schedule is None and start is None and end is None):
            runs = self.runs_by_part(start, end)
            if file and file.part_column:
                return plan_batches(runs, file.part_column, inputs, is_held=is_held)
            inputs = replace(inputs, at=runs[0][1])
        return JobRecords(self._groups[0], inputs).plan(is_held=is_held)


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
                {name: Template(each, part.escapes.get(name, escape), engine) for name, each in part.templates.items()},
                part.schedule,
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
        self._groups = tuple(
            self._parts[each.name]._groups[0]._replace(name=each.name, part=each) for each in file.parts
        )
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


def load_job(
    path: FilePath,
    app: FilePath | None = None,
    workflow: bool = False,
    *,
    dialect: DialectName | None = None,
    env: str | None = None,
    **options: Unpack[CompileOptions],
) -> LoadedJob:
    """Reads a `stampmill.toml`, or the job of another tool. Its path or content tells which, unless `dialect` does.

    `env` names an environment of a `stampmill.toml`, and `tz`, `vars` and the like win over the file's keys.
    `app` is the folder of an Oozie application, and `workflow` adds the arguments of its workflow's actions.
    """
    checked = Options(dialect, app=app, workflow=workflow, env=env, **options)
    return LoadedJob(checked.load(path), options.get("escape"), checked.engine)


def compiled(read: Parsed | JobFile, escape: EscapeMode | None, engine: EngineName) -> Template | Job:
    return LoadedJob(read, escape, engine) if isinstance(read, JobFile) else Template(read, escape, engine)


def _as_template(name: str, template: Template | str) -> Template:
    with within(repr(name)):
        return compile(template) if isinstance(template, str) else checked_template(template)


def _checked_schedule(schedule: object) -> Schedule:
    if not isinstance(schedule, Schedule):
        raise UsageError(f"expected a schedule, not {type(schedule).__name__}", hint="make one with stampmill.schedule")
    return schedule


def _refuse_duplicates(file: JobFile, what: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise TemplateError(f"two {what} of the job are named {name!r}", file=next(iter(file.files), None))
