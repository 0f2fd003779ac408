"""Kernels that choose among values, and that look at nulls, failures and tags."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from .registers cimport (ALL_FALSE, ALL_TRUE, ANY, DONE, FAILED, MISSING, TEXT, Block, Kernel, Register, Tag,
                         all_statuses, blank, cleared, mark, strict_result)


ctypedef fused Part:
    int64_t
    int32_t
    uint8_t


cdef inline void choose(
    Part* out, const int64_t* truths, const Part* yes, const Part* no, Py_ssize_t rows
) noexcept nogil:
    """With no branch, which a condition that varies would defeat."""
    cdef Py_ssize_t row
    for row in range(rows):
        out[row] = no[row] ^ ((yes[row] ^ no[row]) & <Part>-truths[row])


cdef inline int64_t count_of(const int64_t* truths, Py_ssize_t rows) noexcept nogil:
    cdef int64_t count = 0
    cdef Py_ssize_t row
    if truths == ALL_TRUE or truths == ALL_FALSE:
        return truths[0] * rows
    for row in range(rows):
        count += truths[row]
    return count


cdef inline const uint8_t* statuses_of(const Register* register) noexcept nogil:
    return register.status if register.status else <uint8_t*>ALL_FALSE


cdef class Select(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = cleared(&block.registers[self.out])
        cdef const Register* condition = &block.registers[self.a]
        cdef const Register* yes = &block.registers[self.b]
        cdef const Register* no = &block.registers[self.c]
        cdef const uint8_t* outer = condition.status
        cdef uint8_t* status = out.own_status
        cdef Py_ssize_t row, rows = block.rows
        cdef int64_t chosen = count_of(condition.values, rows)
        if chosen == 0 or chosen == rows:
            yes = no = yes if chosen else no
            out.values, out.lengths, out.tags, out.is_packed = yes.values, yes.lengths, yes.tags, yes.is_packed
        else:
            choose(out.values, condition.values, yes.values, no.values, rows)
            if out.type == TEXT or out.type == ANY:
                choose(out.lengths, condition.values, yes.lengths, no.lengths, rows)
            if out.type == ANY:
                choose(out.tags, condition.values, yes.tags, no.tags, rows)
        if not (condition.status or yes.status or no.status):
            return DONE
        choose(status, condition.values, statuses_of(yes), statuses_of(no), rows)
        for row in range(rows if outer else 0):
            status[row] = outer[row] | (status[row] & -<uint8_t>(not outer[row]))
        if all_statuses(status, rows):  # a branch often fails only where it is not chosen, which slows later kernels
            out.status = status
        return DONE


cdef class Not(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* values = block.registers[self.a].values
        cdef int64_t* opposites = out.values
        cdef Py_ssize_t row
        if values == ALL_TRUE or values == ALL_FALSE:
            out.values = &ALL_FALSE[0] if values[0] else &ALL_TRUE[0]
            return DONE
        for row in range(block.rows):
            opposites[row] = values[row] ^ 1
        return DONE


cdef class HasStatus(Kernel):
    """True where the argument's status is one of `tested`. Its other statuses pass through."""

    cdef uint8_t tested

    def __init__(self, int out, args, uint8_t tested):
        Kernel.__init__(self, out, args)
        self.tested = tested

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = cleared(&block.registers[self.out])
        cdef const uint8_t* status = block.registers[self.a].status
        cdef uint8_t highest
        cdef int row
        if not status:
            out.values = &ALL_FALSE[0]
            return DONE
        for row in range(block.rows):
            highest = (status[row] & FAILED) or (status[row] & MISSING) or status[row]
            out.values[row] = highest & self.tested != 0
            if highest and not out.values[row]:
                mark(out, row, block.rows, highest)
        return DONE


cdef class Box(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        out.values, out.lengths = source.values, source.lengths
        memset(out.tags, source.type, block.rows)
        return DONE


cdef class Unbox(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef int row
        for row in range(block.rows):
            if source.tags[row] == out.type:
                out.values[row], out.lengths[row] = source.values[row], source.lengths[row]
            else:
                blank(block, out, row, FAILED)
        return DONE


cdef class IsType(Kernel):
    cdef Tag wanted

    def __init__(self, int out, args, Tag wanted):
        Kernel.__init__(self, out, args)
        self.wanted = wanted

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const uint8_t* tags = block.registers[self.a].tags
        cdef int row
        for row in range(block.rows):
            out[row] = tags[row] == self.wanted
        return DONE
