"""Doubles to and from decimal text, exactly.

`shortest` is Raffaello Giulietti's Schubfach method, and `nearest_double` follows Eisel and Lemire. Both multiply by
the leading 128 bits of a power of ten.
"""

from libc.math cimport fabs, isfinite, isnan, signbit
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .declining cimport decline
from .integers cimport is_digit, write_eight
from .registers cimport (ANY, BOOL, DONE, DOUBLE, FAILED, INT, TEXT, TOO_MANY_ROWS, Block, Kernel, Register,
                         arena_take, as_double, blank, double_bits, is_over_budget, set_text, strict_result,
                         text_of)
from .writing cimport keep, reserve


cdef extern from * nogil:
    """
    typedef struct { uint64_t high, low; } sm_wide;

    static inline sm_wide sm_multiply(uint64_t left, uint64_t right) {
        sm_wide product;
        product.low = left * right;
    #ifdef __SIZEOF_INT128__
        product.high = (uint64_t)((unsigned __int128)left * right >> 64);
    #else
        uint64_t one = (left >> 32) * (uint32_t)right + ((uint64_t)(uint32_t)left * (uint32_t)right >> 32);
        uint64_t other = (right >> 32) * (uint32_t)left + (uint32_t)one;
        product.high = (left >> 32) * (right >> 32) + (one >> 32) + (other >> 32);
    #endif
        return product;
    }
    """
    ctypedef struct Wide "sm_wide":
        uint64_t high
        uint64_t low

    Wide multiply "sm_multiply"(uint64_t left, uint64_t right)


cdef enum:
    LEAST_POWER = -292
    MOST_POWER = 324
    FRACTION_BITS = 52
    BIAS = 1075  # a double is its 53 bits times 2 ** (its exponent field - BIAS)
    MOST_EXACT_POWER = 22

cdef Wide POWERS[MOST_POWER - LEAST_POWER + 1]  # the leading bits of each power of ten, rounded up
cdef double EXACT_POWERS[MOST_EXACT_POWER + 1]
cdef uint8_t NEEDED_DECIMALS[10000]  # of four, without the zeros at their end


