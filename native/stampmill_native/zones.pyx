"""The offset table: an instant's offset from UTC by a bucket index and one comparison, or else by a search."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport INT64_MAX

from .registers cimport PADDING

from struct import pack

BARE_CODE = BARE
cdef int64_t CYCLE = 146097 * DAY


def fixed_code(int64_t offset):
    return offset * 4


def fixed_offset(int64_t code):
    return code >> 2


cdef class OffsetTable:
    """Made from the fields of stampmill.time.transitions.Transitions. Its code is good for as long as it lives."""

    cdef Table* table
    cdef bytes names

    def __cinit__(self, instants, offsets, names, repeats_from):
        cdef int i, count = len(instants)
        self.table = <Table*>PyMem_Calloc(sizeof(Table) + (count + 2) * sizeof(Change), 1)
        if not self.table:
            raise MemoryError()
        self.names = b"".join([pack(f"{NAME_SIZE - 1}sB", name.encode(), len(name)) for name in names]) + bytes(PADDING)
        self.table.count, self.table.names = count, self.names
        self.table.repeats_from = INT64_MAX - CYCLE if repeats_from is None else repeats_from
        cdef Change* changes = <Change*>changes_of(self.table)
        for i in range(count + 1):
            changes[i].instant = instants[i] if i < count else INT64_MAX
            changes[i].offsets[0], changes[i].offsets[1] = offsets[i], offsets[min(i + 1, count)]
        changes[count + 1].offsets[0] = changes[count + 1].offsets[1] = CROWDED
        for i in range(BUCKETS):
            fill_bucket(self.table, i)

    def __dealloc__(self):
        PyMem_Free(self.table)

    @property
    def code(self):
        return <intptr_t>self.table + 1


cdef void fill_bucket(Table* table, int64_t bucket) noexcept:
    cdef int first = count_changes(table, WINDOW_START + (bucket << BUCKET_BITS) - DAY)
    cdef int last = count_changes(table, WINDOW_START + ((bucket + 1) << BUCKET_BITS) + DAY)
    table.firsts[bucket] = first
    table.buckets[bucket] = first if last - first <= 1 else table.count + 1


cdef inline int64_t whole_cycles(const Table* table, int64_t time) noexcept nogil:
    """How far to move a time back so that it lies among the listed changes."""
    return (time - table.repeats_from) // CYCLE * CYCLE if time >= table.repeats_from + CYCLE else 0


cdef inline int count_changes(const Table* table, int64_t instant) noexcept nogil:
    cdef int low = 0, high = table.count, middle
    while low < high:
        middle = (low + high) // 2
        if changes_of(table)[middle].instant <= instant:
            low = middle + 1
        else:
            high = middle
    return low


cdef int search(const Table* table, int64_t instant) noexcept nogil:
    """The index of the first change after an instant."""
    if not is_in_window(instant):
        return count_changes(table, instant - whole_cycles(table, instant))
    cdef int index = table.firsts[<uint64_t>(instant - WINDOW_START) >> BUCKET_BITS]
    index += changes_of(table)[index].instant <= instant
    while changes_of(table)[index].instant <= instant:
        index += 1
    return index


cdef int64_t resolve_by_search(const Table* table, int64_t wall, bint later) noexcept nogil:
    cdef int64_t near = wall - whole_cycles(table, wall)
    cdef int i = count_changes(table, near + DAY)  # no offset is as large as a day
    while i and not is_past(near, &changes_of(table)[i - 1], later):
        i -= 1
    return wall - changes_of(table)[i].offsets[0]
