"""The steps of the preprocessor, as CMDTRACE reports them, with passwords masked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stampmill.dialects.goldengate.syntax import MacroCall
from stampmill.redaction import MASK, without_passwords

_STEPS_KEPT = 500
_TEXT_KEPT = 400
_TEXT_SHOWN = 160
_ARGUMENTS_SHOWN = 20


class _Entry(NamedTuple):
    depth: int
    heading: str
    values: list[tuple[str, str]]


class Trace:
    def __init__(self, readable: Callable[[str], str], show_secrets: bool) -> None:
        self._show_marks = readable
        self._show_secrets = show_secrets
        self._steps: list[_Entry] = []
        self._left_out = 0

    def __len__(self) -> int:
        return len(self._steps)

    def add(self, depth: int, heading: Callable[[], str]) -> _Entry | None:
        """Adds a step. `heading` is called only if the step is kept, since counting lines takes time."""
        if len(self._steps) >= _STEPS_KEPT:
            self._left_out += 1
            return None
        self._steps.append(_Entry(depth, heading(), []))
        return self._steps[-1]

    def complete(self, step: _Entry | None, call: MacroCall, arguments: Sequence[str], result: str) -> None:
        if step:
            named = zip(call.macro.parameter_names[:_ARGUMENTS_SHOWN], arguments, strict=False)
            step.values.extend((f"{name} =", self._short(value)) for name, value in named)
            step.values.append(("gives", self._short(result)))

    def mask_from(self, first: int) -> None:
        """Hides all values of the steps of a call that handled a password."""
        for step in () if self._show_secrets else self._steps[first:]:
            step.values[:] = [(label, MASK) for label, _ in step.values]

    def _short(self, text: str) -> str:
        start = self._show_marks(text[:_TEXT_KEPT])
        line = " ".join((start if self._show_secrets else without_passwords(start)).split())
        return line[:_TEXT_SHOWN] + "..." * (len(line) > _TEXT_SHOWN or len(text) > _TEXT_KEPT)

    @property
    def lines(self) -> tuple[str, ...]:
        lines = []
        for depth, heading, values in self._steps:
            lines.append("  " * depth + heading)
            lines += [f"{'  ' * depth}  {label} {value}".rstrip() for label, value in values]
        return (*lines, f"... and {self._left_out:,} more steps") if self._left_out else tuple(lines)
