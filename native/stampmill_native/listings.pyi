from collections.abc import Callable
from typing import Any

def cut_paths(
    data: bytes,
    fields: int,
    date_field: int,
    gap: int,
    has_modes: bool,
    read_other: Callable[[bytes, int], bytes],
    allocate: Callable[[int], Any],
) -> tuple[int, int, Any, Any]: ...

class PathSet:
    def __init__(
        self, arrays: list[Any], unfinished_ends: tuple[bytes, ...], allocate: Callable[[int], Any]
    ) -> None: ...
    def look_up(self, array: Any) -> None: ...
    def flags(self) -> Any: ...
