"""Kernels that strip, replace, split, pad and compare text, as Python's `str` does."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from .declining cimport decline
from .registers cimport (DONE, FAILED, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, blank,
                         is_over_budget, set_text, strict_result, text_of)
from .searching cimport are_same, first_place, places_before, places_of, places_of_ends, search
from .text cimport is_packed_ascii
from .utf8 cimport count_points, point_size, previous_point
from .vectors cimport MASKS, Stripping, leading_zeros, load64, prepare_read, strip_rows
from .writing cimport append, append_copies, keep, packed_for_change, reserve, size_if_short


cdef enum:
    LONGEST_PART = 256  # the searches here are quadratic at worst, so a longer part or set of characters is declined
    SPARE_BYTES = 4096  # a result that cannot be longer is written without being measured first

cdef enum Splitting:
    EXACT, ANY_OF, MERGED

SPLITTINGS = ("exact", "any_of", "merged")


cdef struct Part:
    const uint8_t* start
    const uint8_t* end


cdef inline Part first_text(const Register* texts) noexcept nogil:
    return Part(text_of(texts, 0), text_of(texts, 0) + texts.lengths[0])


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
