"""Follows a path into JSON text, and checks all of the text on the way. Whatever is in doubt is declined."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcmp

from .declining cimport decline
from .doubles cimport READ, read_double
from .integers cimport is_digit
from .registers cimport (BOOL, DONE, DOUBLE, INT, NULL_VALUE, TEXT, TOO_MANY_ROWS, Block, Kernel, Register, blank,
                         double_bits, is_over_budget, set_text, strict_result, text_of)
from .writing cimport keep, reserve


cdef enum:
    OFF_PATH = -1
    LONGEST_NUMBER = 100  # Python refuses an integer of very many digits, wherever it stands


# Each function that skips something gives its end, or NULL if it is not valid.

cdef inline const uint8_t* skip_space(const uint8_t* text, const uint8_t* end) noexcept nogil:
    while text < end and text[0] <= c" " and text[0] in b" \n\r\t":
        text += 1
    return text


cdef inline const uint8_t* skip_digits(const uint8_t* text, const uint8_t* end) noexcept nogil:
    cdef const uint8_t* start = text
    while text < end and is_digit(text[0]):
        text += 1
    return text if text > start else NULL


cdef inline const uint8_t* skip_number(const uint8_t* start, const uint8_t* end) noexcept nogil:
    cdef const uint8_t* text = start + (start[0] == c"-")
    text = text + 1 if text < end and text[0] == c"0" else skip_digits(text, end)
    if text and text < end and text[0] == c".":
        text = skip_digits(text + 1, end)
    if text and text < end and text[0] | 32 == c"e":
        text = skip_digits(text + 1 + (text[1] == c"+" or text[1] == c"-"), end)
    return text if text and text - start <= LONGEST_NUMBER else NULL


cdef inline const uint8_t* skip_word(
    const uint8_t* text, const uint8_t* end, const char* word, int length
) noexcept nogil:
    return text + length if end - text >= length and memcmp(text, word, length) == 0 else NULL


cdef int read_unit(const uint8_t* text) noexcept nogil:
    """The value of four hexadecimal digits, or -1."""
    cdef int i, unit = 0
    for i in range(4):
        if is_digit(text[i]):
            unit = 16 * unit + text[i] - c"0"
        elif c"a" <= text[i] | 32 <= c"f":
            unit = 16 * unit + (text[i] | 32) - c"a" + 10
        else:
            return -1
    return unit


cdef inline uint8_t unescaped(uint8_t letter) noexcept nogil:
    """The character of an escape such as \\n, or 0."""
    if letter in b'"\\/':
        return letter
    cdef const char* letters = b"btn?fr"  # those of U+0008 to U+000D
    cdef const char* found = <const char*>memchr(letters, letter, 6)
    return <uint8_t>(8 + (found - letters)) if found and letter != c"?" else 0


cdef inline const uint8_t* skip_string(const uint8_t* text, const uint8_t* end, bint* has_escape) noexcept nogil:
    text += 1
    has_escape[0] = False
    while text < end and text[0] >= c" ":
        if text[0] == c'"':
            return text + 1
        if text[0] == c"\\":
            if not (read_unit(text + 2) >= 0 if text[1] == c"u" else unescaped(text[1]) != 0):
                return NULL
            has_escape[0] = True
            text += 1
        text += 1
    return NULL


cdef uint8_t* write_string(uint8_t* to, const uint8_t* text, const uint8_t* end) noexcept nogil:
    """Writes the inside of a valid string without its escapes. Gives NULL for a lone surrogate."""
    cdef uint32_t point
    cdef int i, size
    while text < end:
        if text[0] != c"\\" or text[1] != c"u":
            to[0] = unescaped(text[1]) if text[0] == c"\\" else text[0]
            to, text = to + 1, text + 1 + (text[0] == c"\\")
            continue
        point = read_unit(text + 2)
        text += 6
        if 0xD800 <= point <= 0xDFFF:
            if point >= 0xDC00 or text[0] != c"\\" or text[1] != c"u" or read_unit(text + 2) >> 10 != 0x37:
                return NULL
            point = 0x10000 + ((point & 0x3FF) << 10 | (read_unit(text + 2) & 0x3FF))
            text += 6
        size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
        for i in range(size - 1, 0, -1):
            to[i], point = 0x80 | (point & 0x3F), point >> 6
        to[0] = <uint8_t>(point | (0xF00 >> size if size > 1 else 0))
        to += size
    return to


cdef int is_named(const Step* step, const uint8_t* name, int64_t length, bint has_escape) noexcept nogil:
    """Gives -1 if it cannot tell."""
    cdef uint8_t plain[256]
    cdef const uint8_t* end
    if has_escape:
        end = write_string(plain, name, name + length) if length <= 256 else NULL
        if not end:
            return -1
        name, length = plain, end - &plain[0]
    return length == step.size and memcmp(name, step.name, length) == 0


cdef inline const uint8_t* skip_value(Reader* reader, const uint8_t* text, int level, int depth_left) noexcept nogil:
    """`level` counts the path's steps that lead to this value, or is OFF_PATH."""
    cdef const uint8_t* end = reader.end
    cdef bint has_escape
    if text >= end:
        return NULL
    if level != OFF_PATH:  # of two members with one name, the later counts
        reader.found = NULL
    if text[0] == c'"':
        end = skip_string(text, end, &has_escape)
    elif text[0] == c"{" or text[0] == c"[":
        end = skip_container(reader, text, level if level < reader.step_count else <int>OFF_PATH, depth_left)
    elif text[0] == c"f":
        end = skip_word(text, end, b"false", 5)
    elif text[0] == c"t" or text[0] == c"n":
        end = skip_word(text, end, b"true" if text[0] == c"t" else b"null", 4)
    else:
        end = skip_number(text, end)
    if level == reader.step_count:
        reader.found, reader.found_end = text, end
    return end


