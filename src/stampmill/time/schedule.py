"""What every schedule can do, whatever its rule."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stampmill.time.moments import When
from stampmill.time.zones import Zone

if TYPE_CHECKING:
    import pyarrow as pa


class Schedule(ABC):
    """Instants in rising order, computed as they are needed. Immutable."""

    @property
    @abstractmethod
    def zone(self) -> Zone | None:
        """The zone whose clock the schedule follows, or None if it takes the template's."""

    @abstractmethod
    def in_zone(self, zone: Zone) -> Schedule:
        """This schedule, on the clock of `zone` unless it has a zone. BARE gives plain wall times."""

    @abstractmethod
    def window(self, start: When | None = None, end: When | None = None) -> Schedule:
        """The runs from `start` and before `end`, without computing those before. Bare times are in its zone."""

    @abstractmethod
    def count(self, limit: int) -> int:
        """The number of runs, quickly; any number above `limit` if there are more than that."""

    @abstractmethod
    def batches(self, size: int) -> Iterator[pa.Int64Array]:
        """Epoch milliseconds, at most `size` at a time."""
