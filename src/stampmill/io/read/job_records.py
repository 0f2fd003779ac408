"""The records that a job's own files name. They are held in memory, since they come round at every run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
from pyarrow import compute

from stampmill.compiler import build
from stampmill.errors import Error, blamed_on, warn_of_masking
from stampmill.io import formats
from stampmill.io.read.discovery import find_files
from stampmill.io.read.names import Projection
from stampmill.io.read.reader import RecordSource
from stampmill.io.read.records import Records, open_records
from stampmill.jobs.model import RecordFiles
from stampmill.records.inputs import Inputs, Keep
from stampmill.redaction import CLUES, MASK, is_secret, redacted
from stampmill.runtime.options import condition_for
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.runner import ColumnUse
from stampmill.runtime.selection import selected
from stampmill.runtime.template_runner import Output, TemplateRunner


class JobRecords:
    """`inputs` are those given, with the job's records unless they have some. Both their `where`s must hold."""

    def __init__(self, group: TemplateGroup, inputs: Inputs) -> None:
        own, runner = group.part.records if group.part else None, group.runner
        self.inputs, self._runner = inputs, runner
        self._files: Records | None = None
        if own is None or inputs.records is not None:
            return
        where = _condition(own, inputs.where, runner)
        use = ColumnUse.union(each.columns for each in (runner, where) if each)
        wanted = Projection(
            use.required,
            (*use.optional, *use.defined),
            keeps_all=True,
            reads_types=True,
            defined=frozenset(use.defined) - {*use.required, *use.optional},
            headers=own.headers,
        )
        with open_records(list(_sources(own)), wanted) as self._files:
            inputs = replace(inputs, records=self._files.batches(is_held=True), where=where)
            with selected(inputs, is_held=True) as kept:
                self.inputs = replace(kept, records=list(kept.records))

    def table(self) -> pa.Table | None:
        """The job's own records, as they may be shown."""
        tables = (pa.table(self._masked(batch)) for batch in self.inputs.records or ())
        return self._files and pa.concat_tables(tables, promote_options="permissive")

    def batches(self, keep: Keep = (), *, is_held: bool = False) -> Iterator[pa.RecordBatch]:
        """An error about a row gets the file and the line of its record."""
        try:
            yield from self._runner.batches(self.inputs, keep, is_held=is_held)
        except Error as error:
            if self._files is None or error.row is None:
                raise
            raise self._files.located(error.but(row=self.inputs.row_number(error.row))) from None

    def plan(self, *, is_held: bool) -> Iterator[pa.RecordBatch]:
        """`at`, the records' columns, and a column for each template."""
        has_secrets = self._files and any(self._masked(batch) is not batch for batch in self.inputs.records)
        batches = self.batches("all" if self._files else (), is_held=is_held)
        return map(self._masked, batches) if has_secrets else batches

    def _masked(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if any(output.parsed.shows_secrets for output in self._runner.outputs):
            return batch
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        texts = {name for name, cells in columns.items() if cells.type in (pa.string(), pa.large_string())}
        masked = {name: with_secrets_masked(columns[name]) for name in texts}
        masked |= {name: pa.repeat(MASK, len(batch)) for name in columns if is_secret(name)}
        changed = [name for name in columns if name in masked and not masked[name].equals(columns[name])]
        warn_of_masking("secrets are masked in", map(repr, changed))
        return pa.record_batch(columns | masked) if changed else batch


def with_secrets_masked(texts: pa.Array) -> pa.Array:
    """Masks the secrets that the texts spell out, as the login in a URL does."""
    suspects = texts.filter(compute.match_substring_regex(texts, CLUES, ignore_case=True)).unique()
    masked = pa.array(map(redacted, suspects.to_pylist()), texts.type)
    return texts if masked.equals(suspects) else compute.coalesce(masked.take(compute.index_in(texts, suspects)), texts)


def _condition(own: RecordFiles, given: TemplateRunner | None, runner: TemplateRunner) -> TemplateRunner | None:
    if given and (source := given.outputs[0].parsed.source):  # only the job knows its own zone and variables
        given = condition_for(runner, source.text, has_untyped_columns=True)
    if (first := own.where) is None:
        return given
    if given:
        holds = build.compare("ne", first.tree, build.EMPTY)
        first = replace(first, tree=build.select(holds, given.outputs[0].parsed.tree, build.EMPTY))
    return TemplateRunner([Output(first, "none")], runner.engine)


def _sources(own: RecordFiles) -> Iterator[RecordSource]:
    layout = {}
    for name, (value, span) in own.layout.items():
        with blamed_on(span):
            layout[name] = formats.checked_layout(name, value)
    given = layout.pop("records_format", None)
    for file in find_files(own.paths):
        format = formats.of_records(file.path, given)
        yield RecordSource(file.path, format, **layout, folder_values=file.folder_values if file.is_listed else {})
