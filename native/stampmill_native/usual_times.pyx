"""Reads times as nearly all files spell them, many bytes at once. reading.pyx takes every other spelling.

That is `yyyy-MM-dd HH:mm:ss` or the same with a `T`, then perhaps a fraction, and then perhaps `Z` or `+HH:mm`.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from .civil cimport DAY, days_of
from .registers cimport text_of
from .searching cimport first_place
from .vectors cimport little64, rarely
from .zones cimport NAIVE


cdef extern from "usual_times.h" nogil:
    ctypedef struct Fields "sm_time_fields":
        uint32_t year, month_and_day, time, second

    bint read_fields "sm_read_fields"(Fields* fields, const int64_t* texts, int64_t rows, bint portable)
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


cdef inline bint read_wall(Fields fields, uint8_t between, int64_t* wall) noexcept nogil:
    cdef uint32_t year = fields.year - FIRST_YEAR, month = (fields.month_and_day >> 8) - 1
    cdef uint32_t day = (fields.month_and_day & 255) - 1
    if rarely(year >= YEARS or month >= 12 or fields.time >= 86400 or (between != c"T" and between != c" ")):
        return False
    cdef const int32_t* starts = &MONTH_STARTS[12 * year + month]
    wall[0] = (starts[0] + <int64_t>day) * DAY + (fields.time + fields.second) * 1000
    return day < <uint32_t>(starts[1] - starts[0])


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


cdef int read_usual_times(Times* times, const Register* texts, const Block* block) noexcept nogil:
    """Gives the number of rows that it has left, which `times.left` lists."""
    cdef Register source = texts[0]
    cdef Fields fields[BLOCK_ROWS]
    cdef const uint8_t* text
    cdef const uint8_t* end
    cdef Py_ssize_t row, rows = block.rows
    cdef int count = 0
    if not read_fields(fields, source.values, rows, block.portable):
        return leave_all(times, rows)
    memset(times.remainders, 0, rows * sizeof(int))
    for row in range(rows):
        text, end = text_of(&source, row) + 19, text_of(&source, row) + source.lengths[row]
        if rarely(text > end or not read_wall(fields[row], text[-9], &times.walls[row])):
            text = NULL
        elif text[0] == c"." and text < end:
            text = read_fraction(text + 1, end, &times.walls[row], &times.remainders[row])
        if rarely(not text or not read_zone(text, end - text, &times.zones[row])):
            times.left[count] = row
            count += 1
    return count
