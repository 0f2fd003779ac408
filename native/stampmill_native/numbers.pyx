"""Java's arithmetic and comparisons, and integers from text."""

from libc.math cimport fabs, fmod
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .registers cimport (DONE, DOUBLE, TEXT, Block, Kernel, Register, as_double, double_bits, fail, note_truths,
                         strict_result, text_of)
from .searching cimport are_same
from .vectors cimport divide_small, leading_zeros, prepare_read, rarely


cdef enum Operator:
    ADD, SUB, MUL, WRAPPING_ADD, WRAPPING_SUB, WRAPPING_MUL, DIV, REM, FLOOR_DIV, FLOOR_MOD, MIN, MAX

OPERATORS = (
    "add", "sub", "mul", "wrapping_add", "wrapping_sub", "wrapping_mul", "div", "rem", "floor_div", "floor_mod",
    "min", "max",
)

cdef enum:  # how two values compare, as bits
    LESS = 1
    EQUAL = 2
    GREATER = 4
    UNORDERED = 8

ORDERS = {
    "eq": EQUAL, "ne": LESS | GREATER | UNORDERED, "lt": LESS, "le": LESS | EQUAL, "gt": GREATER, "ge": GREATER | EQUAL,
}


cdef inline bint multiply(int64_t left, int64_t right, int64_t* result) noexcept nogil:
    result[0] = <int64_t>(<uint64_t>left * <uint64_t>right)
    if left == <int32_t>left and right == <int32_t>right:
        return True
    return left != INT64_MIN if right == -1 else right == 0 or result[0] // right == left


cdef inline bint divide(Operator operation, int64_t left, int64_t right, int64_t* result) noexcept nogil:
    cdef int64_t quotient, remainder
    cdef bint wants_quotient = operation == DIV or operation == FLOOR_DIV
    if right == 0 or (right == -1 and left == INT64_MIN):
        result[0] = 0
        return right != 0 and not wants_quotient
    quotient = left // right
    remainder = left - quotient * right
    if operation >= FLOOR_DIV and remainder and (remainder ^ right) < 0:
        quotient -= 1
        remainder += right
    result[0] = quotient if wants_quotient else remainder
    return True


cdef inline bint calculate(Operator operation, int64_t left, int64_t right, int64_t* result) noexcept nogil:
    if operation == ADD or operation == WRAPPING_ADD:
        result[0] = <int64_t>(<uint64_t>left + <uint64_t>right)
        return operation != ADD or (left ^ result[0]) & (right ^ result[0]) >= 0
    if operation == SUB or operation == WRAPPING_SUB:
        result[0] = <int64_t>(<uint64_t>left - <uint64_t>right)
        return operation != SUB or (left ^ right) & (left ^ result[0]) >= 0
    if operation == MUL or operation == WRAPPING_MUL:
        return multiply(left, right, result) or operation != MUL
    if operation == MIN or operation == MAX:
        result[0] = min(left, right) if operation == MIN else max(left, right)
        return True
    return divide(operation, left, right, result)


cdef inline bint divide_by_constant(
    Operator operation, int64_t* out, const int64_t* values, uint64_t divisor, Py_ssize_t rows
) noexcept nogil:
    """Shifts or multiplies, as a compiler would. Gives False if a negative value needs more."""
    cdef bint wants_quotient = operation == DIV or operation == FLOOR_DIV
    cdef uint64_t all_values = 0, quotient, shift = 63 - leading_zeros(divisor)
    cdef Py_ssize_t row
    if divisor & (divisor - 1) == 0:
        for row in range(rows):
            all_values |= values[row]
            out[row] = values[row] >> shift if wants_quotient else values[row] & (divisor - 1)
        return operation >= FLOOR_DIV or all_values >> 63 == 0
    for row in range(rows):
        prepare_read(values + row)
        all_values |= values[row]
        quotient = divide_small(values[row], divisor)
        out[row] = quotient if wants_quotient else values[row] - quotient * divisor
    if all_values >> (63 - shift) == 0 or all_values >> 63:
        return all_values >> 63 == 0
    for row in range(rows):  # the quotient of a large value may be one too high
        quotient = divide_small(values[row], divisor)
        quotient -= (values[row] - quotient * divisor) >> 63
        out[row] = quotient if wants_quotient else values[row] - quotient * divisor
    return True


