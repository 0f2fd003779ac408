"""Runs a Program: natively, or in the pure-Python reference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from stampmill.errors import UsageError, suggest, warn
from stampmill.records import extension

if TYPE_CHECKING:
    import pyarrow as pa

    from stampmill.compiler.program import Program

_REINSTALL = "for the native one, reinstall it where there is a C compiler"
EngineName = Literal["auto", "native", "python"]
NAMES: tuple[EngineName, ...] = get_args(EngineName)
CHUNK_BYTES = 16 << 20  # a run stops once it has written this much, which bounds a stream's memory
Shortcut = Callable[[Any, datetime], list[str | None] | None]


class Executor(Protocol):
    """One Program on one engine. It serves many threads."""

    def run(self, inputs: Sequence[Any], start: int, stop: int) -> tuple[int, list[pa.Array] | None]:
        """Expands rows from `start`, until `stop` or CHUNK_BYTES. An input is an Arrow array, or an int for all rows.

        Gives the row that it stopped at and an array for each output; or the first row that fails, and None.
        """

    def render(self, values: Sequence[Any]) -> list[str | None] | None:
        """Expands one row of Python values. Gives None if it fails."""

    def shortcut(self, names: tuple[str | None, ...]) -> Shortcut | None:
        """A quicker `render`, if there is one, that takes each input from a record by name, or for None from `at`."""


def chosen(engine: EngineName) -> EngineName:
    if engine not in NAMES:
        raise UsageError(f"unknown engine {engine!r}", hint=suggest(str(engine), NAMES, "use auto, native or python"))
    if engine == "native" and not extension.has_extension():
        raise UsageError("the native engine is not installed", hint=_REINSTALL)
    if engine != "auto":
        return engine
    if extension.has_extension():
        return "native"
    # pip hides what a build prints, so this is where most users learn of it.
    warn(f"stampmill runs on its slow pure-Python engine: {_REINSTALL}", RuntimeWarning)
    return "python"


def executor(engine: EngineName, program: Program) -> Executor:
    made: Executor = import_module(f"{__name__}.{engine}").executor(program)
    return made
