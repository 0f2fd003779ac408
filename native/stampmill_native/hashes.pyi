from collections.abc import Sequence

from .registers import Kernel

class Digest(Kernel):
    def __init__(self, out: int, args: Sequence[int], name: str) -> None: ...

class Checksum(Kernel):
    def __init__(self, out: int, args: Sequence[int], name: str) -> None: ...

class ParseRadix(Kernel):
    def __init__(self, out: int, args: Sequence[int], base: int) -> None: ...
