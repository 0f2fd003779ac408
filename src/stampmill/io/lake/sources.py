"""Where the records of a write come from: their kind, their files, and whether those are the lake's own."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import Any

import pyarrow as pa
from pyarrow import compute

from stampmill.errors import DataError
from stampmill.io.formats import is_hidden
from stampmill.io.lake.columns import SourceKind
from stampmill.io.lake.files import format_of_file, row_count, schema_of
from stampmill.io.lake.stores import Store
from stampmill.io.stores.filesystems import Location, is_uri, locate
from stampmill.records.libraries import is_instance, is_lazy, scanned_files

_HINT = "to compact a lake, give all the files of its partitions as they are; to change its rows, write to a new folder"


def source_of_files(formats: Iterable[str]) -> SourceKind:
    kinds = set(formats)
    return "cells" if kinds <= {"csv", "tsv", "xlsx"} else "objects" if kinds == {"jsonl"} else "arrow"


def from_python(records: Any) -> tuple[Any, SourceKind]:
    """Gives the records to use from now on, since telling dicts from tables may take an iterator's first item."""
    if is_instance(records, "pandas", "DataFrame"):
        return _with_named_index(records), "values"
    if isinstance(records, Mapping):
        return records, "values"
    if hasattr(records, "__arrow_c_stream__") or is_lazy(records) or not isinstance(records, Iterable):
        return records, "arrow"
    first = list(islice(items := iter(records), 1))
    source: SourceKind = "objects" if first and isinstance(first[0], Mapping) else "arrow"
    return records if isinstance(records, Sequence) else chain(first, items), source


def _with_named_index(frame: Any) -> Any:
    """A named level of the index becomes a column. One of integers with no name only numbers the rows."""
    index, names = frame.index, []
    for level, name in enumerate(index.names):
        if name is None and (index.nlevels > 1 or index.dtype.kind not in "iu"):
            name = "index" if index.nlevels == 1 else f"level_{level}"
        while name in frame.columns and not index.get_level_values(level).equals(frame.set_index(name).index):
            name = f"{name}_index"
        names.append(name)
    return frame if names == index.names else frame.rename_axis(names)


def files_read(records: Any, paths: Sequence[str], root: str) -> dict[str, Location]:
    """`paths`, and the files of a pyarrow Dataset or a Polars LazyFrame. Those in other stores are left out."""
    if is_instance(records, "pyarrow.dataset", "FileSystemDataset"):
        return {path: locate(path, records.filesystem) for path in records.files}
    scanned = [path for path in scanned_files(records) if not is_uri(path) or path.startswith(root + "/")]
    return {path: locate(path) for path in (*paths, *scanned)}


def path_in_lake(store: Store, file: Location, format: str) -> str | None:
    """The path from the root on, if this is one of the lake's own files."""
    outside, _, path = file.identity.partition(store.location.identity + "/")
    return None if outside or format_of_file(path) != format or any(map(is_hidden, path.split("/"))) else path


class Compaction:
    """Lets a lake be its own input under `replace`, but only if each of its rows comes back to where it was.

    The files are read in order, so the rows' partitions must follow one another just as the files' do.
    """

    def __init__(self, store: Store, paths: Sequence[str], format: str) -> None:
        self._store = store
        self.schemas = [*filter(None, store.each(lambda path: schema_of(store, path, format), paths))]
        self.counts = dict(zip(paths, store.each(lambda path: row_count(store, path, format), paths), strict=True))
        self._expected = _joined((posixpath.dirname(path), count) for path, count in self.counts.items() if count)
        self._runs: list[tuple[str, int]] = []

    def note(self, numbers: pa.Array, folders: Sequence[str]) -> None:
        """Takes the partition of each row that will be written."""
        runs = compute.run_end_encode(numbers)
        ends = runs.run_ends[: len(self._expected) + 1].to_pylist()
        for number, start, end in zip(runs.values, [0, *ends], ends, strict=False):
            self._runs[-1:] = _joined([*self._runs[-1:], (folders[number.as_py()], end - start)])
        if len(self._runs) > len(self._expected):
            self._refuse_other_rows()

    def check(self, old_files: Mapping[str, Sequence[str]], given_paths: Collection[str]) -> None:
        """`given_paths` are those of the records' columns and nested fields."""
        for path in (posixpath.join(folder, name) for folder, names in old_files.items() for name in names):
            if path not in self.counts:
                cause = "the lake is its own input, but this file of a replaced partition is not read"
                raise DataError(cause, file=self._store.shown(path), hint=_HINT)
        self._refuse_other_rows()
        for old in self.schemas:
            for column in sorted(old.leaves.keys() - set(given_paths)):
                cause = "the lake is its own input, but the records lack this column of one of its files"
                raise DataError(cause, file=old.file, column=column, hint=_HINT)

    def _refuse_other_rows(self) -> None:
        if self._runs != self._expected:
            odd = (one for one, other in zip(self._expected, [*self._runs, None], strict=False) if one != other)
            cause = "the lake is its own input, but rows of this partition would be moved, left out, rejected or added"
            raise DataError(cause, file=self._store.shown(next(odd, ("", 0))[0]), hint=_HINT)


def _joined(runs: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return [(folder, sum(count for _, count in same)) for folder, same in groupby(runs, key=lambda run: run[0])]
