"""One write from end to end: takes the records in, sorts them, stages a file for each part, and commits."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, get_args

import pyarrow as pa

from stampmill.compiler.diagnostics import counted
from stampmill.errors import DataError, UsageError, either_of, shown, warn
from stampmill.io.lake import files, sources
from stampmill.io.lake.columns import Columns, SchemaMode, SourceKind, Types
from stampmill.io.lake.contents import Contents, not_plain
from stampmill.io.lake.files import Compression, LakeFormat
from stampmill.io.lake.journal import Change, IfExists, staged_path
from stampmill.io.lake.layout import Layout
from stampmill.io.lake.retries import Append, row_hashes
from stampmill.io.lake.routing import Router, routed_chunks
from stampmill.io.lake.sources import Compaction, path_in_lake
from stampmill.io.lake.stores import open_store
from stampmill.io.lake.transaction import Transaction
from stampmill.io.stores.filesystems import enclosing_table, locate
from stampmill.io.write.destinations import InputFiles
from stampmill.io.write.rejects import Rejects
from stampmill.records.inputs import Inputs
from stampmill.runtime import sorting
from stampmill.runtime.batches import usable_processors
from stampmill.runtime.partitions import rows_of
from stampmill.runtime.selection import selected
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule

_MOST_THREADS = 8  # each has one file open
_LOOKED_AT_EARLY = 2000  # the other partitions wait until it is known that they are not too many
_COUNTS = ("deleted_files", "deleted_rows", "rejected_rows")
_FILES = pa.schema({"path": pa.string(), "partition": pa.string(), "rows": pa.int64(), "bytes": pa.int64()})


class StagedFile(NamedTuple):
    folder: str
    name: str
    num_rows: int
    size: int

    @property
    def path(self) -> str:
        return posixpath.join(self.folder, self.name)


# It passes the files on as they are written, and is also given the count of all their rows.
Watch = Callable[[Iterator[StagedFile], int], Iterable[StagedFile]]


@dataclass(frozen=True)
class WriteOptions:
    format: LakeFormat = "parquet"
    if_exists: IfExists = "error"
    filesystem: Any = None
    rejects: str | None = None
    types: Types = None
    break_lock: bool = False
    batch_id: str | int | None = None
    schema_mode: SchemaMode | None = None
    compression: Compression | None = None
    dry_run: bool = False
    wait: float = 60

    def __post_init__(self) -> None:
        choices = {"format": LakeFormat, "if_exists": IfExists, "schema_mode": SchemaMode, "compression": Compression}
        for name, kind in choices.items():
            if getattr(self, name) not in (*get_args(kind), getattr(WriteOptions, name)):
                raise UsageError(f"{name} must be {either_of(get_args(kind))}, not {shown(getattr(self, name))}")
        if not (isinstance(self.wait, int | float) and self.wait >= 0):
            raise UsageError(f"wait must be a number of seconds from 0, not {shown(self.wait)}")
        if self.batch_id is not None and (not isinstance(self.batch_id, str | int) or self.batch_id == ""):
            raise UsageError(f"batch_id must be a text that is not empty, or an integer, not {shown(self.batch_id)}")
        if self.batch_id is not None and self.if_exists != "append":
            raise UsageError("batch_id (--batch-id) is for appends", hint="give if_exists (--if-exists) as append")


def write(runner: TemplateRunner, inputs: Inputs, options: WriteOptions) -> pa.Table:
    """Writes a program's records, and warns of rejects or of a repeat."""
    with locked_lake(runner, options) as writer:
        records, source = sources.from_python(inputs.records)
        written = writer.write(replace(inputs, records=records), source)
    if writer.is_notable:
        warn(writer.report[-1])
    return written


@contextmanager
def locked_lake(runner: TemplateRunner, options: WriteOptions) -> Iterator[LakeWriter]:
    """Any stopped write is finished before the block begins, so that the lake itself can be read in it."""
    writer = LakeWriter(runner, options)
    with writer.transaction.begun():
        yield writer


