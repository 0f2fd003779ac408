from collections.abc import Sequence

from .registers import Kernel

class Lookup(Kernel):
    def __init__(self, out: int, args: Sequence[int], keys: Sequence[str | int | None]) -> None: ...

class Pick(Kernel):
    def __init__(self, out: int, args: Sequence[int], values: Sequence[str | float]) -> None: ...

class Bisect(Kernel):
    def __init__(self, out: int, args: Sequence[int], bounds: Sequence[int]) -> None: ...