cdef const uint8_t* skip_container(Reader* reader, const uint8_t* text, int level, int depth_left) noexcept nogil:
    cdef const uint8_t* end = reader.end
    cdef const uint8_t* name
    cdef const Step* step = &reader.steps[max(level, 0)]
    cdef bint has_escape, is_object = text[0] == c"{"
    cdef bint may_lead = level != OFF_PATH and is_object == (step.name != NULL)
    cdef uint8_t closer = c"}" if is_object else c"]"
    cdef int64_t index = 0
    cdef int leads
    if depth_left <= 0:
        return NULL
    text = skip_space(text + 1, end)
    if text < end and text[0] == closer:
        return text + 1
    while True:
        if is_object:
            name = text + 1
            text = skip_string(text, end, &has_escape) if text < end and text[0] == c'"' else NULL
            if not text:
                return NULL
            leads = is_named(step, name, text - 1 - name, has_escape) if may_lead else 0
            if reader.finds_names and level == 0 and index == step.size:
                reader.found, reader.found_end = name - 1, text
            text = skip_space(text, end)
            if leads < 0 or text == end or text[0] != c":":
                return NULL
            text = skip_space(text + 1, end)
        else:
            leads = may_lead and index == step.size
        text = skip_value(reader, text, level + 1 if leads else <int>OFF_PATH, depth_left - 1)
        if not text:
            return NULL
        text = skip_space(text, end)
        if text == end or text[0] != c",":
            reader.count = index + 1
            return text + 1 if text < end and text[0] == closer else NULL
        text, index = skip_space(text + 1, end), index + 1


cdef bint follow(Reader* reader, const uint8_t* text, int deepest) noexcept nogil:
    """Gives whether the text is valid JSON."""
    reader.count, reader.found = 0, NULL
    text = skip_value(reader, skip_space(text, reader.end), 0, deepest)
    return text and skip_space(text, reader.end) == reader.end


cdef bint store_number(Register* out, int row, const uint8_t* start, const uint8_t* end) noexcept nogil:
    cdef const uint8_t* text = start + (start[0] == c"-")
    cdef int64_t whole = 0
    cdef double value = 0
    if skip_digits(text, end) != end:
        if read_double(start, end, &value) != READ:
            return False
        out.values[row], out.tags[row] = double_bits(value), DOUBLE
        return True
    while text < end:
        if whole >= INT64_MAX // 10:
            return False
        whole = 10 * whole + (text[0] - c"0")
        text += 1
    out.values[row], out.tags[row] = -whole if start[0] == c"-" else whole, INT
    return True


@cython.final
cdef class FollowPath(Kernel):
    """A step is a member's name or an index. Text that nests more than `deepest` lists and maps is declined."""

    cdef Step* steps
    cdef int step_count, deepest
    cdef list owners

    def __init__(self, int out, args, steps, int deepest):
        Kernel.__init__(self, out, args)
        self.steps = <Step*>PyMem_Calloc(len(steps) + 1, sizeof(Step))
        if not self.steps:
            raise MemoryError()
        self.step_count, self.deepest = len(steps), deepest
        self.owners = [step.encode() if isinstance(step, str) else step for step in steps]
        for i, step in enumerate(self.owners):
            if isinstance(step, bytes):
                self.steps[i].name, self.steps[i].size = step, len(step)
            else:
                self.steps[i].size = step

    def __dealloc__(self):
        PyMem_Free(self.steps)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef Reader reader
        cdef int row
        reader.steps, reader.step_count, reader.finds_names = self.steps, self.step_count, False
        for row in range(block.rows):
            if is_over_budget(block, source.lengths[row]):
                return TOO_MANY_ROWS
            reader.end = text_of(source, row) + source.lengths[row]
            if not follow(&reader, text_of(source, row), self.deepest):
                decline(block, out, row)
            elif not reader.found or reader.found[0] == c"n":
                blank(block, out, row, NULL_VALUE)
            elif not store(block, out, row, reader.found, reader.found_end):
                decline(block, out, row)
        return DONE


cdef int store(Block* block, Register* out, int row, const uint8_t* text, const uint8_t* end) except -1 nogil:
    """Makes a valid value the row's own, or gives False."""
    out.lengths[row] = 0
    if text[0] == c"t" or text[0] == c"f":
        out.values[row], out.tags[row] = text[0] == c"t", BOOL
        return True
    if text[0] != c'"':
        return text[0] != c"{" and text[0] != c"[" and store_number(out, row, text, end)
    text, end, out.tags[row] = text + 1, end - 1, TEXT
    if not memchr(text, c"\\", end - text):
        set_text(out, row, text, end - text)
        return True
    end = write_string(reserve(block, end - text), text, end)
    if end:
        keep(block, out, row, end)
    return end != NULL
