"""Replaces or extracts the matches of a regex, by backtracking. A row that takes too much work or room is declined."""

from array import array

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

from .declining cimport decline
from .registers cimport (DONE, NULL_VALUE, PADDING, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, blank,
                         is_over_budget, set_text, status_of, strict_result, text_of)
from .utf8 cimport point_at, point_size, previous_point
from .writing cimport append, keep, reserve


cdef extern from "vectors.h" nogil:
    """
    /* Writes `new_byte` for each member of a class, 32 bytes at a time. `rows` has a bit for each ASCII member. Gives 0
       if the text is not ASCII, or if it has two members side by side and these are to become one. */
    #ifdef SM_SHUFFLES
    SM_SHUFFLES static inline int sm_replace_members(
        uint8_t *to, const uint8_t *text, int64_t length, const uint8_t *rows, uint8_t new_byte, int merges
    ) {
        static const uint8_t columns[16] = {1, 2, 4, 8, 16, 32, 64, 128};
        uint64_t members = 0, doubts = 0;
        for (int64_t done = 0; done < length; done += 32) {
            sm_vector inside[2], wide[2];
            for (int half = 0; half < 2; half++) {
                sm_vector bytes = SM_LOAD(text + done + 16 * half);
                sm_vector row = SM_LOOK_UP(SM_LOAD(rows), SM_AND(bytes, SM_ALL(15)));
                sm_vector column = SM_LOOK_UP(SM_LOAD(columns), SM_HIGH_NIBBLES(bytes));
                sm_vector outside = SM_EQUALS(SM_AND(row, column), SM_ALL(0));
                inside[half] = SM_EQUALS(outside, SM_ALL(0));
                wide[half] = SM_EQUALS(column, SM_ALL(0));
                SM_STORE(to + done + 16 * half, SM_OR(SM_AND(bytes, outside), SM_AND(SM_ALL(new_byte), inside[half])));
            }
            uint64_t wanted = ((uint64_t)1 << (length - done < 32 ? length - done : 32)) - 1, before = members >> 31;
            members = sm_bits_of(inside[0], inside[1]);
            doubts |= (sm_bits_of(wide[0], wide[1]) | (merges ? members & (members << 1 | before) : 0)) & wanted;
        }
        return !doubts;
    }
    #else
    #define sm_can_shuffle() 0
    #define sm_replace_members(to, text, length, rows, new_byte, merges) 0
    #endif
    """
    bint can_shuffle "sm_can_shuffle"()
    bint replace_members "sm_replace_members"(
        uint8_t* to, const uint8_t* text, int64_t length, const uint8_t* rows, uint8_t new_byte, bint merges
    )


cdef enum Action:  # those of stampmill.ops.shortcuts, and the one that ends every program
    RUN, POSSESSIVE_RUN, FORK, JUMP, MARK, PEEK_AHEAD, PEEK_BEHIND, START, END, LAST_LINE_END, BOUNDARY, MATCH

cdef enum Outcome:
    NO_MATCH, MATCHED, GIVEN_UP

cdef enum:
    MARKS = 64
    MOST_CHOICES = 1024
    WORK_FOR_A_BYTE = 200
    LONGEST_TEXT = 65536
    MOST_GROWTH = 16
    UNBOUNDED = 2147483647


cdef struct Step:
    Action action
    int32_t one
    int32_t other
    int32_t range_count
    const uint32_t* ranges  # each range's first and last code point
    uint8_t has_byte[256]  # for ASCII; no other byte is set


cdef struct Part:
    const uint8_t* text  # NULL for a group
    int32_t size  # the text's length, or the group's number


cdef struct Choice:  # a place to go back to
    const Step* step  # the step that left it
    const uint8_t* position  # or for a mark, its value before
    const uint8_t* earliest  # how far a run can give characters back


cdef struct Search:
    const uint8_t* start
    const uint8_t* end
    int64_t work_left
    const uint8_t* marks[MARKS]
    Choice choices[MOST_CHOICES]


cdef inline bint accepts(const Step* step, const uint8_t* text) noexcept nogil:
    if text[0] < 0x80:
        return step.has_byte[text[0]]
    cdef uint32_t point = point_at(text)
    cdef int32_t middle, low = 0, high = step.range_count
    while low < high:
        middle = (low + high) // 2
        if step.ranges[2 * middle + 1] < point:
            low = middle + 1
        else:
            high = middle
    return low < step.range_count and step.ranges[2 * low] <= point


