from collections.abc import Iterable

from .emit import Emit
from .registers import Kernel

class Plan:
    def __init__(
        self,
        types: Iterable[int],
        constants: Iterable[tuple[int, int, int, object]],
        inputs: Iterable[int],
        kernels: Iterable[Kernel],
        outputs: Iterable[Emit],
        row_budget: int,
        portable: bool,
    ) -> None: ...
