"""Calendar steps as `java.util.Calendar.add` takes them, which is neither `java.time`'s way nor Python's."""

from stampmill.time import civil
from stampmill.time.civil import DAY
from stampmill.time.zones import Zone


def add_days(instant: int, days: int, zone: Zone) -> int:
    """Keeps the wall clock, unless that would miss the date aimed at."""
    offset = zone.offset(instant)
    elapsed = civil.checked_instant(instant + days * DAY)
    adjusted = elapsed + offset - zone.offset(elapsed)
    on_target = (adjusted + zone.offset(adjusted)) // DAY == (elapsed + offset) // DAY
    return civil.checked_instant(adjusted if on_target else elapsed)


def add_months(instant: int, months: int, zone: Zone) -> int:
    """Clamps the day to the month's length. A repeated wall time is the second."""
    if months == 0:
        return instant
    return zone.resolve(civil.add_months(zone.wall(instant), months), later=True)
