"""Expands rows that differ in their template: sorts a block by template, expands each group, and restores the order."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import pyarrow as pa
from pyarrow import compute

from stampmill import limits
from stampmill.batches import Chunk, chunks
from stampmill.compiler.binding import no_such_column
from stampmill.engine.columns import readable
from stampmill.errors import DataError, Error
from stampmill.expander import Expander
from stampmill.ops.values import Type
from stampmill.records.feed import Batch, Feed, too_many_rows
from stampmill.time.pieces import int64_array
from stampmill.time.zones import Zone

Compile = Callable[[str], Expander]

# Each template in a block costs a call, so larger blocks are faster.
_BLOCK_ROWS = 1 << 19
_BLOCK_BYTES = 32 << 20
_MOST_STRING_BYTES = (1 << 31) - 1


@dataclass(frozen=True)
class _OneBatch(Feed):
    """Its `records` are a Batch, which a feed has already paired with its instants."""

    def batches(self, zones: frozenset[Zone | None], most_rows: int | None) -> Iterator[Batch]:
        yield self.records


def chunks_by_template(
    compile: Compile, column: str, feed: Feed, zone: Zone | None, threads: int | None, *, is_held: bool
) -> Iterator[Chunk]:
    rows_before = 0
    for batches in _blocks(feed.batches(frozenset([zone]), limits.ROWS_IN_MEMORY if is_held else None)):
        block = _Block(batches, column)
        if is_held and rows_before + block.length > limits.ROWS_IN_MEMORY:
            raise too_many_rows()
        try:
            texts = block.expanded(compile, threads)
        except Error as error:
            raise error if error.row is None else error.but(row=rows_before + error.row) from None
        rows_before += block.length
        for batch in batches:
            start = 0
            for part in _as_strings(texts[: batch.length]):
                yield Chunk(batch, start, start + len(part), [part])
                start += len(part)
            texts = texts[batch.length :]


def _blocks(batches: Iterator[Batch]) -> Iterator[list[Batch]]:
    block: list[Batch] = []
    rows = size = 0
    try:
        for whole in batches:
            for start in range(0, whole.length or 1, _BLOCK_ROWS):
                batch = _sliced(whole, start, min(whole.length, start + _BLOCK_ROWS))
                assert batch.records is not None
                if block and (rows + batch.length > _BLOCK_ROWS or size > _BLOCK_BYTES or not _alike(block[0], batch)):
                    yield block
                    block, rows, size = [], 0, 0
                block.append(batch)
                rows, size = rows + batch.length, size + batch.records.nbytes
    except Error:  # the rows before it come first, and one of them may fail
        yield from [block] if block else []
        raise
    yield from [block] if block else []


def _alike(one: Batch, other: Batch) -> bool:
    assert one.records is not None
    assert other.records is not None
    return one.schema == other.schema and bool(one.records.schema.equals(other.records.schema))


def _sliced(batch: Batch, start: int, stop: int) -> Batch:
    assert batch.records is not None
    instants = batch.instants.slice(start, stop - start) if isinstance(batch.instants, pa.Array) else batch.instants
    return Batch(batch.schema, stop - start, batch.records.slice(start, stop - start), instants)


def _plain(values: pa.Array, name: str) -> pa.Array:
    """Text in the one form that can be joined and reordered at any size."""
    values = readable(values, name)
    if pa.types.is_dictionary(values.type):
        return values.dictionary.cast(pa.large_string()).take(values.indices)
    return values.cast(pa.large_string()) if values.type in (pa.string(), pa.string_view()) else values


def _as_strings(texts: pa.Array) -> Iterator[pa.Array]:
    if texts.nbytes > _MOST_STRING_BYTES:
        yield from _as_strings(texts[: len(texts) // 2])
        yield from _as_strings(texts[len(texts) // 2 :])
    else:  # a cast refuses a slice that lies past 2 GiB, however short it is
        yield (pa.concat_arrays([texts]) if texts.offset else texts).cast(pa.string())


class _Block:
    """Batches of one schema, sorted by template. Groups are in the order of their first rows."""

    def __init__(self, batches: list[Batch], column: str) -> None:
        self._batches, self._column, self._schema = batches, column, batches[0].schema
        self._names = [name for name, _ in self._schema.columns or ()]
        self.length = sum(batch.length for batch in batches)
        found = self._schema.find(column)
        if found is None:
            raise no_such_column(column, "the templates", self._schema)
        if found[1].type is not Type.TEXT:
            raise DataError(f"the column {column!r} must hold templates, as text")
        self._templates = self._joined(self._names.index(column)).dictionary_encode(null_encoding="encode")
        self._order = compute.sort_indices(self._templates.indices).view(pa.int64())

    def expanded(self, compile: Compile, threads: int | None) -> pa.Array:
        """Raises the error of the lowest bad row."""
        if not self.length:
            return pa.nulls(0, pa.large_string())
        sizes = compute.value_counts(self._templates.indices).field("counts").to_pylist()
        groups = list(pairwise(accumulate(sizes, initial=0)))
        expanders, failure = self._compiled(compile, groups)
        rows = self._sorted({position for e in expanders if e for position in e.prepared(self._schema).positions})
        parts = []
        for expander, (start, stop) in zip(expanders, groups, strict=False):
            if failure and self._row(start) > (failure.row or 0):
                break
            if expander is None:
                parts.append(pa.nulls(stop - start, pa.string()))
                continue
            try:
                parts += [chunk.arrays[0] for chunk in chunks(expander, _OneBatch(_sliced(rows, start, stop)), threads)]
            except Error as error:
                if error.row is None:
                    raise
                if failure is None or self._row(start + error.row - 1) < (failure.row or 0):
                    failure = error.but(row=self._row(start + error.row - 1))
        if failure:
            raise failure
        texts = pa.chunked_array(parts, pa.string()).cast(pa.large_string()).combine_chunks()
        return texts.take(compute.inverse_permutation(self._order))

    def _compiled(self, compile: Compile, groups: list[tuple[int, int]]) -> tuple[list[Expander | None], Error | None]:
        """Up to the first template that is wrong, and its error."""
        expanders: list[Expander | None] = []
        for text, (start, _) in zip(self._templates.dictionary.to_pylist(), groups, strict=True):
            try:
                expander = None if text is None else compile(text)
                if expander:
                    expander.prepared(self._schema)
            except Error as error:
                return expanders, error.but(row=self._row(start), column=self._column)
            expanders.append(expander)
        return expanders, None

    def _row(self, sorted_position: int) -> int:
        return int(self._order[sorted_position].as_py()) + 1

    def _joined(self, position: int) -> pa.Array:
        columns = [batch.records.column(position) for batch in self._batches if batch.records is not None]
        return pa.concat_arrays([_plain(column, self._names[position]) for column in columns])

    def _sorted(self, positions: set[int]) -> Batch:
        """Columns that no template reads are left null."""
        unread = pa.nulls(self.length)
        columns = [self._joined(p).take(self._order) if p in positions else unread for p in range(len(self._names))]
        return Batch(self._schema, self.length, pa.record_batch(columns, names=self._names), self._sorted_instants())

    def _sorted_instants(self) -> pa.Array | int | None:
        given = [batch.instants for batch in self._batches]
        if not any(isinstance(instants, pa.Array) for instants in given) and len(set(given)) == 1:
            return given[0]
        parts = [
            pa.repeat(int64_array(array("q", [batch.instants]))[0], batch.length)
            if isinstance(batch.instants, int)
            else _plain(batch.instants, "at")
            for batch in self._batches
        ]
        return pa.concat_arrays(parts).take(self._order)
