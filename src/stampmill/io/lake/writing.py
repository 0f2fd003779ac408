"""One write from end to end: takes the records in, sorts them, stages a file for each part, and commits."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, get_args

import pyarrow as pa

from stampmill.errors import UsageError, either_of, shown
from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.lake.appending import fitted, schema_of
from stampmill.io.lake.column_types import ColumnTypes, Types
from stampmill.io.lake.encoding import Encoder, LakeFormat, encoder
from stampmill.io.lake.intake import Intake, refuse_no_columns
from stampmill.io.lake.journal import Change, IfExists
from stampmill.io.lake.layout import Layout
from stampmill.io.lake.stores import Store, open_store, sync_path
from stampmill.io.lake.survey import Survey
from stampmill.io.lake.transaction import Transaction, transaction
from stampmill.io.stores.filesystems import Location, is_uri, locate
from stampmill.io.write.destinations import InputFiles
from stampmill.io.write.rejects import rejects_file
from stampmill.records import scans
from stampmill.records.inputs import Inputs
from stampmill.runtime import sorting
from stampmill.runtime.batches import usable_processors
from stampmill.runtime.partitions import grouped_chunks
from stampmill.runtime.template_runner import TemplateRunner

_MOST_THREADS = 8  # each has one file open
_SURVEYED_EARLY = 2000  # the others wait until it is known that the partitions are not too many
_FILES = pa.schema({"path": pa.string(), "partition": pa.string(), "rows": pa.int64(), "bytes": pa.int64()})


class FileRows(NamedTuple):
    """The rows of one file."""

    folder: str
    rows: pa.RecordBatch

    @property
    def num_rows(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class WriteOptions:
    format: LakeFormat = "parquet"
    if_exists: IfExists = "error"
    filesystem: Any = None
    rejects: str | None = None
    types: Types = None
    break_lock: bool = False
    input_paths: Sequence[str] = ()  # the paths or URIs of the files that the records come from
    # It passes the parts on as they are written, and is also given the count of all their rows.
    watch: Callable[[Iterator[FileRows], int], Iterable[FileRows]] = lambda parts, _: parts

    def __post_init__(self) -> None:
        for name, choices in (("format", get_args(LakeFormat)), ("if_exists", get_args(IfExists))):
            if getattr(self, name) not in choices:
                raise UsageError(f"{name} must be {either_of(choices)}, not {shown(getattr(self, name))}")


class Written(NamedTuple):
    files: pa.Table
    rejected: int


class _File(NamedTuple):
    folder: str
    name: str
    rows: int
    size: int


def write(runner: TemplateRunner, inputs: Inputs, options: WriteOptions) -> Written:
    [output] = runner.outputs
    layout, types = Layout(output.parsed, output.escape), ColumnTypes(options.types, runner.engine)
    store = open_store(layout.root, locate(layout.root, options.filesystem))
    kept = _input_locations(inputs.records, [*options.input_paths, *runner.files, *_scanned(inputs.records, layout)])
    input_files = InputFiles([*options.input_paths, *(location.path for _, location in kept if location.is_local)])
    if options.rejects is not None:
        kept.append((f"the file of rejects {options.rejects!r}", locate(options.rejects)))
        inputs = replace(inputs, on_error="null")
    chunks = grouped_chunks(runner, inputs)
    with transaction(store, break_lock=options.break_lock) as current:
        survey = Survey(store, current, options.if_exists, f".{options.format}", kept, input_files)
        with ExitStack() as held:
            sorter, rejects = held.enter_context(closing(sorting.Sorter(runner.engine))), None
            if options.rejects is not None:
                rejects = held.enter_context(rejects_file(options.rejects, input_files, runner.engine))
            intake, count = Intake(runner, layout, options.format, types, rejects), 0
            for chunk in chunks:
                known = len(intake.folders)
                rows, numbers = intake.take(chunk, inputs)
                survey.add(folder for folder in intake.folders[known:_SURVEYED_EARLY] if folder is not None)
                sorter.add(rows, numbers)
                count += len(rows)
            survey.add(folder for folder in intake.folders if folder is not None)
            parts = (FileRows(intake.folders[number] or "", rows) for number, rows in sorter.groups())
            stager = _Stager(current, layout, types, options.format, runner, store, survey.models)
            files = stager.stage_all(options.watch(parts, count), inputs.threads)
        # The rejects are safe on disk before the commit, since no later run will see them again.
        if options.rejects is not None and os.path.isfile(path := os.path.realpath(options.rejects)):
            sync_path(path)
            sync_path(os.path.dirname(path))
        if files:
            current.commit(options.if_exists, count, _changes(files, survey))
    survey.warn_of_survivors()
    return Written(_as_table(files, store), rejects.count if rejects else 0)


def _scanned(records: object, layout: Layout) -> list[str]:
    """The files of a Polars LazyFrame, but for those in other stores, to which there is no reason to connect."""
    return [path for path in scans.scanned_files(records) if not is_uri(path) or path.startswith(layout.root + "/")]


def _input_locations(records: object, paths: Sequence[str]) -> list[tuple[str, Location]]:
    """Each file that is read, with what errors call it. A pyarrow Dataset adds its own files to `paths`."""
    found = [(path, locate(path)) for path in paths if path != STANDARD_STREAM]
    if type(records).__module__.startswith("pyarrow") and hasattr(records, "filesystem"):
        found += [(path, locate(path, records.filesystem)) for path in getattr(records, "files", ())]
    return [(f"the input {path!r}", location) for path, location in found]


def _changes(files: Sequence[_File], survey: Survey) -> list[Change]:
    changes: dict[str, Change] = {}
    for file in files:
        changes.setdefault(file.folder, Change(file.folder, [], survey.old_files[file.folder])).add.append(file.name)
    return list(changes.values())


def _as_table(files: Sequence[_File], store: Store) -> pa.Table:
    rows = sorted((store.shown(file.folder), file.name, file.rows, file.size) for file in files)
    columns = zip(*((f"{folder}/{name}", folder, count, size) for folder, name, count, size in rows), strict=True)
    return pa.table(list(map(list, columns)), _FILES) if rows else _FILES.empty_table()


class _Stager:
    def __init__(
        self,
        current: Transaction,
        layout: Layout,
        types: ColumnTypes,
        format: LakeFormat,
        runner: TemplateRunner,
        store: Store,
        models: dict[str, str],
    ) -> None:
        self._transaction, self._layout, self._types = current, layout, types
        self._format, self._engine = format, runner.engine
        self._store, self._models = store, models
        self._schema_of = lru_cache(partial(schema_of, store, format=format))  # new partitions share their models
        self._encoders: dict[tuple[str, ...], Encoder] = {}

    def stage_all(self, parts: Iterable[FileRows], threads: int | None) -> list[_File]:
        threads = min(threads or usable_processors(), _MOST_THREADS)
        if threads == 1:
            return [self._stage(number, part) for number, part in enumerate(parts)]
        files: list[_File] = []
        pending: deque[tuple[Future[_File], int]] = deque()
        pool = ThreadPoolExecutor(threads, thread_name_prefix="stampmill")
        try:
            for number, part in enumerate(parts):
                pending.append((pool.submit(self._stage, number, part), part.rows.nbytes))
                while len(pending) > 2 * threads or sum(size for _, size in pending) > sorting.HELD_BYTES:
                    files.append(pending.popleft()[0].result())
            return files + [future.result() for future, _ in pending]
        finally:
            pool.shutdown(cancel_futures=True)

    def _stage(self, number: int, part: FileRows) -> _File:
        rows = part.rows
        if held := self._layout.columns_held(part.folder, rows):
            refuse_no_columns(rows.num_columns - len(held))
            rows = rows.drop_columns(held)
        rows = self._types.with_found(rows)
        if (model := self._models.get(part.folder)) and (old := self._schema_of(model)) is not None:
            rows = fitted(rows, old, self._store.shown(model), self._format)
        encode = self._encoders.get(names := tuple(rows.schema.names))
        if encode is None:
            encode = self._encoders[names] = encoder(self._format, rows, self._engine)
        data = encode(rows)
        name = f"part-{self._transaction.run}-{number:06}.{self._format}"
        self._transaction.stage(name, data)
        return _File(part.folder, name, part.num_rows, data.size)
