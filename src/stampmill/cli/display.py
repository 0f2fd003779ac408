"""Rows on a terminal: lines, a table, and progress. Only here is rich loaded, and it is given no markup."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING

import pyarrow as pa

from stampmill.cli.terminal import harmless, tell
from stampmill.engine import EngineName
from stampmill.io.write.text_rows import cell_texts

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.text import Text

TABLE_ROWS = 1000
_QUIET_SECONDS = 0.5  # quick work shows no progress
_REDRAW_SECONDS = 0.1
_NULL = "null"
_GAP = 2
_WIDEST_MARGIN = 56  # one long name must not push every value off the screen


class Harmless:
    """A terminal as a file that takes whole lines."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, lines: bytes) -> None:
        self._file.write(harmless(str(lines, "utf-8")).encode())


class Screen:
    """Lays texts out for a terminal, or for a file that a person will read."""

    def __init__(self, file: IO[bytes]) -> None:
        from rich.console import Console

        self._file = file
        self._console = Console(force_terminal=file.isatty(), soft_wrap=True)

    def write(self, lines: Iterable[Text]) -> None:
        with self._console.capture() as capture:
            for line in lines:
                self._console.print(line)
        self._file.write(capture.get().encode())

    def title(self, text: str) -> Text:
        return _name(text, "bold underline")

    def blank_line(self) -> list[Text]:
        return [_name("")]

    def pairs(self, values: Mapping[str, str | None]) -> Iterator[Text]:
        """A line for each name and its value."""
        return _one_below_another(list(map(_name, values)), list(map(_cell, values.values())))

    def table(self, names: list[str], rows: Sequence[Sequence[str | None]], row_word: str = "row") -> Iterator[Text]:
        """If rows are too wide for the terminal or have several lines, each column is shown on a line of its own."""
        header, body = list(map(_name, names)), [list(map(_cell, row)) for row in rows]
        widths = [max(cell.cell_len for cell in column) for column in zip(header, *body, strict=True)]
        is_flat = not any("\n" in cell.plain or "\t" in cell.plain for row in body for cell in row)
        fits = not self._file.isatty() or sum(widths) + _GAP * (len(widths) - 1) <= self._console.width
        return _side_by_side(header, body, widths) if is_flat and fits else _stacked(header, body, row_word)


def show_table(file: IO[bytes], batches: Iterator[pa.RecordBatch], engine: EngineName) -> bool:
    """Shows the first rows, and says whether that was all of them."""
    names: list[str] = []
    rows: list[tuple[str | None, ...]] = []
    for batch in batches:
        names = batch.schema.names
        rows += cell_texts(batch[: TABLE_ROWS + 1 - len(rows)], engine)
        if len(rows) > TABLE_ROWS:
            break
    if not rows:
        tell("There are no rows.")
        return True
    screen = Screen(file)
    screen.write(screen.table(names, rows[:TABLE_ROWS]))
    if len(rows) > TABLE_ROWS:
        tell_of_more_rows()
    return len(rows) <= TABLE_ROWS


def tell_of_more_rows() -> None:
    tell(f"These are the first {TABLE_ROWS:,} rows. For all of them, use -o FILE, a pipe or --output-format.")


def _name(name: str, style: str = "bold") -> Text:
    from rich.text import Text

    return Text(harmless(name).replace("\n", " "), style)


def _cell(cell: str | None) -> Text:
    from rich.text import Text

    return Text(_NULL, "dim") if cell is None else Text(harmless(cell))


def _side_by_side(header: list[Text], body: list[list[Text]], widths: list[int]) -> Iterator[Text]:
    from rich.text import Text

    for row in [header, [Text("─" * width, "dim") for width in widths], *body]:
        padded = (cell + " " * (width + _GAP - cell.cell_len) for cell, width in zip(row[:-1], widths, strict=False))
        yield Text.assemble(*padded, row[-1])


def _stacked(header: list[Text], body: list[list[Text]], row_word: str) -> Iterator[Text]:
    from rich.text import Text

    for number, row in enumerate(body, 1):
        rule = Text(f"── {row_word} {number} ".ljust(_margin(header) + 20, "─"), "dim")
        yield Text("\n").join([rule, *_one_below_another(header, row)])


def _margin(names: list[Text]) -> int:
    return min(max(name.cell_len for name in names), _WIDEST_MARGIN) + _GAP


def _one_below_another(names: list[Text], cells: list[Text]) -> Iterator[Text]:
    from rich.text import Text

    margin = _margin(names)
    for name, cell in zip(names, cells, strict=True):
        indented = cell.plain.rstrip("\n").replace("\n", "\n" + " " * margin)
        yield Text.assemble(name, " " * max(margin - name.cell_len, _GAP), Text(indented, cell.style))


def with_progress(
    batches: Iterator[pa.RecordBatch], share_done: Callable[[int], float | None]
) -> Generator[pa.RecordBatch]:
    """Passes the batches on. `share_done` is given the number of rows so far."""
    started = time.monotonic()
    due, rows, progress = started + _QUIET_SECONDS, 0, None
    try:
        for batch in batches:
            yield batch
            rows += batch.num_rows
            if (now := time.monotonic()) >= due:
                due, progress, share = now + _REDRAW_SECONDS, progress or _progress(), share_done(rows)
                figures = f"{rows:,} rows, {rows / (now - started):,.0f} a second"
                total = None if share is None else 1
                progress.update(progress.task_ids[0], description=figures, completed=share, total=total, refresh=True)
    finally:
        if progress:
            progress.stop()


def _progress() -> Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}"),
        console=Console(file=sys.stderr),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
