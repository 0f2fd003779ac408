"""Python's bitwise operators and `**`, on integers. A result past 64 bits fails, and so does a negative count."""

from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from .registers cimport DONE, Block, Kernel, Register, fail, strict_result


cdef enum Operator:
    AND, OR, XOR, SHIFT_LEFT, SHIFT_RIGHT, POWER

OPERATORS = ("and", "or", "xor", "shift_left", "shift_right", "power")


cdef inline bint power(int64_t base, int64_t exponent, int64_t* result) noexcept nogil:
    cdef bint is_negative = base < 0 and exponent & 1
    cdef uint64_t size = 1, factor = 0 - <uint64_t>base if base < 0 else <uint64_t>base
    cdef uint64_t most = (<uint64_t>INT64_MAX + is_negative) // max(factor, <uint64_t>1)
    cdef int64_t left = min(exponent, <int64_t>64)
    while left > 0 and size <= most:
        size *= factor
        left -= 1
    result[0] = <int64_t>(0 - size if is_negative else size)
    return left == 0


cdef inline bint shift(Operator operation, int64_t value, int64_t count, int64_t* result) noexcept nogil:
    cdef int bits = <int>min(<uint64_t>count, <uint64_t>63)
    if operation == SHIFT_RIGHT:
        result[0] = value >> bits
        return count >= 0
    result[0] = <int64_t>(<uint64_t>value << bits)
    return count >= 0 and result[0] >> bits == value and (count < 64 or value == 0)


cdef class Bitwise(Kernel):
    cdef Operator operation

    def __init__(self, int out, args, str name):
        Kernel.__init__(self, out, args)
        self.operation = OPERATORS.index(name)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* left = block.registers[self.a].values
        cdef const int64_t* right = block.registers[self.b].values
        cdef int64_t* result = out.values
        cdef Operator operation = self.operation
        cdef int row, rows = block.rows
        for row in range(rows):
            if operation == AND:
                result[row] = left[row] & right[row]
            elif operation == OR:
                result[row] = left[row] | right[row]
            elif operation == XOR:
                result[row] = left[row] ^ right[row]
            elif operation == POWER:
                if not power(left[row], right[row], &result[row]):
                    fail(out, row, rows)
            elif not shift(operation, left[row], right[row], &result[row]):
                fail(out, row, rows)
        return DONE
