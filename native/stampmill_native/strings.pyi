from collections.abc import Sequence

from .registers import Kernel

class Strip(Kernel):
    def __init__(self, out: int, args: Sequence[int], sides: str) -> None: ...

class Split(Kernel):
    def __init__(self, out: int, args: Sequence[int], splitting: str) -> None: ...

class HasAffix(Kernel):
    def __init__(self, out: int, args: Sequence[int], at_end: bool) -> None: ...

class TextOrder(Kernel): ...