cdef inline bint calculate_small(
    Operator operation, int64_t* out, const int64_t* left, const int64_t* right, Py_ssize_t rows
) noexcept nogil:
    """Adds, subtracts or multiplies with no branch. Gives False if the values are large enough to overflow."""
    cdef uint64_t left_sizes = 1, right_sizes = 1, one, other
    cdef Py_ssize_t row
    for row in range(rows):
        left_sizes |= left[row] ^ (left[row] >> 63)
        right_sizes |= right[row] ^ (right[row] >> 63)
    for row in range(rows):
        one, other = left[row], right[row]
        out[row] = one + other if operation == ADD else one - other if operation == SUB else one * other
    if operation == MUL:
        return leading_zeros(left_sizes) + leading_zeros(right_sizes) >= 66
    return (left_sizes | right_sizes) >> 62 == 0


cdef inline bint calculate_usual(
    Operator operation, int64_t* out, const int64_t* left, const Register* right, Py_ssize_t rows
) noexcept nogil:
    if operation == ADD or operation == WRAPPING_ADD:
        return calculate_small(ADD, out, left, right.values, rows)
    if operation == SUB or operation == WRAPPING_SUB:
        return calculate_small(SUB, out, left, right.values, rows)
    if operation == MUL or operation == WRAPPING_MUL:
        return calculate_small(MUL, out, left, right.values, rows)
    if operation == MIN or operation == MAX or not right.is_constant or right.values[0] <= 0:
        return False
    return divide_by_constant(operation, out, left, right.values[0], rows)


cdef inline void fill_doubles(
    Operator operation, int64_t* out, const int64_t* left, const int64_t* right, Py_ssize_t rows
) noexcept nogil:
    cdef double one, other
    cdef Py_ssize_t row
    for row in range(rows):
        one, other = as_double(left[row]), as_double(right[row])
        if operation == ADD or operation == SUB:
            out[row] = double_bits(one + other if operation == ADD else one - other)
        elif operation == MUL or operation == DIV:
            out[row] = double_bits(one * other if operation == MUL else one / other)
        else:
            out[row] = double_bits(fmod(one, other))


cdef inline void calculate_doubles(
    Operator operation, int64_t* out, const int64_t* left, const int64_t* right, Py_ssize_t rows
) noexcept nogil:
    """The usual operators get a loop of their own, which vectorises."""
    if operation == MUL:
        fill_doubles(MUL, out, left, right, rows)
    elif operation == DIV:
        fill_doubles(DIV, out, left, right, rows)
    else:
        fill_doubles(operation, out, left, right, rows)


cdef class Arith(Kernel):
    cdef Operator operation

    def __init__(self, int out, args, str name):
        Kernel.__init__(self, out, args)
        self.operation = OPERATORS.index(name)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* left = block.registers[self.a].values
        cdef const int64_t* right = block.registers[self.b].values
        cdef Operator operation = self.operation
        cdef int row
        if out.type == DOUBLE:
            calculate_doubles(operation, out.values, left, right, block.rows)
            return DONE
        if calculate_usual(operation, out.values, left, &block.registers[self.b], block.rows):
            return DONE
        for row in range(block.rows):
            if not calculate(operation, left[row], right[row], &out.values[row]):
                fail(out, row, block.rows)
        return DONE


cdef inline int utf16_rank(uint8_t byte) noexcept nogil:
    """UTF-16 puts U+E000 to U+FFFF, which start with these two bytes, after the characters beyond U+FFFF."""
    return byte + 16 if byte == 0xEE or byte == 0xEF else byte


cdef inline int text_order(const Register* left, const Register* right, int row) noexcept nogil:
    cdef const uint8_t* one = text_of(left, row)
    cdef const uint8_t* other = text_of(right, row)
    cdef int32_t i, difference = left.lengths[row] - right.lengths[row]
    for i in range(min(left.lengths[row], right.lengths[row])):
        if one[i] != other[i]:
            difference = utf16_rank(one[i]) - utf16_rank(other[i])
            break
    return LESS if difference < 0 else GREATER if difference else EQUAL


