"""A compiled template, what it shares with a job, and the functions that compile one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from functools import lru_cache
from inspect import signature
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, Unpack

from stampmill.compiler.diagnostics import Findings, Readable
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.dialects import DialectName
from stampmill.engine import EngineName
from stampmill.errors import UsageError, shown
from stampmill.jobs.model import JobFile
from stampmill.records.inputs import EpochUnit, InputOptions, Inputs, Instants, OnError, Record, Records
from stampmill.redaction import MASK, redacted
from stampmill.runtime.options import CompileOptions, FilePath, KeywordOptions, Options, condition_for
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.runner import ColumnUse
from stampmill.runtime.template_column import ColumnRunner
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.time.moments import When

if TYPE_CHECKING:
    import pyarrow as pa

    from stampmill.diff.comparison import Comparison
    from stampmill.io.lake.columns import SchemaMode, Types
    from stampmill.io.lake.files import Compression, LakeFormat
    from stampmill.io.lake.journal import IfExists


_P = ParamSpec("_P")
_R = TypeVar("_R")


def takes_arguments_of(twin: Callable[_P, object]) -> Callable[[Callable[..., _R]], Callable[_P, _R]]:
    """Gives a function the parameters of its twin, for `help` and for type checkers."""

    def decorate(function: Any) -> Any:
        function.__signature__ = signature(twin).replace(return_annotation=function.__annotations__["return"])
        return function

    return decorate


class Explanation(Readable, str):
    """The text of `explain`."""


_condition = lru_cache(maxsize=32)(condition_for)


class Compiled:
    """What a template and a job have in common. Both are immutable, and can be pickled."""

    __slots__ = ("_file", "_groups", "_runner")

    def __init__(self, runner: TemplateRunner, groups: Sequence[TemplateGroup], file: JobFile | None = None) -> None:
        self._runner = runner
        self._groups = tuple(groups)
        self._file = file

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns that records must have, in the order of first use."""
        return self._runner.columns.required

    @property
    def columns(self) -> ColumnUse:
        """Every column that can affect the result, for a caller who wants to read no others."""
        return self._runner.columns

    @property
    def uses_time(self) -> bool:
        """Whether `expand` needs `at`."""
        return self._runner.uses_time

    @property
    def engine(self) -> EngineName:
        """`native` or `python`."""
        return self._runner.engine

    @property
    def files(self) -> tuple[str, ...]:
        """Every file that was read."""
        return self._file.files if self._file else self._runner.files

    def _inputs(self, *arguments: Any, where: str | None = None, **options: Any) -> Inputs:
        if where is not None:
            options["where"] = (_condition if isinstance(where, str) else condition_for)(self._runner, where)
        return Inputs(*arguments, **options)

    def check(
        self,
        records: Records | None = None,
        at: Instants | None = None,
        at_format: str | None = None,
        at_unit: EpochUnit | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
        *,
        start: When | None = None,
        end: When | None = None,
        windows: Iterable[str | tuple[str, str]] = (),
        ignore: str | Iterable[str] = (),
        where: str | None = None,
    ) -> Findings:
        """Looks for mistakes in the templates, and in their texts for the rows that `expand` would give.

        Without `at`, a job is checked over its own schedule, from `start` and before `end`. Each of `windows` names
        the two templates that give the start and the end of a run's data. `ignore` names rules to leave out.
        """
        inputs = self._inputs(records, at, at_format, at_unit, tz_column, threads, where=where)
        return self.check_inputs(inputs, ignore, start=start, end=end, windows=windows)

    def check_inputs(self, inputs: Inputs, ignore: str | Iterable[str], **over: Any) -> Findings:
        """`check` for the command line, whose `inputs` may hold only some of a file's records."""
        from stampmill.checks.checker import check

        return check(self._groups, inputs, ignore, file=self._file, **over)

    def explain(self, at: When | None = None, record: Record | None = None, ops: bool = True) -> str:
        """Describes each placeholder with its value `at`, and where each variable came from. `ops` adds the program."""
        from stampmill.explain.text import as_text

        return Explanation(as_text(self.explanation(at, record, ops)))

    def explanation(self, at: When | None = None, record: Record | None = None, ops: bool = True) -> dict[str, Any]:
        """What `explain` says, as data that JSON can hold."""
        from stampmill.explain import explanation

        return explanation(self._runner, self._groups, at, record, ops)

    def stream_diff(
        self,
        other: Self,
        start: When | None = None,
        end: When | None = None,
        *,
        records: Records | None = None,
        at: Instants | None = None,
        **options: Unpack[InputOptions],
    ) -> pa.RecordBatchReader:
        """The same rows as `diff`, a batch at a time, in bounded memory."""
        from stampmill.runtime.tables import as_reader

        comparison = self.compare(other)
        stretches = comparison.stretches(self._inputs(records, at, **options), start, end)
        return as_reader(comparison.list_changes(stretches))

    @takes_arguments_of(stream_diff)
    def diff(self, *arguments: Any, **options: Any) -> pa.Table:
        """A row for each text that differs in `other`: `at`, `name`, `old` and `new`. See docs/diff.md.

        Without `at`, jobs are compared over their own schedules, from `start` and before `end`.
        """
        from stampmill.runtime.tables import held

        return held(self.stream_diff(*arguments, **options))

    def compare(self, other: Self) -> Comparison:
        """Pairs the templates of the two versions. `diff` and the command line stand on this."""
        from stampmill.diff.comparison import Comparison

        if not isinstance(other, Compiled) or isinstance(other, Template) != isinstance(self, Template):
            raise UsageError(
                f"diff takes two jobs or two templates, not a {type(self).__name__} and a {type(other).__name__}"
            )
        return Comparison(self._groups, other._groups)


