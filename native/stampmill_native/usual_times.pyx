"""Reads times as nearly all files spell them, eight bytes at once. reading.pyx takes every other spelling.

That is `yyyy-MM-dd HH:mm:ss` or the same with a `T`, then perhaps a fraction, and then perhaps `Z` or `+HH:mm`.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t

from .civil cimport DAY, days_of
from .registers cimport text_of
from .searching cimport first_place
from .vectors cimport little64, prepare_read, rarely
from .zones cimport NAIVE


cdef extern from *:
    const uint64_t TOP_BITS "UINT64_C(0x8080808080808080)"


cdef enum:
    FIRST_YEAR = 1900
    YEARS = 300

cdef int32_t MONTH_STARTS[12 * YEARS + 1]  # in days since 1970


cdef void fill_month_starts() noexcept:
    cdef int month
    for month in range(12 * YEARS + 1):
        MONTH_STARTS[month] = days_of(FIRST_YEAR + month // 12, month % 12 + 1, 1)


fill_month_starts()


cdef inline uint64_t word(const char* eight) noexcept nogil:
    return little64(<const uint8_t*>eight)


cdef inline uint64_t excess(uint64_t differences, const char* slack) noexcept nogil:
    """Sets the top bit of each byte that differs from a shape by too much.

    The slack `v` allows ten values, `z` six, and 0x7F only one.
    """
    return differences | differences + word(slack)


cdef inline uint64_t pairs_of(uint64_t digits) noexcept nogil:
    """Each byte becomes the number that it makes with the next."""
    return digits * 10 + (digits >> 8)


cdef inline uint64_t byte_of(uint64_t bytes, int place) noexcept nogil:
    return bytes >> 8 * place & 255


cdef inline bint read_wall(const uint8_t* text, int64_t* wall) noexcept nogil:
    cdef uint64_t front = little64(text) ^ word(b"0000-00-"), back = little64(text + 2) ^ word(b"00-00-00")
    cdef uint64_t time = little64(text + 11) ^ word(b"00:00:00")
    cdef uint64_t excesses = (
        excess(front, b"vvvv\x7fvv\x7f") | excess(back, b"vv\x7fvv\x7fvv") | excess(time, b"vv\x7fzv\x7fzv")
    )
    if rarely(excesses & TOP_BITS != 0) or rarely((text[10] != c"T") & (text[10] != c" ")):
        return False
    back, time = pairs_of(back), pairs_of(time)
    cdef uint64_t year = byte_of(pairs_of(front), 0) * 100 + byte_of(back, 0) - FIRST_YEAR
    cdef uint64_t month = byte_of(back, 3) - 1, day = byte_of(back, 6) - 1, hour = byte_of(time, 0)
    if rarely((year >= YEARS) | (month >= 12) | (hour >= 24)):
        return False
    cdef const int32_t* starts = &MONTH_STARTS[12 * year + month]
    wall[0] = (starts[0] + day) * DAY + hour * 3600000 + byte_of(time, 3) * 60000 + byte_of(time, 6) * 1000
    return day < <uint64_t>(starts[1] - starts[0])


cdef inline const uint8_t* read_fraction(
    const uint8_t* text, const uint8_t* end, int64_t* wall, int* remainder
) noexcept nogil:
    """Reads from one to nine digits, and gives their end. With none it gives NULL."""
    cdef uint64_t digits = little64(text) ^ word(b"00000000"), others = excess(digits, b"vvvvvvvv") & TOP_BITS
    cdef int64_t count = min(<int64_t>(first_place(others) // 8 if others else 8), <int64_t>(end - text))
    if not count:
        return NULL
    digits = pairs_of(digits & (<uint64_t>-1 >> (64 - 8 * count)))
    cdef uint64_t microseconds = (byte_of(digits, 0) * 100 + byte_of(digits, 2)) * 100 + byte_of(digits, 4)
    wall[0] += microseconds // 1000
    remainder[0] = microseconds % 1000
    return text + count + (count == 8 < end - text and <uint8_t>(text[8] - 48) <= 9)


cdef inline bint read_zone(const uint8_t* text, int64_t length, int64_t* zone) noexcept nogil:
    if length <= 1:
        zone[0] = 0 if length else NAIVE
        return not length or text[0] == c"Z"
    cdef uint64_t digits = (little64(text + 1) ^ word(b"00:00000")) & 0xFFFFFFFFFFULL, pairs = pairs_of(digits)
    zone[0] = <int64_t>(byte_of(pairs, 0) * 60 + byte_of(pairs, 3)) * (-240000 if text[0] == c"-" else 240000)
    if length != 6 or (text[0] != c"+" and text[0] != c"-"):
        return False
    return not excess(digits, b"vv\x7fzvvvv") & TOP_BITS and byte_of(pairs, 0) < 24


cdef int read_usual_times(Times* times, const Register* texts, int first_row, int rows) noexcept nogil:
    """Gives the first row that it cannot read, or `rows`."""
    cdef Register source = texts[0]
    cdef const uint8_t* text
    cdef const uint8_t* end
    cdef Py_ssize_t row
    for row in range(first_row, rows):
        text, times.remainders[row] = text_of(&source, row), 0
        prepare_read(text)
        if rarely(source.lengths[row] < 19 or not read_wall(text, &times.walls[row])):
            return row
        text, end = text + 19, text + source.lengths[row]
        if text[0] == c"." and text < end:
            text = read_fraction(text + 1, end, &times.walls[row], &times.remainders[row])
        if rarely(not text or not read_zone(text, end - text, &times.zones[row])):
            return row
    return rows
