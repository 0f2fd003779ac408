from libc.stdint cimport uint8_t

from .registers cimport Register


cdef bint is_packed_ascii(const Register* texts, int rows) noexcept nogil


cdef inline void trim(const uint8_t** start, const uint8_t** end) noexcept nogil:
    """Drops all up to U+0020 from both ends."""
    while start[0] < end[0] and start[0][0] <= c" ":
        start[0] += 1
    while start[0] < end[0] and end[0][-1] <= c" ":
        end[0] -= 1
