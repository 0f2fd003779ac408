from collections.abc import Sequence

from .registers import Kernel

class Method(Kernel):
    def __init__(self, out: int, args: Sequence[int], name: str) -> None: ...