class Template(Compiled):
    """A text with placeholders, compiled. Make one with `compile` or `compile_file`."""

    __slots__ = ("runner_of_paths",)

    def __init__(self, parsed: Parsed, escape: EscapeMode | None = None, engine: EngineName = "auto") -> None:
        runner = TemplateRunner([Output(parsed, escape or "guard")], engine)
        super().__init__(runner, [TemplateGroup(runner)])
        # `write` and `missing` escape a value as a folder's name, unless `escape` is given.
        self.runner_of_paths = runner if escape else TemplateRunner([Output(parsed, "path")], engine)

    def __repr__(self) -> str:
        text = "" if self.text is None else f"{shown(self.text)}, "
        return f"<stampmill.Template {text}{self.dialect}, variables {self.variables}, {self.engine} engine>"

    @property
    def dialect(self) -> str:
        return self._runner.outputs[0].parsed.dialect

    @property
    def text(self) -> str | None:
        """The template as it was written, with masks if its results have them. None if a job put it together."""
        parsed = self._runner.outputs[0].parsed
        if parsed.source is None or not parsed.is_masked:
            return parsed.source.text if parsed.source else None
        return MASK if parsed.source.secret else redacted(parsed.source.text)

    def render(self, record: Record | None = None, at: When | None = None) -> str | None:
        """The text for one record, or None for a null. `at` is an instant or a column; with no record, it is now."""
        return self._runner.render(record, at)[0]

    def expand(
        self,
        records: Records | None = None,
        at: Instants | None = None,
        at_format: str | None = None,
        at_unit: EpochUnit | None = None,
        tz_column: str | None = None,
        threads: int | None = None,
        *,
        dictionary: bool = False,
        on_error: OnError = "raise",
        where: str | None = None,
    ) -> pa.ChunkedArray:
        """The text for each record.

        `records` is anything with the Arrow C stream interface, a dict of columns or a list of dicts. `at` is a
        column's name, an array, one instant, or a Schedule, which gives every record at every instant.
        `dictionary` gives the same texts dictionary-encoded. With `on_error="null"`, a row that fails is null.
        `where` keeps only the records for which a Python expression holds, such as `enabled == 'Y'`.
        """
        rows = records, at, at_format, at_unit, tz_column, threads
        is_plain = (
            self._runner.engine == "native" and dictionary is False and where is None and on_error in ("raise", "null")
        )
        if is_plain and (texts := self._runner.direct_calls.expand(*rows)) is not None:
            return texts
        return self._runner.texts(self._inputs(*rows, dictionary=dictionary, on_error=on_error, where=where))

    @takes_arguments_of(expand)
    def stream(self, *arguments: Any, **options: Any) -> Iterator[pa.Array]:
        """The same texts as `expand`, a chunk at a time, in bounded memory and input order."""
        return self._runner.stream_texts(self._inputs(*arguments, **options))

    def partition(
        self, records: Records | None = None, at: Instants | None = None, **options: Unpack[InputOptions]
    ) -> Iterator[tuple[str | None, pa.Table]]:
        """Each distinct text with the records that have it, in bounded memory. It takes the arguments of `expand`.

        All records are read before the first partition is given. A very large one comes as several tables in a row.
        """
        from stampmill.runtime.partitions import partitions

        return partitions(self._runner, self._inputs(records, at, **options))

    def write(
        self,
        records: Records,
        at: Instants | None = None,
        *,
        format: LakeFormat = "parquet",
        if_exists: IfExists = "error",
        filesystem: Any = None,
        rejects: FilePath | None = None,
        types: Types = None,
        break_lock: bool = False,
        batch_id: str | int | None = None,
        schema_mode: SchemaMode | None = None,
        compression: Compression | None = None,
        dry_run: bool = False,
        wait: float = 60,
        **options: Unpack[InputOptions],
    ) -> pa.Table:
        """Writes each record into the folder that is its text. Gives each file's path, partition, rows and bytes.

        A write that is stopped loses and doubles nothing once it is run again. See docs/writing.md.
        """
        from stampmill.io.lake.writing import WriteOptions, write

        path = None if rejects is None else os.fspath(rejects)
        how = format, if_exists, filesystem, path, types, break_lock, batch_id, schema_mode, compression, dry_run, wait
        return write(self.runner_of_paths, self._inputs(records, at, **options), WriteOptions(*how))

    def missing(
        self,
        records: Records | None = None,
        at: Instants | None = None,
        listing: FilePath | Iterable[str] | None = None,
        done_flag: str | None = None,
        *,
        root: FilePath | None = None,
        filesystem: Any = None,
        merge: bool = False,
        **options: Unpack[InputOptions],
    ) -> pa.Table:
        """The rows whose path is not there: `at`, the records' columns, and `text`. See docs/missing.md.

        It looks in `listing`, which is a file or a list of paths, or else in the store. A folder is there if it holds
        a file, or with `done_flag`, the file of that name. `merge` gives one row for each stretch of a record's
        missing runs, from `at` to `next_at`.
        """
        from stampmill.missing.presence import Where, survey

        inputs, where = self._inputs(records, at, **options), Where(listing, root, filesystem)
        return survey(self.runner_of_paths, inputs, where, done_flag, merge=merge).missing

    def match(
        self, texts: Iterable[str | None], threads: int | None = None, *, on_error: OnError = "raise"
    ) -> pa.Table:
        """Reads texts back: the first instant `at` that gives each, then a column for each variable.

        A text that does not match gives a row of nulls. One that has two readings is an error. See docs/missing.md.
        """
        from stampmill.match.matcher import matcher_of

        return matcher_of(self._runner).table(texts, threads, on_error)


