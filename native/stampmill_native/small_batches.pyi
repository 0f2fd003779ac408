from collections.abc import Callable
from typing import Any

from .machine import Machine

class Route:
    def __init__(
        self, machine: Machine, inputs: list[tuple[int, Callable[[Any], Any] | None]], chunk_bytes: int
    ) -> None: ...
    def texts(self, column_at: Callable[[int], Any], rows: int) -> Any: ...

class SmallBatches:
    def __init__(self, find_route: Callable[..., Route | None]) -> None: ...
    def expand(self, records: Any, at: Any, at_format: Any, at_unit: Any, tz_column: Any, threads: Any) -> Any: ...
