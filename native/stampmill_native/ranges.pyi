from collections.abc import Sequence

from .frames import Plan
from .registers import Kernel

class JoinRange(Kernel):
    def __init__(
        self,
        out: int,
        args: Sequence[int],
        body: Plan,
        separator_length: int,
        descending: bool,
        mask: int,
        most_children: int,
        limit: int,
    ) -> None: ...