def checked_template(template: object) -> Template:
    if not isinstance(template, Template):
        raise UsageError(f"expected a template, not {type(template).__name__}", hint="make one with stampmill.compile")
    return template


def compile(
    text: str,
    dialect: DialectName | None = None,
    tz: str | tzinfo | None = None,
    vars: Mapping[str, object] | None = None,
    per_record: Iterable[str] = (),
    escape: EscapeMode | None = None,
    engine: EngineName = "auto",
    **more: Unpack[KeywordOptions],
) -> Template:
    """Compiles a template. A variable that `vars` does not define is read from the records' column of its name.

    Args:
        text: The template, such as `/sales/{region}/{at:%Y-%m-%d}`.
        dialect: Its language, such as `python`, `airflow` or `oozie`. By default its syntax tells.
        tz: The time zone to show instants in, and to read those with no offset in.
        vars: The values of variables, by name.
        per_record: The names in `vars` that a column of the records overrides.
        escape: What to do with a value that could change a path, query or command. `guard` refuses it; `sql`, `hive`,
            `shell`, `json` and `path` escape it; `none` writes it. It is `guard`, but `path` in `write` and `missing`.
        engine: `native`, `python`, or `auto` for the fastest that is installed.
        trusted: The columns to write unchecked, and the variables that may be blank.
        show_secrets: Show passwords and keys where they would be masked.
        interval: For `airflow`, what gives a run's data interval: `trigger`, a cron expression or a step.
        airflow_version: For `airflow`, 2 or 3: the Airflow whose rules apply.
        global_vars: For `tpt`, the file of global job variables.
        local_vars: For `tpt`, the file of local job variables, as `tbuild -v` takes it.
        command_line: For `tpt`, job variables as `tbuild -u` takes them.
    """
    options = Options(dialect, tz, vars, per_record, "guard" if escape is None else escape, engine, **more)
    return Template(options.parse(text), escape, engine)


def compile_file(
    path: FilePath,
    dialect: DialectName | None = None,
    tz: str | tzinfo | None = None,
    vars: Mapping[str, object] | None = None,
    per_record: Iterable[str] = (),
    escape: EscapeMode | None = None,
    engine: EngineName = "auto",
    **more: Unpack[KeywordOptions],
) -> Template:
    """Compiles the template in a UTF-8 file, and any files that it includes."""
    options = Options(dialect, tz, vars, per_record, "guard" if escape is None else escape, engine, **more)
    return Template(options.parse_file(path), escape, engine)


class ColumnOptions(CompileOptions, InputOptions, total=False):
    """A template column is compiled and expanded in one call, so it takes the options of both."""


def expand_column(
    records: Records,
    column: str,
    dialect: DialectName | None = None,
    at: Instants | None = None,
    **options: Unpack[ColumnOptions],
) -> pa.ChunkedArray:
    """Expands the template that each record has in `column`, with that record's other columns as its variables.

    Each distinct template is compiled once, and a null template gives a null.
    """
    runner, inputs = _for_column(records, column, dialect, at, **options)
    return runner.texts(inputs)


@takes_arguments_of(expand_column)
def stream_column(*arguments: Any, **options: Any) -> Iterator[pa.Array]:
    """The same texts as `expand_column`, a chunk at a time, in bounded memory and input order."""
    runner, inputs = _for_column(*arguments, **options)
    return runner.stream_texts(inputs)


def _for_column(
    records: Records, column: str, dialect: DialectName | None = None, at: Instants | None = None, **options: Any
) -> tuple[ColumnRunner, Inputs]:
    for_inputs = {name: options.pop(name) for name in InputOptions.__annotations__ if name in options}
    checked, where = Options(dialect, **options), for_inputs.pop("where", None)
    condition = None if where is None else checked.condition(where)
    return ColumnRunner(column, checked), Inputs(records, at, where=condition, **for_inputs)
