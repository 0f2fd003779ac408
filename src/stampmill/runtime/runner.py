"""What stands behind a template, a job and a template column: it turns inputs into each shape of result."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from stampmill.compiler.schema import Path
from stampmill.engine import EngineName
from stampmill.records.inputs import Inputs, Keep

if TYPE_CHECKING:
    import pyarrow as pa

    from stampmill.runtime.batches import Chunk

TEXT_COLUMN = "text"  # the column of a template that has no name


@dataclass(frozen=True)
class ColumnUse:
    """The columns of the records that can affect a result. A reader may leave all others out."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # read if they are there
    defined: tuple[str, ...] = ()  # names that have a value already, so that such a column is an error
    is_open: bool = False  # what is read depends on which columns there are, so any may matter
    reads_types: bool = False  # the number 7 and the text "7" may give different results
    # Each column or field in use, and whether some record must have it.
    paths: tuple[tuple[Path, bool], ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def union(cls, uses: Iterable[ColumnUse]) -> ColumnUse:
        uses = list(uses)
        return cls(
            tuple(dict.fromkeys(name for use in uses for name in use.required)),
            tuple(dict.fromkeys(name for use in uses for name in use.optional)),
            tuple(dict.fromkeys(name for use in uses for name in use.defined)),
            any(use.is_open for use in uses),
            any(use.reads_types for use in uses),
            tuple(dict.fromkeys(path for use in uses for path in use.paths)),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.required, *self.optional, *self.defined)


class Runner(ABC):
    """A subclass gives the expansions chunk by chunk. pyarrow is loaded only when they are asked for."""

    engine: EngineName
    names: list[str]  # of each template's result
    outputs: tuple[Any, ...] = ()  # the templates that are known before any record is
    files: tuple[str, ...] = ()  # those that they were read from

    @property
    @abstractmethod
    def columns(self) -> ColumnUse: ...

    @abstractmethod
    def chunks(self, inputs: Inputs, *, is_held: bool = False) -> Iterator[Chunk]:
        """`is_held` says that the caller keeps them all, so that the limit on rows in memory applies."""

    def texts(self, inputs: Inputs) -> pa.ChunkedArray:
        """The first template's text for every row."""
        import pyarrow as pa

        chunks = [*self.stream_texts(inputs, is_held=True)]
        if not inputs.dictionary:
            return pa.chunked_array(chunks, pa.string())
        from stampmill.runtime.tables import text_type, with_one_dictionary

        return with_one_dictionary(pa.chunked_array(chunks, text_type(inputs)))

    def stream_texts(self, inputs: Inputs, *, is_held: bool = False) -> Iterator[pa.Array]:
        return (chunk.arrays[0] for chunk in self.chunks(self._narrowed(inputs), is_held=is_held) if chunk.stop)

    def _narrowed(self, inputs: Inputs, kept: Iterable[str] = ()) -> Inputs:
        """Tells the readers of dicts which keys they need not convert."""
        # A record batch needs no converting, and a stream of small ones would feel the cost of this copy.
        if inputs.records is None or hasattr(inputs.records, "__arrow_c_array__") or self.columns.is_open:
            return inputs
        inputs = inputs.reading([*self.columns.paths, *(((name,), False) for name in kept)])
        return replace(inputs, columns_in_use=frozenset(str(name).casefold() for name in (*self.columns.names, *kept)))

    def batches(self, inputs: Inputs, keep: Keep = (), *, is_held: bool = False) -> Iterator[pa.RecordBatch]:
        """`at` under a schedule, the columns to keep, and a column for each template. There is at least one batch."""
        from stampmill.records.arrow import as_taken
        from stampmill.runtime.tables import assembled

        if keep != "all":
            keep = [keep] if isinstance(keep, str) else list(keep)
            inputs = self._narrowed(inputs, keep)
        records = inputs.records
        # Dicts that are taken all at once give each kept column one type.
        if is_held and keep and isinstance(records, Iterator) and not hasattr(records, "__arrow_c_stream__"):
            inputs = replace(inputs, records=list(map(as_taken, records)))
        return assembled(self.chunks(inputs, is_held=is_held), self.names, inputs, keep)

    def table(self, inputs: Inputs, keep: Keep = ()) -> pa.Table:
        from stampmill.runtime.tables import as_table, with_one_dictionary

        table = as_table(self.batches(inputs, keep, is_held=True))
        for name in self.names if inputs.dictionary else ():
            table = table.set_column(table.schema.get_field_index(name), name, with_one_dictionary(table[name]))
        return table
