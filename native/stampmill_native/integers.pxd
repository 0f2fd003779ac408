from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from .vectors cimport divide_small, leading_zeros


cdef uint8_t QUADS[10000][4]
# Numbers with as many bits differ by one digit at most. By leading zeros, this has their fewest digits in its upper
# half, and in its lower half what makes the numbers with one more carry over (Kendall Willets' method).
cdef uint64_t DIGIT_STEPS[64]


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c"0") <= 9


cdef inline void write_eight(uint8_t* to, uint64_t size) noexcept nogil:
    """Of a number below 100,000,000."""
    cdef uint64_t high = divide_small(size, 10000)
    memcpy(to, QUADS[high], 4)
    memcpy(to + 4, QUADS[size - 10000 * high], 4)


cdef inline uint64_t digit_count(uint64_t size) noexcept nogil:
    """Of a number below 2 ** 32."""
    return (size + DIGIT_STEPS[leading_zeros(size | 1)]) >> 32


cdef inline int write_digits(uint8_t* end, uint64_t size) noexcept nogil:
    """Writes the digits so that they stop at `end`, after up to seven zeros, and gives their number."""
    cdef int length = 0
    while size >= 100000000:
        length += 8
        write_eight(end - length, size % 100000000)
        size //= 100000000
    write_eight(end - length - 8, size)
    return length + digit_count(size)
