"""Takes one step into JSON text, in a register or in an Arrow column. Whatever is in doubt is left to Python."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcpy

from .declining cimport decline
from .json_paths cimport Reader, Step, follow, write_string
from .registers cimport (DONE, PADDING, TEXT, TOO_MANY_ROWS, Block, Kernel, Register, is_over_budget, set_text,
                         status_of, strict_result, text_of)
from .utf8 cimport point_at, point_size
from .writing cimport keep, reserve


cdef enum Action:
    ITEM, KEY, LENGTH, VALUE, UNQUOTE, QUOTE

ACTIONS = ("item", "key", "length", "value", "unquote", "quote")

cdef enum:
    DIGITS_THAT_FIT_64_BITS = 18
    MOST_GROWTH = 6  # a byte may become \u0000
    LONGEST_QUOTED = 65536


cdef inline bint take_step(
    Reader* reader, const uint8_t* text, int64_t length, const uint8_t* name, int64_t size, int deepest
) noexcept nogil:
    """Looks for the member `name`, or without one for the index `size`. Gives whether the text is valid."""
    cdef Step step = Step(name, size)
    reader.end, reader.steps, reader.step_count = text + length, &step, 1
    if not follow(reader, text, deepest):
        return False
    if size < 0 <= size + reader.count:
        step.size += reader.count
        follow(reader, text, deepest)
    return True


cdef inline uint8_t* write_unit(uint8_t* to, uint32_t unit) noexcept nogil:
    cdef const char* digits = b"0123456789abcdef"
    cdef int i
    to[0], to[1] = c"\\", c"u"
    for i in range(4):
        to[2 + i] = digits[unit >> (12 - 4 * i) & 15]
    return to + 6


cdef uint8_t* write_escaped(uint8_t* to, const uint8_t* text, const uint8_t* end) noexcept nogil:
    """The inside of a string, as Jinja's tojson writes it."""
    cdef const char* letters = b"btn?fr"  # those of U+0008 to U+000D
    cdef uint32_t point
    while text < end:
        point = point_at(text) if text[0] >= 0x80 else text[0]
        text += point_size(text[0])
        if point == c'"' or point == c"\\" or (8 <= point <= 13 and point != 11):
            to[0], to[1] = c"\\", letters[point - 8] if point <= 13 else point
            to += 2
        elif point > 0xFFFF:
            to = write_unit(write_unit(to, 0xD7C0 + (point >> 10)), 0xDC00 + (point & 0x3FF))
        elif not 32 <= point < 127 or point in (c"<", c">", c"&", c"'"):
            to = write_unit(to, point)
        else:
            to[0] = point
            to += 1
    return to


@cython.final
cdef class JsonPart(Kernel):
    """Each action is that of the same name in stampmill.ops.json_parts."""

    cdef Action action
    cdef int deepest

    def __init__(self, int out, args, str action, int deepest):
        Kernel.__init__(self, out, args)
        self.action, self.deepest = ACTIONS.index(action), deepest

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef int64_t length
        cdef int row
        for row in range(block.rows):
            text, length = text_of(source, row), source.lengths[row]
            set_text(out, row, block.empty if out.type == TEXT else NULL, 0)
            if status_of(out, row):
                continue
            if is_over_budget(block, MOST_GROWTH * length):
                return TOO_MANY_ROWS
            if self.action == QUOTE and length <= LONGEST_QUOTED:
                keep(block, out, row, write_escaped(reserve(block, MOST_GROWTH * length), text, text + length))
            elif self.action == QUOTE or not self.read(block, out, row, text, length):
                decline(block, out, row)
        return DONE

    cdef int read(self, Block* block, Register* out, int row, const uint8_t* text, int64_t length) except -1 nogil:
        cdef const Register* key = &block.registers[self.b if self.b >= 0 else self.a]
        cdef const uint8_t* end
        cdef Step unused = Step(NULL, 0)
        cdef Reader reader
        reader.finds_names = self.action == KEY
        if self.action != VALUE and not (length and (text[0] == c'"' if self.action == UNQUOTE else text[0] in b"[{")):
            return True
        if self.action > KEY:
            reader.end, reader.steps, reader.step_count = text + length, &unused, 0
            if not follow(&reader, text, self.deepest):
                return False
        elif key.type == TEXT:
            if not take_step(&reader, text, length, text_of(key, row), key.lengths[row], self.deepest):
                return False
        elif not take_step(&reader, text, length, NULL, key.values[row], self.deepest):
            return False
        if self.action == LENGTH:
            out.values[row] = reader.count
        elif self.action == UNQUOTE and memchr(text, c"\\", length):
            end = write_string(reserve(block, length), text + 1, reader.found_end - 1)
            if not end:
                return False
            keep(block, out, row, end)
        elif self.action == UNQUOTE:
            set_text(out, row, text + 1, reader.found_end - text - 2)
        elif reader.found and (self.action != KEY or text[0] == c"{"):
            set_text(out, row, reader.found, reader.found_end - reader.found)
        return True


cdef inline void set_bit(uint8_t* bits, int64_t index) noexcept nogil:
    bits[index >> 3] |= 1 << (index & 7)


