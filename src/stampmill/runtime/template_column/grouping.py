"""Expands rows that differ in their template: sorts a block by shape, expands each group, and restores the order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, chain

import pyarrow as pa
from pyarrow import compute

from stampmill import limits
from stampmill.arrow_compat import arange, int64_array, large_strings
from stampmill.compiler.binding import no_such_column
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import TEXT, Schema
from stampmill.errors import DataError, Error
from stampmill.ops.values import Type
from stampmill.records.columns import STRINGS, readable
from stampmill.records.inputs import Inputs
from stampmill.records.pairing import Batch, paired, too_many_rows
from stampmill.runtime.batches import Chunk, Failures, expand_batches
from stampmill.runtime.tables import MOST_STRING_BYTES, sliced
from stampmill.runtime.template_column.shapes import Shaped, Shapes, literal_column
from stampmill.runtime.template_runner import TemplateRunner
from stampmill.time.zones import Zone

# Each template in a block costs a look-up, and each shape a call, so larger blocks are faster.
_BLOCK_ROWS = 1 << 19
_BLOCK_BYTES = 32 << 20


def chunks_by_template(
    shapes_for: Callable[[Schema], Shapes],
    column: str,
    inputs: Inputs,
    zone: Zone | None,
    *,
    is_held: bool,
) -> Iterator[Chunk]:
    rows_before = 0
    for batches in _blocks(paired(inputs, frozenset([zone]), limits.ROWS_IN_MEMORY if is_held else None)):
        block = _Block(batches, column)
        if is_held and rows_before + block.length > limits.ROWS_IN_MEMORY:
            raise too_many_rows()
        try:
            shapes = shapes_for(batches[0].schema)
            texts, failed = block.expanded(shapes, Inputs(threads=inputs.threads, on_error=inputs.on_error))
        except Error as error:
            raise error if error.row is None else error.but(row=rows_before + error.row) from None
        done = 0
        for batch in batches:
            start = 0
            for part in _as_strings(texts[done : done + batch.length]):
                error_at = partial(_error_at, block, shapes, rows_before, done)
                failures = None if failed is None else Failures(failed[done : done + len(part)], error_at)
                arrays = [part.dictionary_encode() if inputs.dictionary else part]
                yield Chunk(batch, start, start + len(part), arrays, failures)
                start, done = start + len(part), done + len(part)
        rows_before += block.length


def _error_at(block: _Block, shapes: Shapes, rows_before: int, start: int, index: int) -> Error:
    return block.failure(shapes, start + index).but(row=rows_before + start + index + 1)


def with_outputs_of(runner: TemplateRunner, chunks: Iterator[Chunk], inputs: Inputs) -> Iterator[Chunk]:
    """Adds to each row the texts that `runner` gives it."""
    rows_before = 0
    for chunk in chunks:
        try:
            parts = list(expand_batches(runner, iter([sliced(chunk.batch, chunk.start, chunk.stop)]), inputs))
        except Error as error:
            raise error if error.row is None else error.but(row=rows_before + error.row) from None
        for part in parts:
            arrays = [chunk.arrays[0][part.start : part.stop], *part.arrays]
            yield part._replace(arrays=arrays, failures=_either(chunk.failures, part))
        rows_before += chunk.stop - chunk.start


def _either(whole: Failures | None, part: Chunk) -> Failures | None:
    """The rows of `part` that failed in it, or in the chunk that it is a part of."""
    if whole is None:
        return part.failures
    own, mask = part.failures, whole.mask[part.start : part.stop]
    return Failures(
        compute.or_(mask, own.mask) if own else mask,
        lambda index: own.error_at(index) if own and not mask[index].as_py() else whole.error_at(part.start + index),
    )


def _blocks(batches: Iterator[Batch]) -> Iterator[list[Batch]]:
    block: list[Batch] = []
    rows = size = 0
    try:
        for whole in batches:
            width = _row_bytes(whole)
            step = max(1, min(_BLOCK_ROWS, _BLOCK_BYTES // width))
            for start in range(0, whole.length or 1, step):
                batch = sliced(whole, start, min(whole.length, start + step))
                if block and (
                    rows + batch.length > _BLOCK_ROWS or size + width > _BLOCK_BYTES or not _alike(block[0], batch)
                ):
                    yield block
                    block, rows, size = [], 0, 0
                block.append(batch)
                rows, size = rows + batch.length, size + batch.length * width
    except Error:  # the rows before it come first, and one of them may fail
        yield from [block] if block else []
        raise
    yield from [block] if block else []


def _row_bytes(batch: Batch) -> int:
    """About how wide a row is once its dictionaries are decoded, as each may stand for a long template."""
    assert batch.records is not None
    try:
        width: int = batch.records.nbytes // (batch.length or 1) + 1
    except pa.ArrowTypeError:  # pyarrow 18 cannot measure a slice of views
        width = batch.records.get_total_buffer_size() // (batch.length or 1) + 1
    for column in batch.records.columns:
        if pa.types.is_dictionary(column.type) and column.type.value_type in STRINGS:
            lengths = compute.binary_length(column.dictionary.cast(pa.large_string()))
            width += int(compute.mean(lengths.take(column.indices)).as_py() or 0)
    return width


def _alike(one: Batch, other: Batch) -> bool:
    assert one.records is not None
    assert other.records is not None
    return one.schema == other.schema and bool(one.records.schema.equals(other.records.schema))


def _plain(values: pa.Array, name: str) -> pa.Array:
    """Text in the one form that can be joined and reordered at any size."""
    values = readable(values, name)
    if pa.types.is_dictionary(values.type):
        return values.dictionary.cast(pa.large_string()).take(values.indices)
    return values.cast(pa.large_string()) if values.type in STRINGS else values


def _as_strings(texts: pa.Array) -> Iterator[pa.Array]:
    if texts.nbytes > MOST_STRING_BYTES:
        yield from _as_strings(texts[: len(texts) // 2])
        yield from _as_strings(texts[len(texts) // 2 :])
    else:  # a cast refuses a slice that lies past 2 GiB, however short it is
        yield (pa.concat_arrays([texts]) if texts.offset else texts).cast(pa.string())


class _Block:
    """Batches of one schema. Templates, and so shapes, are numbered in the order of their first rows."""

    def __init__(self, batches: list[Batch], column: str) -> None:
        self._batches, self._column, self._schema = batches, column, batches[0].schema
        self._names = [name for name, _ in self._schema.columns or ()]
        self._columns: dict[int, pa.Array] = {}
        self.length = sum(batch.length for batch in batches)
        found = self._schema.find(column)
        if found is None:
            raise no_such_column(column, "the templates", self._schema)
        if found[1].type is not Type.TEXT:
            raise DataError(f"the column {column!r} must hold templates, as text")
        self._templates = self._joined(self._names.index(column)).dictionary_encode(null_encoding="encode")
        self._instants = self._joined_instants()

    def expanded(self, shapes: Shapes, options: Inputs) -> tuple[pa.Array, pa.Array | None]:
        """Gives the texts and, if any row failed, which did. Under `raise`, raises the error of the lowest bad row."""
        compiled, wrong = self._compiled(shapes, stops=options.on_error == "raise")
        is_wrong = compute.is_in(self._templates.indices.cast(pa.int64()), int64_array(wrong)) if wrong else None
        stops_early = is_wrong is not None and options.on_error == "raise"
        first_bad = compute.indices_nonzero(is_wrong)[0].as_py() if stops_early else self.length
        numbers: dict[Parsed | None, int] = {}
        shape_of = int64_array(numbers.setdefault(one and one.shape, len(numbers)) for one in compiled)
        widths = {one.shape: len(one.literals) for one in compiled if one}
        literals = large_strings(chain.from_iterable(one.literals for one in compiled if one))
        first_literal = int64_array(accumulate((len(one.literals) if one else 0 for one in compiled), initial=0))

        templates = self._templates.indices[:first_bad]
        row_shapes = shape_of.take(templates)
        order = compute.sort_indices(row_shapes).view(pa.int64())
        first_literals = first_literal.take(templates.take(order))
        parts, start = [], 0
        failed_rows = [] if is_wrong is None else [compute.indices_nonzero(is_wrong).view(pa.int64())]
        for shape, size in zip(numbers, compute.value_counts(row_shapes).field("counts").to_pylist(), strict=True):
            rows, firsts = order.slice(start, size), first_literals.slice(start, size)
            start += size
            if shape is None:
                parts.append(pa.nulls(size, pa.string()))
                continue
            texts = [literals[number:].take(firsts) for number in range(widths[shape])]
            try:
                for chunk in self._run(shapes.shared(shape), rows, texts, options):
                    parts += chunk.arrays
                    if chunk.failures:
                        failed_rows.append(rows[chunk.start : chunk.stop].filter(chunk.failures.mask))
            except Error as error:
                if error.row is None:
                    raise
                first_bad = min(first_bad, rows[error.row - 1].as_py())
        if first_bad < self.length:
            raise self.failure(shapes, first_bad)
        joined = pa.chunked_array(parts, pa.string()).cast(pa.large_string()).combine_chunks()
        failed = compute.is_in(arange(0, self.length), pa.concat_arrays(failed_rows)) if failed_rows else None
        inverse = getattr(compute, "inverse_permutation", compute.sort_indices)  # pyarrow 18 has only the slower
        return joined.take(inverse(order)), failed

    def _compiled(self, shapes: Shapes, *, stops: bool) -> tuple[list[Shaped | None], list[int]]:
        """The templates, and the numbers of those that are wrong. If it `stops`, the first wrong one is the last."""
        compiled: list[Shaped | None] = []
        wrong = []
        for text in self._templates.dictionary.to_pylist():
            try:
                compiled.append(None if text is None else shapes.shaped(text))
            except Error:
                wrong.append(len(compiled))
                if stops:
                    break
                compiled.append(None)
        return compiled, wrong

    def _run(self, runner: TemplateRunner, rows: pa.Array, literals: list[pa.Array], options: Inputs) -> list[Chunk]:
        named = [(literal_column(number), TEXT) for number in range(len(literals))]
        schema = self._schema._replace(columns=(*(self._schema.columns or ()), *named))
        used, unread = set(runner.prepared(schema).positions), pa.nulls(len(rows))
        columns = [self._joined(place).take(rows) if place in used else unread for place in range(len(self._names))]
        records = pa.record_batch([*columns, *literals], names=[name for name, _ in schema.columns or ()])
        instants = self._instants.take(rows) if isinstance(self._instants, pa.Array) else self._instants
        batch = Batch(schema, len(rows), records, instants)
        return list(expand_batches(runner, iter([batch]), options))

    def failure(self, shapes: Shapes, row: int) -> Error:
        text = self._templates[row].as_py()
        try:
            self._run(shapes.alone(text), int64_array([row]), [], Inputs(threads=1))
        except Error as error:
            return error.but(row=row + 1, column=self._column if error.row is None else error.column)
        raise AssertionError(f"only its shape fails, and not the template {text!r}")

    def _joined(self, place: int) -> pa.Array:
        if place not in self._columns:
            columns = [batch.records.column(place) for batch in self._batches if batch.records is not None]
            self._columns[place] = pa.concat_arrays([_plain(column, self._names[place]) for column in columns])
        return self._columns[place]

    def _joined_instants(self) -> pa.Array | int | None:
        given = [batch.instants for batch in self._batches]
        if not any(isinstance(instants, pa.Array) for instants in given) and len(set(given)) == 1:
            return given[0]
        return pa.concat_arrays(
            [
                pa.repeat(int64_array([batch.instants])[0], batch.length)
                if isinstance(batch.instants, int)
                else _plain(batch.instants, "at")
                for batch in self._batches
            ]
        )
