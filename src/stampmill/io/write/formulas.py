"""Refuses a record's text that a spreadsheet would run when it opens a CSV file."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import pyarrow as pa

from stampmill.arrow_compat import is_json
from stampmill.compiler.tree import Node, postorder
from stampmill.errors import DataError
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import Type
from stampmill.records.columns import kind_of, readable
from stampmill.records.encodings import decoded

_FORMULA_START = r"^(?:[\t\r]|\s*[-+=@])"
_HARMLESS = r"^ *[-+](?:[0-9.,]+(?:[eE][-+]?[0-9]+)?%?)? *$"  # a number, or a sign alone
_HINT = "write JSON Lines or Parquet, or give --escape none if no spreadsheet will open the file"


def may_start_with_a_record(text: Node) -> bool:
    """Whether a template's first character can be a record's. A formula that its author starts is the author's."""
    while text.op in (Op.GUARDED, Op.TRUSTED):
        text = text.args[0]
    for part in text.parts:
        if part.op in (Op.FORMAT, Op.NUMBER) or (part.is_const and str(part.value or "").strip()):
            return False
        if any(node.op.has(Trait.READS_RECORD) for node in postorder([part])):
            return True
    return False


def formula_cells(batch: pa.RecordBatch, own: Collection[str], hint: str = _HINT) -> Iterator[tuple[int, DataError]]:
    """The index of each row that has a formula outside the columns `own`, in order, with its error."""
    from pyarrow import compute

    names = [name for name in batch.schema.names if name not in own]  # these too come from a file of records
    for name in compute.filter(titles := pa.array(names, pa.string()), _are_formulas(titles)).to_pylist():
        raise DataError("a spreadsheet would run this column's name as a formula", column=name, hint=hint)
    found = [
        (index, name)
        for _, name, texts in _text_columns(batch, own)
        for index in compute.indices_nonzero(_are_formulas(texts)).to_pylist()
    ]
    for index, name in sorted(found):
        value = batch.column(name)[index].as_py()
        yield index, DataError("a spreadsheet would run this cell as a formula", column=name, value=value, hint=hint)


def with_formulas_as_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Puts an apostrophe before each formula, for a file that must take every row."""
    for place, name, texts in _text_columns(batch):
        batch = batch.set_column(place, name, _disarmed(texts))
    return batch.rename_columns(_disarmed(pa.array(batch.schema.names, pa.string())).to_pylist())


def _disarmed(texts: pa.Array) -> pa.Array:
    from pyarrow import compute

    return compute.if_else(_are_formulas(texts), compute.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _text_columns(batch: pa.RecordBatch, own: Collection[str] = ()) -> Iterator[tuple[int, str, pa.Array]]:
    for place, field in enumerate(batch.schema):
        if field.name not in own and (kind_of(field.type).type is Type.TEXT or is_json(field.type)):
            yield place, field.name, decoded(readable(batch.column(place), field.name))


def _are_formulas(texts: pa.Array) -> pa.BooleanArray:
    from pyarrow import compute

    suspects = compute.match_substring_regex(texts, _FORMULA_START)
    return (
        compute.and_not(suspects, compute.match_substring_regex(texts, _HARMLESS)) if suspects.true_count else suspects
    )
