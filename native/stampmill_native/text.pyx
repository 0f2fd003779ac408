"""Kernels that measure and cut text. Positions count code points, and the text is UTF-8."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from .registers cimport DONE, PADDING, Block, Kernel, Register, packed_size, set_text, strict_result, text_of
from .searching cimport first_place, places_of_kind, search
from .utf8 cimport continues, count_points, is_short_ascii
from .vectors cimport load64, prepare_read


cdef inline const uint8_t* skip_points(
    const uint8_t* text, const uint8_t* end, int64_t count, bint portable
) noexcept nogil:
    cdef uint64_t starts
    cdef int64_t _
    if count >= end - text or not count:
        return end if count else text
    if count < 8:  # such a stretch lies within 32 bytes, so its end is found with no branch on the characters' sizes
        starts = ~<uint64_t>places_of_kind(text, 0x80, portable) | <uint64_t>1 << min(end - text, 32)
        for _ in range(count):
            starts &= starts - 1
        return min(text + first_place(starts), end)
    if is_short_ascii(text, count):
        return text + count
    while count > 0 and text < end:
        text += 1
        while text < end and continues(text[0]):
            text += 1
        count -= 1
    return text


cdef bint is_packed_ascii(const Register* texts, int rows) noexcept nogil:
    """If so, positions are bytes in every row."""
    if not texts.is_packed:
        return False
    cdef const uint8_t* text = text_of(texts, 0)
    cdef int64_t i, size = packed_size(texts, rows)
    cdef uint64_t words = 0
    cdef uint8_t bits = 0
    cdef int word
    for i in range(0, size - 63, 64):
        prepare_read(text + i)
        for word in range(8):
            words |= load64(text + i + 8 * word)
    for i in range(size & ~63, size):
        bits |= text[i]
    return (words | bits) & 0x8080808080808080ULL == 0


cdef inline void slice_bytes(
    Register out, Register source, const int64_t* starts, const int64_t* stops, Py_ssize_t rows
) noexcept nogil:
    cdef int64_t start, length
    cdef Py_ssize_t row
    for row in range(rows):
        length = source.lengths[row]
        start = min(max(starts[row], 0), length)
        set_text(&out, row, text_of(&source, row) + start, min(max(stops[row], start), length) - start)


cdef class Length(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const Register* source = &block.registers[self.a]
        cdef const int32_t* lengths = source.lengths
        cdef int row, rows = block.rows
        if is_packed_ascii(source, rows):
            for row in range(rows):
                out[row] = lengths[row]
            return DONE
        for row in range(rows):
            out[row] = count_points(text_of(source, row), source.lengths[row])
        return DONE


cdef class Slice(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef const uint8_t* end
        cdef int64_t start, stop
        cdef int row
        if is_packed_ascii(source, block.rows):
            slice_bytes(out[0], source[0], block.registers[self.b].values, block.registers[self.c].values, block.rows)
            return DONE
        for row in range(block.rows):
            start = max(block.registers[self.b].values[row], 0)
            stop = max(block.registers[self.c].values[row], start)
            end = text_of(source, row) + source.lengths[row]
            text = skip_points(text_of(source, row), end, start, block.portable)
            set_text(out, row, text, skip_points(text, end, stop - start, block.portable) - text)
        return DONE


cdef class Trim(Kernel):
    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef const uint8_t* end
        cdef int row
        for row in range(block.rows):
            text = text_of(source, row)
            end = text + source.lengths[row]
            trim(&text, &end)
            set_text(out, row, text, end - text)
        return DONE


cdef inline int64_t find_bytes(
    const uint8_t* text, int64_t length, const uint8_t* part, int32_t size, bint last, bint portable
) noexcept nogil:
    cdef int64_t position, latest = length - size
    if last:
        for position in range(latest, -1, -1):
            if not size or (text[position] == part[0] and memcmp(text + position, part, size) == 0):
                return position
        return -1
    if not size:
        return 0
    position = search(text, text + length, part, size, portable) - text
    return position if position < length else -1


cdef class Find(Kernel):
    cdef bint last

    def __init__(self, int out, args, bint last):
        Kernel.__init__(self, out, args)
        self.last = last

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const Register* whole = &block.registers[self.a]
        cdef const Register* part = &block.registers[self.b]
        cdef const uint8_t* text
        cdef int32_t length, size
        cdef int64_t found
        cdef int row
        for row in range(block.rows):
            text = text_of(whole, row)
            length, size = whole.lengths[row], part.lengths[row]
            found = find_bytes(text, length, text_of(part, row), size, self.last, block.portable)
            out[row] = count_points(text, found) if found >= 0 else -1
        return DONE


cdef class HasShape(Kernel):
    cdef bytes owner
    cdef const uint8_t* shape
    cdef int32_t length

    def __init__(self, int out, args, str shape):
        Kernel.__init__(self, out, args)
        self.owner = shape.encode()
        self.shape, self.length = self.owner, len(self.owner)

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef int32_t i
        cdef int row
        cdef bint fits
        for row in range(block.rows):
            text = text_of(source, row)
            fits = source.lengths[row] == self.length
            for i in range(self.length if fits else 0):
                fits &= <uint8_t>(text[i] - self.shape[i]) <= (9 if self.shape[i] == c"0" else 0)
            out[row] = fits
        return DONE


cdef class Pick(Kernel):
    """The name of a number from 1 to 12, such as a month."""

    cdef list owners
    cdef const uint8_t* names[13]
    cdef int32_t lengths[13]

    def __init__(self, int out, args, names):
        Kernel.__init__(self, out, args)
        self.owners = [name.encode() + bytes(PADDING) for name in ("", *names, *[""] * 12)[:13]]
        for number, name in enumerate(self.owners):
            self.names[number], self.lengths[number] = name, len(name) - PADDING

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const int64_t* numbers = block.registers[self.a].values
        cdef int row
        for row in range(block.rows):
            set_text(out, row, self.names[numbers[row]], self.lengths[numbers[row]])
        return DONE
