from collections.abc import Sequence

from .registers import Kernel

class Passes(Kernel):
    def __init__(self, out: int, args: Sequence[int], rule: object) -> None: ...

class Escape(Kernel):
    def __init__(self, out: int, args: Sequence[int], replacements: Sequence[tuple[int, str]], limit: int) -> None: ...
