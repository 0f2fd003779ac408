"""Converts whole columns that no register can hold: decimals, UUIDs and times of day to text, and float32 to float64.

Each function reads `rows` values from the buffer `data`, and takes its results' buffers from `allocate(size)`.
What lies under a null may be any bits, so no value can make a function overrun its buffer.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from .integers cimport QUADS, write_digits, write_eight
from .registers cimport PADDING
from .vectors cimport load64


cdef enum:
    MOST_LIMBS = 8  # of 32 bits, in a decimal256
    MOST_SCALE = 76
    DIGITS_ROOM = 80
    FLOAT32_EXPONENTS = 256

LARGEST_SCALE = MOST_SCALE
cdef uint8_t HEX[256][2]


cdef struct Scaling:
    # For one exponent of float32: a count of quarter steps, times `above` over `below`, counts powers of ten.
    uint64_t above, below  # 0 if that would not fit in 64 bits
    double power
    bint is_fraction  # the power divides


cdef Scaling SCALINGS[FLOAT32_EXPONENTS]


cdef int fill_tables() except -1:
    cdef int number
    for number in range(256):
        HEX[number][0], HEX[number][1] = b"0123456789abcdef"[number >> 4], b"0123456789abcdef"[number & 15]
    # The power of ten is the greatest that is at most the step between two floats, 2 ** exponent.
    cdef object exponent, tens, one = 1
    for exponent in range(-53, 37):
        if exponent < 0:
            tens = len(str(one << -exponent))
            SCALINGS[exponent + 150] = Scaling(pow(5, tens), one << (2 - exponent - tens), pow(10, tens), True)
        else:
            tens = len(str(one << exponent)) - 1
            SCALINGS[exponent + 150] = Scaling(one << exponent, 4 * pow(10, tens), pow(10, tens), False)
    return 0


fill_tables()


cdef inline uint8_t* address_of(buffer) except? NULL:
    return <uint8_t*><uintptr_t>buffer.address


cdef inline uint8_t* write_magnitude(uint8_t* end, uint32_t* limbs, int count) noexcept nogil:
    """Writes the digits so that they stop at `end`, and gives their start. Zero has none."""
    cdef uint64_t rest
    cdef int i
    while True:
        while count > 2 and not limbs[count - 1]:
            count -= 1
        if count == 2:
            break
        rest = 0
        for i in range(count - 1, -1, -1):
            rest = rest << 32 | limbs[i]
            limbs[i], rest = <uint32_t>(rest // 100000000), rest % 100000000
        end -= 8
        write_eight(end, <uint32_t>rest)
    rest = <uint64_t>limbs[1] << 32 | limbs[0]
    return end - write_digits(end, rest) if rest else end


cdef inline uint8_t* copy_over(uint8_t* to, const uint8_t* text, int64_t length) noexcept nogil:
    """Copies whole blocks, so it reads and writes up to 16 bytes too many."""
    cdef int64_t done = 16
    memcpy(to, text, 16)
    while done < length:
        memcpy(to + done, text + done, 16)
        done += 16
    return to + length


cdef inline uint8_t* write_decimal(
    uint8_t* to, const uint8_t* value, int width, bint is_signed, int scale, uint8_t* end
) noexcept nogil:
    """`end` has DIGITS_ROOM zeros before it, and is left so."""
    cdef uint32_t limbs[MOST_LIMBS]
    cdef int i, count = max(2, width // 4)
    cdef uint32_t sign = 0 - <uint32_t>(is_signed and value[width - 1] >> 7)
    cdef uint64_t carry = sign & 1
    limbs[1] = sign
    memcpy(limbs, value, width)
    for i in range(count):
        carry += limbs[i] ^ sign
        limbs[i], carry = <uint32_t>carry, carry >> 32
    cdef uint8_t* start = write_magnitude(end, limbs, count)
    cdef int64_t whole = max(1, end - start - max(scale, 0))
    to[0] = c"-"
    to = copy_over(to + (sign & 1), end - max(scale, 0) - whole, whole)
    if scale > 0:
        to[0] = c"."
        to = copy_over(to + 1, end - scale, scale)
    elif scale < 0 and start < end:
        to = <uint8_t*>memset(to, c"0", -scale) - scale
    memset(end - DIGITS_ROOM, c"0", DIGITS_ROOM)
    return to


def decimals(data, int64_t rows, allocate, int width, bint is_signed, int scale):
    """Gives the offsets and the text of integers of `width` bytes, over 10 to the power `scale`."""
    if width not in (4, 8, 16, 32) or not -MOST_SCALE <= scale <= MOST_SCALE:
        raise ValueError("no kernel writes such a decimal")
    offsets, text = allocate(8 * (rows + 1)), allocate(rows * (width * 5 // 2 + 3 + abs(scale)) + PADDING)
    cdef const uint8_t* values = address_of(data)
    cdef int64_t* ends = <int64_t*>address_of(offsets)
    cdef uint8_t* start = address_of(text)
    cdef uint8_t* to = start
    cdef uint8_t digits[DIGITS_ROOM + PADDING]
    cdef int64_t row
    memset(digits, c"0", sizeof(digits))
    with nogil:
        for row in range(rows):
            ends[row] = to - start
            if width == 16:  # the usual widths are constants, so that their loops are unrolled
                to = write_decimal(to, values + 16 * row, 16, True, scale, digits + DIGITS_ROOM)
            elif width == 8:
                to = write_decimal(to, values + 8 * row, 8, is_signed, scale, digits + DIGITS_ROOM)
            else:
                to = write_decimal(to, values + width * row, width, True, scale, digits + DIGITS_ROOM)
        ends[rows] = to - start
    return offsets, text


def uuids(data, int64_t rows, allocate):
    """Gives the offsets and the text."""
    offsets, text = allocate(8 * (rows + 1)), allocate(36 * rows)
    cdef const uint8_t* value = address_of(data)
    cdef int64_t* ends = <int64_t*>address_of(offsets)
    cdef uint8_t* to = address_of(text)
    cdef int64_t row
    cdef int i
    with nogil:
        for row in range(rows + 1):
            ends[row] = 36 * row
        for _ in range(rows):
            for i in range(16):
                memcpy(to + 2 * i + (i > 3) + (i > 5) + (i > 7) + (i > 9), HEX[value[i]], 2)
            to[8] = to[13] = to[18] = to[23] = c"-"
            value += 16
            to += 36
    return offsets, text


def times(data, int64_t rows, allocate, int width, int decimals):
    """Gives the offsets and the text of times of day, which count seconds with so many `decimals`."""
    if width not in (4, 8) or decimals not in (0, 3, 6, 9):
        raise ValueError("no kernel writes such a time")
    offsets, text = allocate(8 * (rows + 1)), allocate(rows * (9 + decimals) + PADDING)
    cdef const uint8_t* values = address_of(data)
    cdef int64_t* ends = <int64_t*>address_of(offsets)
    cdef uint8_t* start = address_of(text)
    cdef uint8_t* to = start
    cdef uint64_t nanoseconds, unit = pow(<object>10, 9 - decimals)
    cdef uint32_t seconds, fraction
    cdef int64_t row
    with nogil:
        for row in range(rows):
            ends[row] = to - start
            nanoseconds = unit * (load64(values + 8 * row) if width == 8 else <uint64_t>(<const int32_t*>values)[row])
            seconds, fraction = <uint32_t>(nanoseconds // 1000000000), <uint32_t>(nanoseconds % 1000000000)
            memcpy(to, &QUADS[min(seconds // 3600, 24)][2], 2)
            memcpy(to + 3, &QUADS[seconds // 60 % 60][2], 2)
            memcpy(to + 6, &QUADS[seconds % 60][2], 2)
            to[2], to[5], to[8], to[9] = c":", c":", c".", c"0" + fraction // 100000000
            write_eight(to + 10, fraction % 100000000)
            to += 9 + decimals if fraction and decimals else 8
        ends[rows] = to - start
    return offsets, text


cdef inline double shortest(uint32_t bits) noexcept nogil:
    """The positive float32's fewest digits, as a double; or NaN if it is too large or too small for 64-bit work.

    Fewer than ten multiples of the power of ten round to this float. If one ends in 0, it is the shortest. If none
    does, the nearest is.
    """
    cdef const Scaling* scaling = &SCALINGS[bits >> 23]
    if not scaling.above:
        return NAN if bits else 0
    cdef uint64_t quarters = 4 * (bits & 0x7FFFFF | 0x800000), is_odd = bits & 1, below = scaling.below
    cdef uint64_t middle = quarters * scaling.above
    cdef uint64_t low = middle - scaling.above * (2 if bits & 0x7FFFFF else 1) + is_odd
    cdef uint64_t count = (middle + 2 * scaling.above - is_odd) // (10 * below) * 10
    if count * below < low:
        count = middle // below
        count += 2 * (middle - count * below) + (count & 1) > below
        if count * below < low:  # the step below a power of two is half as long
            return NAN
    return count / scaling.power if scaling.is_fraction else count * scaling.power


def widened(data, int64_t rows, allocate):
    """Gives a buffer of doubles with the same shortest digits as the float32s, and whether any was left as NaN."""
    buffer = allocate(8 * rows)
    cdef const uint32_t* values = <const uint32_t*>address_of(data)
    cdef double* doubles = <double*>address_of(buffer)
    cdef bint has_rest = False
    cdef double size
    cdef int64_t row
    with nogil:
        for row in range(rows):
            size = shortest(values[row] & 0x7FFFFFFF)
            has_rest |= size != size
            doubles[row] = -size if values[row] >> 31 else size
    return buffer, has_rest
