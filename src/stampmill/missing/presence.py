"""Decides which of the expected paths are there, from a listing or from the store itself.

For one template, it gives the rows whose path is not there, and the stretches of neighbouring ones.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler.dates import NEIGHBOURS
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.guard import ENCODED_IN_PATHS
from stampmill.compiler.segments import split
from stampmill.engine import EngineName
from stampmill.errors import DataError, UsageError, shown, warn
from stampmill.io.lake.layout import ENCODED_STARTS, PLACEHOLDER, outline_of
from stampmill.io.stores.filesystems import shown_path
from stampmill.io.stores.listings import FORMATS_HINT, Listing
from stampmill.io.stores.path_sets import Found, path_set
from stampmill.io.stores.walking import Stores
from stampmill.records.arrow import as_taken, column
from stampmill.records.encodings import decoded
from stampmill.records.inputs import Inputs, in_templates_zone
from stampmill.runtime.batches import Chunk
from stampmill.runtime.options import FilePath
from stampmill.runtime.runner import TEXT_COLUMN
from stampmill.runtime.tables import as_table, given_columns
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.schedules.schedule import Schedule, runs_beside
from stampmill.time.moments import Moment

_PROSE = re.compile(r"[^/]*[ ,;]")  # a first line like this is taken for a path only if something matches
_IDLE_SLASHES = r"([^:/])/(?:\.?/)+"
_OBJECT_STORES = ("s3", "gs")  # there, two slashes in a row are part of a key
_ENCODED = [f"%{ord(character):02X}" for character in ENCODED_IN_PATHS if character not in "/\\"]


@dataclass(frozen=True)
class Where:
    """Where to look: in a listing, or else in the stores that the paths name, under `root` if it is given."""

    listing: Any = None
    root: FilePath | None = None
    filesystem: Any = None

    def __post_init__(self) -> None:
        if self.listing is not None and (self.root is not None or self.filesystem is not None):
            raise UsageError("give a listing, or a root or a filesystem, not both")


class Expected(NamedTuple):
    paths: pa.ChunkedArray
    done_flag: str | None = None  # a file in each folder; if it is empty, even an empty folder is there
    # The template's outline if its values are percent-encoded, though the job may have written them as they are.
    encoded_outline: str | None = None


def find_present(groups: Sequence[Expected], where: Where, engine: EngineName) -> list[pa.Array]:
    """Whether each path of each group is there. A listing is read once, for all groups."""
    spellings = [_spellings(group) for group in groups]
    asked = [paths for each in spellings for paths in each]
    if not any(map(len, asked)):
        warn("there is no path to look for")
        return [pa.array([], pa.bool_()) for _ in groups]
    listing = None if where.listing is None else Listing(where.listing, engine)
    stores = Stores(None if where.root is None else os.fspath(where.root), where.filesystem)
    known = path_set([chunk for paths in asked for chunk in paths.chunks], engine)
    example = None
    for entries in listing.paths() if listing else (found for paths in asked for found in stores.entries_near(paths)):
        known.look_up(entries)
        if listing and example is None and len(entries):
            example = _example_in(entries)
    flags = pa.Array.from_buffers(pa.uint8(), sum(map(len, asked)), [None, known.flags()])
    if _has(flags, Found.UNSURE_STORE).true_count:
        raise DataError("the same path is expected in two buckets, and the listing names no bucket")
    parts = (flags[start:end] for start, end in pairwise(accumulate(map(len, asked), initial=0)))
    answers = [
        _is_there(reduce(compute.bit_wise_or, [next(parts) for _ in each]), group, listing)
        for group, each in zip(groups, spellings, strict=True)
    ]
    if not any(is_there.true_count for is_there in answers):
        _report_no_match(next(paths for paths in asked if len(paths)), example or stores.example, listing)
    return answers


def _spellings(group: Expected) -> list[pa.ChunkedArray]:
    """The ways in which a store may spell what must exist for the group's paths."""
    paths = group.paths.fill_null("") if group.paths.null_count else group.paths
    first = paths[0].as_py() if len(paths) else ""
    if re.search(_IDLE_SLASHES, first) and not first.startswith(_OBJECT_STORES):
        paths = compute.replace_substring_regex(paths, _IDLE_SLASHES, r"\1/")
    spellings = [paths]
    if group.encoded_outline and _any_has(paths, "%"):
        spellings.append(
            reduce(lambda some, code: compute.replace_substring(some, code, unquote(code)), _ENCODED, paths)
        )
    if group.encoded_outline and any(_any_has(paths, f"/{start}") for start in ENCODED_STARTS):
        spellings.append(_as_written(paths, group.encoded_outline))
    if not (flag := (group.done_flag or "").strip("/")):
        return spellings
    return [compute.binary_join_element_wise(compute.ascii_rtrim(each, "/"), flag, "/") for each in spellings]


