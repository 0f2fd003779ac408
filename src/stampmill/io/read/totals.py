"""Recognises the rows of a spreadsheet that are no records: totals, subtotals, and notes below the table."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from stampmill.errors import DataError

Cells = Sequence[str]
_WORD = r"(?:(?:grand|sub)[ -]?)?totals?|sum|(?:zwischen|gesamt)?summe|gesamt|(?:gesamt)?ergebnis|[合总小]计|[合小]計"
_LABEL = re.compile(_WORD, re.IGNORECASE)
_GROUPS_LABEL = re.compile(rf"(?:{_WORD})[ :].*|.* (?:{_WORD})", re.IGNORECASE)  # Excel writes "East Total"
_STEMS = tuple(stem.encode() for stem in ("total", "sum", "gesamt", "ergebnis", "计", "計"))
_AMOUNT = re.compile(r"[-+(]?[$€£¥]?\s?\d[\d.,'\s]*[$€£¥%)]?")
_SUBTOTALS_TRIED = 20
MOST_NOTES = 20
_HINT = "give --totals-row skip to leave such rows out, or --totals-row keep to read them as records"


def may_have_label(text: bytes, delimiter: str) -> bool:
    """Tells quickly whether the first filled cell of some line could be a label."""
    lowered, between = text.lower(), re.escape(delimiter.encode())
    if not (stems := [stem for stem in _STEMS if stem in lowered]):
        return False
    pattern = rb'[\r\n][ "%b]*+[^\r\n%b]*?(?:%b)' % (between, between, b"|".join(stems))
    return re.search(pattern, b"\n" + lowered) is not None


def _label(cells: Cells) -> str:
    """The first filled cell. A table of one column has no totals."""
    return next((cell.strip().rstrip(" :") for cell in cells if cell.strip()), "") if len(cells) > 1 else ""


def is_labelled_total(cells: Cells) -> bool:
    """Whether the row's first filled cell is a word such as `Total`."""
    return _LABEL.fullmatch(_label(cells)) is not None


def is_shaped_as_totals(cells: Cells) -> bool:
    """Whether the row has a label such as `Total` or `East Total`, and otherwise only numbers."""
    if not (is_labelled_total(cells) or _GROUPS_LABEL.fullmatch(_label(cells))):
        return False
    return all(_AMOUNT.fullmatch(cells[index].strip()) for index in _filled(cells)[1:])


def is_totals(cells: Cells, above: Sequence[Cells], *, is_whole: bool) -> bool:
    """Whether a last row is one of totals, and not a record that has such a name.

    `is_whole` says that `above` has all the records. Otherwise it is a sample of them.
    """
    if not is_shaped_as_totals(cells):
        return False
    if not is_labelled_total(cells):
        return is_whole and _sums_up(cells, above)
    readings = (_amounts(cells, above, point) for point in ".,")
    return _has_gap(cells, above) or any(_are_sums(list(amounts), is_whole=is_whole) for amounts in readings)


def first_subtotal(rows: Iterable[Cells]) -> int | None:
    """The index of the first row, other than the last, that sums up those since the previous row of its shape."""
    group: list[Cells] = []
    found, tried = None, 0
    for index, cells in enumerate(rows):
        if found is not None or tried == _SUBTOTALS_TRIED:
            return found
        if is_shaped_as_totals(cells):
            found, group, tried = index if _sums_up(cells, group) else None, [], tried + 1
        else:
            group.append(cells)
    return None


def totals_error(cells: Cells, *, is_last: bool) -> DataError:
    cause = "the last row seems to hold totals" if is_last else "the row seems to hold subtotals"
    return DataError(f"{cause}, not a record", value=cells[_filled(cells)[0]], hint=_HINT)


def count_notes(last_rows: Sequence[Cells], follows_blank: Sequence[bool]) -> int:
    """How many of these rows end the table as notes: each has one cell, and the first is words after a blank row."""
    count = next((count for count, cells in enumerate(reversed(last_rows)) if len(_filled(cells)) > 1), 0)
    while count and not follows_blank[-count]:
        count -= 1
    return count if count and re.search(r"\S \S|:$", "".join(last_rows[-count]).strip()) else 0


def notes_error(cells: Cells) -> DataError:
    return DataError("the row seems to be a note below the table, not a record", value="".join(cells), hint=_HINT)


def _filled(cells: Cells) -> list[int]:
    return [index for index, cell in enumerate(cells) if cell.strip()]


def _has_gap(cells: Cells, above: Sequence[Cells]) -> bool:
    record = next((row for row in reversed(above) if len(row) == len(cells)), ())
    return not set(_filled(record)) <= set(_filled(cells))


def _sums_up(cells: Cells, above: Sequence[Cells]) -> bool:
    """A record may be called `Total` or `Total Recall`, so this takes two signs out of three."""
    has_gap = _has_gap(cells, above)
    for point in ".,":
        telling = [each for each in _amounts(cells, above, point) if each.parts or each.total]
        are_all_sums = bool(telling) and all(each.is_sum for each in telling)
        if has_gap + are_all_sums + any(each.is_unlikely_sum for each in telling) >= 2:
            return True
    return False


class _Amount(NamedTuple):
    """A number in a row of totals, with the numbers above it that are not zero."""

    total: float
    parts: list[float]
    unit: float  # of its last digit

    @property
    def is_sum(self) -> bool:
        rounding = min(self.unit * (len(self.parts) + 1) / 2, abs(self.total) / 1000)
        return bool(self.parts) and math.isclose(self.total, math.fsum(self.parts), abs_tol=rounding)

    @property
    def is_unlikely_sum(self) -> bool:
        """A value that repeats, or the row numbers 1, 2, 3, may be a sum by chance."""
        return self.is_sum and len(self.parts) > 1 and self.parts != [1, 2]

    @property
    def has_both_signs(self) -> bool:
        return bool(self.parts) and min(self.parts) < 0 < max(self.parts)


def _amounts(totals: Cells, above: Sequence[Cells], point: str) -> Iterator[_Amount]:
    for index in _filled(totals)[1:]:
        total, cells = totals[index], (row[index] for row in above if len(row) == len(totals))
        with suppress(ValueError):
            parts = [_number(cell, point) for cell in cells if _AMOUNT.fullmatch(cell.strip())]
            decimals = sum(map(str.isdigit, total.partition(point)[2]))
            yield _Amount(_number(total, point), list(filter(None, parts)), 10.0**-decimals)


def _are_sums(amounts: list[_Amount], *, is_whole: bool) -> bool:
    if not is_whole:
        return any(map(_exceeds_a_record, amounts)) or (bool(amounts) and all(each.has_both_signs for each in amounts))
    telling = [each for each in amounts if each.parts or each.total]
    return bool(telling) and (all(each.is_sum for each in telling) or any(each.is_unlikely_sum for each in telling))


def _exceeds_a_record(amount: _Amount) -> bool:
    """Whether the number could be the sum of a column of which these parts are only some."""
    if amount.has_both_signs:
        return abs(amount.total) > max(map(abs, amount.parts))
    return len(amount.parts) > 1 and amount.total / math.fsum(amount.parts) >= 0.999


def _number(text: str, point: str) -> float:
    return float(re.sub(rf"[^\d{point}-]", "", text.replace("(", "-")).replace(point, "."))
