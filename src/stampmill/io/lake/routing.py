"""Finds the folder of each row of a write, and refuses or rejects the rows that cannot be written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import pyarrow as pa
from pyarrow import compute

from stampmill.errors import DataError, Error, warn
from stampmill.io.formats import HIVE_NULL
from stampmill.io.lake.columns import Columns
from stampmill.io.lake.layout import PLACEHOLDER, Layout
from stampmill.io.write import formulas
from stampmill.io.write.rejects import Faults, Rejects, failed_rows, null_rows
from stampmill.records.columns import readable
from stampmill.records.inputs import Inputs
from stampmill.records.marks import marked_kind
from stampmill.runtime.batches import Chunk, expand_batches
from stampmill.runtime.partitions import Numbering, grouped_chunks
from stampmill.runtime.tables import sliced, without_rows
from stampmill.runtime.template_runner import TemplateRunner

_FOLDERS_SAMPLED = 8
_LOSES_ZEROS = r"-?(?:0\d+(?:\.\d+)?|\d+\.\d+0)"


def routed_chunks(runner: TemplateRunner, layout: Layout, inputs: Inputs) -> Iterator[Chunk]:
    """Only a chunk that has a null path is expanded again with Hive's null folders, so other data pays nothing."""
    [output], for_nulls = runner.outputs, None
    for chunk in grouped_chunks(runner, replace(inputs, on_error="null")):
        if not (layout.spelt and chunk.arrays[0].null_count):
            yield chunk
            continue
        if for_nulls is None:
            parsed = replace(output.parsed, tree=layout.with_null_folders(output.parsed.tree))
            for_nulls = TemplateRunner([output._replace(parsed=parsed)], runner.engine)
        rows = iter([sliced(chunk.batch, chunk.start, chunk.stop)])
        yield from expand_batches(for_nulls, rows, Inputs(threads=1, dictionary=True, on_error="null"))


class Router:
    """`folders` has the folder of each partition, by its number."""

    def __init__(
        self, runner: TemplateRunner, layout: Layout, columns: Columns, rejects: Rejects, is_csv: bool
    ) -> None:
        self.folders: list[str] = []
        self._found: dict[str, str] = {}  # the folder of each good text
        self._runner, self._layout, self._columns, self._rejects = runner, layout, columns, rejects
        self._is_csv, self._numbering = is_csv, Numbering(runner)

    def some_folders(self, chunk: Chunk) -> list[str]:
        """A few of the chunk's partitions, or else the outline of one."""
        folders = []
        for text in chunk.arrays[0].dictionary[:_FOLDERS_SAMPLED].drop_null().to_pylist():
            with suppress(Error):
                folders.append(self._layout.folder_of(text))
        return folders or [self._layout.outline.replace(PLACEHOLDER, "-")]

    def route(self, chunk: Chunk, whole: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.Int32Array]:
        """The rows to write, without the columns that their folders spell out, and the partition of each."""
        texts, spelt = chunk.arrays[0], list(filter(self._layout.is_spelt_out, whole.schema.names))
        given = whole if self._is_csv else _with_marks(whole, chunk)
        rows, misfits = self._columns.fitted(given, self._columns.renamed(spelt))
        pathless = chain(failed_rows(chunk), null_rows(chunk, self._runner.columns, "folder"))
        faults = chain(pathless, _false_nulls(texts, whole, spelt), self._bad_paths(texts), misfits)
        if bad := self._rejects.sift(whole, chain(faults, self._formulas(rows))):  # these get no partition
            texts, rows = without_rows(texts.dictionary_decode(), bad).dictionary_encode(), without_rows(rows, bad)
        numbers = self._numbering.numbers(texts, chunk)
        self.folders += [self._found[text] for text in self._numbering.texts[len(self.folders) :].to_pylist()]
        return rows, numbers

    def _bad_paths(self, texts: pa.DictionaryArray) -> Faults:
        errors: dict[str, Error] = {}
        is_known = compute.is_in(texts.dictionary, self._numbering.texts)
        for text in texts.dictionary.filter(compute.invert(is_known)).drop_null().to_pylist():
            try:
                self._found[text] = self._layout.folder_of(text)
            except Error as error:
                errors[text] = error
        for index in compute.indices_nonzero(compute.is_in(texts, pa.array([*errors]))).to_pylist() if errors else ():
            yield index, errors[texts[index].as_py()]

    def _formulas(self, rows: pa.RecordBatch) -> Faults:
        [output] = self._runner.outputs
        if self._is_csv and output.escape != "none":
            hint = "write Parquet or JSON Lines, or name the column in trusted (--trusted) if no spreadsheet opens it"
            yield from formulas.formula_cells(rows, output.parsed.trusted, hint)

    def warn_of_names(self) -> None:
        if folder := next((folder for folder in self.folders if ":" in folder), None):
            warn(f"Spark cannot match a pattern against the folder {folder}, which has a ':'; write '-' in its place")
        for name in sorted(self._layout.spelt):
            pattern = f"/(?P<folder>\\Q{name}\\E={_LOSES_ZEROS})(?:/|$)"
            for found in compute.extract_regex(self._numbering.texts, pattern).drop_null()[:1].to_pylist():
                cause = f"Spark, Polars and pyarrow take the folder {found['folder']} for a number, and drop its zeros"
                warn(f"{cause}; tell them its type, or give the folder another name, so that the files keep the column")


def _with_marks(rows: pa.RecordBatch, chunk: Chunk) -> pa.RecordBatch:
    """Python's values of several types come as text, with a mark that says what they were."""
    for field in (records := chunk.batch.records or rows).schema:
        if marked_kind(field.type) and field.name not in chunk.batch.schema.fields:
            column = records.column(field.name)[chunk.start : chunk.stop]
            rows = rows.set_column(rows.schema.get_field_index(field.name), field.name, column)
    return rows


def _false_nulls(texts: pa.DictionaryArray, rows: pa.RecordBatch, spelt: Iterable[str]) -> Faults:
    for name in spelt if compute.match_substring(texts.dictionary, HIVE_NULL).true_count else ():
        found = compute.equal(readable(rows.column(name), name).cast(pa.large_string()), HIVE_NULL)
        for index in compute.indices_nonzero(found).to_pylist():
            yield index, DataError("readers would take this text for a null", column=name, value=HIVE_NULL)
