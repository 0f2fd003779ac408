from collections.abc import Sequence

from .registers import Kernel

class Pad(Kernel):
    def __init__(self, out: int, args: Sequence[int], fill: str, align: str, limit: int) -> None: ...