@cython.final
cdef class JsonColumn:
    """A column of JSON values, each a stretch of one text. A step into it copies nothing."""

    cdef bytes text
    cdef bytearray owner
    cdef int64_t* bounds  # each row's start and end; they are equal for a null
    cdef int64_t rows
    cdef int deepest

    @staticmethod
    def of(array, int deepest):
        """`array` has the type large_string. Gives None if a value is not plainly valid JSON."""
        validity, offsets, data = [buffer and buffer.to_pybytes() for buffer in array.buffers()]
        cdef JsonColumn column = empty_column((data or b"") + bytes(PADDING), len(array), deepest)
        cdef const uint8_t* text = column.text
        cdef const uint8_t* valid = <const uint8_t*><bytes>validity if validity else NULL
        cdef const int64_t* starts = <const int64_t*><const char*><bytes>offsets if offsets else NULL
        cdef int64_t row, index, first = array.offset
        cdef Step unused = Step(NULL, 0)
        cdef Reader reader
        reader.steps, reader.step_count, reader.finds_names = &unused, 0, False
        for row in range(column.rows):
            index = first + row
            if not valid or valid[index >> 3] >> (index & 7) & 1:
                reader.end = text + starts[index + 1]
                if not follow(&reader, text + starts[index], deepest):
                    return None
                column.put(row, &reader)
        return column

    def __len__(self):
        return self.rows

    cdef inline void put(self, int64_t row, const Reader* reader) noexcept:
        if reader.found and reader.found[0] != c"n":
            self.bounds[2 * row] = reader.found - <const uint8_t*>self.text
            self.bounds[2 * row + 1] = reader.found_end - <const uint8_t*>self.text

    def holds(self):
        """The names of the Types that it holds."""
        cdef const uint8_t* text = self.text
        cdef int64_t row, start, end
        cdef int seen = 0
        for row in range(self.rows):
            start, end = self.bounds[2 * row], self.bounds[2 * row + 1]
            if start == end:
                continue
            if text[start] in b'"[{tf':
                seen |= 1 if text[start] == c'"' else 2 if text[start] in b"[{" else 4
                continue
            seen |= 8 if is_short_integer(text + start, end - start) else 16
        return {name for bit, name in enumerate(["text", "object", "bool", "int", "double"]) if seen >> bit & 1}

    def step(self, key):
        """Gives the members or items at `key`, whether any map has that key, and a byte for each row's `fits`.

        With None for `key`, it gives the lengths instead, as a list.
        """
        cdef JsonColumn inner = empty_column(self.text, self.rows, self.deepest)
        cdef bytes name = str(key).encode()
        cdef bytearray fits = bytearray(self.rows)
        cdef const uint8_t* text = self.text
        cdef bint is_index = isinstance(key, int), is_found = False, is_map
        cdef int64_t row, start, length, index = key if is_index else 0
        cdef Reader reader
        lengths = [None] * self.rows if key is None else None
        reader.finds_names = False
        for row in range(self.rows):
            start, length = self.bounds[2 * row], self.bounds[2 * row + 1] - self.bounds[2 * row]
            if not length:
                fits[row] = 2 if is_index else 1
                continue
            is_map = text[start] == c"{"
            if not is_map and text[start] != c"[":
                continue
            take_step(&reader, text + start, length, <const uint8_t*>name if is_map else NULL,
                      len(name) if is_map else index, self.deepest)
            if lengths is not None:
                lengths[row], fits[row], is_found = reader.count, 1, True
            elif is_map or (is_index and reader.found):
                inner.put(row, &reader)
                fits[row] = 1
                is_found |= reader.found != NULL
        return inner if lengths is None else lengths, is_found, fits

    def buffers(self, bint unquotes):
        """The validity, offsets and text of a large_string array, or None if a string holds a lone surrogate."""
        cdef const uint8_t* text = self.text
        cdef int64_t row, start, end, size = 0
        for row in range(self.rows):
            size += self.bounds[2 * row + 1] - self.bounds[2 * row]
        cdef bytearray validity = bytearray(self.rows // 8 + 1), offsets = bytearray(8 * self.rows + 8)
        cdef bytearray data = bytearray(size + PADDING)
        cdef uint8_t* first = data
        cdef uint8_t* to = first
        for row in range(self.rows):
            start, end = self.bounds[2 * row], self.bounds[2 * row + 1]
            if start < end:
                set_bit(validity, row)
                if unquotes:
                    to = write_string(to, text + start + 1, text + end - 1)
                    if not to:
                        return None
                else:
                    to = <uint8_t*>memcpy(to, text + start, end - start) + (end - start)
            (<int64_t*><char*>offsets)[row + 1] = to - first
        return validity, offsets, data


cdef JsonColumn empty_column(bytes text, int64_t rows, int deepest):
    cdef JsonColumn column = JsonColumn.__new__(JsonColumn)
    column.text, column.rows, column.deepest, column.owner = text, rows, deepest, bytearray(16 * rows + 16)
    column.bounds = <int64_t*><char*>column.owner
    return column


cdef inline bint is_short_integer(const uint8_t* text, int64_t length) noexcept:
    cdef int64_t i
    for i in range(1, length):
        if not c"0" <= text[i] <= c"9":
            return False
    return length <= DIGITS_THAT_FIT_64_BITS and not (text[0] == c"-" and text[1] == c"0")
