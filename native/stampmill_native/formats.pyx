"""Python's format specs for numbers. One kernel writes the digits after a minus sign, and Layout does the rest."""

from libc.math cimport fabs, isfinite, isnan, signbit
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport atoi
from libc.string cimport memcpy, memset

from .declining cimport decline
from .doubles cimport WHOLE_POWERS, Scaled, round_to_decimals, shortest, write_exponent, write_with_point
from .integers cimport digit_count, is_digit, write_digits, write_eight
from .registers cimport (BLOCK_ROWS, DONE, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, as_double, double_bits,
                         is_over_budget, set_text, status_of, strict_result, text_of)
from .vectors cimport HAS_VECTOR_DIGITS, leading_zeros, prepare_read, write_four_eights
from .writing cimport append, append_copies, keep, reserve


cdef enum:
    EXACT_DECIMALS = 1074  # no double has a digit past these
    WHOLE_DIGITS = 320  # more than a double has before its point, with its sign and exponent
    SAFE_DIGITS = 15  # so many digits always survive a trip through a double that is not subnormal
    LONGEST_DECIMAL = 100


cdef struct Digits:  # the number 0.ddd * 10 ** point, whose digits go on with zeros
    uint8_t* text
    int count
    int point


cdef inline void drop_zeros(Digits* digits) noexcept nogil:
    while digits.count and digits.text[digits.count - 1] == c"0":
        digits.count -= 1


cdef void round_digits(Digits* digits, int kept) noexcept nogil:
    """Rounds a half to even. The digits have no zero at their end, before and after."""
    if kept >= digits.count:
        return
    cdef bint is_odd = kept > 0 and digits.text[kept - 1] & 1
    cdef bint goes_up = kept >= 0 and digits.text[kept] + (is_odd or digits.count > kept + 1) > c"5"
    digits.count = max(kept, 0)
    if not goes_up:
        drop_zeros(digits)
        return
    while digits.count and digits.text[digits.count - 1] == c"9":
        digits.count -= 1
    if digits.count:
        digits.text[digits.count - 1] += 1
    else:
        digits.text[0], digits.count, digits.point = c"1", 1, digits.point + 1


cdef Digits printed_digits(uint8_t* room, double size, int decimals, bint is_fixed) noexcept nogil:
    """The slow and general way. The locale chooses C's decimal point, so only the digits are read."""
    cdef Digits digits = Digits(room, 0, -1)
    cdef const uint8_t* text = room
    decimals = min(decimals, <int>EXACT_DECIMALS)
    snprintf(<char*>room, EXACT_DECIMALS + WHOLE_DIGITS, b"%.*f" if is_fixed else b"%.*e", decimals, size)
    while text[0] and text[0] != c"e":
        if is_digit(text[0]):
            room[digits.count] = text[0]
            digits.count += 1
        text += 1
    digits.point = digits.count - decimals if is_fixed else atoi(<const char*>text + 1) + 1
    drop_zeros(&digits)
    return digits


cdef Digits significant_digits(uint8_t* room, double size, int wanted) noexcept nogil:
    """`size` rounded to so many digits, or if none are `wanted`, its shortest."""
    if size == 0:
        return Digits(room, 0, 1)
    cdef Scaled number = shortest(size)
    cdef int count = write_digits(room + 24, number.digits)
    cdef Digits digits = Digits(room + 24 - count, count, count + number.exponent)
    if not wanted or (count <= wanted <= SAFE_DIGITS and size > 1e-307):
        return digits
    # The shortest digits round as the exact ones do, unless they end just in the middle.
    if count <= wanted or (count == wanted + 1 and number.digits % 10 == 5):
        return printed_digits(room, size, wanted - 1, False)
    round_digits(&digits, wanted)
    return digits


cdef inline uint8_t* write_range(uint8_t* to, const Digits* digits, int start, int stop) noexcept nogil:
    cdef int i
    for i in range(start, stop):
        to[i - start] = digits.text[i] if 0 <= i < digits.count else c"0"
    return to + (stop - start)


cdef uint8_t* write_fixed(uint8_t* to, const Digits* digits, int decimals, bint keeps_point) noexcept nogil:
    to = write_range(to, digits, 0, digits.point) if digits.point > 0 else write_range(to, digits, -1, 0)
    to[0] = c"."
    return write_range(to + (decimals > 0 or keeps_point), digits, digits.point, digits.point + decimals)


