"""Takes the records of a write in: finds each row's folder, and refuses or rejects the rows that cannot be written."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
from pyarrow import compute

from stampmill.errors import DataError, Error
from stampmill.io.lake.column_types import ColumnTypes, spells
from stampmill.io.lake.encoding import LakeFormat
from stampmill.io.lake.layout import Layout
from stampmill.io.write import formulas, writers
from stampmill.io.write.rejects import Rejects, null_result
from stampmill.records.inputs import Inputs
from stampmill.records.json_fields import is_field
from stampmill.records.marked_texts import NUMBERS, marked_kind
from stampmill.runtime.batches import Chunk
from stampmill.runtime.partitions import Numbering, rows_of
from stampmill.runtime.tables import without_rows
from stampmill.runtime.template_runner import TemplateRunner

Faults = Iterator[tuple[int, Error]]  # each with its row's index in the chunk
_REJECTS_HINT = "give rejects (--rejects FILE) to set such rows aside"


class Intake:
    """`folders` has the folder of each partition by its number, or None if its rows are all rejected."""

    def __init__(
        self, runner: TemplateRunner, layout: Layout, format: LakeFormat, types: ColumnTypes, rejects: Rejects | None
    ) -> None:
        self.folders: list[str | None] = []
        self._runner, self._layout, self._format, self._types, self._rejects = runner, layout, format, types, rejects
        self._numbering = Numbering(runner)
        self._bad_paths: dict[int, Error] = {}
        self._names: list[str] | None = None
        self._schema: pa.Schema | None = None
        self._in_folders: list[str] = []
        self._rows_before = 0

    def take(self, chunk: Chunk, inputs: Inputs) -> tuple[pa.RecordBatch, pa.Int32Array]:
        """The rows to write, without the columns that their folders spell out, and the partition of each."""
        whole, texts = self._whole_rows(chunk, inputs), chunk.arrays[0]
        rows, misfits = self._types.with_named(whole.drop_columns(self._in_folders))
        rows = self._with_first_types(rows)
        errors = self._noted(chain(self._without_paths(chunk), misfits, self._formulas(rows)))
        if errors:  # a partition must not come to be for a row that is not written
            texts = without_rows(texts.dictionary_decode(), errors).dictionary_encode()
        numbers = self._numbering.numbers(texts, chunk)
        self._find_folders()
        if self._bad_paths and len(
            bad := compute.indices_nonzero(compute.is_in(numbers, pa.array([*self._bad_paths])))
        ):
            places = without_rows(pa.arange(0, len(whole)), errors).take(bad).to_pylist()
            causes = map(self._bad_paths.__getitem__, numbers.take(bad).to_pylist())
            errors |= self._noted(zip(places, causes, strict=True))
            numbers = without_rows(numbers, bad.to_pylist())
        if errors and self._rejects:
            self._rejects.add(whole, errors)
            rows = without_rows(rows, errors)
        self._types.note(rows)
        self._rows_before += len(whole)
        return rows, numbers

    def _noted(self, faults: Faults) -> dict[int, Error]:
        """The first error of each row. With no file of rejects, raises the first of all."""
        errors: dict[int, Error] = {}
        for index, error in faults:
            errors.setdefault(index, error.but(row=self._rows_before + index + 1))
            if self._rejects is None:
                raise errors[index].but(hint=error.hint or _REJECTS_HINT)
        return errors

    def _whole_rows(self, chunk: Chunk, inputs: Inputs) -> pa.RecordBatch:
        """All files have the columns of the first rows."""
        rows = rows_of(chunk, inputs)
        if self._names is None:
            self._begin(rows)
        elif odd := set(rows.schema.names).symmetric_difference(self._names):
            hint = "give every file or batch of records the same columns"
            raise DataError("only some of the records have this column", column=min(odd), hint=hint)
        # Python's integers among floats come as text, so that a template shows each as it is.
        for field in chunk.batch.records.schema if chunk.batch.records and self._format != "csv" else ():
            index = rows.schema.get_field_index(field.name)
            if marked_kind(field.type) == NUMBERS and spells(rows.column(index), pa.float64()):
                rows = rows.set_column(index, field.name, rows.column(index).cast(pa.float64()))
        return writers.with_json_types(rows.select(self._names))

    def _begin(self, rows: pa.RecordBatch) -> None:
        self._names = names = rows.schema.names
        self._types.find_columns(names)
        if self._format == "parquet":
            self._types.find_floats_in({field.name for field in rows.schema if is_field(field.type)})
        self._in_folders = list(filter(self._layout.is_spelt_out, names))
        refuse_no_columns(len(names) - len(self._in_folders))
        if self._rejects:
            self._rejects.describe(writers.with_json_types(rows).schema)

    def _with_first_types(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        self._schema = self._schema or rows.schema
        try:
            return writers.with_types_of(self._schema, rows, self._runner.engine)
        except DataError as error:
            raise error.but(hint="name one type for the column in types (--types)") from None

    def _without_paths(self, chunk: Chunk) -> Faults:
        texts = chunk.arrays[0]
        for index in compute.indices_nonzero(texts.is_null()).to_pylist() if texts.null_count else ():
            if chunk.failures and chunk.failures.mask[index].as_py():
                yield index, chunk.failures.error_at(index)
            else:
                yield index, null_result(chunk, index, self._runner.columns, "folder")

    def _formulas(self, rows: pa.RecordBatch) -> Faults:
        output = self._runner.outputs[0]
        if self._format == "csv" and output.escape != "none":
            hint = "write Parquet or JSON Lines, or name the column in trusted (--trusted) if no spreadsheet opens it"
            if not self._rows_before:
                formulas.check_names([name for name in rows.schema.names if name not in output.parsed.trusted], hint)
            yield from formulas.formula_cells(rows, output.parsed.trusted, hint)

    def _find_folders(self) -> None:
        for text in self._numbering.texts[len(self.folders) :].to_pylist():
            try:
                self.folders.append(self._layout.folder_of(text))
            except Error as error:
                self._bad_paths[len(self.folders)] = error
                self.folders.append(None)


def refuse_no_columns(count: int) -> None:
    if not count:
        hint = "write one of the folders without its name=, or add a column"
        raise DataError("the folders hold every column, so the files would have none", hint=hint)
