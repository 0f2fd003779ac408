# A zone in a register is a code: the address of its Table plus 1, NAIVE, or a fixed offset in milliseconds times 4.

from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint16_t, uint32_t, uint64_t

from .civil cimport DAY
from .vectors cimport divide_small, prepare_read


cdef extern from *:
    """
    #define SM_WINDOW_START INT64_C(-2208988800000)
    #define SM_WINDOW_SPAN (UINT64_C(1024) << 33)
    """
    const int64_t WINDOW_START "SM_WINDOW_START"  # 1900-01-01
    const uint64_t WINDOW_SPAN "SM_WINDOW_SPAN"  # to the year 2178


cdef enum:
    NAIVE = 2
    BUCKETS = 1024
    BUCKET_BITS = 33  # 99 days, less than the time between most zones' changes
    CROWDED = 1073741824  # in place of an offset: the bucket has several changes


cdef struct Change:
    int64_t instant
    int32_t offsets[2]  # before it and after it


cdef struct Direct:
    # The offsets with no comparison, for when all rows are in one zone. Times count from WINDOW_START. A bucket's lead
    # carries the times from its change onward into the next bucket, so the offset is that at the start of the bucket
    # where `time + lead` lies. The lead of a crowded bucket carries all its times far past the window.
    uint64_t* leads
    uint32_t* offsets  # with a day added, so that none is negative; as many again lie past the window, all CROWDED


cdef struct Table:
    # A bucket names, among `shared_changes`, the one in it or within a day of it, so that it serves for wall times too.
    uint16_t buckets[BUCKETS]
    Direct direct
    uint16_t* firsts  # for each bucket, the first of `changes` that can bear on it
    Change* changes  # all of the zone's, and then one that never comes
    int count
    uint8_t* names  # before each change; NAME_SIZE bytes each, which end with the length
    int64_t repeats_from


cdef enum:
    NAME_SIZE = 16


cdef Change* shared_changes  # the first has the offsets CROWDED

cdef int search(const Table* table, int64_t instant) noexcept nogil
cdef int64_t resolve_by_search(const Table* table, int64_t wall, bint later) noexcept nogil


cdef inline const Table* table_of(int64_t zone) noexcept nogil:
    return <const Table*><intptr_t>(zone - 1)


cdef inline const Change* change_near(const Change* shared, int64_t zone, int64_t time) noexcept nogil:
    """Outside the window it is wrong, but safe."""
    cdef uint64_t bucket = <uint64_t>(time - WINDOW_START) >> BUCKET_BITS & (BUCKETS - 1)
    return shared + table_of(zone).buckets[bucket]


cdef inline int64_t offset_in_window(const Change* shared, int64_t zone, int64_t instant) noexcept nogil:
    """May give CROWDED. A loop reads `shared_changes` once, and passes it in."""
    if not zone & 1:
        return zone >> 2
    cdef const Change* change = change_near(shared, zone, instant)
    return change.offsets[instant >= change.instant]


cdef inline bint is_in_window(int64_t instant) noexcept nogil:
    return <uint64_t>(instant - WINDOW_START) < WINDOW_SPAN


cdef inline int64_t offset_at(int64_t zone, int64_t instant) noexcept nogil:
    cdef int64_t offset = offset_in_window(shared_changes, zone, instant)
    if (is_in_window(instant) and offset != CROWDED) or not zone & 1:
        return offset
    return table_of(zone).changes[search(table_of(zone), instant)].offsets[0]


cdef inline bint is_past(int64_t wall, const Change* change, bint later) noexcept nogil:
    """Whether a wall time takes the offset after a change. A skipped time never does, and so moves forward."""
    return wall - (change.offsets[1] if later else max(change.offsets[0], change.offsets[1])) >= change.instant


cdef inline int64_t resolve(int64_t zone, int64_t wall, bint later) noexcept nogil:
    if not zone & 1:
        return wall - (zone >> 2)
    cdef const Change* change = change_near(shared_changes, zone, wall)
    if is_in_window(wall) and change.offsets[0] != CROWDED:
        return wall - change.offsets[is_past(wall, change, later)]
    return resolve_by_search(table_of(zone), wall, later)


cdef inline uint64_t milliseconds_of(uint64_t count, uint64_t divisor) noexcept nogil:
    """The divisor is 1, 1,000 or 1,000,000. For a time before 1970, the last two give one past the window."""
    return divide_small(count, 1000) if divisor == 1000 else count // divisor


cdef inline uint64_t wall_in_zone(Direct direct, uint64_t time, uint64_t* all_times) noexcept nogil:
    cdef uint64_t carried = time + direct.leads[time >> BUCKET_BITS & (BUCKETS - 1)]
    all_times[0] |= carried
    return time + direct.offsets[carried >> BUCKET_BITS & (2 * BUCKETS - 1)]


cdef inline bint walls_in_zone(
    uint64_t* walls, const int64_t* counts, uint64_t divisor, int64_t shift, int64_t zone, Py_ssize_t rows,
    int64_t origin
) noexcept nogil:
    """The wall times `shift` after the instants `counts / divisor`, counted from `origin`.

    It has no branch for a row that the tables lack: it writes nonsense there, and gives False.
    """
    cdef uint64_t time, offset = (zone >> 2) + DAY, all_times = 0, more = WINDOW_START - DAY - origin
    cdef uint64_t held[8]  # a cache line's rows, all read before any write, so that loads and stores can pair up
    cdef Py_ssize_t row, _
    shift -= WINDOW_START
    if not zone & 1:
        for row in range(rows):
            prepare_read(counts + row)
            time = milliseconds_of(counts[row], divisor) + shift
            all_times |= time
            walls[row] = time + offset + more
        return all_times < WINDOW_SPAN
    cdef Direct direct = table_of(zone).direct
    for _ in range(rows // 8):
        prepare_read(counts)
        for row in range(8):
            held[row] = counts[row]
        for row in range(8):
            held[row] = wall_in_zone(direct, milliseconds_of(held[row], divisor) + shift, &all_times)
        for row in range(8):
            walls[row] = held[row] + more
        counts, walls = counts + 8, walls + 8
    for row in range(rows & 7):
        walls[row] = wall_in_zone(direct, milliseconds_of(counts[row], divisor) + shift, &all_times) + more
    return all_times < WINDOW_SPAN
