from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from .frames import Plan

class Machine:
    def __init__(self, plan: Plan, missing: object, text_limit: int) -> None: ...
    def run(
        self, inputs: Sequence[object], start: int, stop: int, allocate: Callable[[int], Any], chunk_bytes: int
    ) -> tuple[int, list[tuple[int, int, Any, Any, Any]] | None]: ...
    def render(self, values: Iterable[object]) -> list[str | None] | None: ...
    def render_record(
        self, names: tuple[str | None, ...], record: dict[str, Any] | None, at: datetime
    ) -> list[str | None] | None: ...
