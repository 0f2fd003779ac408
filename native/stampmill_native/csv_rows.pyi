from collections.abc import Callable, Iterable
from typing import Any

def plain_lines(text: bytes, delimiter: int, names: list[bytes]) -> int: ...
def plain_columns(
    text: bytes, delimiter: int, names: list[bytes], width: int, columns: Iterable[int], allocate: Callable[[int], Any]
) -> tuple[int, bool, list[tuple[int, list[Any]]]] | None: ...
