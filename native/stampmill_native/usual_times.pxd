from libc.stdint cimport int64_t

from .registers cimport BLOCK_ROWS, Register


cdef struct Times:
    int64_t walls[BLOCK_ROWS]
    int64_t zones[BLOCK_ROWS]  # NAIVE, or the code of an offset
    int remainders[BLOCK_ROWS]  # the microseconds past the millisecond


cdef int read_usual_times(Times* times, const Register* texts, int first_row, int rows) noexcept nogil
