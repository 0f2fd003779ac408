"""Matches the paths of a listing, which may lack the template's bucket, and may be files within its folders."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler.segments import split
from stampmill.errors import DataError, Error, UsageError
from stampmill.io.lake.layout import PLACEHOLDER, outline_of
from stampmill.io.stores.path_sets import are_unfinished
from stampmill.match.matcher import Matcher
from stampmill.match.plain_forms import plain_form
from stampmill.records.inputs import OnError
from stampmill.runtime.runner import TEXT_COLUMN

_START = re.compile(r"(?:[A-Za-z0-9]{2,}://(?P<host>[^/:]*)[^/]*)?(?:\.?/)*")


class ListedPaths:
    """It counts the paths as they pass, and keeps one as an `example`."""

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
