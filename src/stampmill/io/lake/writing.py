"""One write from end to end: takes the records in, sorts them, stages a file for each part, and commits."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, get_args

import pyarrow as pa
from pyarrow import compute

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
from stampmill.io.lake.stores import open_store, thread_pool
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
_FILES = pa.schema({"path": pa.string(), "partition": pa.string(), "rows": pa.int64(), "bytes": pa.int64()})


class FileRows(NamedTuple):
    """The rows of one file."""

    folder: str
    rows: pa.RecordBatch

    @property
    def num_rows(self) -> int:
        return len(self.rows)


# It passes the parts on as they are written, and is also given the count of all their rows.
Watch = Callable[[Iterator[FileRows], int], Iterable[FileRows]]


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


class Written(NamedTuple):
    """`report` has a line for each thing to tell, and the last `is_notable` if it tells of rejects or of a repeat."""

    report: list[str]
    is_notable: bool
    files: Sequence[tuple[str, str, int, int]] = ()
    deleted_files: int = 0
    deleted_rows: int = 0
    rejected_rows: int = 0


class _NewFile(NamedTuple):
    folder: str
    name: str
    rows: int
    size: int

    @property
    def path(self) -> str:
        return posixpath.join(self.folder, self.name)


def write(runner: TemplateRunner, inputs: Inputs, options: WriteOptions) -> pa.Table:
    """Writes a program's records. The report and the counts go into the metadata of the table of files."""
    with locked_lake(runner, options) as writer:
        written = writer.write(inputs)
    if written.is_notable:
        warn(written.report[-1])
    counts = {name: str(getattr(written, name)) for name in ("deleted_files", "deleted_rows", "rejected_rows")}
    rows = [dict(zip(_FILES.names, file, strict=True)) for file in written.files]
    return pa.Table.from_pylist(rows, _FILES.with_metadata(counts | {"report": "\n".join(written.report)}))


@contextmanager
def locked_lake(runner: TemplateRunner, options: WriteOptions) -> Iterator[LakeWriter]:
    """Any stopped write is finished before the block begins, so that the lake itself can be read in it."""
    writer = LakeWriter(runner, options)
    with writer.transaction.begun():
        yield writer


