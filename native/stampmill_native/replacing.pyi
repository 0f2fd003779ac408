from collections.abc import Sequence

from .registers import Kernel

class Replace(Kernel):
    def __init__(self, out: int, args: Sequence[int], limit: int) -> None: ...
