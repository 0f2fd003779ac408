"""The kernel that replaces one text by another, as Python's `str` does."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .declining cimport decline
from .registers cimport (DONE, FAILED, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, blank, is_over_budget,
                         set_text, strict_result, text_of)
from .searching cimport LONGEST_PART, Part, first_place, places_before, places_of_ends, search
from .vectors cimport MASKS, load64, prepare_read
from .writing cimport append, keep, packed_for_change, reserve, size_if_short


cdef enum:
    SPARE_BYTES = 4096  # a result that cannot be longer is written without being measured first


cdef inline Part first_text(const Register* texts) noexcept nogil:
    return Part(text_of(texts, 0), text_of(texts, 0) + texts.lengths[0])


cdef int64_t count_parts(
    const uint8_t* text, const uint8_t* end, const uint8_t* part, int32_t size, bint portable
) noexcept nogil:
    cdef int64_t count = 0
    text = search(text, end, part, size, portable)
    while text < end:
        count += 1
        text = search(text + size, end, part, size, portable)
    return count


cdef inline uint8_t* replace_short(
    uint8_t* to, Register out, Register source, Py_ssize_t rows, Part old, Part new, bint portable
) noexcept nogil:
    """Replaces a part of at most 8 bytes, and writes the texts end to end. A place is tested by one load."""
    cdef int64_t size = old.end - old.start, new_size = new.end - new.start, length, done, start, place
    cdef uint64_t mask = load64(MASKS + 32 - size), wanted = load64(old.start) & mask
    cdef uint8_t first = old.start[0], last = old.end[-1]
    cdef const uint8_t* text
    cdef uint8_t* row_start
    cdef uint32_t places
    cdef Py_ssize_t row
    for row in range(rows):
        text, length, row_start, done, start = text_of(&source, row), source.lengths[row], to, 0, 0
        prepare_read(text)
        while start + size <= length:
            places = places_of_ends(text + start, first, size - 1, last, portable)
            places &= places_before(min(length - size - start + 1, <int64_t>32))
            while places:
                place = start + first_place(places)
                places &= places - 1
                if load64(text + place) & mask == wanted and place >= done:
                    to = append(append(to, text + done, place - done), new.start, new_size)
                    done = place + size
            start += 32
        to = append(to, text + done, length - done)
        set_text(&out, row, row_start, to - row_start)
    return to


cdef inline void replace_byte(uint8_t* to, const uint8_t* text, int64_t size, uint8_t old, uint8_t new) noexcept nogil:
    """It reads and writes up to 31 bytes too many."""
    cdef uint8_t held[32]  # since `to` may be `text`, only a loop over a copy vectorises
    cdef int64_t start, i
    for start in range(0, size, 32):
        prepare_read(text + start)
        memcpy(held, text + start, 32)
        for i in range(32):
            to[start + i] = new if held[i] == old else held[i]


cdef class Replace(Kernel):
    """A text longer than `limit` fails its row."""

    cdef int64_t limit

    def __init__(self, int out, args, int64_t limit):
        Kernel.__init__(self, out, args)
        self.limit = limit

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const Register* old = &block.registers[self.b]
        cdef const Register* new = &block.registers[self.c]
        cdef const uint8_t* text
        cdef const uint8_t* end
        cdef const uint8_t* found
        cdef uint8_t* to
        cdef int64_t most, growth
        cdef int32_t size
        cdef int row
        if self.replace_all_short(block, out):
            return DONE
        for row in range(block.rows):
            text, size = text_of(source, row), old.lengths[row]
            end = text + source.lengths[row]
            if not 0 < size <= LONGEST_PART:
                decline(block, out, row)
                continue
            found = search(text, end, text_of(old, row), size, block.portable)
            if found == end:
                set_text(out, row, text, end - text)
                continue
            growth = new.lengths[row] - size
            most = (end - text) * (1 + max(growth, <int64_t>0))
            if most > min(<int64_t>SPARE_BYTES, self.limit):
                most = end - text + growth * count_parts(found, end, text_of(old, row), size, block.portable)
            if most > self.limit:
                blank(block, out, row, FAILED)
                continue
            if is_over_budget(block, most):
                return TOO_MANY_ROWS
            to = reserve(block, most)
            while found < end:
                to = append(append(to, text, found - text), text_of(new, row), new.lengths[row])
                text = found + size
                found = search(text, end, text_of(old, row), size, block.portable)
            keep(block, out, row, append(to, text, end - text))
        return DONE

    cdef int replace_all_short(self, Block* block, Register* out) except -1 nogil:
        """The usual case, if this is one: the texts and the two constant parts are short."""
        cdef const Register* source = &block.registers[self.a]
        cdef const Register* old = &block.registers[self.b]
        cdef const Register* new = &block.registers[self.c]
        if not (old.is_constant and new.is_constant and 0 < old.lengths[0] <= 8 and new.lengths[0] <= 32):
            return False
        cdef int64_t size = size_if_short(source, block.rows), most = size * (1 + new.lengths[0] // old.lengths[0])
        if most < 0 or most > self.limit or is_over_budget(block, most):
            return False
        cdef const uint8_t* texts_end = text_of(source, 0) + (size if source.is_packed else 0)
        if source.is_packed and (
            search(text_of(source, 0), texts_end, text_of(old, 0), old.lengths[0], block.portable) == texts_end
        ):
            out.values, out.lengths, out.is_packed = source.values, source.lengths, True
            return True
        cdef uint8_t* start = reserve(block, most)
        cdef uint8_t* end = start + size
        cdef const uint8_t* texts
        if old.lengths[0] == new.lengths[0] == 1:
            texts = packed_for_change(start, out.values, source, block.rows)
            replace_byte(start, texts, size, text_of(old, 0)[0], text_of(new, 0)[0])
            out.lengths = source.lengths
        elif block.portable:
            end = replace_short(start, out[0], source[0], block.rows, first_text(old), first_text(new), True)
        else:
            end = replace_short(start, out[0], source[0], block.rows, first_text(old), first_text(new), False)
        arena_take(&block.arena, end - start)
        out.is_packed = True
        return True
