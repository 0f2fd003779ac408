"""The kernel that reads an epoch number with a fraction. It declines rare text, such as 1.7e9."""

from libc.math cimport fabs, floor
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t

from .civil cimport is_instant
from .declining cimport decline
from .registers cimport DONE, DOUBLE, Block, Kernel, Register, as_double, floor_div, strict_result, text_of


cdef inline bint from_double(double count, double factor, double divisor, int64_t* instant) noexcept nogil:
    """Floors the double's shortest decimal, without writing it.

    A millisecond in the calendar has at most 15 digits. So if it rounds to this double, it is the shortest decimal;
    and if it does not, the shortest decimal lies on the same side of it as the double does.
    """
    cdef double nearest = floor(count * factor / divisor + 0.5)
    if not fabs(nearest) < 1e15:
        return False
    instant[0] = <int64_t>nearest - (nearest * divisor / factor > count)
    return True


cdef inline bint from_text(
    const uint8_t* text, const uint8_t* end, int64_t factor, int64_t divisor, int64_t* instant
) noexcept nogil:
    cdef bint is_negative = text < end and text[0] == c"-", has_rest = False
    cdef uint64_t whole = 0
    cdef int64_t weight = factor, size
    text += text < end and (is_negative or text[0] == c"+")
    cdef const uint8_t* start = text
    while text < end and <uint8_t>(text[0] - c"0") <= 9:
        whole = whole * 10 + (text[0] - c"0")
        text += 1
    if not 0 < text - start <= 19 or whole > <uint64_t>(INT64_MAX // 1000 - 1 if factor > 1 else INT64_MAX):
        return False
    size = whole * factor
    if text < end and (text[0] != c"." or end - text > 10):
        return False
    while text + 1 < end:
        text += 1
        if <uint8_t>(text[0] - c"0") > 9:
            return False
        weight //= 10
        size += (text[0] - c"0") * weight
        has_rest |= not weight and text[0] != c"0"
    size = -size - has_rest if is_negative else size
    instant[0] = size if divisor == 1 else floor_div(size, divisor)
    return True


cdef class ReadEpoch(Kernel):
    """The instant `count * factor / divisor` milliseconds after 1970, where the count is a double or text."""

    cdef int64_t factor, divisor

    def __init__(self, int out, args, scale):
        Kernel.__init__(self, out, args)
        if scale not in ((1000, 1), (1, 1), (1, 1000), (1, 1000000)):
            raise ValueError(f"no kernel reads the unit {scale}")
        self.factor, self.divisor = scale

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Register counts = block.registers[self.a]
        cdef int64_t instant = 0, factor = self.factor, divisor = self.divisor
        cdef const uint8_t* text
        cdef bint is_read
        cdef int row
        for row in range(block.rows):
            if counts.type == DOUBLE:
                is_read = from_double(as_double(counts.values[row]), factor, divisor, &instant)
            else:
                text = text_of(&counts, row)
                is_read = from_text(text, text + counts.lengths[row], factor, divisor, &instant)
            out.values[row] = instant
            if not (is_read and is_instant(instant)):
                decline(block, out, row)
        return DONE