class LakeWriter:
    """`report` gets a line for each thing to tell. The last `is_notable` if it tells of rejects or of a repeat."""

    def __init__(self, runner: TemplateRunner, options: WriteOptions) -> None:
        [output] = runner.outputs
        self.report: list[str] = []
        self.is_notable = False
        self._runner, self._options = runner, options
        self._format = files.compressed_format(options.format, options.compression)
        self._layout = layout = Layout(output.parsed, output.escape)
        self._columns = Columns(options.types, options.schema_mode, self._format == "parquet", runner.engine)
        self._store = store = open_store(layout.root, locate(layout.root, options.filesystem))
        if table := enclosing_table(store.location):
            raise not_plain(table[0], table[1].path)
        self.transaction = Transaction(
            store, options.if_exists, break_lock=options.break_lock, wait=options.wait, is_dry=options.dry_run
        )
        self._encoders: dict[tuple[str, ...], files.Encoder] = {}

    def write(
        self, inputs: Inputs, source: SourceKind, paths: Sequence[str] = (), watch: Watch = lambda staged, _: staged
    ) -> pa.Table:
        """`paths` are those of the files that the records come from. Gives the table of the new files."""
        options, engine = self._options, self._runner.engine
        input_files = self._look_at_inputs(inputs, paths)
        self._is_scheduled = isinstance(inputs.at, Schedule) and inputs.records is not None
        id = None if options.batch_id is None else str(options.batch_id)
        is_append = options.if_exists == "append"
        self._batch = Append(self._store, self._contents.listing("").others, id) if is_append else None
        with selected(inputs) as inputs, Rejects(options.rejects, input_files, engine, inputs.row_number) as rejects:
            router = Router(self._runner, self._layout, self._columns, rejects, self._format.startswith("csv"))
            with closing(sorting.Sorter(engine, self._columns.widened)) as sorter:
                count = self._sort(inputs, source, router, sorter)
                if self._batch and self._batch.has_landed():
                    return self._repeat(self._batch, rejects)
                self._contents.add(router.folders)
                if self._compaction:
                    self._compaction.check(self._contents.old_files, self._columns.given_paths)
                self.report = self._columns.settle() if count else []
                parts = ((router.folders[number], rows) for number, rows in sorter.groups())
                staged = []
                with closing(self._stage_all(parts, inputs.threads)) as under_way:
                    for file in watch(under_way, count):
                        self.transaction.sync_ahead(file.name, file.size)
                        staged.append(file)
            router.warn_of_names()
            return self._commit(sorted(staged), rejects)

    def _look_at_inputs(self, inputs: Inputs, paths: Sequence[str]) -> InputFiles:
        options, store = self._options, self._store
        read = sources.files_read(inputs.records, paths, self._layout.root)
        read |= {path: locate(path) for path in self._runner.files}
        own = {name: path_in_lake(store, read[name], self._format) for name in read if options.if_exists == "replace"}
        compacted = list(filter(None, own.values()))
        self._compaction = Compaction(store, compacted, self._format) if compacted else None
        kept = {f"the input {name!r}": file for name, file in read.items() if not own.get(name)}
        if options.rejects is not None:
            kept[f"the file of rejects {options.rejects!r}"] = locate(options.rejects)
        self._contents = Contents(store, self.transaction, options.if_exists, self._format, kept)
        return InputFiles(file.path for file in read.values() if file.is_local)

    def _sort(self, inputs: Inputs, source: SourceKind, router: Router, sorter: sorting.Sorter) -> int:
        """Gives the number of rows to write."""
        count, batch = 0, self._batch
        for index, chunk in enumerate(routed_chunks(self._runner, self._layout, inputs)):
            whole = rows_of(chunk, inputs)
            if batch:
                batch.add(whole, chunk.arrays[0])
                if batch.is_id_taken:  # a repeat need not fit the columns that the lake has by now
                    continue
            if not index:
                lake, may_lack = self._lake_schema(router.some_folders(chunk)), bool(self._compaction)
                self._columns.begin(lake, self._layout.keys, source, may_lack or source == "objects", inputs)
            known = len(router.folders)
            rows, numbers = router.route(chunk, whole)
            self._contents.add(router.folders[known:_LOOKED_AT_EARLY])
            if self._compaction:
                self._compaction.note(numbers, router.folders)
            if len(numbers):
                sorter.add(_with_columns(self._columns.note(rows)), numbers)
                count += len(numbers)
        return count

    def _lake_schema(self, folders: list[str]) -> files.FileSchema | None:
        if self._options.schema_mode == "overwrite":
            return None
        if self._compaction:
            return files.common_schema(sorted(self._compaction.schemas, key=lambda each: -len(each.leaves)))
        return self._contents.schema(folders)

    def _stage_all(self, parts: Iterable[tuple[str, pa.RecordBatch]], threads: int | None) -> Generator[StagedFile]:
        threads = min(threads or usable_processors(), _MOST_THREADS)
        if threads == 1:
            yield from (self._stage(number, *part) for number, part in enumerate(parts))
            return
        pending: deque[tuple[Future[StagedFile], int]] = deque()
        with ThreadPoolExecutor(threads, "stampmill") as pool:
            for number, (folder, rows) in enumerate(parts):
                pending.append((pool.submit(self._stage, number, folder, rows), rows.nbytes))
                while len(pending) > 2 * threads or sum(size for _, size in pending) > sorting.HELD_BYTES:
                    yield pending.popleft()[0].result()
            yield from (future.result() for future, _ in pending)

    def _stage(self, number: int, folder: str, rows: pa.RecordBatch) -> StagedFile:
        lake = self._columns.lake
        if self._is_scheduled and len(row_hashes(rows.drop_columns("at")).unique()) < len(row_hashes(rows).unique()):
            cause = "the schedule puts a record into this partition more than once"
            hint = "give each run a folder of its own, or give one instant"
            raise DataError(cause, file=self._store.shown(folder), hint=hint)
        if held := self._layout.columns_held(folder, rows):
            rows = _with_columns(rows.drop_columns(list(set(held).difference(lake.schema.names if lake else ()))))
        rows = self._columns.finished(rows)
        if (encode := self._encoders.get(names := tuple(rows.schema.names))) is None:
            encode = files.encoder(self._format, self._options.compression, rows, lake, self._runner.engine)
            self._encoders[names] = encode
        data, name = encode(rows), f"part-{self.transaction.run}-{number:06}.{self._format}"
        self.transaction.stage(name, data)
        return StagedFile(folder, name, len(rows), data.size)

    def _repeat(self, batch: Append, rejects: Rejects) -> pa.Table:
        id, stopped = self._options.batch_id, self.transaction.stopped
        if not self._options.dry_run:
            rejects.add_to_file(self._store.root + batch.name)
        if id is None and not (stopped and batch.markers[0] in stopped.add_markers):
            cause = "exactly these rows were appended before, so they would be doubled"
            hint = "give each batch a batch_id (--batch-id): a repeat then ends well, and a new id adds the rows again"
            raise DataError(cause, file=self._store.name, hint=hint)
        return self._already_written()

    def _commit(self, staged: list[StagedFile], rejects: Rejects) -> pa.Table:
        options, contents, batch = self._options, self._contents, self._batch
        markers, key = (batch.markers, self._store.root + batch.name) if batch else ([], "")
        if self._repeats_the_stopped_write(staged):
            self.transaction.commit(0, [], markers, [])
            return self._already_written()
        written = self._written(staged, rejects)
        if options.dry_run:
            return written
        changes = {file.folder: Change(file.folder, [], contents.old_files[file.folder]) for file in staged}
        for file in staged:
            changes[file.folder].add.append(file.name)
        # The rejects are safe on disk before the commit, but an append adds them to their file only if it lands.
        rejects.set_aside(key) if batch else rejects.save()
        has_grown, is_overwritten = self._columns.has_grown, options.schema_mode == "overwrite"
        added, deleted = contents.markers(staged[0].path, has_grown, is_overwritten) if staged else ([], [])
        self.transaction.commit(sum(file.num_rows for file in staged), [*changes.values()], added + markers, deleted)
        rejects.add_to_file(key)
        return written

    def _repeats_the_stopped_write(self, staged: Sequence[StagedFile]) -> bool:
        """A write that left no markers is known by its files."""
        store, stopped = self._store, self.transaction.stopped
        if stopped is None or (self._batch and stopped.add_markers):
            return False
        is_alike = stopped.rows == sum(file.num_rows for file in staged)
        is_alike &= {each.folder for each in stopped.partitions} == {file.folder for file in staged}
        earlier = [posixpath.join(each.folder, name) for each in sorted(stopped.partitions) for name in each.add]
        own = [staged_path(self.transaction.run, file.name) for file in staged]
        if is_alike and len(own) == len(earlier) and all(map(partial(files.has_same_rows, store), earlier, own)):
            return True
        if not self._batch:
            self._contents.refuse_data(self._contents.old_files)
        elif is_alike:
            cause = "an append much like this one had been stopped, and is now finished; this run wrote nothing"
            hint = "if this run has the same records, they are all there; if it has others, run it again"
            raise UsageError(cause, file=store.name, hint=hint)
        return False

    def _already_written(self) -> pa.Table:
        subject = "these rows were" if (id := self._options.batch_id) is None else f"the batch {shown(id)} was"
        self.report, self.is_notable = [f"{subject} already written, so this run added nothing"], True
        return self._table([])

    def _written(self, staged: Sequence[StagedFile], rejects: Rejects) -> pa.Table:
        store, options = self._store, self._options
        wrote, deleted = ("would write", "would delete") if options.dry_run else ("wrote", "deleted")
        total, partitions = counted(sum(file.num_rows for file in staged), "row"), len({file.folder for file in staged})
        self.report.append(f"{wrote} {total} to {counted(len(staged), 'file')} in {counted(partitions, 'partition')}")
        old = [posixpath.join(folder, name) for folder, names in self._contents.old_files.items() for name in names]
        counts = store.each(self._compaction.counts.get if self._compaction else self._row_count, old)
        lost = sum(filter(None, counts))
        if options.if_exists == "replace":
            rows = "at least " * (None in counts) + counted(lost, "row")
            self.report.append(f"{deleted} {counted(len(old), 'file')} with {rows}")
        if options.rejects is not None:
            self.report.append(f"would reject {counted(rejects.count, 'row')}" if options.dry_run else str(rejects))
        self.is_notable = rejects.count > 0
        return self._table(staged, (len(old), lost, rejects.count))

    def _row_count(self, path: str) -> int | None:
        """A file that cannot be read can still be replaced."""
        with suppress(DataError, PermissionError, FileNotFoundError):
            return files.row_count(self._store, path, self._format)
        return None

    def _table(self, staged: Sequence[StagedFile], counts: Sequence[int] = (0, 0, 0)) -> pa.Table:
        named, facts = self._store.shown, dict(zip(_COUNTS, map(str, counts), strict=True))
        found = ((named(file.path), named(file.folder), file.num_rows, file.size) for file in staged)
        rows = [dict(zip(_FILES.names, file, strict=True)) for file in found]
        return pa.Table.from_pylist(rows, _FILES.with_metadata(facts | {"report": "\n".join(self.report)}))


def _with_columns(rows: pa.RecordBatch) -> pa.RecordBatch:
    if not rows.num_columns:
        hint = "write one of the folders without its name=, or add a column"
        raise DataError("the folders hold every column, so the files would have none", hint=hint)
    return rows
