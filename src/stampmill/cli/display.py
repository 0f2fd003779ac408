"""Tables and styled lines for a person. Rich is given no markup, so a value is never read as a style."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from stampmill.cli.terminal import harmless, tell
from stampmill.engine import EngineName
from stampmill.io.formats import STANDARD_STREAM
from stampmill.io.write.destinations import InputFiles, destination
from stampmill.io.write.text_rows import cell_texts

Show = Callable[[IO[bytes], list[pa.RecordBatch]], None]
_MOST_ROWS = 1000
_WIDEST_NAME = 56  # one long name must not push every value off the screen


def print_to(file: IO[bytes], parts: Iterable[Text | Table]) -> None:
    """Nothing is wrapped or cut, so that a long path can be copied whole."""
    console = Console(force_terminal=file.isatty(), soft_wrap=True, width=sys.maxsize, height=1)
    with console.capture() as capture:
        for part in parts:
            console.print(part)
    file.write("\n".join(line.rstrip(" ") for line in capture.get().split("\n")).encode())


def show(parts: Iterable[Text]) -> None:
    with destination(STANDARD_STREAM, InputFiles([])) as file:
        print_to(file, parts)


def heading(name: str, style: str = "bold") -> Text:
    return Text(harmless(name).replace("\n", " "), style)


def _cell(cell: str | None) -> Text:
    return Text("null", "dim") if cell is None else Text(harmless(cell))


def pairs(values: Mapping[str, str | None]) -> Table:
    """A row for each name and its value."""
    grid = Table.grid(Column(max_width=_WIDEST_NAME, overflow="fold"), Column(no_wrap=True), padding=(0, 2))
    for name, value in values.items():
        grid.add_row(heading(name), _cell(value and value.rstrip("\n").expandtabs()))
    return grid


def table(
    file: IO[bytes], names: list[str], rows: Sequence[Sequence[str | None]], row_word: str = "row"
) -> Iterator[Text | Table]:
    """If rows are too wide for the terminal or have several lines, each column is shown on a line of its own."""
    grid = Table(*(Column(heading(name)) for name in names), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        grid.add_row(*map(_cell, row))
    is_flat = not any("\n" in cell or "\t" in cell for row in rows for cell in filter(None, row))
    if is_flat and (not file.isatty() or Console(width=sys.maxsize).measure(grid).maximum <= Console().width):
        yield grid
        return
    for number, row in enumerate(rows, 1):
        yield Text(f"── {row_word} {number} ".ljust(30, "─"), "dim")
        yield pairs(dict(zip(names, row, strict=True)))


def show_rows(engine: EngineName, file: IO[bytes], batches: list[pa.RecordBatch]) -> None:
    print_to(file, table(file, batches[0].schema.names, [row for each in batches for row in cell_texts(each, engine)]))


def show_first_rows(file: IO[bytes], batches: Iterator[pa.RecordBatch], lay_out: Show) -> bool:
    """Says whether those were all the rows."""
    first: list[pa.RecordBatch] = []
    count = 0
    for batch in batches:
        first.append(batch[: _MOST_ROWS - count])
        if (count := count + len(batch)) > _MOST_ROWS:
            break
    if count:
        lay_out(file, first)
    else:
        tell("There are no rows.")
    if count > _MOST_ROWS:
        tell(f"These are the first {_MOST_ROWS:,} rows. For all of them, use -o FILE, a pipe or --output-format.")
    return count <= _MOST_ROWS
