from collections.abc import Sequence

from .registers import Kernel

class Number(Kernel):
    def __init__(self, out: int, args: Sequence[int], width: int) -> None: ...

class SpacedNumber(Kernel):
    def __init__(self, out: int, args: Sequence[int], width: int) -> None: ...