cdef inline const uint8_t* take(
    const Step* step, const uint8_t* text, const uint8_t* end, int32_t* count
) noexcept nogil:
    """Takes up to `count` characters, and leaves there how many were missing."""
    cdef int32_t left = count[0]
    while left and text < end:
        if step.has_byte[text[0]]:
            text += 1
        elif text[0] >= 0x80 and accepts(step, text):
            text = min(text + point_size(text[0]), end)
        else:
            break
        left -= 1
    count[0] = left
    return text


cdef inline bint is_word(uint8_t byte) noexcept nogil:
    return <uint8_t>((byte | 32) - c"a") < 26 or <uint8_t>(byte - c"0") < 10 or byte == c"_"


cdef bint is_last_line_end(const Search* search, const uint8_t* text) noexcept nogil:
    cdef int64_t rest = search.end - text
    if rest == 1:
        return text[0] == c"\r" or (text[0] == c"\n" and (text == search.start or text[-1] != c"\r"))
    if rest == 2:
        return memcmp(text, b"\r\n", 2) == 0 or memcmp(text, b"\xc2\x85", 2) == 0
    return rest == 0 or (rest == 3 and point_at(text) | 1 == 0x2029)


cdef Outcome match_at(Search* search, const Step* step, const uint8_t* text) noexcept nogil:
    """If there is no match, the marks are left as they were. If there is one, the mark 1 is its end."""
    cdef const uint8_t* end = search.end
    cdef const uint8_t* earliest
    cdef Choice* choice = search.choices
    cdef uint8_t before, after
    cdef int32_t count
    cdef bint holds
    while True:
        search.work_left -= 1
        if search.work_left < 0 or choice == &search.choices[MOST_CHOICES - 1]:
            return GIVEN_UP
        holds = True
        if step.action <= POSSESSIVE_RUN:
            count = step.one
            earliest = take(step, text, end, &count)
            search.work_left -= earliest - text
            text, holds = earliest, count == 0
            if holds and step.other > step.one:
                count = step.other - step.one
                text = take(step, text, end, &count)
                search.work_left -= text - earliest
                if step.action == RUN and text > earliest:
                    choice += 1
                    choice.step, choice.position, choice.earliest = step, text, earliest
        elif step.action == MARK:
            choice += 1
            choice.step, choice.position = step, search.marks[step.one]
            search.marks[step.one] = text
        elif step.action == MATCH:
            search.marks[1] = text
            return MATCHED
        elif step.action <= JUMP:
            if step.action == FORK:
                choice += 1
                choice.step, choice.position = step, text
            step += step.one
            continue
        elif step.action == PEEK_AHEAD:
            holds = (text < end and accepts(step, text)) != step.one
        elif step.action == PEEK_BEHIND:
            holds = (text > search.start and accepts(step, previous_point(search.start, text))) != step.one
        elif step.action == BOUNDARY:
            before, after = text[-1] if text > search.start else 0, text[0] if text < end else 0
            if (before | after) >= 0x80:
                return GIVEN_UP
            holds = (is_word(before) != is_word(after)) != step.one
        elif step.action == LAST_LINE_END and step.one:
            holds = text == end or (text + 1 == end and text[0] == c"\n")
        elif step.action == LAST_LINE_END:
            holds = is_last_line_end(search, text)
        else:
            holds = text == (search.start if step.action == START else end)
        if holds:
            step += 1
            continue
        while choice > search.choices and choice.step.action == MARK:
            search.marks[choice.step.one] = choice.position
            choice -= 1
        if choice == search.choices:
            return NO_MATCH
        if choice.step.action == FORK:
            step, text = choice.step + choice.step.other, choice.position
            choice -= 1
        else:
            step, text = choice.step + 1, previous_point(choice.earliest, choice.position)
            choice.position = text
            choice -= text == choice.earliest


