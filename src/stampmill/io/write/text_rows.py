"""Turns batches into the lines of CSV, TSV or JSON Lines. A line is itself a template, which the engine expands."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyarrow import types

from stampmill.compiler import build
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node
from stampmill.engine import EngineName
from stampmill.io.formats import DELIMITERS
from stampmill.ops.text import Constraint, Escapes
from stampmill.ops.values import Type
from stampmill.records.columns import kind_of, readable
from stampmill.records.encodings import is_encoded
from stampmill.records.inputs import Inputs
from stampmill.runtime.template_runner import Output, TemplateRunner

_CSV_ESCAPES = Escapes.of("csv", {'"': '""'})
_JSON_ESCAPES = Escapes.of("json", {c: json.dumps(c)[1:-1] for c in ['"', "\\", *map(chr, range(0x20))]})
_LINE_BREAKS_AS_SPACES = Escapes.of("one line", {"\n": " ", "\r": " "})
_NOT_FINITE = Constraint(frozenset("n"))  # inf and nan


def expanded(
    trees: Sequence[Node], batches: Iterable[pa.RecordBatch], engine: EngineName, threads: int | None
) -> Iterator[list[pa.Array]]:
    return expanded_by(runner_of(trees, engine), batches, threads)


def runner_of(trees: Sequence[Node], engine: EngineName) -> TemplateRunner:
    return TemplateRunner([Output(Parsed(tree, "loader", None), "none") for tree in trees], engine)


def expanded_by(
    runner: TemplateRunner, batches: Iterable[pa.RecordBatch], threads: int | None
) -> Iterator[list[pa.Array]]:
    return (chunk.arrays for chunk in runner.chunks(Inputs(map(_printable_batch, batches), threads=threads)))


def cell_texts(batch: pa.RecordBatch, engine: EngineName) -> Iterator[tuple[str | None, ...]]:
    """Each row's cells as a CSV file has them, without its quotes."""
    for arrays in expanded([build.column(name) for name in batch.schema.names], [batch], engine, 1):
        yield from zip(*(array.to_pylist() for array in arrays), strict=True)


def lines_of(format: str, schema: pa.Schema) -> tuple[bytes, Node]:
    """The header of a file of CSV, TSV or JSON Lines, and the template of its other lines."""
    if format == "jsonl":
        return b"", json_line(schema)
    header = _delimited([build.const(name) for name in schema.names], DELIMITERS[format])
    return str(header.value).encode(), _delimited([build.column(name) for name in schema.names], DELIMITERS[format])


def _delimited(values: Sequence[Node], delimiter: str) -> Node:
    # Empty text is quoted to tell it from a null, and so is a lone null, or its row would be a blank line.
    unquoted = Constraint(frozenset('"\r\n' + delimiter), empty=True)
    null = build.const('""' if len(values) == 1 else "")
    parts: list[Node | str] = []
    for value in values:
        quoted = build.concat(['"', build.escape(value, _CSV_ESCAPES), '"'])
        parts += [delimiter, _unless_null(value, build.select(build.passes(value, unquoted), value, quoted), null)]
    return build.concat([*parts[1:], "\n"])


def json_line(schema: pa.Schema) -> Node:
    parts: list[Node | str] = []
    for field in schema:
        text = _unless_null(build.column(field.name), _json_value(field.name, field.type), build.const("null"))
        parts += [",", json.dumps(field.name, ensure_ascii=False), ":", text]
    return build.concat(["{", *parts[1:], "}\n"])


def json_texts(column: pa.Array, name: str, engine: EngineName) -> pa.Array:
    parts = expanded([_json_value(name, column.type)], [pa.record_batch({name: column})], engine, 1)
    return pa.concat_arrays([texts for [texts] in parts])


def _json_value(name: str, type: pa.DataType) -> Node:
    value, kind = build.column(name), kind_of(type).type
    quoted = build.concat(['"', build.escape(value, _JSON_ESCAPES), '"'])
    if kind is Type.OBJECT:
        return build.escape(value, _LINE_BREAKS_AS_SPACES)
    if kind is Type.DOUBLE:
        return build.select(build.passes(value, _NOT_FINITE), value, quoted)
    return value if is_number(type) or kind is Type.BOOL else quoted


def is_number(type: pa.DataType) -> bool:
    type = type.value_type if is_encoded(type) else type
    return bool(kind_of(type).type in (Type.INT, Type.DOUBLE) or types.is_decimal(type) or types.is_uint64(type))


def _unless_null(value: Node, text: Node, null: Node) -> Node:
    return build.select(build.is_null(value, cells_too=True), null, text)


def _printable_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Moves zoned times to UTC, and turns floats into text, which the engine would do slowly."""
    return pa.record_batch(list(map(_printable, batch.columns, batch.schema.names)), names=batch.schema.names)


def _printable(column: pa.Array, name: str) -> pa.Array:
    kind = kind_of(column.type)
    if kind.type is Type.DOUBLE:
        from pyarrow import compute

        numbers = readable(column, name)
        return compute.if_else(compute.is_nan(numbers), None, numbers).cast(pa.string())
    if kind.type is not Type.INSTANT or kind.is_date:
        return column
    column = readable(column, name)
    return column.view(pa.timestamp(column.type.unit, "UTC" if column.type.tz else None))


def text_bytes(texts: pa.Array) -> pa.Buffer:
    """All the texts of an array with no nulls, end to end, with no copy."""
    if not len(texts):
        return pa.py_buffer(b"")
    _, offsets, data = texts.buffers()
    ends = memoryview(offsets).cast("B")[: 4 * (texts.offset + len(texts) + 1)].cast("i")
    return data[ends[texts.offset] : ends[-1]]
