"""Reads JSON Lines, and a JSON array of objects by turning it into them.

Most dialects see every value as text, and a number as it was typed. A first pass finds the fields. It ends as soon as
it has seen all that are wanted, which is in the first block of most files, unless their types matter too.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, TypeVar

import pyarrow as pa

from stampmill import limits
from stampmill.errors import DataError
from stampmill.io.read.json_objects import Decoded, Scanned, parse_block
from stampmill.io.read.reader import Block, FileReader, RecordSource
from stampmill.io.read.text_blocks import BLOCK_BYTES, chunks_of, whole_rows
from stampmill.ops.values import Type
from stampmill.records.arrow import no_rows
from stampmill.records.marks import field_type

Parsed = TypeVar("Parsed", bound=Scanned | Decoded)
_AS_LINES = bytes.maketrans(b"\r\n\0", b"  \n")  # a zero, which JSON cannot hold, ends each item


class Reader(FileReader):
    def _open(self) -> None:
        wanted = self._wanted
        types: dict[str, set[Type]] = {}
        # A pipe cannot be read twice, so what the first pass takes from one is put aside.
        aside = None if self._file.seekable() else self._scratch_file()
        start = 0 if aside else self._stream.tell()
        texts, has_rows = self._from_the_top(), False
        needs_types = wanted.is_all or wanted.kept or wanted.reads_types
        for objects in self._parsed(_copied(texts, aside) if aside else texts, parse_block, {}):
            has_rows = has_rows or bool(objects.rows)
            for name, found in objects.types().items():
                types.setdefault(name, set()).update(found)
            if not needs_types and types.keys() >= {*wanted.required, *wanted.optional}:
                break
        if aside:
            aside.seek(0)
            self._texts: Iterator[bytes] = chain(iter(lambda: b"".join(aside.readlines(BLOCK_BYTES)), b""), texts)
        else:
            self._stream.seek(start)
            self._texts = self._from_the_top()
        # The types that each field has in the file. They are left out where nothing depends on them.
        self._types = {
            name: found if wanted.is_all or wanted.reads_types or wanted.is_kept(name) else set()
            for name, found in (types if has_rows else {name: set() for name in wanted.required}).items()
        }
        self.header = no_rows(pa.schema([(name, self._type_of(name)) for name in self._types]))

    def _type_of(self, name: str, holds: Type = Type.TEXT) -> pa.DataType:
        types = self._types[name]
        return field_type(holds, is_mixed=True) if len(types) > 1 else field_type(next(iter(types), Type.TEXT))

    def _from_the_top(self) -> Iterator[bytes]:
        chunks = chunks_of(self._stream, self.source.encoding, self.source.skip_rows)
        if not (first := next(chunks)).lstrip().startswith(b"["):
            return whole_rows(chain([first], chunks))
        self.source = replace(self.source, unit="item")
        return _items_as_lines(chain([first.lstrip()[1:]], chunks))

    def blocks(self) -> Iterator[Block]:
        wanted = self._wanted
        names = self.header.select(wanted.positions_in(self.header.schema.names)).schema.names
        # Some dialects write each type in its own way, so a batch ends where a field that they read changes its type.
        is_mixed = {name: len(self._types[name]) > 1 for name in names}
        changing = [name for name in names if is_mixed[name] and wanted.reads(name)]
        if not (changing and (wanted.is_open or wanted.reads_types)):
            for objects in self._parsed(self._texts, parse_block, is_mixed):
                columns = {name: objects.column(name) for name in names}
                yield Block(self._batch(columns, objects.rows, {}), objects.lines)
            return
        for decoded in self._parsed(self._texts, Decoded, is_mixed):
            columns, start = {name: decoded.column(name) for name in names}, 0
            types = ({name: decoded.type_at(row, name) for name in changing} for row in range(decoded.rows))
            for holds, run in groupby(types):
                rows = len(list(run))
                batch = self._batch({name: column.slice(start, rows) for name, column in columns.items()}, rows, holds)
                yield Block(batch, partial(list, decoded.lines()[start : start + rows]))
                start += rows

    def _batch(self, columns: dict[str, pa.Array], rows: int, holds: dict[str, Type]) -> pa.RecordBatch:
        typed = {name: column.view(self._type_of(name, holds.get(name, Type.TEXT))) for name, column in columns.items()}
        return pa.record_batch(typed) if typed else pa.record_batch({"": pa.nulls(rows)}).select([])

    def _parsed(
        self,
        texts: Iterable[bytes],
        parse: Callable[[bytes, RecordSource, int, dict[str, bool]], Parsed],
        wanted: dict[str, bool],
    ) -> Iterator[Parsed]:
        lines_before = self.source.skip_rows or 0 if self.source.unit == "line" else 0
        for text in texts:
            objects = parse(text, self.source, lines_before, wanted)
            lines_before = objects.last_line
            yield objects


def _copied(texts: Iterator[bytes], copy: IO[bytes]) -> Iterator[bytes]:
    for text in texts:
        copy.write(text)
        yield text


def _items_as_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Takes what follows an array's `[`. It only finds where each object ends, and leaves the rest to the parser."""
    an_object = rb"(?!)"
    for _ in range(limits.NESTING + 1):
        an_object = rb'\{[^{}"]*+(?:(?:"[^"\\\r\n]*+(?:\\[^\r\n][^"\\\r\n]*+)*+"|%b)[^{}"]*+)*+\}' % an_object
    item = re.compile(rb"\s*+(%b)\s*+(?:,|(?=\]))|(.+)" % an_object, re.DOTALL)
    rest, count = b"", 0
    for chunk in chunks:
        found = item.findall(rest + chunk)
        rest = found.pop()[1] if found and found[-1][1] else b""
        count += len(found)
        yield b"\0".join([*map(itemgetter(0), found), b""]).translate(_AS_LINES)
        if len(rest) > limits.EXPANSION_BYTES:
            break
    if rest.strip() != b"]":
        hint = f"an object may have {limits.EXPANSION_BYTES >> 20} MiB and {limits.NESTING} levels at most"
        cause = f"after {count:,} of its objects, the JSON array has neither another whole object nor only its end"
        raise DataError(cause, value=rest.strip()[:40].decode(errors="replace"), hint=hint)