cdef class Substitute(Kernel):
    cdef Step* steps
    cdef Part* parts
    cdef int part_count, mark_count
    cdef bint only_first
    cdef bint is_one_class  # each character of a class, or each run of them, becomes one byte or none
    cdef uint8_t member_rows[16]  # that class, as `replace_members` takes it
    cdef uint8_t may_start[256]  # whether a match can start at this byte
    cdef list owners

    def __init__(self, int out, args, steps, parts, bint only_first):
        Kernel.__init__(self, out, args)
        cdef Step* step
        cdef int i, byte
        self.steps = <Step*>PyMem_Calloc(len(steps) + 1, sizeof(Step))
        self.parts = <Part*>PyMem_Calloc(len(parts) + 1, sizeof(Part))
        if not self.steps or not self.parts:
            raise MemoryError()
        self.owners, self.part_count, self.mark_count, self.only_first = [], len(parts), 2, only_first
        for i, (action, one, other, ranges) in enumerate([*steps, (MATCH, 0, 0, ())]):
            step = &self.steps[i]
            step.action, step.one, step.other, step.range_count = action, one, other, len(ranges)
            self.owners.append(array("I", [bound for pair in ranges for bound in pair]).tobytes())
            step.ranges = <const uint32_t*><const char*>self.owners[-1]
            for low, high in ranges[:128]:
                for byte in range(low, min(high + 1, 128)):
                    step.has_byte[byte] = True
            if step.action == MARK:
                self.mark_count = max(self.mark_count, step.one + 1)
        for i, part in enumerate(parts):
            if isinstance(part, str):
                self.owners.append(part.encode() + bytes(PADDING))
                self.parts[i].text, self.parts[i].size = self.owners[-1], len(self.owners[-1]) - PADDING
            else:
                self.parts[i].size = part
                self.mark_count = max(self.mark_count, 2 * self.parts[i].size + 2)
        assert self.mark_count <= MARKS
        self.find_starts(0, set())
        self.is_one_class = (
            len(steps) == 1 and self.steps[0].action == RUN and self.steps[0].one == 1 and not only_first
            and self.steps[0].other in (1, UNBOUNDED) and self.mark_count == 2
            and len(parts) <= 1 and (not parts or (self.parts[0].text and self.parts[0].size == 1))
        )
        for byte in range(128):
            self.member_rows[byte & 15] |= self.steps[0].has_byte[byte] << (byte >> 4)

    def __dealloc__(self):
        PyMem_Free(self.steps)
        PyMem_Free(self.parts)

    cdef int find_starts(self, int index, set seen) except -1:
        cdef const Step* step = &self.steps[index]
        cdef int byte
        if index in seen:
            return 0
        seen.add(index)
        if step.action <= POSSESSIVE_RUN or step.action == MATCH:
            for byte in range(256):
                self.may_start[byte] |= step.has_byte[byte] or byte >= 0xC0 or (step.action == MATCH and byte < 0x80)
            if step.one or step.action == MATCH:
                return 0
        if step.action == FORK:
            self.find_starts(index + step.other, seen)
        return self.find_starts(index + (step.one if step.action == FORK or step.action == JUMP else 1), seen)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef Search search
        cdef Outcome outcome
        cdef uint8_t* to
        cdef int64_t length, room
        cdef int row
        if self.is_one_class and self.replace_class_in_all(block, out):
            return DONE
        for row in range(block.rows):
            length = 0 if status_of(out, row) else source.lengths[row]
            room = MOST_GROWTH * (length + 64)
            outcome = GIVEN_UP
            if length <= LONGEST_TEXT:
                if is_over_budget(block, room):
                    return TOO_MANY_ROWS
                if self.is_one_class:
                    to = self.replace_class(reserve(block, length), text_of(source, row), length)
                    if to:
                        keep(block, out, row, to)
                        continue
                search.start, search.end = text_of(source, row), text_of(source, row) + length
                search.work_left = WORK_FOR_A_BYTE * (length + 8)
                to = reserve(block, room)
                outcome = self.substitute(&search, &to, to + room - length)
            if outcome == MATCHED:
                keep(block, out, row, to)
            elif outcome == NO_MATCH:
                set_text(out, row, search.start, length)
            else:
                decline(block, out, row)
        return DONE

    cdef int replace_class_in_all(self, Block* block, Register* out) except -1 nogil:
        """Writes the texts end to end, or gives False if one is not ASCII."""
        cdef Register source = block.registers[self.a], result = out[0]
        cdef bint has_vectors = self.part_count and not block.portable and can_shuffle()
        cdef bint merges = self.steps[0].other > 1
        cdef uint8_t new = self.parts[0].text[0] if self.part_count else 0
        cdef int64_t size = 0
        cdef int row, rows = block.rows
        for row in range(rows):
            size += source.lengths[row]
        if size > <int64_t>LONGEST_TEXT:
            return False
        cdef uint8_t* to = arena_take(&block.arena, size)
        cdef uint8_t* end
        for row in range(rows):
            size, end = source.lengths[row], to + source.lengths[row]
            if not (has_vectors and replace_members(to, text_of(&source, row), size, self.member_rows, new, merges)):
                end = self.replace_class(to, text_of(&source, row), size)
                if not end:
                    return False
            set_text(&result, row, to, end - to)
            to = end
        out.is_packed = True
        return True

    cdef inline uint8_t* replace_class(self, uint8_t* to, const uint8_t* text, int64_t length) noexcept nogil:
        """Takes no branch on a byte. It gives NULL unless the text is ASCII."""
        cdef const uint8_t* has_byte = self.steps[0].has_byte
        cdef uint8_t new = self.parts[0].text[0] if self.part_count else 0
        cdef uint64_t byte, is_member, seen = 0, is_run = self.steps[0].other > 1, is_deleted = not self.part_count
        cdef uint64_t drops_member = is_deleted
        cdef int64_t i
        for i in range(length):
            byte = text[i]
            is_member = has_byte[byte]
            to[0] = <uint8_t>(byte ^ ((byte ^ new) & (0 - is_member)))
            to += 1 - (is_member & drops_member)
            drops_member = is_deleted | (is_member & is_run)
            seen |= byte
        return to if seen < 0x80 else NULL

    cdef Outcome substitute(self, Search* search, uint8_t** written, const uint8_t* limit) noexcept nogil:
        """The room after `limit` holds the whole text, so only the replacements need to be measured."""
        cdef const uint8_t* text = search.start
        cdef const uint8_t* copied = text
        cdef const uint8_t* end = search.end
        cdef uint8_t* to = written[0]
        cdef Outcome outcome, found = NO_MATCH
        memset(search.marks, 0, self.mark_count * sizeof(void*))
        while True:
            while text < end and not self.may_start[text[0]]:
                text += 1
            outcome = match_at(search, self.steps, text)
            if outcome == GIVEN_UP:
                return GIVEN_UP
            if outcome == MATCHED:
                search.marks[0], found = text, MATCHED
                to = self.write_replacement(search, append(to, copied, text - copied), limit)
                if not to:
                    return GIVEN_UP
                copied = search.marks[1]
                if self.only_first:
                    break
                memset(search.marks, 0, self.mark_count * sizeof(void*))
                if copied > text:
                    text = copied
                    continue
            if text == end or self.steps[0].action == START:
                break
            text = min(text + point_size(text[0]), end)
        if found == MATCHED:
            written[0] = append(to, copied, end - copied)
        return found

    cdef inline uint8_t* write_replacement(self, Search* search, uint8_t* to, const uint8_t* limit) noexcept nogil:
        cdef const uint8_t* text
        cdef int64_t length
        cdef int i
        search.work_left -= self.part_count
        for i in range(self.part_count):
            text, length = self.parts[i].text, self.parts[i].size
            if not text:
                text = search.marks[2 * length]
                if not text:
                    continue
                length = search.marks[2 * length + 1] - text
            if length > limit - to:
                return NULL
            to = append(to, text, length)
        return to