class LakeWriter:
    def __init__(self, runner: TemplateRunner, options: WriteOptions) -> None:
        [output] = runner.outputs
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
        self._is_scheduled = False
        self._batch: Append | None = None
        self._compaction: Compaction | None = None
        self._encoders: dict[tuple[str, ...], files.Encoder] = {}

    def write(
        self,
        inputs: Inputs,
        source: SourceKind | None = None,
        paths: Sequence[str] = (),
        watch: Watch = lambda parts, _: parts,
    ) -> Written:
        """`paths` are those of the files that the records come from. The `source` of Python's records is found."""
        options, store = self._options, self._store
        if source is None:
            records, source = sources.from_python(inputs.records)
            inputs = replace(inputs, records=records)
        input_files = self._look_at_inputs(inputs, paths)
        self._is_scheduled = isinstance(inputs.at, Schedule) and inputs.records is not None
        if options.if_exists == "append":
            id = None if options.batch_id is None else str(options.batch_id)
            self._batch = Append(store, self._contents.listing("").others, id)
        with (
            selected(inputs) as inputs,
            Rejects(options.rejects, input_files, self._runner.engine, inputs.row_number) as rejects,
        ):
            router = Router(self._runner, self._layout, self._columns, rejects, self._format.startswith("csv"))
            with closing(sorting.Sorter(self._runner.engine, self._columns.widened)) as sorter:
                count = self._sort(inputs, source, router, sorter)
                if self._batch and self._batch.has_landed():
                    return self._repeat(self._batch, rejects)
                self._contents.add(router.folders)
                if self._compaction:
                    self._compaction.check(self._contents.old_files, self._columns.given_paths)
                report = self._columns.settle() if count else []
                parts = (FileRows(router.folders[number], rows) for number, rows in sorter.groups())
                staged = self._stage_all(watch(parts, count), inputs.threads)
            router.warn_of_names()
            return self._commit(staged, rejects, report)

    def _look_at_inputs(self, inputs: Inputs, paths: Sequence[str]) -> InputFiles:
        options, store = self._options, self._store
        read = sources.files_read(inputs.records, paths, self._layout.root)
        own = [path_in_lake(store, file, self._format) for _, file in read] if options.if_exists == "replace" else []
        if any(own):
            self._compaction = Compaction(store, [*filter(None, own)], self._format)
        others = [each for each, path in zip(read, own, strict=True) if not path] if own else read
        others += [(path, locate(path)) for path in self._runner.files]
        kept = [(f"the input {name!r}", file) for name, file in others]
        if options.rejects is not None:
            kept.append((f"the file of rejects {options.rejects!r}", locate(options.rejects)))
        spared = InputFiles(file.path for _, file in others if file.is_local)
        self._contents = Contents(store, self.transaction, options.if_exists, self._format, kept, spared)
        return InputFiles(file.path for _, file in (*read, *others) if file.is_local)

    def _sort(self, inputs: Inputs, source: SourceKind, router: Router, sorter: sorting.Sorter) -> int:
        """Gives the number of rows to write."""
        count, batch = 0, self._batch
        for index, chunk in enumerate(routed_chunks(self._runner, self._layout, inputs)):
            whole, texts = rows_of(chunk, inputs), chunk.arrays[0]
            if batch:
                paths = compute.utf8_slice_codeunits(texts.dictionary, len(self._layout.root))
                batch.add(whole, pa.DictionaryArray.from_arrays(texts.indices, paths, safe=False))
                if batch.is_id_taken:  # a repeat need not fit the columns that the lake has by now
                    continue
            if not index:
                self._begin_columns(router.some_folders(chunk), source, inputs)
            known = len(router.folders)
            rows, numbers = router.route(chunk, whole)
            self._contents.add(router.folders[known:_LOOKED_AT_EARLY])
            if self._compaction:
                self._compaction.note(numbers, router.folders)
            if len(numbers):
                sorter.add(_with_columns(self._columns.note(rows)), numbers)
                count += len(numbers)
        return count

    def _begin_columns(self, folders: list[str], source: SourceKind, inputs: Inputs) -> None:
        if self._options.schema_mode == "overwrite":
            lake = None
        elif self._compaction:
            lake = files.common_schema(sorted(self._compaction.schemas, key=lambda each: -len(each.leaves)))
        else:
            lake = self._contents.schema(folders)
        self._columns.begin(lake, self._layout.keys, source, source == "objects" or bool(self._compaction), inputs)

    def _repeat(self, batch: Append, rejects: Rejects) -> Written:
        id, stopped = self._options.batch_id, self.transaction.stopped
        if not self._options.dry_run:
            rejects.add_to_file(self._store.root + batch.name)
        if id is None and not (stopped and batch.markers[0] in stopped.add_markers):
            cause = "exactly these rows were appended before, so they would be doubled"
            hint = "give each batch a batch_id (--batch-id): a repeat then ends well, and a new id adds the rows again"
            raise DataError(cause, file=self._store.name, hint=hint)
        return _already_written("these rows were" if id is None else f"the batch {shown(id)} was")

    def _commit(self, staged: list[_NewFile], rejects: Rejects, report: list[str]) -> Written:
        options, contents, batch = self._options, self._contents, self._batch
        markers, key = (batch.markers, self._store.root + batch.name) if batch else ([], "")
        if self._repeats_the_stopped_write(staged):
            if markers:
                self.transaction.commit(0, [], markers, [])
            return _already_written("these rows were")
        written = self._written(staged, rejects, report)
        if options.dry_run:
            return written
        changes = {file.folder: Change(file.folder, [], contents.old_files[file.folder]) for file in staged}
        for file in staged:
            changes[file.folder].add.append(file.name)
        # The rejects are safe on disk before the commit, but an append adds them to their file only if it lands.
        rejects.set_aside(key) if batch else rejects.save()
        if staged:
            is_overwritten = options.schema_mode == "overwrite"
            added, deleted = contents.markers(staged[0].path, self._columns.has_grown, is_overwritten)
            self.transaction.commit(sum(file.rows for file in staged), [*changes.values()], added + markers, deleted)
        elif markers:
            self.transaction.commit(0, [], markers, [])
        rejects.add_to_file(key)
        return written

    def _repeats_the_stopped_write(self, staged: Sequence[_NewFile]) -> bool:
        """A write that left no markers is known by its files."""
        store, stopped = self._store, self.transaction.stopped
        if stopped is None or (self._batch and stopped.add_markers):
            return False
        is_alike = stopped.rows == sum(file.rows for file in staged)
        is_alike &= {each.folder for each in stopped.partitions} == {file.folder for file in staged}
        earlier = [posixpath.join(each.folder, name) for each in sorted(stopped.partitions) for name in each.add]
        own = [staged_path(self.transaction.run, file.name) for file in sorted(staged)]
        if is_alike and len(own) == len(earlier) and all(map(partial(files.has_same_rows, store), earlier, own)):
            return True
        if not self._batch:
            self._contents.refuse_data(self._contents.old_files)
        elif is_alike:
            cause = "an append much like this one had been stopped, and is now finished; this run wrote nothing"
            hint = "if this run has the same records, they are all there; if it has others, run it again"
            raise UsageError(cause, file=store.name, hint=hint)
        return False

    def _written(self, staged: Sequence[_NewFile], rejects: Rejects, report: list[str]) -> Written:
        store, options = self._store, self._options
        wrote, deleted = ("would write", "would delete") if options.dry_run else ("wrote", "deleted")
        total, partitions = counted(sum(file.rows for file in staged), "row"), len({file.folder for file in staged})
        report.append(f"{wrote} {total} to {counted(len(staged), 'file')} in {counted(partitions, 'partition')}")
        old = [posixpath.join(folder, name) for folder, names in self._contents.old_files.items() for name in names]
        counts = store.each(self._compaction.counts.get if self._compaction else self._row_count, old)
        lost = sum(filter(None, counts))
        if options.if_exists == "replace":
            rows = "at least " * (None in counts) + counted(lost, "row")
            report.append(f"{deleted} {counted(len(old), 'file')} with {rows}")
        if options.rejects is not None:
            report.append(f"would reject {counted(rejects.count, 'row')}" if options.dry_run else str(rejects))
        found = [(store.shown(file.path), store.shown(file.folder), file.rows, file.size) for file in sorted(staged)]
        return Written(report, rejects.count > 0, found, len(old), lost, rejects.count)

    def _row_count(self, path: str) -> int | None:
        """A file that cannot be read can still be replaced."""
        with suppress(DataError, PermissionError, FileNotFoundError):
            return files.row_count(self._store, path, self._format)
        return None

    def _stage_all(self, parts: Iterable[FileRows], threads: int | None) -> list[_NewFile]:
        threads = min(threads or usable_processors(), _MOST_THREADS)
        if threads == 1:
            return [self._stage(number, part) for number, part in enumerate(parts)]
        staged: list[_NewFile] = []
        pending: deque[tuple[Future[_NewFile], int]] = deque()
        with thread_pool(threads) as pool:
            for number, part in enumerate(parts):
                pending.append((pool.submit(self._stage, number, part), part.rows.nbytes))
                while len(pending) > 2 * threads or sum(size for _, size in pending) > sorting.HELD_BYTES:
                    staged.append(pending.popleft()[0].result())
            return staged + [future.result() for future, _ in pending]

    def _stage(self, number: int, part: FileRows) -> _NewFile:
        (folder, rows), lake = part, self._columns.lake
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
        return _NewFile(folder, name, len(rows), data.size)


def _already_written(subject: str) -> Written:
    return Written([f"{subject} already written, so this run added nothing"], is_notable=True)


def _with_columns(rows: pa.RecordBatch) -> pa.RecordBatch:
    if not rows.num_columns:
        hint = "write one of the folders without its name=, or add a column"
        raise DataError("the folders hold every column, so the files would have none", hint=hint)
    return rows
