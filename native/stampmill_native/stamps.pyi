from collections.abc import Sequence

from .registers import Kernel

class Stamp(Kernel):
    digits: int
    def __init__(self, out: int, args: Sequence[int], shift: int, divisor: int, has_one_zone: bool) -> None: ...

class ZoneText(Kernel):
    def __init__(
        self, out: int, args: Sequence[int], is_name: bool, has_colons: bool, parts: int, zero: str, prefix: str
    ) -> None: ...
