"""Integers as decimal text."""

from libc.stdint cimport int32_t, int64_t, intptr_t, uint32_t
from libc.string cimport memset

from .bounds cimport are_between
from .registers cimport (BLOCK_ROWS, DONE, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, is_over_budget, set_text,
                         strict_result)
from .vectors cimport HAS_VECTOR_DIGITS, prepare_read, write_four_eights


cdef enum:
    EIGHT_DIGITS = 100000000  # the least number that has more

cdef uint64_t POWERS_OF_TEN[20]


cdef void fill_quads() noexcept:
    cdef int number, place, rest
    for number in range(10000):
        rest = number
        for place in range(3, -1, -1):
            QUADS[number][place] = c"0" + rest % 10
            rest //= 10


cdef void fill_digit_steps() noexcept:
    cdef uint64_t digits = 1, power = 10, carry = <uint64_t>1 << 32
    cdef int bit
    for bit in range(32):
        if power <= <uint64_t>1 << bit:
            digits, power = digits + 1, power * 10
        DIGIT_STEPS[63 - bit] = digits * carry + carry - min(power, carry)


cdef void fill_powers() noexcept:
    cdef int digits
    POWERS_OF_TEN[0] = 1
    for digits in range(1, 20):
        POWERS_OF_TEN[digits] = 10 * POWERS_OF_TEN[digits - 1]


fill_quads()
fill_digit_steps()
fill_powers()


cdef inline uint64_t long_digit_count(uint64_t size) noexcept nogil:
    cdef uint64_t fewest = (64 - leading_zeros(size | 1)) * 1233 >> 12  # 1233 / 4096 is the logarithm of 2
    return fewest + (size | 1 >= POWERS_OF_TEN[fewest])


cdef inline bint write_small(Register* out, const int64_t* values, uint8_t* to, Block* block) noexcept nogil:
    """Gives each row eight bytes, and gives whether every number is from 0 and fits them.

    The digits are counted in the loop that writes them, so that the two overlap.
    """
    cdef Py_ssize_t row, group, rows = block.rows
    cdef Py_ssize_t groups = rows // 4 if HAS_VECTOR_DIGITS and not block.portable else 0
    cdef int32_t* lengths = out.lengths
    cdef int64_t* addresses = out.values
    cdef uint64_t value, length, bits = 0
    for group in range(groups):
        prepare_read(values + 4 * group)
        write_four_eights(to, values + 4 * group)
        for row in range(4):
            value = values[4 * group + row]
            bits |= value
            length = digit_count(value)
            lengths[4 * group + row] = length
            addresses[4 * group + row] = <intptr_t>to + 8 * (row + 1) - length
        to += 32
    for row in range(4 * groups, rows):
        if <uint64_t>values[row] >= EIGHT_DIGITS:
            return False
        write_eight(to, values[row])
        to += 8
        length = digit_count(values[row])
        set_text(out, row, to - length, length)
    return bits < EIGHT_DIGITS or are_between(values, 0, EIGHT_DIGITS - 1, rows)


cdef inline bint write_large(Register* out, const int64_t* values, uint8_t* to, Block* block) noexcept nogil:
    """Gives each row 16 or 24 bytes, with zeros before its digits, and gives whether no number is negative."""
    cdef int64_t eights[3 * BLOCK_ROWS + 3]
    cdef int64_t bits = 0
    cdef uint64_t high, highest, length
    cdef Py_ssize_t i, row, rows = block.rows
    for row in range(rows):
        bits |= values[row]
    if bits < 0 or not HAS_VECTOR_DIGITS or block.portable:
        return False
    cdef Py_ssize_t count = 2 if bits < EIGHT_DIGITS * <int64_t>EIGHT_DIGITS else 3
    for row in range(rows):
        prepare_read(values + row)
        high = <uint64_t>values[row] // EIGHT_DIGITS
        eights[count * row + count - 1] = values[row] - high * EIGHT_DIGITS
        if count == 3:
            highest = divide_small(high, EIGHT_DIGITS)
            eights[3 * row], eights[3 * row + 1] = highest, high - highest * EIGHT_DIGITS
        else:
            eights[2 * row] = high
        length = long_digit_count(values[row])
        set_text(out, row, to + 8 * count * (row + 1) - length, length)
    memset(eights + count * rows, 0, 3 * sizeof(int64_t))
    for i in range(0, count * rows, 4):
        write_four_eights(to + 8 * i, eights + i)
    return True


cdef inline bint write_usual(Register* out, const int64_t* values, uint8_t* to, Block* block, int width) noexcept nogil:
    """The usual case, if this is one: no number is negative."""
    cdef Py_ssize_t row, rows = block.rows
    cdef int32_t length
    if width > 16:
        return False
    if width > 8 and are_between(values, 0, EIGHT_DIGITS - 1, rows):
        for row in range(rows):
            prepare_read(values + row)
            set_text(out, row, to + 16 * (row + 1) - width, width)
            memset(to + 16 * row, c"0", 8)
            write_eight(to + 16 * row + 8, values[row])
        return True
    cdef bint may_be_small = width <= 8 and <uint64_t>(values[0] | values[rows - 1]) < 2 * EIGHT_DIGITS
    if not ((may_be_small and write_small(out, values, to, block)) or write_large(out, values, to, block)):
        return False
    cdef int32_t* lengths = out.lengths
    cdef int64_t* addresses = out.values
    for row in range(rows if width > 1 else 0):
        length = max(lengths[row], width)
        addresses[row] -= length - lengths[row]
        lengths[row] = length
    return True


cdef class Number(Kernel):
    """An integer as text, padded with zeros to `width`, which counts the sign."""

    cdef int width

    def __init__(self, int out, args, int width):
        Kernel.__init__(self, out, args)
        self.width = width

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register out = strict_result(self, block)[0]
        cdef const int64_t* values = block.registers[self.a].values
        cdef int row, length, rows = block.rows, width = self.width
        cdef int64_t slot = max(width, 24)
        if is_over_budget(block, slot * rows):
            return TOO_MANY_ROWS
        cdef uint8_t* end = arena_take(&block.arena, slot * rows)
        if write_usual(&out, values, end, block, width):
            return DONE
        if width > 8:
            memset(end, c"0", <uint32_t>(slot * rows))
        for row in range(rows):
            end += slot
            if values[row] >= 0:
                length = max(write_digits(end, values[row]), width)
            else:
                length = max(write_digits(end, 0 - <uint64_t>values[row]) + 1, width)
                end[-length] = c"-"
            set_text(&out, row, end - length, length)
        return DONE


cdef class SpacedNumber(Kernel):
    """An integer as text, padded on the left with spaces to `width`."""

    cdef int width

    def __init__(self, int out, args, int width):
        Kernel.__init__(self, out, args)
        self.width = width

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* values = block.registers[self.a].values
        cdef int row, length, rows = block.rows
        cdef int64_t slot = max(self.width, 24)
        if is_over_budget(block, slot * rows):
            return TOO_MANY_ROWS
        cdef uint8_t* end = arena_take(&block.arena, slot * rows)
        for row in range(rows):
            end += slot
            if values[row] >= 0:
                length = write_digits(end, values[row])
            else:
                length = write_digits(end, 0 - <uint64_t>values[row]) + 1
                end[-length] = c"-"
            while length < self.width:
                length += 1
                end[-length] = c" "
            set_text(out, row, end - length, length)
        return DONE
