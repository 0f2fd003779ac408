"""The kernel that pads text to a width."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from .registers cimport (DONE, FAILED, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, blank, is_over_budget,
                         set_text, strict_result, text_of)
from .text cimport is_packed_ascii
from .utf8 cimport count_points
from .writing cimport append, append_copies, keep, reserve, size_if_short


cdef class Pad(Kernel):
    """`align` is a format spec's. A text longer than `limit` fails its row."""

    cdef uint8_t fill[4]
    cdef int fill_size
    cdef char align
    cdef int64_t limit

    def __init__(self, int out, args, str fill, str align, int64_t limit):
        Kernel.__init__(self, out, args)
        cdef bytes encoded = fill.encode()
        self.fill_size, self.align, self.limit = len(encoded), ord(align), limit
        memcpy(self.fill, <const char*>encoded, self.fill_size)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef uint8_t* to
        cdef int64_t length, width, missing, before, size, sign
        cdef int row
        if self.pad_all_short(block, out):
            return DONE
        for row in range(block.rows):
            text, length = text_of(source, row), source.lengths[row]
            width = min(max(block.registers[self.b].values[row], <int64_t>0), self.limit + 1)
            missing = width - count_points(text, length)
            size = length + missing * self.fill_size
            if missing <= 0:
                set_text(out, row, text, length)
            elif size > self.limit:
                blank(block, out, row, FAILED)
            elif is_over_budget(block, size):
                return TOO_MANY_ROWS
            else:
                before = 0 if self.align == c"<" else missing // 2 if self.align == c"^" else missing
                sign = self.align == c"=" and length > 0 and (text[0] == c"-" or text[0] == c"+")
                to = append_copies(append(reserve(block, size), text, sign), self.fill, self.fill_size, before)
                to = append(to, text + sign, length - sign)
                keep(block, out, row, append_copies(to, self.fill, self.fill_size, missing - before))
        return DONE

    cdef int pad_all_short(self, Block* block, Register* out) except -1 nogil:
        """The usual case, if this is one: short ASCII and a width of at most 32. It has no branch on a row's length."""
        cdef Register source = block.registers[self.a], to = out[0]
        cdef const int64_t* widths = block.registers[self.b].values
        cdef int64_t length, missing, before, sign, widest = 0, size = size_if_short(&source, block.rows)
        cdef Py_ssize_t row, rows = block.rows
        cdef uint8_t fill = self.fill[0], align = self.align
        cdef const uint8_t* text
        for row in range(rows):
            widest = max(widest, widths[row])
        if size < 0 or widest > min(32, self.limit) or self.fill_size > 1:
            return False
        if size and not is_packed_ascii(&source, rows):
            return False
        cdef uint8_t* start = reserve(block, size + 32 * rows + 1)
        cdef uint8_t* end = start
        for row in range(rows):
            text, length = text_of(&source, row), source.lengths[row]
            missing = max(widths[row], length) - length
            before = 0 if align == c"<" else missing // 2 if align == c"^" else missing
            sign = align == c"=" and (length > 0) & ((text[0] == c"-") | (text[0] == c"+"))
            set_text(&to, row, end, length + missing)
            end[0] = text[0]
            memset(end + sign, fill, 32)
            end = append(end + sign + before, text + sign, length - sign)
            if align == c"<" or align == c"^":
                memset(end, fill, 32)
            end += missing - before
        arena_take(&block.arena, end - start)
        out.is_packed = True
        return True
