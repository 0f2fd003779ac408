from libc.stdint cimport int64_t

from .registers cimport BLOCK_ROWS, Block, Register


cdef struct Times:
    int64_t walls[BLOCK_ROWS]
    int64_t zones[BLOCK_ROWS]  # NAIVE, or the code of an offset
    int remainders[BLOCK_ROWS]  # the microseconds past the millisecond
    int left[BLOCK_ROWS]  # the rows that are yet to be read


cdef int read_usual_times(Times* times, const Register* texts, const Block* block) noexcept nogil


cdef inline int leave_all(Times* times, int rows) noexcept nogil:
    cdef int row
    for row in range(rows):
        times.left[row] = row
    return rows