cdef int fill_powers() except -1:
    cdef object one = 1, ten = 10
    cdef int exponent, four
    for four in range(10000):
        NEEDED_DECIMALS[four] = 1 + (four % 1000 != 0) + (four % 100 != 0) + (four % 10 != 0)
    for exponent in range(LEAST_POWER, MOST_POWER + 1):
        power = ten ** abs(exponent)
        if exponent < 0:
            leading = -(-(one << (127 + power.bit_length())) // power)
        else:
            leading = -(-(power << 128) >> power.bit_length())
        POWERS[exponent - LEAST_POWER].high, POWERS[exponent - LEAST_POWER].low = divmod(leading, one << 64)
        if 0 <= exponent <= MOST_DECIMALS:
            WHOLE_POWERS[exponent] = power
        if 0 <= exponent <= MOST_EXACT_POWER:
            EXACT_POWERS[exponent] = power
    return 0


fill_powers()


cdef inline int floor_shift(int value, int bits) noexcept nogil:
    """C leaves the shift of a negative number to the compiler."""
    return <int>((<int64_t>value + (<int64_t>2048 << bits)) >> bits) - 2048


cdef inline int log2_of_power(int exponent) noexcept nogil:
    return floor_shift(exponent * 1741647, 19)


cdef inline Wide times_power(uint64_t factor, int exponent) noexcept nogil:
    """The upper 128 of the product's 192 bits."""
    cdef Wide product = multiply(POWERS[exponent - LEAST_POWER].high, factor)
    cdef uint64_t carried = multiply(POWERS[exponent - LEAST_POWER].low, factor).high
    product.low += carried
    product.high += product.low < carried
    return product


cdef inline uint64_t rounded_to_odd(Wide product) noexcept nogil:
    return product.high | (product.low > 1)


cdef inline uint64_t split_double(double size, int* exponent) noexcept nogil:
    """The integer that gives `size`, which has no sign, when it is multiplied by 2 ** exponent."""
    cdef uint64_t bits = double_bits(size)
    cdef int field = max(<int>(bits >> FRACTION_BITS), 1)
    exponent[0] = field - BIAS
    return bits - (<uint64_t>(field - 1) << FRACTION_BITS)


cdef inline Scaled without_zeros(uint64_t digits, int exponent) noexcept nogil:
    if digits % 10 == 0:
        while digits % 100000000 == 0:
            digits, exponent = digits // 100000000, exponent + 8
        if digits % 10000 == 0:
            digits, exponent = digits // 10000, exponent + 4
        if digits % 100 == 0:
            digits, exponent = digits // 100, exponent + 2
        if digits % 10 == 0:
            digits, exponent = digits // 10, exponent + 1
    return Scaled(digits, exponent)


cdef Scaled shortest(double size) noexcept nogil:
    """The fewest digits that read back as `size`, which is finite and above 0. Of several, the nearest."""
    cdef int binary
    cdef uint64_t bits = split_double(size, &binary)
    cdef bint is_lopsided = bits == <uint64_t>1 << FRACTION_BITS and binary > 1 - BIAS
    cdef int exponent = floor_shift(binary * 1262611 - 524031 * is_lopsided, 22)
    cdef int shift = binary + log2_of_power(-exponent) + 1
    # These three count quarters of 10 ** exponent: the number, and the ends of the range that rounds to it.
    cdef uint64_t middle = rounded_to_odd(times_power(4 * bits << shift, -exponent))
    cdef uint64_t least = rounded_to_odd(times_power((4 * bits - 2 + is_lopsided) << shift, -exponent)) + (bits & 1)
    cdef uint64_t most = rounded_to_odd(times_power((4 * bits + 2) << shift, -exponent)) - (bits & 1)
    cdef uint64_t digits = middle // 4, fewer = middle // 40
    cdef bint fits_below = least <= 40 * fewer, fits_above = 40 * fewer + 40 <= most
    if fewer and fits_below != fits_above:
        return without_zeros(fewer + fits_above, exponent + 1)
    fits_below, fits_above = least <= 4 * digits, 4 * digits + 4 <= most
    if fits_below == fits_above:
        fits_above = middle + (digits & 1) > 4 * digits + 2
    return without_zeros(digits + fits_above, exponent)


cdef bint round_to_decimals(double size, int decimals, uint64_t* digits) noexcept nogil:
    """Rounds size * 10 ** decimals, a half to even. False if that takes more than 64 bits."""
    cdef int binary
    cdef uint64_t rest, half = <uint64_t>1 << 63, bits = split_double(size, &binary)
    cdef int shift = -binary
    if decimals > MOST_DECIMALS or shift <= 0:
        return False
    cdef Wide product = multiply(bits, WHOLE_POWERS[decimals])
    if shift < 64:
        if product.high >> (shift - 1):
            return False
        digits[0], rest = product.high << (64 - shift) | product.low >> shift, product.low << (64 - shift)
    elif shift == 64:
        digits[0], rest = product.high, product.low
    elif shift < 128:
        digits[0], rest = product.high >> (shift - 64), product.high << (128 - shift) | (product.low != 0)
    else:
        digits[0], rest = 0, 0
    digits[0] += rest > half - (digits[0] & 1)
    return True


cdef bint nearest_double(uint64_t digits, int64_t exponent, double* size) noexcept nogil:
    """False if the number is too near the middle of two doubles to tell, or is very large or small."""
    cdef int step = 32, binary
    cdef uint64_t rest, half
    if not digits or (digits >> 53 == 0 and -MOST_EXACT_POWER <= exponent <= MOST_EXACT_POWER):
        size[0] = <double><int64_t>digits
        if digits and exponent:
            size[0] = size[0] * EXACT_POWERS[exponent] if exponent > 0 else size[0] / EXACT_POWERS[-exponent]
        return True
    if not LEAST_POWER <= exponent <= -LEAST_POWER - 4:
        return False
    binary = log2_of_power(<int>exponent) + 1
    while step:
        if digits >> (64 - step) == 0:
            digits, binary = digits << step, binary - step
        step //= 2
    cdef Wide product = times_power(digits, <int>exponent)
    cdef int dropped = 10 + <int>(product.high >> 63)
    half = <uint64_t>1 << (dropped - 1)
    rest = product.high & (2 * half - 1)
    if (rest == half and product.low <= 2) or (rest == half - 1 and ~product.low <= 2):
        return False
    digits = (product.high >> dropped) + (rest >= half)
    size[0] = as_double(<int64_t>((<uint64_t>(binary + dropped + BIAS - 1) << FRACTION_BITS) + digits))
    return True


cdef Reading read_double(const uint8_t* text, const uint8_t* end, double* value) noexcept nogil:
    """Reads digits with an optional sign, point and exponent."""
    cdef bint is_negative = text < end and text[0] == c"-", has_point = False, is_cut = False, lowers
    cdef int64_t exponent = 0, written = 0
    cdef uint64_t digits = 0
    cdef double above
    text += text < end and (is_negative or text[0] == c"+")
    cdef const uint8_t* start = text
    while text < end:
        if not is_digit(text[0]):
            if text[0] != c"." or has_point:
                break
            has_point = True
        elif digits < 1000000000000000000ULL:
            digits, exponent = 10 * digits + (text[0] - c"0"), exponent - has_point
        else:
            is_cut, exponent = is_cut or text[0] != c"0", exponent + (not has_point)
        text += 1
    if text - start == has_point:
        return NO_NUMBER
    if text < end and text[0] | 32 == c"e":
        text += 1
        lowers = text < end and text[0] == c"-"
        text += text < end and (lowers or text[0] == c"+")
        if text == end:
            return NO_NUMBER
        while text < end and is_digit(text[0]):
            written = min(10 * written + (text[0] - c"0"), <int64_t>1 << 40)
            text += 1
        exponent += -written if lowers else written
    if text < end:
        return NO_NUMBER
    if not nearest_double(digits, exponent, value):
        return UNDECIDED
    if is_cut and not (nearest_double(digits + 1, exponent, &above) and above == value[0]):
        return UNDECIDED
    value[0] = -value[0] if is_negative else value[0]
    return READ


cdef inline uint8_t* write_word(uint8_t* to, const char* word, int length) noexcept nogil:
    memcpy(to, word, length)
    return to + length


cdef inline Scaled as_java_rounds(uint64_t whole) noexcept nogil:
    """Java 8 to 18 print a double from 2 ** 53 to 2 ** 63 as its integer, less the insignificant digits."""
    cdef uint64_t unit = 100 if whole >> 61 else 10 if whole >> 58 else 1
    return without_zeros((whole + unit // 2) // unit * unit, 0)


cdef inline uint8_t* write_short(uint8_t* to, double value, bint as_java) noexcept nogil:
    """The quick way for a number such as a price. Gives NULL if the number is not of that kind.

    No two numbers of up to 15 digits read as one double, so if such digits read back, they are the shortest.
    """
    cdef double size = fabs(value), scale = 1e8 if size < 1e7 else 1e4
    if not 1e-3 <= size < (1e7 if as_java else 1e11):
        return NULL
    cdef uint64_t digits = <uint64_t><int64_t>(size * scale + 0.5)
    if <double><int64_t>digits / scale != size:
        return NULL
    digits *= 1 if size < 1e7 else 10000
    cdef uint32_t decimals = <uint32_t>(digits % 100000000)
    to[0] = c"-"
    to = write_whole(to + (value < 0), digits // 100000000)
    to[0] = c"."
    write_eight(to + 1, decimals)
    return to + 1 + (4 + NEEDED_DECIMALS[decimals % 10000] if decimals % 10000 else NEEDED_DECIMALS[decimals // 10000])


cdef uint8_t* write_double(uint8_t* to, double value, bint as_java) noexcept nogil:
    """Writes Python's `repr` or Java's `Double.toString`, and gives the end."""
    cdef double size = fabs(value)
    cdef Scaled number
    cdef int decimals = 0
    if isnan(value):
        return write_word(to, b"NaN", 3) if as_java else write_word(to, b"nan", 3)
    to[0] = c"-"
    to += signbit(value) != 0
    if not isfinite(value):
        return write_word(to, b"Infinity", 8) if as_java else write_word(to, b"inf", 3)
    if size == 0:
        return write_word(to, b"0.0", 3)
    if as_java and 9007199254740992.0 <= size < 9223372036854775808.0:
        number = as_java_rounds(<uint64_t>size)
    else:
        number = shortest(size)
    if (1e-3 <= size < 1e7) if as_java else (1e-4 <= size < 1e16):
        if number.exponent >= 0:
            number = Scaled(number.digits * WHOLE_POWERS[number.exponent + 1], -1)
        return write_with_point(to, number.digits, -number.exponent)
    while decimals < MOST_DECIMALS and number.digits >= WHOLE_POWERS[decimals + 1]:
        decimals += 1
    to = write_with_point(to, number.digits, decimals)
    number.exponent += decimals
    if not as_java:
        return write_exponent(to, c"e", number.exponent)
    to = write_word(write_word(to, b".0", 0 if decimals else 2), b"E-", 1 + (number.exponent < 0))
    return write_with_point(to, max(number.exponent, -number.exponent), 0)


cdef class FloatText(Kernel):
    cdef bint as_java

    def __init__(self, int out, args, bint as_java):
        Kernel.__init__(self, out, args)
        self.as_java = as_java

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Register to = out[0]
        cdef const int64_t* values = block.registers[self.a].values
        cdef bint as_java = self.as_java
        cdef int row
        if is_over_budget(block, DOUBLE_TEXT_BYTES * block.rows):
            return TOO_MANY_ROWS
        cdef uint8_t* start = reserve(block, DOUBLE_TEXT_BYTES * block.rows)
        cdef uint8_t* end
        for row in range(block.rows):
            end = write_short(start, as_double(values[row]), as_java)
            if not end:
                end = write_double(start, as_double(values[row]), as_java)
            set_text(&to, row, start, end - start)
            start = end
        arena_take(&block.arena, start - block.arena.next)
        out.is_packed = True
        return DONE


cdef class ParseFloat(Kernel):
    """Text that is no number fails its row if the kernel `is_strict`, and is declined otherwise."""

    cdef bint is_strict

    def __init__(self, int out, args, bint is_strict):
        Kernel.__init__(self, out, args)
        self.is_strict = is_strict

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef Reading reading
        cdef double value = 0
        cdef int row
        for row in range(block.rows):
            reading = read_double(text_of(source, row), text_of(source, row) + source.lengths[row], &value)
            if reading == READ:
                out.values[row] = double_bits(value)
            elif reading == NO_NUMBER and self.is_strict:
                blank(block, out, row, FAILED)
            else:
                decline(block, out, row)
        return DONE


cdef class ScalarText(Kernel):
    """Text, a boolean or a number as Java prints it, from a register of any type. Other values are declined."""

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef int64_t value
        cdef uint8_t* to
        cdef int row, tag
        if is_over_budget(block, DOUBLE_TEXT_BYTES * block.rows):
            return TOO_MANY_ROWS
        reserve(block, DOUBLE_TEXT_BYTES * block.rows)
        for row in range(block.rows):
            tag = source.tags[row] if source.type == ANY else <int>source.type
            value, to = source.values[row], block.arena.next
            if tag == TEXT:
                set_text(out, row, text_of(source, row), source.lengths[row])
            elif tag == INT:
                to[0] = c"-"
                to = write_with_point(to + (value < 0), 0 - <uint64_t>value if value < 0 else <uint64_t>value, 0)
                keep(block, out, row, to)
            elif tag == DOUBLE:
                keep(block, out, row, write_double(to, as_double(value), True))
            elif tag == BOOL:
                keep(block, out, row, write_word(to, b"true", 4) if value else write_word(to, b"false", 5))
            else:
                decline(block, out, row)
        return DONE
