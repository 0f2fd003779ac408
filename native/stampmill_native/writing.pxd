# For kernels that learn a text's length only as they write it.

from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .registers cimport PADDING, Block, Register, arena_take, set_text


cdef enum:
    SHORT_TEXT = 256  # a block of such texts is small, so a kernel need not ask the budget for a copy of it


cdef inline uint8_t* reserve(Block* block, int64_t size) except NULL nogil:
    """Room for `size` bytes, which stays free until `keep` takes a part of it."""
    cdef uint8_t* start = arena_take(&block.arena, size)
    block.arena.next = start
    block.arena.room += size
    return start


cdef inline void keep(Block* block, Register* out, int row, const uint8_t* end) noexcept nogil:
    """Makes the reserved bytes before `end` the row's text."""
    cdef int64_t length = end - block.arena.next
    set_text(out, row, block.arena.next, length)
    block.arena.next += length
    block.arena.room -= length


cdef inline uint8_t* append(uint8_t* to, const uint8_t* text, int64_t length) noexcept nogil:
    """Copies text that has its padding, and gives the end. A copy of a fixed size needs no call."""
    cdef uint8_t[PADDING] held  # the padding of the text may be the very place that is written
    if length <= PADDING:
        memcpy(held, text, PADDING)
        memcpy(to, held, PADDING)
    else:
        memcpy(to, text, length)
    return to + length


cdef inline int64_t size_if_short(const Register* texts, Py_ssize_t rows) noexcept nogil:
    """The size of all the texts, or -1 if one is not short."""
    cdef const int32_t* lengths = texts.lengths
    cdef uint32_t total = 0, all_lengths = 0
    cdef Py_ssize_t row
    for row in range(rows):
        total += lengths[row]
        all_lengths |= lengths[row]
    return <int64_t>total if all_lengths < SHORT_TEXT else -1


cdef inline void pack(uint8_t* to, int64_t* addresses, const Register* texts, Py_ssize_t rows) noexcept nogil:
    """Copies the texts end to end. One pass over them all then costs far less than a pass over each."""
    cdef const int64_t* starts = texts.values
    cdef const int32_t* lengths = texts.lengths
    cdef Py_ssize_t row
    for row in range(rows):
        if addresses:
            addresses[row] = <intptr_t>to
        to = append(to, <const uint8_t*><intptr_t>starts[row], lengths[row])


cdef inline const uint8_t* packed_for_change(
    uint8_t* to, int64_t* addresses, const Register* texts, Py_ssize_t rows
) noexcept nogil:
    """For a change that keeps each length. Gives the texts as one, and sets each one's address in a copy at `to`."""
    cdef const int64_t* starts = texts.values
    cdef int64_t distance = <intptr_t>to - starts[0]
    cdef Py_ssize_t row
    if not texts.is_packed:
        pack(to, addresses, texts, rows)
        return to
    for row in range(rows):
        addresses[row] = starts[row] + distance
    return <const uint8_t*><intptr_t>starts[0]


cdef inline uint8_t* append_copies(uint8_t* to, const uint8_t* character, int size, int64_t count) noexcept nogil:
    """`character` is one of UTF-8, in an array of four bytes."""
    if size == 1 and count <= 16:
        memset(to, character[0], 16)
        return to + max(count, <int64_t>0)
    while count > 0:
        memcpy(to, character, 4)
        to += size
        count -= 1
    return to
