from collections.abc import Sequence

from .frames import Plan
from .registers import Kernel

class Tabulated(Kernel):
    def __init__(self, out: int, args: Sequence[int], body: Plan, by_day: bool) -> None: ...
