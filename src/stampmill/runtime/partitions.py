"""Divides records into partitions, which are the rows that a template gives the same text."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace

import pyarrow as pa
from pyarrow import compute

from stampmill import limits
from stampmill.errors import DataError, Error, LimitError, UsageError
from stampmill.records.encodings import decoded
from stampmill.records.inputs import Inputs
from stampmill.records.pairing import Batch
from stampmill.runtime.batches import Chunk, expand_batches
from stampmill.runtime.sorting import Sorter
from stampmill.runtime.tables import given_columns, sliced
from stampmill.runtime.template_runner import TemplateRunner

_ROWS_SAMPLED = 1 << 16
_PLACEHOLDERS_TRIED = 100


def partitions(runner: TemplateRunner, inputs: Inputs) -> Iterator[tuple[str | None, pa.Table]]:
    numbering, schema = Numbering(runner), None
    with closing(Sorter(runner.engine)) as sorter:
        for chunk in grouped_chunks(runner, inputs):
            rows = rows_of(chunk, inputs)
            schema = rows.schema if schema is None else schema
            if rows.schema != schema:
                cause = "a column appears, or changes its type or place, after the first batch of records"
                raise DataError(cause, hint="give a list of dicts, or records that have a schema")
            sorter.add(rows, numbering.numbers(chunk.arrays[0], chunk))
        for number, rows in sorter.groups():
            yield numbering.texts[number].as_py(), pa.Table.from_batches([rows])


def grouped_chunks(runner: TemplateRunner, inputs: Inputs) -> Iterator[Chunk]:
    """The chunks that have rows, with their texts dictionary-encoded."""
    if inputs.records is None and inputs.at is None:
        raise UsageError("there are no records to divide into partitions")
    return (chunk for chunk in runner.chunks(replace(inputs, dictionary=True)) if chunk.stop > chunk.start)


def rows_of(chunk: Chunk, inputs: Inputs) -> pa.RecordBatch:
    """Every column of the chunk's records, in a form that pyarrow can reorder."""
    named = given_columns(chunk, inputs)
    names = [name for name, _ in named]
    if not names:
        raise UsageError("the records have no columns to divide into partitions")
    if len(set(names)) < len(names):
        raise DataError("two columns have this name", column=max(names, key=names.count), hint="rename one of them")
    return pa.record_batch([decoded(column) for _, column in named], names=names)


class Numbering:
    """Numbers the partitions in the order of their first rows, up to the limit. `texts` has the text of each."""

    def __init__(self, runner: TemplateRunner) -> None:
        self.texts = pa.nulls(0, pa.string())
        self._runner = runner
        self._samples: deque[Batch] = deque()  # the latest rows that brought new partitions
        self._sampled_rows = 0

    def numbers(self, texts: pa.DictionaryArray, chunk: Chunk) -> pa.Int32Array:
        """The partition of each of `texts`, which came from `chunk`. The rows whose text is null are a partition."""
        distinct, indices = texts.dictionary, texts.indices
        if indices.null_count:
            distinct, indices = pa.concat_arrays([distinct, pa.nulls(1, pa.string())]), indices.fill_null(len(distinct))
        numbers = compute.index_in(distinct, self.texts)
        if numbers.null_count:
            self.texts = pa.concat_arrays([self.texts, distinct.filter(numbers.is_null())])
            self._sample(sliced(chunk.batch, chunk.start, chunk.stop))
            if len(self.texts) > limits.PARTITIONS:
                raise self._too_many()
            numbers = compute.index_in(distinct, self.texts)
        return numbers.take(indices)

    def _sample(self, batch: Batch) -> None:
        self._samples.append(batch)
        self._sampled_rows += batch.length
        while self._sampled_rows - self._samples[0].length >= _ROWS_SAMPLED:
            self._sampled_rows -= self._samples.popleft().length

    def _too_many(self) -> LimitError:
        cause = f"the records fall into more than the limit of {limits.PARTITIONS:,} partitions"
        hint = "take it out of the path, make it coarser, or write fewer records at a time"
        output, counts = self._runner.outputs[0], {}
        for placeholder in output.parsed.placeholders[:_PLACEHOLDERS_TRIED]:
            alone = output._replace(parsed=replace(output.parsed, tree=placeholder.text), escape="none")
            with suppress(Error):  # it may stand in a branch that these records cannot take
                runner = TemplateRunner([alone], self._runner.engine)
                chunks = expand_batches(runner, iter(self._samples), Inputs(threads=1, on_error="null"))
                texts = pa.chunked_array([chunk.arrays[0] for chunk in chunks])
                counts[placeholder.span] = compute.count_distinct(texts).as_py()
        if not counts:
            return LimitError(cause, hint="use fewer or coarser placeholders, or write fewer records at a time")
        span = max(counts, key=counts.__getitem__)
        name = "this placeholder" if span.is_near_a_secret else span.text
        return LimitError(
            f"{cause}: {name} has the most values, {counts[span]:,} in {self._sampled_rows:,} rows", span, hint=hint
        )
