"""The offset table: an instant's offset from UTC by a bucket index and one comparison, or else by a search."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy

from .registers cimport PADDING

BARE_CODE = BARE
cdef int64_t CYCLE = 146097 * DAY


def fixed_code(int64_t offset):
    return offset * 4


def fixed_offset(int64_t code):
    return code >> 2


cdef class OffsetTable:
    """Made from the fields of stampmill.time.transitions.Transitions. Its code is good for as long as it lives."""

    cdef Table table

    def __cinit__(self, changes, offsets, names, repeats_from):
        cdef Table* table = &self.table
        cdef bytes name
        cdef int i
        table.count = len(changes)
        table.repeats_from = INT64_MAX - CYCLE if repeats_from is None else repeats_from
        table.changes = <int64_t*>PyMem_Calloc(table.count + 1, sizeof(int64_t))
        table.offsets = <int32_t*>PyMem_Calloc(table.count + 1, sizeof(int32_t))
        table.names = <uint8_t*>PyMem_Calloc((table.count + 1) * NAME_SIZE + PADDING, 1)
        if not (table.changes and table.offsets and table.names):
            raise MemoryError()
        for i in range(table.count):
            table.changes[i] = changes[i]
        for i in range(table.count + 1):
            table.offsets[i] = offsets[i]
            name = names[i].encode()[:NAME_SIZE - 1]
            memcpy(table.names + i * NAME_SIZE, <const char*>name, len(name))
            table.names[(i + 1) * NAME_SIZE - 1] = len(name)
        for i in range(BUCKETS):
            fill_bucket(table, i)

    def __dealloc__(self):
        PyMem_Free(self.table.changes)
        PyMem_Free(self.table.offsets)
        PyMem_Free(self.table.names)

    @property
    def code(self):
        return <intptr_t>&self.table + 1


cdef void fill_bucket(Table* table, int64_t index) noexcept:
    cdef Bucket* bucket = &table.buckets[index]
    cdef int first = search(table, WINDOW_START + (index << BUCKET_BITS) - DAY)
    cdef int last = search(table, WINDOW_START + ((index + 1) << BUCKET_BITS) + DAY)
    if last == first or last == first + 1:
        bucket.change = table.changes[first]
        bucket.offsets[0], bucket.offsets[1] = table.offsets[first], table.offsets[last]
    else:
        bucket.offsets[0] = bucket.offsets[1] = CROWDED


cdef inline int64_t whole_cycles(const Table* table, int64_t time) noexcept nogil:
    """How far to move a time back so that it lies among the listed changes."""
    return (time - table.repeats_from) // CYCLE * CYCLE if time >= table.repeats_from + CYCLE else 0


cdef inline int count_changes(const Table* table, int64_t instant) noexcept nogil:
    cdef int low = 0, high = table.count, middle
    while low < high:
        middle = (low + high) // 2
        if table.changes[middle] <= instant:
            low = middle + 1
        else:
            high = middle
    return low


cdef int search(const Table* table, int64_t instant) noexcept nogil:
    """The index of the offset and the name that hold at an instant."""
    return count_changes(table, instant - whole_cycles(table, instant))


cdef int64_t resolve_by_search(const Table* table, int64_t wall, bint later) noexcept nogil:
    cdef int64_t near = wall - whole_cycles(table, wall)
    cdef int i = count_changes(table, near + DAY)  # no offset is as large as a day
    while i and not is_past(near, table.changes[i - 1], table.offsets[i - 1], table.offsets[i], later):
        i -= 1
    return wall - table.offsets[i]
