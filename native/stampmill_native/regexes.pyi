from collections.abc import Sequence

from .registers import Kernel

class Substitute(Kernel):
    def __init__(
        self,
        out: int,
        args: Sequence[int],
        steps: Sequence[tuple[int, int, int, Sequence[tuple[int, int]]]],
        parts: Sequence[str | int],
        only_first: bool,
    ) -> None: ...

class Extract(Kernel):
    def __init__(
        self,
        out: int,
        args: Sequence[int],
        steps: Sequence[tuple[int, int, int, Sequence[tuple[int, int]]]],
        group: int,
    ) -> None: ...
