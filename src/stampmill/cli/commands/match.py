"""`stampmill match`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import click
import pyarrow as pa
from pyarrow import compute

from stampmill.cli.options import (
    OUTPUT,
    command,
    dialect_options,
    hidden,
)
from stampmill.cli.request import LISTING, ROOT, THREADS, OutputOptions, Request
from stampmill.cli.results import (
    deliver_table,
)
from stampmill.cli.subject import FILE, TEXT, Subject
from stampmill.cli.terminal import tell
from stampmill.compiler.diagnostics import counted
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.segments import split
from stampmill.errors import DataError, Error, UsageError
from stampmill.io.lake.layout import PLACEHOLDER, outline_of
from stampmill.io.stores.filesystems import shown_path
from stampmill.io.stores.listings import Listing
from stampmill.io.stores.path_sets import NO_DATA
from stampmill.io.stores.walking import Stores
from stampmill.match.matcher import Matcher
from stampmill.match.plain_forms import plain_form
from stampmill.records.inputs import OnError
from stampmill.runtime.runner import TEXT_COLUMN
from stampmill.runtime.template_runner import Output, TemplateRunner

_EXAMPLE = r"""
stampmill match 's3://lake/{table}/dt={at:%Y-%m-%d}' --listing examples/listings/orders.txt
"""
_START = re.compile(r"(?:[A-Za-z0-9]{2,}://(?P<host>[^/:]*)[^/]*)?(?:\.?/)*")


class _Spelling:
    """Rewrites listed paths as the template would write them: with its start, and cut to its depth."""

    def __init__(self, parsed: Parsed, root: str | None) -> None:
        self.outline = outline_of(split(plain_form(parsed).tree))
        start = _START.match(self.outline)
        assert start is not None
        # A listing can lack the bucket only if the template has just one.
        self._start = "" if PLACEHOLDER in start[0] else start[0]
        host = re.sub(r"\W", lambda found: f"\\x{{{ord(found[0]):x}}}", start["host"] or "") or "[^/:]*"
        self._lead = rf"^(?:[A-Za-z0-9]{{2,}}://{host}(?::\d+)?/)?(?:\.?/)*" if self._start or not start[0] else "^"
        self._depth = self.outline[len(self._start) :].rstrip("/").count("/")
        self._end = "/" * self.outline.endswith("/")
        root = "" if root is None else root.rstrip("/") + "/"
        self._root = root if root and self.outline.startswith(root) else ""

    def with_data(self, paths: pa.Array) -> pa.Array:
        """Makes null the files that `missing` passes over, unless the template names such files itself."""
        if re.search(NO_DATA, self.outline):
            return paths
        return compute.if_else(compute.match_substring_regex(paths, NO_DATA), None, paths)

    def whole(self, paths: pa.Array) -> pa.Array:
        return compute.binary_join_element_wise(self._start, self._keys(paths), "")

    def folders(self, paths: pa.Array) -> pa.Array:
        names = compute.list_slice(compute.split_pattern(self._keys(paths), "/"), 0, self._depth + 1)
        return compute.binary_join_element_wise(self._start, compute.binary_join(names, "/"), self._end, "")

    def _keys(self, paths: pa.Array) -> pa.Array:
        paths = compute.binary_join_element_wise(self._root, paths, "") if self._root else paths
        return compute.replace_substring_regex(paths, self._lead, "", max_replacements=1)


@dataclass
class _Tally:
    matched: int = 0
    left_out: int = 0
    example: str | None = None


@command(
    TEXT,
    FILE,
    LISTING,
    ROOT,
    *Subject.declared(),
    *dialect_options("template"),
    THREADS,
    *(hidden(each) if each.name == "on_null" else each for each in OutputOptions.declared()),
    OUTPUT.one(
        "--on-error",
        None,
        "With null, a path that has two readings is left out.",
        click.Choice(get_args(OnError)),
        "raise",
    ),
    example=_EXAMPLE,
)
def match(on_error: OnError, **given: Any) -> None:
    """Gives each path with the first instant and the variables for which the template gives it. It only reads.

    A file in a folder that the template names matches too. Other paths are left out and counted.
    """
    request, listing, root = Request(given), given["listing"], given["root"]
    if not (listing or root):
        raise click.UsageError("give the paths, with either --listing or --root")
    parsed = request.subject.lone_template(needs_placeholder=True)
    request.subject.refuse_misspelt_variables([parsed])
    runner = TemplateRunner([Output(parsed, request.subject.options.escape)], request.subject.engine)
    matcher, tally = Matcher(runner), _Tally()
    spelling = _Spelling(matcher.parsed, root)
    if TEXT_COLUMN in matcher.schema.names:
        raise UsageError(f"two columns would be named {TEXT_COLUMN!r}: the path, and a variable")

    def batches() -> Iterator[pa.RecordBatch]:
        for entries in Stores(root).everything() if listing is None else Listing(listing, runner.engine).paths():
            paths = _as_text(entries)
            found = _read_back(matcher, spelling, spelling.with_data(paths), request.threads, on_error)
            rows = found.append_column(TEXT_COLUMN, paths).filter(found.column(0).is_valid())
            tally.matched += len(rows)
            tally.left_out += len(paths) - len(rows)
            tally.example = tally.example or max(paths[:20].to_pylist(), key=len, default=None)
            yield from rows.to_batches()

    deliver_table(request, matcher.schema.append(pa.field(TEXT_COLUMN, pa.string())), batches(), runner.files)
    if tally.left_out:
        tell(f"left out {counted(tally.left_out, 'path')} that did not match, of {tally.matched + tally.left_out:,}")
    if tally.example and not tally.matched:
        expected = matcher.example()
        tell(f"  expected a path like: {shown_path(expected)}\n  found:                {shown_path(tally.example)}")


def _as_text(entries: pa.Array) -> pa.Array:
    try:
        return entries.cast(pa.string())
    except pa.ArrowInvalid:
        raise DataError("the listing is not UTF-8 text") from None


def _read_back(matcher: Matcher, spelling: _Spelling, paths: pa.Array, threads: int, on_error: OnError) -> pa.Table:
    """A path is first cut to the template's depth. Whole, it may still match, with a slash in a variable."""
    try:
        found = matcher.table(spelling.folders(paths), threads, on_error)
        if not found.column(0).null_count:
            return found
        is_open = found.column(0).is_null()
        others = matcher.table(compute.if_else(is_open, spelling.whole(paths), None), threads, on_error)
    except Error as error:
        raise error.but(row=None, column=None) from None
    return pa.table(list(map(compute.coalesce, found.columns, others.columns)), schema=matcher.schema)