cdef class DigitsKernel(Kernel):
    cdef char style  # the spec's type in lower case, or 0
    cdef int precision  # or -1
    cdef bint is_upper, alternate, drops_negative_zero

    def __init__(self, int out, args, spec):
        Kernel.__init__(self, out, args)
        self.style, self.is_upper = ord(spec.type.lower() or "\0"), spec.type.isupper()
        self.precision = -1 if spec.precision is None else spec.precision
        self.alternate, self.drops_negative_zero = spec.alternate, spec.drops_negative_zero

    cdef inline void finish(self, Block* block, Register* out, int row, uint8_t* end) noexcept nogil:
        cdef const uint8_t* text = block.arena.next
        cdef const uint8_t* rest = text + 1
        end[0] = c"%"
        keep(block, out, row, end + (self.style == c"%"))
        if self.drops_negative_zero and text[0] == c"-":
            while rest < end and (rest[0] == c"0" or rest[0] == c"."):
                rest += 1
            if rest == end or rest[0] | 32 == c"e":
                set_text(out, row, text + 1, out.lengths[row] - 1)


cdef inline bint scale_small(int64_t* digits, const int64_t* values, Py_ssize_t rows, int decimals) noexcept nogil:
    """Rounds each size * 10 ** decimals. Gives False if one has more than 8 digits."""
    cdef double scaled, rounded, scale = WHOLE_POWERS[decimals], whole = 4503599627370496.0  # 2 ** 52 has no fraction
    cdef int64_t excesses = 0, doubts = 0
    cdef int64_t margins[BLOCK_ROWS]  # negative where the product is so near a half that its own rounding may count
    cdef Py_ssize_t row
    for row in range(rows):
        scaled = fabs(as_double(values[row])) * scale
        rounded = scaled + whole
        digits[row] = (double_bits(rounded) & INT64_MAX) - double_bits(whole)
        margins[row] = double_bits(0.4999999 - fabs(rounded - whole - scaled))
        excesses |= 99999998 - digits[row]
        doubts |= margins[row]
    for row in range(rows if doubts < 0 <= excesses else 0):
        if margins[row] < 0:
            round_to_decimals(fabs(as_double(values[row])), decimals, <uint64_t*>&digits[row])
    return excesses >= 0


cdef int write_small_fixed(Register out, const int64_t* values, Block* block, int decimals) except -1 nogil:
    """The usual case of the type f, if this is one. Each row has 16 bytes, and its point lies at the same place."""
    cdef int64_t digits[BLOCK_ROWS]
    cdef uint8_t spelled[8 * BLOCK_ROWS + 8]
    cdef Py_ssize_t row, length, rows = block.rows
    cdef Py_ssize_t grouped = rows & ~3 if HAS_VECTOR_DIGITS and not block.portable else 0
    if not scale_small(digits, values, rows, decimals):
        return False
    for row in range(0, grouped, 4):
        prepare_read(values + row)
        write_four_eights(spelled + 8 * row, digits + row)
    for row in range(grouped, rows):
        write_eight(spelled + 8 * row, digits[row])
    cdef uint8_t* end = arena_take(&block.arena, 16 * rows)
    for row in range(rows):
        end += 16
        memcpy(end - 9, spelled + 8 * row, 8)
        memcpy(end - decimals, spelled + 8 * row + 8 - decimals, 8)
        end[-decimals - 1] = c"."
        length = max(<Py_ssize_t>digit_count(digits[row]), <Py_ssize_t>decimals + 1) + 1
        end[-length - 1] = c"-"
        length += values[row] < 0
        set_text(&out, row, end - length, length)
    return True