ctypedef fused Number:
    int64_t
    double


cdef inline int64_t compare_numbers(
    int64_t* out, const Number* left, const Number* right, Py_ssize_t rows, int relation, bint is_negated
) noexcept nogil:
    """Gives the number of rows that are true."""
    cdef int64_t count = 0, truth
    cdef Number one, other
    cdef Py_ssize_t row
    for row in range(rows):
        memcpy(&one, left + row, 8)
        memcpy(&other, right + row, 8)
        truth = (one == other if relation == EQUAL else one < other if relation == LESS else one <= other) ^ is_negated
        out[row] = truth
        count += truth
    return count


cdef inline int64_t compare_all(
    int64_t* out, const Number* left, const Number* right, Py_ssize_t rows, int accepted
) noexcept nogil:
    """Each relation gets a loop of its own, which vectorises."""
    if accepted == EQUAL or accepted & UNORDERED:
        return compare_numbers(out, left, right, rows, EQUAL, accepted != EQUAL)
    if accepted & GREATER:
        left, right = right, left
    if accepted & EQUAL:
        return compare_numbers(out, left, right, rows, LESS | EQUAL, False)
    return compare_numbers(out, left, right, rows, LESS, False)


cdef inline int64_t compare_texts(
    int64_t* out, Register left, Register right, Py_ssize_t rows, int accepted
) noexcept nogil:
    cdef int64_t count = 0, length
    cdef Py_ssize_t row
    for row in range(rows):
        if accepted == EQUAL or accepted & UNORDERED:
            length = min(left.lengths[row], right.lengths[row])
            out[row] = (accepted == EQUAL) == (
                (left.lengths[row] == right.lengths[row]) & are_same(text_of(&left, row), text_of(&right, row), length)
            )
        else:
            out[row] = text_order(&left, &right, row) & accepted != 0
        count += out[row]
    return count


cdef class Compare(Kernel):
    cdef int accepted

    def __init__(self, int out, args, str name):
        Kernel.__init__(self, out, args)
        self.accepted = ORDERS[name]

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Register left = block.registers[self.a], right = block.registers[self.b]
        cdef int64_t count
        if left.type == TEXT:
            count = compare_texts(out.values, left, right, block.rows, self.accepted)
        elif left.type == DOUBLE:
            count = compare_all(out.values, <double*>left.values, <double*>right.values, block.rows, self.accepted)
        else:
            count = compare_all(out.values, left.values, right.values, block.rows, self.accepted)
        note_truths(out, count, block.rows)
        return DONE


cdef class ToDouble(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const int64_t* values = block.registers[self.a].values
        cdef Py_ssize_t row
        for row in range(block.rows):
            out[row] = double_bits(<double>values[row])
        return DONE


cdef class Truncate(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const int64_t* values = block.registers[self.a].values
        cdef double value, limit = -<double>INT64_MIN
        cdef Py_ssize_t row
        for row in range(block.rows):
            value = as_double(values[row])
            if rarely(not fabs(value) < limit):
                out[row] = INT64_MAX if value > 0 else INT64_MIN if value < 0 else 0
            else:
                out[row] = <int64_t>value
        return DONE


cdef inline bint parse_integer(const uint8_t* text, const uint8_t* end, int64_t* result) noexcept nogil:
    cdef bint is_negative = text < end and text[0] == c"-"
    cdef uint64_t size = 0
    text += text < end and (is_negative or text[0] == c"+")
    while end - text > 19 and text[0] == c"0":
        text += 1
    if not 0 < end - text <= 19:
        return False
    while text < end:
        if <uint8_t>(text[0] - c"0") > 9:
            return False
        size = size * 10 + (text[0] - c"0")
        text += 1
    result[0] = <int64_t>(0 - size if is_negative else size)
    return size <= <uint64_t>INT64_MAX + is_negative


cdef class ParseInt(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef int row
        for row in range(block.rows):
            if not parse_integer(text_of(source, row), text_of(source, row) + source.lengths[row], &out.values[row]):
                fail(out, row, block.rows)
        return DONE
