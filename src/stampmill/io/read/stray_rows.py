"""The rules for the rows of a CSV file or a sheet that are no records: totals, notes and repeated headers.

A row is judged by its own cells, so neither its place nor the file's size matters. Its label is its first filled cell.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import pyarrow as pa

from stampmill.compiler.diagnostics import counted
from stampmill.errors import DataError, warn
from stampmill.io.read.reader import Fault, RecordSource

_SPACES = " \t\r\n"
_TOTALS = r"(?i)(?:^|[\s\x{a0}])(?:(?:sub-?|grand-?)?total|sum)s?[\s\x{a0}]*:?$"
_NUMBER = r"^[-+\x{2212}(]?[$€£¥]?\s?-?[.,]?\d[\d.,'\x{2019}\s\x{a0}\x{202f}]*(?:[eE][-+]?\d+)?[$€£¥%]?\)?$"
_BYTE_ORDER_MARK = "\ufeff"
_TOTALS_HINT = "give --totals-row skip to leave such rows out, or --totals-row keep to read them as records"
_HEADER_HINT = "give the files one by one, or --keep-repeated-header to read the row as a record"
_OF_TOTALS, _OF_HEADERS = "totals", "a repeat of the header"


class Sifted(NamedTuple):
    is_record: pa.BooleanArray
    left_out: dict[str, pa.BooleanArray]  # the rows of each kind that is reported


class StrayRows:
    """`names` has one for each column, even if it is empty."""

    def __init__(self, source: RecordSource, names: Sequence[str]) -> None:
        self._source = source
        self.names = [name.strip(_SPACES) for name in names]
        self._has_one_column = sum(map(bool, self.names)) == 1
        # In a list of one column, nothing tells totals or a note from a record.
        self.seeks_totals = source.totals_row != "keep" and not self._has_one_column
        self._left_out: dict[str, tuple[int, int]] = {}  # for each kind, its first line and its count

    def suspects(self, labels: pa.Array) -> pa.BooleanArray:
        """The rows that could be totals or a header."""
        from pyarrow import compute

        labels = compute.ascii_trim(labels, _SPACES)
        signs = compute.is_in(labels, pa.array(self.names)), compute.starts_with(labels, _BYTE_ORDER_MARK)
        return reduce(compute.or_, signs, compute.match_substring_regex(labels, _TOTALS)).fill_null(False)

    def sift(self, columns: Sequence[pa.Array]) -> Sifted:
        """Takes all the columns, as text. A row that cannot be settled raises a `Fault` with its index."""
        from pyarrow import compute

        labels = _filled(columns[0])
        for column in columns[1:]:
            labels = compute.coalesce(labels, _filled(column)) if labels.null_count else labels
        # In a file of one column, a blank line is how an empty cell is written.
        is_record = labels.is_valid() if len(columns) > 1 else pa.repeat(True, len(labels))
        left_out = {}
        if (is_suspect := self.suspects(labels)).true_count:
            cells, labels = [_filled(column.filter(is_suspect)) for column in columns], labels.filter(is_suspect)

            def among_all(mask: pa.BooleanArray) -> pa.BooleanArray:
                return compute.replace_with_mask(is_suspect, is_suspect, mask)

            if not self._source.keeps_repeated_header:
                left_out[_OF_HEADERS] = self._settled_headers(*map(among_all, self._headers(cells)))
            if self.seeks_totals:
                left_out[_OF_TOTALS] = among_all(is_totals := _are_totals(cells, labels))
                if is_totals.true_count and self._source.totals_row is None:
                    label = labels.filter(is_totals).view(pa.binary())[0].as_py().decode(errors="replace")
                    error = DataError("the row seems to hold totals, not a record", value=label, hint=_TOTALS_HINT)
                    raise Fault(error, first_of(left_out[_OF_TOTALS]))
        return Sifted(reduce(compute.and_not, left_out.values(), is_record), left_out)

    def _headers(self, cells: list[pa.Array]) -> tuple[pa.BooleanArray, pa.BooleanArray]:
        """The rows that copy the header, and those that have its names in any order."""
        from pyarrow import compute

        first = compute.replace_substring_regex(cells[0], f'^{_BYTE_ORDER_MARK}(?:"(.*)"$)?', r"\1")
        cells = [column.fill_null("") for column in (first, *cells[1:])]
        is_copy = reduce(compute.and_, map(compute.equal, cells, self.names))
        # The hashes of a row's cells add up to those of the names in whatever order they stand.
        names, hashes = pa.array(self.names), [hash(name) >> 16 for name in self.names]
        sums = reduce(compute.add, (pa.array(hashes).take(compute.index_in(column, names)) for column in cells))
        return is_copy, compute.equal(sums, sum(hashes)).fill_null(False)

    def _settled_headers(self, is_copy: pa.BooleanArray, has_names: pa.BooleanArray) -> pa.BooleanArray:
        from pyarrow import compute

        if self._has_one_column:
            refused, cause = has_names, "the row has the column's name, so it may be a record or a repeated header"
        else:
            refused = compute.and_not(has_names, is_copy)
            cause = "the row repeats the header in another order, so the columns below it differ"
        if refused.true_count:
            raise Fault(DataError(cause, hint=_HEADER_HINT), first_of(refused))
        return is_copy

    def settle_notes(self, first: str, line: int, count: int) -> None:
        """Takes the last rows of the table, if they have one cell each and lie below a blank row."""
        if self._source.totals_row is None:
            error = DataError("the row seems to be a note below the table, not a record", value=first)
            raise error.but(hint=_TOTALS_HINT, file=self._source.at_line(line))
        self._left_out["notes"] = line, count

    def count(self, left_out: dict[str, pa.BooleanArray], line_of: Callable[[int], int]) -> None:
        for kind, rows in left_out.items():
            if rows.true_count:
                line, count = self._left_out.get(kind) or (line_of(first_of(rows)), 0)
                self._left_out[kind] = line, count + rows.true_count

    def report(self) -> None:
        for kind, (line, count) in self._left_out.items():
            more = f" and {counted(count - 1, 'later line')}" if count > 1 else ""
            warn(f"{self._source.name}: skipped {kind} on line {line}{more}")


def first_of(mask: pa.BooleanArray) -> int:
    return int(mask.index(True).as_py())


def _filled(cells: pa.Array) -> pa.Array:
    """The cells without the spaces around them, and null where nothing else is left."""
    from pyarrow import compute

    trimmed = compute.ascii_trim(cells, _SPACES)
    return compute.if_else(compute.equal(trimmed, ""), None, trimmed)


def _are_totals(cells: list[pa.Array], labels: pa.Array) -> pa.BooleanArray:
    """The label is no number, so it must be the one filled cell that is none."""
    from pyarrow import compute

    are_words = (compute.invert(compute.match_substring_regex(column, _NUMBER)).fill_null(False) for column in cells)
    word_count = reduce(compute.add, (each.cast(pa.int32()) for each in are_words))
    return compute.and_(compute.match_substring_regex(labels, _TOTALS), compute.equal(word_count, 1))
