# cython: boundscheck=False, wraparound=False
"""Screens a block of delimited text for rows that may be no records. io/read/stray_rows.py has the exact rules."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memset


cdef inline bint is_padding(uint8_t byte) noexcept nogil:
    return byte <= 32 or byte == b'"'


cdef inline uint8_t sketch_of(const uint8_t* text, int64_t length) noexcept nogil:
    return <uint8_t>(text[0] + 7 * text[length - 1] + 31 * length)


cdef inline bint ends_in_word(const uint8_t* text, const uint8_t* end, const char* word, int length) noexcept nogil:
    """`word` is in lower case. A letter may stand before `total`, as in `Subtotal`, but not before `sum`."""
    cdef int index
    if end - text < length:
        return False
    for index in range(length):
        if (end - length)[index] | 32 != word[index]:
            return False
    return length == 5 or end - text == length or not 97 <= (end - length - 1)[0] | 32 <= 122


cdef inline bint is_label_of_totals(const uint8_t* text, const uint8_t* end) noexcept nogil:
    # A no-break space, which is the bytes C2 A0, may stand before the colon.
    while end > text and (is_padding((end - 1)[0]) or (end - 1)[0] in (58, 0xC2, 0xA0)):
        end -= 1
    if end > text and (end - 1)[0] | 32 == b"s":
        end -= 1
    return ends_in_word(text, end, b"total", 5) or ends_in_word(text, end, b"sum", 3)


cdef inline const uint8_t* end_of_cell(
    const uint8_t* text, const uint8_t* end, uint8_t delimiter, bint is_quoted
) noexcept nogil:
    """Gives NULL if a quoted cell goes on past the line."""
    if not is_quoted:
        while text < end and text[0] != delimiter:
            text += 1
        return text
    while text < end and (is_quoted or text[0] != delimiter):
        is_quoted ^= text[0] == b'"'
        text += 1
    if is_quoted:
        return NULL
    return text


cdef bint is_among(const uint8_t* text, int64_t length, const uint8_t* names, const uint8_t* stop) noexcept nogil:
    """Each of the names is followed by a zero."""
    cdef const uint8_t* end
    while names < stop:
        end = <const uint8_t*>memchr(names, 0, stop - names)
        if end - names == length and memcmp(names, text, length) == 0:
            return True
        names = end + 1
    return False


def plain_lines(bytes text, uint8_t delimiter, list names):
    """Counts the lines, split at LF. It gives 0 if one is blank, or starts with a label of totals or with a name."""
    cdef uint8_t sketches[256]
    cdef bytes name, joined
    cdef const uint8_t* line = text
    cdef const uint8_t* stop = line + len(text)
    cdef const uint8_t* start
    cdef const uint8_t* end
    cdef const uint8_t* line_end
    cdef bint is_quoted
    padding = bytes(range(33)) + b'"'
    spellings = [each.replace(b'"', quote).strip(padding) for each in names for quote in (b'"', b'""')]
    memset(sketches, 0, sizeof(sketches))
    for name in filter(None, spellings):
        sketches[sketch_of(name, len(name))] = True
    joined = b"\0".join(spellings) + b"\0"
    cdef const uint8_t* first_name = joined
    cdef const uint8_t* names_end = first_name + len(joined)
    cdef int64_t count = 0
    with nogil:
        while line < stop:
            line_end = <const uint8_t*>memchr(line, b"\n", stop - line)
            if not line_end:
                line_end = stop
            start, is_quoted = line, False
            while start < line_end and (is_padding(start[0]) or start[0] == delimiter):
                is_quoted ^= start[0] == b'"'
                start += 1
            end = end_of_cell(start, line_end, delimiter, is_quoted)
            if start == line_end or not end or (start[0] == 0xEF and end - start >= 3 and start[1] == 0xBB):
                break
            while is_padding((end - 1)[0]):
                end -= 1
            if is_label_of_totals(start, end):
                break
            if sketches[sketch_of(start, end - start)] and is_among(start, end - start, first_name, names_end):
                break
            line = line_end + (line_end < stop)
            count += 1
    return count if line == stop else 0
