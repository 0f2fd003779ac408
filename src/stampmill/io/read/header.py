"""Finds the header of a table that may have a title above it, by the columns that are needed."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stampmill.errors import DataError, warn
from stampmill.io.read.names import name_key

ROWS_SEARCHED = 50


class HeaderChoice(NamedTuple):
    """One way to read a table: a row that has some of the needed names, and the delimiter that splits it."""

    line: int
    delimiter: str | None
    names: list[str]
    absent: int  # how many of the needed names it lacks
    skipped: dict[int, int]  # for the line of each row above it, the number of filled cells
    fits: bool  # the next row has a cell for each name, and no more

    @property
    def full_line_above(self) -> int | None:
        """The first skipped row that is as full as this one, and so could be a header or a record."""
        filled = sum(map(bool, self.names))
        return next((line for line, count in self.skipped.items() if count >= filled), None)


def readings_of(
    rows: Iterable[tuple[int, str]],
    split: Callable[[str], list[str]],
    needed: Sequence[str],
    delimiter: str | None = None,
    *,
    is_first: bool = False,
) -> Iterator[HeaderChoice]:
    """`rows` are the line and the text of each row that is not blank. `is_first` looks only at the first."""
    keys = set(map(name_key, needed))
    head = list(islice(rows, 2 if is_first else ROWS_SEARCHED + 1))
    for index, (line, text) in enumerate(head[: 1 if is_first else ROWS_SEARCHED]):
        text_key = name_key.__wrapped__(text).replace('""', '"')
        if not any(key in text_key for key in keys):  # splitting every row would slow a folder of small files
            continue
        names = split(text)
        if (absent := len(keys - set(map(name_key, names)))) < len(keys):
            skipped = {number: sum(map(bool, split(above))) for number, above in head[:index]}
            fits = _fits(names, split(head[index + 1][1])) if index + 1 < len(head) else not skipped
            yield HeaderChoice(line, delimiter, names, absent, skipped, fits)


def _fits(names: list[str], cells: list[str]) -> bool:
    named = max(index for index, name in enumerate(names) if name) + 1
    return len(cells) == len(names) and not any(cells[named:])


def chosen_reading(readings: Iterable[HeaderChoice]) -> HeaderChoice | None:
    """Picks the one reading that has all the needed names.

    If none has them all, it picks the nearest, so that the error which follows names a column that is really absent.
    """
    ranked = sorted(readings, key=lambda reading: (reading.absent, reading.line))
    sound = [reading for reading in ranked if reading.full_line_above is None]
    whole = [reading for reading in sound if not reading.absent]
    if not whole and ranked and not ranked[0].absent:
        line, full_line = ranked[0].line, ranked[0].full_line_above
        raise DataError(
            f"line {line} has the columns that are needed, but line {full_line} above it has as many filled cells,"
            " so it may be a record and not the header",
            hint=f"if the header is on line {line}, give --skip-rows {line - 1}",
        )
    fitting = [reading for reading in whole if reading.fits]
    for other in fitting[1:]:
        if (other.line, other.names) != (fitting[0].line, fitting[0].names):
            raise _two_readings(fitting[0], other)
    return next(iter(fitting or sound), None)


def _two_readings(one: HeaderChoice, other: HeaderChoice) -> DataError:
    if one.line != other.line:
        cause = f"line {one.line} and line {other.line} could each be the header"
        return DataError(cause, hint=f"give --skip-rows {one.line - 1} or --skip-rows {other.line - 1}")
    cause = f"line {one.line} has the columns that are needed when split at {one.delimiter!r} or at {other.delimiter!r}"
    return DataError(cause, hint=f"give {delimiter_option(one.delimiter)} or {delimiter_option(other.delimiter)}")


def delimiter_option(delimiter: str | None) -> str:
    return "--delimiter " + ("tab" if delimiter == "\t" else shlex.quote(delimiter or ","))


def report_skipped(file: str, lines: Sequence[int], header_line: int) -> None:
    if lines:
        which = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
        warn(f"{file}: skipped {which}, above the header on line {header_line}")
