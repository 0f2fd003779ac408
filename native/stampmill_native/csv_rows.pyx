# cython: boundscheck=False, wraparound=False
"""Screens a block of delimited text for rows that may be no records, and splits the usual block into columns.

io/read/stray_rows.py has the exact rules for rows, and pyarrow splits every other block.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t
from libc.string cimport memchr, memcmp, memcpy, memset

from .registers cimport PADDING
from .vectors cimport prepare_write, rarely

from os import environ


cdef extern from "separators.h" nogil:
    ctypedef struct Census "sm_census":
        int64_t ends, line_feeds, returns, quotes
        bint is_ascii

    Census find_ends "sm_find_ends"(int32_t* ends, const uint8_t* text, int64_t size, uint8_t delimiter, bint portable)


cdef enum:
    SHORT_CELL = 11  # if a column's cells are no longer on average, few have more than 16 bytes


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
    if 48 <= (end - 1)[0] <= 57:  # most labels end in a digit
        return False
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


@cython.final
cdef class LineScreen:
    """Tells the lines that are surely records: they are not blank, and start with no label of totals and no name."""

    cdef uint8_t sketches[256]
    cdef uint8_t doubts_first[256]  # a first cell passes unless its first or its last byte is doubted
    cdef uint8_t doubts_last[256]
    cdef uint8_t delimiter
    cdef bytes owner
    cdef const uint8_t* names
    cdef const uint8_t* names_end

    def __init__(self, uint8_t delimiter, list names):
        cdef bytes name
        padding = bytes(range(33)) + b'"'
        spellings = [each.replace(b'"', quote).strip(padding) for each in names for quote in (b'"', b'""')]
        for name in filter(None, spellings):
            self.sketches[sketch_of(name, len(name))] = True
            self.doubts_last[name[len(name) - 1]] = True
        for byte in padding + bytes([delimiter, 0xEF]):
            self.doubts_first[byte] = True
        for byte in padding + b":\xc2\xa0lLmMsS":
            self.doubts_last[byte] = True
        self.delimiter, self.owner = delimiter, b"\0".join(spellings) + b"\0"
        self.names = self.owner
        self.names_end = self.names + len(self.owner)

    cdef bint passes(self, const uint8_t* start, const uint8_t* line_end) noexcept nogil:
        cdef bint is_quoted = False
        while start < line_end and (is_padding(start[0]) or start[0] == self.delimiter):
            is_quoted ^= start[0] == b'"'
            start += 1
        cdef const uint8_t* end = end_of_cell(start, line_end, self.delimiter, is_quoted)
        return start < line_end and end and self.passes_label(start, end)

    cdef bint passes_label(self, const uint8_t* start, const uint8_t* end) noexcept nogil:
        """The line's first filled cell, from its first byte that is no padding."""
        if start[0] == 0xEF and end - start >= 3 and start[1] == 0xBB:
            return False
        while is_padding((end - 1)[0]):
            end -= 1
        if is_label_of_totals(start, end):
            return False
        return not (
            self.sketches[sketch_of(start, end - start)] and is_among(start, end - start, self.names, self.names_end)
        )


def plain_lines(bytes text, uint8_t delimiter, list names):
    """Counts the lines, split at LF. It gives 0 if one is blank, or starts with a label of totals or with a name."""
    cdef LineScreen screen = LineScreen(delimiter, names)
    cdef const uint8_t* line = text
    cdef const uint8_t* stop = line + len(text)
    cdef const uint8_t* line_end
    cdef int64_t count = 0
    with nogil:
        while line < stop:
            line_end = <const uint8_t*>memchr(line, b"\n", stop - line)
            if not line_end:
                line_end = stop
            if not screen.passes(line, line_end):
                break
            line = line_end + (line_end < stop)
            count += 1
    return count if line == stop else 0


cdef struct Span:
    int64_t start, end


cdef struct Grid:
    const uint8_t* text
    const int32_t* ends  # of each cell, row by row, after a first that is -1
    int64_t size, width, rows
    bint has_returns, has_quotes


cdef inline Span cell_at(Grid grid, const int32_t* ends, bint is_last) noexcept nogil:
    """The cell after the end that `ends` points to, with its quotes, but not the CR of its line's end."""
    cdef Span cell = Span(<int64_t>ends[0] + 1, ends[1])
    if grid.has_returns and is_last and cell.end > cell.start:
        cell.end -= grid.text[cell.end - 1] == b"\r"
    return cell


cdef inline bint is_in_quotes(Grid grid, Span cell) noexcept nogil:
    """An empty cell in quotes does not count, since files differ in whether it is a null."""
    return cell.end - cell.start > 2 and grid.text[cell.start] == b'"' and grid.text[cell.end - 1] == b'"'


cdef inline Span without_quotes(Grid grid, Span cell) noexcept nogil:
    return Span(cell.start + 1, cell.end - 1) if grid.has_quotes and is_in_quotes(grid, cell) else cell