def _any_has(paths: pa.ChunkedArray, part: str) -> bool:
    return bool(compute.any(compute.match_substring(paths, part)).as_py())


def _as_written(paths: pa.ChunkedArray, outline: str) -> pa.ChunkedArray:
    """`write` also encodes the start of a folder's name, if a value would hide the folder."""
    for depth, name in enumerate(re.split("/+", re.sub(_IDLE_SLASHES, r"\1/", outline))):
        for start, code in ENCODED_STARTS.items() if name.startswith(PLACEHOLDER) else ():
            paths = compute.replace_substring_regex(paths, f"^((?:[^/]*/+){{{depth}}})[{start}]", rf"\1{code}")
    return paths


def _has(flags: pa.Array, wanted: Found) -> pa.Array:
    return compute.bit_wise_and(flags, pa.scalar(int(wanted), pa.uint8())).cast(pa.bool_())


def _is_there(flags: pa.Array, group: Expected, listing: Listing | None) -> pa.Array:
    if group.done_flag is not None or not len(flags):
        return _has(flags, Found.FILE | Found.HOLDS_FILE | Found.FOLDER)
    holds_file = _has(flags, Found.HOLDS_FILE)
    if listing and not listing.marks_folders:
        holds_unfinished = compute.and_(_has(flags, Found.FILE), _has(flags, Found.FOLDER))
        if holds_file.true_count or holds_unfinished.true_count:
            return holds_file  # these paths are folders, so one that `find` shows with nothing in it is empty
    is_there = _has(flags, Found.FILE | Found.HOLDS_FILE)
    if listing and not listing.is_recursive and not is_there.true_count and _has(flags, Found.FOLDER).true_count:
        warn("the listing is not recursive, so a folder counts as there even if it is empty")
        return _has(flags, Found.FOLDER)
    return is_there


def _example_in(entries: pa.Array) -> str:
    """The longest of the first paths, since a listing starts with its top folders."""
    return str(max(entries[:20].to_pylist(), key=len).decode(errors="replace"))


def _report_no_match(expected: pa.ChunkedArray, example: str | None, listing: Listing | None) -> None:
    if listing and listing.name and example and not listing.marks_folders and _PROSE.match(example):
        cause = f"the listing is in no known format: it has {shown(example)}"
        raise DataError(cause, file=listing.name, hint=FORMATS_HINT)
    if listing and not listing.is_recursive and example and example.endswith("/"):
        cause = "the listing is not recursive, so it does not show what its folders hold"
        pair = f"expected {shown(expected[0].as_py())}, and found {shown(example)}"
        raise DataError(f"{cause}: {pair}", file=listing.name, hint=FORMATS_HINT)
    if "*" in expected[0].as_py():
        hint = "end the template at the folder, which is there if it holds a file, or give done_flag (--done-flag)"
        raise UsageError(f"a * is not a wildcard here, so nothing matches {shown(expected[0].as_py())}", hint=hint)
    found = shown_path(example) if example else "nothing"
    first = shown_path(expected[0].as_py())
    warn(f"none of the expected paths is there\n  expected: {first}\n  found:    {found}")


class Coverage(NamedTuple):
    """Every row that was looked for, and which of them are missing."""

    rows: pa.Table
    is_missing: pa.Array

    @property
    def missing(self) -> pa.Table:
        return self.rows.filter(self.is_missing)


