"""What a write must know of its records besides their values: what kind they are, and which files they come from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from stampmill.io.lake.columns import Source
from stampmill.io.stores.filesystems import Location, is_uri, locate
from stampmill.records import scans
from stampmill.records.libraries import is_instance


def source_of_files(formats: Iterable[str]) -> Source:
    kinds = set(formats)
    return "cells" if kinds <= {"csv", "tsv", "xlsx"} else "objects" if kinds == {"jsonl"} else "arrow"


def from_python(records: Any) -> tuple[Any, Source]:
    """Gives the records to use from now on, since telling dicts from tables may take an iterator's first item."""
    if is_instance(records, "pandas", "DataFrame"):
        return _with_named_index(records), "values"
    if isinstance(records, Mapping):
        return records, "values"
    if hasattr(records, "__arrow_c_stream__") or scans.is_lazy(records) or not isinstance(records, Iterable):
        return records, "arrow"
    first = list(islice(items := iter(records), 1))
    source: Source = "objects" if first and isinstance(first[0], Mapping) else "arrow"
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


def files_read(records: Any, paths: Sequence[str], root: str) -> list[tuple[str, Location]]:
    """`paths`, and the files of a pyarrow Dataset or a Polars LazyFrame. Those in other stores are left out."""
    scanned = [path for path in scans.scanned_files(records) if not is_uri(path) or path.startswith(root + "/")]
    found = [(path, locate(path)) for path in (*paths, *scanned)]
    if type(records).__module__.startswith("pyarrow") and hasattr(records, "filesystem"):
        found += [(path, locate(path, records.filesystem)) for path in getattr(records, "files", ())]
    return found
