from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .integers cimport digit_count, write_digits, write_eight


cdef enum:
    MOST_DECIMALS = 19  # 10 ** 19 is the last power that fits in 64 bits
    DOUBLE_TEXT_BYTES = 32  # more than any double's shortest text has

cdef enum Reading:
    READ, NO_NUMBER, UNDECIDED


cdef struct Scaled:  # the number digits * 10 ** exponent
    uint64_t digits
    int exponent


cdef uint64_t WHOLE_POWERS[MOST_DECIMALS + 1]

cdef Scaled shortest(double size) noexcept nogil
cdef bint round_to_decimals(double size, int decimals, uint64_t* digits) noexcept nogil
cdef Reading read_double(const uint8_t* text, const uint8_t* end, double* value) noexcept nogil
cdef uint8_t* write_double(uint8_t* to, double value, bint as_java) noexcept nogil


cdef inline uint8_t* write_whole(uint8_t* to, uint64_t whole) noexcept nogil:
    """Writes a number below 10 ** 16, and gives the end. It overruns by up to 7 bytes."""
    cdef uint64_t head = whole if whole < 100000000 else whole // 100000000
    cdef int count = digit_count(<int32_t>head)
    write_eight(to, <uint32_t>(head * WHOLE_POWERS[8 - count]))
    if whole < 100000000:
        return to + count
    write_eight(to + count, <uint32_t>(whole % 100000000))
    return to + count + 8


cdef inline uint8_t* write_with_point(uint8_t* to, uint64_t digits, int decimals) noexcept nogil:
    """Writes digits / 10 ** decimals, with at most 23 decimals, and gives the end. It overruns by up to 25 bytes."""
    cdef uint8_t held[48]
    cdef uint64_t unit
    if decimals <= 8 and digits < WHOLE_POWERS[16]:
        unit = WHOLE_POWERS[decimals]
        to = write_whole(to, digits // unit)
        to[0] = c"."
        write_eight(to + 1, <uint32_t>(digits % unit * WHOLE_POWERS[8 - decimals]))
        return to + decimals + (decimals > 0)
    memset(held, c"0", 48)
    cdef int whole = max(write_digits(held + 24, digits) - decimals, 1)
    memcpy(to, held + 24 - decimals - whole, 24)
    to[whole] = c"."
    memcpy(to + whole + 1, held + 24 - decimals, 24)
    return to + whole + decimals + (decimals > 0)


cdef inline uint8_t* write_exponent(uint8_t* to, uint8_t letter, int exponent) noexcept nogil:
    """Writes it as C and Python do, with a sign and at least two digits."""
    to[0], to[1], to[2] = letter, c"-" if exponent < 0 else c"+", c"0"
    exponent = max(exponent, -exponent)
    return write_with_point(to + 2 + (exponent < 10), exponent, 0)
