from collections.abc import Sequence

from .registers import Kernel

class Emit(Kernel):
    def __init__(
        self, out: int, parts: Sequence[bytes | int | tuple[int, int]], checked: Sequence[int], limit: int
    ) -> None: ...
