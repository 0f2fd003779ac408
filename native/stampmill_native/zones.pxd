# A zone in a register is a code: the address of its Table plus 1, BARE, or a fixed offset in milliseconds times 4.

from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint64_t

from .civil cimport DAY


cdef extern from *:
    """
    #define SM_WINDOW_START INT64_C(-2208988800000)
    #define SM_WINDOW_SPAN (UINT64_C(1024) << 33)
    """
    const int64_t WINDOW_START "SM_WINDOW_START"  # 1900-01-01
    const uint64_t WINDOW_SPAN "SM_WINDOW_SPAN"  # to the year 2178


cdef enum:
    BARE = 2
    BUCKETS = 1024
    BUCKET_BITS = 33  # 99 days, less than the time between most zones' changes
    CROWDED = 1073741824  # in place of an offset: the bucket has several changes


cdef struct Bucket:
    # The one change in the bucket or within a day of it, so that it serves for wall times too.
    int64_t change
    int32_t offsets[2]  # before it and after it


cdef struct Table:
    Bucket buckets[BUCKETS]
    int count
    int64_t* changes
    int32_t* offsets  # one more than changes
    uint8_t* names  # likewise, NAME_SIZE bytes each, the last of which is the length
    int64_t repeats_from


cdef enum:
    NAME_SIZE = 16


cdef int search(const Table* table, int64_t instant) noexcept nogil
cdef int64_t resolve_by_search(const Table* table, int64_t wall, bint later) noexcept nogil


cdef inline const Table* table_of(int64_t zone) noexcept nogil:
    return <const Table*><intptr_t>(zone - 1)


cdef inline const Bucket* bucket_of(int64_t zone, int64_t time) noexcept nogil:
    return &table_of(zone).buckets[<uint64_t>(time - WINDOW_START) >> BUCKET_BITS & (BUCKETS - 1)]


cdef inline int64_t offset_in_window(int64_t zone, int64_t instant) noexcept nogil:
    """May give CROWDED. Outside the window it is wrong, but safe."""
    if not zone & 1:
        return zone >> 2
    cdef const Bucket* bucket = bucket_of(zone, instant)
    return bucket.offsets[instant >= bucket.change]


cdef inline bint is_in_window(int64_t instant) noexcept nogil:
    return <uint64_t>(instant - WINDOW_START) < WINDOW_SPAN


cdef inline int64_t offset_at(int64_t zone, int64_t instant) noexcept nogil:
    cdef int64_t offset
    if is_in_window(instant) or not zone & 1:
        offset = offset_in_window(zone, instant)
        if offset != CROWDED:
            return offset
    return table_of(zone).offsets[search(table_of(zone), instant)]


cdef inline bint is_past(int64_t wall, int64_t change, int32_t before, int32_t after, bint later) noexcept nogil:
    """Whether a wall time takes the offset after a change. A skipped time never does, and so moves forward."""
    return wall >= change + (after if later else max(before, after))


cdef inline int64_t resolve(int64_t zone, int64_t wall, bint later) noexcept nogil:
    if not zone & 1:
        return wall - (zone >> 2)
    cdef const Bucket* bucket
    if is_in_window(wall):
        bucket = bucket_of(zone, wall)
        if bucket.offsets[0] != CROWDED:
            return wall - bucket.offsets[is_past(wall, bucket.change, bucket.offsets[0], bucket.offsets[1], later)]
    return resolve_by_search(table_of(zone), wall, later)
