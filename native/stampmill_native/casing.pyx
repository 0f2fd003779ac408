"""Changes the case of text, by tables that are filled from Python's own answers."""

cimport cython
from libc.stdint cimport int64_t, intptr_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .declining cimport decline
from .registers cimport (DONE, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, is_over_budget, packed_size,
                         strict_result, text_of)
from .searching cimport first_place, places_before, places_of_kind
from .utf8 cimport point_at, point_size, previous_point
from .vectors cimport prepare_read, rarely
from .writing cimport append, keep, packed_for_change, reserve, size_if_short


cdef extern from "Python.h":
    str PyUnicode_FromKindAndData(int kind, const void* points, Py_ssize_t count)


cdef enum:
    PAGES = 512  # of 256 code points; the planes after these two have no letter with a case
    MOST_GROWTH = 3
    LONGEST_TEXT = 65536  # a longer one is declined, rather than given room to triple
    SIGMA = 0x3A3
    KNOWN_NEIGHBOURS = 0x500

cdef enum Neighbour:  # what a character is to a sigma, which has another small form at the end of a word
    UNCASED, CASED, IGNORED, UNKNOWN


@cython.final
cdef class CaseTable:
    """What `change` gives for each character. It must treat the ASCII letters alike, and only change cases."""

    cdef const uint8_t* pages[PAGES]  # NULL if nothing changes; else 8 bytes a character: UTF-8, and last its size
    cdef uint8_t neighbours[KNOWN_NEIGHBOURS]
    cdef uint8_t first_changed  # the first of the 26 ASCII letters that change
    cdef bint has_final_sigma
    cdef list owners

    def __init__(self, change):
        cdef uint32_t points[256]
        cdef int page, i
        self.owners = []
        for page in range(PAGES):
            for i in range(256):
                points[i] = 256 * page + i
            characters = PyUnicode_FromKindAndData(4, points, 256)
            if characters.upper() != characters or characters.lower() != characters:
                changed = [change(character).encode() for character in characters]
                self.owners.append(b"".join([text.ljust(7) + bytes([len(text)]) for text in changed]))
                assert len(self.owners[-1]) == 8 * 256
                self.pages[page] = self.owners[-1]
        self.first_changed = ord("A" if change("A") == "a" else "a")
        self.has_final_sigma = change is str.lower
        for i in range(KNOWN_NEIGHBOURS if self.has_final_sigma else 0):
            if f"{chr(i)}Σ".lower().endswith("ς"):
                self.neighbours[i] = CASED
            elif f"A{chr(i)}Σ".lower().endswith("ς"):
                self.neighbours[i] = IGNORED

    cdef inline Neighbour neighbour(self, const uint8_t* text) noexcept nogil:
        cdef uint32_t point = point_at(text)
        return <Neighbour>self.neighbours[point] if point < KNOWN_NEIGHBOURS else UNKNOWN

    cdef uint8_t* write_sigma(
        self, uint8_t* to, const uint8_t* start, const uint8_t* sigma, const uint8_t* end
    ) noexcept nogil:
        cdef Neighbour before = IGNORED, after = IGNORED
        cdef const uint8_t* text = sigma
        while before == IGNORED and text > start:
            text = previous_point(start, text)
            before = self.neighbour(text)
        text = sigma + 2
        while after == IGNORED and text < end:
            after = self.neighbour(text)
            text += point_size(text[0])
        if before == UNKNOWN or after == UNKNOWN:
            return NULL
        to[0], to[1] = 0xCF, 0x82 if before == CASED and after != CASED else 0x83
        return to + 2

    cdef uint8_t* write(self, uint8_t* to, const uint8_t* start, const uint8_t* end) noexcept nogil:
        """Gives the end of the changed text, or NULL if only Python can tell."""
        cdef const uint8_t* text = start
        cdef const uint8_t* entry
        cdef uint8_t first_changed = self.first_changed
        cdef uint32_t point
        while text < end and to:
            if text[0] < 0x80:
                to[0] = changed_byte(text[0], first_changed)
                to += 1
                text += 1
                continue
            point = point_at(text)
            if point == SIGMA and self.has_final_sigma:
                to = self.write_sigma(to, start, text, end)
            elif point < 256 * PAGES and self.pages[point >> 8]:
                entry = self.pages[point >> 8] + 8 * (point & 255)
                memcpy(to, entry, 8)
                to += entry[7]
            else:
                to = append(to, text, point_size(text[0]))
            text += point_size(text[0])
        return to

    cdef bint change_in_place(self, uint8_t* text, int64_t size, bint portable) noexcept nogil:
        """Changes the characters beyond ASCII. It gives up at one whose size would change, or that needs more care."""
        cdef uint32_t places, point, special = SIGMA if self.has_final_sigma else 0
        cdef const uint8_t* entry
        cdef uint8_t* at
        cdef int64_t start
        cdef bint has_three
        for start in range(0, size, 32):
            places = places_of_kind(text + start, 0xC0, portable) & places_before(min(size - start, <int64_t>32))
            while places:
                at = text + start + first_place(places)
                places &= places - 1
                has_three, point = at[0] >= 0xE0, (at[0] & 0x1F) << 6 | at[1] & 0x3F
                point = point << 6 * has_three | at[2] & 0x3F * has_three
                if rarely(at[0] >= 0xF0):
                    point = point_at(at)
                if point < 256 * PAGES and self.pages[point >> 8]:
                    entry = self.pages[point >> 8] + 8 * (point & 255)
                    if rarely((entry[7] != 2 + has_three) | (point == special) | (point > 0xFFFF)):
                        return False
                    at[0], at[1], at[1 + has_three] = entry[0], entry[1], entry[1 + has_three]
        return True


