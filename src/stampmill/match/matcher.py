"""Runs the trees that read a template's texts back, on whole texts or on the paths of a listing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial, reduce
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler import budget
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import Path, path_name
from stampmill.compiler.segments import split
from stampmill.compiler.tree import postorder
from stampmill.errors import DataError, Error, UsageError
from stampmill.io.lake.layout import PLACEHOLDER, outline_of
from stampmill.io.stores.listings import text_arrays
from stampmill.io.stores.path_sets import are_unfinished
from stampmill.match.layouts import plain_form, unreadable, with_column_as_time
from stampmill.match.trees import Reading
from stampmill.ops.matching import unpack
from stampmill.records.inputs import Inputs, OnError
from stampmill.runtime.runner import TEXT_COLUMN
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.time.zones import NAIVE

# Days around the ends of a year, of short and long months, and of a week.
_TRIAL_DAYS = ("2023-12-30", "2024-01-30", "2024-02-28", "2024-06-13", "2024-12-30")
_TRIAL_STEP, _TRIAL_STEPS = timedelta(hours=4, minutes=43, seconds=7), 18
_SOME_TIME = "2024-03-01T00:00Z"
_TIME_WITH_OFFSET = r"\d\d:\d\d(\.\d+)?[-+]\d\d:\d\d"

_MATCHERS: WeakKeyDictionary[TemplateRunner, Matcher] = WeakKeyDictionary()
_START = re.compile(r"(?:[A-Za-z0-9]{2,}://(?P<host>[^/:]*)[^/]*)?(?:\.?/)*")


def matcher_of(runner: TemplateRunner) -> Matcher:
    """It is kept for as long as the template is."""
    if runner not in _MATCHERS:
        _MATCHERS[runner] = Matcher(runner)
    return _MATCHERS[runner]


def _record(runner: TemplateRunner, text: str, slashed: Path = ()) -> dict[Any, Any]:
    """A record with this text in each column and field that is needed, and a slash in one of them."""
    record: dict[Any, Any] = {}
    paths = [path for path, _ in runner.columns.paths if path[0] in runner.columns.required or path == slashed]
    for path in sorted(paths, key=len, reverse=True):
        holder = reduce(lambda inner, key: inner.setdefault(key, {}), path[:-1], record)
        holder.setdefault(path[-1], "x/y" if path == slashed else text)
    return record


def _passes_slash(runner: TemplateRunner, path: Path) -> bool:
    """The guard refuses a slash only in some places, such as after `name=`, so it is asked."""
    try:
        return "x/y" in (runner.render(_record(runner, "7", path), _SOME_TIME)[0] or "")
    except Error:
        return False


class Matcher:
    def __init__(self, runner: TemplateRunner) -> None:
        [(written, escape, *_)] = runner.outputs
        parsed, time_column = with_column_as_time(written)
        self.parsed = parsed
        self._forward = runner = TemplateRunner([Output(parsed, escape)], runner.engine)
        with_slash = {path_name(path) for path, _ in runner.columns.paths if _passes_slash(runner, path)}
        with budget.limited():
            reading = Reading(parsed, escape, with_slash)
        trees = ({time_column: reading.at} if reading.at else {}) | reading.values
        if reading.at and time_column in reading.values:
            raise UsageError("two columns would be named 'at': the instant, and a variable", hint="rename the variable")
        at_type = pa.timestamp("us" if reading.has_microseconds else "ms", None if reading.zone is NAIVE else "UTC")
        self.schema = pa.schema(
            [*[(time_column, at_type)] * bool(reading.at), *((name, pa.string()) for name in reading.values)]
        )
        inner = Parsed(parsed.tree, parsed.dialect, None, secrets=frozenset([TEXT_COLUMN] if parsed.secrets else []))
        self._runner = TemplateRunner(
            [Output(replace(inner, tree=tree), "none") for tree in trees.values()], runner.engine
        )
        # `isoformat` writes an offset only for a time that has one, which it asks by comparing the zone.
        zones = (node.value for node in postorder([parsed.tree]) if node.is_const)
        self._may_show_offset = reading.zone is NAIVE and any(zone is NAIVE for zone in zones)
        if reading.needs_trial:
            self._try_out(runner)

    def table(self, texts: Any, threads: int | None = None, on_error: OnError = "raise") -> pa.Table:
        """A row for each text, which is all null if the text does not match."""
        records = pa.table([pa.chunked_array(text_arrays(texts, "texts"), pa.string())], names=[TEXT_COLUMN])
        chunks = self._runner.chunks(Inputs(records, threads=threads, on_error=on_error), is_held=True)
        found = pa.Table.from_batches([self._batch(chunk.arrays) for chunk in chunks], self.schema)
        if self._may_show_offset and on_error == "raise":
            unmatched = records.column(0).filter(found.column(0).is_null())
            for text in unmatched.filter(compute.match_substring_regex(unmatched, _TIME_WITH_OFFSET))[:1].to_pylist():
                hint = "give tz (--tz), or write the time with a pattern that has the offset, such as %FT%T%:z"
                raise DataError("the text has an offset, but the template has no zone", value=text, hint=hint)
        return found

    def example(self) -> str:
        """A text that matches."""
        return self._forward.render(_record(self._forward, "1") or None, _SOME_TIME)[0] or ""

    def _batch(self, arrays: list[pa.Array]) -> pa.RecordBatch:
        if (type := self.schema[0].type) != pa.string():
            arrays = [self._instants(arrays[0], type), *arrays[1:]]
        return pa.record_batch(arrays, schema=self.schema)

    def _instants(self, counts: pa.Array, type: pa.DataType) -> pa.Array:
        if self._runner.engine == "python":
            return pa.array([count and unpack(count) for count in counts.to_pylist()], pa.int64()).view(type)
        from stampmill_native import matching

        buffers = [counts.buffers()[0], matching.unpack(counts, pa.allocate_buffer)]
        return pa.Array.from_buffers(type, len(counts), buffers, counts.null_count)

    def _try_out(self, runner: TemplateRunner) -> None:
        """Refuses a template some of whose own texts would pass for texts that do not match."""
        starts = map(datetime.fromisoformat, _TRIAL_DAYS)
        instants = [start + index * _TRIAL_STEP for start in starts for index in range(_TRIAL_STEPS)]
        records = _record(runner, "7")
        at = pa.array(instants, self.schema[0].type)
        texts = runner.texts(Inputs([records] * len(at) if records else None, at, on_error="null"))
        try:
            is_first = compute.less_equal(self.table(texts).column(0), at).fill_null(False)
        except DataError as error:
            raise unreadable(error.cause) from None
        if len(lost := texts.filter(compute.invert(is_first)).drop_null()):
            raise unreadable(f"its dates do not lead to the first instant that gives {lost[0].as_py()!r}")


class ListedPaths:
    """Matches the paths of a listing, which may lack the template's bucket, and may be files within its folders.

    It counts the paths as they pass, and keeps one as an `example`.
    """

    def __init__(self, matcher: Matcher, root: str | None, threads: int, on_error: OnError) -> None:
        if TEXT_COLUMN in matcher.schema.names:
            raise UsageError(f"two columns would be named {TEXT_COLUMN!r}: the path, and a variable")
        self.schema = matcher.schema.append(pa.field(TEXT_COLUMN, pa.string()))
        self.count = self.matched = 0
        self.example: str | None = None
        self._match = partial(matcher.table, threads=threads, on_error=on_error)
        self._outline = outline = outline_of(split(plain_form(matcher.parsed).tree))
        start = _START.match(outline)
        assert start is not None
        # A listing can lack the bucket only if the template has just one.
        self._start = "" if PLACEHOLDER in start[0] else start[0]
        host = re.sub(r"\W", lambda found: f"\\x{{{ord(found[0]):x}}}", start["host"] or "") or "[^/:]*"
        self._lead = rf"^(?:[A-Za-z0-9]{{2,}}://{host}(?::\d+)?/)?(?:\.?/)*" if self._start or not start[0] else "^"
        self._depth = outline[len(self._start) :].rstrip("/").count("/")
        root = "" if root is None else root.rstrip("/") + "/"
        self._root = root if outline.startswith(root) else ""

    def matching(self, listing: Iterable[pa.Array]) -> Iterator[pa.RecordBatch]:
        """A row for each path that matches: the matcher's columns, and then the path."""
        for entries in listing:
            try:
                paths = entries.cast(pa.string())
            except pa.ArrowInvalid:
                raise DataError("the listing is not UTF-8 text") from None
            try:
                found = self._read_back(self._keys(paths))
            except Error as error:
                raise error.but(row=None, column=None) from None
            rows = found.append_column(TEXT_COLUMN, paths).filter(found.column(0).is_valid())
            self.count, self.matched = self.count + len(paths), self.matched + len(rows)
            self.example = self.example or max(paths[:20].to_pylist(), key=len, default=None)
            yield from rows.to_batches()

    def _keys(self, paths: pa.Array) -> pa.Array:
        """The paths below the bucket. A file that `missing` passes over is null, unless the template names such."""
        paths = compute.if_else(are_unfinished(paths, self._outline), None, paths)
        paths = _joined(self._root, paths) if self._root else paths
        return compute.replace_substring_regex(paths, self._lead, "", max_replacements=1)

    def _read_back(self, keys: pa.Array) -> pa.Table:
        """A path is first cut to the template's depth. Whole, it may still match, with a slash in a variable."""
        names = compute.list_slice(compute.split_pattern(keys, "/"), 0, self._depth + 1)
        found = self._match(_joined(self._start, compute.binary_join(names, "/"), "/" * self._outline.endswith("/")))
        if not found.column(0).null_count:
            return found
        others = self._match(compute.if_else(found.column(0).is_null(), _joined(self._start, keys), None))
        return pa.table(list(map(compute.coalesce, found.columns, others.columns)), schema=found.schema)


def _joined(*parts: str | pa.Array) -> pa.Array:
    return compute.binary_join_element_wise(*parts, "")