cdef class FloatDigits(DigitsKernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* values = block.registers[self.a].values
        cdef bint is_fixed = self.style == c"f" or self.style == c"%"
        cdef int row, precision = 6 if self.precision < 0 and self.style else self.precision
        cdef uint64_t digits = 0
        cdef double value
        cdef uint8_t* to
        if is_over_budget(block, (WHOLE_DIGITS + precision) * block.rows):
            return TOO_MANY_ROWS
        if self.style == c"f" and 0 < precision < 8 and not self.drops_negative_zero:
            if write_small_fixed(out[0], values, block, precision):
                return DONE
        reserve(block, (WHOLE_DIGITS + precision) * block.rows)
        for row in range(block.rows):
            value, to = as_double(values[row]) * (100 if self.style == c"%" else 1), block.arena.next
            to[0] = c"-"
            to += signbit(value) != 0 and not isnan(value)
            if not isfinite(value):
                memcpy(to, <const char*>b"infINFnanNAN" + (6 if isnan(value) else 0) + 3 * self.is_upper, 3)
                to += 3
            elif is_fixed and round_to_decimals(fabs(value), precision, &digits):
                to = write_with_point(to, digits, precision) + (self.alternate and not precision)
            else:
                to = self.write(to, fabs(value), precision, is_fixed)
            self.finish(block, out, row, to)
        out.is_packed = not self.drops_negative_zero
        return DONE

    cdef uint8_t* write(self, uint8_t* to, double size, int precision, bint is_fixed) noexcept nogil:
        cdef uint8_t room[EXACT_DECIMALS + WHOLE_DIGITS]
        cdef Digits digits
        if is_fixed:
            digits = printed_digits(room, size, precision, True)
            return write_fixed(to, &digits, precision, self.alternate)
        cdef int wanted = precision + 1 if self.style == c"e" else 0 if precision < 0 else max(precision, 1)
        digits = significant_digits(room, size, wanted)
        cdef int shown = wanted if wanted and (self.alternate or self.style == c"e") else digits.count
        cdef int exponent = digits.point - 1, least_decimals = not self.style
        if self.style != c"e" and -4 <= exponent < (wanted - least_decimals if wanted else 16):
            return write_fixed(to, &digits, max(shown - digits.point, least_decimals), self.alternate)
        digits.point = 1
        to = write_fixed(to, &digits, max(shown - 1, 0), self.alternate)
        return write_exponent(to, c"E" if self.is_upper else c"e", exponent)


cdef class DecimalDigits(DigitsKernel):
    """A decimal's plain text, under the types f, F and %, or with no type and no precision. All else is declined."""

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef bint is_covered = self.style == c"f" or self.style == c"%" or (not self.style and self.precision < 0)
        cdef int row, most = LONGEST_DECIMAL + 8 + max(self.precision, 0)
        cdef uint8_t* end
        if is_over_budget(block, most * block.rows):
            return TOO_MANY_ROWS
        reserve(block, most * block.rows)
        for row in range(block.rows):
            end = NULL
            if is_covered and 0 < source.lengths[row] <= LONGEST_DECIMAL:
                end = self.write(block.arena.next, text_of(source, row), source.lengths[row])
            if end:
                self.finish(block, out, row, end)
            else:
                decline(block, out, row)
        return DONE

    cdef uint8_t* write(self, uint8_t* to, const uint8_t* text, int length) noexcept nogil:
        cdef uint8_t room[LONGEST_DECIMAL]
        cdef Digits digits = Digits(&room[0], 0, 0)
        cdef int i, sign = text[0] == c"-", point = length
        for i in range(sign, length):
            if text[i] == c"." and point == length and sign < i < length - 1:
                point = i
            elif not is_digit(text[i]):
                return NULL
            elif digits.count or text[i] != c"0":
                room[digits.count] = text[i]
                digits.count += 1
        cdef int decimals = max(length - point - 1, 0) - (2 if self.style == c"%" else 0)
        digits.point = digits.count - decimals
        if length == sign or (not self.style and digits.point + (not digits.count) <= -6):
            return NULL  # with no type, so small a number is written with an exponent
        if not digits.count:
            digits.point = 0
        decimals = self.precision if self.precision >= 0 else max(decimals, 0)
        drop_zeros(&digits)
        round_digits(&digits, digits.point + decimals)
        to[0] = c"-"
        return write_fixed(to + sign, &digits, decimals, False)


cdef inline Py_ssize_t hex_length(uint64_t size) noexcept nogil:
    return (67 - leading_zeros(size | 1)) // 4


cdef class RadixDigits(Kernel):
    """An integer under the type b, o, x or X, and padded with zeros to a width that counts the sign."""

    cdef int bits, width
    cdef const char* alphabet
    cdef uint8_t pairs[256][2]  # a byte's two hex digits

    def __init__(self, int out, args, tuple shape):
        Kernel.__init__(self, out, args)
        style, self.width = shape
        self.bits = {"b": 1, "o": 3}.get(style, 4)
        self.alphabet = <const char*>b"0123456789abcdef0123456789ABCDEF" + <int>(16 if style == "X" else 0)
        cdef int byte
        for byte in range(256):
            self.pairs[byte][0], self.pairs[byte][1] = self.alphabet[byte >> 4], self.alphabet[byte & 15]

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* values = block.registers[self.a].values
        cdef int row, length, bits = self.bits, slot = max(64 // self.bits + 2, self.width)
        cdef uint64_t size
        if is_over_budget(block, slot * block.rows):
            return TOO_MANY_ROWS
        cdef uint8_t* end = arena_take(&block.arena, slot * block.rows)
        if bits == 4 and self.width <= 16 and self.write_hex(out[0], values, end, block.rows):
            return DONE
        memset(end, c"0", slot * block.rows)
        for row in range(block.rows):
            end += slot
            size, length = 0 - <uint64_t>values[row] if values[row] < 0 else <uint64_t>values[row], 0
            while size or not length:
                length += 1
                end[-length] = self.alphabet[size & ((1 << bits) - 1)]
                size >>= bits
            length = max(length + (values[row] < 0), self.width)
            if values[row] < 0:
                end[-length] = c"-"
            set_text(out, row, end - length, length)
        return DONE

    cdef bint write_hex(self, Register out, const int64_t* values, uint8_t* to, Py_ssize_t rows) noexcept nogil:
        """The usual case, if no number is negative. Every row gets as many bytes' digits as the longest needs."""
        cdef int64_t all_values = 0
        cdef Py_ssize_t row, place, length, width = self.width
        for row in range(rows):
            all_values |= values[row]
        if all_values < 0:
            return False
        cdef Py_ssize_t longest = max(hex_length(all_values), width), slot = longest + (longest & 1)
        for place in range(slot // 2):
            for row in range(rows):
                memcpy(to + slot * (row + 1) - 2 * place - 2, self.pairs[values[row] >> 8 * place & 255], 2)
        for row in range(rows):
            length = width if longest == width else max(hex_length(values[row]), width)
            set_text(&out, row, to + slot * (row + 1) - length, length)
        return True


cdef class Layout(Kernel):
    """Gives a number's text its sign, prefix, separators and fill. With `groups_fill`, zeros that fill are digits."""

    cdef uint8_t fill[4]
    cdef uint8_t plus, separator, align, radix
    cdef int fill_size, width, group
    cdef bint has_prefix, groups_fill

    def __init__(self, int out, args, spec, bint groups_fill):
        Kernel.__init__(self, out, args)
        cdef bytes fill = spec.fill_character.encode()
        self.fill_size, self.width, self.groups_fill = len(fill), spec.width, groups_fill
        memcpy(self.fill, <const char*>fill, self.fill_size)
        self.align = ord(spec.number_align)
        self.plus = ord(spec.sign.strip("-") or "\0")
        self.separator = ord(spec.grouping or "\0")
        self.radix = ord(spec.type) if spec.type in ("b", "o", "x", "X") else 0
        self.has_prefix, self.group = self.radix and spec.alternate, 4 if self.radix else 3

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef int64_t most
        cdef int row
        for row in range(block.rows):
            if status_of(out, row):
                set_text(out, row, block.empty, 0)
                continue
            most = 2 * source.lengths[row] + self.width * self.fill_size + 4
            if is_over_budget(block, most):
                return TOO_MANY_ROWS
            keep(block, out, row, self.write(reserve(block, most), text_of(source, row), source.lengths[row]))
        return DONE

    cdef inline uint8_t* write(self, uint8_t* to, const uint8_t* text, int length) noexcept nogil:
        cdef bint is_negative = text[0] == c"-"
        cdef uint8_t sign = c"-" if is_negative else self.plus
        cdef int i, whole = 0, separators = 0, zeros = 0, until_separator
        text, length = text + is_negative, length - is_negative
        cdef int missing = self.width - length - (sign != 0) - 2 * self.has_prefix
        while self.separator and whole < length and (self.radix or is_digit(text[whole])):
            whole += 1
        if whole:
            if self.groups_fill and missing > 0:
                zeros = max(missing - (whole + missing - 1) // (self.group + 1), 0)
            separators = (whole + zeros - 1) // self.group
        missing = max(missing - zeros - separators, 0)
        cdef int before = missing if self.align == c">" else missing // 2 if self.align == c"^" else 0
        to = append_copies(to, self.fill, self.fill_size, before)
        to[0] = sign
        to += sign != 0
        to[0], to[1] = c"0", self.radix
        to += 2 * self.has_prefix
        if self.align == c"=":
            to, before = append_copies(to, self.fill, self.fill_size, missing), missing
        until_separator = whole + zeros - separators * self.group
        for i in range(-zeros, whole):
            if not until_separator:
                to[0], until_separator = self.separator, self.group
                to += 1
            to[0] = text[i] if i >= 0 else c"0"
            to, until_separator = to + 1, until_separator - 1
        return append_copies(append(to, text + whole, length - whole), self.fill, self.fill_size, missing - before)