cdef inline uint8_t changed_byte(uint8_t byte, uint8_t first_changed) noexcept nogil:
    return byte ^ (32 if <uint8_t>(byte - first_changed) < 26 else 0)


cdef inline bint change_ascii(uint8_t* to, const uint8_t* text, int64_t length, uint8_t first_changed) noexcept nogil:
    """Gives whether the text was all ASCII. The inner loops have no branch, so they vectorise."""
    cdef uint8_t bits = 0
    cdef uint8_t line[64]
    cdef uint8_t all_lines[16]
    cdef int64_t i, start
    memset(all_lines, 0, 16)
    for start in range(0, length - 63, 64):
        prepare_read(text + start)
        memcpy(line, text + start, 64)
        for i in range(16):
            all_lines[i] |= line[i] | line[i + 16] | line[i + 32] | line[i + 48]
        for i in range(64):
            to[start + i] = changed_byte(line[i], first_changed)
    for i in range(16):
        bits |= all_lines[i]
    for i in range(length & ~63, length):
        bits |= text[i]
        to[i] = changed_byte(text[i], first_changed)
    return bits < 0x80


cdef inline bint pack_changed(
    uint8_t* to, int64_t* addresses, Register texts, Py_ssize_t rows, uint8_t first_changed
) noexcept nogil:
    """As `change_ascii`, for texts that lie apart. It writes them end to end. A neighbour's bytes may make it False."""
    cdef uint8_t bits = 0
    cdef uint8_t held[32]
    cdef uint8_t all_held[16]
    cdef Py_ssize_t row, i, done
    memset(all_held, 0, 16)
    for row in range(rows):
        addresses[row], done = <intptr_t>to, 0
        while True:
            memcpy(held, text_of(&texts, row) + done, 32)
            for i in range(16):
                all_held[i] |= held[i] | held[i + 16]
            for i in range(32):
                to[done + i] = changed_byte(held[i], first_changed)
            done += 32
            if not rarely(done < texts.lengths[row]):
                break
        to += texts.lengths[row]
    for i in range(16):
        bits |= all_held[i]
    return bits < 0x80


cdef class Case(Kernel):
    cdef CaseTable table
    cdef bint first_only

    def __init__(self, int out, args, CaseTable table, bint first_only):
        Kernel.__init__(self, out, args)
        self.table, self.first_only = table, first_only

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef int64_t changed, length
        cdef uint8_t* to
        cdef int row
        if not self.first_only and self.change_all(block, out, source):
            return DONE
        for row in range(block.rows):
            text, length = text_of(source, row), source.lengths[row]
            if is_over_budget(block, MOST_GROWTH * length):
                return TOO_MANY_ROWS
            if length > LONGEST_TEXT:
                decline(block, out, row)
                continue
            changed = min(<int64_t>point_size(text[0]), length) if self.first_only and length else length
            to = self.table.write(reserve(block, MOST_GROWTH * length), text, text + changed)
            if to:
                keep(block, out, row, append(to, text + changed, length - changed) if self.first_only else to)
            else:
                decline(block, out, row)
        return DONE

    cdef int change_all(self, Block* block, Register* out, const Register* source) except -1 nogil:
        """Changes the block's texts as one, and gives whether each character has kept its size."""
        cdef int64_t size = packed_size(source, block.rows) if source.is_packed else size_if_short(source, block.rows)
        if size < 0 or is_over_budget(block, size):
            return False
        cdef uint8_t* to = reserve(block, size)
        cdef bint is_ascii
        if source.is_packed:
            packed_for_change(to, out.values, source, block.rows)
            is_ascii = change_ascii(to, text_of(source, 0), size, self.table.first_changed)
        else:
            is_ascii = pack_changed(to, out.values, source[0], block.rows, self.table.first_changed)
        if not (is_ascii or self.table.change_in_place(to, size, block.portable)):
            return False
        arena_take(&block.arena, size)
        out.lengths, out.is_packed = source.lengths, True
        return True
