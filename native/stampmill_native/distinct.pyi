from collections.abc import Callable
from typing import Any

def find_repeats(
    texts: list[Any], times: Any | None, least: int, cycle: int, seed: int, allocate: Callable[[int], Any]
) -> tuple[int, int, Any, Any]: ...
