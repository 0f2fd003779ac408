"""Some methods of Python's `str`, for ASCII. Any other text is declined."""

from libc.stdint cimport int32_t, uint8_t

from .declining cimport decline
from .registers cimport DONE, TEXT, TOO_MANY_ROWS, Block, Kernel, Register, is_over_budget, strict_result, text_of
from .writing cimport keep, reserve


cdef class Method(Kernel):
    """`name` is a test that each character must pass, such as `isdigit`, or a change of case, such as `title`."""

    cdef uint8_t passes[128]
    cdef uint8_t changed[2][128]  # a character that starts a word, and one that does not
    cdef uint8_t continues_word[128]

    def __init__(self, int out, args, str name):
        Kernel.__init__(self, out, args)
        method = getattr(str, name)
        for byte in range(128):
            if name.startswith("is"):
                self.passes[byte] = method(chr(byte))
            else:
                self.changed[0][byte], self.changed[1][byte] = ord(method(chr(byte))), ord(method("a" + chr(byte))[1])
                self.continues_word[byte] = method(chr(byte) + "a")[1] == "a"

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef uint8_t* to
        cdef uint8_t seen, flag
        cdef int32_t i, length
        cdef int row
        for row in range(block.rows):
            text, length, seen = text_of(source, row), source.lengths[row], 0
            if out.type == TEXT:
                if is_over_budget(block, length):
                    return TOO_MANY_ROWS
                to, flag = reserve(block, length), False
                for i in range(length):
                    seen |= text[i]
                    to[i], flag = self.changed[flag][text[i] & 127], self.continues_word[text[i] & 127]
                keep(block, out, row, to + length)
            else:
                flag = length > 0
                for i in range(length):
                    seen |= text[i]
                    flag &= self.passes[text[i] & 127]
                out.values[row] = flag
            if seen >= 0x80:
                decline(block, out, row)
        return DONE