@cython.final
cdef class Extract(Substitute):
    """A group of the first match. It is null if there is no match, or if the group took no part in it."""

    def __init__(self, int out, args, steps, int group):
        Substitute.__init__(self, out, args, steps, [group], True)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef Search search
        cdef Outcome outcome
        cdef int row, first_mark = 2 * self.parts[0].size
        for row in range(block.rows):
            text = search.start = text_of(source, row)
            search.end = text + source.lengths[row]
            search.work_left = WORK_FOR_A_BYTE * (min(source.lengths[row], <int32_t>LONGEST_TEXT) + 8)
            memset(search.marks, 0, self.mark_count * sizeof(void*))
            while True:
                while text < search.end and not self.may_start[text[0]]:
                    text += 1
                outcome = match_at(&search, self.steps, text)
                if outcome != NO_MATCH or text == search.end or self.steps[0].action == START:
                    break
                text = min(text + point_size(text[0]), search.end)
            search.marks[0] = text
            if outcome == GIVEN_UP:
                decline(block, out, row)
            elif outcome == NO_MATCH or not search.marks[first_mark]:
                blank(block, out, row, NULL_VALUE)
            else:
                set_text(out, row, search.marks[first_mark], search.marks[first_mark + 1] - search.marks[first_mark])
        return DONE