cdef inline bint are_records(Grid grid, Census census, LineScreen screen) noexcept nogil:
    cdef const int32_t* ends = grid.ends
    cdef int64_t returns = 0, quotes = 0, column, end, _
    cdef Span first
    for _ in range(grid.rows):
        first, end = without_quotes(grid, cell_at(grid, ends, grid.width == 1)), ends[grid.width]
        if rarely(grid.text[end] != b"\n") and end < grid.size:
            return False
        if rarely((first.start == first.end) | screen.doubts_first[grid.text[first.start]]):
            if not screen.passes(grid.text + ends[0] + 1, grid.text + end):
                return False
        elif rarely(screen.doubts_last[grid.text[first.end - 1]]):
            if not screen.passes_label(grid.text + first.start, grid.text + first.end):
                return False
        if grid.has_returns:
            returns += grid.text[end - 1] == b"\r"
        for column in range(grid.width if grid.has_quotes else 0):
            quotes += 2 * is_in_quotes(grid, cell_at(grid, ends + column, column == grid.width - 1))
        ends += grid.width
    return returns == census.returns and quotes == census.quotes


cdef bint is_plain(Grid grid, Census census, LineScreen screen) noexcept nogil:
    """Whether each row is one line and a record, each CR ends a line, and quotes only stand around whole cells.

    Here and below, the plainest text gets a loop of its own, from which the compiler drops the other cases.
    """
    if grid.has_quotes or grid.has_returns:
        return are_records(grid, census, screen)
    grid.has_quotes = grid.has_returns = False
    return are_records(grid, census, screen)


cdef int64_t size_of_column(Grid grid, int64_t column) noexcept nogil:
    cdef const int32_t* ends = grid.ends + column
    cdef int64_t row, ends_sum = 0, starts_sum = grid.rows
    for row in range(grid.rows):
        starts_sum += ends[row * grid.width]
        ends_sum += ends[row * grid.width + 1]
    return ends_sum - starts_sum


cdef inline int64_t copy_cells(
    Grid grid, int64_t column, uint8_t* validity, int32_t* offsets, uint8_t* to, int step
) noexcept nogil:
    """Gives the number of empty cells, which are nulls. A cell of up to `step` bytes is copied as that many."""
    cdef const int32_t* ends = grid.ends + column
    cdef int64_t row, length, size = 0, nulls = 0, last_padded = grid.size - PADDING
    cdef Span cell
    memset(validity, 255, (grid.rows + 7) // 8)
    offsets[0] = 0
    for row in range(grid.rows):
        cell = without_quotes(grid, cell_at(grid, ends, column == grid.width - 1))
        length = cell.end - cell.start
        prepare_write(to + size)
        if rarely((length > step) | (cell.start > last_padded)):
            memcpy(to + size, grid.text + cell.start, length)
        else:
            memcpy(to + size, grid.text + cell.start, step)
        if rarely(not length):
            validity[row >> 3] &= ~(1 << (row & 7))
            nulls += 1
        size += length
        offsets[row + 1] = size
        ends += grid.width
    return nulls


cdef int64_t copy_column(
    Grid grid, int64_t column, uint8_t* validity, int32_t* offsets, uint8_t* to, int64_t size
) noexcept nogil:
    if grid.has_quotes or (grid.has_returns and column == grid.width - 1):
        return copy_cells(grid, column, validity, offsets, to, PADDING)
    grid.has_quotes = grid.has_returns = False
    if size <= SHORT_CELL * grid.rows:
        return copy_cells(grid, column, validity, offsets, to, 16)
    return copy_cells(grid, column, validity, offsets, to, PADDING)


cdef inline uint8_t* address_of(buffer) except NULL:
    return <uint8_t*><uintptr_t>buffer.address


def plain_columns(bytes text, uint8_t delimiter, list names, int32_t width, columns, allocate):
    """Splits a block whose lines are all plain records of `width` cells. For any other block it gives None.

    Gives the number of rows, whether all is ASCII, and for each of `columns` its null count and its Arrow buffers, as
    `allocate(size)` made them.
    """
    cdef Grid grid = Grid(text, NULL, len(text), width, 0, False, False)
    cdef LineScreen screen = LineScreen(delimiter, names)
    cdef bint portable = environ.get("STAMPMILL_PORTABLE") == "1", is_split
    cdef Census census
    cdef int32_t column
    cdef int64_t nulls, size
    owner = allocate(4 * (grid.size + 2))  # only the pages that get an end are touched
    cdef int32_t* ends = <int32_t*>address_of(owner)
    grid.ends, ends[0] = ends, -1
    with nogil:
        census = find_ends(ends + 1, grid.text, grid.size, delimiter, portable)
    grid.rows = census.line_feeds + (not text.endswith(b"\n"))
    grid.has_returns, grid.has_quotes = census.returns > 0, census.quotes > 0
    if census.ends - census.line_feeds != grid.rows * (width - 1):
        return None
    with nogil:
        is_split = is_plain(grid, census, screen)
    if not is_split:
        return None
    cdef uint8_t* addresses[3]
    arrays = []
    for column in columns:
        size = size_of_column(grid, column)
        buffers = [allocate((grid.rows + 7) // 8), allocate(4 * (grid.rows + 1)), allocate(size + PADDING)]
        for i, buffer in enumerate(buffers):
            addresses[i] = address_of(buffer)
        with nogil:
            nulls = copy_column(grid, column, addresses[0], <int32_t*>addresses[1], addresses[2], size)
        arrays.append((nulls, buffers))
    return grid.rows, census.is_ascii, arrays