def survey(
    runner: TemplateRunner,
    inputs: Inputs,
    where: Where,
    done_flag: str | None,
    *,
    merge: bool = False,
    needed: Collection[str] = (),
) -> Coverage:
    """`merge` gives only a row for each stretch of missing runs. `needed` may ask for `next_at` and `prev_at`."""
    runs = None
    if isinstance(inputs.at, Schedule):
        runs = in_templates_zone(inputs.at, runner.zones, inputs.tz_column).ended_by_now()
        inputs = replace(inputs, at=runs)
    elif merge:
        raise UsageError("merge (--merge) joins neighbouring runs, so it needs a schedule")
    if done_flag is not None and not isinstance(done_flag, str):
        raise UsageError(f"done_flag must be a file's name, not {done_flag!r}")
    rows = _rows(runner, inputs)
    paths = rows[runner.names[0]].cast(pa.string())
    if paths.null_count:
        warn(f"{counted(paths.null_count, 'row')} with a null path counted as missing")
    [(parsed, escape, *_)] = runner.outputs
    outline = outline_of(split(parsed.tree)) if escape == "path" and runner.columns.required else None
    [is_there] = find_present([Expected(paths, done_flag, outline)], where, runner.engine)
    is_missing = compute.invert(is_there)
    if runs and merge:
        rows = merged(rows, is_missing, runs)
        is_missing = pa.repeat(True, len(rows))
    return Coverage(with_neighbours(rows, runs, needed) if runs else rows, is_missing)


def _rows(runner: TemplateRunner, inputs: Inputs) -> pa.Table:
    """`at`, unless it is one instant or a column already, then the records' columns, then the text."""
    instants = None
    if not isinstance(inputs.at, str | Schedule | Moment) and hasattr(inputs.at, "__iter__"):
        instants = column(inputs.at, "at")
        inputs = replace(inputs, at=instants)
    if isinstance(inputs.records, Iterator) and not hasattr(inputs.records, "__arrow_c_stream__"):
        inputs = replace(inputs, records=list(map(as_taken, inputs.records)))  # so that each column has one type
    batches = [_batch(chunk, inputs) for chunk in runner.chunks(inputs, is_held=True)]
    rows = as_table(iter(batches)) if batches else runner.table(replace(inputs, records=[]), "all")
    if instants is not None and "at" not in rows.column_names:
        rows = rows.add_column(0, "at", instants)
    columns = [pa.chunked_array(map(decoded, each.chunks)) if each.num_chunks else each for each in rows.columns]
    return pa.table(columns, names=rows.column_names)


def _batch(chunk: Chunk, inputs: Inputs) -> pa.RecordBatch:
    """A column of the records gets an underscore after its name if the result has that name for its own."""
    columns: dict[str, pa.Array] = {}
    for name, values in given_columns(chunk, inputs):
        columns[free_name(name, [*columns, TEXT_COLUMN])] = values
    return pa.record_batch(columns | {TEXT_COLUMN: chunk.arrays[0]})


def merged(rows: pa.Table, is_missing: pa.Array, schedule: Schedule, alike: Iterable[str] = ()) -> pa.Table:
    """The first row of each stretch of a record's missing runs, with the run after its last as `next_at`.

    The rows are every record at every run. A stretch also ends where one of the columns `alike` changes.
    """
    count = len(rows) // len(schedule) if len(rows) else 0  # of the records
    joins = compute.and_(is_missing[count:], is_missing[: len(rows) - count])  # a row and the record's next one
    for name in alike:
        texts = rows[name].combine_chunks().fill_null("")
        joins = compute.and_(joins, compute.equal(texts[count:], texts[: len(rows) - count]))
    edge = pa.repeat(False, count)
    firsts, lasts = (
        _by_record(compute.indices_nonzero(compute.and_not(is_missing, pa.concat_arrays(is_joined))), count)
        for is_joined in ([edge, joins], [joins, edge])
    )
    order = compute.sort_indices(firsts)
    ends = _beside(rows["at"].take(lasts.take(order)), schedule, "next_at")
    names = [free_name(name, rows.column_names) if name == "next_at" else name for name in rows.column_names]
    return rows.take(firsts.take(order)).rename_columns(names).add_column(1, "next_at", ends)


def with_neighbours(rows: pa.Table, schedule: Schedule, names: Collection[str]) -> pa.Table:
    """Adds `next_at` and `prev_at`, if they are among `names` and not yet columns."""
    for name in NEIGHBOURS:
        if name in names and name not in rows.column_names:
            rows = rows.append_column(name, _beside(rows["at"], schedule, name))
    return rows


def free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _by_record(rows: pa.Array, count: int) -> pa.Array:
    """The sort is stable, so each record's rows stay in the order of time."""
    records = compute.subtract(rows, compute.multiply(compute.divide(rows, count), count))
    return rows.take(compute.sort_indices(records))


def _beside(times: pa.ChunkedArray, schedule: Schedule, name: str) -> pa.Array:
    return runs_beside(schedule, times.combine_chunks().view(pa.int64()), NEIGHBOURS[name]).view(times.type)
