"""The work of `stampmill expand`, apart from the command so that only a run of it loads pyarrow."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace

import click
import pyarrow as pa

import stampmill
from stampmill import tables
from stampmill.batches import chunks
from stampmill.cli.feeding import Supply, keep_of, supplied
from stampmill.cli.request import Request
from stampmill.cli.results import Results, deliver, null_row, output_format, watched, with_line_end
from stampmill.cli.terminal import tell
from stampmill.errors import Error
from stampmill.expander import Expander, Output
from stampmill.io.destinations import Inputs
from stampmill.io.formulas import may_start_with_a_record
from stampmill.io.row_files import RowFiles
from stampmill.job import expander_of_job
from stampmill.template import expander_of

_PATH_COLUMN = "--each-to"


def to_one_output(request: Request) -> None:
    format = output_format(request, is_one_column=len(request.templates) <= 1 and not request.keep)
    job = request.job()
    outputs = expander_of_job(job).outputs
    is_lines = format.name == "lines"
    expander = Expander(list(map(with_line_end, outputs)) if is_lines else outputs, job.engine)
    with supplied(request, expander) as supply:
        batches = _texts(request, expander, supply) if is_lines else _table(request, expander, supply)
        own = [str(output.name) for output in outputs if not may_start_with_a_record(output.parsed.tree)]
        names = [output.name or "" for output in outputs]
        deliver(request, format, Results(batches, supply, job.engine, names, own), Inputs(request.input_files(job)))


def to_a_file_each(request: Request, each_to: str) -> None:
    if len(request.templates) > 1:
        raise click.UsageError("--each-to writes one template, but -t gives several")
    request.format_asked_for_output()
    job = request.job()
    path = _path_output(request, each_to)
    expander = Expander([path, with_line_end(expander_of_job(job).outputs[0])], job.engine)
    files = RowFiles(_folder_of(path), Inputs(request.input_files(job)), force=request.force)
    with supplied(request, expander) as supply:
        results = Results(_texts(request, expander, supply), supply, job.engine, (), ())
        with watched(results) as batches:
            count = files.write(_rows(batches, supply, request.on_null or "error"))
    tell(f"wrote {count:,} {'file' if count == 1 else 'files'}")


def _texts(request: Request, expander: Expander, supply: Supply) -> Iterator[pa.RecordBatch]:
    """The templates' columns alone."""
    names = [output.name or "" for output in expander.outputs]
    return (pa.record_batch(chunk.arrays, names=names) for chunk in chunks(expander, supply.feed, request.threads))


def _table(request: Request, expander: Expander, supply: Supply) -> Iterator[pa.RecordBatch]:
    records = supply.records
    made = {output.name for output in expander.outputs}
    for batch in tables.batches(expander, supply.feed, keep_of(request), request.threads):
        columns = zip(batch.schema.names, batch.columns, strict=True)
        yield pa.record_batch(
            {
                name: records.restored(name, column) if records and name not in made else column
                for name, column in columns
            }
        )


def _path_output(request: Request, each_to: str) -> Output:
    """A path is not SQL or a command, whatever the file holds."""
    escape = request.escape if request.escape in ("path", "none") else "guard"
    try:
        template = stampmill.compile(each_to, **replace(request, dialect="loader", escape=escape).settings)
    except Error as error:
        raise error.but(trail=(*error.trail, f"in {_PATH_COLUMN}")) from None
    return expander_of(template).outputs[0]._replace(name=_PATH_COLUMN)


def _folder_of(path: Output) -> str:
    """The last folder that the author wrote in full before the first hole."""
    first = path.parsed.tree
    while first.op in ("concat", "guarded"):
        first = first.args[0]
    return os.path.dirname(first.value) if first.is_const else ""


def _rows(batches: Iterator[pa.RecordBatch], supply: Supply, on_null: str) -> Iterator[tuple[int, str, bytes]]:
    row = 0
    for batch in batches:
        for path, text in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row += 1
            if path is not None and (text is not None or on_null == "empty"):
                yield row, path, (text or "").encode()
            elif on_null != "skip":
                error = null_row(supply, row)
                raise error.but(hint="give --on-null skip to leave such rows out") if path is None else error
