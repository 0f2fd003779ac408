from libc.stdint cimport int64_t

from .registers cimport Register


cdef void divide_counts(
    Register* out, int64_t* instants, const int64_t* counts, int64_t divisor, int rows
) noexcept nogil
