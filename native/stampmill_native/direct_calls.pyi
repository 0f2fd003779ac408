from collections.abc import Callable
from typing import Any

class DirectCalls:
    def __init__(
        self, find_route: Callable[..., object], find_wanted: Callable[..., object], chunk_bytes: int, most_rows: int
    ) -> None: ...
    def expand(self, records: Any, at: Any, at_format: Any, at_unit: Any, tz_column: Any, threads: Any) -> Any: ...
