"""The work of `stampmill expand`, apart from the command so that only a run of it loads pyarrow."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import tee

import click
import pyarrow as pa

from stampmill import tables
from stampmill.batches import chunks
from stampmill.cli.feeding import Supply, keep_of, supplied
from stampmill.cli.request import TEXT_COLUMN, Request
from stampmill.cli.results import Results, deliver, null_row, output_format, watched
from stampmill.cli.terminal import tell
from stampmill.compiler import build
from stampmill.compiler.guard import guarded
from stampmill.errors import Error
from stampmill.expander import Expander, Output
from stampmill.io.destinations import Inputs
from stampmill.io.formulas import may_start_with_a_record
from stampmill.io.row_files import RowFiles
from stampmill.io.text_rows import expanded
from stampmill.job import expander_of_job
from stampmill.records.feed import Feed
from stampmill.template import expander_of


class _Given:
    """Templates from the command line."""

    def __init__(self, request: Request, *, as_lines: bool) -> None:
        job = request.job()
        outputs = expander_of_job(job).outputs
        if not request.templates:  # so that no message names a column that the user never saw
            outputs = (outputs[0]._replace(name=None),)
        self._request = request
        self._expander = Expander(list(map(_with_line_end, outputs)) if as_lines else outputs, job.engine)
        self.expanders = [self._expander]
        self.engine = job.engine
        self.inputs = Inputs(request.input_files(job))
        self.names = list(job.templates)
        trees = {name: output.parsed.tree for name, output in zip(self.names, outputs, strict=True)}
        self.own = [name for name, tree in trees.items() if not may_start_with_a_record(tree)]

    def lines(self, feed: Feed) -> Iterator[pa.Array]:
        return (chunk.arrays[0] for chunk in chunks(self._expander, feed, self._request.thread_count))

    def table(self, feed: Feed) -> Iterator[pa.RecordBatch]:
        done = chunks(self._expander, feed, self._request.thread_count)
        return tables.assembled(done, self.names, feed, keep_of(self._request))


class _FromRecords:
    """Templates from --template-column."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._catalogue = request.catalogue()
        self.expanders: list[Expander] = []
        self.engine = self._catalogue.engine
        self.inputs = Inputs(request.input_files(None))
        self.names = [TEXT_COLUMN]
        self.own: list[str] = []

    def lines(self, feed: Feed) -> Iterator[pa.Array]:
        threads = self._request.thread_count
        texts = (pa.record_batch(chunk.arrays, names=self.names) for chunk in self._catalogue.chunks(feed, threads))
        line = build.concat([build.column(TEXT_COLUMN), "\n"])
        return (arrays[0] for arrays in expanded([line], texts, self.engine, 1))

    def table(self, feed: Feed) -> Iterator[pa.RecordBatch]:
        done = self._catalogue.chunks(feed, self._request.thread_count)
        return tables.assembled(done, self.names, feed, keep_of(self._request))


def to_one_output(request: Request) -> None:
    format = output_format(request, is_one_column=len(request.templates) <= 1 and not request.keep)
    as_lines = format.name == "lines"
    templates = _templates(request, as_lines=as_lines)
    with supplied(request, templates.expanders) as supply:
        if as_lines:
            batches = _as_batches(templates.lines(supply.feed), templates.names)
        else:
            batches = (supply.restored(batch, templates.names) for batch in templates.table(supply.feed))
        deliver(
            request,
            format,
            Results(batches, supply, templates.engine, templates.names, templates.own),
            templates.inputs,
        )


def to_a_file_each(request: Request, each_to: str) -> None:
    if len(request.templates) > 1:
        raise click.UsageError("--each-to writes one template, but -t gives several")
    templates = _templates(request, as_lines=True)
    path = _path_expander(request, each_to)
    files = RowFiles(_folder_of(path), templates.inputs, force=request.force)
    with supplied(request, [*templates.expanders, path]) as supply:
        copies = (None, None) if supply.records is None else tee(supply.feed.records)
        for_paths, for_texts = (replace(supply.feed, records=copy) for copy in copies)
        paths = (text for chunk in chunks(path, for_paths, 1) for text in chunk.arrays[0].to_pylist())
        with watched(_as_batches(templates.lines(for_texts), templates.names), supply) as batches:
            texts = (text for batch in batches for text in batch.column(0).to_pylist())
            count = files.write(_whole_rows(zip(paths, texts, strict=True), supply, request.on_null))
    tell(f"wrote {count:,} {'file' if count == 1 else 'files'}")


def _templates(request: Request, *, as_lines: bool) -> _Given | _FromRecords:
    return _Given(request, as_lines=as_lines) if request.template_column is None else _FromRecords(request)


def _as_batches(lines: Iterator[pa.Array], names: list[str]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch([pa.nulls(0, pa.string())], names=names)
    yield from (pa.record_batch([array], names=names) for array in lines)


def _with_line_end(output: Output) -> Output:
    """The engine then writes the very bytes of the file."""
    last = tree = guarded(output.parsed.tree)
    while last.op in ("guarded", "trusted", "concat"):
        last = last.args[-1]
    if last.is_const and str(last.value).endswith("\n"):
        return output
    return output._replace(parsed=replace(output.parsed, tree=build.concat([tree, "\n"])))


def _path_expander(request: Request, each_to: str) -> Expander:
    try:
        template = request.for_each_to(each_to).template()
    except Error as error:
        raise error.but(trail=(*error.trail, "in '--each-to'")) from None
    return Expander([expander_of(template).outputs[0]._replace(name="--each-to")], template.engine)


def _folder_of(path: Expander) -> str:
    """The last folder that the author wrote in full before the first hole."""
    first = path.outputs[0].parsed.tree
    while first.op in ("concat", "guarded"):
        first = first.args[0]
    return os.path.dirname(first.value) if first.is_const else ""


def _whole_rows(
    rows: Iterator[tuple[str | None, str | None]], supply: Supply, on_null: str | None
) -> Iterator[tuple[int, str, bytes]]:
    for row, (path, text) in enumerate(rows, 1):
        if path is not None and (text is not None or on_null == "empty"):
            yield row, path, (text or "").encode()
        elif on_null != "skip":
            error = null_row(supply, row)
            raise error.but(hint="give --on-null skip to leave such rows out") if path is None else error
