"""Kernels that strip, split and compare text, as Python's `str` does."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from .declining cimport decline
from .registers cimport DONE, FAILED, Block, Kernel, Register, blank, set_text, strict_result, text_of
from .searching cimport LONGEST_PART, Part, are_same, places_before, places_of, search
from .utf8 cimport point_size, previous_point
from .vectors cimport Stripping, leading_zeros, prepare_read, strip_rows


cdef enum Splitting:
    EXACT, ANY_OF, MERGED

SPLITTINGS = ("exact", "any_of", "merged")


cdef struct Characters:
    const uint8_t* text
    int32_t length
    uint8_t has_byte[256]
    bint portable


cdef inline bint load_characters(Characters* characters, const Register* source, int row) noexcept nogil:
    """False if there are too many. A constant has one address in all rows, so its table is filled once."""
    cdef int32_t i
    if source.lengths[row] > LONGEST_PART:
        return False
    if characters.text != text_of(source, row) or characters.length != source.lengths[row]:
        characters.text, characters.length = text_of(source, row), source.lengths[row]
        memset(characters.has_byte, 0, 256)
        for i in range(characters.length):
            characters.has_byte[characters.text[i]] = True
    return True


cdef bint is_wide_member(const Characters* characters, const uint8_t* text) noexcept nogil:
    """Whether one of the characters beyond ASCII starts here."""
    cdef const uint8_t* end = characters.text + characters.length
    return text[0] >= 0xC0 and search(characters.text, end, text, point_size(text[0]), characters.portable) != end


cdef inline const uint8_t* skip_members(
    const Characters* characters, const uint8_t* text, const uint8_t* end
) noexcept nogil:
    while text < end and characters.has_byte[text[0]]:
        if text[0] < 0x80:
            text += 1
        elif is_wide_member(characters, text):
            text = min(text + point_size(text[0]), end)
        else:
            break
    return text


cdef inline const uint8_t* drop_members(
    const Characters* characters, const uint8_t* text, const uint8_t* end
) noexcept nogil:
    while text < end and characters.has_byte[end[-1]]:
        if end[-1] < 0x80:
            end -= 1
        elif is_wide_member(characters, previous_point(text, end)):
            end = previous_point(text, end)
        else:
            break
    return end


cdef inline const uint8_t* find_member(
    const Characters* characters, const uint8_t* text, const uint8_t* end
) noexcept nogil:
    if characters.length == 1:
        return search(text, end, characters.text, 1, characters.portable)
    while text < end and not (characters.has_byte[text[0]] and (text[0] < 0x80 or is_wide_member(characters, text))):
        text += 1
    return text


cdef inline void describe(
    Stripping* stripping, const Characters* characters, const Register* source, Register* out
) noexcept nogil:
    cdef int32_t i
    memset(stripping.rows, 0, 16)
    for i in range(characters.length):
        if characters.text[i] < 0x80:
            stripping.rows[characters.text[i] & 15] |= 1 << (characters.text[i] >> 4)
    stripping.has_byte = &characters.has_byte[0]
    stripping.texts, stripping.lengths = source.values, source.lengths
    stripping.stripped, stripping.stripped_lengths = out.values, out.lengths


cdef class Strip(Kernel):
    cdef bint left, right

    def __init__(self, int out, args, str sides):
        Kernel.__init__(self, out, args)
        self.left, self.right = sides != "right", sides != "left"

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Register to = out[0], source = block.registers[self.a], dropped = block.registers[self.b]
        cdef bint left = self.left, right = self.right
        cdef Characters characters
        cdef const uint8_t* text
        cdef const uint8_t* end
        cdef Stripping stripping
        cdef int row = -1
        characters.text, characters.length, characters.portable = NULL, -1, block.portable
        cdef bint is_one_set = dropped.is_constant and load_characters(&characters, &dropped, 0)
        if is_one_set:
            describe(&stripping, &characters, &source, &to)
            stripping.left, stripping.right = left, right
        while True:
            row = strip_rows(&stripping, row + 1, block.rows, block.portable) if is_one_set else row + 1
            if row == block.rows:
                return DONE
            if not load_characters(&characters, &dropped, row):
                decline(block, out, row)
                continue
            text = text_of(&source, row)
            end = text + source.lengths[row]
            if left:
                text = skip_members(&characters, text, end)
            if right:
                end = drop_members(&characters, text, end)
            set_text(&to, row, text, end - text)


cdef inline int64_t find_part(
    Splitting splitting, const Characters* separator, const uint8_t* text, const uint8_t* end, int64_t index, Part* part
) noexcept nogil:
    """Counts the parts before the one at `index`, which goes into `part`. If there is none, it counts them all."""
    cdef const uint8_t* stop
    cdef int64_t count = 0
    part.start = part.end = NULL
    if splitting == MERGED and text == end:
        return 0
    while True:
        if splitting == ANY_OF:
            text = skip_members(separator, text, end)
            if text == end:
                return count
            stop = find_member(separator, text + 1, end)
        else:
            stop = search(text, end, separator.text, separator.length, separator.portable)
        if splitting != MERGED or text < stop or stop == end:
            if count == index:
                part.start, part.end = text, stop
                return count
            count += 1
        if stop == end:
            return count
        text = stop if splitting == ANY_OF else stop + separator.length


cdef inline int split_short(
    Register out, Register source, int row, int rows, uint8_t separator, int64_t index, bint portable
) noexcept nogil:
    """Takes the part at `index` from `row` on. Gives the first row that is longer than 32 bytes or lacks that part."""
    cdef const uint8_t* text
    cdef uint64_t ends, starts
    cdef int64_t length, start, _
    while row < rows:
        text, length = text_of(&source, row), source.lengths[row]
        prepare_read(text)
        if length > 32:
            break
        ends = places_of(text, separator, portable) & places_before(length) | <uint64_t>1 << length
        starts = ends << 1 | 1
        for _ in range(index if index >= 0 else 0):
            starts, ends = starts & (starts - 1), ends & (ends - 1)
        if not ends:
            break
        if index < 0:  # the last part
            start = 63 - leading_zeros(starts & ~(<uint64_t>2 << length))
        else:
            start, length = 63 - leading_zeros(starts & -starts), 63 - leading_zeros(ends & -ends)
        set_text(&out, row, text + start, length - start)
        row += 1
    return row


cdef class Split(Kernel):
    """The part at the index in the third argument, or with two arguments, the number of parts."""

    cdef Splitting splitting

    def __init__(self, int out, args, str splitting):
        Kernel.__init__(self, out, args)
        self.splitting = SPLITTINGS.index(splitting)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef Splitting splitting = self.splitting
        cdef Characters separator
        cdef const uint8_t* text
        cdef const uint8_t* end
        cdef int64_t index, count
        cdef Part part
        cdef int row = -1
        cdef bint is_usual = self.is_usual(block)
        separator.text, separator.length, separator.portable = NULL, -1, block.portable
        while True:
            row += 1
            if is_usual:
                text, index = text_of(&block.registers[self.b], 0), block.registers[self.c].values[0]
                row = split_short(out[0], source[0], row, block.rows, text[0], index, block.portable)
            if row == block.rows:
                return DONE
            if not load_characters(&separator, &block.registers[self.b], row):
                decline(block, out, row)
                continue
            if not separator.length and splitting != ANY_OF:
                blank(block, out, row, FAILED)
                continue
            text = text_of(source, row)
            end = text + source.lengths[row]
            index = block.registers[self.c].values[row] if self.c >= 0 else -1
            if index < 0:
                count = find_part(splitting, &separator, text, end, -1, &part)
                if self.c < 0:
                    out.values[row] = count
                    continue
                index += count
            find_part(splitting, &separator, text, end, index, &part)
            if part.start:
                set_text(out, row, part.start, part.end - part.start)
            else:
                blank(block, out, row, FAILED)

    cdef inline bint is_usual(self, const Block* block) noexcept nogil:
        """Whether every row takes the same part, counted from the start or the very last, between the same byte."""
        if self.splitting != EXACT or self.c < 0:
            return False
        cdef const Register* separator = &block.registers[self.b]
        cdef const Register* index = &block.registers[self.c]
        return separator.is_constant and separator.lengths[0] == 1 and index.is_constant and -1 <= index.values[0] < 32


cdef class HasAffix(Kernel):
    cdef bint at_end

    def __init__(self, int out, args, bint at_end):
        Kernel.__init__(self, out, args)
        self.at_end = at_end

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef Register whole = block.registers[self.a], affix = block.registers[self.b]
        cdef int32_t rest, length, skips = -1 if self.at_end else 0
        cdef const uint8_t* text
        cdef Py_ssize_t row
        for row in range(block.rows):
            rest = whole.lengths[row] - affix.lengths[row]
            length = min(whole.lengths[row], affix.lengths[row])
            text = text_of(&whole, row) + (max(rest, 0) & skips)
            prepare_read(text)
            out[row] = (rest >= 0) & are_same(text, text_of(&affix, row), length)
        return DONE


cdef class TextOrder(Kernel):
    """UTF-8 sorts by its bytes as the code points do."""

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const Register* left = &block.registers[self.a]
        cdef const Register* right = &block.registers[self.b]
        cdef int row, order
        for row in range(block.rows):
            order = memcmp(text_of(left, row), text_of(right, row), min(left.lengths[row], right.lengths[row]))
            order = order or left.lengths[row] - right.lengths[row]
            out[row] = (order > 0) - (order < 0)
        return DONE
