from libc.stdint cimport int64_t, uint64_t

from .vectors cimport prepare_read


cdef inline bint are_between(const int64_t* values, uint64_t least, uint64_t most, Py_ssize_t rows) noexcept nogil:
    """Whether all lie from `least` to `most`, in a loop that vectorises."""
    cdef uint64_t signs = 0
    cdef Py_ssize_t line, row
    for line in range(rows // 8):
        prepare_read(values + 8 * line)
        for row in range(8):
            signs |= (values[8 * line + row] - least) | (most - values[8 * line + row])
    for row in range(rows & ~7, rows):
        signs |= (values[row] - least) | (most - values[row])
    return signs >> 63 == 0
